//! What the device offers beyond the core language: the one list behind its queries and the predefined macros.

/// An extension or an optional feature of OpenCL C.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capability {
    pub name: &'static str,
    /// Major, minor and patch.
    pub version: [u32; 3],
}

const fn extension(name: &'static str) -> Capability {
    Capability { name, version: [1, 0, 0] }
}

const fn feature(name: &'static str) -> Capability {
    Capability { name, version: [3, 0, 0] }
}

/// The extensions of the language, each of which is also a macro. The runtime adds those of the API.
pub const EXTENSIONS: &[Capability] = &[
    extension("cl_khr_byte_addressable_store"),
    extension("cl_khr_global_int32_base_atomics"),
    extension("cl_khr_global_int32_extended_atomics"),
    extension("cl_khr_local_int32_base_atomics"),
    extension("cl_khr_local_int32_extended_atomics"),
    extension("cl_khr_int64_base_atomics"),
    extension("cl_khr_int64_extended_atomics"),
    extension("cl_khr_fp16"),
    extension("cl_khr_fp64"),
    extension("cl_khr_3d_image_writes"),
    extension("cl_khr_depth_images"),
    extension("cl_khr_device_enqueue_local_arg_types"),
    extension("cl_khr_extended_bit_ops"),
    Capability { name: "cl_khr_integer_dot_product", version: [2, 0, 0] },
    extension("cl_khr_kernel_clock"),
    extension("cl_khr_subgroups"),
    extension("cl_khr_subgroup_ballot"),
    extension("cl_khr_subgroup_clustered_reduce"),
    extension("cl_khr_subgroup_extended_types"),
    extension("cl_khr_subgroup_non_uniform_arithmetic"),
    extension("cl_khr_subgroup_non_uniform_vote"),
    extension("cl_khr_subgroup_rotate"),
    extension("cl_khr_subgroup_shuffle"),
    extension("cl_khr_subgroup_shuffle_relative"),
    extension("cl_khr_work_group_uniform_arithmetic"),
    extension("cl_ext_float_atomics"),
    extension("cl_intel_required_subgroup_size"),
    extension("cl_intel_subgroups"),
    extension("cl_intel_subgroups_char"),
    extension("cl_intel_subgroups_long"),
    Capability { name: "cl_intel_subgroups_short", version: [1, 1, 0] },
    extension("cl_intel_subgroup_local_block_io"),
];

/// The optional features, which are macros from OpenCL C 3.0 on.
pub const FEATURES: &[Capability] = &[
    feature("__opencl_c_3d_image_writes"),
    feature("__opencl_c_atomic_order_acq_rel"),
    feature("__opencl_c_atomic_order_seq_cst"),
    feature("__opencl_c_atomic_scope_all_devices"),
    feature("__opencl_c_atomic_scope_device"),
    feature("__opencl_c_device_enqueue"),
    feature("__opencl_c_ext_fp16_global_atomic_add"),
    feature("__opencl_c_ext_fp16_global_atomic_load_store"),
    feature("__opencl_c_ext_fp16_global_atomic_min_max"),
    feature("__opencl_c_ext_fp16_local_atomic_add"),
    feature("__opencl_c_ext_fp16_local_atomic_load_store"),
    feature("__opencl_c_ext_fp16_local_atomic_min_max"),
    feature("__opencl_c_ext_fp32_global_atomic_add"),
    feature("__opencl_c_ext_fp32_global_atomic_min_max"),
    feature("__opencl_c_ext_fp32_local_atomic_add"),
    feature("__opencl_c_ext_fp32_local_atomic_min_max"),
    feature("__opencl_c_ext_fp64_global_atomic_add"),
    feature("__opencl_c_ext_fp64_global_atomic_min_max"),
    feature("__opencl_c_ext_fp64_local_atomic_add"),
    feature("__opencl_c_ext_fp64_local_atomic_min_max"),
    feature("__opencl_c_fp64"),
    feature("__opencl_c_generic_address_space"),
    feature("__opencl_c_images"),
    feature("__opencl_c_int64"),
    feature("__opencl_c_integer_dot_product_input_4x8bit"),
    feature("__opencl_c_integer_dot_product_input_4x8bit_packed"),
    feature("__opencl_c_kernel_clock_scope_device"),
    feature("__opencl_c_kernel_clock_scope_sub_group"),
    feature("__opencl_c_kernel_clock_scope_work_group"),
    feature("__opencl_c_pipes"),
    feature("__opencl_c_program_scope_global_variables"),
    feature("__opencl_c_read_write_images"),
    feature("__opencl_c_subgroups"),
    feature("__opencl_c_work_group_collective_functions"),
];

/// The feature of `cl_ext_float_atomics` for an element, a space that is `global` or `local`, and a kind of operation
/// that is `load_store`, `add` or `min_max`. There is none for what the core language has.
pub fn float_atomic_feature(bits: u32, space: &str, kind: &str) -> Option<&'static str> {
    let name = format!("__opencl_c_ext_fp{bits}_{space}_atomic_{kind}");
    FEATURES.iter().map(|feature| feature.name).find(|&known| known == name)
}

/// The attributes by which a kernel requires a size of its sub-groups.
pub const SUB_GROUP_SIZE_ATTRIBUTES: [&str; 2] = ["reqd_sub_group_size", "intel_reqd_sub_group_size"];

/// The most work-items in a group.
pub const MAX_GROUP_SIZE: u64 = 4096;

/// The feature that one of the [`ENUMERATORS`](super::ENUMERATORS) belongs to.
pub fn feature_of(enumerator: &str) -> Option<&'static str> {
    Some(match enumerator {
        "memory_order_seq_cst" => "__opencl_c_atomic_order_seq_cst",
        "memory_scope_device" => "__opencl_c_atomic_scope_device",
        "memory_scope_all_devices" | "memory_scope_all_svm_devices" => "__opencl_c_atomic_scope_all_devices",
        "memory_scope_sub_group" => "__opencl_c_subgroups",
        _ => return None,
    })
}

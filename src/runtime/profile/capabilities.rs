//! The extensions and features that a profile has.

use super::{API_EXTENSIONS, DeviceProfile};
use crate::builtins::{EXTENSIONS, FEATURES};

/// A capability goes with any of those that it needs, whose names start in these ways.
const NEEDS: &[(&str, &str)] = &[
    ("__opencl_c_fp64", "cl_khr_fp64"),
    ("cl_khr_fp64", "__opencl_c_fp64"),
    ("cl_khr_3d_image_writes", "__opencl_c_images"),
    ("cl_khr_depth_images", "__opencl_c_images"),
    ("__opencl_c_read_write_images", "__opencl_c_images"),
    ("cl_khr_3d_image_writes", "__opencl_c_3d_image_writes"),
    ("__opencl_c_3d_image_writes", "cl_khr_3d_image_writes"),
    ("cl_khr_subgroup", "__opencl_c_subgroups"),
    ("__opencl_c_integer_dot_product", "cl_khr_integer_dot_product"),
    ("cl_khr_int64_extended_atomics", "cl_khr_int64_base_atomics"),
    ("__opencl_c_pipes", "__opencl_c_generic_address_space"),
    ("__opencl_c_device_enqueue", "__opencl_c_generic_address_space"),
    ("__opencl_c_device_enqueue", "__opencl_c_program_scope_global_variables"),
    ("cl_khr_device_enqueue", "__opencl_c_device_enqueue"),
    ("cl_intel_", "__opencl_c_subgroups"),
    ("cl_intel_subgroup", "cl_intel_subgroups"),
    ("cl_khr_work_group_uniform_arithmetic", "__opencl_c_work_group_collective_functions"),
    ("__opencl_c_kernel_clock", "cl_khr_kernel_clock"),
    ("__opencl_c_kernel_clock_scope_sub_group", "__opencl_c_subgroups"),
    ("__opencl_c_ext_fp", "cl_ext_float_atomics"),
    ("__opencl_c_ext_fp16", "cl_khr_fp16"),
    ("__opencl_c_ext_fp64", "cl_khr_fp64"),
    ("__opencl_c_ext_fp64", "cl_khr_int64_extended_atomics"),
];

/// A list with one of these extensions and with none of its features, whose names start in this way, has them all.
const IMPLIES: &[(&str, &str)] = &[
    ("cl_khr_subgroups", "__opencl_c_subgroups"),
    ("cl_intel_subgroups", "__opencl_c_subgroups"),
    ("cl_khr_kernel_clock", "__opencl_c_kernel_clock"),
    ("cl_ext_float_atomics", "__opencl_c_ext_fp"),
];

/// The extensions and features of the language that CraneCL has.
fn ours() -> impl Iterator<Item = &'static str> {
    EXTENSIONS.iter().chain(FEATURES).map(|capability| capability.name)
}

/// Why `without` cannot have this name.
pub fn why_not_removable(name: &str) -> Option<&'static str> {
    match name {
        "cl_khr_icd" => Some("the loader needs"),
        "cl_khr_image2d_from_buffer" => Some("only `image_pitch_alignment = 0` removes"),
        _ if ours().chain(API_EXTENSIONS).any(|known| known == name) => None,
        _ => Some("is no extension or feature that CraneCL has"),
    }
}

/// Why this name has no effect in `only`.
pub fn why_not_selectable(name: &str) -> Option<&'static str> {
    let reason =
        if API_EXTENSIONS.contains(&name) { "belongs in `api_extensions`" } else { "CraneCL lacks and leaves out" };
    ours().all(|known| known != name).then_some(reason)
}

impl DeviceProfile {
    /// What follows from `only` and `without`.
    pub(super) fn find_absent(&self) -> Vec<&'static str> {
        // Older lists of extensions name no features, which then follow from the extensions.
        let only = || self.only.iter().flatten();
        let is_implied = |name: &str| {
            let lists = |wanted| only().any(|listed| listed == wanted);
            NEEDS.iter().any(|&(a, b)| a == name && NEEDS.contains(&(b, a)) && lists(b))
                || IMPLIES.iter().any(|&(extension, start)| {
                    name.starts_with(start) && lists(extension) && !only().any(|listed| listed.starts_with(start))
                })
        };
        let is_listed = |name: &str| {
            self.only.as_ref().is_none_or(|only| only.iter().any(|listed| listed == name)) || is_implied(name)
        };
        let mut absent: Vec<_> = ours()
            .filter(|&name| {
                name != "__opencl_c_int64" && (!is_listed(name) || self.without.iter().any(|other| other == name))
            })
            .collect();
        for &(start, needed) in NEEDS {
            let is_gone = absent.contains(&needed);
            absent.extend(ours().filter(|name| is_gone && name.starts_with(start)));
        }
        if ours().all(|name| !name.starts_with("__opencl_c_kernel_clock") || absent.contains(&name)) {
            absent.push("cl_khr_kernel_clock");
        }
        absent
    }

    pub fn has(&self, capability: &str) -> bool {
        !self.absent.contains(&capability)
    }
}

//! What a device says about itself.

use std::ffi::CStr;
use std::sync::Arc;

use opencl_sys::*;

use super::handle::Handle;
use super::platform::{self, NAME, Platform, RELEASE, VERSION};
use super::pointer::{Out, Untyped};
use super::query::{self, Answer, flag, list, names, names_and_versions, numeric_version, text, value};
use crate::builtins::{self, Capability};
use crate::runtime::{Device, Hardware, Partition, Result, limits};
use crate::spirv;

/// No PCI vendor has it, and it is far from those that Khronos has handed out.
const VENDOR_ID: u32 = 0x1_c4a7;

pub fn clGetDeviceInfo(handle: Handle<Device>, name: u32, size: usize, out: Untyped, size_ret: Out<usize>) -> Result {
    let device = handle.get("device")?;
    let topics = [
        identity,
        execution,
        memory,
        images,
        arithmetic,
        languages,
        super::builtin_info::answer,
        super::extensions::answer,
        super::pipe::device_info,
        super::device_queue::device_info,
        absent_features,
    ];
    let answer = limits::profile().and_then(|profile| super::profile_info::answer(profile, name));
    let answer =
        answer.or_else(|| partitioning(&device, name)).or_else(|| topics.into_iter().find_map(|topic| topic(name)));
    answer.ok_or_else(|| query::unknown(name))?.send(size, out, size_ret)
}

fn device_name() -> String {
    Hardware::get().model.as_ref().map_or(format!("{NAME} CPU"), |model| format!("{NAME} CPU ({model})"))
}

fn uuid(of: &str) -> Answer {
    list::<cl_uchar>(&blake3::hash(of.as_bytes()).as_bytes()[..CL_UUID_SIZE as usize])
}

fn identity(name: u32) -> Option<Answer> {
    Some(match name {
        CL_DEVICE_TYPE => value::<cl_device_type>(super::device::own_type()),
        CL_DEVICE_PLATFORM => value(Platform::handle()),
        CL_DEVICE_NAME => text(device_name()),
        CL_DEVICE_VENDOR => text(NAME),
        CL_DEVICE_VENDOR_ID => value::<cl_uint>(VENDOR_ID),
        CL_DEVICE_PROFILE => text("FULL_PROFILE"),
        CL_DEVICE_VERSION => text(platform::version_text()),
        CL_DEVICE_NUMERIC_VERSION => value::<cl_version>(numeric_version(VERSION)),
        CL_DRIVER_VERSION => text(RELEASE),
        CL_DEVICE_EXTENSIONS => names(&platform::extensions()),
        CL_DEVICE_EXTENSIONS_WITH_VERSION => names_and_versions(&platform::extensions()),
        CL_DRIVER_UUID => uuid(&platform::version_text()),
        CL_DEVICE_LUID_VALID => flag(false),
        CL_DEVICE_LUID => list::<cl_uchar>(&[0; CL_LUID_SIZE as usize]),
        CL_DEVICE_NODE_MASK => value::<cl_uint>(0),
        // The form of a version, and none that exists: Khronos has not certified CraneCL.
        CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => text("v0000-01-01-00"),
        CL_DEVICE_AVAILABLE | CL_DEVICE_COMPILER_AVAILABLE | CL_DEVICE_LINKER_AVAILABLE => flag(true),
        _ => return None,
    })
}

fn partitioning(device: &Arc<Device>, name: u32) -> Option<Answer> {
    let can_split = || device.can_split();
    let properties = |items: &[cl_device_partition_property]| list(items);
    Some(match name {
        CL_DEVICE_UUID => match Device::roots().iter().position(|root| device.is_part_of(root)) {
            Some(index @ 1..) => uuid(&format!("{} {index}", device_name())),
            _ => uuid(&device_name()),
        },
        CL_DEVICE_MAX_COMPUTE_UNITS => value(device.units() as cl_uint),
        CL_DEVICE_PARENT_DEVICE => value(device.parent().map_or(Handle::NULL, Handle::of)),
        CL_DEVICE_REFERENCE_COUNT => value::<cl_uint>(device.parent().map_or(1, |_| Handle::of(device).references())),
        CL_DEVICE_PARTITION_MAX_SUB_DEVICES => value(if can_split() { device.units() as cl_uint } else { 0 }),
        CL_DEVICE_PARTITION_PROPERTIES if can_split() => {
            properties(&[CL_DEVICE_PARTITION_EQUALLY, CL_DEVICE_PARTITION_BY_COUNTS])
        }
        CL_DEVICE_PARTITION_PROPERTIES => properties(&[0]),
        CL_DEVICE_PARTITION_AFFINITY_DOMAIN => value::<cl_device_affinity_domain>(0),
        CL_DEVICE_PARTITION_TYPE => match device.partition() {
            None => properties(&[0]),
            Some(&Partition::Equally(units)) => properties(&[CL_DEVICE_PARTITION_EQUALLY, units as isize, 0]),
            Some(Partition::ByCounts(counts)) => {
                let counts = counts.iter().map(|&units| units as isize);
                properties(&[CL_DEVICE_PARTITION_BY_COUNTS].into_iter().chain(counts).chain([0, 0]).collect::<Vec<_>>())
            }
        },
        _ => return None,
    })
}

fn execution(name: u32) -> Option<Answer> {
    Some(match name {
        CL_DEVICE_MAX_CLOCK_FREQUENCY => value::<cl_uint>(Hardware::get().megahertz),
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => value::<cl_uint>(3),
        CL_DEVICE_MAX_WORK_GROUP_SIZE => value(limits::group_size() as usize),
        CL_DEVICE_MAX_WORK_GROUP_SIZES => list(&limits::group_sizes().map(|size| size as usize)),
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => value::<usize>(limits::preferred_group_multiple()),
        CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT => flag(true),
        CL_DEVICE_MAX_PARAMETER_SIZE => value::<usize>(limits::PARAMETER_BYTES),
        CL_DEVICE_EXECUTION_CAPABILITIES => {
            value::<cl_device_exec_capabilities>(CL_EXEC_KERNEL | CL_EXEC_NATIVE_KERNEL)
        }
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => value::<cl_command_queue_properties>(limits::queue_properties()),
        CL_DEVICE_PROFILING_TIMER_RESOLUTION => value(limits::timer_resolution() as usize),
        CL_DEVICE_PRINTF_BUFFER_SIZE => value::<usize>(16 << 20),
        CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => flag(true),
        _ => return None,
    })
}

fn memory(name: u32) -> Option<Answer> {
    const ATOMICS: u64 = CL_DEVICE_ATOMIC_ORDER_RELAXED
        | CL_DEVICE_ATOMIC_ORDER_ACQ_REL
        | CL_DEVICE_ATOMIC_ORDER_SEQ_CST
        | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP
        | CL_DEVICE_ATOMIC_SCOPE_DEVICE
        | CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES;
    Some(match name {
        CL_DEVICE_ADDRESS_BITS => value::<cl_uint>(usize::BITS),
        CL_DEVICE_ENDIAN_LITTLE | CL_DEVICE_HOST_UNIFIED_MEMORY => flag(true),
        CL_DEVICE_ERROR_CORRECTION_SUPPORT => flag(false),
        CL_DEVICE_GLOBAL_MEM_SIZE => value(limits::global_bytes() as cl_ulong),
        CL_DEVICE_MAX_MEM_ALLOC_SIZE => value(limits::allocation_bytes() as cl_ulong),
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => value::<cl_device_mem_cache_type>(CL_READ_WRITE_CACHE),
        CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => value::<cl_uint>(64),
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => value::<cl_ulong>(Hardware::get().cache_bytes),
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => value(limits::buffer_alignment() as cl_uint * u8::BITS),
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => value(limits::ALIGNMENT as cl_uint),
        CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => value::<cl_ulong>(limits::CONSTANT_BYTES),
        CL_DEVICE_MAX_CONSTANT_ARGS => value::<cl_uint>(64),
        CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => {
            value::<usize>(limits::GLOBAL_VARIABLE_BYTES)
        }
        CL_DEVICE_LOCAL_MEM_TYPE => value::<cl_device_local_mem_type>(CL_GLOBAL),
        CL_DEVICE_LOCAL_MEM_SIZE => value::<cl_ulong>(limits::local_bytes()),
        CL_DEVICE_SVM_CAPABILITIES => value::<cl_device_svm_capabilities>(limits::svm()),
        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => value::<cl_device_atomic_capabilities>(ATOMICS),
        CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => {
            value::<cl_device_atomic_capabilities>(ATOMICS | CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM)
        }
        // 0 stands for the size of the type.
        CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => value::<cl_uint>(0),
        _ => return None,
    })
}

fn images(name: u32) -> Option<Answer> {
    Some(match name {
        CL_DEVICE_IMAGE_SUPPORT => flag(true),
        CL_DEVICE_MAX_READ_IMAGE_ARGS | CL_DEVICE_MAX_WRITE_IMAGE_ARGS | CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS => {
            value::<cl_uint>(128)
        }
        CL_DEVICE_MAX_SAMPLERS => value::<cl_uint>(32),
        CL_DEVICE_IMAGE2D_MAX_WIDTH => value::<usize>(limits::image_2d_size()[0]),
        CL_DEVICE_IMAGE2D_MAX_HEIGHT => value::<usize>(limits::image_2d_size()[1]),
        CL_DEVICE_IMAGE3D_MAX_WIDTH => value::<usize>(limits::image_3d_size()[0]),
        CL_DEVICE_IMAGE3D_MAX_HEIGHT => value::<usize>(limits::image_3d_size()[1]),
        CL_DEVICE_IMAGE3D_MAX_DEPTH => value::<usize>(limits::image_3d_size()[2]),
        CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => value::<usize>(limits::image_buffer_texels()),
        CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => value::<usize>(limits::image_layers()),
        CL_DEVICE_IMAGE_PITCH_ALIGNMENT => value::<cl_uint>(limits::image_pitch_alignment()),
        CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => value::<cl_uint>(limits::image_base_alignment()),
        _ => return None,
    })
}

fn arithmetic(name: u32) -> Option<Answer> {
    const FLOATS: u64 =
        CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF | CL_FP_FMA;
    Some(match name {
        // The lanes go to work-items, so a kernel gains nothing by vectors of its own. Programs that
        // multiply their code by the native width, as hashcat does, would only build longer and spill.
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR..=CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR..=CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => value::<cl_uint>(1),
        CL_DEVICE_SINGLE_FP_CONFIG => value::<cl_device_fp_config>(FLOATS | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT),
        CL_DEVICE_DOUBLE_FP_CONFIG | CL_DEVICE_HALF_FP_CONFIG => value::<cl_device_fp_config>(FLOATS),
        _ => return None,
    })
}

fn languages(name: u32) -> Option<Answer> {
    let ils = limits::spirv_versions();
    // The old queries name the latest version that has no optional features. Few GPUs have all of 2.0.
    let whole @ [major, minor, _] = if limits::profile().is_some() { [1, 2, 0] } else { [2, 0, 0] };
    let addresses = |names: &[&CStr]| list(&names.iter().map(|name| name.as_ptr() as usize).collect::<Vec<_>>());
    Some(match name {
        CL_DEVICE_OPENCL_C_VERSION => text(format!("OpenCL C {major}.{minor} {NAME}")),
        CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR => value::<cl_version>(numeric_version(whole)),
        CL_DEVICE_OPENCL_C_ALL_VERSIONS => {
            let versions = [[1, 0, 0], [1, 1, 0], [1, 2, 0], [2, 0, 0], [3, 0, 0], [3, 1, 0]];
            let versions = versions.map(|version| Capability { name: "OpenCL C", version });
            let has =
                |version: [u32; 3]| version <= platform::device_version() && (version <= whole || version[0] >= 3);
            names_and_versions(versions.iter().filter(|language| has(language.version)))
        }
        CL_DEVICE_OPENCL_C_FEATURES => {
            names_and_versions(builtins::FEATURES.iter().filter(|feature| limits::has(feature.name)))
        }
        CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT | CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT => flag(true),
        CL_DEVICE_IL_VERSION => text(ils.iter().map(|il| format!("SPIR-V_{il}")).collect::<Vec<_>>().join(" ")),
        CL_DEVICE_ILS_WITH_VERSION => {
            let capability = |minor| Capability { name: "SPIR-V", version: [1, minor, 0] };
            names_and_versions(&(0..ils.len() as u32).map(capability).collect::<Vec<_>>())
        }
        CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS | CL_DEVICE_SPIRV_EXTENSIONS | CL_DEVICE_SPIRV_CAPABILITIES
            if ils.is_empty() =>
        {
            addresses(&[])
        }
        CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS => addresses(spirv::INSTRUCTION_SETS),
        CL_DEVICE_SPIRV_EXTENSIONS => {
            let present = spirv::EXTENSIONS.iter().copied().filter(|name| spirv::has_extension(name, limits::absent()));
            addresses(&present.collect::<Vec<_>>())
        }
        CL_DEVICE_SPIRV_CAPABILITIES => {
            let present = spirv::CAPABILITIES.iter().filter(|&&known| spirv::has_capability(known, limits::absent()));
            list(&present.map(|&known| known as cl_uint).collect::<Vec<_>>())
        }
        _ => return None,
    })
}

fn absent_features(name: u32) -> Option<Answer> {
    Some(match name {
        CL_DEVICE_BUILT_IN_KERNELS => text(""),
        CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION => names_and_versions([]),
        _ => return None,
    })
}

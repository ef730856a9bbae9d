//! The queries that describe a card and set no limit, which a profile answers from its table `queries`.

use opencl_sys::*;

use super::DeviceProfile;
use super::field::Field;

/// An answer, with the width of its C type.
#[derive(Clone, Copy, Debug)]
pub enum Number {
    Narrow(u32),
    Wide(u64),
}

pub struct Query {
    pub name: &'static str,
    code: u32,
    is_wide: bool,
    /// What holds if the profile says nothing. Those of the standard then have the CPU's answer.
    default: Option<u64>,
}

const fn narrow(name: &'static str, code: u32, default: u64) -> Query {
    Query { name, code, is_wide: false, default: Some(default) }
}

const fn wide(name: &'static str, code: u32, default: u64) -> Query {
    Query { is_wide: true, ..narrow(name, code, default) }
}

macro_rules! standard {
    ($($is_wide:literal: $($name:ident),*;)*) => {
        &[$($(Query { name: stringify!($name), code: $name, is_wide: $is_wide, default: None }),*),*]
    };
}

const STANDARD: &[Query] = standard! {
    false: CL_DEVICE_MAX_CLOCK_FREQUENCY, CL_DEVICE_ERROR_CORRECTION_SUPPORT, CL_DEVICE_HOST_UNIFIED_MEMORY,
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE, CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE, CL_DEVICE_LOCAL_MEM_TYPE,
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE, CL_DEVICE_PREFERRED_INTEROP_USER_SYNC,
        CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT, CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT,
        CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT,
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR, CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR,
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT, CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT,
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT, CL_DEVICE_NATIVE_VECTOR_WIDTH_INT,
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG, CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG,
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF, CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF,
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT,
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE, CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE;
    true: CL_DEVICE_GLOBAL_MEM_CACHE_SIZE, CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE, CL_DEVICE_PRINTF_BUFFER_SIZE,
        CL_DEVICE_SINGLE_FP_CONFIG, CL_DEVICE_DOUBLE_FP_CONFIG, CL_DEVICE_HALF_FP_CONFIG;
};

/// A vendor whose programs expect an extension with queries of its own.
pub struct Vendor {
    /// That of its shipped profile.
    pub profile: &'static str,
    id: u32,
    /// Its name starts with one of these.
    names: &'static [&'static str],
    extension: &'static str,
    queries: &'static [Query],
}

const WARP_SIZE: u32 = 0x4003;
const FREE_MEMORY: u32 = 0x4039;
const WAVEFRONT_WIDTH: u32 = 0x4043;
const LOCAL_MEMORY_OF_UNIT: u32 = 0x4047;

const VENDORS: [Vendor; 2] = [
    Vendor {
        profile: "nvidia",
        id: 0x10de,
        names: &["nvidia"],
        extension: "cl_nv_device_attribute_query",
        queries: &[
            narrow("CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV", 0x4000, 9),
            narrow("CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV", 0x4001, 0),
            narrow("CL_DEVICE_REGISTERS_PER_BLOCK_NV", 0x4002, 65536),
            narrow("CL_DEVICE_GPU_OVERLAP_NV", 0x4004, 1),
            narrow("CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV", 0x4005, 0),
            narrow("CL_DEVICE_INTEGRATED_MEMORY_NV", 0x4006, 0),
            narrow("CL_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT_NV", 0x4007, 3),
            narrow("CL_DEVICE_PCI_BUS_ID_NV", 0x4008, 0),
            narrow("CL_DEVICE_PCI_SLOT_ID_NV", 0x4009, 0),
            narrow("CL_DEVICE_PCI_DOMAIN_ID_NV", 0x400a, 0),
        ],
    },
    Vendor {
        profile: "amd",
        id: 0x1002,
        names: &["advanced micro devices", "amd"],
        extension: "cl_amd_device_attribute_query",
        queries: &[
            wide("CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_AMD", 0x4030, 256),
            wide("CL_DEVICE_MAX_WORK_GROUP_SIZE_AMD", 0x4031, 256),
            wide("CL_DEVICE_PREFERRED_CONSTANT_BUFFER_SIZE_AMD", 0x4033, 16384),
            narrow("CL_DEVICE_PCIE_ID_AMD", 0x4034, 0x67df),
            wide("CL_DEVICE_PROFILING_TIMER_OFFSET_AMD", 0x4036, 0),
            narrow("CL_DEVICE_SIMD_PER_COMPUTE_UNIT_AMD", 0x4040, 4),
            narrow("CL_DEVICE_SIMD_WIDTH_AMD", 0x4041, 16),
            narrow("CL_DEVICE_SIMD_INSTRUCTION_WIDTH_AMD", 0x4042, 1),
            narrow("CL_DEVICE_GLOBAL_MEM_CHANNELS_AMD", 0x4044, 8),
            narrow("CL_DEVICE_GLOBAL_MEM_CHANNEL_BANKS_AMD", 0x4045, 4),
            narrow("CL_DEVICE_GLOBAL_MEM_CHANNEL_BANK_WIDTH_AMD", 0x4046, 256),
            narrow("CL_DEVICE_LOCAL_MEM_BANKS_AMD", 0x4048, 32),
            narrow("CL_DEVICE_THREAD_TRACE_SUPPORTED_AMD", 0x4049, 0),
            narrow("CL_DEVICE_GFXIP_MAJOR_AMD", 0x404a, 8),
            narrow("CL_DEVICE_GFXIP_MINOR_AMD", 0x404b, 0),
            narrow("CL_DEVICE_AVAILABLE_ASYNC_QUEUES_AMD", 0x404c, 4),
            narrow("CL_DEVICE_MAX_REAL_TIME_COMPUTE_QUEUES_AMD", 0x404d, 0),
            narrow("CL_DEVICE_MAX_REAL_TIME_COMPUTE_UNITS_AMD", 0x404e, 0),
        ],
    },
];

impl Vendor {
    pub fn of(id: Option<u64>, name: Option<&str>) -> Option<&'static Vendor> {
        let name = name.unwrap_or_default().trim().to_ascii_lowercase();
        let by_name = || VENDORS.iter().find(|vendor| vendor.names.iter().any(|start| name.starts_with(start)));
        VENDORS.iter().find(|vendor| id == Some(vendor.id.into())).or_else(by_name)
    }
}

pub fn all() -> impl Iterator<Item = &'static Query> {
    STANDARD.iter().chain(VENDORS.iter().flat_map(|vendor| vendor.queries))
}

impl DeviceProfile {
    pub(super) fn set_queries(&mut self, field: &Field) -> Result<(), String> {
        let table = field.value.as_object();
        for (name, value) in table.ok_or_else(|| field.refusal("a table such as { CL_DEVICE_LOCAL_MEM_TYPE = 1 }"))? {
            let entry = Field::new(name, value.clone(), field.line, name);
            let query = all().find(|query| query.name.eq_ignore_ascii_case(name));
            let query = query.ok_or_else(|| format!("{} is no query that only describes a card", entry.origin))?;
            let number = match value.as_bool() {
                Some(is_true) => is_true.into(),
                None if query.is_wide => entry.bytes(0)?,
                None => entry.small_count(0)?.into(),
            };
            self.queries.insert(query.name, number);
        }
        Ok(())
    }

    fn known_vendor(&self) -> Option<&'static Vendor> {
        Vendor::of(self.vendor_id.map(u64::from), self.vendor.as_deref())
    }

    /// The extension for the queries of the vendor that the profile names.
    pub fn vendor_extension(&self) -> Option<&'static str> {
        self.known_vendor().map(|vendor| vendor.extension)
    }

    pub fn described(&self, code: u32) -> Option<Number> {
        let vendor = self.known_vendor();
        match (vendor.map(|vendor| vendor.profile), code) {
            (Some("nvidia"), WARP_SIZE) | (Some("amd"), WAVEFRONT_WIDTH) => Some(Number::Narrow(self.sub_group_size)),
            (Some("amd"), LOCAL_MEMORY_OF_UNIT) => Some(Number::Narrow(self.local_memory as u32)),
            (Some("amd"), FREE_MEMORY) => Some(Number::Wide(self.global_memory as u64 >> 10)),
            _ => {
                let mut queries = STANDARD.iter().chain(vendor.into_iter().flat_map(|vendor| vendor.queries));
                let query = queries.find(|query| query.code == code)?;
                let number = self.queries.get(query.name).copied().or(query.default)?;
                Some(if query.is_wide { Number::Wide(number) } else { Number::Narrow(number as u32) })
            }
        }
    }
}

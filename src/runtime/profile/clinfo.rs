//! Reads a profile from what `clinfo --json` says about a real device.

use serde_json::{Value, json};

use super::field::{Field, line_at};
use super::keys::SVM_KINDS;
use super::native;
use super::queries::{self, Vendor};
use crate::builtins::FEATURES;

/// The keys without which a profile would say little, each with the queries that may give it.
const ESSENTIAL: [(&str, &[&str]); 11] = [
    ("name", &["NAME"]),
    ("compute_units", &["MAX_COMPUTE_UNITS"]),
    ("group_size", &["MAX_WORK_GROUP_SIZE"]),
    ("group_sizes", &["MAX_WORK_ITEM_SIZES"]),
    ("sub_group_size", &["WARP_SIZE_NV", "WAVEFRONT_WIDTH_AMD", "PREFERRED_WORK_GROUP_SIZE_MULTIPLE"]),
    ("local_memory", &["LOCAL_MEM_SIZE"]),
    ("constant_memory", &["MAX_CONSTANT_BUFFER_SIZE"]),
    ("constant_arguments", &["MAX_CONSTANT_ARGS"]),
    ("parameter_size", &["MAX_PARAMETER_SIZE"]),
    ("global_memory", &["GLOBAL_MEM_SIZE"]),
    ("allocation_size", &["MAX_MEM_ALLOC_SIZE"]),
];

/// 0 goes with a feature that the device lacks, so it leaves these as they are.
const COUNTS: [(&str, &str); 8] = [
    ("global_variable_size", "MAX_GLOBAL_VARIABLE_SIZE"),
    ("read_images", "MAX_READ_IMAGE_ARGS"),
    ("write_images", "MAX_WRITE_IMAGE_ARGS"),
    ("read_write_images", "MAX_READ_WRITE_IMAGE_ARGS"),
    ("samplers", "MAX_SAMPLERS"),
    ("image_layers", "IMAGE_MAX_ARRAY_SIZE"),
    ("image_buffer_size", "IMAGE_MAX_BUFFER_SIZE"),
    ("timer_resolution", "PROFILING_TIMER_RESOLUTION"),
];

/// The values that clinfo writes by name.
const NAMED: [(&str, u64); 5] =
    [("CL_NONE", 0), ("CL_LOCAL", 1), ("CL_GLOBAL", 2), ("CL_READ_ONLY_CACHE", 1), ("CL_READ_WRITE_CACHE", 2)];

struct Dump<'a> {
    text: &'a str,
    device: &'a Value,
    platform: &'a Value,
    /// The devices that stand before it in the text.
    earlier: &'a [(usize, &'a Value)],
}

/// The first GPU of `clinfo --json`, or else its first device. There is a sentence for each thing that no key can say.
pub fn from_clinfo(text: &str) -> Result<(Vec<Field>, Vec<String>), String> {
    // clinfo writes some numbers in bare hexadecimal, which JSON5 allows and JSON does not.
    let all: Value = json5::from_str(text).map_err(|error| format!("it is not JSON: {error}"))?;
    let platforms = all["devices"].as_array().into_iter().flatten().enumerate();
    let devices: Vec<_> = platforms
        .flat_map(|(index, own)| own["online"].as_array().into_iter().flatten().map(move |device| (index, device)))
        .collect();
    let chosen = devices.iter().position(|(_, device)| device["CL_DEVICE_TYPE"].to_string().contains("GPU"));
    let chosen = chosen.unwrap_or(0);
    let &(platform, device) = devices.get(chosen).ok_or("it lists no device as `clinfo --json` does")?;
    let dump = Dump { text, device, platform: &all["platforms"][platform], earlier: &devices[..chosen] };
    let further = [dump.vendor(), dump.limits(), dump.images(), dump.interface()].into_iter().flatten();
    let further = further.map(|field| Field { is_dispensable: true, ..field });
    Ok((dump.essentials().chain(dump.language()).chain(further).collect(), dump.remarks()))
}

impl Dump<'_> {
    /// `name` is that of a query without `CL_DEVICE_`, here and below.
    fn get(&self, name: &str) -> &Value {
        &self.device[format!("CL_DEVICE_{name}")]
    }

    /// Of a number, a switch, a set of bits or a name. A query that has failed has its error in quotes, and gives none.
    fn number(&self, name: &str) -> Option<u64> {
        let value = self.get(name);
        let named = || Some(NAMED.into_iter().find(|(known, _)| value == known)?.1);
        value.as_u64().or(value.as_bool().map(u64::from)).or(value["raw"].as_u64()).or_else(named)
    }

    fn positive(&self, name: &str) -> Option<u64> {
        self.number(name).filter(|&number| number > 0)
    }

    fn field(&self, key: &str, name: &str, value: Value) -> Field {
        let name = format!("CL_DEVICE_{name}");
        let earlier = self.earlier.iter().filter(|(_, other)| other.get(&name).is_some()).count();
        let offset = self.text.match_indices(&format!("\"{name}\"")).nth(earlier).map_or(0, |(offset, _)| offset);
        Field::new(key, value, line_at(self.text, offset), &name)
    }

    fn version(&self) -> &str {
        self.get("VERSION").as_str().and_then(|text| text.split(' ').nth(1)).unwrap_or("3.0")
    }

    /// The nearest one that the device can have.
    fn own_version(&self) -> &str {
        match self.version() {
            early if early.starts_with('1') => "1.2",
            "3.1" => "3.1",
            _ => "3.0",
        }
    }

    fn extensions(&self) -> &str {
        self.get("EXTENSIONS").as_str().unwrap_or_default()
    }

    fn essentials(&self) -> impl Iterator<Item = Field> {
        ESSENTIAL.into_iter().filter_map(|(key, names)| {
            let name = names.iter().find(|name| !self.get(name).is_null() && *self.get(name) != 0)?;
            Some(self.field(key, name, self.get(name).clone()))
        })
    }

    fn language(&self) -> [Field; 3] {
        let (extensions, is_second) = (self.extensions(), self.version().starts_with('2'));
        let features = self.get("OPENCL_C_FEATURES").to_string();
        // Before 3.0 there was no list of features, and 2.x had all but those that are extensions too.
        let has_feature = |name: &str| match name.trim_start_matches("__opencl_c_") {
            "int64" => true,
            "images" => *self.get("IMAGE_SUPPORT") == true,
            same @ ("fp64" | "3d_image_writes") => extensions.contains(&format!("cl_khr_{same}")),
            "subgroups" if extensions.contains("_subgroups") => true,
            _ if features.contains(&format!("\"{name}\"")) => true,
            other => is_second && !other.starts_with("ext_fp") && !other.starts_with("kernel_clock"),
        };
        let features = FEATURES.iter().map(|feature| feature.name).filter(|name| has_feature(name));
        let non_uniform = self.get("NON_UNIFORM_WORK_GROUP_SUPPORT").as_bool().unwrap_or(is_second);
        [
            self.field("only", "EXTENSIONS", json!(extensions.split_whitespace().chain(features).collect::<Vec<_>>())),
            self.field("version", "VERSION", json!(self.own_version())),
            self.field("non_uniform_groups", "NON_UNIFORM_WORK_GROUP_SUPPORT", json!(non_uniform)),
        ]
    }

    /// A vendor's shipped profile has what its driver does and clinfo cannot show.
    fn vendor(&self) -> Vec<Field> {
        let vendor = Vendor::of(self.number("VENDOR_ID"), self.get("VENDOR").as_str());
        let base = vendor.map(|vendor| self.field("base", "VENDOR", json!(vendor.profile)));
        // It depends on the chip, and is known for this generation alone.
        let is_other_chip = self.number("COMPUTE_CAPABILITY_MAJOR_NV") != Some(9);
        base.into_iter().chain(is_other_chip.then(|| self.field("large_local_memory", "VENDOR", json!(0)))).collect()
    }

    fn limits(&self) -> Vec<Field> {
        let count = |(key, name)| Some(self.field(key, name, json!(self.positive(name)?)));
        let alignment = self.positive("MEM_BASE_ADDR_ALIGN").map(|bits| json!(bits / 8));
        let alignment = alignment.map(|bytes| self.field("buffer_alignment", "MEM_BASE_ADDR_ALIGN", bytes));
        let listed = self.get("SVM_CAPABILITIES").to_string().to_ascii_lowercase().replace('_', "-");
        let svm: Vec<_> = SVM_KINDS.iter().map(|&(kind, _)| kind).filter(|kind| listed.contains(kind)).collect();
        let svm = self.field("svm", "SVM_CAPABILITIES", json!(svm));
        COUNTS.into_iter().filter_map(count).chain(alignment).chain([svm]).collect()
    }

    fn images(&self) -> Vec<Field> {
        let sides = |key, names: &[&str]| {
            let width = self.positive(names[0])?;
            let sides: Vec<_> = names.iter().map(|name| self.positive(name).unwrap_or(width)).collect();
            Some(self.field(key, names[0], json!(sides)))
        };
        let is_listed = self.extensions().contains("cl_khr_image2d_from_buffer");
        let alignment = |key, name| self.field(key, name, json!(self.positive(name).unwrap_or(is_listed.into())));
        let fields = [
            sides("image_2d_size", &["IMAGE2D_MAX_WIDTH", "IMAGE2D_MAX_HEIGHT"]),
            sides("image_3d_size", &["IMAGE3D_MAX_WIDTH", "IMAGE3D_MAX_HEIGHT", "IMAGE3D_MAX_DEPTH"]),
            Some(alignment("image_pitch_alignment", "IMAGE_PITCH_ALIGNMENT")),
            Some(alignment("image_base_alignment", "IMAGE_BASE_ADDRESS_ALIGNMENT")),
        ];
        fields.into_iter().flatten().collect()
    }

    fn interface(&self) -> Vec<Field> {
        let languages = self.get("IL_VERSION").as_str().unwrap_or_default();
        let has = |version: &&str| languages.contains(&format!("SPIR-V_{version}"));
        // Drivers may name only their latest version.
        let is_later = languages.contains("SPIR-V_1.");
        let spirv = native::SPIRV_VERSIONS.into_iter().rfind(has).map_or(json!(is_later), Value::from);
        let extensions = self.extensions().split_whitespace().filter(|name| super::API_EXTENSIONS.contains(name));
        let described = queries::all().filter_map(|query| {
            Some((query.name.to_owned(), json!(self.number(query.name.trim_start_matches("CL_DEVICE_"))?)))
        });
        let mut fields = vec![
            self.field("spirv", "IL_VERSION", spirv),
            self.field("api_extensions", "EXTENSIONS", json!(extensions.collect::<Vec<_>>())),
            self.field("queries", "NAME", Value::Object(described.collect())),
        ];
        fields.extend(["QUEUE_ON_HOST_PROPERTIES", "QUEUE_PROPERTIES"].into_iter().find_map(|name| {
            let has_any_order = self.number(name)? & opencl_sys::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0;
            Some(self.field("out_of_order_queues", name, json!(has_any_order)))
        }));
        let timer = self.platform["CL_PLATFORM_HOST_TIMER_RESOLUTION"].as_u64();
        fields.extend(timer.map(|resolution| self.field("host_timer", "NAME", json!(resolution > 0))));
        fields
    }

    fn remarks(&self) -> Vec<String> {
        let remark = |name: &str, differs: bool, own: &str| {
            differs.then(|| {
                format!("{} is {}, but the device {own}", self.field("", name, Value::Null).origin, self.get(name))
            })
        };
        let is_other = |name, own| self.number(name).is_some_and(|number| number != own);
        let languages = self.get("IL_VERSION").as_str().unwrap_or_default();
        let is_known = |language: &str| native::SPIRV_VERSIONS.iter().any(|version| language.ends_with(version));
        let remarks = [
            remark("VERSION", self.version() != self.own_version(), &format!("has OpenCL {}", self.own_version())),
            remark("ADDRESS_BITS", is_other("ADDRESS_BITS", 64), "has addresses of 64 bits"),
            remark("ENDIAN_LITTLE", is_other("ENDIAN_LITTLE", 1), "is little-endian"),
            remark("PROFILE", *self.get("PROFILE") == "EMBEDDED_PROFILE", "has the full profile"),
            remark("COMPILER_AVAILABLE", is_other("COMPILER_AVAILABLE", 1), "has a compiler"),
            remark("LINKER_AVAILABLE", is_other("LINKER_AVAILABLE", 1), "has a linker"),
            remark(
                "IL_VERSION",
                languages.split_whitespace().any(|language| language.starts_with("SPIR-V") && !is_known(language)),
                &format!("takes no SPIR-V after {}", native::SPIRV_VERSIONS[native::SPIRV_VERSIONS.len() - 1]),
            ),
        ];
        remarks.into_iter().flatten().collect()
    }
}

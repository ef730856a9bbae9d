//! The limits of a GPU that the device stands in for. None is more than the device has itself.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::builtins::{EXTENSIONS, FEATURES};
use crate::ir::{self, ArgKind, Atomic, ImageAccess, ImageShape, Op, Order, SUB_GROUP_SIZES, Scope, Space, Type};
use crate::runtime::limits;

const GPU: &str = include_str!("profiles/gpu.toml");
const SHIPPED: [(&str, &str); 3] = [
    ("gpu", GPU),
    ("mobile", include_str!("profiles/mobile.toml")),
    ("minimal", include_str!("profiles/minimal.toml")),
];

/// A capability goes with any of those that it needs, whose names start in these ways.
const NEEDS: [(&str, &str); 10] = [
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
];

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DeviceProfile {
    pub name: String,
    version: String,
    pub compute_units: u32,
    pub group_size: u64,
    pub group_sizes: [u64; 3],
    pub sub_group_size: u32,
    pub local_memory: u64,
    pub constant_memory: u64,
    pub constant_arguments: u32,
    pub parameter_size: usize,
    pub global_memory: usize,
    pub allocation_size: usize,
    pub image_2d_size: usize,
    pub image_3d_size: usize,
    pub non_uniform_groups: bool,
    /// Coarse-grained: the finer kinds would share the host's memory.
    pub svm: bool,
    #[serde(default)]
    without: Vec<String>,
    only: Option<Vec<String>>,
    /// The extensions and features of the language that CraneCL has and this device has not.
    #[serde(skip)]
    pub absent: Vec<&'static str>,
}

type Fields = Map<String, Value>;

fn from_toml(text: &str) -> Result<Fields, String> {
    toml::from_str(text).map_err(|error| {
        let line =
            error.span().map_or(1, |span| 1 + text.bytes().take(span.start).filter(|&byte| byte == b'\n').count());
        format!("in line {line}, {}", error.message())
    })
}

/// The first GPU of `clinfo --json`, or else its first device.
fn from_clinfo(text: &str) -> Result<Fields, String> {
    let all: Value = serde_json::from_str(text).map_err(|error| format!("it is not JSON: {error}"))?;
    let platforms = all["devices"].as_array().into_iter().flatten();
    let devices: Vec<_> = platforms.filter_map(|platform| platform["online"].as_array()).flatten().collect();
    let gpu = devices.iter().find(|device| device["CL_DEVICE_TYPE"].to_string().contains("GPU"));
    let device = *gpu.or(devices.first()).ok_or("it lists no device as `clinfo --json` does")?;

    let first = |names: &[&str]| {
        names.iter().map(|name| &device[format!("CL_DEVICE_{name}")]).find(|value| !value.is_null() && **value != 0)
    };
    let copied = [
        ("name", &["NAME"][..]),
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
        ("image_2d_size", &["IMAGE2D_MAX_WIDTH"]),
        ("image_3d_size", &["IMAGE3D_MAX_WIDTH"]),
    ];
    let mut fields: Fields =
        copied.into_iter().filter_map(|(key, names)| Some((key.to_owned(), first(names)?.clone()))).collect();

    let version = device["CL_DEVICE_VERSION"].as_str().and_then(|text| text.split(' ').nth(1)).unwrap_or("3.0");
    let extensions = device["CL_DEVICE_EXTENSIONS"].as_str().unwrap_or_default();
    let features = device["CL_DEVICE_OPENCL_C_FEATURES"].to_string();
    let has_images = device["CL_DEVICE_IMAGE_SUPPORT"] == true;
    // Before 3.0 there was no list of features, and 2.x had all but those that are extensions too.
    let has_feature = |name: &str| match name.trim_start_matches("__opencl_c_") {
        "int64" => true,
        "images" => has_images,
        same @ ("fp64" | "3d_image_writes") => extensions.contains(&format!("cl_khr_{same}")),
        "subgroups" if extensions.contains("_subgroups") => true,
        _ => features.contains(&format!("\"{name}\"")) || version.starts_with('2'),
    };
    let features = FEATURES.iter().map(|feature| feature.name).filter(|name| has_feature(name));
    let non_uniform = device["CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT"].as_bool().unwrap_or(version.starts_with('2'));
    fields.extend([
        ("only".to_owned(), json!(extensions.split_whitespace().chain(features).collect::<Vec<_>>())),
        (
            "version".to_owned(),
            json!(if version.starts_with('1') {
                "1.2"
            } else if version == "3.1" {
                version
            } else {
                "3.0"
            }),
        ),
        ("non_uniform_groups".to_owned(), json!(non_uniform)),
        ("svm".to_owned(), json!(device["CL_DEVICE_SVM_CAPABILITIES"].to_string().contains("COARSE"))),
    ]);
    Ok(fields)
}

impl DeviceProfile {
    pub fn is_shipped(name: &str) -> bool {
        SHIPPED.iter().any(|&(known, _)| known == name)
    }

    /// `name` is that of a shipped profile or of a file.
    pub fn load(name: &str) -> Result<DeviceProfile, String> {
        let text = match SHIPPED.iter().find(|&&(known, _)| known == name) {
            Some((_, text)) => (*text).to_owned(),
            None => std::fs::read_to_string(name)
                .map_err(|error| format!("it is not gpu, mobile or minimal, and cannot be read as a file: {error}"))?,
        };
        let own = if text.trim_start().starts_with('{') { from_clinfo(&text)? } else { from_toml(&text)? };
        let mut fields = from_toml(GPU)?;
        if own.contains_key("only") {
            fields.remove("without");
        }
        fields
            .insert("name".into(), json!(std::path::Path::new(name).file_stem().unwrap_or_default().to_string_lossy()));
        fields.extend(own);
        serde_json::from_value::<DeviceProfile>(fields.into())
            .map_err(|error| format!("it has an error: {error}"))?
            .settled()
    }

    fn settled(mut self) -> Result<DeviceProfile, String> {
        let sizes =
            [self.group_size, self.compute_units.into(), self.sub_group_size.into(), self.allocation_size as u64];
        if sizes.contains(&0) || self.group_sizes.contains(&0) {
            return Err("its compute units, and its sizes of groups and allocations, must be at least 1".into());
        }
        if !["1.2", "3.0", "3.1"].contains(&self.version.as_str()) {
            return Err("its version must be \"1.2\", \"3.0\" or \"3.1\"".into());
        }
        self.group_size = self.group_size.min(limits::GROUP_SIZE);
        self.group_sizes = self.group_sizes.map(|size| size.min(self.group_size));
        self.sub_group_size =
            SUB_GROUP_SIZES.into_iter().rfind(|&size| size <= self.sub_group_size).unwrap_or(SUB_GROUP_SIZES[0]);
        self.local_memory = self.local_memory.min(limits::LOCAL_BYTES);
        self.global_memory = self.global_memory.min(crate::runtime::Hardware::memory_bytes());
        self.allocation_size = self.allocation_size.min(self.global_memory);
        self.image_2d_size = self.image_2d_size.min(limits::IMAGE_2D_SIDE);
        self.image_3d_size = self.image_3d_size.min(limits::IMAGE_3D_SIDE);

        let ours = || EXTENSIONS.iter().chain(FEATURES).map(|capability| capability.name);
        if let Some(unknown) = self.without.iter().find(|name| !ours().any(|known| known == *name)) {
            return Err(format!(
                "{unknown:?} in `without` is no extension or feature of the language that CraneCL has"
            ));
        }
        // Older lists of extensions name no features, which then follow from the extensions.
        let is_implied = |name: &str| {
            NEEDS.iter().any(|&(a, b)| {
                a == name && NEEDS.contains(&(b, a)) && self.only.iter().flatten().any(|listed| listed == b)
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
        for (start, needed) in NEEDS {
            let is_gone = absent.contains(&needed);
            absent.extend(ours().filter(|name| is_gone && name.starts_with(start)));
        }
        Ok(DeviceProfile { absent, ..self })
    }

    pub fn version(&self) -> [u32; 3] {
        let mut digits = self.version.split('.').map(|digit| digit.parse().unwrap_or(0));
        std::array::from_fn(|_| digits.next().unwrap_or(0))
    }

    fn supply<'a>(&self, mut needs: impl Iterator<Item = (&'a str, &'static str)>) -> Result<(), String> {
        let unmet = needs.find(|(_, needed)| self.absent.contains(needed));
        unmet.map_or(Ok(()), |(user, needed)| Err(format!("'{user}' needs {needed}, which the device does not have")))
    }

    /// Refuses the orders and scopes that the device lacks. SPIR-V has no capabilities for them, and in source the
    /// front end knows them by name.
    pub fn admit_spirv(&self, module: &ir::Module) -> Result<(), String> {
        self.supply(module.functions.values().flat_map(|function| {
            let needed = function.placed().flat_map(|value| ordering_needs(function.op(value))).flatten();
            needed.map(|needed| (function.name.as_str(), needed))
        }))
    }

    /// Refuses a program that needs more than this device has, and gives its kernels this device's ways.
    pub fn admit(&self, module: &mut ir::Module) -> Result<(), String> {
        self.supply(needs(module))?;
        for kernel in &mut module.kernels {
            let name = &kernel.name;
            let bytes: u64 = kernel.args.iter().map(|arg| arg.kind.value_size().unwrap_or(8)).sum();
            if bytes > self.parameter_size as u64 {
                return Err(format!(
                    "the arguments of '{name}' have {bytes} bytes, but the device takes {}",
                    self.parameter_size
                ));
            }
            let constants = kernel.args.iter().filter(|arg| arg.kind == ArgKind::Pointer(Space::Constant)).count();
            if constants > self.constant_arguments as usize {
                return Err(format!(
                    "'{name}' has {constants} constant arguments, but the device takes {}",
                    self.constant_arguments
                ));
            }
            kernel.required_sub_group_size.get_or_insert(self.sub_group_size);
            kernel.uniform_groups |= !self.non_uniform_groups;
        }
        Ok(())
    }
}

fn ordering_needs(op: Op) -> [Option<&'static str>; 2] {
    let (order, scope) = match op {
        // Translators make this of the atomics of OpenCL 1.x, which every device has.
        Op::Atomic(Atomic { order: Order::Relaxed, scope: Scope::Device, .. }) => return [None; 2],
        Op::Atomic(Atomic { order, scope, .. }) => (order, scope),
        // They also give every barrier the strongest order.
        Op::Fence(ordering) | Op::Barrier(ordering) => (Order::AcqRel, ordering.scope),
        _ => return [None; 2],
    };
    let of_scope = match scope {
        Scope::Device => Some("__opencl_c_atomic_scope_device"),
        Scope::AllDevices => Some("__opencl_c_atomic_scope_all_devices"),
        _ => None,
    };
    [(order == Order::SeqCst).then_some("__opencl_c_atomic_order_seq_cst"), of_scope]
}

/// The optional capabilities that show in the IR, each after the name of what uses it. Types show only in a front end.
fn needs(module: &ir::Module) -> impl Iterator<Item = (&str, &'static str)> {
    let of_code = module.functions.values().flat_map(|function| {
        let needed = function.placed().filter_map(|value| match function.op(value) {
            Op::SubGroup(_) | Op::Query(ir::Query::MaxSubGroupSize) => Some("__opencl_c_subgroups"),
            Op::Atomic(_) if function.ty(value) == Type::I64 => Some("cl_khr_int64_base_atomics"),
            Op::Atomic(atomic) if !matches!(atomic.order, Order::Relaxed | Order::SeqCst) => {
                Some("__opencl_c_atomic_order_acq_rel")
            }
            _ => None,
        });
        needed.map(|needed| (function.name.as_str(), needed))
    });
    let of_globals = module.globals.values().filter_map(|global| match global.space {
        Space::Global => Some((global.name.as_str(), "__opencl_c_program_scope_global_variables")),
        Space::Local if global.name.starts_with("work_group.") => {
            Some(("work_group_*", "__opencl_c_work_group_collective_functions"))
        }
        _ => None,
    });
    let of_images = module.kernels.iter().flat_map(|kernel| {
        let images = kernel.args.iter().filter_map(|arg| {
            if let ArgKind::Image { shape, access } = arg.kind { Some((shape, access)) } else { None }
        });
        let needed = images.flat_map(|(shape, access)| {
            [
                Some("__opencl_c_images"),
                (access == ImageAccess::ReadWrite).then_some("__opencl_c_read_write_images"),
                (shape == ImageShape::D3 && access != ImageAccess::ReadOnly).then_some("cl_khr_3d_image_writes"),
                matches!(shape, ImageShape::D2Depth | ImageShape::D2ArrayDepth).then_some("cl_khr_depth_images"),
            ]
        });
        needed.flatten().map(|needed| (kernel.name.as_str(), needed))
    });
    of_code.chain(of_globals).chain(of_images)
}

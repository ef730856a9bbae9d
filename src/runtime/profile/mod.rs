//! The limits of a GPU that the device stands in for. None is more than the device has itself.

mod admission;
mod clinfo;
pub mod native;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use self::clinfo::from_clinfo;
use crate::builtins::{EXTENSIONS, FEATURES};
use crate::ir::SUB_GROUP_SIZES;
use crate::runtime::Hardware;

const GPU: &str = include_str!("shipped/gpu.toml");
const SHIPPED: [(&str, &str); 3] =
    [("gpu", GPU), ("mobile", include_str!("shipped/mobile.toml")), ("minimal", include_str!("shipped/minimal.toml"))];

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

pub type Fields = Map<String, Value>;

fn from_toml(text: &str) -> Result<Fields, String> {
    toml::from_str(text).map_err(|error| {
        let line =
            error.span().map_or(1, |span| 1 + text.bytes().take(span.start).filter(|&byte| byte == b'\n').count());
        format!("in line {line}, {}", error.message())
    })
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
        self.group_size = self.group_size.min(native::GROUP_SIZE);
        self.group_sizes = self.group_sizes.map(|size| size.min(self.group_size));
        self.sub_group_size =
            SUB_GROUP_SIZES.into_iter().rfind(|&size| size <= self.sub_group_size).unwrap_or(SUB_GROUP_SIZES[0]);
        self.local_memory = self.local_memory.min(native::LOCAL_BYTES);
        self.global_memory = self.global_memory.min(Hardware::memory_bytes());
        self.allocation_size = self.allocation_size.min(self.global_memory);
        self.image_2d_size = self.image_2d_size.min(native::IMAGE_2D_SIDE);
        self.image_3d_size = self.image_3d_size.min(native::IMAGE_3D_SIDE);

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
}

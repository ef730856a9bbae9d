//! The limits of a GPU that the device stands in for. None is more than the device has itself.

mod admission;
mod clinfo;
mod dialect;
mod field;
pub mod native;
mod written;

use self::clinfo::from_clinfo;
use self::dialect::read_dialect;
use self::field::Field;
use self::written::from_toml;
use crate::builtins::{EXTENSIONS, FEATURES};
use crate::clc::Dialect;
use crate::ir::SUB_GROUP_SIZES;
use crate::runtime::Hardware;
use crate::runtime::os::read_text;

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

const KEYS: &str = "name, version, compute_units, group_size, group_sizes, sub_group_size, lock_step, local_memory, \
    constant_memory, constant_arguments, parameter_size, global_memory, allocation_size, image_2d_size, \
    image_3d_size, non_uniform_groups, svm, dialect, without and only";

#[derive(Debug, Default)]
pub struct DeviceProfile {
    pub name: String,
    version: &'static str,
    pub compute_units: u32,
    pub group_size: u64,
    pub group_sizes: [u64; 3],
    pub sub_group_size: u32,
    /// The items of each run of `sub_group_size` linear local ids execute in step.
    pub lock_step: bool,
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
    pub dialect: Dialect,
    without: Vec<String>,
    only: Option<Vec<String>>,
    /// The extensions and features of the language that CraneCL has and this device has not.
    pub absent: Vec<&'static str>,
    /// A sentence for each value that is unlikely to mean what it says.
    pub warnings: Vec<String>,
}

/// The extensions and features of the language that CraneCL has.
fn ours() -> impl Iterator<Item = &'static str> {
    EXTENSIONS.iter().chain(FEATURES).map(|capability| capability.name)
}

fn first_unknown(names: &[String]) -> Option<&String> {
    names.iter().find(|name| !ours().any(|known| known == *name))
}

impl DeviceProfile {
    pub fn is_shipped(name: &str) -> bool {
        SHIPPED.iter().any(|&(known, _)| known == name)
    }

    /// `name` is that of a shipped profile or of a file.
    pub fn load(name: &str) -> Result<DeviceProfile, String> {
        let text = match SHIPPED.iter().find(|&&(known, _)| known == name) {
            Some((_, text)) => (*text).to_owned(),
            None => read_text(name)
                .map_err(|error| format!("it is not gpu, mobile or minimal, and cannot be read as a file: {error}"))?,
        };
        let is_written = !text.trim_start().starts_with('{');
        let own = if is_written { from_toml(&text)? } else { from_clinfo(&text)? };
        let mut profile = DeviceProfile::default();
        from_toml(GPU)?.iter().try_for_each(|field| profile.set(field))?;
        profile.name = std::path::Path::new(name).file_stem().unwrap_or_default().to_string_lossy().into();
        let only = own.iter().find(|field| field.key == "only");
        if only.is_some() {
            profile.without.clear();
        }
        own.iter().try_for_each(|field| profile.set(field))?;
        // A real device has many that CraneCL lacks, but in a written list it may as well be a slip.
        if let Some(only) = only.filter(|_| is_written)
            && let Some(unknown) = first_unknown(&only.names()?)
        {
            let origin = &only.origin;
            profile.warnings.push(format!("{name}: {origin} has {unknown:?}, which CraneCL lacks and leaves out"));
        }
        if own.is_empty() {
            profile.warnings.push(format!("{name} sets no key, so the device has the limits of the profile gpu"));
        }
        Ok(profile.settled())
    }

    fn set(&mut self, field: &Field) -> Result<(), String> {
        let (key, origin) = (field.key.as_str(), &field.origin);
        match key {
            "name" => self.name = field.text()?,
            "version" => self.version = field.version(&["1.2", "3.0", "3.1"])?,
            "compute_units" => self.compute_units = field.small_count(1)?,
            "group_size" => self.group_size = field.count(1)?,
            "group_sizes" => self.group_sizes = field.counts()?,
            "sub_group_size" => self.sub_group_size = field.small_count(1)?,
            "lock_step" => self.lock_step = field.switch()?,
            "local_memory" => self.local_memory = field.bytes(0)?,
            "constant_memory" => self.constant_memory = field.bytes(0)?,
            "constant_arguments" => self.constant_arguments = field.small_count(0)?,
            "parameter_size" => self.parameter_size = field.bytes(0)? as usize,
            "global_memory" => self.global_memory = field.bytes(0)? as usize,
            "allocation_size" => self.allocation_size = field.bytes(1)? as usize,
            "image_2d_size" => self.image_2d_size = field.count(0)? as usize,
            "image_3d_size" => self.image_3d_size = field.count(0)? as usize,
            "non_uniform_groups" => self.non_uniform_groups = field.switch()?,
            "svm" => self.svm = field.switch()?,
            "dialect" => self.dialect = read_dialect(field)?,
            "only" => self.only = Some(field.names()?),
            "without" => {
                self.without = field.names()?;
                if let Some(unknown) = first_unknown(&self.without) {
                    return Err(format!("{origin} has {unknown:?}, which is no extension or feature that CraneCL has"));
                }
            }
            _ => return Err(format!("in line {}, there is an unknown field `{key}`. The keys are {KEYS}", field.line)),
        }
        Ok(())
    }

    fn settled(mut self) -> DeviceProfile {
        self.group_size = self.group_size.min(native::GROUP_SIZE);
        self.group_sizes = self.group_sizes.map(|size| size.min(self.group_size));
        self.sub_group_size =
            SUB_GROUP_SIZES.into_iter().rfind(|&size| size <= self.sub_group_size).unwrap_or(SUB_GROUP_SIZES[0]);
        self.local_memory = self.local_memory.min(native::LOCAL_BYTES);
        self.global_memory = self.global_memory.min(Hardware::memory_bytes());
        self.allocation_size = self.allocation_size.min(self.global_memory);
        self.image_2d_size = self.image_2d_size.min(native::IMAGE_2D_SIDE);
        self.image_3d_size = self.image_3d_size.min(native::IMAGE_3D_SIDE);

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
        DeviceProfile { absent, ..self }
    }

    pub fn version(&self) -> [u32; 3] {
        let mut digits = self.version.split('.').map(|digit| digit.parse().unwrap_or(0));
        std::array::from_fn(|_| digits.next().unwrap_or(0))
    }
}

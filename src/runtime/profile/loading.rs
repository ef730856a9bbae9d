//! Reads a profile, and before it those that it starts from.

use std::collections::BTreeMap;
use std::path::Path;

use super::DeviceProfile;
use super::capabilities::why_not_selectable;
use super::clinfo::from_clinfo;
use super::field::Field;
use super::written::from_toml;
use crate::runtime::os::read_text;

/// The first is the base of every profile that names no other.
const SHIPPED: [(&str, &str); 5] = [
    ("gpu", include_str!("shipped/gpu.toml")),
    ("nvidia", include_str!("shipped/nvidia.toml")),
    ("amd", include_str!("shipped/amd.toml")),
    ("mobile", include_str!("shipped/mobile.toml")),
    ("minimal", include_str!("shipped/minimal.toml")),
];

/// A longer chain of bases is taken for a circle.
const MOST_BASES: usize = 16;

/// For each key, the start of a sentence that says where it has got its value.
pub type Origins = BTreeMap<String, String>;

fn shipped(name: &str) -> Option<&'static str> {
    SHIPPED.iter().find(|&&(known, _)| known == name).map(|&(_, text)| text)
}

impl DeviceProfile {
    pub fn is_shipped(name: &str) -> bool {
        shipped(name).is_some()
    }

    /// `name` is that of a shipped profile or of a file.
    pub fn load(name: &str) -> Result<DeviceProfile, String> {
        let (mut profile, mut origins) = (DeviceProfile::default(), Origins::new());
        profile.read(name, &mut origins, 0)?;
        Ok(profile.settled(&origins))
    }

    fn read(&mut self, name: &str, origins: &mut Origins, depth: usize) -> Result<(), String> {
        let text = shipped(name).map_or_else(|| read_text(name), |text| Ok(text.to_owned())).map_err(|error| {
            let names = SHIPPED.map(|(known, _)| known).join(", ");
            format!("it is none of {names}, and cannot be read as a file: {error}")
        })?;
        let is_written = !text.trim_start().starts_with('{');
        let (fields, remarks) = if is_written { (from_toml(&text)?, Vec::new()) } else { from_clinfo(&text)? };
        let find = |key: &str| fields.iter().find(|field| field.key == key);
        match find("base") {
            Some(base) => self.read_base(name, base, origins, depth)?,
            None if name == SHIPPED[0].0 => {}
            None => self.read(SHIPPED[0].0, origins, depth)?,
        }

        self.name = Path::new(name).file_stem().unwrap_or_default().to_string_lossy().into();
        if find("only").is_some() {
            self.without.clear();
        }
        let mut warnings = remarks;
        for field in &fields {
            match self.set(field) {
                Err(reason) if field.is_dispensable => warnings.push(format!("{reason}, so it is left out")),
                outcome => outcome?,
            }
            let origin = if DeviceProfile::is_shipped(name) { &format!("`{}`", field.key) } else { &field.origin };
            origins.insert(field.key.clone(), format!("{name}: {origin}"));
        }
        // A real device has many that CraneCL lacks, but in a written list it may as well be a slip.
        if let Some(only) = find("only").filter(|_| is_written)
            && let Some((name, reason)) = only.names()?.iter().find_map(|name| Some((name, why_not_selectable(name)?)))
        {
            warnings.push(format!("{} has {name:?}, which {reason}", only.origin));
        }
        self.warnings.extend(warnings.into_iter().map(|warning| format!("{name}: {warning}")));
        if fields.is_empty() {
            self.warnings.push(format!("{name} sets no key, so the device has the limits of the profile gpu"));
        }
        Ok(())
    }

    /// A relative path counts from the folder of the file that has it.
    fn read_base(&mut self, name: &str, base: &Field, origins: &mut Origins, depth: usize) -> Result<(), String> {
        let written = base.text()?;
        if depth == MOST_BASES {
            return Err("its bases lead in a circle".into());
        }
        let path = Path::new(name).with_file_name(&written).to_string_lossy().into_owned();
        let found = if DeviceProfile::is_shipped(&written) { &written } else { &path };
        let explained =
            |reason| if depth > 0 { reason } else { format!("{} is {written:?}, but {reason}", base.origin) };
        self.read(found, origins, depth + 1).map_err(explained)
    }
}

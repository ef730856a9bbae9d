//! Takes apart the names that spell types and rounding modes, such as `convert_int4_sat_rte` and `vstore_half2_rtz`.

use super::table::elements;
use super::{Element, Rounding};

#[derive(Clone, Copy, Debug, Default)]
pub struct Suffixes {
    pub element: Option<Element>,
    pub width: Option<u8>,
    pub saturate: bool,
    pub rounding: Rounding,
}

/// The name that the table knows a function by, and what its suffixes say. A family's name ends in `*`.
pub fn split(name: &str) -> (&str, Suffixes) {
    split_family(name).unwrap_or((name, Suffixes::default()))
}

fn split_family(name: &str) -> Option<(&'static str, Suffixes)> {
    if !name.starts_with(['c', 'v']) {
        return None;
    }
    let modes =
        [("_rte", Rounding::NearestEven), ("_rtz", Rounding::Zero), ("_rtp", Rounding::Up), ("_rtn", Rounding::Down)];
    let (name, rounding) = modes
        .into_iter()
        .find_map(|(suffix, rounding)| Some((name.strip_suffix(suffix)?, rounding)))
        .unwrap_or((name, Rounding::Default));
    let (name, saturate) = name.strip_suffix("_sat").map_or((name, false), |name| (name, true));
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let widths = [("", 1), ("2", 2), ("3", 3), ("4", 4), ("8", 8), ("16", 16)];
    let width = widths.into_iter().find(|width| width.0 == &name[stem.len()..])?.1;
    let suffixes = Suffixes { element: None, width: Some(width), saturate, rounding };
    if let Some(target) = stem.strip_prefix("convert_") {
        let element = *elements::ALL.iter().find(|element| element.name() == target)?;
        return (!saturate || !element.is_float())
            .then_some(("convert*", Suffixes { element: Some(element), ..suffixes }));
    }
    let family = match (stem, rounding) {
        _ if saturate => return None,
        ("vload", Rounding::Default) if width > 1 => "vload*",
        ("vstore", Rounding::Default) if width > 1 => "vstore*",
        ("vload_half", Rounding::Default) => "vload_half*",
        ("vloada_half", Rounding::Default) => "vloada_half*",
        ("vstore_half", _) => "vstore_half*",
        ("vstorea_half", _) => "vstorea_half*",
        _ => return None,
    };
    Some((family, suffixes))
}

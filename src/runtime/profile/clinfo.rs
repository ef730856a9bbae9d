//! Reads a profile from what `clinfo --json` says about a real device.

use serde_json::{Value, json};

use super::field::{Field, line_at};
use crate::builtins::FEATURES;

/// The first GPU of `clinfo --json`, or else its first device.
pub fn from_clinfo(text: &str) -> Result<Vec<Field>, String> {
    // clinfo writes some numbers in bare hexadecimal, which JSON5 allows and JSON does not.
    let all: Value = json5::from_str(text).map_err(|error| format!("it is not JSON: {error}"))?;
    let platforms = all["devices"].as_array().into_iter().flatten();
    let devices: Vec<_> = platforms.filter_map(|platform| platform["online"].as_array()).flatten().collect();
    let chosen = devices.iter().position(|device| device["CL_DEVICE_TYPE"].to_string().contains("GPU")).unwrap_or(0);
    let device = *devices.get(chosen).ok_or("it lists no device as `clinfo --json` does")?;

    let field = |key: &str, name: &str, value| {
        let name = format!("CL_DEVICE_{name}");
        let earlier = devices[..chosen].iter().filter(|other| other.get(&name).is_some()).count();
        let offset = text.match_indices(&format!("\"{name}\"")).nth(earlier).map_or(0, |(offset, _)| offset);
        Field::new(key, value, line_at(text, offset), &name)
    };
    let first = |(key, names): (&str, &[&str])| {
        let mut values = names.iter().map(|name| (name, &device[format!("CL_DEVICE_{name}")]));
        values.find(|(_, value)| !value.is_null() && **value != 0).map(|(name, value)| field(key, name, value.clone()))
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
    let mut fields: Vec<_> = copied.into_iter().filter_map(first).collect();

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
        field("only", "EXTENSIONS", json!(extensions.split_whitespace().chain(features).collect::<Vec<_>>())),
        field(
            "version",
            "VERSION",
            json!(if version.starts_with('1') {
                "1.2"
            } else if version == "3.1" {
                version
            } else {
                "3.0"
            }),
        ),
        field("non_uniform_groups", "NON_UNIFORM_WORK_GROUP_SUPPORT", json!(non_uniform)),
        field("svm", "SVM_CAPABILITIES", json!(device["CL_DEVICE_SVM_CAPABILITIES"].to_string().contains("COARSE"))),
    ]);
    Ok(fields)
}

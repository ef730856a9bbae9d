//! Reads a profile from what `clinfo --json` says about a real device.

use serde_json::{Value, json};

use super::Fields;
use crate::builtins::FEATURES;

/// The first GPU of `clinfo --json`, or else its first device.
pub fn from_clinfo(text: &str) -> Result<Fields, String> {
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

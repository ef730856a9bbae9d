//! Runtimes on top of OpenCL that pass over CraneCL's device unless a variable tells them otherwise.

use std::path::PathBuf;

use crate::environment;

pub struct Need {
    pub variable: &'static str,
    pub value: &'static str,
    /// What happens without the variable.
    pub otherwise: &'static str,
    /// How the name of the runtime's library or Python package starts.
    names: &'static [&'static str],
}

const OPENCV: &[&str] = &["cv2", "libopencv_core"];

static NEEDS: [Need; 3] = [
    Need {
        variable: "SYCL_DEVICE_ALLOWLIST",
        value: "BackendName:opencl",
        otherwise: "DPC++ hides all OpenCL devices but Intel's",
        names: &["sycl.conf"],
    },
    Need { variable: "OPENCV_OPENCL_DEVICE", value: ":ALL:", otherwise: "OpenCV uses only GPUs", names: OPENCV },
    Need {
        variable: "OPENCV_DNN_OPENCL_ALLOW_ALL_DEVICES",
        value: "1",
        otherwise: "OpenCV's module dnn uses only Intel's GPUs",
        names: OPENCV,
    },
];

/// Those whose variable the user has not set.
pub fn unmet() -> impl Iterator<Item = &'static Need> {
    NEEDS.iter().filter(|need| std::env::var_os(need.variable).is_none())
}

impl Need {
    /// Whether the runtime is in the active environment or on the library path.
    pub fn is_installed(&self) -> bool {
        let libraries: Vec<_> = environment::active().map(|prefix| prefix.join("lib")).into_iter().collect();
        let packages = libraries.iter().flat_map(|folder| environment::entries(folder));
        let mut folders: Vec<PathBuf> = packages.map(|python| python.join("site-packages")).collect();
        folders.extend(libraries);
        folders.extend(environment::path_in("LD_LIBRARY_PATH").iter().flat_map(std::env::split_paths));
        let mut files = folders.iter().flat_map(|folder| environment::entries(folder));
        files.any(|file| {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            self.names.iter().any(|start| name.starts_with(start))
        })
    }
}

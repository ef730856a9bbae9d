//! What `cranecl run` tells loaders and runtimes, and what `cranecl doctor` knows about them.

use super::*;
use crate::client::command;
use crate::toolchain::tool;

/// Like the loader of the CUDA toolkit, it puts nothing between the variable and a file's name. The rest it leaves to
/// the system's.
const JOINING_LOADER: &str = r#"#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#define FORWARD(name) int name(long a, long b, long c, long d, long e) { \
    char file[4096]; \
    snprintf(file, sizeof file, "%scranecl.icd", getenv("OCL_ICD_VENDORS")); \
    int (*real)(long, long, long, long, long) = dlsym(dlopen(REAL, RTLD_NOW | RTLD_DEEPBIND), #name); \
    return access(file, R_OK) ? -1001 : real(a, b, c, d, e); \
}
FORWARD(clGetPlatformIDs) FORWARD(clGetPlatformInfo) FORWARD(clGetDeviceIDs) FORWARD(clGetDeviceInfo)"#;

const CRANECL: &str = env!("CARGO_BIN_EXE_cranecl");

fn said(command: &mut Command) -> String {
    String::from_utf8(command.env_remove("VIRTUAL_ENV").env_remove("CONDA_PREFIX").output().unwrap().stdout).unwrap()
}

#[test]
fn a_loader_that_needs_a_slash_finds_the_driver() {
    let folder = tempfile::tempdir().unwrap();
    let real = String::from_utf8(tool(folder.path(), "cc", &["-print-file-name=libOpenCL.so.1"])).unwrap();
    std::fs::write(folder.path().join("loader.c"), format!("#define REAL {:?}\n{JOINING_LOADER}", real.trim()))
        .unwrap();
    tool(folder.path(), "cc", &["-shared", "-fPIC", "loader.c", "-ldl", "-o", "libOpenCL.so.1"]);

    let under_run = said(cranecl_run(&[]).args([CRANECL, "doctor"]).env("LD_LIBRARY_PATH", folder.path()));
    assert!(under_run.contains("the platform 'CraneCL' has the device"), "{under_run}");
    let by_hand = said(command(CRANECL).arg("doctor").env("LD_LIBRARY_PATH", folder.path()));
    assert!(by_hand.contains("this loader needs a folder with a / at its end"), "{by_hand}");
}

#[test]
fn known_runtimes_get_their_variables_unless_the_user_has_set_them() {
    const NAME: &str = "SYCL_DEVICE_ALLOWLIST";
    let printing = || {
        let mut run = cranecl_run(&[]);
        run.args(["printenv", NAME]);
        run
    };
    assert_eq!(said(printing().env_remove(NAME)), "BackendName:opencl\n");
    assert_eq!(said(printing().env(NAME, "DeviceType:cpu")), "DeviceType:cpu\n");

    let libraries = tempfile::tempdir().unwrap();
    let doctor = || said(command(CRANECL).arg("doctor").env_remove(NAME).env("LD_LIBRARY_PATH", libraries.path()));
    assert!(!doctor().contains(NAME));
    std::fs::write(libraries.path().join("sycl.conf"), "").unwrap();
    assert!(doctor().contains("without SYCL_DEVICE_ALLOWLIST=BackendName:opencl"));
}

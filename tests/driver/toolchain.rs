//! Other people's compilers, which make test inputs and give independent answers.

use std::path::Path;
use std::process::Command;

/// Runs a tool in a folder, and gives its standard output.
#[track_caller]
pub fn tool(folder: &Path, program: &str, arguments: &[&str]) -> Vec<u8> {
    try_tool(folder, program, arguments).unwrap_or_else(|errors| panic!("{program} has failed:\n{errors}"))
}

#[track_caller]
fn try_tool(folder: &Path, program: &str, arguments: &[&str]) -> Result<Vec<u8>, String> {
    let output = Command::new(program).args(arguments).current_dir(folder).output();
    let output = output.unwrap_or_else(|error| panic!("cannot run {program}, which scripts/test installs: {error}"));
    if output.status.success() { Ok(output.stdout) } else { Err(String::from_utf8_lossy(&output.stderr).into()) }
}

/// OpenCL C as clang and the LLVM translator compile it, with no pass of LLVM's between them.
#[track_caller]
pub fn clang_spirv(source: &str, options: &str) -> Vec<u8> {
    translated(source, &format!("-Xclang -disable-llvm-passes {options}"), "-all")
}

/// `extensions` are those of SPIR-V that the translator may use, as `--spirv-ext` takes them.
#[track_caller]
pub fn translated(source: &str, options: &str, extensions: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("kernel.cl"), source).unwrap();
    let fixed = "-w -c -emit-llvm -target spir64 -Xclang -no-opaque-pointers kernel.cl";
    tool(folder.path(), "clang-15", &fixed.split(' ').chain(options.split_whitespace()).collect::<Vec<_>>());
    let extensions = format!("--spirv-ext={extensions}");
    tool(
        folder.path(),
        "llvm-spirv-15",
        &["kernel.bc", "--preserve-ocl-kernel-arg-type-metadata-through-string", &extensions],
    );
    std::fs::read(folder.path().join("kernel.spv")).unwrap()
}

/// OpenCL C as LLVM's own back end compiles it, which leaves other things to the driver than the translator does.
#[track_caller]
pub fn back_end_spirv(source: &str, options: &str) -> Vec<u8> {
    try_back_end(source, options).unwrap_or_else(|errors| panic!("clang-23 has failed:\n{errors}"))
}

#[track_caller]
pub fn try_back_end(source: &str, options: &str) -> Result<Vec<u8>, String> {
    let installed = concat!(env!("CARGO_MANIFEST_DIR"), "/target/conda-tools/bin/clang-23");
    let clang = if Path::new(installed).exists() { installed } else { "clang-23" };
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("kernel.cl"), source).unwrap();
    let fixed = "-w -c --target=spirv64 -fintegrated-objemitter -fno-crash-diagnostics kernel.cl -o -";
    try_tool(folder.path(), clang, &fixed.split(' ').chain(options.split_whitespace()).collect::<Vec<_>>())
}

#[track_caller]
pub fn assemble_spirv(text: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("module.spvasm"), text).unwrap();
    tool(folder.path(), "spirv-as", &["--target-env", "spv1.4", "module.spvasm", "-o", "-"])
}

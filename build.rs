use std::env;
use std::process::Command;

const MACRO: &str = "package/carry.rs";

fn main() {
    // Threads, signal handlers and `fork` handlers run our code after a loader has closed the library.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    // The cache of machine code is keyed by it.
    println!("cargo::rustc-cdylib-link-arg=-Wl,--build-id");

    let [rustc, out] = ["RUSTC", "OUT_DIR"].map(|name| env::var(name).expect("Cargo sets it"));
    let options = ["--edition=2024", "--crate-type=proc-macro", "-O", "--out-dir", &out, MACRO];
    assert!(Command::new(rustc).args(options).status().is_ok_and(|status| status.success()), "cannot compile {MACRO}");
    println!("cargo::rustc-link-search=crate={out}");
    println!("cargo::rerun-if-changed={MACRO}");
}

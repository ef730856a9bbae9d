fn main() {
    // Threads, signal handlers and `fork` handlers run our code after a loader has closed the library.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");
}

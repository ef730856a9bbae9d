//! A macro that puts the shared library into the command, because `cargo install` copies nothing else.
//!
//! Cargo links the library before it compiles the command, in a place that no build script can know: the layout of
//! its build folder differs between versions, and has hashes. But the library always lies beside the `.rlib` that the
//! command's compiler is given, and a macro can see that argument. `build.rs` compiles this file, so that CraneCL
//! stays one package.

extern crate proc_macro;

use std::hash::{DefaultHasher, Hasher};
use std::path::Path;

use proc_macro::TokenStream;

/// Fills the named section with the library, and defines `DIGEST`, which tells one build of it from another.
///
/// The section is not loaded, so `strip --remove-section` takes it out again. It is missing where no library is
/// linked, as in `cargo check`.
#[proc_macro]
pub fn library_in_section(name: TokenStream) -> TokenStream {
    let rlib = std::env::args().find_map(|argument| Some(argument.strip_prefix("cranecl=")?.to_owned()));
    let path = Path::new(&rlib.unwrap_or_default()).with_extension("so");
    let Ok(library) = std::fs::read(&path) else { return "const DIGEST: u64 = 0;".parse().unwrap() };
    let mut hasher = DefaultHasher::new();
    hasher.write(&library);
    let digest = hasher.finish();
    let escaped: String = path.as_os_str().as_encoded_bytes().iter().map(|byte| format!("\\{byte:03o}")).collect();
    // An incremental build assembles this again only if its text has changed.
    let assembly = format!("/* {digest} */\n.pushsection {name}, \"\"\n.incbin \"{escaped}\"\n.popsection");
    format!("const DIGEST: u64 = {digest}; std::arch::global_asm!({assembly:?});").parse().unwrap()
}

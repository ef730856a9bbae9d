//! The OpenCL C front end.

mod options;

pub use options::{LinkOptions, MacroOption, MathOptions, Options, VERSIONS};

use crate::ir;

/// The files that a build included, by the paths under which it found them. With the source and the options they are
/// all that [`recompile`] needs, on any machine.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Includes {
    files: Vec<(String, Vec<u8>)>,
}

#[derive(Debug)]
pub struct Output {
    /// `None` if there was an error.
    pub module: Option<ir::Module>,
    /// Empty for clean code.
    pub log: String,
    pub includes: Includes,
}

/// `headers` are those of `clCompileProgram`, by include name. They are found before any file.
pub fn compile(_source: &[u8], _options: &Options, _headers: &[(&str, &[u8])]) -> Output {
    Output { module: None, log: "there is no front end yet".into(), includes: Includes::default() }
}

/// Repeats a build without reading any file.
pub fn recompile(source: &[u8], options: &Options, _includes: &Includes) -> Output {
    compile(source, options, &[])
}

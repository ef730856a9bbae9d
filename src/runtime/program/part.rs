//! One input of a program, in a form from which any release can compile it again.

use serde::{Deserialize, Serialize};

use crate::runtime::limits;
use crate::{clc, ir, spirv};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Part {
    code: Code,
    options: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Code {
    Source { text: Vec<u8>, includes: clc::Includes },
    Spirv { bytes: Vec<u8>, specialisations: Vec<(u32, u64)> },
}

/// Compiler options, as the host wrote them and as they were understood.
pub struct Options<'a> {
    pub text: &'a str,
    pub parsed: clc::Options,
}

/// A part and its module. `None` stands for errors, which are in the log.
pub type Compiled = Option<(Part, ir::Module)>;

impl Part {
    pub fn from_source(text: &[u8], options: &Options, headers: &[(&str, &[u8])], log: &mut String) -> Compiled {
        let output = clc::compile(text, &options.parsed, headers);
        log.push_str(&output.log);
        let code = Code::Source { text: text.to_vec(), includes: output.includes };
        Some((Part { code, options: options.text.to_owned() }, output.module?))
    }

    pub fn from_spirv(bytes: &[u8], specialisations: Vec<(u32, u64)>, options: &Options, log: &mut String) -> Compiled {
        let part =
            Part { code: Code::Spirv { bytes: bytes.to_vec(), specialisations }, options: options.text.to_owned() };
        let module = part.module(options.parsed.whole_program).map_err(|errors| log.push_str(&errors)).ok()?;
        Some((part, module))
    }

    pub fn options(&self) -> &str {
        &self.options
    }

    /// Compiles it without reading any file. The error is text for the log.
    pub fn module(&self, whole_program: bool) -> Result<ir::Module, String> {
        let as_log = |reason| format!("error: {reason}\n");
        let options = clc::Options { whole_program, ..parse_options(&self.options).map_err(as_log)? };
        match &self.code {
            Code::Source { text, includes } => {
                let output = clc::recompile(text, &options, includes);
                output.module.ok_or(output.log)
            }
            Code::Spirv { bytes, specialisations } => translate_spirv(bytes, specialisations, &options).map_err(as_log),
        }
    }
}

/// Translates SPIR-V under the build options of OpenCL. The error is a sentence.
pub fn translate_spirv(
    bytes: &[u8],
    specialisations: &[(u32, u64)],
    options: &clc::Options,
) -> Result<ir::Module, String> {
    let options = spirv::Options {
        unsafe_math: options.math.unsafe_optimizations,
        uniform_groups: options.uniform_groups,
        absent: options.absent,
    };
    let module = spirv::translate(&spirv::Binary::parse(bytes)?, specialisations, options)?;
    limits::profile().into_iter().try_for_each(|profile| profile.admit_spirv(&module))?;
    Ok(module)
}

/// Options for the language as the device has it.
pub fn parse_options(text: &str) -> Result<clc::Options, String> {
    let mut options = clc::Options { absent: limits::absent(), ..clc::Options::parse(text)? };
    options.single_precision_constants |= !limits::has("cl_khr_fp64");
    if let Some([major, minor, _]) = limits::profile().map(|profile| profile.version()) {
        let version = (100 * major + 10 * minor) as u16;
        if options.version() > version {
            return Err(format!("-cl-std asks for more than the device's OpenCL {major}.{minor}"));
        }
        options.device_version = Some(version);
    }
    Ok(options)
}

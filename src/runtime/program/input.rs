//! One input of a program, in a form from which any release can compile it again.

use serde::{Deserialize, Serialize};

use super::artifact::logged;
use super::{portability, sources};
use crate::runtime::profile::native_dialect;
use crate::runtime::{Testing, limits};
use crate::{clc, debug, ir, spirv};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProgramInput {
    pub(super) code: InputCode,
    pub(super) options: String,
    /// It was first stored in format 1, and keeps the language of that time.
    pub(super) is_legacy: bool,
}

/// A part as format 1 has it.
#[derive(Deserialize)]
pub struct LegacyInput {
    code: InputCode,
    options: String,
}

impl From<LegacyInput> for ProgramInput {
    fn from(LegacyInput { code, options }: LegacyInput) -> ProgramInput {
        ProgramInput { code, options, is_legacy: true }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum InputCode {
    Source { text: Vec<u8>, includes: clc::Includes },
    Spirv { bytes: Vec<u8>, specialisations: Vec<(u32, u64)> },
}

/// Compiler options, as the host wrote them and as they were understood.
pub struct BuildOptions<'a> {
    pub text: &'a str,
    pub parsed: clc::Options,
}

/// A part and its module. `None` stands for errors, which are in the log.
pub type Compiled = Option<(ProgramInput, ir::Module)>;

impl ProgramInput {
    fn new(code: InputCode, options: &BuildOptions) -> ProgramInput {
        ProgramInput { code, options: options.text.to_owned(), is_legacy: false }
    }

    pub fn from_source(text: &[u8], options: &BuildOptions, headers: &[(&str, &[u8])], log: &mut String) -> Compiled {
        let output = observed(clc::compile(text, &options.parsed, headers), &options.parsed);
        log.push_str(&output.log);
        let code = InputCode::Source { text: text.to_vec(), includes: output.includes };
        Some((ProgramInput::new(code, options), output.module?))
    }

    pub fn from_spirv(
        bytes: &[u8],
        specialisations: Vec<(u32, u64)>,
        options: &BuildOptions,
        log: &mut String,
    ) -> Compiled {
        let part = ProgramInput::new(InputCode::Spirv { bytes: bytes.to_vec(), specialisations }, options);
        let module = part.module(options.parsed.whole_program, log)?;
        Some((part, module))
    }

    pub fn options(&self) -> &str {
        &self.options
    }

    pub(super) fn parsed_options(&self) -> Result<clc::Options, String> {
        if self.is_legacy {
            // Format 1 is older than dialects, which can change what a program means.
            clc::Options::of_binary(&self.options, native_dialect(), true).and_then(for_device)
        } else {
            parse_stored_options(&self.options)
        }
    }

    /// Compiles it without reading any file. `None` stands for errors, which are in the log.
    pub fn module(&self, whole_program: bool, log: &mut String) -> Option<ir::Module> {
        let options = clc::Options { whole_program, ..logged(self.parsed_options(), log)? };
        match &self.code {
            InputCode::Source { text, includes } => {
                let output = observed(clc::recompile(text, &options, includes), &options);
                // The first build has shown the warnings, unless they are newer than the binary.
                if output.module.is_none() || self.is_legacy {
                    log.push_str(&output.log);
                }
                output.module
            }
            InputCode::Spirv { bytes, specialisations } => {
                logged(translate_spirv(bytes, specialisations, &options), log)
            }
        }
    }
}

/// Lets findings lead to the source's files, and makes those about the source itself.
fn observed(mut output: clc::Output, options: &clc::Options) -> clc::Output {
    if let Some(module) = &mut output.module {
        sources::attach(module, &options.include_directories);
        portability::note_source(&output.leniencies, &module.files);
    }
    output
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
        is_legacy: options.is_legacy,
        marks_hazards: options.marks_hazards,
        traces_calls: options.traces_macros,
        describes_source: options.describes_source,
    };
    let mut module = spirv::translate(&spirv::Binary::parse(bytes)?, specialisations, options)?;
    limits::profile().into_iter().try_for_each(|profile| profile.admit_spirv(&module))?;
    sources::attach_named(&mut module.files);
    Ok(module)
}

/// Options for the language as the device has it.
pub fn parse_options(text: &str) -> Result<clc::Options, String> {
    for_device(clc::Options::in_dialect(text, limits::dialect())?)
}

/// For a binary, which may have been built where the dialect has more options.
pub fn parse_stored_options(text: &str) -> Result<clc::Options, String> {
    parse_options(text).or_else(|reason| for_device(clc::Options::in_dialect(text, native_dialect()).or(Err(reason))?))
}

/// Adds what the device has and lacks.
pub fn for_device(options: clc::Options) -> Result<clc::Options, String> {
    let mut options = clc::Options { absent: limits::absent(), lists_leniencies: portability::is_checked(), ..options };
    options.traces_macros = Testing::get().checks.concern_kernels();
    options.describes_source = Testing::get().debugs || options.debug_info && debug::is_debugger_attached();
    options.lists_source = options.describes_source || Testing::get().tells_perf;
    options.marks_hazards = Testing::get().checks.concern_hazards();
    options.single_precision_constants |= !limits::has("cl_khr_fp64");
    if let Some([major, minor, _]) = limits::profile().map(|profile| profile.version()) {
        let version = (100 * major + 10 * minor) as u16;
        if options.standard > Some(version) {
            return Err(format!("-cl-std asks for more than the device's OpenCL {major}.{minor}"));
        }
        options.device_version = Some(version);
        options.keeps_constants = !options.is_legacy;
    }
    Ok(options)
}

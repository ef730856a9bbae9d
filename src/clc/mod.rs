//! The OpenCL C front end: `preprocess` makes tokens, `parse` a syntax tree, `check` a typed tree, and `lower` IR.
//!
//! A build shares nothing with another, and keeps its trees in one arena. Predefined macros and builtins are looked up
//! when a program names them, so there is no header to read.

#![forbid(unsafe_code)]

mod check;
mod constant;
mod diagnostics;
mod dialect;
mod extensions;
mod integer;
mod lexer;
mod limits;
mod literal;
mod lower;
mod options;
mod parse;
mod preprocess;
mod source;
mod symbols;
mod syntax;
mod token;
mod tree;
mod types;

use bumpalo::Bump;

use self::diagnostics::Diagnostics;
pub use self::dialect::{Dialect, Form, Patterns, Treatment};
pub use self::options::{LinkOptions, MacroOption, MathOptions, Options, VERSIONS};
pub use self::preprocess::Includes;
use self::preprocess::{Files, Preprocessed};
use crate::ir;

#[derive(Debug)]
pub struct Output {
    /// `None` if there was an error.
    pub module: Option<ir::Module>,
    /// Empty for clean code.
    pub log: String,
    pub includes: Includes,
    /// Where the program leans on what the standard does not have, if the options ask for that.
    pub leniencies: Vec<(Form, ir::Span)>,
}

/// `headers` are those of `clCompileProgram`, by include name. They are found before any file.
pub fn compile(source: &[u8], options: &Options, headers: &[(&str, &[u8])]) -> Output {
    limits::with_stack(|| build(source, options, Files::System(headers)))
}

/// Repeats a build without reading any file. It may be an earlier release's, so neither a new warning nor a form that
/// the dialect now refuses fails it.
pub fn recompile(source: &[u8], options: &Options, includes: &Includes) -> Output {
    let options = Options { warnings_are_errors: false, ..options.clone() };
    let repeat = |options: &Options| limits::with_stack(|| build(source, options, Files::Recorded(includes)));
    let (output, plain) = (repeat(&options), <&Dialect>::default());
    if output.module.is_some() || options.device_version.is_none() {
        return output;
    }
    Some(repeat(&Options { dialect: plain, ..options })).filter(|lenient| lenient.module.is_some()).unwrap_or(output)
}

/// PoCL takes a program that names no version for OpenCL C 3.0, so many lean on that without knowing.
fn build(source: &[u8], options: &Options, files: Files) -> Output {
    let (strict, objection) = attempt(source, options, files);
    let treatment = options.dialect.treatment(Form::LaterVersion);
    let is_allowed = treatment == Treatment::Accept || treatment == Treatment::Warn && !options.warnings_are_errors;
    let may_widen = options.standard.is_none() && is_allowed;
    let Some((objection, span)) = objection.filter(|_| may_widen) else { return strict };
    let (mut widened, _) = attempt(source, &Options { is_widened: true, ..options.clone() }, files);
    if treatment == Treatment::Warn && !options.no_warnings {
        widened.log.insert_str(0, &objection);
    }
    if options.lists_leniencies {
        widened.leniencies.insert(0, (Form::LaterVersion, span));
    }
    if widened.module.is_some() { widened } else { strict }
}

/// Also gives the first error as a warning, unless it is one of the preprocessor's, which no dialect changes.
fn attempt(source: &[u8], options: &Options, files: Files) -> (Output, Option<(String, ir::Span)>) {
    let arena = Bump::with_capacity(16 << 10);
    let mut log = Diagnostics::new(options);
    let Preprocessed { tokens, symbols, mut sources, mut pragmas, includes, macros, complete } =
        preprocess::preprocess(&arena, source, options, files, &mut log);
    let (mut module, is_well_formed) = (None, !log.has_errors());
    if complete {
        let unit = parse::parse(&arena, &tokens, &symbols, &mut pragmas.contract, &mut log);
        let program = check::check(&arena, unit, &tokens, &symbols, &pragmas, options, &mut log);
        let input = lower::LoweringInput {
            program: &program,
            options,
            tokens: &tokens,
            symbols: &symbols,
            sources: &sources,
            contract: &pragmas.contract,
        };
        module = (!log.has_errors()).then(|| lower::lower(&input, &mut log)).flatten();
    }
    let advice = "this is beyond OpenCL C 1.2, so other drivers may need -cl-std=CL2.0 or later";
    let objection = is_well_formed.then(|| log.warning_at_first_error(&sources, &tokens, advice)).flatten();
    let leniencies = log.leniencies(&sources, &tokens);
    let log = log.into_log(&sources, &tokens);
    if let Some(unit) = module.as_mut().and_then(|module| module.debug_units.first_mut()) {
        unit.macros = macros;
    }
    if options.lists_source {
        sources.list_renumbered();
    }
    let module = module.map(|module| ir::Module { files: sources.into_files(), ..module });
    (Output { module, log, includes, leniencies }, objection)
}

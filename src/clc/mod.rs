//! The OpenCL C front end: `preprocess` makes tokens, `parse` a syntax tree, `check` a typed tree, and `lower` IR.
//!
//! A build shares nothing with another, and keeps its trees in one arena. Predefined macros and builtins are looked up
//! when a program names them, so there is no header to read.

#![forbid(unsafe_code)]

mod check;
mod constant;
mod diagnostics;
mod extensions;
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
}

/// `headers` are those of `clCompileProgram`, by include name. They are found before any file.
pub fn compile(source: &[u8], options: &Options, headers: &[(&str, &[u8])]) -> Output {
    limits::on_own_stack(|| build(source, options, Files::System(headers)))
}

/// Repeats a build without reading any file.
pub fn recompile(source: &[u8], options: &Options, includes: &Includes) -> Output {
    limits::on_own_stack(|| build(source, options, Files::Recorded(includes)))
}

fn build(source: &[u8], options: &Options, files: Files) -> Output {
    let arena = Bump::with_capacity(16 << 10);
    let mut log = Diagnostics::new(options);
    let Preprocessed { tokens, symbols, sources, mut pragmas, includes, complete } =
        preprocess::preprocess(&arena, source, options, files, &mut log);
    let mut module = None;
    if complete {
        let unit = parse::parse(&arena, &tokens, &symbols, &mut pragmas.contract, &mut log);
        let program = check::check(&arena, unit, &symbols, &pragmas.pack, options, &mut log);
        let input = lower::Input {
            program: &program,
            options,
            tokens: &tokens,
            sources: &sources,
            contract: &pragmas.contract,
        };
        module = (!log.has_errors()).then(|| lower::lower(&input));
    }
    let log = log.into_log(&sources, &tokens);
    Output { module: module.map(|module| ir::Module { files: sources.into_files(), ..module }), log, includes }
}

//! The preprocessor (C99 6.10): from files to the tokens that the parser reads.
//!
//! Input comes from a stack of tokens that expansions have pushed, and from the open file when that is empty.
//! A marker under each expansion says when its macro may expand again, so tokens need no hide sets.

mod condition;
mod directive;
mod expand;
mod hint;
mod include;
mod macros;
mod pragma;
mod predefined;
mod words;

use bumpalo::Bump;
use rustc_hash::FxHashMap;

use self::directive::Conditional;
use self::hint::Hints;
pub use self::include::{Files, Includes};
use self::include::{IncludeLoader, OpenFile};
use self::macros::{MacroEntry, MacroState};
use super::diagnostics::{Diagnostics, Site};
use super::dialect::Form;
use super::options::Options;
use super::source::{Pos, Sources};
use super::symbols::{Symbol, Symbols, Word};
use super::token::{Kind, Loc, PragmaSetting, Token};

/// What `#pragma` sets for the later stages.
pub struct Pragmas {
    /// Whether `a * b + c` may be rounded once.
    pub contract: PragmaSetting<bool>,
    /// The greatest alignment of a member of a struct.
    pub pack: PragmaSetting<Option<u32>>,
    /// Whether `cl_khr_fp16` is enabled.
    pub half: PragmaSetting<bool>,
    /// Whether `cl_khr_fp64` is.
    pub double: PragmaSetting<bool>,
}

pub struct Preprocessed<'a> {
    /// The last is `Kind::End`.
    pub tokens: Vec<Token>,
    pub symbols: Symbols<'a>,
    pub sources: Sources<'a>,
    pub pragmas: Pragmas,
    pub includes: Includes,
    /// For a debugger, if the options ask for that.
    pub macros: Vec<String>,
    /// False if an error ended the work early, so that the tokens are not worth parsing.
    pub complete: bool,
}

struct Preprocessor<'a, 'o> {
    arena: &'a Bump,
    options: &'o Options,
    log: &'o mut Diagnostics,
    symbols: Symbols<'a>,
    sources: Sources<'a>,
    loader: IncludeLoader<'a, 'o>,
    open: Vec<OpenFile<'a>>,
    conditionals: Vec<Conditional>,
    /// By symbol.
    macros: Vec<MacroEntry<'a>>,
    /// Tokens to read before the file's, with the next on top.
    pending: Vec<Token>,
    output: Vec<Token>,
    pragmas: Pragmas,
    hints: Hints,
    /// Where the output has a [`Word::Contested`].
    contested: Vec<Loc>,
    /// Each with its label, if it has one.
    saved_packs: Vec<(Option<String>, Option<u32>)>,
    saved_macros: FxHashMap<Symbol, Vec<MacroState<'a>>>,
    /// Whether the line of an `#if` is being expanded, where `defined` is an operator.
    in_condition: bool,
    argument_depth: u32,
    expanded_tokens: usize,
    counter: u32,
    stopped: bool,
}

pub fn preprocess<'a>(
    arena: &'a Bump,
    source: &[u8],
    options: &Options,
    files: Files,
    log: &mut Diagnostics,
) -> Preprocessed<'a> {
    let mut preprocessor = Preprocessor {
        arena,
        options,
        log,
        symbols: Symbols::new(arena, options),
        sources: Sources::default(),
        loader: IncludeLoader::new(files),
        open: Vec::new(),
        conditionals: Vec::new(),
        macros: Vec::new(),
        pending: Vec::new(),
        output: Vec::with_capacity(source.len() / 3),
        pragmas: Pragmas {
            contract: PragmaSetting::new(true),
            pack: PragmaSetting::new(None),
            half: PragmaSetting::new(false),
            double: PragmaSetting::new(false),
        },
        hints: Hints::default(),
        contested: Vec::new(),
        saved_packs: Vec::new(),
        saved_macros: FxHashMap::default(),
        in_condition: false,
        argument_depth: 0,
        expanded_tokens: 0,
        counter: 0,
        stopped: false,
    };
    preprocessor.open_program(source);
    preprocessor.run();
    preprocessor.settle_contested_words();
    preprocessor.settle_hints();
    let macros = if options.describes_source { preprocessor.own_definitions() } else { Vec::new() };
    let Preprocessor { output, symbols, sources, pragmas, loader, stopped, .. } = preprocessor;
    Preprocessed {
        tokens: output,
        symbols,
        sources,
        pragmas,
        includes: loader.into_includes(),
        macros,
        complete: !stopped,
    }
}

impl Preprocessor<'_, '_> {
    fn run(&mut self) {
        loop {
            let mut token = self.next_expanded();
            match token.kind {
                Kind::Identifier => match self.symbols.word(token.text) {
                    Word::Keyword(keyword) => {
                        token.kind = Kind::Keyword(keyword);
                        if let Some(form) = keyword.form(self.symbols.name(token.text)) {
                            self.log.meet(self.loc(), form);
                        }
                    }
                    Word::Contested => self.contested.push(self.loc()),
                    Word::Plain | Word::Type(_) => {}
                },
                Kind::Stray => {
                    let message = match self.symbols.name(token.text) {
                        open if open.starts_with(['"', '\'']) => {
                            format!("this {} is not closed on its line", &open[..1])
                        }
                        stray => format!("'{stray}' cannot appear outside a comment or a literal"),
                    };
                    self.error(token, message);
                    continue;
                }
                Kind::End => {
                    // A message about a missing end is best shown at the last thing that is there.
                    let pos = self.output.last().map_or(token.pos, |last| last.pos);
                    return self.output.push(Token::new(Kind::End, Symbol::NONE, pos));
                }
                _ => {}
            }
            self.output.push(token);
        }
    }

    /// The next token, with directives obeyed but no macro expanded.
    #[inline]
    fn next_plain(&mut self) -> Token {
        while let Some(token) = self.pending.pop() {
            if token.kind != Kind::EndOfMacro {
                return token;
            }
            self.macros[token.text.index()].expanding = false;
        }
        while let Some(file) = self.open.last_mut() {
            let token = file.lexer.next(&mut self.symbols);
            match token.kind {
                Kind::Hash if file.lexer.began_line => self.directive(token),
                Kind::UnclosedComment => self.stop(token, "this comment is never closed"),
                Kind::End => self.close_file(),
                _ => {
                    file.guard.saw_text();
                    return token;
                }
            }
        }
        Token::new(Kind::End, Symbol::NONE, Pos::default())
    }

    /// Where the next token of the output will be.
    fn loc(&self) -> Loc {
        Loc(self.output.len() as u32)
    }

    fn spell(&self, token: Token) -> &str {
        token.spelling(&self.symbols)
    }

    /// The tokens as text, with one blank wherever the source had any.
    fn join(&self, tokens: &[Token]) -> String {
        let mut text = String::new();
        for token in tokens {
            if token.after_space && !text.is_empty() {
                text.push(' ');
            }
            text.push_str(self.spell(*token));
        }
        text
    }

    fn error(&mut self, token: Token, message: impl Into<String>) {
        if !self.stopped {
            self.log.error(Site::Input(token, self.loc()), message);
        }
    }

    fn warning(&mut self, token: Token, message: impl Into<String>) {
        self.log.warning(Site::Input(token, self.loc()), message);
    }

    fn meet(&mut self, token: Token, form: Form) {
        self.log.meet(Site::Input(token, self.loc()), form);
    }

    /// Reports an error after which nothing useful could be said, and ends the input.
    #[cold]
    fn stop(&mut self, token: Token, message: impl Into<String>) {
        self.error(token, message);
        self.stopped = true;
        self.open.clear();
        self.pending.clear();
    }
}

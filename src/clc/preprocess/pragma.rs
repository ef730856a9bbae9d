//! `#pragma` and `_Pragma`.

use super::{Preprocessor, predefined};
use crate::clc::diagnostics::Site;
use crate::clc::dialect::Form;
use crate::clc::token::Token;

impl Preprocessor<'_, '_> {
    /// `_Pragma ( string )`
    pub(super) fn pragma_operator(&mut self, name: Token) {
        let operand = self.parenthesised().map(|operand| self.expand_line(operand));
        match operand.as_deref() {
            Some(&[string]) if let Some(text) = self.string_text(string) => {
                let line = self.lex(text.as_bytes());
                self.pragma(
                    name,
                    line.iter().map(|&token| Token { pos: name.pos, spelled: name.spelled, ..token }).collect(),
                );
            }
            _ => self.error(name, "_Pragma takes one string in parentheses"),
        }
    }

    /// Pragmas that are not known here are hints for other compilers, and pass in silence. Those that would change a
    /// result there are refused.
    pub(super) fn pragma(&mut self, directive: Token, line: Vec<Token>) {
        let words: Vec<&str> = line.iter().map(|token| token.spelling(&self.symbols)).collect();
        if matches!(words[..], ["pack" | "push_macro" | "pop_macro", ..]) {
            self.meet(directive, Form::ForeignPragma);
        }
        match words[..] {
            ["once"] => {
                self.meet(directive, Form::UnusualDirective);
                self.include_once();
            }
            ["unroll" | "nounroll", ..] => self.unroll(directive, &line[1..]),
            ["clang" | "GCC", "diagnostic", ref rest @ ..] => self.diagnostic(rest),
            ["OPENCL" | "STDC", "FP_CONTRACT", switch @ ("ON" | "OFF" | "DEFAULT")] => {
                self.review_place_of_contract(directive);
                self.pragmas.contract.change(self.loc(), switch != "OFF");
            }
            ["clang", "fp", ref options @ ..] => {
                for option in options.chunks(4) {
                    match *option {
                        ["contract", "(", switch, ")"] => self.pragmas.contract.change(self.loc(), switch != "off"),
                        ["eval_method", "(", "double" | "extended", ")"] => {
                            self.refuse(directive, "clang fp eval_method")
                        }
                        _ => {}
                    }
                }
            }
            ["OPENCL", "SELECT_ROUNDING_MODE", "rte"] | ["STDC", "FENV_ROUND", "FE_TONEAREST" | "FE_DYNAMIC"] => {}
            ["OPENCL", "SELECT_ROUNDING_MODE", ..]
            | ["STDC", "FENV_ROUND", ..]
            | ["options", "align", "=", "packed" | "mac68k"]
            | ["align", "=", "packed" | "mac68k"]
            | ["scalar_storage_order", "big", ..]
            | ["redefine_extname", ..] => self.refuse(directive, &words.join(" ")),
            [verb @ ("push_macro" | "pop_macro"), "(", _, ")"] if let Some(name) = self.string_text(line[2]) => {
                let name = self.symbols.intern(name.as_bytes());
                let (meaning, saved) = (self.entry(name).meaning, self.saved_macros.entry(name).or_default());
                if verb == "push_macro" {
                    saved.push(meaning);
                } else if let Some(earlier) = saved.pop() {
                    self.set_meaning(name, earlier);
                }
            }
            ["OPENCL" | "STDC", "FP_CONTRACT", ..] => self.warning(line[1], "FP_CONTRACT takes ON, OFF or DEFAULT"),
            ["OPENCL", "EXTENSION", name, ":", switch @ ("enable" | "disable")] => {
                self.extension(line[2], name, switch == "enable");
            }
            ["cranecl", "ignore", ref kinds @ ..] => {
                kinds.concat().split(',').for_each(|kind| self.sources.ignore(directive.pos, kind));
            }
            ["pack", ..] => {
                let line = self.expand_line(line[1..].to_vec());
                let words: Vec<&str> = line.iter().map(|token| token.spelling(&self.symbols)).collect();
                if self.pack(&words).is_none() {
                    self.warning(directive, "'#pragma pack' is ignored: it takes (), (N), (push), (push, N) or (pop)");
                }
            }
            _ => {}
        }
    }

    fn extension(&mut self, at: Token, name: &str, is_enabled: bool) {
        let is_unlisted_half = name == "cl_khr_fp16" && self.options.dialect.takes(Form::UnlistedHalf);
        if is_enabled && !(predefined::is_extension(name) && self.options.lists(name) || is_unlisted_half) {
            self.warning(at, format!("the device has no extension '{name}'"));
        }
        let from = self.loc();
        for (known, setting) in [("cl_khr_fp16", &mut self.pragmas.half), ("cl_khr_fp64", &mut self.pragmas.double)] {
            if name == known || name == "all" && !is_enabled {
                setting.change(from, is_enabled);
            }
        }
    }

    fn refuse(&mut self, directive: Token, pragma: &str) {
        self.log.refusal(Site::Input(directive, self.loc()), format!("'#pragma {pragma}' is not supported"));
    }

    fn pack(&mut self, words: &[&str]) -> Option<()> {
        let ["(", arguments @ .., ")"] = words else { return None };
        let alignment = |text: &str| text.parse::<u32>().ok().filter(|number| number.is_power_of_two());
        let current = self.pragmas.pack.at(self.loc());
        let label = arguments.get(2).copied().filter(|word| !word.starts_with(|first: char| first.is_ascii_digit()));
        let new = match *arguments {
            [] => None,
            ["pop"] => self.saved_packs.pop()?.1,
            ["pop", ",", _] => {
                let position =
                    self.saved_packs.iter().rposition(|saved| label.is_some() && saved.0.as_deref() == label);
                self.saved_packs.drain(position?..).next()?.1
            }
            ["push"] => current,
            ["push", ",", _] if label.is_some() => current,
            ["push", ",", number] | ["push", ",", _, ",", number] | [number] => Some(alignment(number)?),
            _ => return None,
        };
        if arguments.first() == Some(&"push") {
            self.saved_packs.push((label.map(str::to_owned), current));
        }
        self.pragmas.pack.change(self.loc(), new);
        Some(())
    }
}

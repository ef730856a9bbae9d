//! Shows a message about a place in source text: an error in a build log, or a finding of the checks.
//!
//! The first line has the form of GCC and clang, `FILE:LINE:COLUMN: LEVEL: TEXT`, which editors and CI services parse.
//! `annotate-snippets` can show a source line only under rustc's heading, which has the place on a line of its own.

mod demangle;

use std::fmt;

pub use self::demangle::{demangle_quoted, demangled};

/// Generated programs have whole kernels on one line, so only this many characters show on each side of the caret.
const MARGIN: usize = 100;

pub struct Diagnostic<'a> {
    pub file: &'a str,
    pub line: u32,
    pub column: usize,
    pub level: &'a str,
    pub text: &'a str,
    /// The source line before the place and from it on, if it is known.
    pub excerpt: Option<(&'a str, &'a str)>,
    pub layout: Layout,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// The source line stands alone and keeps its tabs, as programs expect it in a build log.
    Plain,
    /// The source line follows its number, which sets it apart from a running program's own output.
    Numbered,
}

impl Layout {
    fn printable(self, text: &str) -> String {
        match self {
            Layout::Plain => without_controls(text),
            Layout::Numbered => printable(text),
        }
    }
}

impl fmt::Display for Diagnostic<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Diagnostic { file, line, column, level, text, excerpt, layout } = *self;
        writeln!(formatter, "{}", layout.printable(&format!("{file}:{line}:{column}: {level}: {text}")))?;
        let Some((before, after)) = excerpt else { return Ok(()) };
        let before = layout.printable(&match before.char_indices().nth_back(MARGIN - 1) {
            Some((start @ 1.., _)) => format!("...{}", &before[start..]),
            _ => before.to_owned(),
        });
        let after = layout.printable(&match after.char_indices().nth(MARGIN) {
            Some((end, _)) => format!("{}...", &after[..end]),
            None => after.to_owned(),
        });
        let indent = before.replace(|character| character != '\t', " ");
        match layout {
            Layout::Plain => writeln!(formatter, "{before}{after}\n{indent}^"),
            Layout::Numbered => writeln!(formatter, "{line:5} | {before}{after}\n{:5} | {indent}^", ""),
        }
    }
}

/// Keeps a program's text from steering the terminal, ending a C string, or starting a line that looks like ours.
pub fn printable(text: &str) -> String {
    without_controls(text).replace('\t', "    ")
}

fn without_controls(text: &str) -> String {
    text.replace(|character: char| character.is_control() && character != '\t', "\u{fffd}")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(before: &str, after: &str, layout: Layout) -> String {
        let excerpt = Some((before, after));
        Diagnostic { file: "k.cl", line: 3, column: 5, level: "note", text: "here\0", excerpt, layout }.to_string()
    }

    #[test]
    fn the_caret_stays_under_its_place_after_a_tab() {
        assert_eq!(shown("\tä = ", "b;", Layout::Plain), "k.cl:3:5: note: here\u{fffd}\n\tä = b;\n\t    ^\n");
        assert_eq!(
            shown("\tä = ", "b;", Layout::Numbered),
            "k.cl:3:5: note: here\u{fffd}\n    3 |     ä = b;\n      |         ^\n"
        );
    }

    #[test]
    fn a_line_is_cut_only_beyond_the_margin() {
        let (side, longer) = ("ä".repeat(MARGIN), "ä".repeat(MARGIN + 1));
        let source_line = |side: &str| shown(side, side, Layout::Plain).lines().nth(1).unwrap().to_owned();
        assert_eq!(source_line(&side), format!("{side}{side}"));
        assert_eq!(source_line(&longer), format!("...{side}{side}..."));
    }
}

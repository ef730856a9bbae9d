//! Text without all that indenting, quoting, escaping and saving it may change.
//!
//! ```text
//! "  if (i < n) {\n"
//! "    printf(\"%d\\n\", i);\n"     =>     if(i<n){printf(%d,i);
//! ```
//!
//! A program's source goes through the same rules, so it does not matter that they also take away what it really has.

use std::ops::Range;

/// Format strings double these, so a run of one counts once.
const DOUBLED: &[u8] = b"{}%";

fn is_quote(byte: u8) -> bool {
    matches!(byte, b'"' | b'\'' | b'`')
}

/// Calls `keep` with the offset of each byte that counts.
fn sieve(text: &[u8], mut keep: impl FnMut(usize)) {
    let is_solid = |byte: &&u8| byte.is_ascii_graphic() && **byte != b'\\';
    let is_after_quote = |at: usize| text[..at].iter().rev().find(is_solid).is_some_and(|&byte| is_quote(byte));
    let starts_line = |at: usize| text[..at].iter().rev().find(|byte| !b" \t".contains(byte)) == Some(&b'\n');
    let is_before_quote = |at: usize| {
        let mut after = text[at + 1..].iter().filter(is_solid).skip_while(|byte| b"fr".contains(byte));
        after.next().is_some_and(|&byte| is_quote(byte))
    };
    let (mut at, mut last) = (0, 0);
    while at < text.len() {
        at += match text[at..] {
            [b'\\', b'n' | b'r' | b't', ..] => 2,
            // Hosts drop these lines, or put a file in their place.
            [b'#', b'i', ..] if text[at..].starts_with(b"#include") => {
                text[at..].iter().take_while(|byte| !b"\n\\".contains(byte)).count()
            }
            // What stands between two strings, and a string's prefix in Python.
            [b',' | b'+', ..] if is_after_quote(at) && is_before_quote(at) => 1,
            [b'f' | b'r', b'"' | b'\'', ..] if starts_line(at) => 1,
            [byte, ..] if byte == last && DOUBLED.contains(&byte) => 1,
            [byte, ..] if is_solid(&&byte) && !is_quote(byte) => {
                keep(at);
                last = byte;
                1
            }
            _ => 1,
        };
    }
}

pub fn squeezed(text: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    sieve(text, |at| bytes.push(text[at]));
    bytes
}

/// A text with what is left of it. An *index* counts the bytes that are left, and an *offset* those of the text.
pub struct Text {
    text: String,
    pub bytes: Vec<u8>,
    offsets: Vec<u32>,
    /// The offset of each line.
    lines: Vec<u32>,
}

impl Text {
    pub fn new(text: &str) -> Text {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text).to_owned();
        let (all, mut offsets) = (text.as_bytes(), Vec::new());
        sieve(all, |at| offsets.push(at as u32));
        let ends_line = |&at: &usize| all[at] == b'\n' || all[at] == b'\r' && all.get(at + 1) != Some(&b'\n');
        let lines = [0].into_iter().chain((0..all.len()).filter(ends_line).map(|at| at as u32 + 1)).collect();
        Text { bytes: offsets.iter().map(|&at| all[at as usize]).collect(), offsets, lines, text }
    }

    /// Of the byte that stands for this place.
    pub fn index(&self, line: u32, column: u32) -> Option<usize> {
        let offset = self.lines.get(line.checked_sub(1)? as usize)? + column.saturating_sub(1);
        match DOUBLED.contains(self.text.as_bytes().get(offset as usize)?) {
            true => self.offsets.partition_point(|&at| at <= offset).checked_sub(1),
            false => Some(self.offsets.partition_point(|&at| at < offset)),
        }
    }

    /// The line, the column and the text of the line.
    pub fn place(&self, index: usize) -> (u32, u32, &str) {
        let offset = self.offsets[index];
        let line = self.lines.partition_point(|&start| start <= offset);
        let rest = &self.text[self.lines[line - 1] as usize..];
        (line as u32, offset - self.lines[line - 1] + 1, rest.split(['\r', '\n']).next().unwrap_or(rest))
    }

    /// The bytes as they are written, but for the style of line ends.
    pub fn verbatim(&self, indices: Range<usize>) -> impl Iterator<Item = u8> {
        let offsets = self.offsets[indices.start] as usize..=self.offsets[indices.end - 1] as usize;
        self.text.as_bytes()[offsets].iter().copied().filter(|&byte| byte != b'\r')
    }

    /// Whether a host's string may start or end before this index: at an end of the file, at a quote that no other
    /// continues, at the parenthesis of a raw string or a macro, or at an `#include`.
    pub fn is_edge(&self, index: usize) -> bool {
        if index == 0 || index == self.bytes.len() {
            return true;
        }
        let gap = &self.text[self.offsets[index - 1] as usize + 1..self.offsets[index] as usize];
        let quotes = gap.as_bytes().split(|&byte| !is_quote(byte)).filter(|run| !run.is_empty()).count();
        quotes % 2 == 1 || gap.contains("#include") || self.bytes[index - 1] == b'(' || self.bytes[index] == b')'
    }

    /// The indices that lie between the functions, declarations, directives and comments of a program, in order.
    pub fn cuts(&self) -> Vec<usize> {
        let (text, mut cuts) = (&self.text, vec![0]);
        let (mut at, mut depth, mut is_between) = (0, 0_usize, true);
        while let Some(&byte) = text.as_bytes().get(at) {
            let rest = &text.as_bytes()[at..];
            let until =
                |ends: &dyn Fn(usize) -> bool| (1..rest.len()).find(|&at| ends(at)).map_or(rest.len(), |at| at + 1);
            let ends_line = |at: usize| rest[at] == b'\n' && !rest[..at].trim_ascii_end().ends_with(b"\\");
            at += match rest {
                [b'#', ..] | [b'/', b'/', ..] => until(&ends_line),
                [b'/', b'*', ..] => until(&|at| at > 2 && rest[..=at].ends_with(b"*/")),
                [b'"' | b'\'', ..] => until(&|at| rest[at] == b'\n' || rest[at] == byte && rest[at - 1] != b'\\'),
                _ if byte.is_ascii_graphic() => {
                    depth = (depth + usize::from(byte == b'{')).saturating_sub((byte == b'}').into());
                    is_between = depth == 0 && b"};".contains(&byte);
                    1
                }
                _ => 1,
            };
            if is_between && byte.is_ascii_graphic() {
                cuts.push(self.offsets.partition_point(|&offset| (offset as usize) < at));
            }
        }
        cuts.push(self.bytes.len());
        cuts.dedup();
        cuts
    }
}

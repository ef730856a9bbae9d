//! The text of a program, and positions in it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use bumpalo::Bump;
use rustc_hash::FxHashMap;

use crate::ir::{SourceFile, Span, Step, StepKind, Trails};

/// The positions from this one on are those of tokens in the expansions of macros.
const EXPANDED: u32 = 1 << 31;
const MOST_EXPANDED: usize = 1 << 20;
/// The rest of the numbers of files are left to calls, and to the other modules of a link.
const MOST_TRAILS: usize = 4096;
/// A debugger cannot list a line to which `#line` gives a higher number.
const MOST_LISTED_LINES: usize = 1 << 20;
const MOST_STEPS: usize = 32;

/// A byte of any file: the files lie one after another in one range of numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Pos(pub u32);

/// A file after the first two phases of translation: no trigraphs, no spliced lines, and `\n` ends every line.
#[derive(Clone, Copy)]
pub struct Text<'a> {
    pub bytes: &'a [u8],
    pub start: Pos,
}

struct File<'a> {
    text: Text<'a>,
    /// Where in `text` each line of the original starts.
    lines: Vec<u32>,
    /// An index into `Sources::names`.
    name: usize,
    /// For each line that follows a `#line`, the number and the name that it was given.
    renumbered: BTreeMap<usize, (u32, usize)>,
}

/// A position as the user knows it, after `#line`.
pub struct Location<'a> {
    name: usize,
    pub line: u32,
    pub line_text: &'a [u8],
    /// Bytes from the start of the line.
    pub offset: usize,
}

/// A token of a macro's body, as one call of that macro has given it.
struct Expanded<'a> {
    written: Pos,
    /// The name of the macro, and where that is spelled in the call.
    name: &'a str,
    call: Pos,
}

#[derive(Default)]
pub struct Sources<'a> {
    files: Vec<File<'a>>,
    names: Vec<SourceFile>,
    expanded: Vec<Expanded<'a>>,
    expanded_numbers: FxHashMap<(Pos, Option<Pos>), Pos>,
    trails: RefCell<Trails>,
}

impl<'a> Sources<'a> {
    pub fn add(&mut self, arena: &'a Bump, name: &str, original: &[u8]) -> Text<'a> {
        let original = original.strip_prefix("\u{feff}".as_bytes()).unwrap_or(original);
        let (bytes, lines) = splice(original);
        let start = Pos(self.files.last().map_or(0, |last| last.text.start.0 + last.text.bytes.len() as u32 + 1));
        let text = Text { bytes: arena.alloc_slice_copy(&bytes), start };
        self.files.push(File { text, lines, name: self.names.len(), renumbered: BTreeMap::new() });
        self.names.push(SourceFile::new(name.into(), String::from_utf8_lossy(original).into()));
        text
    }

    /// Gives a number, and perhaps a file name, to the line after the one that holds `pos`.
    pub fn renumber(&mut self, pos: Pos, number: u32, name: Option<String>) {
        let name = name.unwrap_or_else(|| self.name(&self.locate(pos)).to_owned());
        if self.names.last().is_none_or(|last| last.name != name || !last.text.is_empty()) {
            self.names.push(SourceFile::new(name, "".into()));
        }
        let (file, line) = self.find(pos);
        self.files[file].renumbered.insert(line + 1, (number, self.names.len() - 1));
    }

    /// A position that stands for `written`, and also tells through which macros a token has come from there.
    pub fn expanded(&mut self, written: Pos, name: &'a str, call: Pos) -> Pos {
        if self.expanded.len() == MOST_EXPANDED {
            return written;
        }
        // The outermost call is the token's own position, so all such calls share the rest.
        *self.expanded_numbers.entry((written, Some(call).filter(|call| call.0 >= EXPANDED))).or_insert_with(|| {
            self.expanded.push(Expanded { written, name, call });
            Pos(EXPANDED + self.expanded.len() as u32 - 1)
        })
    }

    fn expansion(&self, pos: Pos) -> Option<&Expanded<'a>> {
        self.expanded.get(pos.0.checked_sub(EXPANDED)? as usize)
    }

    /// The position in a file that any position stands for.
    pub fn written(&self, pos: Pos) -> Pos {
        self.expansion(pos).map_or(pos, |expanded| expanded.written)
    }

    /// The span of `pos`, with the trail of the macros that lead from there to `spelled`. No file may be added later.
    pub fn span_through(&self, pos: Pos, spelled: Pos) -> Span {
        let macros = std::iter::successors(self.expansion(spelled), |inner| self.expansion(inner.call));
        let macros: Vec<_> = macros.take(MOST_STEPS).collect();
        macros.into_iter().rfold(self.span(pos), |span, &Expanded { written, name, .. }| {
            let (numbers, at) = (self.names.len()..self.names.len() + MOST_TRAILS, self.span(written));
            self.trails.borrow_mut().extend(numbers, span, at, || Step { kind: StepKind::Macro, name: name.into(), at })
        })
    }

    /// The index of a file, and that of a line in it as it was written.
    pub fn find(&self, pos: Pos) -> (usize, usize) {
        let index = self.files.partition_point(|file| file.text.start <= pos) - 1;
        let file = &self.files[index];
        (index, file.lines.partition_point(|&line| line <= pos.0 - file.text.start.0) - 1)
    }

    pub fn locate(&self, pos: Pos) -> Location<'a> {
        let pos = self.written(pos);
        let (file, index) = self.find(pos);
        let file = &self.files[file];
        let (first, &(number, name)) = file.renumbered.range(..=index).next_back().unwrap_or((&0, &(1, file.name)));
        let start = file.lines[index] as usize;
        let end = file.lines.get(index + 1).map_or(file.text.bytes.len(), |&end| end as usize);
        Location {
            name,
            line: number.saturating_add((index - first) as u32),
            line_text: &file.text.bytes[start..end],
            offset: (pos.0 - file.text.start.0) as usize - start,
        }
    }

    pub fn name(&self, location: &Location) -> &str {
        &self.names[location.name].name
    }

    pub fn span(&self, pos: Pos) -> Span {
        let Location { name, line, offset, .. } = self.locate(pos);
        let column = u16::try_from(offset + 1).unwrap_or(u16::MAX);
        u16::try_from(name).map_or(Span::default(), |file| Span { file, column, line })
    }

    /// Records a pragma that silences a kind of finding.
    pub fn ignore(&mut self, pos: Pos, kind: &str) {
        let Location { name, line, .. } = self.locate(pos);
        self.names[name].ignored.push((line, kind.to_owned()));
    }

    /// Gives each name from a `#line` the lines that bear it.
    pub fn list_renumbered(&mut self) {
        let mut texts = BTreeMap::<&str, BTreeMap<usize, &[u8]>>::new();
        for file in &self.files {
            let starts = file.renumbered.keys().next().and_then(|&first| file.lines.get(first..)).unwrap_or_default();
            for &start in starts.iter().filter(|&&start| (start as usize) < file.text.bytes.len()) {
                let location = self.locate(Pos(file.text.start.0 + start));
                // The directive that ends a run of lines has the number of the line that goes on with it.
                texts.entry(self.name(&location)).or_default().insert(location.line as usize, location.line_text);
            }
        }
        let joined = |lines: BTreeMap<usize, &[u8]>| {
            let last = lines.range(..=MOST_LISTED_LINES).next_back().map_or(0, |(&last, _)| last);
            let line =
                |number| String::from_utf8_lossy(lines.get(&number).map_or(&[][..], |text| text.trim_ascii_end()));
            (1..=last).map(|number| line(number) + "\n").collect::<Vec<_>>().concat()
        };
        let texts: FxHashMap<String, Arc<str>> =
            texts.into_iter().map(|(name, lines)| (name.to_owned(), joined(lines).into())).collect();
        for file in self.names.iter_mut().filter(|file| file.text.is_empty()) {
            file.renumbered = texts.get(&file.name).cloned();
        }
    }

    /// What the `file` of a span is an index into.
    pub fn into_files(mut self) -> Vec<SourceFile> {
        self.trails.take().append_to(&mut self.names);
        self.names
    }
}

/// The text after the first two phases, and the start of each line in it.
fn splice(mut rest: &[u8]) -> (Vec<u8>, Vec<u32>) {
    let mut text = Vec::with_capacity(rest.len());
    let mut lines = vec![0];
    while let Some(plain) = rest.iter().position(|byte| matches!(byte, b'\n' | b'\r' | b'\\' | b'?')) {
        text.extend_from_slice(&rest[..plain]);
        let (byte, length) = match rest[plain..] {
            [b'?', b'?', third, ..] if let Some(byte) = trigraph(third) => (byte, 3),
            [b'\r', b'\n', ..] => (b'\n', 2),
            [b'\r', ..] => (b'\n', 1),
            _ => (rest[plain], 1),
        };
        rest = &rest[plain + length..];
        if byte == b'\\' {
            // Blanks after the backslash cannot be seen in an editor, so they do not spoil the splice.
            let blanks = rest.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
            if let [b'\r', b'\n', after @ ..] | [b'\r' | b'\n', after @ ..] = &rest[blanks..] {
                rest = after;
                lines.push(text.len() as u32);
                continue;
            }
        }
        text.push(byte);
        if byte == b'\n' {
            lines.push(text.len() as u32);
        }
    }
    text.extend_from_slice(rest);
    (text, lines)
}

fn trigraph(third: u8) -> Option<u8> {
    b"=/'()!<>-".iter().position(|&byte| byte == third).map(|index| b"#\\^[]|{}~"[index])
}

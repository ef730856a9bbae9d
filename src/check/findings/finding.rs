//! What a check has found, and how a terminal shows it.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Kind, Kinds};
use crate::diagnostic::{Diagnostic, Layout, printable};
use crate::ir::{Kernel, Module, SourceFile, Span};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SourceLocation {
    pub file: String,
    /// 0 if it is unknown.
    pub line: u32,
    /// In bytes, from 1.
    pub column: u32,
    /// The line, if the source is known. It also tells programs apart, which mostly have the same file name.
    pub text: String,
    /// The driver has found the file by itself. Its path is then shown from the working directory on.
    pub is_found: bool,
}

/// Another place that has to do with a finding.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Note {
    pub relation: Relation,
    pub place: SourceLocation,
    pub remark: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Relation {
    /// The other side of a race, or where a value came from. A suppression may name it.
    Other,
    /// A call in the host's program that has led to the finding.
    Host,
}

impl Note {
    pub fn other(place: SourceLocation, remark: String) -> Note {
        Note { relation: Relation::Other, place, remark }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub kind: Kind,
    pub place: SourceLocation,
    pub sentence: String,
    pub kernel: Option<String>,
    /// The first work-item that it happened to.
    pub item: Option<String>,
    pub notes: Vec<Note>,
    pub count: u64,
}

impl SourceLocation {
    pub fn new(files: &[SourceFile], span: Span) -> SourceLocation {
        let Some(file) = files.get(usize::from(span.file)).filter(|_| span.line > 0) else {
            return SourceLocation::named("<unknown>");
        };
        let text = file.text.lines().nth(span.line as usize - 1).unwrap_or_default().to_owned();
        SourceLocation { file: file.name.clone(), line: span.line, column: span.column.into(), text, is_found: false }
    }

    /// A place that has no lines.
    pub fn named(name: &str) -> SourceLocation {
        SourceLocation { file: name.to_owned(), ..SourceLocation::default() }
    }

    /// A file that the program has not named to the driver.
    pub fn found(path: &str) -> SourceLocation {
        SourceLocation { is_found: true, ..SourceLocation::named(path) }
    }

    pub fn shown_file(&self) -> &str {
        let folder = self.is_found.then(std::env::current_dir).and_then(Result::ok);
        let below = folder.and_then(|folder| Path::new(&self.file).strip_prefix(folder).ok()?.to_str());
        below.unwrap_or(&self.file)
    }

    /// The text before the column, and from it on.
    pub fn halves(&self) -> (&str, &str) {
        self.text.split_at(self.text.floor_char_boundary((self.column as usize).saturating_sub(1)))
    }

    fn diagnostic<'a>(&'a self, level: &'a str, text: &'a str) -> Diagnostic<'a> {
        let (file, line, column) = (self.shown_file(), self.line, self.column as usize);
        let excerpt = (!self.text.is_empty()).then(|| self.halves());
        Diagnostic { file, line, column, level, text, excerpt, layout: Layout::Numbered }
    }
}

impl Finding {
    pub fn new(kind: Kind, place: SourceLocation, sentence: String) -> Finding {
        Finding { kind, place, sentence, kernel: None, item: None, notes: Vec::new(), count: 1 }
    }

    /// Says why a launch of a kernel runs without its checks or counters, unless a pragma allows that.
    pub fn of_unchecked_launch(module: &Module, kernel: &Kernel, kinds: Kinds, reason: &str) -> Option<Finding> {
        let (name, span) = (&kernel.name, module.functions[kernel.function].span);
        let place = SourceLocation::new(&module.files, span);
        if !kinds.has(Kind::Unchecked) {
            return Some(Finding::new(Kind::Api, place, format!("the kernel '{name}' is not counted: {reason}")));
        }
        let sentence = format!("the whole launch runs unchecked: {reason}");
        let finding = Finding { kernel: Some(name.clone()), ..Finding::new(Kind::Unchecked, place, sentence) };
        (!is_ignored(&module.files, Kind::Unchecked, span)).then(|| finding.into_unchecked())
    }

    /// Makes it one that says what was not checked, and adds how to allow that.
    pub(in crate::check) fn into_unchecked(self) -> Finding {
        let (said, kernel) = (&self.sentence, self.kernel.as_deref().unwrap_or("*"));
        let sentence =
            format!("{said}. To allow that, give --suppress a file with the line 'unchecked kernel:{kernel}'");
        Finding { kind: Kind::Unchecked, sentence, ..self }
    }

    /// Equal for findings that are reported as one. Without a line, the kernel or the sentence stands in for it.
    pub fn identity(&self) -> (Kind, SourceLocation, String) {
        let stand_in = if self.place.line == 0 { self.kernel.as_ref().unwrap_or(&self.sentence) } else { "" };
        (self.kind, self.place.clone(), stand_in.to_owned())
    }

    /// The kernel and the work-item.
    pub fn circumstances(&self) -> Option<String> {
        let item = self.item.as_ref().map_or(String::new(), |item| format!(", {item}"));
        Some(format!("in the kernel '{}'{item}", self.kernel.as_ref()?))
    }
}

/// Whether a pragma silences a kind of finding. It holds for its own line and the next.
pub fn is_ignored(files: &[SourceFile], kind: Kind, span: Span) -> bool {
    let holds = |(line, name): &(u32, String)| name == kind.name() && (*line..=line + 1).contains(&span.line);
    files.get(usize::from(span.file)).is_some_and(|file| file.ignored.iter().any(holds))
}

impl fmt::Display for SourceLocation {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}:{}:{}", printable(self.shown_file()), self.line, self.column)
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let level = format!("{}[{}]", if self.kind.is_error() { "error" } else { "note" }, self.kind.name());
        self.place.diagnostic(&level, &self.sentence).fmt(formatter)?;
        if let Some(circumstances) = self.circumstances() {
            let times = if self.count > 1 { format!("; {} times in this launch", self.count) } else { String::new() };
            writeln!(formatter, "  {}{times}", printable(&circumstances))?;
        }
        self.notes.iter().try_for_each(|note| note.place.diagnostic("note", &note.remark).fmt(formatter))
    }
}

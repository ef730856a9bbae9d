//! What a check has found, and how a terminal shows it.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Kind, Kinds};
use crate::diagnostic::{Diagnostic, Layout, demangle_quoted, demangled, printable};
use crate::ir::{Kernel, Module, OnDisk, SourceFile, Span, Step, StepKind, Whereabouts, is_in_system_header, steps};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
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
    /// It is in a header of the compiler's, so a call that leads there tells more.
    #[serde(skip)]
    pub is_system: bool,
    #[serde(skip)]
    pub whereabouts: Whereabouts,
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
    /// A call in the kernel, or a macro, through which the finding's place is reached.
    Call,
    Macro,
    /// The other side of a race, or where a value came from. A suppression may name it.
    Other,
    /// A call in the host's program that has led to the finding.
    Host,
}

impl Note {
    pub fn other(place: SourceLocation, remark: String) -> Note {
        Note { relation: Relation::Other, place, remark }
    }

    /// One for each macro and each call through which a span is reached.
    fn of_steps(files: &[SourceFile], span: Span) -> Vec<Note> {
        steps(files, span).into_iter().map(|step| Note::of_step(files, step)).collect()
    }

    fn of_step(files: &[SourceFile], Step { kind, name, at }: &Step) -> Note {
        let (relation, remark) = match kind {
            StepKind::Call => (Relation::Call, format!("in '{name}', which is called here")),
            StepKind::Macro => (Relation::Macro, format!("expanded from the macro '{name}'")),
        };
        Note { relation, place: SourceLocation::new(files, *at), remark }
    }

    fn is_step(&self) -> bool {
        matches!(self.relation, Relation::Call | Relation::Macro)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub kind: Kind,
    pub place: SourceLocation,
    pub sentence: String,
    pub kernel: Option<String>,
    /// The kernel's name in C++, if the other is mangled.
    #[serde(default)]
    pub demangled_kernel: Option<String>,
    /// The first work-item that it happened to.
    pub item: Option<String>,
    pub notes: Vec<Note>,
    /// Its place and its chain in the string that was built, as a build log has them, if the files' lines differ.
    pub in_string: Option<String>,
    pub count: u64,
}

impl SourceLocation {
    pub fn new(files: &[SourceFile], span: Span) -> SourceLocation {
        let Some(file) = files.get(usize::from(span.file)).filter(|_| span.line > 0) else {
            return SourceLocation::named("<unknown>");
        };
        let text = file.text.lines().nth(span.line as usize - 1).unwrap_or_default().to_owned();
        let (line, column, whereabouts) = (span.line, span.column.into(), file.whereabouts.clone());
        SourceLocation {
            line,
            column,
            text,
            is_system: file.is_system,
            whereabouts,
            ..SourceLocation::named(&file.name)
        }
    }

    fn move_to_disk(&mut self) {
        if let Some(OnDisk { path, line, column, text }) = self.whereabouts.of(self.line, self.column) {
            *self = SourceLocation { line, column, text, ..SourceLocation::found(&path) };
        }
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
        let (kernel, demangled_kernel, item, in_string) = Default::default();
        Finding { kind, place, sentence, kernel, demangled_kernel, item, notes: Vec::new(), in_string, count: 1 }
    }

    /// With the macros and the calls through which the span is reached.
    pub fn at(kind: Kind, files: &[SourceFile], span: Span, sentence: String) -> Finding {
        Finding { notes: Note::of_steps(files, span), ..Finding::new(kind, SourceLocation::new(files, span), sentence) }
    }

    /// Goes on with calls that were not inlined.
    pub fn called_from<'a>(mut self, files: &[SourceFile], calls: impl Iterator<Item = &'a Step>) -> Finding {
        for call in calls.filter(|call| !is_in_system_header(files, call.at)) {
            if self.place.is_system {
                self.place = SourceLocation::new(files, call.at);
            } else {
                self.notes.push(Note::of_step(files, call));
            }
            self.notes.extend(Note::of_steps(files, call.at));
        }
        self
    }

    /// Adds the other side of a race or the origin of a value, with its calls unless they are the finding's own.
    pub fn with_other(mut self, files: &[SourceFile], span: Span, remark: String) -> Finding {
        let mut calls = Note::of_steps(files, span);
        calls.retain(|call| call.relation == Relation::Call);
        let own = self.notes.iter().filter(|note| note.relation == Relation::Call);
        if calls.iter().map(|call| &call.place).eq(own.map(|call| &call.place)) {
            calls.clear();
        }
        self.notes.push(Note::other(SourceLocation::new(files, span), remark));
        self.notes.extend(calls.into_iter().map(|call| Note::other(call.place, call.remark)));
        self
    }

    /// Names things as the user does: files in place of source that came as a string, as far as they are known, and
    /// C++ without its mangling. That may search the disk.
    pub fn on_disk(mut self) -> Finding {
        self.demangled_kernel = self.kernel.as_deref().and_then(demangled);
        demangle_quoted(&mut self.sentence);
        self.notes.iter_mut().for_each(|note| demangle_quoted(&mut note.remark));
        let places = |all: &Finding| {
            Vec::from_iter([&all.place].into_iter().chain(all.chain()).map(|place| (place.line, place.column)))
        };
        let given = places(&self);
        self.place.move_to_disk();
        self.notes.iter_mut().for_each(|note| note.place.move_to_disk());
        if given.iter().zip(places(&self)).any(|(given, found)| given.0 != found.0) {
            self.in_string =
                Some(Vec::from_iter(given.iter().map(|(line, column)| format!("string:{line}:{column}"))).join(", "));
        }
        self
    }

    /// The places that tell it from other findings at its own.
    pub fn chain(&self) -> impl Iterator<Item = &SourceLocation> {
        self.notes.iter().filter(|note| note.is_step()).map(|note| &note.place)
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
    pub fn identity(&self) -> (Kind, Vec<SourceLocation>, String) {
        let stand_in = if self.place.line == 0 { self.kernel.as_ref().unwrap_or(&self.sentence) } else { "" };
        (self.kind, [&self.place].into_iter().chain(self.chain()).cloned().collect(), stand_in.to_owned())
    }

    /// The kernel and the work-item.
    pub fn circumstances(&self) -> Option<String> {
        let item = self.item.as_ref().map_or(String::new(), |item| format!(", {item}"));
        Some(format!("in the kernel '{}'{item}", self.demangled_kernel.as_ref().or(self.kernel.as_ref())?))
    }
}

/// Whether a pragma silences a kind of finding, at a span or on the way to it. It holds for its own line and the next.
pub fn is_ignored(files: &[SourceFile], kind: Kind, span: Span) -> bool {
    steps(files, span).into_iter().map(|step| step.at).chain([span]).any(|span| {
        let holds = |(line, name): &(u32, String)| name == kind.name() && (*line..=line + 1).contains(&span.line);
        files.get(usize::from(span.file)).is_some_and(|file| file.ignored.iter().any(holds))
    })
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

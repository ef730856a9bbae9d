//! The files that spans point into, and the calls and macros through which code has come to stand where it does.
//!
//! A span has no room for those. So for checked code, a module lists a file once more for each way of reaching it, with
//! a [`Trail`], much as LLVM gives a location its `inlinedAt`. Whoever ignores trails still gets the right file and line.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::panic::RefUnwindSafe;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Span;

#[derive(Clone, Debug)]
pub struct SourceFile {
    pub name: String,
    /// Empty if the text is unknown.
    pub text: Arc<str>,
    /// For a name that `#line` gives, the lines that bear it, each at its number. Only tools that list source want it.
    pub renumbered: Option<Arc<str>>,
    /// Each kind of finding that a pragma silences, after the pragma's line.
    pub ignored: Vec<(u32, String)>,
    pub trail: Option<Trail>,
    pub whereabouts: Whereabouts,
    /// A header that comes with a C++ compiler, such as one of SYCL's.
    pub is_system: bool,
}

impl SourceFile {
    pub fn new(name: String, text: Arc<str>) -> SourceFile {
        let whereabouts = Whereabouts::default();
        SourceFile { name, text, ignored: Vec::new(), renumbered: None, trail: None, whereabouts, is_system: false }
    }

    /// As much of its text as is known.
    pub fn listing(&self) -> &str {
        self.renumbered.as_deref().unwrap_or(&self.text)
    }
}

#[derive(Clone, Debug)]
pub struct Trail {
    /// The same file, with the steps before this one.
    pub before: u16,
    pub step: Step,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub kind: StepKind,
    /// Of the function or the macro.
    pub name: Arc<str>,
    pub at: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StepKind {
    /// It stands at a call of the function that has the code.
    Call,
    /// It stands in the body of a macro that has given the code.
    Macro,
}

/// Into the macros at a span from the outermost on, and then out through each call and into its macros.
pub fn steps(files: &[SourceFile], span: Span) -> Vec<&Step> {
    let trail = |file: u16| files.get(usize::from(file))?.trail.as_ref();
    let mut own: Vec<_> = std::iter::successors(trail(span.file), |last| trail(last.before)).collect();
    own.reverse();
    own.into_iter().flat_map(|Trail { step, .. }| [step].into_iter().chain(steps(files, step.at))).collect()
}

/// The same position, however it was reached.
pub fn without_trail(files: &[SourceFile], mut span: Span) -> Span {
    while let Some(trail) = files.get(usize::from(span.file)).and_then(|file| file.trail.as_ref()) {
        span.file = trail.before;
    }
    span
}

pub fn is_in_system_header(files: &[SourceFile], span: Span) -> bool {
    span.line > 0 && files.get(usize::from(span.file)).is_some_and(|file| file.is_system)
}

/// The position of code at `span` that is called from `at`, if one of them is in a system header. Such a call is no
/// step of a trail: as with a builtin, the user's line stands for all that the header does.
pub fn folded(files: &[SourceFile], span: Span, at: Span) -> Option<Span> {
    match (is_in_system_header(files, span), is_in_system_header(files, at)) {
        (_, true) => Some(span),
        (true, false) => Some(if at.line > 0 { at } else { span }),
        (false, false) => None,
    }
}

/// Trails that are to follow a list of files.
#[derive(Default)]
pub struct Trails {
    list: Vec<Trail>,
    numbers: FxHashMap<(u16, Span), u16>,
}

impl Trails {
    /// The span with one more step, unless that needs a file beyond `numbers`, which starts after the list of files.
    pub fn extend(
        &mut self,
        numbers: std::ops::Range<usize>,
        span: Span,
        at: Span,
        step: impl FnOnce() -> Step,
    ) -> Span {
        if span.line == 0 || at.line == 0 {
            return span;
        }
        let file = *self.numbers.entry((span.file, at)).or_insert_with(|| {
            let number = Some(numbers.start + self.list.len()).filter(|number| numbers.contains(number));
            let Some(file) = number.and_then(|number| u16::try_from(number).ok()) else { return span.file };
            self.list.push(Trail { before: span.file, step: step() });
            file
        });
        Span { file, ..span }
    }

    pub fn append_to(self, files: &mut Vec<SourceFile>) {
        for trail in self.list {
            let file = files[usize::from(trail.before)].clone();
            files.push(SourceFile { trail: Some(trail), ..file });
        }
    }
}

/// Knows where on disk a text stands that has reached the driver as a string.
pub trait Locator: Send + Sync + RefUnwindSafe {
    /// The first call may search for a while.
    fn locate(&self, line: u32, column: u32) -> Option<OnDisk>;
}

pub struct OnDisk {
    /// Absolute.
    pub path: String,
    pub line: u32,
    pub column: u32,
    /// The line.
    pub text: String,
}

/// A text's locator, if it has one. It is no part of the value of whatever holds it.
#[derive(Clone, Default)]
pub struct Whereabouts(pub Option<Arc<dyn Locator>>);

impl Whereabouts {
    pub fn of(&self, line: u32, column: u32) -> Option<OnDisk> {
        self.0.as_ref()?.locate(line, column)
    }
}

impl PartialEq for Whereabouts {
    fn eq(&self, _: &Whereabouts) -> bool {
        true
    }
}

impl Eq for Whereabouts {}

impl Hash for Whereabouts {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

impl fmt::Debug for Whereabouts {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("..")
    }
}

//! The place in the host's program that has called the driver.
//!
//! Capturing one takes a few microseconds, and reads no file. Names and lines are looked up when a finding needs them.

mod native;
mod python;
mod symbol;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::check::{Note, Relation, SourceLocation};

/// Source files beyond this size are not read for the text of one line.
const MOST_SOURCE_BYTES: u64 = 16 << 20;

static IS_HIDDEN: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Default)]
pub struct Caller(Stack);

#[derive(Clone, Default)]
enum Stack {
    #[default]
    Unknown,
    Python(Arc<[Frame]>),
    Native(Arc<native::Stack>),
}

#[derive(Clone, Default)]
struct Frame {
    /// The source file. Without debug information it is the program or the library, and the line is 0.
    file: String,
    line: u32,
    function: Option<String>,
    owner: Owner,
}

/// Whose code a frame runs.
#[derive(Clone, Copy, Default, PartialEq)]
enum Owner {
    /// It only passes the call on, as the loader, pyopencl and `opencl.hpp` do.
    Binding,
    /// Something that is installed.
    #[default]
    Library,
    Program,
}

impl Caller {
    /// Does what needs the dynamic linker's lock, which a later call may find held by a thread that waits for it.
    pub fn prepare() {
        python::find_interpreter();
    }

    /// For a host that is CraneCL's own command, whose calls mean nothing to the user.
    pub fn hide() {
        IS_HIDDEN.store(true, Ordering::Relaxed);
    }

    /// Of the call that this thread is in. It may wait for Python's lock, so no other thread may be kept waiting
    /// by a lock of ours or by a command that is half enqueued.
    pub fn capture() -> Caller {
        if IS_HIDDEN.load(Ordering::Relaxed) {
            return Caller::default();
        }
        let mut native = None;
        let is_pyopencl = || native.insert(native::Stack::capture()).as_ref().is_some_and(|stack| stack.is_pyopencl);
        Caller(match python::frames(is_pyopencl) {
            Some(frames) => Stack::Python(frames.into()),
            None => native.unwrap_or_else(native::Stack::capture).map_or(Stack::Unknown, Stack::Native),
        })
    }

    /// Where the call stands, or `<host>` if that is unknown.
    pub fn place(&self) -> SourceLocation {
        self.named_frames().next().map_or_else(|| SourceLocation::named("<host>"), Frame::place)
    }

    /// A note at the call, with a remark such as "the kernel was launched". If a library has made the call, a second
    /// note shows where the program has called the library.
    pub fn notes(&self, relation: Relation, remark: &str) -> Vec<Note> {
        let notes =
            self.named_frames().zip([(relation, remark), (Relation::Host, "the program has called the library")]);
        notes.map(|(frame, (relation, remark))| frame.note(relation, remark)).collect()
    }

    /// What [`Caller::notes`] adds to [`Caller::place`], for a finding that stands there.
    pub fn outer_notes(&self) -> Vec<Note> {
        self.notes(Relation::Host, "").into_iter().skip(1).collect()
    }

    /// The source files of the calls, from the innermost on.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.frames().iter().filter(|frame| frame.line > 0).map(|frame| PathBuf::from(&frame.file))
    }

    fn frames(&self) -> &[Frame] {
        match &self.0 {
            Stack::Unknown => &[],
            Stack::Python(frames) => frames,
            Stack::Native(stack) => stack.frames(),
        }
    }

    fn named_frames(&self) -> impl Iterator<Item = &Frame> {
        let mut frames = self.frames().iter().filter(|frame| frame.owner != Owner::Binding);
        let first = frames.next();
        let is_library = first.is_some_and(|first| first.owner == Owner::Library);
        first.into_iter().chain(frames.find(|frame| is_library && frame.owner == Owner::Program))
    }
}

impl Frame {
    fn place(&self) -> SourceLocation {
        let is_small =
            |path| std::fs::metadata(path).is_ok_and(|data| data.is_file() && data.len() < MOST_SOURCE_BYTES);
        let path = Some(Path::new(&self.file)).filter(|&path| self.line > 0 && is_small(path));
        let bytes = path.and_then(|path| std::fs::read(path).ok()).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let line = text.trim_start_matches('\u{feff}').lines().nth(self.line.saturating_sub(1) as usize);
        let text = line.unwrap_or_default().to_owned();
        let column = (text.len() - text.trim_start().len()) as u32 + u32::from(self.line > 0);
        SourceLocation { line: self.line, column, text, ..SourceLocation::found(&self.file) }
    }

    fn note(&self, relation: Relation, remark: &str) -> Note {
        let remark = match &self.function {
            Some(function) if self.line == 0 => format!("{remark} in '{function}'"),
            Some(function) => format!("{remark} here, in '{function}'"),
            None => format!("{remark} here"),
        };
        Note { relation, place: self.place(), remark }
    }
}

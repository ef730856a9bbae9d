//! Finds the files that a program's source was read from or is quoted in, since OpenCL passes only strings.
//!
//! A build merely notes where one might look. The search comes with the first finding or report of coverage: `search`
//! lists files within a budget, `text` takes away what quoting changes, and `matching` decides what is sure.

mod matching;
mod search;
mod text;

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use self::matching::Matching;
use self::search::{Hints, MOST_BYTES_OF_FILE};
use crate::ir::{Locator, Module, OnDisk, SourceFile, Whereabouts};
use crate::runtime::os::read_text;
use crate::runtime::{Caller, Testing};

thread_local! {
    static BUILDER: RefCell<Caller> = RefCell::default();
}

struct Unnamed {
    text: Arc<str>,
    hints: Hints,
    matching: OnceLock<Matching>,
}

impl Locator for Unnamed {
    fn locate(&self, line: u32, column: u32) -> Option<OnDisk> {
        self.matching.get_or_init(|| Matching::new(&self.text, &search::candidates(&self.hints))).locate(line, column)
    }
}

/// A file that debug information names.
struct Named {
    path: String,
    text: OnceLock<Option<String>>,
}

impl Locator for Named {
    fn locate(&self, line: u32, column: u32) -> Option<OnDisk> {
        let is_source =
            || std::fs::metadata(&self.path).is_ok_and(|file| file.is_file() && file.len() <= MOST_BYTES_OF_FILE);
        let text = self.text.get_or_init(|| is_source().then(|| read_text(&self.path).ok())?);
        let text = text.as_ref()?.lines().nth(line.checked_sub(1)? as usize)?.to_owned();
        Some(OnDisk { path: Path::new(&self.path).canonicalize().ok()?.to_str()?.to_owned(), line, column, text })
    }
}

/// Runs a build that the host has asked for at this place.
pub fn building_for<T>(caller: &Caller, build: impl FnOnce() -> T) -> T {
    // A host may build while its thread ends.
    _ = BUILDER.try_with(|builder| builder.replace(caller.clone()));
    let built = build();
    _ = BUILDER.try_with(RefCell::take);
    built
}

/// Gives a locator to each text that is not known as a file. What follows a `#line` has no text, and keeps its name.
pub fn attach(Module { files, debug_units, .. }: &mut Module, include_folders: &[String]) {
    let testing = Testing::get();
    if !testing.names_places() && !testing.tells_perf && debug_units.is_empty() || testing.sources.is_off {
        return;
    }
    for index in 0..files.len() {
        let SourceFile { name, text, trail, .. } = &files[index];
        files[index].whereabouts = match trail {
            Some(trail) => files[usize::from(trail.before)].whereabouts.clone(),
            None if text.is_empty() || name == "<options>" || Path::new(name).is_file() => continue,
            None => {
                let folder = std::env::current_dir().unwrap_or_default();
                let included = include_folders.iter().map(|included| folder.join(included));
                let folders = [folder.clone()].into_iter().chain(testing.sources.folders.clone()).chain(included);
                let caller = BUILDER.try_with(|builder| builder.borrow().clone()).unwrap_or_default();
                let hints = Hints { caller, folders: folders.collect::<Vec<PathBuf>>() };
                Whereabouts(Some(Arc::new(Unnamed { text: text.clone(), hints, matching: OnceLock::new() })))
            }
        };
    }
}

/// Lets findings show the lines of the files that a SPIR-V module names without their text.
pub fn attach_named(files: &mut [SourceFile]) {
    let testing = Testing::get();
    if !testing.names_places() || testing.sources.is_off {
        return;
    }
    for index in 0..files.len() {
        let SourceFile { name, text, trail, .. } = &files[index];
        files[index].whereabouts = match trail {
            Some(trail) => files[usize::from(trail.before)].whereabouts.clone(),
            None if !text.is_empty() => continue,
            None => Whereabouts(Some(Arc::new(Named { path: name.clone(), text: OnceLock::new() }))),
        };
    }
}

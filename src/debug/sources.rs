//! Finds or makes the files from which a debugger lists the source, as it cannot read text from the process.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::Mutex;

use tempfile::TempDir;

use crate::ir::{Module, SourceFile, Span, without_trail};
use crate::lock;

/// The name of the copy of a text that has none.
const UNNAMED: &str = "source.cl";

/// The folders of all programs, each with the process that has made it. A host need not release its programs.
static FOLDERS: Mutex<BTreeMap<PathBuf, u32>> = Mutex::new(BTreeMap::new());

pub struct SourcePaths {
    /// By file and line, for each line at which the debugger can stop.
    places: BTreeMap<(u16, u32), (String, u32)>,
    parent: PathBuf,
    /// It has a copy of each text that is in no file.
    folder: Option<PathBuf>,
}

impl SourcePaths {
    /// Copies go into a new folder inside `parent`.
    pub fn new(module: &Module, parent: PathBuf) -> io::Result<SourcePaths> {
        let mut paths = SourcePaths { places: BTreeMap::new(), parent, folder: None };
        for (number, unit) in module.debug_units.iter().enumerate() {
            let mut files = BTreeMap::<u16, BTreeMap<u32, u32>>::new();
            for span in unit.spans().map(|span| without_trail(&module.files, span)).filter(|span| span.line > 0) {
                files.entry(span.file).or_default().entry(span.line).or_insert(span.column.into());
            }
            for (index, columns) in files {
                let Some(file) = module.files.get(usize::from(index)) else { continue };
                let renumbered =
                    || unit.renumbered.iter().find(|(name, _)| *name == file.name).map(|(_, text)| &**text);
                let text = Some(&*file.text).filter(|text| !text.is_empty()).or_else(renumbered);
                let places = match quoted_on_disk(file, &columns) {
                    Some(places) => places,
                    None => {
                        let path = paths.path_of(number, &file.name, text)?.to_string_lossy().into_owned();
                        columns.keys().map(|&line| (path.clone(), line)).collect()
                    }
                };
                paths.places.extend(columns.keys().map(|&line| (index, line)).zip(places));
            }
        }
        Ok(paths)
    }

    /// The path and the line.
    pub fn place(&self, files: &[SourceFile], span: Span) -> Option<(&str, u32)> {
        let Span { file, line, .. } = without_trail(files, span);
        self.places.get(&(file, line)).map(|(path, line)| (path.as_str(), *line))
    }

    /// That of a copy ends like the name, so that a breakpoint can give either.
    fn path_of(&mut self, unit: usize, name: &str, text: Option<&str>) -> io::Result<PathBuf> {
        let Some(text) = text.filter(|_| !Path::new(name).is_file()) else {
            return std::path::absolute(name).or(Ok(UNNAMED.into()));
        };
        let parts = Path::new(name).components().filter(|part| matches!(part, Component::Normal(_)));
        let inside =
            Some(parts.collect::<PathBuf>()).filter(|path| path.file_name().is_some() && !name.starts_with('<'));
        let path = self.folder()?.join(unit.to_string()).join(inside.unwrap_or(UNNAMED.into()));
        path.parent().map(std::fs::create_dir_all).transpose()?;
        std::fs::write(&path, text)?;
        Ok(path)
    }

    fn folder(&mut self) -> io::Result<&Path> {
        let folder = match self.folder.take() {
            Some(folder) => folder,
            None => TempDir::with_prefix_in("cranecl-source-", &self.parent)?.keep(),
        };
        lock(&FOLDERS).entry(folder.clone()).or_insert_with(std::process::id);
        Ok(self.folder.insert(folder))
    }
}

impl Drop for SourcePaths {
    fn drop(&mut self) {
        self.folder.iter().filter_map(|folder| lock(&FOLDERS).remove_entry(folder)).for_each(remove);
    }
}

/// For a process that ends.
pub fn remove_copies() {
    // After a `fork`, another thread may seem to hold the lock for ever.
    FOLDERS.try_lock().into_iter().flat_map(|mut folders| std::mem::take(&mut *folders)).for_each(remove);
}

fn remove((folder, process): (PathBuf, u32)) {
    if process == std::process::id() {
        _ = std::fs::remove_dir_all(folder);
    }
}

/// Where each of these lines stands in the file that the host has read or has it in, if each has a line of its own.
fn quoted_on_disk(file: &SourceFile, columns: &BTreeMap<u32, u32>) -> Option<Vec<(String, u32)>> {
    let places = columns.iter().map(|(&line, &column)| file.whereabouts.of(line, column));
    let places: Vec<_> = places.map(|place| place.map(|place| (place.path, place.line))).collect::<Option<_>>()?;
    (BTreeSet::from_iter(&places).len() == places.len()).then_some(places)
}

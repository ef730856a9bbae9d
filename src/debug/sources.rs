//! Finds or makes the files from which a debugger or a profiler shows the source, as it cannot read text from the
//! process.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::Mutex;

use tempfile::TempDir;

use crate::ir::{Module, SourceFile, Span, without_trail};
use crate::lock;

/// The name of the copy of a text that has none.
const UNNAMED: &str = "source.cl";

/// The temporary folders, each with the process that has made it. A host need not release its programs.
static TEMPORARY: Mutex<BTreeMap<PathBuf, u32>> = Mutex::new(BTreeMap::new());

/// By file and line.
pub struct SourcePaths(BTreeMap<(u16, u32), (String, u32)>);

impl SourcePaths {
    pub fn new(module: &Module, spans: impl Iterator<Item = Span>, copies: &mut Copies) -> io::Result<SourcePaths> {
        let (mut places, mut files) = (BTreeMap::new(), BTreeMap::<u16, BTreeMap<u32, u32>>::new());
        for span in spans.map(|span| without_trail(&module.files, span)).filter(|span| span.line > 0) {
            files.entry(span.file).or_default().entry(span.line).or_insert(span.column.into());
        }
        for (index, columns) in files {
            let Some(file) = module.files.get(usize::from(index)) else { continue };
            let found = match quoted_on_disk(file, &columns) {
                Some(found) => found,
                None => {
                    let path = path_of(file, copies)?.to_string_lossy().into_owned();
                    columns.keys().map(|&line| (path.clone(), line)).collect()
                }
            };
            places.extend(columns.keys().map(|&line| (index, line)).zip(found));
        }
        Ok(SourcePaths(places))
    }

    /// The path and the line.
    pub fn place(&self, files: &[SourceFile], span: Span) -> Option<(&str, u32)> {
        let Span { file, line, .. } = without_trail(files, span);
        self.0.get(&(file, line)).map(|(path, line)| (path.as_str(), *line))
    }
}

/// Where each of these lines stands in the file that the host has read or has it in, if each has a line of its own.
fn quoted_on_disk(file: &SourceFile, columns: &BTreeMap<u32, u32>) -> Option<Vec<(String, u32)>> {
    let places = columns.iter().map(|(&line, &column)| file.whereabouts.of(line, column));
    let places: Vec<_> = places.map(|place| place.map(|place| (place.path, place.line))).collect::<Option<_>>()?;
    (BTreeSet::from_iter(&places).len() == places.len()).then_some(places)
}

fn path_of(file: &SourceFile, copies: &mut Copies) -> io::Result<PathBuf> {
    match file.listing() {
        text if text.is_empty() || Path::new(&file.name).is_file() => {
            std::path::absolute(&file.name).or(Ok(UNNAMED.into()))
        }
        text => copies.write(&file.name, text),
    }
}

/// A folder for the texts that are in no file.
pub struct Copies {
    parent: PathBuf,
    /// A temporary one is made for the first copy.
    folder: Option<PathBuf>,
}

impl Copies {
    pub fn kept_in(folder: PathBuf) -> Copies {
        Copies { parent: PathBuf::new(), folder: Some(folder) }
    }

    /// They are removed when this is dropped.
    pub fn temporary_in(parent: PathBuf) -> Copies {
        Copies { parent, folder: None }
    }

    /// The path ends like the name, so that a breakpoint can give either.
    fn write(&mut self, name: &str, text: &str) -> io::Result<PathBuf> {
        let parts = Path::new(name).components().filter(|part| matches!(part, Component::Normal(_)));
        let inside =
            Some(parts.collect::<PathBuf>()).filter(|path| path.file_name().is_some() && !name.starts_with('<'));
        let digest = blake3::hash([name, text].concat().as_bytes()).to_hex();
        let folder = self.folder()?.join(&digest[..8]);
        let write = |path: PathBuf| {
            path.parent().map(std::fs::create_dir_all).transpose()?;
            std::fs::write(&path, text).and_then(|()| std::path::absolute(path))
        };
        // A `#line` may give a name that no file can have.
        write(folder.join(inside.unwrap_or(UNNAMED.into()))).or_else(|_| write(folder.join(UNNAMED)))
    }

    fn folder(&mut self) -> io::Result<&Path> {
        let folder = match self.folder.take() {
            Some(folder) => folder,
            None => {
                let folder = TempDir::with_prefix_in("cranecl-source-", &self.parent)?.keep();
                lock(&TEMPORARY).insert(folder.clone(), std::process::id());
                folder
            }
        };
        Ok(self.folder.insert(folder))
    }
}

impl Drop for Copies {
    fn drop(&mut self) {
        self.folder.iter().filter_map(|folder| lock(&TEMPORARY).remove_entry(folder)).for_each(remove);
    }
}

/// For a process that ends.
pub fn remove_copies() {
    // After a `fork`, another thread may seem to hold the lock for ever.
    TEMPORARY.try_lock().into_iter().flat_map(|mut folders| std::mem::take(&mut *folders)).for_each(remove);
}

fn remove((folder, process): (PathBuf, u32)) {
    if process == std::process::id() {
        _ = std::fs::remove_dir_all(folder);
    }
}

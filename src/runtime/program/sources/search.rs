//! Lists the files that a program's source may stand in.
//!
//! The budget counts entries and bytes, and folders are taken level by level and by name. So a huge tree costs little,
//! and gives the same files in every run.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::fs::{self, DirEntry};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use rustc_hash::{FxHashMap, FxHashSet};

use super::text::{Text, squeezed};
use crate::runtime::{Caller, PerProcess, lock};

const MOST_ENTRIES: usize = 20_000;
/// So that a folder of data leaves something to its neighbours.
const MOST_ENTRIES_OF_FOLDER: usize = 4000;
/// A tree with more is listed once for all the programs of a process.
const MANY_ENTRIES: usize = 2000;
const MOST_BYTES: u64 = 48 << 20;
pub const MOST_BYTES_OF_FILE: u64 = 4 << 20;
/// Opening a file costs as much as reading this.
const LEAST_BYTES_OF_FILE: u64 = 8 << 10;
const MOST_PACKAGES: usize = 4;
/// Only a slow network lets the budget last that long.
const PATIENCE: Duration = Duration::from_secs(10);

const KERNELS: &str = "cl clh clc ocl opencl kernel";
const HOSTS: &str = "c h cc hh cpp hpp cxx hxx inc inl cu cuh py pyx rs go java kt scala cs fs jl js ts m mm swift d hs \
                     ml lua rb r zig nim f90 txt";
/// A file of another language is kept only if it has one of these.
const SIGNS: [&str; 3] = ["kernel", "global", "local"];

pub struct Hints {
    /// The call that has built the program.
    pub caller: Caller,
    pub folders: Vec<PathBuf>,
}

pub struct Candidate {
    pub path: PathBuf,
    /// As `text` leaves them.
    pub bytes: Arc<[u8]>,
    /// It is on the stack of the call that has built the program.
    pub has_built: bool,
    /// It is in the package or the folder of such a file, or on the command line.
    pub is_near_caller: bool,
    /// Build systems copy kernels there.
    pub is_in_build_tree: bool,
}

#[derive(Clone)]
struct Listed {
    path: PathBuf,
    is_in_build_tree: bool,
}

/// The length and the time of a file.
type Stamp = (u64, Option<SystemTime>);

#[derive(Default)]
struct Cache {
    trees: FxHashMap<PathBuf, Vec<Listed>>,
    files: FxHashMap<PathBuf, (Stamp, Arc<[u8]>)>,
}

static CACHE: PerProcess<Mutex<Cache>> = PerProcess::new(Mutex::default);

impl Candidate {
    /// `None` if it has changed since it was listed.
    pub fn read(&self) -> Option<Text> {
        Some(Text::new(&read(&self.path)?)).filter(|text| *text.bytes == *self.bytes)
    }
}

fn read(path: &Path) -> Option<String> {
    Some(String::from_utf8_lossy(&fs::read(path).ok()?).into_owned())
}

fn has_extension(path: &Path, list: &str) -> bool {
    path.extension().is_some_and(|own| list.split_whitespace().any(|listed| own.eq_ignore_ascii_case(listed)))
}

/// The outermost Python package that has the file, or else its folder, unless all installed things share that.
fn home(file: &Path) -> Option<&Path> {
    let package = file.ancestors().skip(1).take_while(|folder| folder.join("__init__.py").is_file()).last();
    let is_shared =
        |folder: &Path| folder.starts_with("/usr/lib") || folder.starts_with("/usr/include") || is_passed_over(folder);
    package.or(file.parent().filter(|folder| !is_shared(folder)))
}

/// Whether a folder holds what is installed, or the copies of sources that caches and reports of coverage keep.
fn is_passed_over(folder: &Path) -> bool {
    let name = folder.file_name().and_then(OsStr::to_str).unwrap_or_default();
    ["site-packages", "dist-packages", "node_modules", "__pycache__", "kcache"].contains(&name)
        || name.starts_with('.')
        || name.starts_with("pyopencl-compiler-cache")
        || name.ends_with(".sources")
        || ["/proc", "/sys", "/dev", "/run"].iter().any(|system| folder == Path::new(system))
}

impl Cache {
    /// It follows links to files, and not those to folders.
    fn list(&mut self, root: &Path, deadline: Instant) -> Vec<Listed> {
        if let Some(known) = self.trees.get(root) {
            return known.clone();
        }
        let (mut files, mut folders, mut count) = (Vec::new(), VecDeque::from([(root.to_owned(), false)]), 0);
        while count < MOST_ENTRIES
            && Instant::now() < deadline
            && let Some((folder, is_in_build_tree)) = folders.pop_front()
        {
            let entries = fs::read_dir(&folder).into_iter().flatten().take(MOST_ENTRIES_OF_FOLDER);
            let mut entries: Vec<_> = entries.flatten().collect();
            entries.sort_by_cached_key(DirEntry::file_name);
            count += entries.len() + 1;
            let has = |names: &[&str]| {
                entries.iter().map(DirEntry::file_name).any(|own| names.iter().any(|&name| own == name))
            };
            if folder != root && has(&["pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"]) {
                continue;
            }
            let is_in_build_tree = is_in_build_tree || has(&["CMakeCache.txt", "meson-info"]);
            for (path, kind) in entries.iter().filter_map(|entry| Some((entry.path(), entry.file_type().ok()?))) {
                if kind.is_dir() {
                    folders.extend((!is_passed_over(&path)).then_some((path, is_in_build_tree)));
                } else if has_extension(&path, KERNELS) || has_extension(&path, HOSTS) {
                    let path = if kind.is_symlink() { path.canonicalize().unwrap_or(path) } else { path };
                    files.push(Listed { path, is_in_build_tree });
                }
            }
        }
        if count > MANY_ENTRIES {
            self.trees.insert(root.to_owned(), files.clone());
        }
        files
    }

    fn bytes(&mut self, path: &Path, budget: &mut u64) -> Option<Arc<[u8]>> {
        let data = fs::metadata(path).ok().filter(|data| data.is_file() && data.len() <= MOST_BYTES_OF_FILE)?;
        *budget = budget.checked_sub(data.len().max(LEAST_BYTES_OF_FILE))?;
        let stamp = (data.len(), data.modified().ok());
        if self.files.get(path).is_none_or(|(known, _)| *known != stamp) {
            let may_have_code =
                |text: &String| has_extension(path, KERNELS) || SIGNS.iter().any(|sign| text.contains(sign));
            let text = read(path).filter(may_have_code).unwrap_or_default();
            self.files.insert(path.to_owned(), (stamp, squeezed(text.as_bytes()).into()));
        }
        Some(self.files[path].1.clone()).filter(|bytes| !bytes.is_empty())
    }
}

pub fn candidates(Hints { caller, folders }: &Hints) -> Vec<Candidate> {
    let real = |path: &Path| path.canonicalize().ok();
    let builders: Vec<_> = caller.files().filter_map(|file| real(&file)).collect();
    let arguments = std::env::args_os().skip(1).take(256).filter_map(|argument| real(Path::new(&argument)));
    let named: Vec<_> = arguments.filter(|path| has_extension(path, KERNELS)).collect();
    let mut seen = FxHashSet::default();
    let homes = builders.iter().filter_map(|file| home(file)).map(Path::to_owned);
    let homes: Vec<_> = homes.filter(|home| seen.insert(home.clone())).take(MOST_PACKAGES).collect();
    let others: Vec<_> =
        folders.iter().filter_map(|folder| real(folder)).filter(|root| seen.insert(root.clone())).collect();

    let (mut cache, deadline) = (lock(CACHE.get()), Instant::now() + PATIENCE);
    let mut listed: Vec<_> = homes.iter().chain(&others).flat_map(|root| cache.list(root, deadline)).collect();
    listed.sort_by_key(|file| !has_extension(&file.path, KERNELS));
    let given = builders.iter().chain(&named).map(|path| Listed { path: path.clone(), is_in_build_tree: false });
    let (mut seen, mut budget) = (FxHashSet::default(), MOST_BYTES);
    let files = given.chain(listed).filter(|file| seen.insert(file.path.clone()));
    let candidate = |Listed { path, is_in_build_tree }| {
        let bytes =
            (budget >= LEAST_BYTES_OF_FILE && Instant::now() < deadline).then(|| cache.bytes(&path, &mut budget))??;
        let is_near_caller = named.contains(&path) || homes.iter().any(|home| path.starts_with(home));
        Some(Candidate { has_built: builders.contains(&path), is_near_caller, is_in_build_tree, bytes, path })
    };
    files.filter_map(candidate).collect()
}

//! Entries on disk, one in each file. Processes share them without locks: a file appears whole, by a rename, and one
//! that is damaged, missing or another user's is a miss. What is read here gets executed, so only its owner may write.

use std::fs::{DirBuilder, File, Metadata, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use blake3::{Hash, OUT_LEN};

/// Beyond this, the entries that have gone unused for longest are removed.
const MOST_BYTES: u64 = 256 << 20;
const LARGEST_ENTRY: u64 = MOST_BYTES / 4;
/// Each file counts as at least this much, which bounds their number.
const SMALLEST_ENTRY: u64 = 64 << 10;
/// Of entries and of files that are to become one. No other file is ever removed.
const SUFFIX: &str = ".cranecl";

#[derive(Clone, Debug)]
pub struct DiskCache {
    folder: PathBuf,
}

impl DiskCache {
    /// The entries get a folder of their own inside `parent`, which may be open to others. Nothing is touched yet.
    pub fn inside(parent: &Path) -> DiskCache {
        DiskCache { folder: parent.join("code") }
    }

    fn path(&self, key: &Hash) -> PathBuf {
        self.folder.join(format!("{key}{SUFFIX}"))
    }

    fn is_trusted(&self) -> bool {
        self.folder.symlink_metadata().is_ok_and(|folder| folder.is_dir() && is_private(&folder))
    }

    pub fn read(&self, key: &Hash) -> Option<Vec<u8>> {
        self.is_trusted().then_some(())?;
        // Opening a pipe would otherwise wait for a writer.
        let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
        let mut file = OpenOptions::new().read(true).custom_flags(flags).open(self.path(key)).ok()?;
        file.metadata().ok().filter(|file| file.is_file() && is_private(file) && file.len() <= LARGEST_ENTRY)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).ok()?;
        let checksum = bytes.split_off(bytes.len().checked_sub(OUT_LEN)?);
        (blake3::keyed_hash(key.as_bytes(), &bytes) == checksum[..]).then(|| {
            // A cache that cannot be written still serves.
            _ = file.set_modified(SystemTime::now());
            bytes
        })
    }

    pub fn write(&self, key: &Hash, bytes: &[u8]) -> io::Result<()> {
        let size = (bytes.len() + OUT_LEN) as u64;
        if size > LARGEST_ENTRY.min(largest_file()) {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.create()?;
        self.shrink_to(MOST_BYTES - size.max(SMALLEST_ENTRY))?;
        let mut file = tempfile::Builder::new().suffix(SUFFIX).tempfile_in(&self.folder)?;
        file.write_all(bytes)?;
        file.write_all(blake3::keyed_hash(key.as_bytes(), bytes).as_bytes())?;
        file.persist(self.path(key)).map(drop::<File>).map_err(|refusal| refusal.error)
    }

    fn create(&self) -> io::Result<()> {
        // Under `sudo`, folders of root's in the user's home would lock that user out of them.
        let nearest = self.folder.ancestors().find_map(|folder| folder.metadata().ok());
        if user() != 0 || nearest.is_some_and(|folder| folder.uid() == 0) {
            DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        }
        if self.is_trusted() { Ok(()) } else { Err(io::ErrorKind::PermissionDenied.into()) }
    }

    fn shrink_to(&self, room: u64) -> io::Result<()> {
        let ours =
            self.folder.read_dir()?.flatten().filter(|file| file.file_name().to_string_lossy().ends_with(SUFFIX));
        let mut files: Vec<_> = ours.filter_map(|file| Some((file.metadata().ok()?, file.path()))).collect();
        files.sort_by_key(|(file, _)| std::cmp::Reverse(file.modified().ok()));
        let mut total = 0u64;
        for (file, path) in files {
            total = total.saturating_add(file.len().max(SMALLEST_ENTRY));
            if total > room {
                // Another process may have come first.
                _ = std::fs::remove_file(path);
            }
        }
        Ok(())
    }
}

fn user() -> u32 {
    // SAFETY: it only reads a value.
    unsafe { libc::geteuid() }
}

fn is_private(file: &Metadata) -> bool {
    file.uid() == user() && file.mode() & 0o022 == 0
}

/// A write beyond the process's limit would end it with `SIGXFSZ`.
fn largest_file() -> u64 {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: it only writes to `limit`.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    limit.rlim_cur
}

//! Writes files that running programs may be reading.

use std::env;
use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use crate::Result;

/// Readers get the old file or the new one, and a library that is loaded stays whole. All users may read it, whatever
/// the umask says.
pub fn replace(path: &Path, contents: &[u8]) -> Result<()> {
    let write = || -> io::Result<()> {
        let folder = path.parent().unwrap_or(path);
        let missing: Vec<_> = folder.ancestors().take_while(|folder| !folder.exists()).collect();
        fs::create_dir_all(folder)?;
        missing.iter().try_for_each(|folder| fs::set_permissions(folder, Permissions::from_mode(0o755)))?;
        // Its error would name the temporary file, which means nothing to the user.
        let mut file = tempfile::NamedTempFile::new_in(folder).map_err(|error| error.kind())?;
        file.write_all(contents)?;
        file.as_file().set_permissions(Permissions::from_mode(0o644))?;
        file.persist(path)?;
        Ok(())
    };
    Ok(write().map_err(|error| format!("cannot write {}: {error}", path.display()))?)
}

/// Fills a folder that only this user can change, under `$TMPDIR`, or in the user's cache if that fails.
///
/// Programs and their children may read it at any time, so it stays, and the next use of the key finds it again.
pub fn in_own_folder<T>(key: &str, fill: impl Fn(&Path) -> Result<T>) -> Result<T> {
    // SAFETY: it only reads a value.
    let user = unsafe { libc::geteuid() };
    let attempt = |base: &Path| {
        let folder = std::path::absolute(base.join(format!("cranecl-{user}-{key}")))?;
        let found =
            DirBuilder::new().recursive(true).mode(0o755).create(&folder).and_then(|()| folder.symlink_metadata());
        let found = found.map_err(|error| format!("cannot make {}: {error}", folder.display()))?;
        if !found.is_dir() || found.uid() != user || found.mode() & 0o022 != 0 {
            return Err(format!("{} is not a folder of this user alone", folder.display()).into());
        }
        fill(&folder)
    };
    let cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|cache| cache.is_absolute());
    attempt(&env::temp_dir()).or_else(|error| {
        let cache = cache.or_else(|| Some(env::home_dir()?.join(".cache")));
        let done = cache.and_then(|cache| attempt(&cache).ok());
        done.ok_or_else(|| format!("{error}; set TMPDIR to a folder that you may write and run programs in").into())
    })
}

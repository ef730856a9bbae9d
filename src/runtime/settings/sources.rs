//! Where else than in the working directory the files of a program's source may lie.

use std::path::PathBuf;

#[derive(Debug, Default)]
pub struct SourceFolders {
    /// Source is not matched with files at all.
    pub is_off: bool,
    pub folders: Vec<PathBuf>,
}

impl SourceFolders {
    /// One that does not exist is no error, since a test may remove the folder that its run has started in.
    pub fn parse(list: &str) -> Result<SourceFolders, String> {
        let folders = list.split(':').filter_map(|folder| std::path::absolute(folder).ok());
        Ok(SourceFolders { is_off: list == "off", folders: folders.collect() })
    }
}

//! Makes a capture of a launch, and writes its file.

use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::snapshot::{self, Snapshot};
use super::{Candidate, Subject};
use crate::ir::ArgKind;
use crate::runtime::capture::{BlockKind, Capture, Event, Outcome, Remark, file_name};
use crate::runtime::kernel::run::Retained;
use crate::runtime::{Error, Testing, on_large_stack};

pub struct Recording {
    /// It gets its program only when it is saved.
    capture: Capture,
    _held: Vec<Retained>,
    path: Option<PathBuf>,
}

impl Recording {
    pub fn start(subject: &Subject, Candidate { kernel, number, .. }: &Candidate) -> Result<Recording, String> {
        let Snapshot { arguments, objects, blocks, held } = Snapshot::take(subject)?;
        let capture = Capture {
            release: env!("CARGO_PKG_VERSION").into(),
            kernel: kernel.clone(),
            number: *number,
            profile: Testing::get().captures.profile.clone(),
            shuffle: Testing::get().shuffle,
            sizes: subject.sizes(),
            parts: Vec::new(),
            arguments,
            objects,
            blocks,
            default_queue: subject.default_queue.map(|(_, bytes)| bytes),
            outcome: Outcome::Unfinished,
            findings: Vec::new(),
        };
        Ok(Recording { capture, _held: held, path: None })
    }

    pub fn end(mut self, outcome: Outcome, findings: Vec<Remark>) -> Result<Recording, String> {
        for block in self.capture.blocks.iter_mut().filter(|_| outcome == Outcome::Complete) {
            // SAFETY: the recording and the launch still hold the memory.
            let now = unsafe { snapshot::read(block.address..block.address + block.size()) }?;
            block.after = (now != *block.before).then(|| now.into());
        }
        (self.capture.outcome, self.capture.findings) = (outcome, findings);
        Ok(self)
    }

    /// The first time, it gives news for the user. Later it replaces that file.
    pub fn save(&mut self, subject: &Subject) -> Result<Option<Event>, String> {
        let is_first = self.path.is_none();
        if is_first {
            self.add_program(subject)?;
        }
        let folder = Testing::get().captures.folder.as_deref().unwrap_or(Path::new("."));
        let path = self.write(folder).map_err(|error| format!("cannot write in {}: {error}", folder.display()))?;
        let path = self.path.insert(path).display().to_string();
        Ok(is_first.then(|| Event::Written { path, stray_pointer: self.capture.stray_pointer() }))
    }

    fn add_program(&mut self, subject: &Subject) -> Result<(), String> {
        let Capture { kernel, parts, arguments, blocks, .. } = &mut self.capture;
        let described = Error::catch(|| on_large_stack(|| subject.origin.describe(kernel)));
        let types;
        (*parts, types) = described.map_err(|error| error.reason)?;
        let declared = arguments.iter_mut().zip(&subject.declaration().args);
        for (argument, _) in declared.filter(|(_, parameter)| !matches!(parameter.kind, ArgKind::Image { .. })) {
            types.arguments.get(&argument.name).inspect(|&layout| argument.layout = layout.clone());
        }
        for block in blocks {
            if let BlockKind::Variable { name, layout, .. } = &mut block.kind
                && let Some(own) = types.variables.get(name).filter(|own| own.size() == block.before.len())
            {
                *layout = own.clone();
            }
        }
        Ok(())
    }

    /// Readers see a whole file or none, and no file of another launch is replaced.
    fn write(&mut self, folder: &Path) -> io::Result<PathBuf> {
        let folder = std::path::absolute(self.path.as_deref().and_then(Path::parent).unwrap_or(folder))?;
        let file = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(&folder);
        // The error would name the temporary file, which means nothing to the user.
        let mut file = file.map_err(|error| error.kind())?;
        self.capture.write(file.as_file_mut())?;
        if let Some(path) = &self.path {
            file.persist(path)?;
            return Ok(path.clone());
        }
        let stem = format!("{}-{}", file_name(&self.capture.kernel), self.capture.number);
        let mut path = folder.join(format!("{stem}.capture"));
        for copy in 2.. {
            match file.persist_noclobber(&path) {
                Ok(_) => break,
                Err(refusal) if refusal.error.kind() == io::ErrorKind::AlreadyExists => file = refusal.file,
                Err(refusal) => return Err(refusal.error),
            }
            path = folder.join(format!("{stem}.{copy}.capture"));
        }
        Ok(path)
    }
}

//! Takes the source out of a capture, and puts edited source in.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use cranecl::diagnostic::printable;
use cranecl::runtime::capture::{Blob, Capture, Code, Part, SourceFile, file_name};

use super::option;
use crate::Result;

/// More than the front ends take.
const MOST_BYTES: u64 = 1 << 30;

#[derive(clap::Args)]
#[group(skip)]
pub struct Edits {
    /// Build this file in place of the captured source, or the files in a folder that --extract has filled
    #[arg(long, value_name = "PATH")]
    source: Option<PathBuf>,
    /// Build with these options after the captured ones
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true)]
    build_options: Option<String>,
}

/// What a file of a part is called in a folder. Only letters and digits of its own name count, after a number.
fn name_of(parts: usize, part: usize, code: &Code, file: usize) -> String {
    let name = match code {
        Code::Spirv { .. } => "module.spv".to_owned(),
        Code::Source(_) if file == 0 => "source.cl".to_owned(),
        Code::Source(files) => {
            let stem = Path::new(&files[file].name).file_stem().unwrap_or_default().to_string_lossy();
            format!("{file:02}-{}.h", file_name(&stem))
        }
    };
    if parts == 1 { name } else { format!("part{}-{name}", part + 1) }
}

/// The name in a folder of each file, its own name, and its contents.
fn files_of(parts: &[Part]) -> Vec<(String, &str, &Blob)> {
    let mut all = Vec::new();
    for (index, Part { code, .. }) in parts.iter().enumerate() {
        let name = |file| name_of(parts.len(), index, code, file);
        match code {
            Code::Spirv { module, .. } => all.push((name(0), "SPIR-V", module)),
            Code::Source(files) => {
                all.extend(files.iter().enumerate().map(|(at, file)| (name(at), &*file.name, &file.text)))
            }
        }
    }
    all
}

pub fn extract(capture: &Capture, folder: &Path) -> Result<()> {
    fs::create_dir_all(folder).map_err(|error| format!("cannot make {}: {error}", folder.display()))?;
    let files = files_of(&capture.parts);
    if let Some(path) = files.iter().map(|(name, ..)| folder.join(name)).find(|path| path.symlink_metadata().is_ok()) {
        return Err(format!("{} exists, and may hold your edits; name a new folder", path.display()).into());
    }
    for (name, own_name, contents) in files {
        let path = folder.join(name);
        let written = File::create_new(&path).and_then(|mut file| file.write_all(contents));
        written.map_err(|error| format!("cannot write {}: {error}", path.display()))?;
        writeln!(io::stdout(), "{}: {}", path.display(), printable(own_name))?;
    }
    for Part { options, .. } in capture.parts.iter().filter(|part| !part.options.trim().is_empty()) {
        writeln!(io::stdout(), "Build options: {}", printable(options))?;
    }
    Ok(())
}

fn read(path: &Path) -> Result<Blob> {
    let mut bytes = Vec::new();
    let read = path.metadata().and_then(|found| match found.is_file() && found.len() <= MOST_BYTES {
        true => File::open(path)?.take(MOST_BYTES).read_to_end(&mut bytes),
        false => Err(io::Error::other("it is not a regular file of at most 1 GiB")),
    });
    read.map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    Ok(bytes.into())
}

impl Edits {
    pub fn are_made(&self) -> bool {
        self.source.is_some() || self.build_options.is_some()
    }

    pub fn options(&self) -> impl Iterator<Item = OsString> {
        let source = self.source.iter().map(|path| option("source", path));
        source.chain(self.build_options.iter().map(|options| option("build-options", options)))
    }

    /// Where findings are to look for the edited files.
    pub fn folder(&self) -> Option<String> {
        let path = std::path::absolute(self.source.as_ref()?).ok()?;
        Some(if path.is_dir() { &path } else { path.parent()? }.to_str()?.to_owned())
            .filter(|folder| !folder.contains(':'))
    }

    pub fn apply(&self, Capture { parts, .. }: &mut Capture) -> Result<()> {
        for more in self.build_options.iter() {
            parts.iter_mut().for_each(|part| part.options += &format!(" {more}"));
        }
        match (&self.source, &mut parts[..]) {
            (None, _) => Ok(()),
            (Some(folder), parts) if folder.is_dir() => replace_from(folder, parts),
            (Some(file), [Part { code, .. }]) => {
                replace(code, read(file)?, file.extension().is_some_and(|end| end.eq_ignore_ascii_case("spv")));
                Ok(())
            }
            (Some(_), _) => Err("the program is linked from parts, so --source needs a folder from --extract".into()),
        }
    }
}

fn replace(code: &mut Code, contents: Blob, is_spirv: bool) {
    match (&mut *code, is_spirv) {
        (Code::Source(files), false) => files[0].text = contents,
        (Code::Spirv { module, .. }, true) => *module = contents,
        (_, true) => *code = Code::Spirv { module: contents, specialisations: Vec::new() },
        (_, false) => {
            let source = SourceFile { name: "<source>".into(), is_header: false, text: contents, includes: Vec::new() };
            *code = Code::Source(vec![source]);
        }
    }
}

/// A file that the folder lacks stays as it was captured.
fn replace_from(folder: &Path, parts: &mut [Part]) -> Result<()> {
    let (count, mut is_used) = (parts.len(), false);
    for (index, Part { code, .. }) in parts.iter_mut().enumerate() {
        for file in 0..if let Code::Source(files) = code { files.len() } else { 1 } {
            let path = folder.join(name_of(count, index, code, file));
            if path.symlink_metadata().is_ok() {
                is_used = true;
                match code {
                    Code::Source(files) => files[file].text = read(&path)?,
                    Code::Spirv { module, .. } => *module = read(&path)?,
                }
            }
        }
    }
    if is_used {
        Ok(())
    } else {
        Err(format!("{} has none of the files that --extract writes", folder.display()).into())
    }
}

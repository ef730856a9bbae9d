//! `cranecl install` and `uninstall`. The library is copied, so the driver outlasts the command and its checkout.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use crate::environment::{self, ICD_FILE, VENDORS};
use crate::{Result, files, library};

fn library_in(prefix: impl AsRef<Path>) -> PathBuf {
    prefix.as_ref().join("lib/cranecl").join(library::NAME)
}

#[derive(clap::Args)]
pub struct Arguments {
    /// For all programs, even if an environment is active. It needs root
    #[arg(long, conflicts_with = "env")]
    system: bool,
    /// For the conda or virtual environment in this folder
    #[arg(long, value_name = "FOLDER")]
    env: Option<PathBuf>,
}

/// The files of one installation.
struct Layout {
    /// `None` for the system.
    prefix: Option<PathBuf>,
    library: PathBuf,
    icd_files: Vec<PathBuf>,
}

impl Layout {
    fn of(Arguments { system, env }: &Arguments) -> Result<Layout> {
        let Some(prefix) = env.clone().or_else(environment::active).filter(|_| !system) else {
            let icd_files = vec![environment::system_vendors().join(ICD_FILE)];
            return Ok(Layout { prefix: None, library: library_in("/usr/local"), icd_files });
        };
        let is_conda = environment::is_conda(&prefix);
        if !is_conda && !prefix.join("pyvenv.cfg").is_file() {
            return Err(format!("{} is no conda or virtual environment", prefix.display()).into());
        }
        let prefix = prefix.canonicalize()?;
        let folders =
            is_conda.then(|| prefix.join(VENDORS)).into_iter().chain(environment::pyopencl_folders_in(&prefix));
        let icd_files = folders.map(|folder| folder.join(ICD_FILE)).collect();
        Ok(Layout { library: library_in(&prefix), icd_files, prefix: Some(prefix) })
    }

    /// The `.icd` files that are ours to write and to remove. It says why the others are not.
    fn own_icd_files(&self) -> Result<Vec<&Path>> {
        let mut own = Vec::new();
        for icd in &self.icd_files {
            let named = match environment::named_library(icd) {
                Ok(named) => named,
                Err(error) if error.kind() == ErrorKind::NotFound => PathBuf::new(),
                Err(error) => return Err(self.advise(format!("cannot read {}: {error}", icd.display()))),
            };
            if !named.as_os_str().is_empty() && !environment::is_cranecl(&named) {
                return Err(format!("{} names another driver, {named:?}, so nothing was changed", icd.display()).into());
            }
            match package_of(icd, &named) {
                Some(package) => writeln!(io::stdout(), "kept {}, which belongs to {package}", icd.display())?,
                None => own.push(icd.as_path()),
            }
        }
        Ok(own)
    }

    fn advise(&self, error: impl std::fmt::Display) -> Box<dyn std::error::Error> {
        // SAFETY: it only reads a value.
        let needs_root = self.prefix.is_none() && unsafe { libc::geteuid() } != 0;
        let advice = "\nThe system's drivers belong to root. Use sudo, an environment, or `cranecl run -- PROGRAM`.";
        format!("{error}{}", if needs_root { advice } else { "" }).into()
    }
}

/// A package manager removes its own files, and would miss them.
fn package_of(icd: &Path, named: &Path) -> Option<&'static str> {
    if !environment::seen_from(icd.parent()?, named).is_file() {
        None
    } else if named.starts_with("$ORIGIN") {
        Some("the Python package cranecl")
    } else {
        (named == library_in("/usr")).then_some("the system's package cranecl")
    }
}

pub fn install(arguments: &Arguments) -> Result {
    let layout = Layout::of(arguments)?;
    if let (Some(prefix), []) = (&layout.prefix, layout.icd_files.as_slice()) {
        let advice = "Install pyopencl there first. Other programs need `cranecl install --system` or `cranecl run`.";
        return Err(format!("nothing in {} looks for drivers.\n{advice}", prefix.display()).into());
    }
    let (own, mut stdout) = (layout.own_icd_files()?, io::stdout());
    let write = |path: &Path, contents: &[u8]| -> Result<()> {
        files::replace(path, contents).map_err(|error| layout.advise(error))?;
        Ok(writeln!(io::stdout(), "wrote {}", path.display())?)
    };
    if !own.is_empty() {
        write(&layout.library, &library::contents()?)?;
        library::load(&layout.library)?;
    }
    for icd in own {
        write(icd, &[layout.library.as_os_str().as_bytes(), b"\n"].concat())?;
    }
    match &layout.prefix {
        None => writeln!(stdout, "CraneCL is registered for the system.")?,
        Some(prefix) => writeln!(
            stdout,
            "CraneCL is registered for {} in {}.\nOther programs need `cranecl install --system` or `cranecl run`.",
            if environment::is_conda(prefix) { "the OpenCL packages" } else { "pyopencl" },
            prefix.display()
        )?,
    }
    Ok(ExitCode::SUCCESS)
}

pub fn uninstall(arguments: &Arguments) -> Result {
    let layout = Layout::of(arguments)?;
    let mut present = layout.own_icd_files()?;
    present.push(&layout.library);
    present.retain(|path| path.symlink_metadata().is_ok());
    for path in &present {
        fs::remove_file(path).map_err(|error| layout.advise(format!("cannot remove {}: {error}", path.display())))?;
        writeln!(io::stdout(), "removed {}", path.display())?;
    }
    // It stays if somebody has put something else there.
    _ = layout.library.parent().map(fs::remove_dir);
    if present.is_empty() {
        let place = layout.prefix.map_or("on the system".into(), |prefix| format!("in {}", prefix.display()));
        writeln!(io::stdout(), "There is nothing to remove {place}.")?;
    }
    Ok(ExitCode::SUCCESS)
}

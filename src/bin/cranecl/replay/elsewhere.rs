//! Runs a capture on another driver, in a process that may crash or hang.

use std::fmt;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use cranecl::diagnostic::printable;
use cranecl::runtime::capture::{BlockKind, Capture};

use super::host::{Host, Outputs};
use super::{Launch, option};
use crate::{Result, environment, probe};

const INTERVAL: Duration = Duration::from_millis(10);
/// In the folder of a request. The child writes one of them last.
const OUTPUTS: &str = "outputs";
const FAILURE: &str = "failure";

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// Run it on another driver too, and compare: a part of the name of its platform or device, or its .icd or library
    #[arg(long, value_name = "DRIVER")]
    on: Option<String>,
    /// Stop the other driver after this long
    #[arg(long, value_name = "SECONDS", default_value_t = 300, requires = "on")]
    on_timeout: u32,
}

pub struct Device {
    library: PathBuf,
    /// Among those of all the library's platforms.
    index: usize,
    platform: String,
    name: String,
}

#[derive(clap::Args)]
#[group(skip)]
pub struct Request {
    #[command(flatten)]
    launch: Launch,
    #[arg(long)]
    library: PathBuf,
    #[arg(long)]
    device: usize,
    #[arg(long)]
    folder: PathBuf,
}

impl fmt::Display for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&printable(&format!("{} ({})", self.name.trim(), self.platform.trim())))
    }
}

fn devices_of(library: &Path) -> Result<Vec<Device>> {
    let failure = |reason| format!("the driver {} cannot be used: {reason}", library.display());
    let names = probe::devices(library).map_err(failure)?.into_iter().enumerate();
    let devices = Vec::from_iter(names.map(|(index, (platform, name))| Device {
        library: library.into(),
        index,
        platform,
        name,
    }));
    if devices.is_empty() { Err(failure("it offers no device".into()).into()) } else { Ok(devices) }
}

impl Options {
    /// The first device that fits the name.
    pub fn choose(&self) -> Result<Option<Device>> {
        let Some(wanted) = self.on.as_deref() else { return Ok(None) };
        let path = Path::new(wanted);
        if wanted.is_empty() {
            return Err("--on needs a value".into());
        } else if path.is_file() && (wanted.contains('/') || wanted.ends_with(".icd") || wanted.contains(".so")) {
            let library = match wanted.ends_with(".icd") {
                true => environment::named_library(path)?,
                false => std::path::absolute(path)?,
            };
            return Ok(devices_of(&library)?.into_iter().next());
        }
        let fits = |name: &str| name.to_lowercase().contains(&wanted.to_lowercase());
        let mut drivers = environment::other_drivers();
        // A driver that is not asked cannot hang.
        drivers.sort_by_key(|(name, _)| !fits(name));
        let mut others = String::new();
        for (name, library) in drivers {
            match devices_of(&library) {
                Ok(devices) => {
                    others.extend(devices.iter().map(|device| format!("\n  {name}: {device}")));
                    let fit = devices.iter().position(|device| fits(&device.name) || fits(&device.platform));
                    if let Some(index) = fit.or(fits(&name).then_some(0)) {
                        return Ok(devices.into_iter().nth(index));
                    }
                }
                Err(reason) => others += &format!("\n  {name}: {reason}"),
            }
        }
        Err(match others.is_empty() {
            true => format!("--on is {wanted:?}, but no other driver is installed").into(),
            false => format!("--on is {wanted:?}, but that is none of the installed drivers:{others}").into(),
        })
    }

    /// Gives the file in `folder` that has the outputs.
    pub fn run(&self, device: &Device, launch: &Launch, folder: &Path) -> Result<PathBuf> {
        let index = device.index.to_string();
        let options = [option("library", &device.library), option("device", index), option("folder", folder)];
        let words = launch.command("elsewhere", options.into())?;
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).env_remove("CRANECL_JOURNAL");
        // SAFETY: the call is allowed between `fork` and `exec`.
        unsafe { command.pre_exec(|| Ok(_ = libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL))) };
        let (mut child, start) = (command.spawn()?, Instant::now());
        let status = loop {
            match child.try_wait()? {
                Some(status) => break status,
                None if start.elapsed().as_secs() < self.on_timeout.into() => std::thread::sleep(INTERVAL),
                // It is not waited for, since a GPU's driver can hold even a killed process.
                None => {
                    child.kill()?;
                    return Err(format!("it is stopped after {} s; --on-timeout allows more", self.on_timeout).into());
                }
            }
        };
        match fs::read_to_string(folder.join(FAILURE)) {
            Ok(reason) => Err(Vec::from_iter(reason.trim_end().lines().map(printable)).join("\n").into()),
            Err(_) if status.success() && folder.join(OUTPUTS).exists() => Ok(folder.join(OUTPUTS)),
            Err(_) if status.signal().is_some() => Err(format!("the driver has crashed with {status}").into()),
            Err(_) => Err(format!("the driver has ended the process with {status}").into()),
        }
    }
}

/// The child's side.
pub fn answer(Request { launch, library, device, folder }: &Request) -> Result {
    let attempt = || -> Result<()> {
        // Releasing a driver's last objects is a risk of its own.
        let host = Box::leak(Box::new(Host::other(library, *device, folder)?));
        let outputs = host.replay(&launch.load()?)?.ok_or("the kernel has failed")?;
        let mut file = File::create(folder.join(OUTPUTS))?;
        Ok(outputs.iter().flatten().try_for_each(|bytes| file.write_all(bytes))?)
    };
    if let Err(reason) = attempt() {
        fs::write(folder.join(FAILURE), reason.to_string())?;
    }
    // SAFETY: it flushes what the kernel has printed, and leaves out the driver's exit handlers, which may hang.
    unsafe {
        libc::fflush(std::ptr::null_mut());
        libc::_exit(0)
    }
}

pub fn read_outputs(capture: &Capture, path: &Path) -> Result<Outputs> {
    let mut file = File::open(path)?;
    let outputs = capture.blocks.iter().map(|block| {
        if let BlockKind::Variable { .. } = block.kind {
            return Ok(None);
        }
        let mut bytes = vec![0; block.size()];
        file.read_exact(&mut bytes).map(|()| Some(bytes))
    });
    Ok(outputs.collect::<std::io::Result<_>>()?)
}

//! `cranecl doctor`: retraces the steps of each loader, which would skip a broken driver in silence.

use std::fmt::Display;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use cranecl::diagnostic::printable;
use cranecl::jit::Backend;
use cranecl::runtime::{Device, Hardware, Settings};

use crate::environment::{self, SYSTEM_LOADER, VENDORS, path_in};
use crate::{Result, library, probe, runtimes};

const GET_A_LOADER: &str = "install ocl-icd-libopencl1 (Debian, Ubuntu) or ocl-icd (Fedora, Arch, conda)";

struct Loader {
    /// Those who use it.
    users: String,
    library: PathBuf,
    vendors: PathBuf,
    /// The folder that pyopencl's loader reads too.
    own_folder: Option<PathBuf>,
    /// What registers CraneCL with it.
    registration: String,
}

fn loaders() -> Vec<Loader> {
    let (system, command) = (environment::system_vendors(), own_name());
    let mut loaders = vec![Loader {
        users: "Programs that use the system's loader".into(),
        library: SYSTEM_LOADER.into(),
        vendors: system.clone(),
        own_folder: None,
        registration: format!("sudo {command} install --system"),
    }];
    if let Some(prefix) = path_in("CONDA_PREFIX").filter(|prefix| prefix.join("lib").join(SYSTEM_LOADER).exists()) {
        loaders.push(Loader {
            users: format!("Packages of the conda environment {}", prefix.display()),
            library: prefix.join("lib").join(SYSTEM_LOADER),
            vendors: prefix.join(VENDORS),
            own_folder: None,
            registration: format!("{command} install --env {}", quoted(&prefix)),
        });
    }
    for folder in environment::pyopencl_folders() {
        let is_loader = |path: &PathBuf| path.file_name().is_some_and(|name| name.as_bytes().starts_with(b"libOpenCL"));
        loaders.extend(environment::entries(&folder).into_iter().find(is_loader).map(|library| Loader {
            users: format!("pyopencl in {}", folder.ancestors().nth(2).unwrap_or(&folder).display()),
            library,
            vendors: system.clone(),
            own_folder: Some(folder),
            registration: format!("{command} install"),
        }));
    }
    loaders
}

/// In full, because the path of `sudo` has no home folder or environment in it.
fn own_name() -> String {
    std::env::current_exe().map_or("cranecl".into(), |own| quoted(&own))
}

/// For a shell.
fn quoted(path: &Path) -> String {
    shlex::try_quote(&path.to_string_lossy()).expect("a path from the system has no zero byte").into()
}

fn say(label: &str, text: impl Display) {
    _ = writeln!(io::stdout(), "  {label:8} {}", printable(&text.to_string()));
}

fn problem(text: impl Display, remedy: impl Display) {
    say("problem", text);
    say("remedy", remedy);
}

pub fn run() -> Result {
    writeln!(io::stdout(), "CraneCL {}", env!("CARGO_PKG_VERSION"))?;
    let settings = Settings::get();
    match library::path() {
        Ok(path) => say("ok", format!("{} loads, with the back end {}", path.display(), settings.jit.backend.name())),
        Err(error) => problem(error, "mend that, or install CraneCL again"),
    }
    settings.complaints.iter().for_each(|complaint| problem(complaint, "correct the variable, or unset it"));
    if settings.testing.profile.is_some() {
        say("note", "CRANECL_DEVICE makes the device a GPU, so a program that asks for a CPU finds none");
    }
    settings.testing.warnings().for_each(|warning| say("note", warning));
    describe_machine();
    for need in runtimes::unmet().filter(|need| need.is_installed()) {
        say("note", format!("{} without {}={}, which `cranecl run` sets", need.otherwise, need.variable, need.value));
    }
    let mut is_found = false;
    for loader in loaders() {
        writeln!(io::stdout(), "{}", printable(&loader.users))?;
        is_found |= loader.examine();
    }
    Ok(if is_found { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// What makes CraneCL slower or smaller here than one would expect.
fn describe_machine() {
    if cfg!(target_arch = "x86_64") && !Backend::Avx2.is_supported() {
        say("note", "kernels are slower on a CPU without AVX2; a virtual machine may get it with the CPU model `host`");
    }
    if let Some(limit) = Hardware::group_memory_limit() {
        say("note", format!("a control group limits the device's memory to {} MiB", limit >> 20));
    }
    // One more watches for work that the host has left.
    let wanted = Device::root().units() + 1;
    let granted = granted_threads(wanted);
    if granted < wanted {
        say(
            "note",
            format!("the system grants {granted} of {wanted} threads; see `ulimit -u` and the container's pids limit"),
        );
    }
}

/// How many threads can run at once, up to `wanted`.
fn granted_threads(wanted: usize) -> usize {
    let gate = std::sync::Mutex::new(());
    std::thread::scope(|scope| {
        let _closed = gate.lock();
        (0..wanted)
            .take_while(|_| std::thread::Builder::new().spawn_scoped(scope, || drop(gate.lock())).is_ok())
            .count()
    })
}

impl Loader {
    /// Says whether it offers CraneCL's device.
    fn examine(&self) -> bool {
        // pyopencl sets this as it is imported.
        let home = self.own_folder.as_deref().and_then(Path::parent).map(|package| ("PYOPENCL_HOME", package));
        let listing = probe::platforms(&self.library, home.as_slice());
        match &listing {
            Ok(listing) => say("ok", format!("the loader is {}", listing.loader)),
            Err(reason) if reason.contains("cannot open shared object file") => {
                problem(format!("there is no loader: {reason}"), GET_A_LOADER);
            }
            Err(reason) => {
                problem(format!("the loader fails: {reason}"), "remove any broken driver below, or reinstall it")
            }
        }
        let diversion =
            ["OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH"].into_iter().find_map(|name| Some((name, path_in(name)?)));
        self.examine_drivers(diversion.as_ref().map(|(_, place)| place.as_path()));

        let platforms = listing.as_ref().map_or(&[][..], |listing| &listing.platforms);
        for (platform, devices) in platforms {
            if devices.is_empty() {
                say("note", format!("the platform '{platform}' has no device"));
            }
            devices.iter().for_each(|device| say("ok", format!("the platform '{platform}' has the device '{device}'")));
        }
        let ours = platforms.iter().filter(|(platform, devices)| platform == "CraneCL" && !devices.is_empty()).count();
        if ours > 1 {
            say("note", format!("CraneCL is registered {ours} times, and once is enough"));
        }
        if ours > 0 {
            return true;
        }
        if Settings::get().testing.is_refused && platforms.iter().any(|(platform, _)| platform == "CraneCL") {
            problem("CraneCL offers no device while a variable for testing has a bad value", "correct it, as above");
            return false;
        }
        if let Some(("OCL_ICD_VENDORS", place)) = &diversion
            && let Some(folder) = self.understood_form(place)
        {
            let text = format!("OCL_ICD_VENDORS is {place:?}, but this loader needs a folder with a / at its end");
            problem(text, format!("export OCL_ICD_VENDORS={}", quoted(&folder)));
            return false;
        }
        if let Some((name, place)) = &diversion {
            let hiding = format!("{name} is {place:?}, which hides the drivers in {}", self.vendors.display());
            problem(hiding, format!("unset {name}, or use `cranecl run -- PROGRAM`"));
        }
        let names_cranecl =
            |icd: &PathBuf| environment::named_library(icd).is_ok_and(|named| environment::is_cranecl(&named));
        if !self.icd_files(&self.vendors).iter().any(names_cranecl) {
            problem("CraneCL is not registered", &self.registration);
        } else if listing.is_ok() && diversion.is_none() {
            problem(
                "the loader does not offer CraneCL",
                "mend the above, and see that LD_LIBRARY_PATH leads to the right loader",
            );
        }
        false
    }

    /// The folder of `place` in the form that all loaders take, if that makes this one offer CraneCL.
    fn understood_form(&self, place: &Path) -> Option<PathBuf> {
        let folder = environment::with_slash(if place.is_dir() { place } else { place.parent()? });
        let listing = probe::platforms(&self.library, &[("OCL_ICD_VENDORS", &folder)]).ok()?;
        let is_offered = listing.platforms.iter().any(|(platform, _)| platform == "CraneCL");
        (is_offered && folder.is_dir() && folder.as_os_str() != place.as_os_str()).then_some(folder)
    }

    fn icd_files(&self, folder: &Path) -> Vec<PathBuf> {
        [folder].into_iter().chain(self.own_folder.as_deref()).flat_map(environment::icd_files).collect()
    }

    /// A variable may name a folder, an `.icd` file or a library in place of the usual folder.
    fn examine_drivers(&self, diversion: Option<&Path>) {
        let place = diversion.unwrap_or(&self.vendors);
        if place.is_dir() || diversion.is_none() {
            if let Some(error) = place.read_dir().err().filter(|error| error.kind() != io::ErrorKind::NotFound) {
                problem(
                    format!("cannot read {}: {error}", place.display()),
                    format!("sudo chmod a+rx {}", quoted(place)),
                );
            }
            self.icd_files(place).iter().for_each(|icd| self.examine_icd(icd));
        } else if place.extension() == Some("icd".as_ref()) {
            let is_bare = place.parent() == Some("".as_ref());
            self.examine_icd(&if is_bare { self.vendors.join(place) } else { place.to_owned() });
        } else {
            examine_library("the variable", place, "correct the variable, or unset it");
        }
        for library in path_in("OCL_ICD_FILENAMES").iter().flat_map(std::env::split_paths) {
            examine_library("OCL_ICD_FILENAMES", &library, "correct OCL_ICD_FILENAMES, or unset it");
        }
    }

    fn examine_icd(&self, icd: &Path) {
        let (name, removal) = (icd.display(), format!("delete {}", quoted(icd)));
        match environment::named_library(icd) {
            Err(error) => problem(format!("cannot read {name}: {error}"), format!("make it readable, or {removal}")),
            Ok(named) if named.as_os_str().is_empty() => problem(format!("{name} is empty"), removal),
            Ok(named) if named.as_os_str().as_bytes().trim_ascii() != named.as_os_str().as_bytes() => {
                let text = format!("{name} names {named:?}, and the loader takes the white space as part of the name");
                problem(text, "leave only the path in it, with a Unix line ending");
            }
            Ok(named) => {
                let is_ours = environment::is_cranecl(&named);
                let renewal = if is_ours { &self.registration } else { "reinstall that driver" };
                let library = self.own_folder.as_ref().map_or(named.clone(), |own| environment::seen_from(own, &named));
                examine_library(name, &library, &format!("{renewal}, or {removal}"));
            }
        }
    }
}

fn examine_library(source: impl Display, library: &Path, remedy: &str) {
    let start = format!("{source} names {}", library.display());
    if library.is_absolute() && matches!(library.try_exists(), Ok(false)) {
        return problem(format!("{start}, which does not exist"), remedy);
    }
    match probe::driver(library) {
        Ok(0) => say("note", format!("{start}, which offers no platform on this machine")),
        Ok(_) => say("ok", format!("{start}, which loads")),
        Err(reason) => problem(format!("{start}, which fails: {reason}"), remedy),
    }
}

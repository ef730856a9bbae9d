//! The options of `cranecl run` that make the device a test device. Each stands for a variable of the driver.

use cranecl::runtime::{DeviceProfile, Settings};

#[derive(clap::Args)]
#[command(next_help_heading = "Testing")]
pub struct Options {
    /// Find bugs in kernels: all kinds, or a list such as out-of-bounds,data-race or all,no-uninitialised
    #[arg(long, value_name = "KINDS", num_args = 0..=1, default_missing_value = "all")]
    pub check: Option<String>,
    /// Let a checked run pass that launches no kernel
    #[arg(long)]
    allow_empty: bool,
    /// Leave out the findings that this file lists
    #[arg(long, value_name = "FILE")]
    suppress: Option<String>,
    /// Look for the files of kernel source in this folder too, or with `off` nowhere
    #[arg(long, value_name = "FOLDER")]
    pub sources: Vec<String>,
    /// Stand in for a GPU: gpu, nvidia, amd, mobile, minimal, a TOML file, or the output of `clinfo --json`
    #[arg(long = "as", value_name = "PROFILE")]
    pub profile: Option<String>,
    /// Offer this many devices
    #[arg(long, value_name = "N")]
    devices: Option<String>,
    /// Run work-groups and unordered commands in a seeded order
    #[arg(long, value_name = "SEED")]
    pub shuffle: Option<String>,
    /// Make the Nth such call of each process fail: alloc:N, build:N or launch:N
    #[arg(long, value_name = "CALL:N")]
    fail: Vec<String>,
    /// Stop a kernel that has run for this long, and name its line
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<String>,
    /// Build every kernel so that a debugger can step through it
    #[arg(long)]
    pub debug: bool,
    /// Write the first or the Nth launch of this kernel to a file, for `cranecl replay`
    #[arg(long, value_name = "KERNEL[:N]")]
    capture: Vec<String>,
    /// Capture the first launch that has an error
    #[arg(long)]
    capture_finding: bool,
    /// Put captures into this folder, and not into the working directory
    #[arg(long, value_name = "FOLDER")]
    capture_to: Option<String>,
}

/// The program may change its working directory.
fn absolute(path: &str) -> String {
    std::path::absolute(path).ok().and_then(|path| path.into_os_string().into_string().ok()).unwrap_or(path.into())
}

impl Options {
    /// With the working directory, so that it counts for programs that run in a folder below it.
    fn source_folders(&self, inherited: Option<String>, has_coverage: bool) -> Option<String> {
        let inherited = inherited.filter(|_| self.sources.is_empty()).unwrap_or_default();
        let mut folders: Vec<_> =
            self.sources.iter().map(String::as_str).chain(inherited.split_terminator(':')).collect();
        folders.extend((has_coverage || self.check.is_some() || self.timeout.is_some() || self.debug).then_some("."));
        match folders.contains(&"off") {
            true => Some("off".into()),
            false => folders.into_iter().map(absolute).reduce(|list, folder| list + ":" + &folder),
        }
    }

    /// Sets the variables. The error has a sentence for each value that the driver would refuse.
    pub fn export(&self, has_coverage: bool) -> Result<(), Vec<String>> {
        let inherited = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let profile = self.profile.clone().or(inherited("CRANECL_DEVICE"));
        let profile = profile.map(|name| if DeviceProfile::is_shipped(&name) { name } else { absolute(&name) });
        let captures = !self.capture.is_empty() || self.capture_finding;
        let capture_to = self.capture_to.clone().or(inherited("CRANECL_CAPTURE_TO")).or(captures.then(|| ".".into()));
        let variables = [
            ("--check", "CRANECL_CHECK", self.check.clone()),
            ("--allow-empty", "CRANECL_ALLOW_EMPTY", self.allow_empty.then(|| "1".to_owned())),
            (
                "--suppress",
                "CRANECL_SUPPRESS",
                self.suppress.clone().or(inherited("CRANECL_SUPPRESS")).as_deref().map(absolute),
            ),
            ("--sources", "CRANECL_SOURCES", self.source_folders(inherited("CRANECL_SOURCES"), has_coverage)),
            ("--as", "CRANECL_DEVICE", profile),
            ("--devices", "CRANECL_DEVICES", self.devices.clone()),
            ("--shuffle", "CRANECL_SHUFFLE", self.shuffle.clone()),
            ("--fail", "CRANECL_FAIL", (!self.fail.is_empty()).then(|| self.fail.join(","))),
            ("--timeout", "CRANECL_TIMEOUT", self.timeout.clone()),
            ("--debug", "CRANECL_DEBUG", self.debug.then(|| "1".to_owned())),
            ("--capture", "CRANECL_CAPTURE", (!self.capture.is_empty()).then(|| self.capture.join(","))),
            ("--capture-finding", "CRANECL_CAPTURE_FINDING", self.capture_finding.then(|| "1".to_owned())),
            ("--capture-to", "CRANECL_CAPTURE_TO", capture_to.as_deref().map(absolute)),
        ];
        let is_missing = |folder: &&String| *folder != "off" && !std::path::Path::new(folder).is_dir();
        let missing = self.sources.iter().filter(is_missing);
        let mut complaints: Vec<_> =
            missing.map(|folder| format!("--sources is {folder:?}, but that is no folder")).collect();
        for (option, name, value) in &variables {
            match value.as_deref() {
                Some("") => complaints.push(format!("{option} needs a value")),
                // SAFETY: this process has only one thread.
                Some(value) => unsafe { std::env::set_var(name, value) },
                None => {}
            }
        }
        complaints.extend(Settings::read().complaints.into_iter().map(|complaint| {
            let reworded = |(option, name, _): &(&str, &str, _)| {
                Some(format!("{option} {}", complaint.strip_prefix(name)?.strip_prefix(' ')?))
            };
            variables.iter().find_map(reworded).unwrap_or(complaint)
        }));
        if complaints.is_empty() { Ok(()) } else { Err(complaints) }
    }
}

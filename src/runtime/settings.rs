//! The environment variables, all of which are read here.

use std::sync::LazyLock;

use crate::jit::{self, Backend};

const MAX_THREADS: usize = 1024;

#[derive(Clone, Debug)]
pub struct Settings {
    pub jit: jit::Options,
    /// How many threads run kernels, if the user has chosen.
    pub threads: Option<usize>,
    /// A sentence for each variable whose value cannot be used. Its default stands in.
    pub complaints: Vec<String>,
}

impl Settings {
    /// The settings of this process.
    pub fn get() -> &'static Settings {
        static SETTINGS: LazyLock<Settings> = LazyLock::new(Settings::read);
        &SETTINGS
    }

    fn read() -> Settings {
        let mut complaints = Vec::new();
        let jit = jit::Options {
            backend: variable("CRANECL_BACKEND", backend, &mut complaints).unwrap_or_else(Backend::best),
            lanes: variable("CRANECL_LANES", lanes, &mut complaints).unwrap_or(16),
            perf_map: variable("CRANECL_PERF", switch, &mut complaints).unwrap_or(false),
        };
        Settings { jit, threads: variable("CRANECL_THREADS", threads, &mut complaints), complaints }
    }
}

/// An empty variable counts as unset.
fn variable<T>(name: &str, parse: fn(&str) -> Result<T, String>, complaints: &mut Vec<String>) -> Option<T> {
    let value = std::env::var_os(name).filter(|value| !value.is_empty())?;
    parse(&value.to_string_lossy()).map_err(|rule| complaints.push(format!("{name} is {value:?}, but {rule}"))).ok()
}

fn backend(value: &str) -> Result<Backend, String> {
    match Backend::ALL.into_iter().find(|backend| backend.name() == value) {
        Some(backend) if backend.is_supported() => Ok(backend),
        Some(_) => Err(format!("this machine cannot run that code; its best back end is {}", Backend::best().name())),
        None if value == "auto" => Ok(Backend::best()),
        None => Err(format!("it must be one of auto, {}", Backend::ALL.map(Backend::name).join(", "))),
    }
}

fn lanes(value: &str) -> Result<u8, String> {
    value.parse().ok().filter(|lanes| [1, 4, 8, 16].contains(lanes)).ok_or("it must be 1, 4, 8 or 16".into())
}

fn threads(value: &str) -> Result<usize, String> {
    let count = value.parse().ok().filter(|count| (1..=MAX_THREADS).contains(count));
    count.ok_or(format!("it must be a whole number from 1 to {MAX_THREADS}"))
}

fn switch(value: &str) -> Result<bool, String> {
    match value {
        "0" => Ok(false),
        "1" => Ok(true),
        _ => Err("it must be 0 or 1".into()),
    }
}

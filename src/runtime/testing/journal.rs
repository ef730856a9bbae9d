//! Where findings and records go: to the journal of `cranecl run`, which all its processes share, or else to
//! standard error. Each entry is written at once, so a process that crashes has lost none.

use std::collections::HashSet;
use std::fs::OpenOptions;
use std::io::Write;
use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use super::{Activity, Testing};
use crate::jit::check::{FileCoverage, Finding, Kind, Place};
use crate::runtime::{PerProcess, lock};

/// A line of JSON.
#[derive(Serialize, Deserialize)]
pub enum Entry {
    Finding(Finding),
    Coverage(FileCoverage),
    Activity(Activity),
}

/// What this process has printed itself.
static PRINTED: PerProcess<Mutex<HashSet<(Kind, Place, String)>>> = PerProcess::new(Mutex::default);

/// Says whether there was a journal to take it.
pub fn write(entry: &Entry) -> bool {
    // The host may close any descriptor that we kept. One write to the end of a file is never torn by another.
    let Some(Ok(mut file)) = Testing::get().journal.as_ref().map(|path| OpenOptions::new().append(true).open(path))
    else {
        return false;
    };
    serde_json::to_string(entry).is_ok_and(|line| file.write_all((line + "\n").as_bytes()).is_ok())
}

pub fn report(finding: Finding) {
    if Testing::get().suppressions.cover(&finding) || write(&Entry::Finding(finding.clone())) {
        return;
    }
    if lock(PRINTED.get()).insert(finding.identity()) {
        _ = std::io::stderr().write_all(finding.to_string().as_bytes());
    }
}

/// A note of the kind `api`, if that is checked.
pub fn note(sentence: impl FnOnce() -> String) {
    if Testing::get().checks.has(Kind::Api) {
        report(Finding::new(Kind::Api, Place::named("<host>"), sentence()));
    }
}

/// Makes a process that nobody supervises end with 1 in place of 0 if it has had an error.
pub fn fail_exit_on_errors() {
    #[cfg(target_env = "gnu")]
    {
        use std::ffi::{c_int, c_void};
        unsafe extern "C" {
            fn on_exit(function: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
        }
        extern "C" fn conclude(status: c_int, _: *mut c_void) {
            if status == 0 && lock(PRINTED.get()).iter().any(|(kind, ..)| kind.is_error()) {
                // SAFETY: glibc lets a handler call it again, and goes on with the handlers that are left.
                unsafe { libc::exit(1) };
            }
        }
        // SAFETY: the library is never unloaded.
        unsafe { on_exit(conclude, std::ptr::null_mut()) };
    }
}

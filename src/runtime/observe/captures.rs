//! Tells a launch that is being captured of its findings, and the user of its file.

use std::cell::RefCell;
use std::io::{self, Write};
use std::sync::Mutex;

use super::Observer;
use super::journal::{self, Entry};
use crate::check::Finding;
use crate::runtime::capture::{Notice, Tally};
use crate::runtime::{PerProcess, Testing, lock};

thread_local! {
    static OVERHEARD: RefCell<Option<Vec<Finding>>> = const { RefCell::new(None) };
}

/// The notices that no journal has taken.
static TALLY: PerProcess<Mutex<Tally>> = PerProcess::new(Mutex::default);

pub struct Captures;

impl Observer for Captures {
    fn finding_made(&self, finding: &Finding) {
        _ = OVERHEARD.try_with(|list| list.borrow_mut().iter_mut().for_each(|list| list.push(finding.clone())));
    }
}

/// Also gives the findings that this thread has made meanwhile.
pub fn overhear<T>(call: impl FnOnce() -> T) -> (T, Vec<Finding>) {
    _ = OVERHEARD.try_with(|list| list.replace(Some(Vec::new())));
    let result = call();
    (result, OVERHEARD.try_with(RefCell::take).ok().flatten().unwrap_or_default())
}

pub fn announce(notice: Notice) {
    let entry = Entry::Capture(notice);
    if let (false, Entry::Capture(notice)) = (journal::write(&entry), entry) {
        print(lock(TALLY.get()).add(notice));
    }
}

/// For a process that ends, and has launched something that no supervisor has heard of.
pub fn conclude() {
    TALLY.existing().into_iter().for_each(|tally| print(lock(tally).unmet(&Testing::get().captures)));
}

fn print(lines: Vec<String>) {
    lines.iter().for_each(|line| _ = writeln!(io::stderr(), "CraneCL: {line}"));
}

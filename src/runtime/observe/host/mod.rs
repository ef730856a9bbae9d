//! What the host does with memory while that is the device's.
//!
//! The host's own accesses pass through no call of ours, so each kind is caught in its own way:
//!
//! | Module | Memory | Way |
//! |---|---|---|
//! | `loans` | The source of a transfer, and a mapping for reading | Its digest must stay the same |
//! | `deliveries` | The target of a transfer | It holds a pattern until the host has learnt of the end |
//! | `replicas` | That of `CL_MEM_USE_HOST_PTR` | What a kernel reads must be as it was when last handed over |
//! | `fences` | Mappings, coarse-grained SVM and device USM | The pages are shut while they are not mapped |
//! | `frees` | SVM and USM | The host must know that its last users have ended, and use it no more |

mod deliveries;
mod fences;
mod frees;
mod loans;
mod replicas;

use std::ops::Range;

pub use deliveries::Deliveries;
pub use fences::Fences;
pub use frees::Frees;
pub use loans::Loans;
pub use replicas::Replicas;

use super::order::Moment;
use super::reporter::report;
use crate::check::{ByteSet, Kind};
use crate::pages::page_bytes;
use crate::runtime::os::Opening;

/// Memory that the host has given to the driver, and has not unmapped from the process since.
struct Lent {
    bounds: Range<usize>,
    _opening: Opening,
}

fn exists(addresses: Range<usize>) -> bool {
    let first_page = addresses.start - addresses.start % page_bytes();
    // SAFETY: with this flag it only asks whether the pages exist.
    let answer = unsafe { libc::msync(first_page as *mut _, addresses.end - first_page, libc::MS_ASYNC) };
    answer == 0 || std::io::Error::last_os_error().raw_os_error() != Some(libc::ENOMEM)
}

impl Lent {
    fn new(bytes: &ByteSet) -> Option<Lent> {
        let bounds = bytes.bounds();
        // The gaps between rows need not exist.
        (exists(bounds.clone()) || bytes.ranges().all(exists)).then(|| Lent { _opening: Opening::of(&bounds), bounds })
    }

    fn read(&self, addresses: Range<usize>) -> &[u8] {
        assert!(self.bounds.start <= addresses.start && addresses.end <= self.bounds.end);
        // SAFETY: the pages exist and are open. Only a host that breaks the rules writes to them meanwhile.
        unsafe { std::slice::from_raw_parts(addresses.start as *const u8, addresses.len()) }
    }

    /// For the target of a transfer.
    fn write(&mut self, addresses: Range<usize>) -> &mut [u8] {
        assert!(self.bounds.start <= addresses.start && addresses.end <= self.bounds.end);
        // SAFETY: as above, and the host has given them to be written.
        unsafe { std::slice::from_raw_parts_mut(addresses.start as *mut u8, addresses.len()) }
    }
}

/// A finding at the host's call that has enqueued a command.
fn report_at(moment: &Moment, sentence: String) {
    report(moment.label.finding(Kind::HostAccess, sentence));
}

//! Memory that the host must leave as it is: the source of a transfer until it has learnt of the end, and a mapping
//! for reading until it unmaps it.
//!
//! Commands may write there meanwhile. The digest is then compared before they start, and given up.

use std::hash::Hasher;
use std::ops::Range;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use rustc_hash::{FxHashMap, FxHasher};

use super::{Deliveries, Lent, report_at};
use crate::check::ByteSet;
use crate::runtime::observe::intervals::Intervals;
use crate::runtime::observe::order::{Knowledge, Moment};
use crate::runtime::observe::{ObservedCommand, Observer};
use crate::runtime::{HostView, PerProcess, lock};

/// Beyond this, of either kind, the oldest go unwatched.
const MOST_LOANS: usize = 1024;

pub struct Loans;

/// It stays locked while digests are compared, so that no thread of the host hears of an end before that is done.
static LEDGER: PerProcess<Mutex<Ledger>> = PerProcess::new(Mutex::default);

#[derive(Default)]
struct Ledger {
    sources: Intervals<Loan>,
    views: Intervals<Loan>,
    /// The mappings for writing, through which the host may change anything.
    writable: Intervals<u64>,
    /// The number of a source by its command, and that of a mapping by its id.
    of_command: FxHashMap<u64, u64>,
    of_view: FxHashMap<u64, u64>,
    version: u64,
}

struct Loan {
    /// That of the command or of the mapping.
    id: u64,
    moment: Arc<Moment>,
    bytes: ByteSet,
    digest: Option<u64>,
    /// No command that comes before it can be writing any more. For a mapping, the host knows that too.
    is_settled: bool,
}

/// `None` if the memory is gone.
fn digest(bytes: &ByteSet) -> Option<u64> {
    let (lent, mut hasher) = (Lent::new(bytes)?, FxHasher::default());
    bytes.ranges().for_each(|range| hasher.write(lent.read(range)));
    Some(hasher.finish())
}

/// Memory that waits for a delivery is going to change.
fn first_digest(bytes: &ByteSet) -> Option<u64> {
    if Deliveries::has_any_in(&bytes.bounds()) { None } else { digest(bytes) }
}

impl Loan {
    fn new(id: u64, moment: &Arc<Moment>, bytes: &ByteSet) -> Loan {
        Loan { id, moment: moment.clone(), bytes: bytes.clone(), digest: None, is_settled: false }
    }

    fn complain(&self, deed: &str) {
        let (command, size) = (self.moment.name(), self.bytes.bytes());
        let sentence = format!(
            "the host has {deed} the source of {command} ({size} bytes) before it knew that the command had ended. \
             Wait for its event first, or make it blocking"
        );
        report_at(&self.moment, sentence);
    }

    fn check_source(&mut self) {
        match self.digest.take().filter(|_| self.is_settled).map(|before| (before, digest(&self.bytes))) {
            Some((_, None)) => self.complain("freed"),
            Some((before, Some(now))) if before != now => self.complain("changed or freed"),
            _ => {}
        }
    }

    fn check_view(&mut self) {
        if self.digest.take().is_some_and(|before| digest(&self.bytes).is_some_and(|now| now != before)) {
            let sentence = format!(
                "the host has written through a mapping of {} bytes that is only for reading, so the device may never \
                 see that. Map it with CL_MAP_WRITE",
                self.bytes.bytes()
            );
            report_at(&self.moment, sentence);
        }
    }
}

impl Ledger {
    fn give_up(&mut self, addresses: &Range<usize>) {
        for number in self.sources.numbers_in(addresses) {
            self.sources.get_mut(number).into_iter().for_each(Loan::check_source);
        }
        for number in self.views.numbers_in(addresses) {
            self.views.get_mut(number).into_iter().for_each(Loan::check_view);
        }
    }

    fn source_of(&mut self, command: &ObservedCommand) -> Option<&mut Loan> {
        self.sources.get_mut(*self.of_command.get(&command.id)?)
    }

    fn add_view(&mut self, view: &HostView, moment: &Arc<Moment>) {
        let number = match view.is_for_writing {
            // Hosts that end free such memory before they unmap it, and no harm comes of that.
            false if view.is_borrowed => return,
            true => self.writable.insert(view.bytes.bounds(), view.id),
            false => self.views.insert(view.bytes.bounds(), Loan::new(view.id, moment, &view.bytes)),
        };
        self.of_view.insert(view.id, number);
        self.views.trim(MOST_LOANS).into_iter().for_each(|oldest| _ = self.of_view.remove(&oldest.id));
    }
}

impl Observer for Loans {
    fn command_enqueued(&self, command @ ObservedCommand { id, intent, .. }: &ObservedCommand) {
        let Some(moment) = &command.moment else { return };
        let ledger = &mut *lock(LEDGER.get());
        if let Some(bytes) = intent.source.as_ref().filter(|bytes| !command.is_blocking && !bytes.is_empty()) {
            // The host may fill the source later if it holds the command back.
            let digest = if moment.is_held_back() { None } else { first_digest(bytes) };
            let number = ledger.sources.insert(bytes.bounds(), Loan { digest, ..Loan::new(*id, moment, bytes) });
            ledger.of_command.insert(*id, number);
            ledger.sources.trim(MOST_LOANS);
        }
        intent.maps.iter().for_each(|view| ledger.add_view(view, moment));
        for view in intent.unmaps.iter().filter(|view| !view.is_for_writing) {
            let loan = ledger.of_view.remove(&view.id).and_then(|number| ledger.views.remove(number));
            loan.into_iter().for_each(|mut loan| loan.check_view());
        }
    }

    fn command_started(&self, command: &ObservedCommand) {
        let mut ledger = lock(LEDGER.get());
        if let Some(loan) = ledger.source_of(command) {
            loan.digest = loan.digest.or_else(|| first_digest(&loan.bytes));
            if Lent::new(&loan.bytes).is_none() {
                loan.digest = None;
                loan.complain("freed");
                command.is_abandoned.store(true, Ordering::Relaxed);
            }
        }
        command.intent.written().for_each(|addresses| ledger.give_up(addresses));
    }

    fn command_ended(&self, command: &ObservedCommand) {
        let ledger = &mut *lock(LEDGER.get());
        // These digests may have been taken while it was writing.
        for addresses in command.intent.written() {
            for loans in [&mut ledger.sources, &mut ledger.views] {
                for number in loans.numbers_in(addresses) {
                    loans.get_mut(number).into_iter().for_each(|loan| loan.digest = None);
                }
            }
        }
        ledger.source_of(command).into_iter().for_each(|loan| loan.is_settled = true);
    }

    fn command_retired(&self, command: &ObservedCommand, _: bool) {
        let mut ledger = lock(LEDGER.get());
        ledger.of_command.remove(&command.id);
        for view in command.intent.unmaps.iter().filter(|view| view.is_for_writing) {
            ledger.of_view.remove(&view.id).into_iter().for_each(|number| _ = ledger.writable.remove(number));
        }
    }

    fn host_learnt(&self, known: &Knowledge) {
        let ledger = &mut *lock(LEDGER.get());
        if known.version <= ledger.version {
            return;
        }
        ledger.version = known.version;
        ledger.sources.remove_where(|loan| known.has(&loan.moment)).iter_mut().for_each(Loan::check_source);
        let begun = ledger.views.iter().filter(|(_, loan)| !loan.is_settled && known.has(&loan.moment));
        for number in begun.map(|(number, _)| number).collect::<Vec<_>>() {
            let Some(loan) = ledger.views.get_mut(number) else { continue };
            let is_shared = ledger.writable.overlapping(&loan.bytes.bounds()).next().is_some();
            (loan.is_settled, loan.digest) = (true, if is_shared { None } else { first_digest(&loan.bytes) });
        }
    }

    fn host_told_of_destruction(&self) {
        lock(LEDGER.get()).sources.remove_where(|loan| loan.is_settled);
    }

    fn memory_released(&self, addresses: &Range<usize>) {
        let ledger = &mut *lock(LEDGER.get());
        ledger.sources.remove_in(addresses);
        let views = ledger.views.remove_in(addresses).into_iter().map(|loan| loan.id);
        views.chain(ledger.writable.remove_in(addresses)).for_each(|id| _ = ledger.of_view.remove(&id));
    }
}

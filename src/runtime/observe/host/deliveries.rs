//! Keeps what a transfer has read from the host until that has learnt of the end, as a GPU may. Meanwhile the target
//! holds the pattern of new memory. A command that uses the target gets the data delivered before it starts.

use std::ops::Range;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use super::{Lent, Replicas, report_at};
use crate::check::{ByteSet, Kind};
use crate::runtime::observe::intervals::Intervals;
use crate::runtime::observe::order::{Knowledge, Moment};
use crate::runtime::observe::{ObservedCommand, Observer};
use crate::runtime::{PerProcess, Staging, Testing, limits, lock, sanitizer};

/// Beyond these limits, a transfer writes its target at once.
const MOST_PARCELS: usize = 1024;
const MOST_BYTES: usize = 256 << 20;

pub struct Deliveries;

/// It stays locked during a delivery, so that no thread of the host hears of an end before that is done.
static DEPOT: PerProcess<Mutex<Depot>> = PerProcess::new(Mutex::default);

#[derive(Default)]
struct Depot {
    /// By their commands, which still run.
    filling: FxHashMap<u64, Parcel>,
    waiting: Intervals<Parcel>,
    bytes: usize,
    version: u64,
}

struct Parcel {
    moment: Arc<Moment>,
    target: ByteSet,
    staging: Arc<Staging>,
    /// A map of the same bytes has started while it was filling, so the pattern need not last.
    is_shared: bool,
}

fn is_checked() -> bool {
    Testing::get().checks.has(Kind::HostAccess)
}

fn complain(moment: &Moment, deed: &str, target: &ByteSet) {
    if is_checked() {
        let sentence = format!(
            "the host has {deed} the target of {} ({} bytes) before it knew that the command had ended. \
             Wait for its event first, or make it blocking",
            moment.name(),
            target.bytes()
        );
        report_at(moment, sentence);
    }
}

fn fill_with_pattern(bytes: &mut [u8]) {
    let mut length = bytes.len().min(4);
    bytes[..length].copy_from_slice(&limits::PATTERN.to_ne_bytes()[..length]);
    while length < bytes.len() {
        let more = length.min(bytes.len() - length);
        bytes.copy_within(..more, length);
        length += more;
    }
}

fn has_pattern(bytes: &[u8]) -> bool {
    let first = bytes.len().min(4);
    bytes[..first] == limits::PATTERN.to_ne_bytes()[..first] && bytes[first..] == bytes[..bytes.len() - first]
}

impl Depot {
    fn deliver(&mut self, Parcel { moment, target, staging, is_shared }: Parcel) {
        self.bytes -= target.bytes();
        let Some(mut lent) = Lent::new(&target) else { return complain(&moment, "freed", &target) };
        // If it has been freed, the data would damage the allocator's own.
        if is_checked() && !is_shared && !target.ranges().all(|range| has_pattern(lent.read(range))) {
            return complain(&moment, "changed or freed", &target);
        }
        // SAFETY: its transfer has ended.
        let mut rest = unsafe { staging.contents() };
        Replicas::start_writing(&target);
        for range in target.ranges() {
            let (piece, after) = rest.split_at(range.len());
            lent.write(range).copy_from_slice(piece);
            rest = after;
        }
        Replicas::end_writing(&target);
    }

    fn deliver_where(&mut self, is_due: impl Fn(&Parcel) -> bool) {
        self.waiting.remove_where(is_due).into_iter().for_each(|parcel| self.deliver(parcel));
    }
}

impl Deliveries {
    pub(super) fn has_any_in(addresses: &Range<usize>) -> bool {
        let meets = |parcel: &Parcel| parcel.target.first_common(&addresses.clone().into()).is_some();
        let depot = lock(DEPOT.get());
        depot.waiting.overlapping(addresses).next().is_some() || depot.filling.values().any(meets)
    }
}

impl Observer for Deliveries {
    fn command_started(&self, command: &ObservedCommand) {
        let mut depot = lock(DEPOT.get());
        for (addresses, _) in &command.intent.reach {
            depot.waiting.remove_in(addresses).into_iter().for_each(|parcel| depot.deliver(parcel));
        }
        if let Some(view) = &command.intent.maps {
            let met = depot.filling.values_mut().filter(|parcel| parcel.target.first_common(&view.bytes).is_some());
            met.for_each(|parcel| parcel.is_shared = true);
        }
        let target = command.intent.target.as_ref().filter(|target| !command.is_blocking && !target.is_empty());
        let (Some(target), Some(moment)) = (target, &command.moment) else { return };
        let Some(mut lent) = Lent::new(target) else {
            command.is_abandoned.store(is_checked(), Ordering::Relaxed);
            return complain(moment, "freed", target);
        };
        // A sanitizer names a host that looks too early, if it sees the transfer write.
        if !sanitizer::is_present()
            && depot.waiting.len() < MOST_PARCELS
            && depot.bytes + target.bytes() <= MOST_BYTES
            && let Some(staging) = command.work.divert()
        {
            target.ranges().for_each(|range| fill_with_pattern(lent.write(range)));
            depot.bytes += target.bytes();
            let parcel = Parcel { moment: moment.clone(), target: target.clone(), staging, is_shared: false };
            depot.filling.insert(command.id, parcel);
        }
    }

    fn command_ended(&self, command: &ObservedCommand) {
        let mut depot = lock(DEPOT.get());
        let Some(parcel) = depot.filling.remove(&command.id) else { return };
        // Of very many unordered commands, some count as known before their time.
        if parcel.is_shared || Knowledge::current().has(&parcel.moment) {
            return depot.deliver(parcel);
        }
        depot.waiting.insert(parcel.target.bounds(), parcel);
    }

    fn host_learnt(&self, known: &Knowledge) {
        let mut depot = lock(DEPOT.get());
        if known.version > depot.version {
            depot.version = known.version;
            depot.deliver_where(|parcel| known.has(&parcel.moment));
        }
    }

    fn host_told_of_destruction(&self) {
        lock(DEPOT.get()).deliver_where(|_| true);
    }

    fn memory_released(&self, addresses: &Range<usize>) {
        let mut depot = lock(DEPOT.get());
        depot.waiting.remove_in(addresses).into_iter().for_each(|parcel| depot.deliver(parcel));
    }
}

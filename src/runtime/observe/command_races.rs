//! Finds commands that touch the same memory in no promised order.
//!
//! A command that ends is compared with the footprints of those that have ended before it. Of two that are ordered the
//! first also ends first, so it is enough to ask whether the new one follows each that it conflicts with. A footprint
//! is kept until every command that is still to end must follow it, or until a later one stands for it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use rustc_hash::{FxHashMap, FxHashSet};

use super::intervals::Intervals;
use super::order::{Knowledge, Moment};
use super::reporter::report;
use super::{ObservedCommand, Observer};
use crate::check::{Finding, Holder, Kind, Relation, Sharing, Touch};
use crate::runtime::{PerProcess, lock};

/// Beyond these limits, for reads and for writes, the oldest footprints are forgotten.
const MOST_RECORDS: usize = 4096;
const MOST_RUNS: usize = 1 << 20;
/// So many reads of the same range are tried for one that a new read stands for.
const READS_TRIED: usize = 4;

pub struct CommandRaces;

static HISTORY: PerProcess<Mutex<History>> = PerProcess::new(Mutex::default);

#[derive(Default)]
struct History {
    reads: Records,
    writes: Records,
    /// What the host knew when it enqueued each command that is still to end.
    pending: BTreeMap<u64, Arc<Knowledge>>,
}

#[derive(Default)]
struct Records {
    /// By their bytes.
    all: Intervals<Arc<Record>>,
    /// For each device, the numbers of those whose objects may move to another, by the addresses of these.
    objects: BTreeMap<usize, Intervals<u64>>,
    /// The number there for each number in `all`.
    in_objects: FxHashMap<u64, u64>,
    runs: usize,
}

struct Record {
    command: u64,
    moment: Arc<Moment>,
    touch: Touch,
}

enum Clash {
    Bytes(Range<usize>),
    /// Different devices use one object, though not the same bytes of it.
    Object,
}

impl Observer for CommandRaces {
    fn command_enqueued(&self, command: &ObservedCommand) {
        if let Some(moment) = &command.moment {
            lock(HISTORY.get()).pending.insert(command.id, moment.known());
        }
    }

    fn command_touched(&self, command: &ObservedCommand, footprint: &[Touch]) {
        let is_atomic = |touch: &Touch| matches!(touch.holder, Holder::Svm(_, Sharing::Atomic));
        // Such kernels may hand data over while they run, by way of each other or of the host.
        let hands_over = command.work.kernel().is_some() && command.intent.has_atomic_svm;
        let Some(moment) = command.moment.as_ref().filter(|_| !hands_over) else { return };
        let touches = footprint.iter().filter(|touch| !touch.bytes.is_empty() && !is_atomic(touch));
        let records: Vec<_> = touches
            .map(|touch| Arc::new(Record { command: command.id, moment: moment.clone(), touch: touch.clone() }))
            .collect();

        let mut history = lock(HISTORY.get());
        let races: Vec<_> = records.iter().flat_map(|record| history.compare(record)).collect();
        records.into_iter().for_each(|record| history.keep(record));
        drop(history);
        let mut rivals = FxHashSet::default();
        let races = races.into_iter().filter(|([_, rival], _)| rivals.insert(rival.command));
        races.filter_map(|(records, clash)| finding(records, clash)).for_each(report);
    }

    fn command_retired(&self, command: &ObservedCommand, _: bool) {
        lock(HISTORY.get()).pending.remove(&command.id);
    }

    fn memory_released(&self, addresses: &Range<usize>) {
        let History { reads, writes, .. } = &mut *lock(HISTORY.get());
        for records in [reads, writes] {
            records.all.numbers_in(addresses).into_iter().for_each(|number| records.remove(number));
        }
    }
}

impl Records {
    fn insert(&mut self, record: Arc<Record>) {
        self.runs += record.touch.bytes.runs();
        let number = self.all.insert(record.touch.bytes.bounds(), record.clone());
        if let Some(whole) = record.moving_object() {
            let objects = self.objects.entry(record.moment.queue.device).or_default();
            self.in_objects.insert(number, objects.insert(whole.clone(), number));
        }
    }

    fn remove(&mut self, number: u64) {
        let Some(record) = self.all.remove(number) else { return };
        self.runs -= record.touch.bytes.runs();
        if let Some(number) = self.in_objects.remove(&number) {
            self.objects.entry(record.moment.queue.device).or_default().remove(number);
        }
    }

    /// Those that could clash with a record: near its bytes, or in its object on another device. Some may come twice.
    fn near(&self, new: &Record) -> Vec<(u64, &Arc<Record>)> {
        let elsewhere = self.objects.iter().filter(|&(&device, _)| device != new.moment.queue.device);
        let of_object = elsewhere.filter_map(|(_, objects)| Some(objects.overlapping(new.moving_object()?))).flatten();
        let of_object = of_object.filter_map(|(_, &number)| Some((number, self.all.get(number)?)));
        self.all.overlapping(&new.touch.bytes.bounds()).chain(of_object).collect()
    }
}

impl History {
    /// Gives the first race with a read and with a write, and forgets what is of no more use on the way.
    fn compare(&mut self, new: &Arc<Record>) -> Vec<([Arc<Record>; 2], Clash)> {
        let writes = new.touch.mode.writes();
        let is_past = |old: &Record| self.pending.first_key_value().is_some_and(|(_, known)| known.has(&old.moment));
        let mut races = Vec::new();
        for records in [&mut self.writes].into_iter().chain(writes.then_some(&mut self.reads)) {
            let (mut useless, mut race) = (Vec::new(), None);
            for (number, old) in records.near(new) {
                if !new.moment.follows(&old.moment) {
                    race = race.or_else(|| Some(([new.clone(), old.clone()], new.clash(old)?)));
                } else if is_past(old) || new.stands_for(old) {
                    useless.push(number);
                }
            }
            useless.into_iter().for_each(|number| records.remove(number));
            races.extend(race);
        }
        races
    }

    fn keep(&mut self, new: Arc<Record>) {
        let bounds = new.touch.bytes.bounds();
        let records = if new.touch.mode.writes() { &mut self.writes } else { &mut self.reads };
        let is_replaced = |old: &Record| new.moment.follows(&old.moment) && new.stands_for(old);
        let replaced = records.all.alike(&bounds).take(READS_TRIED).find(|(_, old)| is_replaced(old));
        replaced.map(|(number, _)| number).into_iter().for_each(|number| records.remove(number));
        records.insert(new);

        let known = self.pending.first_key_value().map(|(_, known)| known);
        loop {
            let is_full = records.all.len() > MOST_RECORDS || records.runs > MOST_RUNS;
            let goes = |(_, old): &(u64, &Arc<Record>)| is_full || known.is_some_and(|known| known.has(&old.moment));
            let Some((oldest, _)) = records.all.iter().next().filter(goes) else { return };
            records.remove(oldest);
        }
    }
}

impl Record {
    /// The addresses of its object, if that may move to another device as a whole.
    fn moving_object(&self) -> Option<&Range<usize>> {
        self.touch.holder.migrating().filter(|_| self.moment.queue.has_other_devices)
    }

    /// Whether all that would race with an earlier record races with this one too.
    fn stands_for(&self, old: &Record) -> bool {
        let (own, its) = (&self.touch, &old.touch);
        let is_as_strong = own.mode == its.mode || own.mode.conflicts_with(own.mode);
        is_as_strong && own.bytes.covers(&its.bytes) && (own.is_exact || (!its.is_exact && own.bytes == its.bytes))
    }

    /// For records that are near each other.
    fn clash(&self, other: &Record) -> Option<Clash> {
        let (own, its) = (&self.touch, &other.touch);
        let is_sure = |a: &Touch, b: &Touch| a.is_exact && (b.is_exact || a.bytes.covers(&b.bytes));
        let may_meet = own.mode.conflicts_with(its.mode) && (is_sure(own, its) || is_sure(its, own));
        let common = may_meet.then(|| own.bytes.first_common(&its.bytes)).flatten();
        let both_migrate = own.holder.migrating().is_some() && its.holder.migrating().is_some();
        let spans_devices =
            self.moment.queue.has_other_devices && self.moment.queue.device != other.moment.queue.device;
        common.map(Clash::Bytes).or((both_migrate && spans_devices).then_some(Clash::Object))
    }
}

/// It speaks of the command that was enqueued later, whichever has ended first.
fn finding(mut records: [Arc<Record>; 2], clash: Clash) -> Option<Finding> {
    records.sort_by_key(|record| record.command);
    let [first, second] = &records;
    let address = |record: &Record| match &clash {
        Clash::Bytes(common) => common.start,
        Clash::Object => record.touch.bytes.bounds().start,
    };
    if records.iter().any(|record| record.touch.ignores(Kind::CommandRace, address(record))) {
        return None;
    }
    // A kernel has a name for the memory.
    let named =
        if second.touch.source.is_none() && first.touch.source.is_some() { &first.touch } else { &second.touch };
    let (memory, part, reason) = match &clash {
        Clash::Bytes(common) if first.touch.is_exact && second.touch.is_exact => (named.name_bytes(common), "", ""),
        Clash::Bytes(_) => (named.name_holder(), "", ""),
        Clash::Object => (named.name_holder(), "a part of ", ". It moves between devices as a whole"),
    };
    let (earlier, [its_verb, verb]) =
        (first.moment.label.name(), records.each_ref().map(|record| record.touch.mode.verb()));
    let is_one_replay = first.moment.is_in_replay_with(&second.moment);
    // Only a whole command buffer has an event and a wait list.
    let [cause, waiter] = records.each_ref().map(|record| match &record.moment.label {
        label if label.replay.is_some() && !is_one_replay => "the command buffer".to_owned(),
        label => label.name(),
    });
    let (cause, waiter) = if cause == waiter { ("the earlier one", "the later") } else { (&*cause, &*waiter) };
    let link = if is_one_replay { "sync point" } else { "event" };
    let sentence = format!(
        "{} {verb} {part}{memory}, which {} {its_verb}, and nothing orders them{reason}. \
         The {link} of {cause} is missing from the wait list of {waiter}",
        second.moment.name(),
        first.moment.name(),
    );

    let finding = second.moment.label.finding_at(Kind::CommandRace, &second.touch, address(second), sentence);
    let mut finding = first.touch.as_other(finding, address(first), format!("the other access is here, in {earlier}"));
    finding.notes.extend(first.moment.label.notes(if first.touch.source.is_some() {
        Relation::Host
    } else {
        Relation::Other
    }));
    Some(Finding { kernel: finding.kernel.take().or_else(|| first.moment.label.kernel.clone()), ..finding })
}

//! Finds SVM or USM that is freed while a command may still be using it. Unlike the release of a buffer, `clSVMFree`
//! and `clMemFreeINTEL` do not wait. Also finds the copies and fills that use it afterwards.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use crate::check::{Finding, Holder, Kind, Relation, Sharing};
use crate::runtime::observe::order::{Knowledge, Moment};
use crate::runtime::observe::reporter::report;
use crate::runtime::observe::{ObservedCommand, Observer};
use crate::runtime::{Caller, PerProcess, lock};

/// For each allocation, so many of the latest users are kept that no later one follows.
const MOST_USERS: usize = 8;

pub struct Frees;

/// By the first address of the allocation.
static USERS: PerProcess<Mutex<FxHashMap<usize, Vec<Arc<Moment>>>>> = PerProcess::new(Mutex::default);

/// The freed allocations whose addresses nothing else can have yet, by their first addresses.
static FREED: PerProcess<Mutex<BTreeMap<usize, Freed>>> = PerProcess::new(Mutex::default);

#[derive(Clone)]
struct Freed {
    addresses: Range<usize>,
    sharing: Sharing,
    caller: Caller,
}

fn check_use(moment: &Moment, address: usize) {
    let nearest = lock(FREED.get()).range(..=address).next_back().map(|(_, freed)| freed.clone());
    let Some(Freed { addresses, sharing, caller }) = nearest.filter(|freed| freed.addresses.contains(&address)) else {
        return;
    };
    let sentence = format!("{} uses {} ({} bytes) that has been freed", moment.name(), sharing.noun(), addresses.len());
    let mut finding = moment.label.finding(Kind::HostAccess, sentence);
    finding.notes.extend(caller.notes(Relation::Other, "it was freed"));
    report(finding);
}

impl Observer for Frees {
    fn command_enqueued(&self, command: &ObservedCommand) {
        let Some(moment) = &command.moment else { return };
        let touches = command.intent.touches.iter().filter(|touch| !touch.bytes.is_empty());
        touches.for_each(|touch| check_use(moment, touch.bytes.bounds().start));
        for &start in &command.intent.svm {
            let mut all = lock(USERS.get());
            let users = all.entry(start).or_default();
            users.retain(|earlier| !moment.follows(earlier));
            users.insert(0, moment.clone());
            users.truncate(MOST_USERS);
        }
    }

    fn host_frees_svm(&self, allocation: &Holder, caller: Option<&Caller>) {
        let Holder::Svm(addresses, sharing) = allocation else { return };
        let freed =
            Freed { addresses: addresses.clone(), sharing: *sharing, caller: caller.cloned().unwrap_or_default() };
        lock(FREED.get()).insert(addresses.start, freed);
        let (users, known) = (lock(USERS.get()).remove(&addresses.start), Knowledge::current());
        let (Some(user), Some(caller)) = (users.into_iter().flatten().find(|user| !known.has(user)), caller) else {
            return;
        };
        let remedy = if sharing.is_svm() { "clEnqueueSVMFree" } else { "clMemBlockingFreeINTEL" };
        let sentence = format!(
            "the host frees {} ({} bytes) that {} may still be using. Wait for its event first, or use {remedy}",
            sharing.noun(),
            addresses.len(),
            user.name()
        );
        let mut notes = caller.outer_notes();
        notes.extend(user.label.notes(Relation::Other));
        let kernel = user.label.kernel.clone();
        report(Finding { kernel, notes, ..Finding::new(Kind::HostAccess, caller.place(), sentence) });
    }

    fn memory_released(&self, addresses: &Range<usize>) {
        lock(USERS.get()).remove(&addresses.start);
        lock(FREED.get()).remove(&addresses.start);
    }
}

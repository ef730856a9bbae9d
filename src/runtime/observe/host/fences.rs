//! Opens the fences around mappings, coarse-grained SVM and device USM to those who have a right: a command while it
//! runs, and the host from when it has learnt that a map has ended until it unmaps.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use crate::check::{Finding, Kind};
use crate::runtime::observe::order::{Knowledge, Moment};
use crate::runtime::observe::reporter::report;
use crate::runtime::observe::{ObservedCommand, Observer};
use crate::runtime::os::{Fence, Fenced, Opening, Trespass};
use crate::runtime::{HostView, PerProcess, Testing, lock};

/// Beyond this, the oldest maps open before the host has waited for them.
const MOST_AWAITED: usize = 1024;

pub struct Fences;

static RIGHTS: PerProcess<Mutex<Rights>> = PerProcess::new(Mutex::default);

#[derive(Default)]
struct Rights {
    of_commands: FxHashMap<u64, Opening>,
    /// The maps whose end the host has not learnt of, from the oldest on.
    awaited: VecDeque<(Arc<Moment>, Arc<HostView>)>,
}

fn grant(view: &HostView) {
    lock(&view.opening).iter_mut().for_each(|opening| opening.extend(&view.bytes.bounds()));
}

fn revoke(command: &ObservedCommand) {
    command.intent.unmaps.iter().for_each(|view| *lock(&view.opening) = None);
}

impl Observer for Fences {
    fn command_enqueued(&self, command: &ObservedCommand) {
        report_trespasses();
        for view in command.intent.maps.iter().chain(&command.intent.unmaps) {
            Fence::within(&view.bytes.bounds()).iter().for_each(|fence| fence.blame(None, command.caller.clone()));
        }
        if let (Some(view), Some(moment)) = (&command.intent.maps, &command.moment) {
            let awaited = &mut lock(RIGHTS.get()).awaited;
            awaited.push_back((moment.clone(), view.clone()));
            awaited.drain(..awaited.len().saturating_sub(MOST_AWAITED)).for_each(|(_, oldest)| grant(&oldest));
        }
        // The host may go on using a mapping whose unmap it holds back.
        if !command.moment.as_ref().is_some_and(|moment| moment.is_held_back()) {
            revoke(command);
        }
    }

    fn command_started(&self, command: &ObservedCommand) {
        let mut opening = Opening::default();
        command.intent.reach.iter().for_each(|(addresses, _)| opening.extend(addresses));
        // Only a launch with checks knows whether it follows stored pointers.
        if command.work.kernel().is_some_and(|kernel| !kernel.is_checked) {
            opening.extend(&(0..usize::MAX));
        }
        lock(RIGHTS.get()).of_commands.insert(command.id, opening);
    }

    fn command_retired(&self, command: &ObservedCommand, _: bool) {
        revoke(command);
        lock(RIGHTS.get()).of_commands.remove(&command.id);
    }

    fn host_learnt(&self, known: &Knowledge) {
        report_trespasses();
        lock(RIGHTS.get()).awaited.retain(|(moment, view)| known.has(moment).then(|| grant(view)).is_none());
    }

    fn memory_released(&self, _: &Range<usize>) {
        report_trespasses();
    }

    fn host_paused(&self) {
        report_trespasses();
    }
}

fn report_trespasses() {
    for Trespass { contents, offset, size, caller } in Fence::trespasses() {
        let sentence = match contents {
            Fenced::Svm => format!(
                "the host has touched byte {offset} of this coarse-grained SVM ({size} bytes) while it was not mapped. \
                 Call clEnqueueSVMMap, and wait for it, first"
            ),
            Fenced::FreedSvm => {
                format!("the host has touched byte {offset} of this SVM ({size} bytes) after freeing it")
            }
            Fenced::DeviceUsm => format!(
                "the host has touched byte {offset} of this device USM ({size} bytes), which only commands can reach. \
                 Copy it with clEnqueueMemcpyINTEL, or use a shared allocation"
            ),
            Fenced::FreedUsm => {
                format!("the host has touched byte {offset} of this device USM ({size} bytes) after freeing it")
            }
            Fenced::Mapping => format!(
                "the host has touched byte {offset} of this memory object ({size} bytes) through a mapping that it \
                 had unmapped, whose map it had not waited for, or that does not reach so far"
            ),
        };
        // Device USM is shut without the check too, since the access would crash beside a card.
        let kind = if Testing::get().checks.has(Kind::HostAccess) { Kind::HostAccess } else { Kind::Fault };
        report(Finding { notes: caller.outer_notes(), ..Finding::new(kind, caller.place(), sentence) });
    }
}

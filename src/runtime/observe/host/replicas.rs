//! Finds what the host writes to the memory of a `CL_MEM_USE_HOST_PTR` object without handing it over.
//!
//! Under a profile the device has a copy of such an object. A third copy holds the host's bytes as they were when a
//! command last wrote them on either side. The host may reuse its memory, so a difference is a finding only once a
//! command reads it.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use opencl_sys as cl;

use super::Lent;
use crate::check::{ByteSet, Kind, Touch};
use crate::runtime::observe::intervals::Intervals;
use crate::runtime::observe::order::Moment;
use crate::runtime::observe::reporter::report;
use crate::runtime::observe::{ObservedCommand, Observer};
use crate::runtime::{Intent, PerProcess, lock};

const LARGEST_WATCHED: usize = 256 << 20;
/// A larger object is compared at its first launches and then ever more rarely, since each may use little of it.
const LARGEST_ALWAYS_COMPARED: usize = 256 << 10;
const FIRST_LAUNCHES: u64 = 16;

pub struct Replicas;

static INDEX: PerProcess<Mutex<Index>> = PerProcess::new(Mutex::default);

#[derive(Default)]
struct Index {
    /// Each with its number in the other.
    on_device: Intervals<(Arc<Replica>, u64)>,
    on_host: Intervals<Arc<Replica>>,
}

struct Replica {
    device: Range<usize>,
    host: usize,
    state: Mutex<State>,
}

struct State {
    agreed: Vec<u8>,
    launches: u64,
    /// How many of the driver's copies to the host's memory are under way.
    writers: usize,
}

impl Replica {
    /// The offsets of those bytes that lie in it, if it starts at `start`.
    fn offsets(&self, ranges: impl Iterator<Item = Range<usize>>, start: usize) -> impl Iterator<Item = Range<usize>> {
        let end = start + self.device.len();
        let inside =
            ranges.map(move |range| range.start.clamp(start, end) - start..range.end.clamp(start, end) - start);
        inside.filter(|offsets| !offsets.is_empty())
    }

    fn lent(&self) -> Option<Lent> {
        Lent::new(&(self.host..self.host + self.device.len()).into())
    }

    fn agree(&self, bytes: &ByteSet, start: usize) {
        let (Some(lent), mut state) = (self.lent(), lock(&self.state)) else { return };
        for offsets in self.offsets(bytes.ranges(), start) {
            state.agreed[offsets.clone()]
                .copy_from_slice(lent.read(self.host + offsets.start..self.host + offsets.end));
        }
    }

    /// The first of some addresses of the device whose byte the host has changed. If its memory is gone, all count.
    fn first_change(&self, ranges: impl Iterator<Item = Range<usize>>) -> Option<usize> {
        let (lent, state) = (self.lent(), lock(&self.state));
        let changed = self.offsets(ranges, self.device.start).filter(|_| state.writers == 0).find_map(|offsets| {
            let Some(lent) = &lent else { return Some(offsets.start) };
            let (now, before) =
                (lent.read(self.host + offsets.start..self.host + offsets.end), &state.agreed[offsets.clone()]);
            (now != before)
                .then(|| now.iter().zip(before).position(|(now, before)| now != before))?
                .map(|at| offsets.start + at)
        });
        changed.map(|offset| self.device.start + offset)
    }
}

impl Replicas {
    fn on_device(addresses: &Range<usize>) -> Vec<Arc<Replica>> {
        lock(INDEX.get()).on_device.overlapping(addresses).map(|(_, (replica, _))| replica.clone()).collect()
    }

    fn on_host(addresses: &Range<usize>) -> Vec<Arc<Replica>> {
        lock(INDEX.get()).on_host.overlapping(addresses).map(|(_, replica)| replica.clone()).collect()
    }

    /// The driver is going to write the host's memory, while a command of another queue may be comparing it.
    pub(super) fn start_writing(bytes: &ByteSet) {
        Replicas::on_host(&bytes.bounds()).iter().for_each(|replica| lock(&replica.state).writers += 1);
    }

    pub(super) fn end_writing(bytes: &ByteSet) {
        for replica in Replicas::on_host(&bytes.bounds()) {
            replica.agree(bytes, replica.host);
            let writers = &mut lock(&replica.state).writers;
            *writers = writers.saturating_sub(1);
        }
    }
}

/// The host's memory that a command may write.
fn written_on_host(intent: &Intent) -> Option<&ByteSet> {
    intent.maps.as_ref().map(|view| &view.bytes).or(intent.target.as_ref())
}

impl Observer for Replicas {
    fn memory_replicated(&self, device: &Range<usize>, host: usize) {
        let on_host = host..host + device.len();
        let Some(lent) = Lent::new(&on_host.clone().into()).filter(|_| device.len() <= LARGEST_WATCHED) else { return };
        let state = Mutex::new(State { agreed: lent.read(on_host.clone()).to_vec(), launches: 0, writers: 0 });
        let (replica, mut index) = (Arc::new(Replica { device: device.clone(), host, state }), lock(INDEX.get()));
        let number = index.on_host.insert(on_host, replica.clone());
        index.on_device.insert(device.clone(), (replica, number));
    }

    fn wants_trace(&self, addresses: &Range<usize>) -> bool {
        Replicas::on_device(addresses).iter().any(|replica| {
            let mut state = lock(&replica.state);
            state.launches += 1;
            let is_due = state.launches <= FIRST_LAUNCHES || state.launches.is_power_of_two();
            drop(state);
            (is_due || addresses.len() <= LARGEST_ALWAYS_COMPARED)
                && replica.first_change(std::iter::once(addresses.clone())).is_some()
        })
    }

    fn command_started(&self, command: &ObservedCommand) {
        written_on_host(&command.intent).into_iter().for_each(Replicas::start_writing);
    }

    fn command_touched(&self, command: &ObservedCommand, footprint: &[Touch]) {
        let Some(moment) = command.moment.as_ref().filter(|_| lock(INDEX.get()).on_device.len() > 0) else { return };
        // What goes back to the host replaces its changes, and a migration uses nothing.
        let intent = &command.intent;
        let uses =
            intent.target.is_none() && intent.maps.is_none() && command.kind != cl::CL_COMMAND_MIGRATE_MEM_OBJECTS;
        let exact = || footprint.iter().filter(|touch| touch.is_exact);
        for touch in exact().filter(|touch| uses && !touch.mode.writes()) {
            let replicas = Replicas::on_device(&touch.bytes.bounds());
            let change = replicas.iter().find_map(|replica| replica.first_change(touch.bytes.ranges()));
            change.into_iter().for_each(|address| complain(moment, touch, address));
        }
        for Touch { bytes, .. } in exact().filter(|touch| touch.mode.writes()) {
            Replicas::on_device(&bytes.bounds()).iter().for_each(|replica| replica.agree(bytes, replica.device.start));
        }
        written_on_host(intent).into_iter().for_each(Replicas::end_writing);
    }

    fn memory_released(&self, addresses: &Range<usize>) {
        let index = &mut *lock(INDEX.get());
        index.on_device.remove_in(addresses).into_iter().for_each(|(_, number)| _ = index.on_host.remove(number));
    }
}

fn complain(moment: &Moment, touch: &Touch, address: usize) {
    let sentence = format!(
        "{} reads {}, which the host has changed or freed in the memory of CL_MEM_USE_HOST_PTR without a map for writing, \
         so the device may have the old value. Map it first, and unmap it afterwards",
        moment.label.name(),
        touch.name_bytes(&(address..address + 1))
    );
    if !touch.ignores(Kind::HostAccess, address) {
        report(moment.label.finding_at(Kind::HostAccess, touch, address, sentence));
    }
}

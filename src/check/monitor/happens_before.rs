//! What releases and acquires order.
//!
//! An access comes before another if it was released at some time, by its work-item or after a barrier by any of its
//! group, and the other's work-item, or before a barrier any of its group, acquired at a later time. Some chain of
//! atomic objects must link the two as well. The order of its links is not looked at, so each costs constant time.

use rustc_hash::FxHashMap;

use crate::check::shadow::cell::AccessRecord;

/// Times of the monitor's own clock, each after a position that only grows.
#[derive(Default)]
struct History<P>(Vec<(P, u64)>);

impl<P: Ord + Copy> History<P> {
    fn note_first(&mut self, position: P, time: u64) {
        if self.0.last().is_none_or(|&(last, _)| last < position) {
            self.0.push((position, time));
        }
    }

    fn first_after(&self, position: P) -> Option<u64> {
        self.0.get(self.0.partition_point(|&(known, _)| known <= position)).map(|&(_, time)| time)
    }

    fn note_last(&mut self, position: P, time: u64) {
        self.0.pop_if(|(last, _)| *last >= position);
        self.0.push((position, time));
    }

    fn last_before(&self, position: P) -> Option<u64> {
        self.0[..self.0.partition_point(|&(known, _)| known < position)].last().map(|&(_, time)| time)
    }
}

#[derive(Default)]
struct ItemHistory {
    /// By epoch and tick, for global and for local memory.
    releases: [History<(u64, u64)>; 2],
    acquired: u64,
}

#[derive(Default)]
struct GroupHistory {
    /// By epoch.
    releases: [History<u64>; 2],
    /// By the count of barriers.
    acquires: History<u64>,
}

/// Who has used which atomic objects, as disjoint sets.
#[derive(Default)]
struct DisjointSets(FxHashMap<Participant, Participant>);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Participant {
    /// Its work-items can pass on through barriers what one of them has acquired.
    Group(u64),
    Item(u64, u64),
    /// By its address in words of 64 bits.
    Atomic(u64),
}

impl DisjointSets {
    fn leader(&mut self, mut participant: Participant) -> Participant {
        while let Some(&next) = self.0.get(&participant) {
            let further = self.0.get(&next).copied().unwrap_or(next);
            self.0.insert(std::mem::replace(&mut participant, further), further);
        }
        participant
    }

    fn link(&mut self, user: Participant, address: u64) {
        let (user, object) = (self.leader(user), self.leader(Participant::Atomic(address / 8)));
        if user != object {
            self.0.insert(user, object);
        }
    }
}

#[derive(Default)]
pub struct HappensBefore {
    has_barriers: bool,
    time: u64,
    items: FxHashMap<(u64, u64), ItemHistory>,
    groups: FxHashMap<u64, GroupHistory>,
    links: DisjointSets,
}

impl HappensBefore {
    pub fn new(has_barriers: bool) -> HappensBefore {
        HappensBefore { has_barriers, ..HappensBefore::default() }
    }

    fn participant(&self, record: AccessRecord) -> Participant {
        if self.has_barriers { Participant::Group(record.group) } else { Participant::Item(record.group, record.item) }
    }

    /// Releases all that came before the record's time, through the atomic object at an address.
    pub fn release(&mut self, until: AccessRecord, is_local: bool, address: u64) {
        self.time += 1;
        self.links.link(self.participant(until), address);
        let item = self.items.entry((until.group, until.item)).or_default();
        item.releases[usize::from(is_local)].note_first((until.epoch, until.tick), self.time);
        self.groups.entry(until.group).or_default().releases[usize::from(is_local)].note_first(until.epoch, self.time);
    }

    pub fn acquire(&mut self, own: AccessRecord, barriers: u64, address: u64) {
        self.time += 1;
        self.links.link(self.participant(own), address);
        self.items.entry((own.group, own.item)).or_default().acquired = self.time;
        self.groups.entry(own.group).or_default().acquires.note_last(barriers, self.time);
    }

    pub fn holds(&mut self, earlier: AccessRecord, own: AccessRecord, barriers: u64, is_local: bool) -> bool {
        if self.links.leader(self.participant(earlier)) != self.links.leader(self.participant(own)) {
            return false;
        }
        let (item, group) =
            (|of: AccessRecord| self.items.get(&(of.group, of.item)), |of: AccessRecord| self.groups.get(&of.group));
        let by_item = item(earlier)
            .and_then(|item| item.releases[usize::from(is_local)].first_after((earlier.epoch, earlier.tick)));
        let by_group =
            group(earlier).and_then(|group| group.releases[usize::from(is_local)].first_after(earlier.epoch));
        let acquired =
            item(own).map(|item| item.acquired).max(group(own).and_then(|group| group.acquires.last_before(barriers)));
        by_item.into_iter().chain(by_group).any(|released| Some(released) < acquired)
    }
}

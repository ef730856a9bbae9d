//! What releases and acquires order.
//!
//! An access comes before another if it was released at some time, by its work-item or after a barrier by any of its
//! group, and the other's work-item, or before a barrier any of its group, acquired at a later time. Some chain of
//! atomic objects must link the two as well. The order of its links is not looked at, so each costs constant time.

use rustc_hash::FxHashMap;

use crate::check::cell::Record;

/// Times of the observer's own clock, each after a position that only grows.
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
struct Item {
    /// By epoch and tick, for global and for local memory.
    releases: [History<(u64, u64)>; 2],
    acquired: u64,
}

#[derive(Default)]
struct Group {
    /// By epoch.
    releases: [History<u64>; 2],
    /// By the count of barriers.
    acquires: History<u64>,
}

/// Who has used which atomic objects, as disjoint sets.
#[derive(Default)]
struct Links(FxHashMap<Party, Party>);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Party {
    /// Its work-items can pass on through barriers what one of them has acquired.
    Group(u64),
    Item(u64, u64),
    /// By its address in words of 64 bits.
    Allocation(u64),
}

impl Links {
    fn head(&mut self, mut party: Party) -> Party {
        while let Some(&next) = self.0.get(&party) {
            let further = self.0.get(&next).copied().unwrap_or(next);
            self.0.insert(std::mem::replace(&mut party, further), further);
        }
        party
    }

    fn link(&mut self, user: Party, address: u64) {
        let (user, object) = (self.head(user), self.head(Party::Allocation(address / 8)));
        if user != object {
            self.0.insert(user, object);
        }
    }
}

#[derive(Default)]
pub struct HappensBefore {
    has_barriers: bool,
    time: u64,
    items: FxHashMap<(u64, u64), Item>,
    groups: FxHashMap<u64, Group>,
    links: Links,
}

impl HappensBefore {
    pub fn new(has_barriers: bool) -> HappensBefore {
        HappensBefore { has_barriers, ..HappensBefore::default() }
    }

    fn party(&self, record: Record) -> Party {
        if self.has_barriers { Party::Group(record.group) } else { Party::Item(record.group, record.item) }
    }

    /// Releases all that came before the record's time, through the atomic object at an address.
    pub fn release(&mut self, until: Record, is_local: bool, address: u64) {
        self.time += 1;
        self.links.link(self.party(until), address);
        let item = self.items.entry((until.group, until.item)).or_default();
        item.releases[usize::from(is_local)].note_first((until.epoch, until.tick), self.time);
        self.groups.entry(until.group).or_default().releases[usize::from(is_local)].note_first(until.epoch, self.time);
    }

    pub fn acquire(&mut self, own: Record, barriers: u64, address: u64) {
        self.time += 1;
        self.links.link(self.party(own), address);
        self.items.entry((own.group, own.item)).or_default().acquired = self.time;
        self.groups.entry(own.group).or_default().acquires.note_last(barriers, self.time);
    }

    pub fn holds(&mut self, earlier: Record, own: Record, barriers: u64, is_local: bool) -> bool {
        if self.links.head(self.party(earlier)) != self.links.head(self.party(own)) {
            return false;
        }
        let (item, group) =
            (|of: Record| self.items.get(&(of.group, of.item)), |of: Record| self.groups.get(&of.group));
        let by_item = item(earlier)
            .and_then(|item| item.releases[usize::from(is_local)].first_after((earlier.epoch, earlier.tick)));
        let by_group =
            group(earlier).and_then(|group| group.releases[usize::from(is_local)].first_after(earlier.epoch));
        let acquired =
            item(own).map(|item| item.acquired).max(group(own).and_then(|group| group.acquires.last_before(barriers)));
        by_item.into_iter().chain(by_group).any(|released| Some(released) < acquired)
    }
}

//! What releases and acquires order.
//!
//! An access comes before another if it was released at some time, by its work-item or after a barrier by any of its
//! group, and the other's work-item, or before a barrier any of its group, acquired at a later time. That asks
//! nothing about which atomic object they used, so it holds for every chain of them, at a constant cost for each.

use rustc_hash::FxHashMap;

use crate::jit::check::cell::{LAST_TICK, Record};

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

#[derive(Default)]
pub struct Order {
    time: u64,
    items: FxHashMap<(u64, u64), Item>,
    groups: FxHashMap<u64, Group>,
}

impl Order {
    /// Releases all that came before the record's time.
    pub fn release(&mut self, until: Record, is_local: bool) {
        self.time += 1;
        // The last tick has no end, so a release in it covers it.
        let tick = if until.tick == LAST_TICK { LAST_TICK + 1 } else { until.tick };
        let item = self.items.entry((until.group, until.item)).or_default();
        item.releases[usize::from(is_local)].note_first((until.epoch, tick), self.time);
        self.groups.entry(until.group).or_default().releases[usize::from(is_local)].note_first(until.epoch, self.time);
    }

    pub fn acquire(&mut self, own: Record, barriers: u64) {
        self.time += 1;
        self.items.entry((own.group, own.item)).or_default().acquired = self.time;
        self.groups.entry(own.group).or_default().acquires.note_last(barriers, self.time);
    }

    pub fn holds(&self, earlier: Record, own: Record, barriers: u64, is_local: bool) -> bool {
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

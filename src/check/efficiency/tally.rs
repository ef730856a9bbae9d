//! One thread's counts for one launch.
//!
//! Most requests of a site repeat one pattern at other addresses, so the cost of each recent pattern is remembered.

use super::geometry::{MOST_LANES, MemoryGeometry, Request};

/// The most patterns that are remembered.
const MOST_PATTERNS: usize = 256;
/// Where the first lane of a pattern is taken to be, with room on both sides.
const MIDDLE: u32 = 1 << 31;
/// Leaves room for the widest access below 2^32, and keeps the place in a sector and in the banks.
const LAST_START: u32 = u32::MAX - (1 << 16);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SiteKind {
    /// It has no addresses.
    #[default]
    Lanes,
    GlobalLoad,
    GlobalStore,
    LocalLoad,
    LocalStore,
    Atomic,
}

/// A probe, as a launch counts it.
#[derive(Clone, Copy, Default)]
pub struct Counter {
    pub kind: SiteKind,
    pub bytes: u32,
    /// How far its buffer starts from a sector's start. A GPU would have a copy that is aligned.
    pub skew: u32,
    pub requests: u64,
    pub lanes: u64,
    /// Sectors, the least sectors and bytes; or passes and conflicts; or collisions.
    pub costs: [u64; 3],
}

#[derive(Clone, Copy)]
struct Pattern {
    /// What the access is, its live lanes, and where the first lane lies in its sector or word.
    key: (SiteKind, u32, u64, u32),
    /// Of each lane from the first.
    distances: [u32; MOST_LANES],
    costs: [u32; 3],
}

pub struct Tally {
    geometry: MemoryGeometry,
    pub sub_group_size: usize,
    pub counters: Vec<Counter>,
    patterns: Vec<Pattern>,
    /// How many sub-groups are taking turns at a wait. Their lanes then run alone, which says nothing about a GPU.
    turns: u32,
    pub has_gaps: bool,
}

impl Tally {
    pub fn new(geometry: MemoryGeometry, sub_group_size: usize, counters: Vec<Counter>) -> Tally {
        let none = Pattern { key: Default::default(), distances: [0; MOST_LANES], costs: [0; 3] };
        let patterns = vec![none; (8 * counters.len()).next_power_of_two().min(MOST_PATTERNS)];
        Tally { geometry, sub_group_size, counters, patterns, turns: 0, has_gaps: false }
    }

    pub fn begin_turns(&mut self) {
        self.turns += 1;
    }

    pub fn end_turns(&mut self) {
        self.turns = self.turns.saturating_sub(1);
    }

    /// Gives the site's counter, unless the request is left out.
    pub fn count_lanes(&mut self, site: usize, live: u64) -> Option<&mut Counter> {
        self.has_gaps |= self.turns > 0;
        let counter = self.counters.get_mut(site).filter(|_| self.turns == 0)?;
        counter.requests += 1;
        counter.lanes += u64::from(live.count_ones());
        Some(counter)
    }

    /// `addresses` has the low bits of each lane's. Those of an idle lane mean nothing.
    pub fn count_request(&mut self, site: usize, live: u64, addresses: &[u32]) {
        let Some(&mut Counter { kind, bytes, skew, .. }) = self.count_lanes(site, live) else { return };
        let period = match kind {
            SiteKind::GlobalLoad | SiteKind::GlobalStore => self.geometry.sector_size,
            SiteKind::LocalLoad | SiteKind::LocalStore => self.geometry.bank_width,
            SiteKind::Lanes | SiteKind::Atomic => 1,
        };
        let first = addresses[live.trailing_zeros() as usize];
        let phase = first.wrapping_sub(skew) & (period - 1);
        let slot = (8 * site + phase as usize / 4) & (self.patterns.len() - 1);
        let (pattern, key) = (&mut self.patterns[slot], (kind, bytes, live, phase));
        let distances = &mut pattern.distances[..addresses.len()];
        let mut changes = 0;
        for (distance, address) in distances.iter_mut().zip(addresses) {
            changes |= std::mem::replace(distance, address.wrapping_sub(first)) ^ address.wrapping_sub(first);
        }
        if changes != 0 || pattern.key != key {
            let mut placed = [0; MOST_LANES];
            for (address, distance) in placed.iter_mut().zip(&*distances) {
                let start = distance.wrapping_add(MIDDLE + phase);
                *address = if start > LAST_START { start - (1 << 16) } else { start };
            }
            let request = Request { addresses: &placed[..addresses.len()], live, bytes };
            (pattern.key, pattern.costs) = (key, costs(&self.geometry, kind, request));
        }
        self.counters[site].costs.iter_mut().zip(pattern.costs).for_each(|(sum, cost)| *sum += u64::from(cost));
    }
}

fn costs(geometry: &MemoryGeometry, kind: SiteKind, request: Request) -> [u32; 3] {
    match kind {
        SiteKind::GlobalLoad | SiteKind::GlobalStore => {
            let (sectors, bytes) = geometry.sectors(request);
            [sectors, bytes.div_ceil(geometry.sector_size), bytes]
        }
        SiteKind::LocalLoad | SiteKind::LocalStore => {
            let (passes, conflicts) = geometry.passes(request, kind == SiteKind::LocalLoad);
            [passes, conflicts, 0]
        }
        SiteKind::Atomic => [request.collisions(), 0, 0],
        SiteKind::Lanes => [0; 3],
    }
}

//! Vector clocks that also serve out-of-order queues.
//!
//! A clock is a set of commands: for each queue, intervals of positions. An in-order queue needs one interval. Where an
//! out-of-order queue would need many, the earliest gaps are closed. That keeps each step's cost bounded, and can only
//! make commands seem ordered that are not.

use std::ops::Range;
use std::sync::{Arc, Weak};

use smallvec::{SmallVec, smallvec};

const MOST_INTERVALS: usize = 64;

/// Ascending, with gaps between them.
type Intervals = SmallVec<[Range<u64>; 1]>;

/// Its entries ascend by the address of their queue, which cannot be reused while they last.
pub struct Clock<Q>(SmallVec<[(Weak<Q>, Intervals); 1]>);

impl<Q> Default for Clock<Q> {
    fn default() -> Self {
        Clock(SmallVec::new())
    }
}

impl<Q> Clone for Clock<Q> {
    fn clone(&self) -> Self {
        Clock(self.0.clone())
    }
}

fn includes(intervals: &[Range<u64>], wanted: &Range<u64>) -> bool {
    let holder = intervals.get(intervals.partition_point(|interval| interval.end < wanted.end));
    holder.is_some_and(|holder| holder.start <= wanted.start)
}

fn union(a: &[Range<u64>], b: &[Range<u64>]) -> Intervals {
    let mut all: SmallVec<[_; 4]> = a.iter().chain(b).cloned().collect();
    all.sort_by_key(|interval| interval.start);
    all.dedup_by(|later, earlier| {
        let touches = later.start <= earlier.end;
        earlier.end = if touches { earlier.end.max(later.end) } else { earlier.end };
        touches
    });
    let excess = all.len().saturating_sub(MOST_INTERVALS);
    all[excess].start = all[0].start;
    all.drain(excess..).collect()
}

impl<Q> Clock<Q> {
    fn find(&self, queue: *const Q) -> Result<usize, usize> {
        self.0.binary_search_by_key(&queue, |(known, _)| known.as_ptr())
    }

    fn includes(&self, queue: *const Q, wanted: &[Range<u64>]) -> bool {
        self.find(queue).is_ok_and(|at| wanted.iter().all(|wanted| includes(&self.0[at].1, wanted)))
    }

    pub fn has(&self, queue: &Arc<Q>, position: u64) -> bool {
        self.includes(Arc::as_ptr(queue), std::slice::from_ref(&(position..position + 1)))
    }

    /// Whether it has these commands, or they do not matter: nothing refers to their queue any more, or they are among
    /// so many of its first as `granted` says.
    fn accounts_for(&self, queue: &Weak<Q>, wanted: &[Range<u64>], granted: impl Fn(&Q) -> u64) -> bool {
        let has_rest = |granted: u64| {
            let mut rest = wanted.iter().map(|wanted| wanted.start.max(granted)..wanted.end);
            rest.all(|rest| rest.is_empty() || self.includes(queue.as_ptr(), &[rest]))
        };
        has_rest(0) || queue.upgrade().is_none_or(|queue| has_rest(granted(&queue)))
    }

    pub fn covers(&self, other: &Clock<Q>, granted: impl Fn(&Q) -> u64) -> bool {
        other.0.iter().all(|(queue, intervals)| self.accounts_for(queue, intervals, &granted))
    }

    pub fn queue_count(&self) -> usize {
        self.0.len()
    }

    pub fn queues(&self) -> impl Iterator<Item = Arc<Q>> {
        self.0.iter().filter_map(|(queue, _)| queue.upgrade())
    }

    pub fn add(&mut self, queue: &Arc<Q>, positions: Range<u64>) {
        if !positions.is_empty() {
            self.join(&Clock(smallvec![(Arc::downgrade(queue), smallvec![positions; 1])]));
        }
    }

    pub fn join(&mut self, other: &Clock<Q>) {
        for (queue, intervals) in &other.0 {
            match self.find(queue.as_ptr()) {
                Ok(at) => self.0[at].1 = union(&self.0[at].1, intervals),
                Err(at) => self.0.insert(at, (queue.clone(), intervals.clone())),
            }
        }
    }

    /// Without a command that is the latest of its queue here.
    pub fn before(&self, queue: &Arc<Q>, position: u64) -> Clock<Q> {
        let mut earlier = self.clone();
        if let Ok(at) = self.find(Arc::as_ptr(queue)) {
            earlier.0[at].1.retain(|interval| {
                interval.end = interval.end.min(position);
                !interval.is_empty()
            });
            earlier.0.retain(|(_, intervals)| !intervals.is_empty());
        }
        earlier
    }

    /// Forgets the queues of which `known` accounts for all that this has.
    pub fn prune(&mut self, known: &Clock<Q>, granted: impl Fn(&Q) -> u64) {
        self.0.retain(|(queue, intervals)| !known.accounts_for(queue, intervals, &granted));
    }

    /// Offers each queue that has a single interval, and forgets it if that is taken.
    pub fn remove_gapless(&mut self, takes: impl Fn(&Q, &Range<u64>) -> bool) {
        self.0.retain(|(queue, intervals)| match (queue.upgrade(), &intervals[..]) {
            (Some(queue), [only]) => !takes(&queue, only),
            _ => true,
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_exact_until_it_has_too_many_gaps_and_then_loses_nothing() {
        let (queue, mut random) = (Arc::new(()), fastrand::Rng::with_seed(1));
        for positions in [2 * MOST_INTERVALS as u64, 5000] {
            let (mut clock, mut added) = (Clock::default(), std::collections::BTreeSet::new());
            for _ in 0..positions / 4 {
                let start = random.u64(..positions - 2);
                let new = start..start + random.u64(0..3);
                added.extend(new.clone());
                clock.add(&queue, new);
            }
            assert!(clock.0[0].1.len() <= MOST_INTERVALS && added.iter().all(|&position| clock.has(&queue, position)));
            let latest = positions - 2 * MOST_INTERVALS as u64..positions;
            assert!(latest.into_iter().all(|position| clock.has(&queue, position) == added.contains(&position)));
        }
    }
}

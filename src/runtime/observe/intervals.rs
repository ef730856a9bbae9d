//! Values that each belong to a range of addresses, where ranges may overlap.
//!
//! Ranges are sorted by their starts within classes of like length. So all of one class that meet an address start
//! shortly before it.

use std::collections::BTreeMap;
use std::ops::Range;

pub struct Intervals<T> {
    /// By their numbers, which count up.
    values: BTreeMap<u64, (Range<usize>, T)>,
    /// The end for each class, start and number.
    ends: BTreeMap<(u32, usize, u64), usize>,
    count: u64,
}

impl<T> Default for Intervals<T> {
    fn default() -> Self {
        Intervals { values: BTreeMap::new(), ends: BTreeMap::new(), count: 0 }
    }
}

fn key(range: &Range<usize>, number: u64) -> (u32, usize, u64) {
    (range.len().max(1).ilog2(), range.start, number)
}

impl<T> Intervals<T> {
    pub fn len(&self) -> usize {
        self.values.len()
    }

    pub fn insert(&mut self, range: Range<usize>, value: T) -> u64 {
        self.count += 1;
        self.ends.insert(key(&range, self.count), range.end);
        self.values.insert(self.count, (range, value));
        self.count
    }

    pub fn remove(&mut self, number: u64) -> Option<T> {
        let (range, value) = self.values.remove(&number)?;
        self.ends.remove(&key(&range, number));
        Some(value)
    }

    pub fn get(&self, number: u64) -> Option<&T> {
        self.values.get(&number).map(|(_, value)| value)
    }

    pub fn get_mut(&mut self, number: u64) -> Option<&mut T> {
        self.values.get_mut(&number).map(|(_, value)| value)
    }

    /// From the oldest on.
    pub fn iter(&self) -> impl Iterator<Item = (u64, &T)> {
        self.values.iter().map(|(&number, (_, value))| (number, value))
    }

    pub fn overlapping(&self, range: &Range<usize>) -> impl Iterator<Item = (u64, &T)> {
        let next_class = |least: u32| self.ends.range((least, 0, 0)..).next().map(|(&(class, ..), _)| class);
        let (Range { start, end }, classes) =
            (range.clone(), std::iter::successors(next_class(0), move |class| next_class(class + 1)));
        let near = classes.flat_map(move |class| {
            let longest = usize::MAX >> (usize::BITS - 1 - class);
            self.ends.range((class, start.saturating_sub(longest), 0)..(class, end, 0))
        });
        near.filter(move |&(_, &own_end)| start < own_end).map(|(&(.., number), _)| (number, &self.values[&number].1))
    }

    /// The latest that have the start of this range, and about its length.
    pub fn alike(&self, range: &Range<usize>) -> impl Iterator<Item = (u64, &T)> {
        let numbers = self.ends.range(key(range, 0)..key(range, u64::MAX)).rev().map(|(&(.., number), _)| number);
        numbers.map(|number| (number, &self.values[&number].1))
    }

    pub fn numbers_in(&self, range: &Range<usize>) -> Vec<u64> {
        self.overlapping(range).map(|(number, _)| number).collect()
    }

    /// Gives them from the oldest on.
    pub fn remove_in(&mut self, range: &Range<usize>) -> Vec<T> {
        let mut numbers = self.numbers_in(range);
        numbers.sort_unstable();
        numbers.into_iter().filter_map(|number| self.remove(number)).collect()
    }

    pub fn remove_where(&mut self, goes: impl Fn(&T) -> bool) -> Vec<T> {
        let numbers: Vec<_> = self.iter().filter(|(_, value)| goes(value)).map(|(number, _)| number).collect();
        numbers.into_iter().filter_map(|number| self.remove(number)).collect()
    }

    /// Removes the oldest if there are more than `most`.
    pub fn trim(&mut self, most: usize) -> Option<T> {
        let oldest = *self.values.first_key_value().filter(|_| self.len() > most)?.0;
        self.remove(oldest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_what_a_search_of_all_finds() {
        let (mut random, mut intervals) = (fastrand::Rng::with_seed(1), Intervals::default());
        for _ in 0..2000 {
            let (start, scale) = (random.usize(..5000), random.u32(..12));
            let range = start..start + random.usize(1..=1 << scale);
            let meeting =
                intervals.iter().filter(|(_, own): &(_, &Range<usize>)| own.start < range.end && start < own.end);
            let mut found = intervals.numbers_in(&range);
            found.sort_unstable();
            assert_eq!(found, meeting.map(|(number, _)| number).collect::<Vec<_>>());
            intervals.insert(range.clone(), range);
            intervals.trim(100);
        }
        assert_eq!(intervals.numbers_in(&(0..usize::MAX)).len(), 100);
    }
}

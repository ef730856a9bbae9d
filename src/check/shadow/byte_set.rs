//! Sets of addresses. Evenly spaced pieces, such as the rows of a rectangle or one member of each struct in an array,
//! take no more room than a single piece.

use std::ops::Range;

use smallvec::SmallVec;

/// Its runs ascend, and no two of their pieces touch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ByteSet(SmallVec<[Run; 1]>);

/// `count` pieces of one length, each `stride` after the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Run {
    start: usize,
    length: usize,
    stride: usize,
    count: usize,
}

impl Run {
    fn piece(self, index: usize) -> Range<usize> {
        let start = self.start + index * self.stride;
        start..start + self.length
    }

    fn end(self) -> usize {
        self.piece(self.count - 1).end
    }
}

impl ByteSet {
    /// The union of ranges whose starts ascend. What does not fit into `most_runs` is left out.
    pub fn of(ranges: impl IntoIterator<Item = Range<usize>>, most_runs: usize) -> ByteSet {
        let (mut set, mut ranges) =
            (ByteSet::default(), ranges.into_iter().filter(|range| !range.is_empty()).peekable());
        while let Some(mut piece) = ranges.next().filter(|_| set.runs() < most_runs) {
            while let Some(next) = ranges.next_if(|next| next.start <= piece.end) {
                piece.end = piece.end.max(next.end);
            }
            set.append(piece);
        }
        set
    }

    fn append(&mut self, piece: Range<usize>) {
        match self.0.last_mut().filter(|last| last.length == piece.len()) {
            Some(last) if last.count == 1 => (last.stride, last.count) = (piece.start - last.start, 2),
            Some(last) if piece.start - last.piece(last.count - 1).start == last.stride => last.count += 1,
            _ => self.0.push(Run { start: piece.start, length: piece.len(), stride: piece.len(), count: 1 }),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A measure of the room that it takes.
    pub fn runs(&self) -> usize {
        self.0.len()
    }

    pub fn bytes(&self) -> usize {
        self.0.iter().map(|run| run.length * run.count).sum()
    }

    /// From its first byte to the one after its last.
    pub fn bounds(&self) -> Range<usize> {
        self.0.first().zip(self.0.last()).map_or(0..0, |(first, last)| first.start..last.end())
    }

    pub fn ranges(&self) -> impl Iterator<Item = Range<usize>> {
        self.0.iter().flat_map(|&run| (0..run.count).map(move |index| run.piece(index)))
    }

    /// The first of its pieces that reaches an address or lies beyond it, without what lies before the address.
    fn piece_from(&self, address: usize) -> Option<Range<usize>> {
        let run = *self.0.get(self.0.partition_point(|run| run.end() <= address))?;
        let passed = address.checked_sub(run.start + run.length).map_or(0, |beyond| beyond / run.stride + 1);
        let piece = run.piece(passed);
        Some(piece.start.max(address)..piece.end)
    }

    /// The first stretch that lies in both. Each set leaps over the gaps of the other.
    pub fn first_common(&self, other: &ByteSet) -> Option<Range<usize>> {
        let mut own = self.piece_from(0)?;
        loop {
            let its = other.piece_from(own.start)?;
            if its.start < own.end {
                return Some(its.start..its.end.min(own.end));
            }
            own = self.piece_from(its.start)?;
        }
    }

    /// Whether it has all of the other. It may miss that if it has gaps, but never claims it falsely.
    pub fn covers(&self, other: &ByteSet) -> bool {
        let wanted = other.bounds();
        self == other
            || self.piece_from(wanted.start).is_some_and(|own| own.start == wanted.start && wanted.end <= own.end)
    }
}

impl From<Range<usize>> for ByteSet {
    fn from(range: Range<usize>) -> ByteSet {
        ByteSet::of([range], 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random_set(random: &mut fastrand::Rng) -> (ByteSet, Vec<bool>) {
        let (stride, length, noise) = (random.usize(1..9), random.usize(0..5), random.usize(0..3));
        let has: Vec<_> = (0..96).map(|at| (at % stride < length) != (random.usize(..40) < noise)).collect();
        let has: Vec<_> = [vec![false; random.usize(..100)], has].concat();
        (ByteSet::of((0..has.len()).filter(|&at| has[at]).map(|at| at..at + 1), usize::MAX), has)
    }

    #[test]
    fn it_agrees_with_a_list_of_flags() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let [(a, in_a), (b, in_b)] = [(); 2].map(|()| random_set(&mut random));
            assert!(a.ranges().flatten().eq((0..in_a.len()).filter(|&at| in_a[at])));
            let in_both = |at: &usize| in_a.get(*at) == Some(&true) && in_b.get(*at) == Some(&true);
            let common = (0..200).find(in_both).map(|start| start..(start..).find(|at| !in_both(at)).unwrap());
            assert_eq!(a.first_common(&b), common);
            assert!(!a.covers(&b) || b.ranges().flatten().all(|at| in_both(&at)));
        }
    }

    #[test]
    fn evenly_spaced_pieces_are_one_run() {
        let set = ByteSet::of((0..1000).map(|index| index * 8..index * 8 + 4), usize::MAX);
        assert_eq!((set.runs(), set.bytes(), set.bounds()), (1, 4000, 0..7996));
    }
}

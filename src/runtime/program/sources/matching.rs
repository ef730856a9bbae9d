//! Decides which parts of a program's source stand in which files.
//!
//! A stretch that both have counts only if it is all of the file, or a whole string in it that holds whole functions.
//! So a file that is merely like the source, or shares a helper with it, is no match. In the file that has built the
//! program, whole functions will do, since the host may have filled in the rest of the string. Where several files have a
//! place, the best evidence wins, and if that is equal, none does.

use std::cmp::Reverse;
use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::search::Candidate;
use super::text::Text;
use crate::ir::OnDisk;

/// A file is probed with so many bytes, so far apart. No stretch of their sum escapes that.
const PROBE: usize = 16;
const STRIDE: usize = 8;
const SHORTEST: usize = PROBE + STRIDE;
/// A probe that the source has more often, as in a table of zeros, says nothing.
const MOST_REPEATS: usize = 8;

pub struct Matching {
    source: Text,
    files: Vec<(String, Text)>,
    /// From the best evidence down.
    tiles: Vec<Tile>,
}

struct Tile {
    stretch: Stretch,
    file: usize,
    evidence: Evidence,
}

/// Equal bytes: their indices in the source, and where they start in a file.
#[derive(Clone)]
struct Stretch {
    source: Range<usize>,
    start: usize,
}

impl Stretch {
    fn in_file(&self, index: usize) -> usize {
        self.start + (index - self.source.start)
    }
}

/// From the weightiest field on.
#[derive(PartialEq, Eq, PartialOrd, Ord, Clone, Copy)]
struct Evidence {
    length: usize,
    has_built: bool,
    is_outside_build_tree: bool,
    is_whole_file: bool,
    is_verbatim: bool,
    is_near_caller: bool,
}

type Probes = FxHashMap<u128, SmallVec<[u32; 2]>>;

fn probe(bytes: &[u8]) -> u128 {
    u128::from_le_bytes(bytes.try_into().expect("a probe has 16 bytes"))
}

/// Those that cannot be made longer.
fn stretches(source: &[u8], probes: &Probes, file: &[u8]) -> Vec<Stretch> {
    let (mut found, mut ends) = (Vec::new(), FxHashMap::default());
    for (at, bytes) in file.windows(PROBE).enumerate().step_by(STRIDE) {
        for &index in probes.get(&probe(bytes)).into_iter().filter(|all| all.len() <= MOST_REPEATS).flatten() {
            let (index, is_equal) = (index as usize, |(a, b): &(&u8, &u8)| a == b);
            // Where the last stretch at this distance has ended.
            let end = ends.entry(at.wrapping_sub(index)).or_insert(0);
            if *end <= at {
                let before = source[..index].iter().rev().zip(file[..at].iter().rev()).take_while(is_equal).count();
                let after = source[index..].iter().zip(&file[at..]).take_while(is_equal).count();
                *end = at + after;
                found.push(Stretch { source: index - before..index + after, start: at - before });
            }
        }
    }
    found
}

/// The part of a stretch from the first cut in it to the last, of those that are `allowed`.
fn trimmed(stretch: &Stretch, cuts: &[usize], allowed: impl Fn(usize) -> bool) -> Option<Stretch> {
    let Range { start, end } = stretch.source;
    let inside = &cuts[cuts.partition_point(|&cut| cut < start)..cuts.partition_point(|&cut| cut <= end)];
    let mut inside = inside.iter().copied().filter(|&cut| allowed(stretch.in_file(cut)));
    let source = inside.next()?..inside.next_back()?;
    (source.len() >= SHORTEST).then(|| Stretch { start: stretch.in_file(source.start), source })
}

impl Matching {
    pub fn new(source: &str, candidates: &[Candidate]) -> Matching {
        let (source, mut probes) = (Text::new(source), Probes::default());
        (0..).zip(source.bytes.windows(PROBE)).for_each(|(at, bytes)| probes.entry(probe(bytes)).or_default().push(at));
        let (cuts, mut files, mut tiles) = (source.cuts(), Vec::new(), Vec::new());
        for candidate in candidates {
            let is_whole = |stretch: &Stretch| stretch.source.len() == candidate.bytes.len().max(SHORTEST);
            let mut found = stretches(&source.bytes, &probes, &candidate.bytes);
            found.retain(|stretch| is_whole(stretch) || trimmed(stretch, &cuts, |_| true).is_some());
            let Some(file) = (!found.is_empty()).then(|| candidate.read()).flatten() else { continue };
            let is_edge = |index| candidate.has_built || file.is_edge(index);
            let sure = |stretch: &Stretch| {
                if is_whole(stretch) { Some(stretch.clone()) } else { trimmed(stretch, &cuts, is_edge) }
            };
            let known = tiles.len();
            for stretch in found.iter().filter_map(sure) {
                let in_file = stretch.start..stretch.in_file(stretch.source.end);
                let evidence = Evidence {
                    length: in_file.len(),
                    has_built: candidate.has_built,
                    is_outside_build_tree: !candidate.is_in_build_tree,
                    is_whole_file: is_whole(&stretch),
                    is_verbatim: source.verbatim(stretch.source.clone()).eq(file.verbatim(in_file)),
                    is_near_caller: candidate.is_near_caller,
                };
                tiles.push(Tile { stretch, file: files.len(), evidence });
            }
            if tiles.len() > known {
                files.push((candidate.path.to_string_lossy().into_owned(), file));
            }
        }
        tiles.sort_by_key(|tile| Reverse(tile.evidence));
        Matching { source, files, tiles }
    }

    pub fn locate(&self, line: u32, column: u32) -> Option<OnDisk> {
        let index = self.source.index(line, column)?;
        let mut tiles = self.tiles.iter().filter(|tile| tile.stretch.source.contains(&index));
        let best = tiles.next().filter(|best| tiles.next().is_none_or(|next| next.evidence < best.evidence))?;
        let (path, file) = &self.files[best.file];
        let (line, column, text) = file.place(best.stretch.in_file(index));
        Some(OnDisk { path: path.clone(), line, column, text: text.to_owned() })
    }
}

//! The counts of one launch, from its threads' tallies to the lines of the source.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use super::counts::{Atomics, Banking, Counts, FileEfficiency, Lanes, LineEfficiency, Traffic, Uncounted};
use super::geometry::MemoryGeometry;
use super::planner::{CountPlan, Line, Site};
use super::probe;
use super::tally::{Counter, SiteKind, Tally};
use crate::ir::Argument;
use crate::lock;

const GAPS: &str = "is not counted from a loop that may wait for another work-item up to the next barrier, \
                    because its work-items take turns there";

pub struct LaunchCounters {
    plan: Arc<CountPlan>,
    geometry: MemoryGeometry,
    sub_group_size: u32,
    /// How each tally starts.
    blank: Vec<Counter>,
    /// Those that no thread is using.
    tallies: Mutex<Vec<Tally>>,
}

impl LaunchCounters {
    pub(crate) fn new(
        plan: Arc<CountPlan>,
        geometry: MemoryGeometry,
        sub_group_size: u32,
        arguments: &[Argument],
    ) -> LaunchCounters {
        let counter = |&(Site { kind, bytes, argument, .. }, _): &(Site, _)| {
            let skew = match argument.map(|index| arguments[usize::from(index)]) {
                Some(Argument::Memory { extent: Some((start, _)), .. }) => start as u32 % geometry.sector_size,
                _ => 0,
            };
            Counter { kind, bytes, skew, ..Counter::default() }
        };
        let blank = plan.sites.iter().map(counter).collect();
        LaunchCounters { plan, geometry, sub_group_size, blank, tallies: Mutex::default() }
    }

    /// Counts the tasks of the launch that this thread runs during `work`.
    pub fn count<T>(&self, work: impl FnOnce() -> T) -> T {
        let spare = lock(&self.tallies).pop();
        let fresh = || Tally::new(self.geometry, self.sub_group_size as usize, self.blank.clone());
        let mut tally = spare.unwrap_or_else(fresh);
        let result = probe::with_tally(&mut tally, work);
        lock(&self.tallies).push(tally);
        result
    }

    /// What has been counted since the last call, and what has been left out.
    pub fn take(&self) -> (Vec<FileEfficiency>, Option<Uncounted>) {
        let (plan, tallies) = (&*self.plan, std::mem::take(&mut *lock(&self.tallies)));
        let is_first = !plan.has_told_sources.swap(true, Ordering::Relaxed);
        let mut files = BTreeMap::from_iter(plan.files.iter().map(|(&number, (file, digest))| {
            let source = is_first.then(|| (file.name.clone(), file.text.to_string()));
            (number, FileEfficiency { digest: digest.clone(), source, lines: Vec::new() })
        }));
        for ((file, line), counts) in self.lines(&tallies) {
            let line = LineEfficiency { line, kernel: plan.kernel.clone(), counts };
            files.entry(file).and_modify(|file| file.lines.push(line));
        }
        let has_gaps = tallies.iter().any(|tally| tally.has_gaps);
        let gaps = has_gaps.then(|| Uncounted { kernel: plan.kernel.clone(), sentence: GAPS.into() });
        (files.into_values().collect(), gaps)
    }

    fn lines(&self, tallies: &[Tally]) -> BTreeMap<Line, Counts> {
        let (mut lines, mut blocks) = (BTreeMap::<Line, Counts>::new(), vec![Lanes::default(); self.plan.blocks.len()]);
        let counted = tallies.iter().flat_map(|tally| self.plan.sites.iter().zip(&tally.counters));
        for ((site, line), counter) in counted.filter(|(_, counter)| counter.requests > 0) {
            let (runs, active) = (counter.requests, counter.lanes);
            let lanes = Lanes { runs, active, idle: runs * u64::from(self.sub_group_size) - active, vacant: 0 };
            site.blocks.iter().for_each(|&block| blocks[block] += lanes);
            line.iter().for_each(|&line| *lines.entry(line).or_default() += self.counts(counter));
        }
        let start = blocks.last().copied().unwrap_or_default();
        for (lanes, own_lines) in blocks.into_iter().zip(&self.plan.blocks).filter(|(lanes, _)| lanes.runs > 0) {
            let vacant = u128::from(lanes.runs) * u128::from(start.idle) / u128::from(start.runs.max(1));
            let lanes = Lanes { vacant: lanes.idle.min(vacant as u64), ..lanes };
            for &line in own_lines {
                let worst = &mut lines.entry(line).or_default().lanes;
                *worst = std::cmp::max_by_key(*worst, lanes, |lanes| (lanes.idle, lanes.runs));
            }
        }
        lines
    }

    fn counts(&self, &Counter { kind, requests, lanes, costs, .. }: &Counter) -> Counts {
        let traffic = || {
            let [sectors, least_sectors, bytes_wanted] = costs;
            let bytes_moved = sectors * u64::from(self.geometry.sector_size);
            Traffic { requests, sectors, least_sectors, bytes_moved, bytes_wanted }
        };
        let (banking, none) = (Banking { requests, passes: costs[0], conflicts: costs[1] }, Counts::default());
        match kind {
            SiteKind::Lanes => none,
            SiteKind::GlobalLoad => Counts { global_loads: traffic(), ..none },
            SiteKind::GlobalStore => Counts { global_stores: traffic(), ..none },
            SiteKind::LocalLoad => Counts { local_loads: banking, ..none },
            SiteKind::LocalStore => Counts { local_stores: banking, ..none },
            SiteKind::Atomic => {
                Counts { atomics: Atomics { requests, operations: lanes, collisions: costs[0] }, ..none }
            }
        }
    }
}

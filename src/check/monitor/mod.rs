//! The run-time side of the checks. It looks closely at what instrumented code finds suspect, and words the findings.

pub mod bindings;
mod blind_spots;
pub mod calls;
mod carried;
mod contexts;
mod copies;
pub mod footprint;
mod groups;
mod happens_before;
pub mod hazards;
mod images;
mod indirect;
mod memory;
mod names;
mod races;
mod services;
mod values;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, RwLock};

use rustc_hash::{FxHashMap, FxHashSet};

use self::blind_spots::BlindSpot;
use super::efficiency::{LaunchCounters, Uncounted};
use super::findings::{Finding, Kind, Kinds, Note, is_ignored};
use super::plan::{CheckPlan, CheckSite};
use super::shadow::allocation::ArgumentMemory;
use super::shadow::cell::{AccessRecord, CellNumbering};
use super::shadow::pages::ZeroPages;
use super::shadow::variables::VariableShadows;
use crate::ir::{Range, SourceFile, Span};
use crate::lock;

/// An object as one launch has it.
#[derive(Default)]
struct BoundObject {
    size: u64,
    /// Where it starts in its allocation, which is what the shadows cover.
    start: usize,
    plane: u64,
    /// Of an image's rows, and of its slices if it has any.
    pitches: Option<[u64; 2]>,
    set_bits: Option<Arc<ZeroPages>>,
    cells: Option<Arc<ZeroPages>>,
}

impl BoundObject {
    /// One without shadows in global memory.
    fn plain(size: u64) -> BoundObject {
        BoundObject { size, ..BoundObject::default() }
    }
}

/// Who calls the monitor, and from where.
#[derive(Clone, Copy)]
struct Caller {
    site: usize,
    /// The global linear id.
    item: u64,
}

/// A finding's kind, its place, and the other place that it names.
type Key = (Kind, Span, Span);

#[derive(Default)]
struct Tally {
    /// In the order in which they were first met. A pragma has silenced those that are `None`.
    findings: Vec<Option<Finding>>,
    /// By calling context too.
    numbers: FxHashMap<(Key, usize), usize>,
    /// The groups whose work-items have parted at a barrier. Their clocks disagree from then on.
    diverged: FxHashSet<u64>,
    /// The races that only lock step has hidden so far.
    hidden: FxHashSet<Key>,
    /// The objects whose cells a misaligned access may have blurred.
    misaligned: FxHashSet<u64>,
    /// With the first work-item and a count.
    blind_spots: BTreeMap<(Span, BlindSpot), (Option<u64>, u64)>,
}

/// What the monitors of one program's launches share.
pub struct Setup {
    pub kinds: Kinds,
    pub variables: VariableShadows,
    /// The work-items of a sub-group execute in step.
    pub has_lock_step: bool,
    /// Whether an address lies in or around the private and local memory of the calling thread.
    pub is_in_scratch: fn(usize) -> bool,
    /// Learns of a finding as a work-item first meets it, with that one's global id.
    pub on_finding: fn(&Finding, [u64; 3]),
}

/// Serves one launch, and must outlive its last task.
pub struct Monitor {
    /// If efficiency is counted: what takes the counts, or why there are none.
    pub counters: Option<Result<LaunchCounters, Uncounted>>,
    plan: Arc<CheckPlan>,
    setup: Arc<Setup>,
    range: Range,
    sub_group_size: u32,
    numbering: CellNumbering,
    objects: Vec<BoundObject>,
    /// By argument.
    targets: Vec<Option<ArgumentMemory>>,
    /// The cells of each chunk of indirect memory that has been touched, unless the system refused them.
    chunks: RwLock<FxHashMap<u64, Option<Arc<ZeroPages>>>>,
    carriage: carried::Carriage,
    tally: Mutex<Tally>,
    order: Mutex<happens_before::HappensBefore>,
    copies: Mutex<FxHashMap<u64, copies::GroupCopies>>,
    tracer: footprint::Tracer,
}

/// A finding's sentence, and a remark on its other place.
type Wording = (String, Option<String>);

fn coordinates(linear: u64, sizes: [u64; 3]) -> [u64; 3] {
    [linear % sizes[0], linear / sizes[0] % sizes[1], linear / sizes[0] / sizes[1]]
}

impl Monitor {
    fn new(
        plan: Arc<CheckPlan>,
        setup: Arc<Setup>,
        (range, sub_group_size): (Range, u32),
        numbering: CellNumbering,
        objects: Vec<BoundObject>,
        targets: Vec<Option<ArgumentMemory>>,
    ) -> Monitor {
        let order = Mutex::new(happens_before::HappensBefore::new(plan.synchronisation.has_epochs));
        let (chunks, carriage, tally, copies, tracer) = Default::default();
        Monitor {
            counters: None,
            plan,
            setup,
            range,
            sub_group_size,
            numbering,
            objects,
            targets,
            chunks,
            carriage,
            tally,
            order,
            copies,
            tracer,
        }
    }

    /// What the launch has done wrong, once no task runs any more. It may name one place more than once.
    pub fn findings(&self, has_finished: bool, is_suppressed: impl Fn(&Finding) -> bool) -> Vec<Finding> {
        self.settle();
        if has_finished {
            self.find_forgotten_copies();
        }
        let mut findings: Vec<_> = std::mem::take(&mut lock(&self.tally).findings).into_iter().flatten().collect();
        findings.extend(self.broken_promises());
        findings.extend(self.blind_spot_findings(&findings, is_suppressed));
        findings
    }

    /// What the spans of its code refer to.
    pub fn files(&self) -> Arc<[SourceFile]> {
        self.plan.files.clone()
    }

    /// The site of the access that a cell records.
    fn site_of(&self, record: AccessRecord) -> usize {
        self.plan.recorded[record.site] as usize
    }

    fn site(&self, site: usize) -> CheckSite {
        self.plan.sites[site]
    }

    fn report(&self, kind: Kind, at: Caller, sentence: impl FnOnce() -> String) {
        self.report_at((kind, self.site(at.site).span, Span::default()), at.item, || (sentence(), None));
    }

    fn report_at(&self, key: Key, item: u64, word: impl FnOnce() -> Wording) {
        self.report_with(key, item, word, Vec::new);
    }

    /// `history` gives notes on what earlier launches have done.
    fn report_with(
        &self,
        key @ (kind, span, other): Key,
        item: u64,
        word: impl FnOnce() -> Wording,
        history: impl FnOnce() -> Vec<Note>,
    ) {
        if !self.setup.kinds.has(kind) {
            return;
        }
        let Tally { findings, numbers, .. } = &mut *lock(&self.tally);
        let number = *numbers.entry((key, contexts::current())).or_insert_with(|| {
            let CheckPlan { kernel, files, .. } = &*self.plan;
            let mut places = self.current_calls().map(|call| call.at).chain([span, other]);
            findings.push(places.all(|place| !is_ignored(files, kind, place)).then(|| {
                let (sentence, remark) = word();
                let finding = Finding {
                    kernel: Some(kernel.name.clone()),
                    item: Some(self.name_item(item)),
                    count: 0,
                    ..Finding::at(kind, files, span, sentence).called_from(files, self.current_calls())
                };
                let mut finding =
                    remark.into_iter().fold(finding, |finding, remark| finding.with_other(files, other, remark));
                finding.notes.extend(history());
                let ids = coordinates(item, self.range.global);
                (self.setup.on_finding)(&finding, [0, 1, 2].map(|axis| ids[axis] + self.range.offset[axis]));
                finding
            }));
            findings.len() - 1
        });
        findings[number].iter_mut().for_each(|finding| finding.count += 1);
    }

    fn group_counts(&self) -> [u64; 3] {
        [0, 1, 2].map(|axis| self.range.global[axis].div_ceil(self.range.local[axis]))
    }

    fn group_of(&self, item: u64) -> u64 {
        let (ids, counts) = (coordinates(item, self.range.global), self.group_counts());
        (0..3).rfold(0, |outer, axis| outer * counts[axis] + ids[axis] / self.range.local[axis])
    }

    /// The global linear id of the work-item that a cell names.
    fn item_of(&self, record: AccessRecord) -> u64 {
        let Range { global, local, .. } = self.range;
        if !self.plan.synchronisation.has_groups {
            return record.group;
        }
        let group = coordinates(record.group, self.group_counts());
        let within =
            coordinates(record.item, [0, 1, 2].map(|axis| local[axis].min(global[axis] - group[axis] * local[axis])));
        (0..3).rfold(0, |outer, axis| outer * global[axis] + group[axis] * local[axis] + within[axis])
    }
}

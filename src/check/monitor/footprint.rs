//! Gathers the bytes that a launch has touched, and finds those that it has reached by way of two arguments, of which
//! one has promised with `restrict` that there is no other way.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock};

use super::{Caller, Monitor};
use crate::check::analysis::points_to::Root;
use crate::check::findings::{Finding, Kind};
use crate::check::footprint::{Touch, TouchSource};
use crate::check::plan::{MarkedUse, SiteKind};
use crate::check::shadow::allocation::Shadow;
use crate::check::shadow::byte_set::ByteSet;
use crate::check::shadow::holder::{Holder, Sharing};
use crate::check::shadow::marks::{Marks, Mode};
use crate::ir::{Error, Span};
use crate::lock;

/// Where instrumented code finds the address of the table of marks in its monitor.
pub const TABLE_OFFSET: i32 = std::mem::offset_of!(Monitor, tracer.table_address) as i32;
/// Of a footprint that is more scattered than this, the rest goes unrecorded.
const MOST_RUNS: usize = 1 << 16;

#[derive(Default)]
pub struct Tracer {
    table_address: AtomicUsize,
    /// Made when the launch starts, because many may be waiting.
    table: OnceLock<Result<Table, Error>>,
    /// What the monitor has been asked about, which has no marks: copies, and indirect memory.
    asked: Mutex<BTreeMap<(Reached, Mode), Asked>>,
    footprint: OnceLock<Vec<(Reached, Touch)>>,
    /// What the kernel may reach beyond its arguments, unless that is any memory.
    declared: OnceLock<Declared>,
}

struct Declared {
    /// The first addresses of allocations.
    starts: Vec<usize>,
    kinds: Vec<Sharing>,
}

/// What instrumented code knows of an object's marks.
#[derive(Clone, Default)]
#[repr(C)]
pub struct TableEntry {
    /// By mode.
    marks: [usize; Mode::ALL.len()],
}

struct Table {
    /// By object.
    _entries: Vec<TableEntry>,
    /// Each with its object, and its index among the plan's marked uses.
    marks: Vec<(usize, usize, Marks)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reached {
    Object(usize),
    /// By the first address of its allocation.
    Indirect(usize),
}

struct Asked {
    holder: Holder,
    span: Span,
    /// The end for each start.
    ranges: BTreeMap<usize, usize>,
}

impl Monitor {
    /// The objects that a marked use may be to.
    fn members(&self, leader: usize) -> impl Iterator<Item = usize> {
        (0..self.plan.objects.len()).filter(move |&index| self.plan.objects[index].class.leader == Some(leader))
    }

    fn argument_of(&self, object: usize) -> Option<usize> {
        let Root::Argument(arg) = self.plan.objects.get(object)?.root else { return None };
        Some(arg)
    }

    fn holder_of(&self, object: usize) -> Option<Holder> {
        match (self.argument_of(object), self.plan.objects.get(object).map(|object| object.root)) {
            (Some(arg), _) => Some(self.targets[arg].as_ref()?.holder.clone()),
            (_, Some(Root::Global(id))) => Some(Holder::Variable(self.setup.variables.of(id)?.addresses.clone())),
            _ => None,
        }
    }

    fn source(&self, reached: Reached, places: Vec<(Range<usize>, Span)>) -> Option<TouchSource> {
        let name = match reached {
            Reached::Object(object) if let Some(arg) = self.argument_of(object) => &self.plan.kernel.args[arg].name,
            Reached::Object(object) => &self.plan.objects[object].name,
            Reached::Indirect(_) => "",
        };
        Some(TouchSource { plan: self.plan.clone(), name: name.to_owned(), places })
    }

    /// Must have succeeded before any task runs.
    pub fn start(&self) -> Result<(), Error> {
        match self.plan.is_traced() {
            true => self.tracer.table.get_or_init(|| self.make_table()).as_ref().map(drop).map_err(Error::clone),
            false => Ok(()),
        }
    }

    fn make_table(&self) -> Result<Table, Error> {
        let (mut entries, mut all) = (vec![TableEntry::default(); self.plan.objects.len()], Vec::new());
        for (index, marked) in self.plan.marked.iter().enumerate() {
            for object in self.members(marked.leader) {
                let marks = Marks::new(self.objects[object].size as usize)?;
                entries[object].marks[marked.mode as usize] = marks.address();
                all.push((object, index, marks));
            }
        }
        // A read may consult the marks of writes where there are none.
        for TableEntry { marks } in entries.iter_mut().filter(|entry| entry.marks[Mode::Write as usize] == 0) {
            marks[Mode::Write as usize] = marks[Mode::Read as usize];
        }
        self.tracer.table_address.store(entries.as_ptr() as usize, Ordering::Relaxed);
        Ok(Table { _entries: entries, marks: all })
    }

    /// Records offsets in an object that the code does not mark.
    pub(super) fn trace_in_object(&self, site: usize, object: usize, offsets: Range<usize>, writes: bool) {
        let holder = self.plan.is_traced().then(|| self.holder_of(object)).flatten();
        if let Some((start, holder)) = holder.and_then(|holder| Some((holder.addresses()?.start, holder))) {
            let mode = if writes { Mode::Write } else { Mode::Read };
            self.trace(site, (Reached::Object(object), mode), holder, start + offsets.start..start + offsets.end);
        }
    }

    /// Takes note of an access to indirect memory that goes ahead. `allocation` is `None` for the host's own.
    pub(super) fn trace_indirect(&self, at: Caller, touched: &Range<usize>, allocation: Option<&Shadow>) {
        let sharing = allocation.and_then(|shadow| shadow.permissions().sharing);
        let svm = allocation.map(|shadow| shadow.addresses.clone()).zip(sharing);
        let is_argument = || self.targets.iter().flatten().any(|target| target.addresses.contains(&touched.start));
        let objection = self.tracer.declared.get().and_then(|Declared { starts, kinds }| match &svm {
            Some((whole, sharing)) if !kinds.contains(sharing) && !starts.contains(&whole.start) && !is_argument() => {
                Some(match sharing {
                    Sharing::Addressed => {
                        "which is a buffer that is neither an argument nor declared with clSetKernelExecInfo"
                    }
                    _ if sharing.is_svm() => {
                        "which is SVM that is neither an argument nor declared with clSetKernelExecInfo"
                    }
                    _ => "which is USM that is neither an argument nor declared with clSetKernelExecInfo",
                })
            }
            None if allocation.is_none() => Some("which a device without system SVM cannot reach"),
            _ => None,
        });
        if let Some(reason) = objection {
            self.report(Kind::HostAccess, at, || format!("{}, {reason}", self.name_indirect(at.site, touched.start)));
        }
        let mode = match self.site(at.site).kind {
            SiteKind::Access { atomic: Some(_), writes, .. } => writes.then_some(Mode::Atomic),
            SiteKind::Access { writes: true, .. } => Some(Mode::Write),
            SiteKind::Access { .. } if !self.plan.indirect.is_swapped => Some(Mode::Read),
            _ => None,
        };
        if let (Some((whole, sharing)), Some(mode), true) = (svm, mode, self.plan.is_traced()) {
            self.trace(at.site, (Reached::Indirect(whole.start), mode), Holder::Svm(whole, sharing), touched.clone());
        }
    }

    /// Makes it a finding to reach any indirect memory but the allocations with these starts, or of these kinds.
    pub fn confine(&self, starts: Vec<usize>, kinds: Vec<Sharing>) {
        _ = self.tracer.declared.set(Declared { starts, kinds });
    }

    /// Whether the kernel follows pointers that may lead outside its arguments and variables.
    pub fn may_reach_indirectly(&self) -> bool {
        self.plan.indirect.is_read || self.plan.indirect.is_written
    }

    fn trace(&self, site: usize, key: (Reached, Mode), holder: Holder, mut new: Range<usize>) {
        let mut asked = lock(&self.tracer.asked);
        let fresh = || Asked { holder, span: self.site(site).span, ranges: BTreeMap::new() };
        let ranges = &mut asked.entry(key).or_insert_with(fresh).ranges;
        while let Some((&start, &end)) = ranges.range(..=new.end).next_back().filter(|&(_, &end)| end >= new.start) {
            ranges.remove(&start);
            new = new.start.min(start)..new.end.max(end);
        }
        if ranges.len() < MOST_RUNS {
            ranges.insert(new.start, new.end);
        }
    }

    /// What the launch has touched, once no task runs any more.
    pub fn footprint(&self) -> Vec<Touch> {
        match self.plan.is_traced() {
            true => self.traced().iter().map(|(_, touch)| touch.clone()).collect(),
            false => self.plan.marked.iter().filter_map(|marked| self.presumed(marked)).collect(),
        }
    }

    /// Without a trace, the kernel is taken to use an argument somewhere if it has an access that can be to no other,
    /// and that every work-item makes. The plan then lists no others.
    fn presumed(&self, MarkedUse { leader, mode, places }: &MarkedUse) -> Option<Touch> {
        let is_wild_target = self.plan.objects.get(*leader).is_some_and(|object| object.is_wild_target);
        let holder = self.holder_of(*leader).filter(|_| self.members(*leader).count() == 1 && !is_wild_target)?;
        let whole = holder.addresses()?.clone();
        let source = self.source(Reached::Object(*leader), vec![(whole.clone(), *places.get(1)?)]);
        Some(Touch { is_exact: false, source, ..Touch::new(whole, *mode, holder) })
    }

    fn traced(&self) -> &[(Reached, Touch)] {
        self.tracer.footprint.get_or_init(|| {
            let marks = self.tracer.table.get().into_iter().flatten().flat_map(|table| &table.marks);
            let marked = marks.filter_map(|(object, index, marks)| {
                Some((Reached::Object(*object), self.read_marks(*object, &self.plan.marked[*index], marks)?))
            });
            let asked = std::mem::take(&mut *lock(&self.tracer.asked)).into_iter();
            let asked = asked.map(|((reached, mode), Asked { holder, span, ranges })| {
                let bytes = ByteSet::of(ranges.into_iter().map(|(start, end)| start..end), MOST_RUNS);
                let source = self.source(reached, vec![(bytes.bounds(), span)]);
                (reached, Touch { source, ..Touch::new(bytes, mode, holder) })
            });
            marked.chain(asked).filter(|(_, touch)| !touch.bytes.is_empty()).collect()
        })
    }

    fn read_marks(&self, object: usize, marked: &MarkedUse, marks: &Marks) -> Option<Touch> {
        let holder = self.holder_of(object)?;
        let (start, mut extents) = (holder.addresses()?.start, vec![0..0; marked.places.len()]);
        // A texel has a mark in its first byte.
        let rest = holder.unit() - 1;
        let stretches = marks.stretches().map(|(offsets, place)| {
            let (addresses, extent) = (start + offsets.start..start + offsets.end + rest, &mut extents[place]);
            *extent = if extent.end == 0 { addresses.start } else { extent.start }..addresses.end;
            addresses
        });
        let bytes = ByteSet::of(stretches, MOST_RUNS);
        let places = extents.into_iter().zip(marked.places.iter().copied()).filter(|(extent, _)| extent.end > 0);
        let source = self.source(Reached::Object(object), places.collect());
        Some(Touch { source, ..Touch::new(bytes, marked.mode, holder) })
    }

    pub(super) fn broken_promises(&self) -> Vec<Finding> {
        if !self.plan.is_traced() || !self.setup.kinds.has(Kind::Restrict) {
            return Vec::new();
        }
        // A wild pointer is put down to any argument that it lies in.
        let sure = self.traced().iter().filter_map(|(reached, touch)| match *reached {
            Reached::Object(index) if !self.plan.objects.get(index)?.is_wild_target => {
                Some((self.argument_of(index)?, touch))
            }
            _ => None,
        });
        let (sure, args): (Vec<_>, _) = (sure.collect(), &self.plan.kernel.args);
        let (mut findings, mut pairs) = (Vec::new(), Vec::new());
        for &(written, write) in sure.iter().filter(|(_, touch)| touch.mode.writes()) {
            for &(other, access) in sure.iter().filter(|&&(other, _)| other != written) {
                let pair = (written.min(other), written.max(other));
                if let Some(promised) = [other, written].into_iter().find(|&arg| args[arg].is_restrict)
                    && !pairs.contains(&pair)
                    && let Some(common) = write.bytes.first_common(&access.bytes)
                {
                    pairs.push(pair);
                    findings.extend(self.broken_promise([written, promised], [write, access], common));
                }
            }
        }
        findings
    }

    fn broken_promise(&self, args: [usize; 2], [write, access]: [&Touch; 2], common: Range<usize>) -> Option<Finding> {
        let [written, promised] = args.map(|arg| match self.name_argument(arg as u64) {
            name if name.starts_with(" '") => format!("the argument{name}"),
            _ => format!("argument {arg}"),
        });
        let (verb, bytes) = (access.mode.verb(), access.name_bytes(&common));
        let sentence =
            format!("the kernel {verb} {bytes}, which it writes through {written}, although {promised} is restrict");
        let finding = access.finding(Kind::Restrict, common.start, &sentence)?;
        let finding = write.as_other(finding, common.start, "the write is here".to_owned());
        (![write, access].iter().any(|touch| touch.ignores(Kind::Restrict, common.start))).then_some(finding)
    }
}

//! Looks closely at what instrumented code finds suspect, and words the findings of one launch.

pub mod calls;
mod copies;
mod doubts;
mod indirect;
mod memory;
mod order;
mod races;
mod values;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, RwLock};

use rustc_hash::{FxHashMap, FxHashSet};

use self::doubts::Doubt;
use super::cell::{Numbering, Record};
use super::finding::is_ignored;
use super::plan::{Site, SiteKind};
use super::shadow::{Target, Variables, Zeros};
use super::survey::Root;
use super::{Checker, Finding, Form, Kind, Kinds, SourceLocation, lock};
use crate::ir::{Range, Space, Span};

/// An object as one launch has it.
#[derive(Default)]
pub(super) struct Watched {
    pub size: u64,
    /// Where it starts in its allocation, which is what the shadows cover.
    pub start: usize,
    pub plane: u64,
    pub set_bits: Option<Arc<Zeros>>,
    pub cells: Option<Arc<Zeros>>,
}

impl Watched {
    /// One without shadows in global memory.
    pub fn plain(size: u64) -> Watched {
        Watched { size, ..Watched::default() }
    }
}

/// Who calls the observer, and from where.
#[derive(Clone, Copy)]
struct At {
    site: usize,
    /// The global linear id.
    item: u64,
}

/// A finding's kind, its place, and the other place that it names.
type Key = (Kind, Span, Span);

#[derive(Default)]
struct State {
    /// In the order in which they were first met. A pragma has silenced those that are `None`.
    findings: Vec<Option<Finding>>,
    numbers: FxHashMap<Key, usize>,
    /// The groups whose work-items have parted at a barrier. Their clocks disagree from then on.
    diverged: FxHashSet<u64>,
    /// The objects whose cells a misaligned access may have blurred.
    blurred: FxHashSet<u64>,
    /// With the first work-item and a count.
    doubts: BTreeMap<(Span, Doubt), (Option<u64>, u64)>,
}

pub struct Observer {
    pub(super) form: Arc<Form>,
    kinds: Kinds,
    range: Range,
    pub(super) numbering: Numbering,
    pub(super) objects: Vec<Watched>,
    /// By argument.
    targets: Vec<Option<Target>>,
    variables: Arc<Variables>,
    is_in_scratch: fn(usize) -> bool,
    /// The cells of each chunk of indirect memory that has been touched, unless the system refused them.
    chunks: RwLock<FxHashMap<u64, Option<Arc<Zeros>>>>,
    state: Mutex<State>,
    order: Mutex<order::HappensBefore>,
    copies: Mutex<FxHashMap<u64, copies::Copies>>,
}

/// A finding's sentence, and a remark on its other place.
type Wording = (String, Option<String>);

fn count_of(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn coordinates(linear: u64, sizes: [u64; 3]) -> [u64; 3] {
    [linear % sizes[0], linear / sizes[0] % sizes[1], linear / sizes[0] / sizes[1]]
}

fn tuple<T: ToString>(numbers: &[T]) -> String {
    format!("({})", numbers.iter().map(T::to_string).collect::<Vec<_>>().join(", "))
}

impl Observer {
    pub(super) fn new(
        form: Arc<Form>,
        &Checker { kinds, ref variables, is_in_scratch, .. }: &Checker,
        range: Range,
        numbering: Numbering,
        objects: Vec<Watched>,
        targets: Vec<Option<Target>>,
    ) -> Observer {
        let order = Mutex::new(order::HappensBefore::new(form.plan.synchronisation.has_epochs));
        let (variables, (chunks, state, copies)) = (variables.clone(), Default::default());
        Observer {
            form,
            kinds,
            range,
            numbering,
            objects,
            targets,
            variables,
            is_in_scratch,
            chunks,
            state,
            order,
            copies,
        }
    }

    /// What the launch has done wrong, once no task runs any more. It may name one place more than once.
    pub fn findings(&self, has_finished: bool, is_suppressed: impl Fn(&Finding) -> bool) -> Vec<Finding> {
        if has_finished {
            self.find_forgotten_copies();
        }
        let mut findings: Vec<_> = std::mem::take(&mut lock(&self.state).findings).into_iter().flatten().collect();
        findings.extend(self.voice_doubts(&findings, is_suppressed));
        findings
    }

    /// The site of the access that a cell records.
    fn site_of(&self, record: Record) -> usize {
        self.form.plan.recorded[record.site] as usize
    }

    fn site(&self, site: usize) -> Site {
        self.form.plan.sites[site]
    }

    fn report(&self, kind: Kind, at: At, sentence: impl FnOnce() -> String) {
        self.report_at((kind, self.site(at.site).span, Span::default()), at.item, || (sentence(), None));
    }

    fn report_at(&self, key @ (kind, span, other): Key, item: u64, word: impl FnOnce() -> Wording) {
        if !self.kinds.has(kind) {
            return;
        }
        let State { findings, numbers, .. } = &mut *lock(&self.state);
        let number = *numbers.entry(key).or_insert_with(|| {
            let module = self.form.code.module();
            findings.push((!is_ignored(&module.files, kind, span) && !is_ignored(&module.files, kind, other)).then(
                || {
                    let (sentence, remark) = word();
                    Finding {
                        kernel: Some(module.kernels[0].name.clone()),
                        item: Some(self.name_item(item)),
                        related: remark.map(|remark| (SourceLocation::new(&module.files, other), remark)),
                        count: 0,
                        ..Finding::new(kind, SourceLocation::new(&module.files, span), sentence)
                    }
                },
            ));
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
    fn item_of(&self, record: Record) -> u64 {
        let Range { global, local, .. } = self.range;
        if !self.form.plan.synchronisation.has_groups {
            return record.group;
        }
        let group = coordinates(record.group, self.group_counts());
        let within =
            coordinates(record.item, [0, 1, 2].map(|axis| local[axis].min(global[axis] - group[axis] * local[axis])));
        (0..3).rfold(0, |outer, axis| outer * global[axis] + group[axis] * local[axis] + within[axis])
    }

    fn name_item(&self, item: u64) -> String {
        let (Range { dimensions, offset, global, local }, ids) = (self.range, coordinates(item, self.range.global));
        let each = |id: &dyn Fn(usize) -> u64| tuple(&(0..dimensions as usize).map(id).collect::<Vec<_>>());
        let (id, within) = (each(&|axis| ids[axis] + offset[axis]), each(&|axis| ids[axis] % local[axis]));
        let group = each(&|axis| ids[axis].min(global[axis]) / local[axis]);
        format!("work-item {id}, which is {within} in group {group}")
    }

    /// An object's kind, its name and its size.
    fn name_object(&self, index: u64) -> String {
        let (object, size) = (&self.form.plan.objects[index as usize], self.objects[index as usize].size);
        if object.is_builtin() {
            return "a work-group function".to_owned();
        }
        let noun = match (object.root, object.space) {
            (Root::Argument(_), Space::Global) => "buffer",
            (Root::Argument(_), Space::Constant) => "constant buffer",
            (Root::Argument(_), Space::Local) => "local buffer",
            (Root::Argument(_), _) => "argument",
            (_, Space::Global) => "global variable",
            (_, Space::Constant) => "constant",
            (_, Space::Local) => "local variable",
            _ => "private variable",
        };
        let name = match object.root {
            Root::Argument(arg) if object.name.is_empty() => format!("of argument {arg}"),
            _ if object.name.is_empty() => "without a name".to_owned(),
            _ => format!("'{}'", object.name),
        };
        format!("the {noun} {name} ({})", count_of(size, "byte"))
    }

    fn name_argument(&self, arg: u64) -> String {
        match self.form.code.module().kernels[0].args.get(arg as usize) {
            Some(declared) if !declared.name.is_empty() => format!(" '{}'", declared.name),
            Some(_) => format!(" of argument {arg}"),
            None => String::new(),
        }
    }

    fn name_deed(&self, site: usize) -> String {
        match self.site(site).deed {
            SiteKind::Access { is_atomic: true, bytes, .. } => format!("atomic access to {bytes} bytes"),
            SiteKind::Access { writes, bytes, .. } => {
                format!("{} of {}", if writes { "write" } else { "read" }, count_of(bytes.into(), "byte"))
            }
            SiteKind::Image { writes, .. } => if writes { "write" } else { "read" }.to_owned(),
            SiteKind::Copy { .. } => "asynchronous copy".to_owned(),
            _ => "access".to_owned(),
        }
    }

    /// A deed and where in which object it happens.
    fn name_access(&self, site: usize, object: u64, offset: u64) -> String {
        if object as usize >= self.objects.len() {
            return self.name_indirect(site, offset as usize);
        }
        format!("{} at offset {} of {}", self.name_deed(site), offset as i64, self.name_object(object))
    }
}

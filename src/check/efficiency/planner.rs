//! Marks where a kernel is counted, while it is flattened.
//!
//! ```text
//! b1: host[mark.block] 4           b1: host[mark.probe] 0, true, p, 0
//!     host[mark.block] 9     =>        v0 = load.f32[global] p
//!     v0 = load.f32[global] p
//! ```
//!
//! Blocks are marked before inlining, so all copies of a helper add up. Accesses are marked after it, when it is known
//! what their pointers point to. The blocks that have become one then share a probe, if possible that of an access.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::AtomicBool;

use rustc_hash::{FxHashMap, FxHashSet};

use super::accesses::{GpuAccess, Operation, gpu_accesses};
use super::tally::SiteKind;
use crate::check::analysis::accesses;
use crate::check::analysis::marks::Mark;
use crate::check::places::{Places, digest};
use crate::diagnostic::demangled;
use crate::ir::{
    Binary, Block, Exit, Function, Kernel, Loops, Module, Op, SourceFile, Space, Span, Type, Value, Var,
    is_in_system_header, without_trail,
};
use crate::opt::edit::ssa;

/// A file of the plan, and a line.
pub type Line = (u16, u32);

#[derive(Default)]
pub struct Site {
    pub kind: SiteKind,
    pub bytes: u32,
    pub argument: Option<u16>,
    /// Of an access.
    pub span: Span,
    /// The blocks of the source that run whenever it does.
    pub blocks: Vec<usize>,
}

/// What the probes of a kernel mean.
pub struct CountPlan {
    pub(super) kernel: String,
    /// Each with the line of its access.
    pub(super) sites: Vec<(Site, Option<Line>)>,
    /// The lines in which each block of the source computes. The kernel starts with the last.
    pub(super) blocks: Vec<BTreeSet<Line>>,
    /// Each with its digest.
    pub(super) files: BTreeMap<u16, (SourceFile, String)>,
    pub(super) has_told_sources: AtomicBool,
}

pub struct Planner<'a> {
    module: &'a Module,
    kernel: &'a Kernel,
    sites: Vec<Site>,
    blocks: Vec<Vec<Span>>,
}

/// Whether a GPU spends an instruction on it. A side of a branch that has none only chooses a value or a way.
fn computes(function: &Function, value: Value) -> bool {
    match function.op(value) {
        Op::Get(_) | Op::Set(_) | Op::Claim(_) | Op::Result(_) | Op::Convert(_) | Op::Member { .. } => false,
        Op::Load(_) | Op::Store(_) => !matches!(function.op(function.args(value)[0]), Op::SlotAddr(_)),
        _ => true,
    }
}

impl<'a> Planner<'a> {
    pub fn new(module: &'a Module, kernel: &'a Kernel) -> Planner<'a> {
        Planner { module, kernel, sites: Vec::new(), blocks: Vec::new() }
    }

    /// Takes one of the program's own functions, as its front end has left it. The kernel's own comes last.
    pub(in crate::check) fn mark_blocks(&mut self, function: &mut Function, is_kernel: bool) {
        // The branches within a builtin are the driver's own affair. All its code has the span of its call.
        let implicit = function.blocks.values().filter(|data| data.is_implicit);
        let within_builtins: FxHashSet<_> =
            implicit.flat_map(|data| data.exit.edges().iter().map(|edge| (edge.to, data.exit_span))).collect();
        for block in function.blocks.keys().rev() {
            let data = &function.blocks[block];
            let decision = (matches!(data.exit, Exit::Branch(..)) && !data.is_implicit).then_some(data.exit_span);
            let work = data.insts.iter().filter(|&&value| computes(function, value));
            let mut spans: Vec<_> = work.map(|&value| function.insts[value].span).chain(decision).collect();
            spans.retain(|&span| span.line > 0 && !is_in_system_header(&self.module.files, span));
            spans.retain(|&span| !within_builtins.contains(&(block, span)));
            if !spans.is_empty() || (is_kernel && block == Function::ENTRY) {
                let number = function.constant(Type::I32, self.blocks.len() as u64);
                let mark = function.create(Mark::Block.op(), Type::VOID, &[number], function.span);
                function.blocks[block].insts.insert(0, mark);
                self.blocks.push(spans);
            }
        }
    }

    /// Takes the kernel or a subroutine, once all else is inlined into it.
    pub(in crate::check) fn place_probes(&mut self, function: &mut Function, is_kernel: bool) {
        let mut found = FxHashMap::<Value, Vec<GpuAccess>>::default();
        for access in gpu_accesses(self.module, is_kernel.then_some(self.kernel), function) {
            found.entry(access.leader).or_default().push(access);
        }
        let ((cfg, loops), mut entries) = (Loops::of(function), Vec::new());
        for &block in &cfg.order {
            let source = std::mem::take(&mut function.blocks[block].insts);
            let (mut blocks, mut carrier) = (Vec::new(), None);
            for run in accesses::pieces(function, &source) {
                if Mark::of(function, run[0]) == Some(Mark::Block) {
                    blocks.extend(function.as_const(function.args(run[0])[0]).map(|number| number as usize));
                    continue;
                }
                for access in run.iter().filter_map(|member| found.get(member)).flatten() {
                    let left = loops.enclosing(block).take(access.hoisted).last();
                    let condition = match left {
                        Some(index) => first_trip(function, block, index, &mut entries),
                        None => function.constant(Type::BOOL, 1),
                    };
                    if left.is_none() && access.space != Space::Generic {
                        carrier.get_or_insert(self.sites.len());
                    }
                    self.probe_access(function, block, access, condition);
                }
                function.blocks[block].insts.extend(run);
            }
            if !blocks.is_empty() {
                let site = carrier.unwrap_or_else(|| self.probe_lanes(function, block));
                self.sites[site].blocks = blocks;
            }
        }
        let yes = function.constant(Type::BOOL, 1);
        for (index, flag) in entries {
            for &before in cfg.preds(loops.all[index].header).iter().filter(|&&pred| !loops.contains(index, pred)) {
                function.append(before, Op::Set(flag), Type::VOID, &[yes]);
            }
        }
        ssa::construct(function);
    }

    fn probe_lanes(&mut self, function: &mut Function, block: Block) -> usize {
        let operands = [function.constant(Type::I32, self.sites.len() as u64), function.constant(Type::BOOL, 1)];
        let probe = function.create(Mark::Probe.op(), Type::VOID, &operands, function.blocks[block].exit_span);
        function.blocks[block].insts.insert(0, probe);
        self.sites.push(Site::default());
        self.sites.len() - 1
    }

    fn probe_access(&mut self, function: &mut Function, block: Block, access: &GpuAccess, condition: Value) {
        let &GpuAccess { leader, operation, space, argument, shift, bytes, .. } = access;
        let (pointer, span) = (function.args(leader)[0], function.insts[leader].span);
        let offset = if let Op::Load(own) | Op::Store(own) = function.op(leader) { own.offset } else { 0 };
        let offset = function.constant(Type::I32, offset.wrapping_add(shift) as u64);
        for actual in [Space::Global, Space::Local].into_iter().filter(|&it| space == it || space == Space::Generic) {
            let condition = if space == actual {
                condition
            } else {
                let is_there = function.append(block, Op::InSpace(actual), Type::BOOL, &[pointer]);
                function.append(block, Op::Binary(Binary::And), Type::BOOL, &[condition, is_there])
            };
            let kind = match (operation, actual) {
                (Operation::Atomic, _) => SiteKind::Atomic,
                (Operation::Load, Space::Local) => SiteKind::LocalLoad,
                (Operation::Store, Space::Local) => SiteKind::LocalStore,
                (Operation::Load, _) => SiteKind::GlobalLoad,
                (Operation::Store, _) => SiteKind::GlobalStore,
            };
            let site = function.constant(Type::I32, self.sites.len() as u64);
            let probe = function.create(Mark::Probe.op(), Type::VOID, &[site, condition, pointer, offset], span);
            function.blocks[block].insts.push(probe);
            self.sites.push(Site { kind, bytes, argument, span, blocks: Vec::new() });
        }
    }

    /// `files` are those of the flattened kernel.
    pub fn finish(self, files: &[SourceFile]) -> CountPlan {
        let mut places = Places::new(&self.module.files);
        let mut line = |span: Span| {
            let place = places.of(without_trail(files, span));
            (place.line > 0 && usize::from(place.file) < places.files.len()).then_some((place.file, place.line))
        };
        let blocks: Vec<BTreeSet<_>> =
            self.blocks.iter().map(|spans| spans.iter().filter_map(|&span| line(span)).collect()).collect();
        let with_line = |site: Site| {
            let line = line(site.span);
            (site, line)
        };
        let sites: Vec<_> = self.sites.into_iter().map(with_line).collect();
        let lines = blocks.iter().flatten().chain(sites.iter().filter_map(|(_, line)| line.as_ref()));
        let used: BTreeSet<_> = lines.map(|&(file, _)| file).collect();
        let describe = |file: &SourceFile| (file.clone(), digest(file));
        let files = used.into_iter().map(|file| (file, describe(&places.files[usize::from(file)]))).collect();
        let kernel = demangled(&self.kernel.name).unwrap_or_else(|| self.kernel.name.clone());
        CountPlan { kernel, sites, blocks, files, has_told_sources: AtomicBool::new(false) }
    }
}

/// A condition that holds the first time that a work-item gets here after entering a loop. The loop's entries must set
/// the variable that is added to `entries`.
fn first_trip(function: &mut Function, block: Block, index: usize, entries: &mut Vec<(usize, Var)>) -> Value {
    let (flag, no) = (function.vars.push(Type::BOOL), function.constant(Type::BOOL, 0));
    entries.push((index, flag));
    let is_first = function.append(block, Op::Get(flag), Type::BOOL, &[]);
    function.append(block, Op::Set(flag), Type::VOID, &[no]);
    is_first
}

//! Counts how many work-items run each line and take each branch.
//!
//! ```text
//! branch c, b1, b2    =>    host[mark.count] &runs, true, 1
//!                           host[mark.count] &taken, c, 1
//!                           host[mark.count] &not_taken, !c, 1
//!                           branch c, b1, b2
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicU64, Ordering};

use cranelift_entity::{EntityRef, SecondaryMap};
use serde::{Deserialize, Serialize};

use super::analysis::marks::Mark;
use super::places::{Places, digest};
use crate::ir::{
    Binary, Block, Builder, Cfg, Emit, Exit, FuncId, Function, Inst, Linkage, Loops, Module, Op, SourceFile, Span, Type,
};
use crate::opt::edit::rewrite::rewrite;
use crate::opt::edit::ssa;

/// How often a block has run, how often its condition has held, and how often it has failed.
const COUNTERS: usize = 3;
/// The most counters that a work-item keeps for itself.
const MOST_PRIVATE: usize = 512;

/// What is counted in a line.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum CoveragePoint {
    Function(String),
    /// The branch's number in its line, and whether its condition holds.
    Branch(u32, bool),
    Line,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileCoverage {
    /// Stands for the file's name and text.
    pub digest: String,
    /// Those two, the first time.
    pub source: Option<(String, String)>,
    pub counts: Vec<(u32, CoveragePoint, u64)>,
}

pub struct CoverageCounters {
    /// The first counter of each of the program's own functions.
    starts: SecondaryMap<FuncId, Option<usize>>,
    counters: Box<[AtomicU64]>,
    /// Each file with its digest and the counters of its points. The greatest of them counts.
    files: Vec<(SourceFile, String, Points)>,
}

type Points = BTreeMap<(u32, CoveragePoint), BTreeSet<usize>>;

fn condition(function: &Function, block: Block) -> Option<crate::ir::Value> {
    let data = &function.blocks[block];
    if let (&Exit::Branch(condition, _), false) = (&data.exit, data.is_implicit) { Some(condition) } else { None }
}

/// Where a block's code stands. A jump or a return may have just the position of whatever came before it, so it
/// counts only in a line that has no other code.
fn lines(function: &Function, block: Block, busy: &BTreeSet<(u16, u32)>, places: &mut Places) -> BTreeSet<(u16, u32)> {
    let data = &function.blocks[block];
    let is_declaration = |inst: &Inst| matches!(inst.op, Op::Set(_)) && function.op(inst.args[0]) == Op::Undef;
    let insts = data.insts.iter().map(|&value| &function.insts[value]).filter(|inst| !is_declaration(inst));
    let mut line = |span: Span| places.line(span);
    let exit = Some(line(data.exit_span)).filter(|exit| condition(function, block).is_some() || !busy.contains(exit));
    insts.map(|inst| line(inst.span)).chain(exit).filter(|&(_, line)| line > 0).collect()
}

/// Has each work-item of a flattened kernel keep the counters of its loops, and add them to the shared ones at its
/// end. An atomic operation in each block of an inner loop would cost far more than the loop does.
pub(in crate::check) fn count_loops_privately(function: &mut Function) {
    let (cfg, loops) = Loops::of(function);
    let counter = |function: &Function, value| {
        (Mark::of(function, value) == Some(Mark::Count)).then(|| function.as_const(function.args(value)[0])).flatten()
    };
    let mut blocks: Vec<_> = cfg.order.iter().copied().filter(|&block| loops.depth(block) > 0).collect();
    blocks.sort_by_key(|&block| std::cmp::Reverse(loops.depth(block)));
    let insts = blocks.iter().flat_map(|&block| &function.blocks[block].insts);
    let addresses: Vec<_> = insts.filter_map(|&value| counter(function, value)).collect();

    let mut b = Builder::take(function);
    let (entry, mut totals) = (std::mem::take(&mut b.function.blocks[Function::ENTRY].insts), BTreeMap::new());
    let zero = b.constant(Type::I64, 0);
    for address in addresses {
        if totals.len() < MOST_PRIVATE {
            totals.entry(address).or_insert_with(|| b.variable(zero));
        }
    }
    b.function.blocks[Function::ENTRY].insts.extend(entry);
    *function = b.finish();
    rewrite(function, |b, value| {
        let (&total, condition) = (totals.get(&counter(&b.function, value)?)?, b.function.args(value)[1]);
        let (before, step) = (b.get(total), b.resize(condition, Type::I64, false));
        let after = b.add(before, step);
        b.set(total, after);
        Some(value)
    });

    let mut b = Builder::take(function);
    let end = b.new_block();
    for &block in &cfg.order {
        if let exit @ (Exit::Return(_) | Exit::Unreachable) = &mut b.function.blocks[block].exit {
            *exit = Exit::Jump(end.into());
        }
    }
    b.switch_to(end);
    for (address, total) in totals {
        let (address, amount) = (b.constant(Type::I64, address), b.get(total));
        let has_run = b.unequal(amount, 0);
        b.emit(Mark::Count.op(), Type::VOID, &[address, has_run, amount]);
    }
    b.ret(&[]);
    *function = b.finish();
    ssa::construct(function);
}

impl CoverageCounters {
    pub fn new(module: &Module) -> CoverageCounters {
        let library: BTreeSet<_> = module.library.values().copied().collect();
        let (mut starts, mut total) = (SecondaryMap::new(), 0);
        let mut places = Places::new(&module.files);
        let (mut files, mut branches) = (BTreeMap::<u16, Points>::new(), Vec::new());
        let mut add = |(file, line): (u16, u32), point, counter| {
            if line > 0 {
                files.entry(file).or_default().entry((line, point)).or_default().insert(counter);
            }
        };
        for (id, function) in &module.functions {
            if function.linkage == Linkage::Import || library.contains(&id) {
                continue;
            }
            starts[id] = Some(total);
            let heading = places.line(function.span);
            add(heading, CoveragePoint::Function(function.name.clone()), total);
            add(heading, CoveragePoint::Line, total);
            let decisions = function.blocks.keys().filter(|&block| condition(function, block).is_some());
            let spans = function
                .insts
                .values()
                .map(|inst| inst.span)
                .chain(decisions.map(|block| function.blocks[block].exit_span));
            let busy = spans.map(|span| places.line(span)).chain([heading]).collect();
            for block in Cfg::new(function).order {
                let counter = total + COUNTERS * block.index();
                lines(function, block, &busy, &mut places)
                    .into_iter()
                    .for_each(|line| add(line, CoveragePoint::Line, counter));
                branches
                    .extend(condition(function, block).map(|_| (places.of(function.blocks[block].exit_span), counter)));
            }
            total += COUNTERS * function.blocks.len();
        }
        branches.sort_by_key(|&(span, _)| (span.file, span.line, span.column));
        for in_line in branches.chunk_by(|(a, _), (b, _)| (a.file, a.line) == (b.file, b.line)) {
            for (number, &(span, counter)) in (0..).zip(in_line) {
                add((span.file, span.line), CoveragePoint::Branch(number, true), counter + 1);
                add((span.file, span.line), CoveragePoint::Branch(number, false), counter + 2);
            }
        }
        let files = files.into_iter().filter_map(|(file, points)| Some((places.files.get(usize::from(file))?, points)));
        CoverageCounters {
            starts,
            counters: (0..total).map(|_| AtomicU64::new(0)).collect(),
            files: files.map(|(file, points)| (file.clone(), digest(file), points)).collect(),
        }
    }

    /// Makes a function count, which is as its front end has left it.
    pub(in crate::check) fn mark(&self, id: FuncId, function: &mut Function) {
        let Some(start) = self.starts[id] else { return };
        let [always, one] = [Type::BOOL, Type::I64].map(|ty| function.constant(ty, 1));
        for block in function.blocks.keys() {
            let ways = condition(function, block)
                .map(|holds| [holds, function.append(block, Op::Binary(Binary::Xor), Type::BOOL, &[holds, always])]);
            let counters = &self.counters[start + COUNTERS * block.index()..];
            for (counter, condition) in counters.iter().zip([always].into_iter().chain(ways.into_iter().flatten())) {
                let address = function.constant(Type::I64, counter.as_ptr() as u64);
                function.append(block, Mark::Count.op(), Type::VOID, &[address, condition, one]);
            }
        }
    }

    /// Every point with a count of zero, and the sources.
    pub fn outline(&self) -> Vec<FileCoverage> {
        let outline = |(file, digest, points): &(SourceFile, String, Points)| FileCoverage {
            digest: digest.clone(),
            source: Some((file.name.clone(), file.text.to_string())),
            counts: points.keys().map(|(line, point)| (*line, point.clone(), 0)).collect(),
        };
        self.files.iter().map(outline).collect()
    }

    /// The points that have been passed since the last call.
    pub fn take(&self) -> Vec<FileCoverage> {
        let taken: Vec<u64> = self.counters.iter().map(|counter| counter.swap(0, Ordering::Relaxed)).collect();
        let passed = |((line, point), counters): (&(u32, CoveragePoint), &BTreeSet<usize>)| {
            let count = counters.iter().map(|&counter| taken[counter]).max().filter(|&count| count > 0)?;
            Some((*line, point.clone(), count))
        };
        let files = self.files.iter().map(|(_, digest, points)| FileCoverage {
            digest: digest.clone(),
            source: None,
            counts: points.iter().filter_map(passed).collect(),
        });
        files.filter(|file| !file.counts.is_empty()).collect()
    }
}

//! Finds the accesses that a GPU's compiler would leave of those in the source.
//!
//! ```text
//! for (...) sum += p[i].x * p[i].y * p[i].x;      =>      one load of 8 bytes, in the first trip
//! ```
//!
//! It optimises a copy of the function, in which the line of each access is the number of its value. The optimiser gets
//! to know only what the source says, such as `restrict`, and unrolls nothing, so each loop of the copy is one of the
//! original.

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

use super::geometry::WIDEST_ACCESS;
use crate::builtins::is_work_group_scratch;
use crate::check::analysis::accesses::AccessRun;
use crate::check::analysis::marks::Mark;
use crate::ir::{ArgKind, AtomicOp, Cfg, Emit, Function, Input, Kernel, Loops, Module, Op, Space, Span, Type, Value};
use crate::opt;
use crate::opt::analysis::alias::{AliasAnalysis, Provenance};
use crate::opt::context::{Context, Pointee};
use crate::opt::edit::rewrite::rewrite;
use crate::opt::passes::{forward, hoist, promote, reducible, unroll};

/// How deeply pointers are followed through private objects.
const MOST_ROUNDS: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Operation {
    Load,
    Store,
    Atomic,
}

/// One instruction of a GPU.
pub struct GpuAccess {
    /// The first access of the source that it stands for.
    pub leader: Value,
    pub operation: Operation,
    /// `Global`, `Local`, or `Generic` if only the run can tell.
    pub space: Space,
    /// The kernel's argument that it goes through, if that is sure.
    pub argument: Option<u16>,
    /// From the leader's address to its own.
    pub shift: i32,
    pub bytes: u32,
    /// How many of the loops around the leader it has left.
    pub hoisted: usize,
}

/// An access of the optimised copy.
struct Piece {
    access: GpuAccess,
    /// Pieces can join only if they have this in common: a stretch of code that does not synchronise, and a pointer.
    setting: (usize, Value),
    offset: i64,
    align: u32,
    /// Its place in the order of the code.
    rank: usize,
}

/// `kernel` is there if `function` is the kernel's own.
pub fn gpu_accesses(module: &Module, kernel: Option<&Kernel>, function: &Function) -> Vec<GpuAccess> {
    let mut pure = SecondaryMap::new();
    module.functions.iter().for_each(|(id, function)| pure[id] = function.pure);
    let arguments = kernel.map(pointees).unwrap_or_default();
    let context = &Context { globals: &module.globals, pure: &pure, arguments: &arguments, is_legal: false };

    let mut copy = numbered_copy(function, kernel);
    reducible::make_reducible(&mut copy);
    opt::clean(&mut copy, context, true);
    for _ in 0..MOST_ROUNDS {
        if !promote::promote(&mut copy) {
            break;
        }
        opt::clean(&mut copy, context, true);
    }
    if unroll::rotate(&mut copy) {
        opt::clean(&mut copy, context, true);
    }
    forward::forward(&mut copy, context);
    opt::clean(&mut copy, context, true);
    let before = depths(&copy);
    hoist::hoist(&mut copy, context);
    let after = depths(&copy);
    forward::forward(&mut copy, context);
    join(function, pieces(&copy, context, |leader| before[&leader].saturating_sub(after[&leader]) as usize))
}

fn pointees(kernel: &Kernel) -> Vec<Pointee> {
    let pointees = (1..).zip(&kernel.args).map(|(number, arg)| Pointee {
        space: match arg.kind {
            ArgKind::Pointer(space) => space,
            _ => Space::Constant,
        },
        class: if arg.is_restrict { number } else { 0 },
        is_small: true,
        is_aligned: false,
    });
    pointees.collect()
}

fn numbered_copy(function: &Function, kernel: Option<&Kernel>) -> Function {
    let mut copy = function.clone();
    for (value, inst) in copy.insts.iter_mut() {
        let is_access = matches!(inst.op, Op::Load(_) | Op::Store(_) | Op::Atomic(_));
        inst.span = Span { line: if is_access { value.as_u32() + 1 } else { 0 }, ..Span::default() };
    }
    copy.blocks.values_mut().for_each(|block| block.exit_span = Span::default());
    copy.span = Span::default();
    rewrite(&mut copy, |b, value| {
        let is_for_checks = Mark::of(&b.function, value).is_some() || matches!(b.function.op(value), Op::Claim(_));
        is_for_checks.then(|| if b.ty(value) == Type::VOID { value } else { b.undef(b.ty(value)) })
    });
    let (mut params, mut inputs) = (function.params().iter(), FxHashMap::default());
    for (index, arg) in (0..).zip(kernel.iter().flat_map(|kernel| &kernel.args)) {
        let count = if let ArgKind::Numbers { count, .. } = arg.kind { count.into() } else { 1 };
        if let (Some(&param), ArgKind::Pointer(_) | ArgKind::Aggregate { .. }) = (params.nth(count - 1), arg.kind) {
            inputs.insert(param, copy.floating(Op::Input(Input::Argument(index)), function.ty(param)));
        }
    }
    copy.map_uses(|value| inputs.get(&value).copied().unwrap_or(value));
    copy
}

/// The access of the source that one of the copy has come from.
fn origin(copy: &Function, value: Value) -> Option<Value> {
    let inst = &copy.insts[value];
    let number =
        inst.span.line.checked_sub(1).filter(|_| matches!(inst.op, Op::Load(_) | Op::Store(_) | Op::Atomic(_)));
    number.map(Value::from_u32)
}

/// How many loops each access of the source lies in.
fn depths(copy: &Function) -> FxHashMap<Value, u32> {
    let ((_, loops), mut depths) = (Loops::of(copy), FxHashMap::default());
    for &block in &loops.order {
        for leader in copy.blocks[block].insts.iter().filter_map(|&value| origin(copy, value)) {
            let depth = depths.entry(leader).or_default();
            *depth = loops.depth(block).max(*depth);
        }
    }
    depths
}

fn pieces(copy: &Function, context: &Context, hoisted: impl Fn(Value) -> usize) -> Vec<Piece> {
    let (objects, mut pieces) = (AliasAnalysis::new(copy), Vec::new());
    let (mut seen, mut stretch) = (FxHashSet::default(), 0);
    for block in Cfg::new(copy).order {
        stretch += 1;
        for value in &copy.blocks[block].insts {
            let is_plain = matches!(copy.op(*value), Op::Load(access) | Op::Store(access) if !access.volatile);
            stretch += usize::from(!is_plain && copy.op(*value).has_effect() && !context.is_movable(copy.op(*value)));
            let (Some(leader), Some(run)) = (origin(copy, *value), AccessRun::of(copy, std::slice::from_ref(value)))
            else {
                continue;
            };
            let operation = match run.atomic {
                Some(op) if op != AtomicOp::Load => Operation::Atomic,
                _ if run.writes => Operation::Store,
                _ => Operation::Load,
            };
            let (space, object) = (objects.space(context, run.pointer, run.access.space), objects.of(run.pointer));
            let is_ours = matches!(object, Provenance::Global(id) if is_work_group_scratch(&context.globals[id].name));
            if matches!(space, Space::Private | Space::Constant) || is_ours || !seen.insert((leader, operation)) {
                continue;
            }
            let argument = if let Provenance::Argument(index) = object { Some(index) } else { None };
            let (bytes, hoisted) = (run.bytes, hoisted(leader));
            pieces.push(Piece {
                access: GpuAccess { leader, operation, space, argument, shift: 0, bytes, hoisted },
                setting: (stretch, run.pointer),
                offset: run.access.offset.into(),
                align: run.access.align.into(),
                rank: pieces.len(),
            });
            stretch += usize::from(!is_plain);
        }
    }
    pieces
}

/// Joins the components of a vector, and what lies together within a known alignment.
fn join(source: &Function, mut pieces: Vec<Piece>) -> Vec<GpuAccess> {
    let vector = |piece: &Piece| {
        let inst = &source.insts[piece.access.leader];
        matches!(inst.op, Op::Load(access) | Op::Store(access) if !access.is_member).then(|| (inst.args[0], inst.span))
    };
    // The components of a volatile vector follow each other, each in a stretch of its own.
    for at in 1..pieces.len() {
        if vector(&pieces[at]).is_some() && vector(&pieces[at]) == vector(&pieces[at - 1]) {
            pieces[at].setting.0 = pieces[at - 1].setting.0;
        }
    }
    let kin = |piece: &Piece| (piece.setting.0, piece.setting.1.index(), piece.access.operation);
    pieces.sort_by_key(|piece| (kin(piece), piece.offset));
    let (mut pieces, mut accesses) = (pieces.into_iter().peekable(), Vec::new());
    while let Some(first) = pieces.next() {
        let (start, own_kin, own_vector) = (first.offset, kin(&first), vector(&first));
        let (aligned, mut end, mut leader) = (first.align, start + i64::from(first.access.bytes), first);
        while let Some(next) = pieces.next_if(|next| {
            let room = if own_vector.is_some() && vector(next) == own_vector { WIDEST_ACCESS } else { aligned };
            let reach = next.offset + i64::from(next.access.bytes) - start;
            kin(next) == own_kin && next.offset >= end && reach <= room.min(WIDEST_ACCESS).into()
        }) {
            end = next.offset + i64::from(next.access.bytes);
            leader = if next.rank < leader.rank { next } else { leader };
        }
        accesses.push(GpuAccess {
            shift: (start - leader.offset) as i32,
            bytes: (end - start) as u32,
            ..leader.access
        });
    }
    accesses
}

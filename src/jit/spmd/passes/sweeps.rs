//! Moves what a whole group decides out of the loops over its work-items, and ends those loops where the work does.
//!
//! ```text
//! for item:                                   if span > 0:
//!     if span > 0:                                for item < span: if item < span { add }
//!         if item < span { add }      ->          span /= 2; next = 1
//!         span /= 2; next = 1                 else: ..
//!     else: ..
//! ```
//!
//! A branch or an output moves if it comes of pure operations on what all items share, and an output only if every item
//! reaches it. A loop ends early only where the items beyond would fail a guard and then have no effect.

use super::invariant::{Invariant, Invariants};
use super::normalise::normalise;
use crate::ir::{Binary, Block, Builder, Cfg, Cond, Convert, Emit, Exit, Function, Input, Loops, Op, Type, Value};
use crate::opt;
use crate::opt::analysis::bounds::Bounds;
use crate::opt::context::Context;

/// A region larger than this has enough work to hide the rest.
const MOST_INSTRUCTIONS: usize = 600;
/// The most instructions that both versions of a region may repeat.
const MOST_REPEATED: usize = 60;
/// How many branches deep a region is split.
const MOST_LEVELS: u32 = 2;
/// How many levels of instructions are searched for the range of a value, and of `&&` for a guard.
const DEPTH: u32 = 8;

/// How a region runs.
pub enum Schedule {
    Sweep(Box<Sweep>),
    Branch(Box<Invariant>, Box<[Schedule; 2]>),
}

/// One run through the work-items.
pub struct Sweep {
    pub body: Function,
    /// For each axis, an `I64` from which on no item has anything to do.
    pub ends: [Option<Invariant>; 3],
    pub outputs: Vec<(u32, Invariant)>,
}

impl Schedule {
    pub fn plain(body: Function) -> Schedule {
        Schedule::Sweep(Box::new(Sweep { body, ends: [None, None, None], outputs: Vec::new() }))
    }

    /// The region is normalised, and so is each body.
    pub fn new(region: Function, context: &Context) -> Schedule {
        if region.size() > MOST_INSTRUCTIONS { Schedule::plain(region) } else { unswitch(region, context, MOST_LEVELS) }
    }

    pub fn bodies(&mut self) -> Vec<&mut Function> {
        match self {
            Schedule::Sweep(sweep) => vec![&mut sweep.body],
            Schedule::Branch(_, ways) => ways.iter_mut().flat_map(Schedule::bodies).collect(),
        }
    }
}

fn unswitch(region: Function, context: &Context, levels: u32) -> Schedule {
    let (invariants, (_, loops)) = (Invariants::new(&region), Loops::of(&region));
    let outside = loops.order.iter().filter(|&&block| loops.innermost(block).is_none());
    let mut conditions = outside.filter_map(|&block| region.blocks[block].exit.operands().first().copied());
    let has_outputs = region.placed().any(|value| matches!(region.op(value), Op::Output(_)));
    if let Some(condition) =
        conditions.find(|&condition| invariants.has(condition)).filter(|_| levels > 0 && has_outputs)
    {
        let versions = [1, 0].map(|bit| {
            let mut version = region.clone();
            let decided = version.constant(Type::BOOL, bit);
            version.map_uses(|value| if value == condition { decided } else { value });
            opt::clean(&mut version, context, true);
            normalise(&mut version);
            version
        });
        if versions[0].size() + versions[1].size() <= region.size() + MOST_REPEATED {
            let ways = versions.map(|version| unswitch(version, context, levels - 1));
            return Schedule::Branch(Box::new(invariants.extract(&[condition], |_, values| values[0])), Box::new(ways));
        }
    }
    let (mut body, mut ends) = (region, [None, None, None]);
    let outputs = take_outputs(&mut body);
    find_ends(&body, &mut ends);
    Schedule::Sweep(Box::new(Sweep { body, ends, outputs }))
}

fn take_outputs(region: &mut Function) -> Vec<(u32, Invariant)> {
    let (cfg, invariants) = (Cfg::new(region), Invariants::new(region));
    let last = cfg.order.iter().copied().find(|&block| matches!(region.blocks[block].exit, Exit::Return(_)));
    let sure: Vec<_> = std::iter::successors(last, |&block| cfg.idom(block)).collect();
    let (mut taken, mut outputs) = (Vec::new(), Vec::new());
    for &value in sure.iter().flat_map(|&block| &region.blocks[block].insts) {
        if let (Op::Output(index), &[shared]) = (region.op(value), region.args(value))
            && invariants.has(shared)
        {
            taken.push(value);
            outputs.push((index, invariants.extract(&[shared], |_, values| values[0])));
        }
    }
    sure.into_iter().for_each(|block| region.blocks[block].insts.retain(|value| !taken.contains(value)));
    outputs
}

/// Follows the guards at the start of a region, each of which sends the items that fail it straight to the end.
fn find_ends(region: &Function, ends: &mut [Option<Invariant>; 3]) {
    let (cfg, invariants, mut block) = (Cfg::new(region), Invariants::new(region), Function::ENTRY);
    let is_idle = |block: Block| !region.blocks[block].insts.iter().any(|&value| region.op(value).has_effect());
    let leads_to_nothing = |start: Block| {
        let onward =
            |&block: &Block| if let Exit::Jump(edge) = &region.blocks[block].exit { Some(edge.to) } else { None };
        let mut path =
            std::iter::successors(Some(start), onward).take(DEPTH as usize).take_while(|&block| is_idle(block));
        path.any(|block| matches!(region.blocks[block].exit, Exit::Return(_)))
    };
    while is_idle(block) && cfg.preds(block).len() <= 1 {
        block = match &region.blocks[block].exit {
            Exit::Jump(edge) => edge.to,
            Exit::Branch(condition, edges) => {
                let Some(way_out) = edges.iter().position(|edge| leads_to_nothing(edge.to)) else { return };
                add_ends(region, &invariants, *condition, way_out == 1, DEPTH, ends);
                edges[1 - way_out].to
            }
            _ => return,
        };
    }
}

/// Items go on only if `condition` has the value `holds`.
fn add_ends(
    region: &Function,
    invariants: &Invariants,
    condition: Value,
    holds: bool,
    depth: u32,
    ends: &mut [Option<Invariant>; 3],
) {
    let &[a, b] = region.args(condition) else { return };
    let (cond, position, limit) = match (region.op(condition), holds) {
        (Op::Binary(Binary::And), true) | (Op::Binary(Binary::Or), false) if depth > 0 => {
            return [a, b].into_iter().for_each(|part| add_ends(region, invariants, part, holds, depth - 1, ends));
        }
        (Op::Compare(Cond::Eq), true) | (Op::Compare(Cond::Ne), false) => (Cond::SLe, a, b),
        (Op::Compare(cond @ (Cond::SLt | Cond::SLe | Cond::ULt | Cond::ULe)), true) => (cond, a, b),
        (Op::Compare(cond @ (Cond::SLt | Cond::SLe | Cond::ULt | Cond::ULe)), false) => {
            (cond.opposite_when_swapped(), b, a)
        }
        _ => return,
    };
    let mut terms = vec![limit];
    let Some(axis) = axis_of(region, invariants, position, &mut terms).filter(|_| invariants.has(limit)) else {
        return;
    };
    let is_signed = matches!(cond, Cond::SLt | Cond::SLe);
    let end = |b: &mut Builder, terms: &[Value]| {
        let limit = b.resize(terms[0], Type::I64, is_signed);
        let limit = if is_signed { b.smax(limit, -1) } else { limit };
        let limit = if is_signed { b.smin(limit, u32::MAX) } else { b.umin(limit, u32::MAX) };
        let end = b.add(limit, u32::from(matches!(cond, Cond::SLe | Cond::ULe)));
        terms[1..].iter().fold(end, |end, &term| {
            let term = b.resize(term, Type::I64, true);
            b.sub(end, term)
        })
    };
    ends[usize::from(axis)].get_or_insert_with(|| invariants.extract(&terms, end));
}

/// The axis, if a value is an item's coordinate plus invariant terms, and no step of that is negative or wraps around.
fn axis_of(region: &Function, invariants: &Invariants, value: Value, terms: &mut Vec<Value>) -> Option<u8> {
    let is_natural =
        |value| region.ty(value).is_int() && Bounds::of_value(region, value, DEPTH).is_within(i32::MAX as u64);
    match (region.op(value), region.args(value)) {
        (Op::AtMost(_), &[item]) if let Op::Input(Input::Item(axis)) = region.op(item) => Some(axis),
        (Op::AtMost(_) | Op::Convert(Convert::ZExt | Convert::SExt), &[inner]) if is_natural(inner) => {
            axis_of(region, invariants, inner, terms)
        }
        (Op::Binary(Binary::Add), &[a, b]) if [value, a, b].into_iter().all(is_natural) => {
            let (term, rest) = if invariants.has(a) { (a, b) } else { invariants.has(b).then_some((b, a))? };
            terms.push(term);
            axis_of(region, invariants, rest, terms)
        }
        _ => None,
    }
}

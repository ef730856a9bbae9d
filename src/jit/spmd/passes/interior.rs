//! Gives the work-items that lie away from all edges a version of their own, without guards, masks or clamps.
//!
//! ```text
//! if x < n:                               if first(x) + 15 < n && 0 <= first(x) - 1:
//!     out[x] = in[max(x - 1, 0)]    ->        out[x] = in[x - 1]
//!                                         else: as before
//! ```
//!
//! Scalar code at the entry tests each [`Assumption`].

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::assumption::{Assumption, ends};
use super::normalise::normalise;
use crate::ir::{Binary, Builder, Cfg, Cond, Emit, Exit, Function, Op, Type, Value, Values};
use crate::jit::abi::shape::Shape;
use crate::jit::spmd::analysis::uniformity::{Steps, Uniformity};
use crate::opt;
use crate::opt::analysis::bounds::Bounds;
use crate::opt::context::Context;
use crate::opt::edit::clone::Copies;

/// The most instructions of a region in all copies, since the build has to pay for them twice.
const BUDGET: usize = 2000;
const MOST_ASSUMPTIONS: usize = 32;
/// How many levels of instructions are searched for the range of a value.
const BOUNDS_DEPTH: u32 = 8;

#[derive(Clone, Copy)]
enum Outcome {
    Decided(bool),
    Operand(Value),
}

/// The region is normalised, and stays so. Returns whether it has changed.
pub fn split(region: &mut Function, shape: Shape, context: &Context) -> bool {
    if shape.items() == 1 || region.size() * usize::from(shape.copies) > BUDGET {
        return false;
    }
    let uniformity = Uniformity::in_shape(region, shape, |_| Steps::VARYING);
    let mut finder = Finder {
        region,
        shape,
        uniformity,
        is_early: SecondaryMap::new(),
        leads_to_work: outcomes_with_work(region),
        assumptions: Vec::new(),
        outcomes: FxHashMap::default(),
    };
    let order = Cfg::new(region).order;
    order.iter().flat_map(|&block| &region.blocks[block].insts).for_each(|&value| finder.visit(value));
    let Finder { assumptions, outcomes, .. } = finder;
    if assumptions.is_empty() {
        return false;
    }

    let mut b = Builder::take(region);
    let (edges, inside) = (Copies::within(&mut b.function, &order), Copies::within(&mut b.function, &order));
    let mut decided = FxHashMap::default();
    for (&value, &outcome) in &outcomes {
        let by = match outcome {
            Outcome::Decided(holds) => b.constant(Type::BOOL, holds.into()),
            Outcome::Operand(operand) => inside.value(operand),
        };
        decided.insert(inside.value(value), by);
    }
    b.function.blocks[Function::ENTRY].insts.clear();
    let (mut computed, mut holds) = (FxHashMap::default(), b.constant(Type::BOOL, 1));
    for assumption in assumptions {
        let [stepping, limit] =
            [assumption.stepping, assumption.limit].map(|value| at_entry(&mut b, value, &mut computed));
        let this_one = Assumption { stepping, limit, ..assumption }.test(&mut b);
        holds = b.and(holds, this_one);
    }
    b.branch(holds, inside.blocks[&Function::ENTRY], edges.blocks[&Function::ENTRY]);
    *region = b.finish();
    region.map_uses(|value| decided.get(&value).copied().unwrap_or(value));
    opt::clean(region, context, true);
    normalise(region);
    true
}

/// For the conditions of branches, the outcome that has more code behind it. Passes with the other are skipped cheaply.
fn outcomes_with_work(region: &Function) -> FxHashMap<Value, bool> {
    let (cfg, mut sizes, mut found) = (Cfg::new(region), SecondaryMap::<_, usize>::new(), FxHashMap::default());
    for &block in cfg.order.iter().rev() {
        sizes[block] += region.blocks[block].insts.len();
        cfg.idom(block).into_iter().for_each(|parent| sizes[parent] += sizes[block]);
        if let Exit::Branch(condition, edges) = &region.blocks[block].exit {
            let [taken, passed] =
                [0, 1].map(|way| edges[way].to).map(|to| if cfg.preds(to).len() == 1 { sizes[to] } else { 0 });
            found.insert(*condition, taken > passed);
        }
        for &value in region.blocks[block].insts.iter().rev() {
            if let (Op::Binary(Binary::And), Some(&holds @ true)) | (Op::Binary(Binary::Or), Some(&holds @ false)) =
                (region.op(value), found.get(&value))
            {
                found.extend(region.args(value).iter().map(|&arg| (arg, holds)));
            }
        }
    }
    found
}

struct Finder<'a> {
    region: &'a Function,
    shape: Shape,
    uniformity: Uniformity<'a>,
    /// What can be computed at the entry.
    is_early: SecondaryMap<Value, bool>,
    leads_to_work: FxHashMap<Value, bool>,
    assumptions: Vec<Assumption>,
    outcomes: FxHashMap<Value, Outcome>,
}

impl Finder<'_> {
    fn visit(&mut self, value: Value) {
        let (op, args) = (self.region.op(value), self.region.args(value));
        self.is_early[value] =
            op.is_pure() && args.iter().all(|&arg| self.is_early[arg] || self.region.op(arg).is_floating());
        let (&[a, b], true) = (args, self.is_early[value]) else { return };
        // The inner half of a clamp has gone already.
        let [a, b] =
            [a, b].map(|arg| if let Some(&Outcome::Operand(inner)) = self.outcomes.get(&arg) { inner } else { arg });
        let is_left = self.uniformity.is_uniform(b);
        let (stepping, limit) = if is_left { (a, b) } else { (b, a) };
        let hint = match op {
            Op::Compare(Cond::Eq | Cond::Ne) => None,
            Op::Compare(_) => self.leads_to_work.get(&value).map(|&holds| holds == is_left),
            _ => Some(matches!(op, Op::Binary(Binary::SMin | Binary::UMin))),
        };
        let Some(is_below) = self.usual_side(stepping, limit, hint) else { return };
        let (cond, outcome) = match op {
            Op::Compare(cond @ (Cond::Eq | Cond::Ne)) => (Cond::SLt, Outcome::Decided(cond == Cond::Ne)),
            Op::Compare(cond) if is_below == is_left => (cond, Outcome::Decided(true)),
            Op::Compare(cond) => (cond.opposite_when_swapped(), Outcome::Decided(false)),
            Op::Binary(Binary::SMin) if is_below => (Cond::SLe, Outcome::Operand(stepping)),
            Op::Binary(Binary::UMin) if is_below => (Cond::ULe, Outcome::Operand(stepping)),
            Op::Binary(Binary::SMax) if !is_below => (Cond::SLe, Outcome::Operand(stepping)),
            Op::Binary(Binary::UMax) if !is_below => (Cond::ULe, Outcome::Operand(stepping)),
            _ => return,
        };
        let Some(ends) = self.ends(stepping).filter(|_| self.assumptions.len() < MOST_ASSUMPTIONS) else { return };
        let assumption = Assumption { stepping, limit, is_below, cond, ends };
        self.assumptions.extend((!self.assumptions.contains(&assumption)).then_some(assumption));
        self.outcomes.insert(value, outcome);
    }

    fn ends(&self, stepping: Value) -> Option<[i64; 2]> {
        ends(self.uniformity.steps(stepping), self.shape)
    }

    /// A guess whether nearly all items have `stepping` below `limit`, or above it. `hint` serves where the limit is unknown.
    fn usual_side(&self, stepping: Value, limit: Value, hint: Option<bool>) -> Option<bool> {
        let ty = self.region.ty(stepping);
        let [low, high] =
            self.ends(stepping).filter(|_| ty.is_int() && ty.bits() >= 32 && self.uniformity.is_uniform(limit))?;
        let range = Bounds::of_value(self.region, stepping, BOUNDS_DEPTH);
        let Some(limit) = self.region.as_signed(limit) else {
            // A pass that covers most of the range meets any limit in it.
            return (range.max.abs_diff(range.min) > 2 * (high - low) as u64).then_some(hint.unwrap_or(low == 0));
        };
        if range == Bounds::of_type(ty) {
            return Some(limit > 4 * (high - low));
        }
        // The items on the other side, and those that share a pass with them, are a quarter at most.
        let is_rare =
            |end: i64| end.abs_diff(limit).saturating_add((high - low) as u64) <= range.max.abs_diff(range.min) / 4 + 1;
        match (is_rare(range.max), is_rare(range.min)) {
            (false, false) => None,
            (is_below, _) => Some(is_below),
        }
    }
}

fn at_entry(b: &mut Builder, value: Value, computed: &mut FxHashMap<Value, Value>) -> Value {
    let inst = b.function.insts[value].clone();
    if !inst.op.is_floating() && !computed.contains_key(&value) {
        let args: Values = inst.args.iter().map(|&arg| at_entry(b, arg, computed)).collect();
        computed.insert(value, b.emit(inst.op, inst.ty, &args));
    }
    computed.get(&value).copied().unwrap_or(value)
}

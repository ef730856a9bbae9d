//! Proves that no two work-items of a launch touch the same byte with some accesses, as in `out[y * width + x]`.
//!
//! That holds if all have the same strides along the ids, and the ids act as the digits of a number: each stride is at
//! least as long as all that the smaller ones cover. The branches before an access bound its ids.

use smallvec::SmallVec;

use super::affine::{Affine, Evaluator, along};
use crate::ir::{Block, Cfg, Cond, Exit, Function, Op, Value, Values};

/// How many dominators of an access are searched for branches that bound its ids.
const MOST_GUARDS: usize = 12;
const COORDINATE_BITS: usize = 20;

#[derive(Clone)]
pub struct GuardedAccess {
    pub pointer: Value,
    /// Those of a texel count as an address in which each has bits of its own.
    pub coordinates: Values,
    pub offset: i32,
    pub bytes: u32,
    /// Conditions, each with the value that it has whenever the access is made.
    pub guards: SmallVec<[(Value, bool); 4]>,
}

pub fn guards(function: &Function, cfg: &Cfg, block: Block) -> SmallVec<[(Value, bool); 4]> {
    let guard = |block: Block| {
        let &[before] = cfg.preds(block) else { return None };
        let Exit::Branch(condition, edges) = &function.blocks[before].exit else { return None };
        Some((*condition, edges[0].to == block))
    };
    std::iter::successors(Some(block), |&block| cfg.idom(block)).take(MOST_GUARDS).filter_map(guard).collect()
}

/// The least and the most that an id can be.
#[derive(Clone, Copy)]
struct Bounds(i128, i128);

/// By axis: the local id, the group's id, and the global id less the offset.
type IdBounds = [[Bounds; 3]; 3];

/// The steps with which each of those ids appears in an affine function.
fn steps_of(axis: usize, local_size: u64) -> [Affine; 3] {
    [(1, 0), (0, 1), (1, local_size)].map(|(local, group)| Affine {
        constant: 0,
        local: along(axis, local),
        group: along(axis, group as i64),
    })
}

/// An affine function that is at most zero under a guard, and whether it is exactly that.
fn constraint(evaluator: &mut Evaluator, (condition, holds): (Value, bool)) -> Option<(Affine, bool)> {
    let (Op::Compare(cond), &[a, b]) = (evaluator.function.op(condition), evaluator.function.args(condition)) else {
        return None;
    };
    let (cond, a, b) = match (cond, holds) {
        (Cond::Eq, true) | (Cond::Ne, false) => (Cond::Eq, a, b),
        (Cond::SLt | Cond::SLe | Cond::ULt | Cond::ULe, true) => (cond, a, b),
        (Cond::SLt | Cond::SLe | Cond::ULt | Cond::ULe, false) => (cond.opposite_when_swapped(), b, a),
        _ => return None,
    };
    let is_signed = !matches!(cond, Cond::ULt | Cond::ULe);
    let mut excess = evaluator.number(a, is_signed)?.plus(evaluator.number(b, is_signed)?, -1)?;
    excess.constant = excess.constant.checked_add(matches!(cond, Cond::SLt | Cond::ULt).into())?;
    Some((excess, cond == Cond::Eq))
}

fn id_bounds(evaluator: &mut Evaluator, access: &GuardedAccess) -> IdBounds {
    let range = evaluator.range;
    let counts = |axis: usize| [range.local[axis], evaluator.groups(axis), range.global[axis]];
    let mut bounds = [0, 1, 2].map(|axis| counts(axis).map(|count| Bounds(0, i128::from(count) - 1)));
    for (excess, is_exact) in access.guards.iter().filter_map(|&guard| constraint(evaluator, guard)) {
        let (constant, varying) = (i128::from(excess.constant), Affine { constant: 0, ..excess });
        for (axis, bounds) in bounds.iter_mut().enumerate() {
            for (steps, Bounds(least, most)) in steps_of(axis, range.local[axis]).into_iter().zip(bounds) {
                let (rises, falls) = (varying == steps, varying.plus(steps, 1) == Some(Affine::default()));
                let edge = if rises { -constant } else { constant };
                if rises || (falls && is_exact) {
                    *most = edge.min(*most);
                }
                if falls || (rises && is_exact) {
                    *least = edge.max(*least);
                }
            }
        }
    }
    bounds
}

fn address_of(evaluator: &mut Evaluator, access: &GuardedAccess) -> Option<(Value, Affine)> {
    let (root, mut address) = evaluator.address(access.pointer)?;
    for (axis, &coordinate) in access.coordinates.iter().enumerate() {
        address = address.plus(evaluator.number(coordinate, true)?, 1 << (COORDINATE_BITS * axis))?;
    }
    Some((root, address))
}

/// Whether the items touch different bytes: those of each group, and with `spans_groups` all of the launch.
pub fn are_disjoint(evaluator: &mut Evaluator, accesses: &[GuardedAccess], spans_groups: bool) -> bool {
    let (mut common, mut bytes, mut ids) = (None, None, None::<IdBounds>);
    let join = |Bounds(a, b), Bounds(c, d)| Bounds(a.min(c), b.max(d));
    for access in accesses {
        let Some((root, address)) = address_of(evaluator, access) else { return false };
        let (start, form) =
            (i128::from(address.constant) + i128::from(access.offset), Affine { constant: 0, ..address });
        if *common.get_or_insert((root, form)) != (root, form) {
            return false;
        }
        let (own, own_ids) = (Bounds(start, start + i128::from(access.bytes)), id_bounds(evaluator, access));
        bytes = Some(join(own, bytes.unwrap_or(own)));
        let all = ids.unwrap_or(own_ids);
        ids = Some([0, 1, 2].map(|axis| [0, 1, 2].map(|id| join(all[axis][id], own_ids[axis][id]))));
    }
    let (Some((_, form)), Some(Bounds(start, end)), Some(ids)) = (common, bytes, ids) else { return true };

    let mut digits = SmallVec::<[(i128, i128); 6]>::new();
    for (axis, [local, group, global]) in ids.into_iter().enumerate() {
        let (size, [step, group_step]) =
            (i128::from(evaluator.range.local[axis]), [form.local[axis], form.group[axis]].map(i128::from));
        if !spans_groups {
            digits.push((step.abs(), (local.1 - local.0).min(global.1 - global.0)));
        } else if group_step == step * size {
            let (least, most) = (global.0.max(group.0 * size + local.0), global.1.min(group.1 * size + local.1));
            digits.push((step.abs(), most - least));
        } else {
            digits.extend([(step.abs(), local.1 - local.0), (group_step.abs(), group.1 - group.0)]);
        }
    }
    digits.retain(|&mut (_, steps)| steps > 0);
    digits.sort_unstable();
    let cover = |covered: i128, &(stride, steps): &(i128, i128)| {
        // Addresses wrap around, so the whole must stay short of that.
        (stride >= covered).then(|| covered + stride * steps).filter(|&covered| covered < 1 << 62)
    };
    digits.iter().try_fold(end - start, cover).is_some()
}

//! Work-group collectives.
//!
//! Every work-item puts its value into its own place in local memory, and after a barrier the first one works on
//! them all. After another, each reads its own place or the one for a common result. Neither is written again
//! before the next collective's first barrier but by its reader, so no barrier is needed at the end.

use smallvec::smallvec;

use super::Element::{self, Double, Float, Half, Int, Long, UInt, ULong};
use super::MAX_GROUP_SIZE;
use super::collective::{Combine, Scan, collectives};
use super::expr::{Expr, Exprs, Pointer};
use super::synchronization::group_barrier;
use super::table::Slot::Gen;
use super::table::{Body, Builtin, Call, SIZE, Unary};
use super::work_item::{linear, local_linear_id, query, volume};
use crate::ir::{Claim, Global, Linkage, Query, Scope, Space, Span, UniformOperand};

const ELEMENTS: &[Element] = &[Int, UInt, Long, ULong, Half, Float, Double];

/// How many work-items share the bulk of a reduction, which is then one vector wide.
const PARTIAL_RESULTS: u64 = 16;

/// The local variables through which collectives trade operands, one for each size of element.
const SCRATCH: [&str; 4] =
    ["work_group.scratch8", "work_group.scratch16", "work_group.scratch32", "work_group.scratch64"];

/// Whether a variable is one that the collectives have made.
pub fn is_work_group_scratch(variable: &str) -> bool {
    SCRATCH.contains(&variable)
}

const fn collective(name: &'static str, combine: Combine, body: Unary) -> Builtin {
    Builtin::unary(name, combine.elements(ELEMENTS), body).widths(&[1]).since(200)
}

const fn extended(name: &'static str, combine: Combine, body: Unary) -> Builtin {
    collective(name, combine, body).of("cl_khr_work_group_uniform_arithmetic")
}

pub const TABLES: &[&[Builtin]] = &[
    collectives!("work_group", collective, reduce, scan; "add" => Add, "min" => Min, "max" => Max),
    collectives! {
        "work_group", extended, reduce, scan;
        "mul" => Mul, "and" => And, "or" => Or, "xor" => Xor,
        "logical_and" => LogicalAnd, "logical_or" => LogicalOr, "logical_xor" => LogicalXor,
    },
    &[
        collective("work_group_all", Combine::LogicalAnd, |x| reduce(x, Combine::LogicalAnd)),
        collective("work_group_any", Combine::LogicalOr, |x| reduce(x, Combine::LogicalOr)),
        Builtin::new("work_group_broadcast", Gen, &[Gen, SIZE, SIZE, SIZE], Body::Whole(broadcast))
            .optional(2)
            .over(ELEMENTS)
            .widths(&[1])
            .since(200),
    ],
];

/// The values that the work-items have put forward.
struct Scratch<'c> {
    places: Pointer<'c>,
    element: Element,
    id: Expr<'c>,
    count: Expr<'c>,
}

impl<'c> Scratch<'c> {
    fn of(x: Expr<'c>) -> Self {
        let (code, name) = (x.code, SCRATCH[x.ty.bytes().ilog2() as usize].to_owned());
        let known = code.module().globals.iter().rfind(|(_, global)| global.name == name).map(|(id, _)| id);
        let scratch = known.unwrap_or_else(|| {
            code.module().globals.push(Global {
                name,
                linkage: Linkage::Internal,
                space: Space::Local,
                size: (MAX_GROUP_SIZE + 1) * u64::from(x.ty.bytes()),
                align: 64,
                bytes: Vec::new(),
                relocations: Vec::new(),
                span: Span::default(),
            })
        });
        let address = code.builder().global(scratch);
        let places = Pointer { address: code.opaque(address), space: Space::Local };
        let (id, count) = (local_linear_id(code), volume(code, Query::LocalSize));
        let gathering = Scratch { places, element: x.element(), id, count };
        gathering.set(id, x);
        code.claim(Claim::Collective(Scope::WorkGroup), &[]);
        group_barrier(code, false);
        gathering
    }

    fn get(&self, index: Expr<'c>) -> Expr<'c> {
        self.places.offset(index, self.element.ir().bytes().into()).load(self.element, 0)
    }

    fn set(&self, index: Expr<'c>, value: Expr<'c>) {
        self.places.offset(index, self.element.ir().bytes().into()).store(0, value);
    }

    /// Lets the first `leaders` work-items work while the others wait.
    fn lead(&self, leaders: Expr<'c>, work: impl FnOnce()) {
        self.id.code.when(self.id.lt(leaders), work);
        group_barrier(self.id.code, false);
    }

    /// Gives every work-item what the first one computes.
    fn common(&self, compute: impl FnOnce() -> Expr<'c>) -> Expr<'c> {
        let place = self.id.like(MAX_GROUP_SIZE);
        self.lead(self.id.like(1), || self.set(place, compute()));
        self.get(place)
    }

    /// Combines every `step`-th value from `first` up to `end`.
    fn total(&self, first: Expr<'c>, end: Expr<'c>, step: u64, combine: Combine) -> Expr<'c> {
        let indices = [first + step, end, first.like(step)];
        first.code.fold(indices, [self.get(first)], |index, [total]| [combine.apply(total, self.get(index))])[0]
    }
}

fn reduce(x: Expr, combine: Combine) -> Expr {
    let values = Scratch::of(combine.operand(x));
    let partials = values.count.min(PARTIAL_RESULTS);
    values.lead(partials, || values.set(values.id, values.total(values.id, values.count, PARTIAL_RESULTS, combine)));
    values.common(|| values.total(partials.like(0), partials, 1, combine))
}

fn scan(x: Expr, combine: Combine, scan: Scan) -> Expr {
    let values = Scratch::of(combine.operand(x));
    let [zero, one] = [0, 1].map(|number| values.id.like(number));
    values.lead(one, || {
        let first = values.get(zero);
        if scan == Scan::Exclusive {
            values.set(zero, combine.identity(x));
        }
        x.code.fold([one, values.count, one], [first], |index, [before]| {
            let after = combine.apply(before, values.get(index));
            values.set(index, if scan == Scan::Inclusive { after } else { before });
            [after]
        });
    });
    values.get(values.id)
}

fn broadcast<'c>(call: &Call<'c>) -> Exprs<'c> {
    let ids: Exprs = (1..call.args.len()).map(|index| call.scalar(index)).collect();
    for (axis, &id) in (0..).zip(&ids) {
        // With one id, programs name any work-item of a group of several dimensions.
        let size =
            if ids.len() == 1 { volume(call.code, Query::LocalSize) } else { query(call.code, Query::LocalSize(axis)) };
        call.code.claim(Claim::LocalId, &[id, size]);
        call.code.claim(Claim::Uniform(Scope::WorkGroup, UniformOperand::Source), &[id]);
    }
    let values = Scratch::of(call.scalar(0));
    smallvec![values.common(|| values.get(linear(&ids, Query::LocalSize).min(values.count - 1)))]
}

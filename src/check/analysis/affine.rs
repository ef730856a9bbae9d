//! Integers and addresses as affine functions of a work-item's ids, for the sizes and arguments of one launch.

use rustc_hash::FxHashMap;

use crate::ir::eval::evaluate;
use crate::ir::{ArgKind, Argument, Binary, Convert, Function, Kernel, Op, Query, Range, Value};

/// How many operations deep an expression is followed.
const DEPTH: u32 = 24;

/// `constant + local · local ids + group · group ids`. The value has the same bits, as far as its type reaches.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Affine {
    pub constant: i64,
    pub local: [i64; 3],
    pub group: [i64; 3],
}

impl Affine {
    fn of(constant: i64) -> Affine {
        Affine { constant, ..Affine::default() }
    }

    pub fn as_constant(self) -> Option<i64> {
        (self == Affine::of(self.constant)).then_some(self.constant)
    }

    /// `self + other * factor`, unless that overflows.
    pub fn plus(mut self, other: Affine, factor: i64) -> Option<Affine> {
        let own = [&mut self.constant].into_iter().chain(&mut self.local).chain(&mut self.group);
        for (own, other) in own.zip([other.constant].into_iter().chain(other.local).chain(other.group)) {
            *own = own.checked_add(other.checked_mul(factor)?)?;
        }
        Some(self)
    }
}

/// Steps that are zero but for one axis.
pub fn along(axis: usize, step: i64) -> [i64; 3] {
    [0, 1, 2].map(|other| if other == axis { step } else { 0 })
}

/// The sizes of a launch, and the bits of its scalar arguments by their parameters.
#[derive(Clone, PartialEq, Eq)]
pub struct LaunchInputs {
    pub range: Range,
    scalars: Vec<Option<u64>>,
}

impl LaunchInputs {
    pub fn new(kernel: &Kernel, range: &Range, arguments: &[Argument]) -> LaunchInputs {
        let mut scalars = Vec::new();
        for (arg, argument) in kernel.args.iter().zip(arguments) {
            match (arg.kind, argument) {
                (ArgKind::Numbers { ty, count }, Argument::Bytes(bytes)) => {
                    let bits = |bytes: &[u8]| bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
                    let numbers = bytes.chunks(ty.bytes() as usize).map(|bytes| ty.is_int().then(|| bits(bytes)));
                    scalars.extend(numbers.take(count.into()));
                }
                _ => scalars.push(None),
            }
        }
        LaunchInputs { range: *range, scalars }
    }
}

pub struct Evaluator<'a> {
    pub function: &'a Function,
    pub range: Range,
    known: FxHashMap<Value, Option<Affine>>,
}

impl<'a> Evaluator<'a> {
    pub fn new(function: &'a Function, inputs: &LaunchInputs) -> Evaluator<'a> {
        let given = |(&param, bits): (&Value, &Option<u64>)| {
            (param, bits.map(|bits| Affine::of(function.ty(param).signed(bits))))
        };
        Evaluator {
            function,
            range: inputs.range,
            known: function.params().iter().zip(&inputs.scalars).map(given).collect(),
        }
    }

    pub fn groups(&self, axis: usize) -> u64 {
        self.range.global[axis].div_ceil(self.range.local[axis])
    }

    /// The pointer that an address starts from, and the bytes from there.
    pub fn address(&mut self, mut pointer: Value) -> Option<(Value, Affine)> {
        let mut bytes = Affine::default();
        loop {
            match (self.function.op(pointer), self.function.args(pointer)) {
                (Op::Offset { scale }, &[from, index]) => {
                    (pointer, bytes) = (from, bytes.plus(self.integer(index, DEPTH)?, scale.into())?);
                }
                (Op::Member { .. }, &[from]) => pointer = from,
                (Op::GlobalAddr(_), _) => return Some((pointer, bytes)),
                _ => return self.function.params().contains(&pointer).then_some((pointer, bytes)),
            }
        }
    }

    /// The very number that a value stands for as a signed or an unsigned integer, for all items of the launch.
    pub fn number(&mut self, value: Value, is_signed: bool) -> Option<Affine> {
        self.extended(value, is_signed, DEPTH)
    }

    fn extended(&mut self, value: Value, is_signed: bool, depth: u32) -> Option<Affine> {
        let (affine, width) = (self.integer(value, depth)?, self.function.ty(value).bits());
        let [mut least, mut most] = [i128::from(affine.constant); 2];
        for axis in 0..3 {
            for (step, count) in [(affine.local[axis], self.range.local[axis]), (affine.group[axis], self.groups(axis))]
            {
                let reach = i128::from(step) * i128::from(i64::try_from(count.checked_sub(1)?).ok()?);
                (least, most) = (least.checked_add(reach.min(0))?, most.checked_add(reach.max(0))?);
            }
        }
        let start = if is_signed { -(1 << (width - 1)) } else { 0 };
        (start <= least && most < start + (1 << width)).then_some(affine)
    }

    fn integer(&mut self, value: Value, depth: u32) -> Option<Affine> {
        if let Some(&known) = self.known.get(&value) {
            return known;
        }
        let affine = self.function.ty(value).is_int().then(|| self.compute(value, depth.checked_sub(1)?)).flatten();
        self.known.insert(value, affine);
        affine
    }

    fn compute(&mut self, value: Value, depth: u32) -> Option<Affine> {
        let (function, ty) = (self.function, self.function.ty(value));
        match (function.op(value), function.args(value)) {
            (Op::Const(bits), _) => Some(Affine::of(ty.signed(bits))),
            (Op::Query(query), _) => self.query(query),
            (Op::Convert(Convert::Trunc), &[wide]) => self.integer(wide, depth),
            (Op::Convert(Convert::SExt), &[narrow]) => self.extended(narrow, true, depth),
            (Op::Convert(Convert::ZExt), &[narrow]) => self.extended(narrow, false, depth),
            (op @ Op::Binary(binary), &[a, b]) => {
                let (a, b) = (self.integer(a, depth)?, self.integer(b, depth)?);
                match (binary, a.as_constant(), b.as_constant()) {
                    (_, Some(a), Some(b)) => {
                        let bits = [a, b].map(|n| n as u64 & ty.all_ones());
                        Some(Affine::of(ty.signed(evaluate(op, ty, ty, &bits)?)))
                    }
                    (Binary::Add, ..) => a.plus(b, 1),
                    (Binary::Sub, ..) => a.plus(b, -1),
                    (Binary::Mul, Some(factor), _) => Affine::default().plus(b, factor),
                    (Binary::Mul, _, Some(factor)) => Affine::default().plus(a, factor),
                    (Binary::Shl, _, Some(count)) => Affine::default().plus(a, 1 << (count as u32 % ty.bits())),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    fn query(&self, query: Query) -> Option<Affine> {
        let Range { offset, global, local, .. } = self.range;
        let number = |numbers: [u64; 3], axis: u8| i64::try_from(numbers[usize::from(axis)]).ok();
        Some(match query {
            Query::GlobalId(axis) => Affine {
                constant: number(offset, axis)?,
                local: along(axis.into(), 1),
                group: along(axis.into(), number(local, axis)?),
            },
            Query::LocalId(axis) => Affine { local: along(axis.into(), 1), ..Affine::default() },
            Query::GroupId(axis) => Affine { group: along(axis.into(), 1), ..Affine::default() },
            Query::GlobalSize(axis) => Affine::of(number(global, axis)?),
            Query::GlobalOffset(axis) => Affine::of(number(offset, axis)?),
            Query::LocalSize(axis) if number(global, axis)? % number(local, axis)? != 0 => return None,
            Query::LocalSize(axis) | Query::EnqueuedLocalSize(axis) => Affine::of(number(local, axis)?),
            Query::GroupCount(axis) => Affine::of(self.groups(axis.into()).try_into().ok()?),
            Query::WorkDim | Query::MaxSubGroupSize | Query::SubGroupLocalId => return None,
        })
    }
}

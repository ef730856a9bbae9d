//! Computes the bytes or the halves of a word together, so that a `uchar4` takes one lane and not four.
//!
//! ```text
//! s0 = add.i8 (trunc v), (trunc w);  s1 = add.i8 (trunc (lshr v, 8)), ..
//! word = or (zext s0), (shl (zext s1), 8), ..                                 ->      word = packed[add, 8] v, w
//! ```
//!
//! A condition is a field of all ones or all zeros.

use rustc_hash::{FxHashMap, FxHashSet};

use super::packs::{Grower, Layout, operands};
use crate::ir::{Binary, Builder, Cond, Convert, Emit, Function, Op, Type, Value, Values};

struct Word;

/// Returns whether the function has changed. Only a target with packed operations can take the result.
pub fn pack(function: &mut Function) -> bool {
    let joined: Vec<_> = function.placed().filter_map(|word| Some((word, parts(function, word)?))).collect();
    if joined.is_empty() {
        return false;
    }
    let (mut grower, mut wholes, mut extensions, mut saved) =
        (Grower::new(function, &Word), FxHashMap::default(), FxHashSet::default(), 0);
    for (word, extended) in joined {
        if let Some(pack) = grower.grow(&extended.iter().map(|&part| function.args(part)[0]).collect::<Values>()) {
            wholes.insert(word, pack);
            saved += grower.frequency(word) * 2 * extended.len() as i64;
            extensions.extend(extended);
        }
    }
    if saved + grower.gain(|user| extensions.contains(&user)) <= 0 {
        return false;
    }
    let packs = grower.packs;
    super::apply(function, &packs, &Word, &wholes);
    true
}

/// The extensions of the narrow values that a word is joined from, the lowest first.
fn parts(function: &Function, word: Value) -> Option<Values> {
    let is_or = |value| function.op(value) == Op::Binary(Binary::Or);
    let (mut work, mut found) = ((is_or(word) && function.ty(word) == Type::I32).then(|| vec![word])?, Vec::new());
    while let Some(value) = work.pop() {
        if is_or(value) && work.len() + found.len() < 3 {
            work.extend(function.args(value));
            continue;
        }
        let (part, shift) = shifted(function, value, Binary::Shl);
        (function.op(part) == Op::Convert(Convert::ZExt)).then_some(())?;
        found.push((shift, function.ty(function.args(part)[0]).bits(), part));
    }
    found.sort_unstable();
    let bits = 32 / found.len() as u32;
    let is_whole = (0..).zip(&found).all(|(at, &(shift, own, _))| (shift, own) == (at * bits, bits));
    is_whole.then(|| found.into_iter().map(|(.., part)| part).collect())
}

/// What a value is a shift by a constant of, if it is one, and the count.
fn shifted(function: &Function, value: Value, op: Binary) -> (Value, u32) {
    let args = function.args(value);
    let count = (function.op(value) == Op::Binary(op)).then(|| function.as_const(args[1])).flatten();
    count.map_or((value, 0), |count| (args[0], count as u32 % function.ty(value).bits()))
}

/// The word that the members are evenly spaced fields of, the place of the first, and the bits of each.
fn fields(function: &Function, members: &[Value]) -> Option<(Value, u32, u32)> {
    let field = |&member: &Value| {
        let narrow = if function.op(member) == Op::Convert(Convert::ZExt) { function.args(member)[0] } else { member };
        let source = (function.op(narrow) == Op::Convert(Convert::Trunc)).then(|| function.args(narrow)[0])?;
        let (word, shift) = shifted(function, source, Binary::LShr);
        (function.ty(word) == Type::I32).then_some((word, shift, function.ty(narrow).bits()))
    };
    let (word, start, bits) = field(&members[0])?;
    let is_even =
        (0..).zip(members).all(|(at, member)| field(member) == Some((word, start + at * width(members), bits)));
    is_even.then_some((word, start, bits))
}

fn width(members: &[Value]) -> u32 {
    32 / members.len() as u32
}

/// A word with `field` in each of its fields.
fn each(bits: u32, field: u32) -> u32 {
    (field & ones(bits)) * (u32::MAX / ones(bits))
}

fn ones(bits: u32) -> u32 {
    (1 << bits) - 1
}

fn packed(b: &mut Builder, op: Binary, bits: u32, x: Value, y: impl crate::ir::Operand) -> Value {
    let y = b.like(x, y);
    b.emit(Op::Packed(op, bits as u8), Type::I32, &[x, y])
}

fn binary(b: &mut Builder, op: Binary, bits: u32, x: Value, y: Value) -> Value {
    match op {
        Binary::And | Binary::Or | Binary::Xor => b.binary(op, x, y),
        Binary::Mul if bits == 8 => {
            let (x_odd, y_odd) = (b.lshr(x, 8), b.and(y, each(16, 0xff00)));
            let (even, odd) = (packed(b, op, 16, x, y), packed(b, op, 16, x_odd, y_odd));
            let even = b.and(even, each(16, 0xff));
            b.or(even, odd)
        }
        _ => packed(b, op, bits, x, y),
    }
}

fn shift(b: &mut Builder, op: Binary, bits: u32, x: Value, count: u32) -> Value {
    let (op_on_word, kept) =
        if op == Binary::Shl { (op, ones(bits) << count) } else { (Binary::LShr, ones(bits) >> count) };
    let moved = b.binary(op_on_word, x, count);
    let result = b.and(moved, each(bits, kept));
    if op != Binary::AShr {
        return result;
    }
    let signs = each(bits, 1 << (bits - 1 - count));
    let flipped = b.xor(result, signs);
    packed(b, Binary::Sub, bits, flipped, signs)
}

/// Each comparison tests a difference for zero.
fn compare(b: &mut Builder, cond: Cond, bits: u32, x: Value, y: Value) -> Value {
    let other = match cond {
        Cond::SLt => packed(b, Binary::SMax, bits, x, y),
        Cond::ULt => packed(b, Binary::UMax, bits, x, y),
        Cond::SLe => packed(b, Binary::SMin, bits, x, y),
        Cond::ULe => packed(b, Binary::UMin, bits, x, y),
        _ => y,
    };
    let difference = b.xor(x, other);
    let differs = packed(b, Binary::UMin, bits, difference, each(bits, 1));
    let is_equal = packed(b, Binary::Sub, bits, differs, each(bits, 1));
    if matches!(cond, Cond::Eq | Cond::SLe | Cond::ULe) { is_equal } else { b.not(is_equal) }
}

impl Layout for Word {
    fn plan(&self, function: &Function, members: &[Value]) -> Option<(i64, Vec<Values>)> {
        use Binary::*;
        let (first, mut operands) = (members[0], operands(function, members));
        let are = |values: &[Value], ty| values.iter().all(|&value| function.ty(value) == ty);
        let cost = match function.op(first) {
            Op::Binary(Add | Sub | And | Or | Xor | SMin | SMax | UMin | UMax) => 1,
            Op::Binary(Mul) if members.len() == 4 => 6,
            Op::Binary(Mul | SMulHi | UMulHi) if members.len() == 2 => 1,
            Op::Binary(Shl | LShr | AShr) => {
                let counts = operands.pop()?;
                (function.as_const(counts[0]).is_some() && counts.iter().all(|&count| count == counts[0]))
                    .then_some(2)?
            }
            Op::Compare(_) if are(&operands[0], Type::int(width(members))) => 4,
            Op::Select => 1,
            Op::Convert(Convert::ZExt | Convert::SExt) if are(&operands[0], Type::BOOL) => 0,
            // The even and the odd bytes come from two words of halves.
            Op::Convert(Convert::Trunc) if members.len() == 4 && are(&operands[0], Type::I16) => {
                return Some((
                    3,
                    [0, 1].map(|odd| Values::from_slice(&[operands[0][odd], operands[0][odd + 2]])).into(),
                ));
            }
            _ => return None,
        };
        self.holds(function.ty(first), members.len()).then_some((cost, operands))
    }

    fn operation(&self, b: &mut Builder, members: &[Value], operands: &[Value]) -> Value {
        let bits = width(members);
        match (b.function.op(members[0]), operands) {
            (Op::Binary(op), &[x, y]) => binary(b, op, bits, x, y),
            (Op::Binary(op), &[x]) => {
                let count = b.function.as_const(b.function.args(members[0])[1]).expect("the plan has seen it");
                shift(b, op, bits, x, count as u32 % bits)
            }
            (Op::Compare(cond), &[x, y]) => compare(b, cond, bits, x, y),
            (Op::Select, &[condition, x, y]) => {
                let differ = b.xor(x, y);
                let flip = b.and(differ, condition);
                b.xor(flip, y)
            }
            (Op::Convert(Convert::ZExt), &[condition]) => b.and(condition, each(bits, 1)),
            (Op::Convert(Convert::SExt), &[condition]) => condition,
            (Op::Convert(Convert::Trunc), &[even, odd]) => {
                let (even, odd) = (b.and(even, each(16, 0xff)), shift(b, Binary::Shl, 16, odd, 8));
                b.or(even, odd)
            }
            (op, _) => unreachable!("{op:?} has no plan"),
        }
    }

    fn holds(&self, ty: Type, count: usize) -> bool {
        ty.is_bool() || ty == Type::int(32 / count as u32)
    }

    fn pack_type(&self, _: Type) -> Type {
        Type::I32
    }

    fn gather_cost(&self, function: &Function, members: &[Value]) -> i64 {
        let unknown = members.iter().filter(|&&member| function.as_const(member).is_none()).count() as i64;
        // Fields need not be taken out of their word any more.
        if fields(function, members).is_some() { -unknown } else { 2 * unknown }
    }

    fn gather(&self, b: &mut Builder, members: &[Value]) -> Value {
        let bits = width(members);
        if let Some((word, start, own)) = fields(&b.function, members) {
            let lowered = b.lshr(word, start);
            return b.and(lowered, each(bits, ones(own)));
        }
        let none = b.constant(Type::I32, 0);
        (0..).zip(members).fold(none, |others, (at, &member)| {
            let field = b.resize(member, Type::int(bits), true);
            let extended = b.resize(field, Type::I32, false);
            let placed = b.shl(extended, at * bits);
            b.or(others, placed)
        })
    }

    fn extract(&self, b: &mut Builder, pack: Value, index: usize, members: &[Value]) -> Value {
        let lowered = b.lshr(pack, index as u32 * width(members));
        let field = b.resize(lowered, Type::int(width(members)), false);
        if b.ty(members[0]).is_bool() { b.unequal(field, 0) } else { field }
    }
}

//! Follows values that mean nothing: those that were never set, and quotients of a division by zero.
//!
//! Computing with one is harmless, since programs carry unset lanes and padding along, and OpenCL lets a division by
//! zero give any value. It is a finding where it decides a branch, forms an address, or leaves the kernel.
//!
//! ```text
//! z = xor x, y             =>    z = xor x, y
//!                                z.bits = or x.bits, y.bits
//!                                z.origin = umax x.origin, y.origin
//! host[mark.decision] z          if z.origin != 0: host[check.tainted_use] z.origin
//! ```

use super::Instrumenter;
use crate::check::analysis::alias_class::AliasClass;
use crate::check::analysis::may_taint::may_divide_by_zero;
use crate::check::findings::Kind;
use crate::check::monitor::calls;
use crate::check::plan::{DIVISION, FIRM, ORIGINAL, Purpose, SiteKind, TaintOrigin};
use crate::ir::{Binary, Block, Cond, Convert, Emit, Function, Op, SubGroupOp, Type, Unary, Value};

/// Most operations need only the origin, and then the bits are dead code.
#[derive(Clone, Copy)]
pub struct ValueTaint {
    /// An `I32` that is zero exactly if `bits` is.
    pub origin: Value,
    /// The bits of the value that mean nothing.
    pub bits: Value,
}

pub fn bits_type(ty: Type) -> Type {
    if ty.is_bool() { ty } else { ty.as_int() }
}

impl Instrumenter<'_> {
    /// 0 stands for no origin.
    fn origin_number(&mut self, origin: TaintOrigin) -> u32 {
        *self.origins.entry(origin).or_insert_with(|| {
            self.plan.origins.push(origin);
            self.plan.origins.len() as u32 - 1
        })
    }

    fn origin(&mut self, origin: TaintOrigin) -> Value {
        let number = self.origin_number(origin);
        let first = match origin {
            TaintOrigin::Edge(_) => 0,
            TaintOrigin::Unknown => ORIGINAL,
            TaintOrigin::Division(_) => DIVISION,
            _ => FIRM,
        };
        self.b.number(Type::I32, number + first)
    }

    pub(super) fn taint(&mut self, value: Value) -> ValueTaint {
        let ty = bits_type(self.b.ty(value));
        self.taints[value]
            .unwrap_or_else(|| ValueTaint { origin: self.b.constant(Type::I32, 0), bits: self.b.constant(ty, 0) })
    }

    pub(super) fn wholly(&mut self, origin: Value, ty: Type) -> ValueTaint {
        let is_tainted = self.b.unequal(origin, 0);
        ValueTaint { origin, bits: self.b.convert(Convert::SExt, is_tainted, bits_type(ty)) }
    }

    pub(super) fn partly(&mut self, origin: Value, bits: Value) -> ValueTaint {
        let is_tainted = self.b.unequal(bits, 0);
        ValueTaint { origin: self.b.select(is_tainted, origin, 0), bits }
    }

    /// The origin of any of these values that is tainted, unless none can be.
    pub(super) fn origin_of(&mut self, values: &[Value]) -> Option<Value> {
        let origins: Vec<_> = values.iter().filter_map(|&value| Some(self.taints[value]?.origin)).collect();
        origins.into_iter().reduce(|a, b| self.b.umax(a, b))
    }

    /// That of a load. One that `is_mixed` may be from other alias classes too.
    pub(super) fn origin_in_memory(&mut self, class: AliasClass, object: Option<usize>, is_mixed: bool) -> Value {
        let number = self.origin_number(TaintOrigin::Memory { span: self.b.span, leader: class.leader, object });
        self.b.number(Type::I32, number + if is_mixed && !class.carries() { ORIGINAL } else { FIRM })
    }

    /// The taint of a value that goes into `merged`. Where that may be carried, only its origin can tell that it is not.
    fn taint_within(&mut self, value: Value, merged: Value) -> ValueTaint {
        let (taint, own) = (self.taint(value), self.may_taint[value]);
        if own.is_carried || !own.is_original || !self.may_taint[merged].is_carried {
            return taint;
        }
        ValueTaint { origin: self.made_original(taint.origin), ..taint }
    }

    fn made_original(&mut self, origin: Value) -> Value {
        let (is_firm, marked) = (self.b.uge(origin, FIRM), self.b.or(origin, ORIGINAL));
        self.b.select(is_firm, marked, origin)
    }

    pub(super) fn declare(&mut self, value: Value) {
        let ty = self.b.ty(value);
        let zero = self.b.constant(ty, 0);
        self.redefine(value, zero);
        if self.may_taint[value].is_unset() {
            let origin = self.origin(TaintOrigin::Declaration(self.b.span));
            self.taints[value] = Some(self.wholly(origin, ty));
        }
    }

    pub(super) fn require_set(&mut self, values: &[Value], purpose: Purpose) {
        if let Some(origin) = self.origin_of(values) {
            let spares_edge =
                purpose == Purpose::Branch && values.iter().any(|&value| self.may_taint[value].is_from_edge);
            self.report_from(origin, if spares_edge { FIRM } else { 1 }, purpose);
        }
    }

    /// For values that go where an unset one is harmless or is followed on, but the origin is lost.
    pub(super) fn require_no_quotient(&mut self, values: &[Value]) {
        let quotients: Vec<_> = values.iter().copied().filter(|&value| self.may_taint[value].is_quotient).collect();
        if let Some(origin) = self.origin_of(&quotients) {
            self.report_from(origin, DIVISION, Purpose::Store);
        }
    }

    pub(super) fn report_from(&mut self, origin: Value, least: u32, purpose: Purpose) {
        let (is_wrong, site) = (self.b.uge(origin, least), self.site(SiteKind::Use(purpose)));
        self.call_monitor_if(is_wrong, &calls::TAINTED_USE, site, &[origin]);
    }

    /// The bits that a store of the value leaves unset.
    pub(super) fn stored_bits_of(&mut self, value: Value) -> Value {
        let ValueTaint { origin, mut bits } = self.taint(value);
        if self.may_taint[value].is_quotient {
            let is_unreported = self.b.ult(origin, DIVISION);
            bits = self.b.select(is_unreported, bits, 0);
        }
        bits
    }

    pub(super) fn derive_taint(&mut self, flat: &Function, value: Value) {
        let (op, ty, args) = (flat.op(value), flat.ty(value), flat.args(value));
        if !self.may_taint[value].is_any() || ty == Type::VOID {
            return;
        }
        let operands = match (op, args) {
            (Op::Result(_), &[call]) if matches!(flat.op(call), Op::Call(id) if self.source.functions[id].pure) => {
                flat.args(call)
            }
            _ => args,
        };
        let mut origin = self.origin_of(operands).unwrap_or_else(|| self.b.constant(Type::I32, 0));
        if self.kinds.has(Kind::DivisionByZero) && may_divide_by_zero(flat, value) {
            let (divisor, here) = (self.taint(args[1]), self.origin(TaintOrigin::Division(self.b.span)));
            let (is_zero, is_set) = (self.b.equal(args[1], 0), self.b.equal(divisor.origin, 0));
            let is_fault = self.b.and(is_zero, is_set);
            origin = self.b.select(is_fault, here, origin);
        }
        self.taints[value] = Some(match (op, args) {
            (Op::Select, &[condition, a, b]) => self.selected(value, [condition, a, b]),
            (Op::SubGroup(SubGroupOp::Shuffle), &[offered, index]) => {
                let shuffled = self.taints[offered].map(|offered| {
                    let [origin, bits] =
                        [offered.origin, offered.bits].map(|own| self.b.emit(op, self.b.ty(own), &[own, index]));
                    ValueTaint { origin, bits }
                });
                match (shuffled, self.taints[index]) {
                    (Some(shuffled), None) => shuffled,
                    (None, _) => self.wholly(origin, ty),
                    (Some(shuffled), Some(choice)) => {
                        let origin = self.b.umax(shuffled.origin, choice.origin);
                        self.wholly(origin, ty)
                    }
                }
            }
            (Op::SubGroup(op), _) => self.combined(op, args, origin, ty),
            (Op::Convert(Convert::Bitcast) | Op::Unary(Unary::FNeg | Unary::FAbs), &[a]) => self.taint(a),
            (Op::Convert(how @ (Convert::ZExt | Convert::SExt)), &[a]) => {
                let bits = self.taint(a).bits;
                ValueTaint { origin, bits: self.b.convert(how, bits, ty) }
            }
            (Op::Binary(Binary::Add | Binary::Sub), &[a, b]) if a != b => {
                ValueTaint { origin, bits: self.carried(a, b) }
            }
            _ => match self.tainted_bits(flat, value) {
                Some(bits) => self.partly(origin, bits),
                None => self.wholly(origin, ty),
            },
        });
    }

    /// That of a ballot, a reduction or a scan, from the work-items whose operands go into the result.
    fn combined(&mut self, op: SubGroupOp, args: &[Value], origin: Value, ty: Type) -> ValueTaint {
        let (own, alike): (_, fn(Binary) -> SubGroupOp) = match op {
            SubGroupOp::Reduce(own) => (Some(own), SubGroupOp::Reduce),
            SubGroupOp::InclusiveScan(own) => (Some(own), SubGroupOp::InclusiveScan),
            SubGroupOp::ExclusiveScan(own) => (Some(own), SubGroupOp::ExclusiveScan),
            _ => (None, SubGroupOp::Reduce),
        };
        let bits = self.taint(args[0]).bits;
        let mut gather =
            |by, value| self.b.emit(Op::SubGroup(alike(by)), self.b.ty(value), &[&[value], &args[1..]].concat());
        let origin = gather(Binary::UMax, origin);
        match own {
            None => ValueTaint { origin, bits: self.b.emit(Op::SubGroup(op), ty, &[bits]) },
            Some(Binary::And | Binary::Or | Binary::Xor) => {
                let bits = gather(Binary::Or, bits);
                self.partly(origin, bits)
            }
            Some(_) => self.wholly(origin, ty),
        }
    }

    /// What a shuffle takes from a work-item that is not here means nothing, and nor does the taint that came with it.
    pub(super) fn taint_if_absent(&mut self, shuffle: Value, source: Value, is_shift: bool) {
        if !self.may_taint[shuffle].is_unset() {
            return;
        }
        let (source, size) = (self.b.resize(source, Type::I64, false), self.sub_group_size());
        let (exists, absent) = (self.b.ult(source, size), self.origin(TaintOrigin::Absent(self.b.span)));
        let is_there = self.is_present(source).map_or(exists, |is_here| self.b.and(is_here, exists));
        let beyond = if is_shift { self.origin(TaintOrigin::Edge(self.b.span)) } else { absent };
        let missing = self.b.select(exists, absent, beyond);
        let taken = self.taint(shuffle);
        self.taints[shuffle] = Some(ValueTaint {
            origin: self.b.select(is_there, taken.origin, missing),
            bits: self.b.select(is_there, taken.bits, -1),
        });
    }

    fn selected(&mut self, select: Value, [condition, a, b]: [Value; 3]) -> ValueTaint {
        let (ty, if_true, if_false) = (self.b.ty(a), self.taint_within(a, select), self.taint_within(b, select));
        let origin = self.b.select(condition, if_true.origin, if_false.origin);
        let bits = self.b.select(condition, if_true.bits, if_false.bits);
        let Some(mut choice) = self.taints[condition] else { return ValueTaint { origin, bits } };
        if self.may_taint[select].is_carried {
            choice.origin = self.made_original(choice.origin);
        }
        // Where both sides agree, the choice does not matter. Compilers make `a && b` of such a select.
        let [a, b] = [a, b].map(|side| self.b.bitcast(side, bits_type(ty)));
        let (differing, either) = (self.b.xor(a, b), self.b.or(if_true.bits, if_false.bits));
        let open = if ty.is_bool() { self.b.or(differing, either) } else { self.b.like(bits, -1) };
        let (origin, bits) = (self.b.umax(origin, choice.origin), self.b.select(choice.bits, open, bits));
        self.partly(origin, bits)
    }

    /// The bits from the lowest tainted one of either operand up.
    fn carried(&mut self, a: Value, b: Value) -> Value {
        let (a, b) = (self.taint(a).bits, self.taint(b).bits);
        let either = self.b.or(a, b);
        let above = self.b.neg(either);
        self.b.or(either, above)
    }

    /// For an operation whose result may be clean though an operand is not.
    fn tainted_bits(&mut self, flat: &Function, value: Value) -> Option<Value> {
        let (op, ty) = (flat.op(value), flat.ty(value));
        if let Op::Convert(Convert::Trunc) = op {
            let bits = self.taint(flat.args(value)[0]).bits;
            return Some(self.b.convert(Convert::Trunc, bits, ty));
        }
        let (Op::Binary(_) | Op::Compare(_), &[a, b]) = (op, flat.args(value)) else { return None };
        let (in_a, in_b) = (self.taint(a).bits, self.taint(b).bits);
        let either = self.b.or(in_a, in_b);
        Some(match op {
            Op::Binary(Binary::Xor | Binary::Sub) if a == b => self.b.constant(ty, 0),
            Op::Binary(Binary::Xor) if let Some((other, mask)) = blended(flat, a, b) => {
                let (in_other, in_mask) = (self.taint(other).bits, self.taint(mask).bits);
                let differing = self.b.xor(in_a, in_other);
                let taken = self.b.and(differing, mask);
                let bits = self.b.xor(in_a, taken);
                self.b.or(bits, in_mask)
            }
            Op::Binary(Binary::Xor) => either,
            // A clean bit decides an `and` if it is zero, and an `or` if it is one.
            Op::Binary(op @ (Binary::And | Binary::Or)) => {
                [(a, in_a), (b, in_b)].into_iter().fold(either, |bits, (side, own)| {
                    let yields = if op == Binary::And { side } else { self.b.not(side) };
                    let yields = self.b.or(yields, own);
                    self.b.and(bits, yields)
                })
            }
            Op::Binary(Binary::Mul) => {
                [(a, in_a), (b, in_b)].into_iter().fold(self.carried(a, b), |bits, (side, own)| {
                    let possible = self.b.or(side, own);
                    let may_be_nonzero = self.b.unequal(possible, 0);
                    self.b.select(may_be_nonzero, bits, 0)
                })
            }
            Op::Binary(op @ (Binary::Shl | Binary::LShr | Binary::AShr | Binary::Rotl)) => {
                let (shifted, is_count_tainted) = (self.b.binary(op, in_a, b), self.b.unequal(in_b, 0));
                let all = self.b.convert(Convert::SExt, is_count_tainted, ty);
                self.b.or(shifted, all)
            }
            Op::Compare(Cond::Eq | Cond::Ne) if flat.ty(a).is_int() => {
                let (differing, clean) = (self.b.xor(a, b), self.b.not(either));
                let sure = self.b.and(differing, clean);
                let (is_open, is_tainted) = (self.b.equal(sure, 0), self.b.unequal(either, 0));
                self.b.and(is_open, is_tainted)
            }
            _ => return None,
        })
    }

    pub(super) fn add_taint_params(&mut self, block: Block, param: Value) {
        if self.may_taint[param].is_any() {
            let [origin, bits] =
                [Type::I32, bits_type(self.b.ty(param))].map(|ty| self.b.function.add_param(block, ty));
            self.taints[param] = Some(ValueTaint { origin, bits });
        }
    }

    pub(super) fn passed_taint(&mut self, arg: Value, param: Value) -> Vec<Value> {
        let taint = match self.b.function.op(arg) {
            _ if !self.may_taint[param].is_any() => return Vec::new(),
            Op::Undef if self.may_taint[param].is_unset() => {
                let origin = self.origin(TaintOrigin::Unknown);
                self.wholly(origin, self.b.ty(arg))
            }
            _ => self.taint_within(arg, param),
        };
        vec![taint.origin, taint.bits]
    }
}

/// The `other` and the `mask` of `a ^ ((a ^ other) & mask)`, which is how `bitselect` takes bits from either.
fn blended(function: &Function, a: Value, right: Value) -> Option<(Value, Value)> {
    let (Op::Binary(Binary::And), &[differing, mask]) = (function.op(right), function.args(right)) else { return None };
    match (function.op(differing), function.args(differing)) {
        (Op::Binary(Binary::Xor), &[first, other]) if first == a => Some((other, mask)),
        _ => None,
    }
}

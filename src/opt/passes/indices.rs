//! Addresses each access to a small object by the object's start and one 32-bit index, which is what lanes take best.
//!
//! ```text
//! row = offset.ptr[4] a, y           i = add.i32 (trunc.i32 y), x
//! p = offset.ptr[4] row, x     ->    p = offset.ptr[4] a, (inbounds.i32 i)
//! load.f32 p                         load.f32 p
//! ```
//!
//! An access that happens lies inside its object, so its distance from the start fits an `I32`, and arithmetic modulo
//! 2^32 finds that distance however large the terms are. Nothing is assumed of the pointers on the way, such as `row`:
//! they may lie anywhere, and they keep their 64 bits for whatever else uses them.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

use super::{dead, flow};
use crate::ir::{Binary, Block, Builder, Cfg, Emit, Function, Input, Op, Type, Value};
use crate::opt::analysis::alias::AliasAnalysis;
use crate::opt::context::Context;
use crate::opt::context::MOST_DISPLACEMENT;
use crate::opt::edit::rewrite::rewrite;
use crate::opt::rules::{self, simplify_with};

/// How many levels of a sum are searched for a constant.
const FAR_TERM_DEPTH: u32 = 3;

/// `start + index * scale + bytes`, where only the lower 32 bits of the index are known.
#[derive(Clone, Copy)]
struct Address {
    start: Value,
    index: Option<(Value, u32)>,
    bytes: i64,
}

/// For each pointer that can only be made from the starts of small objects, the bits of the distances that are added.
type Distances = SecondaryMap<Value, Option<u64>>;

pub fn narrow(function: &mut Function, context: &Context) {
    let order = Cfg::new(function).order;
    let mut pass = Narrower {
        distances: distances(function, context, &order),
        addresses: SecondaryMap::new(),
        truncations: FxHashSet::default(),
    };
    let mut passed = SecondaryMap::<Block, Vec<(usize, u32)>>::new();
    for &block in &order[1..] {
        for (at, param) in function.blocks[block].params.clone().into_iter().enumerate() {
            if let Some(unit) = pass.unit_of(param) {
                let [start, index] = [Type::PTR, Type::I32].map(|ty| function.add_param(block, ty));
                pass.addresses[param] = Some(Address { start, index: Some((index, unit)), bytes: 0 });
                passed[block].push((at, unit));
            }
        }
    }
    rewrite(function, |b, value| {
        pass.visit(b, value);
        None
    });
    if !passed.is_empty() {
        pass.pass_addresses(function, &order, &passed);
        flow::tidy(function, false);
    }
    simplify_with(function, context, |s, value| {
        pass.truncations.contains(&value).then(|| rules::truncate(s, s.arg(value, 0), 6))
    });
    dead::remove(function, |callee| context.is_pure(callee));
}

fn distances(function: &Function, context: &Context, order: &[Block]) -> Distances {
    let (objects, mut found) = (AliasAnalysis::new(function), Distances::new());
    for (value, inst) in function.insts.iter().filter(|(_, inst)| inst.ty.is_ptr()) {
        let may_be_small = match inst.op {
            // No variable has more than 1 GiB.
            Op::SlotAddr(_) | Op::GlobalAddr(_) | Op::Undef => true,
            Op::Input(Input::Argument(index)) => context.arguments[usize::from(index)].is_small,
            Op::Param => !function.params().contains(&value),
            _ => false,
        };
        found[value] = may_be_small.then_some(0);
    }
    let either = |a: Option<u64>, b: Option<u64>| Some(a? | b?);
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for data in order.iter().map(|&block| &function.blocks[block]) {
            for &value in data.insts.iter().filter(|&&value| function.ty(value).is_ptr()) {
                found[value] = match (function.op(value), function.args(value)) {
                    (Op::Offset { .. }, &[_, index]) if has_far_term(function, index, FAR_TERM_DEPTH) => None,
                    (Op::Offset { scale }, &[pointer, index]) if !objects.changes_object(value) => {
                        either(found[pointer], Some(function.as_const(index).unwrap_or(1).wrapping_mul(scale.into())))
                    }
                    (Op::Select, &[_, a, b]) => either(found[a], found[b]),
                    _ => None,
                };
            }
            for edge in data.exit.edges() {
                for (&param, &arg) in function.blocks[edge.to].params.iter().zip(&edge.args) {
                    let merged = either(found[param], found[arg]);
                    changed |= std::mem::replace(&mut found[param], merged) != merged;
                }
            }
        }
    }
    found
}

/// Whether an index adds a constant beyond 32 bits. Unless something cancels it, the access must fault and not wrap around
/// into its object.
fn has_far_term(function: &Function, index: Value, depth: u32) -> bool {
    match function.op(index) {
        Op::Binary(Binary::Add | Binary::Sub | Binary::Or) if depth > 0 => {
            function.args(index).iter().any(|&term| has_far_term(function, term, depth - 1))
        }
        _ => function.as_signed(index).is_some_and(|term| i32::try_from(term).is_err()),
    }
}

/// A power of two that divides every distance with these bits.
fn unit(bits: u64) -> u32 {
    1 << bits.trailing_zeros().min(20)
}

struct Narrower {
    distances: Distances,
    /// A pointer that has distances and no address here is the start of its object.
    addresses: SecondaryMap<Value, Option<Address>>,
    /// The lower halves of 64-bit indices, which are then worth computing in 32 bits throughout.
    truncations: FxHashSet<Value>,
}

impl Narrower {
    /// The scale of the index that stands for a pointer where several meet. It needs none if all are starts.
    fn unit_of(&self, pointer: Value) -> Option<u32> {
        self.distances[pointer].filter(|&bits| bits != 0).map(unit)
    }

    fn address(&self, pointer: Value) -> Address {
        self.addresses[pointer].unwrap_or(Address { start: pointer, index: None, bytes: 0 })
    }

    fn visit(&mut self, b: &mut Builder, value: Value) {
        match (b.function.op(value), b.function.args(value)) {
            (Op::Offset { scale }, &[pointer, index]) if self.distances[value].is_some() => {
                self.addresses[value] = Some(self.advanced(b, self.address(pointer), index, scale));
            }
            (Op::Select, &[condition, x, y]) if let Some(unit) = self.unit_of(value) => {
                let [x, y] = [x, y].map(|pointer| self.address(pointer));
                let indices = [x, y].map(|address| address.in_units(b, unit));
                let (start, index) =
                    (b.select(condition, x.start, y.start), b.select(condition, indices[0], indices[1]));
                self.addresses[value] = Some(Address { start, index: Some((index, unit)), bytes: 0 });
            }
            (Op::Load(_) | Op::Store(_) | Op::Atomic(_), &[pointer, ..]) => {
                self.address(pointer).serve(b, value);
            }
            _ => {}
        }
    }

    fn advanced(&mut self, b: &mut Builder, from: Address, count: Value, scale: u32) -> Address {
        if let Some(count) = b.function.as_signed(count) {
            return Address { bytes: from.bytes.wrapping_add(count.wrapping_mul(scale.into())), ..from };
        }
        let word = b.resize(count, Type::I32, true);
        self.truncations.extend((word != count).then_some(word));
        let index = match from.index {
            None => (word, scale),
            Some((index, same)) if same == scale => (b.add(index, word), scale),
            Some((index, other)) => {
                let unit = unit((scale | other).into());
                let (earlier, later) = (b.mul(index, other / unit), b.mul(word, scale / unit));
                (b.add(earlier, later), unit)
            }
        };
        Address { index: Some(index), ..from }
    }

    /// Gives each edge the start and the index of the pointers that it passes.
    fn pass_addresses(
        &self,
        function: &mut Function,
        order: &[Block],
        passed: &SecondaryMap<Block, Vec<(usize, u32)>>,
    ) {
        let mut b = Builder::take(function);
        for &block in order {
            let mut exit = std::mem::take(&mut b.function.blocks[block].exit);
            b.switch_to(block);
            b.span = b.function.blocks[block].exit_span;
            for edge in exit.edges_mut() {
                for &(at, unit) in &passed[edge.to] {
                    let address = self.address(edge.args[at]);
                    edge.args.extend([address.start, address.in_units(&mut b, unit)]);
                }
            }
            b.end(exit);
        }
        *function = b.finish();
    }
}

impl Address {
    /// The whole distance from the start as one index. `unit` divides the scale and the bytes.
    fn in_units(self, b: &mut Builder, unit: u32) -> Value {
        let fixed = b.number(Type::I32, self.bytes / i64::from(unit));
        let Some((index, scale)) = self.index else { return fixed };
        let scaled = b.mul(index, scale / unit);
        b.add(scaled, fixed)
    }

    /// Makes this the address of an access. One that has no index is exact as it is.
    fn serve(mut self, b: &mut Builder, access: Value) {
        let Some((mut index, mut scale)) = self.index else { return };
        if let Op::Load(access) | Op::Store(access) = &mut b.function.insts[access].op {
            self.bytes = self.bytes.wrapping_add(std::mem::take(&mut access.offset).into());
        }
        if self.bytes.unsigned_abs() > MOST_DISPLACEMENT {
            scale = unit(self.bytes as u64 | u64::from(scale));
            (index, self.bytes) = (self.in_units(b, scale), 0);
        }
        let index = b.emit(Op::InBounds, Type::I32, &[index]);
        let pointer = b.emit(Op::Offset { scale }, Type::PTR, &[self.start, index]);
        b.function.insts[access].args[0] = match &mut b.function.insts[access].op {
            Op::Load(access) | Op::Store(access) => {
                access.offset = self.bytes as i32;
                pointer
            }
            _ => b.offset(pointer, self.bytes, 1),
        };
    }
}

//! Interleaves private objects by lane: element `i` of all lanes becomes one vector.
//!
//! That takes an object whose address stays in sight, and whose accesses all keep to elements of one size. An access
//! to 8 bytes may also be two to words, as in a struct of both. Callees count as in sight: each says how it uses its
//! pointer parameters, and is widened anew for callers that lend it interleaved objects.
//!
//! ```text
//! p = offset.ptr[4] s, i               p = offset.ptr[64] s, i       with 16 lanes, whose objects
//! load.i32[+8] p               ->      load.i32[+128] p              start 4 bytes apart
//! ```

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use crate::ir::{Access, Builder, Emit, FuncId, Function, Op, Slot, Type, Value};
use crate::jit::opt::inline::callees;
use crate::jit::opt::objects::{Objects, borrowed_slot};
use crate::jit::opt::rewrite::rewrite;

/// A distance of this many bytes could overflow once it is multiplied by the lanes.
const TOO_FAR: u32 = 1 << 24;

/// What is done with an object.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub is_named: bool,
    pub is_out_of_sight: bool,
    /// The bits of the sizes of its accesses, and of the distances that are added to pointers into it.
    sizes: u32,
    distances: u64,
}

impl Usage {
    /// The size of the elements, if it can be interleaved.
    pub fn element(self) -> Option<u32> {
        let element = if self.sizes == 4 | 8 { 4 } else { self.sizes };
        let is_regular = element.is_power_of_two() && self.distances.is_multiple_of(element.into());
        (is_regular && !self.is_out_of_sight).then_some(element)
    }

    fn add(&mut self, other: Usage) {
        self.is_out_of_sight |= other.is_out_of_sight;
        self.sizes |= other.sizes;
        self.distances |= other.distances;
    }
}

pub type Usages = SecondaryMap<Slot, Usage>;
/// The size of the elements of each object that is interleaved.
pub type Elements = SecondaryMap<Slot, Option<u32>>;

/// What each callee does with each of its parameters.
pub struct Borrowers(FxHashMap<FuncId, Vec<Usage>>);

impl Borrowers {
    pub fn new(sources: &FxHashMap<FuncId, Function>) -> Borrowers {
        let mut borrowers = Borrowers(FxHashMap::default());
        sources.keys().for_each(|&id| borrowers.survey(sources, id));
        borrowers
    }

    fn survey(&mut self, sources: &FxHashMap<FuncId, Function>, id: FuncId) {
        if !self.0.contains_key(&id) {
            let function = &sources[&id];
            callees(function).for_each(|callee| self.survey(sources, callee));
            let usages = self.usages(std::slice::from_ref(function));
            self.0.insert(id, (0..function.params().len()).map(|at| usages[borrowed_slot(function, at)]).collect());
        }
    }

    /// What becomes of the objects that `functions` share, and of those that they borrow.
    pub fn usages(&self, functions: &[Function]) -> Usages {
        let mut usages = Usages::new();
        for function in functions {
            let objects = Objects::with_loans(function);
            for value in function.uses() {
                if let Op::SlotAddr(slot) = function.op(value) {
                    usages[slot].is_named = true;
                }
            }
            objects.escaped().for_each(|slot| usages[slot].is_out_of_sight = true);
            for value in function.placed() {
                for (index, &arg) in function.args(value).iter().enumerate() {
                    if let Some(slot) = objects.slot_of(arg) {
                        usages[slot].add(self.usage(function, value, index));
                    }
                }
            }
        }
        usages
    }

    /// What an instruction does with the object behind one of its operands.
    fn usage(&self, function: &Function, value: Value, operand: usize) -> Usage {
        let args = function.args(value);
        let (sizes, distances, reach) = match function.op(value) {
            Op::Call(callee) => return self.0[&callee][operand],
            Op::Offset { scale } => (0, u64::from(scale).wrapping_mul(function.as_const(args[1]).unwrap_or(1)), scale),
            Op::Load(access) | Op::Store(access) => {
                (function.accessed_type(value).bytes(), access.offset as u64, access.offset.unsigned_abs())
            }
            _ => (0, 0, 0),
        };
        Usage { sizes, distances, is_out_of_sight: reach >= TOO_FAR, ..Usage::default() }
    }
}

/// Multiplies the distances within interleaved objects by the lanes.
pub fn spread_addresses(function: &mut Function, elements: &Elements, lanes: u8) {
    if lanes == 1 || elements.values().all(Option::is_none) {
        return;
    }
    let objects = Objects::with_loans(function);
    rewrite(function, |b, value| {
        let element = elements[objects.slot_of(*b.function.args(value).first()?)?]?;
        match &mut b.function.insts[value].op {
            Op::Offset { scale } => *scale *= u32::from(lanes),
            Op::Load(access) | Op::Store(access) => {
                access.offset *= i32::from(lanes);
                let low = Access { align: 4, ..*access };
                if b.function.accessed_type(value).bytes() > element {
                    return Some(in_halves(b, value, [low, low.at(low.offset + 4 * i32::from(lanes))]));
                }
            }
            _ => {}
        }
        None
    });
}

fn in_halves(b: &mut Builder, access: Value, [low, high]: [Access; 2]) -> Value {
    let (pointer, ty) = (b.function.args(access)[0], b.function.accessed_type(access));
    if let Some(&stored) = b.function.args(access).get(1) {
        let bits = b.bitcast(stored, Type::I64);
        let upper = b.lshr(bits, 32);
        let [lower, upper] = [bits, upper].map(|half| b.resize(half, Type::I32, false));
        b.store(pointer, lower, low);
        b.store(pointer, upper, high);
        return stored;
    }
    let [lower, upper] = [low, high].map(|half| {
        let word = b.load(Type::I32, pointer, half);
        b.resize(word, Type::I64, false)
    });
    let upper = b.shl(upper, 32);
    let bits = b.or(lower, upper);
    b.bitcast(bits, ty)
}

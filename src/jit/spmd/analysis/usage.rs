//! What is done with each private object, which decides whether it can be interleaved by lane.
//!
//! That takes an object whose address stays in sight, and whose accesses all keep to elements of one size. An access
//! to 8 bytes may also be two to words, as in a struct of both. Callees count as in sight: each says how it uses its
//! pointer parameters, and is widened anew for callers that lend it interleaved objects.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use crate::ir::{FuncId, Function, Op, Slot, Value};
use crate::opt::analysis::alias::{AliasAnalysis, borrowed_slot};
use crate::opt::analysis::calls::callees;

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
pub struct CalleeSummaries(FxHashMap<FuncId, Vec<Usage>>);

impl CalleeSummaries {
    pub fn new(sources: &FxHashMap<FuncId, Function>) -> CalleeSummaries {
        let mut summaries = CalleeSummaries(FxHashMap::default());
        sources.keys().for_each(|&id| summaries.survey(sources, id));
        summaries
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
            let objects = AliasAnalysis::with_loans(function);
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

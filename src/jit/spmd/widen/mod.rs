//! Puts work-items into lanes: writes a function of one item as code for a vector of them, in several copies.
//!
//! ```text
//! p = offset.ptr[4] a, item              p = offset.ptr[4] a, first_item
//! x = load.f32 p                 ->      x = load.f32x16 p, mask
//! y = fmul.f32 x, factor                 y = fmul.f32x16 x, (splat factor)
//! ```
//!
//! Each live lane does what its item would do, in the same order. An idle lane computes too, with any values, which is
//! harmless because no pure operation traps.

mod arithmetic;
mod atomics;
mod bundled;
mod calls;
mod float_atomics;
mod forms;
pub mod frame;
pub mod group;
mod lanewise;
mod lookup;
mod memory;
mod pieces;
mod predication;
mod probes;
mod small;
mod strided;
mod sub_group;
mod yields;

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use self::frame::Frame;
use self::yields::Coroutine;
use super::analysis::advance::{Advances, advances};
use super::analysis::streams::has_many_streams;
use super::analysis::uniformity::{Steps, Uniformity};
use super::passes::regions::Carried;
use super::unit::{Note, Unit};
use crate::check::efficiency::probe::is_probe;
use crate::ir::{Block, Builder, Emit, Function, Op, Ordering, Type, Value, Var};
use crate::jit::abi::shape::Shape;
use crate::opt::analysis::alias::AliasAnalysis;
use forms::Form;

/// One mask, or one form of a value, for each copy.
type PerCopy<T> = SmallVec<[T; 4]>;

/// Where the widened code finds what the function's surroundings give it.
pub struct Surroundings<'a> {
    pub shape: Shape,
    /// The coordinates of the first lane of the first copy.
    pub item: [Value; 3],
    pub frame: &'a Frame,
    /// The address of the first copy's frame. The others follow it.
    pub frame_address: Value,
    pub outputs: &'a [Var],
    pub carried: &'a Carried,
}

/// Where a pass gives way to the others of its group.
struct Yielding<'a> {
    coroutine: &'a mut Coroutine,
    /// The headers of the loops that poll, each with whether it seems to get on by itself.
    polls: &'a FxHashMap<Block, bool>,
}

struct Widener<'a, 'u> {
    b: &'a mut Builder,
    unit: &'a mut Unit<'u>,
    around: &'a Surroundings<'a>,
    source: &'a Function,
    uniformity: Uniformity<'a>,
    /// Unknown on a target that does not prefetch.
    advances: Advances,
    has_many_streams: bool,
    objects: AliasAnalysis,
    /// The same with loans, once a call needs them.
    loans: Option<AliasAnalysis>,
    use_counts: SecondaryMap<Value, u32>,
    /// One form where the other copies follow from the first by their step.
    forms: SecondaryMap<Value, PerCopy<Form>>,
    /// The lanes that run the block in hand. At least one is set, unless `may_be_idle`.
    masks: PerCopy<Value>,
    may_be_idle: bool,
    /// The targets of the divergent branches that compare ids.
    follows_ids: SecondaryMap<Block, bool>,
    bundles: bundled::Bundles,
    /// Their members that stand for a vector of their run as it lies in memory.
    elementwise: FxHashSet<Value>,
    /// Scratch memory that one instruction may use.
    spare: FxHashMap<usize, u64>,
    /// Where the block in hand has put the values that it shuffles through memory.
    spilled: FxHashMap<Value, Value>,
    yielding: Option<Yielding<'a>>,
}

/// Writes a region at the builder's position, for lanes that are all live.
fn widen_region<'a>(
    b: &'a mut Builder,
    unit: &'a mut Unit,
    around: &'a Surroundings,
    region: &'a Function,
    yielding: Option<Yielding<'a>>,
) {
    let mut widener = Widener { yielding, ..Widener::new(b, unit, around, region, &[]) };
    let every = widener.full_mask();
    widener.body(std::iter::repeat_n(every, around.shape.copies.into()).collect());
}

impl<'a, 'u> Widener<'a, 'u> {
    fn new(
        b: &'a mut Builder,
        unit: &'a mut Unit<'u>,
        around: &'a Surroundings<'a>,
        source: &'a Function,
        params: &[Steps],
    ) -> Self {
        let uniformity = Uniformity::in_shape(source, around.shape, |value| match source.op(value) {
            Op::SlotAddr(slot) => {
                Steps { lane: Some(around.frame.lane_step(slot) as i64), copy: Some(around.frame.bytes as i64) }
            }
            _ => source
                .params()
                .iter()
                .zip(params)
                .find(|(param, _)| **param == value)
                .map_or(Steps::VARYING, |found| *found.1),
        });
        Widener {
            advances: if unit.target.has_prefetch() { advances(source, &uniformity.loops) } else { Advances::new() },
            has_many_streams: unit.target.has_prefetch()
                && unit.is_hot
                && around.shape.copies == 1
                && has_many_streams(source, &uniformity),
            b,
            unit,
            around,
            source,
            uniformity,
            objects: AliasAnalysis::new(source).with_escaped(&around.frame.escaped),
            loans: None,
            use_counts: crate::opt::passes::dead::count_uses(source),
            forms: SecondaryMap::new(),
            masks: PerCopy::new(),
            may_be_idle: false,
            follows_ids: SecondaryMap::new(),
            bundles: bundled::Bundles::default(),
            elementwise: FxHashSet::default(),
            spare: FxHashMap::default(),
            spilled: FxHashMap::default(),
            yielding: None,
        }
    }

    fn lanes(&self) -> u8 {
        self.around.shape.lanes
    }

    /// How many work-items a register holds.
    fn items(&self) -> u8 {
        self.around.shape.items()
    }

    fn copies(&self) -> usize {
        self.around.shape.copies.into()
    }

    fn note(&mut self, note: Note) {
        self.unit.notes.insert((self.b.span, note));
    }

    fn instruction(&mut self, value: Value) {
        self.b.span = self.source.insts[value].span;
        match self.source.op(value) {
            Op::Load(_) | Op::Store(_) if self.bundles.contains_key(&value) => self.bundled(value),
            Op::Load(access) if self.load_across_copies(value, access) => {}
            Op::Load(access) => {
                self.define(value, |this, copy| this.load(value, access, copy));
                // A back end may fold a load into its user, which must not take a volatile one past the next.
                if access.volatile {
                    self.fence(Ordering::OF_PROGRAM);
                }
            }
            Op::Store(access) => self.store(value, access),
            Op::Atomic(atomic) => self.define(value, |this, copy| this.atomic(value, atomic, copy)),
            op @ Op::Host(host) if is_probe(op) => self.probe(value, host),
            Op::Host(host) => self.host(value, host),
            Op::Fence(ordering) => self.fence(ordering),
            Op::SubGroup(op) => self.sub_group(value, op),
            Op::Across(op) => self.define(value, |this, _| Form::Scalar(this.across(value, op))),
            Op::Call(callee) => self.call(value, callee),
            Op::Result(index) => {
                let results = &self.forms[self.source.args(value)[0]];
                let count = results.len() / self.copies();
                self.forms[value] = results.iter().skip(index.into()).step_by(count).copied().collect();
            }
            Op::Output(index) => self.output(value, index),
            _ => self.define(value, |this, copy| this.arithmetic(value, copy)),
        }
    }

    fn fence(&mut self, ordering: Ordering) {
        self.b.emit(Op::Fence(ordering), Type::VOID, &[]);
    }

    /// How many forms stand for a value.
    fn form_count(&self, value: Value) -> usize {
        if self.uniformity.steps(value).copy.is_some() { 1 } else { self.copies() }
    }

    fn define(&mut self, value: Value, mut make: impl FnMut(&mut Self, usize) -> Form) {
        self.forms[value] = (0..self.form_count(value)).map(|copy| make(self, copy)).collect();
    }
}

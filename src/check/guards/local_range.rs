//! Finds the accesses to local memory that are not sure to stay in what the group has.
//!
//! A GPU knows no objects there. It faults on an address outside the group's whole share, so a small overrun, or one
//! into a neighbour, goes unnoticed. Where an object lies in that share is not known, so an access counts as outside
//! only if it would be wherever its object lay.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::address::{Address, low_word};
use super::trap::{Trap, Verb};
use crate::builtins::is_work_group_scratch;
use crate::ir::{Builder, Cfg, Emit, Function, Input, Op, Space, Type, Value};
use crate::opt::analysis::alias::{AliasAnalysis, Provenance};
use crate::opt::analysis::bounds::Bounds;
use crate::opt::analysis::ranges::Ranges;
use crate::opt::context::Context;

/// What the card keeps below a group's share, and lets a kernel reach.
const HEADROOM: i32 = 1024;

/// How far from the start of its object an access may lie: see [`LocalLayout::reach`](super::LocalLayout::reach).
#[derive(Clone, Copy)]
pub struct LocalExtent {
    /// It holds for all launches of the code.
    pub least: u32,
    /// The `I32` that has it for this launch, unless that is `least`.
    pub actual: Option<Input>,
}

/// For the accesses of a block that differ only by constants, of which `address` has the lowest.
#[derive(Clone)]
pub struct RangeTest {
    address: Address,
    /// The start of the object, if `address` does not count from there.
    origin: Option<Op>,
    /// How much higher the highest lies.
    span: i32,
    verb: Verb,
}

impl RangeTest {
    pub fn emit(&self, b: &mut Builder, extent: LocalExtent) {
        let mut distance = self.address.emit(b);
        if let Some(origin) = self.origin {
            let start = b.function.floating(origin, Type::PTR);
            let start = low_word(b, start);
            distance = b.sub(distance, start);
        }
        let reach = match extent.actual {
            Some(input) => b.input(input, Type::I32),
            None => b.number(Type::I32, extent.least),
        };
        // Inside is `-(reach + HEADROOM)..reach - span`.
        let below = b.add(reach, HEADROOM);
        let (raised, length) = (b.add(distance, below), b.add(below, reach));
        let length = b.sub(length, self.span);
        let length = b.smax(length, 0);
        let is_outside = b.uge(raised, length);
        Trap { verb: self.verb, misaligned: None }.emit_if(b, is_outside);
    }
}

/// The test to make before each access that needs one.
pub fn plan(
    function: &Function,
    cfg: &Cfg,
    objects: &AliasAnalysis,
    context: &Context,
    extent: LocalExtent,
) -> SecondaryMap<Value, Option<RangeTest>> {
    let local_access = |value| {
        let (verb, access) = Verb::of(function.op(value), || 1)?;
        let pointer = function.args(value)[0];
        let is_own =
            matches!(objects.of(pointer), Provenance::Global(id) if is_work_group_scratch(&context.globals[id].name));
        (objects.space(context, pointer, access.space) == Space::Local && !is_own).then_some((pointer, access, verb))
    };
    let mut tests = SecondaryMap::<Value, Option<RangeTest>>::new();
    if !function.placed().any(|value| local_access(value).is_some()) {
        return tests;
    }
    // The first access of each kind and line since the last barrier or branch, which makes the test for all.
    let mut leaders = FxHashMap::default();
    let last_of_blocks: SecondaryMap<Value, bool> =
        function.blocks.values().filter_map(|block| Some((*block.insts.last()?, true))).collect();
    Ranges::visit(function, cfg, |ranges, value| {
        if let Some((pointer, access, verb)) = local_access(value)
            && let Some(test) = test_for(function, objects, ranges, (pointer, access.offset), verb, extent)
        {
            let key =
                (Address { bytes: 0, ..test.address.clone() }, test.origin, function.insts[value].span, verb as u8);
            let leader = *leaders.entry(key).or_insert(value);
            let RangeTest { address, span, .. } = tests[leader].get_or_insert_with(|| test.clone());
            let (lowest, highest) = (address.bytes.min(test.address.bytes), address.bytes.saturating_add(*span));
            (address.bytes, *span) = (lowest, highest.max(test.address.bytes).saturating_sub(lowest));
        }
        if last_of_blocks[value] || matches!(function.op(value), Op::Barrier(_)) {
            leaders.clear();
        }
    });
    tests
}

/// `None` if the access is sure to be inside, or if the start of its object cannot be told.
fn test_for(
    function: &Function,
    objects: &AliasAnalysis,
    ranges: &Ranges,
    (pointer, offset): (Value, i32),
    verb: Verb,
    extent: LocalExtent,
) -> Option<RangeTest> {
    let (Bounds { min, max }, reach) = (ranges.of(pointer), i64::from(extent.least));
    if min.saturating_add(offset.into()) >= -reach - i64::from(HEADROOM) && max.saturating_add(offset.into()) < reach {
        return None;
    }
    let address = Address::of(function, pointer, offset);
    if ranges.of(address.base?) == Bounds::exactly(0) {
        return Some(RangeTest { address: Address { base: None, ..address }, origin: None, span: 0, verb });
    }
    let origin = match objects.of(pointer) {
        Provenance::Global(global) => Op::GlobalAddr(global),
        Provenance::Argument(index) => Op::Input(Input::Argument(index)),
        _ => return None,
    };
    Some(RangeTest { address, origin: Some(origin), span: 0, verb })
}

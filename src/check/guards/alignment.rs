//! Finds the accesses that a GPU makes of a kernel's, and those of them that are not sure to be aligned.
//!
//! A GPU needs each access aligned to its own size. Its compiler joins two or four neighbours, up to 16 bytes, where
//! the source promises that they are aligned as a whole: the components of a vector, or the members of an aligned
//! struct. So `v[i].x` alone needs only the alignment of a scalar, and a `float8` only that of a `float4`.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::address::Address;
use super::layout::WIDEST;
use super::trap::{Trap, Verb};
use crate::ir::{Block, Builder, Cfg, Convert, Emit, Function, Op, Space, Value};
use crate::opt::analysis::alias::{AliasAnalysis, Provenance};
use crate::opt::analysis::low_bits::{LowZeros, zeros_of};
use crate::opt::context::Context;

#[derive(Clone)]
pub struct AlignmentTest {
    /// Only the parts that may have low bits.
    address: Address,
    bytes: u32,
    verb: Verb,
}

impl AlignmentTest {
    pub fn emit(&self, b: &mut Builder) {
        let address = self.address.emit(b);
        let excess = b.and(address, self.bytes - 1);
        let is_misaligned = b.unequal(excess, 0);
        Trap { verb: self.verb, misaligned: Some(self.bytes) }.emit_if(b, is_misaligned);
    }
}

/// The size of each load and store of a block, by its pointer, its offset and whether it reads.
type Sizes = FxHashMap<(Value, i32, bool), u32>;

/// The test to make before each access that needs one.
pub fn plan(
    function: &Function,
    cfg: &Cfg,
    objects: &AliasAnalysis,
    context: &Context,
    zeros: &LowZeros,
) -> SecondaryMap<Value, Option<AlignmentTest>> {
    let (mut tests, mut made) = (SecondaryMap::new(), FxHashMap::<(Address, u32), Block>::default());
    let (used, mut sizes) = (used_bytes(function), Sizes::default());
    for &block in &cfg.order {
        let accesses = function.blocks[block].insts.iter().filter_map(|&value| {
            let bytes = || function.accessed_type(value).bytes();
            let (verb, access) = Verb::of(function.op(value), bytes)?;
            Some((value, function.args(value)[0], verb, access, bytes()))
        });
        sizes.clear();
        sizes.extend(
            accesses.clone().map(|(_, to, verb, access, bytes)| ((to, access.offset, verb == Verb::Read), bytes)),
        );
        for (value, pointer, verb, access, own) in accesses {
            // The card reads a program's constants one scalar at a time.
            let is_table =
                matches!(objects.of(pointer), Provenance::Global(id) if context.globals[id].space == Space::Constant);
            let has = |lane: u32| {
                let offset = access.offset.wrapping_add((lane * own) as i32);
                !is_table && sizes.get(&(pointer, offset, verb == Verb::Read)) == Some(&own)
            };
            let promised = u32::from(access.align).min(WIDEST as u32);
            let alone = if verb == Verb::Read && !access.volatile { own.min(used[value]) } else { own };
            let bytes = joined(own, promised, verb, has).unwrap_or(alone.min(promised));
            let Some(address) = low_part(Address::of(function, pointer, access.offset), bytes, zeros) else { continue };
            if made.get(&(address.clone(), bytes)).is_none_or(|&earlier| !cfg.dominates(earlier, block)) {
                made.insert((address.clone(), bytes), block);
                tests[value] = Some(AlignmentTest { address, bytes, verb });
            }
        }
    }
    tests
}

/// The bytes of the joint access that starts with one of `own` bytes.
///
/// A load of three lanes takes the fourth as well. A store of one or two components rewrites their whole vector, while
/// a vector of three is stored as two lanes and one.
fn joined(own: u32, promised: u32, verb: Verb, has: impl Fn(u32) -> bool) -> Option<u32> {
    let others = (1..4).filter(|&lane| has(lane)).count();
    let lanes = match verb {
        Verb::Read if others >= 2 => 4,
        Verb::Write if others != 2 => 4,
        _ if has(1) => 2,
        _ => 1,
    };
    Some(promised.min(lanes * own)).filter(|&bytes| bytes > own)
}

/// How many of the low bytes of each value are used. A compiler loads no more than those.
fn used_bytes(function: &Function) -> SecondaryMap<Value, u32> {
    let mut used = SecondaryMap::<Value, u32>::new();
    for value in function.placed() {
        let bytes =
            if function.op(value) == Op::Convert(Convert::Trunc) { function.ty(value).bytes() } else { u32::MAX };
        function.args(value).iter().for_each(|&arg| used[arg] = used[arg].max(bytes));
    }
    function.blocks.values().flat_map(|block| block.exit.uses()).for_each(|value| used[value] = u32::MAX);
    used
}

/// The parts of an address that are not known to be multiples of `bytes`, if it has any.
fn low_part(mut address: Address, bytes: u32, zeros: &LowZeros) -> Option<Address> {
    let wanted = zeros_of(bytes.max(1).into());
    address.base = address.base.filter(|&base| zeros.of(base) < wanted);
    address.terms.retain(|&mut (index, scale)| zeros.of(index) + zeros_of(scale.into()) < wanted);
    address.bytes &= (1 << wanted) - 1;
    (address.base.is_some() || !address.terms.is_empty() || address.bytes != 0).then_some(address)
}

//! Makes one access of a word out of those of its bytes or halves, as of a `uchar4`.
//!
//! ```text
//! a = load.i8[+0] p              w = load.i16 p
//! b = load.i8[+1] p      ->      a = trunc.i8 w;  b = trunc.i8 (lshr.i16 w, 8)
//! ```
//!
//! They form a bundle, and so may move together.

use rustc_hash::FxHashMap;

use crate::ir::{Access, Emit, Function, Op, Type};
use crate::opt::analysis::alias::{AliasAnalysis, Location, Provenance};
use crate::opt::analysis::bundles::find;
use crate::opt::context::Context;
use crate::opt::edit::rewrite::rewrite;

pub fn merge_narrow(function: &mut Function, context: &Context) {
    let objects = AliasAnalysis::new(function);
    let is_narrow = |at: Location| at.bytes < 4 && !matches!(objects.of(at.pointer), Provenance::Private(_));
    let bundles = function.blocks.keys().flat_map(|block| find(function, context, &objects, block, is_narrow));
    let mut words: Vec<_> = bundles.flat_map(|bundle| bundle.windows(4)).collect();
    for word in &mut words {
        // The source says that this is the start of a vector, so the rest of its word is there too.
        let first =
            word.members.iter().find(|member| member.1 == word.extent.offset).map(|member| function.op(member.0));
        if matches!(first, Some(Op::Load(Access { align: 4.., .. })))
            && objects.may_read_aligned(context, word.extent.pointer)
        {
            word.extent.bytes = 4;
        }
    }
    words.retain(|word| {
        word.extent.bytes.is_power_of_two()
            && word.extent.bytes > word.bytes
            && (!word.is_store || word.fills(word.extent.bytes))
    });
    if words.is_empty() {
        return;
    }

    let word_of: FxHashMap<_, _> = words
        .iter()
        .enumerate()
        .flat_map(|(index, word)| word.members.iter().map(move |&(value, at)| (value, (index, at))))
        .collect();
    let mut contents = vec![None; words.len()];
    rewrite(function, |b, value| {
        let &(index, offset) = word_of.get(&value)?;
        let (extent, pointer) = (words[index].extent, b.function.args(value)[0]);
        let (ty, access, shift) =
            (Type::int(8 * extent.bytes), Access::new(extent.space).at(extent.offset), 8 * (offset - extent.offset));
        if let Some(&part) = b.function.args(value).get(1) {
            let bits = b.bitcast(part, b.ty(part).as_int());
            let extended = b.resize(bits, ty, false);
            let placed = b.shl(extended, shift);
            let whole = contents[index].map_or(placed, |others| b.or(others, placed));
            contents[index] = Some(whole);
            if value == words[index].leader() {
                b.store(pointer, whole, access);
            }
            return Some(whole);
        }
        let whole = *contents[index].get_or_insert_with(|| b.load(ty, pointer, access));
        let lowered = b.lshr(whole, shift);
        let bits = b.resize(lowered, b.ty(value).as_int(), false);
        Some(b.bitcast(bits, b.ty(value)))
    });
}

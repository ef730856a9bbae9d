//! Interleaves private objects by lane: element `i` of all lanes becomes one vector.
//!
//! ```text
//! p = offset.ptr[4] s, i               p = offset.ptr[64] s, i       with 16 lanes, whose objects
//! load.i32[+8] p               ->      load.i32[+128] p              start 4 bytes apart
//! ```
//!
//! That is right where all addresses of the object stay in sight and keep to its elements, as its usage says.

use crate::ir::{Access, Builder, Emit, Function, Op, Type, Value};
use crate::jit::spmd::analysis::usage::Elements;
use crate::opt::analysis::alias::AliasAnalysis;
use crate::opt::edit::rewrite::rewrite;

/// Multiplies the distances within interleaved objects by the lanes.
pub fn spread_addresses(function: &mut Function, elements: &Elements, lanes: u8) {
    if lanes == 1 || elements.values().all(Option::is_none) {
        return;
    }
    let objects = AliasAnalysis::with_loans(function);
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

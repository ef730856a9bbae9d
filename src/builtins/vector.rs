//! Loads and stores of vectors, and shuffles.

use super::Element::{Double, Float, Half};
use super::conversion::converted;
use super::expr::{Expr, Exprs, Pointer};
use super::table::Slot::{self, Const, Fixed, Gen, Mask, Mut, Void, Width};
use super::table::elements::ALL;
use super::table::{Body, Builtin, Call, READABLE, SCALAR, SIZE, WRITABLE};

const HALF: Slot = Fixed(Half, 1);
const VLOAD: Builtin = Builtin::new("vload*", Gen, &[SIZE, Const(&SCALAR, READABLE)], Body::Whole(load)).over(ALL);
const VLOAD_HALF: Builtin = VLOAD.taking(&[SIZE, Const(&HALF, READABLE)]).over(&[Float]);
const VSTORE: Builtin =
    Builtin::new("vstore*", Void, &[Gen, SIZE, Mut(&SCALAR, WRITABLE)], Body::Effect(store)).over(ALL);
const VSTORE_HALF: Builtin = VSTORE.taking(&[Gen, SIZE, Mut(&HALF, WRITABLE)]).over(&[Float, Double]);

const fn shuffle(width: u8) -> Builtin {
    Builtin::new("shuffle", Width(width), &[Gen, Mask(width)], Body::Whole(shuffled)).over(ALL).widths(&[2, 4, 8, 16])
}

const fn shuffle2(width: u8) -> Builtin {
    shuffle(width).named("shuffle2").taking(&[Gen, Gen, Mask(width)])
}

pub const TABLE: &[Builtin] = &[
    VLOAD,
    VLOAD_HALF.named("vload_half*"),
    VLOAD_HALF.named("vloada_half*"),
    VSTORE,
    VSTORE_HALF.named("vstore_half*"),
    VSTORE_HALF.named("vstorea_half*"),
    shuffle(2),
    shuffle(4),
    shuffle(8),
    shuffle(16),
    shuffle2(2),
    shuffle2(4),
    shuffle2(8),
    shuffle2(16),
];

/// Where the vector starts. The last two arguments are its index and the array.
fn locate<'c>(call: &Call<'c>) -> Pointer<'c> {
    let (last, width) = (call.args.len() - 1, call.generic.width);
    let is_aligned = matches!(call.name, "vloada_half*" | "vstorea_half*");
    let stride = if is_aligned { width.next_power_of_two() } else { width };
    let element_bytes = Call::element_of(call.types[last]).ir().bytes();
    call.pointer(last).offset(call.scalar(last - 1), u64::from(stride) * u64::from(element_bytes))
}

fn load<'c>(call: &Call<'c>) -> Exprs<'c> {
    let (start, stored) = (locate(call), Call::element_of(call.types[1]));
    (0..call.generic.width.into()).map(|index| start.load(stored, index)).collect()
}

fn store(call: &Call) {
    let (start, stored) = (locate(call), Call::element_of(call.types[2]));
    let components: Exprs = call.args[0].iter().map(|&x| converted(x, stored, false, call.suffixes.rounding)).collect();
    for (index, component) in components.into_iter().enumerate() {
        start.store(index, component);
    }
}

fn shuffled<'c>(call: &Call<'c>) -> Exprs<'c> {
    let (sources, masks) = call.args.split_at(call.args.len() - 1);
    let choices: Exprs = sources.iter().flatten().copied().collect();
    masks[0].iter().map(|&index| pick(&choices, index)).collect()
}

/// `choices[index % choices.len()]`, where the length is a power of two.
pub fn pick<'c>(choices: &[Expr<'c>], index: Expr<'c>) -> Expr<'c> {
    if let Some(known) = index.literal_bits() {
        return choices[known as usize % choices.len()];
    }
    let mut choices = Exprs::from_slice(choices);
    for bit in 0..choices.len().ilog2() {
        let is_set = index.has(1 << bit);
        choices = choices.chunks(2).map(|pair| is_set.select(pair[1], pair[0])).collect();
    }
    choices[0]
}

//! Intel's block reads and writes, in which a whole sub-group moves consecutive elements from one address.
//!
//! Each component of a vector is another run of the sub-group's size, or another row of an image.

use super::{INTEL, full_size, lane, together};
use crate::builtins::Element::{Int, UChar, UInt, ULong, UShort};
use crate::builtins::expr::{Expr, Exprs, Pointer};
use crate::builtins::image::{read_bytes, write_bytes};
use crate::builtins::table::Slot::{self, Const, Fixed, Gen, Image, Mut, Void};
use crate::builtins::table::{Body, Builtin, Call, SCALAR};
use crate::ir::ImageAccess::{ReadOnly, ReadWrite, WriteOnly};
use crate::ir::ImageShape::D2;
use crate::ir::{Claim, Scope, Space, UniformOperand};

const SPACES: &[Space] = &[Space::Global, Space::Local, Space::Generic];
const COORDINATES: Slot = Fixed(Int, 2);

const READ: Builtin = Builtin::new("", Gen, &[Const(&SCALAR, SPACES)], Body::Whole(read));
const WRITE: Builtin = Builtin::new("", Void, &[Mut(&SCALAR, SPACES), Gen], Body::Effect(write));
const READ_IMAGE: Builtin =
    Builtin::new("", Gen, &[Image(&[D2], &[ReadOnly, ReadWrite]), COORDINATES], Body::Whole(read_image));
const WRITE_IMAGE: Builtin =
    Builtin::new("", Void, &[Image(&[D2], &[WriteOnly, ReadWrite]), COORDINATES, Gen], Body::Effect(write_image));

macro_rules! table {
    ($($suffix:literal, $element:ident, $extension:expr => $($digits:literal $width:literal),*;)*) => {
        &[$($(
            table!(READ, "read", $suffix, $digits, $element, $width, $extension),
            table!(READ_IMAGE, "read", $suffix, $digits, $element, $width, $extension),
            table!(WRITE, "write", $suffix, $digits, $element, $width, $extension),
            table!(WRITE_IMAGE, "write", $suffix, $digits, $element, $width, $extension),
        )*)*]
    };
    ($row:ident, $verb:literal, $suffix:literal, $digits:literal, $element:ident, $width:literal, $extension:expr) => {
        $row.named(concat!("intel_sub_group_block_", $verb, $suffix, $digits))
            .over(&[$element])
            .widths(&[$width])
            .of($extension)
    };
}

pub const TABLE: &[Builtin] = table! {
    "", UInt, INTEL => "" 1, "2" 2, "4" 4, "8" 8;
    "_ui", UInt, INTEL => "" 1, "2" 2, "4" 4, "8" 8;
    "_uc", UChar, "cl_intel_subgroups_char" => "" 1, "2" 2, "4" 4, "8" 8, "16" 16;
    "_us", UShort, "cl_intel_subgroups_short" => "" 1, "2" 2, "4" 4, "8" 8, "16" 16;
    "_ul", ULong, "cl_intel_subgroups_long" => "" 1, "2" 2, "4" 4, "8" 8;
};

/// Claims that a full sub-group is here, and agrees on where the block is.
fn claim_block(place: &[Expr]) {
    let code = together(place[0]).code;
    code.claim(Claim::Full, &[]);
    place.iter().for_each(|&part| code.claim(Claim::Uniform(Scope::SubGroup, UniformOperand::Block), &[part]));
}

/// Where each of the work-item's components lies.
fn places<'c>(call: &Call<'c>, writes: bool) -> impl Iterator<Item = Pointer<'c>> {
    let (code, start, bytes) = (call.code, call.pointer(0), call.generic.element.ir().bytes());
    claim_block(&[start.address]);
    code.claim(Claim::Aligned(if writes || start.space == Space::Local { 16 } else { 4 }), &[start.address]);
    let own = start.offset(lane(code), bytes.into());
    (0..u32::from(call.generic.width)).map(move |component| own.offset(full_size(code) * component, bytes.into()))
}

fn read<'c>(call: &Call<'c>) -> Exprs<'c> {
    places(call, false).map(|place| place.load(call.generic.element, 0)).collect()
}

fn write(call: &Call) {
    places(call, true).zip(&call.args[1]).for_each(|(place, &value)| place.store(0, value));
}

/// The byte and the row at which each of the work-item's components lies.
fn positions<'c>(call: &Call<'c>) -> impl Iterator<Item = [Expr<'c>; 2]> {
    let (x, y, element) = (call.args[1][0], call.args[1][1], call.generic.element);
    claim_block(&[x, y]);
    let own = x + lane(call.code) * element.ir().bytes();
    (0..i32::from(call.generic.width)).map(move |component| [own, y + component])
}

fn read_image<'c>(call: &Call<'c>) -> Exprs<'c> {
    positions(call).map(|position| read_bytes(call, position)).collect()
}

fn write_image(call: &Call) {
    call.code.claim(Claim::Aligned(4), &[call.args[1][0]]);
    positions(call).zip(&call.args[2]).for_each(|(position, &value)| write_bytes(call, position, value));
}

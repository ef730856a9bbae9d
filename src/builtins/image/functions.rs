//! The builtins that read, write and query images.

use std::array;
use std::mem::offset_of;

use smallvec::smallvec;

use super::access::{Image, field, layout, size};
use super::descriptor::{Descriptor, sampler};
use super::texel::Codec;
use crate::builtins::Element::{self, Float, Half, Int, UInt};
use crate::builtins::Ty;
use crate::builtins::code::Effects;
use crate::builtins::expr::{Expr, Exprs};
use crate::builtins::table::Slot::{self, Colour, Coordinates, Fixed, Sampler, Void};
use crate::builtins::table::{Body, Builtin, Call, INT, SIZE};
use crate::ir::ImageAccess::{self, ReadOnly, ReadWrite, WriteOnly};
use crate::ir::ImageShape::{self, D1, D1Array, D1Buffer, D2, D2Array, D2ArrayDepth, D2Depth, D3};
use crate::ir::{Role, Space, TexelAccess};

/// In this order, so that the sets which functions accept are runs of it.
const SHAPES: &[ImageShape] = &[D1Buffer, D1, D1Array, D3, D2, D2Array, D2Depth, D2ArrayDepth];
const COLOUR_SHAPES: &[ImageShape] = SHAPES.split_at(6).0;
const ANY_ACCESS: &[ImageAccess] = &[ReadOnly, WriteOnly, ReadWrite];

/// Only `float` goes with depth images.
const fn shapes(element: Element) -> &'static [ImageShape] {
    if matches!(element, Float) { SHAPES } else { COLOUR_SHAPES }
}

const fn sampled_read(name: &'static str, element: Element) -> Builtin {
    let image = Slot::Image(shapes(element).split_at(1).1, &[ReadOnly]);
    Builtin::new(name, Colour(element), &[image, Sampler, Coordinates], Body::Whole(read))
        .over(&[Int, Float])
        .widths(&[1])
}

const fn plain_read(name: &'static str, element: Element) -> Builtin {
    Builtin::new(
        name,
        Colour(element),
        &[Slot::Image(shapes(element), &[ReadOnly, ReadWrite]), Coordinates],
        Body::Whole(read),
    )
}

const fn plain_write(name: &'static str, element: Element) -> Builtin {
    let image = Slot::Image(shapes(element), &[WriteOnly, ReadWrite]);
    Builtin::new(name, Void, &[image, Coordinates, Colour(element)], Body::Effect(write))
}

const fn getter<const OFFSET: usize>(name: &'static str, result: Slot, shapes: &'static [ImageShape]) -> Builtin {
    let body = Body::Whole(|call| smallvec![field(call.scalar(0), UInt, OFFSET)]);
    Builtin::new(name, result, &[Slot::Image(shapes, ANY_ACCESS)], body)
}

pub const TABLE: &[Builtin] = &[
    sampled_read("read_imagef", Float),
    sampled_read("read_imageh", Half),
    sampled_read("read_imagei", Int),
    sampled_read("read_imageui", UInt),
    plain_read("read_imagef", Float),
    plain_read("read_imageh", Half),
    plain_read("read_imagei", Int),
    plain_read("read_imageui", UInt),
    plain_write("write_imagef", Float),
    plain_write("write_imageh", Half),
    plain_write("write_imagei", Int),
    plain_write("write_imageui", UInt),
    getter::<{ offset_of!(Descriptor, width) }>("get_image_width", INT, SHAPES),
    getter::<{ offset_of!(Descriptor, height) }>("get_image_height", INT, SHAPES.split_at(3).1),
    getter::<{ offset_of!(Descriptor, depth) }>("get_image_depth", INT, &[D3]),
    getter::<{ offset_of!(Descriptor, layers) }>("get_image_array_size", SIZE, &[D1Array, D2Array, D2ArrayDepth]),
    getter::<{ offset_of!(Descriptor, format.order) }>("get_image_channel_order", INT, SHAPES),
    getter::<{ offset_of!(Descriptor, format.data_type) }>("get_image_channel_data_type", INT, SHAPES),
    Builtin::new("get_image_dim", Fixed(Int, 2), &[Slot::Image(SHAPES.split_at(4).1, ANY_ACCESS)], Body::Whole(sizes)),
    Builtin::new("get_image_dim", Fixed(Int, 4), &[Slot::Image(&[D3], ANY_ACCESS)], Body::Whole(sizes)),
];

fn result_width(call: &Call) -> usize {
    if let Ty::Number(number) = call.result { number.width.into() } else { 0 }
}

fn sizes<'c>(call: &Call<'c>) -> Exprs<'c> {
    let sizes = (0..3).map(|axis| size(call.scalar(0), axis));
    sizes.chain([call.code.number(Int, 0)]).take(result_width(call)).collect()
}

fn widened(element: Element) -> Element {
    if element == Half { Float } else { element }
}

/// Calls a library function for the call's image, which passes `operands` on to `body`. The format goes in as
/// arguments, so that it is already constant when the compiler inlines the function.
fn with_image<'c, T: AsRef<[Expr<'c>]>>(
    call: &Call<'c>,
    operands: &[Expr<'c>],
    results: &[Element],
    body: impl FnOnce(Image<'c>, &[Expr<'c>]) -> T,
) -> Exprs<'c> {
    let Ty::Image { shape, access } = call.types[0] else { unreachable!("the signatures start with an image") };
    let space = if access == ReadOnly { Space::Constant } else { Space::Global };
    let format = [offset_of!(Descriptor, format.order), offset_of!(Descriptor, format.data_type)];
    let args = [&[call.scalar(0)][..], &format.map(|offset| field(call.scalar(0), UInt, offset)), operands].concat();
    call.code.library(&format!("{}.{shape:?}.{space:?}", call.name), Effects::Any, &args, results, |params| {
        let (dimensions, has_layer) = layout(shape);
        let is_signed = results.first().copied().unwrap_or_else(|| operands[0].element()) == Int;
        let raw_bytes = if call.name.starts_with("intel") { call.generic.element.ir().bytes() as u8 } else { 0 };
        let texel = TexelAccess { dimensions: dimensions as u8, has_layer, is_signed, raw_bytes };
        let role = if results.is_empty() { Role::WriteImage(texel) } else { Role::ReadImage(texel) };
        call.code.builder().function.role = Some(role);
        let codec = Codec { order: params[1], data_type: params[2] };
        body(Image { descriptor: params[0], codec, shape, space }, &params[3..])
    })
}

fn read<'c>(call: &Call<'c>) -> Exprs<'c> {
    let (element, last) = (widened(Call::element_of(call.result)), call.args.len() - 1);
    let sampler = if last == 2 { call.scalar(1) } else { call.code.number(UInt, sampler::ADDRESS_NONE) };
    let operands = [&[sampler], &call.args[last][..]].concat();
    let mut colour = with_image(call, &operands, &[element; 4], |image, operands| match call.generic.element {
        Float => image.sample(operands[0], &operands[1..], element),
        _ => image.fetch(operands[0], &operands[1..], element),
    });
    colour.truncate(result_width(call));
    colour
}

fn write(call: &Call) {
    let given = &call.args[2];
    let colour: [Expr; 4] = array::from_fn(|index| given[index % given.len()].to(widened(given[0].element())));
    with_image(call, &[&colour[..], &call.args[1]].concat(), &[], |image, operands| {
        image.write(&operands[4..], array::from_fn(|index| operands[index]));
        []
    });
}

/// One work-item's share of a row of a block, which has the call's generic element.
pub fn read_bytes<'c>(call: &Call<'c>, [x, y]: [Expr<'c>; 2]) -> Expr<'c> {
    let (element, sampler) = (call.generic.element, call.code.number(UInt, sampler::ADDRESS_CLAMP_TO_EDGE));
    with_image(call, &[sampler, x, y], &[element], |image, operands| {
        [image.read_bytes([operands[1], operands[2]], element)]
    })[0]
}

pub fn write_bytes<'c>(call: &Call<'c>, [x, y]: [Expr<'c>; 2], bytes: Expr<'c>) {
    with_image(call, &[bytes, bytes, bytes, bytes, x, y], &[], |image, operands| {
        image.write_bytes([operands[4], operands[5]], operands[0]);
        []
    });
}

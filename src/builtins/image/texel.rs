//! Loading, decoding, encoding and storing texels of any format.
//!
//! The code asks about the format at every turn. The compiler knows it for each launch, so only the instructions
//! for that format remain.

use std::array;

use super::format::{ChannelOrder, DATA_TYPES, DataType, Encoding, ONE, ORDERS, ZERO};
use crate::builtins::Element::{self, Float, Half, Int, UChar, UInt, ULong, UShort};
use crate::builtins::code::Effects;
use crate::builtins::expr::{Expr, Pointer};
use crate::builtins::math::native_powr;
use crate::builtins::vector::pick;

/// The bytes of a texel, padded with zeros. All zeros decode to the border colour.
pub type TexelWords<'c> = [Expr<'c>; 4];

/// Red, green, blue and alpha.
pub type Colour<'c> = [Expr<'c>; 4];

/// A [`Format`](super::Format) as a kernel sees it.
#[derive(Clone, Copy)]
pub struct Codec<'c> {
    pub order: Expr<'c>,
    pub data_type: Expr<'c>,
}

/// Looks a number below 8 up by its code, in a table that fits one constant. The codes lie close together.
fn look_up(code: Expr, entries: impl Iterator<Item = (u32, usize)> + Clone) -> Expr {
    let first = entries.clone().map(|entry| entry.0).min().unwrap_or(0);
    let table = entries.fold(0, |table, (code, value)| table | (value as u64) << (3 * (code - first)));
    (code.code.number(ULong, table) >> ((code - first) * 3).to(ULong)).to(UInt) & 7
}

impl<'c> Codec<'c> {
    fn of_order(self, property: impl Fn(&ChannelOrder) -> usize + Copy) -> Expr<'c> {
        look_up(self.order, ORDERS.iter().map(move |order| (order.code, property(order))))
    }

    fn of_data_type(self, property: fn(&DataType) -> usize) -> Expr<'c> {
        look_up(self.data_type, DATA_TYPES.iter().map(move |data_type| (data_type.code, property(data_type))))
    }

    fn is(self, encoding: Encoding) -> Expr<'c> {
        self.of_data_type(|data_type| data_type.encoding as usize).eq(encoding as u32)
    }

    fn is_srgb(self) -> Expr<'c> {
        self.of_order(|order| order.is_srgb.into()).ne(0)
    }

    fn channel_bits(self) -> Expr<'c> {
        self.of_data_type(|data_type| data_type.bytes) * 8
    }

    /// A channel with all bits set.
    fn channel_mask(self) -> Expr<'c> {
        self.order.like(-1) >> -self.channel_bits()
    }

    /// What stands for 1.0 in a normalised channel.
    fn unit(self) -> Expr<'c> {
        (self.channel_mask() >> self.is(Encoding::Snorm).to(UInt)).to(Int).to(Float)
    }

    fn sources(self) -> [Expr<'c>; 4] {
        array::from_fn(|component| self.of_order(|order| order.sources[component].into()))
    }

    pub fn texel_bytes(self) -> Expr<'c> {
        self.of_order(ChannelOrder::channels) * self.of_data_type(|data_type| data_type.bytes)
    }

    /// Runs `access` with the size of a texel, as the type and the number of the pieces that it is moved in.
    fn with_texel_size<const N: usize>(self, access: impl Fn(Element, usize) -> [Expr<'c>; N]) -> [Expr<'c>; N] {
        let (code, bits) = (self.order.code, self.of_order(ChannelOrder::channels) * self.channel_bits());
        let small = || code.choose(bits.eq(8), || access(UChar, 1), || access(UShort, 1));
        let large = || code.choose(bits.eq(64), || access(UInt, 2), || access(UInt, 4));
        code.choose(bits.eq(32), || access(UInt, 1), || code.choose(bits.lt(32), small, large))
    }

    /// Loads the texel at `x` in a row.
    pub fn load(self, row: Pointer<'c>, x: Expr<'c>) -> TexelWords<'c> {
        self.with_texel_size(|piece, count| {
            let texel = row.offset(x, count as u64 * u64::from(piece.ir().bytes()));
            array::from_fn(|index| if index < count { texel.load(piece, index).to(UInt) } else { self.order.like(0) })
        })
    }

    pub fn store(self, row: Pointer<'c>, x: Expr<'c>, words: TexelWords<'c>) {
        self.with_texel_size(|piece, count| {
            let texel = row.offset(x, count as u64 * u64::from(piece.ir().bytes()));
            (0..count).for_each(|index| texel.store(index, words[index].to(piece)));
            []
        });
    }

    /// The components as `element`. Those of normalised formats still lack [`Codec::complete`]'s scaling, so that
    /// a filter can apply it once for all of its texels.
    pub fn decode(self, words: TexelWords<'c>, element: Element) -> Colour<'c> {
        let (code, bits) = (self.order.code, self.channel_bits());
        let places = self.sources().map(|source| {
            let position = source * bits;
            (pick(&words, position >> 5), position & 31)
        });
        let mask = self.channel_mask();
        let unsigned = || places.map(|(word, shift)| (word >> shift) & mask);
        let signed = || places.map(|(word, shift)| (word.signed() << -(shift + bits)) >> -bits);
        let floats = || {
            let is_half = bits.eq(16);
            unsigned().map(|raw| raw.reinterpret(Float).unless(is_half, raw.to(UShort).reinterpret(Half).to(Float)))
        };
        let snorms = || signed().map(|raw| raw.to(Float).max(-self.unit()));
        let unorms = || self.if_srgb(unsigned().map(|raw| raw.to(Int).to(Float)), "from_srgb", from_srgb);
        match element {
            UInt => unsigned(),
            Int => signed(),
            _ => {
                code.choose(self.is(Encoding::Unorm), unorms, || code.choose(self.is(Encoding::Snorm), snorms, floats))
            }
        }
    }

    /// Scales decoded components, and fills in those that the format lacks.
    pub fn complete(self, mut colour: Colour<'c>) -> Colour<'c> {
        if colour[0].ty.is_float() {
            let scale = 1.0 / self.unit();
            colour = self.order.code.choose(self.is(Encoding::Float), || colour, || colour.map(|x| x * scale));
        }
        let sources = self.sources();
        array::from_fn(|index| {
            colour[index].unless(sources[index].eq(u32::from(ZERO)), 0).unless(sources[index].eq(u32::from(ONE)), 1)
        })
    }

    /// Applies a transfer function to all but alpha, if the format is one of sRGB.
    fn if_srgb(self, colour: Colour<'c>, name: &str, transfer: fn(Expr<'c>) -> Expr<'c>) -> Colour<'c> {
        let code = self.order.code;
        let call = |x| code.library(name, Effects::None, &[x], &[Float], |x| [transfer(x[0])])[0];
        code.choose(self.is_srgb(), || [call(colour[0]), call(colour[1]), call(colour[2]), colour[3]], || colour)
    }

    /// The bits of each component's channel.
    fn encode_components(self, colour: Colour<'c>) -> Colour<'c> {
        let (code, mask) = (self.order.code, self.channel_mask());
        let floats = || {
            let is_half = self.channel_bits().eq(16);
            colour.map(|x| x.unsigned().unless(is_half, x.to(Half).unsigned().to(UInt)))
        };
        let unit = self.unit();
        let quantised = |x: Expr<'c>, least: i32| (x.max(least).min(1) * unit).nearest_whole().bits().unsigned() & mask;
        let unorms = || self.if_srgb(colour, "to_srgb", to_srgb).map(|x| quantised(x, 0));
        let snorms = || colour.map(|x| quantised(x.unless(x.is_nan(), 0), -1));
        match colour[0].element() {
            UInt => colour.map(|x| x.min(mask)),
            Int => colour.map(|x| x.min(mask >> 1).max(!(mask >> 1)).unsigned() & mask),
            _ => {
                code.choose(self.is(Encoding::Unorm), unorms, || code.choose(self.is(Encoding::Snorm), snorms, floats))
            }
        }
    }

    /// What lies beyond the texel's size is meaningless.
    pub fn encode(self, colour: Colour<'c>) -> TexelWords<'c> {
        let (components, bits) = (self.encode_components(colour), self.channel_bits());
        let [a, b, c, d] = array::from_fn(|channel| pick(&components, self.of_order(|order| order.component(channel))));
        let (low, high) = (a | (b << bits), c | (d << bits));
        let is_wide = bits.eq(32);
        [low.unless(bits.eq(8), low | (high << 16)).unless(is_wide, a), high.unless(is_wide, b), c, d]
    }
}

/// From 0 to 255 on both sides.
fn from_srgb(x: Expr) -> Expr {
    let curve = native_powr((x - 255).mad(1.0 / (255.0 * 1.055), 1), x.like(2.4)) * 255;
    curve.unless(x.le(0.04045 * 255.0), x * (1.0 / 12.92))
}

fn to_srgb(x: Expr) -> Expr {
    native_powr(x, x.like(1.0 / 2.4)).mad(1.055, -0.055).unless(x.lt(0.003_130_8), x * 12.92)
}

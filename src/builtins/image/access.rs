//! From coordinates to texels: addressing modes and filters.

use std::array;
use std::mem::offset_of;

use super::descriptor::{Descriptor, sampler};
use super::texel::{Codec, Colour, TexelWords};
use crate::builtins::Element::{self, Bool, Float, Int, Long, UChar, UInt};
use crate::builtins::expr::{Expr, Exprs, Pointer};
use crate::ir::{Access, Emit, ImageShape, Space, Type};

/// How many coordinates are filtered, and whether the index of a layer follows them.
pub fn layout(shape: ImageShape) -> (usize, bool) {
    match shape {
        ImageShape::D1 | ImageShape::D1Buffer => (1, false),
        ImageShape::D1Array => (1, true),
        ImageShape::D2 | ImageShape::D2Depth => (2, false),
        ImageShape::D2Array | ImageShape::D2ArrayDepth => (2, true),
        ImageShape::D3 => (3, false),
    }
}

/// The width of the vector that holds an image's coordinates.
pub fn coordinate_width(shape: ImageShape) -> u8 {
    let (dimensions, is_array) = layout(shape);
    (dimensions as u8 + u8::from(is_array)).next_power_of_two()
}

/// Reads the field of a descriptor that lies at this offset.
pub fn field(descriptor: Expr, element: Element, offset: usize) -> Expr {
    Pointer { address: descriptor, space: Space::Constant }.load(element, offset / element.ir().bytes() as usize)
}

pub fn size(descriptor: Expr, axis: usize) -> Expr {
    let offsets = [offset_of!(Descriptor, width), offset_of!(Descriptor, height), offset_of!(Descriptor, depth)];
    field(descriptor, Int, offsets[axis])
}

pub struct Image<'c> {
    pub descriptor: Expr<'c>,
    pub codec: Codec<'c>,
    pub shape: ImageShape,
    /// `Constant` if the kernel cannot change the texels.
    pub space: Space,
}

/// A column, a row or a slice that a sampler has chosen.
#[derive(Clone, Copy)]
struct Tap<'c> {
    /// Always within the image.
    index: Expr<'c>,
    is_border: Expr<'c>,
}

impl<'c> Image<'c> {
    fn size(&self, axis: usize) -> Expr<'c> {
        size(self.descriptor, axis)
    }

    /// The start of the layer that the coordinates choose.
    fn layer(&self, coordinates: &[Expr<'c>]) -> Pointer<'c> {
        let code = self.descriptor.code;
        let access = Access::new(Space::Constant).at(offset_of!(Descriptor, data) as i32);
        let data = code.builder().load(Type::PTR, self.descriptor.value, access);
        let start = Pointer { address: code.opaque(data), space: self.space };
        let (dimensions, true) = layout(self.shape) else { return start };
        let last = field(self.descriptor, Int, offset_of!(Descriptor, layers)) - 1;
        let wanted = coordinates[dimensions];
        let layer = wanted.max(0).min(last.to(wanted.element()));
        self.step(start, if layer.ty.is_float() { layer.nearest_whole().integer() } else { layer }, 2)
    }

    /// Moves by rows along axis 1, and by slices or layers along axis 2.
    fn step(&self, from: Pointer<'c>, index: Expr<'c>, axis: usize) -> Pointer<'c> {
        let pitch = if axis == 1 { offset_of!(Descriptor, row_pitch) } else { offset_of!(Descriptor, slice_pitch) };
        from.offset(index.to(Long) * field(self.descriptor, Long, pitch), 1)
    }

    fn row(&self, layer: Pointer<'c>, position: &[Expr<'c>]) -> Pointer<'c> {
        (1..position.len()).rfold(layer, |start, axis| self.step(start, position[axis], axis))
    }

    fn load(&self, layer: Pointer<'c>, position: &[Expr<'c>]) -> TexelWords<'c> {
        self.codec.load(self.row(layer, position), position[0])
    }

    fn contains(&self, position: &[Expr<'c>]) -> Expr<'c> {
        let is_inside = |axis: usize| position[axis].unsigned().lt(self.size(axis));
        (1..position.len()).fold(is_inside(0), |all, axis| all & is_inside(axis))
    }

    /// Writes nothing outside the image.
    pub fn write(&self, coordinates: &[Expr<'c>], colour: Colour<'c>) {
        let (position, layer) = (&coordinates[..layout(self.shape).0], self.layer(coordinates));
        let words = self.codec.encode(colour);
        self.descriptor
            .code
            .when(self.contains(position), || self.codec.store(self.row(layer, position), position[0], words));
    }

    /// The bytes of a row, and the start of the one with this index.
    fn raw_row(&self, y: Expr<'c>) -> (Expr<'c>, Pointer<'c>) {
        (self.size(0) * self.codec.texel_bytes(), self.step(self.layer(&[]), y, 1))
    }

    /// Reads bytes as they are, from the byte `x` of a row on. The texels at the edges repeat outside the image.
    pub fn read_bytes(&self, [x, y]: [Expr<'c>; 2], element: Element) -> Expr<'c> {
        let ((length, row), count) = (self.raw_row(y.max(0).min(self.size(1) - 1)), element.ir().bytes());
        let bytewise = || {
            let last = self.codec.texel_bytes().signed() - 1;
            (0..count).fold(x.code.number(element, 0), |bytes, index| {
                let at = (x + index).max(0).min(length - 1) & !last | (x + index) & last;
                bytes | row.offset(at, 1).load(UChar, 0).to(element) << (8 * index)
            })
        };
        (x.ge(0) & x.le(length - count)).branch(|| row.offset(x, 1).load_unaligned(element), bytewise)
    }

    /// Writes bytes as they are, and none outside the image.
    pub fn write_bytes(&self, [x, y]: [Expr<'c>; 2], bytes: Expr<'c>) {
        let (code, (length, row), count) = (x.code, self.raw_row(y), bytes.ty.bytes());
        let bytewise = || {
            for index in 0..count {
                let store = || row.offset(x + index, 1).store(0, (bytes >> (8 * index)).to(UChar));
                code.when((x + index).unsigned().lt(length), store);
            }
            []
        };
        let whole = || {
            row.offset(x, 1).store_unaligned(bytes);
            []
        };
        code.when(y.unsigned().lt(self.size(1)), || _ = code.choose(x.ge(0) & x.le(length - count), whole, bytewise));
    }

    /// Reads at integer coordinates. Those inside the image are used as they are, behind a branch, so that
    /// neighbouring work-items which read neighbouring texels get a plain vector load.
    pub fn fetch(&self, sampler: Expr<'c>, coordinates: &[Expr<'c>], element: Element) -> Colour<'c> {
        let (code, position, layer) = (sampler.code, &coordinates[..layout(self.shape).0], self.layer(coordinates));
        let edge = || {
            let nearest = position.iter().enumerate().map(|(axis, x)| x.max(0).min(self.size(axis) - 1));
            self.load(layer, &nearest.collect::<Exprs>())
        };
        let outside =
            || code.choose(addresses(sampler, sampler::ADDRESS_CLAMP_TO_EDGE), edge, || [code.number(UInt, 0); 4]);
        let words = code.choose(self.contains(position), || self.load(layer, position), outside);
        self.codec.complete(self.codec.decode(words, element))
    }

    /// Reads at floating-point coordinates.
    pub fn sample(&self, sampler: Expr<'c>, coordinates: &[Expr<'c>], element: Element) -> Colour<'c> {
        let layer = self.layer(coordinates);
        let axes = (0..layout(self.shape).0).map(|axis| Axis::new(sampler, coordinates[axis], self.size(axis)));
        let axes: Vec<Axis> = axes.collect();
        let nearest = || self.texel(layer, &axes.iter().map(Axis::nearest).collect::<Vec<_>>(), element);
        self.codec.complete(match element {
            Float => sampler.code.choose(sampler.has(sampler::FILTER_LINEAR), || self.blend(layer, &axes), nearest),
            _ => nearest(),
        })
    }

    fn texel(&self, layer: Pointer<'c>, taps: &[Tap<'c>], element: Element) -> Colour<'c> {
        let words = self.load(layer, &taps.iter().map(|tap| tap.index).collect::<Exprs>());
        let is_border = taps.iter().fold(self.descriptor.code.number(Bool, 0), |any, tap| any | tap.is_border);
        self.codec.decode(words.map(|word| word.unless(is_border, 0)), element)
    }

    /// The weighted sum over the corners of a line, a square or a cube of texels.
    fn blend(&self, layer: Pointer<'c>, axes: &[Axis<'c>]) -> Colour<'c> {
        let sides: Vec<_> = axes.iter().map(Axis::neighbours).collect();
        let corner = |bits: usize| {
            let (taps, weights): (Vec<_>, Vec<_>) =
                sides.iter().enumerate().map(|(axis, side)| side[bits >> axis & 1]).unzip();
            (self.texel(layer, &taps, Float), weights[1..].iter().fold(weights[0], |product, &weight| product * weight))
        };
        let (first, weight) = corner(0);
        (1..1 << axes.len()).map(corner).fold(first.map(|x| x * weight), |sum, (texel, weight)| {
            array::from_fn(|component| texel[component].mad(weight, sum[component]))
        })
    }
}

fn addresses(sampler: Expr, mode: u32) -> Expr {
    (sampler & sampler::ADDRESS_MASK).eq(mode)
}

/// One coordinate under a sampler.
struct Axis<'c> {
    sampler: Expr<'c>,
    size: Expr<'c>,
    /// In texels.
    position: Expr<'c>,
}

impl<'c> Axis<'c> {
    fn new(sampler: Expr<'c>, coordinate: Expr<'c>, size: Expr<'c>) -> Self {
        let folded =
            coordinate.unless(addresses(sampler, sampler::ADDRESS_REPEAT), coordinate - coordinate.floor()).unless(
                addresses(sampler, sampler::ADDRESS_MIRRORED_REPEAT),
                (coordinate * 0.5).rint().mad(-2, coordinate).abs(),
            );
        Axis {
            sampler,
            size,
            position: coordinate.unless(sampler.has(sampler::NORMALIZED_COORDS), folded * size.to(Float)),
        }
    }

    /// Keeps within one texel of the image, which also makes a NaN harmless.
    fn bounded(&self, position: Expr<'c>) -> Expr<'c> {
        position.max(-1).min(self.size.to(Float))
    }

    fn tap(&self, index: Expr<'c>) -> Tap<'c> {
        let (size, repeats) = (self.size, addresses(self.sampler, sampler::ADDRESS_REPEAT));
        let wrapped = index.unless(index.lt(0), size - 1).unless(index.ge(size), 0);
        let is_border = addresses(self.sampler, sampler::ADDRESS_CLAMP) & index.unsigned().ge(size);
        Tap { index: repeats.select(wrapped, index.max(0).min(size - 1)), is_border }
    }

    fn nearest(&self) -> Tap<'c> {
        self.tap(self.bounded(self.position).floor().nearest_whole().integer())
    }

    /// The texels on both sides, with their weights.
    fn neighbours(&self) -> [(Tap<'c>, Expr<'c>); 2] {
        let position = self.bounded(self.position - 0.5);
        let (index, fraction) = (position.floor().nearest_whole().integer(), position - position.floor());
        [(self.tap(index), 1.0 - fraction), (self.tap(index + 1), fraction)]
    }
}

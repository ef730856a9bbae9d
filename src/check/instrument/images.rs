//! Checks reads and writes of images, whose builtins never leave the image's memory themselves: that the coordinates
//! lie in the image, and that the builtin and its sampler suit the format and the coordinates.
//!
//! ```text
//! call[write_image] image, x, ...    =>    width = load.i32 image
//!                                          if x >= width: host[check.outside_image] x, width
//!                                          call[write_image] image, x, ...
//! ```

use std::mem::offset_of;

use super::Instrumenter;
use super::taint::ValueTaint;
use crate::builtins::image::{Descriptor, Format, sampler};
use crate::check::analysis::image_calls::ImageCall;
use crate::check::findings::Kind;
use crate::check::monitor::calls;
use crate::check::plan::{ImageFault, NO_OBJECT, Purpose, SiteKind};
use crate::ir::{Access, Convert, Emit, Space, Type, Unary, Value, Values};

const SIZES: [usize; 3] =
    [offset_of!(Descriptor, width), offset_of!(Descriptor, height), offset_of!(Descriptor, depth)];

/// The texel that an access is to. Of those that a linear filter blends, it is the one with the most weight.
pub struct Position {
    /// For each dimension, and then for the layer of an array.
    pub indices: Values,
    pub sizes: Values,
}

impl Instrumenter<'_> {
    pub(super) fn image(&mut self, call: ImageCall) {
        let (arg, writes) = (self.points_to.image_argument(call.descriptor), call.writes());
        let format = arg.and_then(|arg| self.facts[arg].format);
        // A read takes the nearest layer, and a write must name one that exists.
        let dimensions = if writes { call.coordinates.len() } else { call.dimensions };
        let bytes = format.and_then(Format::texel_bytes).unwrap_or(0) as u32;
        let site = self.site(SiteKind::Image { writes, dimensions: dimensions as u8, bytes });
        self.require_set(&call.coordinates[..dimensions], Purpose::Address);
        self.plan.writes_unknown_image |= writes && arg.is_none();
        let [number, zero] =
            [arg.map_or(NO_OBJECT, |arg| arg as u32), 0].map(|number| self.b.number(Type::I32, number));
        if arg.is_some_and(|arg| self.is_limited(arg, !writes, writes)) {
            self.call_monitor(&calls::CHECK_PERMISSIONS, site, &[number, zero]);
        }
        let taints = match format {
            _ if call.raw_bytes == 0 => self.check_texel(call, format, dimensions, number, site),
            Some(format) => self.check_block(call, format, number, site),
            None => None,
        };
        self.keep(call.instruction);
        self.colours.extend(taints.map(|taints| (call.instruction, taints)));
    }

    /// A work-item's share of a block stands for the texels that start in it. It is unset if all of those are.
    fn check_block(
        &mut self,
        call: ImageCall,
        format: Format,
        number: Value,
        site: u32,
    ) -> Option<[Option<ValueTaint>; 4]> {
        let bytes = format.texel_bytes().unwrap_or(1) as u32;
        if self.kinds.has(Kind::Access) && bytes > call.raw_bytes.max(4) {
            let fault = self.b.number(Type::I32, ImageFault::WideTexels as u32);
            self.call_monitor(&calls::MISUSED_IMAGE, site, &[number, fault]);
        }
        let (Position { indices, sizes }, zero) = (self.position(call), self.b.constant(Type::I32, 0));
        let rounded = self.b.add(indices[0], bytes - 1);
        let (first, back) = (self.b.ashr(rounded, bytes.ilog2()), self.b.neg(indices[0]));
        let gap = self.b.and(back, bytes - 1);
        let has_texel = self.b.ult(gap, call.raw_bytes);
        let (unclamped, mut origins) = (ImageCall { sampler: call.sampler.and(Some(zero)), ..call }, Values::new());
        for texel in 0..(call.raw_bytes / bytes).max(1) {
            let x = self.b.add(first, texel);
            // Devices find the edge in whole words, so with smaller texels a write past it may land anywhere.
            if call.writes() && bytes < 4 && self.kinds.has(Kind::OutOfBounds) {
                let is_beyond = self.b.uge(x, sizes[0]);
                let is_wrong = self.b.and(is_beyond, has_texel);
                let operands = [number, x, indices[1], zero, sizes[0], sizes[1], zero];
                self.call_monitor_if(is_wrong, &calls::OUTSIDE_IMAGE, site, &operands);
            }
            let indices = Values::from_slice(&[self.b.select(has_texel, x, -1), indices[1]]);
            let taints = self.access_texel(unclamped, format, &Position { indices, sizes: sizes.clone() }, site);
            origins.extend(taints.into_iter().flatten().flatten().map(|taint| taint.origin));
        }
        let origin = origins.into_iter().reduce(|a, b| self.b.umin(a, b))?;
        Some([Some(self.wholly(origin, Type::int(8 * call.raw_bytes))), None, None, None])
    }

    fn check_texel(
        &mut self,
        call: ImageCall,
        format: Option<Format>,
        dimensions: usize,
        number: Value,
        site: u32,
    ) -> Option<[Option<ValueTaint>; 4]> {
        let (position, zero) = (self.position(call), self.b.constant(Type::I32, 0));
        let is_outside = self.is_outside(&position, dimensions);
        if self.kinds.has(Kind::OutOfBounds) {
            let is_unguarded = self.addresses(call, sampler::ADDRESS_NONE);
            let is_wrong = self.b.and(is_outside, is_unguarded);
            let three = |values: &Values| [0, 1, 2].map(|axis| values[..dimensions].get(axis).copied().unwrap_or(zero));
            let operands = [&[number][..], &three(&position.indices), &three(&position.sizes)].concat();
            self.call_monitor_if(is_wrong, &calls::OUTSIDE_IMAGE, site, &operands);
        }
        if self.kinds.has(Kind::Access) {
            let fault = self.fault(call, format, is_outside);
            let is_wrong = self.b.unequal(fault, 0);
            self.call_monitor_if(is_wrong, &calls::MISUSED_IMAGE, site, &[number, fault]);
        }
        self.access_texel(call, format?, &position, site)
    }

    pub(super) fn image_field(&mut self, call: ImageCall, ty: Type, offset: usize) -> Value {
        self.b.load(ty, call.descriptor, Access::new(Space::Constant).at(offset as i32))
    }

    fn position(&mut self, call: ImageCall) -> Position {
        let (mut indices, mut sizes) = (Values::new(), Values::new());
        for (axis, &coordinate) in call.coordinates.iter().enumerate() {
            let is_layer = axis == call.dimensions;
            let size =
                self.image_field(call, Type::I32, if is_layer { offset_of!(Descriptor, layers) } else { SIZES[axis] });
            indices.push(match self.b.ty(coordinate).is_int() {
                true => coordinate,
                false if is_layer => {
                    let nearest = self.b.unary(Unary::RoundToEven, coordinate);
                    self.b.convert(Convert::FToS, nearest, Type::I32)
                }
                false => self.texel(call, coordinate, size),
            });
            sizes.push(size);
        }
        Position { indices, sizes }
    }

    /// Along the first so many axes.
    pub(super) fn is_outside(&mut self, Position { indices, sizes }: &Position, axes: usize) -> Value {
        let never = self.b.constant(Type::BOOL, 0);
        (0..axes).fold(never, |any, axis| {
            let is_beyond = self.b.uge(indices[axis], sizes[axis]);
            self.b.or(any, is_beyond)
        })
    }

    /// A write counts as having no addressing mode.
    pub(super) fn addresses(&mut self, call: ImageCall, mode: u32) -> Value {
        let sampler = call.sampler.unwrap_or_else(|| self.b.number(Type::I32, sampler::ADDRESS_NONE));
        let own = self.b.and(sampler, sampler::ADDRESS_MASK);
        self.b.equal(own, mode)
    }

    fn has_flag(&mut self, call: ImageCall, flag: u32) -> Value {
        let sampler = call.sampler.unwrap_or_else(|| self.b.constant(Type::I32, 0));
        let bit = self.b.and(sampler, flag);
        self.b.unequal(bit, 0)
    }

    /// The number of an [`ImageFault`], or zero.
    fn fault(&mut self, call: ImageCall, format: Option<Format>, is_outside: Value) -> Value {
        if format.is_some_and(|format| !format.suits(call.is_float, call.is_signed)) {
            return self.b.number(Type::I32, ImageFault::Type as u32);
        }
        let [is_normalised, is_linear] =
            [sampler::NORMALIZED_COORDS, sampler::FILTER_LINEAR].map(|flag| self.has_flag(call, flag));
        let [repeats, mirrors] =
            [sampler::ADDRESS_REPEAT, sampler::ADDRESS_MIRRORED_REPEAT].map(|mode| self.addresses(call, mode));
        let (wraps, counts_texels) = (self.b.or(repeats, mirrors), self.b.not(is_normalised));
        let wraps_texels = self.b.and(wraps, counts_texels);
        // Inside the image the mode has nothing to do.
        let mut faults = vec![(self.b.and(wraps_texels, is_outside), ImageFault::Wrapping)];
        faults.extend((!call.is_float).then_some((is_linear, ImageFault::FilteredIntegers)));
        if self.b.ty(call.coordinates[0]).is_int() {
            faults.push((self.b.or(is_normalised, is_linear), ImageFault::IntegerCoordinates));
        }
        let none = self.b.constant(Type::I32, 0);
        faults.into_iter().fold(none, |others, (holds, fault)| {
            let own = self.b.number(Type::I32, fault as u32);
            self.b.select(holds, own, others)
        })
    }

    /// The texel that a coordinate lies in. For a linear filter, the far edge still belongs to the last.
    fn texel(&mut self, call: ImageCall, coordinate: Value, size: Value) -> Value {
        let [is_normalised, is_linear] =
            [sampler::NORMALIZED_COORDS, sampler::FILTER_LINEAR].map(|flag| self.has_flag(call, flag));
        let edge = self.b.convert(Convert::SToF, size, self.b.ty(coordinate));
        let scaled = self.b.fmul(coordinate, edge);
        let place = self.b.select(is_normalised, scaled, coordinate);
        let (floor, is_on_edge) = (self.b.unary(Unary::Floor, place), self.b.equal(place, edge));
        let (texel, is_last) = (self.b.convert(Convert::FToS, floor, Type::I32), self.b.and(is_on_edge, is_linear));
        let last = self.b.sub(size, 1);
        self.b.select(is_last, last, texel)
    }
}

//! Checks reads and writes of images, whose builtins never leave the image's memory themselves.
//!
//! ```text
//! call[write_image] image, x, ...    =>    width = load.i32 image
//!                                          if x >= width: host[check.outside_image] x, width
//!                                          call[write_image] image, x, ...
//! ```

use std::mem::offset_of;

use super::Instrumenter;
use crate::builtins::image::{Descriptor, sampler};
use crate::check::findings::Kind;
use crate::check::monitor::calls;
use crate::check::plan::{NO_OBJECT, Purpose, SiteKind};
use crate::ir::{Access, ArgKind, Convert, Emit, Function, ImageShape, Space, Type, Unary, Value};

pub(super) const SIZES: [usize; 3] =
    [offset_of!(Descriptor, width), offset_of!(Descriptor, height), offset_of!(Descriptor, depth)];

pub(super) fn is_array(kind: ArgKind) -> bool {
    matches!(kind, ArgKind::Image { shape: ImageShape::D1Array | ImageShape::D2Array | ImageShape::D2ArrayDepth, .. })
}

impl Instrumenter<'_> {
    pub(super) fn image(&mut self, flat: &Function, call: Value, writes: bool, dimensions: u8) {
        let args = flat.args(call);
        let (arg, mut fields) = (self.points_to.images.get(&args[0]).copied(), SIZES);
        // A read takes the nearest layer, and a write must name one that exists.
        let has_layer = writes && arg.is_some_and(|arg| is_array(self.kernel.args[arg].kind));
        if has_layer {
            fields[usize::from(dimensions)] = offset_of!(Descriptor, layers);
        }
        let dimensions = dimensions + u8::from(has_layer);
        let position = &args[if writes { 7 } else { 4 }..][..dimensions.into()];
        self.require_set(position, Purpose::Address);
        if writes {
            // The image may have only one channel.
            self.require_set(&args[3..4], Purpose::Store);
            self.require_no_quotient(&args[4..7]);
        }
        let site = self.site(SiteKind::Image { writes, dimensions });
        let [number, zero] =
            [arg.map_or(NO_OBJECT, |arg| arg as u32), 0].map(|number| self.b.number(Type::I32, number));
        if arg.is_some_and(|arg| self.is_limited(arg, !writes, writes)) {
            self.call_monitor(&calls::CHECK_PERMISSIONS, site, &[number, zero]);
        }
        if self.kinds.has(Kind::OutOfBounds) {
            let sizes = fields.map(|at| self.b.load(Type::I32, args[0], Access::new(Space::Constant).at(at as i32)));
            let position: [Value; 3] =
                std::array::from_fn(|axis| position.get(axis).map_or(zero, |&at| self.texel(at, sizes[axis], args[3])));
            let [x, y, z] = [0, 1, 2].map(|axis| self.b.uge(position[axis], sizes[axis]));
            let mut is_outside = [y, z].into_iter().fold(x, |any, one| self.b.or(any, one));
            if !writes {
                let mode = self.b.and(args[3], sampler::ADDRESS_MASK);
                let is_unguarded = self.b.equal(mode, sampler::ADDRESS_NONE);
                is_outside = self.b.and(is_outside, is_unguarded);
            }
            self.call_monitor_if(is_outside, &calls::OUTSIDE_IMAGE, site, &[&[number][..], &position, &sizes].concat());
        }
        self.keep(call);
    }

    /// The texel that a coordinate lies in. For a linear filter, the far edge still belongs to the last.
    pub(super) fn texel(&mut self, coordinate: Value, size: Value, sampler: Value) -> Value {
        if self.b.ty(coordinate).is_int() {
            return coordinate;
        }
        let [is_normalised, is_linear] = [sampler::NORMALIZED_COORDS, sampler::FILTER_LINEAR].map(|flag| {
            let bit = self.b.and(sampler, flag);
            self.b.unequal(bit, 0)
        });
        let edge = self.b.convert(Convert::SToF, size, self.b.ty(coordinate));
        let scaled = self.b.fmul(coordinate, edge);
        let place = self.b.select(is_normalised, scaled, coordinate);
        let (floor, is_on_edge) = (self.b.unary(Unary::Floor, place), self.b.equal(place, edge));
        let (texel, is_last) = (self.b.convert(Convert::FToS, floor, Type::I32), self.b.and(is_on_edge, is_linear));
        let last = self.b.sub(size, 1);
        self.b.select(is_last, last, texel)
    }
}

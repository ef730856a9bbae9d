//! Checks reads and writes of images, whose builtins never leave the image's memory themselves.

use std::mem::offset_of;

use super::Instrumenter;
use crate::builtins::image::{Descriptor, sampler};
use crate::ir::{Access, Emit, Function, Space, Type, Value};
use crate::jit::check::Kind;
use crate::jit::check::observer::calls;
use crate::jit::check::plan::{Deed, NO_OBJECT, Purpose};

const SIZES: [usize; 3] =
    [offset_of!(Descriptor, width), offset_of!(Descriptor, height), offset_of!(Descriptor, depth)];

impl Instrumenter<'_> {
    pub(super) fn image(&mut self, flat: &Function, call: Value, writes: bool, dimensions: u8) {
        let args = flat.args(call);
        let position = &args[if writes { 7 } else { 4 }..][..dimensions.into()];
        self.require_set(position, Purpose::Address);
        if writes {
            // The image may have only one channel.
            self.require_set(&args[3..4], Purpose::Store);
            self.require_no_quotient(&args[4..7]);
        }
        let (site, arg) = (self.site(Deed::Image { writes, dimensions }), self.survey.images.get(&args[0]).copied());
        let [number, zero] =
            [arg.map_or(NO_OBJECT, |arg| arg as u32), 0].map(|number| self.b.number(Type::I32, number));
        if arg.is_some_and(|arg| self.is_limited(arg, !writes, writes)) {
            self.observe(&calls::LIMITED, site, &[number, zero]);
        }
        if self.kinds.has(Kind::OutOfBounds) && flat.ty(position[0]).is_int() {
            let sizes = SIZES.map(|at| self.b.load(Type::I32, args[0], Access::new(Space::Constant).at(at as i32)));
            let position: [Value; 3] = std::array::from_fn(|axis| position.get(axis).copied().unwrap_or(zero));
            let [x, y, z] = [0, 1, 2].map(|axis| self.b.uge(position[axis], sizes[axis]));
            let mut is_outside = [y, z].into_iter().fold(x, |any, one| self.b.or(any, one));
            if !writes {
                let mode = self.b.and(args[3], sampler::ADDRESS_MASK);
                let is_unguarded = self.b.equal(mode, sampler::ADDRESS_NONE);
                is_outside = self.b.and(is_outside, is_unguarded);
            }
            self.observe_if(is_outside, &calls::OUTSIDE_IMAGE, site, &[&[number][..], &position, &sizes].concat());
        }
        self.keep(call);
    }
}

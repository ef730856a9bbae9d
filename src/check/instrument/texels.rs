//! Gives the texels of an image the shadows that a buffer has: who has accessed each, and which channels are set.
//!
//! An access stands for one texel, so a race or an unset value that only a filter's other texels meet goes unseen.

use std::mem::offset_of;

use super::Instrumenter;
use super::access::CheckedAccess;
use super::images::Position;
use super::taint::{ValueTaint, bits_type};
use crate::builtins::image::{Descriptor, Format, sampler};
use crate::check::analysis::accesses::AccessRun;
use crate::check::analysis::image_calls::ImageCall;
use crate::check::plan::{ORIGINAL, Purpose};
use crate::check::shadow::cell::DIGEST;
use crate::ir::{Access, Convert, Emit, Scope, Space, Type, Value, Values};

/// Odd, so that a change to any one channel changes a digest.
const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;

impl Instrumenter<'_> {
    /// Comes before the call, and gives the taints of the components that a read finds, if those are followed.
    pub(super) fn access_texel(
        &mut self,
        call: ImageCall,
        format: Format,
        position: &Position,
        site: u32,
    ) -> Option<[Option<ValueTaint>; 4]> {
        let (flat, object, writes) = (&self.code.function, self.points_to.images[&call.descriptor], call.writes());
        let (class, bytes) = (self.points_to.objects[object].class, format.texel_bytes().unwrap_or(1) as u32);
        let channels: Values = format.written_components().filter_map(|at| call.colour.get(at).copied()).collect();
        let followed =
            self.check_colour(&channels, format.written_components().min().and_then(|at| call.colour.get(at)));

        let (offset, is_inside) = self.locate(call, position, bytes);
        let start = self.bounds_of(call.descriptor);
        let bounds = self.moved(start, class, offset, bytes.into());
        let run = AccessRun {
            members: &[call.instruction],
            pointer: call.descriptor,
            access: Access::new(Space::Global),
            bytes,
            reads: !writes,
            writes,
            atomic: None,
            scope: Scope::AllDevices,
        };
        let checked = CheckedAccess { flat, run, class, bounds, site };
        // Set bits move in whole words, since a gather of bytes goes lane by lane.
        let (word, channel_bits) = (Type::int(8 * bytes.min(4)), 8 * format.channel_bytes());
        let place = |index: usize| class.shadow_access().at(4 * index as i32);
        let mask = |channel: usize| (u32::MAX >> (32 - channel_bits)) << (channel as u32 * channel_bits % 32);
        let in_word = (32 / channel_bits) as usize;
        self.when(is_inside, |this| {
            this.mark_texel(checked);
            this.check_race(checked);
            if writes && this.rivals(checked).is_some() {
                let (digest, pointer) = (this.digest(&channels), this.b.offset(bounds.cell, bounds.plane, DIGEST));
                this.b.store(pointer, digest, class.shadow_access());
            }
            this.record_access(checked);
            for (index, values) in channels.chunks(in_word).enumerate().filter(|_| class.tracks_unset) {
                let mut unset = this.b.constant(word, 0);
                for (channel, &value) in values.iter().enumerate().filter(|(_, value)| followed.contains(value)) {
                    let (bits, all) = (this.stored_bits_of(value), this.b.number(word, mask(channel)));
                    let is_unset = this.b.unequal(bits, 0);
                    let own = this.b.select(is_unset, all, 0);
                    unset = if class.marks_holes() { unset } else { this.b.or(unset, own) };
                }
                let bits = this.in_shadow(class, unset);
                this.b.store(bounds.set_bits, bits, place(index));
            }
        });
        (!writes && class.tracks_unset).then(|| {
            let origin = self.origin_in_memory(class, Some(object), false);
            format.channels_read().map(|source| {
                let bits = self.b.load(word, bounds.set_bits, place(source? / in_word));
                let bits = self.in_shadow(class, bits);
                let bits = self.b.and(bits, mask(source?));
                let is_unset = self.b.unequal(bits, 0);
                let is_unset = self.b.and(is_unset, is_inside);
                let bits = self.b.convert(Convert::SExt, is_unset, Type::I32);
                Some(self.partly(origin, bits))
            })
        })
    }

    /// Reports a result that is unset in its `first` component, and gives the values whose unset bits go into the image.
    /// Programs often leave the others unset, above all alpha.
    fn check_colour(&mut self, channels: &[Value], first: Option<&Value>) -> Values {
        let Some(&first) = first else { return Values::new() };
        let (taint, mut followed) = (self.may_taint[first], Values::from_slice(channels));
        if let Some(origin) = self.origin_of(&[first]).filter(|_| taint.is_original || !taint.is_carried) {
            self.report_from(origin, if taint.is_carried { ORIGINAL } else { 1 }, Purpose::Store);
        }
        followed.retain(|value| *value != first);
        followed.extend(taint.is_carried.then_some(first));
        self.require_no_quotient(&followed);
        followed
    }

    /// How many texels lie before the one that is accessed, and whether there is one. If not, the count is zero.
    fn locate(&mut self, call: ImageCall, position: &Position, bytes: u32) -> (Value, Value) {
        let (clamps, mut nearest) = (self.addresses(call, sampler::ADDRESS_CLAMP_TO_EDGE), Values::new());
        for (axis, (&index, &size)) in position.indices.iter().zip(&position.sizes).enumerate() {
            let (last, natural) = (self.b.sub(size, 1), self.b.smax(index, 0));
            let inside = self.b.smin(natural, last);
            nearest.push(if axis == call.dimensions && !call.writes() {
                inside
            } else {
                self.b.select(clamps, inside, index)
            });
        }
        let nearest = Position { indices: nearest, sizes: position.sizes.clone() };
        let is_outside = self.is_outside(&nearest, nearest.indices.len());
        let mut count = self.b.resize(nearest.indices[0], Type::I64, false);
        for (axis, &index) in nearest.indices.iter().enumerate().skip(1) {
            let is_row = axis == 1 && call.dimensions > 1;
            let pitch = if is_row { offset_of!(Descriptor, row_pitch) } else { offset_of!(Descriptor, slice_pitch) };
            let pitch = self.image_field(call, Type::I64, pitch);
            let (texels, index) = (self.b.lshr(pitch, bytes.ilog2()), self.b.resize(index, Type::I64, false));
            let before = self.b.mul(index, texels);
            count = self.b.add(count, before);
        }
        let is_inside = self.b.not(is_outside);
        (self.b.select(is_inside, count, 0), is_inside)
    }

    fn digest(&mut self, channels: &[Value]) -> Value {
        let zero = self.b.constant(Type::I64, 0);
        channels.iter().fold(zero, |digest, &channel| {
            let bits = self.b.bitcast(channel, bits_type(self.b.ty(channel)));
            let (bits, mixed) = (self.b.resize(bits, Type::I64, false), self.b.mul(digest, MIXER));
            self.b.add(mixed, bits)
        })
    }

    /// Whether a texel's last writer has given it the colour that this one does.
    pub(super) fn holds_colour(
        &mut self,
        call: ImageCall,
        CheckedAccess { class, bounds, .. }: CheckedAccess,
    ) -> Value {
        let format = self.points_to.image_argument(call.descriptor).and_then(|arg| self.facts[arg].format);
        let channels: Values =
            format.into_iter().flat_map(Format::written_components).map(|at| call.colour[at]).collect();
        let (own, pointer) = (self.digest(&channels), self.b.offset(bounds.cell, bounds.plane, DIGEST));
        let last = self.b.load(Type::I64, pointer, Access { rereads: true, ..class.shadow_access() });
        self.b.equal(own, last)
    }
}

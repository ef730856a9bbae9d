//! Widens accesses whose lanes lie a few elements apart, as those of a `float4` do: whole vectors, and shuffles.

use super::Widener;
use super::memory::{place, read, write};
use crate::ir::{Builder, Emit, Type, Value, WideOp};
use crate::opt::analysis::bundles::Bundle;

impl Widener<'_, '_> {
    /// Whether a run can be accessed under a mask, and so while some lanes are idle.
    pub(super) fn masks_run(&self, bundle: &Bundle) -> bool {
        if bundle.is_store {
            self.unit.target.has_cheap_masked_store()
        } else {
            self.unit.target.has_masked_load(bundle.bytes)
        }
    }

    /// Which elements of one vector of a run lie in the extent of a live lane.
    fn mask_of_part(&mut self, bundle: &Bundle, factor: u64, part: u64, mask: Value) -> Value {
        let (lanes, fields) = (self.lanes(), u64::from(bundle.extent.bytes / bundle.bytes));
        let owners = self.b.lanes(Type::I32.with_lanes(lanes), |lane| {
            let element = part * u64::from(lanes) + lane;
            u64::from(element % factor < fields) << (element / factor)
        });
        let live = self.b.mask_bits(mask);
        let live = self.b.splat(live, lanes);
        let wanted = self.b.and(live, owners);
        self.b.unequal(wanted, 0)
    }

    /// The `factor` vectors in which all lanes of the bundle lie.
    pub(super) fn load_run(&mut self, bundle: &Bundle, factor: u64, mask: Value, copy: usize) -> Vec<Value> {
        let (ty, first) =
            (self.vector_type(Type::int(8 * bundle.bytes)), self.first_lane(bundle.extent.pointer, copy).0);
        let (lanes, bytes) = (u64::from(ty.lanes), u64::from(bundle.bytes));
        // Nothing is read past the last member of the last lane.
        let last_start = (lanes - 1) * factor + u64::from(bundle.extent.bytes) / bytes - lanes;
        let part = |index: u64| {
            if !self.is_full(mask) && self.masks_run(bundle) {
                let (wanted, offset) = (self.mask_of_part(bundle, factor, index, mask), (index * lanes * bytes) as i32);
                return self.b.wide(WideOp::Load(place(ty, bundle.extent.offset + offset)), ty, &[first, wanted]);
            }
            let start = (index * lanes).min(last_start);
            let loaded = read(self.b, ty, first, bundle.extent.offset + (start * bytes) as i32);
            self.b.permute(loaded, loaded, |lane| (lane + index * lanes - start) % lanes)
        };
        (0..factor).map(part).collect()
    }

    pub(super) fn store_run(&mut self, bundle: &Bundle, run: &[Value], mask: Value, copy: usize) {
        let (first, vector_bytes) =
            (self.first_lane(bundle.extent.pointer, copy).0, bundle.bytes * u32::from(self.lanes()));
        for (index, &part) in (0..).zip(run) {
            let offset = bundle.extent.offset + index * vector_bytes as i32;
            if self.is_full(mask) || !self.masks_run(bundle) {
                write(self.b, first, offset, part);
            } else {
                let wanted = self.mask_of_part(bundle, run.len() as u64, index as u64, mask);
                self.b.wide(WideOp::Store(place(self.b.ty(part), offset)), Type::VOID, &[first, part, wanted]);
            }
        }
    }
}

/// Every `run.len()`th element of the vectors of `run`, from `start` on.
pub fn pick(b: &mut Builder, run: &[Value], start: u64) -> Value {
    let (count, lanes) = (run.len() as u64, u64::from(b.ty(run[0]).lanes));
    if count.is_multiple_of(2) {
        // Members share these steps, once equal shuffles are merged.
        let halved: Vec<_> =
            run.chunks(2).map(|pair| b.permute(pair[0], pair[1], |lane| 2 * lane + start % 2)).collect();
        return pick(b, &halved, start / 2);
    }
    collect(b, run, |lane| ((lane * count + start) / lanes, (lane * count + start) % lanes))
}

/// The first lane of each field, then the second of each, and so on.
pub fn interleave(b: &mut Builder, fields: &[Value]) -> Vec<Value> {
    let (count, lanes) = (fields.len() as u64, u64::from(b.ty(fields[0]).lanes));
    if !count.is_multiple_of(2) {
        return (0..count)
            .map(|part| collect(b, fields, |lane| ((part * lanes + lane) % count, (part * lanes + lane) / count)))
            .collect();
    }
    let [even, odd] =
        [0, 1].map(|parity| interleave(b, &fields.iter().copied().skip(parity).step_by(2).collect::<Vec<_>>()));
    let pairs = even.into_iter().zip(odd).flat_map(|pair| [(pair, 0), (pair, lanes / 2)]);
    pairs.map(|((even, odd), start)| b.permute(even, odd, |lane| start + lane / 2 + lane % 2 * lanes)).collect()
}

/// A vector whose lanes come from the vector and the lane that `source` names.
fn collect(b: &mut Builder, vectors: &[Value], source: impl Fn(u64) -> (u64, u64)) -> Value {
    let (lanes, mut collected) = (u64::from(b.ty(vectors[0]).lanes), vectors[0]);
    for (index, &vector) in (0..).zip(vectors).skip(1) {
        collected = b.permute(collected, vector, |lane| match source(lane) {
            (from, at) if from == index => lanes + at,
            (0, at) if index == 1 => at,
            _ => lane,
        });
    }
    collected
}

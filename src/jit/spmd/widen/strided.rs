//! Widens accesses whose lanes lie a few elements apart, as those of a `float4` do: whole vectors, and shuffles.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Widener;
use super::forms::Form;
use super::memory::{read, write};
use crate::ir::{Block, Builder, Emit, Op, Type, Value};
use crate::jit::opt::bundles::{self, Bundle};
use crate::jit::opt::objects::Location;

/// The bundles of the block in hand, by their members.
#[derive(Default)]
pub struct Bundles(FxHashMap<Value, Rc<Bundle>>);

impl Bundles {
    pub fn contains(&self, access: Value) -> bool {
        self.0.contains_key(&access)
    }
}

/// How many elements lie between lanes, if shuffles can reach that far.
pub fn stride_factor(step: Option<i64>, bytes: u32) -> Option<u32> {
    let step = u32::try_from(step?).ok().filter(|step| step % bytes == 0)?;
    Some(step / bytes).filter(|factor| (2..=32).contains(factor) && bytes <= 8)
}

/// Whether shuffles cost less than gathering or scattering the members of a window one by one.
pub fn is_worth_shuffling(window: &Bundle, factor: u32) -> bool {
    let wanted = window.members.len() as u32;
    if window.is_store {
        wanted == factor && (factor <= 8 || factor.is_power_of_two())
    } else {
        factor <= 8 || (wanted * 4 >= factor && factor.is_multiple_of(4))
    }
}

impl Widener<'_, '_> {
    fn factor(&self, at: Location, bytes: u32) -> Option<u32> {
        stride_factor(self.lane_step(at.pointer), bytes)
    }

    pub(super) fn plan_bundles(&mut self, block: Block) {
        self.bundles.0.clear();
        for bundle in bundles::find(self.source, &self.unit.context, &self.objects, block, |at| {
            self.factor(at, at.bytes).is_some()
        }) {
            let Some(factor) = self.factor(bundle.extent, bundle.bytes) else { continue };
            let windows = bundle.windows(factor * bundle.bytes);
            for window in windows.into_iter().filter(|window| is_worth_shuffling(window, factor)).map(Rc::new) {
                self.bundles.0.extend(window.members.iter().map(|&(member, _)| (member, window.clone())));
            }
        }
    }

    pub(super) fn bundled(&mut self, access: Value) {
        let bundle = self.bundles.0[&access].clone();
        if access != bundle.leader() {
            return;
        }
        let count = if bundle.is_store { self.copies() } else { self.form_count(access) };
        for copy in 0..count {
            let mask = if bundle.is_store { self.masks[copy] } else { self.mask_for(access, copy) };
            let together = |this: &mut Self| {
                if bundle.is_store { this.store_bundle(&bundle, copy) } else { this.load_bundle(&bundle, copy) }
            };
            let values = if self.is_full(mask) {
                together(self)
            } else {
                let all = self.b.all(mask);
                self.either(all, together, |this| this.one_by_one(&bundle, mask, copy))
            };
            for (&(member, _), value) in bundle.members.iter().zip(values) {
                self.forms[member].push(Form::Vector(value));
            }
        }
    }

    fn one_by_one(&mut self, bundle: &Bundle, mask: Value, copy: usize) -> Vec<Value> {
        let mut loaded = Vec::new();
        for &(member, _) in &bundle.members {
            match self.source.op(member) {
                Op::Store(access) => self.scatter(member, access, copy),
                Op::Load(access) => loaded.push(self.gather(member, access, mask, copy)),
                op => unreachable!("{op:?} is in a bundle"),
            }
        }
        loaded
    }

    /// The type in which a bundle is shuffled, and the number of elements between its lanes.
    fn grid(&self, bundle: &Bundle) -> (Type, u64) {
        let factor = self.factor(bundle.extent, bundle.bytes).expect("it was planned with one");
        (self.vector_type(self.accessed_type(bundle.leader())), factor.into())
    }

    fn load_bundle(&mut self, bundle: &Bundle, copy: usize) -> Vec<Value> {
        let ((ty, factor), first) = (self.grid(bundle), self.scalar(bundle.extent.pointer, copy));
        let (lanes, bytes) = (u64::from(ty.lanes), u64::from(bundle.bytes));
        // Nothing is read past the last member of the last lane.
        let last_start = (lanes - 1) * factor + u64::from(bundle.extent.bytes) / bytes - lanes;
        let part = |index: u64| {
            let start = (index * lanes).min(last_start);
            let loaded = read(self.b, ty, first, bundle.extent.offset + (start * bytes) as i32);
            self.b.permute(loaded, loaded, |lane| (lane + index * lanes - start) % lanes)
        };
        let run: Vec<_> = (0..factor).map(part).collect();
        let member = |&(member, offset): &(Value, i32)| {
            let picked = pick(self.b, &run, u64::from(offset.abs_diff(bundle.extent.offset)) / bytes);
            let ty = self.vector_type(self.source.ty(member));
            self.b.bitcast(picked, ty)
        };
        bundle.members.iter().map(member).collect()
    }

    fn store_bundle(&mut self, bundle: &Bundle, copy: usize) -> Vec<Value> {
        let ((ty, _), first) = (self.grid(bundle), self.scalar(bundle.extent.pointer, copy));
        let mut members = bundle.members.clone();
        members.sort_unstable_by_key(|&(_, offset)| offset);
        let stored = |(member, _)| {
            let value = self.vector(self.source.args(member)[1], copy);
            self.b.bitcast(value, ty)
        };
        let fields: Vec<_> = members.into_iter().map(stored).collect();
        for (index, part) in (0..).zip(interleave(self.b, &fields)) {
            write(self.b, first, bundle.extent.offset + index * (bundle.bytes * u32::from(ty.lanes)) as i32, part);
        }
        Vec::new()
    }
}

/// Every `run.len()`th element of the vectors of `run`, from `start` on.
fn pick(b: &mut Builder, run: &[Value], start: u64) -> Value {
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
fn interleave(b: &mut Builder, fields: &[Value]) -> Vec<Value> {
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

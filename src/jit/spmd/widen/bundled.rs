//! Widens the accesses that are made together, at the place of their leader.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Widener;
use super::forms::Form;
use crate::ir::{Block, Emit, Op, Type, Value};
use crate::jit::spmd::analysis::elementwise::elementwise;
use crate::jit::spmd::cost::bundling::{Bundler, Method, Planned};
use crate::jit::spmd::unit::Note;
use crate::opt::analysis::bundles::Bundle;

/// The bundles of the block in hand, by their members.
pub type Bundles = FxHashMap<Value, Rc<Planned>>;

impl Widener<'_, '_> {
    pub(super) fn plan_bundles(&mut self, block: Block) {
        self.bundles.clear();
        let (context, target) = (&self.unit.context, self.unit.target);
        let bundler =
            Bundler { function: self.source, context, objects: &self.objects, uniformity: &self.uniformity, target };
        let plan = bundler.plan(block);
        let is_whole_run = |Planned { bundle, method }: &&Planned| {
            let step = self.lane_step(bundle.extent.pointer).and_then(|step| u32::try_from(step).ok());
            matches!(method, Method::Strided(_)) && step.is_some_and(|step| bundle.fills(step))
        };
        let are_live = self.masks.iter().all(|&mask| self.is_full(mask));
        let runs: Vec<_> =
            plan.iter().filter(|_| are_live).filter(is_whole_run).map(|planned| &planned.bundle).collect();
        self.elementwise =
            elementwise(self.source, &self.uniformity, &self.use_counts, block, &runs).unwrap_or_default();
        for planned in plan.into_iter().map(Rc::new) {
            self.bundles.extend(planned.bundle.members.iter().map(|&(member, _)| (member, planned.clone())));
        }
    }

    pub(super) fn bundled(&mut self, access: Value) {
        let planned = self.bundles[&access].clone();
        let Planned { bundle, method } = &*planned;
        if access != bundle.leader() {
            return;
        }
        if !matches!(method, Method::Strided(_)) {
            self.note(if bundle.is_store { Note::Scatters } else { Note::Gathers });
        }
        let takes_mask = match method {
            Method::Strided(_) => self.masks_run(bundle),
            Method::Pieces => !bundle.is_store && self.lane_step(bundle.extent.pointer).is_none(),
            Method::Pair => true,
        };
        let count = if bundle.is_store { self.copies() } else { self.form_count(access) };
        for copy in 0..count {
            let mask = if bundle.is_store { self.masks[copy] } else { self.mask_for(access, copy) };
            let together = |this: &mut Self| {
                if bundle.is_store {
                    this.store_together(&planned, mask, copy)
                } else {
                    this.load_together(&planned, mask, copy)
                }
            };
            let mut conditions = Vec::from_iter((!takes_mask && !self.is_full(mask)).then(|| self.b.all(mask)));
            if matches!(method, Method::Strided(_)) && self.lane_step(bundle.extent.pointer).is_none() {
                conditions.push(self.first_lane(bundle.extent.pointer, copy).1);
            }
            let values = match conditions.into_iter().reduce(|a, b| self.b.and(a, b)) {
                Some(suits) => self.either(suits, together, |this| this.one_by_one(bundle, mask, copy)),
                None => together(self),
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

    /// Gives the value of each member.
    fn load_together(&mut self, Planned { bundle, method }: &Planned, mask: Value, copy: usize) -> Vec<Value> {
        let loaded = match *method {
            Method::Strided(factor) => self.load_run(bundle, factor.into(), mask, copy),
            Method::Pieces => self.load_pieces(bundle, mask, copy),
            Method::Pair => self.load_pair(bundle, mask, copy),
        };
        let member = |&(member, offset): &(Value, i32)| {
            let field = offset.abs_diff(bundle.extent.offset) / bundle.bytes;
            let bits = match method {
                Method::Strided(_) if !self.elementwise.contains(&member) => {
                    super::strided::pick(self.b, &loaded, field.into())
                }
                _ => loaded[field as usize],
            };
            let ty = self.vector_type(self.source.ty(member));
            self.b.bitcast(bits, ty)
        };
        bundle.members.iter().map(member).collect()
    }

    /// Gives no values.
    fn store_together(&mut self, Planned { bundle, method }: &Planned, mask: Value, copy: usize) -> Vec<Value> {
        let mut members = bundle.members.clone();
        members.sort_unstable_by_key(|&(_, offset)| offset);
        let stored = |(member, _)| {
            let value = self.vector(self.source.args(member)[1], copy);
            self.b.bitcast(value, Type::int(8 * bundle.bytes))
        };
        let fields: Vec<_> = members.into_iter().map(stored).collect();
        match method {
            Method::Strided(_) if self.elementwise.contains(&bundle.leader()) => {
                self.store_run(bundle, &fields, mask, copy)
            }
            Method::Strided(_) => {
                let run = super::strided::interleave(self.b, &fields);
                self.store_run(bundle, &run, mask, copy)
            }
            Method::Pieces => self.store_pieces(bundle, &fields, copy),
            Method::Pair => self.store_pair(bundle, &fields, mask, copy),
        }
        Vec::new()
    }
}

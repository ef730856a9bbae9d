//! Which objects in local and global memory an instruction touches, also through the functions that it calls.
//!
//! Images are left out: on a card, no work-item sees what another has written to one before a barrier.

use cranelift_entity::EntityRef;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use crate::ir::{AtomicOp, FuncId, Function, Op, Role, Space, Value};
use crate::opt::analysis::alias::{AliasAnalysis, Provenance};
use crate::opt::analysis::calls::callees;
use crate::opt::context::Context;

/// How many levels of instructions are compared.
const DEPTH: u32 = 6;

/// Memory that work-items share. Arguments that overlap are one object.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Object {
    provenance: Provenance,
    pub space: Space,
}

impl Object {
    pub fn is_known(self) -> bool {
        self.provenance != Provenance::Unknown
    }

    pub fn may_overlap(self, other: Object) -> bool {
        (self.space == other.space || [self.space, other.space].contains(&Space::Generic))
            && (self.provenance == other.provenance || !self.is_known() || !other.is_known())
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Touch {
    pub object: Object,
    pub writes: bool,
}

impl Touch {
    /// Says what the launch knows of its object. `None` if that is private or constant.
    fn resolved(self, context: &Context) -> Option<Touch> {
        let (provenance, space) = match self.object.provenance {
            Provenance::Private(_) => return None,
            global @ Provenance::Global(id) => (global, context.globals[id].space),
            Provenance::Argument(index) => {
                let pointee = context.arguments.get(usize::from(index));
                // Memory of no known size may be a variable of the program.
                let class = pointee.filter(|pointee| pointee.is_small).map(|pointee| pointee.class);
                (
                    class.map_or(Provenance::Unknown, Provenance::Argument),
                    pointee.map_or(self.object.space, |p| p.space),
                )
            }
            Provenance::None | Provenance::Unknown => (Provenance::Unknown, self.object.space),
        };
        (space != Space::Constant).then_some(Touch { object: Object { provenance, space }, ..self })
    }
}

/// What each callee touches, with the parameter through which it does, if there is one.
pub struct Sharing(FxHashMap<FuncId, Vec<(Touch, Option<usize>)>>);

impl Sharing {
    pub fn new(sources: &FxHashMap<FuncId, Function>) -> Sharing {
        let mut sharing = Sharing(FxHashMap::default());
        sources.keys().for_each(|&id| sharing.survey(sources, id));
        sharing
    }

    fn survey(&mut self, sources: &FxHashMap<FuncId, Function>, id: FuncId) {
        if self.0.contains_key(&id) {
            return;
        }
        let (function, mut summary) = (&sources[&id], Vec::new());
        if !function.pure && !matches!(function.role, Some(Role::ReadImage(_) | Role::WriteImage(_))) {
            callees(function).for_each(|callee| self.survey(sources, callee));
            let objects = AliasAnalysis::with_loans(function);
            let touches: FxHashSet<_> =
                function.placed().flat_map(|value| self.unresolved(function, &objects, value)).collect();
            summary.extend(touches.into_iter().filter_map(|touch| match touch.object.provenance {
                Provenance::Private(slot) => Some((touch, Some(slot.index().checked_sub(function.slots.len())?))),
                _ => Some((touch, None)),
            }));
        }
        self.0.insert(id, summary);
    }

    fn unresolved(&self, function: &Function, objects: &AliasAnalysis, value: Value) -> SmallVec<[Touch; 1]> {
        let args = function.args(value);
        let (space, writes) = match function.op(value) {
            Op::Load(access) => (access.space, false),
            Op::Store(access) => (access.space, true),
            Op::Atomic(atomic) => (atomic.space, atomic.op != AtomicOp::Load),
            Op::Call(callee) => {
                let passed = |&(touch, parameter): &(Touch, Option<usize>)| {
                    let provenance = parameter.map_or(touch.object.provenance, |index| objects.of(args[index]));
                    Touch { object: Object { provenance, ..touch.object }, ..touch }
                };
                return self.0[&callee].iter().map(passed).collect();
            }
            _ => return SmallVec::new(),
        };
        match space {
            Space::Private | Space::Constant => SmallVec::new(),
            _ => smallvec![Touch { object: Object { provenance: objects.of(args[0]), space }, writes }],
        }
    }

    pub fn touches<'a>(
        &self,
        function: &Function,
        context: &'a Context,
        objects: &AliasAnalysis,
        value: Value,
    ) -> impl Iterator<Item = Touch> + use<'a> {
        let context: &'a Context<'a> = context;
        self.unresolved(function, objects, value).into_iter().filter_map(move |touch| touch.resolved(context))
    }

    pub fn may_write(&self, callee: FuncId) -> bool {
        self.0[&callee].iter().any(|(touch, _)| touch.writes)
    }
}

/// The pointer of a load, a store or an atomic operation, and the bytes that are added to it.
pub fn address(function: &Function, access: Value) -> Option<(Value, i64)> {
    let pointer = *function.args(access).first()?;
    match (function.op(access), function.op(pointer), function.args(pointer)) {
        (Op::Load(access) | Op::Store(access), ..) => Some((pointer, access.offset.into())),
        (Op::Atomic(_), Op::Offset { scale: 1 }, &[base, bytes]) if let Some(bytes) = function.as_signed(bytes) => {
            Some((base, bytes))
        }
        (Op::Atomic(_), ..) => Some((pointer, 0)),
        _ => None,
    }
}

/// Whether two values are computed alike. Numbering merges such values only where one dominates the other.
pub fn are_alike(function: &Function, a: Value, b: Value) -> bool {
    fn within(function: &Function, a: Value, b: Value, depth: u32) -> bool {
        let (first, second) = (&function.insts[a], &function.insts[b]);
        a == b
            || (depth > 0
                && first.op.is_pure()
                && (first.op, first.ty) == (second.op, second.ty)
                && first.args.iter().zip(&second.args).all(|(&a, &b)| within(function, a, b, depth - 1)))
    }
    within(function, a, b, DEPTH)
}

//! Which values may mean nothing, and which memory therefore needs a shadow that says so.
//!
//! An unset value is *carried* if it is a mere copy of global memory or of a part of a struct. Correct programs move such
//! bytes about, as padding or as members that they have no use for yet. So they may go to global memory, and are followed
//! there. Any other unset value is *original*, and to store it there is to give it as a result.

use cranelift_entity::SecondaryMap;

use super::alias_class::{AliasClass, Segment};
use super::facts::ArgumentFacts;
use super::flat::{FlatKernel, FlowStep};
use super::marks::Mark;
use super::points_to::{PointsTo, Root};
use crate::check::findings::{Kind, Kinds};
use crate::ir::{Access, Binary, Claim, Convert, Function, Module, Op, Role, Space, SubGroupOp, Value};

/// What a value may be. One that is none of these has no taint.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct MayTaint {
    pub is_carried: bool,
    pub is_original: bool,
    pub is_quotient: bool,
    /// It is carried, and was read as a member of a struct.
    pub is_member: bool,
    /// It is carried, and has come from global memory.
    is_from_global: bool,
    /// It has come from a shuffle past the edge of a sub-group.
    pub is_from_edge: bool,
}

impl MayTaint {
    fn or(self, other: MayTaint) -> MayTaint {
        MayTaint {
            is_carried: self.is_carried | other.is_carried,
            is_original: self.is_original | other.is_original,
            is_quotient: self.is_quotient | other.is_quotient,
            is_member: self.is_member | other.is_member,
            is_from_global: self.is_from_global | other.is_from_global,
            is_from_edge: self.is_from_edge | other.is_from_edge,
        }
    }

    /// That of something that is computed from the value.
    fn computed(self) -> MayTaint {
        MayTaint { is_original: self.is_unset(), is_carried: false, is_member: false, is_from_global: false, ..self }
    }

    /// That of a load.
    fn stored(class: AliasClass, is_member: bool) -> MayTaint {
        let is_carried = class.tracks_unset && class.carries();
        MayTaint {
            is_carried,
            is_original: class.tracks_unset && !is_carried,
            is_member: is_carried && is_member,
            is_from_global: is_carried && (class.is_global() || class.has_global_copies),
            ..MayTaint::default()
        }
    }

    pub fn is_unset(self) -> bool {
        self.is_carried || self.is_original
    }

    pub fn is_any(self) -> bool {
        self.is_unset() || self.is_quotient
    }

    /// Whether a store of it to global memory may leave bits unset.
    pub fn is_passed_on_by(self, store: Access) -> bool {
        self.is_carried || (store.is_raw && self.is_original)
    }

    /// Whether a store takes it out of its struct. Then it is no padding, and the program has a use for it.
    pub fn is_taken_out_by(self, store: Access) -> bool {
        self.is_member && !store.is_member && !store.is_raw
    }
}

pub fn may_divide_by_zero(function: &Function, value: Value) -> bool {
    matches!(function.op(value), Op::Binary(op) if op.is_division())
        && function.as_const(function.args(value)[1]).is_none_or(|divisor| divisor == 0)
}

/// Also tells the alias classes what they are given to carry, and gives shadows to those that may have holes.
pub fn may_taint(
    module: &Module,
    flat: &FlatKernel,
    points_to: &mut PointsTo,
    facts: &[ArgumentFacts],
    kinds: Kinds,
) -> SecondaryMap<Value, MayTaint> {
    for index in 0..points_to.objects.len() {
        let mut class = points_to.objects[index].class;
        if matches!(points_to.objects[index].root, Root::Argument(arg) if facts[arg].has_holes)
            && (class.is_read || class.is_written)
            && points_to.can_have_holes(class)
        {
            class.tracks_unset = true;
            points_to.replace_class(class);
        }
    }
    loop {
        let all = of_values(flat, points_to, kinds);
        if !kinds.has(Kind::Uninitialised) || !spread_to_memory(module, &flat.function, points_to, &all) {
            return all;
        }
    }
}

/// An anonymous `Undef` counts as unset only where it is passed to a block. Elsewhere it is the fourth lane of a
/// vector of three, which compilers store on purpose.
fn of_values(flat: &FlatKernel, points_to: &PointsTo, kinds: Kinds) -> SecondaryMap<Value, MayTaint> {
    let (function, is_wanted) = (&flat.function, kinds.has(Kind::Uninitialised));
    let original = |holds| MayTaint { is_original: holds && is_wanted, ..MayTaint::default() };
    let stored = |pointer, space, is_member| {
        let classes = points_to.classes(pointer, space).into_iter();
        classes.map(|class| MayTaint::stored(class, is_member)).fold(MayTaint::default(), MayTaint::or)
    };
    let is_image_call = |call| function.args(call).first().is_some_and(|first| points_to.images.contains_key(first));
    let computed = |all: &SecondaryMap<Value, MayTaint>, value| {
        let args = function.args(value);
        let is_quotient = kinds.has(Kind::DivisionByZero) && may_divide_by_zero(function, value);
        match function.op(value) {
            Op::Load(access) => stored(args[0], access.space, access.is_member),
            Op::Atomic(atomic) => stored(args[0], atomic.space, false),
            Op::Call(_) if is_image_call(value) => stored(args[0], Space::Global, false),
            Op::Result(_) if is_image_call(args[0]) => all[args[0]],
            Op::Host(host) if !host.pure => match Mark::of(function, value) {
                Some(Mark::UnsetMember) => MayTaint { is_carried: is_wanted, ..MayTaint::default() },
                mark => original(mark == Some(Mark::Unset)),
            },
            Op::SubGroup(SubGroupOp::Ballot) => MayTaint { is_from_edge: false, ..all[args[0]].computed() },
            // C promotes narrow integers wherever it moves them, and masks set some bits of a word and copy the rest.
            Op::Convert(Convert::Bitcast | Convert::SExt | Convert::ZExt | Convert::Trunc) => all[args[0]],
            Op::Binary(Binary::And | Binary::Or) if args.iter().all(|&arg| !all[arg].is_original) => {
                all[args[0]].or(all[args[1]])
            }
            Op::Select => all[args[0]].computed().or(all[args[1]]).or(all[args[2]]),
            _ => args.iter().fold(MayTaint { is_quotient, ..original(false) }, |sum, &arg| sum.or(all[arg])).computed(),
        }
    };
    let (mut all, mut has_changed) = (SecondaryMap::<Value, MayTaint>::new(), true);
    while std::mem::take(&mut has_changed) {
        for &step in &flat.steps {
            match step {
                FlowStep::Instruction(value) => match (function.op(value), function.args(value)) {
                    (Op::Claim(claim @ (Claim::Shuffled | Claim::Shifted)), &[shuffle, _]) => {
                        all[shuffle] =
                            all[shuffle].or(MayTaint { is_from_edge: claim == Claim::Shifted, ..original(true) });
                    }
                    (_, &[read]) if Mark::of(function, value) == Some(Mark::Member) => {
                        all[read].is_member = all[read].is_carried;
                    }
                    _ => all[value] = computed(&all, value),
                },
                FlowStep::Pass { from, to } => {
                    let merged = all[to].or(all[from]).or(original(function.op(from) == Op::Undef));
                    has_changed |= std::mem::replace(&mut all[to], merged) != merged;
                }
            }
        }
    }
    all
}

/// Returns whether a load may now give more than `all` says.
fn spread_to_memory(
    module: &Module,
    function: &Function,
    points_to: &mut PointsTo,
    all: &SecondaryMap<Value, MayTaint>,
) -> bool {
    let mut stores = Vec::new();
    for value in function.placed() {
        match (function.op(value), function.args(value)) {
            (Op::Store(access), &[pointer, stored]) => stores.push((pointer, access, all[stored])),
            (Op::Call(callee), &[to, from, ..])
                if let Some(Role::AsyncCopy { is_to_local, .. }) = module.functions[callee].role =>
            {
                let [near, far] =
                    if is_to_local { [Space::Local, Space::Global] } else { [Space::Global, Space::Local] };
                let sources = points_to.classes(from, far).into_iter();
                stores.extend(sources.map(|class| (to, Access::new(near), MayTaint::stored(class, false))));
            }
            _ => {}
        }
    }
    let mut has_changed = false;
    for (pointer, access, stored) in stores.into_iter().filter(|&(_, access, stored)| stored.is_passed_on_by(access)) {
        for old in points_to.classes(pointer, access.space) {
            let mut new = old;
            if old.is_global() {
                new.receives_unset =
                    old.tracks_unset || (old.segment == Segment::Global && points_to.can_have_holes(old));
                new.tracks_unset = new.receives_unset;
            } else if stored.is_carried && !stored.is_taken_out_by(access) {
                new.receives_unset = true;
                new.has_global_copies |= stored.is_from_global;
            }
            if (new.receives_unset, new.has_global_copies) != (old.receives_unset, old.has_global_copies) {
                has_changed |= old.is_read && MayTaint::stored(new, false) != MayTaint::stored(old, false);
                points_to.replace_class(new);
            }
        }
    }
    has_changed
}

impl PointsTo {
    fn replace_class(&mut self, class: AliasClass) {
        self.objects
            .iter_mut()
            .filter(|object| object.class.leader == class.leader)
            .for_each(|object| object.class = class);
    }

    /// Whether unset bytes can be followed through a class that starts set. Other code could write unseen to exposed
    /// memory, and to the program's variables.
    fn can_have_holes(&self, class: AliasClass) -> bool {
        let mut members = self.objects.iter().filter(|object| object.class.leader == class.leader);
        members.all(|object| matches!(object.root, Root::Argument(_)) && !object.is_exposed)
    }
}

//! Which object a pointer points into, and so which accesses may meet.
//!
//! An access lies in the object from which its pointer was made, wherever the pointers in between have been. The one
//! way to another object is to add the distance to it, and the result of that is of no known object.

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashSet;

use crate::ir::{Binary, Cfg, Convert, Function, GlobalId, Input, Op, Slot, Space, Type, Value};
use crate::opt::context::Context;

/// How many levels of an index are searched for the distance between two objects.
const MOST_LEVELS: u32 = 6;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Provenance {
    /// Not a pointer, or one that points nowhere.
    #[default]
    None,
    Private(Slot),
    Global(GlobalId),
    Argument(u16),
    /// A pointer that was loaded, passed in or made from an integer, or that may point into several objects.
    Unknown,
}

impl Provenance {
    fn or(self, other: Provenance) -> Provenance {
        match (self, other) {
            (Provenance::None, only) | (only, Provenance::None) => only,
            _ if self == other => self,
            _ => Provenance::Unknown,
        }
    }
}

pub struct AliasAnalysis {
    of: SecondaryMap<Value, Provenance>,
    /// The private objects that an `Unknown` pointer may point into.
    escaped: FxHashSet<Slot>,
    /// The offsets that add the distance to another object, as `a + (b - a)` does.
    crossings: FxHashSet<Value>,
}

/// The bytes that one instruction touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    pub pointer: Value,
    pub offset: i32,
    pub bytes: u32,
    pub space: Space,
}

impl Location {
    /// The least that covers both, which have one pointer.
    pub fn hull(self, other: Location) -> Location {
        let (offset, end) = (self.offset.min(other.offset), self.end().max(other.end()));
        Location { offset, bytes: u32::try_from(end - i64::from(offset)).unwrap_or(u32::MAX), ..self }
    }

    fn end(self) -> i64 {
        i64::from(self.offset) + i64::from(self.bytes)
    }

    /// All that any access through the pointer can touch.
    pub fn around(pointer: Value, space: Space) -> Location {
        Location { pointer, offset: i32::MIN, bytes: u32::MAX, space }
    }
}

/// What an instruction does to memory.
#[derive(Clone, Copy)]
pub enum Effect {
    None,
    Reads(Location),
    Writes(Location),
    /// It may read and write whatever others can reach, or make their writes visible.
    Synchronises,
}

impl Effect {
    pub fn of(function: &Function, context: &Context, value: Value) -> Effect {
        let args = function.args(value);
        let at = |access: crate::ir::Access, data| Location {
            pointer: args[0],
            offset: access.offset,
            bytes: function.ty(data).bytes(),
            space: access.space,
        };
        match function.op(value) {
            Op::Load(access) if !access.volatile => Effect::Reads(at(access, value)),
            Op::Store(access) if !access.volatile => Effect::Writes(at(access, args[1])),
            Op::Result(_) | Op::Output(_) | Op::Across(_) | Op::Get(_) | Op::Set(_) => Effect::None,
            op if context.is_movable(op) => Effect::None,
            _ => Effect::Synchronises,
        }
    }
}

/// What [`AliasAnalysis::with_loans`] calls the object behind a parameter.
pub fn borrowed_slot(function: &Function, parameter: usize) -> Slot {
    Slot::new(function.slots.len() + parameter)
}

fn crossings(function: &Function, of: &SecondaryMap<Value, Provenance>) -> FxHashSet<Value> {
    let is_address =
        |value| function.op(value) == Op::Convert(Convert::Bitcast) && function.ty(function.args(value)[0]).is_ptr();
    if !function.placed().any(is_address) {
        return FxHashSet::default();
    }
    let crosses = |&offset: &Value| {
        let (Op::Offset { .. }, &[pointer, index]) = (function.op(offset), function.args(offset)) else { return false };
        let (mut work, mut has_own, mut has_other) = (vec![(index, MOST_LEVELS)], false, false);
        while let Some((value, levels)) = work.pop().filter(|_| function.ty(index) == Type::I64) {
            use Binary::*;
            let args = function.args(value);
            if is_address(value) {
                *(if of[args[0]] == of[pointer] && of[pointer] != Provenance::Unknown {
                    &mut has_own
                } else {
                    &mut has_other
                }) = true;
            } else if levels > 0
                && matches!(function.op(value), Op::Binary(Add | Sub | Mul | Shl | AShr | LShr | SDiv | UDiv))
            {
                work.extend(args.iter().map(|&arg| (arg, levels - 1)));
            }
        }
        has_other && (has_own || of[pointer] == Provenance::Unknown)
    };
    function.placed().filter(crosses).collect()
}

impl AliasAnalysis {
    pub fn new(function: &Function) -> AliasAnalysis {
        AliasAnalysis::trace(function, false)
    }

    /// Takes each pointer parameter for a private object, and lets no object escape by being passed to a call. Two
    /// parameters may be one object, so this tells where addresses go, and not which accesses meet.
    pub fn with_loans(function: &Function) -> AliasAnalysis {
        AliasAnalysis::trace(function, true)
    }

    fn trace(function: &Function, has_loans: bool) -> AliasAnalysis {
        let mut of = SecondaryMap::<Value, Provenance>::with_capacity(function.insts.len());
        for (value, inst) in function.insts.iter().filter(|(_, inst)| inst.ty.is_ptr()) {
            of[value] = match inst.op {
                Op::SlotAddr(slot) => Provenance::Private(slot),
                Op::GlobalAddr(global) => Provenance::Global(global),
                Op::Input(Input::Argument(index)) => Provenance::Argument(index),
                Op::Undef | Op::Param | Op::Offset { .. } | Op::Member { .. } | Op::Select => Provenance::None,
                _ => Provenance::Unknown,
            };
        }
        for (index, &param) in function.params().iter().enumerate() {
            let is_borrowed = has_loans && function.ty(param).is_ptr();
            of[param] =
                if is_borrowed { Provenance::Private(borrowed_slot(function, index)) } else { Provenance::Unknown };
        }

        let order = Cfg::new(function).order;
        let flows = |visit: &mut dyn FnMut(Value, Value)| {
            for data in order.iter().map(|&block| &function.blocks[block]) {
                for &value in &data.insts {
                    function
                        .args(value)
                        .iter()
                        .filter(|&&arg| function.ty(arg).is_ptr())
                        .for_each(|&arg| visit(arg, value));
                }
                for edge in data.exit.edges() {
                    let passed = edge.args.iter().zip(&function.blocks[edge.to].params);
                    passed.filter(|&(&arg, _)| function.ty(arg).is_ptr()).for_each(|(&arg, &param)| visit(arg, param));
                }
            }
        };
        let derives =
            |value| matches!(function.op(value), Op::Param | Op::Offset { .. } | Op::Member { .. } | Op::Select);
        let propagate = |of: &mut SecondaryMap<Value, Provenance>| {
            let mut changed = true;
            while std::mem::take(&mut changed) {
                flows(&mut |from, to| {
                    if derives(to) {
                        let merged = of[to].or(of[from]);
                        changed |= std::mem::replace(&mut of[to], merged) != merged;
                    }
                });
            }
        };
        propagate(&mut of);
        let crossings = crossings(function, &of);
        if !crossings.is_empty() {
            crossings.iter().for_each(|&offset| of[offset] = Provenance::Unknown);
            propagate(&mut of);
        }

        let mut escaped = FxHashSet::default();
        let mut escape = |pointer: Value| {
            if let Provenance::Private(slot) = of[pointer] {
                escaped.insert(slot);
            }
        };
        flows(&mut |from, to| {
            let stays = match function.op(to) {
                Op::Load(_) | Op::InSpace(_) => true,
                Op::Store(_) => function.args(to)[1] != from,
                Op::Call(_) => has_loans,
                _ => derives(to) && of[to] == of[from],
            };
            if !stays {
                escape(from);
            }
        });
        order.iter().flat_map(|&block| function.blocks[block].exit.operands()).for_each(|&value| escape(value));
        AliasAnalysis { of, escaped, crossings }
    }

    /// For a region, whose private objects may have escaped in another one.
    pub fn with_escaped(mut self, slots: &[Slot]) -> AliasAnalysis {
        self.escaped.extend(slots);
        self
    }

    pub fn of(&self, pointer: Value) -> Provenance {
        self.of[pointer]
    }

    pub fn slot_of(&self, pointer: Value) -> Option<Slot> {
        if let Provenance::Private(slot) = self.of(pointer) { Some(slot) } else { None }
    }

    pub fn escaped(&self) -> impl Iterator<Item = Slot> {
        self.escaped.iter().copied()
    }

    fn escapes(&self, slot: Slot) -> bool {
        self.escaped.contains(&slot)
    }

    /// The space of an access, as exactly as it is known.
    pub fn space(&self, context: &Context, pointer: Value, declared: Space) -> Space {
        match self.of(pointer) {
            Provenance::Private(_) => Space::Private,
            Provenance::Global(global) => context.globals[global].space,
            Provenance::Argument(index) => {
                context.arguments.get(usize::from(index)).map_or(declared, |argument| argument.space)
            }
            _ => declared,
        }
    }

    pub fn changes_object(&self, offset: Value) -> bool {
        self.crossings.contains(&offset)
    }

    /// Whether a load may read all the bytes of its alignment, up to [`TRUSTED_ALIGNMENT`]. Those then lie in its page.
    pub fn may_read_aligned(&self, context: &Context, pointer: Value) -> bool {
        match self.of(pointer) {
            Provenance::Private(_) | Provenance::Global(_) => true,
            Provenance::Argument(index) => context.arguments[usize::from(index)].is_aligned,
            Provenance::None | Provenance::Unknown => false,
        }
    }

    /// Whether code outside this function, or another work-item, can change it.
    pub fn is_shared(&self, context: &Context, at: Location) -> bool {
        match self.of(at.pointer) {
            Provenance::Private(slot) => self.escapes(slot),
            _ => self.space(context, at.pointer, at.space) != Space::Constant,
        }
    }

    /// Two accesses through one pointer are taken to see the same value of it. Nothing may write what a launch reads
    /// as constant.
    pub fn may_overlap(&self, context: &Context, a: Location, b: Location) -> bool {
        if a.pointer == b.pointer {
            return i64::from(a.offset) < b.end() && i64::from(b.offset) < a.end();
        }
        let spaces = [a, b].map(|at| self.space(context, at.pointer, at.space));
        if spaces.contains(&Space::Constant) || (spaces[0] != spaces[1] && !spaces.contains(&Space::Generic)) {
            return false;
        }
        match (self.of(a.pointer), self.of(b.pointer)) {
            (Provenance::Private(slot), Provenance::Unknown) | (Provenance::Unknown, Provenance::Private(slot)) => {
                self.escapes(slot)
            }
            (Provenance::Unknown | Provenance::None, _) | (_, Provenance::Unknown | Provenance::None) => true,
            (Provenance::Argument(x), Provenance::Argument(y)) => {
                let class = |index: u16| context.arguments.get(usize::from(index)).map(|argument| argument.class);
                class(x) == class(y)
            }
            // The host can pass the address of a program's variable back, as memory of no known size.
            (Provenance::Argument(index), Provenance::Global(_))
            | (Provenance::Global(_), Provenance::Argument(index)) => !context.arguments[usize::from(index)].is_small,
            (x, y) => x == y,
        }
    }

    /// Whether an effect may change what lies at a location.
    pub fn may_change(&self, context: &Context, effect: Effect, at: Location) -> bool {
        match effect {
            Effect::Writes(written) => self.may_overlap(context, written, at),
            Effect::Synchronises => self.is_shared(context, at),
            Effect::None | Effect::Reads(_) => false,
        }
    }
}

/// The effects of `insts` that change memory, with one write to the whole of each object in place of many.
pub fn distinct_changes(
    function: &Function,
    context: &Context,
    objects: &AliasAnalysis,
    insts: impl Iterator<Item = Value>,
) -> Vec<Effect> {
    let mut seen = FxHashSet::default();
    let mut changes = Vec::new();
    for value in insts {
        if let Op::Store(access) = function.op(value)
            && seen.insert(Some((objects.of(function.args(value)[0]), access.space)))
        {
            changes.push(Effect::Writes(Location::around(function.args(value)[0], access.space)));
        }
        if matches!(Effect::of(function, context, value), Effect::Synchronises) && seen.insert(None) {
            changes.push(Effect::Synchronises);
        }
    }
    changes
}

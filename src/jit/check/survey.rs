//! Finds the objects of a flattened kernel, which of them each pointer may lead to, and what shadows they need.
//!
//! Objects that one pointer may lead to form a family, and are all treated alike. A family that the kernel never
//! writes cannot race, and one that is only ever accessed in whole `float4`s needs one cell for 16 bytes.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::runs::{self, Run};
use super::{Given, Kind, Kinds};
use crate::ir::{
    ArgKind, AtomicOp, Binary, Cfg, Convert, Function, GlobalId, Kernel, Module, Op, Role, Slot, Space, Value,
};

/// The most bytes that one cell stands for.
const LARGEST_GRANULE: u32 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Root {
    Argument(usize),
    Global(GlobalId),
    Slot(Slot),
}

#[derive(Clone)]
pub struct Object {
    pub name: String,
    pub root: Root,
    pub space: Space,
    /// `None` if the launch decides it.
    pub size: Option<u64>,
    /// Its address in the flattened kernel.
    pub address: Value,
    pub family: Family,
    /// Its address is stored in memory or made an integer, so a stray pointer may lead to it.
    pub is_exposed: bool,
    /// Another object of its family, or itself if it is the head.
    kin: usize,
}

impl Object {
    /// Whether work-group functions trade their operands through it. They bring their own barriers.
    pub fn is_builtin(&self) -> bool {
        self.space == Space::Local && self.name.starts_with("work_group.")
    }
}

#[derive(Clone, Copy, Default)]
pub struct Family {
    pub is_local: bool,
    pub is_global: bool,
    pub is_read: bool,
    pub is_written: bool,
    /// It is the target of a compare-and-exchange, whose loops start with a plain read.
    pub is_swapped: bool,
    has_plain_access: bool,
    /// The bits of all sizes and alignments of its accesses.
    sizes: u32,
    /// The same of their scalars.
    scalar_sizes: u32,
    /// Whether a shadow says which of its bits are set.
    pub tracks_unset: bool,
    /// Whether a shadow says who has accessed it.
    pub has_cells: bool,
    /// It needs cells, and they would take too much memory.
    pub is_too_large: bool,
}

impl Family {
    /// The bytes that each access covers a whole number of.
    pub fn granule(self) -> u32 {
        1 << (self.sizes | LARGEST_GRANULE).trailing_zeros()
    }

    pub fn smallest_scalar(self) -> u32 {
        1 << (self.scalar_sizes | 8).trailing_zeros()
    }
}

/// Where a pointer comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Source {
    /// Null or undefined.
    #[default]
    Nowhere,
    /// One of the family of this object.
    Object(usize),
    /// Memory that is the driver's own affair, or of which nothing is known.
    Unchecked,
    /// Loaded from memory or made from an integer. Its object is looked for at each access.
    Stray,
}

#[derive(Default)]
pub struct Survey {
    pub objects: Vec<Object>,
    pub sources: SecondaryMap<Value, Source>,
    /// For a pointer that is made from an integer, the pointer that this was computed from.
    pub ancestors: FxHashMap<Value, Value>,
    /// The argument of each image's descriptor.
    pub images: FxHashMap<Value, usize>,
}

/// Whether a stray pointer that is declared in `space` can lead to an object.
pub fn may_reach(space: Space, object: &Object) -> bool {
    object.is_exposed && (space == Space::Generic || home(space) == home(object.space))
}

/// One buffer can be a global argument and a constant one.
fn home(space: Space) -> Space {
    if space == Space::Constant { Space::Global } else { space }
}

impl Survey {
    pub fn new(module: &Module, kernel: &Kernel, function: &Function, given: &[Given], kinds: Kinds) -> Survey {
        let mut survey = Survey::default();
        survey.find_objects(module, kernel, function, given);
        survey.follow_pointers(function);
        survey.find_exposed(module, function);
        let accesses = accesses(module, function);
        let reached: Vec<_> = accesses.iter().map(|access| survey.reached(access)).collect();
        for (access, object) in accesses.iter().zip(reached) {
            let Some(head) = object.map(|object| survey.head(object)) else { continue };
            let family = &mut survey.objects[head].family;
            family.is_read |= access.reads;
            family.is_written |= access.writes;
            family.is_swapped |= access.atomic == Some(AtomicOp::CompareExchange);
            family.has_plain_access |= access.atomic.is_none();
            family.sizes |= access.sizes;
            family.scalar_sizes |= access.scalar_bytes;
        }
        survey.choose_shadows(given, kinds);
        survey
    }

    /// The family that an access is to, if it is to any object.
    pub fn family(&self, pointer: Value, space: Space) -> Family {
        match self.sources[pointer] {
            Source::Object(object) => self.objects[object].family,
            Source::Stray => self
                .objects
                .iter()
                .find(|object| may_reach(space, object))
                .map_or(Family::default(), |object| object.family),
            Source::Nowhere | Source::Unchecked => Family::default(),
        }
    }

    fn add(&mut self, name: &str, root: Root, space: Space, size: Option<u64>, address: Value) -> usize {
        let (kin, name) = (self.objects.len(), name.to_owned());
        self.objects.push(Object {
            name,
            root,
            space,
            size,
            address,
            family: Family::default(),
            is_exposed: false,
            kin,
        });
        self.sources[address] = Source::Object(kin);
        kin
    }

    fn head(&self, mut object: usize) -> usize {
        while self.objects[object].kin != object {
            object = self.objects[object].kin;
        }
        object
    }

    fn unite(&mut self, a: usize, b: usize) {
        let (a, b) = (self.head(a), self.head(b));
        self.objects[a.max(b)].kin = a.min(b);
    }

    fn find_objects(&mut self, module: &Module, kernel: &Kernel, function: &Function, given: &[Given]) {
        let mut params = function.params().iter().copied();
        let mut by_shadow = FxHashMap::default();
        for (index, (arg, given)) in kernel.args.iter().zip(given).enumerate() {
            let count = if let ArgKind::Numbers { count, .. } = arg.kind { count.into() } else { 1 };
            let Some(param) = params.nth(count - 1) else { break };
            let root = Root::Argument(index);
            match arg.kind {
                ArgKind::Pointer(space) if !given.is_foreign => {
                    let object = self.add(&arg.name, root, space, None, param);
                    self.unite(object, *by_shadow.entry(given.first_alias).or_insert(object));
                }
                ArgKind::Aggregate { size, .. } => _ = self.add(&arg.name, root, Space::Private, Some(size), param),
                ArgKind::Numbers { .. } | ArgKind::Sampler => {}
                _ => self.sources[param] = Source::Unchecked,
            }
            self.images.extend(matches!(arg.kind, ArgKind::Image { .. }).then_some((param, index)));
        }
        for (value, inst) in &function.insts {
            match inst.op {
                Op::SlotAddr(slot) => {
                    let data = &function.slots[slot];
                    self.add(&data.name, Root::Slot(slot), Space::Private, Some(data.size), value);
                }
                Op::GlobalAddr(id) => {
                    let global = &module.globals[id];
                    self.add(&global.name, Root::Global(id), global.space, Some(global.size), value);
                }
                _ => {}
            }
        }
    }

    fn follow_pointers(&mut self, function: &Function) {
        let mut flows = Vec::new();
        for data in Cfg::new(function).order.into_iter().map(|block| &function.blocks[block]) {
            for &value in data.insts.iter().filter(|&&value| function.ty(value).is_ptr()) {
                match (function.op(value), function.args(value)) {
                    (Op::Offset { .. } | Op::Member { .. }, &[from, ..]) => flows.push((from, value)),
                    (Op::Select, &[_, a, b]) => flows.extend([(a, value), (b, value)]),
                    (Op::Convert(Convert::Bitcast), &[number]) if let Some(from) = ancestor(function, number, 8) => {
                        self.ancestors.insert(value, from);
                        flows.push((from, value));
                    }
                    _ if super::marks::Mark::of(function, value).is_some() => {}
                    _ => self.sources[value] = Source::Stray,
                }
            }
            for edge in data.exit.edges() {
                let passed = edge.args.iter().copied().zip(function.blocks[edge.to].params.iter().copied());
                flows.extend(passed.filter(|&(arg, _)| function.ty(arg).is_ptr()));
            }
        }
        for (value, _) in
            function.insts.iter().filter(|(_, inst)| inst.ty.is_ptr() && matches!(inst.op, Op::Const(1..)))
        {
            self.sources[value] = Source::Stray;
        }
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for &(from, to) in &flows {
                let merged = match (self.sources[to], self.sources[from]) {
                    (Source::Nowhere, only) | (only, Source::Nowhere) => only,
                    (Source::Object(a), Source::Object(b)) => {
                        self.unite(a, b);
                        Source::Object(a)
                    }
                    (Source::Unchecked, Source::Unchecked) => Source::Unchecked,
                    _ => Source::Stray,
                };
                has_changed |= std::mem::replace(&mut self.sources[to], merged) != merged;
            }
        }
        flows
            .into_iter()
            .filter(|&(_, to)| self.sources[to] == Source::Stray)
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|(from, _)| self.expose(from));
    }

    fn expose(&mut self, pointer: Value) {
        if let Source::Object(object) = self.sources[pointer] {
            self.objects[object].is_exposed = true;
        }
    }

    fn find_exposed(&mut self, module: &Module, function: &Function) {
        for value in function.placed() {
            match (function.op(value), function.args(value)) {
                (Op::Store(_), &[_, pointer]) | (Op::Convert(Convert::Bitcast), &[pointer]) => self.expose(pointer),
                _ => {}
            }
        }
        let relocations = || module.globals.values().flat_map(|global| &global.relocations);
        for index in 0..self.objects.len() {
            let (head, Object { root, is_exposed, .. }) = (self.head(index), &self.objects[index]);
            let is_exposed = *is_exposed || relocations().any(|relocation| Root::Global(relocation.target) == *root);
            self.objects[head].is_exposed |= is_exposed;
        }
        (0..self.objects.len())
            .for_each(|index| self.objects[index].is_exposed = self.objects[self.head(index)].is_exposed);
    }

    /// An object of the family that an access is to. A stray pointer makes one family of all that it can reach.
    fn reached(&mut self, access: &Use) -> Option<usize> {
        match self.sources[access.pointer] {
            Source::Object(object) => Some(object),
            Source::Stray => {
                let reachable = (0..self.objects.len()).filter(|&index| may_reach(access.space, &self.objects[index]));
                let reachable: Vec<_> = reachable.collect();
                reachable.iter().for_each(|&object| self.unite(object, reachable[0]));
                reachable.first().copied()
            }
            Source::Nowhere | Source::Unchecked => None,
        }
    }

    fn choose_shadows(&mut self, given: &[Given], kinds: Kinds) {
        let mut members = vec![Vec::new(); self.objects.len()];
        (0..self.objects.len()).for_each(|index| members[self.head(index)].push(index));
        for members in members.iter().filter(|members| !members.is_empty()) {
            let objects = || members.iter().map(|&index| &self.objects[index]);
            let (mut family, space) = (self.objects[members[0]].family, home(self.objects[members[0]].space));
            let is_alike = objects().all(|object| home(object.space) == space);
            let starts_unset = |object: &Object| match object.root {
                _ if space == Space::Local => true,
                Root::Argument(index) => given[index].is_partly_unset,
                Root::Global(_) => false,
                Root::Slot(_) => true,
            };
            let is_needed = family.is_read || (family.is_written && space == Space::Global);
            (family.is_local, family.is_global) =
                (is_alike && space == Space::Local, is_alike && space == Space::Global);
            family.tracks_unset =
                kinds.has(Kind::Uninitialised) && is_alike && is_needed && objects().all(starts_unset);
            let wants_cells =
                (kinds.has(Kind::DataRace) || kinds.has(Kind::AsyncCopy)) && !objects().any(Object::is_builtin);
            let may_race =
                wants_cells && is_alike && space != Space::Private && family.is_written && family.has_plain_access;
            let is_too_large = |object: &Object| matches!(object.root, Root::Argument(arg) if given[arg].finest_granule > family.granule() as usize);
            let is_too_large = may_race && objects().any(is_too_large);
            (family.has_cells, family.is_too_large) = (may_race && !is_too_large, is_too_large);
            members.iter().for_each(|&index| self.objects[index].family = family);
        }
    }
}

/// The one pointer that an integer was computed from, as when it is rounded up or moved by some bytes.
fn ancestor(function: &Function, number: Value, depth: u32) -> Option<Value> {
    let deeper = |number| ancestor(function, number, depth.checked_sub(1)?);
    match (function.op(number), function.args(number)) {
        (Op::Convert(Convert::Bitcast), &[pointer]) => function.ty(pointer).is_ptr().then_some(pointer),
        (Op::Binary(Binary::Add), &[a, b]) if is_plain(function, b, depth) => deeper(a),
        (Op::Binary(Binary::Add), &[a, b]) if is_plain(function, a, depth) => deeper(b),
        (Op::Binary(Binary::Sub | Binary::And | Binary::Or), &[a, b]) if is_plain(function, b, depth) => deeper(a),
        _ => None,
    }
}

/// Whether an integer is sure to hold no address, nor the distance between two objects.
fn is_plain(function: &Function, number: Value, depth: u32) -> bool {
    match function.op(number) {
        Op::Const(_) | Op::Query(_) | Op::Convert(Convert::SExt | Convert::ZExt) => true,
        Op::Binary(_) => depth > 0 && function.args(number).iter().all(|&arg| is_plain(function, arg, depth - 1)),
        _ => false,
    }
}

/// What the survey needs to know of an access or an asynchronous copy.
struct Use {
    pointer: Value,
    space: Space,
    reads: bool,
    writes: bool,
    atomic: Option<AtomicOp>,
    sizes: u32,
    scalar_bytes: u32,
}

fn accesses(module: &Module, function: &Function) -> Vec<Use> {
    let mut uses = Vec::new();
    for members in function.blocks.values().flat_map(|block| runs::pieces(function, &block.insts)) {
        if let Some(Run { pointer, access, bytes, reads, writes, atomic, .. }) = Run::of(function, members) {
            let scalar_bytes = function.accessed_type(members[0]).bytes();
            let sizes = bytes | u32::from(access.align);
            uses.push(Use {
                pointer,
                space: access.space,
                reads: reads || atomic.is_some(),
                writes,
                atomic,
                sizes,
                scalar_bytes,
            });
        } else if let Op::Call(callee) = function.op(members[0])
            && let Some(Role::AsyncCopy { element_bytes, is_to_local }) = module.functions[callee].role
        {
            for (&pointer, writes) in function.args(members[0]).iter().zip([true, false]) {
                let space = if writes == is_to_local { Space::Local } else { Space::Global };
                uses.push(Use {
                    pointer,
                    space,
                    reads: !writes,
                    writes,
                    atomic: None,
                    sizes: element_bytes.into(),
                    scalar_bytes: 8,
                });
            }
        }
    }
    uses
}

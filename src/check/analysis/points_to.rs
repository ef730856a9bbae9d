//! Finds the objects of a flattened kernel, which of them each pointer may lead to, and what shadows they need.
//!
//! The analysis works by unification, as Steensgaard's does: objects that meet in one pointer join one alias class. It
//! does not follow pointers through memory. One that is loaded is wild, and may lead to any exposed object.

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::accesses;
use super::alias_class::{AliasClass, Segment};
use super::facts::ArgumentFacts;
use super::flat::{FlatKernel, FlowStep};
use super::marks::Mark;
use crate::builtins::image::Format;
use crate::check::findings::Kinds;
use crate::ir::{ArgKind, Binary, Cfg, Convert, Function, GlobalId, Kernel, Module, Op, Slot, Space, Value};
use crate::opt::analysis::low_bits::{LowZeros, MOST_ZEROS};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Root {
    Argument(usize),
    Global(GlobalId),
    Slot(Slot),
}

#[derive(Clone)]
pub struct AbstractObject {
    pub name: String,
    pub root: Root,
    pub space: Space,
    /// `None` if the launch decides it.
    pub size: Option<u64>,
    /// Its address in the flattened kernel.
    pub address: Value,
    pub class: AliasClass,
    /// Its address may have been stored in memory or made an integer.
    pub is_exposed: bool,
    /// It is exposed, and the kernel follows a wild pointer that may lead to it.
    pub is_wild_target: bool,
    /// Another object of its alias class, or itself if it is the leader.
    parent: usize,
}

impl AbstractObject {
    /// Whether work-group functions trade their operands through it. They bring their own barriers.
    pub fn is_builtin(&self) -> bool {
        self.space == Space::Local && crate::builtins::is_work_group_scratch(&self.name)
    }

    /// The unused bytes after a private or local object of this size. A wild pointer belongs to whichever object it
    /// lies in, so one that runs past the end must not land in the next.
    pub fn red_zone(&self, size: u64) -> u64 {
        if self.is_wild_target { size.clamp(16, 512) } else { 0 }
    }
}

/// What a pointer may lead to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Pointee {
    /// Null or undefined.
    #[default]
    Nowhere,
    /// For each segment that it may lead to, an object of its alias class there.
    Objects([Option<u32>; Segment::ALL.len()]),
    /// The descriptor of an image. Its fields are constant memory and the driver's own affair, and its texels global.
    Descriptor,
    /// Loaded from memory, made from an integer, or the host's own. Its object is looked for at each access.
    Wild,
}

pub type AliasClasses = SmallVec<[AliasClass; 2]>;

#[derive(Default)]
pub struct PointsTo {
    /// The kernel's arguments come first.
    pub objects: Vec<AbstractObject>,
    pub pointees: SecondaryMap<Value, Pointee>,
    /// For a pointer that is made from an integer, the pointer that this was computed from.
    pub ancestors: FxHashMap<Value, Value>,
    /// The object of each image's descriptor.
    pub images: FxHashMap<Value, usize>,
    /// For each segment, the objects among which wild pointers are looked for. They are one alias class.
    pub wild_targets: [Vec<usize>; Segment::ALL.len()],
    /// The global memory that wild pointers reach outside all objects, such as SVM that no argument points to.
    pub indirect: AliasClass,
}

impl PointsTo {
    pub fn new(module: &Module, kernel: &Kernel, flat: &FlatKernel, facts: &[ArgumentFacts], kinds: Kinds) -> PointsTo {
        let mut points_to = PointsTo { indirect: AliasClass::new(Segment::Global), ..PointsTo::default() };
        points_to.find_objects(module, kernel, &flat.function, facts);
        points_to.follow_pointers(flat);
        points_to.find_exposed(module, &flat.function, facts);
        let uses = accesses::uses(module, &flat.function);
        for segment in Segment::ALL {
            if uses
                .iter()
                .any(|access| points_to.pointees[access.pointer] == Pointee::Wild && segment.lies_in(access.space))
            {
                points_to.unite_wild_targets(segment);
            }
        }
        for access in &uses {
            for object in points_to.reached(access.pointer, access.space) {
                let leader = points_to.leader(object);
                points_to.objects[leader].class.note_use(access);
            }
            if points_to.may_be_indirect(access.pointer, access.space) {
                points_to.indirect.note_use(access);
            }
        }
        points_to.choose_shadows(facts, kinds);
        points_to
    }

    /// The alias classes that an access may be to. There is at most one in each segment.
    pub fn classes(&self, pointer: Value, space: Space) -> AliasClasses {
        self.reached(pointer, space).into_iter().map(|object| self.objects[object].class).collect()
    }

    /// The argument that a descriptor is sure to be.
    pub fn image_argument(&self, descriptor: Value) -> Option<usize> {
        let Root::Argument(arg) = self.objects[*self.images.get(&descriptor)?].root else { return None };
        Some(arg)
    }

    pub fn may_be_indirect(&self, pointer: Value, space: Space) -> bool {
        self.pointees[pointer] == Pointee::Wild && Segment::Global.lies_in(space)
    }

    /// How many low bits of each pointer's offset in its object are zero.
    pub fn low_zeros(&self, function: &Function, facts: &[ArgumentFacts]) -> LowZeros {
        let is_displaced = |root| matches!(root, Root::Argument(arg) if facts[arg].is_displaced);
        let starts: FxHashSet<_> =
            self.objects.iter().filter(|object| !is_displaced(object.root)).map(|object| object.address).collect();
        LowZeros::new(function, &Cfg::new(function), |value| if starts.contains(&value) { MOST_ZEROS } else { 0 })
    }

    /// An object of each of those alias classes.
    fn reached(&self, pointer: Value, space: Space) -> SmallVec<[usize; 2]> {
        match self.pointees[pointer] {
            Pointee::Objects(objects) => objects.into_iter().flatten().map(|object| object as usize).collect(),
            Pointee::Wild => {
                let segments = Segment::ALL.into_iter().filter(|segment| segment.lies_in(space));
                segments.filter_map(|segment| self.wild_targets[segment as usize].first().copied()).collect()
            }
            Pointee::Descriptor if space == Space::Global => self.images.get(&pointer).copied().into_iter().collect(),
            Pointee::Nowhere | Pointee::Descriptor => SmallVec::new(),
        }
    }

    fn add(
        &mut self,
        name: &str,
        root: Root,
        (space, segment): (Space, Segment),
        size: Option<u64>,
        address: Value,
    ) -> usize {
        let (parent, name, class) = (self.objects.len(), name.to_owned(), AliasClass::new(segment));
        self.objects.push(AbstractObject {
            name,
            root,
            space,
            size,
            address,
            class,
            is_exposed: false,
            is_wild_target: false,
            parent,
        });
        self.pointees[address] =
            Pointee::Objects(Segment::ALL.map(|other| (other == segment).then_some(parent as u32)));
        parent
    }

    /// Halves the path on its way.
    fn leader(&mut self, mut object: usize) -> usize {
        while self.objects[object].parent != object {
            self.objects[object].parent = self.objects[self.objects[object].parent].parent;
            object = self.objects[object].parent;
        }
        object
    }

    fn unite(&mut self, a: usize, b: usize) {
        let (a, b) = (self.leader(a), self.leader(b));
        self.objects[a.max(b)].parent = a.min(b);
    }

    fn find_objects(&mut self, module: &Module, kernel: &Kernel, function: &Function, facts: &[ArgumentFacts]) {
        let shared = |space, is_partly_unset| match space {
            Space::Local => (space, Segment::Local),
            _ => (space, if is_partly_unset { Segment::UnsetGlobal } else { Segment::Global }),
        };
        let mut params = function.params().iter().copied();
        let mut by_shadow = FxHashMap::default();
        for (index, (arg, facts)) in kernel.args.iter().zip(facts).enumerate() {
            let count = if let ArgKind::Numbers { count, .. } = arg.kind { count.into() } else { 1 };
            let Some(param) = params.nth(count - 1) else { break };
            let root = Root::Argument(index);
            match arg.kind {
                ArgKind::Pointer(_) if facts.is_foreign => self.pointees[param] = Pointee::Wild,
                ArgKind::Pointer(space) => {
                    let object = self.add(&arg.name, root, shared(space, facts.is_partly_unset), None, param);
                    self.unite(object, *by_shadow.entry(facts.first_alias).or_insert(object));
                }
                ArgKind::Aggregate { size, .. } => {
                    self.add(&arg.name, root, (Space::Private, Segment::Parameter), Some(size), param);
                }
                ArgKind::Image { .. } => {
                    let object = self.add(&arg.name, root, shared(Space::Global, facts.is_partly_unset), None, param);
                    self.unite(object, *by_shadow.entry(facts.first_alias).or_insert(object));
                    self.pointees[param] = Pointee::Descriptor;
                    self.images.insert(param, object);
                }
                ArgKind::Numbers { .. } | ArgKind::Sampler => {}
            }
        }
        for (value, inst) in &function.insts {
            match inst.op {
                Op::SlotAddr(slot) => {
                    let data = &function.slots[slot];
                    self.add(&data.name, Root::Slot(slot), (Space::Private, Segment::Private), Some(data.size), value);
                }
                Op::GlobalAddr(id) => {
                    let global = &module.globals[id];
                    self.add(&global.name, Root::Global(id), shared(global.space, false), Some(global.size), value);
                }
                Op::Const(1..) if inst.ty.is_ptr() => self.pointees[value] = Pointee::Wild,
                _ => {}
            }
        }
    }

    fn follow_pointers(&mut self, flat: &FlatKernel) {
        let (function, mut flows) = (&flat.function, Vec::new());
        for &step in &flat.steps {
            match step {
                FlowStep::Pass { from, to } => flows.extend(function.ty(to).is_ptr().then_some((from, to))),
                FlowStep::Instruction(value) if !function.ty(value).is_ptr() => {}
                FlowStep::Instruction(value) => match (function.op(value), function.args(value)) {
                    (Op::Offset { .. } | Op::Member { .. }, &[from, ..]) => flows.push((from, value)),
                    (Op::Select, &[_, a, b]) => flows.extend([(a, value), (b, value)]),
                    (Op::Convert(Convert::Bitcast), &[number]) if let Some(from) = ancestor(function, number, 8) => {
                        self.ancestors.insert(value, from);
                        flows.push((from, value));
                    }
                    _ if Mark::of(function, value).is_some() => {}
                    _ => self.pointees[value] = Pointee::Wild,
                },
            }
        }
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for &(from, to) in &flows {
                let merged = self.merge(self.pointees[to], self.pointees[from]);
                has_changed |= std::mem::replace(&mut self.pointees[to], merged) != merged;
            }
        }
        for (from, to) in flows {
            if self.pointees[to] == Pointee::Wild {
                self.expose(from);
            }
        }
    }

    fn merge(&mut self, a: Pointee, b: Pointee) -> Pointee {
        match (a, b) {
            (Pointee::Nowhere, only) | (only, Pointee::Nowhere) => only,
            (Pointee::Objects(a), Pointee::Objects(b)) => {
                let pairs = a.into_iter().zip(b).filter_map(|(a, b)| a.zip(b));
                pairs.for_each(|(a, b)| self.unite(a as usize, b as usize));
                Pointee::Objects(std::array::from_fn(|segment| a[segment].or(b[segment])))
            }
            (Pointee::Descriptor, Pointee::Descriptor) => Pointee::Descriptor,
            _ => Pointee::Wild,
        }
    }

    fn expose(&mut self, pointer: Value) {
        if let Pointee::Objects(objects) = self.pointees[pointer] {
            objects.into_iter().flatten().for_each(|object| self.objects[object as usize].is_exposed = true);
        }
    }

    fn find_exposed(&mut self, module: &Module, function: &Function, facts: &[ArgumentFacts]) {
        for value in function.placed() {
            match (function.op(value), function.args(value)) {
                (Op::Store(_), &[_, pointer]) | (Op::Convert(Convert::Bitcast), &[pointer]) => self.expose(pointer),
                _ => {}
            }
        }
        let relocations = module.globals.values().flat_map(|global| &global.relocations);
        let in_initialisers: FxHashSet<_> = relocations.map(|relocation| relocation.target).collect();
        for index in 0..self.objects.len() {
            let (leader, AbstractObject { root, space, is_exposed, .. }) = (self.leader(index), &self.objects[index]);
            self.objects[leader].is_exposed |= *is_exposed
                || match *root {
                    Root::Argument(arg) => facts[arg].is_exposed,
                    // Another kernel may have stored a variable's address.
                    Root::Global(id) => *space == Space::Global || in_initialisers.contains(&id),
                    Root::Slot(_) => false,
                };
        }
        for index in 0..self.objects.len() {
            let leader = self.leader(index);
            self.objects[index].is_exposed = self.objects[leader].is_exposed;
        }
    }

    /// Makes one alias class of all that a wild pointer can reach in a segment.
    fn unite_wild_targets(&mut self, segment: Segment) {
        let is_wild_target = |object: &AbstractObject| {
            object.is_exposed && object.class.segment == segment && !self.images.contains_key(&object.address)
        };
        let wild_targets: Vec<_> =
            (0..self.objects.len()).filter(|&index| is_wild_target(&self.objects[index])).collect();
        for &object in &wild_targets {
            self.objects[object].is_wild_target = true;
            self.unite(object, wild_targets[0]);
        }
        self.wild_targets[segment as usize] = wild_targets;
    }

    fn choose_shadows(&mut self, facts: &[ArgumentFacts], kinds: Kinds) {
        let leaders: Vec<_> = (0..self.objects.len()).map(|index| self.leader(index)).collect();
        for (index, &leader) in leaders.iter().enumerate() {
            if let Root::Argument(arg) = self.objects[index].root {
                let texel_bytes = facts[arg].format.and_then(Format::texel_bytes).unwrap_or(0);
                self.objects[leader].class.note_start(facts[arg].phase | texel_bytes as u32);
            }
        }
        // A leader comes before the rest of its alias class.
        for (index, &leader) in leaders.iter().enumerate() {
            let mut class = self.objects[leader].class;
            class.leader = Some(leader);
            class.choose_shadows(kinds);
            class.has_cells &= !self.objects[leader].is_builtin();
            self.objects[index].class = class;
        }
        self.indirect.choose_shadows(kinds);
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

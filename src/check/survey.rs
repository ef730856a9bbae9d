//! Finds the objects of a flattened kernel, which of them each pointer may lead to, and what shadows they need.

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::family::{Family, Realm};
use super::flat::{Flat, Step};
use super::marks::Mark;
use super::{Given, Kinds, runs};
use crate::ir::{ArgKind, Binary, Convert, Function, GlobalId, Kernel, Module, Op, Slot, Space, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Root {
    Argument(usize),
    Global(GlobalId),
    Slot(Slot),
}

#[derive(Clone)]
pub struct Allocation {
    pub name: String,
    pub root: Root,
    pub space: Space,
    /// `None` if the launch decides it.
    pub size: Option<u64>,
    /// Its address in the flattened kernel.
    pub address: Value,
    pub family: Family,
    /// Its address may have been stored in memory or made an integer.
    pub is_exposed: bool,
    /// It is exposed, and the kernel follows a stray pointer that may lead to it.
    pub is_sought: bool,
    /// Another object of its family, or itself if it is the head.
    kin: usize,
}

impl Allocation {
    /// Whether work-group functions trade their operands through it. They bring their own barriers.
    pub fn is_builtin(&self) -> bool {
        self.space == Space::Local && self.name.starts_with("work_group.")
    }

    /// The unused bytes after a private or local object of this size. A stray pointer belongs to whichever object it
    /// lies in, so one that runs past the end must not land in the next.
    pub fn red_zone(&self, size: u64) -> u64 {
        if self.is_sought { size.clamp(16, 512) } else { 0 }
    }
}

/// Where a pointer comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Source {
    /// Null or undefined.
    #[default]
    Nowhere,
    /// For each realm that it may lead to, an object of its family there.
    Objects([Option<u32>; Realm::ALL.len()]),
    /// The descriptor of an image, which is the driver's own affair.
    Descriptor,
    /// Loaded from memory, made from an integer, or the host's own. Its object is looked for at each access.
    Stray,
}

pub type Families = SmallVec<[Family; 2]>;

#[derive(Default)]
pub struct Survey {
    /// The kernel's arguments come first.
    pub objects: Vec<Allocation>,
    pub sources: SecondaryMap<Value, Source>,
    /// For a pointer that is made from an integer, the pointer that this was computed from.
    pub ancestors: FxHashMap<Value, Value>,
    /// The argument of each image's descriptor.
    pub images: FxHashMap<Value, usize>,
    /// For each realm, the objects among which stray pointers are looked for. They are one family.
    pub sought: [Vec<usize>; Realm::ALL.len()],
    /// The global memory that stray pointers reach outside all objects, such as SVM that no argument points to.
    pub indirect: Family,
}

impl Survey {
    pub fn new(module: &Module, kernel: &Kernel, flat: &Flat, given: &[Given], kinds: Kinds) -> Survey {
        let mut survey = Survey { indirect: Family::new(Realm::Global), ..Survey::default() };
        survey.find_objects(module, kernel, &flat.function, given);
        survey.follow_pointers(flat);
        survey.find_exposed(module, &flat.function, given);
        let uses = runs::uses(module, &flat.function);
        for realm in Realm::ALL {
            if uses.iter().any(|access| survey.sources[access.pointer] == Source::Stray && realm.lies_in(access.space))
            {
                survey.seek(realm);
            }
        }
        for access in &uses {
            for object in survey.reached(access.pointer, access.space) {
                let head = survey.head(object);
                survey.objects[head].family.note_use(access);
            }
            if survey.may_be_indirect(access.pointer, access.space) {
                survey.indirect.note_use(access);
            }
        }
        survey.choose_shadows(given, kinds);
        survey
    }

    /// The families that an access may be to. There is at most one in each realm.
    pub fn families(&self, pointer: Value, space: Space) -> Families {
        self.reached(pointer, space).into_iter().map(|object| self.objects[object].family).collect()
    }

    pub fn may_be_indirect(&self, pointer: Value, space: Space) -> bool {
        self.sources[pointer] == Source::Stray && Realm::Global.lies_in(space)
    }

    /// An object of each of those families.
    fn reached(&self, pointer: Value, space: Space) -> SmallVec<[usize; 2]> {
        match self.sources[pointer] {
            Source::Objects(objects) => objects.into_iter().flatten().map(|object| object as usize).collect(),
            Source::Stray => {
                let realms = Realm::ALL.into_iter().filter(|realm| realm.lies_in(space));
                realms.filter_map(|realm| self.sought[realm as usize].first().copied()).collect()
            }
            Source::Nowhere | Source::Descriptor => SmallVec::new(),
        }
    }

    fn add(
        &mut self,
        name: &str,
        root: Root,
        (space, realm): (Space, Realm),
        size: Option<u64>,
        address: Value,
    ) -> usize {
        let (kin, name, family) = (self.objects.len(), name.to_owned(), Family::new(realm));
        self.objects.push(Allocation {
            name,
            root,
            space,
            size,
            address,
            family,
            is_exposed: false,
            is_sought: false,
            kin,
        });
        self.sources[address] = Source::Objects(Realm::ALL.map(|other| (other == realm).then_some(kin as u32)));
        kin
    }

    /// Halves the path on its way.
    fn head(&mut self, mut object: usize) -> usize {
        while self.objects[object].kin != object {
            self.objects[object].kin = self.objects[self.objects[object].kin].kin;
            object = self.objects[object].kin;
        }
        object
    }

    fn unite(&mut self, a: usize, b: usize) {
        let (a, b) = (self.head(a), self.head(b));
        self.objects[a.max(b)].kin = a.min(b);
    }

    fn find_objects(&mut self, module: &Module, kernel: &Kernel, function: &Function, given: &[Given]) {
        let shared = |space, is_partly_unset| match space {
            Space::Local => (space, Realm::Local),
            _ => (space, if is_partly_unset { Realm::UnsetGlobal } else { Realm::Global }),
        };
        let mut params = function.params().iter().copied();
        let mut by_shadow = FxHashMap::default();
        for (index, (arg, given)) in kernel.args.iter().zip(given).enumerate() {
            let count = if let ArgKind::Numbers { count, .. } = arg.kind { count.into() } else { 1 };
            let Some(param) = params.nth(count - 1) else { break };
            let root = Root::Argument(index);
            match arg.kind {
                ArgKind::Pointer(_) if given.is_foreign => self.sources[param] = Source::Stray,
                ArgKind::Pointer(space) => {
                    let object = self.add(&arg.name, root, shared(space, given.is_partly_unset), None, param);
                    self.unite(object, *by_shadow.entry(given.first_alias).or_insert(object));
                }
                ArgKind::Aggregate { size, .. } => {
                    self.add(&arg.name, root, (Space::Private, Realm::Parameter), Some(size), param);
                }
                ArgKind::Image { .. } => {
                    self.sources[param] = Source::Descriptor;
                    self.images.insert(param, index);
                }
                ArgKind::Numbers { .. } | ArgKind::Sampler => {}
            }
        }
        for (value, inst) in &function.insts {
            match inst.op {
                Op::SlotAddr(slot) => {
                    let data = &function.slots[slot];
                    self.add(&data.name, Root::Slot(slot), (Space::Private, Realm::Private), Some(data.size), value);
                }
                Op::GlobalAddr(id) => {
                    let global = &module.globals[id];
                    self.add(&global.name, Root::Global(id), shared(global.space, false), Some(global.size), value);
                }
                Op::Const(1..) if inst.ty.is_ptr() => self.sources[value] = Source::Stray,
                _ => {}
            }
        }
    }

    fn follow_pointers(&mut self, flat: &Flat) {
        let (function, mut flows) = (&flat.function, Vec::new());
        for &step in &flat.steps {
            match step {
                Step::Pass { from, to } => flows.extend(function.ty(to).is_ptr().then_some((from, to))),
                Step::Instruction(value) if !function.ty(value).is_ptr() => {}
                Step::Instruction(value) => match (function.op(value), function.args(value)) {
                    (Op::Offset { .. } | Op::Member { .. }, &[from, ..]) => flows.push((from, value)),
                    (Op::Select, &[_, a, b]) => flows.extend([(a, value), (b, value)]),
                    (Op::Convert(Convert::Bitcast), &[number]) if let Some(from) = ancestor(function, number, 8) => {
                        self.ancestors.insert(value, from);
                        flows.push((from, value));
                    }
                    _ if Mark::of(function, value).is_some() => {}
                    _ => self.sources[value] = Source::Stray,
                },
            }
        }
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for &(from, to) in &flows {
                let merged = self.merge(self.sources[to], self.sources[from]);
                has_changed |= std::mem::replace(&mut self.sources[to], merged) != merged;
            }
        }
        for (from, to) in flows {
            if self.sources[to] == Source::Stray {
                self.expose(from);
            }
        }
    }

    fn merge(&mut self, a: Source, b: Source) -> Source {
        match (a, b) {
            (Source::Nowhere, only) | (only, Source::Nowhere) => only,
            (Source::Objects(a), Source::Objects(b)) => {
                let pairs = a.into_iter().zip(b).filter_map(|(a, b)| a.zip(b));
                pairs.for_each(|(a, b)| self.unite(a as usize, b as usize));
                Source::Objects(std::array::from_fn(|realm| a[realm].or(b[realm])))
            }
            (Source::Descriptor, Source::Descriptor) => Source::Descriptor,
            _ => Source::Stray,
        }
    }

    fn expose(&mut self, pointer: Value) {
        if let Source::Objects(objects) = self.sources[pointer] {
            objects.into_iter().flatten().for_each(|object| self.objects[object as usize].is_exposed = true);
        }
    }

    fn find_exposed(&mut self, module: &Module, function: &Function, given: &[Given]) {
        for value in function.placed() {
            match (function.op(value), function.args(value)) {
                (Op::Store(_), &[_, pointer]) | (Op::Convert(Convert::Bitcast), &[pointer]) => self.expose(pointer),
                _ => {}
            }
        }
        let relocations = module.globals.values().flat_map(|global| &global.relocations);
        let in_initialisers: FxHashSet<_> = relocations.map(|relocation| relocation.target).collect();
        for index in 0..self.objects.len() {
            let (head, Allocation { root, space, is_exposed, .. }) = (self.head(index), &self.objects[index]);
            self.objects[head].is_exposed |= *is_exposed
                || match *root {
                    Root::Argument(arg) => given[arg].is_exposed,
                    // Another kernel may have stored a variable's address.
                    Root::Global(id) => *space == Space::Global || in_initialisers.contains(&id),
                    Root::Slot(_) => false,
                };
        }
        for index in 0..self.objects.len() {
            let head = self.head(index);
            self.objects[index].is_exposed = self.objects[head].is_exposed;
        }
    }

    /// Makes one family of all that a stray pointer can reach in a realm.
    fn seek(&mut self, realm: Realm) {
        let is_sought = |object: &Allocation| object.is_exposed && object.family.realm == realm;
        let sought: Vec<_> = (0..self.objects.len()).filter(|&index| is_sought(&self.objects[index])).collect();
        for &object in &sought {
            self.objects[object].is_sought = true;
            self.unite(object, sought[0]);
        }
        self.sought[realm as usize] = sought;
    }

    fn choose_shadows(&mut self, given: &[Given], kinds: Kinds) {
        let heads: Vec<_> = (0..self.objects.len()).map(|index| self.head(index)).collect();
        for (index, &head) in heads.iter().enumerate() {
            if let Root::Argument(arg) = self.objects[index].root {
                self.objects[head].family.note_start(given[arg].phase);
            }
        }
        // A head comes before the rest of its family.
        for (index, &head) in heads.iter().enumerate() {
            let mut family = self.objects[head].family;
            family.head = Some(head);
            family.choose_shadows(kinds);
            family.has_cells &= !self.objects[head].is_builtin();
            self.objects[index].family = family;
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

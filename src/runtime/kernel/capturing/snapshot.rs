//! Finds and copies the memory that a launch can reach: that of its arguments, what the host has declared, the
//! variables that its code names, and whatever pointers in any of those lead to.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::Arc;

use cranelift_entity::EntitySet;
use opencl_sys as cl;

use super::subject::{Operand, Subject, describe};
use crate::check::{Holder, Permissions, Shadow, Sharing};
use crate::ir::{GlobalId, Op, Space};
use crate::runtime::capture::{Access, Argument, Block, BlockKind, Image, Layout, Object, Value, words};
use crate::runtime::kernel::run::Retained;
use crate::runtime::os::Opening;
use crate::runtime::{Executable, Memory, UsmKind, limits};

pub struct Snapshot {
    pub arguments: Vec<Argument>,
    pub objects: Vec<Object>,
    pub blocks: Vec<Block>,
    /// The host may free memory that only a pointer leads to.
    pub held: Vec<Retained>,
}

/// Memory that may become a block. The subject or `held` keeps it alive.
struct Place {
    addresses: Range<usize>,
    kind: BlockKind,
    access: Access,
    shadow: Option<Arc<Shadow>>,
    held: Retained,
}

/// The places whose addresses a kernel could know, by their starts.
struct Targets(BTreeMap<usize, Place>);

impl Snapshot {
    pub fn take(subject: &Subject) -> Result<Snapshot, String> {
        let (targets, operands) = (Targets::of(subject), Vec::from_iter(subject.operands()));
        let declared = Vec::from_iter(subject.declared.iter().filter_map(|held| Some(held.extent()?.start)));
        let mut pending = declared.clone();
        pending.extend(named_variables(subject).map(|id| subject.executable.code.address_of(id)));
        let mut objects: Vec<&Arc<Memory>> = Vec::new();
        for (index, operand) in operands.iter().enumerate() {
            match operand {
                Operand::Plain(Value::Bytes(bytes)) => pending.extend(words(0, bytes).map(|(_, word)| word)),
                Operand::Plain(_) => {}
                Operand::Object(object) if objects.iter().any(|known| Arc::ptr_eq(known, object)) => {}
                Operand::Object(object) => objects.push(object),
                Operand::Address(address) if targets.find(*address).is_some() => pending.push(*address),
                Operand::Address(_) => {
                    let argument = describe(subject.declaration(), index);
                    return Err(format!("{argument} points to the host's own memory, whose size is not known"));
                }
            }
        }
        let is_inside = |object: &Memory| {
            targets.find(object.address()).is_some_and(|place| object.address() + object.size() <= place.addresses.end)
        };
        pending.extend(objects.iter().filter(|object| is_inside(object)).map(|object| object.address()));
        let loose = merge(objects.iter().copied().filter(|object| !is_inside(object)).collect());

        let (mut blocks, mut held) = (BTreeMap::new(), Vec::new());
        let mut places = Vec::from_iter(loose.iter().chain(pending.iter().filter_map(|&word| targets.find(word))));
        while let Some(place) = places.pop() {
            if blocks.contains_key(&place.addresses.start) {
                continue;
            }
            let is_of_kind = |kind: &UsmKind| kind_of(kind.sharing()) == place.kind;
            let is_declared = declared.iter().any(|address| place.addresses.contains(address))
                || subject.indirect.iter().any(is_of_kind);
            let block = place.copy(is_declared)?;
            places.extend(targets.pointed_to_by(&block));
            held.push(place.held.clone());
            blocks.insert(block.address, block);
        }
        let blocks = Vec::from_iter(blocks.into_values());
        if blocks.windows(2).any(|pair| pair[0].address + pair[0].size() > pair[1].address) {
            return Err("one of its buffers overlaps memory of another kind".into());
        }

        let locate = |address: usize| {
            let block = blocks.partition_point(|block| block.address <= address) - 1;
            (block, address - blocks[block].address)
        };
        let arguments = operands.into_iter().zip(&subject.declaration().args).map(|(operand, parameter)| {
            let mut layout = Layout::named(&parameter.type_name);
            let value = match operand {
                Operand::Plain(value) => value,
                Operand::Object(object) => {
                    layout = image_of(object).map_or(layout, |image| Layout::of_image(&image));
                    Value::Object(objects.iter().take_while(|known| !Arc::ptr_eq(known, object)).count())
                }
                Operand::Address(address) => {
                    let (block, offset) = locate(address);
                    Value::Pointer { block, offset }
                }
            };
            Argument { name: parameter.name.clone(), is_const: parameter.is_const, layout, value }
        });
        let arguments = arguments.collect();
        let objects = objects.iter().map(|object| {
            let (block, offset) = locate(object.address());
            let is_read_only = object.flags.has(cl::CL_MEM_READ_ONLY) || object.flags.is_immutable();
            let access = access_of(is_read_only, object.flags.has(cl::CL_MEM_WRITE_ONLY));
            Object { block, offset, size: object.size(), access, image: image_of(object) }
        });
        Ok(Snapshot { arguments, objects: objects.collect(), blocks, held })
    }
}

/// # Safety
/// The addresses must be those of memory that is alive.
pub unsafe fn read(addresses: Range<usize>) -> Result<Vec<u8>, String> {
    let (mut bytes, size, _opening) = (Vec::new(), addresses.len(), Opening::of(&addresses));
    bytes.try_reserve_exact(size).map_err(|_| format!("there is no room for a copy of {size} bytes"))?;
    // SAFETY: the caller's promise, and the vector has the room.
    unsafe {
        std::ptr::copy_nonoverlapping(addresses.start as *const u8, bytes.as_mut_ptr(), size);
        bytes.set_len(size);
    }
    Ok(bytes)
}

impl Place {
    fn copy(&self, is_declared: bool) -> Result<Block, String> {
        Ok(Block {
            kind: self.kind.clone(),
            address: self.addresses.start,
            access: self.access,
            is_declared,
            // SAFETY: the memory of a place is alive.
            before: unsafe { read(self.addresses.clone()) }?.into(),
            unset: self.shadow.as_ref().and_then(|shadow| shadow.save_unset(self.addresses.clone())).map(Into::into),
            after: None,
        })
    }

    /// For SVM, USM and a buffer with a device address.
    fn of(held: Retained) -> Option<Place> {
        let (kind, shadow) = match (&held, held.holder()?) {
            (Retained::Svm(allocation), Holder::Svm(_, sharing)) => (kind_of(sharing), allocation.shadow.clone()),
            (Retained::Buffer(buffer), _) if buffer.has_device_address() && buffer.parent().is_none() => {
                (BlockKind::Addressed, buffer.target().map(|target| target.shadow))
            }
            _ => return None,
        };
        let Permissions { is_read_only, is_write_only, .. } =
            shadow.as_ref().map(|shadow| shadow.permissions().clone()).unwrap_or_default();
        Some(Place { addresses: held.extent()?, kind, access: access_of(is_read_only, is_write_only), shadow, held })
    }
}

impl Targets {
    fn of(Subject { context, executable, held, declared, .. }: &Subject) -> Targets {
        let addressed = context.addressed.all().into_iter().map(Retained::Buffer);
        let shared = context.svm.all().into_iter().map(Retained::Svm);
        let known = addressed.chain(held.iter().chain(declared).cloned()).chain(shared).filter_map(Place::of);
        Targets(known.chain(variables(executable)).map(|place| (place.addresses.start, place)).collect())
    }

    /// The address just behind a place still belongs to it.
    fn find(&self, address: usize) -> Option<&Place> {
        self.0.range(..=address).next_back().map(|(_, place)| place).filter(|place| address <= place.addresses.end)
    }

    fn pointed_to_by(&self, block: &Block) -> Vec<&Place> {
        let (Some(first), Some(last)) = (self.0.values().next(), self.0.values().next_back()) else {
            return Vec::new();
        };
        let is_near = |word| (first.addresses.start..=last.addresses.end).contains(&word);
        let near = words(block.address, &block.before).filter(|&(at, word)| is_near(word) && !block.is_unset(at));
        near.filter_map(|(_, word)| self.find(word)).collect()
    }
}

/// Constants are among them, since a variable may point to one.
fn variables(Executable { code, .. }: &Executable) -> impl Iterator<Item = Place> {
    let mut ranks = HashMap::new();
    let globals = code.module().globals.iter().filter(|(_, global)| global.space != Space::Local && global.size > 0);
    globals.map(move |(id, global)| {
        let rank = *ranks.entry(&global.name).and_modify(|rank| *rank += 1).or_insert(0);
        let addresses = code.address_of(id)..code.address_of(id) + global.size as usize;
        let has_first_value = global.space != Space::Global || {
            let mut first = global.bytes.clone();
            first.resize(addresses.len(), 0);
            for relocation in &global.relocations {
                let pointer = code.address_of(relocation.target).wrapping_add(relocation.addend as usize);
                first[relocation.offset as usize..][..8].copy_from_slice(&pointer.to_ne_bytes());
            }
            // SAFETY: the executable owns the variable.
            unsafe { read(addresses.clone()) }.is_ok_and(|now| now == first)
        };
        let kind = BlockKind::Variable { name: global.name.clone(), rank, has_first_value, layout: Layout::BYTE };
        Place { addresses, kind, access: Access::ReadWrite, shadow: None, held: Retained::Nothing }
    })
}

/// Those that the kernel's code can write, directly or through the initial value of another, or that its children can.
fn named_variables(Subject { executable, kernel, .. }: &Subject) -> impl Iterator<Item = GlobalId> {
    let module = executable.code.module();
    let (mut functions, mut named) = (EntitySet::new(), EntitySet::new());
    let mut unvisited = vec![module.kernels[*kernel].function];
    while let Some(function) = unvisited.pop() {
        for inst in module.functions[function].insts.values() {
            match inst.op {
                Op::Call(callee) if functions.insert(callee) => unvisited.push(callee),
                Op::GlobalAddr(global) => _ = named.insert(global),
                _ => {}
            }
        }
    }
    let may_enqueue = executable.pace_model(*kernel).makes_requests();
    let chosen = module.globals.iter().filter(move |&(id, global)| {
        let may_matter =
            global.space == Space::Global || global.space != Space::Local && !global.relocations.is_empty();
        may_matter && (may_enqueue || named.contains(id))
    });
    chosen.map(|(id, _)| id)
}

/// Objects that overlap share a place.
fn merge(mut objects: Vec<&Arc<Memory>>) -> Vec<Place> {
    fn root(object: &Memory) -> &Memory {
        object.parent().map_or(object, |parent| root(parent))
    }
    objects.sort_by_key(|object| object.address());
    let mut places: Vec<(Place, &Memory)> = Vec::new();
    for object in objects {
        let addresses = object.address()..object.address() + object.size();
        match places.last_mut().filter(|(last, _)| addresses.start < last.addresses.end) {
            Some((last, first)) => {
                last.addresses.end = last.addresses.end.max(addresses.end);
                let is_buffer = std::ptr::eq(root(first), root(object))
                    && last.kind != BlockKind::Host
                    && last.addresses.start.is_multiple_of(limits::ALIGNMENT);
                last.kind = if is_buffer { BlockKind::Buffer } else { BlockKind::Host };
            }
            None => {
                let kind = match object.image {
                    Some(image) if image.kind != cl::CL_MEM_OBJECT_IMAGE1D_BUFFER => BlockKind::Image,
                    _ if addresses.start.is_multiple_of(limits::ALIGNMENT) => BlockKind::Buffer,
                    _ => BlockKind::Host,
                };
                let (shadow, held) = (object.target().map(|target| target.shadow), Retained::Nothing);
                places.push((Place { addresses, kind, access: Access::ReadWrite, shadow, held }, object));
            }
        }
    }
    places.into_iter().map(|(place, _)| place).collect()
}

fn kind_of(sharing: Sharing) -> BlockKind {
    match sharing {
        Sharing::Coarse => BlockKind::CoarseSvm,
        Sharing::Fine => BlockKind::FineSvm,
        Sharing::Atomic => BlockKind::AtomicSvm,
        Sharing::HostUsm => BlockKind::HostUsm,
        Sharing::SharedUsm => BlockKind::SharedUsm,
        Sharing::DeviceUsm => BlockKind::DeviceUsm,
        Sharing::Addressed => BlockKind::Addressed,
    }
}

fn access_of(is_read_only: bool, is_write_only: bool) -> Access {
    match (is_read_only, is_write_only) {
        (true, _) => Access::ReadOnly,
        (_, true) => Access::WriteOnly,
        _ => Access::ReadWrite,
    }
}

fn image_of(object: &Memory) -> Option<Image> {
    let crate::runtime::Image { format, kind, size, row_pitch, slice_pitch, .. } = object.image?;
    Some(Image { kind, order: format.order, data_type: format.data_type, size, row_pitch, slice_pitch })
}

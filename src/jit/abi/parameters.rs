//! The block of bytes through which a launch passes its sizes and arguments to the code.

use std::mem::offset_of;

use crate::builtins::image::Descriptor;
use crate::ir::{ArgKind, Emit, Input, Kernel, Space, Type, Value};

/// A 64-bit field at the start of the block. Some have one for each axis.
#[derive(Clone, Copy)]
pub enum Field {
    Global(u8),
    Local(u8),
    Offset(u8),
    Groups(u8),
    Tasks(u8),
    /// How many items a task covers, where tasks are not groups.
    Tile(u8),
    /// Where the private frames start in scratch memory.
    Frames,
    /// Where the local arguments start in scratch memory, and where they end.
    LocalStart,
    LocalEnd,
}

const FIELDS: u32 = 21;

impl Field {
    fn offset(self) -> u32 {
        let index = match self {
            Field::Global(axis) => axis,
            Field::Local(axis) => 3 + axis,
            Field::Offset(axis) => 6 + axis,
            Field::Groups(axis) => 9 + axis,
            Field::Tasks(axis) => 12 + axis,
            Field::Tile(axis) => 15 + axis,
            Field::Frames => 18,
            Field::LocalStart => 19,
            Field::LocalEnd => 20,
        };
        8 * u32::from(index)
    }

    pub fn read(self, e: &mut impl Emit) -> Value {
        e.input(Input::Parameter(self.offset()), Type::I64)
    }

    pub fn write(self, block: &mut [u8], value: u64) {
        put(block, self.offset(), &value.to_ne_bytes());
    }
}

pub fn put(block: &mut [u8], offset: u32, bytes: &[u8]) {
    block[offset as usize..][..bytes.len()].copy_from_slice(bytes);
}

#[derive(Clone, Copy, Debug)]
pub enum Passing {
    /// Its bytes lie in the block.
    InPlace,
    Address,
    /// The block says where it lies in scratch memory.
    ScratchOffset,
}

pub struct Layout {
    /// Each argument's offset. After the kernel's own comes one more for each: the texels, if it is an image.
    pub arguments: Vec<(u32, Passing)>,
    /// Where guards find how far an access to local memory may go, as an `I32`.
    pub local_reach: u32,
    pub bytes: u32,
}

impl Layout {
    pub fn new(kernel: &Kernel) -> Layout {
        let mut bytes = 8 * FIELDS;
        let mut place = |kind: ArgKind| {
            let (size, passing) = match kind {
                ArgKind::Pointer(Space::Local) => (8, Passing::ScratchOffset),
                ArgKind::Pointer(_) => (8, Passing::Address),
                ArgKind::Image { .. } => (size_of::<Descriptor>() as u64, Passing::InPlace),
                _ => (kind.value_size().unwrap_or(4), Passing::InPlace),
            };
            if let ArgKind::Aggregate { align: 16.., .. } = kind {
                // Guards may look at the address of a vector in it.
                bytes = bytes.saturating_add(bytes % 16);
            }
            let offset = bytes;
            bytes = bytes.saturating_add(u32::try_from(size.next_multiple_of(8)).unwrap_or(u32::MAX));
            (offset, passing)
        };
        let mut arguments: Vec<_> = kernel.args.iter().map(|arg| place(arg.kind)).collect();
        let texels = |&(offset, _): &(u32, Passing)| {
            (offset.saturating_add(offset_of!(Descriptor, data) as u32), Passing::Address)
        };
        arguments.extend(arguments.iter().map(texels).collect::<Vec<_>>());
        Layout { arguments, local_reach: bytes, bytes: bytes.saturating_add(8) }
    }
}

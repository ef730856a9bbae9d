//! All the memory of a replay: its blocks, the objects in them, and the pointers between them.

use std::borrow::Cow;
use std::ptr::from_ref;

use cranecl::runtime::capture::{self, BlockKind, Capture, Relocation, Value, words};
use opencl_sys as cl;

use super::blocks::{Storage, flags_of, is_svm, is_usm};
use super::{Host, Outputs};
use crate::Result;
use crate::client::{Handle, Object, call, create};

pub struct Memory<'a> {
    host: &'a Host,
    capture: &'a Capture,
    /// They lie in the blocks, and so go first.
    objects: Vec<Window>,
    blocks: Vec<Storage<'a>>,
    relocation: Relocation,
}

/// What an object needs besides that of its block.
#[derive(Default)]
struct Window {
    image: Option<Object>,
    buffer: Option<Object>,
}

impl<'a> Memory<'a> {
    pub fn new(host: &'a Host, capture: &'a Capture, program: &Object) -> Result<Memory<'a>> {
        let mut blocks = Vec::new();
        for (index, block) in capture.blocks.iter().enumerate() {
            let sole = sole_object(capture, index);
            let image = sole.and_then(|object| object.image).filter(|_| block.kind == BlockKind::Image);
            blocks.push(Storage::new(host, block, sole.map_or(block.access, |object| object.access), image, program)?);
        }
        let moves = |is_placed: bool| {
            let fixed = blocks.iter().filter(|own| own.block.has_fixed_address() && (own.address != 0) == is_placed);
            Relocation::new(fixed.map(|own| [own.block.address, own.block.size(), own.address]))
        };
        let (relocation, unplaced) = (moves(true), moves(false));
        if !unplaced.is_empty() && points_into(capture, &unplaced) {
            return Err("its memory points to a variable of the program, whose address is not known there".into());
        }
        for storage @ Storage { block, .. } in &blocks {
            let mut bytes = Cow::from(&*block.before);
            if !relocation.is_empty() {
                relocation.apply(block.address, bytes.to_mut(), |offset, _| !block.is_unset(offset));
            }
            storage.write(&bytes)?;
        }
        let mut memory = Memory { host, capture, objects: Vec::new(), blocks, relocation };
        memory.objects = capture.objects.iter().map(|object| memory.window(object)).collect::<Result<_>>()?;
        Ok(memory)
    }

    fn window(&self, &capture::Object { block, offset, size, access, image }: &capture::Object) -> Result<Window> {
        let (host, storage, flags) = (self.host, &self.blocks[block], flags_of(access));
        let buffer = match &storage.object {
            Some(_) if storage.kind == BlockKind::Image => return Ok(Window::default()),
            Some(_) if sole_object(self.capture, block).is_some() => None,
            Some(whole) => {
                let (kind, region) = (cl::CL_BUFFER_CREATE_TYPE_REGION, cl::cl_buffer_region { origin: offset, size });
                let region = from_ref(&region).cast();
                // SAFETY: the region is of this kind.
                Some(unsafe {
                    create!(host.table, clCreateSubBuffer(whole.handle, flags, kind, region), clReleaseMemObject)
                }?)
            }
            None => Some(host.buffer(flags, size, storage.address + offset)?),
        };
        let image = image.map(|image| host.image(&image, flags, buffer.as_ref().or(storage.object.as_ref())));
        Ok(Window { image: image.transpose()?, buffer })
    }

    pub fn object(&self, index: usize) -> Handle {
        let (Window { image, buffer }, storage) =
            (&self.objects[index], &self.blocks[self.capture.objects[index].block]);
        image.as_ref().or(buffer.as_ref()).or(storage.object.as_ref()).expect("it has been made").handle
    }

    /// With the kind that the block has on this device.
    pub fn address_of(&self, block: usize) -> Option<(&BlockKind, usize)> {
        Some((&self.blocks[block].kind, self.blocks[block].address)).filter(|&(_, address)| address != 0)
    }

    /// For the bytes of an argument.
    pub fn relocated(&self, bytes: &[u8]) -> Vec<u8> {
        let mut bytes = bytes.to_vec();
        self.relocation.apply(0, &mut bytes, |_, _| true);
        bytes
    }

    /// CraneCL hears of what the application had declared, so that its checks find the same. Others hear of all.
    pub fn declare(&self, kernel: &Object) -> Result<()> {
        let lists = [
            (cl::CL_KERNEL_EXEC_INFO_SVM_PTRS, is_svm as fn(&BlockKind) -> bool),
            (cl::CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL, is_usm),
            (cl::CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT, |kind| *kind == BlockKind::Addressed),
        ];
        for (name, takes) in lists {
            let declared = self.blocks.iter().filter(|own| own.block.is_declared || self.host.foreign.is_some());
            let list = Vec::from_iter(declared.filter(|own| takes(&own.kind)).map(|own| own.address));
            if !list.is_empty() {
                let (size, list) = (size_of_val(&list[..]), list.as_ptr().cast());
                // SAFETY: the list has this size.
                unsafe { call!(self.host.table, clSetKernelExecInfo(kernel.handle, name, size, list)) }?;
            }
        }
        Ok(())
    }

    pub fn outputs(&self) -> Result<Outputs> {
        let mut outputs = self.blocks.iter().map(Storage::read).collect::<Result<Outputs>>()?;
        // A device may work on a copy of the host's memory.
        for (object, window) in self.capture.objects.iter().zip(&self.objects) {
            let is_borrowed =
                self.blocks[object.block].kind == BlockKind::Host && object.access != capture::Access::ReadOnly;
            if let (true, Some(buffer), Some(bytes)) = (is_borrowed, &window.buffer, &mut outputs[object.block]) {
                self.host.read_buffer(buffer, &mut bytes[object.offset..][..object.size])?;
            }
        }
        let back = self.relocation.reversed();
        for (block, bytes) in self.capture.blocks.iter().zip(&mut outputs) {
            // A word that the capture has too only looks like one of the new addresses.
            let is_new = |offset, word: usize| block.output()[offset..][..8] != word.to_le_bytes();
            bytes.iter_mut().for_each(|bytes| back.apply(block.address, bytes, is_new));
        }
        Ok(outputs)
    }
}

/// The object that is all of a block, if that has no other.
fn sole_object(capture: &Capture, block: usize) -> Option<&capture::Object> {
    let mut objects = capture.objects.iter().filter(|object| object.block == block);
    objects.next().filter(|first| first.size == capture.blocks[block].size() && objects.next().is_none())
}

/// Whether an argument, or memory that a host sets, holds a pointer to one of these blocks.
fn points_into(capture: &Capture, blocks: &Relocation) -> bool {
    let values = capture.arguments.iter().filter_map(|argument| match &argument.value {
        Value::Bytes(bytes) => Some((0, bytes)),
        _ => None,
    });
    let set =
        capture.blocks.iter().filter(|block| !matches!(block.kind, BlockKind::Variable { has_first_value: true, .. }));
    let mut all = values.chain(set.map(|block| (block.address, &block.before)));
    all.any(|(address, bytes)| words(address, bytes).any(|(_, word)| blocks.of(word).is_some()))
}

//! Machine code in memory, as a back end hands it over.

use std::ops::Range;

use super::image::{Image, Relocation};
use crate::debug::{CodeOwner, MachineFunction};
use crate::ir::Span;
use crate::jit::abi::Entry;

pub struct Code {
    pub entry: Entry,
    /// The addresses of all its instructions and constants.
    pub extent: Range<usize>,
    /// `None` if it has absolute addresses that no relocation describes.
    pub relocations: Option<Vec<Relocation>>,
    /// Each function's name and addresses. Its constants may follow its instructions.
    pub functions: Vec<(String, Range<usize>)>,
    /// Where the instructions of each source position start, ascending.
    pub lines: Vec<(usize, Span)>,
    /// The frames of all functions together.
    pub stack_bytes: usize,
    /// The assembly text, if it was asked for.
    pub listing: String,
    /// Frees the memory when the last copy is dropped.
    pub memory: CodeOwner,
}

impl Code {
    /// # Safety
    /// `memory` must keep the linked bytes of the image executable at `start`, and a back end must have made them.
    pub unsafe fn placed(image: Image, start: usize, memory: CodeOwner) -> Code {
        let Image { bytes, relocations, mut functions, mut lines, stack_bytes } = image;
        functions.iter_mut().for_each(|(_, at)| *at = at.start + start..at.end + start);
        lines.iter_mut().for_each(|(at, _)| *at += start);
        // SAFETY: the last function takes the four parameters of an entry, in the platform's calling convention.
        let entry = unsafe { std::mem::transmute::<usize, Entry>(functions[functions.len() - 1].1.start) };
        let (extent, relocations) = (start..start + bytes.len(), Some(relocations));
        Code { entry, extent, relocations, functions, lines, stack_bytes, listing: String::new(), memory }
    }

    /// `globals` is the address that it has been linked with.
    pub fn image(&self, globals: usize) -> Option<Image> {
        let start = self.extent.start;
        let mut image = Image {
            relocations: self.relocations.clone()?,
            // SAFETY: `memory` keeps the extent readable, and nothing writes to it.
            bytes: unsafe { std::slice::from_raw_parts(start as *const u8, self.extent.len()) }.to_vec(),
            functions: self
                .functions
                .iter()
                .map(|(name, at)| (name.clone(), at.start - start..at.end - start))
                .collect(),
            lines: self.lines.iter().map(|&(at, span)| (at - start, span)).collect(),
            stack_bytes: self.stack_bytes,
        };
        image.unlink(globals);
        Some(image)
    }

    pub fn locate(&self, address: usize) -> Option<Span> {
        let (_, function) = self.functions.iter().find(|(_, addresses)| addresses.contains(&address))?;
        let before = &self.lines[..self.lines.partition_point(|&(start, _)| start <= address)];
        let known =
            before.iter().rev().take_while(|(start, _)| function.contains(start)).find(|(_, span)| span.line != 0);
        Some(known.map(|&(_, span)| span).unwrap_or_default())
    }

    pub fn machine_functions(&self) -> impl Iterator<Item = MachineFunction<'_>> {
        self.functions.iter().map(|(name, at)| {
            let [first, end] = [at.start, at.end].map(|edge| self.lines.partition_point(|&(start, _)| start < edge));
            // SAFETY: `memory` keeps the extent readable, and nothing writes to it.
            let code = unsafe { std::slice::from_raw_parts(at.start as *const u8, at.len()) };
            MachineFunction { name, address: at.start, code, lines: &self.lines[first..end] }
        })
    }
}

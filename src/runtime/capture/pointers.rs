//! Pointers inside memory and arguments.
//!
//! Types cannot tell where they are, since kernels cast. So, as for a conservative collector, any aligned word is one
//! if its value lies in a block whose address the program could know, or just behind it.
//!
//! Two small integers side by side make a word that lies near a multiple of 2³². So while launches are captured, the
//! heap keeps large allocations away from there.

use std::ops::Range;

use super::{Capture, Layout, Leaf, Scalar, Value};

/// The size of the integers that are never taken for the lower half of a pointer into a large allocation.
const SMALL_INTEGERS: usize = 1 << 27;

/// Whether a small integer, positive or negative, is the lower half of any of these addresses.
pub fn resemble_integers(addresses: &Range<usize>) -> bool {
    addresses.start.saturating_sub(SMALL_INTEGERS) >> 32 != addresses.end.saturating_add(SMALL_INTEGERS) >> 32
}

/// The aligned words in bytes that lie at `address`, each with its offset.
pub fn words(address: usize, bytes: &[u8]) -> impl Iterator<Item = (usize, usize)> {
    let first = (address.wrapping_neg() % 8).min(bytes.len());
    (first..).step_by(8).zip(bytes[first..].as_chunks().0.iter().map(|&word| usize::from_le_bytes(word)))
}

/// Where blocks have moved: the old address, the size and the new address of each, in the order of the old.
pub struct Relocation(Vec<[usize; 3]>);

impl Relocation {
    pub fn new(moves: impl IntoIterator<Item = [usize; 3]>) -> Relocation {
        let mut moves = Vec::from_iter(moves);
        moves.sort_unstable();
        Relocation(moves)
    }

    pub fn reversed(&self) -> Relocation {
        Relocation::new(self.0.iter().map(|&[from, size, to]| [to, size, from]))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn of(&self, pointer: usize) -> Option<usize> {
        let [from, size, to] = *self.0[..self.0.partition_point(|&[from, ..]| from <= pointer)].last()?;
        (pointer - from <= size).then(|| to + (pointer - from))
    }

    /// Moves the pointers in bytes that were captured at `address`. `may_point` gets a word's offset and value.
    pub fn apply(&self, address: usize, bytes: &mut [u8], may_point: impl Fn(usize, usize) -> bool) {
        if self.is_empty() {
            return;
        }
        let moved = words(address, bytes)
            .filter_map(|(offset, word)| Some((offset, self.of(word).filter(|_| may_point(offset, word))?)));
        for (offset, pointer) in Vec::from_iter(moved) {
            bytes[offset..offset + 8].copy_from_slice(&pointer.to_le_bytes());
        }
    }
}

impl Capture {
    /// The name of something that has the type of a pointer, and leads to memory which the capture does not hold.
    pub fn stray_pointer(&self) -> Option<String> {
        let fixed = self.blocks.iter().filter(|block| block.has_fixed_address());
        let held = Relocation::new(fixed.map(|block| [block.address, block.size(), block.address]));
        let search = |layout: &Layout, bytes: &[u8], is_set: &dyn Fn(usize) -> bool| {
            let size = Some(layout.size()).filter(|&size| size > 0 && layout.has_pointers())?;
            let is_pointer = |offset| {
                matches!(layout.locate(offset % size, None), Some(Leaf { scalar: Scalar::Pointer, skipped: 0 }))
            };
            let mut strays = words(0, bytes).filter(|&(_, word)| word != 0 && held.of(word).is_none());
            let (offset, _) = strays.find(|&(offset, _)| is_set(offset) && is_pointer(offset))?;
            let mut path = if bytes.len() > size { format!("[{}]", offset / size) } else { String::new() };
            layout.locate(offset % size, Some(&mut path));
            Some(path)
        };
        let in_argument = self.arguments.iter().find_map(|argument| match &argument.value {
            Value::Bytes(bytes) => Some(argument.name.clone() + &search(&argument.layout, bytes, &|_| true)?),
            _ => None,
        });
        in_argument.or_else(|| {
            self.blocks.iter().enumerate().find_map(|(index, block)| {
                self.views(index).into_iter().find_map(|view| {
                    let is_set = |offset| !block.is_unset(view.offsets.start + offset);
                    Some(view.name.to_owned() + &search(view.layout, &block.before[view.offsets.clone()], &is_set)?)
                })
            })
        })
    }
}

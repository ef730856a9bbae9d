//! Machine code apart from any address, which another process can load.
//!
//! Jumps, calls and constants are relative. The only absolute addresses are 8-byte words that a [`Relocation`] names.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::ir::{HostFn, Span};

/// What an absolute address is counted from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Symbol {
    /// The memory of the program's global objects.
    Globals,
    /// A fixed place in this library. Its functions lie equally far from there in every process.
    Driver,
}

impl Symbol {
    pub const ALL: [Symbol; 2] = [Symbol::Globals, Symbol::Driver];

    pub fn address(self, globals: usize) -> usize {
        static DRIVER: u8 = 0;
        if self == Symbol::Globals { globals } else { (&raw const DRIVER) as usize }
    }

    /// How far a function lies from [`Symbol::Driver`].
    pub fn distance_to(host: &HostFn) -> u64 {
        (host.call as usize).wrapping_sub(Symbol::Driver.address(0)) as u64
    }
}

/// The offset of a word, and the symbol whose address is added to it.
pub type Relocation = (usize, Symbol);

/// Its fields are those of [`Code`](super::code::Code), with offsets for addresses.
#[derive(Serialize, Deserialize)]
pub struct Image {
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
    pub functions: Vec<(String, Range<usize>)>,
    pub lines: Vec<(usize, Span)>,
    pub stack_bytes: usize,
}

impl Image {
    /// Instructions may rely on this alignment of the first byte.
    pub const ALIGNMENT: usize = 64;

    pub fn link(&mut self, globals: usize) {
        self.adjust(globals, usize::wrapping_add);
    }

    pub fn unlink(&mut self, globals: usize) {
        self.adjust(globals, usize::wrapping_sub);
    }

    fn adjust(&mut self, globals: usize, combine: fn(usize, usize) -> usize) {
        for &(offset, symbol) in &self.relocations {
            let word = self.bytes[offset..].first_chunk_mut().expect("a relocation lies inside the code");
            *word = combine(usize::from_ne_bytes(*word), symbol.address(globals)).to_ne_bytes();
        }
    }
}

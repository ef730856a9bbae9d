//! Where the frame of a proxy function keeps what the debugger looks at.

use crate::ir::debug::{DebugUnit, Storage, Subprogram};

pub const WORD: u64 = 8;

/// Offsets count up from the frame's lowest address, where the result lies, or a pointer to it.
pub struct FrameLayout {
    /// By variable, of its value or of a pointer to it.
    pub offsets: Vec<u64>,
    pub bytes: u64,
}

impl FrameLayout {
    pub fn of(unit: &DebugUnit, subprogram: &Subprogram) -> FrameLayout {
        let returned = subprogram.result.filter(|_| subprogram.result_place.is_none());
        let mut end = returned.map_or(0, |ty| unit.size_of(ty)).max(2 * WORD);
        let offsets = subprogram.variables.iter().map(|variable| {
            let start = end;
            end += match variable.storage {
                Storage::Nowhere => 0,
                Storage::Variables(_) | Storage::Fixed(_) => unit.size_of(variable.ty).next_multiple_of(WORD),
                Storage::Memory(_) => WORD,
            };
            start
        });
        FrameLayout { offsets: offsets.collect(), bytes: end.next_multiple_of(2 * WORD) }
    }
}

/// A scalar in a frame.
#[derive(Clone, Copy)]
pub struct Field {
    pub offset: u64,
    pub bytes: u32,
}

impl Field {
    pub fn to_bits(self) -> u64 {
        self.offset << 8 | u64::from(self.bytes)
    }

    pub fn from_bits(bits: u64) -> Field {
        Field { offset: bits >> 8, bytes: u32::from(bits as u8) }
    }

    /// The offset of the word that has it.
    pub fn word(self) -> u64 {
        self.offset - self.offset % WORD
    }

    pub fn read(self, word: u64) -> u64 {
        (word & self.mask()) >> self.shift()
    }

    pub fn written(self, word: u64, bits: u64) -> u64 {
        word & !self.mask() | bits << self.shift() & self.mask()
    }

    fn shift(self) -> u64 {
        8 * (self.offset % WORD)
    }

    fn mask(self) -> u64 {
        u64::MAX >> (64 - 8 * self.bytes) << self.shift()
    }
}

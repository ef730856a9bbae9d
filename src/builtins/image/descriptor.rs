//! How images and samplers are handed to a kernel.

use super::format::Format;

/// The bits of a sampler, which are those of the `CLK_*` constants.
pub mod sampler {
    pub const NORMALIZED_COORDS: u32 = 1;
    pub const ADDRESS_MASK: u32 = 0xe;
    pub const ADDRESS_NONE: u32 = 0;
    pub const ADDRESS_CLAMP_TO_EDGE: u32 = 2;
    pub const ADDRESS_CLAMP: u32 = 4;
    pub const ADDRESS_REPEAT: u32 = 6;
    pub const ADDRESS_MIRRORED_REPEAT: u32 = 8;
    pub const FILTER_NEAREST: u32 = 0x10;
    pub const FILTER_LINEAR: u32 = 0x20;
}

/// What a kernel knows of an image. Sizes that its shape lacks are 1.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Descriptor {
    pub format: Format,
    /// The address of the first texel.
    pub data: u64,
    /// The bytes from one row to the next.
    pub row_pitch: u64,
    /// The bytes from one slice to the next, or from one layer of an array (a 1D array too) to the next.
    pub slice_pitch: u64,
    pub width: u32,
    pub height: u32,
    pub depth: u32,
    pub layers: u32,
}

impl Descriptor {
    /// The first bytes, which hold the format. Code is compiled for their value.
    pub const FORMAT_BYTES: usize = size_of::<Format>();

    pub fn from_bytes(bytes: &[u8]) -> Option<Descriptor> {
        // SAFETY: there are enough bytes, and any will do for a struct of integers.
        (bytes.len() == size_of::<Descriptor>())
            .then(|| unsafe { bytes.as_ptr().cast::<Descriptor>().read_unaligned() })
    }

    pub fn as_bytes(&self) -> &[u8] {
        // SAFETY: the struct is made of integers, with no padding between or after them.
        unsafe { std::slice::from_raw_parts(std::ptr::from_ref(self).cast(), size_of::<Descriptor>()) }
    }
}

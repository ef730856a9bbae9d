//! What a launch gives a kernel.

/// The work-items of a launch. Unused dimensions have size 1 and offset 0, and no size is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub dimensions: u32,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    /// It need not divide `global`: the last group of a dimension is then smaller.
    pub local: [u64; 3],
}

/// The value of one kernel argument.
#[derive(Clone, Copy, Debug)]
pub enum Argument<'a> {
    /// Numbers, an aggregate, or the four bytes of a sampler.
    Bytes(&'a [u8]),
    /// A pointer to global or constant memory, with the addresses that a kernel may reach through it: the buffer, or
    /// the whole SVM allocation. They are `None` for memory that the runtime did not allocate, and empty for null.
    Memory { address: usize, extent: Option<(usize, usize)> },
    /// This many bytes of local memory.
    Local(u64),
    /// The bytes of an image descriptor.
    Image(&'a [u8]),
}

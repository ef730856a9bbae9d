//! A kernel `k(out, in, n)` and its launch.

pub struct Case {
    pub seed: u64,
    pub source: String,
    pub global: [usize; 2],
    pub local: [usize; 2],
    pub inputs: Vec<u32>,
    pub argument: i32,
    /// The words of the output buffer.
    pub outputs: usize,
}

//! Samplers, which are a few bits that a kernel takes as an argument.

use std::sync::Arc;

use opencl_sys as cl;

use crate::builtins::image::sampler as bits;
use crate::runtime::{Context, Identity, Result, ensure, error};

const ADDRESSING_MODES: [(cl::cl_addressing_mode, u32); 5] = [
    (cl::CL_ADDRESS_NONE, bits::ADDRESS_NONE),
    (cl::CL_ADDRESS_CLAMP_TO_EDGE, bits::ADDRESS_CLAMP_TO_EDGE),
    (cl::CL_ADDRESS_CLAMP, bits::ADDRESS_CLAMP),
    (cl::CL_ADDRESS_REPEAT, bits::ADDRESS_REPEAT),
    (cl::CL_ADDRESS_MIRRORED_REPEAT, bits::ADDRESS_MIRRORED_REPEAT),
];

pub struct Sampler {
    pub identity: Identity,
    pub context: Arc<Context>,
    pub normalized: bool,
    pub addressing: cl::cl_addressing_mode,
    pub filter: cl::cl_filter_mode,
    /// As the host gave them.
    pub properties: Vec<u64>,
    /// What a kernel sees.
    pub bits: u32,
}

impl Sampler {
    /// Whether the sampler with these bits is normalized, and its addressing and filter modes.
    pub fn modes(own: u32) -> (bool, cl::cl_addressing_mode, cl::cl_filter_mode) {
        let addressing = ADDRESSING_MODES.into_iter().find(|&(_, bits)| bits == own & bits::ADDRESS_MASK);
        let filter = if own & bits::FILTER_LINEAR == 0 { cl::CL_FILTER_NEAREST } else { cl::CL_FILTER_LINEAR };
        (own & bits::NORMALIZED_COORDS != 0, addressing.map_or(cl::CL_ADDRESS_NONE, |(mode, _)| mode), filter)
    }

    pub fn new(context: Arc<Context>, modes: [u64; 3], properties: Vec<u64>) -> Result<Arc<Sampler>> {
        let [normalized, addressing, filter] = modes.map(|mode| u32::try_from(mode).unwrap_or(u32::MAX));
        ensure!(normalized <= 1, CL_INVALID_VALUE, "normalized_coords must be CL_TRUE or CL_FALSE");
        let mode = ADDRESSING_MODES.into_iter().find(|&(mode, _)| mode == addressing);
        let (_, addressing_bits) =
            mode.ok_or_else(|| error!(CL_INVALID_VALUE, "{addressing:#x} is not an addressing mode"))?;
        let filter_bits = match filter {
            cl::CL_FILTER_NEAREST => bits::FILTER_NEAREST,
            cl::CL_FILTER_LINEAR => bits::FILTER_LINEAR,
            _ => return Err(error!(CL_INVALID_VALUE, "{filter:#x} is not a filter mode")),
        };
        Ok(Arc::new(Sampler {
            identity: Identity::default(),
            context,
            normalized: normalized == 1,
            addressing,
            filter,
            properties,
            bits: (normalized * bits::NORMALIZED_COORDS) | addressing_bits | filter_bits,
        }))
    }
}

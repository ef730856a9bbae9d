//! Samplers.

use std::sync::Arc;

use opencl_sys::*;

use super::handle::Handle;
use super::pointer::{self, In, Out, Untyped};
use super::query::{self, flag, list, value};
use crate::runtime::{Context, Result, Sampler, error};

pub fn clCreateSampler(
    context: Handle<Context>,
    normalized: cl_bool,
    addressing: u32,
    filter: u32,
) -> Result<Arc<Sampler>> {
    let modes = [(normalized != CL_FALSE).into(), addressing.into(), filter.into()];
    Sampler::new(context.get("context")?, modes, Vec::new())
}

pub fn clCreateSamplerWithProperties(context: Handle<Context>, properties: In<u64>) -> Result<Arc<Sampler>> {
    const NAMES: [u32; 3] = [CL_SAMPLER_NORMALIZED_COORDS, CL_SAMPLER_ADDRESSING_MODE, CL_SAMPLER_FILTER_MODE];
    let (context, list) = (context.get("context")?, properties.terminated(2));
    let mut modes = [CL_TRUE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST].map(u64::from);
    for &[name, value] in pointer::properties(&list, CL_INVALID_VALUE)? {
        let index = NAMES.iter().position(|&known| u64::from(known) == name);
        modes[index.ok_or_else(|| error!(CL_INVALID_VALUE, "{name:#x} is not a property of samplers"))?] = value;
    }
    Sampler::new(context, modes, list)
}

pub fn clGetSamplerInfo(handle: Handle<Sampler>, name: u32, size: usize, out: Untyped, size_ret: Out<usize>) -> Result {
    let sampler = handle.get("sampler")?;
    let answer = match name {
        CL_SAMPLER_REFERENCE_COUNT => value::<cl_uint>(handle.references()),
        CL_SAMPLER_CONTEXT => value(Handle::of(&sampler.context)),
        CL_SAMPLER_NORMALIZED_COORDS => flag(sampler.normalized),
        CL_SAMPLER_ADDRESSING_MODE => value::<cl_addressing_mode>(sampler.addressing),
        CL_SAMPLER_FILTER_MODE => value::<cl_filter_mode>(sampler.filter),
        CL_SAMPLER_PROPERTIES => list::<cl_sampler_properties>(&sampler.properties),
        _ => return Err(query::unknown(name)),
    };
    answer.send(size, out, size_ret)
}

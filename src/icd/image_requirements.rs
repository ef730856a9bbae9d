//! `cl_ext_image_requirements_info`.

use opencl_sys::*;

use super::handle::Handle;
use super::image::{format_of, request};
use super::memory::checked_properties;
use super::pointer::{In, Out, Untyped};
use super::query::{self, value};
use crate::runtime::{Context, Error, Image, MemFlags, Result, check_format, error, largest_image, limits};

const LARGEST_TEXEL: usize = 16;

/// For each query of a limit, the types of image that have it, each with its place in [`Image::size`].
fn sides(name: u32) -> Option<&'static [(cl_mem_object_type, usize)]> {
    Some(match name {
        CL_IMAGE_REQUIREMENTS_MAX_WIDTH_EXT => &[
            (CL_MEM_OBJECT_IMAGE1D, 0),
            (CL_MEM_OBJECT_IMAGE1D_BUFFER, 0),
            (CL_MEM_OBJECT_IMAGE1D_ARRAY, 0),
            (CL_MEM_OBJECT_IMAGE2D, 0),
            (CL_MEM_OBJECT_IMAGE2D_ARRAY, 0),
            (CL_MEM_OBJECT_IMAGE3D, 0),
        ],
        CL_IMAGE_REQUIREMENTS_MAX_HEIGHT_EXT => {
            &[(CL_MEM_OBJECT_IMAGE2D, 1), (CL_MEM_OBJECT_IMAGE2D_ARRAY, 1), (CL_MEM_OBJECT_IMAGE3D, 1)]
        }
        CL_IMAGE_REQUIREMENTS_MAX_DEPTH_EXT => &[(CL_MEM_OBJECT_IMAGE3D, 2)],
        CL_IMAGE_REQUIREMENTS_MAX_ARRAY_SIZE_EXT => {
            &[(CL_MEM_OBJECT_IMAGE1D_ARRAY, 1), (CL_MEM_OBJECT_IMAGE2D_ARRAY, 2)]
        }
        _ => return None,
    })
}

/// A type of 0 asks for what holds for all.
fn longest_side(sides: &[(cl_mem_object_type, usize)], wanted: cl_mem_object_type) -> Result<usize> {
    let meant = sides.iter().filter(|&&(kind, _)| wanted == 0 || wanted == kind);
    let longest = meant.filter_map(|&(kind, axis)| Some(largest_image(kind).ok()?[axis])).min();
    longest.ok_or_else(|| error!(CL_INVALID_IMAGE_DESCRIPTOR, "image_type is {wanted:#x}, which has no such side"))
}

pub fn clGetImageRequirementsInfoEXT(
    context: Handle<Context>,
    properties: In<cl_mem_properties>,
    flags: cl_mem_flags,
    image_format: In<cl_image_format>,
    image_desc: In<cl_image_desc>,
    name: u32,
    size: usize,
    out: Untyped,
    size_ret: Out<usize>,
) -> Result {
    context.get("context")?;
    checked_properties(properties)?;
    MemFlags::new(flags)?;
    let (format, desc) = (image_format.read().map(format_of), image_desc.read());
    format.map(check_format).transpose()?;
    if let Some(sides) = sides(name) {
        let longest = longest_side(sides, desc.map_or(0, |desc| desc.image_type))?;
        return value(longest as cl_uint).send(size, out, size_ret);
    }
    let bytes = format.zip(desc).map(|(format, desc)| Image::required_bytes(&request(format, desc)?)).transpose();
    let bytes = bytes.map_err(|error| match error.code {
        CL_INVALID_IMAGE_SIZE => Error { code: CL_INVALID_IMAGE_DESCRIPTOR, ..error },
        CL_IMAGE_FORMAT_NOT_SUPPORTED => Error { code: CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, ..error },
        _ => error,
    })?;
    let texel = format.and_then(|format| format.texel_bytes()).unwrap_or(LARGEST_TEXEL);
    let answer = match (name, limits::image_base_alignment() as usize) {
        (CL_IMAGE_REQUIREMENTS_BASE_ADDRESS_ALIGNMENT_EXT, ..=1) => 1,
        (CL_IMAGE_REQUIREMENTS_BASE_ADDRESS_ALIGNMENT_EXT, texels) => texels * texel,
        (CL_IMAGE_REQUIREMENTS_ROW_PITCH_ALIGNMENT_EXT | CL_IMAGE_REQUIREMENTS_SLICE_PITCH_ALIGNMENT_EXT, _) => {
            limits::image_pitch_alignment() as usize * texel
        }
        (CL_IMAGE_REQUIREMENTS_SIZE_EXT, _) => {
            bytes.ok_or_else(|| error!(CL_INVALID_VALUE, "image_format or image_desc is NULL"))?
        }
        _ => return Err(query::unknown(name)),
    };
    value::<usize>(answer).send(size, out, size_ret)
}

//! The host's calls on images.

use std::ptr::{null, null_mut};

use cl_sys::*;

use super::*;
use crate::client::*;

const WORDS: [u32; 2] = [CL_R, CL_UNSIGNED_INT32];

fn desc(
    image_type: u32,
    [image_width, image_height]: [usize; 2],
    image_row_pitch: usize,
    buffer: cl_mem,
) -> cl_image_desc {
    let (image_depth, image_array_size, image_slice_pitch, num_mip_levels, num_samples) = (0, 0, 0, 0, 0);
    cl_image_desc {
        image_type,
        image_width,
        image_height,
        image_depth,
        image_array_size,
        image_row_pitch,
        image_slice_pitch,
        num_mip_levels,
        num_samples,
        buffer,
    }
}

fn image(
    context: &Context,
    flags: u64,
    format: [u32; 2],
    desc: cl_image_desc,
    host: *mut c_void,
) -> Result<Memory, cl_int> {
    let format = cl_image_format { image_channel_order: format[0], image_channel_data_type: format[1] };
    create(|code| cl!(clCreateImage(context.raw, flags, &format, &desc, host, code)))
        .map(|raw| context.adopt_memory(raw))
}

#[test]
fn each_type_is_filled_and_copied_by_its_own_coordinates() {
    let context = Context::new();
    let queue = context.queue.raw;
    for (kind, size) in [
        (CL_MEM_OBJECT_IMAGE1D, [9, 1, 1]),
        (CL_MEM_OBJECT_IMAGE1D_BUFFER, [9, 1, 1]),
        (CL_MEM_OBJECT_IMAGE1D_ARRAY, [9, 5, 1]),
        (CL_MEM_OBJECT_IMAGE2D, [9, 5, 1]),
        (CL_MEM_OBJECT_IMAGE2D_ARRAY, [9, 5, 4]),
        (CL_MEM_OBJECT_IMAGE3D, [9, 5, 4]),
    ] {
        let texels: Vec<u32> = (0..size.iter().product::<usize>() as u32).collect();
        let (origin, region) = (size.map(|side| side / 2), size.map(|side| side - side / 2));
        let is_inside = |index: usize| index % 9 >= origin[0] && index / 9 % 5 >= origin[1] && index / 45 >= origin[2];
        let corner: Vec<u32> = texels.iter().copied().filter(|&index| is_inside(index as usize)).collect();
        let (image, buffer) = (context.image(kind, WORDS, size, &texels), context.buffer(&vec![0u32; corner.len()]));
        let (origin, region) = (origin.as_ptr(), region.as_ptr());

        enqueue!(clEnqueueCopyImageToBuffer(queue, image.raw, buffer.raw, origin, region, 0)).unwrap();
        assert_eq!(buffer.read::<u32>(), corner, "{kind:#x}");
        enqueue!(clEnqueueFillImage(queue, image.raw, address(&[999u32; 4]), origin, region)).unwrap();
        let filled: Vec<u32> =
            texels.iter().map(|&index| if is_inside(index as usize) { 999 } else { index }).collect();
        assert_eq!(image.read_image::<u32>(size), filled, "{kind:#x}");
        enqueue!(clEnqueueCopyBufferToImage(queue, buffer.raw, image.raw, 0, origin, region)).unwrap();
        assert_eq!(image.read_image::<u32>(size), texels, "{kind:#x}");
        let too_far = enqueue!(clEnqueueFillImage(queue, image.raw, address(&[0u32; 4]), origin, size.as_ptr()));
        assert_eq!(too_far.err(), Some(CL_INVALID_VALUE));
    }
}

#[test]
fn pitched_rows_are_copied_used_in_place_or_shared_with_a_buffer() {
    let (context, mut rows) = (Context::new(), [1u32, 2, 0, 3, 4, 0]);
    let (buffer, host) = (context.buffer(&rows), room(&mut rows));
    for (flags, host, parent, pitch) in [
        (CL_MEM_COPY_HOST_PTR, host, null_mut(), 8),
        (CL_MEM_USE_HOST_PTR, host, null_mut(), 12),
        (0, null_mut(), buffer.raw, 12),
    ] {
        let image = image(&context, flags, WORDS, desc(CL_MEM_OBJECT_IMAGE2D, [2, 2], 12, parent), host).unwrap();
        assert_eq!(image.read_image::<u32>([2, 2, 1]), [1, 2, 3, 4]);
        let (queue, origin, region, mut row_pitch) = (context.queue.raw, [1, 1, 0], [1; 3], 0);
        let (origin, region) = (origin.as_ptr(), region.as_ptr());
        let mapped = create(|code| {
            cl!(clEnqueueMapImage(
                queue,
                image.raw,
                CL_TRUE,
                CL_MAP_READ,
                origin,
                region,
                &mut row_pitch,
                null_mut(),
                0,
                null(),
                null_mut(),
                code
            ))
        });
        // SAFETY: one texel is mapped.
        assert_eq!((unsafe { *mapped.unwrap().cast::<u32>() }, row_pitch), (4, pitch));
    }
}

#[test]
fn bad_descriptions_get_their_own_codes() {
    let context = Context::new();
    let (buffer, plane) = (context.buffer(&[0u32; 4]), CL_MEM_OBJECT_IMAGE2D);
    for (format, desc, code) in [
        ([CL_R, 7], desc(plane, [2, 2], 0, null_mut()), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR),
        ([CL_RGB, CL_UNORM_SHORT_565], desc(plane, [2, 2], 0, null_mut()), CL_IMAGE_FORMAT_NOT_SUPPORTED),
        (WORDS, desc(plane, [0, 2], 0, null_mut()), CL_INVALID_IMAGE_SIZE),
        (WORDS, desc(plane, [2, usize::MAX], 0, null_mut()), CL_INVALID_IMAGE_SIZE),
        (WORDS, desc(plane, [2, 3], 0, buffer.raw), CL_INVALID_IMAGE_SIZE),
        (WORDS, desc(plane, [2, 2], usize::MAX - 3, buffer.raw), CL_INVALID_IMAGE_SIZE),
        (WORDS, desc(plane, [2, 2], 16, null_mut()), CL_INVALID_IMAGE_DESCRIPTOR),
        (WORDS, desc(CL_MEM_OBJECT_BUFFER, [2, 2], 0, null_mut()), CL_INVALID_IMAGE_DESCRIPTOR),
        (WORDS, desc(CL_MEM_OBJECT_IMAGE1D_BUFFER, [2, 0], 0, null_mut()), CL_INVALID_IMAGE_DESCRIPTOR),
    ] {
        assert_eq!(image(&context, 0, format, desc, null_mut()).err(), Some(code), "{}", context.messages());
    }
}

//! The images of a replay.

use std::ptr::{null, null_mut};

use cranecl::runtime::capture::Image;
use opencl_sys as cl;

use super::Host;
use crate::Result;
use crate::client::{Object, call, create};

impl Host {
    /// It has the captured pitches only if it lies in a buffer.
    pub(super) fn image(&self, image: &Image, flags: u64, buffer: Option<&Object>) -> Result<Object> {
        let format = cl::cl_image_format { image_channel_order: image.order, image_channel_data_type: image.data_type };
        let [width, height, depth] = image.size;
        let has_pitches = buffer.is_some() && image.kind != cl::CL_MEM_OBJECT_IMAGE1D_BUFFER;
        let description = cl::cl_image_desc {
            image_type: image.kind,
            image_width: width,
            image_height: height,
            image_depth: depth,
            image_array_size: if image.kind == cl::CL_MEM_OBJECT_IMAGE1D_ARRAY { height } else { depth },
            image_row_pitch: if has_pitches { image.row_pitch } else { 0 },
            image_slice_pitch: if has_pitches { image.slice_pitch } else { 0 },
            num_mip_levels: 0,
            num_samples: 0,
            buffer: buffer.map_or(null_mut(), |buffer| buffer.handle),
        };
        // SAFETY: it takes no memory of the host's.
        unsafe {
            create!(
                self.table,
                clCreateImage(self.context(), flags, &format, &description, null_mut()),
                clReleaseMemObject
            )
        }
    }

    /// # Safety
    /// `bytes` must have the size of the image with its pitches.
    pub(super) unsafe fn write_image(&self, object: &Object, image: &Image, bytes: &[u8]) -> Result<()> {
        let (queue, origin, region, from) = (self.queue(), [0; 3], image.size.as_ptr(), bytes.as_ptr().cast());
        let (row, slice) = (image.row_pitch, image.slice_pitch);
        // SAFETY: the caller's promise, and the call blocks.
        unsafe {
            call!(
                self.table,
                clEnqueueWriteImage(
                    queue,
                    object.handle,
                    1,
                    origin.as_ptr(),
                    region,
                    row,
                    slice,
                    from,
                    0,
                    null(),
                    null_mut()
                )
            )
        }
    }

    /// # Safety
    /// As for [`Host::write_image`].
    pub(super) unsafe fn read_image(&self, object: &Object, image: &Image, bytes: &mut [u8]) -> Result<()> {
        let (queue, origin, region, to) = (self.queue(), [0; 3], image.size.as_ptr(), bytes.as_mut_ptr().cast());
        let (row, slice) = (image.row_pitch, image.slice_pitch);
        // SAFETY: the caller's promise, and the call blocks.
        unsafe {
            call!(
                self.table,
                clEnqueueReadImage(
                    queue,
                    object.handle,
                    1,
                    origin.as_ptr(),
                    region,
                    row,
                    slice,
                    to,
                    0,
                    null(),
                    null_mut()
                )
            )
        }
    }
}

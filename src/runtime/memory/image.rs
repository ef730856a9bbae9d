//! Images, as the host sees them: boxes of texels in rows. What a texel means is the builtin library's affair.

use std::sync::Arc;

use opencl_sys as cl;

use super::object::Storage;
use super::{Copier, HostMemory, MemFlags, Memory, Pitches, Region, Transfer};
use crate::builtins::image::{Descriptor, Format};
use crate::ir::ImageShape;
use crate::runtime::{Context, Result, ensure, error, limits};

/// What the host asks for: a `cl_image_format` and a `cl_image_desc`.
pub struct ImageRequest {
    pub format: Format,
    pub kind: cl::cl_mem_object_type,
    pub width: usize,
    pub height: usize,
    pub depth: usize,
    pub layers: usize,
    pub row_pitch: usize,
    pub slice_pitch: usize,
    pub parent: Option<Arc<Memory>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Image {
    pub format: Format,
    pub kind: cl::cl_mem_object_type,
    pub shape: ImageShape,
    pub texel_bytes: usize,
    /// In the coordinates of the host's calls, where the layers of an array come after its last dimension.
    pub size: [usize; 3],
    pub row_pitch: usize,
    /// 0 unless it has slices or layers.
    pub slice_pitch: usize,
}

fn shape_of(kind: cl::cl_mem_object_type, is_depth: bool) -> Option<ImageShape> {
    Some(match (kind, is_depth) {
        (cl::CL_MEM_OBJECT_IMAGE1D, false) => ImageShape::D1,
        (cl::CL_MEM_OBJECT_IMAGE1D_BUFFER, false) => ImageShape::D1Buffer,
        (cl::CL_MEM_OBJECT_IMAGE1D_ARRAY, false) => ImageShape::D1Array,
        (cl::CL_MEM_OBJECT_IMAGE2D, false) => ImageShape::D2,
        (cl::CL_MEM_OBJECT_IMAGE2D, true) => ImageShape::D2Depth,
        (cl::CL_MEM_OBJECT_IMAGE2D_ARRAY, false) => ImageShape::D2Array,
        (cl::CL_MEM_OBJECT_IMAGE2D_ARRAY, true) => ImageShape::D2ArrayDepth,
        (cl::CL_MEM_OBJECT_IMAGE3D, false) => ImageShape::D3,
        _ => return None,
    })
}

/// The formats that images of a type can have.
pub fn image_formats(kind: cl::cl_mem_object_type) -> Result<Vec<Format>> {
    ensure!(shape_of(kind, false).is_some(), CL_INVALID_VALUE, "image_type is {kind:#x}, which is no type of image");
    let exists = |format: &Format| {
        limits::has(if format.order == cl::CL_DEPTH { "cl_khr_depth_images" } else { "__opencl_c_images" })
    };
    Ok(Format::supported()
        .filter(|format| shape_of(kind, format.order == cl::CL_DEPTH).is_some())
        .filter(exists)
        .collect())
}

/// The limits of [`Image::size`] for a type.
pub fn largest_image(kind: cl::cl_mem_object_type) -> Result<[usize; 3]> {
    let ([side, rows], layers) = (limits::image_2d_size(), limits::image_layers());
    Ok(match kind {
        cl::CL_MEM_OBJECT_IMAGE1D => [side, 1, 1],
        cl::CL_MEM_OBJECT_IMAGE1D_BUFFER => [limits::image_buffer_texels(), 1, 1],
        cl::CL_MEM_OBJECT_IMAGE1D_ARRAY => [side, layers, 1],
        cl::CL_MEM_OBJECT_IMAGE2D => [side, rows, 1],
        cl::CL_MEM_OBJECT_IMAGE2D_ARRAY => [side, rows, layers],
        cl::CL_MEM_OBJECT_IMAGE3D => limits::image_3d_size(),
        _ => return Err(error!(CL_INVALID_IMAGE_DESCRIPTOR, "image_type is {kind:#x}, which is no type of image")),
    })
}

/// Checks that the specification defines a format, which need not be supported.
pub fn check_format(format @ Format { order, data_type }: Format) -> Result {
    ensure!(
        is_defined(format),
        CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
        "image_format has the order {order:#x} and the data type {data_type:#x}, which make no format"
    );
    Ok(())
}

fn is_defined(Format { order, data_type }: Format) -> bool {
    let is_order = (cl::CL_R..=cl::CL_DEPTH).contains(&order) || (cl::CL_sRGB..=cl::CL_ABGR).contains(&order);
    let is_rgb = matches!(order, cl::CL_RGB | cl::CL_RGBx);
    match data_type {
        cl::CL_UNORM_SHORT_565 | cl::CL_UNORM_SHORT_555 | cl::CL_UNORM_INT_101010 => is_rgb,
        cl::CL_UNORM_INT_101010_2 => order == cl::CL_RGBA,
        _ => is_order && (cl::CL_SNORM_INT8..=cl::CL_FLOAT).contains(&data_type),
    }
}

impl Image {
    /// The image with packed rows.
    fn new(request: &ImageRequest) -> Result<Image> {
        let &ImageRequest { format, kind, width, height, depth, layers, .. } = request;
        let Format { order, data_type } = format;
        check_format(format)?;
        let largest = largest_image(kind)?;
        let size = match kind {
            cl::CL_MEM_OBJECT_IMAGE1D_ARRAY => [width, layers, 1],
            cl::CL_MEM_OBJECT_IMAGE2D => [width, height, 1],
            cl::CL_MEM_OBJECT_IMAGE2D_ARRAY => [width, height, layers],
            cl::CL_MEM_OBJECT_IMAGE3D => [width, height, depth],
            _ => [width, 1, 1],
        };
        ensure!(
            size.iter().zip(largest).all(|(size, largest)| (1..=largest).contains(size)),
            CL_INVALID_IMAGE_SIZE,
            "the image's size is {size:?}, but must be from [1, 1, 1] to {largest:?}"
        );
        let (shape, texel_bytes) =
            shape_of(kind, order == cl::CL_DEPTH).zip(format.texel_bytes()).ok_or_else(|| {
                error!(
                    CL_IMAGE_FORMAT_NOT_SUPPORTED,
                    "the order {order:#x} with the data type {data_type:#x} is not supported"
                )
            })?;
        Image { format, kind, shape, texel_bytes, size, row_pitch: 0, slice_pitch: 0 }.with_pitches(0, 0)
    }

    /// The least that a buffer must have to hold the image, with rows that are aligned unless the request has pitches.
    pub fn required_bytes(request: &ImageRequest) -> Result<usize> {
        let packed = Image::new(request)?;
        let unit =
            packed.texel_bytes * if packed.has_rows() { limits::image_pitch_alignment().max(1) as usize } else { 1 };
        let row_pitch =
            if request.row_pitch == 0 { packed.row_pitch.next_multiple_of(unit) } else { request.row_pitch };
        Ok(packed.with_pitches(row_pitch, request.slice_pitch)?.bytes())
    }

    fn has_rows(&self) -> bool {
        !matches!(self.shape, ImageShape::D1 | ImageShape::D1Buffer)
    }

    /// The same image in memory with a caller's pitches, of which 0 means packed.
    fn with_pitches(self, row: usize, slice: usize) -> Result<Image> {
        let row_bytes = self.size[0] * self.texel_bytes;
        let row_pitch = if row == 0 { row_bytes } else { row };
        ensure!(
            row_pitch >= row_bytes && row_pitch.is_multiple_of(self.texel_bytes),
            CL_INVALID_IMAGE_DESCRIPTOR,
            "image_row_pitch is {row}, but must be at least {row_bytes} and a multiple of {}",
            self.texel_bytes
        );
        if !self.has_slices() {
            return Ok(Image { row_pitch, ..self });
        }
        let slice_bytes = row_pitch.saturating_mul(self.height().unwrap_or(1));
        let slice_pitch = if slice == 0 { slice_bytes } else { slice };
        ensure!(
            slice_pitch >= slice_bytes && slice_pitch.is_multiple_of(row_pitch),
            CL_INVALID_IMAGE_DESCRIPTOR,
            "image_slice_pitch is {slice}, but must be at least {slice_bytes} and a multiple of {row_pitch}"
        );
        Ok(Image { row_pitch, slice_pitch, ..self })
    }

    pub fn height(&self) -> Option<usize> {
        let is_1d = matches!(self.shape, ImageShape::D1 | ImageShape::D1Buffer | ImageShape::D1Array);
        (!is_1d).then_some(self.size[1])
    }

    pub fn depth(&self) -> Option<usize> {
        (self.shape == ImageShape::D3).then_some(self.size[2])
    }

    pub fn layers(&self) -> Option<usize> {
        match self.shape {
            ImageShape::D1Array => Some(self.size[1]),
            ImageShape::D2Array | ImageShape::D2ArrayDepth => Some(self.size[2]),
            _ => None,
        }
    }

    pub fn has_slices(&self) -> bool {
        self.depth().or(self.layers()).is_some()
    }

    /// The steps of the second and the third coordinate.
    fn steps(&self) -> Pitches {
        let row = if self.shape == ImageShape::D1Array { self.slice_pitch } else { self.row_pitch };
        Pitches { row, slice: self.slice_pitch.max(row.saturating_mul(self.size[1])) }
    }

    fn bytes(&self) -> usize {
        self.steps().slice.saturating_mul(self.size[2])
    }

    fn extent(&self, region: [usize; 3]) -> [usize; 3] {
        [region[0] * self.texel_bytes, region[1], region[2]]
    }

    /// The host's side of a read or a write of a region of this image.
    pub fn host_region(
        &self,
        host: HostMemory,
        extent: [usize; 3],
        row_pitch: usize,
        slice_pitch: usize,
    ) -> Result<Region> {
        ensure!(self.has_slices() || slice_pitch == 0, CL_INVALID_VALUE, "slice_pitch must be 0 for a 1D or 2D image");
        let pitches = if self.shape == ImageShape::D1Array {
            let layer = Pitches::new(row_pitch, slice_pitch, [extent[0], 1, 1], "")?;
            Pitches::new(layer.slice, 0, extent, "")?
        } else {
            Pitches::new(row_pitch, slice_pitch, extent, "")?
        };
        Region::of_host_rectangle(host, [0; 3], extent, pitches)
    }

    /// Checks that this image can share the memory of `parent`, and gives it the pitches that it has there.
    fn placed_in(self, parent: &Memory, row_pitch: usize, slice_pitch: usize) -> Result<Image> {
        let is_2d = self.kind == cl::CL_MEM_OBJECT_IMAGE2D;
        ensure!(
            !is_2d || limits::image_pitch_alignment() > 0,
            CL_INVALID_OPERATION,
            "the device cannot make a 2D image from another object"
        );
        let fits_in_buffer =
            is_2d || self.shape == ImageShape::D1Buffer || limits::has_api_extension("cl_ext_image_from_buffer");
        match (self.kind, &parent.image) {
            (_, None) if fits_in_buffer => {
                let is_whole = |pitch: usize| pitch.is_multiple_of(self.texel_bytes);
                ensure!(
                    !self.has_rows() || (is_whole(row_pitch) && (!self.has_slices() || is_whole(slice_pitch))),
                    CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
                    "the pitches of an image in a buffer must be multiples of its texels' {} bytes",
                    self.texel_bytes
                );
                let image = self.with_pitches(row_pitch, slice_pitch)?;
                let (needed, size) = (image.bytes(), parent.size());
                ensure!(needed <= size, CL_INVALID_IMAGE_SIZE, "the image has {needed} bytes, but its buffer {size}");
                if image.has_rows() {
                    image.check_alignment(parent)?;
                }
                Ok(image)
            }
            (cl::CL_MEM_OBJECT_IMAGE2D, Some(other)) if other.kind == self.kind => {
                ensure!(other.size == self.size, CL_INVALID_IMAGE_DESCRIPTOR, "mem_object has another size");
                ensure!(
                    other.format.data_type == self.format.data_type && other.texel_bytes == self.texel_bytes,
                    CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
                    "image_format may differ from that of mem_object only in the meaning of its channels"
                );
                self.with_pitches(other.row_pitch, 0)
            }
            _ => Err(error!(CL_INVALID_IMAGE_DESCRIPTOR, "this type of image cannot be made from mem_object")),
        }
    }

    /// For an image with rows in a buffer.
    fn check_alignment(&self, buffer: &Memory) -> Result {
        let [pitch, base] =
            [limits::image_pitch_alignment(), limits::image_base_alignment()].map(|texels| texels as usize);
        ensure!(
            self.row_pitch.is_multiple_of(pitch * self.texel_bytes),
            CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
            "the image's rows are {} bytes apart, which must be a multiple of {pitch} texels",
            self.row_pitch
        );
        ensure!(
            base <= 1 || buffer.host_address().is_none_or(|address| address.is_multiple_of(base * self.texel_bytes)),
            CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
            "the host_ptr of the image's buffer must be aligned to {base} texels"
        );
        Ok(())
    }

    pub(in crate::runtime) fn descriptor(&self, address: usize) -> Descriptor {
        let count = |count: Option<usize>| count.unwrap_or(1) as u32;
        Descriptor {
            format: self.format,
            data: address as u64,
            row_pitch: self.row_pitch as u64,
            slice_pitch: self.slice_pitch as u64,
            width: self.size[0] as u32,
            height: count(self.height()),
            depth: count(self.depth()),
            layers: count(self.layers()),
        }
    }
}

impl Memory {
    pub fn new_image(
        context: Arc<Context>,
        properties: Vec<u64>,
        flags: MemFlags,
        request: ImageRequest,
        host: Option<HostMemory>,
        copy: Copier,
    ) -> Result<Arc<Memory>> {
        ensure!(limits::has("__opencl_c_images"), CL_INVALID_OPERATION, "the device has no images");
        let packed = Image::new(&request)?;
        let create = |context, flags, storage, image: Image| {
            let memory = Memory::new(context, flags, storage, image.bytes());
            memory.map(|memory| Arc::new(Memory { properties, image: Some(image), ..memory }))
        };
        if let Some(parent) = request.parent {
            ensure!(
                Arc::ptr_eq(&parent.context, &context),
                CL_INVALID_IMAGE_DESCRIPTOR,
                "mem_object has another context"
            );
            ensure!(
                flags.is_immutable() || !parent.flags.is_immutable(),
                CL_INVALID_VALUE,
                "flags must have CL_MEM_IMMUTABLE_EXT, as mem_object has"
            );
            let flags = flags.inheriting(parent.flags)?;
            ensure!(host.is_none(), CL_INVALID_HOST_PTR, "host_ptr must be NULL for an image made from mem_object");
            let image = packed.placed_in(&parent, request.row_pitch, request.slice_pitch)?;
            return create(context, flags, Storage::Part(parent, 0), image);
        }
        ensure!(packed.shape != ImageShape::D1Buffer, CL_INVALID_IMAGE_DESCRIPTOR, "mem_object must be a buffer");
        let pitched = packed.with_pitches(request.row_pitch, request.slice_pitch)?;
        let image = if flags.has(cl::CL_MEM_USE_HOST_PTR) { pitched } else { packed };
        ensure!(
            limits::may_allocate(image.bytes()),
            CL_MEM_OBJECT_ALLOCATION_FAILURE,
            "the image has {} bytes, but an object may have at most {}",
            image.bytes(),
            limits::allocation_bytes()
        );
        let storage = Storage::new(&context, flags, image.bytes(), host)?;
        ensure!(
            host.is_some() || (request.row_pitch == 0 && (request.slice_pitch == 0 || !image.has_slices())),
            CL_INVALID_IMAGE_DESCRIPTOR,
            "image_row_pitch and image_slice_pitch must be 0 if host_ptr is NULL"
        );
        let memory = create(context, flags, storage, image)?;
        if let Some(host) = host.filter(|host| host.address() != memory.address()) {
            let from = Region::of_host_rectangle(host, [0; 3], image.extent(image.size), pitched.steps())?;
            copy(&memory.context, Transfer::initial(from, memory.texels([0; 3], image.size)?));
        }
        Ok(memory)
    }

    /// A box of an image, whose origin and size are in texels.
    pub fn texels(self: &Arc<Self>, origin: [usize; 3], region: [usize; 3]) -> Result<Region> {
        let image = self.expect_image("image")?;
        ensure!(
            (0..3).all(|axis| region[axis] > 0 && origin[axis].saturating_add(region[axis]) <= image.size[axis]),
            CL_INVALID_VALUE,
            "the region {region:?} at {origin:?} is empty or does not fit in an image of {:?}",
            image.size
        );
        self.rectangle(image.extent(origin), image.extent(region), image.steps())
    }
}

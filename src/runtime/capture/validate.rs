//! What must hold of a capture that has been read, so that a replay can rely on its indices and sizes.

use opencl_sys as cl;

use super::{Block, BlockKind, Capture, Code, Image, Object, Sizes, Value};

type Verdict = Result<(), &'static str>;

fn require(holds: bool, fault: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err(fault) }
}

impl Capture {
    pub(super) fn validate(&self) -> Verdict {
        let Sizes { offset, global, local, .. } = &self.sizes;
        let agree = offset.len() == global.len() && local.len() == global.len();
        require(agree && (1..=3).contains(&global.len()), "its sizes do not have one to three dimensions")?;
        require(!self.parts.is_empty(), "it has no program")?;
        for part in &self.parts {
            if let Code::Source(files) = &part.code {
                let mut included = files.iter().flat_map(|file| &file.includes);
                require(
                    !files.is_empty() && included.all(|&(_, file)| file < files.len()),
                    "a source file is missing",
                )?;
            }
        }
        self.blocks.iter().try_for_each(Block::validate)?;
        let are_apart = self.blocks.windows(2).all(|pair| pair[0].address + pair[0].size() <= pair[1].address);
        require(are_apart, "its blocks overlap or are out of order")?;
        self.objects.iter().try_for_each(|object| self.validate_object(object))?;
        let mut images = vec![0; self.blocks.len()];
        self.objects.iter().for_each(|object| images[object.block] += 1);
        let is_paired = |(block, count): (&Block, usize)| block.kind != BlockKind::Image || count == 1;
        require(self.blocks.iter().zip(images).all(is_paired), "the block of an image does not have one image")?;
        require(self.objects.len() <= self.arguments.len(), "it has more objects than arguments")?;
        let exists = |value: &Value| match *value {
            Value::Object(object) => object < self.objects.len(),
            Value::Pointer { block, offset } => {
                self.blocks.get(block).is_some_and(|block| block.has_fixed_address() && offset <= block.size())
            }
            _ => true,
        };
        require(self.arguments.iter().all(|argument| exists(&argument.value)), "an argument's memory is missing")
    }

    fn validate_object(&self, &Object { block, offset, size, image, .. }: &Object) -> Verdict {
        let block = self.blocks.get(block).ok_or("an object's block is missing")?;
        let fits = size > 0 && offset.checked_add(size).is_some_and(|end| end <= block.size());
        require(fits && !matches!(block.kind, BlockKind::Variable { .. }), "an object does not fit in its block")?;
        require(block.kind != BlockKind::Image || image.is_some() && size == block.size(), "an image is missing")?;
        require(image.is_none_or(|image| image.bytes() == Some(size)), "an image does not fit its format and size")
    }
}

impl Block {
    fn validate(&self) -> Verdict {
        let size = self.size();
        require(size > 0 && self.address.checked_add(size).is_some(), "a block has an impossible size")?;
        require(self.unset.as_ref().is_none_or(|bits| bits.len() == size.div_ceil(8)), "a block has too few bits")?;
        require(self.output().len() == size, "a block changes its size")
    }
}

impl Image {
    fn bytes(&self) -> Option<usize> {
        let (dimensions, has_slices) = match self.kind {
            cl::CL_MEM_OBJECT_IMAGE1D | cl::CL_MEM_OBJECT_IMAGE1D_BUFFER => (1, false),
            cl::CL_MEM_OBJECT_IMAGE1D_ARRAY => (2, true),
            cl::CL_MEM_OBJECT_IMAGE2D => (2, false),
            cl::CL_MEM_OBJECT_IMAGE2D_ARRAY | cl::CL_MEM_OBJECT_IMAGE3D => (3, true),
            _ => return None,
        };
        let [row, slice] = self.steps();
        let is_sound = !self.size.contains(&0)
            && self.size[dimensions..].iter().all(|&size| size == 1)
            && has_slices == (self.slice_pitch > 0)
            && self.size[0].checked_mul(self.texel_bytes()?)? <= self.row_pitch.min(row);
        slice.checked_mul(self.size[2]).filter(|_| is_sound)
    }
}

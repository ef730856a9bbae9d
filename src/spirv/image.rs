//! Images.

use ::spirv::{ImageOperands, Op};
use opencl_sys::{CL_R, CL_SNORM_INT8, CL_UNSIGNED_INT8, CL_UNSIGNED_INT32};
use smallvec::smallvec;

use super::Result;
use super::binary::{Id, Instruction};
use super::library::{BuiltinArgument, with_sign};
use super::translator::{Operand, Translator};
use super::types::{Kind, Type, TypeData};
use crate::builtins::{Element, Number, Ty, image::coordinate_width};
use crate::ir::{self, Emit, ImageShape, Value, Values};

fn shape_of(image: &BuiltinArgument) -> Result<ImageShape> {
    if let Ty::Image { shape, .. } = image.0 { Ok(shape) } else { Err("it takes an image".into()) }
}

/// The first components of a vector.
fn narrowed((ty, mut parts): BuiltinArgument, width: u8) -> BuiltinArgument {
    parts.truncate(width.into());
    (
        if let Ty::Number(number) = ty { Ty::Number(Number { width: number.width.min(width), ..number }) } else { ty },
        parts,
    )
}

impl Translator<'_> {
    pub(super) fn image_operation(
        &mut self,
        ty: &Type,
        _: Id,
        instruction: &mut Instruction,
    ) -> Result<Option<Values>> {
        Ok(Some(match instruction.op {
            Op::SampledImage => [self.operand(instruction)?.parts, self.operand(instruction)?.parts].concat().into(),
            Op::Image => self.image(instruction)?.swap_remove(0).1,
            Op::ImageRead | Op::ImageFetch | Op::ImageSampleExplicitLod => self.read_image(ty, instruction)?,
            Op::ImageQueryFormat | Op::ImageQueryOrder => {
                // SPIR-V numbers channel orders and types as OpenCL does, but from zero.
                let is_order = instruction.op == Op::ImageQueryOrder;
                let (name, first) = if is_order {
                    ("get_image_channel_order", CL_R)
                } else {
                    ("get_image_channel_data_type", CL_SNORM_INT8)
                };
                let image = self.image(instruction)?;
                let constant = self.call(name, &image[..1])?[0];
                let index = self.b.sub(constant, first);
                self.fit(&[index], ty)?
            }
            Op::ImageQuerySize | Op::ImageQuerySizeLod => {
                let image = self.image(instruction)?;
                let queries: &[&str] = match shape_of(&image[0])? {
                    ImageShape::D1 | ImageShape::D1Buffer => &["width"],
                    ImageShape::D1Array => &["width", "array_size"],
                    ImageShape::D2 | ImageShape::D2Depth => &["width", "height"],
                    ImageShape::D2Array | ImageShape::D2ArrayDepth => &["width", "height", "array_size"],
                    ImageShape::D3 => &["width", "height", "depth"],
                };
                let sizes = queries.iter().map(|query| Ok(self.call(&format!("get_image_{query}"), &image[..1])?[0]));
                let sizes = sizes.collect::<Result<Values>>()?;
                self.fit(&sizes, ty)?
            }
            Op::ImageQueryLevels | Op::ImageQuerySamples => smallvec![self.b.constant(ty.lane()?, 1)],
            _ => return Ok(None),
        }))
    }

    /// The next operand as the arguments of a builtin: an image, and a sampler if it has one.
    fn image(&mut self, instruction: &mut Instruction) -> Result<Vec<BuiltinArgument>> {
        let Operand { ty, parts } = self.operand(instruction)?;
        let arguments = match &ty.kind {
            Kind::SampledImage(image) => {
                vec![
                    self.argument_of(Operand { ty: image.clone(), parts: smallvec![parts[0]] }, true)?,
                    (Ty::Sampler, smallvec![parts[1]]),
                ]
            }
            _ => vec![self.argument_of(Operand { ty, parts }, true)?],
        };
        shape_of(&arguments[0]).map(|_| arguments)
    }

    /// The next two operands: an image and coordinates in it, which OpenCL C gives four of where three count.
    fn texel(&mut self, instruction: &mut Instruction) -> Result<Vec<BuiltinArgument>> {
        let (mut arguments, coordinates) = (self.image(instruction)?, self.operand(instruction)?);
        let (number, width) = (coordinates.ty.number()?, coordinate_width(shape_of(&arguments[0])?));
        let padding = std::iter::repeat(self.b.constant(number.element.ir(), 0));
        let parts = coordinates.parts.into_iter().chain(padding).take(width.into()).collect();
        arguments.push((Ty::Number(Number { width, ..with_sign(number, true) }), parts));
        Ok(arguments)
    }

    /// Whether integer texels are unsigned. Before version 1.4 only the image knows.
    fn is_unsigned(&mut self, image: &[BuiltinArgument], instruction: &mut Instruction) -> Result<Value> {
        let operands = ImageOperands::from_bits_retain(instruction.optional().unwrap_or(0));
        if operands.intersects(ImageOperands::SIGN_EXTEND | ImageOperands::ZERO_EXTEND) {
            return Ok(self.b.constant(ir::Type::BOOL, operands.contains(ImageOperands::ZERO_EXTEND).into()));
        }
        let data_type = self.call("get_image_channel_data_type", &image[..1])?[0];
        let index = self.b.sub(data_type, CL_UNSIGNED_INT8);
        Ok(self.b.ule(index, CL_UNSIGNED_INT32 - CL_UNSIGNED_INT8))
    }

    /// The image operands come next. To ignore one that moves the coordinates would reach another texel.
    fn refuse_offsets(&self, instruction: &Instruction) -> Result<()> {
        let offsets =
            ImageOperands::CONST_OFFSET | ImageOperands::OFFSET | ImageOperands::CONST_OFFSETS | ImageOperands::OFFSETS;
        match instruction.operands.first() {
            Some(mask) if mask & offsets.bits() != 0 && !self.options.is_legacy => {
                Err("OpenCL has no offsets among the image operands".into())
            }
            _ => Ok(()),
        }
    }

    fn read_image(&mut self, ty: &TypeData, instruction: &mut Instruction) -> Result<Values> {
        let (arguments, result) = (self.texel(instruction)?, ty.number()?);
        self.refuse_offsets(instruction)?;
        let colour = match result.element {
            Element::Float => self.call("read_imagef", &arguments)?,
            Element::Half => self.call("read_imageh", &arguments)?,
            _ => {
                let is_unsigned = self.is_unsigned(&arguments, instruction)?;
                let [unsigned, signed, done] = [(); 3].map(|()| self.b.new_block());
                self.b.branch(is_unsigned, unsigned, signed);
                for (block, name) in [(unsigned, "read_imageui"), (signed, "read_imagei")] {
                    self.b.switch_to(block);
                    let colour = self.call(name, &arguments)?;
                    self.b.jump(ir::Edge::new(done, &colour));
                }
                self.b.switch_to(done);
                (0..4).map(|_| self.b.function.add_param(done, ir::Type::I32)).collect()
            }
        };
        // A depth is one number in OpenCL C, and may be four here.
        let colour: Values = colour.iter().copied().cycle().take(result.width.into()).collect();
        self.fit(&colour, ty)
    }

    pub(super) fn write_image(&mut self, instruction: &mut Instruction) -> Result<()> {
        let (texel, colour) = (self.texel(instruction)?, self.operand(instruction)?);
        self.refuse_offsets(instruction)?;
        let is_depth = matches!(shape_of(&texel[0])?, ImageShape::D2Depth | ImageShape::D2ArrayDepth);
        let write = |this: &mut Self, name: &str| {
            let colour =
                narrowed(this.argument_of(colour.clone(), name == "write_imagei")?, if is_depth { 1 } else { 4 });
            this.call(name, &[&texel[..], &[colour]].concat()).map(drop)
        };
        match colour.ty.number()?.element {
            Element::Float => write(self, "write_imagef"),
            Element::Half => write(self, "write_imageh"),
            _ => {
                let is_unsigned = self.is_unsigned(&texel, instruction)?;
                let [unsigned, signed, done] = [(); 3].map(|()| self.b.new_block());
                self.b.branch(is_unsigned, unsigned, signed);
                for (block, name) in [(unsigned, "write_imageui"), (signed, "write_imagei")] {
                    self.b.switch_to(block);
                    write(self, name)?;
                    self.b.jump(done);
                }
                self.b.switch_to(done);
                Ok(())
            }
        }
    }
}

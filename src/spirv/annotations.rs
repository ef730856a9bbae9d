//! Names and decorations.

use std::rc::Rc;

use ::spirv::{BuiltIn, Decoration, FPRoundingMode, FunctionParameterAttribute, LinkageType, Op};
use rustc_hash::FxHashMap;

use super::binary::{Id, Instruction};
use super::{Result, limits};
use crate::builtins::Rounding;
use crate::ir::{HostVariable, Linkage};

/// The linkage type, outside the standard, that the LLVM translator gives to what no other module sees.
const INTERNAL_LINKAGE: u32 = 0x7fff_fffe;

/// The decorations of `SPV_INTEL_global_variable_decorations`, a draft that the registry does not have.
const DRAFT_HOST_ACCESS: u32 = 6147;
const DRAFT_FPGA_HINTS: [u32; 2] = [6148, 6149];

#[derive(Clone, Copy)]
pub enum Alignment {
    Bytes(u32),
    /// A constant, which is defined after the decoration.
    Constant(Id),
}

/// Zero asks for nothing.
pub fn checked_alignment(bytes: u64) -> Result<u32> {
    match bytes.max(1) {
        bytes if bytes.is_power_of_two() && bytes <= limits::ALIGNMENT => Ok(bytes as u32),
        _ => Err(format!("an alignment is a power of two, up to the limit of {}", limits::ALIGNMENT)),
    }
}

/// What a module says about an id, as far as it matters here.
#[derive(Clone, Default)]
pub struct Decorations {
    pub name: Option<Rc<str>>,
    pub linkage: Option<(Rc<str>, Linkage)>,
    pub spec_id: Option<u32>,
    pub built_in: Option<BuiltIn>,
    pub alignment: Option<Alignment>,
    pub rounding: Option<Rounding>,
    pub saturates: bool,
    pub no_signed_wrap: bool,
    pub is_packed: bool,
    /// Of a struct: one of its members is.
    pub is_volatile: bool,
    pub by_value: bool,
    pub no_alias: bool,
    pub no_write: bool,
    pub host_variable: Option<Rc<HostVariable>>,
}

#[derive(Default)]
pub struct Annotations {
    notes: FxHashMap<Id, Decorations>,
    nothing: Decorations,
}

pub fn rounding(mode: FPRoundingMode) -> Rounding {
    match mode {
        FPRoundingMode::RTE => Rounding::NearestEven,
        FPRoundingMode::RTZ => Rounding::Zero,
        FPRoundingMode::RTP => Rounding::Up,
        FPRoundingMode::RTN => Rounding::Down,
    }
}

/// Shaders place members and elements themselves. To ignore that would move their data.
fn refuse_layout(decoration: Decoration) -> Result<()> {
    match decoration {
        Decoration::Offset | Decoration::ArrayStride => {
            Err(format!("types are laid out as in OpenCL C, so they cannot have the decoration {decoration:?}"))
        }
        _ => Ok(()),
    }
}

/// Whether a decoration can be ignored, whatever capability has brought it.
fn is_hint(decoration: Decoration) -> bool {
    use Decoration::*;
    let of_core = [Aliased, Constant, Coherent, NonWritable, NonReadable, Uniform, UniformId, FPFastMathMode];
    let of_later = [NoContraction, MaxByteOffset, MaxByteOffsetId, NoUnsignedWrap, UserSemantic, UserTypeGOOGLE];
    let of_intel = [AliasScopeINTEL, NoAliasINTEL, CacheControlLoadINTEL, CacheControlStoreINTEL];
    let of_calls = [ReferencedIndirectlyINTEL, StackCallINTEL];
    [&of_core[..], &of_later, &of_intel, &of_calls].iter().any(|hints| hints.contains(&decoration))
        // These say how to lay out an FPGA.
        || decoration != IOPipeStorageALTERA && format!("{decoration:?}").ends_with("ALTERA")
}

/// `access` lists what the operands 0 to 3 let the host do: read, and write.
fn host_variable(instruction: &mut Instruction, access: [(bool, bool); 4]) -> Result<Rc<HostVariable>> {
    let &(may_read, may_write) = access.get(instruction.word()? as usize).ok_or("there is no such access")?;
    Ok(Rc::new(HostVariable { name: instruction.string()?, may_read, may_write }))
}

fn linkage(word: u32) -> Option<Linkage> {
    match LinkageType::from_u32(word) {
        Some(LinkageType::Export) => Some(Linkage::Export),
        Some(LinkageType::Import) => Some(Linkage::Import),
        Some(LinkageType::LinkOnceODR) => Some(Linkage::Weak),
        None => (word == INTERNAL_LINKAGE).then_some(Linkage::Internal),
    }
}

impl Annotations {
    pub fn of(&self, id: Id) -> &Decorations {
        self.notes.get(&id).unwrap_or(&self.nothing)
    }

    /// The name under which other modules know it, or else the one for debugging.
    pub fn name(&self, id: Id) -> String {
        let notes = self.of(id);
        notes
            .linkage
            .as_ref()
            .map(|linkage| &linkage.0)
            .or(notes.name.as_ref())
            .map_or_else(|| format!("%{id}"), |name| name.to_string())
    }

    pub fn linkage(&self, id: Id) -> Linkage {
        self.of(id).linkage.as_ref().map_or(Linkage::Internal, |linkage| linkage.1)
    }

    /// For a narrow integer, whose limits are not those of the number that holds it.
    pub fn drop_limits(&mut self, id: Id) -> Result<()> {
        match self.notes.get_mut(&id) {
            Some(notes) if notes.saturates => return Err("only an integer of 8, 16, 32 or 64 bits can saturate".into()),
            Some(notes) => notes.no_signed_wrap = false,
            None => {}
        }
        Ok(())
    }

    pub fn set_conversion(&mut self, id: Id, saturates: bool, rounding: Option<Rounding>) {
        if saturates || rounding.is_some() {
            let notes = self.notes.entry(id).or_default();
            (notes.saturates, notes.rounding) = (saturates, rounding);
        }
    }

    /// A module that `is_foreign` has declared something unknown, so its other decorations may change what it means.
    pub fn add(&mut self, instruction: &mut Instruction, is_foreign: bool) -> Result<()> {
        let notes = self.notes.entry(instruction.word()?).or_default();
        match instruction.op {
            Op::Name => notes.name = Some(instruction.string()?.into()),
            Op::Decorate | Op::DecorateId | Op::DecorateString => notes.decorate(instruction, is_foreign)?,
            Op::MemberDecorate => {
                let [_, decoration] = instruction.words()?;
                notes.is_volatile |= decoration == Decoration::Volatile as u32;
                Decoration::from_u32(decoration).map_or(Ok(()), refuse_layout)?;
            }
            _ => {
                let group = notes.clone();
                instruction.operands.iter().for_each(|&target| self.notes.entry(target).or_default().join(&group));
            }
        }
        Ok(())
    }
}

impl Decorations {
    fn decorate(&mut self, instruction: &mut Instruction, is_foreign: bool) -> Result<()> {
        let [none, read, write, both] = [(false, false), (true, false), (false, true), (true, true)];
        let decoration = match instruction.word()? {
            DRAFT_HOST_ACCESS => {
                self.host_variable = Some(host_variable(instruction, [read, write, both, none])?);
                return Ok(());
            }
            number if DRAFT_FPGA_HINTS.contains(&number) => return Ok(()),
            number => Decoration::from_u32(number).ok_or_else(|| format!("there is no decoration {number}"))?,
        };
        match decoration {
            Decoration::HostAccessINTEL => {
                self.host_variable = Some(host_variable(instruction, [none, read, write, both])?);
            }
            Decoration::SpecId => self.spec_id = Some(instruction.word()?),
            Decoration::BuiltIn => self.built_in = Some(instruction.choice(BuiltIn::from_u32)?),
            Decoration::Alignment => {
                self.alignment = Some(Alignment::Bytes(checked_alignment(instruction.word()?.into())?));
            }
            Decoration::AlignmentId => self.alignment = Some(Alignment::Constant(instruction.word()?)),
            Decoration::FPRoundingMode => self.rounding = Some(rounding(instruction.choice(FPRoundingMode::from_u32)?)),
            Decoration::SaturatedConversion => self.saturates = true,
            Decoration::NoSignedWrap => self.no_signed_wrap = true,
            Decoration::CPacked => self.is_packed = true,
            Decoration::Volatile => self.is_volatile = true,
            Decoration::Restrict => self.no_alias = true,
            Decoration::FuncParamAttr => match instruction.choice(FunctionParameterAttribute::from_u32)? {
                FunctionParameterAttribute::ByVal => self.by_value = true,
                FunctionParameterAttribute::NoAlias => self.no_alias = true,
                FunctionParameterAttribute::NoWrite => self.no_write = true,
                _ => {}
            },
            Decoration::LinkageAttributes => {
                self.linkage = Some((instruction.string()?.into(), instruction.choice(linkage)?));
            }
            other if is_foreign && !is_hint(other) => return Err(format!("the decoration {other:?} is not supported")),
            other => refuse_layout(other)?,
        }
        Ok(())
    }

    fn join(&mut self, group: &Decorations) {
        self.linkage = self.linkage.take().or_else(|| group.linkage.clone());
        self.spec_id = self.spec_id.or(group.spec_id);
        self.built_in = self.built_in.or(group.built_in);
        self.alignment = self.alignment.or(group.alignment);
        self.rounding = self.rounding.or(group.rounding);
        self.saturates |= group.saturates;
        self.no_signed_wrap |= group.no_signed_wrap;
        self.is_packed |= group.is_packed;
        self.is_volatile |= group.is_volatile;
        self.by_value |= group.by_value;
        self.no_alias |= group.no_alias;
        self.no_write |= group.no_write;
    }
}

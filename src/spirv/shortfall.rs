//! Modules that declare what the translator does not know.
//!
//! A compiler puts many kernels into one module, and declares all that any of them uses. So such a declaration is only
//! noted. From then on, a fault makes unusable what it is found in: a type, a constant, a variable or a function, and in
//! turn all that refers to that. The runtime withholds the kernels that reach such a function.

use ::spirv::{Capability, Op};
use rustc_hash::FxHashMap;

use super::Result;
use super::binary::{Id, Instruction};
use super::capabilities::{CAPABILITIES, has_capability, is_known_capability, is_known_extension};
use super::translator::Translator;
use crate::ir::{self, FuncId};

/// A message names no more declarations than this.
const MOST_NAMED: usize = 8;
const CAUSE: &str = " because of ";

#[derive(Default)]
pub struct Shortfall {
    /// In words, such as "the capability Geometry".
    declared: Vec<String>,
    /// With the fault that has made each one so.
    unusable: FxHashMap<Id, String>,
}

impl Shortfall {
    pub fn add(&mut self, declaration: String) {
        if self.declared.len() < MOST_NAMED && !self.declared.contains(&declaration) {
            self.declared.push(declaration);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.declared.is_empty()
    }

    /// Passes the fault on, unless an unknown declaration may be its cause. The result is then the whole reason.
    fn excuse(&self, fault: String) -> Result<String> {
        match self.declared.split_last() {
            None => Err(fault),
            Some((only, [])) => Ok(format!("the device does not have {only}: {fault}")),
            Some((last, others)) => Ok(format!("the device does not have {} or {last}: {fault}", others.join(", "))),
        }
    }

    /// Takes a group of decorations and its targets, which are unusable if it is.
    pub fn spread(&mut self, ids: &[Id]) {
        if let Some(fault) = ids.first().and_then(|group| self.unusable.get(group)).cloned() {
            self.unusable.extend(ids.iter().map(|&target| (target, fault.clone())));
        }
    }

    /// Fails if an id is unusable.
    pub fn check(&self, id: Id) -> Result<()> {
        match self.unusable.get(&id) {
            Some(fault) => Err(format!("%{id} is unusable{CAUSE}{fault}")),
            None => Ok(()),
        }
    }
}

impl Translator<'_> {
    /// `OpCapability` or `OpExtension`. What a profile has taken away fails the whole build, as it does on that GPU.
    pub(super) fn requirement(&mut self, instruction: &mut Instruction) -> Result<()> {
        if instruction.op == Op::Extension {
            let name = instruction.string()?;
            if !is_known_extension(&name) {
                self.shortfall.add(format!("the extension {name:?}"));
            }
            return Ok(());
        }
        let number = instruction.word()?;
        // Those of more than 64 bits are beyond the translator, so it still counts as unknown.
        self.has_narrow_integers |= number == Capability::ArbitraryPrecisionIntegersALTERA as u32;
        match Capability::from_u32(number) {
            Some(known) if CAPABILITIES.contains(&known) && !has_capability(known, self.options.absent) => {
                return Err(format!("the device does not have the capability {known:?}"));
            }
            _ if is_known_capability(number) => {}
            Some(capability) => self.shortfall.add(format!("the capability {capability:?}")),
            None => self.shortfall.add(format!("the capability {number}")),
        }
        Ok(())
    }

    /// After a fault in an instruction outside any function, gives up what that defines or decorates.
    pub(super) fn abandon_declaration(&mut self, instruction: &Instruction, fault: String) -> Result<()> {
        // The result comes first, or after its type.
        let is_known = |id: &Id| self.entities.contains_key(id) || self.shortfall.unusable.contains_key(id);
        let may_have_type = !instruction.is_annotation() && !format!("{:?}", instruction.op).starts_with("Type");
        let index = usize::from(may_have_type && instruction.operands.first().is_some_and(is_known));
        match instruction.operands.get(index).filter(|id| !self.entities.contains_key(id)) {
            Some(&id) if !self.shortfall.is_empty() && !matches!(instruction.op, Op::Capability | Op::MemoryModel) => {
                // Only the first cause is kept, or a chain of types would make the sentence ever longer.
                let first = fault.split_once(CAUSE).map_or(&*fault, |halves| halves.1);
                self.shortfall.unusable.insert(id, first.to_owned());
                Ok(())
            }
            _ => Err(self.shortfall.excuse(fault)?),
        }
    }

    /// Leaves a function without code after a fault in it.
    pub(super) fn abandon_function(&mut self, function: FuncId, fault: String) -> Result<()> {
        self.module.unsupported.insert(function, self.shortfall.excuse(fault)?);
        Ok(())
    }

    /// A function in place of a kernel that has a fault in its parameters or its modes.
    pub(super) fn abandon_kernel(&mut self, name: &str, fault: String) -> Result<FuncId> {
        let function = self.module.functions.push(ir::Function::new(name, &[], &[]));
        self.abandon_function(function, fault).map(|()| function)
    }
}

//! What a build, a compile or a link makes. Devices that were built alike share one.

use std::sync::{Arc, OnceLock};

use super::binary::{BinaryType, Contents};
use super::executable::Executable;
use super::input::{ProgramInput, parse_stored_options};
use super::instances::Instances;
use crate::ir;
use crate::runtime::{Result, Testing};
use crate::stack::Quiet;

pub struct Artifact {
    contents: Contents,
    /// An object's or a library's, unless it has only been loaded from a binary.
    module: Option<Quiet<ir::Module>>,
    pub executable: Option<Arc<Instances>>,
    binary: OnceLock<Arc<[u8]>>,
}

impl Artifact {
    /// `None` stands for errors, which are in the log.
    pub fn new(kind: BinaryType, parts: Vec<ProgramInput>, module: ir::Module, log: &mut String) -> Option<Artifact> {
        let (module, executable) = match kind {
            BinaryType::Executable => {
                let executable = logged(Executable::new(module), log)?;
                log.extend(executable.warnings());
                (None, Some(Arc::new(Instances::new(executable))))
            }
            BinaryType::Object | BinaryType::Library => (Some(Quiet(module)), None),
        };
        Some(Artifact { contents: Contents { kind, parts }, module, executable, binary: OnceLock::new() })
    }

    pub fn load(binary: &[u8]) -> Result<Artifact> {
        Ok(Artifact { contents: Contents::decode(binary)?, module: None, executable: None, binary: OnceLock::new() })
    }

    pub fn link(kind: BinaryType, inputs: &[Arc<Artifact>], log: &mut String) -> Option<Artifact> {
        let parts: Vec<ProgramInput> = inputs.iter().flat_map(|input| input.contents.parts.clone()).collect();
        let is_whole_program = kind == BinaryType::Executable && parts.len() == 1 && !Testing::get().has_coverage;
        let mut modules = Vec::new();
        for input in inputs {
            if let Some(module) = &input.module {
                modules.push(module.0.clone());
                continue;
            }
            for part in &input.contents.parts {
                modules.push(part.module(is_whole_program, log)?);
            }
        }
        let module = logged(ir::link(modules), log)?;
        Artifact::new(kind, parts, module, log)
    }

    pub fn kind(&self) -> BinaryType {
        self.contents.kind
    }

    pub fn parts(&self) -> &[ProgramInput] {
        &self.contents.parts
    }

    pub fn binary(&self) -> &Arc<[u8]> {
        self.binary.get_or_init(|| self.contents.encode().into())
    }

    /// Whether it can serve in place of a new artifact. Variables cannot, since a build gives them their first values.
    pub fn can_replace(&self, new: &Artifact) -> bool {
        self.executable.as_ref().is_some_and(|own| !own.first().has_variables()) && self.binary() == new.binary()
    }

    /// Whether any of its parts was compiled with `-cl-kernel-arg-info`.
    pub fn describes_arguments(&self) -> bool {
        self.contents.parts.iter().map(ProgramInput::options).any(asks_for_argument_info)
    }
}

pub fn asks_for_argument_info(options: &str) -> bool {
    parse_stored_options(options).is_ok_and(|options| options.kernel_arg_info)
}

/// Moves an error, which has a sentence on each line, to the log.
pub fn logged<T>(result: std::result::Result<T, String>, log: &mut String) -> Option<T> {
    result.map_err(|reasons| log.extend(reasons.lines().map(|reason| format!("error: {reason}\n")))).ok()
}

//! Builds a file outside any context and lists its kernels' code, for `cranecl build`.

use std::ffi::OsString;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::input::for_device;
use super::{Executable, NdRange, translate_spirv};
use crate::jit::Listing;
use crate::runtime::{Error, limits, on_large_stack};
use crate::{clc, ir};

#[derive(Serialize, Deserialize)]
pub struct InspectionRequest {
    /// OpenCL C, or SPIR-V if the name ends in `.spv`.
    pub file: OsString,
    pub options: Vec<String>,
    pub listing: Option<Listing>,
    /// The only kernel to list.
    pub kernel: Option<String>,
    /// The sizes of the launch to list, in each dimension. Those that are empty are chosen.
    pub global: Vec<u64>,
    pub local: Vec<u64>,
}

#[derive(Serialize, Deserialize)]
pub struct Inspection {
    pub log: String,
    /// `None` stands for errors that are in the log. Any other error is a sentence.
    pub kernels: Result<Option<Vec<InspectedKernel>>, String>,
}

#[derive(Serialize, Deserialize)]
pub struct InspectedKernel {
    pub name: String,
    /// It is there if it was asked for.
    pub listing: Option<Result<String, String>>,
}

impl InspectionRequest {
    pub fn answer(&self) -> Inspection {
        let mut log = String::new();
        let outcome = Error::catch(|| on_large_stack(|| self.kernels(&mut log)));
        Inspection { log, kernels: outcome.unwrap_or_else(|error| Err(error.reason)) }
    }

    fn kernels(&self, log: &mut String) -> Result<Option<Vec<InspectedKernel>>, String> {
        let geometry = self.geometry()?;
        let Some(module) = self.translate(log)? else { return Ok(None) };
        let executable = Executable::new(module).map_err(|reason| format!("{}: {reason}", self.file.display()))?;
        log.extend(executable.warnings());
        let kernels = executable.kernels().iter().enumerate().map(|(index, ir::Kernel { name, .. })| {
            let wanted = self.listing.filter(|_| self.kernel.as_ref().is_none_or(|only| only == name));
            let list = |listing| {
                let range = geometry.map(|geometry| executable.range(index, &geometry)).transpose();
                executable.code.listing(index, listing, range.map_err(|error| error.reason)?)
            };
            InspectedKernel { name: name.clone(), listing: wanted.map(list) }
        });
        Ok(Some(kernels.collect()))
    }

    fn geometry(&self) -> Result<Option<NdRange>, String> {
        /// Along each dimension, where only their size is given.
        const GROUPS: u64 = 64;
        let global = match self.global[..] {
            [] => self.local.iter().map(|size| size.saturating_mul(GROUPS)).collect(),
            _ => self.global.clone(),
        };
        if global.len() > 3 || global.contains(&0) {
            return Err("a launch has one to three dimensions, and each size must be at least 1".into());
        } else if ![0, global.len()].contains(&self.local.len()) {
            return Err("the global and the local size must have the same number of dimensions".into());
        }
        let padded = |sizes: &[u64]| std::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(1));
        let (dimensions, local) = (global.len() as u32, (!self.local.is_empty()).then(|| padded(&self.local)));
        Ok((dimensions > 0).then(|| NdRange { dimensions, offset: [0; 3], global: padded(&global), local }))
    }

    fn translate(&self, log: &mut String) -> Result<Option<ir::Module>, String> {
        let name = self.file.display().to_string();
        let options = for_device(clc::Options::from_words(self.options.iter().cloned(), limits::dialect())?)?;
        log.push_str(&options.warnings());
        let bytes = std::fs::read(&self.file).map_err(|error| format!("cannot read {name}: {error}"))?;
        if Path::new(&self.file).extension().is_some_and(|extension| extension.eq_ignore_ascii_case("spv")) {
            return translate_spirv(&bytes, &[], &options).map(Some).map_err(|reason| format!("{name}: {reason}"));
        }
        let output = clc::compile(&bytes, &clc::Options { whole_program: true, file_name: Some(name), ..options }, &[]);
        log.push_str(&output.log);
        Ok(output.module)
    }
}

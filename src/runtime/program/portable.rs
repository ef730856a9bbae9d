//! A program as a capture holds it, and back.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::Program;
use super::artifact::Artifact;
use super::binary::{BinaryType, Contents};
use super::input::{InputCode, ProgramInput};
use crate::ir::debug::SourceType;
use crate::runtime::capture::{Code, Layout, Part, SourceFile};
use crate::runtime::{Device, lock};
use crate::{clc, ir, spirv};

/// What one device's executable was made from.
pub struct Origin(Arc<Artifact>);

/// The types in a program's source.
#[derive(Default)]
pub struct SourceTypes {
    /// Those of a kernel's arguments, or of what they point to.
    pub arguments: HashMap<String, Layout>,
    pub variables: HashMap<String, Layout>,
}

impl Program {
    pub fn origin(&self, device: &Device) -> Option<Origin> {
        lock(&self.state).builds.serving(device)?.artifact.clone().map(Origin)
    }
}

impl Origin {
    /// It runs the front end again, and so needs a large stack.
    pub fn describe(&self, kernel: &str) -> (Vec<Part>, SourceTypes) {
        let mut types = SourceTypes::default();
        let parts = self.0.parts().iter().map(|input| {
            let code = match &input.code {
                InputCode::Source { text, includes } => {
                    let output = input.parsed_options().ok().map(|options| {
                        let whole_program = self.0.parts().len() == 1;
                        clc::recompile(
                            text,
                            &clc::Options { describes_source: true, whole_program, ..options },
                            includes,
                        )
                    });
                    output.iter().flat_map(|output| &output.module).for_each(|module| types.add(module, kernel));
                    Code::Source(files(
                        text,
                        includes,
                        output.as_ref().map_or(&[], |output| &output.includes.directives),
                    ))
                }
                InputCode::Spirv { bytes, specialisations } => {
                    let binary = spirv::Binary::parse(bytes).ok();
                    let sized = specialisations.iter().filter_map(|&(id, bits)| {
                        Some((id, bits.to_le_bytes().get(..binary.as_ref()?.specialisation_size(id)?)?.to_vec()))
                    });
                    Code::Spirv { module: bytes.clone().into(), specialisations: sized.collect() }
                }
            };
            Part { options: input.options.clone(), is_legacy: input.is_legacy, code }
        });
        (parts.collect(), types)
    }
}

impl SourceTypes {
    fn add(&mut self, module: &ir::Module, kernel: &str) {
        for unit in &module.debug_units {
            for &(id, ty) in &unit.variables {
                self.variables.insert(module.globals[id].name.clone(), Layout::described(unit, ty));
            }
            let own = unit.subprograms.iter().filter(|function| function.name == kernel);
            for parameter in own.flat_map(|function| &function.variables).filter(|variable| variable.is_parameter) {
                let ty = if let SourceType::Pointer(pointee) = unit.types[parameter.ty] {
                    pointee
                } else {
                    Some(parameter.ty)
                };
                self.arguments
                    .insert(parameter.name.clone(), ty.map_or(Layout::BYTE, |ty| Layout::described(unit, ty)));
            }
        }
    }
}

fn files(source: &[u8], includes: &clc::Includes, directives: &[(String, usize, String)]) -> Vec<SourceFile> {
    let file = |name: &str, text: &[u8], is_header| SourceFile {
        name: name.into(),
        is_header,
        text: text.to_vec().into(),
        includes: Vec::new(),
    };
    let headers = includes.headers.iter().map(|(name, text)| file(name, text, true));
    let on_disk = includes.files.iter().map(|(name, text)| file(name, text, false));
    let mut files = Vec::from_iter([file("<source>", source, false)].into_iter().chain(headers).chain(on_disk));
    let indices: HashMap<_, _> =
        files.iter().enumerate().rev().map(|(index, file)| (file.name.clone(), index)).collect();
    for file in &mut files {
        let lines = Vec::from_iter(SourceFile::lines(&file.text).map(SourceFile::directive));
        let own = directives.iter().filter(|(includer, ..)| *includer == file.name);
        let found = own.filter_map(|(_, line, included)| Some((lines.get(*line)?.clone(), *indices.get(included)?)));
        file.includes = BTreeSet::from_iter(found).into_iter().collect();
    }
    files
}

/// The program binary of these parts.
pub fn binary_of(parts: &[Part]) -> Vec<u8> {
    let input = |Part { options, is_legacy, code }: &Part| {
        let code = match code {
            Code::Source(files) => {
                let listed = |is_header| {
                    let chosen = files[1..].iter().filter(|file| file.is_header == is_header);
                    chosen.map(|file| (file.name.clone(), file.text.to_vec())).collect()
                };
                let includes = clc::Includes { headers: listed(true), files: listed(false), ..Default::default() };
                InputCode::Source { text: files[0].text.to_vec(), includes }
            }
            Code::Spirv { module, specialisations } => {
                let bits = |value: &[u8]| value.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
                let specialisations = specialisations.iter().map(|(id, value)| (*id, bits(value))).collect();
                InputCode::Spirv { bytes: module.to_vec(), specialisations }
            }
        };
        ProgramInput { code, options: options.clone(), is_legacy: *is_legacy }
    };
    Contents { kind: BinaryType::Executable, parts: parts.iter().map(input).collect() }.encode()
}

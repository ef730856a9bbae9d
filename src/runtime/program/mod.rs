//! Programs: from source, SPIR-V or a binary, through compiling and linking, to something that has kernels.
//!
//! All devices are parts of one CPU, so a program has one state for them all.

mod binary;
mod executable;
mod part;
mod profile;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, OnceLock};

pub use binary::BinaryType;
use binary::Contents;
pub use executable::Executable;
use opencl_sys as cl;
pub use part::translate_spirv;
use part::{Compiled, Options, Part};

use super::testing::{Activity, Call, Testing, Topic};
use super::{Context, Device, Error, Identity, Result, ensure, error, lock, on_large_stack};
use crate::{clc, ir, spirv};

pub struct Program {
    pub identity: Identity,
    pub context: Arc<Context>,
    pub devices: Vec<Arc<Device>>,
    origin: Origin,
    state: Mutex<State>,
}

enum Origin {
    Source(Vec<u8>),
    Spirv(Vec<u8>, spirv::Binary),
    Binary(Arc<Product>),
    Linker,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BuildStatus {
    #[default]
    None,
    InProgress,
    Failed,
    Succeeded,
}

#[derive(Default)]
struct State {
    status: BuildStatus,
    options: String,
    log: String,
    specialisations: Vec<(u32, u64)>,
    product: Option<Arc<Product>>,
    /// How many kernel objects there are.
    kernels: usize,
}

/// What a build, a compile or a link has made.
struct Product {
    contents: Contents,
    /// An object's or a library's, unless it has only been loaded from a binary.
    module: Option<ir::Module>,
    executable: Option<Arc<Executable>>,
    binary: OnceLock<Arc<[u8]>>,
}

impl Product {
    /// `None` stands for errors, which are in the log.
    fn new(kind: BinaryType, parts: Vec<Part>, module: ir::Module, log: &mut String) -> Option<Product> {
        let (module, executable) = match kind {
            BinaryType::Executable => (None, Some(Arc::new(logged(Executable::new(module), log)?))),
            BinaryType::Object | BinaryType::Library => (Some(module), None),
        };
        Some(Product { contents: Contents { kind, parts }, module, executable, binary: OnceLock::new() })
    }

    fn link(kind: BinaryType, inputs: &[Arc<Product>], log: &mut String) -> Option<Product> {
        let parts: Vec<Part> = inputs.iter().flat_map(|input| input.contents.parts.clone()).collect();
        let is_whole_program = kind == BinaryType::Executable && parts.len() == 1 && !Testing::get().has_coverage;
        let mut modules = Vec::new();
        for input in inputs {
            if let Some(module) = &input.module {
                modules.push(module.clone());
                continue;
            }
            for part in &input.contents.parts {
                modules.push(part.module(is_whole_program).map_err(|errors| log.push_str(&errors)).ok()?);
            }
        }
        let module = logged(ir::link(modules), log)?;
        Product::new(kind, parts, module, log)
    }
}

/// Moves an error, which has a sentence on each line, to the log.
fn logged<T>(result: std::result::Result<T, String>, log: &mut String) -> Option<T> {
    result.map_err(|reasons| log.extend(reasons.lines().map(|reason| format!("error: {reason}\n")))).ok()
}

impl Program {
    fn new(context: Arc<Context>, devices: Vec<Arc<Device>>, origin: Origin) -> Arc<Program> {
        let product = if let Origin::Binary(product) = &origin { Some(product.clone()) } else { None };
        let state = Mutex::new(State { product, ..State::default() });
        Arc::new(Program { identity: Identity::default(), context, devices, origin, state })
    }

    pub fn from_source(context: Arc<Context>, text: Vec<u8>) -> Arc<Program> {
        Program::new(context.clone(), context.devices.clone(), Origin::Source(text))
    }

    pub fn from_spirv(context: Arc<Context>, bytes: &[u8]) -> Result<Arc<Program>> {
        let binary = spirv::Binary::parse(bytes).map_err(|reason| error!(CL_INVALID_VALUE, "il: {reason}"))?;
        Ok(Program::new(context.clone(), context.devices.clone(), Origin::Spirv(bytes.into(), binary)))
    }

    pub fn from_binary(context: Arc<Context>, devices: Vec<Arc<Device>>, bytes: &[u8]) -> Result<Arc<Program>> {
        let contents = Contents::decode(bytes)?;
        let product = Product { contents, module: None, executable: None, binary: OnceLock::new() };
        Ok(Program::new(context, devices, Origin::Binary(Arc::new(product))))
    }

    /// Gives the new program even if linking fails, because it has the log.
    pub fn link(
        context: Arc<Context>,
        devices: Vec<Arc<Device>>,
        options: &str,
        inputs: &[Arc<Program>],
    ) -> Result<(Arc<Program>, Result)> {
        let parsed =
            clc::LinkOptions::parse(options).map_err(|reason| error!(CL_INVALID_LINKER_OPTIONS, "{reason}"))?;
        let linkable = |(index, input): (usize, &Arc<Program>)| {
            let product = lock(&input.state).product.clone();
            product.filter(|product| product.contents.kind != BinaryType::Executable).ok_or_else(|| {
                error!(CL_INVALID_OPERATION, "input_programs[{index}] is neither a compiled object nor a library")
            })
        };
        let products = inputs.iter().enumerate().map(linkable).collect::<Result<Vec<_>>>()?;
        let kind = if parsed.create_library { BinaryType::Library } else { BinaryType::Executable };
        let program = Program::new(context, devices, Origin::Linker);
        let outcome = program.make(options, cl::CL_LINK_PROGRAM_FAILURE, |log| Product::link(kind, &products, log));
        Ok((program, outcome))
    }

    pub fn build(&self, options: &str) -> Result {
        ensure!(!matches!(self.origin, Origin::Linker), CL_INVALID_OPERATION, "program comes from clLinkProgram");
        let mut options = self.parse(options, cl::CL_INVALID_BUILD_OPTIONS)?;
        // Coverage is also about the functions that no kernel calls.
        options.parsed.whole_program = !Testing::get().has_coverage;
        self.make(options.text, cl::CL_BUILD_PROGRAM_FAILURE, |log| {
            if let Origin::Binary(loaded) = &self.origin {
                return Product::link(BinaryType::Executable, std::slice::from_ref(loaded), log);
            }
            let (part, module) = self.translate(&options, &[], log)?;
            Product::new(BinaryType::Executable, vec![part], module, log)
        })
    }

    /// `headers` are programs from source, by their include names.
    pub fn compile(&self, options: &str, headers: &[(String, Arc<Program>)]) -> Result {
        ensure!(self.source().or(self.spirv()).is_some(), CL_INVALID_OPERATION, "program has neither source nor IL");
        let texts = headers.iter().map(|(name, header)| {
            let text = header.source().ok_or_else(|| error!(CL_INVALID_OPERATION, "the header {name:?} has no source"));
            text.map(|text| (name.as_str(), text))
        });
        let texts = texts.collect::<Result<Vec<_>>>()?;
        let options = self.parse(options, cl::CL_INVALID_COMPILER_OPTIONS)?;
        self.make(options.text, cl::CL_COMPILE_PROGRAM_FAILURE, |log| {
            let (part, module) = self.translate(&options, &texts, log)?;
            Product::new(BinaryType::Object, vec![part], module, log)
        })
    }

    /// Bad options count as a failed build, because the log is where people look for the reason.
    fn parse<'a>(&self, text: &'a str, code: i32) -> Result<Options<'a>> {
        part::parse_options(text).map(|parsed| Options { text, parsed }).or_else(|reason| {
            self.make(text, code, |log| logged(Err(reason.clone()), log))?;
            Err(Error { code, reason })
        })
    }

    fn translate(&self, options: &Options, headers: &[(&str, &[u8])], log: &mut String) -> Compiled {
        match &self.origin {
            Origin::Source(text) => Part::from_source(text, options, headers, log),
            Origin::Spirv(bytes, _) => {
                let specialisations = lock(&self.state).specialisations.clone();
                Part::from_spirv(bytes, specialisations, options, log)
            }
            Origin::Binary(_) | Origin::Linker => None,
        }
    }

    /// Replaces the product with what `produce` makes, and fails with `code` if that is nothing.
    fn make(&self, options: &str, code: i32, produce: impl FnOnce(&mut String) -> Option<Product>) -> Result {
        let mut state = lock(&self.state);
        ensure!(state.status != BuildStatus::InProgress, CL_INVALID_OPERATION, "program is being built already");
        ensure!(state.kernels == 0, CL_INVALID_OPERATION, "program still has {} kernel objects", state.kernels);
        (state.status, state.options, state.product) = (BuildStatus::InProgress, options.to_owned(), None);
        drop(state);

        let mut log = String::new();
        let (start, admission) = (Activity::start(), Testing::get().failures.admit(Call::Build));
        let attempt = || logged(admission, &mut log).and_then(|()| produce(&mut log));
        let outcome = catch_unwind(AssertUnwindSafe(|| on_large_stack(attempt)));
        start.into_iter().for_each(|start| Activity::record(Topic::Build, "build", options.to_owned(), start));
        let outcome = outcome.unwrap_or_else(|panic| Err(Error::from_panic(&*panic)));
        let product = logged(outcome.map_err(|error| error.reason), &mut log).flatten();

        let mut state = lock(&self.state);
        state.status = if product.is_some() { BuildStatus::Succeeded } else { BuildStatus::Failed };
        (state.product, state.log) = (product.map(Arc::new), log);
        if state.product.is_some() {
            return Ok(());
        }
        let first_error = state.log.lines().find(|line| line.contains("error")).unwrap_or_default();
        Err(Error { code, reason: format!("{first_error} (the build log has the rest)") })
    }

    pub fn specialise(&self, id: u32, value: &[u8]) -> Result {
        let Origin::Spirv(_, binary) = &self.origin else {
            return Err(error!(CL_INVALID_PROGRAM, "program was not made from SPIR-V"));
        };
        let size = binary.specialisation_size(id);
        let size = size.ok_or_else(|| error!(CL_INVALID_SPEC_ID, "program has no specialization constant {id}"))?;
        ensure!(value.len() == size, CL_INVALID_VALUE, "spec_value must be {size} bytes");
        let bits = value.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let specialisations = &mut lock(&self.state).specialisations;
        specialisations.retain(|&(other, _)| other != id);
        specialisations.push((id, bits));
        Ok(())
    }

    pub fn has(&self, device: &Device) -> bool {
        self.devices.iter().any(|own| device.is_part_of(own))
    }

    pub fn source(&self) -> Option<&[u8]> {
        if let Origin::Source(text) = &self.origin { Some(text) } else { None }
    }

    pub fn spirv(&self) -> Option<&[u8]> {
        if let Origin::Spirv(bytes, _) = &self.origin { Some(bytes) } else { None }
    }

    pub fn status(&self) -> BuildStatus {
        lock(&self.state).status
    }

    pub fn options(&self) -> String {
        lock(&self.state).options.clone()
    }

    pub fn log(&self) -> String {
        lock(&self.state).log.clone()
    }

    pub fn binary_type(&self) -> Option<BinaryType> {
        lock(&self.state).product.as_ref().map(|product| product.contents.kind)
    }

    /// Empty if nothing has been built.
    pub fn binary(&self) -> Arc<[u8]> {
        let product = lock(&self.state).product.clone();
        product
            .map(|product| product.binary.get_or_init(|| product.contents.encode().into()).clone())
            .unwrap_or_default()
    }

    pub fn executable(&self) -> Result<Arc<Executable>> {
        // Hosts leave out the build of a finished binary, because drivers for GPUs let them.
        if self.status() == BuildStatus::None && self.binary_type() == Some(BinaryType::Executable) {
            self.build("")?;
        }
        let executable = lock(&self.state).product.as_ref().and_then(|product| product.executable.clone());
        executable.ok_or_else(|| error!(CL_INVALID_PROGRAM_EXECUTABLE, "program has not been built successfully"))
    }

    /// Whether it, or any of its parts, was built with `-cl-kernel-arg-info`.
    pub fn describes_arguments(&self) -> bool {
        let state = lock(&self.state);
        let parts = state.product.iter().flat_map(|product| &product.contents.parts);
        let mut options = parts.map(Part::options).chain([state.options.as_str()]);
        options.any(|text| clc::Options::parse(text).is_ok_and(|options| options.kernel_arg_info))
    }

    /// A program cannot be built again while it has kernel objects.
    pub(super) fn count_kernels(&self, change: isize) {
        let mut state = lock(&self.state);
        state.kernels = state.kernels.saturating_add_signed(change);
    }
}

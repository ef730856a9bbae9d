//! Programs: from source, SPIR-V or a binary, through compiling and linking, to something that has kernels.
//!
//! Each device has a [`Build`] of its own. All devices are parts of one CPU, so the work is done once for those whose
//! input is the same.

mod artifact;
mod binary;
mod builds;
mod definition;
mod executable;
mod input;
mod inspection;
mod instances;
mod pace;
mod portability;
mod portable;
mod range;
mod sources;
mod variable;
mod withheld;

use std::sync::{Arc, Mutex};

use artifact::{Artifact, logged};
pub use binary::BinaryType;
use builds::Builds;
pub use builds::{Build, BuildStatus};
pub use definition::{Executables, KernelDefinition};
pub use executable::Executable;
pub use input::translate_spirv;
use input::{BuildOptions, Compiled, ProgramInput};
pub use inspection::{InspectedKernel, Inspection, InspectionRequest};
use opencl_sys as cl;
pub use portable::{Origin, binary_of};
pub use range::NdRange;

use super::observe::{self, Compilation};
use super::os::review_host_signals;
use super::{Context, Device, Error, Identity, Request, Result, Testing, ensure, error, limits, lock, on_large_stack};
use crate::check::SourceLocation;
use crate::{clc, spirv};

pub struct Program {
    pub identity: Identity,
    pub context: Arc<Context>,
    pub devices: Vec<Arc<Device>>,
    origin: ProgramOrigin,
    state: Mutex<ProgramState>,
}

enum ProgramOrigin {
    Source(Vec<u8>),
    Spirv(Vec<u8>, spirv::Binary),
    Binaries,
    Linker,
}

struct ProgramState {
    builds: Builds,
    specialisations: Vec<(u32, u64)>,
    /// How many kernel objects there are.
    kernels: usize,
}

/// A program binary that has been found intact.
#[derive(Clone)]
pub struct ProgramBinary(Arc<Artifact>);

impl ProgramBinary {
    /// Reads those of several devices. Equal ones are read once, and then built once.
    pub fn load_all(binaries: &[Result<&[u8]>]) -> Vec<Result<ProgramBinary>> {
        let mut loaded: Vec<Result<ProgramBinary>> = Vec::new();
        for binary in binaries {
            let load = |bytes| match binaries.iter().zip(&loaded).find(|(other, _)| other.as_ref().ok() == Some(&bytes))
            {
                Some((_, equal)) => equal.clone(),
                None => Artifact::load(bytes).map(|artifact| ProgramBinary(Arc::new(artifact))),
            };
            loaded.push(binary.clone().and_then(load));
        }
        loaded
    }
}

/// The binaries, objects or libraries that the build for one device starts from. Source needs none.
type Inputs = Vec<Arc<Artifact>>;

impl Program {
    fn new(context: Arc<Context>, builds: Builds, origin: ProgramOrigin) -> Arc<Program> {
        let devices = builds.iter().map(|(device, _)| device.clone()).collect();
        let state = Mutex::new(ProgramState { builds, specialisations: Vec::new(), kernels: 0 });
        Arc::new(Program { identity: Identity::default(), context, devices, origin, state })
    }

    pub fn from_source(context: Arc<Context>, text: Vec<u8>) -> Arc<Program> {
        Program::new(context.clone(), Builds::blank(&context.devices), ProgramOrigin::Source(text))
    }

    pub fn from_spirv(context: Arc<Context>, bytes: &[u8]) -> Result<Arc<Program>> {
        let binary = spirv::Binary::parse(bytes).map_err(|reason| error!(CL_INVALID_VALUE, "il: {reason}"))?;
        limits::profile()
            .into_iter()
            .try_for_each(|profile| profile.admit_spirv_version(binary.minor_version()))
            .map_err(|reason| error!(CL_INVALID_VALUE, "il: {reason}"))?;
        Ok(Program::new(context.clone(), Builds::blank(&context.devices), ProgramOrigin::Spirv(bytes.into(), binary)))
    }

    pub fn from_binaries(
        context: Arc<Context>,
        devices: Vec<Arc<Device>>,
        binaries: Vec<ProgramBinary>,
    ) -> Arc<Program> {
        let builds = binaries.into_iter().map(|ProgramBinary(artifact)| Build::of_binary(artifact));
        Program::new(context, Builds::new(devices.into_iter().zip(builds)), ProgramOrigin::Binaries)
    }

    /// Gives the new program even if linking fails, because it has the log.
    pub fn link(
        context: Arc<Context>,
        devices: &[Arc<Device>],
        options: &str,
        programs: &[Arc<Program>],
    ) -> Result<(Arc<Program>, Result)> {
        let parsed = clc::LinkOptions::parse(options, limits::dialect())
            .map_err(|reason| error!(CL_INVALID_LINKER_OPTIONS, "{reason}"))?;
        portability::note_options(&parsed.forms);
        let kind = if parsed.create_library { BinaryType::Library } else { BinaryType::Executable };
        let inputs = link_inputs(&context, devices, programs)?;
        let linked = devices.iter().zip(&inputs).filter(|(_, inputs)| !inputs.is_empty());
        let linked: Vec<_> = linked.map(|(device, _)| device.clone()).collect();
        let program = Program::new(context, Builds::blank(devices), ProgramOrigin::Linker);
        if linked.is_empty() {
            return Ok((program, Ok(())));
        }
        let outcome = program.make(
            &linked,
            options,
            cl::CL_LINK_PROGRAM_FAILURE,
            |entry, _| inputs[entry].clone(),
            |inputs, log| Artifact::link(kind, inputs, log),
        );
        Ok((program, outcome))
    }

    /// No `devices` stand for all, here and below.
    pub fn build(&self, devices: &[Arc<Device>], options: &str) -> Result {
        ensure!(
            !matches!(self.origin, ProgramOrigin::Linker),
            CL_INVALID_OPERATION,
            "program comes from clLinkProgram"
        );
        let mut options = self.parse(devices, options, cl::CL_INVALID_BUILD_OPTIONS)?;
        // Coverage is also about the functions that no kernel calls.
        options.parsed.whole_program = !Testing::get().has_coverage;
        self.make(devices, options.text, cl::CL_BUILD_PROGRAM_FAILURE, own_binary, |binary, log| {
            if !binary.is_empty() {
                return Artifact::link(BinaryType::Executable, binary, log);
            }
            let (part, module) = self.translate(&options, &[], log)?;
            Artifact::new(BinaryType::Executable, vec![part], module, log)
        })
    }

    /// `headers` are programs from source, by their include names.
    pub fn compile(&self, devices: &[Arc<Device>], options: &str, headers: &[(String, Arc<Program>)]) -> Result {
        ensure!(self.source().or(self.spirv()).is_some(), CL_INVALID_OPERATION, "program has neither source nor IL");
        let texts = headers.iter().map(|(name, header)| {
            let text = header.source().ok_or_else(|| error!(CL_INVALID_OPERATION, "the header {name:?} has no source"));
            text.map(|text| (name.as_str(), text))
        });
        let texts = texts.collect::<Result<Vec<_>>>()?;
        let options = self.parse(devices, options, cl::CL_INVALID_COMPILER_OPTIONS)?;
        self.make(devices, options.text, cl::CL_COMPILE_PROGRAM_FAILURE, own_binary, |_, log| {
            let (part, module) = self.translate(&options, &texts, log)?;
            Artifact::new(BinaryType::Object, vec![part], module, log)
        })
    }

    /// Bad options count as a failed build, because the log is where people look for the reason.
    fn parse<'a>(&self, devices: &[Arc<Device>], text: &'a str, code: i32) -> Result<BuildOptions<'a>> {
        let is_binary = matches!(self.origin, ProgramOrigin::Binaries);
        let parsed = if is_binary { input::parse_stored_options(text) } else { input::parse_options(text) };
        parsed.map(|parsed| BuildOptions { text, parsed }).or_else(|reason| {
            self.make(devices, text, code, own_binary, |_, log| logged(Err(reason.clone()), log))?;
            Err(Error::new(code, reason))
        })
    }

    fn translate(&self, options: &BuildOptions, headers: &[(&str, &[u8])], log: &mut String) -> Compiled {
        log.push_str(&options.parsed.warnings());
        portability::note_options(&options.parsed.forms);
        match &self.origin {
            ProgramOrigin::Source(text) => ProgramInput::from_source(text, options, headers, log),
            ProgramOrigin::Spirv(bytes, _) => {
                let specialisations = lock(&self.state).specialisations.clone();
                ProgramInput::from_spirv(bytes, specialisations, options, log)
            }
            ProgramOrigin::Binaries | ProgramOrigin::Linker => None,
        }
    }

    /// Replaces the artifact of each device with what `produce` makes of its inputs, and fails with `code` if that is
    /// nothing for any of them.
    fn make(
        &self,
        devices: &[Arc<Device>],
        options: &str,
        code: i32,
        inputs_of: impl Fn(usize, &Build) -> Inputs,
        produce: impl Fn(&[Arc<Artifact>], &mut String) -> Option<Artifact>,
    ) -> Result {
        let mut state = lock(&self.state);
        ensure!(state.kernels == 0, CL_INVALID_OPERATION, "program still has {} kernel objects", state.kernels);
        let entries = state.builds.start(devices, options)?;
        let groups = alike(entries.into_iter().map(|entry| (inputs_of(entry, &state.builds[entry].1), entry)));
        drop(state);

        review_host_signals();
        let caller = observe::caller();
        observe::notify(|observer| observer.compilation_started());
        let admission = observe::consult(|observer| observer.requested(Request::Build));
        let mut outcome = Ok(());
        for (inputs, entries) in groups {
            let mut log = String::new();
            let attempt = || logged(admission.clone(), &mut log).and_then(|()| produce(&inputs, &mut log));
            let made = Error::catch(|| sources::building_for(&caller, || on_large_stack(attempt)));
            let artifact = logged(made.map_err(|error| error.reason), &mut log).flatten();
            if artifact.is_none() {
                let first_error = log.lines().find(|line| line.contains("error")).unwrap_or_default();
                outcome = outcome.and(Err(Error::new(code, format!("{first_error} (the build log has the rest)"))));
            }
            lock(&self.state).builds.end(&entries, artifact, &log);
        }
        observe::notify(|observer| observer.compilation_ended(Compilation::Program { options }));
        outcome
    }

    pub fn specialise(&self, id: u32, value: &[u8]) -> Result {
        let ProgramOrigin::Spirv(_, binary) = &self.origin else {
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
        if let ProgramOrigin::Source(text) = &self.origin { Some(text) } else { None }
    }

    pub fn spirv(&self) -> Option<&[u8]> {
        if let ProgramOrigin::Spirv(bytes, _) = &self.origin { Some(bytes) } else { None }
    }

    /// `None` if the device is not the program's.
    pub fn build_for(&self, device: &Device) -> Option<Build> {
        lock(&self.state).builds.of(device).cloned()
    }

    /// One for each of its devices.
    pub fn builds(&self) -> Vec<Build> {
        lock(&self.state).builds.iter().take(self.devices.len()).map(|(_, build)| build.clone()).collect()
    }

    /// Fails unless at least one device has an executable.
    pub fn executables(&self) -> Result<Executables> {
        // Hosts leave out the build of finished binaries, because drivers for GPUs let them.
        let is_finished = |(_, build): &(_, Build)| {
            build.status == BuildStatus::None && build.binary_type() == Some(BinaryType::Executable)
        };
        if lock(&self.state).builds.iter().all(is_finished) {
            self.build(&[], "")?;
        }
        let state = lock(&self.state);
        let all: Vec<_> =
            state.builds.used().map(|(device, own)| (device.clone(), own.executable().cloned())).collect();
        let has_any = all.iter().any(|(_, executable)| executable.is_some());
        ensure!(has_any, CL_INVALID_PROGRAM_EXECUTABLE, "program has not been built successfully");
        Ok(Executables { context: self.context.clone(), builds: all })
    }

    /// Whether the host, which has asked, is told about the arguments of its kernels.
    pub fn describes_arguments(&self) -> bool {
        if lock(&self.state).builds.iter().any(|(_, build)| build.describes_arguments()) {
            return true;
        }
        portability::note(SourceLocation::named("<host>"), "clGetKernelArgInfo", clc::Form::ArgumentInfo);
        limits::dialect().takes(clc::Form::ArgumentInfo)
    }

    /// A program cannot be built again while it has kernel objects.
    pub(super) fn count_kernels(&self, change: isize) {
        let mut state = lock(&self.state);
        state.kernels = state.kernels.saturating_add_signed(change);
    }
}

fn own_binary(_: usize, build: &Build) -> Inputs {
    build.loaded.iter().cloned().collect()
}

/// Gathers the entries that have the same inputs.
fn alike(entries: impl Iterator<Item = (Inputs, usize)>) -> Vec<(Inputs, Vec<usize>)> {
    let mut groups: Vec<(Inputs, Vec<usize>)> = Vec::new();
    for (inputs, entry) in entries {
        match groups.iter_mut().find(|(known, _)| known.iter().map(Arc::as_ptr).eq(inputs.iter().map(Arc::as_ptr))) {
            Some((_, entries)) => entries.push(entry),
            None => groups.push((inputs, vec![entry])),
        }
    }
    groups
}

/// What is linked for each device: something of every program, or nothing at all.
fn link_inputs(context: &Context, devices: &[Arc<Device>], programs: &[Arc<Program>]) -> Result<Vec<Inputs>> {
    let linkable = |build: &Build| build.artifact.clone().filter(|artifact| artifact.kind() != BinaryType::Executable);
    let mut inputs = vec![Inputs::new(); devices.len()];
    for (index, program) in programs.iter().enumerate() {
        context.owns(&program.context, "a program of input_programs")?;
        let builds = &lock(&program.state).builds;
        ensure!(
            builds.iter().any(|(_, build)| linkable(build).is_some()),
            CL_INVALID_OPERATION,
            "input_programs[{index}] is neither a compiled object nor a library"
        );
        for (device, inputs) in devices.iter().zip(&mut inputs) {
            let build = builds.serving(device);
            let is_idle = build.is_none_or(|build| build.status != BuildStatus::InProgress);
            ensure!(is_idle, CL_INVALID_OPERATION, "input_programs[{index}] is still being compiled");
            inputs.extend(build.and_then(linkable));
        }
    }
    ensure!(
        inputs.iter().all(|inputs| inputs.is_empty() || inputs.len() == programs.len()),
        CL_INVALID_OPERATION,
        "only some of input_programs have been compiled for one of the devices"
    );
    Ok(inputs)
}

//! The portable back end: legal IR with four lanes, compiled by Cranelift for whatever CPU this is.

mod invariants;
mod libcalls;
mod memory;
mod shifts;
mod shuffles;
mod translate;
mod vector;

use std::sync::Arc;
use std::sync::{LazyLock, Mutex};

use cranelift_codegen::Context;
use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::ir::{AbiParam, Signature};
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_entity::PrimaryMap;
use cranelift_jit::{ArenaMemoryProvider, JITBuilder, JITModule};
use cranelift_module::{Linkage, Module, ModuleReloc, ModuleRelocTarget};

use super::code::Code;
use super::image::{Image, Relocation, Symbol};
use crate::ir::{Error, FuncId, Function};
use crate::jit::abi::Entry;

const IS_AARCH64: bool = cfg!(target_arch = "aarch64");

/// No instruction of ours takes more bytes than this, a gather included.
const MOST_BYTES_PER_INSTRUCTION: usize = 512;

static ISA: LazyLock<Result<OwnedTargetIsa, Error>> = LazyLock::new(|| {
    let mut flags = settings::builder();
    let verifies = if cfg!(debug_assertions) { "true" } else { "false" };
    // The code is optimised already, and Cranelift's optimiser would merge volatile loads.
    for (name, value) in [
        ("opt_level", "none"),
        ("enable_verifier", verifies),
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
        ("unwind_info", "false"),
    ] {
        flags.set(name, value).map_err(describe)?;
    }
    cranelift_native::builder().map_err(describe)?.finish(settings::Flags::new(flags)).map_err(describe)
});

fn describe(error: impl std::fmt::Debug) -> Error {
    format!("Cranelift could not compile the kernel: {error:?}")
}

/// A module never frees its code by itself.
struct Memory(Mutex<Option<JITModule>>);

impl Drop for Memory {
    fn drop(&mut self) {
        if let Ok(module) = self.0.get_mut()
            && let Some(module) = module.take()
        {
            // SAFETY: this belongs to the `Code`, which every launch that could still run it keeps alive.
            unsafe { module.free_memory() };
        }
    }
}

impl Memory {
    /// One arena serves the whole module, since a call's relocation does not reach far.
    fn new(room: usize, globals: usize) -> Result<Memory, Error> {
        let mut builder = JITBuilder::with_isa(ISA.clone()?, cranelift_module::default_libcall_names());
        builder.memory_provider(Box::new(ArenaMemoryProvider::new_with_size(room).map_err(describe)?));
        builder.symbols(Symbol::ALL.map(|symbol| (format!("{symbol:?}"), symbol.address(globals) as *const u8)));
        builder.symbols(libcalls::symbols());
        let mut module = JITModule::new(builder);
        // Each gets the number that it has in `Symbol`.
        for symbol in Symbol::ALL {
            module.declare_data(&format!("{symbol:?}"), Linkage::Import, false, false).map_err(describe)?;
        }
        Ok(Memory(Mutex::new(Some(module))))
    }

    fn module(&mut self) -> &mut JITModule {
        self.0.get_mut().ok().and_then(Option::as_mut).expect("only its end takes the module")
    }
}

/// All that Cranelift's code assumes of the CPU.
pub fn cpu_features() -> Vec<String> {
    ISA.iter().flat_map(|isa| isa.isa_flags()).map(|flag| flag.to_string()).collect()
}

/// Takes an image of this back end's.
pub fn load(mut image: Image, globals: usize) -> Result<Code, Error> {
    image.link(globals);
    let mut memory = Memory::new(image.bytes.len() + Image::ALIGNMENT, globals)?;
    let module = memory.module();
    let id = module.declare_anonymous_function(&module.make_signature()).map_err(describe)?;
    module.define_function_bytes(id, Image::ALIGNMENT as u64, &image.bytes, &[]).map_err(describe)?;
    module.finalize_definitions().map_err(describe)?;
    let start = module.get_finalized_function(id) as usize;
    // SAFETY: the linked bytes have just been put there.
    Ok(unsafe { Code::placed(image, start, Arc::new(memory)) })
}

/// Those of the function that has just been defined. `None` if it calls a library, as it may on an old CPU.
fn relocations(context: &Context, id: cranelift_module::FuncId) -> Option<Vec<Relocation>> {
    const FUNCTIONS: u32 = 0;
    const DATA: u32 = 1;
    let mut found = Vec::new();
    for reloc in context.compiled_code()?.buffer.relocs() {
        let ModuleReloc { offset, kind, name, .. } = ModuleReloc::from_mach_reloc(reloc, &context.func, id);
        match (kind, name) {
            (Reloc::X86CallPCRel4 | Reloc::Arm64Call, ModuleRelocTarget::User { namespace: FUNCTIONS, .. }) => {}
            (Reloc::Abs8, ModuleRelocTarget::User { namespace: DATA, index }) => {
                found.push((offset as usize, Symbol::ALL[index as usize]));
            }
            _ => return None,
        }
    }
    Some(found)
}

/// The last of `functions` is the entry.
pub fn compile(functions: &PrimaryMap<FuncId, Function>, globals: usize, with_listing: bool) -> Result<Code, Error> {
    let room = functions.values().map(|function| (function.insts.len() + 256) * MOST_BYTES_PER_INSTRUCTION).sum();
    let mut memory = Memory::new(room, globals)?;
    let module = memory.module();

    let (mut context, mut ids, mut compiled) = (module.make_context(), PrimaryMap::new(), Vec::new());
    let (mut stack_bytes, mut listing) = (0, String::new());
    for function in functions.values() {
        context.func.signature = signature(module, function.params().len(), 0);
        let id = module.declare_anonymous_function(&context.func.signature).map_err(describe)?;
        let spans = translate::translate(function, &mut context.func, module, &ids);
        context.set_disasm(with_listing);
        module.define_function(id, &mut context).map_err(describe)?;
        let code = context.compiled_code().expect("it was just compiled");
        let located = code
            .buffer
            .get_srclocs_sorted()
            .iter()
            .filter_map(|at| Some((at.start as usize, *spans.get(at.loc.bits() as usize)?)));
        compiled.push((
            function.name.clone(),
            id,
            code.code_buffer().len(),
            located.collect::<Vec<_>>(),
            relocations(&context, id),
        ));
        stack_bytes += 256 + code.buffer.frame_layout().map_or(0, |frame| frame.frame_to_fp_offset as usize);
        listing.extend(code.vcode.iter().map(|text| format!("{}:\n{text}", function.name)));
        ids.push(id);
        module.clear_context(&mut context);
    }
    module.finalize_definitions().map_err(describe)?;

    // The arena is filled from its start, which is that of a page.
    let base = module.get_finalized_function(compiled[0].1) as usize;
    let (mut functions, mut lines, mut relocations) = (Vec::new(), Vec::new(), Some(Vec::new()));
    for (name, id, size, located, own) in compiled {
        let start = module.get_finalized_function(id) as usize;
        relocations = relocations.zip(own).map(|(mut all, own)| {
            all.extend(own.into_iter().map(|(offset, symbol)| (start - base + offset, symbol)));
            all
        });
        functions.push((name, start..start + size));
        lines.extend(located.into_iter().map(|(offset, span)| (start + offset, span)));
    }
    lines.sort_unstable();
    // SAFETY: the last function takes the four parameters of an entry, in the platform's calling convention.
    let entry = unsafe { std::mem::transmute::<usize, Entry>(functions[functions.len() - 1].1.start) };
    let extent = base..functions[functions.len() - 1].1.end;
    Ok(Code { entry, extent, relocations, functions, lines, stack_bytes, listing, memory: Arc::new(memory) })
}

/// All that is passed or returned has 64 bits.
fn signature(module: &JITModule, params: usize, results: usize) -> Signature {
    let word = AbiParam::new(cranelift_codegen::ir::types::I64);
    Signature { params: vec![word; params], returns: vec![word; results], ..module.make_signature() }
}

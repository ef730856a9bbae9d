//! The portable back end: legal IR with four lanes, compiled by Cranelift for whatever CPU this is.

mod memory;
mod translate;
mod vector;

use std::sync::{LazyLock, Mutex};

use cranelift_codegen::ir::{AbiParam, Signature};
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_entity::PrimaryMap;
use cranelift_jit::{ArenaMemoryProvider, JITBuilder, JITModule};
use cranelift_module::Module;

use super::code::Code;
use crate::ir::{Error, FuncId, Function};
use crate::jit::abi::Entry;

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

/// The last of `functions` is the entry.
pub fn compile(functions: &PrimaryMap<FuncId, Function>, with_listing: bool) -> Result<Code, Error> {
    let mut builder = JITBuilder::with_isa(ISA.clone()?, cranelift_module::default_libcall_names());
    // One arena for the whole module, since a call's relocation does not reach far.
    let room = functions.values().map(|function| (function.insts.len() + 256) * MOST_BYTES_PER_INSTRUCTION).sum();
    builder.memory_provider(Box::new(ArenaMemoryProvider::new_with_size(room).map_err(describe)?));
    let mut memory = Memory(Mutex::new(Some(JITModule::new(builder))));
    let module = memory.0.get_mut().map_err(describe)?.as_mut().expect("it was just put there");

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
        compiled.push((function.name.clone(), id, code.code_buffer().len(), located.collect::<Vec<_>>()));
        stack_bytes += 256 + code.buffer.frame_layout().map_or(0, |frame| frame.frame_to_fp_offset as usize);
        listing.extend(code.vcode.iter().map(|text| format!("{}:\n{text}", function.name)));
        ids.push(id);
        module.clear_context(&mut context);
    }
    module.finalize_definitions().map_err(describe)?;

    let (mut functions, mut lines) = (Vec::new(), Vec::new());
    for (name, id, size, located) in compiled {
        let start = module.get_finalized_function(id) as usize;
        functions.push((name, start..start + size));
        lines.extend(located.into_iter().map(|(offset, span)| (start + offset, span)));
    }
    lines.sort_unstable();
    // SAFETY: the last function takes the four parameters of an entry, in the platform's calling convention.
    let entry = unsafe { std::mem::transmute::<usize, Entry>(functions[functions.len() - 1].1.start) };
    Ok(Code { entry, functions, lines, stack_bytes, listing, _memory: Box::new(memory) })
}

/// All that is passed or returned has 64 bits.
fn signature(module: &JITModule, params: usize, results: usize) -> Signature {
    let word = AbiParam::new(cranelift_codegen::ir::types::I64);
    Signature { params: vec![word; params], returns: vec![word; results], ..module.make_signature() }
}

//! The back end for x86-64 with AVX2 and FMA, or with AVX-512: our own instruction selection, Cranelift's register
//! allocator `regalloc2`, and the encoder of `iced-x86`.

mod assembler;
mod emit;
mod machine;
mod narrow_moves;
mod opcodes;
mod select;

use std::fmt::Write;
use std::ops::Range;
use std::sync::Arc;

use cranelift_entity::PrimaryMap;
use iced_x86::{Decoder, DecoderOptions, Formatter, IntelFormatter, Register};
use regalloc2::{MachineEnv, PReg, PRegSet, RegallocOptions};

use self::assembler::{Assembler, Resolved};
use self::machine::{INT, MASK, RAX, VECTOR};
use super::code::Code;
use super::image::Image;
use crate::ir::{Error, FuncId, Function, Op, Span, WideOp};

/// The last of `functions` is the entry.
pub fn compile(
    mut functions: PrimaryMap<FuncId, Function>,
    evex: bool,
    lanes: u8,
    globals: usize,
    with_listing: bool,
) -> Result<Code, Error> {
    let (environment, vector_bytes) = (registers(evex), 4 * lanes.max(4));
    let allocatable = PRegSet::from(&environment);
    let mut out = Assembler::new(evex, vector_bytes);
    let (mut stack_bytes, mut relocations) = (0, Vec::new());
    if functions
        .values()
        .any(|function| function.placed().any(|value| matches!(function.op(value), Op::Wide(WideOp::CallHost(_)))))
    {
        stack_bytes += host_stub(&mut out, allocatable).map_err(|error| describe(&error))?;
    }

    let (mut starts, mut placed, mut lines, count) = (PrimaryMap::new(), Vec::new(), Vec::new(), functions.len());
    for function in functions.values_mut() {
        let machine = select::select(function, evex, vector_bytes, allocatable);
        if machine.is_narrow.len() > regalloc2::VReg::MAX {
            return Err(describe(&"a function has too many values"));
        }
        let options = RegallocOptions { validate_ssa: cfg!(debug_assertions), ..Default::default() };
        let allocation = regalloc2::run(&machine, &environment, &options).map_err(|error| describe(&error))?;
        let (constants, start, is_entry) = (out.data(&machine.constants), out.here(), starts.len() + 1 == count);
        relocations.extend(machine.relocations.iter().map(|&(offset, symbol)| (constants + offset, symbol)));
        let emitter = emit::Emitter {
            out: &mut out,
            machine: &machine,
            allocation: &allocation,
            narrow_moves: narrow_moves::narrow_moves(&machine, &allocation),
            callees: &starts,
            host_stub: 0,
            constants,
            is_entry,
            lines: &mut lines,
        };
        stack_bytes += emitter.emit().map_err(|error| describe(&error))?;
        starts.push(start);
        placed.push((function.name.clone(), start..out.here()));
    }

    let bytes = out.finish();
    let listing = if with_listing { disassemble(&bytes, &placed, &lines) } else { String::new() };
    Ok(Code { listing, ..load(Image { bytes, relocations, functions: placed, lines, stack_bytes }, globals)? })
}

/// Takes an image of this back end's.
pub fn load(mut image: Image, globals: usize) -> Result<Code, Error> {
    image.link(globals);
    let memory = crate::pages::CodePages::new(&image.bytes).map_err(|error| describe(&error))?;
    // SAFETY: the linked bytes have just been put there.
    Ok(unsafe { Code::placed(image, memory.start(), Arc::new(memory)) })
}

fn describe(error: &dyn std::fmt::Display) -> Error {
    format!("the kernel could not be compiled for x86-64: {error}")
}

fn registers(evex: bool) -> MachineEnv {
    const STACK_POINTER: usize = 4;
    let set = |class, numbers: Range<usize>| {
        numbers
            .filter(|&number| (class, number) != (INT, STACK_POINTER))
            .map(|number| PReg::new(number, class))
            .collect()
    };
    MachineEnv {
        // As a mask, `k0` means none.
        preferred_regs_by_class: [
            set(INT, 0..16),
            set(VECTOR, 0..if evex { 32 } else { 16 }),
            set(MASK, 1..if evex { 8 } else { 1 }),
        ],
        non_preferred_regs_by_class: [PRegSet::empty(); 3],
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    }
}

/// Calls the function in `rax` and keeps all other registers, so that a call on a rare path spills nothing on the
/// common one. Gives the size of its frame.
fn host_stub(out: &mut Assembler, allocatable: PRegSet) -> Result<usize, String> {
    let spare = Resolved::Register(Register::R11);
    let saved: Vec<_> = allocatable.into_iter().filter(|&preg| preg != RAX && preg != PReg::new(11, INT)).collect();
    out.put(iced_x86::Code::Push_r64, &[spare])?;
    let inner = out.here() + 5 + 2 + 1;
    out.call(inner);
    out.put(iced_x86::Code::Pop_r64, &[spare])?;
    out.put(iced_x86::Code::Retnq, &[])?;
    debug_assert_eq!(out.here(), inner);
    out.enter(0, &saved, Register::R11)?;
    out.put(iced_x86::Code::VEX_Vzeroupper, &[])?;
    out.put(iced_x86::Code::Call_rm64, &[Resolved::Register(Register::RAX)])?;
    out.leave(0, &saved)?;
    Ok(assembler::frame_size(0, &saved) + 128)
}

fn disassemble(bytes: &[u8], functions: &[(String, Range<usize>)], lines: &[(usize, Span)]) -> String {
    let (mut text, mut formatter, mut line) = (String::new(), IntelFormatter::new(), 0);
    formatter.options_mut().set_space_after_operand_separator(true);
    formatter.options_mut().set_branch_leading_zeros(false);
    for (name, at) in functions {
        text += &format!("{}:\n", name.escape_debug());
        for inst in Decoder::with_ip(64, &bytes[at.clone()], at.start as u64, DecoderOptions::NONE) {
            let mut assembly = String::new();
            formatter.format(&inst, &mut assembly);
            let here = lines[..lines.partition_point(|&(start, _)| start as u64 <= inst.ip())]
                .last()
                .map_or(0, |(_, span)| span.line);
            let comment = if here != 0 && std::mem::replace(&mut line, here) != here {
                format!("; line {here}")
            } else {
                String::new()
            };
            writeln!(text, "{}", format!("{:6X}  {assembly:<56}{comment}", inst.ip()).trim_end())
                .expect("a string takes any text");
        }
    }
    text
}

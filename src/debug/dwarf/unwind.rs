//! How to find the caller of a frame.

use std::mem::offset_of;
use std::ops::Range;

use gimli::write::CallFrameInstruction::{self, *};
use gimli::write::{CommonInformationEntry, FrameDescriptionEntry, FrameTable};

use super::{ENCODING, address, expression};
use crate::debug::proxy::arch::{self, CONTEXT, FRAME_POINTER, RETURN_ADDRESS, STACK_POINTER};
use crate::debug::proxy::{Context, Proxy};

type Rules = Vec<(u32, CallFrameInstruction)>;

fn table(functions: impl IntoIterator<Item = (Range<usize>, Rules)>) -> FrameTable {
    let mut table = FrameTable::default();
    let mut common = CommonInformationEntry::new(gimli::Encoding { version: 1, ..ENCODING }, 1, -8, RETURN_ADDRESS);
    arch::AT_ENTRY.iter().for_each(|rule| common.add_instruction(rule.clone()));
    let common = table.add_cie(common);
    for (code, rules) in functions {
        let mut entry = FrameDescriptionEntry::new(address(code.start), code.len() as u32);
        rules.into_iter().for_each(|(offset, rule)| entry.add_instruction(offset, rule));
        table.add_fde(common, entry);
    }
    table
}

pub fn of_proxy(proxy: &Proxy) -> FrameTable {
    let functions = proxy.functions.iter().map(|function| {
        let pushed = [Cfa(STACK_POINTER, 16), Offset(FRAME_POINTER, -16), Offset(RETURN_ADDRESS, -8)];
        let popped = arch::AT_ENTRY.iter().cloned().chain([SameValue(FRAME_POINTER)]);
        let mut rules = Rules::from(pushed.map(|rule| (arch::PUSHED, rule)));
        rules.push((arch::FRAMED, CfaRegister(FRAME_POINTER)));
        rules.extend(popped.map(|rule| ((function.epilogue() - function.start) as u32 + arch::POPPED, rule)));
        (function.addresses(), rules)
    });
    table(functions.chain([(proxy.yielder(), Rules::new()), (proxy.root(), vec![(0, Undefined(RETURN_ADDRESS))])]))
}

/// Wherever it is, it seems to be what the proxy has yielded to.
pub fn of_kernel_code(code: Range<usize>, current: usize) -> FrameTable {
    let context = expression(|expression| {
        expression.op_addr(address(current));
        expression.op_deref();
    });
    let saved = |offset: usize| {
        let mut expression = context.clone();
        expression.op_plus_uconst(offset as u64);
        expression.op_deref();
        expression
    };
    let rules = [
        CfaExpression(saved(offset_of!(Context, stack_pointer))),
        ValExpression(FRAME_POINTER, saved(offset_of!(Context, frame_pointer))),
        ValExpression(RETURN_ADDRESS, saved(offset_of!(Context, instruction))),
        ValExpression(CONTEXT, context.clone()),
    ];
    table([(code, rules.map(|rule| (0, rule)).into())])
}

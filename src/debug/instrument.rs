//! Makes each function of the source report to its proxy.
//!
//! ```text
//!                                     host[debug.enter] 7
//! host[mark.statement] 0              host[debug.stop] 0
//! v1 = get.i32[var0]                  v0 = get.i32[var0]
//!                               =>    v1 = host.i32[debug.reload] var0's field, v0
//! set[var1] v1                        set[var1] v1
//!                                     host[debug.write] var1's field, v1
//! ret                                 host[debug.leave]
//! ```
//!
//! Variables stay values, so that the checks see the same program as without a debugger. Objects in memory are shown
//! where they are. No pass moves an access to one across a call, since the call has been given its address.

use cranelift_entity::SecondaryMap;

use super::frame::{Field, FrameLayout, WORD};
use super::hooks::{ENTER, LEAVE, RELOAD, STOP, WRITE};
use crate::ir::debug::{STATEMENT, Storage, Subprogram};
use crate::ir::{Access, Builder, Emit, Exit, Function, HostFn, Module, Op, Query, Type, Value, Var};
use crate::opt::edit::rewrite::rewrite;

/// In lock step, a loop that waits must be told from one that gets on, and a reload makes every variable seem to change.
/// So a program that could wait gets none then.
pub fn instrument(module: &mut Module, has_lock_step: bool) {
    let watches = |op| matches!(op, Op::Atomic(_) | Op::Load(Access { volatile: true, .. }));
    let may_wait = |function: &Function| function.placed().any(|value| watches(function.op(value)));
    let is_read_only = has_lock_step && !module.debug_units.is_empty() && module.functions.values().any(may_wait);
    module.debug_units.iter_mut().for_each(|unit| unit.is_read_only = is_read_only);
    let subprograms = module.debug_units.iter().flat_map(|unit| unit.subprograms.iter().map(move |own| (unit, own)));
    for (number, (unit, subprogram)) in subprograms.enumerate() {
        let (function, layout) = (&mut module.functions[subprogram.function], FrameLayout::of(unit, subprogram));
        let ids = report_entry(function, number, subprogram, &layout);
        report_statements_and_variables(function, ids, subprogram, &layout, is_read_only);
        report_exits(function, ids, subprogram);
    }
}

#[derive(Clone, Copy)]
struct GlobalIds([Value; 3]);

impl GlobalIds {
    fn call(self, b: &mut Builder, hook: &'static HostFn, result: Type, operands: &[Value]) -> Value {
        b.emit(Op::Host(hook), result, &[&self.0, operands].concat())
    }

    fn write(self, b: &mut Builder, offset: u64, value: Value) {
        let field = field(b, offset, b.ty(value));
        self.call(b, &WRITE, Type::VOID, &[field, value]);
    }
}

fn field(b: &mut Builder, offset: u64, ty: Type) -> Value {
    b.constant(Type::I64, Field { offset, bytes: bytes(ty) }.to_bits())
}

fn bytes(ty: Type) -> u32 {
    if ty.is_bool() { 1 } else { ty.bytes() }
}

fn report_entry(function: &mut Function, number: usize, subprogram: &Subprogram, layout: &FrameLayout) -> GlobalIds {
    let rest = std::mem::take(&mut function.blocks[Function::ENTRY].insts);
    let mut b = Builder::take(function);
    let ids = GlobalIds([0, 1, 2].map(|axis| b.emit(Op::Query(Query::GlobalId(axis)), Type::I64, &[])));
    let number = b.constant(Type::I64, number as u64);
    ids.call(&mut b, &ENTER, Type::VOID, &[number]);
    for (variable, &offset) in subprogram.variables.iter().zip(&layout.offsets) {
        if let Storage::Memory(address) = variable.storage {
            ids.write(&mut b, offset, address);
        }
    }
    *function = b.finish();
    function.blocks[Function::ENTRY].insts.extend(rest);
    ids
}

fn report_statements_and_variables(
    function: &mut Function,
    ids: GlobalIds,
    subprogram: &Subprogram,
    layout: &FrameLayout,
    is_read_only: bool,
) {
    // With whether a debugger may change it.
    let mut offsets = SecondaryMap::<Var, Option<(u64, bool)>>::new();
    for (variable, &start) in subprogram.variables.iter().zip(&layout.offsets) {
        if let Storage::Variables(components) | Storage::Fixed(components) = &variable.storage {
            for (index, &var) in (0..).zip(components) {
                let offset = start + index * u64::from(bytes(function.vars[var]));
                offsets[var] = Some((offset, !is_read_only && matches!(variable.storage, Storage::Variables(_))));
            }
        }
    }
    rewrite(function, |b, value| match (b.function.op(value), b.function.args(value)) {
        (Op::Host(host), &[statement]) if *host == STATEMENT => Some(ids.call(b, &STOP, Type::VOID, &[statement])),
        (Op::Set(var), &[new]) if b.function.op(new) != Op::Undef => {
            ids.write(b, offsets[var]?.0, new);
            None
        }
        (Op::Get(var), _) if let Some((offset, true)) = offsets[var] => {
            let ty = b.ty(value);
            let operands = [field(b, offset, ty), b.get(var)];
            Some(match ty.is_bool() {
                true => {
                    let operands = [operands[0], b.resize(operands[1], Type::I8, false)];
                    let byte = ids.call(b, &RELOAD, Type::I8, &operands);
                    b.unequal(byte, 0)
                }
                false => ids.call(b, &RELOAD, ty, &operands),
            })
        }
        _ => None,
    });
}

fn report_exits(function: &mut Function, ids: GlobalIds, subprogram: &Subprogram) {
    let mut b = Builder::take(function);
    b.span = subprogram.end;
    for block in b.function.blocks.keys() {
        let data = &b.function.blocks[block];
        let results = match &data.exit {
            Exit::Return(_) if subprogram.result.is_none() => Vec::new(),
            Exit::Return(values) => subprogram.result_place.into_iter().chain(values.iter().copied()).collect(),
            // Blocks that nothing reaches have been emptied.
            Exit::Unreachable if !data.insts.is_empty() => Vec::new(),
            _ => continue,
        };
        b.switch_to(block);
        let stride = results.first().map_or(WORD, |&first| bytes(b.ty(first)).into());
        for (index, result) in (0..).zip(results) {
            ids.write(&mut b, index * stride, result);
        }
        ids.call(&mut b, &LEAVE, Type::VOID, &[]);
    }
    *function = b.finish();
}

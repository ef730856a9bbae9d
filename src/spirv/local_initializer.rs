//! Variables in local memory that have an initialiser. The IR has no such thing, so each work-group sets them itself.

use cranelift_entity::EntitySet;

use super::Result;
use super::translator::Translator;
use crate::builtins;
use crate::ir::{
    self, Access, Builder, Emit, FuncId, GlobalId, Inlining, Linkage, MemoryOrder, Op, Ordering, Scope, Space,
};

#[derive(Clone, Copy)]
pub struct LocalInitializer {
    pub variable: GlobalId,
    /// The constant that it starts as, or none for zeros.
    pub table: Option<GlobalId>,
}

impl Translator<'_> {
    /// Gives each kernel that reaches such variables an entry that sets them, waits for the group, and calls it.
    pub(super) fn initialize_local_memory(&mut self) -> Result<()> {
        if self.local_initializers.is_empty() {
            return Ok(());
        }
        for index in 0..self.module.kernels.len() {
            let body = self.module.kernels[index].function;
            let reached = reached_globals(&self.module, body);
            let mut needed = self.local_initializers.clone();
            needed.retain(|initializer| reached.contains(initializer.variable));
            if !needed.is_empty() {
                self.module.kernels[index].function = self.entry_of(body, &needed)?;
            }
        }
        Ok(())
    }

    fn entry_of(&mut self, body: FuncId, initializers: &[LocalInitializer]) -> Result<FuncId> {
        let function = &mut self.module.functions[body];
        function.inlining = Inlining::Always;
        let mut entry = ir::Function::new(function.name.clone(), &function.param_types(), &[]);
        (entry.linkage, entry.span) = (Linkage::Internal, function.span);
        self.b = Builder::new(entry);
        let first = self.call("get_local_linear_id", &[])?[0];
        let b = &mut self.b;
        let sizes = [0, 1, 2].map(|dimension| b.emit(Op::Query(ir::Query::LocalSize(dimension)), ir::Type::I64, &[]));
        let items = sizes[1..].iter().fold(sizes[0], |product, &size| b.mul(product, size));
        for &LocalInitializer { variable, table } in initializers {
            let ir::Global { size, align, .. } = self.module.globals[variable];
            let stride = 1 << (size | u64::from(align) | 8).trailing_zeros();
            let (piece, count) = (ir::Type::int(8 * stride as u32), b.constant(ir::Type::I64, size / stride));
            b.count(first, count, items, |b, index| {
                let element = |b: &mut Builder, global| {
                    let start = b.global(global);
                    b.offset(start, index, stride)
                };
                let value = match table.map(|table| element(b, table)) {
                    Some(source) => b.load(piece, source, Access::new(Space::Constant)),
                    None => b.constant(piece, 0),
                };
                let target = element(b, variable);
                b.store(target, value, Access::new(Space::Local));
            });
        }
        let scope = Scope::WorkGroup;
        builtins::barrier(
            b,
            scope,
            Ordering { local: true, global: false, image: false, order: MemoryOrder::AcqRel, scope },
        );
        let arguments = b.function.params().to_vec();
        b.call(body, &arguments, &[]);
        b.ret(&[]);
        Ok(self.module.functions.push(Builder::take(&mut b.function).finish()))
    }
}

/// The globals whose addresses are taken by `root` or by what it calls.
fn reached_globals(module: &ir::Module, root: FuncId) -> EntitySet<GlobalId> {
    let (mut globals, mut seen, mut pending) = (EntitySet::new(), EntitySet::new(), vec![root]);
    while let Some(function) = pending.pop() {
        for inst in module.functions[function].insts.values() {
            match inst.op {
                Op::Call(callee) if seen.insert(callee) => pending.push(callee),
                Op::GlobalAddr(global) => _ = globals.insert(global),
                _ => {}
            }
        }
    }
    globals
}

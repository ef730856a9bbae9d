//! Calls that stay. The metadata of arguments and results travel beside them, as they do along an edge, and the
//! last argument is the work-item's environment.
//!
//! ```text
//! y = call[f] p, x    =>    y, y.origin, y.bits = call[f] p, x, p.object, p.size, ..., x.origin, x.bits, environment
//! ```

use super::Instrumenter;
use super::clocks::Clocks;
use super::environment::word;
use super::ids::global_linear_id;
use super::taint::ValueTaint;
use crate::check::analysis::contexts::{ID_BITS, Renumbering};
use crate::check::analysis::flat::Subroutine;
use crate::ir::{Emit, Exit, FuncId, Op, Type, Value, Values};

const MONITOR: usize = 0;
const LINEAR_ID: usize = 1;
const FIRST_CONSTANT: usize = 2;
const FIRST_VARIABLE: usize = FIRST_CONSTANT + Clocks::CONSTANTS;

impl Instrumenter<'_> {
    fn environment_address(&self) -> Value {
        self.environment.as_ref().expect("a kernel with subroutines has an environment").address
    }

    /// Leaves in the environment what subroutines need of the kernel's start.
    pub(super) fn share_state(&mut self) {
        if self.code.subroutines.is_empty() {
            return;
        }
        let address = self.environment_address();
        self.b.store(address, self.monitor, word(MONITOR));
        for (index, &mut constant) in (FIRST_CONSTANT..).zip(self.clocks.constants()) {
            self.b.store(address, constant, word(index));
        }
        self.save_clocks();
    }

    fn save_clocks(&mut self) {
        for (index, variable) in (FIRST_VARIABLE..).zip(self.clocks.variables()) {
            let value = self.b.get(variable);
            self.b.store(self.environment_address(), value, word(index));
        }
    }

    fn restore_clocks(&mut self) {
        for (index, variable) in (FIRST_VARIABLE..).zip(self.clocks.variables()) {
            let value = self.b.load(Type::I64, self.environment_address(), word(index));
            self.b.set(variable, value);
        }
    }

    /// Starts the entry block. The optimiser drops whatever the checks do not use of this.
    pub(super) fn enter_subroutine(&mut self, subroutine: &Subroutine) {
        self.b.switch_to(subroutine.entry);
        let address = self.b.function.add_param(subroutine.entry, Type::PTR);
        self.environment.iter_mut().for_each(|environment| environment.address = address);
        self.monitor = self.b.load(Type::I64, address, word(MONITOR));
        self.linear_id = Some(self.b.load(Type::I64, address, word(LINEAR_ID)));
        for (index, constant) in (FIRST_CONSTANT..).zip(self.clocks.constants()) {
            if !self.b.function.op(*constant).is_floating() {
                *constant = self.b.load(Type::I64, address, word(index));
            }
        }
        self.restore_clocks();
    }

    /// A subroutine has no barriers, so only releases move its clocks.
    pub(super) fn leave_subroutine(&mut self, subroutine: &Subroutine) {
        self.b.switch_to(subroutine.exit);
        if self.plan.synchronisation.has_releases {
            self.save_clocks();
        }
        let results = Values::from_slice(&self.b.function.blocks[subroutine.exit].params);
        self.b.end(Exit::Return(results));
    }

    fn pass_context(&mut self, call: Value) {
        let own = self.linear_id.unwrap_or_else(|| global_linear_id(&mut self.b));
        let id = match self.code.contexts.calls[&call] {
            Renumbering::Add(distance) => self.b.add(own, distance << ID_BITS),
            Renumbering::Restart(number) => {
                let bare = self.b.and(own, (1_u64 << ID_BITS) - 1);
                self.b.or(bare, (number as u64) << ID_BITS)
            }
        };
        self.b.store(self.environment_address(), id, word(LINEAR_ID));
    }

    pub(super) fn call(&mut self, call: Value, id: FuncId, callee: &Subroutine) {
        let mut args = Values::from_slice(self.code.function.args(call));
        self.pass_metadata(&mut args, callee.entry);
        args.push(self.environment_address());
        self.pass_context(call);
        let (synchronisation, is_in_kernel) = (self.plan.synchronisation, self.linear_id.is_none());
        if synchronisation.has_releases || (synchronisation.has_groups && is_in_kernel) {
            self.save_clocks();
        }
        let types: Vec<_> = self.b.function.blocks[callee.exit].params.iter().map(|&param| self.b.ty(param)).collect();
        let results = self.b.call(id, &args, &types);
        self.results.insert(call, self.b.function.blocks[callee.exit].params.iter().copied().zip(results).collect());
        if synchronisation.has_releases {
            self.restore_clocks();
        }
    }

    /// Gives a result of the source's call the value and the metadata that the new call has returned for it.
    pub(super) fn take_result(&mut self, value: Value, callee: &Subroutine) {
        let flat = &self.code.function;
        let Op::Result(index) = flat.op(value) else { return };
        let (param, results) =
            (flat.blocks[callee.exit].params[usize::from(index)], &self.results[&flat.args(value)[0]]);
        self.bounds[value] = self.bounds[param].map(|bounds| bounds.map(|metadata| results[&metadata]));
        self.taints[value] = self.taints[param]
            .map(|ValueTaint { origin, bits }| ValueTaint { origin: results[&origin], bits: results[&bits] });
        self.redefine(value, results[&param]);
    }
}

//! The calls of subroutines through which the code has come that is calling the monitor.

use std::cell::Cell;

use super::Monitor;
use crate::check::analysis::contexts::ID_BITS;
use crate::ir::Step;

thread_local! {
    static CURRENT: Cell<usize> = const { Cell::new(0) };
}

/// Takes the number of the context off a work-item's id, and keeps it for whatever `call` reports.
pub fn entered<T>(id: u64, call: impl FnOnce(u64) -> T) -> T {
    if id >> ID_BITS == 0 {
        return call(id);
    }
    CURRENT.set((id >> ID_BITS) as usize);
    let answer = call(id & ((1 << ID_BITS) - 1));
    CURRENT.set(0);
    answer
}

pub fn current() -> usize {
    CURRENT.get()
}

impl Monitor {
    /// From the innermost on, as far as they have places.
    pub(super) fn current_calls(&self) -> impl Iterator<Item = &Step> {
        let context = |number: usize| self.plan.contexts.get(number)?.as_ref();
        let calls = std::iter::successors(context(current()), move |&&(_, rest)| context(rest));
        calls.map(|(call, _)| call).filter(|call| call.at.line > 0)
    }
}

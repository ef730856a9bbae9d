//! Points out the operations that the checks `overflow` and `nan` look at, if the options ask for that.

use super::Lowering;
use crate::builtins::Hazard;
use crate::clc::tree::Node;
use crate::ir::Value;

impl<'a> Lowering<'a, '_> {
    #[inline]
    pub(super) fn hazard(&mut self, hazard: impl FnOnce() -> Option<Hazard>, results: &[Value], operands: &[&[Value]]) {
        if let Some(hazard) = self.input.options.marks_hazards.then(hazard).flatten() {
            hazard.mark(&mut self.b, results, operands);
        }
    }

    /// `1u << BITS` is a constant by now. Its operations are repeated for the sake of their markers.
    pub(super) fn unfold(&mut self, constant: &[u64]) {
        let unfolded: Option<Node<'a>> = self.program.unfolded.borrow().get(&constant.as_ptr()).copied();
        unfolded.into_iter().for_each(|operation| _ = self.values(operation));
    }
}

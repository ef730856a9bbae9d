//! Widens the probes of counted code, each of which calls the driver once for a whole pass.
//!
//! ```text
//! host[probe.request] site, c, x    ->    live = ballot c
//!                                         if live != 0: store site, live and all copies of x;  callhost[probe.request]
//! ```

use super::Widener;
use super::memory::write;
use crate::check::efficiency::probe::ADDRESSES;
use crate::ir::{Emit, HostFn, Type, Value, WideOp};

impl Widener<'_, '_> {
    pub(super) fn probe(&mut self, call: Value, host: &'static HostFn) {
        let (operands, vector_bytes) = (self.source.args(call), 4 * u32::from(self.lanes()));
        let size = u64::from(ADDRESSES) + u64::from(vector_bytes) * self.copies() as u64;
        let area = self.unit.probe_arguments.unwrap_or_else(|| self.unit.reserve(size, 64));
        self.unit.probe_arguments = Some(area);
        let (area, site) = (self.scratch(area), self.scalar(operands[0], 0));
        let live = self.ballot(Some(operands[1]).filter(|&condition| self.source.as_const(condition) != Some(1)));
        let vectors = match operands.get(2) {
            Some(&address) => (0..self.copies()).map(|copy| self.vector(address, copy)).collect(),
            None => Vec::new(),
        };
        let is_wanted = self.b.unequal(live, 0);
        self.b.when(is_wanted, |b| {
            let site = b.resize(site, Type::I64, false);
            write(b, area, 0, site);
            write(b, area, 8, live);
            for (offset, vector) in (ADDRESSES..).step_by(vector_bytes as usize).zip(vectors) {
                write(b, area, offset as i32, vector);
            }
            b.wide(WideOp::CallHost(host), Type::I64, &[area]);
        });
    }
}

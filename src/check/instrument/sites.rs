//! Numbers the sites of a kernel, and calls the monitor from them.

use super::Instrumenter;
use super::ids::global_linear_id;
use crate::check::plan::{CheckSite, SiteKind};
use crate::ir::{Emit, HostFn, Op, Type, Value, without_trail};

impl Instrumenter<'_> {
    /// The number of an operation at the position in hand.
    pub(super) fn site(&mut self, kind: SiteKind) -> u32 {
        self.site_number(CheckSite { span: self.b.span, kind })
    }

    /// One number for the copies of a site that calls and macros have made, where numbers are scarce.
    pub(super) fn site_of_all_callers(&mut self, site: u32) -> u32 {
        let site = self.plan.sites[site as usize];
        self.site_number(CheckSite { span: without_trail(&self.plan.files, site.span), ..site })
    }

    fn site_number(&mut self, site: CheckSite) -> u32 {
        *self.sites.entry(site).or_insert_with(|| {
            self.plan.sites.push(site);
            self.plan.sites.len() as u32 - 1
        })
    }

    /// Calls the monitor, and gives its answer.
    pub(super) fn call_monitor(&mut self, call: &'static HostFn, site: u32, operands: &[Value]) -> Value {
        let id = self.linear_id.unwrap_or_else(|| global_linear_id(&mut self.b));
        let common = [self.monitor, self.b.number(Type::I32, site), id];
        self.b.emit(Op::Host(call), Type::I64, &[&common, operands].concat())
    }

    pub(super) fn when(&mut self, condition: Value, body: impl FnOnce(&mut Self)) {
        let (then, done) = (self.b.new_block(), self.b.new_block());
        self.b.branch(condition, then, done);
        self.b.switch_to(then);
        body(self);
        self.b.jump(done);
        self.b.switch_to(done);
    }

    pub(super) fn rarely(&mut self, condition: Value, body: impl FnOnce(&mut Self)) {
        self.when(condition, |this| {
            this.b.mark_cold();
            body(this);
        });
    }

    pub(super) fn call_monitor_if(&mut self, condition: Value, call: &'static HostFn, site: u32, operands: &[Value]) {
        self.rarely(condition, |this| _ = this.call_monitor(call, site, operands));
    }
}

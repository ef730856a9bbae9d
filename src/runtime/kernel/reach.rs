//! What observers need to know of the memory that a launch may reach.

use super::build::Unbuilt;
use super::run::Retained;
use crate::check::{ArgumentMemory, Holder, Kind, Monitor};
use crate::runtime::{Intent, Testing, limits, observe};

impl Unbuilt {
    /// The memory behind each argument. Recording the bytes that a launch touches costs time, so only a launch with
    /// rivals does, or one whose arguments are suspect.
    pub fn targets(&self) -> Vec<Option<ArgumentMemory>> {
        let mut targets: Vec<_> = self.held.iter().map(Retained::target).collect();
        let checks = Testing::get().checks;
        let is_traced = (self.has_rivals && checks.has(Kind::CommandRace))
            || (checks.has(Kind::Restrict) && self.may_break_promise(&targets))
            || targets.iter().flatten().any(|target| observe::wants_trace(&target.addresses));
        targets.iter_mut().flatten().for_each(|target| target.is_traced = is_traced);
        targets
    }

    /// Whether a `restrict` argument overlaps another.
    fn may_break_promise(&self, targets: &[Option<ArgumentMemory>]) -> bool {
        let all =
            || targets.iter().enumerate().filter_map(|(index, target)| Some((index, &target.as_ref()?.addresses)));
        let args = &self.executable.kernels()[self.kernel].args;
        all()
            .filter(|&(index, _)| args[index].is_restrict)
            .any(|(index, own)| all().any(|(other, its)| other != index && own.start < its.end && its.start < own.end))
    }

    /// Tells the monitor which memory the host has declared.
    pub fn confine(&self, monitor: &Monitor) {
        if !limits::has_system_svm() {
            let starts = self.declared.held.iter().filter_map(|held| Some(held.holder()?.addresses()?.start));
            monitor.confine(starts.collect(), self.declared.kinds.iter().map(|kind| kind.sharing()).collect());
        }
    }

    /// Also confines the monitor. `None` if no observer wants to know.
    pub fn intent(&self, monitor: Option<&Monitor>) -> Option<Box<Intent>> {
        if !observe::follows_commands() {
            return None;
        }
        let mut intent = Intent::default();
        for holder in self.held.iter().chain(&self.declared.held).filter_map(Retained::holder) {
            Holder::addresses(&holder).into_iter().for_each(|whole| intent.may_use(&holder, whole.clone(), true));
        }
        monitor.into_iter().for_each(|monitor| self.confine(monitor));
        let may_stray = || limits::has_system_svm() || observe::has_fences() || !self.declared.kinds.is_empty();
        // What its children reach is not known yet.
        let may_enqueue = self.executable.pace_model(self.kernel).makes_requests()
            && self.executable.kernels().iter().any(|kernel| kernel.block.is_some());
        let is_unbounded = monitor.filter(|_| !may_enqueue).map_or_else(may_stray, Monitor::may_reach_indirectly);
        Some(Box::new(if is_unbounded { intent.reaching_anywhere() } else { intent }))
    }
}

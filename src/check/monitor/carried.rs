//! Unset bytes that a launch leaves in global memory, for later ones to find.

use std::mem::offset_of;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::{Caller, Monitor};
use crate::check::analysis::points_to::Root;
use crate::check::findings::{Note, SourceLocation};
use crate::check::plan::TaintOrigin;
use crate::check::shadow::allocation::ArgumentMemory;
use crate::check::shadow::unset::{Forewarning, Provenance};
use crate::ir::{ArgKind, ImageAccess};
use crate::lock;

/// The alias classes with a flag of their own. Later ones share one more, which stays clear.
const FLAGS: usize = 64;

pub struct Carriage {
    /// By the leader of an alias class: whether it has been given unset bytes. Instrumented code reads these.
    has_carried: [AtomicU32; FLAGS + 1],
    forewarnings: Mutex<Vec<Forewarning>>,
}

impl Default for Carriage {
    fn default() -> Carriage {
        Carriage { has_carried: [const { AtomicU32::new(0) }; _], forewarnings: Mutex::default() }
    }
}

impl Monitor {
    /// Where in a monitor the flag of an alias class lies.
    pub fn has_carried_at(leader: usize) -> i32 {
        (offset_of!(Monitor, carriage.has_carried) + size_of::<AtomicU32>() * leader.min(FLAGS)) as i32
    }

    /// The objects that are arguments with memory behind them.
    fn arguments(&self) -> impl Iterator<Item = (usize, &ArgumentMemory)> {
        self.plan.objects.iter().enumerate().filter_map(|(index, object)| match object.root {
            Root::Argument(arg) => Some((index, self.targets[arg].as_ref()?)),
            _ => None,
        })
    }

    fn arguments_in(&self, leader: Option<usize>) -> impl Iterator<Item = (usize, &ArgumentMemory)> {
        self.arguments().filter(move |&(index, _)| self.plan.objects[index].class.leader == leader)
    }

    /// Before the launch is enqueued.
    pub(super) fn forewarn(&self) {
        let receivers = self.arguments().filter(|&(index, _)| self.plan.objects[index].class.receives_unset);
        *lock(&self.carriage.forewarnings) = receivers.map(|(_, target)| target.shadow.unset.forewarn()).collect();
    }

    /// Once it has ended. Unset bytes may have come since it was enqueued, and its code may have overwritten them unseen.
    pub(super) fn settle(&self) {
        for (index, target) in self.arguments().filter(|&(index, _)| self.plan.objects[index].class.is_written) {
            let is_followed = self.plan.objects[index].class.tracks_unset;
            target
                .shadow
                .settle(target.addresses.clone(), self.objects[index].set_bits.as_ref().filter(|_| is_followed));
        }
        for (arg, target) in self.plan.kernel.args.iter().zip(&self.targets) {
            if let (ArgKind::Image { access: ImageAccess::WriteOnly | ImageAccess::ReadWrite, .. }, Some(target)) =
                (arg.kind, target)
            {
                target.shadow.settle(target.addresses.clone(), target.shadow.set_bits().as_ref());
            }
        }
        lock(&self.carriage.forewarnings).clear();
    }

    /// What is known of the unset bytes in the global memory that a value was read from. For one that has stopped in
    /// local or private memory on its way, that may be any buffer that the kernel reads.
    pub(super) fn provenance(&self, origin: TaintOrigin) -> Option<Arc<Provenance>> {
        let TaintOrigin::Memory { object, leader: Some(leader), .. } = origin else { return None };
        let is_source = |index: usize| match self.plan.objects[index].class {
            class if self.plan.objects[leader].class.has_global_copies => class.is_read,
            class => class.leader == Some(leader) && object.is_none_or(|object| object == index),
        };
        self.arguments().filter(|&(index, _)| is_source(index)).find_map(|(_, target)| target.shadow.unset.provenance())
    }

    pub(super) fn carried(&self, at: Caller, [origin, object, offset]: [u64; 3]) {
        self.note_carried(at, self.origin(origin).unwrap_or(TaintOrigin::Unknown), object, offset);
    }

    /// A launch's first store of unset bytes to an alias class stands for all.
    pub(super) fn note_carried(&self, at: Caller, origin: TaintOrigin, object: u64, offset: u64) {
        let leader = self.plan.class(object).leader;
        if leader
            .and_then(|leader| self.carriage.has_carried[..FLAGS].get(leader))
            .is_some_and(|flag| flag.swap(1, Relaxed) != 0)
        {
            return;
        }
        let provenance = self.provenance(origin).unwrap_or_else(|| {
            let (source, kernel) = (self.name_source(origin), &self.plan.kernel.name);
            let remark = format!("the kernel '{kernel}' has copied unset bytes{source} to global memory here");
            let notes = vec![Note::other(SourceLocation::new(&self.plan.files, self.site(at.site).span), remark)];
            Arc::new(Provenance { notes, is_from_kernel: !self.is_never_written(origin) })
        });
        for (index, target) in self.arguments_in(leader) {
            let within = if index as u64 == object { offset as usize } else { 0 };
            target.shadow.unset.note_carried(self.objects[index].start + within, provenance.clone());
        }
    }

    /// Whether a value may be a copy of global memory that nobody has written.
    pub(super) fn is_never_written(&self, origin: TaintOrigin) -> bool {
        let TaintOrigin::Memory { leader: Some(leader), .. } = origin else { return false };
        let class = self.plan.objects[leader].class;
        (class.is_global() || class.has_global_copies)
            && !self.provenance(origin).is_some_and(|known| known.is_from_kernel)
    }
}

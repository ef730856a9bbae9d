//! A launch as the work of a command.

use std::ops::{Range, RangeInclusive};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use smallvec::SmallVec;

use crate::builtins::image::Descriptor;
use crate::check::{ArgumentMemory, Finding, Holder, Kind, Relation, Trap};
use crate::ir;
use crate::runtime::os::{Fault, run_tasks};
use crate::runtime::{
    Allocation, Caller, Context, DeviceQueue, Error, Executable, KernelSummary, Memory, Pace, Result, Work, error,
    limits,
};
use crate::{builtins, jit};

/// What a launch needs to stay alive until it has run.
#[derive(Clone)]
pub enum Retained {
    Nothing,
    Buffer(Arc<Memory>),
    Image { object: Arc<Memory>, descriptor: Box<Descriptor> },
    Svm(Arc<Allocation>),
    Pipe(Arc<Memory>),
    Queue(Arc<DeviceQueue>),
}

impl Retained {
    pub fn of(object: Arc<Memory>) -> Retained {
        match object.image.map(|image| image.descriptor(object.address())) {
            Some(descriptor) => Retained::Image { object, descriptor: Box::new(descriptor) },
            None if object.pipe.is_some() => Retained::Pipe(object),
            None => Retained::Buffer(object),
        }
    }

    /// The addresses that a pointer into it may reach.
    pub fn extent(&self) -> Option<Range<usize>> {
        match self {
            Retained::Buffer(buffer) => Some(buffer.address()..buffer.address() + buffer.size()),
            Retained::Svm(allocation) => Some(allocation.addresses()),
            _ => None,
        }
    }

    /// The memory that a pointer of the host's leads into, if the driver knows it.
    pub fn at(context: &Context, address: usize) -> Option<Retained> {
        context.svm.find(address).map(Retained::Svm).or_else(|| context.addressed.find(address).map(Retained::Buffer))
    }

    pub fn target(&self) -> Option<ArgumentMemory> {
        match self {
            Retained::Nothing | Retained::Pipe(_) | Retained::Queue(_) => None,
            Retained::Buffer(object) | Retained::Image { object, .. } => object.target(),
            Retained::Svm(allocation) => {
                let shadow = allocation.shadow.clone()?;
                let permissions = shadow.permissions().clone();
                let (addresses, holder) = (allocation.addresses(), allocation.holder());
                Some(ArgumentMemory { shadow, addresses, permissions, holder, is_traced: false })
            }
        }
    }

    pub fn holder(&self) -> Option<Holder> {
        match self {
            Retained::Nothing | Retained::Queue(_) => None,
            Retained::Buffer(object) | Retained::Image { object, .. } | Retained::Pipe(object) => Some(object.holder()),
            Retained::Svm(allocation) => Some(allocation.holder()),
        }
    }
}

pub struct KernelRun {
    pub launch: jit::Launch,
    pub range: ir::Range,
    pub executable: Arc<Executable>,
    pub kernel: usize,
    pub pace: Pace,
    /// Equal for launches that should take equally long.
    pub fingerprint: u64,
    pub crash: OnceLock<Box<Finding>>,
    pub caller: OnceLock<Caller>,
    /// What the spans of checked code refer to.
    pub checked_files: Option<Arc<[ir::SourceFile]>>,
    pub _held: SmallVec<[Retained; 8]>,
}

impl KernelRun {
    pub fn name(&self) -> &str {
        &self.executable.kernels()[self.kernel].name
    }

    pub fn name_items(&self, fault: Fault) -> String {
        name_items(&self.launch.items_at(&self.range, fault.cursor))
    }

    pub fn finding(&self, kind: Kind, fault: Fault, sentence: String) -> Finding {
        let span = self.launch.locate(fault.instruction).unwrap_or_default();
        let files = self.checked_files.as_deref().unwrap_or(&self.executable.code.module().files);
        let (kernel, item) = (Some(self.name().to_owned()), Some(self.name_items(fault)));
        self.with_caller(Finding { kernel, item, ..Finding::at(kind, files, span, sentence) })
    }

    pub fn with_caller(&self, mut finding: Finding) -> Finding {
        finding.notes.extend(
            self.caller.get().iter().flat_map(|caller| caller.notes(Relation::Host, "the kernel was launched")),
        );
        finding
    }

    pub fn crash_finding(&self, fault: Fault) -> Finding {
        self.finding(Kind::Fault, fault, format!("the kernel {}", action_of(fault)))
    }

    /// Gives the error for the host, and keeps the first fault as a finding.
    pub fn fail(&self, fault: Fault) -> Error {
        let (action, finding) = (action_of(fault), self.crash_finding(fault));
        let place = if finding.place.line > 0 { format!("{}: ", finding.place) } else { String::new() };
        _ = self.crash.set(Box::new(finding));
        let (name, items) = (self.name(), self.name_items(fault));
        error!(CL_OUT_OF_RESOURCES, "{place}the kernel '{name}' {action} in {items}, and its command has failed")
    }
}

/// The guard that has made the fault, if one has.
pub fn trap_of(fault: Fault) -> Option<Trap> {
    fault.address.filter(|_| limits::profile().is_some()).and_then(Trap::at)
}

fn action_of(fault: Fault) -> String {
    match fault.address {
        Some(ir::FAILED_ASSERTION_ADDRESS) => "has failed an assertion".into(),
        _ => trap_of(fault).map_or_else(|| fault.action(), Trap::action),
    }
}

fn name_items(ids: &[RangeInclusive<u64>]) -> String {
    let corner = |end: fn(&RangeInclusive<u64>) -> &u64| {
        format!("({})", ids.iter().map(|ids| end(ids).to_string()).collect::<Vec<_>>().join(", "))
    };
    match (corner(RangeInclusive::start), corner(RangeInclusive::end)) {
        (first, last) if first == last => format!("work-item {first}"),
        (first, last) => format!("one of the work-items {first} to {last}"),
    }
}

impl Work for KernelRun {
    fn tasks(&self) -> u64 {
        self.launch.tasks
    }

    fn pace(&self) -> Pace {
        self.pace
    }

    fn run(&self, tasks: Range<u64>) -> Result {
        run_tasks(&self.launch, tasks, None)?.map_or(Ok(()), |fault| Err(self.fail(fault)))
    }

    fn note_caller(&self, caller: &Caller) {
        _ = self.caller.set(caller.clone());
    }

    fn kernel(&self) -> Option<KernelSummary<'_>> {
        let crash = self.crash.get().map(Box::as_ref);
        Some(KernelSummary { name: self.name(), launch: Some(&self.launch), is_checked: false, crash })
    }

    fn describe(&self) -> String {
        let (ir::Range { global, local, .. }, used) = (self.range, ..self.range.dimensions as usize);
        format!("{:?} work-items in groups of {:?}, as {} tasks", &global[used], &local[used], self.launch.tasks)
    }

    fn conclude(&self, busy: Option<Duration>) {
        let model = self.executable.pace_model(self.kernel);
        if model.may_print() {
            builtins::flush_printf();
        }
        if let Some(busy) = busy {
            model.record(self.launch.instructions(), self.fingerprint, busy);
            self.launch.record(busy);
        }
    }
}

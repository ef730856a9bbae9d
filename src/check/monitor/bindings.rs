//! Gives a launch of instrumented code its shadows and its other hidden arguments.

use std::sync::Arc;

use super::{BoundObject, Monitor, Setup};
use crate::builtins::image::Descriptor;
use crate::check::analysis::alias_class::LARGEST_GRANULE;
use crate::check::analysis::facts::ArgumentFacts;
use crate::check::analysis::points_to::{AbstractObject, Root};
use crate::check::findings::{Kind, Kinds};
use crate::check::plan::{CheckPlan, HiddenArgument};
use crate::check::shadow::allocation::{ArgumentMemory, Shadow};
use crate::check::shadow::cell::{CELL_BYTES, CellNumbering, DIGEST, OTHER_READER, plane_bytes};
use crate::check::shadow::pages::ZeroPages;
use crate::ir::{ArgKind, Argument, Error, ImageAccess, Range, Space};

/// The arguments of a launch, with the memory behind each that has any.
pub struct Bindings<'a> {
    arguments: &'a [Argument<'a>],
    targets: Vec<Option<ArgumentMemory>>,
    set_bits: Vec<Option<Arc<ZeroPages>>>,
}

/// Gives one shadow to objects that lie in the same memory of the host, or in the same SVM, so that they meet in its
/// cells. Such memory counts as set, and so nothing else is lost.
fn join_overlapping(targets: &mut [Option<ArgumentMemory>]) -> Result<(), Error> {
    let mut shadows: Vec<_> = targets.iter_mut().flatten().map(|target| &mut target.shadow).collect();
    shadows.sort_unstable_by_key(|shadow| shadow.addresses.start);
    let mut reach = 0;
    let overlap = |before: &&mut Arc<Shadow>, after: &&mut Arc<Shadow>| {
        reach = reach.max(before.addresses.end);
        after.addresses.start < reach
    };
    for run in shadows.chunk_by_mut(overlap).filter(|run| !run.iter().all(|other| Arc::ptr_eq(other, run[0]))) {
        let end = run.iter().map(|shadow| shadow.addresses.end).fold(0, usize::max);
        let joint = Shadow::new(run[0].addresses.start..end, true)?;
        joint.expose();
        run.iter_mut().for_each(|shadow| **shadow = joint.clone());
    }
    Ok(())
}

impl<'a> Bindings<'a> {
    pub fn new(arguments: &'a [Argument<'a>], mut targets: Vec<Option<ArgumentMemory>>) -> Result<Bindings<'a>, Error> {
        join_overlapping(&mut targets)?;
        let mut bindings = Bindings { arguments, targets, set_bits: Vec::new() };
        for (index, target) in bindings.targets.iter().enumerate() {
            // Aliases must agree, whatever is written meanwhile.
            let earlier = bindings.set_bits.get(bindings.first_alias(index)).cloned();
            bindings.set_bits.push(earlier.unwrap_or_else(|| target.as_ref()?.shadow.set_bits()));
        }
        Ok(bindings)
    }

    fn first_alias(&self, index: usize) -> usize {
        let shadow = |index: usize| self.targets[index].as_ref().map(|target| Arc::as_ptr(&target.shadow));
        shadow(index).and_then(|own| (0..index).find(|&other| shadow(other) == Some(own))).unwrap_or(index)
    }

    fn descriptor(&self, index: usize) -> Option<Descriptor> {
        let Argument::Image(bytes) = self.arguments[index] else { return None };
        Descriptor::from_bytes(bytes)
    }

    pub fn facts(&self, kinds: Kinds) -> Vec<ArgumentFacts> {
        let facts = |(index, argument): (usize, &Argument)| {
            let Some(target) = &self.targets[index] else {
                let is_foreign = matches!(argument, Argument::Memory { extent: None, .. });
                return ArgumentFacts { first_alias: index, is_foreign, ..ArgumentFacts::default() };
            };
            let start = target.addresses.start;
            ArgumentFacts {
                first_alias: self.first_alias(index),
                is_foreign: false,
                is_displaced: matches!(*argument, Argument::Memory { address, .. } if address != start),
                is_partly_unset: kinds.has(Kind::Uninitialised) && self.set_bits[index].is_some(),
                has_holes: kinds.has(Kind::Uninitialised)
                    && self.set_bits[index].is_none()
                    && target.shadow.may_have_unset(),
                is_exposed: target.shadow.is_exposed(),
                phase: (start - target.shadow.addresses.start) as u32 % LARGEST_GRANULE,
                format: self.descriptor(index).map(|descriptor| descriptor.format),
                limits_reads: target.permissions.limit_reads(),
                limits_writes: target.permissions.limit_writes(),
                is_traced: target.is_traced,
            }
        };
        self.arguments.iter().enumerate().map(facts).collect()
    }

    /// Gives each object of the plan its shadows.
    pub fn monitor(
        &mut self,
        plan: Arc<CheckPlan>,
        setup: Arc<Setup>,
        range: &Range,
        sub_group_size: u32,
    ) -> Result<Box<Monitor>, Error> {
        let numbering = CellNumbering::new(range, plan.synchronisation).ok_or("it has too many work-items")?;
        let objects = plan.objects.iter().map(|object| self.bind(object, &setup, numbering.era));
        let objects = objects.collect::<Result<_, _>>()?;
        for (arg, target) in plan.kernel.args.iter().zip(&self.targets).filter(|_| plan.writes_unknown_image) {
            if let (ArgKind::Image { access: ImageAccess::WriteOnly | ImageAccess::ReadWrite, .. }, Some(target)) =
                (arg.kind, target)
            {
                target.shadow.set(target.addresses.clone());
            }
        }
        let monitor = Box::new(Monitor::new(
            plan,
            setup,
            (*range, sub_group_size),
            numbering,
            objects,
            std::mem::take(&mut self.targets),
        ));
        monitor.forewarn();
        Ok(monitor)
    }

    fn bind(&self, object: &AbstractObject, setup: &Setup, era: u64) -> Result<BoundObject, Error> {
        let (size, class) = (object.size.unwrap_or(0), object.class);
        let (shadow, addresses, set_bits) = match object.root {
            Root::Argument(index) if let Argument::Local(size) = self.arguments[index] => {
                return Ok(BoundObject::plain(size));
            }
            Root::Argument(index) if let Some(target) = &self.targets[index] => {
                let holes =
                    (class.tracks_unset && class.marks_holes()).then(|| target.shadow.unset.holes()).transpose()?;
                (&target.shadow, target.addresses.clone(), holes.or_else(|| self.set_bits[index].clone()))
            }
            Root::Global(id)
                if class.is_global()
                    && let Some(shadow) = setup.variables.of(id) =>
            {
                (shadow, shadow.addresses.clone(), None)
            }
            _ => return Ok(BoundObject::plain(size)),
        };
        if object.is_exposed {
            shadow.expose();
        }
        if class.is_written && !class.tracks_unset {
            shadow.set(addresses.clone());
        }
        let plane = plane_bytes(shadow.addresses.len() as u64, class.granule());
        let planes = if class.has_texels { DIGEST } else { OTHER_READER } + 1;
        let cells = class.has_cells.then(|| shadow.cells(era, (planes * plane) as usize)).transpose()?;
        let descriptor = if let Root::Argument(index) = object.root { self.descriptor(index) } else { None };
        Ok(BoundObject {
            size: addresses.len() as u64,
            start: addresses.start - shadow.addresses.start,
            plane,
            pitches: descriptor.map(|descriptor| [descriptor.row_pitch, descriptor.slice_pitch]),
            set_bits,
            cells,
        })
    }

    /// Calls `prepare` with the kernel's own arguments and the hidden ones.
    pub fn with_arguments<T>(&self, monitor: &Monitor, prepare: impl FnOnce(&[Argument]) -> T) -> T {
        let (plan, numbering) = (&monitor.plan, monitor.numbering);
        let plane = |index: usize| match (&plan.objects[index], &monitor.objects[index]) {
            (AbstractObject { space: Space::Local, class, .. }, bound) => plane_bytes(bound.size, class.granule()),
            (_, bound) => bound.plane,
        };
        let numbers = |&hidden: &HiddenArgument| match hidden {
            HiddenArgument::Launch => {
                [std::ptr::from_ref(monitor) as u64, numbering.first, numbering.span, numbering.epochs]
            }
            HiddenArgument::ItemStep => [numbering.item_step(), 0, 0, 0],
            HiddenArgument::Extent(index) => {
                let displacement = match plan.objects[index].root {
                    Root::Argument(arg)
                        if let Argument::Memory { address, extent: Some((start, _)) } = self.arguments[arg] =>
                    {
                        address - start
                    }
                    _ => 0,
                };
                [monitor.objects[index].size, displacement as u64, plane(index), 0]
            }
            HiddenArgument::SetBits(_) | HiddenArgument::Cells(_) => [0; 4],
        };
        let numbers: Vec<_> = plan.hidden.iter().map(|hidden| numbers(hidden).map(u64::to_ne_bytes)).collect();
        let memory = |zeros: &Option<Arc<ZeroPages>>, offset: usize| {
            let (start, end) = zeros.as_ref().map_or((0, 0), |zeros| (zeros.addresses().start, zeros.addresses().end));
            Argument::Memory { address: start + offset, extent: Some((start, end)) }
        };
        let hidden = plan.hidden.iter().zip(&numbers).map(|(&hidden, numbers)| {
            let (HiddenArgument::SetBits(index) | HiddenArgument::Cells(index)) = hidden else {
                return Argument::Bytes(numbers.as_flattened());
            };
            let (object, bound) = (&plan.objects[index], &monitor.objects[index]);
            match (hidden, object.space) {
                (HiddenArgument::SetBits(_), Space::Local) => Argument::Local(bound.size),
                (_, Space::Local) => Argument::Local(3 * plane(index)),
                (HiddenArgument::SetBits(_), _) => memory(&bound.set_bits, bound.start),
                _ => memory(&bound.cells, bound.start / object.class.granule() as usize * CELL_BYTES as usize),
            }
        });
        let mut arguments: Vec<_> = self.arguments.iter().copied().chain(hidden).collect();
        for object in &plan.objects {
            if let Root::Argument(index) = object.root
                && let Argument::Local(size) = &mut arguments[index]
            {
                *size += object.red_zone(*size);
            }
        }
        prepare(&arguments)
    }
}

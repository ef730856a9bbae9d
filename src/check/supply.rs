//! Gives a launch of instrumented code its shadows and its other hidden arguments.

use std::sync::Arc;

use super::cell::{Numbering, plane_bytes};
use super::family::LARGEST_GRANULE;
use super::observer::{Observer, Watched};
use super::plan::Hidden;
use super::shadow::{Shadow, Target, Zeros};
use super::survey::{Allocation, Root};
use super::{Checker, Form, Given, Kind, Kinds};
use crate::ir::{ArgKind, Argument, Error, ImageAccess, Range, Space};
use crate::jit::Program;

pub struct Supply<'a> {
    arguments: &'a [Argument<'a>],
    targets: Vec<Option<Target>>,
    set_bits: Vec<Option<Arc<Zeros>>>,
}

/// Gives one shadow to objects that lie in the same memory of the host, or in the same SVM, so that they meet in its
/// cells. Such memory counts as set, and so nothing else is lost.
fn join_overlapping(targets: &mut [Option<Target>]) -> Result<(), Error> {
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

impl<'a> Supply<'a> {
    pub fn new(arguments: &'a [Argument<'a>], mut targets: Vec<Option<Target>>) -> Result<Supply<'a>, Error> {
        join_overlapping(&mut targets)?;
        let mut supply = Supply { arguments, targets, set_bits: Vec::new() };
        for (index, target) in supply.targets.iter().enumerate() {
            // Aliases must agree, whatever is written meanwhile.
            let earlier = supply.set_bits.get(supply.first_alias(index)).cloned();
            supply.set_bits.push(earlier.unwrap_or_else(|| target.as_ref()?.shadow.set_bits()));
        }
        Ok(supply)
    }

    fn first_alias(&self, index: usize) -> usize {
        let shadow = |index: usize| self.targets[index].as_ref().map(|target| Arc::as_ptr(&target.shadow));
        shadow(index).and_then(|own| (0..index).find(|&other| shadow(other) == Some(own))).unwrap_or(index)
    }

    pub fn given(&self, kinds: Kinds) -> Vec<Given> {
        let given = |(index, argument): (usize, &Argument)| {
            let Some(target) = &self.targets[index] else {
                let is_foreign = matches!(argument, Argument::Memory { extent: None, .. });
                return Given { first_alias: index, is_foreign, ..Given::default() };
            };
            let start = target.addresses.start;
            Given {
                first_alias: self.first_alias(index),
                is_foreign: false,
                is_displaced: matches!(*argument, Argument::Memory { address, .. } if address != start),
                is_partly_unset: kinds.has(Kind::Uninitialised) && self.set_bits[index].is_some(),
                is_exposed: target.shadow.is_exposed(),
                phase: (start - target.shadow.addresses.start) as u32 % LARGEST_GRANULE,
                limits_reads: target.permissions.limit_reads(),
                limits_writes: target.permissions.limit_writes(),
            }
        };
        self.arguments.iter().enumerate().map(given).collect()
    }

    pub fn observer(
        &mut self,
        form: Arc<Form>,
        checker: &Checker,
        program: &Program,
        range: &Range,
    ) -> Result<Box<Observer>, Error> {
        let numbering = Numbering::new(range, form.plan.synchronisation).ok_or("it has too many work-items")?;
        let watch = |object| self.watch(object, checker, program, numbering.era);
        let objects = form.plan.objects.iter().map(watch).collect::<Result<_, _>>()?;
        for (arg, target) in form.code.module().kernels[0].args.iter().zip(&self.targets) {
            // Texels are not followed, so a buffer that an image shares counts as set.
            if let (ArgKind::Image { access: ImageAccess::WriteOnly | ImageAccess::ReadWrite, .. }, Some(target)) =
                (arg.kind, target)
            {
                target.shadow.set(target.addresses.clone());
            }
        }
        Ok(Box::new(Observer::new(form, checker, *range, numbering, objects, std::mem::take(&mut self.targets))))
    }

    fn watch(&self, object: &Allocation, checker: &Checker, program: &Program, era: u64) -> Result<Watched, Error> {
        let (size, family) = (object.size.unwrap_or(0), object.family);
        let (shadow, addresses, set_bits) = match object.root {
            Root::Argument(index) if let Argument::Local(size) = self.arguments[index] => {
                return Ok(Watched::plain(size));
            }
            Root::Argument(index) if let Some(target) = &self.targets[index] => {
                (&target.shadow, target.addresses.clone(), self.set_bits[index].clone())
            }
            Root::Global(id)
                if family.is_global()
                    && let Some(shadow) = checker.variables.before(program.address_of(id)) =>
            {
                (shadow, shadow.addresses.clone(), None)
            }
            _ => return Ok(Watched::plain(size)),
        };
        if object.is_exposed {
            shadow.expose();
        }
        if family.is_written && !family.tracks_unset {
            shadow.set(addresses.clone());
        }
        let plane = plane_bytes(shadow.addresses.len() as u64, family.granule());
        let cells = family.has_cells.then(|| shadow.cells(era, 3 * plane as usize)).transpose()?;
        Ok(Watched {
            size: addresses.len() as u64,
            start: addresses.start - shadow.addresses.start,
            plane,
            set_bits,
            cells,
        })
    }

    /// Calls `prepare` with the kernel's own arguments and the hidden ones.
    pub fn with_arguments<T>(&self, observer: &Observer, prepare: impl FnOnce(&[Argument]) -> T) -> T {
        let (plan, numbering) = (&observer.form.plan, observer.numbering);
        let plane = |index: usize| match (&plan.objects[index], &observer.objects[index]) {
            (Allocation { space: Space::Local, family, .. }, watched) => plane_bytes(watched.size, family.granule()),
            (_, watched) => watched.plane,
        };
        let numbers = |&hidden: &Hidden| match hidden {
            Hidden::Launch => [std::ptr::from_ref(observer) as u64, numbering.first, numbering.span, numbering.epochs],
            Hidden::ItemStep => [numbering.item_step(), 0, 0, 0],
            Hidden::Extent(index) => {
                let displacement = match plan.objects[index].root {
                    Root::Argument(arg)
                        if let Argument::Memory { address, extent: Some((start, _)) } = self.arguments[arg] =>
                    {
                        address - start
                    }
                    _ => 0,
                };
                [observer.objects[index].size, displacement as u64, plane(index), 0]
            }
            Hidden::SetBits(_) | Hidden::Cells(_) => [0; 4],
        };
        let numbers: Vec<_> = plan.hidden.iter().map(|hidden| numbers(hidden).map(u64::to_ne_bytes)).collect();
        let memory = |zeros: &Option<Arc<Zeros>>, offset: usize| {
            let (start, end) = zeros.as_ref().map_or((0, 0), |zeros| (zeros.addresses().start, zeros.addresses().end));
            Argument::Memory { address: start + offset, extent: Some((start, end)) }
        };
        let hidden = plan.hidden.iter().zip(&numbers).map(|(&hidden, numbers)| {
            let (Hidden::SetBits(index) | Hidden::Cells(index)) = hidden else {
                return Argument::Bytes(numbers.as_flattened());
            };
            let (object, watched) = (&plan.objects[index], &observer.objects[index]);
            match (hidden, object.space) {
                (Hidden::SetBits(_), Space::Local) => Argument::Local(watched.size),
                (_, Space::Local) => Argument::Local(3 * plane(index)),
                (Hidden::SetBits(_), _) => memory(&watched.set_bits, watched.start),
                _ => memory(
                    &watched.cells,
                    watched.start / object.family.granule() as usize * super::cell::CELL_BYTES as usize,
                ),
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

//! Gives a launch of instrumented code its shadows and its other hidden arguments.

use std::sync::Arc;

use super::cell::{Numbering, finest_granule, plane_bytes};
use super::observer::{Observer, Watched};
use super::plan::Hidden;
use super::shadow::{Target, Zeros};
use super::survey::{Object, Root};
use super::{Checker, Form, Given};
use crate::ir::{ArgKind, ImageAccess, Space};
use crate::jit::{Argument, Error, Range};

pub struct Supply<'a> {
    arguments: &'a [Argument<'a>],
    targets: Vec<Option<Target>>,
    set_bits: Vec<Option<Arc<Zeros>>>,
}

impl<'a> Supply<'a> {
    pub fn new(arguments: &'a [Argument<'a>], targets: Vec<Option<Target>>) -> Supply<'a> {
        let set_bits = targets.iter().map(|target| target.as_ref()?.shadow.set_bits()).collect();
        Supply { arguments, targets, set_bits }
    }

    pub fn given(&self) -> Vec<Given> {
        let given = |(index, argument): (usize, &Argument)| {
            let Some(target) = &self.targets[index] else {
                let is_foreign = matches!(argument, Argument::Memory { extent: None, .. });
                return Given { first_alias: index, is_foreign, ..Given::default() };
            };
            let is_alias =
                |other: &Option<Target>| other.as_ref().is_some_and(|other| Arc::ptr_eq(&other.shadow, &target.shadow));
            Given {
                first_alias: self.targets.iter().position(is_alias).unwrap_or(index),
                is_foreign: false,
                is_displaced: matches!(*argument, Argument::Memory { address, .. } if address != target.addresses.start),
                is_partly_unset: self.set_bits[index].is_some(),
                finest_granule: finest_granule(target.shadow.addresses.len()),
                limits_reads: target.terms.limit_reads(),
                limits_writes: target.terms.limit_writes(),
            }
        };
        self.arguments.iter().enumerate().map(given).collect()
    }

    pub fn observer(&mut self, form: Arc<Form>, checker: &Checker, range: &Range) -> Result<Box<Observer>, Error> {
        let numbering =
            Numbering::new(range, form.plan.means.has_groups).ok_or("it has too many work-items to check")?;
        let watch = |object| self.watch(object, checker, numbering.era);
        let objects = form.plan.objects.iter().map(watch).collect::<Result<_, _>>()?;
        for (arg, target) in form.code.module().kernels[0].args.iter().zip(&self.targets) {
            // Texels are not followed, so a buffer that an image shares counts as set.
            if let (ArgKind::Image { access: ImageAccess::WriteOnly | ImageAccess::ReadWrite, .. }, Some(target)) =
                (arg.kind, target)
            {
                target.shadow.set(target.addresses.clone());
            }
        }
        Ok(Box::new(Observer::new(form, checker.kinds, *range, numbering, objects, std::mem::take(&mut self.targets))))
    }

    fn watch(&self, object: &Object, checker: &Checker, era: u64) -> Result<Watched, Error> {
        let (size, family) = (object.size.unwrap_or(0), object.family);
        let (shadow, addresses, set_bits) = match object.root {
            Root::Argument(index) if let Argument::Local(size) = self.arguments[index] => {
                return Ok(Watched::plain(size));
            }
            Root::Argument(index) if let Some(target) = &self.targets[index] => {
                (&target.shadow, target.addresses.clone(), self.set_bits[index].clone())
            }
            Root::Global(id) if let Some(shadow) = &checker.variables[id] => (shadow, shadow.addresses.clone(), None),
            _ => return Ok(Watched::plain(size)),
        };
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
            (Object { space: Space::Local, family, .. }, watched) => plane_bytes(watched.size, family.granule()),
            (_, watched) => watched.plane,
        };
        let numbers = |&hidden: &Hidden| match hidden {
            Hidden::Launch => [std::ptr::from_ref(observer) as u64, numbering.first, numbering.span, numbering.epochs],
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
        prepare(&self.arguments.iter().copied().chain(hidden).collect::<Vec<_>>())
    }
}

//! What the code for a launch may assume, and how much of that a kernel is specialised on.

use std::mem::offset_of;

use smallvec::SmallVec;

use crate::builtins::image::{Descriptor, Format, sampler};
use crate::check::LocalLayout;
use crate::ir::{ArgKind, Argument, ImageAccess, Kernel, KernelArg, Op, Query, Range, Space, Type};
use crate::jit::abi::geometry::{MOST_NARROW_ID, Sizes};
use crate::opt::call_graph::{CallGraph, GroupUsage};
use crate::opt::context::{Pointee, SMALL_OBJECT, TRUSTED_ALIGNMENT};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Facts {
    pub sizes: Sizes,
    /// In the order of [`Layout::arguments`](crate::jit::abi::parameters::Layout::arguments).
    pub pointees: SmallVec<[Pointee; 16]>,
    /// For each argument: an integer's bits, a sampler's, an image's format, or the size of a table. Guards add that of
    /// local memory.
    pub values: SmallVec<[Option<u64>; 8]>,
    /// Whether any arguments may overlap, and have any alignment, whatever a launch's do.
    pub allows_overlaps: bool,
    /// Whether the code is made for speed rather than for a short build.
    pub is_hot: bool,
}

/// A buffer of at most this size that a kernel only reads may be a table, which code can hold in registers.
const LARGEST_TABLE: usize = 16 << 10;

fn number(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

/// The addresses of an image's texels.
fn texels(descriptor: &[u8]) -> (usize, usize) {
    let field = |offset: usize, size: usize| number(&descriptor[offset..][..size]) as usize;
    let [data, row, slice] =
        [offset_of!(Descriptor, data), offset_of!(Descriptor, row_pitch), offset_of!(Descriptor, slice_pitch)]
            .map(|at| field(at, 8));
    let [width, height, depth, layers] = [
        offset_of!(Descriptor, width),
        offset_of!(Descriptor, height),
        offset_of!(Descriptor, depth),
        offset_of!(Descriptor, layers),
    ]
    .map(|at| field(at, 4));
    let last_row = if row == 0 { 16 * width } else { row };
    (data, data + slice * (depth * layers).saturating_sub(1) + row * height.saturating_sub(1) + last_row)
}

/// Whether code can do without knowing the argument's entry in [`Facts::values`].
fn is_optional(arg: &KernelArg) -> bool {
    matches!(arg.kind, ArgKind::Numbers { .. } | ArgKind::Pointer(_))
}

/// What is left to know of an argument that may overlap any other.
fn overlapping(pointee: Pointee) -> Pointee {
    if pointee.space == Space::Local { pointee } else { Pointee { class: 0, is_aligned: false, ..pointee } }
}

impl Facts {
    /// All that is true of this launch.
    pub fn of(kernel: &Kernel, range: &Range, arguments: &[Argument]) -> Facts {
        let sizes = Sizes {
            dimensions: range.dimensions,
            global: range.global.map(Some),
            local: range.local.map(Some),
            offset: range.offset.map(Some),
            is_short: [range.global, range.local].map(|sizes| sizes.map(|size| size < 4)),
            is_narrow: (0..3).all(|axis| range.global[axis].saturating_add(range.offset[axis]) <= MOST_NARROW_ID),
            is_uniform: (0..3).all(|axis| range.global[axis].is_multiple_of(range.local[axis])),
        };
        let has_images = arguments.iter().any(|argument| matches!(argument, Argument::Image(_)));
        let count = arguments.len() * if has_images { 2 } else { 1 };
        let mut pointees: SmallVec<[Pointee; 16]> = (0..count as u16)
            .map(|class| Pointee { space: Space::Constant, class, is_small: true, is_aligned: false })
            .collect();
        let mut extents = SmallVec::<[(usize, usize, usize); 16]>::new();
        let value = |(index, (argument, declared)): (usize, (&Argument, &KernelArg))| match (*argument, declared.kind) {
            (Argument::Memory { address, extent }, ArgKind::Pointer(space)) => {
                (pointees[index].space, pointees[index].is_aligned) =
                    (space, address.is_multiple_of(TRUSTED_ALIGNMENT));
                let (start, end) = extent.unwrap_or((0, usize::MAX));
                extents.push((start, end, index));
                let is_table = address == start && end - start <= LARGEST_TABLE;
                (is_table && (space == Space::Constant || declared.is_const)).then_some((end - start) as u64)
            }
            (Argument::Local(_), _) => {
                (pointees[index].space, pointees[index].is_aligned) = (Space::Local, true);
                None
            }
            (Argument::Image(descriptor), ArgKind::Image { access, .. }) => {
                let ((start, end), index) = (texels(descriptor), arguments.len() + index);
                pointees[index].space = if access == ImageAccess::ReadOnly { Space::Constant } else { Space::Global };
                pointees[index].is_aligned = start.is_multiple_of(TRUSTED_ALIGNMENT);
                extents.push((start, end, index));
                Some(number(&descriptor[..Descriptor::FORMAT_BYTES]))
            }
            (
                Argument::Bytes(bytes),
                ArgKind::Sampler | ArgKind::Numbers { ty: Type::I8 | Type::I16 | Type::I32 | Type::I64, count: 1 },
            ) => Some(number(bytes)),
            _ => None,
        };
        let values = arguments.iter().zip(&kernel.args).enumerate().map(value).collect();

        extents.sort_unstable();
        for &(start, end, index) in &extents {
            pointees[index].is_small = (end - start) as u64 <= SMALL_OBJECT;
        }
        let mut reach = 0;
        let overlapping = extents.chunk_by(|&(_, end, _), &(next, ..)| {
            reach = reach.max(end);
            next < reach
        });
        for run in overlapping {
            let class = run.iter().map(|&(.., index)| index as u16).min().unwrap_or(0);
            run.iter().for_each(|&(.., index)| pointees[index].class = class);
        }
        Facts { sizes, pointees, values, allows_overlaps: false, is_hot: true }
    }

    /// That of a large launch in as many dimensions as the kernel asks about.
    fn typical_range(kernel: &Kernel, call_graph: &CallGraph) -> Range {
        let axis = |value| match call_graph.kernel.op(value) {
            Op::Query(Query::GlobalId(axis) | Query::LocalId(axis) | Query::GroupId(axis)) => axis,
            _ => 0,
        };
        let last_axis = usize::from(call_graph.kernel.placed().map(axis).max().unwrap_or(0));
        let local = kernel.required_group_size.unwrap_or([[256, 1, 1], [16, 16, 1], [16, 4, 4]][last_axis]);
        let dimensions = 1 + last_axis.max(local.iter().rposition(|&size| size > 1).unwrap_or(0));
        let global = std::array::from_fn(|axis| if axis < dimensions { 64 * local[axis] } else { 1 });
        Range { dimensions: dimensions as u32, offset: [0; 3], global, local }
    }

    /// Those of a launch on this range or on a typical one, with arguments that do not overlap.
    pub fn typical(kernel: &Kernel, call_graph: &CallGraph, range: Option<Range>) -> Facts {
        let image = Descriptor {
            format: Format { order: opencl_sys::CL_RGBA, data_type: opencl_sys::CL_UNORM_INT8 },
            data: 0,
            row_pitch: 4,
            slice_pitch: 0,
            width: 1,
            height: 1,
            depth: 1,
            layers: 1,
        };
        let sampler = (sampler::ADDRESS_CLAMP_TO_EDGE | sampler::FILTER_NEAREST).to_ne_bytes();
        let argument = |(index, arg): (usize, &KernelArg)| match arg.kind {
            ArgKind::Pointer(Space::Local) => Argument::Local(1),
            ArgKind::Pointer(_) => Argument::Memory { address: 0, extent: Some((8 + index, 9 + index)) },
            ArgKind::Image { .. } => Argument::Image(image.as_bytes()),
            _ => Argument::Bytes(&sampler),
        };
        let arguments: Vec<_> = kernel.args.iter().enumerate().map(argument).collect();
        let range = range.unwrap_or_else(|| Facts::typical_range(kernel, call_graph));
        let mut facts = Facts::of(kernel, &range, &arguments).without_irrelevant(call_graph.group_usage);
        facts
            .values
            .iter_mut()
            .zip(&kernel.args)
            .filter(|(_, arg)| is_optional(arg))
            .for_each(|(value, _)| *value = None);
        facts
    }

    /// With the local arguments as a card lays them out.
    pub fn with_local(mut self, layout: Option<LocalLayout>, arguments: &[Argument]) -> Facts {
        for (index, skew) in layout.into_iter().flat_map(|layout| layout.skews).enumerate() {
            if let Argument::Local(size) = arguments[index] {
                (self.values[index], self.pointees[index].is_aligned) = (Some(size), skew == 0);
            }
        }
        self
    }

    pub fn table_sizes(&self, kernel: &Kernel) -> Vec<Option<u64>> {
        let values = self.values.iter().zip(&kernel.args);
        values
            .map(|(value, arg)| value.filter(|_| matches!(arg.kind, ArgKind::Pointer(space) if space != Space::Local)))
            .collect()
    }

    /// Whether code that assumes these facts is right for a launch with the facts `launch`.
    pub fn hold_for(&self, launch: &Facts) -> bool {
        let agree = |assumed: &[Option<u64>], actual: &[Option<u64>]| {
            assumed.iter().zip(actual).all(|(assumed, actual)| assumed.is_none() || assumed == actual)
        };
        let (ours, theirs) = (&self.sizes, &launch.sizes);
        (ours.dimensions, ours.is_short, ours.is_narrow, ours.is_uniform)
            == (theirs.dimensions, theirs.is_short, theirs.is_narrow, theirs.is_uniform)
            && [(&ours.global, &theirs.global), (&ours.local, &theirs.local), (&ours.offset, &theirs.offset)]
                .iter()
                .all(|(a, b)| agree(*a, *b))
            && if self.allows_overlaps {
                launch.pointees.iter().copied().map(overlapping).eq(self.pointees.iter().copied())
            } else {
                self.pointees == launch.pointees
            }
            && agree(&self.values, &launch.values)
    }

    /// Forgets what makes no difference to a kernel that uses its groups so, so that it causes no second build.
    pub fn without_irrelevant(mut self, group_usage: GroupUsage) -> Facts {
        if !(group_usage.cooperates
            || group_usage.may_wait
            || group_usage.knows_groups
            || group_usage.needs_sub_groups())
            && self.sizes.is_narrow
        {
            (self.sizes.local, self.sizes.is_short[1], self.sizes.is_uniform) = ([None; 3], [false; 3], true);
        }
        self
    }
}

/// How often a fact may have changed before code stops assuming it.
const MOST_CHANGES: u8 = 1;
/// The same for the local size, which is worth more.
const MOST_LOCAL_CHANGES: u8 = 3;
/// The same for which arguments overlap. Without that, no load can pass a store.
const MOST_OVERLAP_CHANGES: u8 = 6;

/// Watches which sizes and integer arguments of a kernel stay the same from one build to the next.
#[derive(Default)]
pub struct Stability {
    /// Each fact at the last build that assumed it, and how often it had changed by then.
    seen: Vec<(Option<u64>, u8)>,
    /// The different ways in which arguments have overlapped, until there are too many.
    overlaps: Vec<SmallVec<[Pointee; 16]>>,
}

impl Stability {
    /// What a new build assumes of a launch. A cold one assumes the local size and offsets of zero at most.
    pub fn assume(&mut self, kernel: &Kernel, mut facts: Facts, is_hot: bool, on_numbers: bool) -> Facts {
        facts.is_hot = is_hot;
        if !self.overlaps.contains(&facts.pointees) {
            facts.allows_overlaps = self.overlaps.len() > MOST_OVERLAP_CHANGES.into();
            match facts.allows_overlaps {
                true => facts.pointees.iter_mut().for_each(|pointee| *pointee = overlapping(*pointee)),
                false => self.overlaps.push(facts.pointees.clone()),
            }
        }
        let sizes = &mut facts.sizes;
        let dimensions = sizes.dimensions as usize;
        let numbers = facts
            .values
            .iter_mut()
            .zip(&kernel.args)
            .map(|(fact, arg)| is_optional(arg).then_some((fact, is_hot && on_numbers, MOST_CHANGES)));
        let along_axes = (0..).zip(sizes.global.iter_mut().zip(&mut sizes.local).zip(&mut sizes.offset)).flat_map(
            |(axis, ((global, local), offset))| {
                let is_zero = *offset == Some(0);
                [
                    (global, is_hot && on_numbers, MOST_CHANGES),
                    (local, true, MOST_LOCAL_CHANGES),
                    (offset, is_zero, MOST_CHANGES),
                ]
                .map(|entry| (axis < dimensions).then_some(entry))
            },
        );
        self.seen.resize(9 + kernel.args.len(), (None, 0));
        for (entry, (last, changes)) in along_axes.chain(numbers).zip(&mut self.seen) {
            let Some((fact, is_wanted, most_changes)) = entry else { continue };
            if is_wanted && last.is_some() && last != fact {
                *changes = changes.saturating_add(1);
            }
            *last = if is_wanted { *fact } else { *last };
            *fact = fact.filter(|_| is_wanted && *changes <= most_changes);
        }
        facts
    }
}

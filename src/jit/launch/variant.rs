//! One kernel compiled under one set of facts: the whole way from its call graph to machine code.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cranelift_entity::PrimaryMap;

use super::facts::Facts;
use super::globals::Globals;
use super::prepared::Launch;
use super::specialise::Specialiser;
use crate::ir::{Argument, Error, FuncId, Function, Kernel, Range, Space, Span, limits};
use crate::jit::abi::geometry::Geometry;
use crate::jit::abi::parameters::{self, Field, Layout};
use crate::jit::abi::shape::Shape;
use crate::jit::codegen::code::Code;
use crate::jit::codegen::{cranelift, legalise, x64};
use crate::jit::options::{Backend, Options, SUB_GROUP_SIZE};
use crate::jit::spmd::Plan;
use crate::jit::spmd::cost::choice::Demands;
use crate::jit::spmd::unit::{Note, Unit};
use crate::jit::target::Target;
use crate::opt::analysis::calls::globals_of;
use crate::opt::call_graph::CallGraph;
use crate::opt::context::Context;

/// Room around the objects in scratch memory, which widened code may read and write back for idle lanes.
const MARGIN: u64 = 256;
/// The most scratch memory that one thread may need for a launch.
const MOST_SCRATCH: u64 = 1 << 34;

pub struct Variant {
    pub facts: Facts,
    pub plan: Plan,
    pub code: Code,
    pub notes: BTreeSet<(Span, Note)>,
    pub geometry: Geometry,
    pub build_time: Duration,
    /// The scratch memory that does not depend on the launch.
    reserved: u64,
    _globals: Arc<Globals>,
}

/// What a variant is made from.
pub struct Recipe<'a> {
    pub kernel: &'a Kernel,
    pub call_graph: &'a CallGraph,
    pub layout: &'a Layout,
    pub context: Context<'a>,
    pub globals: &'a Arc<Globals>,
    pub options: Options,
}

/// The code of a variant before a back end has seen it.
pub struct Lowered {
    pub functions: PrimaryMap<FuncId, Function>,
    plan: Plan,
    notes: BTreeSet<(Span, Note)>,
    geometry: Geometry,
    reserved: u64,
}

impl Recipe<'_> {
    /// Without a `shape`, the cost model chooses one.
    pub fn lower(&self, facts: &Facts, shape: Option<Shape>) -> Lowered {
        let (target, context) =
            (Target::new(self.options.backend), Context { arguments: &facts.pointees, ..self.context });
        let sub_group_size = self.kernel.required_sub_group_size.unwrap_or(SUB_GROUP_SIZE);
        let geometry = Geometry::new(facts.sizes, self.call_graph.group_usage, sub_group_size);

        let (mut addresses, mut local_end) = (self.globals.addresses.clone(), MARGIN);
        for global in
            globals_of(&self.call_graph.kernel).filter(|&global| context.globals[global].space == Space::Local)
        {
            addresses[global] = local_end.next_multiple_of(context.globals[global].align.max(64).into());
            local_end = addresses[global] + context.globals[global].size;
        }
        local_end += MARGIN;
        let specialiser = Specialiser {
            kernel: self.kernel,
            call_graph: self.call_graph,
            facts,
            geometry: &geometry,
            layout: self.layout,
            context: &context,
            local_end,
        };
        let (kernel, sources) = specialiser.run();

        let table_sizes = facts.table_sizes(self.kernel);
        let mut unit = Unit::new(context, &target, &addresses, &table_sizes, &sources, local_end);
        let sub_group = self.call_graph.group_usage.has_sub_groups.then_some(sub_group_size);
        let demands =
            Demands { most_lanes: self.options.lanes.min(target.lanes), sub_group, is_hot: facts.is_hot, shape };
        let plan = unit.add_kernel(kernel, &geometry, self.layout, demands);
        let context = Context { pure: &Default::default(), ..context };
        unit.functions
            .values_mut()
            .for_each(|function| legalise::legalise(function, &context, &target, plan.shape.lanes));
        Lowered { functions: unit.functions, plan, notes: unit.notes, geometry, reserved: unit.reserved }
    }

    fn forced_shape(&self, facts: &Facts) -> Option<Shape> {
        let rank = self.options.shape?;
        let plan = self.lower(facts, None).plan;
        std::iter::once(plan.shape).chain(plan.alternatives).cycle().nth(rank.into())
    }

    pub fn compile(&self, facts: Facts, shape: Option<Shape>, with_listing: bool) -> Result<Variant, Error> {
        let start = Instant::now();
        let shape = shape.or_else(|| self.forced_shape(&facts));
        let Lowered { functions, plan, notes, geometry, reserved } = self.lower(&facts, shape);
        let code = match self.options.backend {
            Backend::Cranelift => cranelift::compile(&functions, with_listing)?,
            backend => x64::compile(functions, backend == Backend::Avx512, plan.shape.lanes, with_listing)?,
        };
        if self.options.perf_map {
            // Names for a profiler are not worth failing a launch for.
            code.name_for_perf().ok();
        }
        let build_time = start.elapsed();
        Ok(Variant { facts, plan, code, notes, geometry, build_time, reserved, _globals: self.globals.clone() })
    }
}

impl Variant {
    pub fn launch(self: Arc<Self>, layout: &Layout, range: &Range, arguments: &[Argument]) -> Result<Launch, Error> {
        let Plan { shape, regions, frame_bytes, frame_align, item_cost, .. } = self.plan;
        let mut block = vec![0; layout.bytes as usize];
        let (tasks, tile) = self.geometry.tasks(range, shape, item_cost);
        for (axis, at) in (0..3).zip(0..) {
            Field::Global(axis).write(&mut block, range.global[at]);
            Field::Local(axis).write(&mut block, range.local[at]);
            Field::Offset(axis).write(&mut block, range.offset[at]);
            Field::Groups(axis).write(&mut block, range.global[at].div_ceil(range.local[at]));
            Field::Tasks(axis).write(&mut block, tasks[at]);
            Field::Tile(axis).write(&mut block, tile[at]);
        }

        let frames = if regions > 1 { self.geometry.vectors_in_group(range, shape) } else { shape.copies.into() };
        let frames_start = (self.reserved + MARGIN).next_multiple_of(frame_align);
        let mut end = frames_start.saturating_add(frames.saturating_mul(frame_bytes)).min(MOST_SCRATCH) + MARGIN;
        Field::Frames.write(&mut block, frames_start);
        Field::LocalStart.write(&mut block, end);
        for (argument, &(offset, _)) in arguments.iter().zip(&layout.arguments) {
            match *argument {
                Argument::Bytes(bytes) | Argument::Image(bytes) => parameters::put(&mut block, offset, bytes),
                Argument::Memory { address, .. } => parameters::put(&mut block, offset, &address.to_ne_bytes()),
                Argument::Local(size) => {
                    // The size of its elements, and so its own, is a multiple of their alignment.
                    let start = end.next_multiple_of(1 << (size | limits::ALIGNMENT).trailing_zeros().max(7));
                    parameters::put(&mut block, offset, &start.to_ne_bytes());
                    end = start + size.min(MOST_SCRATCH);
                }
            }
        }
        end += MARGIN;
        Field::LocalEnd.write(&mut block, end);
        if end > MOST_SCRATCH {
            return Err(format!(
                "a work-group needs more than the limit of {} GiB of private and local memory",
                MOST_SCRATCH >> 30
            ));
        }

        let tasks = tasks
            .iter()
            .try_fold(1u64, |all, &count| all.checked_mul(count))
            .ok_or("the launch has more than 2^64 work-groups")?;
        Ok(Launch {
            entry: self.code.entry,
            tasks,
            task_cost: (tile.iter().product::<u64>() as f32 * item_cost * 2.0) as u64 + 8,
            scratch_bytes: end as usize,
            stack_bytes: self.code.stack_bytes,
            parameters: block,
            variant: self,
            stopwatch: None,
        })
    }
}

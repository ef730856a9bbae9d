//! One kernel compiled under one set of facts: the whole way from its call graph to machine code.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use super::facts::Facts;
use super::globals::Globals;
use super::prepared::Launch;
use super::snapshot::{Progress, Snapshot, Watcher, excerpt};
use super::stages::{Conditions, MARGIN, Stages, Widened};
use crate::check::{Guards, LocalLayout};
use crate::ir::{Argument, Error, FuncId, Function, Kernel, Module, Range, Space, Span, limits};
use crate::jit::abi::geometry::Geometry;
use crate::jit::abi::parameters::{self, Field, Layout};
use crate::jit::abi::shape::Shape;
use crate::jit::codegen::code::Code;
use crate::jit::codegen::{cranelift, x64};
use crate::jit::options::{Backend, Options};
use crate::jit::spmd::Plan;
use crate::jit::spmd::unit::Note;
use crate::jit::target::Target;
use crate::opt::analysis::calls::globals_of;
use crate::opt::call_graph::CallGraph;
use crate::opt::context::Context;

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
    pub reserved: u64,
    pub has_run: AtomicBool,
    pub _globals: Arc<Globals>,
}

/// What a variant is made from.
#[derive(Clone, Copy)]
pub struct Recipe<'a> {
    pub module: &'a Module,
    pub kernel: &'a Kernel,
    pub call_graph: &'a CallGraph,
    pub layout: &'a Layout,
    pub context: Context<'a>,
    pub globals: &'a Arc<Globals>,
    pub options: Options,
    pub guards: Guards,
    pub watcher: Option<&'a Watcher>,
}

impl Recipe<'_> {
    fn conditions(&self, shape: Option<Shape>) -> Conditions {
        let (mut addresses, mut local_end, globals) = (self.globals.offsets.clone(), MARGIN, &self.module.globals);
        for global in globals_of(&self.call_graph.kernel).filter(|&global| globals[global].space == Space::Local) {
            addresses[global] = local_end.next_multiple_of(globals[global].align.max(64).into());
            local_end = addresses[global] + globals[global].size;
        }
        Conditions {
            target: Target::new(self.options.backend),
            most_lanes: self.options.lanes,
            shape,
            group_usage: self.call_graph.group_usage,
            addresses,
            local_end: local_end + MARGIN,
            guards: self.guards,
        }
    }

    fn stages<'a>(&'a self, facts: &'a Facts, conditions: &'a Conditions) -> Stages<'a> {
        let context = Context { arguments: &facts.pointees, ..self.context };
        Stages { kernel: self.kernel, layout: self.layout, facts, conditions, context }
    }

    pub fn needs_lock_step(&self, facts: &Facts) -> bool {
        self.options.lock_step && self.stages(facts, &self.conditions(None)).may_communicate(self.call_graph)
    }

    /// Legal code for the back end. Without a `shape`, the cost model chooses one.
    pub fn lower(&self, facts: &Facts, shape: Option<Shape>) -> Widened {
        let mut conditions = self.conditions(shape);
        conditions.group_usage.in_step = self.needs_lock_step(facts);
        let stages = self.stages(facts, &conditions);
        self.show_item("specialise", &stages, &self.call_graph.kernel, &self.call_graph.callees);
        let (kernel, callees) = stages.specialise(self.call_graph);
        self.show_item("widen", &stages, &kernel, &callees);
        let mut widened = stages.widen(kernel, &callees);
        self.show_widened("legalise", &stages, &widened);
        stages.legalise(&mut widened.functions, widened.plan.shape.lanes);
        widened.spill();
        self.show_widened(
            if self.options.backend == Backend::Cranelift { "cranelift" } else { "x64" },
            &stages,
            &widened,
        );
        widened
    }

    /// Shows the watcher the code of one work-item, as `pass` is about to get it.
    fn show_item(&self, pass: &str, stages: &Stages, kernel: &Function, callees: &FxHashMap<FuncId, Function>) {
        let Some(watcher) = self.watcher else { return };
        let functions = callees.iter().map(|(&id, callee)| (id, callee)).chain([(self.kernel.function, kernel)]);
        let (facts, conditions) = (stages.facts.clone(), stages.conditions.clone());
        let module = excerpt(self.module, self.kernel, functions);
        watcher(&self.kernel.name, Progress::Stage(&Snapshot { passes: vec![pass.into()], facts, conditions, module }));
    }

    fn show_widened(&self, pass: &str, stages: &Stages, widened: &Widened) {
        let Some(watcher) = self.watcher else { return };
        let mut snapshot = Snapshot::new(pass, Module { functions: widened.functions.clone(), ..Module::default() });
        (snapshot.conditions.target, snapshot.conditions.shape) = (stages.conditions.target, Some(widened.plan.shape));
        snapshot.facts = stages.facts.clone();
        watcher(&self.kernel.name, Progress::Stage(&snapshot));
    }

    fn forced_shape(&self, facts: &Facts) -> Option<Shape> {
        let rank = self.options.shape?;
        let plan = Recipe { watcher: None, ..*self }.lower(facts, None).plan;
        std::iter::once(plan.shape).chain(plan.alternatives).cycle().nth(rank.into())
    }

    pub fn compile(&self, facts: Facts, shape: Option<Shape>, with_listing: bool) -> Result<Variant, Error> {
        let start = Instant::now();
        let shape = shape.or_else(|| self.forced_shape(&facts));
        let Widened { functions, plan, notes, geometry, reserved } = self.lower(&facts, shape);
        let with_listing = with_listing || self.watcher.is_some();
        let code = match self.options.backend {
            Backend::Cranelift => cranelift::compile(&functions, self.globals.start, with_listing)?,
            backend => {
                x64::compile(functions, backend == Backend::Avx512, plan.shape.lanes, self.globals.start, with_listing)?
            }
        };
        self.watcher.inspect(|watcher| watcher(&self.kernel.name, Progress::Done(&code.listing)));
        let build_time = start.elapsed();
        let (has_run, _globals) = (false.into(), self.globals.clone());
        Ok(Variant { facts, plan, code, notes, geometry, build_time, reserved, has_run, _globals })
    }
}

impl Variant {
    pub fn launch(
        self: Arc<Self>,
        layout: &Layout,
        range: &Range,
        arguments: &[Argument],
        threads: usize,
        card: Option<LocalLayout>,
    ) -> Result<Launch, Error> {
        let Plan { shape, keeps_frames, frame_bytes, frame_align, item_cost, .. } = self.plan;
        let mut block = vec![0; layout.bytes as usize];
        let (tasks, tile) = self.geometry.tasks(range, shape, item_cost, threads);
        for (axis, at) in (0..3).zip(0..) {
            Field::Global(axis).write(&mut block, range.global[at]);
            Field::Local(axis).write(&mut block, range.local[at]);
            Field::Offset(axis).write(&mut block, range.offset[at]);
            Field::Groups(axis).write(&mut block, range.global[at].div_ceil(range.local[at]));
            Field::Tasks(axis).write(&mut block, tasks[at]);
            Field::Tile(axis).write(&mut block, tile[at]);
        }

        let frames = if keeps_frames { self.geometry.vectors_in_group(range, shape) } else { shape.copies.into() };
        let frames_start = (self.reserved + MARGIN).next_multiple_of(frame_align);
        let mut end = frames_start.saturating_add(frames.saturating_mul(frame_bytes)).min(MOST_SCRATCH) + MARGIN;
        Field::Frames.write(&mut block, frames_start);
        Field::LocalStart.write(&mut block, end);
        if let Some(card) = &card {
            parameters::put(&mut block, layout.local_reach, &card.reach().to_ne_bytes());
        }
        for (index, (argument, &(offset, _))) in arguments.iter().zip(&layout.arguments).enumerate() {
            match *argument {
                Argument::Bytes(bytes) | Argument::Image(bytes) => parameters::put(&mut block, offset, bytes),
                Argument::Memory { address, .. } => parameters::put(&mut block, offset, &address.to_ne_bytes()),
                Argument::Local(size) => {
                    // The size of its elements, and so its own, is a multiple of their alignment.
                    let start = end.next_multiple_of(1 << (size | limits::ALIGNMENT).trailing_zeros().max(7));
                    let start = start + card.as_ref().map_or(0, |card| card.skews[index].into());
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

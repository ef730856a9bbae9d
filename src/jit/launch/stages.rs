//! The stages from a kernel's call graph to legal code. They read nothing but what is passed here, not even the CPU,
//! so a snapshot can repeat them anywhere.

use std::collections::BTreeSet;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;

use super::facts::Facts;
use super::specialise::Specialiser;
use crate::check::Guards;
use crate::ir::{FuncId, Function, GlobalId, Kernel, Span};
use crate::jit::abi::geometry::Geometry;
use crate::jit::abi::parameters::Layout;
use crate::jit::abi::shape::Shape;
use crate::jit::codegen::legalise::legalise;
use crate::jit::codegen::spill::spill;
use crate::jit::options::SUB_GROUP_SIZE;
use crate::jit::spmd::cost::choice::Demands;
use crate::jit::spmd::passes::normalise::normalise;
use crate::jit::spmd::unit::{Note, Unit};
use crate::jit::spmd::{Plan, Sharing, may_communicate};
use crate::jit::target::Target;
use crate::opt::call_graph::{CallGraph, GroupUsage};
use crate::opt::context::Context;

/// Room around the objects in scratch memory, which widened code may read and write back for idle lanes.
pub const MARGIN: u64 = 256;

/// What decides a build, besides the code and the facts of the launch.
#[derive(Clone, Debug)]
pub struct Conditions {
    pub target: Target,
    pub most_lanes: u8,
    /// Without one, the cost model chooses.
    pub shape: Option<Shape>,
    pub group_usage: GroupUsage,
    /// The offset of each global in the program's memory, or for a local one in scratch memory.
    pub addresses: SecondaryMap<GlobalId, u64>,
    /// Where the kernel's own local objects end in scratch memory.
    pub local_end: u64,
    pub guards: Guards,
}

pub struct Stages<'a> {
    pub kernel: &'a Kernel,
    pub layout: &'a Layout,
    pub facts: &'a Facts,
    pub conditions: &'a Conditions,
    pub context: Context<'a>,
}

/// The code of a variant before a back end has seen it.
pub struct Widened {
    /// The last one is the entry.
    pub functions: PrimaryMap<FuncId, Function>,
    pub plan: Plan,
    pub notes: BTreeSet<(Span, Note)>,
    pub geometry: Geometry,
    /// The scratch memory that does not depend on the launch.
    pub reserved: u64,
}

impl Widened {
    /// The last step before a back end, on legal code.
    pub fn spill(&mut self) {
        let count = self.functions.len();
        for (number, function) in (1..).zip(self.functions.values_mut()) {
            // The entry takes the launch's parameters first.
            let scratch = function.params()[usize::from(number == count)];
            let end = spill(function, scratch, self.plan.shape.lanes, self.reserved + MARGIN);
            self.reserved = end.unwrap_or(self.reserved);
        }
    }
}

impl Stages<'_> {
    pub fn sub_group_size(&self) -> u32 {
        self.kernel.required_sub_group_size.unwrap_or(SUB_GROUP_SIZE)
    }

    pub fn geometry(&self) -> Geometry {
        Geometry::new(self.facts.sizes, self.conditions.group_usage, self.sub_group_size())
    }

    /// The kernel, which has no parameters left, and the functions that it still calls.
    pub fn specialise(&self, call_graph: &CallGraph) -> (Function, FxHashMap<FuncId, Function>) {
        let sharing = self.conditions.group_usage.in_step.then(|| Sharing::new(&call_graph.callees));
        Specialiser { in_step: sharing.as_ref(), ..self.specialiser(call_graph, &self.geometry()) }.run()
    }

    fn specialiser<'a>(&'a self, call_graph: &'a CallGraph, geometry: &'a Geometry) -> Specialiser<'a> {
        let Stages { kernel, layout, facts, conditions, ref context } = *self;
        Specialiser {
            kernel,
            call_graph,
            facts,
            geometry,
            layout,
            context,
            local_end: conditions.local_end,
            in_step: None,
            guards: conditions.guards,
        }
    }

    /// Whether the work-items of a sub-group could tell if they execute in step.
    pub fn may_communicate(&self, call_graph: &CallGraph) -> bool {
        let (sizes, sub_group_size) = (self.facts.sizes, self.sub_group_size());
        let by_groups = Geometry::new(sizes, GroupUsage { cooperates: true, ..GroupUsage::default() }, sub_group_size);
        let mut kernel = self.specialiser(call_graph, &by_groups).bound();
        normalise(&mut kernel);
        may_communicate(&kernel, &Sharing::new(&call_graph.callees), &self.context, sizes, sub_group_size)
    }

    /// How many work-items each pass must hold.
    fn items_together(&self) -> Option<u32> {
        let (group_usage, size) = (self.conditions.group_usage, self.sub_group_size());
        let group = self.facts.sizes.local.into_iter().product::<Option<u64>>();
        // A small group has fewer to keep in step.
        let enough = group.filter(|_| !group_usage.has_sub_groups).map(|items| items.next_power_of_two().max(4));
        group_usage.needs_sub_groups().then(|| enough.map_or(size, |enough| enough.min(size.into()) as u32))
    }

    pub fn with_unit<T>(&self, callees: &FxHashMap<FuncId, Function>, work: impl FnOnce(Unit) -> T) -> T {
        let Conditions { target, addresses, local_end, group_usage, .. } = self.conditions;
        let table_sizes = self.facts.table_sizes(self.kernel);
        work(Unit::new(self.context, target, addresses, &table_sizes, callees, *local_end, group_usage.in_step))
    }

    pub fn widen(&self, kernel: Function, callees: &FxHashMap<FuncId, Function>) -> Widened {
        let Conditions { target, most_lanes, shape, .. } = *self.conditions;
        let demands = Demands {
            most_lanes: most_lanes.min(target.lanes),
            sub_group: self.items_together(),
            is_hot: self.facts.is_hot,
            shape,
        };
        self.with_unit(callees, |mut unit| {
            let geometry = self.geometry();
            let plan = unit.add_kernel(kernel, &geometry, self.layout, demands);
            Widened { functions: unit.functions, plan, notes: unit.notes, geometry, reserved: unit.reserved }
        })
    }

    pub fn legalise(&self, functions: &mut PrimaryMap<FuncId, Function>, lanes: u8) {
        // Widening has numbered the functions anew, and none of them is pure.
        let context = Context { pure: &Default::default(), ..self.context };
        functions.values_mut().for_each(|function| legalise(function, &context, &self.conditions.target, lanes));
    }
}

//! Whether the work-items of a sub-group could tell if they run in lock step.
//!
//! They can only if one writes what another accesses, with no barrier in between. So the kernel is cut into intervals
//! between barriers, and they cannot if in each interval every object
//!
//! - is only read, or only accessed by one instruction that runs once,
//! - or only gets atomic operations that commute and whose results go unused,
//! - or is accessed through one pointer, which gives each item bytes of its own,
//! - or gets the fields of one element from each item. Of items that store to one place at one time, any may win.

use std::cell::OnceCell;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::sharing::{Object, Sharing, address, are_alike};
use super::uniformity::{Steps, Uniformity};
use crate::ir::{AtomicOp, Block, Cfg, Exit, Function, Loops, Op, Value};
use crate::jit::abi::geometry::Sizes;
use crate::jit::abi::shape::Shape;
use crate::opt::analysis::alias::AliasAnalysis;
use crate::opt::analysis::loop_ends::Ends;
use crate::opt::context::Context;
use crate::opt::edit::ssa;
use crate::opt::passes::dead::count_uses;

/// Where a sub-group spans rows, steps are sought over this many items along each axis.
const LONGEST_AXIS: u8 = 128;

/// An instruction that touches an object.
#[derive(Clone, Copy)]
struct Site {
    value: Value,
    block: Block,
    /// The number of its part of that block, between barriers.
    segment: usize,
    writes: bool,
}

/// An axis along which the items of a sub-group differ.
struct Axis<'a> {
    shape: Shape,
    size: Option<u64>,
    uniformity: OnceCell<Uniformity<'a>>,
}

struct Analysis<'a> {
    kernel: &'a Function,
    loops: &'a Loops,
    /// For each loop, whether it can come round without passing a barrier.
    is_unbroken: Vec<bool>,
    homes: SecondaryMap<Value, Option<Block>>,
    uses: SecondaryMap<Value, u32>,
    /// `None` if they are too long to follow.
    axes: Option<Vec<Axis<'a>>>,
}

/// The kernel is normalised, no pass has moved its accesses yet, and the coordinates of its items are their local ids.
pub fn may_communicate(kernel: &Function, sharing: &Sharing, context: &Context, sizes: Sizes, sub_group: u32) -> bool {
    if sizes.local == [Some(1); 3] {
        return false;
    }
    let (cfg, loops) = Loops::of(kernel);
    let has_barrier =
        |block: Block| kernel.blocks[block].insts.iter().any(|&at| matches!(kernel.op(at), Op::Barrier(_)));
    let is_unbroken = |index: usize| {
        let each_trip = std::iter::successors(Some(Ends::of(&cfg, loops.all[index].header).latch), |&at| cfg.idom(at));
        !each_trip.take_while(|&block| loops.contains(index, block)).any(has_barrier)
    };
    let analysis = Analysis {
        kernel,
        loops: &loops,
        is_unbroken: (0..loops.all.len()).map(is_unbroken).collect(),
        homes: ssa::homes(kernel),
        uses: count_uses(kernel),
        axes: axes(sizes, sub_group),
    };
    intervals(kernel, &cfg, sharing, context).values().any(|objects| analysis.links_items(objects))
}

fn axes<'a>(sizes: Sizes, sub_group: u32) -> Option<Vec<Axis<'a>>> {
    let count = if sizes.rows_hold(sub_group) { 1 } else { 3 };
    let varying: Vec<_> = (0..count).zip(sizes.local).filter(|&(_, size)| size != Some(1)).collect();
    let lanes = if varying.len() == 1 { sub_group as u8 } else { LONGEST_AXIS };
    let axis = |&(lane_axis, size): &(u8, Option<u64>)| {
        let shape = Shape { lanes, lane_axis, ..Shape::SCALAR };
        (varying.len() == 1 || size? <= lanes.into()).then(|| Axis { shape, size, uniformity: OnceCell::new() })
    };
    varying.iter().map(axis).collect()
}

type Interval = FxHashMap<Object, Vec<Site>>;

/// The parts of the kernel that hang together without its barriers.
fn intervals(kernel: &Function, cfg: &Cfg, sharing: &Sharing, context: &Context) -> FxHashMap<usize, Interval> {
    fn root(parents: &mut [usize], mut segment: usize) -> usize {
        while parents[segment] != segment {
            parents[segment] = parents[parents[segment]];
            segment = parents[segment];
        }
        segment
    }
    let objects = AliasAnalysis::new(kernel);
    let (mut parents, mut ends, mut sites) = (Vec::new(), SecondaryMap::<Block, [usize; 2]>::new(), Vec::new());
    for &block in &cfg.order {
        let first = parents.len();
        for insts in kernel.blocks[block].insts.split(|&value| matches!(kernel.op(value), Op::Barrier(_))) {
            let segment = parents.len();
            parents.push(segment);
            for &value in insts {
                let touches = sharing.touches(kernel, context, &objects, value);
                sites.extend(touches.map(|touch| (touch.object, Site { value, block, segment, writes: touch.writes })));
            }
        }
        ends[block] = [first, parents.len() - 1];
    }
    for &block in &cfg.order {
        let data = &kernel.blocks[block];
        // Items that only meet to return learn nothing there.
        if !(data.insts.is_empty() && matches!(data.exit, Exit::Return(_))) {
            for &before in cfg.preds(block) {
                let [a, b] = [ends[before][1], ends[block][0]].map(|segment| root(&mut parents, segment));
                parents[a] = b;
            }
        }
    }
    let mut intervals = FxHashMap::<usize, Interval>::default();
    for (object, site) in sites {
        intervals.entry(root(&mut parents, site.segment)).or_default().entry(object).or_default().push(site);
    }
    intervals
}

impl<'a> Analysis<'a> {
    fn links_items(&self, interval: &Interval) -> bool {
        let is_written = |object: &Object| interval[object].iter().any(|site| site.writes);
        let is_confused = |vague: &Object| {
            let mut others = interval.keys().filter(|other| *other != vague && vague.may_overlap(**other)).peekable();
            others.peek().is_some() && (is_written(vague) || others.any(is_written))
        };
        interval.keys().filter(|object| !object.is_known()).any(is_confused)
            || interval.iter().any(|(object, sites)| is_written(object) && !self.keeps_apart(sites))
    }

    fn is_repeated(&self, site: &Site) -> bool {
        self.loops.enclosing(site.block).any(|index| self.is_unbroken[index])
    }

    fn keeps_apart(&self, sites: &[Site]) -> bool {
        let (kernel, first) = (self.kernel, sites[0]);
        let Some(addresses) = sites.iter().map(|site| address(kernel, site.value)).collect::<Option<Vec<_>>>() else {
            return false;
        };
        let runs_once = sites.iter().all(|site| site.segment == first.segment) && !self.is_repeated(&first);
        if (runs_once && sites.len() == 1) || sites.iter().all(|site| self.commutes(first.value, site.value)) {
            return true;
        }
        let pointer = addresses[0].0;
        let is_steady = |pointer| runs_once || self.homes[pointer].is_none_or(|home| self.loops.depth(home) == 0);
        if !addresses.iter().all(|&(own, _)| are_alike(kernel, own, pointer) && is_steady(own)) {
            return false;
        }
        let field = |(site, &(_, offset)): (&Site, &(Value, i64))| {
            (offset, offset + i64::from(kernel.accessed_type(site.value).bytes()))
        };
        let mut fields: Vec<_> = sites.iter().zip(&addresses).map(field).collect();
        fields.sort_unstable();
        let bytes = fields.iter().map(|&(_, end)| end.abs_diff(fields[0].0)).max().unwrap_or(0);
        let fills_element = runs_once
            && sites.iter().all(|site| matches!(kernel.op(site.value), Op::Store(_)))
            && fields.is_sorted_by(|a, b| a.1 <= b.0)
            && matches!(kernel.op(pointer), Op::Offset { scale } if bytes <= scale.into())
            && kernel.op(kernel.args(pointer)[0]).is_floating();
        fills_element || self.is_own(pointer, bytes)
    }

    fn commutes(&self, first: Value, other: Value) -> bool {
        let (Op::Atomic(a), Op::Atomic(b)) = (self.kernel.op(first), self.kernel.op(other)) else { return false };
        (a.op, self.kernel.ty(first)) == (b.op, self.kernel.ty(other))
            && !matches!(a.op, AtomicOp::Exchange | AtomicOp::CompareExchange)
            && self.uses[other] == 0
    }

    /// Whether no two items of a sub-group have any of so many bytes behind the pointer in common.
    fn is_own(&self, pointer: Value, bytes: u64) -> bool {
        let stride = |axis: &Axis<'a>| {
            let uniformity =
                axis.uniformity.get_or_init(|| Uniformity::in_shape(self.kernel, axis.shape, |_| Steps::VARYING));
            Some((uniformity.likely_step(pointer)?.unsigned_abs(), axis.size))
        };
        let strides = self.axes.as_ref().and_then(|axes| axes.iter().map(stride).collect::<Option<Vec<_>>>());
        let Some(mut strides) = strides else { return false };
        strides.sort_unstable();
        // Each axis steps over all that the finer ones cover.
        let cover = |covered, (step, size): (u64, Option<u64>)| {
            (step >= covered).then(|| step.saturating_mul(size.unwrap_or(u64::MAX)))
        };
        strides.into_iter().try_fold(bytes, cover).is_some()
    }
}

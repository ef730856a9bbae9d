//! How a launch is cut into tasks and item loops, and what the work-item functions give in those terms.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::cursor::Cursor;
use super::parameters::Field;
use super::shape::Shape;
use crate::builtins::MAX_GROUP_SIZE;
use crate::ir::{Emit, Input, Op, Query, Range, Type, Value};
use crate::opt::call_graph::GroupUsage;

/// Ids up to this are computed in 32 bits. It leaves room for the idle lanes beyond the last item.
pub const MOST_NARROW_ID: u64 = (1 << 31) - (1 << 16);

/// A launch is cut into this many tiles if each then has enough to do, so that uneven ones spread over the threads.
const TILES_PER_THREAD: u64 = 32;
const FEWEST_TILES: u64 = 256;

/// What code may assume about the range of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sizes {
    pub dimensions: u32,
    pub global: [Option<u64>; 3],
    pub local: [Option<u64>; 3],
    pub offset: [Option<u64>; 3],
    /// The axes that are too short for lanes, in the launch and in a group. They steer the shape, and promise nothing.
    pub is_short: [[bool; 3]; 2],
    /// No id exceeds [`MOST_NARROW_ID`].
    pub is_narrow: bool,
    /// The local size divides the global size.
    pub is_uniform: bool,
}

impl Sizes {
    /// Whether each row of each group is a whole number of sub-groups.
    pub fn rows_hold(&self, sub_group_size: u32) -> bool {
        self.is_uniform && self.local[0].is_some_and(|row| row % u64::from(sub_group_size) == 0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Mode {
    /// A task is a tile of the whole range, whatever the groups are.
    Tiles,
    /// A task is a group, with an item loop for each dimension.
    Groups,
    /// A task is a group, with one loop over its linear local ids.
    Linear,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Geometry {
    sizes: Sizes,
    mode: Mode,
    sub_group_size: u32,
    /// Each pass is one full sub-group.
    has_sub_groups: bool,
}

impl Geometry {
    pub fn new(sizes: Sizes, group_usage: GroupUsage, sub_group_size: u32) -> Geometry {
        let has_tiny_groups = sizes.is_uniform && sizes.local.iter().all(|size| size.is_some_and(|size| size < 8));
        let items = sizes.local.into_iter().product::<Option<u64>>();
        let has_one_sub_group = items.is_some_and(|items| items <= sub_group_size.into());
        let mode = if group_usage.needs_sub_groups() && sizes.dimensions > 1 && !sizes.rows_hold(sub_group_size) {
            Mode::Linear
        } else if group_usage.cooperates
            || group_usage.needs_sub_groups()
            || (group_usage.may_wait && !has_one_sub_group)
            || !sizes.is_narrow
            || (group_usage.knows_groups && !has_tiny_groups)
        {
            Mode::Groups
        } else {
            Mode::Tiles
        };
        Geometry { sizes, mode, sub_group_size, has_sub_groups: group_usage.has_sub_groups }
    }

    /// Whether a task is one whole group.
    pub fn has_groups(&self) -> bool {
        self.mode != Mode::Tiles
    }

    pub fn dimensions(&self) -> usize {
        self.sizes.dimensions as usize
    }

    /// How many items the lanes and copies along an axis have to fill, if that is known.
    pub fn extent(&self, axis: u8) -> Option<u64> {
        match self.mode {
            Mode::Tiles => self.sizes.global[usize::from(axis)],
            Mode::Groups => self.sizes.local[usize::from(axis)].filter(|&size| self.sizes.is_uniform || size == 1),
            Mode::Linear if axis == 0 => {
                self.sizes.local.into_iter().product::<Option<u64>>().filter(|_| self.sizes.is_uniform)
            }
            Mode::Linear => Some(1),
        }
    }

    pub fn is_short(&self, axis: u8) -> bool {
        self.sizes.is_short[usize::from(self.mode != Mode::Tiles)][usize::from(axis)]
    }

    /// Whether work-items could not fill these lanes, or only by leaving all threads but one without work.
    pub fn has_few_items(&self, lanes: u8) -> bool {
        let items = (0..3).map(|axis| self.extent(axis)).try_fold(1u64, |all, extent| all.checked_mul(extent?));
        let is_one_task = self.mode == Mode::Tiles && items.is_some_and(|items| items <= lanes.into());
        is_one_task || (0..3).all(|axis| self.is_short(axis))
    }

    fn items_in_task(&self, axis: u8) -> Option<u64> {
        self.extent(axis).filter(|&extent| self.mode != Mode::Tiles || extent == 1)
    }

    pub fn has_item_loop(&self, axis: u8, step: u32) -> bool {
        self.items_in_task(axis).is_none_or(|count| count > step.into())
    }

    pub fn divides_evenly(&self, axis: u8, step: u32) -> bool {
        step == 1 || self.extent(axis).is_some_and(|extent| extent % u64::from(step) == 0)
    }

    /// Where a task's item loop starts.
    pub fn item_start(&self, e: &mut impl Emit, axis: u8) -> Value {
        if self.mode != Mode::Tiles || self.extent(axis) == Some(1) {
            return e.constant(Type::I32, 0);
        }
        let (task, tile) = (e.input(Input::Task(axis), Type::I64), Field::Tile(axis).read(e));
        let start = e.mul(task, tile);
        e.resize(start, Type::I32, false)
    }

    pub fn item_end(&self, e: &mut impl Emit, axis: u8) -> Value {
        let end = match self.mode {
            Mode::Tiles => {
                let (start, tile, global) = (self.item_start(e, axis), Field::Tile(axis).read(e), self.global(e, axis));
                let start = e.resize(start, Type::I64, false);
                let end = e.add(start, tile);
                e.umin(end, global)
            }
            Mode::Groups => self.local_size(e, axis),
            Mode::Linear => {
                let [x, y, z] = [0, 1, 2].map(|axis| self.local_size(e, axis));
                let plane = e.mul(x, y);
                e.mul(plane, z)
            }
        };
        e.resize(end, Type::I32, false)
    }

    pub fn answer(&self, e: &mut impl Emit, query: Query) -> Value {
        match query {
            Query::GlobalId(axis) => self.global_id(e, axis),
            Query::LocalId(axis) => {
                let id = self.local_id(e, axis);
                e.resize(id, Type::I64, false)
            }
            Query::GroupId(axis) => self.group_id(e, axis),
            Query::GlobalSize(axis) => self.global(e, axis),
            Query::LocalSize(axis) => self.local_size(e, axis),
            Query::EnqueuedLocalSize(axis) => self.local(e, axis),
            Query::GroupCount(axis) => self.field(e, Field::Groups(axis), self.group_count(axis)),
            Query::GlobalOffset(axis) => self.field(e, Field::Offset(axis), self.sizes.offset[usize::from(axis)]),
            Query::WorkDim => e.number(Type::I32, self.sizes.dimensions),
            Query::MaxSubGroupSize => e.number(Type::I32, self.sub_group_size),
            Query::SubGroupLocalId => self.sub_group_local_id(e),
        }
    }

    fn sub_group_local_id(&self, e: &mut impl Emit) -> Value {
        let last = u64::from(self.sub_group_size) - 1;
        if self.has_sub_groups {
            let lane = e.input(Input::Lane, Type::I32);
            return at_most(e, lane, last);
        }
        let linear = (0..self.sizes.dimensions as u8).rfold(e.constant(Type::I32, 0), |outer, axis| {
            let (size, id) = (self.local_size(e, axis), self.local_id(e, axis));
            let [size, id] = [size, id].map(|number| e.resize(number, Type::I32, false));
            let before = e.mul(outer, size);
            e.add(before, id)
        });
        e.and(linear, last)
    }

    fn field(&self, e: &mut impl Emit, field: Field, known: Option<u64>) -> Value {
        if let Some(known) = known {
            return e.constant(Type::I64, known);
        }
        let value = field.read(e);
        self.narrowed(e, value, MOST_NARROW_ID)
    }

    /// Says that an `I64` is at most `max`, if ids are narrow.
    fn narrowed(&self, e: &mut impl Emit, value: Value, max: u64) -> Value {
        if !self.sizes.is_narrow {
            return value;
        }
        let word = e.resize(value, Type::I32, false);
        let bounded = at_most(e, word, max);
        e.resize(bounded, Type::I64, false)
    }

    fn global(&self, e: &mut impl Emit, axis: u8) -> Value {
        self.field(e, Field::Global(axis), self.sizes.global[usize::from(axis)])
    }

    fn local(&self, e: &mut impl Emit, axis: u8) -> Value {
        self.field(e, Field::Local(axis), self.sizes.local[usize::from(axis)])
    }

    fn group_count(&self, axis: u8) -> Option<u64> {
        Some(self.sizes.global[usize::from(axis)]?.div_ceil(self.sizes.local[usize::from(axis)]?))
    }

    fn local_size(&self, e: &mut impl Emit, axis: u8) -> Value {
        let full = self.local(e, axis);
        if self.sizes.is_uniform {
            return full;
        }
        let (group, global) = (self.group_id(e, axis), self.global(e, axis));
        let before = e.mul(group, full);
        let left = e.sub(global, before);
        e.umin(left, full)
    }

    /// In a tile: the global id without the offset.
    fn position(&self, e: &mut impl Emit, axis: u8) -> Value {
        let item = e.input(Input::Item(axis), Type::I32);
        at_most(e, item, self.sizes.global[usize::from(axis)].unwrap_or(MOST_NARROW_ID) - 1)
    }

    fn group_id(&self, e: &mut impl Emit, axis: u8) -> Value {
        if self.mode == Mode::Tiles {
            let (position, local) = (self.position(e, axis), self.local(e, axis));
            let position = e.resize(position, Type::I64, false);
            return e.udiv(position, local);
        }
        let task = e.input(Input::Task(axis), Type::I64);
        let most_groups = MOST_NARROW_ID.div_ceil(self.sizes.local[usize::from(axis)].unwrap_or(1));
        self.narrowed(e, task, self.group_count(axis).unwrap_or(most_groups) - 1)
    }

    /// An `I32`.
    fn local_id(&self, e: &mut impl Emit, axis: u8) -> Value {
        let size = |e: &mut _, axis| {
            let size = self.local_size(e, axis);
            Emit::resize(e, size, Type::I32, false)
        };
        let id = match self.mode {
            Mode::Tiles => {
                let (position, size) = (self.position(e, axis), size(e, axis));
                e.urem(position, size)
            }
            Mode::Groups => e.input(Input::Item(axis), Type::I32),
            Mode::Linear => {
                let linear = e.input(Input::Item(0), Type::I32);
                let mut rest = at_most(e, linear, MAX_GROUP_SIZE - 1);
                for inner in 0..axis {
                    let size = size(e, inner);
                    rest = e.udiv(rest, size);
                }
                let size = size(e, axis);
                e.urem(rest, size)
            }
        };
        at_most(e, id, self.sizes.local[usize::from(axis)].unwrap_or(MAX_GROUP_SIZE) - 1)
    }

    fn global_id(&self, e: &mut impl Emit, axis: u8) -> Value {
        let offset = self.answer(e, Query::GlobalOffset(axis));
        let (start, within) = if self.mode == Mode::Tiles {
            (offset, self.position(e, axis))
        } else {
            let (group, local) = (self.group_id(e, axis), self.local(e, axis));
            let before = e.mul(group, local);
            (e.add(before, offset), self.local_id(e, axis))
        };
        let within = e.resize(within, Type::I64, false);
        let id = e.add(start, within);
        let known = self.sizes.global[usize::from(axis)].zip(self.sizes.offset[usize::from(axis)]);
        self.narrowed(
            e,
            id,
            known.map_or(MOST_NARROW_ID, |(global, offset)| global.wrapping_add(offset).wrapping_sub(1)),
        )
    }

    /// The tasks of a launch along each axis, and the items that each covers. A tile is a whole number of passes, since
    /// widened code takes the first lane of each for a multiple of the lanes.
    pub fn tasks(&self, range: &Range, shape: Shape, item_cost: f32, threads: usize) -> ([u64; 3], [u64; 3]) {
        let mut tile = range.local;
        if self.mode == Mode::Tiles {
            // Long runs along the lanes stream best, but there must be enough tasks to spread evenly. Each thread gets a
            // few even if they seem cheap, since a loop may be far longer than its guess.
            let items = range.global.iter().fold(1u64, |all, &size| all.saturating_mul(size));
            let wanted = (items / FEWEST_TILES.max(TILES_PER_THREAD * threads as u64))
                .max(((2000.0 / item_cost) as u64).min(items / (4 * threads as u64)))
                .min(16384);
            tile = [0, 1, 2].map(|axis| shape.step(axis).into());
            for axis in shape.loop_order().into_iter().rev().map(usize::from) {
                let more = (wanted / tile.iter().product::<u64>()).max(1);
                let steps = range.global[axis].div_ceil(tile[axis]);
                tile[axis] *= steps.div_ceil(steps.div_ceil(more));
            }
        }
        ([0, 1, 2].map(|axis| range.global[axis].div_ceil(tile[axis])), tile)
    }

    /// The global ids, along each axis, of the items that run together at a point of a launch.
    pub fn items_at(&self, range: &Range, shape: Shape, cursor: Cursor) -> Vec<RangeInclusive<u64>> {
        let along = |axis: u8| {
            let (at, step) = (usize::from(axis), shape.step(axis));
            let item = if self.has_item_loop(axis, step) { cursor.item[at].into() } else { 0 };
            let (group, local) = (cursor.task[at].saturating_mul(range.local[at]), range.local[at]);
            let (start, first, end) = match self.mode {
                Mode::Tiles => (0, item, item + u64::from(step)),
                Mode::Groups => (group, item, local.min(item + u64::from(step))),
                Mode::Linear => (group, 0, local),
            };
            // The kernel that has faulted may have overwritten the cursor before.
            let id = |within| range.offset[at] + start.saturating_add(within).min(range.global[at] - 1);
            id(first)..=id(end - 1)
        };
        (0..range.dimensions as u8).map(along).collect()
    }

    /// How many vectors of items a group's loops run, with the idle ones at their ends.
    pub fn vectors_in_group(&self, range: &Range, shape: Shape) -> u64 {
        let extents = if self.mode == Mode::Linear { [range.local.iter().product(), 1, 1] } else { range.local };
        (0..3).map(|axis| extents[usize::from(axis)].div_ceil(shape.step(axis).into())).product::<u64>()
            * u64::from(shape.copies)
    }
}

fn at_most(e: &mut impl Emit, word: Value, max: u64) -> Value {
    if max == 0 { e.constant(Type::I32, 0) } else { e.emit(Op::AtMost(max as u32), Type::I32, &[word]) }
}

//! How many work-items run together, and along which axes.

use serde::{Deserialize, Serialize};

/// `lanes` items along one axis in each register, times `copies` of the code along the same or another axis.
/// Copies hide latency, and share what does not depend on their axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape {
    pub lanes: u8,
    pub lane_axis: u8,
    pub copies: u8,
    pub copy_axis: u8,
}

impl Shape {
    /// The axis of lanes that all run one work-item: the trips of its loops, or the components of its vectors.
    pub const WITHIN_ITEM: u8 = 3;
    pub const MOST_LANES: u8 = 16;
    pub const SCALAR: Shape = Shape { lanes: 1, lane_axis: 0, copies: 1, copy_axis: 0 };

    /// How many work-items a register holds.
    pub fn items(self) -> u8 {
        if self.lane_axis == Shape::WITHIN_ITEM { 1 } else { self.lanes }
    }

    /// How many items one pass of the code covers along an axis.
    pub fn step(self, axis: u8) -> u32 {
        let along = |count: u8, own| if own == axis { u32::from(count) } else { 1 };
        along(self.lanes, self.lane_axis) * along(self.copies, self.copy_axis)
    }

    /// The axes of the item loops, from the outermost one in.
    pub fn loop_order(self) -> [u8; 3] {
        let mut axes = [2, 1, 0];
        axes.sort_by_key(|&axis| axis == self.lane_axis);
        axes
    }
}

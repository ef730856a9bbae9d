//! What the work-item functions give, where a debugger can read it without calling one.

use crate::ir::Range;

/// The functions that take a dimension, and those that do not, after their `get_`.
pub const BY_DIMENSION: [&str; 7] =
    ["global_id", "local_id", "group_id", "global_size", "local_size", "num_groups", "global_offset"];
pub const SINGLE: [&str; 5] = ["work_dim", "global_linear_id", "local_linear_id", "sub_group_id", "sub_group_local_id"];

#[derive(Default)]
#[repr(C)]
pub struct Ids {
    by_dimension: [[u64; 3]; BY_DIMENSION.len()],
    single: [u64; SINGLE.len()],
}

impl Ids {
    pub fn new(global_id: [u64; 3], range: &Range, sub_group_size: u64) -> Ids {
        let each = |value: &dyn Fn(usize) -> u64| [0, 1, 2].map(value);
        let linear = |ids: [u64; 3], sizes: [u64; 3]| (ids[2] * sizes[1] + ids[1]) * sizes[0] + ids[0];
        let Range { global, local, offset, .. } = *range;
        let position = each(&|axis| global_id[axis] - offset[axis]);
        let (local_id, group_id) =
            (each(&|axis| position[axis] % local[axis]), each(&|axis| position[axis] / local[axis]));
        let local_size = each(&|axis| local[axis].min(global[axis] - group_id[axis] * local[axis]));
        let (groups, in_group) = (each(&|axis| global[axis].div_ceil(local[axis])), linear(local_id, local_size));
        let in_launch = linear(position, global);
        Ids {
            by_dimension: [global_id, local_id, group_id, global, local_size, groups, offset],
            single: [
                range.dimensions.into(),
                in_launch,
                in_group,
                in_group / sub_group_size,
                in_group % sub_group_size,
            ],
        }
    }

    pub fn global(&self) -> [u64; 3] {
        self.by_dimension[0]
    }

    pub fn group(&self) -> [u64; 3] {
        self.by_dimension[2]
    }
}

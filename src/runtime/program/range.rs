//! The ranges of work-items that a kernel may be launched on.

use super::Executable;
use crate::ir;
use crate::runtime::{Result, ensure, limits};

/// The work-items that the host asks for. Unused dimensions have size 1 and offset 0.
#[derive(Clone, Copy, Debug)]
pub struct NdRange {
    pub dimensions: u32,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    pub local: Option<[u64; 3]>,
}

impl Executable {
    /// Checks a launch's geometry, and chooses a local size if it has none.
    pub fn range(&self, index: usize, geometry: &NdRange) -> Result<ir::Range> {
        let &NdRange { dimensions, offset, global, local } = geometry;
        let (kernel, used) = (&self.kernels()[index], ..dimensions as usize);
        let name = &kernel.name;
        ensure!(
            (0..3).all(|axis| offset[axis].checked_add(global[axis]).is_some()),
            CL_INVALID_GLOBAL_OFFSET,
            "global_work_offset plus global_work_size does not fit in a size_t"
        );
        ensure!(
            global.into_iter().try_fold(1, u64::checked_mul).is_some(),
            CL_INVALID_GLOBAL_WORK_SIZE,
            "the number of work-items in {:?} does not fit in a size_t",
            &global[used]
        );
        let (limit, limits) = (limits::group_size(), limits::group_sizes());
        let suggest = || self.code.suggest_local_size(index, global.map(|size| size.max(1)), limit, limits);
        let sub_group = u64::from(self.code.sub_group_size(index));
        let by_count = || kernel.required_sub_group_count.map(|count| group_of(count, sub_group, global, limits));
        let local = local.or(kernel.required_group_size).or_else(by_count).unwrap_or_else(suggest);
        if let Some(required) = kernel.required_group_size {
            ensure!(
                local == required,
                CL_INVALID_WORK_GROUP_SIZE,
                "the kernel '{name}' requires groups of {required:?}"
            );
        }
        ensure!(
            (0..3).all(|axis| local[axis] <= limits[axis]),
            CL_INVALID_WORK_ITEM_SIZE,
            "local_work_size is {:?}, but may be at most {:?}",
            &local[used],
            &limits[used]
        );
        ensure!(
            (1..=limit).contains(&local.iter().product()),
            CL_INVALID_WORK_GROUP_SIZE,
            "local_work_size is {:?}, but a group must have from 1 to {limit} work-items",
            &local[used]
        );
        if let Some(count) = kernel.required_sub_group_count {
            ensure!(
                local.iter().product::<u64>().div_ceil(sub_group) == count,
                CL_INVALID_WORK_GROUP_SIZE,
                "local_work_size is {:?}, but the kernel '{name}' requires {count} sub-groups of {sub_group}",
                &local[used]
            );
        }
        ensure!(
            !kernel.uniform_groups || (0..3).all(|axis| global[axis].is_multiple_of(local[axis])),
            CL_INVALID_WORK_GROUP_SIZE,
            "the local size {:?} does not divide global_work_size {:?}, and the kernel '{name}' needs uniform groups",
            &local[used],
            &global[used]
        );
        Ok(ir::Range { dimensions, offset, global, local })
    }
}

/// A local size that makes `count` sub-groups, and that divides `global` if any does.
fn group_of(count: u64, sub_group: u64, global: [u64; 3], limits: [u64; 3]) -> [u64; 3] {
    let most = count * sub_group;
    let divisors = |axis: usize, room: u64| {
        (1..=room.min(limits[axis])).rev().filter(move |&size| global[axis].is_multiple_of(size))
    };
    let planes = divisors(0, most).flat_map(|x| divisors(1, most / x).map(move |y| (x, y)));
    let mut groups = planes.flat_map(|(x, y)| divisors(2, most / (x * y)).map(move |z| [x, y, z]));
    groups.find(|group| group.iter().product::<u64>() > most - sub_group).unwrap_or([most, 1, 1])
}

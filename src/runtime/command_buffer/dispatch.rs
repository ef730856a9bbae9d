//! The launches of a command buffer, and their updates.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use opencl_sys as cl;

use super::{Action, CommandBuffer, SyncPoint};
use crate::runtime::kernel::RecordedLaunch;
use crate::runtime::{Identity, Kernel, NdRange, Result, ensure, lock};

/// What never changes of a recorded launch.
pub struct Dispatch {
    pub identity: Identity,
    pub buffer: Weak<CommandBuffer>,
    pub request: DispatchRequest,
    pub(super) index: usize,
    /// The number of work-groups that the host has promised not to exceed.
    most_groups: Option<u64>,
}

pub struct DispatchRequest {
    pub kernel: Arc<Kernel>,
    /// As the host gave them.
    pub properties: Vec<u64>,
    /// The bits of the fields that an update may change.
    pub updatable: cl::cl_mutable_dispatch_fields_khr,
    pub keeps_group_count: bool,
}

/// Changes to launches, of which either all take effect or none.
pub struct Update<'a> {
    buffer: &'a CommandBuffer,
    /// By the index of the launch.
    changed: BTreeMap<usize, RecordedLaunch>,
}

fn groups(launch: &RecordedLaunch) -> u64 {
    launch.range.map_or(0, |range| (0..3).map(|axis| range.global[axis].div_ceil(range.local[axis])).product())
}

/// `None` unless the host has chosen the size of its groups.
fn is_uniform(launch: &RecordedLaunch) -> Option<bool> {
    let (range, local) = launch.range.zip(launch.geometry.local)?;
    Some((0..3).all(|axis| range.global[axis].is_multiple_of(local[axis])))
}

impl Dispatch {
    /// As the latest update has left it.
    pub fn geometry(&self, buffer: &CommandBuffer) -> NdRange {
        lock(&buffer.launches)[self.index].geometry
    }
}

impl CommandBuffer {
    pub fn record_launch(
        self: &Arc<Self>,
        request: DispatchRequest,
        geometry: NdRange,
        after: &[SyncPoint],
    ) -> Result<(SyncPoint, Arc<Dispatch>)> {
        let keeps_group_count = request.keeps_group_count || self.keeps_group_counts;
        ensure!(
            !keeps_group_count || geometry.local.is_some(),
            CL_INVALID_VALUE,
            "local_work_size is NULL, so the number of work-groups that is asserted is unknown"
        );
        let may_lack_arguments = self.is_mutable && request.updatable & cl::CL_MUTABLE_DISPATCH_ARGUMENTS_KHR != 0;
        let launch = RecordedLaunch::new(request.kernel.duplicate(), &self.queue.device, geometry, may_lack_arguments)?;
        let (buffer, most_groups) = (Arc::downgrade(self), keeps_group_count.then(|| groups(&launch)));
        let mut launches = lock(&self.launches);
        let index = launches.len();
        let dispatch = Arc::new(Dispatch { identity: Identity::default(), buffer, request, index, most_groups });
        let sync_point = self.record(after, Action::Launch(dispatch.clone()))?;
        launches.push(launch);
        Ok((sync_point, dispatch))
    }

    pub fn update(&self) -> Result<Update<'_>> {
        self.graph()?;
        ensure!(self.is_mutable, CL_INVALID_OPERATION, "command_buffer was made without CL_COMMAND_BUFFER_MUTABLE_KHR");
        Ok(Update { buffer: self, changed: BTreeMap::new() })
    }
}

impl Update<'_> {
    /// `edit` gets a kernel with the launch's arguments and its geometry, and may change these `fields` of them.
    pub fn change(
        &mut self,
        dispatch: &Dispatch,
        fields: cl::cl_mutable_dispatch_fields_khr,
        edit: impl FnOnce(&Kernel, &mut NdRange) -> Result,
    ) -> Result {
        let is_own = std::ptr::eq(dispatch.buffer.as_ptr(), self.buffer);
        ensure!(is_own, CL_INVALID_MUTABLE_COMMAND_KHR, "command belongs to another command buffer");
        let fixed = fields & !dispatch.request.updatable;
        ensure!(fixed == 0, CL_INVALID_OPERATION, "the fields {fixed:#x} of command were not recorded as updatable");
        let launches = lock(&self.buffer.launches);
        let old = self.changed.get(&dispatch.index).unwrap_or(&launches[dispatch.index]);
        let (kernel, mut geometry, was_uniform) = (old.duplicate_kernel(), old.geometry, is_uniform(old));
        drop(launches);
        edit(&kernel, &mut geometry)?;
        let new = RecordedLaunch::new(kernel, &self.buffer.queue.device, geometry, true)?;
        ensure!(
            was_uniform.zip(is_uniform(&new)).is_none_or(|(old, new)| old == new),
            CL_INVALID_OPERATION,
            "the new sizes change whether the work-groups are uniform"
        );
        ensure!(
            dispatch.most_groups.is_none_or(|most| groups(&new) <= most),
            CL_INVALID_OPERATION,
            "the new sizes make more work-groups than were recorded, although the host has asserted that none would"
        );
        self.changed.insert(dispatch.index, new);
        Ok(())
    }

    pub fn commit(mut self) {
        let mut launches = lock(&self.buffer.launches);
        self.changed.iter_mut().for_each(|(&index, launch)| std::mem::swap(launch, &mut launches[index]));
    }
}

//! What all `clEnqueue*` calls have in common.

use std::sync::Arc;

use opencl_sys as cl;
use smallvec::SmallVec;

use super::handle::Handle;
use super::pointer::{In, Out};
use crate::runtime::{Command, Context, Error, Event, Memory, Queue, Region, Result, ensure};

pub type WaitList = In<Handle<Event>>;
pub type EventOut = Out<Handle<Event>>;

/// A queue and a wait list that have been checked, and are ready for a command.
pub struct Enqueue {
    pub queue: Arc<Queue>,
    wait_list: SmallVec<[Arc<Event>; 4]>,
    event: EventOut,
}

impl Enqueue {
    pub fn new(queue: Handle<Queue>, num_events: u32, wait_list: WaitList, event: EventOut) -> Result<Enqueue> {
        Enqueue::on(queue.get("command_queue")?, num_events, wait_list, event)
    }

    pub fn on(queue: Arc<Queue>, num_events: u32, wait_list: WaitList, event: EventOut) -> Result<Enqueue> {
        let wait_list: SmallVec<[Arc<Event>; 4]> = wait_list
            .objects(num_events, "event_wait_list")
            .map_err(|error| Error { code: cl::CL_INVALID_EVENT_WAIT_LIST, ..error })?;
        wait_list.iter().try_for_each(|awaited| queue.context.owns(&awaited.context, "an event of event_wait_list"))?;
        Ok(Enqueue { queue, wait_list, event })
    }

    /// The memory object of the argument called `name`.
    pub fn memory(&self, handle: Handle<Memory>, name: &str) -> Result<Arc<Memory>> {
        handle.memory_in(&self.queue.context, name)
    }

    pub fn buffer(&self, handle: Handle<Memory>, name: &str) -> Result<Arc<Memory>> {
        handle.buffer_in(&self.queue.context, name)
    }

    pub fn image(&self, handle: Handle<Memory>, name: &str) -> Result<Arc<Memory>> {
        handle.image_in(&self.queue.context, name)
    }

    /// The host's side of a read or a write.
    pub fn locate(&self, region: Region) -> Region {
        self.queue.context.svm.locate(region)
    }

    pub fn submit(self, command: Command) -> Result {
        let is_blocking = command.is_blocking;
        self.submit_with(|queue, wait_list| {
            let event = queue.enqueue(command, wait_list);
            if is_blocking { event.wait().map(|()| event) } else { Ok(event) }
        })
    }

    /// For what is more than one plain command.
    pub fn submit_with(self, enqueue: impl FnOnce(&Arc<Queue>, &[Arc<Event>]) -> Result<Arc<Event>>) -> Result {
        let event = enqueue(&self.queue, &self.wait_list)?;
        self.event.write_all(std::iter::once(event).map(Handle::give));
        Ok(())
    }

    /// Submits the command of a mapping that has been recorded, and gives its address.
    pub fn submit_map(self, command: Command, memory: &Arc<Memory>, address: usize) -> Result<usize> {
        self.submit(command).map(|()| address).inspect_err(|_| _ = memory.unmap(address))
    }
}

impl Handle<Memory> {
    pub fn memory_in(self, context: &Context, name: &str) -> Result<Arc<Memory>> {
        let memory = self.get(name)?;
        context.owns(&memory.context, name).map(|()| memory)
    }

    pub fn buffer_in(self, context: &Context, name: &str) -> Result<Arc<Memory>> {
        self.memory_in(context, name).and_then(|memory| memory.expect_buffer(name).map(|()| memory))
    }

    pub fn image_in(self, context: &Context, name: &str) -> Result<Arc<Memory>> {
        let memory = self.memory_in(context, name)?;
        memory.expect_image(name)?;
        Ok(memory)
    }
}

pub fn check_migration_flags(flags: cl::cl_mem_migration_flags) -> Result {
    let unknown = flags & !(cl::CL_MIGRATE_MEM_OBJECT_HOST | cl::CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED);
    ensure!(unknown == 0, CL_INVALID_VALUE, "flags has the unknown bits {unknown:#x}");
    Ok(())
}

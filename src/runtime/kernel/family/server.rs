//! Answers what the kernels of a family ask for.

use std::sync::atomic::Ordering::Relaxed;

use super::child::Child;
use super::graph::Id;
use super::{Family, Retained};
use crate::builtins::services::{
    Answer, BlockQuery, ChildLaunch, PipeRequest, QueueRequest, RANGE_WORDS, Refusal, Request, Server,
};
use crate::runtime::{limits, lock};

/// What a command takes of its queue, besides its arguments and its wait list.
const COMMAND_BYTES: usize = 64;

/// The server of one launch.
pub struct Member<'f> {
    pub family: &'f Family,
    pub id: Id,
}

impl Server for Member<'_> {
    fn serve(&self, request: Request) -> Answer {
        match request {
            Request::Pipe(handle, request) => self.serve_pipe(handle, request),
            Request::Queue(request) => self.serve_queue(request),
        }
    }
}

impl Member<'_> {
    /// A pipe's handle is one more than the index of its argument.
    fn serve_pipe(&self, handle: u64, request: PipeRequest) -> Answer {
        let Some(Retained::Pipe(object)) = self.family.estate.held.get((handle as usize).wrapping_sub(1)) else {
            return Err(Refusal::NoPipe);
        };
        let opened = match request {
            PipeRequest::Reserve(_, 1..) => 1,
            PipeRequest::Commit(_, id) if id >> 32 > 0 => -1,
            _ => 0,
        };
        let answer = object.pipe.as_ref().ok_or(Refusal::NoPipe)?.serve(request)?;
        self.family.open_reservations.iter().for_each(|open| _ = open.fetch_add(opened, Relaxed));
        Ok(answer)
    }

    fn serve_queue(&self, request: QueueRequest) -> Answer {
        let graph = || lock(&self.family.graph);
        match request {
            QueueRequest::DefaultQueue => Ok(self.family.estate.default_queue.as_ref().map_or(0, |queue| queue.handle)),
            QueueRequest::Await { list, event } => Ok(graph().extend_list(list, event)),
            QueueRequest::Enqueue { queue, list, is_list_valid, wants_event, launch } => {
                let wait_list = if list == 0 { Some(Vec::new()) } else { graph().take_list(list) };
                self.enqueue(queue, wait_list.filter(|_| is_list_valid), wants_event, launch)
            }
            QueueRequest::Ask { block, query, range } => self.ask(block, query, range),
            QueueRequest::CreateUserEvent => graph().create_user_event(),
            QueueRequest::IsValidEvent(event) => Ok(graph().is_event(event).into()),
            QueueRequest::Retain(event) => graph().retain(event),
            QueueRequest::Release(event) => graph().release(event),
            QueueRequest::SetStatus(event, status) => graph().set_status(event, status),
            QueueRequest::CaptureTimes { event, address } => graph().capture_times(event, address),
        }
    }

    fn enqueue(
        &self,
        queue: u64,
        wait_list: Option<Vec<Id>>,
        wants_event: bool,
        launch: Option<ChildLaunch>,
    ) -> Answer {
        let estate = &self.family.estate;
        let queue = estate.queues().find(|known| known.handle == queue).ok_or(Refusal::InvalidQueue)?;
        let wait_list =
            wait_list.filter(|list| launch.is_some() || !list.is_empty()).ok_or(Refusal::InvalidWaitList)?;
        let child = launch.as_ref().map(|launch| Child::new(estate, launch)).transpose()?;
        let bytes = COMMAND_BYTES + 8 * wait_list.len() + launch.as_ref().map_or(0, |launch| launch.arguments.len());
        let room = queue.take_room(bytes).ok_or(Refusal::QueueFull)?;
        lock(&self.family.graph).enqueue(launch.map(|_| self.id), (child.flatten(), room), &wait_list, wants_event)
    }

    fn ask(&self, block: usize, query: BlockQuery, range: [u64; RANGE_WORDS]) -> Answer {
        let (estate, kernel) = (&self.family.estate, self.family.estate.kernel_of(block)?);
        let sub_group = u64::from(estate.executable.code.sub_group_size(kernel));
        let items = || estate.range(kernel, range).map_or(0, |range| range.local.iter().product::<u64>());
        Ok(match query {
            BlockQuery::GroupSize => limits::group_size(),
            BlockQuery::PreferredMultiple => limits::preferred_group_multiple() as u64,
            BlockQuery::SubGroupCount => items().div_ceil(sub_group),
            BlockQuery::MaxSubGroupSize => sub_group,
        })
    }
}

//! The builtins that ask something of the runtime while a kernel runs: pipes, and device-side enqueue.
//!
//! They take types and blocks that the table cannot describe, so each front end checks a call itself, and names the
//! [`Service`] that it means. Pipes, queues and events are `I64` handles, which the runtime looks up. A kernel's own
//! code makes every access through the program's pointers, so that the checks see it and a bad one is a plain fault.

mod child;
mod enqueue;
mod pipe;
mod refusal;
mod request;

pub use child::{add_child_kernel, packed_size};
pub use enqueue::{MACROS as ENQUEUE_MACROS, RANGE_WORDS};
pub use refusal::Refusal;
pub use request::{Answer, ChildLaunch, PipeRequest, QueueRequest, Request, Server, is_request, serving};

use crate::ir::{Builder, Module, Scope, Value, Values};

pub const PIPES: &str = "__opencl_c_pipes";
pub const DEVICE_ENQUEUE: &str = "__opencl_c_device_enqueue";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Read,
    Write,
}

/// What a kernel may ask about a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockQuery {
    GroupSize,
    PreferredMultiple,
    SubGroupCount,
    MaxSubGroupSize,
}

/// Each with its operands. A range is [`RANGE_WORDS`] `I64`s: the dimensions, then three offsets, three global sizes and
/// three local sizes, which are zero if the runtime chooses them. `child` is an index into the module's kernels.
#[derive(Clone, Copy, Debug)]
pub enum Service {
    /// `(pipe, pointer)` or `(pipe, reservation, index, pointer)`: an `I32` that is zero if it has succeeded.
    Transfer {
        side: Side,
        bytes: u64,
        align: u32,
    },
    /// `(pipe, packets)`, by a work-item, or once for all of a sub-group or a work-group.
    Reserve(Side, Scope),
    /// `(pipe, reservation)`
    Commit(Side, Scope),
    /// `(reservation)`
    IsValidReservation,
    /// `(pipe)`
    PacketCount,
    /// `(pipe)`
    Capacity,

    DefaultQueue,
    /// `(queue, range.., count, wait_list, event_ret, arguments..)`, with a size in the place of each local pointer.
    /// Unless it `explains`, all failures have one code.
    EnqueueKernel {
        child: usize,
        explains: bool,
    },
    /// `(queue, count, wait_list, event_ret)`
    EnqueueMarker {
        explains: bool,
    },
    /// `(range..?)`
    Ask {
        child: usize,
        query: BlockQuery,
    },
    CreateUserEvent,
    /// `(event)`
    IsValidEvent,
    /// `(event)`
    RetainEvent,
    /// `(event)`
    ReleaseEvent,
    /// `(event, status)`
    SetEventStatus,
    /// `(event, pointer)`
    CaptureTimes,
}

impl Service {
    pub fn emit(self, module: &mut Module, b: &mut Builder, args: &[Value]) -> Values {
        let was_implicit = std::mem::replace(&mut b.is_implicit, true);
        let result = match self {
            Service::Transfer { side, bytes, align } => Some(pipe::transfer(b, side, (bytes, align), args)),
            Service::Reserve(side, scope) => Some(pipe::reserve(module, b, (side, scope), args)),
            Service::Commit(side, scope) => {
                pipe::commit(module, b, (side, scope), args);
                None
            }
            Service::IsValidReservation => Some(pipe::is_valid(b, args[0])),
            Service::PacketCount => Some(request::PACKET_COUNT.ask(b, args)),
            Service::Capacity => Some(request::CAPACITY.ask(b, args)),
            Service::DefaultQueue => Some(request::DEFAULT_QUEUE.ask_for_handle(b, args)),
            Service::EnqueueKernel { child, explains } => {
                Some(enqueue::kernel(b, &module.kernels[child], explains, args))
            }
            Service::EnqueueMarker { explains } => Some(enqueue::marker(b, explains, args)),
            Service::Ask { child, query } => Some(enqueue::ask(b, &module.kernels[child], query, args)),
            Service::CreateUserEvent => Some(request::CREATE_USER_EVENT.ask_for_handle(b, args)),
            Service::IsValidEvent => Some(enqueue::is_valid_event(b, args)),
            Service::RetainEvent => request::RETAIN.tell(b, args),
            Service::ReleaseEvent => request::RELEASE.tell(b, args),
            Service::SetEventStatus => request::SET_STATUS.tell(b, args),
            Service::CaptureTimes => enqueue::capture_times(b, args),
        };
        b.is_implicit = was_implicit;
        result.into_iter().collect()
    }
}

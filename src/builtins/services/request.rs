//! The calls from a kernel to the runtime, and the thread's server that answers them.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::{BlockQuery, RANGE_WORDS, Refusal, Side};
use crate::ir::{Builder, Claim, Emit, HostFn, Op, Type, Value};

pub enum Request<'a> {
    Pipe(u64, PipeRequest<'a>),
    Queue(QueueRequest<'a>),
}

pub enum PipeRequest<'a> {
    Reserve(Side, u32),
    Commit(Side, u64),
    /// With a reservation and an index into it, or else the next packet.
    Transfer(Side, Option<(u64, u32)>, &'a mut [u8]),
    PacketCount,
    Capacity,
}

pub enum QueueRequest<'a> {
    DefaultQueue,
    /// Adds an event to a wait list, or to a new one for 0, and gives the list.
    Await {
        list: u64,
        event: u64,
    },
    /// It gives an event if that is wanted. A list is valid if its length agrees with its pointer.
    Enqueue {
        queue: u64,
        list: u64,
        is_list_valid: bool,
        wants_event: bool,
        launch: Option<ChildLaunch<'a>>,
    },
    Ask {
        block: usize,
        query: BlockQuery,
        range: [u64; RANGE_WORDS],
    },
    CreateUserEvent,
    IsValidEvent(u64),
    Retain(u64),
    Release(u64),
    SetStatus(u64, i32),
    CaptureTimes {
        event: u64,
        address: usize,
    },
}

pub struct ChildLaunch<'a> {
    /// The address of the object that stands for the kernel.
    pub block: usize,
    pub range: [u64; RANGE_WORDS],
    /// Each has its [`packed_size`](super::packed_size).
    pub arguments: &'a [u8],
}

/// Only a reservation needs more than 31 bits.
pub type Answer = Result<u64, Refusal>;

pub trait Server {
    fn serve(&self, request: Request) -> Answer;
}

thread_local!(static SERVER: Cell<Option<*const dyn Server>> = const { Cell::new(None) });

/// The kernels that this thread runs in `work` have their requests answered by `server`.
pub fn serving<T>(server: &dyn Server, work: impl FnOnce() -> T) -> T {
    struct Restore(Option<*const dyn Server>);
    impl Drop for Restore {
        fn drop(&mut self) {
            SERVER.set(self.0);
        }
    }
    // SAFETY: only the lifetime changes, and the pointer is taken away again before that ends.
    let server = unsafe { std::mem::transmute::<*const (dyn Server + '_), *const dyn Server>(server) };
    let _restore = Restore(SERVER.replace(Some(server)));
    work()
}

fn serve(request: Request) -> Answer {
    // SAFETY: `serving` has borrowed the server for as long as it is there.
    let server = SERVER.get().map(|server| unsafe { &*server }).ok_or(Refusal::OutOfResources)?;
    catch_unwind(AssertUnwindSafe(|| server.serve(request))).unwrap_or(Err(Refusal::OutOfResources))
}

/// The builtin's `int`, below the number of the refusal.
fn status(request: Request) -> u64 {
    serve(request).unwrap_or_else(|refusal| (refusal as u64) << 32 | u64::from(refusal.code() as u32))
}

const PREFIX: &str = "request.";

pub fn is_request(host: &HostFn) -> bool {
    host.name.starts_with(PREFIX)
}

pub(super) struct Call(pub HostFn);

impl Call {
    /// Gives an `I32`, which is negative for a refusal.
    pub fn ask(&'static self, b: &mut Builder, args: &[Value]) -> Value {
        let answer = b.emit(Op::Host(&self.0), Type::I64, args);
        let refusal = b.lshr(answer, 32);
        b.claim(Claim::Granted, &[refusal]);
        b.resize(answer, Type::I32, false)
    }

    /// A refusal gives -1, which is `CLK_NULL_EVENT`.
    pub fn ask_for_handle(&'static self, b: &mut Builder, args: &[Value]) -> Value {
        let answer = self.ask(b, args);
        let answer = b.smax(answer, -1);
        b.resize(answer, Type::I64, true)
    }

    /// For a builtin that gives nothing.
    pub fn tell(&'static self, b: &mut Builder, args: &[Value]) -> Option<Value> {
        self.ask(b, args);
        None
    }
}

macro_rules! calls {
    ($($name:ident($($word:ident),* $(; $range:ident)?) => $answer:expr;)*) => {$(
        pub(super) static $name: Call = {
            /// # Safety
            /// There is a word for each name, and a pointer among them leads to as many bytes as the next one says.
            unsafe extern "C" fn call(_words: *const u64) -> u64 {
                let mut _next = 0..;
                // SAFETY: as the caller promises.
                let mut _word = || unsafe { *_words.add(_next.next().unwrap_or(0)) };
                $(let $word = _word();)*
                $(let $range = [(); RANGE_WORDS].map(|()| _word());)?
                $answer
            }
            Call(HostFn { name: concat!("request.", stringify!($name)), call, pure: false })
        };
    )*};
}

fn side(word: u64) -> Side {
    if word == Side::Read as u64 { Side::Read } else { Side::Write }
}

fn of_pipe(pipe: u64, request: PipeRequest) -> u64 {
    status(Request::Pipe(pipe, request))
}

fn of_queue(request: QueueRequest) -> u64 {
    status(Request::Queue(request))
}

fn enqueue([queue, list, is_list_valid, wants_event]: [u64; 4], launch: Option<ChildLaunch>) -> u64 {
    of_queue(QueueRequest::Enqueue {
        queue,
        list,
        is_list_valid: is_list_valid != 0,
        wants_event: wants_event != 0,
        launch,
    })
}

calls! {
    RESERVE(to, pipe, packets) => {
        serve(Request::Pipe(pipe, PipeRequest::Reserve(side(to), packets as u32))).unwrap_or(u64::MAX)
    };
    COMMIT(to, pipe, reservation) => of_pipe(pipe, PipeRequest::Commit(side(to), reservation));
    TRANSFER(to, pipe, packet, bytes, is_reserved, reservation, index) => {
        // SAFETY: it is a private object of this size, which only this call uses.
        let packet = unsafe { std::slice::from_raw_parts_mut(packet as *mut u8, bytes as usize) };
        of_pipe(pipe, PipeRequest::Transfer(side(to), (is_reserved != 0).then_some((reservation, index as u32)), packet))
    };
    PACKET_COUNT(pipe) => of_pipe(pipe, PipeRequest::PacketCount);
    CAPACITY(pipe) => of_pipe(pipe, PipeRequest::Capacity);

    DEFAULT_QUEUE() => of_queue(QueueRequest::DefaultQueue);
    AWAIT(list, event) => of_queue(QueueRequest::Await { list, event });
    ENQUEUE_MARKER(queue, list, is_valid, wants_event) => enqueue([queue, list, is_valid, wants_event], None);
    ENQUEUE_KERNEL(queue, list, is_valid, wants_event, block, arguments, bytes; range) => {
        // SAFETY: it is a private object of this size, which only this call uses.
        let arguments = unsafe { std::slice::from_raw_parts(arguments as *const u8, bytes as usize) };
        enqueue([queue, list, is_valid, wants_event], Some(ChildLaunch { block: block as usize, range, arguments }))
    };
    ASK(block, query; range) => {
        use BlockQuery::*;
        let query = [GroupSize, PreferredMultiple, SubGroupCount, MaxSubGroupSize][query as usize % 4];
        of_queue(QueueRequest::Ask { block: block as usize, query, range })
    };
    CREATE_USER_EVENT() => of_queue(QueueRequest::CreateUserEvent);
    IS_VALID_EVENT(event) => of_queue(QueueRequest::IsValidEvent(event));
    RETAIN(event) => of_queue(QueueRequest::Retain(event));
    RELEASE(event) => of_queue(QueueRequest::Release(event));
    SET_STATUS(event, status) => of_queue(QueueRequest::SetStatus(event, status as i32));
    CAPTURE_TIMES(event, address) => of_queue(QueueRequest::CaptureTimes { event, address: address as usize });
}

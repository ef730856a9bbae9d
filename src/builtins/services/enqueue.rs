//! The code of the functions that enqueue, and of those for events.

use super::BlockQuery;
use super::child::pack;
use super::request::{ASK, AWAIT, CAPTURE_TIMES, Call, ENQUEUE_KERNEL, ENQUEUE_MARKER, IS_VALID_EVENT};
use crate::ir::{Access, Builder, Emit, Kernel, Space, Type, Value};

pub const RANGE_WORDS: usize = 10;

const ENQUEUE_FAILURE: i32 = -101;

pub const MACROS: &[(&str, &str)] = &[
    ("CL_COMPLETE", "0"),
    ("CL_RUNNING", "1"),
    ("CL_SUBMITTED", "2"),
    ("CL_QUEUED", "3"),
    ("CLK_SUCCESS", "0"),
    ("CLK_ENQUEUE_FAILURE", "(-101)"),
    ("CLK_INVALID_QUEUE", "(-102)"),
    ("CLK_INVALID_NDRANGE", "(-160)"),
    ("CLK_INVALID_EVENT_WAIT_LIST", "(-57)"),
    ("CLK_DEVICE_QUEUE_FULL", "(-161)"),
    ("CLK_INVALID_ARG_SIZE", "(-51)"),
    ("CLK_EVENT_ALLOCATION_FAILURE", "(-100)"),
    ("CLK_OUT_OF_RESOURCES", "(-5)"),
    ("CLK_NULL_QUEUE", "((queue_t)0)"),
    ("CLK_NULL_EVENT", "((clk_event_t)-1)"),
    ("CLK_ENQUEUE_FLAGS_NO_WAIT", "0"),
    ("CLK_ENQUEUE_FLAGS_WAIT_KERNEL", "1"),
    ("CLK_ENQUEUE_FLAGS_WAIT_WORK_GROUP", "2"),
    ("CLK_PROFILING_COMMAND_EXEC_TIME", "1"),
];

const HANDLE: Access = Access { align: 8, ..Access::new(Space::Generic) };

/// `events` are the length of the wait list, its address, and where the new event goes.
fn submit(
    b: &mut Builder,
    call: &'static Call,
    explains: bool,
    queue: Value,
    events: &[Value],
    launch: &[Value],
) -> Value {
    let (count, wait_list, event_ret) = (events[0], events[1], events[2]);
    let [zero, one] = [0, 1].map(|number| b.constant(Type::I64, number));
    let (list, has_list, has_count) = (b.variable(zero), b.unequal(wait_list, 0), b.unequal(count, 0));
    b.when(has_list, |b| {
        let count = b.resize(count, Type::I64, false);
        b.count(zero, count, one, |b, index| {
            let place = b.offset(wait_list, index, 8);
            let operands = [b.get(list), b.load(Type::I64, place, HANDLE)];
            let longer = AWAIT.ask_for_handle(b, &operands);
            b.set(list, longer);
        });
    });
    let (differs, wants_event) = (b.xor(has_list, has_count), b.unequal(event_ret, 0));
    let [is_valid, wants] = [b.not(differs), wants_event].map(|truth| b.resize(truth, Type::I32, false));
    let operands = [queue, b.get(list), is_valid, wants];
    let answer = call.ask(b, &[&operands, launch].concat());

    let has_event = b.sgt(answer, 0);
    let stores = b.and(has_event, wants_event);
    b.when(stores, |b| {
        let event = b.resize(answer, Type::I64, false);
        b.store(event_ret, event, HANDLE);
    });
    let (status, has_failed) = (b.smin(answer, 0), b.slt(answer, 0));
    let failure = b.like(status, ENQUEUE_FAILURE);
    if explains { status } else { b.select(has_failed, failure, status) }
}

fn address_of(b: &mut Builder, child: &Kernel) -> Value {
    b.global(child.block.expect("it is the kernel of a block"))
}

pub fn kernel(b: &mut Builder, child: &Kernel, explains: bool, args: &[Value]) -> Value {
    let (range, rest) = args[1..].split_at(RANGE_WORDS);
    let (events, arguments) = rest.split_at(3);
    let (packed, bytes) = pack(b, child, arguments);
    let launch = [address_of(b, child), packed, b.constant(Type::I64, bytes)];
    submit(b, &ENQUEUE_KERNEL, explains, args[0], events, &[&launch, range].concat())
}

pub fn marker(b: &mut Builder, explains: bool, args: &[Value]) -> Value {
    submit(b, &ENQUEUE_MARKER, explains, args[0], &args[1..], &[])
}

pub fn ask(b: &mut Builder, child: &Kernel, query: BlockQuery, range: &[Value]) -> Value {
    let mut operands = vec![address_of(b, child), b.constant(Type::I64, query as u64)];
    operands.extend(range);
    operands.resize(2 + RANGE_WORDS, b.constant(Type::I64, 0));
    ASK.ask(b, &operands)
}

pub fn is_valid_event(b: &mut Builder, args: &[Value]) -> Value {
    let answer = IS_VALID_EVENT.ask(b, args);
    b.sgt(answer, 0)
}

/// The runtime writes the two times when the event is complete. It gets only a pointer that the kernel could store
/// through: a bad one faults here, and an access that the checks refuse reads zero.
pub fn capture_times(b: &mut Builder, args: &[Value]) -> Option<Value> {
    let (places, one) = ([0, 8].map(|offset| HANDLE.at(offset)), b.constant(Type::I64, 1));
    places.iter().for_each(|&place| b.store(args[1], one, place));
    let [first, second] = places.map(|place| b.load(Type::I64, args[1], place));
    let both = b.and(first, second);
    let is_good = b.equal(both, 1);
    let pointer = b.select(is_good, args[1], 0);
    CAPTURE_TIMES.tell(b, &[args[0], pointer])
}

//! Command buffers, and the updates of their launches.

use std::ptr::{null, null_mut};

use cl_sys::*;
use opencl_sys as ext;

use super::*;
use crate::client::extensions::*;
use crate::client::*;

const MIX: &str = "kernel void k(global uint *to, global uint *from, uint add) {
    to[get_global_id(0)] = 3 * to[get_global_id(0)] + from[get_global_id(0)] + add; }";
const ANY_ORDER: u64 = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;

fn bind(kernel: &Kernel, to: &Memory, from: &Memory, add: u32) {
    (0..).zip([object(to), object(from), scalar(add)]).for_each(|(index, arg)| check(kernel.set(index, &arg)));
}

/// Each command writes one buffer and may read another. Sync points or a barrier order those that share one.
#[test]
fn random_graphs_give_what_their_commands_give_one_after_another() {
    const ITEMS: usize = 64;
    let (context, mut random) = (Context::new(), fastrand::Rng::with_seed(1));
    let kernel = context.build(MIX, "").kernel("k");
    let queues = [0, ANY_ORDER, CL_QUEUE_PROFILING_ENABLE].map(|flags| context.new_queue(flags));
    for round in 0..crate::rounds(60) {
        let (buffers, mut model) = ([1, 2, 3, 4].map(|first| context.buffer(&[first; ITEMS])), [1u32, 2, 3, 4]);
        let (recording, mut latest) = (CommandBuffer::new(&queues[round % 2], 0), [None; 4]);
        let mut steps = Vec::new();
        for _ in 0..random.usize(..12) {
            let (kind, to, add) = (random.u8(..8), random.usize(..4), random.u32(..));
            let from = (to + random.usize(1..4)) % 4;
            let after: Vec<_> = [latest[to], latest[from]].into_iter().flatten().filter(|_| round % 2 == 1).collect();
            bind(&kernel, &buffers[to], &buffers[from], add);
            let recorded = match kind {
                0 => recording.barrier(&[]).inspect(|_| latest = [None; 4]),
                1 => recording.fill(&buffers[to], add as i32, 4 * ITEMS, &after),
                2 => recording.copy(&buffers[from], &buffers[to], 4 * ITEMS, &after),
                _ => recording.launch(&kernel, ITEMS, &after),
            };
            (latest[to], latest[from]) = (Some(recorded.unwrap()), recorded.ok());
            steps.push((kind, to, from, add));
        }
        recording.finalize();
        let gate = context.user_event();
        let last =
            queues.iter().fold(None, |last, queue| recording.enqueue(queue, &[last.as_ref().unwrap_or(&gate)]).ok());
        drop(recording);
        gate.set(CL_COMPLETE);
        check(last.unwrap().wait());
        for &(kind, to, from, add) in steps.iter().cycle().take(queues.len() * steps.len()) {
            let mixed = model[to].wrapping_mul(3).wrapping_add(model[from]).wrapping_add(add);
            model[to] = *[model[to], add, model[from]].get(usize::from(kind)).unwrap_or(&mixed);
        }
        assert_eq!(buffers.map(|buffer| buffer.read::<u32>()), model.map(|value| vec![value; ITEMS]), "round {round}");
    }
}

#[test]
fn the_event_stands_for_all_commands() {
    let context = Context::new();
    let source = "kernel void k(global volatile int *p) { for (int i = 0; i < 1000000; i++) *p += 1; }";
    let (slow, count) = (context.build(source, "").kernel("k"), context.buffer(&[0]));
    let (recording, queue) = (CommandBuffer::new(&context.queue, 0), context.new_queue(CL_QUEUE_PROFILING_ENABLE));
    check(slow.set(0, &object(&count)));
    recording.launch(&slow, 1, &[]).unwrap();
    recording.barrier(&[]).unwrap();
    recording.finalize();
    for queue in [&*context.queue, &queue] {
        let gate = context.user_event();
        let cancelled = recording.enqueue(queue, &[&gate]).unwrap();
        let kind: u32 = info!(query, clGetEventInfo(cancelled.raw, CL_EVENT_COMMAND_TYPE));
        gate.set(-1);
        assert!(cancelled.wait() < 0 && kind == ext::CL_COMMAND_COMMAND_BUFFER_KHR);
    }
    let replay = recording.enqueue(&queue, &[]).unwrap();
    check(replay.wait());
    let names = [
        CL_PROFILING_COMMAND_QUEUED,
        CL_PROFILING_COMMAND_SUBMIT,
        CL_PROFILING_COMMAND_START,
        CL_PROFILING_COMMAND_END,
    ];
    let times: [u64; 4] = names.map(|name| info!(query, clGetEventProfilingInfo(replay.raw, name)));
    assert!(times.is_sorted() && times[3] - times[2] > 50_000, "{times:?}");
    assert_eq!(count.read::<i32>(), [1_000_000]);
}

/// Gives launches new values of `add`, each with the size that the host claims for it, and a new number of items.
fn update(recording: &CommandBuffer, changes: &[(Recorded, u32, usize)], items: usize) -> cl_int {
    let args = changes.iter().map(|(_, add, size)| ext::cl_mutable_dispatch_arg_khr {
        arg_index: 2,
        arg_size: *size,
        arg_value: address(add),
    });
    let args: Vec<_> = args.collect();
    let configs = changes.iter().zip(&args).map(|((launch, ..), arg)| ext::cl_mutable_dispatch_config_khr {
        command: launch.handle,
        num_args: 1,
        num_svm_args: 0,
        num_exec_infos: 0,
        work_dim: 0,
        arg_list: arg,
        arg_svm_list: null(),
        exec_info_list: null(),
        global_work_offset: null(),
        global_work_size: &items,
        local_work_size: null(),
    });
    let configs: Vec<_> = configs.collect();
    let (types, list) = (vec![0; configs.len()], Vec::from_iter(configs.iter().map(address)));
    cl!(clUpdateMutableCommandsKHR(recording.raw, list.len() as u32, types.as_ptr(), list.as_ptr()))
}

#[test]
fn an_update_is_whole_or_nothing_and_reaches_only_later_replays() {
    let context = Context::new();
    let (kernel, [to, from]) = (context.build(MIX, "").kernel("k"), [(); 2].map(|()| context.buffer(&[0u32; 2])));
    let recording = CommandBuffer::new(&context.queue, ext::CL_COMMAND_BUFFER_MUTABLE_KHR);
    let state = || -> u32 { info!(query, clGetCommandBufferInfoKHR(recording.raw, ext::CL_COMMAND_BUFFER_STATE_KHR)) };
    check(kernel.set(0, &object(&to)));
    check(kernel.set(1, &object(&from)));
    let launch = recording.launch(&kernel, 2, &[]).unwrap();
    assert_eq!(update(&recording, &[(launch, 1, 4)], 2), CL_INVALID_OPERATION);
    recording.finalize();
    check(kernel.set(2, &scalar(1000)));
    assert_eq!(state(), ext::CL_COMMAND_BUFFER_STATE_FINALIZED_KHR);
    assert_eq!(recording.enqueue(&context.queue, &[]).err(), Some(CL_INVALID_OPERATION));

    let gate = context.user_event();
    check(update(&recording, &[(launch, 1, 4)], 2));
    assert_eq!(state(), ext::CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR);
    recording.enqueue(&context.queue, &[&gate]).unwrap();
    check(update(&recording, &[(launch, 10, 4)], 1));
    assert_eq!(update(&recording, &[(launch, 100, 4), (launch, 100, 2)], 2), CL_INVALID_ARG_SIZE);
    recording.enqueue(&context.queue, &[]).unwrap();
    gate.set(CL_COMPLETE);
    assert_eq!(to.read::<u32>(), [13, 1]);
    let items: usize =
        info!(query, clGetMutableCommandInfoKHR(launch.handle, ext::CL_MUTABLE_DISPATCH_GLOBAL_WORK_SIZE_KHR));
    assert_eq!(items, 1);

    let other = CommandBuffer::new(&context.queue, ext::CL_COMMAND_BUFFER_MUTABLE_KHR);
    other.finalize();
    assert_eq!(update(&other, &[(launch, 1, 4)], 1), ext::CL_INVALID_MUTABLE_COMMAND_KHR);
}

#[test]
fn wrong_use_gets_its_code_and_enqueues_nothing() {
    let context = Context::new();
    let (kernel, [to, from]) = (context.build(MIX, "").kernel("k"), [(); 2].map(|()| context.buffer(&[0u32])));
    let (recording, stranger) = (CommandBuffer::new(&context.queue, 0), Context::new());
    assert_eq!(recording.launch(&kernel, 1, &[]).err(), Some(CL_INVALID_KERNEL_ARGS));
    assert_eq!(recording.copy(&from, &to, 8, &[]).err(), Some(CL_INVALID_VALUE));
    assert_eq!(recording.copy(&stranger.buffer(&[0]), &to, 4, &[]).err(), Some(CL_INVALID_CONTEXT));
    let unknown = Recorded { sync_point: 1, handle: null_mut() };
    assert_eq!(recording.barrier(&[unknown]).err(), Some(ext::CL_INVALID_SYNC_POINT_WAIT_LIST_KHR));
    assert_eq!(recording.enqueue(&context.queue, &[]).err(), Some(CL_INVALID_OPERATION));

    recording.fill(&to, 7, 4, &[]).unwrap();
    bind(&kernel, &to, &from, 1);
    let launch = recording.launch(&kernel, 1, &[]).unwrap();
    recording.finalize();
    assert_eq!(recording.barrier(&[]).err(), Some(CL_INVALID_OPERATION));
    assert_eq!(update(&recording, &[(launch, 1, 4)], 1), CL_INVALID_OPERATION);
    assert_eq!(recording.enqueue(&stranger.queue, &[]).err(), Some(CL_INVALID_CONTEXT));
    drop(from);
    assert_eq!(recording.enqueue(&context.queue, &[]).err(), Some(CL_INVALID_KERNEL_ARGS));
    assert_eq!(to.read::<u32>(), [0]);
}

#[test]
fn a_fault_in_one_step_fails_the_replay_and_stops_the_rest() {
    let context = Context::new();
    let (kernel, marks) = (context.build(INCREMENT, "").kernel("k"), context.buffer(&[0]));
    let recording = CommandBuffer::new(&context.queue, 0);
    check(kernel.set(0, &scalar(0usize)));
    recording.launch(&kernel, 1, &[]).unwrap();
    recording.fill(&marks, 7, 4, &[]).unwrap();
    recording.finalize();
    assert!(recording.enqueue(&context.queue, &[]).unwrap().wait() < 0);
    assert!(context.messages().contains("the kernel 'k'"));
    assert_eq!(marks.read::<i32>(), [0]);
}

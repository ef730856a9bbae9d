//! Pipes, against a queue on the host.

use std::collections::VecDeque;

use cl_sys::CL_COMPLETE;

use super::both_front_ends;
use crate::client::{Context, Range, check, input, object, output, scalar};

#[test]
fn one_work_item_gets_its_packets_back_in_order() {
    // Each step is a count: of single packets if it is odd, and else of reserved ones, which are moved backwards.
    let source = "
        kernel void put(write_only pipe short p, int count, short first, global int *done) {
            reserve_id_t id = reserve_write_pipe(p, count & 1 ? 0 : count);
            for (int i = 0; i < count; i++) {
                short value = first + (count & 1 ? i : count - 1 - i);
                if (count & 1) done[0] += write_pipe(p, &value) == 0;
                else if (is_valid_reserve_id(id)) done[0] += write_pipe(p, id, count - 1 - i, &value) == 0;
            }
            if (is_valid_reserve_id(id)) commit_write_pipe(p, id);
            done[1] = get_pipe_num_packets(p), done[2] = get_pipe_max_packets(p);
        }
        kernel void take(read_only pipe short p, int count, global short *values) {
            if (count & 1) { for (int i = 0; i < count; i++) read_pipe(p, &values[i]); return; }
            reserve_id_t id = reserve_read_pipe(p, count);
            if (!is_valid_reserve_id(id)) return;
            for (int i = count - 1; i >= 0; i--) read_pipe(p, id, i, &values[i]);
            commit_read_pipe(p, id);
        }";
    const CAPACITY: usize = 13;
    let context = Context::new();
    for program in both_front_ends(&context, source) {
        let (put, take, pipe) = (program.kernel("put"), program.kernel("take"), context.pipe(2, CAPACITY as u32));
        let (mut model, mut random) = (VecDeque::new(), fastrand::Rng::with_seed(1));
        for step in 0..300 {
            let count = random.usize(..CAPACITY + 3);
            let granted =
                |room: usize| if count % 2 == 1 { count.min(room) } else { count * usize::from(count <= room) };
            if random.bool() {
                let (mut done, first, written) = ([0; 3], step * 20_i16, granted(CAPACITY - model.len()));
                put.run(1, [object(&pipe), scalar(count as i32), scalar(first), output(&mut done)]);
                model.extend((first..).take(written));
                assert_eq!(done, [written, model.len(), CAPACITY].map(|number| number as i32));
            } else {
                let mut values = [-1_i16; CAPACITY + 3];
                take.run(1, [object(&pipe), scalar(count as i32), output(&mut values)]);
                let mut expected: Vec<_> = model.drain(..granted(model.len())).collect();
                expected.resize(values.len(), -1);
                assert_eq!(values[..], expected);
            }
        }
    }
}

#[test]
fn a_groups_reservation_stays_together() {
    let source = "typedef struct { char tag; long id; int rest[40]; } packet;
        #define PUT(scope, size, index) kernel void scope(write_only pipe packet p) { \
            packet own = { 7, get_global_id(0) }; own.rest[39] = -own.id; \
            reserve_id_t r = scope##_reserve_write_pipe(p, size); \
            write_pipe(p, r, index, &own); \
            scope##_commit_write_pipe(p, r); }
        PUT(work_group, get_local_size(0), get_local_id(0))
        PUT(sub_group, get_sub_group_size(), get_sub_group_local_id())
        kernel void take(read_only pipe packet p, global long *ids) {
            packet own;
            reserve_id_t r = work_group_reserve_read_pipe(p, get_local_size(0));
            read_pipe(p, r, get_local_id(0), &own);
            work_group_commit_read_pipe(p, r);
            ids[get_local_id(0)] = own.tag == 7 && own.rest[39] == -own.id ? own.id : -1;
        }";
    let context = Context::new();
    for program in both_front_ends(&context, source) {
        for (scope, run) in [("work_group", 64), ("sub_group", 32)] {
            let (pipe, mut ids) = (context.pipe(176, 640), [0_i64; 640]);
            program.kernel(scope).run(Range::new([640]).local([64]), [object(&pipe)]);
            program.kernel("take").run(Range::new([640]).local([640]), [object(&pipe), output(&mut ids)]);
            assert!(
                ids.chunks(run).all(|ids| ids[0] % run as i64 == 0 && ids.iter().copied().eq((ids[0]..).take(run)))
            );
            ids.sort_unstable();
            assert!(ids.into_iter().eq(0..640));
        }
    }
}

#[test]
fn kernels_on_two_queues_lose_and_repeat_no_packet() {
    let source = "
        kernel void put(write_only pipe uint p, global uint *sent, uint first) {
            uint value = first + get_global_id(0);
            sent[value] = write_pipe(p, &value) == 0;
        }
        kernel void take(read_only pipe uint p, global uint *received) {
            uint value;
            if (read_pipe(p, &value) == 0) atomic_inc(&received[value]);
        }";
    const ITEMS: usize = 2000;
    let context = Context::new();
    let (program, pipe, other) = (context.build(source, "-cl-std=CL2.0"), context.pipe(4, 1500), context.new_queue(0));
    let [sent, received] = [(); 2].map(|()| context.buffer(&vec![0_u32; 40 * ITEMS]));
    let (put, take) = (program.kernel("put"), program.kernel("take"));
    for (kernel, counts) in [(&put, &sent), (&take, &received)] {
        (0..).zip([&pipe, counts]).for_each(|(index, memory)| check(kernel.set(index, &object(memory))));
    }
    let round = |round: usize| {
        check(put.set(2, &scalar((round * ITEMS) as u32)));
        [put.enqueue(&context.queue, ITEMS, &[]).unwrap(), take.enqueue(&other, ITEMS, &[]).unwrap()]
    };
    let events: Vec<_> = (0..40).flat_map(round).collect();
    assert!(events.iter().all(|event| event.wait() == CL_COMPLETE));
    take.enqueue(&other, ITEMS, &[]).unwrap().wait();
    let sent = sent.read::<u32>();
    assert!(sent.iter().sum::<u32>() >= 1500);
    assert!(sent == received.read::<u32>());
}

#[test]
fn a_child_inherits_its_parents_pipe() {
    let source = "kernel void put(write_only pipe int p, global const int *values) {
            enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^{ write_pipe(p, &values[1]); });
        }
        kernel void take(read_only pipe int p, global int *value) { read_pipe(p, value); }";
    let context = Context::new();
    let (program, pipe, mut value) = (context.build(source, "-cl-std=CL2.0"), context.pipe(4, 1), [0]);
    let _default = context.device_queue(true, None);
    program.kernel("put").run(1, [object(&pipe), input(&[1, 2])]);
    program.kernel("take").run(1, [object(&pipe), output(&mut value)]);
    assert_eq!(value, [2]);
}

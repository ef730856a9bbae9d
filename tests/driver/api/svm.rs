//! Shared virtual memory.

use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicI32, Ordering};

use cl_sys::*;

use super::*;
use crate::client::*;

#[test]
fn commands_and_kernels_reach_allocations_and_system_memory() {
    let context = Context::new();
    let (queue, kernel) = (context.queue.raw, context.build(INCREMENT, "").kernel("k"));
    let (shared, mut system) = (cl!(clSVMAlloc(context.raw, CL_MEM_READ_WRITE, 32, 1024)), [0; 8]);
    assert!(!shared.is_null() && (shared as usize).is_multiple_of(1024));
    let target = room(&mut system);

    enqueue!(clEnqueueSVMMemFill(queue, shared, address(&5), 4, 32)).unwrap();
    check(cl!(clSetKernelArgSVMPointer(kernel.raw, 0, shared.wrapping_byte_add(16))));
    kernel.run(4, []);
    enqueue!(clEnqueueSVMMemcpy(queue, CL_FALSE, target, shared, 32)).unwrap();
    check(cl!(clSetKernelArgSVMPointer(kernel.raw, 0, target)));
    kernel.run(2, []);
    assert_eq!(system, [6, 6, 5, 5, 6, 6, 6, 6]);

    let overlapping = enqueue!(clEnqueueSVMMemcpy(queue, CL_TRUE, shared.wrapping_byte_add(4), shared, 8));
    assert_eq!(overlapping.err(), Some(CL_MEM_COPY_OVERLAP));
    assert_eq!(enqueue!(clEnqueueSVMMemFill(queue, shared, address(&5), 4, 36)).err(), Some(CL_INVALID_VALUE));
    enqueue!(clEnqueueSVMFree(queue, 1, &shared.cast_const(), None, null_mut())).unwrap().wait();
    context.messages();
    cl!(clSVMFree(context.raw, shared));
    assert!(context.messages().contains("is not an SVM allocation"));
}

#[test]
fn a_migration_checks_its_ranges_waits_its_turn_and_keeps_the_contents() {
    let context = Context::new();
    let (queue, shared) = (context.queue.raw, cl!(clSVMAlloc(context.raw, CL_MEM_READ_WRITE, 32, 0)));
    enqueue!(clEnqueueSVMMemFill(queue, shared, address(&5), 4, 32)).unwrap();
    let pointers = [shared.cast_const(), shared.wrapping_byte_add(24)];
    let migrate = |count, pointers, sizes: Option<&[usize; 2]>, flags, after: &[&Event]| {
        let sizes = sizes.map_or(null(), |sizes| sizes.as_ptr());
        enqueue!(clEnqueueSVMMigrateMem(queue, count, pointers, sizes, flags), after after)
    };

    let gate = context.user_event();
    let migration = migrate(2, pointers.as_ptr(), Some(&[0, 8]), 0, &[&gate]).unwrap();
    assert!(migration.status() > CL_RUNNING);
    gate.set(CL_COMPLETE);
    assert_eq!(migration.wait(), CL_COMPLETE);
    let command: cl_command_type = info!(query, clGetEventInfo(migration.raw, CL_EVENT_COMMAND_TYPE));
    assert_eq!(command, opencl_sys::CL_COMMAND_SVM_MIGRATE_MEM);
    migrate(2, pointers.as_ptr(), None, CL_MIGRATE_MEM_OBJECT_HOST, &[]).unwrap();
    let mut contents = [0; 8];
    enqueue!(clEnqueueSVMMemcpy(queue, CL_TRUE, room(&mut contents), shared, 32)).unwrap();
    assert_eq!(contents, [5; 8]);

    let refused = [
        migrate(0, pointers.as_ptr(), None, 0, &[]),
        migrate(2, null(), None, 0, &[]),
        migrate(1, &null(), None, 0, &[]),
        migrate(2, pointers.as_ptr(), Some(&[32, 9]), 0, &[]),
        migrate(2, pointers.as_ptr(), None, 1 << 2, &[]),
    ];
    assert_eq!(refused.map(Result::err), [Some(CL_INVALID_VALUE); 5]);
    cl!(clSVMFree(context.raw, shared));
}

#[test]
fn an_enqueue_returns_while_its_kernel_waits_for_the_host() {
    let source = "kernel void k(global atomic_int *turn) {
        while (atomic_load_explicit(turn, memory_order_acquire, memory_scope_all_devices) != 1) {}
        atomic_store_explicit(turn, 2, memory_order_release, memory_scope_all_devices); }";
    let (context, turn) = (Context::new(), AtomicI32::new(1));
    let kernel = context.build(source, "-cl-std=CL3.0").kernel("k");
    check(cl!(clSetKernelArgSVMPointer(kernel.raw, 0, address(&turn))));
    // The first launches are over at once, which must not earn the last one a place inside the enqueue.
    for start in [1, 1, 1, 0] {
        turn.store(start, Ordering::SeqCst);
        let launch = kernel.enqueue(&context.queue, 1, &[]).unwrap();
        _ = turn.compare_exchange(0, 1, Ordering::SeqCst, Ordering::SeqCst);
        eventually(|| turn.load(Ordering::SeqCst) == 2);
        assert_eq!(launch.wait(), CL_COMPLETE);
    }
}

#[test]
fn a_kernel_follows_pointers_that_the_host_stored_in_either_grain() {
    let source = "typedef struct node { global struct node *next; long value; } node;
        kernel void k(global node *first) { for (global node *n = first->next; n; n = n->next) first->value += n->value; }";
    let context = Context::new();
    let (queue, kernel) = (context.queue.raw, context.build(source, "-cl-std=CL3.0").kernel("k"));
    for grain in [0, CL_MEM_SVM_FINE_GRAIN_BUFFER, CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS] {
        let nodes = [(); 3].map(|()| cl!(clSVMAlloc(context.raw, CL_MEM_READ_WRITE | grain, 16, 0)));
        let mapped = |node: *mut c_void, visit: &dyn Fn(&mut [usize; 2])| {
            enqueue!(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, node, 16)).unwrap();
            // SAFETY: the node has this size, and no command is using it.
            visit(unsafe { &mut *node.cast() });
            enqueue!(clEnqueueSVMUnmap(queue, node)).unwrap().wait();
        };
        for (index, next) in [nodes[1], nodes[2], null_mut()].into_iter().enumerate() {
            mapped(nodes[index], &|node| *node = [next as usize, 1 << index]);
        }
        check(cl!(clSetKernelArgSVMPointer(kernel.raw, 0, nodes[0])));
        check(cl!(clSetKernelExecInfo(kernel.raw, CL_KERNEL_EXEC_INFO_SVM_PTRS, 24, address(&nodes))));
        kernel.run(1, []);
        mapped(nodes[0], &|node| assert_eq!(node[1], 7));
        nodes.into_iter().for_each(|node| cl!(clSVMFree(context.raw, node)));
    }
}

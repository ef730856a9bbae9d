//! Unified shared memory, and the queries of sub-group sizes that SYCL asks with it.

use std::ptr::{null, null_mut};

use cl_sys::*;
use opencl_sys as ext;

use super::*;
use crate::client::extensions::*;
use crate::client::*;

const KINDS: [u32; 3] = [ext::CL_MEM_TYPE_HOST_INTEL, ext::CL_MEM_TYPE_DEVICE_INTEL, ext::CL_MEM_TYPE_SHARED_INTEL];

fn allocate(context: &Context, kind: u32, list: &[u64], size: usize, align: u32) -> Result<*mut c_void, cl_int> {
    let list = [list, &[0]].concat();
    create(|code| match kind {
        ext::CL_MEM_TYPE_HOST_INTEL => cl!(clHostMemAllocINTEL(context.raw, list.as_ptr(), size, align, code)),
        ext::CL_MEM_TYPE_DEVICE_INTEL => {
            cl!(clDeviceMemAllocINTEL(context.raw, device(), list.as_ptr(), size, align, code))
        }
        _ => cl!(clSharedMemAllocINTEL(context.raw, device(), list.as_ptr(), size, align, code)),
    })
}

fn described<T: Plain>(context: &Context, pointer: *mut c_void, name: u32) -> T {
    info!(query, clGetMemAllocInfoINTEL(context.raw, pointer, name))
}

fn command_type(event: Result<Event, cl_int>) -> u32 {
    let event = event.unwrap();
    info!(query, clGetEventInfo(event.raw, CL_EVENT_COMMAND_TYPE))
}

#[test]
fn commands_and_kernels_reach_each_kind() {
    let context = Context::new();
    let (queue, kernel) = (context.queue.raw, context.build(INCREMENT, "").kernel("k"));
    for kind in KINDS {
        let (memory, mut contents) = (allocate(&context, kind, &[], 32, 4096).unwrap(), [0; 8]);
        assert!((memory as usize).is_multiple_of(4096));
        let fill = enqueue!(clEnqueueMemFillINTEL(queue, memory, address(&5), 4, 32));
        let set = enqueue!(clEnqueueMemsetINTEL(queue, memory, 0x1ff, 4));
        let migration = enqueue!(clEnqueueMigrateMemINTEL(queue, memory, 32, 0));
        let advice = enqueue!(clEnqueueMemAdviseINTEL(queue, memory, 32, 0));
        check(cl!(clSetKernelArgMemPointerINTEL(kernel.raw, 0, memory.wrapping_byte_add(16))));
        kernel.run(3, []);
        let copy = enqueue!(clEnqueueMemcpyINTEL(queue, CL_TRUE, room(&mut contents), memory, 32));
        assert_eq!(contents, [-1, 5, 5, 5, 6, 6, 6, 5]);
        assert_eq!([fill, set, copy, migration, advice].map(command_type), [0x4204, 0x4204, 0x4205, 0x4206, 0x4207]);
        check(cl!(clMemFreeINTEL(context.raw, memory)));
    }
}

#[test]
fn any_address_in_an_allocation_describes_it_until_it_is_freed() {
    let (context, flags) = (Context::new(), [ext::CL_MEM_ALLOC_FLAGS_INTEL, ext::CL_MEM_ALLOC_WRITE_COMBINED_INTEL]);
    let describe = |pointer| -> (u32, *mut c_void, usize, cl_device_id, u64) {
        (
            described(&context, pointer, ext::CL_MEM_ALLOC_TYPE_INTEL),
            described(&context, pointer, ext::CL_MEM_ALLOC_BASE_PTR_INTEL),
            described(&context, pointer, ext::CL_MEM_ALLOC_SIZE_INTEL),
            described(&context, pointer, ext::CL_MEM_ALLOC_DEVICE_INTEL),
            described(&context, pointer, ext::CL_MEM_ALLOC_FLAGS_INTEL as u32),
        )
    };
    let unknown = (ext::CL_MEM_TYPE_UNKNOWN_INTEL, null_mut(), 0, null_mut(), 0);
    for (kind, owner) in KINDS.into_iter().zip([null_mut(), device(), device()]) {
        let memory = allocate(&context, kind, &flags, 100, 0).unwrap();
        assert_eq!(describe(memory.wrapping_byte_add(99)), (kind, memory, 100, owner, flags[1]));
        assert_eq!(describe(memory.wrapping_byte_add(100)), unknown);
        check(cl!(clMemBlockingFreeINTEL(context.raw, memory)));
        assert_eq!(describe(memory), unknown);
    }
    let svm = cl!(clSVMAlloc(context.raw, CL_MEM_READ_WRITE, 32, 0));
    assert_eq!((describe(svm), cl!(clMemFreeINTEL(context.raw, svm))), (unknown, CL_INVALID_VALUE));
}

#[test]
fn wrong_use_gets_its_code() {
    const FLAGS: u64 = ext::CL_MEM_ALLOC_FLAGS_INTEL;
    let context = Context::new();
    for kind in KINDS {
        let refusal = |list: &[u64], size, align| allocate(&context, kind, list, size, align).err();
        assert_eq!([refusal(&[], 0, 0), refusal(&[], usize::MAX, 0)], [Some(CL_INVALID_BUFFER_SIZE); 2]);
        assert_eq!([refusal(&[], 8, 3), refusal(&[], 8, 1 << 30)], [Some(CL_INVALID_VALUE); 2]);
        for list in [&[1, 0][..], &[FLAGS, 8], &[FLAGS, 6], &[FLAGS, 0, FLAGS, 0]] {
            assert_eq!(refusal(list, 8, 0), Some(CL_INVALID_PROPERTY));
        }
        assert_eq!(refusal(&[FLAGS, 2], 8, 0), (kind != KINDS[2]).then_some(CL_INVALID_PROPERTY));
    }
    let without_device = create(|code| cl!(clDeviceMemAllocINTEL(context.raw, null_mut(), null(), 8, 0, code)));
    assert_eq!(without_device, Err(CL_INVALID_DEVICE));
    assert_eq!(create(|code| cl!(clHostMemAllocINTEL(null_mut(), null(), 8, 0, code))), Err(CL_INVALID_CONTEXT));

    let (queue, memory) = (context.queue.raw, allocate(&context, KINDS[1], &[], 32, 0).unwrap());
    let inside = memory.wrapping_byte_add(2);
    let refused = [
        enqueue!(clEnqueueMemFillINTEL(queue, inside, address(&5), 4, 4)),
        enqueue!(clEnqueueMemFillINTEL(queue, memory, address(&5), 3, 6)),
        enqueue!(clEnqueueMemFillINTEL(queue, memory, address(&5), 4, 6)),
        enqueue!(clEnqueueMemFillINTEL(queue, memory, null_mut(), 4, 4)),
        enqueue!(clEnqueueMemsetINTEL(queue, inside, 0, 31)),
        enqueue!(clEnqueueMemcpyINTEL(queue, CL_TRUE, null_mut(), memory, 4)),
        enqueue!(clEnqueueMigrateMemINTEL(queue, memory, 4, 4)),
        enqueue!(clEnqueueMemAdviseINTEL(queue, memory, 33, 0)),
    ];
    assert_eq!(refused.map(Result::err), [Some(CL_INVALID_VALUE); 8]);
    assert_eq!(enqueue!(clEnqueueMemcpyINTEL(queue, CL_TRUE, inside, memory, 4)).err(), Some(CL_MEM_COPY_OVERLAP));
    let frees = [inside, null_mut(), memory, memory].map(|pointer| cl!(clMemFreeINTEL(context.raw, pointer)));
    assert_eq!(frees, [CL_INVALID_VALUE, CL_SUCCESS, CL_SUCCESS, CL_INVALID_VALUE]);
    let kernel = context.build("kernel void k(int n) {}", "").kernel("k");
    let sets = [0, 1].map(|index| cl!(clSetKernelArgMemPointerINTEL(kernel.raw, index, null_mut())));
    assert_eq!(sets, [CL_INVALID_ARG_VALUE, CL_INVALID_ARG_INDEX]);
}

#[test]
fn a_blocking_free_waits_for_the_commands_that_may_use_it_and_for_no_others() {
    let context = Context::new();
    let kernel =
        context.build("kernel void k(global int *p, ulong other) { *(global int *)other = 1; }", "").kernel("k");
    let (queue, never) = (context.new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE), context.user_event());
    let unrelated = allocate(&context, KINDS[2], &[], 4, 0).unwrap();
    let held_back = enqueue!(clEnqueueMemsetINTEL(queue.raw, unrelated, 0, 4), after[&never]).unwrap();
    for way in ["fill", "argument", "list", "kind"] {
        let (memory, gate) = (allocate(&context, KINDS[1], &[], 4, 0).unwrap(), context.user_event());
        let (list, is_on) = ([if way == "list" { memory } else { null_mut() }], u32::from(way == "kind"));
        check(cl!(clSetKernelArgMemPointerINTEL(kernel.raw, 0, if way == "argument" { memory } else { null_mut() })));
        check(kernel.set(1, &scalar(memory)));
        check(cl!(clSetKernelExecInfo(kernel.raw, ext::CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL, 8, address(&list))));
        check(cl!(clSetKernelExecInfo(
            kernel.raw,
            ext::CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL,
            4,
            address(&is_on)
        )));
        let user = match way {
            "fill" => enqueue!(clEnqueueMemsetINTEL(queue.raw, memory, 0, 4), after[&gate]),
            _ => kernel.enqueue(&queue, 1, &[&gate]),
        };
        std::thread::scope(|scope| {
            scope.spawn(|| {
                std::thread::sleep(Duration::from_millis(30));
                gate.set(CL_COMPLETE);
            });
            check(cl!(clMemBlockingFreeINTEL(context.raw, memory)));
            assert_eq!(user.unwrap().status(), CL_COMPLETE, "{way}");
        });
    }
    never.set(CL_COMPLETE);
    assert_eq!(held_back.wait(), CL_COMPLETE);
}

#[test]
fn each_listed_size_of_sub_groups_can_be_required() {
    let context = Context::new();
    let sizes: Vec<usize> = info!(query_list, clGetDeviceInfo(device(), ext::CL_DEVICE_SUB_GROUP_SIZES_INTEL));
    assert_eq!(sizes, [4, 8, 16, 32, 64]);
    for required in sizes.into_iter().chain([0]) {
        let attribute = if required > 0 {
            format!("__attribute__((intel_reqd_sub_group_size({required})))")
        } else {
            String::new()
        };
        let source =
            format!("{attribute} kernel void k(global ulong *o) {{ o[get_global_id(0)] = get_max_sub_group_size(); }}");
        let (kernel, mut seen) = (context.build(source, "-cl-std=CL3.0").kernel("k"), [0usize; 64]);
        kernel.run(Range::new([64]).local([64]), [output(&mut seen)]);
        let name = ext::CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL;
        let told: usize = info!(query, clGetKernelSubGroupInfo(kernel.raw, device(), name, 0, null()));
        assert_eq!((told, seen[0]), (required, if required > 0 { required } else { 32 }));
    }
}

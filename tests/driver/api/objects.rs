//! The platform, devices, contexts and handles.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Mutex;

use cl_sys::*;

use super::*;
use crate::client::*;

#[test]
fn the_loader_finds_one_cpu() {
    assert_eq!(info!(query_text, clGetPlatformInfo(platform(), CL_PLATFORM_NAME)), "CraneCL");
    assert_eq!(info!(query_text, clGetDeviceInfo(device(), CL_DEVICE_VENDOR)), "CraneCL");
    for (kind, code) in [
        (CL_DEVICE_TYPE_CPU, CL_SUCCESS),
        (CL_DEVICE_TYPE_DEFAULT, CL_SUCCESS),
        (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_CPU, CL_SUCCESS),
        (CL_DEVICE_TYPE_GPU, CL_DEVICE_NOT_FOUND),
        (0, CL_INVALID_DEVICE_TYPE),
    ] {
        let mut count = 9;
        assert_eq!(cl!(clGetDeviceIDs(platform(), kind, 0, null_mut(), &mut count)), code);
        assert_eq!(count, u32::from(code == CL_SUCCESS));
    }
}

#[test]
fn clinfo_has_no_failed_query() {
    let output = command("clinfo").output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && text.contains("CraneCL CPU"), "{text}");
    assert!(!text.contains(": error") && !text.contains("size mismatch"), "{text}");
}

#[test]
fn a_query_writes_nothing_into_too_little_room() {
    let mut name = [7u8; 4];
    assert_eq!(cl!(clGetDeviceInfo(device(), CL_DEVICE_NAME, 4, room(&mut name), null_mut())), CL_INVALID_VALUE);
    assert_eq!(name, [7; 4]);
    assert_eq!(cl!(clGetDeviceInfo(device(), 0x4000, 4, room(&mut name), null_mut())), CL_INVALID_VALUE);
}

#[test]
fn garbage_mistyped_and_stale_handles_are_refused_by_name() {
    stdout_of(&[], || {
        let context = Context::new();
        let (live, stale) = (context.buffer(&[0]), context.buffer(&[0]).raw);
        let inside = live.raw.wrapping_byte_add(8);
        for bad in [null_mut(), 0xdead_beef as *mut c_void, inside, context.raw, stale] {
            let copy = enqueue!(clEnqueueCopyBuffer(context.queue.raw, live.raw, bad, 0, 0, 4));
            assert_eq!(copy.err(), Some(CL_INVALID_MEM_OBJECT));
            assert_eq!(context.messages(), "clEnqueueCopyBuffer: dst_buffer is not a valid memory object");
            assert_eq!(
                cl!(clEnqueueMarkerWithWaitList(context.queue.raw, 1, &bad, null_mut())),
                CL_INVALID_EVENT_WAIT_LIST
            );
            assert!(context.messages().contains("event_wait_list[0]"));
        }
        assert_eq!(cl!(clReleaseMemObject(stale)), CL_INVALID_MEM_OBJECT);
    });
}

#[test]
fn an_object_of_another_context_is_refused() {
    let (context, other) = (Context::new(), Context::new());
    let (own, foreign, event) = (context.buffer(&[0]), other.buffer(&[0]), other.user_event());
    let queue = context.queue.raw;
    assert_eq!(enqueue!(clEnqueueCopyBuffer(queue, own.raw, foreign.raw, 0, 0, 4)).err(), Some(CL_INVALID_CONTEXT));
    assert_eq!(enqueue!(clEnqueueMarkerWithWaitList(queue), after[&event]).err(), Some(CL_INVALID_CONTEXT));
}

#[test]
fn a_parent_outlives_its_last_release_and_can_be_retained_again() {
    let context = Context::new();
    let parent = context.buffer(&[5; 64]);
    let (raw, region) = (parent.raw, [128usize, 8]);
    let child = create(|code| cl!(clCreateSubBuffer(raw, 0, CL_BUFFER_CREATE_TYPE_REGION, address(&region), code)));
    let child = context.adopt_memory(child.unwrap());
    drop(parent);
    assert_eq!(cl!(clReleaseMemObject(raw)), CL_INVALID_MEM_OBJECT, "the child's reference is not the host's");
    assert_eq!(child.info::<cl_mem>(CL_MEM_ASSOCIATED_MEMOBJECT), raw);
    check(cl!(clRetainMemObject(raw)));
    drop(child);
    assert_eq!(context.adopt_memory(raw).read::<i32>(), [5; 64]);
}

#[test]
fn destructors_run_in_reverse_once_no_command_needs_the_object() {
    static CALLS: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    extern "C" fn note(_: cl_mem, number: *mut c_void) {
        CALLS.lock().unwrap().push(number as usize);
    }
    let context = Context::new();
    let (buffer, gate) = (context.buffer(&[0; 4]), context.user_event());
    for number in [1usize, 2] {
        check(cl!(clSetMemObjectDestructorCallback(buffer.raw, Some(note), number as *mut c_void)));
    }
    let copy = enqueue!(clEnqueueCopyBuffer(context.queue.raw, buffer.raw, buffer.raw, 0, 8, 8), after[&gate]).unwrap();
    drop(buffer);
    assert!(CALLS.lock().unwrap().is_empty());
    gate.set(CL_COMPLETE);
    copy.wait();
    assert_eq!(*CALLS.lock().unwrap(), [2, 1]);
}

#[test]
fn a_device_splits_into_sub_devices_that_run_kernels() {
    stdout_of(&[("CRANECL_THREADS", "5")], || {
        let split = |properties: &[isize]| {
            let (mut parts, mut count) = ([null_mut(); 5], 0);
            let code = cl!(clCreateSubDevices(device(), properties.as_ptr(), 5, parts.as_mut_ptr(), &mut count));
            (code, parts[..count as usize].iter().map(|&part| Object::new(part, clReleaseDevice)).collect::<Vec<_>>())
        };
        let units = |part: &Object| -> u32 { info!(query, clGetDeviceInfo(part.raw, CL_DEVICE_MAX_COMPUTE_UNITS)) };
        let (equally, by_counts) = (CL_DEVICE_PARTITION_EQUALLY as isize, CL_DEVICE_PARTITION_BY_COUNTS as isize);
        assert_eq!(split(&[equally, 2, 0]).1.iter().map(units).collect::<Vec<_>>(), [2, 2]);
        assert_eq!(split(&[equally, 5, 0]).0, CL_DEVICE_PARTITION_FAILED);
        assert_eq!(split(&[by_counts, 3, 3, 0, 0]).0, CL_INVALID_DEVICE_PARTITION_COUNT);
        assert_eq!(split(&[by_counts, -1, 2, 0, 0]).0, CL_INVALID_DEVICE_PARTITION_COUNT);
        let (_, parts) = split(&[by_counts, 1, 3, 0, 0]);
        assert_eq!(parts.iter().map(units).collect::<Vec<_>>(), [1, 3]);

        let context = Context::new();
        let queue = create(|code| cl!(clCreateCommandQueue(context.raw, parts[1].raw, 0, code))).unwrap();
        let (kernel, buffer) = (context.build(INCREMENT, "").kernel("k"), context.buffer(&vec![0; 1 << 18]));
        check(kernel.set(0, &object(&buffer)));
        kernel.enqueue(&Object::new(queue, clReleaseCommandQueue), 1 << 18, &[]).unwrap().wait();
        assert_eq!(buffer.read::<i32>(), vec![1; 1 << 18]);
    });
}

#[test]
fn a_missing_destructor_is_refused_in_the_name_of_its_call() {
    let context = Context::new();
    let buffer = context.buffer(&[0]);
    assert_eq!(cl!(clSetMemObjectDestructorCallback(buffer.raw, None, null_mut())), CL_INVALID_VALUE);
    assert_eq!(context.messages(), "clSetMemObjectDestructorCallback: pfn_notify is NULL");
}

//! The calls of the host that a card refuses, and what it reports.

use std::ptr::{null, null_mut};

use super::hosts::buffer;
use super::*;
use crate::toolchain::clang_spirv;

fn number<T: Plain>(name: u32) -> T {
    info!(query, clGetDeviceInfo(device(), name))
}

fn code(made: Result<*mut c_void, cl_int>) -> cl_int {
    made.err().unwrap_or(CL_SUCCESS)
}

/// Of bytes, in two rows.
fn plane(context: &Context, width: usize, parent: cl_mem) -> cl_int {
    let format = cl_image_format { image_channel_order: CL_R, image_channel_data_type: CL_UNORM_INT8 };
    let desc = cl_image_desc {
        image_type: CL_MEM_OBJECT_IMAGE2D,
        image_width: width,
        image_height: 2,
        image_depth: 0,
        image_array_size: 0,
        image_row_pitch: 0,
        image_slice_pitch: 0,
        num_mip_levels: 0,
        num_samples: 0,
        buffer: parent,
    };
    code(create(|error| cl!(clCreateImage(context.raw, 0, &format, &desc, null_mut(), error))))
}

/// Prints what the calls give whose outcome depends on the card, and checks each against the device's reports.
fn try_interface() {
    let (context, mut own) = (Context::new(), [0; 16]);
    let whole = buffer(&context, 0, 4096, null_mut()).unwrap();
    let part = |origin: usize| {
        let mut region = [origin, 128];
        code(create(|error| {
            cl!(clCreateSubBuffer(whole.raw, 0, CL_BUFFER_CREATE_TYPE_REGION, room(&mut region), error))
        }))
    };
    let alignment = number::<u32>(CL_DEVICE_MEM_BASE_ADDR_ALIGN) as usize / 8;
    assert_eq!([part(alignment), part(alignment / 2)], [CL_SUCCESS, CL_MISALIGNED_SUB_BUFFER_OFFSET]);
    let widest = number::<usize>(CL_DEVICE_IMAGE2D_MAX_WIDTH);
    assert_eq!([widest, widest + 1].map(|width| plane(&context, width, null_mut())), [0, CL_INVALID_IMAGE_SIZE]);

    let spirv = context.spirv(&clang_spirv("kernel void k() {}", "")).err().unwrap_or(CL_SUCCESS);
    let planes = [256, 3].map(|width| plane(&context, width, whole.raw));
    let extensions = info!(query_text, clGetDeviceInfo(device(), CL_DEVICE_EXTENSIONS));
    let is_listed = ["cl_khr_il_program", "cl_khr_image2d_from_buffer"].map(|name| extensions.contains(name));
    assert_eq!(is_listed, [spirv == CL_SUCCESS, planes[0] == CL_SUCCESS]);
    let function = cl!(clGetExtensionFunctionAddressForPlatform(platform(), c"clCreateProgramWithILKHR".as_ptr()));
    assert_eq!(!function.is_null(), is_listed[0]);

    let kernel = context.build("kernel void k(global int *p) { p[-1] = 1; }", "").kernel("k");
    let launch_with = |pointer: *mut c_void| {
        check(cl!(clSetKernelArgSVMPointer(kernel.raw, 0, pointer.wrapping_byte_add(64))));
        kernel.enqueue(&context.queue, 1, &[]).map_or_else(|code| code, |event| event.wait())
    };
    assert_eq!(launch_with(cl!(clSVMAlloc(context.raw, 0, 64, 0))), CL_SUCCESS);
    let system = [
        launch_with(room(&mut own)),
        cl!(clSetKernelExecInfo(kernel.raw, CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM, 4, room(&mut 1))),
        cl!(clEnqueueSVMUnmap(context.queue.raw, room(&mut own), 0, null(), null_mut())),
    ];
    let is_fine = !cl!(clSVMAlloc(context.raw, CL_MEM_SVM_FINE_GRAIN_BUFFER, 64, 0)).is_null();
    let unordered = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    let queue = code(create(|error| cl!(clCreateCommandQueue(context.raw, device(), unordered, error))));
    assert_eq!(number::<u64>(CL_DEVICE_QUEUE_PROPERTIES) & unordered != 0, queue == CL_SUCCESS);
    println!("{alignment} {widest} {spirv} {planes:?} {system:?} {is_fine} {queue}");
}

const ON_CARD: &str = "512 32768 -59 [-59, -59] [-52, -59, -30] false 0\n";

/// A part of what clinfo has said of the card.
const DUMP: &str = r#"{ "devices" : [ { "online" : [ {
"CL_DEVICE_VENDOR" : "NVIDIA Corporation", "CL_DEVICE_VENDOR_ID" : 4318, "CL_DEVICE_VERSION" : "OpenCL 3.0 CUDA",
"CL_DEVICE_MEM_BASE_ADDR_ALIGN" : 4096, "CL_DEVICE_IMAGE_SUPPORT" : true, "CL_DEVICE_IMAGE2D_MAX_WIDTH" : 32768,
"CL_DEVICE_SVM_CAPABILITIES" : { "raw" : 1, "capabilities" : [ "CL_DEVICE_SVM_COARSE_GRAIN_BUFFER" ] },
"CL_DEVICE_IMAGE_PITCH_ALIGNMENT" : 0, "CL_DEVICE_IL_VERSION" : "", "CL_DEVICE_GLOBAL_MEM_SIZE" : 1073741824,
"CL_DEVICE_QUEUE_ON_HOST_PROPERTIES" : { "raw" : 3 }, "CL_DEVICE_MAX_CLOCK_FREQUENCY" : 1234,
"CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV" : 8, "CL_DEVICE_MAX_SAMPLERS" : "<error -30>" } ] } ] }"#;

#[test]
fn what_a_profile_rules_out_fails_with_the_code_of_the_card() {
    let host = host(try_interface);
    let under = |profile: &str| host.run(&["--as", profile]).passes().stdout;
    let from = |text: &str| under(file_with(text).path().to_str().unwrap());
    assert_eq!([under("nvidia"), from(DUMP)], [ON_CARD; 2]);
    assert_eq!(under("amd"), "256 16384 -59 [0, -39] [-52, -59, -30] true -35\n");
    assert_eq!(under("gpu"), "512 16384 0 [0, -39] [-52, -59, -30] false 0\n");
    let unified =
        "svm = ['coarse-grain-buffer', 'fine-grain-system']\nimage_pitch_alignment = 1\nimage_2d_size = [70000, 2]";
    assert_eq!(from(unified), "512 70000 0 [0, 0] [0, 0, 0] false 0\n");
}

fn print_vendor() {
    let [vendor, extensions] =
        [CL_DEVICE_VENDOR, CL_DEVICE_EXTENSIONS].map(|name| info!(query_text, clGetDeviceInfo(device(), name)));
    print!("{vendor} {:#x} {}", number::<u32>(CL_DEVICE_VENDOR_ID), number::<u32>(CL_DEVICE_MAX_CLOCK_FREQUENCY));
    // The major compute capability, and the width of a wavefront.
    for (extension, name) in [("cl_nv_device_attribute_query", 0x4000), ("cl_amd_device_attribute_query", 0x4043)] {
        let mut answer = 0u32;
        let is_answered = cl!(clGetDeviceInfo(device(), name, 4, room(&mut answer), null_mut())) == CL_SUCCESS;
        assert_eq!(extensions.contains(extension), is_answered);
        print!(" {answer}");
    }
    println!();
}

#[test]
fn the_vendor_is_cranecl_unless_a_profile_names_another() {
    let (host, dump) = (host(print_vendor), file_with(DUMP));
    let from = |text: &str| host.run(&["--as", file_with(text).path().to_str().unwrap()]).passes().stdout;
    assert_eq!(from(DUMP), "CraneCL 0x1c4a7 1234 0 0\n");
    assert_eq!(from("base = 'nvidia'\nvendor = 'Example Graphics'"), "Example Graphics 0x1c4a7 1980 0 0\n");
    assert_eq!(from("base = 'amd'\nvendor_id = 0x1002"), "CraneCL 0x1002 1340 0 64\n");
    let beside = dump.path().file_name().unwrap();
    let named = format!("base = {beside:?}\nvendor = 'NVIDIA Corporation'\nvendor_id = '0x10DE'");
    assert_eq!(from(&named), "NVIDIA Corporation 0x10de 1234 8 0\n");
}

#[test]
fn a_value_that_cannot_hold_is_never_replaced_in_silence() {
    let host = host(|| println!("{}", number::<u64>(CL_DEVICE_LOCAL_MEM_SIZE)));
    let from = |text: &str| host.run(&["--as", file_with(text).path().to_str().unwrap()]);
    assert_eq!(from("local_memory = '1 MiB'").passes().stdout, "1048576\n");
    for (text, warning) in [
        ("\ngroup_size = 8192", "in line 2, `group_size` is 8192, but the device gets only the 4096"),
        ("global_memory = '900 TiB'", "that this machine has"),
        ("sub_group_size = 48", "in line 1, `sub_group_size` is 48"),
        (&DUMP.replace("3.0 CUDA", "2.0 CUDA"), "in line 2, `CL_DEVICE_VERSION` is \"OpenCL 2.0 CUDA\""),
        (&DUMP.replace(": 4096", ": 24"), "in line 3, `CL_DEVICE_MEM_BASE_ADDR_ALIGN` must be"),
    ] {
        from(text).passes().says(warning);
    }
    let circle = file_with("");
    std::fs::write(&circle, format!("base = {:?}", circle.path())).unwrap();
    for (text, complaint) in [
        ("\nbuffer_alignment = 192", "in line 2, `buffer_alignment` must be a power of two"),
        ("private_memory = '2 GiB'", "in line 1, `private_memory` must be at most"),
        ("spirv = 1.7", "in line 1, `spirv` must be one of 1.0"),
        ("unenforced = ['speed']", "in line 1, `unenforced` must be a list with some of \"alignment\""),
        (
            "queries.CL_DEVICE_LOCAL_MEM_SIZE = 1",
            "in line 1, `CL_DEVICE_LOCAL_MEM_SIZE` is no query that only describes",
        ),
        ("base = 'intel'", "in line 1, `base` is \"intel\", but it is none of gpu, nvidia, amd"),
        (&format!("base = {:?}", circle.path()), "lead in a circle"),
    ] {
        let refused = from(text);
        refused.says(complaint);
        assert_eq!(refused.status, 2);
    }
}

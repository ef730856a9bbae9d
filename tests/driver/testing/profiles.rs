//! The device as it stands in for a GPU.

use std::ptr::null_mut;

use cl_sys::*;

use super::hosts::{buffer, map, unmap};
use super::*;
use crate::client::*;
use crate::toolchain::clang_spirv;

fn number<T: Plain>(name: u32) -> T {
    info!(query, clGetDeviceInfo(device(), name))
}

/// Prints the limits, each of which must hold at its value and fail beyond it, and the features that build.
fn explore() {
    let context = Context::new();
    let source =
        "kernel void k(global int *out, local int *scratch, constant int *table) { out[get_global_id(0) / 8192] = 0; }";
    let kernel = context.build(source, "").kernel("k");
    let (group, local_bytes) =
        (number::<usize>(CL_DEVICE_MAX_WORK_GROUP_SIZE), number::<usize>(CL_DEVICE_LOCAL_MEM_SIZE));
    let constant = number::<usize>(CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE);
    let run = |group, local_bytes, constant| {
        kernel.try_run(
            Range::new([group]).local([group]),
            [output(&mut [0]), local(local_bytes), input(&vec![0u8; constant])],
        )
    };
    assert_eq!(run(group, local_bytes, constant), Ok(()));
    assert!(run(group + 1, 4, 4).is_err());
    assert_eq!([run(1, local_bytes + 1, 4), run(1, 4, constant + 1)], [Err(CL_OUT_OF_RESOURCES); 2]);
    // Only OpenCL 3.1 allows a local argument of no bytes.
    let is_recent = info!(query_text, clGetDeviceInfo(device(), CL_DEVICE_VERSION)).starts_with("OpenCL 3.1");
    let code = cl!(clSetKernelArg(kernel.raw, 1, 0, null_mut()));
    assert_eq!(code, if is_recent { CL_SUCCESS } else { CL_INVALID_ARG_SIZE });
    kernel.run(4096, [output(&mut [0]), local(4), input(&[0])]);
    let too_large = number::<usize>(CL_DEVICE_MAX_MEM_ALLOC_SIZE) + 1;
    assert_eq!(buffer(&context, 0, too_large, null_mut()).err(), Some(CL_INVALID_BUFFER_SIZE));
    assert_eq!(number::<cl_device_type>(CL_DEVICE_TYPE), CL_DEVICE_TYPE_GPU);
    assert_eq!(info!(query_text, clGetDeviceInfo(device(), CL_DEVICE_VENDOR)), "CraneCL");

    print!("{group} {local_bytes} {constant}");
    let extensions = info!(query_text, clGetDeviceInfo(device(), CL_DEVICE_EXTENSIONS));
    for (name, parameters, body) in [
        ("cl_khr_fp64", "global double *p", "*p = 1;"),
        ("cl_khr_fp16", "global half2 *p", "*p += *p;"),
        ("cl_khr_int64_base_atomics", "global long *p", "atom_inc(p);"),
        ("cl_khr_depth_images", "image2d_depth_t p", ""),
    ] {
        let builds = |source: String| context.source(source).build("") == CL_SUCCESS;
        let exists = builds(format!("kernel void k({parameters}) {{ {body} }}"));
        assert_eq!(
            [extensions.contains(name), builds(format!("#ifndef {name}\n#error\n#endif"))],
            [exists; 2],
            "{name}"
        );
        print!("{}", if exists { format!(" {}", &name[7..]) } else { String::new() });
    }
    let program = context.source("kernel void k(global int *p) { *p = get_max_sub_group_size(); }");
    if program.build("") == CL_SUCCESS {
        let mut size = [0];
        program.kernel("k").run(1, [output(&mut size)]);
        print!(" sub-groups of {}", size[0]);
    }
    println!();
}

#[test]
fn profiles_report_their_limits_and_enforce_them() {
    let (host, file) = (host(explore), tempfile::NamedTempFile::new().unwrap());
    let under = |profile: &str| host.run(&["--as", profile]);
    assert_eq!(
        under("gpu").passes().stdout,
        "1024 49152 65536 fp64 int64_base_atomics depth_images sub-groups of 32\n"
    );
    assert_eq!(under("mobile").passes().stdout, "256 32768 65536 fp16 depth_images sub-groups of 16\n");
    assert_eq!(under("minimal").passes().stdout, "1 32768 65536\n");
    let from = |text: &[u8]| {
        std::fs::write(&file, text).unwrap();
        under(file.path().to_str().unwrap())
    };
    let own = from(b"group_size = 96\nsub_group_size = 8\nwithout = ['__opencl_c_images', 'cl_khr_fp64']");
    assert_eq!(own.passes().stdout, "96 49152 65536 fp16 int64_base_atomics sub-groups of 8\n");
    for profile in ["mobile", "minimal"] {
        let described = cranecl_run(&["--as", profile]).args(["clinfo", "--json"]).output().unwrap().stdout;
        assert_eq!(from(&described).passes().stdout, under(profile).stdout);
    }
    for (text, complaint) in
        [("group = 1", "unknown field `group`"), ("\ngroup_size = ", "in line 2"), ("{}", "lists no device")]
    {
        let refused = from(text.as_bytes());
        refused.says(complaint);
        assert_eq!(refused.status, 2);
    }
}

#[test]
fn orders_scopes_and_half_need_their_features() {
    const CASES: [(&str, &str); 12] = [
        ("", "atomic_inc((global int *)a); vstore_half(vload_half(0, h), sizeof *h, &h[1]);"),
        ("", "atomic_load_explicit(a, memory_order_relaxed, memory_scope_work_group);"),
        ("", "atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_acq_rel, memory_scope_work_group);"),
        ("order_acq_rel", "atomic_load_explicit(a, memory_order_acquire, memory_scope_work_group);"),
        ("order_seq_cst", "atomic_load_explicit(a, memory_order_seq_cst, memory_scope_work_group);"),
        ("order_seq_cst", "atomic_store(a, 1);"),
        ("scope_device", "work_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_device);"),
        ("scope_all_devices", "atomic_load_explicit(a, memory_order_relaxed, memory_scope_all_svm_devices);"),
        ("scope_device", "atomic_fetch_add_explicit(a, 1, memory_order_relaxed);"),
        ("fp16", "h[0] = 1.0f;"),
        ("fp16", "atomic_init(a, h[0]);"),
        ("fp16", "atomic_init(a, (half)0.5f * 4.0f);"),
    ];
    /// In SPIR-V, a relaxed atomic for the whole device looks like one of OpenCL 1.x, and `half` is a capability.
    const IN_SPIRV: usize = 8;
    let host = host(|| {
        let context = Context::new();
        for (index, (feature, body)) in CASES.into_iter().enumerate() {
            let source = format!("kernel void k(global atomic_int *a, global half *h) {{ {body} }}");
            let spirv = (index < IN_SPIRV).then(|| context.spirv(&clang_spirv(&source, "-cl-std=CL2.0")).unwrap());
            for program in spirv.into_iter().chain([context.source(source.as_str())]) {
                let builds = program.build("-cl-std=CL3.0") == CL_SUCCESS;
                assert_eq!(builds, feature.is_empty(), "{body}\n{}", program.log());
                assert!(builds || program.log().contains(&format!("{feature}, which the device does not have")));
            }
        }
    });
    let (profile, feature) = (tempfile::NamedTempFile::new().unwrap(), |name| format!("__opencl_c_atomic_{name}"));
    let absent = ["order_acq_rel", "order_seq_cst", "scope_device", "scope_all_devices"].map(feature);
    std::fs::write(&profile, format!("without = {:?}", [&absent[..], &["cl_khr_fp16".into()]].concat())).unwrap();
    host.run(&["--as", profile.path().to_str().unwrap()]).passes();
}

#[test]
fn a_gpu_keeps_its_memory_apart() {
    let host = host(|| {
        let (context, mut own) = (Context::new(), [5; 4]);
        let kernel = context.build("kernel void k(global int *p) { p[get_global_id(0)]++; }", "").kernel("k");
        let shared = buffer(&context, CL_MEM_USE_HOST_PTR, 16, room(&mut own)).unwrap();
        kernel.run(4, [object(&shared)]);
        let (before, address) = (std::hint::black_box(&mut own)[1], map(&context, &shared, CL_MAP_READ, 4, 4));
        assert_eq!((address, cl!(*address)), (&raw mut own[1], 6));
        unmap(&context, &shared, address);

        let plain = context.buffer(&[1; 4]);
        for (flags, offset) in [(CL_MAP_WRITE, 0), (CL_MAP_READ, 4)] {
            let address = map(&context, &plain, flags, offset, 4);
            cl!(*address += 1);
            unmap(&context, &plain, address);
        }
        let fresh = buffer(&context, 0, 4, null_mut()).unwrap().read::<f32>()[0];
        println!("{before} {:?} {}", plain.read::<i32>(), fresh.is_nan());
    });
    assert_eq!(host.run(&["--as", "gpu"]).passes().stdout, "5 [2, 1, 1, 1] true\n");
    assert!(host.run(&[]).passes().stdout.starts_with("6 [2, 2, 1, 1]"));
}

#[test]
fn several_devices_share_a_context() {
    let host = host(|| {
        let (mut devices, mut count) = ([null_mut(); 4], 0);
        check(cl!(clGetDeviceIDs(platform(), CL_DEVICE_TYPE_GPU, 4, devices.as_mut_ptr(), &mut count)));
        assert_eq!((count, devices[..3].iter().collect::<BTreeSet<_>>().len()), (3, 3));
        assert_eq!(cl!(clGetDeviceIDs(platform(), CL_DEVICE_TYPE_CPU, 0, null_mut(), &mut count)), CL_DEVICE_NOT_FOUND);
        let context =
            create(|error| cl!(clCreateContext(std::ptr::null(), 2, devices.as_ptr(), None, null_mut(), error)))
                .unwrap();
        let queues = devices.map(|device| create(|error| cl!(clCreateCommandQueue(context, device, 0, error))).err());
        assert_eq!(queues[..3], [None, None, Some(CL_INVALID_DEVICE)]);
    });
    host.run(&["--as", "gpu", "--devices", "3"]).passes();
}

#[test]
fn optional_builtins_come_and_go_with_their_macros_and_queries() {
    const CASES: [(&str, &str); 10] = [
        ("cl_khr_subgroups", "sub_group_barrier(0);"),
        ("cl_khr_subgroup_ballot", "sub_group_ballot(1);"),
        ("cl_intel_subgroups", "intel_sub_group_shuffle(1, 0);"),
        ("cl_intel_subgroups_short", "intel_sub_group_shuffle((short)1, 0);"),
        ("cl_intel_subgroup_local_block_io", "intel_sub_group_block_read((local uint *)l);"),
        ("cl_khr_work_group_uniform_arithmetic", "work_group_reduce_xor(1);"),
        ("__opencl_c_kernel_clock_scope_sub_group", "clock_read_sub_group();"),
        ("__opencl_c_ext_fp32_global_atomic_add", "atomic_fetch_sub_explicit(g, 1, 0, memory_scope_work_group);"),
        ("__opencl_c_ext_fp32_local_atomic_min_max", "atomic_fetch_min_explicit(l, 1, 0, memory_scope_work_group);"),
        ("__opencl_c_ext_fp16_global_atomic_load_store", "atomic_load((global atomic_half *)g);"),
    ];
    let host = host(|| {
        let context = Context::new();
        for (name, call) in CASES {
            let builds = |source: String| context.source(source).build("-cl-std=CL3.0") == CL_SUCCESS;
            let pragma = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable";
            let exists =
                builds(format!("{pragma}\nkernel void k(global atomic_float *g, local atomic_float *l) {{ {call} }}"));
            assert!(!builds(format!("#ifndef {name}\n#error\n#endif")) || exists, "{name}");
            print!("{}", u8::from(exists));
        }
        // Independent progress, the clocks, and the atomics on `float`, `double` and `half`.
        for (name, size) in [(0x105d, 4), (0x1076, 8), (0x4231, 8), (0x4232, 8), (0x4233, 8)] {
            let mut bits = 0_u64;
            let code = cl!(clGetDeviceInfo(device(), name, size, (&raw mut bits).cast(), null_mut()));
            print!(" {}", if code == CL_SUCCESS { format!("{bits:x}") } else { "-".into() });
        }
    });
    assert_eq!(host.run(&[]).passes().stdout, "1111111111 1 7 70007 70007 70007");
    let file = tempfile::NamedTempFile::new().unwrap();
    for (profile, expected) in [
        ("gpu", "1100010110 1 - 70007 70007 0"),
        ("nvidia", "0000000000 0 - - - -"),
        ("amd", "1000000000 1 - - - -"),
        ("mobile", "1100010111 1 - 70007 0 70007"),
        ("without = ['__opencl_c_subgroups', 'cl_ext_float_atomics']", "0000010000 0 3 - - -"),
        (
            "without = ['cl_intel_subgroups_short', '__opencl_c_ext_fp32_global_atomic_add']",
            "1110111011 1 7 70005 70007 70007",
        ),
        ("only = ['cl_intel_subgroups', 'cl_ext_float_atomics', 'cl_khr_kernel_clock']", "1010001110 0 7 70007 0 0"),
    ] {
        std::fs::write(&file, profile).unwrap();
        let name = if profile.contains('=') { file.path().to_str().unwrap() } else { profile };
        assert_eq!(host.run(&["--as", name]).passes().stdout, expected, "{profile}");
    }
}

#[test]
fn without_removes_an_extension_of_the_api_and_those_that_need_it() {
    let host = host(|| {
        let extensions = info!(query_text, clGetDeviceInfo(device(), CL_DEVICE_EXTENSIONS));
        for name in ["cl_khr_command_buffer", "cl_khr_command_buffer_mutable_dispatch", "cl_khr_semaphore"] {
            print!("{}", u8::from(extensions.split(' ').any(|listed| listed == name)));
        }
    });
    assert_eq!(host.run_on_file(&["--as"], "without = ['cl_khr_command_buffer']").passes().stdout, "001");
    let misplaced = host.run_on_file(&["--as"], "only = ['cl_khr_semaphore']").passes();
    misplaced.says("which belongs in `api_extensions`");
}

#[test]
fn intel_s_extension_brings_sub_groups_to_the_first_version() {
    let host = host(|| {
        let program = Context::new().source("kernel void k(global int *p) { *p = get_sub_group_id(); }");
        print!("{}", program.build("-cl-std=CL1.2") == CL_SUCCESS);
    });
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "only = ['cl_intel_subgroups']").unwrap();
    let builds = ["gpu", file.path().to_str().unwrap()].map(|profile| host.run(&["--as", profile]).passes().stdout);
    assert_eq!(builds, ["false", "true"]);
}

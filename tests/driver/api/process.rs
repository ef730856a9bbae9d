//! The driver as a guest in somebody else's process.

use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Output};

use cl_sys::*;

use super::*;
use crate::client::*;

/// The exponent of a distance that leads out of every mapping. AArch64 ignores the top byte of an address.
const FAR: u32 = if cfg!(target_arch = "aarch64") { 50 } else { 58 };

#[test]
fn a_c_program_keeps_its_modes_signals_and_exit_status() {
    let folder = tempfile::tempdir().unwrap();
    let (source, host) = (concat!(env!("CARGO_MANIFEST_DIR"), "/tests/driver/api/host.c"), folder.path().join("host"));
    let compiler = Command::new("cc").args(["-Wall", "-Werror", source, "-lOpenCL", "-lm", "-o"]).arg(&host).status();
    assert!(compiler.unwrap().success());
    let run = |deed, threads| -> Output {
        command(&host).arg(deed).env("CRANECL_THREADS", threads).current_dir(&folder).output().unwrap()
    };
    for (deed, code, signal) in [
        ("round-upward", Some(0), None),
        ("fork", Some(0), None),
        ("exit-with-work", Some(0), None),
        ("work-after-main", Some(0), None),
        ("handle-own-fault", Some(42), None),
        ("fault", None, Some(libc::SIGSEGV)),
    ] {
        let Output { status, stdout, stderr } = run(deed, "2");
        let printed = [stdout, stderr].concat();
        let is_from_host = |line: &&str| !line.starts_with("qemu: uncaught target signal");
        let printed: String = String::from_utf8_lossy(&printed).split_inclusive('\n').filter(is_from_host).collect();
        assert_eq!((status.code(), status.signal(), printed.as_str()), (code, signal, ""), "{deed}");
    }
    let Output { status, stderr, .. } = run("compute", "many");
    assert!(status.success() && stderr.starts_with(b"CraneCL: CRANECL_THREADS is \"many\""));
}

#[test]
fn a_fault_fails_its_command_and_names_the_line() {
    let source = "kernel void scatter(global int *p, ulong distance) {
        size_t i = get_global_id(0);
        *(global int *)((ulong)(p + i) + (i == get_global_size(0) - 1) * distance) = 1;
    }";
    let context = Context::new();
    let kernel = context.build(source, "").kernel("scatter");
    // For an address that x86 cannot have, qemu tells an Arm program that it was null.
    let astray: i64 = if cfg!(target_arch = "aarch64") { -1 << 44 } else { 1 << FAR };
    for items in [4, 1 << 18] {
        let mut values = vec![0; items];
        assert_eq!(kernel.try_run(items, [scalar(0usize), scalar(0u64)]), Err(CL_OUT_OF_RESOURCES));
        let message = context.messages();
        assert!(message.contains(":3:") && message.contains("the kernel 'scatter'"), "{message}");
        assert_eq!(kernel.try_run(items, [output(&mut values), scalar(astray)]), Err(CL_OUT_OF_RESOURCES));
        assert!(context.messages().contains("invalid address"));
        kernel.run(items, [output(&mut values), scalar(0u64)]);
        assert!(values == vec![1; items]);
    }
}

#[test]
fn a_constant_index_far_outside_a_buffer_faults() {
    let context = Context::new();
    for index in ["(1ul << FAR) + p[i]", "i - (1l << FAR)", "i | 1ul << FAR"] {
        let source = format!("kernel void k(global uint *p) {{ size_t i = get_global_id(0); p[{index}] = 1; }}");
        let kernel = context.build(source, &format!("-DFAR={FAR}")).kernel("k");
        for items in [4, 1 << 18] {
            assert_eq!(kernel.try_run(items, [output(&mut vec![0u32; items])]), Err(CL_OUT_OF_RESOURCES), "{index}");
        }
    }
}

#[test]
fn a_fault_names_its_work_items() {
    let culprit = [1117, 42];
    let source = |before| {
        format!(
            "kernel void k(global int *nowhere) {{
                {before};
                if (get_global_id(0) == {} && get_global_id(1) == {}) *nowhere = 1;
            }}",
            culprit[0], culprit[1]
        )
    };
    for before in ["", "barrier(CLK_GLOBAL_MEM_FENCE)", "sub_group_barrier(CLK_GLOBAL_MEM_FENCE)"] {
        for local in [[1, 1], [20, 5], [200, 2]] {
            let context = Context::new();
            let kernel = context.build(source(before), "-cl-std=CL3.0").kernel("k");
            let range = Range::new([600, 50]).offset([1000, 3]).local(local);
            assert_eq!(kernel.try_run(range, [scalar(0usize)]), Err(CL_OUT_OF_RESOURCES));
            let message = context.messages();
            let named = message.split_once("work-item").unwrap().1.split(|c: char| !c.is_ascii_digit());
            let ids: Vec<usize> = named.filter_map(|number| number.parse().ok()).collect();
            let [across, down] = [0, 1].map(|axis| ids[axis]..=ids[ids.len() - 2 + axis]);
            assert!(across.contains(&culprit[0]) && down.contains(&culprit[1]), "{message}");
            assert!(across.count() * down.count() <= 400, "{message}");
        }
    }
}

#[test]
fn what_a_kernel_printed_before_its_fault_appears() {
    let printed = stdout_of(&[], || {
        let kernel =
            Context::new().build(r#"kernel void k(global int *p) { printf("so far"); *p = 1; }"#, "").kernel("k");
        assert_eq!(kernel.try_run(1, [scalar(0usize)]), Err(CL_OUT_OF_RESOURCES));
    });
    assert_eq!(printed, "so far");
}

#[test]
fn a_thread_with_a_small_stack_builds_and_runs_a_large_kernel() {
    let source = format!(
        "kernel void k(global int *p) {{ int a[1 << 17]; for (int i = 0; i < 1 << 17; i++) a[i] = i; *p = {}a[*p]{}; }}",
        "(1 + ".repeat(100),
        ")".repeat(100)
    );
    let context = Context::new();
    let work = move || {
        let mut value = [70_000];
        context.build(source, "").kernel("k").run(1, [output(&mut value)]);
        value
    };
    assert_eq!(std::thread::Builder::new().stack_size(96 << 10).spawn(work).unwrap().join().unwrap(), [70_100]);
}

#[test]
fn brief_launches_start_no_thread() {
    stdout_of(&[], || {
        let threads = || std::fs::read_dir("/proc/self/task").unwrap().count();
        let (before, mut values) = (threads(), [0; 256]);
        run(INCREMENT, 256, [output(&mut values)]);
        assert_eq!((values, threads()), ([1; 256], before));
    });
}

#[test]
fn large_buffers_ask_for_huge_pages_unless_a_hypervisor_takes_those_away() {
    let context = Context::new();
    let kernel = context.build("kernel void k(global ulong *o, global int *p) { *o = (ulong)p; }", "").kernel("k");
    let is_advised = |bytes: usize| {
        let (buffer, mut address) = (context.buffer(&vec![0u8; bytes]), [0u64]);
        kernel.run(1, [output(&mut address), object(&buffer)]);
        let holds_it = |line: &str| {
            let (start, end) = line.split_once(' ')?.0.split_once('-')?;
            Some((u64::from_str_radix(start, 16).ok()?..u64::from_str_radix(end, 16).ok()?).contains(&address[0]))
        };
        let mappings = std::fs::read_to_string("/proc/self/smaps").unwrap();
        let mut lines = mappings.lines().skip_while(|line| holds_it(line) != Some(true));
        lines.find(|line| line.starts_with("VmFlags:")).unwrap().contains(" hg")
    };
    let order = std::fs::read_to_string("/sys/module/page_reporting/parameters/page_reporting_order");
    let reports = order.is_ok_and(|order| order.trim().parse::<u32>().is_ok_and(|order| order <= 10));
    let has_huge_pages = std::path::Path::new("/sys/kernel/mm/transparent_hugepage").exists();
    assert_eq!([1 << 20, 8 << 20].map(is_advised), [false, has_huge_pages && !reports]);
}

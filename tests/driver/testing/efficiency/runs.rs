//! Many launches, many processes, and kernels that are not counted.

use cl_sys::*;

use super::*;

const COPY: &str = "kernel void k(global int *p) {
    p[2 * get_global_id(0)] = 1; // store
}";

/// The bytes of the journal, and of the files beside it.
fn journal_bytes() -> u64 {
    let journal = std::env::var("CRANECL_JOURNAL").unwrap();
    let beside = std::fs::read_dir(format!("{journal}.files")).unwrap().map(|file| file.unwrap().path());
    beside.chain([journal.into()]).map(|path| path.metadata().unwrap().len()).sum()
}

#[test]
fn launches_and_processes_add_up_in_a_journal_that_does_not_grow() {
    let host = host(|| {
        let context = Context::new();
        let (buffer, mut sizes) = (context.buffer(&[0; 8192]), Vec::new());
        for _ in 0..3 {
            let kernel = context.build(COPY, "").kernel("k");
            (0..100).for_each(|_| kernel.run(Range::new([4096]).local([64]), [object(&buffer)]));
            sizes.push(journal_bytes());
        }
        // A build adds a short line to the census, and the launches only make the numbers longer.
        assert!(sizes[2] < sizes[0] + 100, "{sizes:?}");
        // SAFETY: it ends the process, as the workers of Python's `multiprocessing` do.
        unsafe { libc::_exit(0) }
    });
    let table = Table::of(COPY, &[], |options| host.run_with(options, &[("CRANECL_THREADS", "3")]).passes());
    assert_eq!(table.global("store", "stores"), [128, 128 * 8, 4096 * 4].map(|count| 300 * count));
    let twice = Table::of(COPY, &[], |options| host.run_twice(options).passes());
    assert_eq!(twice.global("store", "stores"), table.global("store", "stores").map(|count| 2 * count));
    let inner = [env!("CARGO_BIN_EXE_cranecl"), "run", "--"];
    let nested = Table::of(COPY, &[], |options| outcome(cranecl_run(options).args(inner).args(&host.0)).passes());
    assert_eq!(nested.rows, table.rows);
}

#[test]
fn the_hosts_own_memory_counts_as_aligned() {
    let host = host(|| {
        let (context, mut memory) = (Context::new(), [0i32; 80]);
        for skipped in 0..8 {
            let start = room(&mut memory[skipped..]);
            let buffer = create(|error| cl!(clCreateBuffer(context.raw, CL_MEM_USE_HOST_PTR, 256, start, error)));
            let kernel = context.build(COPY, "").kernel("k");
            kernel.run(Range::new([32]).local([32]), [object(&context.adopt_memory(buffer.unwrap()))]);
        }
    });
    assert_eq!(Table::new(COPY, &host, &[]).global("store", "stores"), [8, 8 * 8, 8 * 128]);
}

#[test]
fn small_groups_get_their_own_remedy() {
    let source = "kernel void k(global int *p) {
        int i = get_global_id(0);
        p[i] = i * i;
    }";
    let outcome = host(|| run(source, Range::new([64]).local([8]), [output(&mut [0; 64])])).run(&["--efficiency"]);
    outcome
        .says("<source>:2: note: 24 of 32 lanes are idle on average, in 8 runs of a sub-group, here and up to line 3");
    outcome.says("Make the size of the work-group a multiple of that of a sub-group.");
}

#[test]
fn a_function_that_stays_a_call_sees_whole_sub_groups() {
    // Inlined at every call, the kernel would have 160,000 instructions.
    let steps = "x = x * 3 + (x >> 7); ".repeat(100);
    let calls = "x = step(p, i, x); ".repeat(400);
    let source = format!(
        "uint step(global uint *p, int i, uint x) {{ {steps}\n p[64 + 8 * i] = x; // store\n return x; }}
        kernel void k(global uint *p) {{ int i = get_global_id(0); uint x = i; {calls} p[i] = x; }}"
    );
    let host = host(|| run(&source, Range::new([64]).local([64]), [output(&mut [0u32; 1024])]));
    assert_eq!(Table::new(source.leak(), &host, &[]).global("store", "stores"), [800, 800 * 32, 800 * 128]);
}

#[test]
fn what_is_not_counted_is_said() {
    let source = "kernel void locks(global int *p) {
        p[2 + get_global_id(0)] = 1; // before
        while (atomic_cmpxchg(p, 0, 1) != 0) {}
        p[1] += 1; // locked
        atomic_xchg(p, 0);
    }
    kernel void large(global int *p) {
        int own[1 << 20];
        own[p[1]] = 7;
        p[0] = own[p[1] & 64];
    }";
    let host = host(|| {
        let (program, mut numbers) = (Context::new().build(source, ""), [0; 66]);
        program.kernel("locks").run(Range::new([64]).local([64]), [output(&mut numbers)]);
        program.kernel("large").run(1, [output(&mut numbers)]);
        assert_eq!(numbers[..2], [7, 64]);
    });
    let table = Table::new(source, &host, &[]);
    assert_eq!([table.lanes("before"), table.lanes("locked")], [[2, 64, 0], [0; 3]]);
    table.outcome.says("the kernel 'locks' is not counted from a loop that may wait for another work-item");
    table
        .outcome
        .says("the kernel 'large' is not counted, because a sub-group needs more than 64 MiB of private memory");
    outcome(cranecl_run(&["--efficiency"]).arg("true")).passes().says("no line of a kernel has been counted");
}

#[test]
fn the_report_of_a_build_says_that_it_is_not_about_a_gpu() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(
        &file,
        "kernel void k(global int *p, global int *q) { p[get_global_id(0)] = q[p[get_global_id(0)]]; }",
    )
    .unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_cranecl"));
    let output = command.arg("build").arg(file.path()).args(["--emit", "report"]).output().unwrap();
    let report = String::from_utf8(output.stdout).unwrap();
    assert!(report.contains("These are the CPU's lanes") && report.contains("--efficiency"), "{report}");
}

//! Kernels that are slow to build: on the pool, and from the disk cache.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use cl_sys::*;
use cranecl::jit::Backend;
use serde_json::Value;

use super::*;
use crate::client::*;

const STEPS: u32 = 300;
const TABLE: [u32; 4] = [2, 3, 5, 7];
const LONG_AGO: SystemTime = SystemTime::UNIX_EPOCH;

/// Each kernel uses a constant, a variable, a function that stays a call, and a function of the driver's.
fn source(names: &[&str], factor: u32) -> String {
    let steps: String = (0..STEPS).map(|step| format!("x = x * {factor} + table[(x >> 7) & 3] + {step}; ")).collect();
    let kernel = |name| {
        format!(
            r#"kernel void {name}(global uint *p, uint n) {{
                uint x = p[get_global_id(0)] + n; {steps}
                p[get_global_id(0)] = looked_up(x);
                if (get_global_id(0) == 0) printf("{name} %u\n", atomic_inc(&launches));
            }}"#
        )
    };
    let kernels: String = names.iter().map(kernel).collect();
    format!(
        "constant uint table[] = {{2, 3, 5, 7}}; global uint launches = 40;
        __attribute__((noinline)) uint looked_up(uint x) {{ return x ^ table[x & 3]; }}\n{kernels}"
    )
}

fn expected(start: u32, factor: u32) -> u32 {
    let next = |x: u32, step| x.wrapping_mul(factor).wrapping_add(TABLE[(x >> 7) as usize & 3] + step);
    let x = (0..STEPS).fold(start, next);
    x ^ TABLE[x as usize & 3]
}

/// The factor comes from the environment, so that a test can change the kernel.
fn launch_twice() {
    let factor = std::env::var("FACTOR").map_or(3, |factor| factor.parse().unwrap());
    let kernel = Context::new().build(source(&["k"], factor), "-cl-std=CL3.0").kernel("k");
    for n in [1u32, 2] {
        let mut values: Vec<u32> = (0..20).collect();
        kernel.run(20, [output(&mut values), scalar(n)]);
        assert_eq!(values, (0..20).map(|start| expected(start + n, factor)).collect::<Vec<_>>());
    }
}

#[track_caller]
fn run_with_cache(host: &Host, cache: &Path, more: &[(&str, &str)]) {
    let outcome = host.run_with(&[], &[&[("CRANECL_CACHE", cache.to_str().unwrap())], more].concat()).passes();
    assert_eq!((outcome.stdout.as_str(), outcome.stderr.as_str()), ("k 40\nk 41\n", ""));
}

fn entries(cache: &Path) -> BTreeSet<PathBuf> {
    cache.join("code").read_dir().into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
}

/// The one that holds machine code.
fn largest_entry(cache: &Path) -> PathBuf {
    entries(cache).into_iter().max_by_key(|path| path.metadata().unwrap().len()).unwrap()
}

/// An entry that is read gets a new time, and one that is written again is a new file.
fn is_reused(entry: &Path, run: impl FnOnce()) -> bool {
    let file = File::open(entry).unwrap();
    file.set_modified(LONG_AGO).unwrap();
    run();
    let (kept, now) = (file.metadata().unwrap(), entry.metadata().unwrap());
    kept.ino() == now.ino() && now.modified().unwrap() > LONG_AGO
}

#[test]
fn a_later_process_runs_the_kept_code_on_every_back_end() {
    let host = host(launch_twice);
    for backend in Backend::ALL.into_iter().filter(|backend| backend.is_supported()) {
        let cache = tempfile::tempdir().unwrap();
        let run = || run_with_cache(&host, cache.path(), &[("CRANECL_BACKEND", backend.name())]);
        run();
        let entry = largest_entry(cache.path());
        assert_eq!([&entry, entry.parent().unwrap()].map(|path| path.metadata().unwrap().mode() & 0o077), [0, 0]);
        assert!(is_reused(&entry, run), "{backend:?}");
    }
}

#[test]
fn another_kernel_or_setting_gets_code_of_its_own() {
    let (host, cache) = (host(launch_twice), tempfile::tempdir().unwrap());
    run_with_cache(&host, cache.path(), &[]);
    let entry = largest_entry(cache.path());
    for change in [("FACTOR", "5"), ("CRANECL_LANES", "1")] {
        let before = entries(cache.path()).len();
        assert!(!is_reused(&entry, || run_with_cache(&host, cache.path(), &[change])));
        assert!(entries(cache.path()).len() > before);
    }
}

#[test]
fn a_damaged_or_open_entry_is_built_again() {
    let (host, cache) = (host(launch_twice), tempfile::tempdir().unwrap());
    let run = || run_with_cache(&host, cache.path(), &[]);
    run();
    let entry = largest_entry(cache.path());
    let mut flipped = fs::read(&entry).unwrap();
    flipped[1000] ^= 1;
    for damaged in [&flipped[..], &flipped[..7]] {
        fs::write(&entry, damaged).unwrap();
        assert!(!is_reused(&entry, run));
    }
    for (path, mode) in [(entry.as_path(), 0o666), (entry.parent().unwrap(), 0o777)] {
        fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
        assert!(!is_reused(&entry, run));
    }
}

#[test]
fn a_cache_that_is_off_or_cannot_be_written_does_no_harm() {
    let host = host(|| {
        if std::env::var_os("SMALL_FILES").is_some() {
            // SAFETY: it only reads the limit.
            assert_eq!(
                unsafe { libc::setrlimit(libc::RLIMIT_FSIZE, &libc::rlimit { rlim_cur: 2000, rlim_max: 2000 }) },
                0
            );
        }
        launch_twice();
    });
    let home = tempfile::tempdir().unwrap();
    let (usual, file) = ([("XDG_CACHE_HOME", home.path().to_str().unwrap())], home.path().join("file"));
    fs::write(&file, "kept").unwrap();
    run_with_cache(&host, &file, &usual);
    run_with_cache(&host, Path::new("off"), &usual);
    assert_eq!((home.path().read_dir().unwrap().count(), fs::read_to_string(file).unwrap().as_str()), (1, "kept"));
    run_with_cache(&host, home.path(), &[("SMALL_FILES", "1")]);
    run_with_cache(&host, Path::new(""), &usual);
    assert!(!entries(&home.path().join("cranecl")).is_empty());
}

#[test]
fn the_oldest_entries_make_room_and_other_files_stay() {
    let (host, cache) = (host(launch_twice), tempfile::tempdir().unwrap());
    let folder = cache.path().join("code");
    fs::create_dir(&folder).unwrap();
    fs::set_permissions(&folder, Permissions::from_mode(0o700)).unwrap();
    let names = ["notes", "1.cranecl", "2.cranecl", "3.cranecl"];
    for (day, name) in (0..).zip(names) {
        let file = File::create(folder.join(name)).unwrap();
        file.set_len(100 << 20).unwrap();
        file.set_modified(LONG_AGO + Duration::from_secs(day * 86400)).unwrap();
    }
    run_with_cache(&host, cache.path(), &[]);
    assert_eq!(names.map(|name| folder.join(name).exists()), [true, false, true, true]);
}

#[test]
fn a_quick_build_leaves_the_cache_alone() {
    let host = host(|| run("kernel void k(global float *p) { *p = sqrt(*p); }", 1, [output(&mut [4f32])]));
    let cache = tempfile::tempdir().unwrap();
    host.run_with(&[], &[("CRANECL_CACHE", cache.path().to_str().unwrap())]).passes();
    assert_eq!(cache.path().read_dir().unwrap().count(), 0);
}

#[test]
fn queued_kernels_are_built_at_once_and_keep_their_order_and_arguments() {
    let host = host(|| {
        let program = Context::new().build(source(&["a", "b"], 3), "-cl-std=CL3.0");
        let (context, kernels) = (&program.context, ["a", "b"].map(|name| program.kernel(name)));
        let buffer = context.buffer(&[0u32]);
        for (n, kernel) in (1u32..).zip([0, 0, 1, 0].map(|index| &kernels[index])) {
            assert_eq!([kernel.set(0, &object(&buffer)), kernel.set(1, &scalar(n))], [CL_SUCCESS; 2]);
            kernel.enqueue(&context.queue, 1, &[]).unwrap();
        }
        drop(kernels);
        assert_eq!(buffer.read::<u32>(), [(1..=4).fold(0, |x: u32, n| expected(x.wrapping_add(n), 3))]);
    });
    let trace = tempfile::NamedTempFile::new().unwrap();
    let builds_overlap = |threads| {
        let variables = [("CRANECL_THREADS", threads), ("CRANECL_CACHE", "off")];
        let outcome = host.run_with(&["--trace", trace.path().to_str().unwrap()], &variables).passes();
        assert_eq!(outcome.stdout, "a 40\na 41\nb 42\na 43\n");
        let trace: Value = serde_json::from_slice(&fs::read(&trace).unwrap()).unwrap();
        let builds = trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["cat"] == "builds");
        builds.map(|event| event["tid"].as_u64()).collect::<BTreeSet<_>>().len() > 1
    };
    assert_eq!(["1", "4"].map(builds_overlap), [false, true]);
}

#[test]
fn a_build_that_fails_on_the_pool_fails_its_command() {
    // Each call has an array of its own, which only inlining shows.
    let source = format!(
        "void step(global uint *p) {{ uint own[15000]; own[p[0]] = 1; barrier(CLK_GLOBAL_MEM_FENCE); p[1] = own[p[2]]; }}
        kernel void k(global uint *p) {{ uint x = 0; {} {} }}",
        "x = x * 3 + 1; ".repeat(1000),
        "step(p); ".repeat(20)
    );
    let context = Context::new();
    let (kernel, buffer) = (context.build(source, "").kernel("k"), context.buffer(&[0u32; 3]));
    assert_eq!(kernel.set(0, &object(&buffer)), CL_SUCCESS);
    let event = kernel.enqueue(&context.queue, Range::new([1024]).local([1024]), &[]).unwrap();
    assert_eq!(event.wait(), CL_OUT_OF_RESOURCES);
    assert!(context.messages().contains("a group of the kernel 'k' needs"));
    kernel.run(1, [object(&buffer)]);
    assert_eq!(buffer.read::<u32>(), [0, 1, 0]);
}

//! Programs that are very deep, past a limit, or damaged.

use cl_sys::*;

use crate::client::{self, Context, output};

fn kernel(body: &str) -> String {
    format!("kernel void k(global int *out) {{ int x = *out; {body} }}")
}

#[test]
fn deep_programs_run_on_a_small_stack() {
    const DEPTH: usize = 5000;
    let nest = |open: &str, middle: &str, close: &str| [&open.repeat(DEPTH), middle, &close.repeat(DEPTH)].concat();
    let bodies = [
        (format!("*out = {};", nest("(", "x", ")")), 1),
        (format!("*out = {};", nest("", "0", " + x")), DEPTH as i32),
        (format!("*out = {};", nest("- - ", "x", "")), 1),
        (format!("*out = {};", nest("0 ? 0 : ", "7", "")), 7),
        (nest("{", "*out = 2;", "}"), 2),
        (nest("if (0) x++; else ", "*out = 3;", ""), 3),
        (format!("\n#if {}\n*out = 4;\n#endif\n", nest("(", "1", ")")), 4),
        (nest("\n#if 1\n", "*out = 5;", "\n#endif\n"), 5),
    ];
    let run = move || {
        for (body, expected) in bodies {
            let mut out = [1];
            client::run(&kernel(&body), 1, [output(&mut out)]);
            assert_eq!(out, [expected], "{}", &body[..40]);
        }
    };
    std::thread::Builder::new().stack_size(128 << 10).spawn(run).unwrap().join().unwrap();
}

#[test]
fn deep_divergence_and_long_chains_of_calls_give_right_results() {
    const DEPTH: u32 = 400;
    let step = |x: u32, level: u32| (x ^ x >> 3).wrapping_mul(2 * level + 3);
    let text = |level| format!("x = (x ^ x >> 3) * {}", 2 * level + 3);
    let calls = (0..DEPTH).rev().map(|level| {
        format!(
            "uint f{level}(uint x, uint id) {{ {}; return id > {level} ? f{}(x, id) : x; }}",
            text(level),
            level + 1
        )
    });
    let branches = (0..DEPTH).map(|level| format!("{}; out[id] = x; if (id > {level}) {{", text(level)));
    let head = "kernel void k(global uint *out) { uint id = get_global_id(0), x = id;";
    let sources = [
        format!(
            "uint f{DEPTH}(uint x, uint id) {{ return x; }} {} {head} out[id] = f0(x, id); }}",
            String::from_iter(calls)
        ),
        format!("{head} {} {} }}", String::from_iter(branches), "out[DEPTH + id]++; }".repeat(DEPTH as usize)),
    ];
    for source in sources {
        let mut out = [0; 2 * DEPTH as usize];
        client::run(&format!("#define DEPTH {DEPTH}\n{source}"), DEPTH as usize, [output(&mut out)]);
        assert!((0..DEPTH).map(|id| (0..=id).fold(id, step)).eq(out.into_iter().take(DEPTH as usize)));
    }
}

/// `f0` does `leaf`, and each further function may call the one below it from two places.
fn tree_of_calls(depth: u32, leaf: &str) -> String {
    let level = |n: u32| {
        format!(
            "__attribute__((noinline)) uint f{}(uint x) {{ return x >> {} & 1 ? f{n}(x + 1) * 3 : f{n}(x * 5) + 7; }}",
            n + 1,
            n % 8
        )
    };
    format!(
        "uint f0(uint x) {{ {leaf} }} {} kernel void k(global uint *out) {{ out[get_global_id(0)] = f{depth}(out[get_global_id(0)]); }}",
        String::from_iter((0..depth).map(level))
    )
}

#[test]
fn calls_that_cannot_all_be_inlined_still_know_their_work_item() {
    fn expected(depth: u32, x: u32, id: u32) -> u32 {
        match depth.checked_sub(1) {
            None => x ^ (1000 * id + 37),
            Some(n) if x >> (n % 8) & 1 == 1 => expected(n, x.wrapping_add(1), id).wrapping_mul(3),
            Some(n) => expected(n, x.wrapping_mul(5), id).wrapping_add(7),
        }
    }
    let mut out: [u32; 37] = std::array::from_fn(|id| id as u32);
    client::run(
        &tree_of_calls(30, "return x ^ (1000 * get_global_id(0) + get_global_size(0));"),
        37,
        [output(&mut out)],
    );
    assert!((0..37).map(|id| expected(30, id, id)).eq(out));
}

#[test]
fn a_limit_is_named_when_it_is_passed() {
    let doubling =
        |first: &str, step: &dyn Fn(usize) -> String| (0..60).map(step).fold(first.to_owned(), |all, line| all + &line);
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("self.h"), "#include \"self.h\"\n").unwrap();
    let cases = [
        (kernel(&"(".repeat(200_000)), "limit of 100000 levels"),
        (kernel(&format!("x{};", " + x".repeat(110_000))), "limit of 100000 levels"),
        (format!("#define F(x) x\n{}{}", "F(".repeat(1100), ")".repeat(1100)), "limit of 1000"),
        (
            doubling("#define J(x) x##x\n#define D(x) J(x)\n", &|_| "D(".into()) + "name" + &")".repeat(60),
            "limit of 33554432 tokens",
        ),
        ("#include <self.h>".into(), "limit of 200 files"),
        (format!("int {}p;", "*".repeat(300)), "limit of 256"),
        (doubling("typedef int t0;", &|n| format!("typedef struct {{ t{n} a, b; }} t{};", n + 1)), "limit of 128 TiB"),
        (kernel("char huge[1L << 40];"), "limit of 1 GiB"),
        ("constant char far[] = { [1 << 29] = 1 };".into(), "limit of 256 MiB"),
        ("constant char all[] = { [0 ... 1 << 26] = 1 };".into(), "limit of 4194304"),
        (format!("#define S \"{}\"\n{}", "s".repeat(1 << 20), "S ".repeat(1000)), "limit of 33554432 tokens"),
        (tree_of_calls(60, "barrier(CLK_LOCAL_MEM_FENCE); return x;"), "limit of 64000000 instructions"),
        (" ".repeat(65 << 20), "limit of 64 MiB"),
    ];
    for (source, limit) in cases {
        let log = Context::new().build_errors(&source, &format!("-I \"{}\"", folder.path().display()));
        assert!(log.contains(limit) && log.len() < 4000, "{limit}: {log}");
    }
}

/// Work that grew with the square of these lengths, or faster, would not end.
#[test]
fn long_repetitions_are_read_once() {
    let context = Context::new();
    let attributes = ["__attribute__((aligned(({ ".repeat(60), "8; })))) int y; ".repeat(60)].concat();
    assert!(context.build_errors(kernel(&attributes), "").contains("must be an integer constant"));
    context.build(format!("#if 0\n{}\n#endif\n", "\\\"".repeat(1 << 20)), "");
    context.build(kernel(&format!("*{}out = 1;", "(global int *)(global char *)".repeat(20_000))), "");
}

#[test]
fn damaged_programs_build_or_get_a_located_error() {
    let programs = [
        include_str!("programs/aggregates.cl"),
        include_str!("programs/control.cl"),
        include_str!("programs/extensions.cl"),
        include_str!("programs/generic.cl"),
        include_str!("programs/gnu.cl"),
        include_str!("programs/intrinsics.cl"),
        include_str!("programs/preprocessor.cl"),
        include_str!("programs/scalars.cl"),
        include_str!("programs/vectors.cl"),
    ];
    let options = "-cl-std=CL2.0 -D \"TEST=kernel void test(global int *report, int zero)\" -DCHECK(...)=(*report+=(__VA_ARGS__)) \
        -DHIDE(x)=(x) -DBOTH(c)=CHECK(c(HIDE)) -DSAME(a,b)=CHECK(all((a)==(b))) -DFLAG -DVALUE=42 -DQUOTE(x)=#x -DLETTER=10";
    let (context, mut random) = (Context::new(), fastrand::Rng::with_seed(1));
    for _ in 0..crate::rounds(300) {
        let program = programs[random.usize(..programs.len())];
        let mut pieces: Vec<&str> = program
            .split_inclusive(|c: char| !c.is_alphanumeric())
            .flat_map(|piece| {
                let (word, mark) = piece.split_at(piece.trim_end_matches(|c: char| !c.is_alphanumeric()).len());
                [word, mark]
            })
            .filter(|piece| !piece.is_empty())
            .collect();
        let [target, source] = [(); 2].map(|()| random.usize(..pieces.len()));
        match random.u8(..8) {
            0 => pieces.truncate(target),
            1 => pieces[target] = "",
            2 => pieces.insert(target, pieces[source]),
            // One word for another mostly keeps the syntax, and so reaches the later stages.
            _ => {
                let word_from = |start: usize| {
                    (start..pieces.len()).find(|&index| pieces[index].starts_with(char::is_alphanumeric)).unwrap_or(0)
                };
                let (target, source) = (word_from(target), word_from(source));
                pieces[target] = pieces[source];
            }
        }
        let (source, program) = (pieces.concat(), context.source(pieces.concat()));
        let (code, log) = (program.build(options), program.log());
        let is_located = log.lines().any(|line| line.contains(": error: ")) && log.contains('^');
        assert!(code == CL_SUCCESS || code == CL_BUILD_PROGRAM_FAILURE && is_located, "{code}: {log}\n{source}");
    }
}

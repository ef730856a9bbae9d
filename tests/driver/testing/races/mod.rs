//! The race check: where it must keep more than the last write, and where the compiler may leave it out.

use std::collections::{BTreeSet, HashSet};

use fastrand::Rng;

use super::kernels::{finds_each_bug, run_all, ways};
use super::*;
use crate::client::*;

#[test]
fn a_race_is_found_whoever_wrote_last() {
    finds_each_bug(include_str!("racing.cl"), &["--check"]);
}

#[test]
fn counts_that_are_ordered_pass() {
    let host = host(|| run_all(include_str!("ordered.cl")));
    ways().into_iter().for_each(|way| _ = host.run_with(&["--check"], &[way]).passes());
}

#[test]
fn a_finding_says_what_only_looks_like_an_order() {
    let source = "#define KERNEL(name) kernel void name(global int *out, global int *in)
#define L get_local_id(0)
#define G get_global_id(0)
KERNEL(a) { out[G] = 1; barrier(CLK_LOCAL_MEM_FENCE); in[G] = out[G ^ 1]; }
KERNEL(b) { local int t[64]; t[L] = 1; barrier(CLK_GLOBAL_MEM_FENCE); out[G] = t[63 - L]; }
KERNEL(c) { local int t[64]; t[L] = 1; barrier(CLK_GLOBAL_MEM_FENCE); t[L] = t[63 - L] + 1; barrier(0); }
KERNEL(d) { atomic_store_explicit((global atomic_int *)out, 1, memory_order_relaxed, memory_scope_work_group); }";
    let outcome = host(|| run_all(source)).run(&["--check=data-race"]);
    let causes = |line: usize| -> BTreeSet<_> {
        let sentences = outcome.stderr.lines().filter(|text| text.contains(&format!(":{line}:")));
        sentences.filter_map(|text| Some(text.split_once("error[")?.1.rsplit_once(" group")?.1)).collect()
    };
    assert_eq!(causes(4), [": the barrier between them lacks CLK_GLOBAL_MEM_FENCE"].into());
    assert_eq!(causes(5), [": the barrier between them lacks CLK_LOCAL_MEM_FENCE"].into());
    assert!(causes(6).contains(""), "{}", outcome.stderr);
    outcome.says("another group: memory_scope_work_group is too narrow for them");
}

/// A launch that stores at a sum of its ids, each times a stride, where the global ids are below the limits.
struct Strided {
    global: [usize; 2],
    local: [usize; 2],
    /// For the local ids, and then for those of the group.
    strides: [i32; 4],
    limits: [i32; 2],
}

impl Strided {
    const MIDDLE: i32 = 1 << 14;

    /// Most are within a step of the tightest layout.
    fn new(rng: &mut Rng) -> Strided {
        let (local, groups) = ([(); 2].map(|()| rng.usize(1..6)), [(); 2].map(|()| rng.usize(1..4)));
        let global = [0, 1].map(|axis| local[axis] * groups[axis]);
        let limits = global.map(|size| size as i32 - rng.i32(0..2));
        let (mut strides, mut covered) = ([0; 4], 1);
        if rng.bool() {
            let pitch = limits[0] - rng.i32(0..2);
            strides = [1, pitch, local[0] as i32, pitch * local[1] as i32];
        } else {
            let mut digits = [0, 1, 2, 3];
            rng.shuffle(&mut digits);
            for digit in digits {
                strides[digit] = (covered - i32::from(rng.u8(..6) == 0)) * if rng.bool() { 1 } else { -1 };
                covered *= [local, groups].concat()[digit] as i32;
            }
        }
        Strided { global, local, strides, limits }
    }

    fn races(&self) -> bool {
        let ([a, b, c, d], [width, height]) = (self.strides, self.local.map(|size| size as i32));
        let mut places = HashSet::new();
        let mut items = (0..self.limits[0]).flat_map(|x| (0..self.limits[1]).map(move |y| (x, y)));
        items.any(|(x, y)| !places.insert(a * (x % width) + b * (y % height) + c * (x / width) + d * (y / height)))
    }

    fn run(&self, kernel: &Kernel) {
        let mut out = vec![-1; 2 * Strided::MIDDLE as usize];
        let mut args = vec![output(&mut out)];
        self.strides.into_iter().chain(self.limits).for_each(|number| args.push(scalar(number)));
        kernel.run(Range::new(self.global).local(self.local), args);
    }
}

#[test]
fn a_strided_store_races_exactly_if_two_items_meet() {
    let mut rng = Rng::with_seed(17);
    let cases: Vec<_> = (0..crate::rounds(40)).map(|_| [(); 2].map(|()| Strided::new(&mut rng))).collect();
    let host = host(|| {
        let kernel = |number| {
            format!(
                "kernel void k{number}(global int *out, int a, int b, int c, int d, int w, int h) {{ \
                 int x = get_global_id(0), y = get_global_id(1); if (x >= w) return; \
                 if (y < h) out[{} + a * (int)get_local_id(0) + b * (int)get_local_id(1) \
                 + c * (int)get_group_id(0) + d * (int)get_group_id(1)] = 100 * y + x; }}\n",
                Strided::MIDDLE
            )
        };
        let program = Context::new().build((0..cases.len()).map(kernel).collect::<String>(), "");
        for (number, launches) in cases.iter().enumerate() {
            let kernel = program.kernel(&format!("k{number}"));
            launches.iter().for_each(|launch| launch.run(&kernel));
        }
    });
    let racing = (1..).zip(&cases).filter(|(_, launches)| launches.iter().any(Strided::races));
    let expected: BTreeSet<_> = racing.map(|(line, _)| (line, "data-race".to_owned())).collect();
    assert!((cases.len() / 4..cases.len() * 3 / 4).contains(&expected.len()), "{}", expected.len());
    assert_eq!(host.run(&["--check"]).errors(), expected);
}

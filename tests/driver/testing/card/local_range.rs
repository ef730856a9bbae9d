//! Accesses outside a local array.

use super::*;

const WAIT: &str = "barrier(CLK_LOCAL_MEM_FENCE);";

#[test]
fn an_access_faults_once_it_leaves_the_share_of_its_group() {
    let host = host(|| {
        let indices = [(32, Runs), (62, Runs), (64, Faults), (1024, Faults), (1 << 22, Faults), (-257, Runs)];
        for (index, expected) in indices.into_iter().chain([(-400, Faults)]) {
            let start = "local int l[32]; l[get_local_id(0)] = 1;";
            body(&format!("{start} l[{index} + o[9]] = 2; {WAIT} o[0] = l[o[8]];")).gives(expected, []);
            body(&format!("{start} {WAIT} o[0] = l[{index} + o[9]];")).gives(expected, []);
        }
        for (text, expected) in [
            ("local int l[4096]; l[4096 + o[9]] = 2; WAIT o[0] = l[o[8]];", Runs),
            ("local int l[4096]; l[4128 + o[9]] = 2; WAIT o[0] = l[o[8]];", Faults),
            ("local int l[32], m[1000]; m[o[7]] = 1; l[900 + o[9]] = 2; WAIT o[0] = l[o[8]] + m[o[8]];", Runs),
            ("local int l[32]; l[1000] = 2; WAIT o[0] = l[o[8]];", Faults),
            ("local int l[32]; o[0] = atomic_inc(&l[1000 + o[9]]);", Faults),
        ] {
            body(&text.replace("WAIT", WAIT)).gives(expected, []);
        }
        let of_argument = format!("a[64 + o[9]] = 1; {WAIT} o[0] = a[o[8]];");
        Probe { more: ", local int *a", ..body(&of_argument) }.gives(Faults, [local(128)]);
        Probe { more: ", local int *a", ..body(&of_argument) }.gives(Runs, [local(260)]);
    });
    host.agrees("nvidia", &[]);
    host.agrees("gpu", &[("CRANECL_SHAPE", "0")]);
}

/// Hot code knows `N`, and so can prove that an access stays inside. It must do that only where it is true.
#[test]
fn loops_and_branches_decide_whether_an_access_stays_inside() {
    let host = host(|| {
        // With the last `N` for which no index is above 63, and the first for which one is.
        for (text, last, first) in [
            ("for (int i = 0; i < N; i++) l[i] = o[i];", 64, 65),
            ("int i = 0; do l[i] = o[i]; while (++i <= N);", 63, 64),
            ("for (int i = N; i >= 0; i--) l[i] = o[i];", 63, 64),
            ("for (uint i = id; i < N; i += 32) l[i] = o[i];", 64, 65),
            ("for (int i = 0; i < 200; i++) if (i < N && o[i] == 0) l[i] = 1;", 64, 65),
            ("for (int i = 0; i < 200; i++) if (i >= N || o[i]) o[i + 200] = 1; else l[i] = 1;", 64, 65),
            ("for (int s = N; s > o[0]; s /= 2) if (id < s) l[id + s] = 1;", 32, 33),
            ("for (local int *p = l; p < l + N + o[0]; p++) *p = 1;", 64, 65),
            ("for (int i = 0; i < 90; i++) for (int j = 0; j < 90; j++) if (i + j == N) l[i + j] = o[i];", 63, 64),
            ("l[(uchar)(id + 250) > N ? 0 : (uchar)(id + 250)] = 1;", 249, 250),
            ("*(local int4 *)(l + N + 4 * o[0]) = 1;", 60, 64),
        ] {
            for (count, expected) in [(last, Runs), (first, Faults)] {
                let text = text.replace(" N", &format!(" {count}"));
                body(&format!("local int l[32]; int id = get_local_id(0); {text} {WAIT} o[999] = l[o[8]];"))
                    .gives(expected, []);
            }
        }
    });
    host.agrees("gpu", &[("CRANECL_SHAPE", "0")]);
}

#[test]
fn a_launch_outside_local_memory_fails_the_run_with_its_line() {
    let host = host(|| {
        let source = "kernel void k(global int *o, local int *a) {\na[get_local_id(0)] = 1; WAIT\no[0] = a[o[1]]; }";
        let kernel = Context::new().build(source.replace("WAIT", WAIT), "").kernel("k");
        // The same code serves each size.
        let outcomes = [1024, 2048, 4096, 128]
            .map(|bytes| kernel.try_run(Range::new([256]).local([256]), [output(&mut [0; 2]), local(bytes)]).is_ok());
        println!("{outcomes:?}");
    });
    let outcome = host.run(&["--as", "gpu"]);
    assert_eq!((outcome.status, outcome.errors()), (1, hosts::errors(&[2], "fault")));
    assert_eq!(outcome.stdout, "[true, true, true, false]\n");
    outcome.says("the kernel wrote outside the local memory of its group");
}

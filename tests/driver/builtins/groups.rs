//! Work-item functions, and the collectives of work-groups and sub-groups.

use super::precision::Precision::{Double, Float, Half};
use super::scalar::Scalar::{self, Real, Signed};
use super::{kernel, run};
use crate::client::{Kernel, Range, input, output};

#[test]
fn ids_and_sizes_hold_in_a_non_uniform_launch_and_beyond_its_dimensions() {
    let source = "kernel void k(global ulong *out) {
        out += get_global_linear_id() * 34;
        *out++ = get_work_dim();
        *out++ = get_local_linear_id();
        for (uint d = 0; d < 4; d++, out += 8)
            vstore8((ulong8)(get_global_id(d), get_local_id(d), get_group_id(d), get_global_offset(d),
                get_global_size(d), get_local_size(d), get_enqueued_local_size(d), get_num_groups(d)), 0, out);
    }";
    let (global, local, offset) = ([7, 5, 1, 1], [3, 2, 1, 1], [10, 20, 0, 0]);
    let mut out = [[0_usize; 34]; 35];
    run(source, Range::new(&global[..2]).local(&local[..2]).offset(&offset[..2]), [output(&mut out)]);
    for (index, got) in out.into_iter().enumerate() {
        let wanted = [(0, index % 7), (1, index / 7), (2, 0), (3, 0)].map(|(d, at)| {
            let (group, groups) = (at / local[d], global[d].div_ceil(local[d]));
            let size = local[d].min(global[d] - group * local[d]);
            [offset[d] + at, at % local[d], group, offset[d], global[d], size, local[d], groups]
        });
        assert_eq!(got[..], [&[2, wanted[1][1] * wanted[0][5] + wanted[0][1]], wanted.as_flattened()].concat());
    }
}

/// An expression of `x`, with its value given the team's values and the work-item's place among them.
type Collective = (&'static str, fn(&[i32], usize) -> Option<i32>);

/// `None` stands for the identity, or an undefined value.
const BOTH: &[Collective] = &[
    ("TEAM_reduce_add(x)", |all, _| Some(all.iter().sum())),
    ("TEAM_reduce_min(x)", |all, _| all.iter().copied().min()),
    ("TEAM_reduce_max(x)", |all, _| all.iter().copied().max()),
    ("TEAM_scan_inclusive_add(x)", |all, at| Some(all[..=at].iter().sum())),
    ("TEAM_scan_inclusive_min(x)", |all, at| all[..=at].iter().copied().min()),
    ("TEAM_scan_exclusive_add(x)", |all, at| Some(all[..at].iter().sum())),
    ("TEAM_scan_exclusive_max(x) > -9 ? 1 : 0", |_, at| Some((at > 0).into())),
    ("TEAM_scan_exclusive_min(x) < 9 ? 1 : 0", |_, at| Some((at > 0).into())),
    ("TEAM_scan_exclusive_max(x)", |all, at| all[..at].iter().copied().max()),
    ("TEAM_broadcast(x, 2)", |all, _| all.get(2).copied()),
    ("TEAM_any(x == 3)", |all, _| Some(all.contains(&3).into())),
    ("TEAM_all(x != -3)", |all, _| Some((!all.contains(&-3)).into())),
];

fn collective_kernel(attribute: &str, ty: Scalar, team: &str, collectives: &[Collective]) -> Kernel {
    let stores: String =
        collectives.iter().map(|(call, _)| format!("*out++ = {};", call.replace("TEAM", team))).collect();
    let source = format!(
        "{attribute} kernel void k(global int *out, global const int *in) {{
            {ty} x = in[get_global_id(0)];
            out += get_global_id(0) * {};
            {stores}
        }}",
        collectives.len()
    );
    kernel(&source, "")
}

/// Runs two and a half groups, whose teams are runs of `team_size` work-items.
fn check(kernel: &Kernel, collectives: &[Collective], group_size: usize, team_size: usize) {
    let mut random = fastrand::Rng::with_seed(8);
    let values: Vec<i32> = (0..group_size * 5 / 2).map(|_| random.i32(-3..=3)).collect();
    let mut out = vec![0; values.len() * collectives.len()];
    kernel.run(Range::new([values.len()]).local([group_size]), [output(&mut out), input(&values)]);
    let teams = values.chunks(group_size).flat_map(|group| group.chunks(team_size));
    let items = teams.flat_map(|team| (0..team.len()).map(move |at| (team, at))).zip(out.chunks(collectives.len()));
    for ((team, at), results) in items.step_by(group_size / 200 + 1) {
        for ((call, answer), &got) in collectives.iter().zip(results) {
            assert_eq!(
                got,
                answer(team, at).unwrap_or(got),
                "{call} at {at} of {} in groups of {group_size}",
                team.len()
            );
        }
    }
}

#[test]
fn work_group_collectives_cover_groups_of_any_size() {
    for (ty, sizes) in
        [(Signed(32), &[1, 21, 4096][..]), (Signed(64), &[64]), (Real(Half), &[5]), (Real(Double), &[100])]
    {
        let kernel = collective_kernel("", ty, "work_group", BOTH);
        sizes.iter().for_each(|&size| check(&kernel, BOTH, size, size));
    }
}

#[test]
fn work_groups_combine_by_products_bits_and_truth() {
    let collectives: &[Collective] = &[
        ("TEAM_reduce_mul(x | 1)", |all, _| Some(all.iter().fold(1, |product, x| (x | 1).wrapping_mul(product)))),
        ("TEAM_scan_exclusive_mul(x)", |all, at| Some(all[..at].iter().fold(1, |product, x| x.wrapping_mul(product)))),
        ("TEAM_scan_exclusive_and(x | 1)", |all, at| Some(all[..at].iter().fold(-1, |bits, x| bits & (x | 1)))),
        ("TEAM_scan_inclusive_or(x)", |all, at| Some(all[..=at].iter().fold(0, |bits, x| bits | x))),
        ("TEAM_reduce_xor(x)", |all, _| Some(all.iter().fold(0, |bits, x| bits ^ x))),
        ("TEAM_scan_exclusive_logical_and(x)", |all, at| Some((!all[..at].contains(&0)).into())),
        ("TEAM_scan_inclusive_logical_or(x & 2)", |all, at| Some(all[..=at].iter().any(|x| x & 2 != 0).into())),
        ("TEAM_reduce_logical_xor(x)", |all, _| Some(all.iter().filter(|&&x| x != 0).count() as i32 % 2)),
    ];
    let kernel = collective_kernel("", Signed(64), "work_group", collectives);
    [1, 21, 64].into_iter().for_each(|size| check(&kernel, collectives, size, size));
}

#[test]
fn clocks_move_on_and_agree_with_their_halves() {
    let source = "kernel void k(global ulong4 *out, volatile global int *work) {
        ulong first = clock_read_device();
        for (int i = 0; i < 1000; i++) work[get_global_id(0)] += i;
        uint2 halves = clock_read_hilo_work_group();
        barrier(CLK_GLOBAL_MEM_FENCE);
        out[get_global_id(0)] = (ulong4)(first, upsample(halves.hi, halves.lo), clock_read_sub_group(), 0);
    }";
    let mut out = [[0_u64; 4]; 100];
    run(source, Range::new([100]).local([100]), [output(&mut out), output(&mut [0; 100])]);
    let at_barrier = out.iter().map(|ticks| ticks[1]).max().unwrap();
    assert!(out.iter().all(|ticks| ticks[0] < ticks[1] && at_barrier <= ticks[2]), "{out:?}");
}

#[test]
fn a_broadcast_finds_its_source_in_three_dimensions() {
    let source = "kernel void k(global uint *out) {
        out[get_global_linear_id()] = work_group_broadcast((uint)get_local_linear_id(), 1, 2, 3);
    }";
    let mut out = [0; 60];
    run(source, Range::new([3, 4, 5]).local([3, 4, 5]), [output(&mut out)]);
    assert_eq!(out, [1 + 2 * 3 + 3 * 12; 60]);
}

const EXCHANGES: &[Collective] = &[
    ("get_sub_group_size()", |all, _| Some(all.len() as i32)),
    ("get_sub_group_local_id()", |_, at| Some(at as i32)),
    ("sub_group_shuffle(x, get_sub_group_local_id() / 2)", |all, at| Some(all[at / 2])),
    ("sub_group_shuffle_xor(x, 5)", |all, at| all.get(at ^ 5).copied()),
    ("sub_group_shuffle_up(x, 3)", |all, at| Some(all[at.checked_sub(3)?])),
    ("sub_group_shuffle_down(x, 2)", |all, at| all.get(at + 2).copied()),
    ("sub_group_rotate(x, -1)", |all, at| {
        (at > 0 || all.len() % 8 == 0).then(|| all[(at + all.len() - 1) % all.len()])
    }),
    ("sub_group_clustered_rotate(x, 3, 4)", |all, at| all.get(at & !3 | (at + 3) & 3).copied()),
];

#[test]
fn sub_group_functions_cover_each_size_and_partial_sub_groups() {
    let collectives = [BOTH, EXCHANGES].concat();
    let narrow = [(Signed(8), 8), (Signed(32), 16), (Real(Float), 32), (Signed(64), 32), (Real(Half), 16)];
    for (ty, size) in narrow.into_iter().chain([(Signed(64), 64), (Signed(16), 64)]) {
        let attribute = format!("__attribute__((intel_reqd_sub_group_size({size})))");
        check(&collective_kernel(&attribute, ty, "sub_group", &collectives), &collectives, 2 * size.max(32) + 6, size);
    }
}

#[test]
fn sub_groups_are_numbered_along_the_linear_id() {
    let source = "kernel void k(global uint4 *out) {
            sub_group_barrier(CLK_GLOBAL_MEM_FENCE);
            out[get_global_id(1) * 10 + get_global_id(0)] = (uint4)(get_sub_group_id(), get_max_sub_group_size(),
                get_num_sub_groups(), get_enqueued_num_sub_groups());
    }";
    let mut out = [[0; 4]; 110];
    run(source, Range::new([10, 11]).local([10, 7]), [output(&mut out)]);
    for (index, got) in (0..).zip(out) {
        assert_eq!(got, [index % 70 / 32, 32, if index < 70 { 3 } else { 2 }, 3]);
    }
}

#[test]
fn a_private_pointer_from_before_a_barrier_still_aliases_its_array() {
    let source = "kernel void k(global uint *out, global const uint *in) {
        uint v[8], *p = v, start = in[get_global_id(0)];
        for (int j = 0; j < 8; j++) v[j] = j;
        while (*p < start % 4) p++;
        barrier(CLK_LOCAL_MEM_FENCE);
        uint first = p[0];
        v[start % 4 + 1] = 100;
        out[get_global_id(0)] = first + p[1];
    }";
    let (starts, mut sums) = ((0..64u32).collect::<Vec<_>>(), [0u32; 64]);
    crate::client::run(source, Range::new([64]).local([64]), [output(&mut sums), input(&starts)]);
    assert_eq!(sums, std::array::from_fn(|item| item as u32 % 4 + 100));
}

//! The functions of a sub-group that only some of its work-items reach.

use super::precision::Precision::{Double, Float, Half};
use super::scalar::Scalar::{self, Real, Signed, Unsigned};
use super::{kernel, run};
use crate::client::{Range, input, output};

/// What one work-item sees of its sub-group.
struct View<'a> {
    /// The ids and the values of those that take part.
    active: &'a [(usize, i64)],
    id: usize,
    full_size: usize,
}

impl View<'_> {
    fn values(&self, among: impl Fn(usize) -> bool) -> impl Iterator<Item = i64> {
        self.active.iter().filter(move |item| among(item.0)).map(|item| item.1)
    }

    fn all(&self) -> impl Iterator<Item = i64> {
        self.values(|_| true)
    }

    fn before(&self) -> impl Iterator<Item = i64> {
        self.values(|id| id < self.id)
    }

    fn up_to(&self) -> impl Iterator<Item = i64> {
        self.values(|id| id <= self.id)
    }

    fn cluster(&self, size: usize) -> impl Iterator<Item = i64> {
        self.values(move |id| id / size == self.id / size)
    }

    fn of(&self, source: usize) -> Option<i64> {
        self.values(|id| id == source).next()
    }

    /// A bit for each that has a positive value.
    fn ballot(&self) -> u64 {
        self.active.iter().map(|&(id, x)| u64::from(x > 0) << id).sum()
    }

    fn mask(&self, has: impl Fn(usize) -> bool) -> Option<i64> {
        Some((0..self.full_size).map(|id| u64::from(has(id)) << id).sum::<u64>() as i64)
    }
}

/// An expression of `x` in which `G_` stands for `sub_group_`, with its value where that is defined.
type Case = (&'static str, fn(&View) -> Option<i64>);

const NUMBERS: &[Case] = &[
    ("G_non_uniform_reduce_add(x)", |view| Some(view.all().sum())),
    ("G_non_uniform_reduce_min(x)", |view| view.all().min()),
    ("G_non_uniform_reduce_mul((T)(x < 0 ? -1 : 1))", |view| Some(view.all().map(|x| x >> 63 | 1).product())),
    ("G_non_uniform_scan_inclusive_add(x)", |view| Some(view.up_to().sum())),
    ("G_non_uniform_scan_inclusive_max(x)", |view| view.up_to().max()),
    ("G_non_uniform_scan_exclusive_add(x)", |view| Some(view.before().sum())),
    ("min(G_non_uniform_scan_exclusive_min(x), (T)9)", |view| view.before().min().or(Some(9))),
    ("G_non_uniform_scan_exclusive_mul((T)-1)", |view| Some(view.before().map(|_| -1).product())),
    ("G_clustered_reduce_add(x, 1)", |view| view.of(view.id)),
    ("G_clustered_reduce_add(x, 2)", |view| Some(view.cluster(2).sum())),
    ("G_clustered_reduce_max(x, 8)", |view| view.cluster(8).max()),
    ("G_clustered_reduce_add(x, get_max_sub_group_size() / 2)", |view| Some(view.cluster(view.full_size / 2).sum())),
    ("G_broadcast_first(x)", |view| view.all().next()),
    ("G_non_uniform_broadcast((T2)(0, x), 5).y", |view| view.of(5)),
    ("G_non_uniform_all_equal((T)(x == -3))", |view| {
        Some(view.all().all(|x| (x == -3) == (view.active[0].1 == -3)).into())
    }),
    ("intel_G_shuffle(x, id * 7 % 8)", |view| view.of(view.id * 7 % 8)),
    ("intel_G_shuffle(x, (int)x + 3)", |view| view.of((view.of(view.id)? + 3) as usize)),
    ("intel_G_shuffle_xor(x, 6)", |view| view.of(view.id ^ 6)),
    ("intel_G_shuffle_down(x, (T)(x + 9), 3)", |view| {
        Some(view.of((view.id + 3) % view.full_size)? + 9 * i64::from(view.id + 3 >= view.full_size))
    }),
    ("intel_G_shuffle_up((T)(x + 9), x, 5)", |view| {
        Some(view.of((view.id + view.full_size - 5) % view.full_size)? + 9 * i64::from(view.id < 5))
    }),
];

const BITS: &[Case] = &[
    ("G_non_uniform_reduce_xor(x)", |view| view.all().reduce(|a, b| a ^ b)),
    ("G_non_uniform_scan_exclusive_and(x)", |view| Some(view.before().fold(-1, |a, b| a & b))),
    ("G_clustered_reduce_or(x, 4)", |view| view.cluster(4).reduce(|a, b| a | b)),
    ("G_non_uniform_scan_exclusive_logical_and(x)", |view| Some(view.before().all(|x| x != 0).into())),
    ("G_non_uniform_reduce_logical_xor(x)", |view| Some(view.all().filter(|&x| x != 0).count() as i64 % 2)),
    ("G_clustered_reduce_logical_or(x & 2, 2)", |view| Some(view.cluster(2).any(|x| x & 2 != 0).into())),
    ("G_elect()", |view| Some((view.active[0].0 == view.id).into())),
    ("G_non_uniform_all(x + 3)", |view| Some(view.all().all(|x| x != -3).into())),
    ("G_non_uniform_any(x == 3)", |view| Some(view.all().any(|x| x == 3).into())),
    ("as_long2(votes).x", |view| Some(view.ballot() as i64)),
    ("as_long2(votes | get_G_ge_mask()).y", |_| Some(0)),
    ("G_inverse_ballot(votes)", |view| Some((view.ballot() >> view.id & 1) as i64)),
    ("G_ballot_bit_extract(votes, id ^ 1)", |view| Some((view.ballot() >> (view.id ^ 1) & 1) as i64)),
    ("G_ballot_bit_count(~votes)", |view| Some(view.full_size as i64 - i64::from(view.ballot().count_ones()))),
    ("G_ballot_inclusive_scan(votes)", |view| Some(view.up_to().filter(|&x| x > 0).count() as i64)),
    ("G_ballot_exclusive_scan(votes)", |view| Some(view.before().filter(|&x| x > 0).count() as i64)),
    ("G_ballot_find_lsb(votes)", |view| (view.ballot() != 0).then(|| view.ballot().trailing_zeros().into())),
    ("G_ballot_find_msb(~votes)", |view| (0..view.full_size as i64).rfind(|id| view.ballot() >> id & 1 == 0)),
    ("as_long2(get_G_eq_mask()).x", |view| view.mask(|id| id == view.id)),
    ("as_long2(get_G_ge_mask()).x", |view| view.mask(|id| id >= view.id)),
    ("as_long2(get_G_gt_mask()).x", |view| view.mask(|id| id > view.id)),
    ("as_long2(get_G_le_mask()).x", |view| view.mask(|id| id <= view.id)),
    ("as_long2(get_G_lt_mask()).x", |view| view.mask(|id| id < view.id)),
];

/// The work-items go through the cases in three parties, in groups whose last sub-group is partial.
fn check(ty: Scalar, full_size: usize, cases: &[Case]) {
    let stores: String =
        cases.iter().map(|case| format!("*out++ = {};\n", case.0.replace("G_", "sub_group_"))).collect();
    let source = format!(
        "typedef {ty} T; typedef {ty}2 T2;
        __attribute__((intel_reqd_sub_group_size({full_size})))
        kernel void k(global long *out, global const int2 *in) {{
            uint id = get_sub_group_local_id();
            T x = in[get_global_id(0)].x;
            out += get_global_id(0) * {};
            for (int party = 0; party < in[get_global_size(0)].x; party++) if (in[get_global_id(0)].y == party) {{
                uint4 votes = sub_group_ballot(x > 0);
                {stores}
            }}
        }}",
        cases.len()
    );
    let (mut random, group_size) = (fastrand::Rng::with_seed(3), 3 * full_size + 6);
    let party = |item: usize, random: &mut fastrand::Rng| if item < full_size { 0 } else { random.i32(0..8) % 6 / 2 };
    let mut items: Vec<_> = (0..2 * group_size).map(|item| [random.i32(-3..=3), party(item, &mut random)]).collect();
    let mut out = vec![0_i64; items.len() * cases.len()];
    items.push([3, 0]);
    run(&source, Range::new([2 * group_size]).local([group_size]), [output(&mut out), input(&items)]);
    let sub_groups = items.chunks_exact(group_size).flat_map(|group| group.chunks(full_size));
    for ((team, id), results) in
        sub_groups.flat_map(|team| (0..team.len()).map(move |id| (team, id))).zip(out.chunks(cases.len()))
    {
        let active = team.iter().enumerate().filter(|(_, other)| other[1] == team[id][1]);
        let active: Vec<_> = active.map(|(id, other)| (id, other[0].into())).collect();
        for ((call, answer), &got) in cases.iter().zip(results) {
            let wanted = answer(&View { active: &active, id, full_size });
            assert_eq!(got, wanted.unwrap_or(got), "{call} of {ty} at {id} of {full_size} among {active:?}");
        }
    }
}

#[test]
fn arithmetic_and_shuffles_take_the_work_items_that_are_there() {
    let types = [(Signed(8), 16), (Signed(32), 64), (Signed(64), 8), (Real(Half), 8), (Real(Float), 32)];
    types.into_iter().chain([(Real(Double), 16)]).for_each(|(ty, size)| check(ty, size, NUMBERS));
}

#[test]
fn votes_and_ballots_count_the_work_items_that_are_there() {
    [(Signed(16), 8), (Signed(32), 32), (Signed(32), 64)].into_iter().for_each(|(ty, size)| check(ty, size, BITS));
}

#[test]
fn unsigned_numbers_have_their_own_order() {
    let cases: &[Case] = &[
        ("(short)intel_G_reduce_max(x)", |view| view.all().max_by_key(|&x| x as u16)),
        ("(short)intel_G_scan_exclusive_min(x)", |view| view.before().min_by_key(|&x| x as u16).or(Some(-1))),
    ];
    check(Unsigned(16), 4, cases);
}

#[test]
fn idle_work_items_bring_no_zero_and_no_number() {
    let source = "kernel void k(global float4 *out, global const float *in) {
        if (get_sub_group_local_id() % 3 == 1)
            out[get_global_id(0)] = (float4)(sub_group_non_uniform_reduce_add(in[0]), sub_group_non_uniform_reduce_min(in[1]),
                sub_group_non_uniform_scan_exclusive_add(in[0]), sub_group_non_uniform_reduce_max(in[1 + get_global_id(0) / 7]));
    }";
    let mut out = [[0_f32; 4]; 8];
    run(source, Range::new([8]).local([8]), [output(&mut out), input(&[-0.0, f32::NAN, -5.0])]);
    assert_eq!(format!("{:?}", [out[1], out[4]]), "[[-0.0, NaN, 0.0, -5.0], [-0.0, NaN, -0.0, -5.0]]");
}

#[test]
fn a_sum_of_floats_pairs_the_far_work_items_first_on_every_back_end() {
    let source = "kernel void k(global float *x) { x[get_global_id(0)] = sub_group_reduce_add(x[get_global_id(0)]); }";
    let mut random = fastrand::Rng::with_seed(5);
    let mut values: Vec<f32> = (0..32).map(|_| (random.f32() - 0.5) * 1e3).collect();
    let mut sums = values.clone();
    kernel(source, "").run(Range::new([32]).local([32]), [output(&mut sums)]);
    for distance in [16, 8, 4, 2, 1] {
        (0..distance).for_each(|at| values[at] += values[at + distance]);
    }
    assert_eq!(sums, [values[0]; 32]);
}

#[test]
fn short_rows_are_the_sub_groups_of_code_for_intels_extension() {
    for (attribute, shuffle, row, size) in [
        ("", "intel_sub_group_shuffle", 8, 8),
        ("", "intel_sub_group_shuffle", 16, 16),
        ("", "intel_sub_group_shuffle", 12, 32),
        ("", "sub_group_shuffle", 8, 32),
        ("intel_reqd_sub_group_size(16)", "intel_sub_group_shuffle", 8, 16),
    ] {
        let source = format!(
            "__attribute__((reqd_work_group_size({row}, 8, 1), {attribute})) kernel void k(global int *out) {{
                int id = get_local_id(1) * {row} + get_local_id(0);
                out[id] = {shuffle}(id, 1) + 1000 * get_max_sub_group_size();
            }}"
        );
        let mut out = vec![0; row * 8];
        run(&source, Range::new([row, 8]).local([row, 8]), [output(&mut out)]);
        assert_eq!(out, Vec::from_iter((0..row as i32 * 8).map(|id| id / size * size + 1 + 1000 * size)), "{source}");
    }
}

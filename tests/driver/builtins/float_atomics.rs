//! Atomic operations on floating-point numbers.

use super::precision::Precision;
use super::run;
use super::scalar::Scalar::Real;
use crate::client::{Range, input, output};

const ITEMS: usize = 1000;

fn pack(precision: Precision, numbers: impl IntoIterator<Item = f64>) -> Vec<u8> {
    Real(precision).pack(numbers.into_iter().map(|number| precision.encode(number)))
}

fn unpack(precision: Precision, bytes: &[u8]) -> Vec<f64> {
    Real(precision).unpack(bytes).map(|bits| precision.decode(bits)).collect()
}

#[test]
fn each_sum_sees_another_total_on_one_address_a_few_or_many() {
    for precision in Precision::ALL {
        let ty = precision.name();
        let source = format!(
            "kernel void k(global {ty} *found, global atomic_{ty} *totals, global const uint *bins) {{
                local atomic_{ty} in_group[2];
                size_t i = get_global_id(0), n = get_global_size(0);
                if (get_local_id(0) < 2) atomic_store(&in_group[get_local_id(0)], ({ty})0);
                barrier(CLK_LOCAL_MEM_FENCE);
                if (i % 5) {{
                    found[i] = atomic_fetch_add(totals, ({ty})1);
                    found[n + i] = -atomic_fetch_sub_explicit((atomic_{ty} *)totals + 1 + bins[i], ({ty})1, memory_order_relaxed);
                    found[2 * n + i] = atomic_fetch_add_explicit(&in_group[bins[i] % 2], ({ty})1, memory_order_relaxed);
                    atomic_fetch_add_explicit(totals + 8 + i, ({ty})i, memory_order_relaxed);
                }}
            }}"
        );
        let mut random = fastrand::Rng::with_seed(6);
        let bins: Vec<u32> = (0..ITEMS).map(|item| random.u32(..=item as u32 / 150)).collect();
        let (mut found, mut totals) = (pack(precision, [0.0; 3 * ITEMS]), pack(precision, [0.0; 8 + ITEMS]));
        run(&source, Range::new([ITEMS]).local([100]), [output(&mut found), output(&mut totals), input(&bins)]);
        let (found, totals) = (unpack(precision, &found), unpack(precision, &totals));
        let count = |part: usize, is_in: &dyn Fn(usize) -> bool| {
            let items = (0..ITEMS).filter(|&item| item % 5 != 0 && is_in(item));
            let mut seen: Vec<_> = items.map(|item| found[part * ITEMS + item] as usize).collect();
            seen.sort_unstable();
            assert_eq!(seen, Vec::from_iter(0..seen.len()), "part {part} of {ty}");
            seen.len() as f64
        };
        assert_eq!(totals[0], count(0, &|_| true));
        (0..7).for_each(|bin| assert_eq!(-totals[1 + bin], count(1, &|item| bins[item] == bin as u32)));
        (0..20).for_each(|bin| _ = count(2, &|item| item / 100 * 2 + bins[item] as usize % 2 == bin));
        (0..ITEMS).for_each(|item| assert_eq!(totals[8 + item], if item % 5 == 0 { 0.0 } else { item as f64 }));
    }
}

#[test]
fn each_addend_is_rounded_into_the_total_alone() {
    let source = "kernel void k(global atomic_float *totals) {
        atomic_fetch_add_explicit(totals, 1.0f, memory_order_relaxed);
        if (get_global_id(0) % 2) atomic_fetch_add_explicit(totals + 1, -0.0f, memory_order_relaxed);
    }";
    let mut totals = [16_777_216_f32, -0.0];
    run(source, ITEMS, [output(&mut totals)]);
    assert_eq!(totals.map(f32::to_bits), [16_777_216_f32, -0.0].map(f32::to_bits));
}

#[test]
fn a_minimum_and_a_maximum_pass_over_nans_and_an_exchange_loses_nothing() {
    for precision in Precision::ALL {
        let ty = precision.name();
        let source = format!(
            "kernel void k(global {ty} *found, global atomic_{ty} *ends, global const {ty} *in) {{
                size_t i = get_global_id(0);
                atomic_fetch_min(ends, in[i]);
                atomic_fetch_max_explicit(ends + 1, in[i], memory_order_relaxed, memory_scope_device);
                atomic_fetch_max(ends + 2 + i % 2, in[i]);
                found[i] = atomic_exchange(ends + 4, ({ty})(i + 1));
                found[get_global_size(0) + i] = atomic_fetch_min(ends + 5, ({ty})-1) + atomic_load(ends + 6);
            }}"
        );
        let values = (0..ITEMS).map(|item| if item % 3 == 0 { f64::NAN } else { item as f64 - 300.0 });
        let (mut found, values) = (pack(precision, [0.0; 2 * ITEMS]), pack(precision, values));
        let mut ends = pack(precision, [f64::NAN, -500.0, f64::NAN, 900.0, 0.0, 5.0, 1.0, 0.0]);
        run(&source, ITEMS, [output(&mut found), output(&mut ends), input(&values)]);
        let (found, ends) = (unpack(precision, &found), unpack(precision, &ends));
        assert_eq!(ends[..4], [-299.0, 698.0, 698.0, 900.0], "{ty}");
        let mut passed: Vec<_> = found[..ITEMS].iter().chain([&ends[4]]).map(|&number| number as usize).collect();
        passed.sort_unstable();
        assert_eq!(passed, Vec::from_iter(0..=ITEMS));
        assert_eq!(found[ITEMS..].iter().filter(|&&number| number != 0.0).collect::<Vec<_>>(), [&6.0]);
    }
}

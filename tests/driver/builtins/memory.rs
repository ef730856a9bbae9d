//! Vector loads and stores, shuffles, copies between address spaces, and generic pointers.

use super::scalar::Scalar::{self, Unsigned};
use super::{evaluate, operands, run};
use crate::client::{Range, input, local, output};

#[test]
fn vectors_of_three_are_packed_unless_aligned() {
    let source = "kernel void k(global half *packed, global half *aligned, global float *copy, constant float *in) {
        size_t i = get_global_id(0);
        float own[3];
        vstore3(vload3(i, in + 1), 0, own);
        vstore_half3(vload3(0, own), i, packed);
        vstorea_half3(vload_half3(i, packed), i, aligned);
        vstore3(vloada_half3(i, aligned), i, copy);
    }";
    let numbers: Vec<f32> = (0..=60_u8).map(f32::from).collect();
    let (mut packed, mut aligned, mut copy) = ([half::f16::ZERO; 60], [half::f16::NEG_ONE; 80], [0.0_f32; 60]);
    run(source, 20, [output(&mut packed), output(&mut aligned), output(&mut copy), input(&numbers)]);
    assert_eq!((&packed.map(f32::from)[..], &copy[..]), (&numbers[1..], &numbers[1..]));
    let with_gaps: Vec<f32> = numbers[1..].chunks(3).flat_map(|three| [three, &[-1.0]].concat()).collect();
    assert_eq!(aligned.map(f32::from)[..], with_gaps);
}

#[test]
fn shuffles_use_only_the_low_bits_of_the_mask() {
    for (ty, width) in Scalar::all().zip([2, 4, 8].into_iter().cycle()) {
        let [masks, a, b] = operands([Unsigned(ty.bits()), ty, ty]);
        let calls = ["shuffle(a, c)", "shuffle2(a, b, c)", "shuffle(b.s10, c)"].map(|call| (ty, call.to_owned()));
        let got = evaluate(width, &[(ty, &a), (ty, &b), (Unsigned(ty.bits()), &masks)], &calls);
        for (index, &mask) in masks.iter().enumerate() {
            let (first, mask) = (index - index % width, mask as usize);
            let either = if mask & width == 0 { &a } else { &b };
            let wanted = [a[first + mask % width], either[first + mask % width], b[first + 1 - mask % 2]];
            assert_eq!([0, 1, 2].map(|call| got[call][index]), wanted, "{width} {ty} at {index}");
        }
    }
}

#[test]
fn async_copies_move_whole_vectors_with_any_stride() {
    let source = "kernel void k(global short3 *out, global const short3 *in, local short3 *tile) {
        size_t group = get_group_id(0);
        prefetch(in, 200);
        event_t event = async_work_group_strided_copy(tile, in + group, 50, 2, 0);
        event = async_work_group_copy(tile + 50, in + 100 + 50 * group, 50, event);
        wait_group_events(1, &event);
        event = async_work_group_strided_copy(out + group, tile, 100, 2, 0);
        wait_group_events(1, &event);
    }";
    let vectors: Vec<[i16; 4]> = (0..200).map(|index| [index, -index, 2 * index, 0]).collect();
    let mut out = [[0_i16; 4]; 200];
    run(source, Range::new([14, 3]).local([7, 3]), [output(&mut out), input(&vectors), local(800)]);
    for (index, got) in out.into_iter().enumerate() {
        assert_eq!(got, vectors[if index < 100 { index } else { 50 + 50 * (index % 2) + index / 2 }], "at {index}");
    }
}

#[test]
fn generic_pointers_tell_where_they_lead() {
    let source = "kernel void k(global int4 *out) {
        local int shared;
        int own, *places[] = { (global int *)out, &shared, &own }, *p = places[get_global_id(0)];
        out[get_global_id(0)] = (int4)(to_global(p) == p, to_local(p) == p, to_private(p) == p, get_fence(p));
    }";
    let mut out = [[0; 4]; 3];
    run(source, 3, [output(&mut out)]);
    assert_eq!(out, [[1, 0, 0, 2], [0, 1, 0, 1], [0, 0, 1, 2]]);
}

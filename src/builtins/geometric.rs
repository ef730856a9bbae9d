//! The geometric functions. They compute `half` as `float`.

use smallvec::smallvec;

use super::Element;
use super::code::Effects;
use super::expr::{Expr, Exprs};
use super::math::{Rescaling, dot, length, native_rsqrt};
use super::table::Slot::{self, Gen};
use super::table::elements::FLOATS;
use super::table::{Body, Builtin, Call, SCALAR};

const fn geometric(
    name: &'static str,
    result: Slot,
    params: &[Slot],
    body: for<'c> fn(&Call<'c>) -> Exprs<'c>,
) -> Builtin {
    Builtin::new(name, result, params, Body::Whole(body)).over(FLOATS).widths(&[1, 2, 3, 4])
}

const fn fast(name: &'static str, result: Slot, params: &[Slot], body: for<'c> fn(&Call<'c>) -> Exprs<'c>) -> Builtin {
    Builtin::new(name, result, params, Body::Whole(body)).over(&[Element::Float]).widths(&[1, 2, 3, 4])
}

pub const TABLE: &[Builtin] = &[
    geometric("dot", SCALAR, &[Gen, Gen], |call| smallvec![dot(&vector(call, 0), &vector(call, 1))]),
    geometric("cross", Gen, &[Gen, Gen], |call| cross(&vector(call, 0), &vector(call, 1))).widths(&[3, 4]),
    geometric("length", SCALAR, &[Gen], |call| shared_length(&vector(call, 0))),
    geometric("distance", SCALAR, &[Gen, Gen], |call| shared_length(&difference(call))),
    geometric("normalize", Gen, &[Gen], |call| {
        let p = vector(call, 0);
        call.code.library("normalize", Effects::None, &p, &vec![p[0].element(); p.len()], normalize)
    }),
    fast("fast_length", SCALAR, &[Gen], |call| fast_length(&call.args[0])),
    fast("fast_distance", SCALAR, &[Gen, Gen], |call| fast_length(&difference(call))),
    fast("fast_normalize", Gen, &[Gen], |call| fast_normalize(&call.args[0])),
];

fn vector<'c>(call: &Call<'c>, index: usize) -> Exprs<'c> {
    call.args[index].iter().map(|x| x.to(x.element().max(Element::Float))).collect()
}

fn difference<'c>(call: &Call<'c>) -> Exprs<'c> {
    vector(call, 0).into_iter().zip(vector(call, 1)).map(|(a, b)| a - b).collect()
}

fn cross<'c>(a: &[Expr<'c>], b: &[Expr<'c>]) -> Exprs<'c> {
    // Neither product is fused, so that parallel vectors give exactly zero.
    let components = [(1, 2), (2, 0), (0, 1)].map(|(i, j)| a[i] * b[j] - a[j] * b[i]);
    components.into_iter().chain([a[0].like(0)]).take(a.len()).collect()
}

fn shared_length<'c>(p: &[Expr<'c>]) -> Exprs<'c> {
    match p {
        [x] => smallvec![x.abs()],
        _ => p[0].code.library("length", Effects::None, p, &[p[0].element()], |p| [length(p, |length| length)]),
    }
}

fn fast_length<'c>(p: &[Expr<'c>]) -> Exprs<'c> {
    smallvec![dot(p, p).sqrt()]
}

fn scaled<'c>(p: &[Expr<'c>], factor: Expr<'c>) -> Exprs<'c> {
    p.iter().map(|&x| x * factor).collect()
}

fn normalize<'c>(p: &[Expr<'c>]) -> Exprs<'c> {
    let squares = dot(p, p);
    let rescaling = Rescaling::of(squares);
    squares.code.rarely(rescaling.is_needed, scaled(p, 1.0 / squares.sqrt()), || {
        let p = scaled(p, rescaling.factor());
        let has_infinity = p.iter().fold(squares.code.number(Element::Bool, 0), |any, x| any | x.is_infinite());
        let direction =
            |&x: &Expr<'c>| x.unless(has_infinity, (x * 0.0).unless(x.is_infinite(), x.like(1).copysign(x)));
        let p: Exprs = p.iter().map(direction).collect();
        let length = dot(&p, &p).sqrt();
        let divisor = length.unless(length.eq(0), 1);
        p.iter().map(|&x| x / divisor).collect()
    })
}

fn fast_normalize<'c>(p: &[Expr<'c>]) -> Exprs<'c> {
    let squares = dot(p, p);
    scaled(p, native_rsqrt(squares).unless(squares.lt(squares.least_normal()), 1))
}

//! One behaviour of the optimiser in each test, as IR before and after.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use insta::assert_snapshot;

use super::{canonicalise, optimise};
use crate::ir::{Function, verify_function};
use crate::opt::context::Context;

fn after(pass: fn(&mut Function, &Context), text: &str) -> String {
    let mut function = Function::parse(text);
    assert_eq!(verify_function(&function), Ok(()));
    pass(
        &mut function,
        &Context { globals: &PrimaryMap::new(), pure: &SecondaryMap::new(), arguments: &[], is_legal: false },
    );
    assert_eq!(verify_function(&function), Ok(()));
    let printed = function.to_string();
    assert_eq!(Function::parse(&printed).to_string(), printed);
    printed
}

#[test]
fn equal_instructions_are_merged_and_identities_fold() {
    let text = "fn f(x: i32, y: i32) -> i32 { a = add.i32 x, 0:i32; b = mul.i32 a, y; c = mul.i32 y, x; d = xor.i32 b, c; ret d }";
    assert_snapshot!(after(canonicalise, text), @r"
    fn f(v0: i32, v1: i32) -> i32 {
    b0:
        ret 0:i32
    }
    ");
}

#[test]
fn adding_a_positive_zero_stays_because_it_changes_a_negative_one() {
    let text = "fn f(x: f32) -> f32 { y = fadd.f32 x, 0.0:f32; ret y }";
    assert_snapshot!(after(canonicalise, text), @r"
    fn f(v0: f32) -> f32 {
    b0:
        v1 = fadd.f32 v0, 0.0:f32
        ret v1
    }
    ");
}

#[test]
fn a_short_branch_becomes_a_select() {
    let text = "fn f(c: bool, x: i32) -> i32 { branch c, b1, b2(x)
        b1:; y = xor.i32 x, 5:i32; jump b2(y)
        b2(z: i32):; ret z }";
    assert_snapshot!(after(canonicalise, text), @r"
    fn f(v0: bool, v1: i32) -> i32 {
    b0:
        v2 = xor.i32 v1, 5:i32
        v3 = select.i32 v0, v2, v1
        ret v3
    }
    ");
}

#[test]
fn a_guarded_load_is_not_speculated() {
    let text = "fn f(c: bool, p: ptr) -> i32 { branch c, b1, b2(0:i32)
        b1:; y = load.i32[global] p; jump b2(y)
        b2(z: i32):; ret z }";
    assert_snapshot!(after(canonicalise, text), @r"
    fn f(v0: bool, v1: ptr) -> i32 {
    b0:
        branch v0, b1, b2(0:i32)
    b1:
        v2 = load.i32[global] v1
        jump b2(v2)
    b2(v3: i32):
        ret v3
    }
    ");
}

#[test]
fn an_array_that_a_short_loop_fills_becomes_values() {
    let text = "fn f(x: i32) -> i32 { s = slot 12; jump b1(0:i64, x)
        b1(i: i64, y: i32):; more = slt.bool i, 3:i64; branch more, b2, b3
        b2:; p = offset.ptr[4] s, i; store[private] p, y; z = mul.i32 y, x; j = add.i64 i, 1:i64; jump b1(j, z)
        b3:; last = load.i32[private, +8] s; ret last }";
    assert_snapshot!(after(canonicalise, text), @r"
    fn f(v0: i32) -> i32 {
    b0:
        v1 = mul.i32 v0, v0
        v2 = mul.i32 v0, v1
        ret v2
    }
    ");
}

#[test]
fn a_stored_value_is_forwarded_unless_another_store_may_hit_it() {
    let text = "fn f(p: ptr, q: ptr, x: i32) -> i32, i32 { store[global] p, x; a = load.i32[global] p
        store[global] q, 7:i32; b = load.i32[global] p; ret a, b }";
    assert_snapshot!(after(optimise, text), @r"
    fn f(v0: ptr, v1: ptr, v2: i32) -> i32, i32 {
    b0:
        store[global] v0, v2
        store[global] v1, 7:i32
        v3 = load.i32[global] v0
        ret v2, v3
    }
    ");
}

#[test]
fn volatile_accesses_all_stay() {
    let text = "fn f(p: ptr) { store[global, volatile] p, 1:i32; store[global, volatile] p, 2:i32
        a = load.i32[global, volatile] p; ret }";
    assert_snapshot!(after(optimise, text), @r"
    fn f(v0: ptr) {
    b0:
        store[global, volatile] v0, 1:i32
        store[global, volatile] v0, 2:i32
        v1 = load.i32[global, volatile] v0
        ret
    }
    ");
}

#[test]
fn what_does_not_change_leaves_a_loop() {
    let text = "fn f(n: i32, x: f32) -> f32 { jump b1(0:i32, x)
        b1(i: i32, sum: f32):; root = sqrt.f32 x; next = fadd.f32 sum, root
            j = add.i32 i, 1:i32; more = slt.bool j, n; branch more, b1(j, next), b2
        b2:; ret next }";
    assert_snapshot!(after(optimise, text), @r"
    fn f(v0: i32, v1: f32) -> f32 {
    b0:
        v2 = sqrt.f32 v1
        jump b1(0:i32, v1)
    b1(v3: i32, v4: f32):
        v5 = fadd.f32 v4, v2
        v6 = add.i32 v3, 1:i32
        v7 = slt.bool v6, v0
        branch v7, b1(v6, v5), b2
    b2:
        ret v5
    }
    ");
}

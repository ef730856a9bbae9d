//! The limits on a module.

use super::malformed::refusal;
use crate::client::Context;
use crate::toolchain::assemble_spirv;

fn module(decorations: &str, rest: &str) -> Vec<u8> {
    assemble_spirv(&format!(
        "OpMemoryModel Physical64 OpenCL
        {decorations}
        %void = OpTypeVoid
        %byte = OpTypeInt 8 0
        %long = OpTypeInt 64 0
        %one = OpConstant %long 1
        %two = OpConstant %long 2
        %procedure = OpTypeFunction %void
        {rest}"
    ))
}

/// `%bytes` is an array of this length.
fn with_bytes(length: u64, rest: &str) -> Vec<u8> {
    module("", &format!("%length = OpConstant %long {length}\n%bytes = OpTypeArray %byte %length\n{rest}"))
}

fn function(body: &str) -> String {
    format!("%f = OpFunction %void None %procedure\n%entry = OpLabel\n{body}\nOpReturn\nOpFunctionEnd")
}

#[track_caller]
fn assert_beyond(module: &[u8], limit: &str) {
    let refusal = refusal(&Context::new(), module);
    assert!(refusal.as_ref().is_some_and(|refusal| refusal.contains(&format!("limit of {limit}"))), "{refusal:?}");
}

#[track_caller]
fn assert_limit([last, beyond]: [u64; 2], limit: &str, module: impl Fn(u64) -> Vec<u8>) {
    assert_eq!(refusal(&Context::new(), &module(last)), None);
    assert_beyond(&module(beyond), limit);
}

#[test]
fn the_size_of_a_module() {
    let (start, mut whole) = (module("", ""), vec![0; (256 << 20) + 4]);
    whole[..start.len()].copy_from_slice(&start);
    assert_beyond(&whole, "256 MiB");
}

#[test]
fn the_size_and_the_depth_of_a_type() {
    assert_limit([1 << 47, (1 << 47) + 1], "128 TiB", |length| with_bytes(length, ""));
    assert_limit([256, 257], "256", |depth| {
        let levels = (1..depth).map(|level| format!("%t{} = OpTypeArray %t{level} %one\n", level + 1));
        module("", &format!("%t1 = OpTypeStruct %byte\n{}", levels.collect::<String>()))
    });
}

#[test]
fn the_size_of_a_variable_or_a_value() {
    let objects = [
        "%pointer = OpTypePointer Workgroup %bytes\n%object = OpVariable %pointer Workgroup".to_owned(),
        format!("%pointer = OpTypePointer Function %bytes\n{}", function("%object = OpVariable %pointer Function")),
        function("%object = OpUndef %bytes"),
    ];
    for object in objects {
        assert_limit([1 << 30, (1 << 30) + 1], "1 GiB", |length| with_bytes(length, &object));
    }
}

#[test]
fn an_alignment() {
    let variable = "%pointer = OpTypePointer CrossWorkgroup %byte\n%variable = OpVariable %pointer CrossWorkgroup";
    assert_limit([4096, 8192], "4096", |bytes| module(&format!("OpDecorate %variable Alignment {bytes}"), variable));
}

#[test]
fn the_scalars_of_a_logical_copy() {
    let copy = function("%source = OpUndef %bytes\n%copy = OpCopyLogical %twin %source");
    let rest = format!("%twin = OpTypeArray %byte %length\n{copy}");
    assert_limit([4096, 4097], "4096 scalars", |length| with_bytes(length, &rest));
}

#[test]
fn the_constants_of_an_initialiser_that_doubles_at_each_level() {
    let levels = (0..25).map(|inner| {
        let outer = inner + 1;
        format!(
            "%t{outer} = OpTypeArray %t{inner} %two\n%c{outer} = OpConstantComposite %t{outer} %c{inner} %c{inner}\n"
        )
    });
    let rest = format!(
        "%t0 = OpTypeStruct %byte
        %c0 = OpConstantNull %t0
        {}
        %pointer = OpTypePointer UniformConstant %t25
        %variable = OpVariable %pointer UniformConstant %c25",
        levels.collect::<String>()
    );
    assert_beyond(&module("", &rest), "33554432 constants");
}

#[test]
fn the_bytes_of_a_sparse_initialiser() {
    let rest = "%whole = OpTypeStruct %bytes %long
        %pointer = OpTypePointer CrossWorkgroup %whole
        %zeros = OpConstantNull %bytes
        %value = OpConstantComposite %whole %zeros %one
        %variable = OpVariable %pointer CrossWorkgroup %value";
    assert_beyond(&with_bytes(256 << 20, rest), "256 MiB");
}

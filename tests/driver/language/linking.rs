//! Which definition a call reaches when units are linked.

use cl_sys::*;

use crate::client::{Context, Program, output};
use crate::toolchain::assemble_spirv;

/// A unit with these declarations, and a kernel that stores the value.
fn unit(context: &Context, declarations: &str, kernel: &str, value: &str) -> Program {
    context.source(format!("{declarations} kernel void {kernel}(global float *out) {{ *out = {value}; }}")).compiled("")
}

/// The units must give the same values in either order, through a library, and from a binary.
#[track_caller]
fn assert_values(context: &Context, units: &[Program], wanted: &[(&str, f32)]) {
    let link = |options, inputs: &[&Program]| {
        let (program, code) = context.link(options, inputs);
        assert_eq!(code, CL_SUCCESS, "{}", program.log());
        program
    };
    let (forward, backward): (Vec<_>, Vec<_>) = (units.iter().collect(), units.iter().rev().collect());
    let library = link("-create-library", &forward[1..]);
    let stored = context.binary(&link("", &forward).to_binary()).unwrap().built("");
    for program in [link("", &forward), link("", &backward), link("", &[&library, &units[0]]), stored] {
        for &(kernel, value) in wanted {
            let mut out = [0_f32];
            program.kernel(kernel).run(1, [output(&mut out)]);
            assert_eq!(out, [value], "{kernel}");
        }
    }
}

#[test]
fn inline_definitions_stay_in_their_units() {
    let context = Context::new();
    for start in ["inline", "extern inline", "int f(void); inline", "static inline"] {
        let units = [
            unit(&context, &format!("{start} int f(void) {{ return 1; }}"), "a", "f()"),
            unit(&context, &format!("{start} int f(void) {{ return 2; }}"), "b", "f()"),
            unit(&context, "inline float f(float x) { return x; }", "c", "f(2.5f)"),
            unit(&context, "int f(void) { return 4; }", "d", "f()"),
            unit(&context, "int f(void);", "e", "f()"),
        ];
        assert_values(&context, &units, &[("a", 1.0), ("b", 2.0), ("c", 2.5), ("d", 4.0), ("e", 4.0)]);
    }
}

#[test]
fn only_an_external_inline_definition_serves_other_units() {
    let context = Context::new();
    let caller = || unit(&context, "int f(void);", "a", "f()");
    for definition in ["extern inline int f(void) { return 1; }", "inline int f(void) { return 1; } int f(void);"] {
        assert_values(&context, &[caller(), unit(&context, definition, "b", "0")], &[("a", 1.0)]);
    }
    let (program, code) =
        context.link("", &[&caller(), &unit(&context, "inline int f(void) { return 1; }", "b", "f()")]);
    assert_eq!(code, CL_LINK_PROGRAM_FAILURE);
    assert!(program.log().contains("'f', which is not defined"), "{}", program.log());
}

#[test]
fn a_weak_definition_gives_way_in_its_own_unit_too() {
    let context = Context::new();
    let weak = unit(&context, "__attribute__((weak)) int f(void) { return 1; }", "a", "f()");
    assert_values(&context, &[weak, unit(&context, "int f(void) { return 2; }", "b", "f()")], &[("a", 2.0)]);
}

#[test]
fn a_prototype_with_the_name_of_a_builtin_reaches_a_definition_or_else_the_builtin() {
    let context = Context::new();
    let prototypes = "int max(int, int); int mix(int, int); float sqrt(float); double sqrt(double); int abs(int);
        void barrier(uint); int printf(constant char *, ...);";
    let definitions = "extern inline int max(int a, int b) { return 100; } int mix(int a, int b) { return a - b; }";
    let units = [
        unit(&context, prototypes, "a", "max(1, 2) + max(1.5f, 0.5f) + mix(30, 10)"),
        unit(&context, prototypes, "b", "(barrier(0), sqrt(4.0f) + sqrt(9.0) + abs(-10))"),
        unit(&context, definitions, "c", "max(1, 2) + max(1.5f, 0.5f)"),
        unit(&context, "double sqrt(double);", "d", "max(1, 2) + sqrt(16.0)"),
    ];
    assert_values(&context, &units, &[("a", 121.5), ("b", 15.0), ("c", 101.5), ("d", 6.0)]);
}

#[test]
fn link_once_functions_stay_in_their_modules() {
    let context = Context::new();
    let module = |kernel: &str, value: u32| {
        let text = format!(
            r#"OpMemoryModel Physical64 OpenCL
            OpEntryPoint Kernel %k "{kernel}"
            OpDecorate %f LinkageAttributes "f" LinkOnceODR
            %void = OpTypeVoid
            %float = OpTypeFloat 32
            %pointer = OpTypePointer CrossWorkgroup %float
            %f_type = OpTypeFunction %float
            %k_type = OpTypeFunction %void %pointer
            %value = OpConstant %float {value}
            %f = OpFunction %float None %f_type
            %start = OpLabel
            OpReturnValue %value
            OpFunctionEnd
            %k = OpFunction %void None %k_type
            %out = OpFunctionParameter %pointer
            %entry = OpLabel
            %result = OpFunctionCall %float %f
            OpStore %out %result
            OpReturn
            OpFunctionEnd"#
        );
        context.spirv(&assemble_spirv(&text)).unwrap().compiled("")
    };
    assert_values(&context, &[module("a", 1), module("b", 2)], &[("a", 1.0), ("b", 2.0)]);
    assert_values(&context, &[unit(&context, "float f(void);", "a", "f()"), module("b", 2)], &[("a", 2.0)]);
}

use super::*;
use crate::builtins::table::elements;
use crate::ir::{self, Builder, Function, Module, Space, Type, Values};

/// Reads a type such as `float4`, `bool` or `global int*`.
fn parse(text: &str) -> Ty {
    let number = |text: &str| {
        let name = text.trim_end_matches(|c: char| c.is_ascii_digit());
        let element = elements::ALL.iter().find(|element| element.name() == name).copied().unwrap_or(Element::Bool);
        Number { element, width: text[name.len()..].parse().unwrap_or(1) }
    };
    match text.strip_suffix('*').and_then(|text| text.split_once(' ')) {
        Some((space, to)) => {
            let space = if space == "global" { Space::Global } else { Space::Constant };
            Ty::Pointer { to: Pointee::Number(number(to)), space, is_const: false }
        }
        None => Ty::Number(number(text)),
    }
}

fn outcome(call: &str, version: u16) -> String {
    let (name, args) = call.trim_end_matches(')').split_once('(').unwrap();
    let args: Vec<Ty> = args.split(", ").map(parse).collect();
    match resolve(name, &args, Dialect { version, ..Dialect::default() }) {
        Ok(overload) => {
            let params: Vec<String> = overload.params.iter().map(Ty::to_string).collect();
            format!("{} ({})", overload.result, params.join(", "))
        }
        Err(sentence) => sentence,
    }
}

#[test]
fn calls_choose_the_overload_that_cpp_would() {
    for (call, chosen) in [
        ("abs(bool)", "uint (int)"),
        ("pow(float, int)", "float (float, float)"),
        ("pow(float4, double)", "float4 (float4, float4)"),
        ("max(float4, int)", "float4 (float4, float)"),
        ("clamp(uchar8, int, int)", "uchar8 (uchar8, uchar, uchar)"),
        ("native_sqrt(int)", "float (float)"),
        ("isnan(double)", "int (double)"),
        ("isnan(double2)", "long2 (double2)"),
        ("select(float, float, bool)", "float (float, float, int)"),
        ("shuffle(half4, ushort8)", "half8 (half4, ushort8)"),
        ("convert_uchar3_sat_rtp(double3)", "uchar3 (double3)"),
        ("atomic_add(global uint*, int)", "uint (global uint *, uint)"),
        ("vload_half4(int, constant ushort*)", "float4 (ulong, const constant half *)"),
        ("vstore2(int, int, global float*)", "void (float2, ulong, global float *)"),
    ] {
        assert_eq!(outcome(call, 120), chosen, "{call}");
    }
}

#[test]
fn bad_calls_get_a_reason() {
    for (call, reason) in [
        ("sqrt(int)", "the call 'sqrt(int)' is ambiguous: it could take (half), (float) or (double)"),
        ("max(int, uint)", "the call 'max(int, uint)' is ambiguous: it could take (int, int) or (uint, uint)"),
        ("sin(int4)", "no 'sin' takes (int4)"),
        ("dot(float2, float3)", "no 'dot' takes (float2, float3)"),
        ("fma(float)", "no 'fma' takes 1 argument"),
        ("vstore2(int2, int, constant int*)", "no 'vstore2' takes (int2, int, constant int *)"),
        ("ctz(int)", "'ctz' needs a later version of OpenCL C: build with -cl-std=CL3.0"),
    ] {
        assert_eq!(outcome(call, 120), reason);
    }
}

#[test]
fn only_well_formed_family_names_are_builtins() {
    for name in ["convert_half16_rtz", "convert_ulong_sat", "vload3", "vload_half", "vstorea_half8_rtn"] {
        assert!(is_builtin(name), "{name}");
    }
    for name in ["convert_float_sat", "convert_int1", "convert_int5", "convert_bool", "vload", "vload4_rte", "vstore_"]
    {
        assert!(!is_builtin(name), "{name}");
    }
}

/// The argument types that fit a row exactly, once for each address space or image shape.
fn exact_calls(builtin: &Builtin, instance: Instantiation) -> Vec<Vec<Ty>> {
    let call = |variant: usize| {
        builtin.params().iter().fold(Vec::new(), |mut args, &slot| {
            let instance = Instantiation { args: &args, ..instance };
            let ty = match slot {
                Slot::Mut(to, spaces) | Slot::Const(to, spaces) => {
                    Ty::Pointer { to: instance.pointee(*to), space: spaces[variant % spaces.len()], is_const: false }
                }
                Slot::Image(shapes, accesses) => {
                    Ty::Image { shape: shapes[variant % shapes.len()], access: accesses[0] }
                }
                _ => instance.ty(slot),
            };
            args.push(ty);
            args
        })
    };
    let mut calls: Vec<_> = (0..8).map(call).collect();
    calls.dedup();
    calls
}

fn ir_types(ty: Ty) -> Vec<Type> {
    match ty {
        Ty::Void => vec![],
        Ty::Number(number) => vec![number.element.ir(); number.width.into()],
        Ty::Pointer { .. } | Ty::Image { .. } => vec![Type::PTR],
        Ty::Sampler => vec![Type::I32],
        Ty::Int128 { .. } => vec![Type::I64; 2],
        Ty::Event => vec![Type::I64],
    }
}

fn add_caller(module: &mut Module, overload: &Overload) {
    let mut function = Function::new(format!("{overload:?}"), &[], &ir_types(overload.result));
    let mut arg = |&ty| ir_types(ty).into_iter().map(|ty| function.add_param(Function::ENTRY, ty)).collect();
    let args: Vec<Values> = overload.params.iter().map(&mut arg).collect();
    let mut builder = Builder::new(function);
    let results = overload.emit(module, &mut builder, &args);
    builder.ret(&results);
    module.functions.push(builder.finish());
}

#[test]
fn every_overload_is_found_and_writes_valid_ir() {
    for builtin in TABLES.iter().copied().flatten() {
        let mut module = Module::default();
        for &width in &builtin.widths[..builtin.widths.len().min(3)] {
            let name = builtin
                .name
                .replace("convert*", "convert_half*_rtz")
                .replace('*', ["", "", "2", "3"][usize::from(width.min(3))]);
            let suffixes = name::split(&name).1;
            for &element in builtin.elements.iter().filter(|_| !matches!(&*name, "vload" | "vstore")) {
                for args in
                    exact_calls(builtin, Instantiation { generic: Number { element, width }, suffixes, args: &[] })
                {
                    let dialect = Dialect { unsafe_math: width == 2, ..Dialect::default() };
                    add_caller(&mut module, &resolve(&name, &args, dialect).unwrap());
                }
            }
        }
        assert_eq!(ir::verify(&module), Ok(()), "{}", builtin.name);
    }
}

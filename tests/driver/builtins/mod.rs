//! The builtin functions, each against an answer that the host works out in its own way.

mod arithmetic;
mod atomics;
mod blocks;
mod common;
mod conversions;
mod enqueue;
mod float_atomics;
mod groups;
mod images;
mod int128;
mod integers;
mod math;
mod memory;
mod pipes;
mod precision;
mod printf;
mod relational;
mod scalar;
mod sub_groups;

use self::scalar::Scalar;
use crate::client::{Arg, Context, Kernel, Program, Range, input, output};

const WIDTHS: [usize; 6] = [1, 2, 3, 4, 8, 16];

/// Builds the kernel `k` as OpenCL C 3.0 with `half`.
#[track_caller]
fn kernel(source: &str, options: &str) -> Kernel {
    let source = format!("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n{source}");
    Context::new().build(source, &format!("-cl-std=CL3.0 {options}")).kernel("k")
}

#[track_caller]
fn run<'a>(source: &str, range: impl Into<Range>, args: impl IntoIterator<Item = Arg<'a>>) {
    kernel(source, "").run(range, args);
}

/// What ends the name of a type of this width.
fn suffix(width: usize) -> String {
    if width == 1 { String::new() } else { width.to_string() }
}

/// Evaluates expressions of the vectors `a`, `b` and `c`, which run through the inputs, and gives the components of
/// each one's results. All numbers are bits. In an expression, `#` stands for the width.
#[track_caller]
fn evaluate(width: usize, inputs: &[(Scalar, &[u64])], expressions: &[(Scalar, String)]) -> Vec<Vec<u64>> {
    let (count, items) = (inputs[0].1.len(), inputs[0].1.len().div_ceil(width));
    let section = items * width;
    let (mut params, mut body) = (String::new(), String::new());
    for (name, (ty, _)) in ["a", "b", "c"].into_iter().zip(inputs) {
        params += &format!(", global const {ty} *{name}s");
        body += &match width {
            1 => format!("{ty} {name} = {name}s[i];\n"),
            _ => format!("{ty}# {name} = vload#(i, {name}s);\n"),
        };
    }
    for (index, (ty, expression)) in expressions.iter().enumerate() {
        let place = format!("((global {ty} *)(out + {}))", index * section);
        body += &match width {
            1 => format!("{place}[i] = {expression};\n"),
            _ => format!("vstore#({expression}, i, {place});\n"),
        };
    }
    let source = format!("kernel void k(global ulong *out{params}) {{ size_t i = get_global_id(0);\n{body}}}");
    let packed: Vec<_> = inputs.iter().map(|(ty, bits)| ty.pack(bits.iter().copied().cycle().take(section))).collect();
    let mut out = vec![0_u8; 8 * section * expressions.len()];
    let args = [output(&mut out)].into_iter().chain(packed.iter().map(|bytes| input(bytes)));
    run(&source.replace('#', &suffix(width)), items, args);
    out.chunks(8 * section).zip(expressions).map(|(bytes, (ty, _))| ty.unpack(bytes).take(count).collect()).collect()
}

/// Three columns of inputs: the types' landmarks in combination, and then random numbers.
fn operands(types: [Scalar; 3]) -> [Vec<u64>; 3] {
    let (mut random, mut period) = (fastrand::Rng::with_seed(2), 1);
    types.map(|ty| {
        let (landmarks, step) = (ty.landmarks(), period);
        period *= landmarks.len();
        let combined = (0..4096).map(|index| landmarks[index / step % landmarks.len()]);
        combined.chain((0..1024).map(|_| ty.random(&mut random))).collect()
    })
}

/// OpenCL C 2.0, as it is and through clang and SPIR-V.
fn both_front_ends(context: &Context, source: &str) -> [Program; 2] {
    let module = crate::toolchain::clang_spirv(source, "-cl-std=CL2.0");
    [context.build(source, "-cl-std=CL2.0"), context.spirv(&module).unwrap().built("")]
}

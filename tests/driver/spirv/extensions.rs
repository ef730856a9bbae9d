//! The extensions that DPC++ uses, in the forms that no OpenCL C compiles to.

use cl_sys::*;

use super::template::{Template, mapped};
use crate::client::{Context, device, query_text};

fn random_longs(count: usize) -> Vec<u64> {
    let mut random = fastrand::Rng::with_seed(5);
    (0..count).map(|_| random.u64(..)).collect()
}

#[test]
fn a_sub_group_has_the_uniform_instructions_too() {
    let inputs = random_longs(20);
    let head = "OpCapability GroupUniformArithmeticKHR\nOpExecutionMode %k SubgroupSize 8";
    let found =
        Template { head, body: "%y = OpGroupIMulKHR %long %3i InclusiveScan %x", ..Template::default() }.map(&inputs);
    let products = |group: &[u64]| {
        Vec::from_iter((1..=group.len()).map(|end| group[..end].iter().fold(1, |a, &b| b.wrapping_mul(a))))
    };
    assert_eq!(found, Vec::from_iter(inputs.chunks(8).flat_map(products)));
}

#[test]
fn a_work_group_scans_small_integers_from_their_own_identities() {
    let inputs = random_longs(12);
    for (op, identity, combine) in [("SMin", i8::MAX, i8::min as fn(_, _) -> _), ("SMax", i8::MIN, i8::max)] {
        let body =
            format!("%a = OpUConvert %char %x\n%b = OpGroup{op} %char %2i ExclusiveScan %a\n%y = OpSConvert %long %b");
        let wanted = (0..12).map(|end| inputs[..end].iter().map(|&x| x as i8).fold(identity, combine) as u64);
        assert_eq!(Template { body: &body, ..Template::default() }.map(&inputs), Vec::from_iter(wanted), "{op}");
    }
}

#[test]
fn a_vote_on_vectors_compares_all_components() {
    let body = "%a = OpBitcast %int2 %x\n%b = OpGroupNonUniformAllEqual %bool %3i %a\n%c = OpSelect %int %b %1i %0i
        %y = OpUConvert %long %c";
    let template = Template { head: "OpExecutionMode %k SubgroupSize 4", body, ..Template::default() };
    let inputs = [[5; 4], [5, 5, 6, 5], [5, 5, 5, 5 | 1 << 32]];
    assert_eq!(template.map(inputs.as_flattened()), [[1; 4], [0; 4], [0; 4]].as_flattened());
}

#[test]
fn halves_are_updated_atomically() {
    let declarations = "%halves = OpTypePointer CrossWorkgroup %half\n%step = OpConstant %half 0.5";
    let body = "%second = OpPtrAccessChain %pointer %data %1i
        %sum = OpBitcast %halves %second
        %most = OpPtrAccessChain %halves %sum %1i
        %copy = OpPtrAccessChain %halves %sum %2i
        %number = OpConvertUToF %half %id
        %a = OpAtomicFAddEXT %half %sum %1i %0i %step
        %b = OpAtomicFMaxEXT %half %most %1i %0i %number
        OpAtomicStore %copy %1i %0i %step
        OpReturn
        %never = OpLabel
        %y = OpCopyObject %long %x";
    let found = Template { head: "OpCapability AtomicFloat16AddEXT", declarations, body }.map(&[0; 40]);
    let halves = [0, 16, 32, 48].map(|shift| half::f16::from_bits((found[1] >> shift) as u16).to_f32());
    assert_eq!(halves, [20.0, 39.0, 0.5, 0.0]);
}

#[test]
fn the_clock_does_not_run_backwards() {
    for scope in 1..=3 {
        let body = format!(
            "%a = OpReadClockKHR %long %{scope}i\n%b = OpReadClockKHR %int2 %{scope}i\n%c = OpBitcast %long %b
            %is_later = OpULessThanEqual %bool %a %c\n%y = OpSelect %long %is_later %a %x"
        );
        let template = Template { head: "OpCapability ShaderClockKHR", body: &body, ..Template::default() };
        let [first, second] = [(); 2].map(|()| template.map(&[0])[0]);
        assert!(0 < first && first < second, "{first}, {second}");
    }
}

#[test]
fn bfloat16_is_rounded_to_even() {
    // This assembler has no names for the two conversions.
    let body = "%a = OpUConvert %int %x\n%b = OpBitcast %float %a\n!0x000417e4 %short %c %b !0x000417e5 %float %d %c
        %e = OpBitcast %int %d\n%y = OpUConvert %long %e";
    let mut inputs =
        vec![0x3f80_8000, 0x3f81_8000, 0x3f80_8001, 0x7f7f_ffff, 0x7f80_0001, 0xffff_ffff, 0x8000, 1 << 31];
    inputs.extend(random_longs(100).into_iter().map(|bits| bits >> 32));
    let rounded = |&bits: &u64| u64::from(half::bf16::from_f32(f32::from_bits(bits as u32)).to_bits()) << 16;
    let found = Template { head: "OpCapability !6115", body, ..Template::default() }.map(&inputs);
    assert_eq!(found, Vec::from_iter(inputs.iter().map(rounded)));
}

const ANY_WIDTH: &str = "OpCapability ArbitraryPrecisionIntegersINTEL";

#[test]
fn integers_of_any_width_wrap_at_it() {
    type Operation = fn(i128, i128, u32) -> i128;
    let operations: [(&str, Operation); 6] = [
        ("OpIMul %odd %a %b", |a, b, _| a * b),
        ("OpISub %odd %a %b", |a, b, _| a - b),
        ("OpSDiv %odd %a %b", |a, b, _| a / b),
        ("OpUMod %odd %a %b", |a, b, bits| a.rem_euclid(1 << bits) % b.rem_euclid(1 << bits)),
        ("OpShiftRightArithmetic %odd %a %one", |a, _, _| a >> 1),
        ("OpSLessThan %bool %a %b\n%t = OpSelect %odd %r %a %b", |a, b, _| a.min(b)),
    ];
    let inputs = random_longs(50);
    for bits in [3, 12, 33, 63] {
        let signed = |x: i128| x << (128 - bits) >> (128 - bits);
        let declarations = format!("%odd = OpTypeInt {bits} 0\n%one = OpConstant %odd 1");
        for (text, operation) in operations {
            let result = if text.contains("%t") { "%t" } else { "%r" };
            let body = format!(
                "%a = OpUConvert %odd %x\n%s = OpShiftRightLogical %long %x %3i\n%u = OpUConvert %odd %s
                %b = OpBitwiseOr %odd %u %one\n%r = {text}\n%y = OpSConvert %long {result}"
            );
            let wanted = |&x: &u64| signed(operation(signed(x.into()), signed((x >> 3 | 1).into()), bits)) as u64;
            let found = Template { head: ANY_WIDTH, declarations: &declarations, body: &body }.map(&inputs);
            assert_eq!(found, Vec::from_iter(inputs.iter().map(wanted)), "{bits} bits: {text}");
        }
    }
}

#[test]
fn an_integer_of_three_bytes_leaves_the_fourth_alone() {
    let declarations =
        "%odd = OpTypeInt 24 0\n%odds = OpTypePointer CrossWorkgroup %odd\n%char3 = OpTypeVector %char 3";
    let body = "%p = OpBitcast %odds %own\n%a = OpLoad %odd %p\n%b = OpBitcast %char3 %a
        %c = OpVectorShuffle %char3 %b %b 2 0 1\n%d = OpBitcast %odd %c\nOpStore %p %d\n%y = OpLoad %long %own";
    assert_eq!(Template { head: ANY_WIDTH, declarations, body }.map(&[0x8877_6655_4433_2211]), [0x8877_6655_4422_1133]);
}

#[test]
fn long_composites_are_joined() {
    let declarations = "%record = OpTypeStruct %char
        OpTypeStructContinuedINTEL %int
        OpTypeStructContinuedINTEL %int %int
        %byte = OpConstant %char 9
        %table = OpConstantComposite %record %byte %1i
        OpConstantCompositeContinuedINTEL %2i %3i";
    let body = "%last = OpCompositeExtract %int %table 3\n%y = OpUConvert %long %last";
    assert_eq!(Template { head: "OpCapability !6089", declarations, body }.map(&[0]), [3]);
}

#[test]
fn the_latest_versions_are_listed_and_read() {
    let listed = query_text(|size, room, ret| {
        // SAFETY: `query_text` gives room of the size that it says.
        unsafe { clGetDeviceInfo(device(), CL_DEVICE_IL_VERSION, size, room, ret) }
    });
    let body = "%halves = OpBitcast %int2 %own\n%again = OpBitcast %pointer %halves\n%z = OpLoad %long %again
        %y = OpIAdd %long %x %z";
    for minor in [5, 6] {
        assert!(listed.contains(&format!("SPIR-V_1.{minor}")), "{listed}");
        let mut module =
            Template { head: "OpCapability !71\nOpDecorate %data Uniform", body, ..Template::default() }.assembled();
        module[5] = minor;
        let program = Context::new().spirv(&module).unwrap().built("");
        assert_eq!(mapped(&program, &[4, 21]), [8, 42]);
    }
}

//! The checks of non-uniform sub-group functions, blocks, floating-point atomics, and sub-groups that wait.

use cl_sys::*;

use super::hosts::errors;
use super::kernels::{FROM_SPIRV, marks, run_all, ways};
use super::*;
use crate::client::*;

const BUGGY: &str = include_str!("buggy.cl");
const CORRECT: &str = include_str!("correct.cl");

fn from_source() -> impl Iterator<Item = (&'static str, &'static str)> {
    ways().into_iter().filter(|&way| way != FROM_SPIRV)
}

#[test]
fn each_bug_is_found_at_its_line() {
    let host = host(|| run_all(BUGGY));
    for way in from_source() {
        let outcome = host.run_with(&["--check"], &[way]);
        assert_eq!(outcome.errors(), marks(BUGGY), "{way:?}\n{}", outcome.stderr);
        for sentence in [
            "the mask of an inverse ballot must be the same in the whole sub-group, but one gives 0x2 and another 0x1",
            "the size of a cluster is 3, but must be a power of two up to the sub-group's 32",
            "the start of a block must be the same in the whole sub-group, but two differ by 4",
            "the address of this block is 8 bytes past a multiple of 16",
        ] {
            outcome.says(sentence);
        }
    }
}

#[test]
fn correct_kernels_pass_with_the_same_results() {
    let host = host(|| run_all(CORRECT));
    let unchecked = host.run(&[]).passes().stdout;
    assert_eq!(unchecked.lines().count(), CORRECT.matches("\nKERNEL(").count());
    for way in from_source() {
        assert_eq!(host.run_with(&["--check"], &[way]).passes().stdout, unchecked, "{way:?}");
    }
    let folder = tempfile::tempdir().unwrap();
    let in_step = folder.path().join("in-step.toml");
    std::fs::write(&in_step, "lock_step = true\nwithout = []\n").unwrap();
    for options in [&["--as"][..], &["--check", "--as"]] {
        assert_eq!(host.run(&[options, &[in_step.to_str().unwrap()]].concat()).passes().stdout, unchecked);
    }
}

#[test]
fn blocks_of_images_are_checked_by_their_texels() {
    let source = "#define KERNEL(name) kernel void name(read_write image2d_t words, read_write image2d_t bytes, \\
            read_only image2d_t wide, read_only image2d_t unset, global uint *out)
        #define ROW (int2)(0, get_sub_group_id())
        KERNEL(k0) { intel_sub_group_block_write_uc(words, ROW, intel_sub_group_block_read_uc(words, ROW) + get_local_id(0)); }
        KERNEL(k1) { intel_sub_group_block_write(words, ROW - 4, intel_sub_group_block_read_ul2(bytes, ROW - 3).y); }
        KERNEL(k2) { intel_sub_group_block_write2(words, ROW, (uint2)get_local_id(0)); }
        KERNEL(k3) { intel_sub_group_block_write_us(bytes, ROW + (int2)(2, 0), 1); }
        KERNEL(k4) { intel_sub_group_block_write(bytes, ROW + (int2)(4, 0), 1); }
        KERNEL(k5) { out[get_local_id(0)] = intel_sub_group_block_read(wide, ROW); }
        KERNEL(k6) { out[get_local_id(0)] = 3 * intel_sub_group_block_read(unset, ROW); }
        KERNEL(k7) { out[get_local_id(0)] = intel_sub_group_block_read(words, ROW); }";
    let outcome = host(|| {
        let context = Context::new();
        let program = context.build(source, "-cl-std=CL3.0");
        for number in 0..8 {
            let image =
                |format, width, texels: &[u8]| context.image(CL_MEM_OBJECT_IMAGE2D, format, [width, 4, 1], texels);
            let [words, bytes, wide] =
                [([CL_RGBA, CL_UNORM_INT8], 32), ([CL_R, CL_UNORM_INT8], 128), ([CL_RG, CL_FLOAT], 16)]
                    .map(|(format, width)| image(format, width, &[0; 512]));
            let unset = super::images::new_image(&context, CL_MEM_OBJECT_IMAGE2D, CL_R, [32, 4, 0]);
            let (out, items) = (context.buffer(&[0; 64]), if number == 7 { 40 } else { 64 });
            let args = [&words, &bytes, &wide, &unset, &out].map(|memory| object(memory));
            program.kernel(&format!("k{number}")).run(Range::new([items]).local([items]), args);
        }
    })
    .run(&["--check"]);
    let kinds = ["data-race", "misaligned", "out-of-bounds", "access", "uninitialised", "barrier-divergence"];
    let expected = (6..).zip(kinds).flat_map(|(line, kind)| errors(&[line], kind)).collect();
    assert_eq!(outcome.errors(), expected, "{}", outcome.stderr);
    outcome.says("a block needs a full sub-group of 32 work-items, but this one has 8");
}

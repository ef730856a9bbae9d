//! Intel's block reads and writes.

use cl_sys::*;

use super::scalar::Scalar::Unsigned;
use super::{run, suffix};
use crate::client::{Context, Range, input, object, output};

const FORMS: [(&str, usize, usize); 6] =
    [("", 4, 1), ("_ui", 4, 8), ("_uc", 1, 16), ("_us", 2, 2), ("_ul", 8, 1), ("_ul", 8, 4)];

#[test]
fn each_component_of_a_block_is_another_run_of_the_sub_group() {
    for (letters, bytes, width) in FORMS {
        let (ty, digits) = (Unsigned(8 * bytes as u32), suffix(width));
        let source = format!(
            "__attribute__((intel_reqd_sub_group_size(16)))
            kernel void k(global {ty} *out, global {ty}{digits} *own, global const {ty} *in) {{
                local {ty} tile[32 * {width}] __attribute__((aligned(16)));
                uint start = get_sub_group_id() * 16 * {width};
                own[get_global_id(0)] = intel_sub_group_block_read{letters}{digits}(in + start);
                intel_sub_group_block_write{letters}{digits}(tile + start, own[get_global_id(0)]);
                barrier(CLK_LOCAL_MEM_FENCE);
                start = 16 * {width} - start;
                intel_sub_group_block_write{letters}{digits}(out + start, intel_sub_group_block_read{letters}{digits}(tile + start));
            }}"
        );
        let mut random = fastrand::Rng::with_seed(4);
        let values: Vec<u8> = (0..32 * width * bytes).map(|_| random.u8(..)).collect();
        let (mut out, mut own) = (vec![0; values.len()], vec![0; values.len()]);
        run(&source, Range::new([32]).local([32]), [output(&mut out), output(&mut own), input(&values)]);
        assert_eq!(out, values, "{source}");
        for (index, got) in own.chunks(bytes).enumerate() {
            let (item, component) = (index / width, index % width);
            assert_eq!(got, &values[(item / 16 * 16 * width + component * 16 + item % 16) * bytes..][..bytes]);
        }
    }
}

#[test]
fn a_block_of_an_image_is_raw_bytes_whose_edges_repeat_for_reads_and_end_writes() {
    const ROW: usize = 40;
    const ROWS: usize = 5;
    let (context, texels) = (Context::new(), Vec::from_iter(1..=(ROW * ROWS) as u8));
    for (letters, bytes, width) in FORMS {
        let (ty, digits) = (Unsigned(8 * bytes as u32), suffix(width));
        let source = format!(
            "__attribute__((intel_reqd_sub_group_size(8)))
            kernel void k(read_only image2d_t from, write_only image2d_t to, global {ty}{digits} *own, global int *at) {{
                own[get_global_id(0)] = intel_sub_group_block_read{letters}{digits}(from, vload2(0, at));
                intel_sub_group_block_write{letters}{digits}(to, vload2(1, at), own[get_global_id(0)]);
            }}"
        );
        let kernel = context.build(&source, "").kernel("k");
        for at @ [from_x, from_y, to_x, to_y] in [[3, 1, 4, 0], [-6, -1, 36, 3], [30, 4, -4, -1_i32]] {
            let image = |texels: &[u8]| {
                context.image(CL_MEM_OBJECT_IMAGE2D, [CL_RGBA, CL_UNORM_INT8], [ROW / 4, ROWS, 1], texels)
            };
            let (from, to, mut own) = (image(&texels), image(&[0; ROW * ROWS]), vec![0_u8; 8 * width * bytes]);
            kernel.run(Range::new([8]).local([8]), [object(&from), object(&to), output(&mut own), input(&at)]);
            let mut written = vec![0; ROW * ROWS];
            for (index, got) in own.into_iter().enumerate() {
                let (x, y) = ((index / bytes / width * bytes + index % bytes) as i32, (index / bytes % width) as i32);
                let column = (from_x + x).div_euclid(4).clamp(0, ROW as i32 / 4 - 1) * 4 + (from_x + x).rem_euclid(4);
                assert_eq!(
                    got,
                    texels[(from_y + y).clamp(0, ROWS as i32 - 1) as usize * ROW + column as usize],
                    "{at:?}"
                );
                if let (x @ ..ROW, y @ ..ROWS) = ((to_x + x) as usize, (to_y + y) as usize) {
                    written[y * ROW + x] = got;
                }
            }
            assert_eq!(to.read_image::<u8>([ROW / 4, ROWS, 1])[..written.len()], written, "{at:?} {source}");
        }
    }
}

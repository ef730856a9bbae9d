//! Objects have the alignment that they ask for, and memory that lacks its type's still gives the right values.

use cl_sys::*;

use crate::client::{Context, create, input, local, object, output, run, scalar};

#[test]
fn each_kind_of_object_has_its_alignment() {
    for bytes in [256, 4096] {
        let source = format!(
            "typedef struct {{ int words[3]; }} __attribute__((aligned({bytes}))) wide;
            typedef struct {{ int words[3]; }} __attribute__((aligned(128))) passed;
            constant wide fixed = {{ 1 }};
            uint rest(ulong address) {{ volatile ulong hidden = address; return hidden % {bytes}; }}
            __attribute__((noinline)) uint in_callee(uint at) {{ wide own; own.words[at] = 1; return rest((ulong)&own); }}
            kernel void k(global uint *out, local char *before, local wide *given, char odd, passed value) {{
                local wide shared;
                char first[5];
                wide own;
                first[out[0]] = own.words[out[0]] = 1;
                barrier(CLK_LOCAL_MEM_FENCE);
                uint rests[] = {{ rest((ulong)&own), in_callee(out[0]), rest((ulong)&shared), rest((ulong)given),
                    rest((ulong)&fixed), rest((ulong)&value) % 128, first[out[0]] - 1 }};
                for (int i = 0; i < 7; i++) atomic_or(out + 1 + i, rests[i]);
            }}"
        );
        let mut rests = [0; 8];
        run(&source, 96, [output(&mut rests), local(3), local(2 * bytes), scalar(1_u8), scalar([0; 32])]);
        assert_eq!(rests, [0; 8]);
    }
}

#[test]
fn shorts_are_gathered_from_host_memory_at_any_address() {
    let source = "kernel void k(global ushort *out, global const ushort *table, global const uint *at) {
        out[get_global_id(0)] = table[at[get_global_id(0)]];
    }";
    let context = Context::new();
    let kernel = context.build(source, "").kernel("k");
    let mut random = fastrand::Rng::with_seed(3);
    let mut bytes: Vec<_> = (0..40_004).map(|_| random.u8(..)).collect();
    let at: Vec<_> = (0..500).map(|_| random.u32(..20_000)).collect();
    for skew in 0..4 {
        let start = bytes[skew..].as_mut_ptr().cast();
        // SAFETY: the bytes outlive the buffer.
        let raw = create(|code| unsafe { clCreateBuffer(context.raw, CL_MEM_USE_HOST_PTR, 40_000, start, code) });
        let (table, mut found) = (context.adopt_memory(raw.unwrap()), [0_u16; 500]);
        kernel.run(500, [output(&mut found), object(&table), input(&at)]);
        let expected = at.iter().map(|&at| u16::from_ne_bytes([0, 1].map(|byte| bytes[skew + 2 * at as usize + byte])));
        assert!(found.into_iter().eq(expected), "{skew} bytes off");
    }
}

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| cranecl_fuzz::opencl_c(input));

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    match cranecl_fuzz::mutated(&data[..size], seed).filter(|new| new.len() <= most) {
        Some(new) => {
            data[..new.len()].copy_from_slice(&new);
            new.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(data, size, most),
    }
});

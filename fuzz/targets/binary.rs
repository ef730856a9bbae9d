#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| cranecl_fuzz::binary(input));

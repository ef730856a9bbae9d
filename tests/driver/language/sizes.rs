//! `sizeof` and alignment of every type, against Rust's.

use crate::client::{self, output};

#[test]
fn every_type_has_its_size_and_alignment() {
    let elements = [
        ("char", size_of::<i8>()),
        ("uchar", size_of::<u8>()),
        ("short", size_of::<i16>()),
        ("ushort", size_of::<u16>()),
        ("int", size_of::<i32>()),
        ("uint", size_of::<u32>()),
        ("long", size_of::<i64>()),
        ("ulong", size_of::<u64>()),
        ("half", size_of::<half::f16>()),
        ("float", size_of::<f32>()),
        ("double", size_of::<f64>()),
    ];
    let widths = [("", 1), ("2", 2), ("3", 4), ("4", 4), ("8", 8), ("16", 16)];
    let numbers =
        elements.iter().flat_map(|(name, size)| widths.map(|(suffix, room)| (format!("{name}{suffix}"), size * room)));
    let pointers =
        ["size_t", "ptrdiff_t", "intptr_t", "uintptr_t", "global int *", "local char *", "constant float4 *", "void *"];
    let spelt_out = [("bool", 1), ("unsigned char", 1), ("short int", 2), ("unsigned", 4), ("long unsigned int", 8)];
    let others = pointers.map(|name| (name, size_of::<usize>())).into_iter().chain(spelt_out);
    let types: Vec<_> = numbers.chain(others.map(|(name, size)| (name.to_owned(), size))).collect();

    let measure = |(name, _): &(String, usize)| {
        format!(
            "{{ {name} x[3]; struct {{ char c; {name} m; }} s; *out++ = (ulong4)(sizeof({name}), sizeof x / 3, (char *)&s.m - &s.c, (char *)(x + 1) - (char *)x); }}\n"
        )
    };
    let source = format!("kernel void k(global ulong4 *out) {{\n{}}}", types.iter().map(measure).collect::<String>());
    let mut measured = vec![[0_u64; 4]; types.len()];
    client::run(&source, 1, [output(&mut measured)]);
    for ((name, size), measured) in types.iter().zip(measured) {
        assert_eq!(measured, [*size as u64; 4], "{name}");
    }
}

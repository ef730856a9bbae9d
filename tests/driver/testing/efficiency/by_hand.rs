//! The kernels of `kernels.cl`. A sub-group has 32 lanes, a sector 32 bytes, and local memory 32 banks of 4 bytes.

use super::*;
use crate::toolchain::{clang_spirv, translated};

fn check_transposes(table: &Table) {
    // 256 x 256 elements make 2048 sub-groups, each of them 32 neighbours in a row. Their floats fill 4 sectors.
    let (requests, bytes) = (256 * 256 / 32, 256 * 256 * 4);
    let in_rows = [requests, 4 * requests, bytes];
    assert_eq!(table.global("plain", "loads"), in_rows);
    // In a column they lie 1024 bytes apart, and so each in a sector of its own.
    assert_eq!(table.global("plain", "stores"), [requests, 32 * requests, bytes]);
    assert_eq!(table.lanes("plain"), [requests, 32 * requests, 0]);

    // Through a tile, both sides go along rows. A row of the tile has one word in each bank.
    for kernel in ["tiled", "padded"] {
        assert_eq!(table.global(&format!("{kernel} in"), "loads"), in_rows);
        assert_eq!(table.global(&format!("{kernel} out"), "stores"), in_rows);
        assert_eq!(table.local(&format!("{kernel} in"), "stores"), [requests, requests, 0]);
    }
    // Lane x reads the word 32 x + y, so all are in bank y: 32 passes, of which 31 are conflicts.
    assert_eq!(table.local("tiled out", "loads"), [requests, 32 * requests, 31 * requests]);
    // With padding it reads the word 33 x + y, in bank (x + y) mod 32.
    assert_eq!(table.local("padded out", "loads"), [requests, requests, 0]);
}

fn check_reductions(table: &Table) {
    let groups = |each: [u64; 3]| each.map(|count| 16 * count);
    // In each of 16 groups, the steps have 128, 64, ... 1 active items: 255 in all.
    // Interleaved: with gaps of 1 to 16 they lie in all 8 sub-groups, and then in 4, 2 and 1.
    let runs = 5 * 8 + 4 + 2 + 1;
    assert_eq!(table.lanes("interleaved"), groups([runs, 255, 32 * runs - 255]));
    // Each run loads twice and stores once, within 32 consecutive words.
    assert_eq!(table.local("interleaved", "loads"), groups([2 * runs, 2 * runs, 0]));
    assert_eq!(table.local("interleaved", "stores"), groups([runs, runs, 0]));

    // In the others, the active items are the first ones: 4 sub-groups, 2, and then 1 for six steps.
    let runs = 4 + 2 + 6;
    assert_eq!(table.lanes("sequential"), groups([runs, 255, 32 * runs - 255]));
    assert_eq!(table.local("sequential", "loads"), groups([2 * runs, 2 * runs, 0]));
    assert_eq!(table.local("sequential", "stores"), groups([runs, runs, 0]));
    assert_eq!(table.lanes("strided"), table.lanes("sequential"));
    // Strided: lanes are 2 gap words apart. Full sub-groups with gaps of 1, 2 and 4 put 2, 4 and 8 words in a bank.
    // 16 lanes with a gap of 8 share 2 banks, and from then on the 8, 4, 2 and 1 lanes share one.
    let passes = 4 * 2 + 2 * 4 + 8 + 8 + 8 + 4 + 2 + 1;
    assert_eq!(table.local("strided", "stores"), groups([runs, passes, passes - runs]));
    assert_eq!(table.local("strided", "loads"), groups([2 * runs, 2 * passes, 2 * (passes - runs)]));
}

fn is_textbook(name: &str) -> bool {
    name.ends_with("_transpose") || name.ends_with("_reduction")
}

#[test]
fn transposes() {
    let table = Table::new(KERNELS, &listed(|name| name.ends_with("_transpose")), &[]);
    check_transposes(&table);
    insta::assert_snapshot!(table.outcome.stderr);
}

#[test]
fn reductions() {
    check_reductions(&Table::new(KERNELS, &listed(|name| name.ends_with("_reduction")), &[]));
}

#[test]
fn strided_copies() {
    let table = Table::new(KERNELS, &listed(|name| name == "strided_copy"), &[]);
    // 128 sub-groups want 128 bytes each.
    let sectors = |each: u64| [128, 128 * each, 128 * 128];
    // Every other float of 256 bytes.
    assert_eq!([table.global("stride 2", "loads"), table.global("stride 2", "stores")], [8, 4].map(sectors));
    // Floats that are 64 bytes apart share no sector, and those that are 12 apart spread over 384 bytes.
    assert_eq!(table.global("stride 16 and 3", "loads"), sectors(32));
    assert_eq!(table.global("stride 16 and 3", "stores"), sectors(12));
    // The last float hangs over into a fifth sector.
    assert_eq!([table.global("offset", "loads"), table.global("offset", "stores")], [4, 5].map(sectors));
}

#[test]
fn loops_of_unequal_length_in_partial_sub_groups() {
    let table = Table::new(KERNELS, &listed(|name| name == "uneven_loops"), &[]);
    // Each of 10 groups has a sub-group of 32 and one of 16. Item i makes i trips, so they stay for 31 and 47.
    let (runs, active) = (10 * (31 + 47), 10 * (47 * 48 / 2));
    assert_eq!(table.lanes("uneven"), [runs, active, 32 * runs - active]);
    assert_eq!(table.lanes("partial"), [20, 480, 160]);
}

#[test]
fn spirv_counts_as_its_source_does() {
    let host = host(|| {
        let module = match std::env::var("LEVEL").unwrap().as_str() {
            "none" => clang_spirv(KERNELS, "-g"),
            level => translated(KERNELS, &format!("-g {level}"), "-all"),
        };
        let context = Context::new();
        launch_listed(&context, &context.spirv(&module).unwrap().built(""), is_textbook);
    });
    for level in ["none", "-O0"] {
        let table = Table::of(KERNELS, &[], |options| host.run_with(options, &[("LEVEL", level)]).passes());
        check_transposes(&table);
        check_reductions(&table);
    }
}

#[test]
fn a_profile_gives_the_geometry() {
    let (host, folder) = (listed(|name| name.ends_with("_transpose")), tempfile::tempdir().unwrap());
    // 1024 sub-groups of two rows each. A row of 32 floats fills 2 sectors of 64 bytes, and takes one pass.
    let table = Table::new(KERNELS, &host, &["--as", "amd"]);
    assert_eq!(table.global("plain", "loads"), [1024, 4096, 256 * 256 * 4]);
    // The two rows are neighbouring columns of the result, and share their 32 sectors.
    assert_eq!(table.global("plain", "stores"), [1024, 32 * 1024, 256 * 256 * 4]);
    assert_eq!(table.local("tiled out", "loads"), [1024, 64 * 1024, 62 * 1024]);

    let path = folder.path().join("card.toml");
    std::fs::write(&path, "sub_group_size = 16\nsector_size = 128\nbanks = 16\nbank_width = 8").unwrap();
    let table = Table::new(KERNELS, &host, &["--as", path.to_str().unwrap()]);
    assert_eq!(table.global("plain", "loads"), [4096, 4096, 256 * 256 * 4]);
    // A row of the tile is 16 words of 8 bytes, so a column lies in one bank.
    assert_eq!(table.local("tiled out", "loads"), [4096, 16 * 4096, 15 * 4096]);

    for (line, complaint) in
        [("banks = 24", "a power of two"), ("sector_size = 512", "at most 256"), ("bank_width = 0", "from 4 on")]
    {
        std::fs::write(&path, line).unwrap();
        let outcome = host.run(&["--as", path.to_str().unwrap()]);
        assert_ne!(outcome.status, 0);
        outcome.says(complaint);
    }
}

/// `measure.py` has made the file, on an H200.
#[test]
fn nsight_compute_agrees() {
    let table = Table::new(KERNELS, &listed(|_| true), &[]);
    let measured: Vec<_> = include_str!("measured.csv").lines().skip(1).collect();
    assert_eq!(measured.len(), BTreeSet::from_iter(table.rows.iter().map(|row| row["kernel"].as_str())).len());
    let mut differences = Vec::new();
    for line in measured {
        let kernel = line.split(',').next().unwrap();
        let own = |row: &Value| row["kernel"] == kernel;
        let global = ["global_loads", "global_stores"].map(|kind| table.sum(own, kind, ["requests", "sectors"]));
        let local =
            ["local_loads", "local_stores"].map(|kind| table.sum(own, kind, ["requests", "passes", "conflicts"]));
        let counts: Vec<_> = global.as_flattened().iter().chain(local.as_flattened()).map(u64::to_string).collect();
        let pairs = counts.into_iter().zip(line.split(',').skip(1)).filter(|(ours, theirs)| ours != theirs);
        differences.extend(pairs.map(|(ours, theirs)| format!("{kernel}: {ours} for {theirs}")));
    }
    // Both come of nvcc's unrolling. It joins the two loads of the reduction's first step, and it gives the last trips
    // of each uneven loop a loop of their own, in which lanes are at different rows.
    let reduction =
        ["400 for 336", "1520 for 1392", "1120 for 992"].map(|counts| format!("strided_reduction: {counts}"));
    assert_eq!(differences, [&reduction[..], &["uneven_loops: 1620 for 1800".to_owned()]].concat());
}

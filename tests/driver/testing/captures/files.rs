//! The file's format: old files, and those that are damaged or made to mislead.

use std::fs;
use std::io::Cursor;

use cranecl::runtime::capture::Capture;
use serde_json::{Value, json};

use super::{Desk, stored};

/// It has a linked program with an include, and each kind of block that any driver can make. Never make it again.
const FORMAT_1: &str = "format-1.capture";
const HASHED: usize = 44;

/// The stored file with another description, and the right checksum.
fn forged(change: impl FnOnce(&mut Value)) -> Vec<u8> {
    let file = fs::read(stored(FORMAT_1)).unwrap();
    let (length, rest) = file[HASHED..].split_first_chunk().unwrap();
    let (description, blobs) = rest.split_at(u64::from_le_bytes(*length) as usize);
    let mut description = serde_json::from_slice(description).unwrap();
    change(&mut description);
    let description = description.to_string();
    let hashed = [&(description.len() as u64).to_le_bytes(), description.as_bytes(), blobs].concat();
    [&file[..12], blake3::hash(&hashed).as_bytes(), &hashed].concat()
}

#[test]
fn a_capture_of_format_1_still_replays() {
    let desk = Desk::new();
    desk.replays_everywhere(&stored(FORMAT_1));
    let checked = desk.replay(&[&stored(FORMAT_1), "--check"]).exits(1);
    assert_eq!(Vec::from_iter(checked.errors().into_iter().map(|(_, kind)| kind)), ["uninitialised"]);
}

#[test]
fn any_damage_is_found() {
    let file = fs::read(stored(FORMAT_1)).unwrap();
    for at in 0..file.len() {
        let mut flipped = file.clone();
        flipped[at] ^= 1 << (at % 8);
        assert!(Capture::read(Cursor::new(flipped)).is_err() && Capture::read(Cursor::new(&file[..at])).is_err());
    }
}

#[test]
fn a_bad_file_is_refused_with_its_fault() {
    let (desk, file) = (Desk::new(), fs::read(stored(FORMAT_1)).unwrap());
    let set = |path: &str, value: Value| forged(|description| *description.pointer_mut(path).unwrap() = value);
    let cases = [
        (Vec::new(), "it is empty"),
        (b"kernel void k() {}".to_vec(), "it is no capture of CraneCL"),
        (b"CraneCL\0\x02\0\0\0".to_vec(), "it is a program binary"),
        (file[..5].to_vec(), "it is damaged or cut short"),
        (file[..file.len() - 1].to_vec(), "it is damaged or cut short"),
        ([&file[..], b"\n"].concat(), "it is damaged or cut short"),
        ([&file[..8], &[2], &file[9..]].concat(), "it has format 2, but this release reads only format 1"),
        (set("/blocks/0/before", json!(1_u64 << 40)), "it claims more bytes than it has"),
        (set("/objects/0/size", json!(u64::MAX)), "an object does not fit in its block"),
        (set("/objects/0/block", json!(99)), "an object's block is missing"),
        (set("/sizes/global", json!([1, 2, 3, 4])), "one to three dimensions"),
        (set("/kernel", json!(7)), "it is malformed: invalid type"),
    ];
    for (bytes, sentence) in cases {
        fs::write(desk.path("bad"), bytes).unwrap();
        desk.replay(&["bad"]).exits(2).says(sentence);
    }
    desk.replay(&["."]).exits(2).says("it is not a regular file");
    desk.replay(&["lost"]).exits(2).says("cannot read the capture lost: No such file");
}

#[test]
fn no_number_in_a_description_makes_a_replay_panic() {
    fn numbers(value: &Value, path: String, paths: &mut Vec<String>) {
        match value {
            Value::Number(_) => paths.push(path),
            Value::Array(all) => {
                all.iter().enumerate().for_each(|(at, own)| numbers(own, format!("{path}/{at}"), paths))
            }
            Value::Object(all) => all.iter().for_each(|(key, own)| numbers(own, format!("{path}/{key}"), paths)),
            _ => {}
        }
    }
    let (desk, mut paths, mut random) = (Desk::new(), Vec::new(), fastrand::Rng::with_seed(19));
    forged(|description| numbers(description, String::new(), &mut paths));
    for _ in 0..crate::rounds(30) {
        let (path, number) =
            (random.choice(&paths).unwrap(), random.choice([0, 1, 3, 255, 1 << 40, u64::MAX]).unwrap());
        fs::write(desk.path("odd"), forged(|description| *description.pointer_mut(path).unwrap() = json!(number)))
            .unwrap();
        let replay = desk.replay(&["odd", "--timeout=1", "--build-options=-DCHANGED"]);
        assert!(replay.status <= 2 && !replay.stderr.contains("panicked"), "{path} = {number}: {}", replay.stderr);
    }
}

#[test]
fn names_in_a_file_choose_no_path() {
    let desk = Desk::new();
    let file = forged(|description| {
        description["parts"][0]["code"]["source"][1]["name"] = json!("../../\u{1b}[2J/..\\up.sh");
        description["kernel"] = json!("k\nshell touch made");
    });
    fs::write(desk.path("odd"), file).unwrap();
    assert!(!desk.replay(&["odd", "--extract", "deep/own"]).passes().stdout.contains('\u{1b}'));
    assert_eq!(desk.names_in("deep/own"), ["part1-01-___up.h", "part1-source.cl", "part2-source.cl"]);
    desk.replay(&["odd", "--gdb", "gdb -nx -batch"]);
    assert_eq!([desk.names_in("."), desk.names_in("deep")], [vec!["deep", "odd"], vec!["own"]]);
}

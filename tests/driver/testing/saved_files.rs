//! Profiles, dumps of `clinfo` and suppression files, as people type and save them.

use cl_sys::*;

use super::*;
use crate::client::*;

/// As editors and shells write a text: with each byte order mark, and with other ends of lines.
fn saved_forms(text: &str) -> [Vec<u8>; 5] {
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let wide = |order: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(order).collect();
    [text.into(), text.replace('\n', "\r").into(), wide(u16::to_le_bytes), wide(u16::to_be_bytes), marked.into()]
}

impl Host {
    /// The last option gets a file with these contents.
    pub(super) fn run_on_file(&self, options: &[&str], contents: impl AsRef<[u8]>) -> Outcome {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, contents).unwrap();
        self.run(&[options, &[file.path().to_str().unwrap()]].concat())
    }
}

fn print_limits() {
    let [group, local, largest] =
        [CL_DEVICE_MAX_WORK_GROUP_SIZE, CL_DEVICE_LOCAL_MEM_SIZE, CL_DEVICE_MAX_MEM_ALLOC_SIZE]
            .map(|name| -> u64 { info!(query, clGetDeviceInfo(device(), name)) });
    let version = info!(query_text, clGetDeviceInfo(device(), CL_DEVICE_VERSION));
    println!("{group} {local} {largest} {}", &version[7..10]);
}

/// Each fits any machine, which would otherwise get a warning.
const PROFILE: &str = "# Größe\ngroup_size = 96 # small\nlocal_memory = \"24 KiB\"\nallocation_size = '1.5mib'\n\
    version = 1.2\nglobal_memory = '1 GiB'\n";

const TWO_CARDS: &str = r#"{ "devices" : [ { "online" : [
{ "CL_DEVICE_TYPE" : { "type" : [ "CL_DEVICE_TYPE_CPU" ] }, "CL_DEVICE_LOCAL_MEM_SIZE" : 1 },
{ "CL_DEVICE_TYPE" : { "type" : [ "CL_DEVICE_TYPE_GPU" ] }, "CL_DEVICE_P2P_DEVICES_AMD" : [ 0x563ff20d7f78 ],
"CL_DEVICE_LOCAL_MEM_SIZE" : 24576, "CL_DEVICE_MAX_WORK_GROUP_SIZE" : 0x60,
"CL_DEVICE_GLOBAL_MEM_SIZE" : 1073741824,
"CL_DEVICE_MAX_MEM_ALLOC_SIZE" : 1572864, "CL_DEVICE_VERSION" : "OpenCL 1.2 " } ] } ] }
"#;

#[test]
fn profiles_and_dumps_mean_the_same_however_they_are_saved() {
    let host = host(print_limits);
    for form in [PROFILE, TWO_CARDS].into_iter().flat_map(saved_forms) {
        let outcome = host.run_on_file(&["--as"], form).passes();
        assert_eq!([outcome.stdout, outcome.stderr], ["96 24576 1572864 1.2\n", ""]);
    }
}

#[test]
fn an_error_in_a_profile_names_the_line_and_the_key() {
    let host = host(print_limits);
    for (text, complaint) in [
        ("\nlocal_memory = '48 KB'", "in line 2, `local_memory` must be a number of bytes"),
        ("\nlocal_memory = 48 KiB", "in line 2, \"local_memory = 48 KiB\" is not TOML"),
        ("\n\ngroup_size = 0", "in line 3, `group_size` must be a whole number from 1 on, and not 0"),
        ("group_sizes = [1, 2]", "in line 1, `group_sizes` must be a list of three"),
        ("\nversion = '2.0'", "in line 2, `version` must be one of 1.2, 3.0, 3.1"),
        ("\nwithout = ['half']", "in line 2, `without` has \"half\""),
        ("without = ['cl_khr_icd']", "`without` has \"cl_khr_icd\", which the loader needs"),
        ("\n[device]\nsvm = true", "in line 2, there is an unknown field `device`"),
        (&TWO_CARDS.replace("24576", "\"<error>\""), "in line 4, `CL_DEVICE_LOCAL_MEM_SIZE` must be"),
        (&TWO_CARDS.replace("24576", "?"), "line 4"),
    ] {
        let refused = host.run_on_file(&["--as"], text);
        refused.says(complaint);
        assert_eq!(refused.status, 2);
    }
    host.run_on_file(&["--as"], "").passes().says("sets no key");
    host.run_on_file(&["--as"], "only = ['cl_khr_fp46']").passes().says("in line 1, `only` has \"cl_khr_fp46\"");
}

fn write_past_the_end() {
    run("#line 7 \"my #1:2.cl\"\nkernel void k(global int *p) { p[1] = 0; }", 1, [output(&mut [0])]);
}

const SUPPRESS: [&str; 2] = ["--check=out-of-bounds", "--suppress"];

#[test]
fn suppressions_hold_however_they_are_typed_and_saved() {
    let host = host(write_past_the_end);
    let report = host.run_on_file(&SUPPRESS, "").stderr;
    let heading = report.lines().next().unwrap();
    let summary = report.lines().find_map(|line| line.split_once(" x out-of-bounds ")).unwrap().1;
    let pasted = heading.split_once(": error").unwrap().0;
    let typed = ["kernel:k\t# known", "kernel:k#known", "Kernel : 'k' // known", "my #1:2.cl:7", "*.cl:7 # known"];
    let lines =
        typed.into_iter().chain([heading, summary, pasted]).map(|place| format!("out-of-bounds {place}").into());
    for contents in lines.chain(saved_forms("# Größe\nout-of-bounds kernel: k\n")) {
        assert_eq!(host.run_on_file(&SUPPRESS, contents).passes().stderr, "cranecl: 1 launch checked\n");
    }
    for elsewhere in ["kernel: other # k", "*.cl:7:1", "*.cl:8 # 7", "*#2.cl", "at *.cl:7 in 'other'"] {
        let outcome = host.run_on_file(&SUPPRESS, format!("out-of-bounds {elsewhere}"));
        outcome.says("has matched nothing");
        let rest: String = outcome.stderr.split_inclusive('\n').filter(|line| !line.contains("warning")).collect();
        assert_eq!((outcome.status, rest), (1, report.clone()), "{elsewhere}");
    }
}

#[test]
fn a_suppression_that_names_no_place_gets_a_warning() {
    let host = host(write_past_the_end);
    for place in ["kernel:k known", "kernel:", "k", "*.cl:7-9", "*.cl 7", "kernel:j,k"] {
        let outcome = host.run_on_file(&SUPPRESS, format!("\nout-of-bounds {place}"));
        outcome.says(&format!("in line 2, {place:?} does not look like kernel:NAME"));
    }
}

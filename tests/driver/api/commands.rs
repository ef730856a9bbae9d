//! The `cranecl` command.

use std::path::Path;
use std::process::Command;

use elf::ElfStream;
use elf::endian::AnyEndian;

use super::INCREMENT;

/// The exit status, standard output and standard error.
fn cranecl(configure: impl FnOnce(&mut Command) -> &mut Command) -> (i32, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cranecl"));
    let output = configure(command.env("TMPDIR", env!("CARGO_TARGET_TMPDIR"))).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code().unwrap(), stdout, stderr)
}

#[test]
fn demo_checks_its_kernels() {
    let (status, stdout, stderr) = cranecl(|command| command.arg("demo"));
    assert_eq!((status, stdout.matches("matches the host").count()), (0, 4), "{stdout}{stderr}");
}

#[test]
fn run_offers_one_platform_and_passes_the_status_on() {
    let (status, stdout, _) =
        cranecl(|command| command.env("OCL_ICD_VENDORS", "/nowhere").args(["run", "--", "clinfo", "-l"]));
    assert_eq!((status, stdout.matches("Platform #").count()), (0, 1));
    assert!(stdout.starts_with("Platform #0: CraneCL"), "{stdout}");
    let script = ["run", "--", "sh", "-c", "printf %s \"$0\"; exit 3", "a $b"];
    assert_eq!(cranecl(|command| command.args(script)), (3, "a $b".into(), String::new()));
    assert_eq!(cranecl(|command| command.args(["run", "no such program"])).0, 127);
}

#[test]
fn build_reports_errors_and_shows_code() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(
        folder.path().join("two kernels.cl"),
        format!("{INCREMENT}\nkernel void other(global TYPE *p) {{}}"),
    )
    .unwrap();
    let build = |options: &[&str]| {
        cranecl(|command| command.current_dir(&folder).args(["build", "two kernels.cl"]).args(options))
    };

    assert_eq!(build(&["-D", "TYPE=unsigned int"]), (0, "two kernels.cl builds: k, other\n".into(), String::new()));
    let (status, _, stderr) = build(&[]);
    assert!(status == 1 && stderr.contains("two kernels.cl:2:"), "{stderr}");
    let listings = ["ir", "asm", "report"].map(|what| build(&["-DTYPE=int", "--emit", what, "--kernel=k", "-w"]));
    assert!(listings.iter().all(|(status, stdout, _)| *status == 0 && stdout.len() > 10 && !stdout.contains("other")));
    assert!(listings[0] != listings[1] && listings[1] != listings[2]);
    assert!(build(&["-DTYPE=int", "--emit=ir", "--kernel=third"]).2.contains("no kernel named \"third\""));
    assert!(build(&["-O9"]).2.contains("-O9"));
}

#[test]
fn only_the_library_has_the_compiler() {
    let constants = |path: &Path| {
        let mut file = ElfStream::<AnyEndian, _>::open_stream(std::fs::File::open(path).unwrap()).unwrap();
        let section = *file.section_header_by_name(".rodata").unwrap().unwrap();
        String::from_utf8_lossy(file.section_data(&section).unwrap().0).into_owned()
    };
    let command = constants(Path::new(env!("CARGO_BIN_EXE_cranecl")));
    let library = constants(&std::env::current_exe().unwrap().with_file_name("libcranecl.so"));
    // None is a format, since GNU ld keeps all of those that share a section with one that is used.
    for message in ["#line takes a line number", "its parameters do not fit its type", "only its end takes the module"]
    {
        assert_eq!((library.contains(message), command.contains(message)), (true, false), "{message}");
    }
}

#[test]
fn a_bad_setting_is_named() {
    for (name, value) in
        [("CRANECL_THREADS", "0"), ("CRANECL_LANES", "3"), ("CRANECL_BACKEND", "gpu"), ("CRANECL_PERF", "on")]
    {
        let (status, stdout, stderr) = cranecl(|command| command.env(name, value).arg("demo"));
        assert_eq!((status, stdout.as_str()), (2, ""));
        assert!(stderr.contains(&format!("{name} is \"{value}\", but it must be")), "{stderr}");
    }
}

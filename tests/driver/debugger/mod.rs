//! gdb on the kernels of a C program, on the best back end and on Cranelift. It cannot trace a program under qemu.

#[cfg(target_arch = "x86_64")]
mod findings;
#[cfg(target_arch = "x86_64")]
mod sources;
#[cfg(target_arch = "x86_64")]
mod stepping;
#[cfg(target_arch = "x86_64")]
mod variables;

use std::process::Command;

use tempfile::TempDir;

use crate::toolchain::tool;

const TOUR: &str = include_str!("tour.cl");
/// What it writes in groups of 4, as worked out by hand.
const TOUR_RESULT: &str = "out = 25 37 49 31 59 71 53 65";

/// A folder with the host and the files of its program.
struct Bench {
    folder: TempDir,
    files: Vec<&'static str>,
    options: &'static str,
    sizes: [&'static str; 2],
    flags: &'static [&'static str],
}

impl Bench {
    fn new(files: &[(&'static str, &[u8])]) -> Bench {
        let folder = tempfile::tempdir().unwrap();
        let host = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/driver/debugger/host.c");
        tool(folder.path(), "cc", &["-Wall", "-Werror", host, "-lOpenCL", "-o", "host"]);
        files.iter().for_each(|(name, contents)| std::fs::write(folder.path().join(name), contents).unwrap());
        std::fs::create_dir(folder.path().join("tmp")).unwrap();
        Bench { folder, files: files.iter().map(|file| file.0).collect(), options: "", sizes: ["8", "4"], flags: &[] }
    }

    fn of(source: &str) -> Bench {
        Bench::new(&[("k.cl", source.as_bytes())])
    }

    /// `cranecl` with these words, its flags, and the host as its program or as the last words of that.
    fn run(&self, words: &[&str], wrapper: &[&str], backend: &str) -> Transcript {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cranecl"));
        command.args(words).args(self.flags).arg("--").args(wrapper).args(["./host", self.options]);
        command.args(self.sizes).args(&self.files).current_dir(&self.folder);
        let (mut output, writer) = std::io::pipe().unwrap();
        command.stdout(writer.try_clone().unwrap()).stderr(writer);
        let mut child =
            command.env("CRANECL_BACKEND", backend).env("TMPDIR", self.folder.path().join("tmp")).spawn().unwrap();
        drop(command);
        let text = std::io::read_to_string(&mut output).unwrap();
        Transcript { passes: child.wait().unwrap().success(), text }
    }
}

#[cfg(target_arch = "x86_64")]
impl Bench {
    fn write_script(&self, script: &str) {
        std::fs::write(self.folder.path().join("script"), script.replace("; ", "\n")).unwrap();
    }

    /// Runs gdb's commands, which `; ` parts, on each of the two back ends.
    fn debug(&self, script: &str) -> [Transcript; 2] {
        self.write_script(script);
        ["auto", "cranelift"].map(|backend| self.run(&["debug", "--gdb", "gdb -batch -nx -x script"], &[], backend))
    }

    #[track_caller]
    fn shows(&self, script: &str, expected: &[&str]) {
        self.debug(script).iter().for_each(|transcript| transcript.has(expected));
    }
}

/// Standard output and standard error together.
struct Transcript {
    passes: bool,
    text: String,
}

impl Transcript {
    /// In this order.
    #[track_caller]
    fn has(&self, expected: &[&str]) {
        let mut rest = &self.text[..];
        for piece in expected {
            rest =
                rest.split_once(piece).unwrap_or_else(|| panic!("{piece:?} is missing in its place:\n{}", self.text)).1;
        }
    }
}

#[test]
fn a_build_for_a_debugger_gives_the_same_results_without_one() {
    for flags in [&[][..], &["--debug"], &["--debug", "--check"], &["--debug", "--as", "nvidia", "--shuffle", "1"]] {
        // That card has no `half`.
        let source = TOUR.replace("half h", "float h");
        let transcript = Bench { flags, ..Bench::of(&source) }.run(&["run"], &[], "auto");
        transcript.has(&[TOUR_RESULT]);
        assert!(transcript.passes, "{}", transcript.text);
    }
}

#[test]
fn without_a_debugger_findings_and_time_limits_end_as_ever() {
    let stray = Bench::of("kernel void k(global int *out, int n) {\n out[64] = n;\n}");
    let transcript = Bench { flags: &["--debug", "--check"], ..stray }.run(&["run"], &[], "auto");
    transcript.has(&["k.cl:2:", "error[out-of-bounds]"]);
    assert!(!transcript.passes && transcript.text.contains("out = 0"), "{}", transcript.text);

    let endless = Bench::of("kernel void k(volatile global int *out, int n) {\n while (n) out[0]++;\n}");
    Bench { flags: &["--debug", "--timeout", "0.2"], ..endless }.run(&["run"], &[], "auto").has(&["error[timeout]"]);
}

#[test]
fn work_items_in_lock_step_still_take_turns_at_a_lock() {
    let source = "void try_lock(volatile global int *lock, int *got) { *got = !atomic_xchg(lock, 1); }
    kernel void k(volatile global int *out, int n) {
        volatile global int *lock = out + 63;
        for (int got = 0; !got;) try_lock(lock, &got);
        out[0] += n;
        atomic_xchg(lock, 0);
    }";
    let bench = Bench { flags: &["--debug", "--as", "gpu", "--timeout", "10"], ..Bench::of(source) };
    bench.run(&["run"], &[], "auto").has(&["out = 56 0"]);
}

//! The key `dialect`, and the notes of the check `portability`.

use super::*;

const SCALED: &str = "float4 v = o[0]; o[0] = (v * 0.5).x;";

#[test]
fn a_profile_adds_and_removes_single_forms() {
    let host = host(|| {
        let context = Context::new();
        let probes = [(SCALED, ""), ("o[0] = ({ 1; });", ""), ("int *p = o; *p = 1;", ""), ("", "-O2"), ("", "-g")];
        probes.iter().for_each(|(text, options)| print!("{}", verdict(&context, text, options)));
    });
    for (dialect, verdicts) in [
        ("'standard'", "-+--+"),
        ("' Clang '", "-+-++"),
        ("'nvidia'", "-++-+"),
        ("'cpu'", "++w++"),
        ("{ accept = ['outranking-scalar'], refuse = ['Statement-Expression'] }", "+---+"),
        ("{ base = 'clang', warn = ['statement-expression'], default_version = 2.0, lacks = ['-g'] }", "-w++-"),
    ] {
        assert_eq!(run_as(&host, &format!("dialect = {dialect}")).passes().stdout, verdicts, "{dialect}");
    }
    for (dialect, sentence) in [
        ("'gcc'", "`dialect` must be one of standard, clang, nvidia and cpu"),
        ("{ accept = ['magic'] }", "`dialect.accept` has \"magic\", which is none of the forms"),
        ("{ allow = [] }", "`dialect.allow` is unknown"),
    ] {
        let outcome = run_as(&host, &format!("dialect = {dialect}"));
        outcome.says(sentence);
        assert_ne!(outcome.status, 0);
    }
}

#[test]
fn a_stand_in_describes_arguments_only_with_the_option() {
    let host = host(|| {
        for options in ["", "-cl-kernel-arg-info"] {
            let kernel = Context::new().build(source_of(""), options).kernel("k");
            print!("{} ", cl!(clGetKernelArgInfo(kernel.raw, 0, CL_KERNEL_ARG_NAME, 0, null_mut(), null_mut())));
        }
    });
    assert_eq!(host.run(&["--as", "nvidia"]).passes().stdout, format!("{CL_KERNEL_ARG_INFO_NOT_AVAILABLE} 0 "));
}

#[test]
fn the_build_command_has_the_dialect_too() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, source_of(SCALED)).unwrap();
    let build = || {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cranecl"));
        command.arg("build").arg(file.path());
        command
    };
    assert_eq!([outcome(&mut build()).status, outcome(build().env("CRANECL_DEVICE", "gpu")).status], [0, 1]);
}

#[test]
fn a_trap_fails_the_launch_at_its_line() {
    let host = host(|| {
        let kernel = Context::new().build(source_of("if (*o)\n__builtin_trap();"), "").kernel("k");
        print!("{:?}", [0, 1].map(|value| kernel.try_run(1, [output(&mut [value])]).is_ok()));
    });
    let outcome = host.run(&[]);
    assert_eq!((outcome.errors(), &*outcome.stdout), ([(4, "fault".into())].into(), "[true, false]"));
}

#[test]
fn a_stand_in_says_what_it_cannot_do() {
    let host = host(|| {
        let context = Context::new();
        for text in ["int f(int n) { return n ? f(n - 1) : 0; } @@ *o = f(*o);", "asm(\"exit;\");", SCALED] {
            eprint!("{}", context.build_errors(source_of(text), ""));
        }
        eprint!("{}", context.build(source_of("#ifdef __NV_CL_C_VERSION↵#error↵#endif @@"), "-Werror").log());
    });
    let outcome = host.run(&["--as", "nvidia"]).passes();
    outcome.says("CraneCL refuses even where the device's own compiler takes it");
    outcome.says("a GPU's instructions cannot run here");
    outcome.says("give it their type, as in '0.5f' or '(uchar)1' [outranking-scalar]");
    outcome.says("1:8: note: '__NV_CL_C_VERSION' names the device's own compiler, so CraneCL leaves it undefined");
}

#[test]
fn a_binary_still_builds_where_its_source_is_now_refused() {
    let host = host(|| {
        let (context, path) = (Context::new(), std::env::var("BINARY").unwrap());
        let Ok(binary) = std::fs::read(&path) else {
            let program = context.build(source_of(SCALED), "-cl-no-subgroup-ifp");
            return std::fs::write(path, program.to_binary()).unwrap();
        };
        let mut value = [14];
        context.binary(&binary).unwrap().built("").kernel("k").run(1, [output(&mut value)]);
        print!("{value:?}");
    });
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("binary");
    let run = |options: &[&str]| host.run_with(options, &[("BINARY", path.to_str().unwrap())]).passes().stdout;
    assert_eq!([run(&[]), run(&["--as", "gpu"])], ["", "[7]"]);
}

#[test]
fn leniencies_get_notes_that_fail_no_run() {
    let host = host(|| {
        let source = "#define HALVE(v) ((v) * 0.5)
const int two = 2;
kernel void k(global int *o) {
    float4 v = HALVE((float4)(o[0])) + HALVE((float4)(INFINITY));
#pragma cranecl ignore portability
    o[0] = v[0] > two;
    o[0] += ctz(two) + 0b1;
}";
        Context::new().build(source, "-O3").kernel("k").run(1, [output(&mut [0])]);
    });
    let notes = |options: &[&str]| {
        let stderr = host.run(options).passes().stderr;
        stderr.lines().filter(|line| line.contains("[portability]")).collect::<Vec<_>>().join("\n")
    };
    assert_snapshot!(notes(&["--check"]));
    assert_eq!(notes(&["--check=all,no-portability"]), "");
}

#[test]
fn the_manual_lists_every_form() {
    let manual = include_str!("../../../../docs/dialects.md");
    for form in cranecl::clc::Form::ALL {
        assert!(manual.contains(&format!("| `{}` |", form.name())), "{form:?}");
    }
}

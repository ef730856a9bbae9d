//! `cranecl run` stays as the program's parent, which nobody should notice.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, ChildStdout, Command, Stdio};

struct Run {
    parent: Child,
    output: BufReader<ChildStdout>,
}

impl Run {
    /// It returns when the script has printed an empty line.
    fn start(script: &str) -> Run {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cranecl"));
        command.args(["run", "--", "bash", "-c", script]).env("TMPDIR", env!("CARGO_TARGET_TMPDIR")).process_group(0);
        let mut parent = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut run = Run { output: BufReader::new(parent.stdout.take().unwrap()), parent };
        assert_eq!(run.line(), "\n");
        run
    }

    /// Empty once every process has closed the pipe.
    fn line(&mut self) -> String {
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        line
    }

    fn signal(&self, signal: i32) {
        // SAFETY: the process has not been waited for, so the id is still its own.
        assert_eq!(unsafe { libc::kill(self.parent.id() as i32, signal) }, 0);
    }
}

#[test]
fn signals_reach_the_program_and_its_end_is_the_parents() {
    let mut run =
        Run::start("for s in USR1 ALRM WINCH; do trap \"echo $s\" $s; done; echo; while :; do sleep 0.01; done");
    for (signal, name) in [(libc::SIGUSR1, "USR1\n"), (libc::SIGALRM, "ALRM\n"), (libc::SIGWINCH, "WINCH\n")] {
        run.signal(signal);
        assert_eq!(run.line(), name);
    }
    run.signal(libc::SIGTERM);
    assert_eq!(run.parent.wait().unwrap().signal(), Some(libc::SIGTERM));
}

#[test]
fn the_program_does_not_outlive_a_parent_that_is_killed() {
    let mut run = Run::start("echo; exec sleep 1000");
    run.parent.kill().unwrap();
    assert_eq!(run.line(), "");
}

#[test]
fn the_parent_stops_and_continues_with_the_program() {
    for (name, signal, is_continued_directly) in [("TSTP", libc::SIGTSTP, false), ("STOP", libc::SIGSTOP, true)] {
        let mut run = Run::start(&format!("echo; echo $$; kill -{name} $$; exit 5"));
        let (parent, program, mut status) = (run.parent.id() as i32, run.line().trim().parse().unwrap(), 0);
        // SAFETY: it writes to `status`, and neither process has been waited for.
        unsafe {
            libc::waitpid(parent, &mut status, libc::WUNTRACED);
            libc::kill(if is_continued_directly { program } else { parent }, libc::SIGCONT);
        }
        assert_eq!(std::process::ExitStatus::from_raw(status).stopped_signal(), Some(signal));
        assert_eq!(run.parent.wait().unwrap().code(), Some(5));
    }
}

#[test]
fn pipes_are_the_programs_alone() {
    let mut run = Run::start("echo; exec >&-; read status; exit $status");
    assert_eq!(run.output.read(&mut [0]).unwrap(), 0);
    writeln!(run.parent.stdin.as_ref().unwrap(), "9").unwrap();
    assert_eq!(run.parent.wait().unwrap().code(), Some(9));
}

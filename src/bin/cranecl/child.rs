//! A child process for which this one stands, as if it had been replaced by it.
//!
//! The two share a process group, so the terminal and the shell's job control reach the child directly. Signals that
//! come to this process alone are passed on, and it stops and ends as the child does.

use std::ffi::c_int;
use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, ExitStatus};
use std::ptr::null_mut;
use std::time::Duration;
use std::{io, mem};

const TERMINAL_SIGNALS: [c_int; 6] =
    [libc::SIGINT, libc::SIGQUIT, libc::SIGWINCH, libc::SIGTSTP, libc::SIGTTIN, libc::SIGTTOU];
/// How often a child that has stopped is looked at.
const INTERVAL: Duration = Duration::from_millis(20);

pub struct Child {
    id: libc::pid_t,
    /// The last process that has looked after this one while it was stopped.
    waker: Option<libc::pid_t>,
}

impl Child {
    /// From here on this process blocks all signals, and takes them in [`Child::wait`].
    pub fn spawn(program: &mut Command) -> io::Result<Child> {
        // SAFETY: the calls write only to the sets, and those in the child are allowed between `fork` and `exec`.
        unsafe {
            let (parent, mut mask) = (libc::getpid(), mem::zeroed());
            libc::sigprocmask(libc::SIG_BLOCK, &all_signals(), &mut mask);
            // While it is ignored, children leave no status behind.
            let on_child = libc::signal(libc::SIGCHLD, libc::SIG_DFL);
            program.pre_exec(move || {
                // This is the one signal that ends a process and cannot be passed on.
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                if libc::getppid() != parent {
                    libc::raise(libc::SIGKILL);
                }
                libc::signal(libc::SIGCHLD, on_child);
                libc::sigprocmask(libc::SIG_SETMASK, &mask, null_mut());
                Ok(())
            });
        }
        Ok(Child { id: program.spawn()?.id() as libc::pid_t, waker: None })
    }

    /// Waits for one signal at most, and gives the child's status once it has ended.
    pub fn wait(&mut self, at_most: Duration) -> Option<ExitStatus> {
        let limit = libc::timespec { tv_sec: at_most.as_secs() as _, tv_nsec: at_most.subsec_nanos().into() };
        // SAFETY: the calls write only to their arguments. The child has not been reaped, so its id is still its own.
        unsafe {
            let mut info = mem::zeroed();
            let signal = libc::sigtimedwait(&all_signals(), &mut info, &limit);
            if signal > 0 && signal != libc::SIGCHLD && !self.has_received(&info) {
                libc::kill(self.id, signal);
            }
        }
        self.reap()
    }

    /// Whether a signal has gone to the whole group, as far as that can be told, or is not meant for the child.
    fn has_received(&self, info: &libc::siginfo_t) -> bool {
        // SAFETY: they only read values, and a signal from a process has a sender.
        let (is_in_group, leads_session, sender) =
            unsafe { (libc::getpgid(self.id) == libc::getpgrp(), libc::getsid(0) == libc::getpid(), info.si_pid()) };
        match (info.si_code, info.si_signo) {
            (libc::SI_KERNEL, libc::SIGHUP | libc::SIGCONT) => is_in_group && !leads_session,
            (libc::SI_KERNEL, signal) => is_in_group && TERMINAL_SIGNALS.contains(&signal),
            // Our own is the SIGPIPE of a message that nobody reads.
            (libc::SI_USER, _) => {
                sender == self.id || Some(sender) == self.waker || sender as u32 == std::process::id()
            }
            _ => false,
        }
    }

    /// As the first process of a container, this one inherits orphans too.
    fn reap(&mut self) -> Option<ExitStatus> {
        loop {
            let mut raw = 0;
            // SAFETY: it writes to `raw`.
            let process = unsafe { libc::waitpid(-1, &mut raw, libc::WNOHANG | libc::WUNTRACED) };
            let status = ExitStatus::from_raw(raw);
            match status.stopped_signal() {
                _ if process <= 0 => return None,
                _ if process != self.id => {}
                None => return Some(status),
                Some(signal) => self.stop_too(signal),
            }
        }
    }

    /// Somebody may continue or kill the child alone, which would not wake this process. A third one sees to that.
    fn stop_too(&mut self, signal: c_int) {
        // SAFETY: this process has only one thread, so its copy may do anything. It is not reaped before it is killed.
        unsafe {
            let (own, waker) = (libc::getpid(), libc::fork());
            if waker == 0 {
                while libc::getppid() == own {
                    std::thread::sleep(INTERVAL);
                    if !self.is_stopped() {
                        libc::kill(own, libc::SIGCONT);
                    }
                }
                libc::_exit(0);
            } else if waker > 0 {
                self.waker = Some(waker);
                submit_to(signal);
                libc::kill(waker, libc::SIGKILL);
            }
        }
    }

    fn is_stopped(&self) -> bool {
        let status = fs::read(format!("/proc/{}/stat", self.id)).unwrap_or_default();
        // The state follows the name, which may hold any bytes.
        status.rsplit(|&byte| byte == b')').next().is_some_and(|rest| rest.starts_with(b" T"))
    }
}

/// Ends this process by the signal that has ended the child, or else gives the child's code.
pub fn end_like(status: ExitStatus) -> ExitCode {
    let Some(signal) = status.signal() else { return ExitCode::from(status.code().unwrap_or(1) as u8) };
    // SAFETY: it only forbids a core dump, which would take the place of the child's.
    unsafe { libc::prctl(libc::PR_SET_DUMPABLE, 0) };
    submit_to(signal);
    // The first process of a container is immune to its own signals.
    ExitCode::from(128 + signal as u8)
}

/// Lets go of what the child has inherited, except standard error. The other end of a pipe then sees when the child
/// closes it.
pub fn release_descriptors() -> io::Result<()> {
    let null = File::options().read(true).write(true).open("/dev/null")?;
    let open = fs::read_dir("/proc/self/fd")?.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    for descriptor in open.filter(|&descriptor: &c_int| descriptor != libc::STDERR_FILENO) {
        // SAFETY: all that this process has opened itself is closed on `exec`, so no `File` owns one that is replaced.
        unsafe {
            if libc::fcntl(descriptor, libc::F_GETFD) == 0 {
                libc::dup2(null.as_raw_fd(), descriptor);
            }
        }
    }
    Ok(())
}

/// Lets a signal have its default effect on this process.
fn submit_to(signal: c_int) {
    // SAFETY: the set is initialised before it is used, and this process has no handler that it needs.
    unsafe {
        let mut only = mem::zeroed();
        libc::sigemptyset(&mut only);
        libc::sigaddset(&mut only, signal);
        libc::signal(signal, libc::SIG_DFL);
        libc::kill(libc::getpid(), signal);
        libc::sigprocmask(libc::SIG_UNBLOCK, &only, null_mut());
        libc::sigprocmask(libc::SIG_BLOCK, &only, null_mut());
    }
}

fn all_signals() -> libc::sigset_t {
    // SAFETY: it initialises the set.
    unsafe {
        let mut all = mem::zeroed();
        libc::sigfillset(&mut all);
        all
    }
}

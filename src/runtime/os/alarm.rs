//! Interrupts a kernel that has run for too long, with one of the signals that the driver handles anyway.

use std::time::Duration;

/// A signal may find the thread outside the kernel's own code, so more follow it.
const REPEAT: Duration = Duration::from_millis(1);

/// Its address tells our signals from all others.
static TAG: u8 = 0;

fn tag() -> *mut libc::c_void {
    std::ptr::from_ref(&TAG).cast_mut().cast()
}

/// Signals the thread that has set it, until it is dropped.
pub struct Alarm(libc::timer_t);

impl Alarm {
    pub fn set(delay: Duration) -> Option<Alarm> {
        let time = |duration: Duration| libc::timespec {
            tv_sec: duration.as_secs() as _,
            tv_nsec: duration.subsec_nanos().into(),
        };
        // A delay of zero would switch it off.
        let schedule =
            libc::itimerspec { it_value: time(delay.max(Duration::from_micros(10))), it_interval: time(REPEAT) };
        // SAFETY: zeros are a valid `sigevent`, and the timer is used only if it has been made.
        unsafe {
            let (mut event, mut timer): (libc::sigevent, _) = (std::mem::zeroed(), std::ptr::null_mut());
            (event.sigev_notify, event.sigev_notify_thread_id) =
                (libc::SIGEV_THREAD_ID, libc::syscall(libc::SYS_gettid) as i32);
            (event.sigev_signo, event.sigev_value.sival_ptr) = (libc::SIGFPE, tag());
            let alarm =
                (libc::timer_create(libc::CLOCK_MONOTONIC, &mut event, &mut timer) == 0).then(|| Alarm(timer))?;
            (libc::timer_settime(timer, 0, &schedule, std::ptr::null_mut()) == 0).then_some(alarm)
        }
    }

    pub fn has_sent(info: &libc::siginfo_t) -> bool {
        // SAFETY: the signal of a timer has a value.
        info.si_code == libc::SI_TIMER && unsafe { info.si_value() }.sival_ptr == tag()
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        // SAFETY: the timer is ours.
        unsafe { libc::timer_delete(self.0) };
    }
}

//! A short wait without sleeping.

use std::time::{Duration, Instant};

/// How long a thread looks for work before it sleeps. Waking it again would take a good part of that.
const SPIN: Duration = Duration::from_micros(200);
/// After this long, a spinning thread lets others have its CPU between looks.
const SELFISH_SPIN: Duration = Duration::from_micros(20);

/// Says whether the condition came true in time.
pub fn spin_until(condition: impl Fn() -> bool) -> bool {
    spin_for(SPIN, condition)
}

pub fn spin_for(time: Duration, condition: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    while !condition() {
        match start.elapsed() {
            spent if spent >= time => return false,
            spent if spent < SELFISH_SPIN => std::hint::spin_loop(),
            _ => std::thread::yield_now(),
        }
    }
    true
}

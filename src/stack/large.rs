//! The stacks on which the compiler runs. All threads share them, so that one which is not compiling holds none.

use std::sync::Mutex;

use super::valgrind::quietly;
use super::{GUARD_BYTES, room_left, run_on};
use crate::pages::Pages;

/// Only the pages that are touched cost memory.
const BYTES: usize = 64 << 20;
const MOST_SPARE: usize = 2;

/// Nobody waits for this lock, which may stay taken for good in the child of a fork.
static SPARE: Mutex<Vec<Pages>> = Mutex::new(Vec::new());

/// Runs `work` on such a stack, which may be the current one. The error is a sentence.
pub fn on_large<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    if room_left() >= BYTES / 2 {
        return Ok(work());
    }
    let spare = SPARE.try_lock().ok().and_then(|mut spare| spare.pop());
    let stack = spare.or_else(|| Pages::new(BYTES, 1, GUARD_BYTES));
    let mut stack = stack.ok_or_else(|| format!("the system refused {BYTES} bytes for the compiler's stack"))?;
    let result = quietly(|| run_on(&mut stack, work));
    if let Ok(mut spare) = SPARE.try_lock()
        && spare.len() < MOST_SPARE
    {
        spare.push(stack);
    }
    Ok(result)
}

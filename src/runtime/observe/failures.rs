//! Fails the calls that `CRANECL_FAIL` names.

use std::sync::atomic::{AtomicU64, Ordering};

use super::Observer;
use crate::runtime::{Request, Testing};

pub struct FailureInjector;

impl Observer for FailureInjector {
    fn requested(&self, request: Request) -> Result<(), String> {
        static COUNTS: [AtomicU64; Request::ALL.len()] = [const { AtomicU64::new(0) }; _];
        let number = COUNTS[request as usize].fetch_add(1, Ordering::Relaxed) + 1;
        match Testing::get().failures.contains(&(request, number)) {
            true => Err(format!("this call fails on purpose, as {}:{number} in CRANECL_FAIL asks", request.name())),
            false => Ok(()),
        }
    }
}

//! Calls that fail because the user wants to see what the program does then.

use std::str::FromStr;
use std::sync::atomic::{AtomicU64, Ordering};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Call {
    Alloc,
    Build,
    Launch,
}

impl Call {
    const ALL: [Call; 3] = [Call::Alloc, Call::Build, Call::Launch];

    fn name(self) -> &'static str {
        ["alloc", "build", "launch"][self as usize]
    }
}

#[derive(Debug, Default)]
pub struct Failures {
    planned: Vec<(Call, u64)>,
    made: [AtomicU64; 3],
}

impl Failures {
    /// Counts a call, and gives the reason if it is to fail.
    pub fn admit(&self, call: Call) -> Result<(), String> {
        if self.planned.is_empty() {
            return Ok(());
        }
        let number = self.made[call as usize].fetch_add(1, Ordering::Relaxed) + 1;
        match self.planned.contains(&(call, number)) {
            true => Err(format!("this call fails on purpose, as {}:{number} in CRANECL_FAIL asks", call.name())),
            false => Ok(()),
        }
    }
}

impl FromStr for Failures {
    type Err = String;

    fn from_str(list: &str) -> Result<Failures, String> {
        let failure = |entry: &str| {
            let (name, number) = entry.trim().split_once(':')?;
            Call::ALL.into_iter().find(|call| call.name() == name).zip(number.parse().ok().filter(|&number| number > 0))
        };
        let planned = list.split(',').map(failure).collect::<Option<_>>();
        let planned = planned.ok_or("it must be a list of alloc:N, build:N or launch:N, with N from 1")?;
        Ok(Failures { planned, ..Failures::default() })
    }
}

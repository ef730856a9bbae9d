//! What is counted for a line. A *request* is one access by one sub-group. All counts are sums.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use crate::diagnostic::demangled;

/// Defines a struct whose fields add up one by one.
macro_rules! sums {
    ($(#[$meta:meta])* $name:ident { $($(#[$field_meta:meta])* $field:ident: $ty:ty,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
        pub struct $name {
            $($(#[$field_meta])* pub $field: $ty,)*
        }

        impl AddAssign for $name {
            fn add_assign(&mut self, other: $name) {
                $(self.$field += other.$field;)*
            }
        }
    };
}

sums! {
    /// Loads from global memory, or stores to it.
    Traffic {
        requests: u64,
        sectors: u64,
        /// The fewest sectors that could have held the bytes of each request.
        least_sectors: u64,
        bytes_moved: u64,
        /// A byte that several lanes of a request want counts once.
        bytes_wanted: u64,
    }
}

sums! {
    /// Loads from local memory, or stores to it.
    Banking {
        requests: u64,
        /// In one pass, each bank serves one word.
        passes: u64,
        /// The passes that were needed only because lanes wanted different words of one bank.
        conflicts: u64,
    }
}

sums! {
    /// Atomic operations, in either memory.
    Atomics {
        requests: u64,
        operations: u64,
        /// The operations that had to wait for another of their request, at the same address.
        collisions: u64,
    }
}

sums! {
    /// The sub-groups that have run a line.
    Lanes {
        runs: u64,
        active: u64,
        idle: u64,
        /// An estimate of the idle lanes that had no work-item, from those that the kernel has started with.
        vacant: u64,
    }
}

sums! {
    Counts {
        global_loads: Traffic,
        global_stores: Traffic,
        local_loads: Banking,
        local_stores: Banking,
        atomics: Atomics,
        lanes: Lanes,
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LineEfficiency {
    pub line: u32,
    pub kernel: String,
    pub counts: Counts,
}

/// Counts to add to those of a file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileEfficiency {
    /// Stands for the file's name and text, as in its coverage.
    pub digest: String,
    /// Those two, the first time. The text is empty for a file on disk that a string has been traced to.
    pub source: Option<(String, String)>,
    pub lines: Vec<LineEfficiency>,
}

/// A kernel whose counts are missing, in whole or in part.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Uncounted {
    pub kernel: String,
    /// It follows the kernel's name.
    pub sentence: String,
}

impl Uncounted {
    /// For a kernel that is not counted at all.
    pub fn because(kernel: &str, reason: &str) -> Uncounted {
        let kernel = demangled(kernel).unwrap_or_else(|| kernel.to_owned());
        Uncounted { kernel, sentence: format!("is not counted, because {reason}") }
    }
}

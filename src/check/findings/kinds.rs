//! The kinds of finding.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Kind {
    OutOfBounds,
    Misaligned,
    Access,
    DataRace,
    Uninitialised,
    BarrierDivergence,
    AsyncCopy,
    DivisionByZero,
    InvalidCall,
    CommandRace,
    HostAccess,
    Restrict,
    Api,
    Portability,
    /// Correct programs do these two on purpose, so `all` leaves them out.
    Overflow,
    Nan,
    /// Comes with any check of kernels.
    Unchecked,
    /// No check: a time limit finds it.
    Timeout,
    /// No check: the CPU or the runtime finds it.
    Fault,
}

impl Kind {
    /// Those that a user can ask for.
    pub const CHECKS: [Kind; 16] = {
        use Kind::*;
        [
            OutOfBounds,
            Misaligned,
            Access,
            DataRace,
            Uninitialised,
            BarrierDivergence,
            AsyncCopy,
            DivisionByZero,
            InvalidCall,
            CommandRace,
            HostAccess,
            Restrict,
            Api,
            Portability,
            Overflow,
            Nan,
        ]
    };

    /// Those that nobody has to ask for, and that only a suppression allows.
    pub const UNASKED: [Kind; 3] = [Kind::Unchecked, Kind::Timeout, Kind::Fault];

    pub fn name(self) -> &'static str {
        self.texts().0
    }

    pub fn description(self) -> &'static str {
        self.texts().1
    }

    fn texts(self) -> (&'static str, &'static str) {
        match self {
            Kind::OutOfBounds => ("out-of-bounds", "An access outside its object, array or image"),
            Kind::Misaligned => ("misaligned", "An access at an address that its type does not allow"),
            Kind::Access => ("access", "An access against an object's flags, or while the host has it mapped"),
            Kind::DataRace => ("data-race", "Accesses by two work-items that nothing orders, of which one writes"),
            Kind::Uninitialised => ("uninitialised", "A use of a value that was never set"),
            Kind::BarrierDivergence => ("barrier-divergence", "A barrier that only some work-items of a group reach"),
            Kind::AsyncCopy => ("async-copy", "An asynchronous copy that is not waited for, or not made by all alike"),
            Kind::DivisionByZero => ("division-by-zero", "An integer division by zero whose result is used"),
            Kind::InvalidCall => ("invalid-call", "A use of a pipe or of a device event that is undefined"),
            Kind::CommandRace => {
                ("command-race", "Commands that nothing orders, of which one writes the other's bytes")
            }
            Kind::HostAccess => {
                ("host-access", "Memory that the host uses while it is the device's, or fails to share")
            }
            Kind::Restrict => ("restrict", "Bytes that are written and reached by a restrict argument and by another"),
            Kind::Api => {
                ("api", "A host call or a device-side enqueue that has failed, or an object that was never released")
            }
            Kind::Portability => ("portability", "A form beyond the standard, which other drivers may refuse"),
            Kind::Overflow => ("overflow", "An operation whose numbers are beyond what it is defined for"),
            Kind::Nan => ("nan", "An operation that makes a NaN or an infinity from finite values"),
            Kind::Unchecked => ("unchecked", "A launch that has run wholly or partly without its checks"),
            Kind::Timeout => ("timeout", "A kernel that has run for longer than the limit"),
            Kind::Fault => ("fault", "A launch that has crashed or could not run, so that its results are lost"),
        }
    }

    /// Whether it fails the run. Programs make failing calls on purpose, to learn what a device can do.
    pub fn is_error(self) -> bool {
        !matches!(self, Kind::Api | Kind::Portability)
    }

    fn among(kinds: &[Kind], name: &str) -> Result<Kind, String> {
        let names = || kinds.iter().map(|kind| kind.name()).collect::<Vec<_>>().join(", ");
        kinds.iter().copied().find(|kind| kind.name() == name).ok_or_else(|| format!("{name:?} is none of {}", names()))
    }
}

impl FromStr for Kind {
    type Err = String;

    fn from_str(name: &str) -> Result<Kind, String> {
        Kind::among(&[&Kind::CHECKS[..], &Kind::UNASKED].concat(), name)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Kinds(u32);

impl Kinds {
    pub fn has(self, kind: Kind) -> bool {
        if kind == Kind::Unchecked { self.concern_kernels() } else { self.0 >> kind as u16 & 1 != 0 }
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Whether front ends have to point out the operations that may overflow or make a NaN.
    pub fn concern_hazards(self) -> bool {
        self.has(Kind::Overflow) || self.has(Kind::Nan)
    }

    /// Whether any of them needs code in kernels.
    pub fn concern_kernels(self) -> bool {
        self.0 & !(1 << Kind::Api as u16 | 1 << Kind::Portability as u16) != 0
    }
}

/// Names with commas between them. `all` stands for every kind but `overflow` and `nan`, and `no-` before a name takes that one away.
impl FromStr for Kinds {
    type Err = String;

    fn from_str(list: &str) -> Result<Kinds, String> {
        let bit = |name: &str| Kind::among(&Kind::CHECKS, name).map(|kind| 1 << kind as u16);
        list.split(',').map(str::trim).try_fold(Kinds(0), |Kinds(bits), name| {
            Ok(Kinds(match name.strip_prefix("no-") {
                Some(name) => bits & !bit(name)?,
                None if name == "all" => bits | ((1 << Kind::Overflow as u16) - 1),
                None => bits | bit(name)?,
            }))
        })
    }
}

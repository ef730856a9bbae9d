//! All that watches the runtime: the checks, the census, the timeline and the injected failures.
//!
//! The rest of the runtime knows none of them. It reports what happens through [`notify`], in the terms of the trait
//! [`Observer`], as Oclgrind does to its plug-ins. While none is switched on, that costs a look at an empty list.

mod api;
pub mod captures;
mod census;
mod command;
mod command_races;
mod counter;
mod efficiency;
mod failures;
mod findings;
mod host;
mod intervals;
pub mod journal;
mod observer;
pub(super) mod order;
mod reporter;
mod shadows;
mod timeline;

use std::ops::Range;
use std::sync::LazyLock;

pub use census::{Census, Count, Spelling};
pub(super) use command::{Enqueued, observed};
pub use findings::Findings;
pub use observer::{Compilation, MemoryKind, NewMemory, ObservedCommand, Observer};
pub(super) use reporter::{is_suppressed, process_passes};
pub use timeline::{Activity, Topic};

use crate::check::Kind;
use crate::runtime::{Caller, Testing};

/// Those that the settings switch on.
static OBSERVERS: LazyLock<Vec<&'static dyn Observer>> = LazyLock::new(|| {
    let testing = Testing::get();
    let checks_host = testing.checks.has(Kind::HostAccess);
    let all: [(bool, &dyn Observer); _] = [
        (!testing.failures.is_empty(), &failures::FailureInjector),
        (testing.instruments(), &shadows::ShadowKeeper),
        (testing.checks.has(Kind::CommandRace), &command_races::CommandRaces),
        (testing.profile.is_some(), &host::Fences),
        (checks_host, &host::Frees),
        // These two hear of a start before a delivery or its pattern changes the host's memory.
        (checks_host && testing.profile.is_some(), &host::Replicas),
        (checks_host, &host::Loans),
        (testing.profile.is_some(), &host::Deliveries),
        (testing.checks.has(Kind::Api), &api::ApiNotes),
        (testing.judges() || testing.instruments(), &reporter::Reporter),
        (testing.judges(), &counter::Counter),
        (testing.has_efficiency, &efficiency::EfficiencyKeeper),
        (testing.captures.are_made(), &captures::Captures),
        (testing.has_timeline, &timeline::Timeline),
    ];
    all.into_iter().filter_map(|(is_on, observer)| is_on.then_some(observer)).collect()
});

/// Whether any observer needs the order of commands and their intents.
#[inline]
pub fn follows_commands() -> bool {
    let is_wanted = |Testing { checks, profile, .. }: &Testing| {
        profile.is_some() || checks.has(Kind::CommandRace) || checks.has(Kind::HostAccess)
    };
    !OBSERVERS.is_empty() && is_wanted(Testing::get())
}

/// Whether the driver shuts its own pages while the host must keep off them.
pub(super) fn has_fences() -> bool {
    Testing::get().profile.is_some() && Testing::get().checks.has(Kind::HostAccess)
}

/// Whether any observer needs to know which of these bytes a launch touches.
pub(super) fn wants_trace(addresses: &Range<usize>) -> bool {
    OBSERVERS.iter().any(|observer| observer.wants_trace(addresses))
}

/// The host's call that this thread is in, if a finding may come to name it. See [`Caller::capture`] for where it is safe.
#[inline]
pub fn caller() -> Caller {
    if !OBSERVERS.is_empty() && Testing::get().names_places() { Caller::capture() } else { Caller::default() }
}

#[inline]
pub fn notify(event: impl FnMut(&'static dyn Observer)) {
    OBSERVERS.iter().copied().for_each(event);
}

/// Like [`notify`], for an event that an observer may refuse with a reason.
#[inline]
pub(super) fn consult(event: impl FnMut(&'static dyn Observer) -> Result<(), String>) -> Result<(), String> {
    OBSERVERS.iter().copied().try_for_each(event)
}

//! What the user hears of captures: each file, each refusal, and at the end each request that nothing has met.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Requests;
use crate::diagnostic::printable;

const MOST_NAMES: usize = 12;

#[derive(Serialize, Deserialize)]
pub struct Notice {
    pub kernel: String,
    pub number: u64,
    pub event: Event,
}

#[derive(Serialize, Deserialize)]
pub enum Event {
    /// Only of a kernel's first launch, and of those that come before one that is wanted.
    Enqueued,
    Written {
        path: String,
        stray_pointer: Option<String>,
    },
    Refused(String),
    /// It is the first of its process with an error.
    Faulty,
}

/// The notices of all processes.
#[derive(Default)]
pub struct Tally {
    most_launches: BTreeMap<String, u64>,
    answered: BTreeSet<(String, u64)>,
    has_faulty: bool,
}

impl Tally {
    /// Gives the lines to print now.
    pub fn add(&mut self, Notice { kernel, number, event }: Notice) -> Vec<String> {
        let launch = format!("launch {number} of the kernel '{kernel}'");
        let lines = match event {
            Event::Enqueued => {
                let most = self.most_launches.entry(kernel).or_default();
                *most = number.max(*most);
                return Vec::new();
            }
            Event::Faulty => {
                self.has_faulty = true;
                return Vec::new();
            }
            Event::Written { path, stray_pointer } => {
                let warning = stray_pointer.map(|name| Tally::warn_of(&name));
                [format!("captured {launch} in {path}")].into_iter().chain(warning).collect()
            }
            Event::Refused(reason) => vec![format!("warning: {launch} is not captured: {reason}")],
        };
        self.answered.insert((kernel, number));
        lines.iter().map(|line| printable(line)).collect()
    }

    pub fn warn_of(stray_pointer: &str) -> String {
        format!(
            "warning: the pointer {stray_pointer} leads outside SVM, USM and the program's variables, so the capture \
             lacks what it points to"
        )
    }

    /// A line for each request that has had no answer.
    pub fn unmet(&self, requests: &Requests) -> Vec<String> {
        let unanswered =
            BTreeSet::from_iter(requests.launches.iter().filter(|&launch| !self.answered.contains(launch)));
        let lines = unanswered.into_iter().map(|(kernel, number)| {
            let reason = match self.most_launches.get(kernel) {
                Some(most) if most >= number => "it was enqueued, but never started".to_owned(),
                Some(1) => "no process has launched it more than once".to_owned(),
                Some(most) => format!("no process has launched it more than {most} times"),
                None if self.most_launches.is_empty() => "no kernel was launched".to_owned(),
                None => format!("no kernel of that name was launched, only {}", self.names()),
            };
            printable(&format!("warning: launch {number} of the kernel '{kernel}' is not captured: {reason}"))
        });
        let is_idle = requests.wants_finding && !self.has_faulty;
        lines.chain(is_idle.then(|| "no launch had an error to capture".to_owned())).collect()
    }

    fn names(&self) -> String {
        let names = Vec::from_iter(self.most_launches.keys().take(MOST_NAMES).map(String::as_str)).join(", ");
        match self.most_launches.len().saturating_sub(MOST_NAMES) {
            0 => names,
            more => format!("{names} and {more} more"),
        }
    }
}

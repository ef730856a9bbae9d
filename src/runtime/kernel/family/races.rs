//! Finds children that touch the same memory in no promised order.
//!
//! Nothing orders two launches if the one that runs later was ready when the other started.

use std::collections::VecDeque;

use crate::check::{Finding, Holder, Kind, Sharing, Touch};

/// Older ones are forgotten.
const MOST_TOUCHES: usize = 1024;

#[derive(Default)]
pub struct History {
    /// Each with the round in which it was made.
    touches: VecDeque<(u64, Touch)>,
}

impl History {
    /// Adds the footprint of a launch that has run in `round`, and was ready from the round `since` on.
    pub fn add(&mut self, footprint: &[Touch], since: u64, round: u64) -> Option<Finding> {
        let counts = |touch: &&Touch| touch.is_exact && !matches!(touch.holder, Holder::Svm(_, Sharing::Atomic));
        let rivals = || self.touches.iter().rev().take_while(|(made, _)| *made >= since);
        let finding = footprint.iter().filter(counts).find_map(|new| rivals().find_map(|(_, old)| race(new, old)));
        self.touches.extend(footprint.iter().filter(counts).map(|touch| (round, touch.clone())));
        self.touches.drain(..self.touches.len().saturating_sub(MOST_TOUCHES));
        finding
    }
}

fn race(new: &Touch, old: &Touch) -> Option<Finding> {
    let common = new.mode.conflicts_with(old.mode).then(|| new.bytes.first_common(&old.bytes))??;
    if [new, old].iter().any(|touch| touch.ignores(Kind::CommandRace, common.start)) {
        return None;
    }
    let sentence = format!(
        "this enqueued block {} {}, which another {}, and nothing orders them. \
         The event of one is missing from the wait list of the other",
        new.mode.verb(),
        new.name_bytes(&common),
        old.mode.verb()
    );
    let finding = new.finding(Kind::CommandRace, common.start, &sentence)?;
    Some(old.as_other(finding, common.start, "the other access is here".to_owned()))
}

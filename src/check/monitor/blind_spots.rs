//! Accesses of which the race check cannot tell whether they race. They are findings of the kind `unchecked`.

use std::sync::PoisonError;

use super::{Caller, Monitor};
use crate::check::findings::{Finding, Kind, is_ignored};
use crate::check::plan::CheckPlan;
use crate::ir::Span;
use crate::lock;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum BlindSpot {
    Misaligned,
    Diverged,
    Epochs,
    Ticks,
    NoShadow,
    LongCopy,
    Discarded,
}

impl BlindSpot {
    fn sentence(self) -> String {
        let reason = match self {
            BlindSpot::Misaligned => "its memory has had a misaligned access",
            BlindSpot::Diverged => "the work-items of its group have parted at a barrier",
            BlindSpot::Epochs => "its group has passed more barriers than a launch of this size can count",
            BlindSpot::Ticks => {
                "its work-item has passed more fences and sub-group barriers than a launch of this size can count"
            }
            BlindSpot::NoShadow => "the system refused shadow memory",
            BlindSpot::LongCopy => "it is a very long copy, with memory that no argument points to",
            BlindSpot::Discarded => {
                return "races between early and late accesses of this launch are not checked, because memory ran \
                        short and the early ones were forgotten"
                    .into();
            }
        };
        format!("this access is not checked for races, because {reason}")
    }

    /// Whether a finding of this kind has told the user of the cause.
    fn follows_from(self, kind: Kind) -> bool {
        matches!(
            (self, kind),
            (BlindSpot::Misaligned, Kind::Misaligned)
                | (BlindSpot::Diverged, Kind::BarrierDivergence | Kind::AsyncCopy)
        )
    }
}

impl Monitor {
    pub(super) fn blind_spot(&self, at: Caller, blind_spot: BlindSpot) {
        self.note_blind_spot(self.site(at.site).span, blind_spot, Some(at.item));
    }

    fn note_blind_spot(&self, span: Span, blind_spot: BlindSpot, item: Option<u64>) {
        lock(&self.tally).blind_spots.entry((span, blind_spot)).or_insert((item, 0)).1 += 1;
    }

    /// The most memory that the cells of the launch's buffers can come to.
    pub fn cell_bytes(&self) -> usize {
        self.objects.iter().filter_map(|bound| bound.cells.as_ref()).map(|cells| cells.addresses().len()).sum()
    }

    /// Gives the memory of all cells back, even while the launch runs. An empty cell is no one's, so that can only
    /// hide races.
    pub fn discard_cells(&self) {
        let chunks = self.chunks.read().unwrap_or_else(PoisonError::into_inner);
        let cells = self.objects.iter().map(|bound| &bound.cells).chain(chunks.values());
        cells.flatten().for_each(|cells| cells.discard());
        self.note_blind_spot(self.plan.span, BlindSpot::Discarded, None);
    }

    /// Leaves out the blind spots whose cause is among the findings, and those where a race would be allowed.
    pub(super) fn blind_spot_findings(
        &self,
        findings: &[Finding],
        is_suppressed: impl Fn(&Finding) -> bool,
    ) -> Vec<Finding> {
        let (blind_spots, CheckPlan { kernel, files, .. }) =
            (std::mem::take(&mut lock(&self.tally).blind_spots), &*self.plan);
        let word = |((span, blind_spot), (item, count)): ((Span, BlindSpot), (Option<u64>, u64))| {
            let race = Finding {
                kernel: Some(kernel.name.clone()),
                item: item.map(|item| self.name_item(item)),
                count,
                ..Finding::at(Kind::DataRace, files, span, blind_spot.sentence())
            };
            let is_told =
                findings.iter().any(|finding| blind_spot.follows_from(finding.kind) && !is_suppressed(finding));
            let is_allowed = !self.setup.kinds.has(Kind::DataRace)
                || is_suppressed(&race)
                || [Kind::DataRace, Kind::Unchecked].into_iter().any(|kind| is_ignored(files, kind, span));
            (!is_told && !is_allowed).then(|| race.into_unchecked())
        };
        blind_spots.into_iter().filter_map(word).collect()
    }
}

//! Accesses of which the race check cannot tell whether they race. They are findings of the kind `unchecked`.

use std::sync::PoisonError;

use super::{At, Observer};
use crate::check::finding::is_ignored;
use crate::check::{Finding, Kind, SourceLocation, lock};
use crate::ir::Span;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    Misaligned,
    Diverged,
    Epochs,
    Ticks,
    NoShadow,
    LongCopy,
    Discarded,
}

impl Doubt {
    fn sentence(self) -> String {
        let reason = match self {
            Doubt::Misaligned => "its memory has had a misaligned access",
            Doubt::Diverged => "the work-items of its group have parted at a barrier",
            Doubt::Epochs => "its group has passed more barriers than a launch of this size can count",
            Doubt::Ticks => {
                "its work-item has passed more fences and sub-group barriers than a launch of this size can count"
            }
            Doubt::NoShadow => "the system refused shadow memory",
            Doubt::LongCopy => "it is a very long copy, with memory that no argument points to",
            Doubt::Discarded => {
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
            (Doubt::Misaligned, Kind::Misaligned) | (Doubt::Diverged, Kind::BarrierDivergence | Kind::AsyncCopy)
        )
    }
}

impl Observer {
    pub(super) fn doubt(&self, at: At, doubt: Doubt) {
        self.note_doubt(self.site(at.site).span, doubt, Some(at.item));
    }

    fn note_doubt(&self, span: Span, doubt: Doubt, item: Option<u64>) {
        lock(&self.state).doubts.entry((span, doubt)).or_insert((item, 0)).1 += 1;
    }

    /// The most memory that the cells of the launch's buffers can come to.
    pub fn cell_bytes(&self) -> usize {
        self.objects.iter().filter_map(|watched| watched.cells.as_ref()).map(|cells| cells.addresses().len()).sum()
    }

    /// Gives the memory of all cells back, even while the launch runs. An empty cell is no one's, so that can only
    /// hide races.
    pub fn discard_cells(&self) {
        let chunks = self.chunks.read().unwrap_or_else(PoisonError::into_inner);
        let cells = self.objects.iter().map(|watched| &watched.cells).chain(chunks.values());
        cells.flatten().for_each(|cells| cells.discard());
        let module = self.form.code.module();
        self.note_doubt(module.functions[module.kernels[0].function].span, Doubt::Discarded, None);
    }

    /// Leaves out the doubts whose cause is among the findings, and those where a race would be allowed.
    pub(super) fn voice_doubts(&self, findings: &[Finding], is_suppressed: impl Fn(&Finding) -> bool) -> Vec<Finding> {
        let (doubts, module) = (std::mem::take(&mut lock(&self.state).doubts), self.form.code.module());
        let voice = |((span, doubt), (item, count)): ((Span, Doubt), (Option<u64>, u64))| {
            let race = Finding {
                kernel: Some(module.kernels[0].name.clone()),
                item: item.map(|item| self.name_item(item)),
                count,
                ..Finding::new(Kind::DataRace, SourceLocation::new(&module.files, span), doubt.sentence())
            };
            let is_told = findings.iter().any(|finding| doubt.follows_from(finding.kind) && !is_suppressed(finding));
            let is_allowed = !self.kinds.has(Kind::DataRace)
                || is_suppressed(&race)
                || [Kind::DataRace, Kind::Unchecked].into_iter().any(|kind| is_ignored(&module.files, kind, span));
            (!is_told && !is_allowed).then(|| race.into_unchecked())
        };
        doubts.into_iter().filter_map(voice).collect()
    }
}

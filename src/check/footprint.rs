//! The memory that a command touches.

use std::ops::Range;
use std::sync::Arc;

use super::findings::{Finding, Kind, is_ignored};
use super::plan::CheckPlan;
use super::shadow::byte_set::ByteSet;
use super::shadow::holder::Holder;
use super::shadow::marks::Mode;
use crate::ir::Span;

/// Bytes of one piece of memory that a command touches in one way.
#[derive(Clone)]
pub struct Touch {
    pub bytes: ByteSet,
    pub mode: Mode,
    pub holder: Holder,
    /// If not, it touches only some of them, and nobody has recorded which.
    pub is_exact: bool,
    /// `None` unless the command is a launch.
    pub source: Option<TouchSource>,
}

/// Where in a kernel bytes are touched.
#[derive(Clone)]
pub struct TouchSource {
    pub(super) plan: Arc<CheckPlan>,
    /// What the kernel calls the memory, if anything.
    pub name: String,
    /// Each place with the first and the last of its addresses.
    pub(super) places: Vec<(Range<usize>, Span)>,
}

impl Touch {
    pub fn new(bytes: impl Into<ByteSet>, mode: Mode, holder: Holder) -> Touch {
        Touch { bytes: bytes.into(), mode, holder, is_exact: true, source: None }
    }

    /// The memory's kind, its name and its size.
    pub fn name_holder(&self) -> String {
        let (noun, addresses) = match &self.holder {
            Holder::Host => return "the host's memory".to_owned(),
            Holder::Buffer(addresses) => ("buffer", addresses),
            Holder::Image { addresses, .. } => ("image", addresses),
            Holder::Svm(addresses, sharing) => (sharing.noun(), addresses),
            Holder::Variable(addresses) => ("global variable", addresses),
        };
        let name = self.source.iter().find(|source| !source.name.is_empty());
        let name = name.map_or(String::new(), |source| format!(" '{}'", source.name));
        format!("the {noun}{name} ({} byte{})", addresses.len(), if addresses.len() == 1 { "" } else { "s" })
    }

    /// Some of its bytes, and what they belong to.
    pub fn name_bytes(&self, addresses: &Range<usize>) -> String {
        let holder = self.name_holder();
        match (self.holder.addresses().map(|whole| addresses.start - whole.start), addresses.len()) {
            (None, 1) => format!("a byte of {holder}"),
            (None, count) => format!("{count} bytes of {holder}"),
            (Some(offset), 1) => format!("byte {offset} of {holder}"),
            (Some(offset), count) => format!("bytes {offset} to {} of {holder}", offset + count - 1),
        }
    }

    /// A finding at the place in the kernel that is the likeliest to have touched an address.
    pub fn finding(&self, kind: Kind, address: usize, sentence: &str) -> Option<Finding> {
        let source @ TouchSource { plan, .. } = self.source.as_ref()?;
        let finding = Finding::at(kind, &plan.files, source.span(address), sentence.to_owned());
        Some(Finding { kernel: Some(plan.kernel.name.clone()), ..finding })
    }

    /// Adds that place to a finding, if the command is a launch.
    pub fn as_other(&self, finding: Finding, address: usize, remark: String) -> Finding {
        match &self.source {
            Some(source) => finding.with_other(&source.plan.files, source.span(address), remark),
            None => finding,
        }
    }

    /// Whether a pragma there silences a kind of finding.
    pub fn ignores(&self, kind: Kind, address: usize) -> bool {
        self.source.as_ref().is_some_and(|source| is_ignored(&source.plan.files, kind, source.span(address)))
    }
}

impl TouchSource {
    fn span(&self, address: usize) -> Span {
        let around = self.places.iter().filter(|(addresses, _)| addresses.contains(&address));
        let nearest = around.min_by_key(|(addresses, _)| address - addresses.start).or(self.places.first());
        nearest.map_or(self.plan.span, |&(_, span)| span)
    }
}

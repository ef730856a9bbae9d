//! Which bytes are uninitialised, in the form that a capture keeps: a bit for each byte, from the lowest on.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::allocation::Shadow;

impl Shadow {
    /// `None` if all are set. A byte that is set in part counts as set, which can only hide a finding.
    pub fn save_unset(&self, addresses: Range<usize>) -> Option<Vec<u8>> {
        if !self.may_have_unset() {
            return None;
        }
        let (pages, unset) = match self.set_bits() {
            Some(set_bits) => (set_bits, 0),
            None => (self.unset.holes().ok()?, u8::MAX),
        };
        let shadows =
            pages.bytes().get(addresses.start.checked_sub(self.addresses.start)?..)?.get(..addresses.len())?;
        let pack = |eight: &[std::sync::atomic::AtomicU8]| {
            eight.iter().rfold(0, |bits, shadow| bits << 1 | u8::from(shadow.load(Relaxed) == unset))
        };
        Some(Vec::from_iter(shadows.chunks(8).map(pack))).filter(|bits| bits.iter().any(|&bits| bits != 0))
    }

    /// For an allocation that nothing has written yet.
    pub fn restore_unset(&self, bits: &[u8]) {
        let (start, size) = (self.addresses.start, self.addresses.len());
        let is_unset = |offset: usize| bits.get(offset / 8).is_some_and(|bits| bits >> (offset % 8) & 1 == 1);
        let mut next = 0;
        while let Some(first) = (next..size).find(|&offset| !is_unset(offset)) {
            next = (first..size).find(|&offset| is_unset(offset)).unwrap_or(size);
            self.set(start + first..start + next);
        }
    }
}

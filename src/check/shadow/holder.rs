//! What a piece of global memory belongs to.

use std::ops::Range;

#[derive(Clone, PartialEq, Eq)]
pub enum Holder {
    Host,
    Buffer(Range<usize>),
    Image { addresses: Range<usize>, texel_bytes: usize },
    Svm(Range<usize>, Sharing),
    Variable(Range<usize>),
}

/// What the host and devices can do with SVM at the same time.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    /// Nothing: the host must map it.
    Coarse,
    /// Use different bytes.
    Fine,
    /// Use the same bytes, in an order that atomic operations decide.
    Atomic,
}

impl Holder {
    pub fn addresses(&self) -> Option<&Range<usize>> {
        match self {
            Holder::Host => None,
            Holder::Buffer(addresses)
            | Holder::Image { addresses, .. }
            | Holder::Svm(addresses, _)
            | Holder::Variable(addresses) => Some(addresses),
        }
    }

    /// The addresses that move from one device to another as a whole, if any do.
    pub fn migrating(&self) -> Option<&Range<usize>> {
        let migrates = matches!(self, Holder::Buffer(_) | Holder::Image { .. } | Holder::Svm(_, Sharing::Coarse));
        self.addresses().filter(|_| migrates)
    }

    /// The bytes that one mark stands for.
    pub(in crate::check) fn unit(&self) -> usize {
        if let Holder::Image { texel_bytes, .. } = self { *texel_bytes } else { 1 }
    }
}

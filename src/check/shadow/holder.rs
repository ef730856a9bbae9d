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

/// The kinds of memory that the host has a device's address of, by what both can do with it at the same time.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    /// Nothing: the host must map it.
    Coarse,
    /// Use different bytes.
    Fine,
    /// Use the same bytes, in an order that atomic operations decide.
    Atomic,
    /// Use different bytes, of unified shared memory that stays with the host or that migrates.
    HostUsm,
    SharedUsm,
    /// Nothing: only commands reach it.
    DeviceUsm,
    /// The same, for a buffer of `cl_ext_buffer_device_address`.
    Addressed,
}

impl Sharing {
    pub fn is_svm(self) -> bool {
        matches!(self, Sharing::Coarse | Sharing::Fine | Sharing::Atomic)
    }

    pub fn noun(self) -> &'static str {
        match self {
            Sharing::Coarse | Sharing::Fine | Sharing::Atomic => "SVM",
            Sharing::HostUsm => "host USM",
            Sharing::SharedUsm => "shared USM",
            Sharing::DeviceUsm => "device USM",
            Sharing::Addressed => "buffer",
        }
    }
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
        let migrates = matches!(
            self,
            Holder::Buffer(_) | Holder::Image { .. } | Holder::Svm(_, Sharing::Coarse | Sharing::Addressed)
        );
        self.addresses().filter(|_| migrates)
    }

    /// Whether the host may use the memory with no call of the driver.
    pub fn is_open_to_host(&self) -> bool {
        matches!(self, Holder::Host | Holder::Svm(_, Sharing::Fine | Sharing::HostUsm | Sharing::SharedUsm))
    }

    /// The bytes that one mark stands for.
    pub(in crate::check) fn unit(&self) -> usize {
        if let Holder::Image { texel_bytes, .. } = self { *texel_bytes } else { 1 }
    }
}

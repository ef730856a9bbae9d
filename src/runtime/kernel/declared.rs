//! The memory that the host has said a kernel may reach beyond its arguments.

use std::sync::Arc;

use smallvec::SmallVec;

use super::run::Retained;
use crate::runtime::{Context, Users, UsmKind};

/// Each value of `clSetKernelExecInfo` replaces only the last of its own name.
#[derive(Clone, Default)]
pub struct Declarations {
    pub svm: Vec<usize>,
    pub usm: Vec<usize>,
    pub device_addresses: Vec<usize>,
    /// By the kind of USM, whether it may reach every allocation.
    pub indirect: [bool; UsmKind::ALL.len()],
}

/// What declarations mean for one launch.
#[derive(Default)]
pub struct Declared {
    pub held: Vec<Retained>,
    pub kinds: SmallVec<[UsmKind; 3]>,
}

impl Declarations {
    /// Most kernels have none, and every launch asks.
    #[inline]
    pub(super) fn resolve(&self, context: &Context) -> Declared {
        let has_pointers = self.svm.len() + self.usm.len() + self.device_addresses.len() > 0;
        if has_pointers || self.indirect.contains(&true) { self.look_up(context) } else { Declared::default() }
    }

    fn look_up(&self, context: &Context) -> Declared {
        let pointers = self.svm.iter().chain(&self.usm).chain(&self.device_addresses);
        Declared {
            held: pointers.filter_map(|&address| Retained::at(context, address)).collect(),
            kinds: UsmKind::ALL.into_iter().filter(|&kind| self.indirect[kind as usize]).collect(),
        }
    }
}

impl Declared {
    /// The lists that a launch with these arguments must join.
    #[inline]
    pub fn users(&self, context: &Context, arguments: &[Retained]) -> SmallVec<[Arc<Users>; 2]> {
        let mut users = SmallVec::new();
        self.kinds.iter().for_each(|&kind| users.push(context.svm.indirect_users(kind).clone()));
        if self.kinds.len() < UsmKind::ALL.len() {
            for held in arguments.iter().chain(&self.held) {
                if let Retained::Svm(allocation) = held {
                    users.extend(allocation.users.clone());
                }
            }
        }
        users
    }
}

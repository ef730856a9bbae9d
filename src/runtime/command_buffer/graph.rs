//! The order of recorded commands, which follows the rules of the queue that they were recorded for.

use super::{Action, SyncPoint};
use crate::runtime::{Caller, Result, ensure, error, observe};

pub(super) struct Graph {
    pub nodes: Vec<Node>,
    /// Each node comes after the one before.
    pub is_chain: bool,
    is_in_order: bool,
    /// What every later node comes after: the last barrier, which in order is every node.
    barrier: Option<usize>,
    /// All nodes before this one come before that barrier.
    first_loose: usize,
}

pub(super) struct Node {
    pub action: Action,
    /// The indices of earlier nodes.
    pub after: Vec<usize>,
    pub caller: Caller,
}

impl Graph {
    pub fn new(is_in_order: bool) -> Graph {
        Graph { nodes: Vec::new(), is_chain: true, is_in_order, barrier: None, first_loose: 0 }
    }

    pub fn add(&mut self, sync_points: &[SyncPoint], action: Action) -> Result<SyncPoint> {
        let index = self.nodes.len();
        let own = SyncPoint::try_from(index + 1).map_err(|_| error!(CL_OUT_OF_RESOURCES, "command_buffer is full"))?;
        for point in sync_points {
            ensure!(
                (1..own).contains(point),
                CL_INVALID_SYNC_POINT_WAIT_LIST_KHR,
                "{point} is no sync point of command_buffer"
            );
        }
        let is_barrier = matches!(action, Action::Barrier);
        let mut after: Vec<_> = sync_points.iter().map(|&point| point as usize - 1).chain(self.barrier).collect();
        if is_barrier && sync_points.is_empty() {
            after.extend(std::mem::replace(&mut self.first_loose, index + 1)..index);
        }
        if is_barrier || self.is_in_order {
            self.barrier = Some(index);
        }
        after.sort_unstable();
        after.dedup();
        self.is_chain &= after.last().copied() == index.checked_sub(1);
        self.nodes.push(Node { action, after, caller: observe::caller() });
        Ok(own)
    }
}

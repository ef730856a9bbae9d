//! The events of one family, and which of its launches may start. Nothing here recurses, as chains may be long.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};

use opencl_sys as cl;
use rustc_hash::FxHashMap;

use crate::builtins::services::{Answer, Refusal};
use crate::runtime::{QueueRoom, limits, now};

/// A `clk_event_t`, or a wait list that a work-item is putting together.
pub type Id = u64;

/// The launch that the host has enqueued.
pub const ROOT: Id = 0;

pub struct Graph<L> {
    nodes: FxHashMap<Id, Node<L>>,
    /// `None` if it has an invalid event.
    lists: FxHashMap<Id, Option<Vec<Id>>>,
    /// The deepest first, which keeps a tree of launches from filling its queue. Each has the round that it came in.
    ready: BTreeMap<(Reverse<u64>, u64), (Id, u64)>,
    readied: u64,
    /// The events that kernels hold references to.
    referenced: u32,
    pub round: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    User,
    Marker,
    Launch { parent: Id, depth: u64 },
}

struct Node<L> {
    role: Role,
    references: u32,
    /// Once it has ended.
    status: Option<i32>,
    /// The first error among what it waits for and among its children.
    error: Option<i32>,
    blockers: usize,
    dependants: Vec<Id>,
    /// Its own run, and its children that have not ended.
    unfinished: usize,
    /// Until it starts.
    waiting: Option<(Option<L>, QueueRoom)>,
    /// When it started, when its own work-items ended, and when its children had too.
    times: [u64; 3],
    /// Where kernels want its times.
    captures: Vec<usize>,
}

pub struct Ready<L> {
    pub id: Id,
    /// `None` if it has no work-items.
    pub launch: Option<L>,
    /// The first round in which it could have run.
    pub since: u64,
}

impl<L> Node<L> {
    fn new(role: Role, references: u32) -> Node<L> {
        Node {
            role,
            references,
            status: None,
            error: None,
            blockers: 0,
            dependants: Vec::new(),
            unfinished: 1,
            waiting: None,
            times: [0; 3],
            captures: Vec::new(),
        }
    }

    fn write_times(&mut self) {
        let [start, ends @ ..] = self.times;
        for address in self.captures.drain(..) {
            // SAFETY: the kernel has itself stored 16 bytes there, in memory that lasts as long as the family.
            unsafe { (address as *mut [u64; 2]).write_unaligned(ends.map(|end| end.saturating_sub(start).max(1))) };
        }
    }
}

impl<L> Graph<L> {
    pub fn new() -> Graph<L> {
        Graph {
            nodes: FxHashMap::from_iter([(ROOT, Node::new(Role::Launch { parent: ROOT, depth: 0 }, 0))]),
            lists: FxHashMap::default(),
            ready: BTreeMap::new(),
            readied: 0,
            referenced: 0,
            round: 0,
        }
    }

    /// Ids go round the whole process, so that one from an earlier family is not taken for a new one.
    fn new_id(&self) -> Id {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        loop {
            let id = COUNT.fetch_add(1, Ordering::Relaxed) % i32::MAX as u64 + 1;
            if !self.nodes.contains_key(&id) && !self.lists.contains_key(&id) {
                return id;
            }
        }
    }

    fn node(&mut self, id: Id) -> &mut Node<L> {
        self.nodes.get_mut(&id).expect("a node stays until it has ended")
    }

    fn event(&mut self, id: Id) -> Result<&mut Node<L>, Refusal> {
        self.nodes.get_mut(&id).filter(|node| node.references > 0).ok_or(Refusal::NoEvent)
    }

    pub fn is_event(&mut self, id: Id) -> bool {
        self.event(id).is_ok()
    }

    fn add(&mut self, node: Node<L>) -> Answer {
        if node.references > 0 && self.referenced == limits::device_events() {
            return Err(Refusal::TooManyEvents);
        }
        self.referenced += node.references;
        let id = self.new_id();
        self.nodes.insert(id, node);
        Ok(id)
    }

    pub fn create_user_event(&mut self) -> Answer {
        self.add(Node::new(Role::User, 1))
    }

    pub fn retain(&mut self, id: Id) -> Answer {
        self.event(id).map(|event| event.references = event.references.saturating_add(1)).map(|()| 0)
    }

    pub fn release(&mut self, id: Id) -> Answer {
        let event = self.event(id)?;
        event.references -= 1;
        if event.references == 0 {
            if event.status.is_some() || event.role == Role::User {
                self.nodes.remove(&id);
            }
            self.referenced -= 1;
        }
        Ok(0)
    }

    pub fn set_status(&mut self, id: Id, status: i32) -> Answer {
        let event = self.event(id)?;
        if event.role != Role::User || event.status.is_some() {
            return Err(Refusal::NoUserEvent);
        } else if status > cl::CL_COMPLETE {
            return Err(Refusal::PositiveStatus);
        }
        event.error = Some(status).filter(|&status| status < 0);
        self.count_down(id);
        Ok(0)
    }

    pub fn capture_times(&mut self, id: Id, address: usize) -> Answer {
        let event = self.event(id)?;
        let Role::Launch { .. } = event.role else { return Err(Refusal::NoLaunch) };
        event.captures.extend(Some(address).filter(|&address| address != 0));
        if event.status.is_some() {
            event.write_times();
        }
        Ok(0)
    }

    pub fn extend_list(&mut self, list: Id, event: Id) -> Id {
        let (list, is_valid) = (if list == 0 { self.new_id() } else { list }, self.is_event(event));
        match self.lists.entry(list).or_insert_with(|| Some(Vec::new())) {
            Some(events) if is_valid => events.push(event),
            events => *events = None,
        }
        list
    }

    pub fn take_list(&mut self, list: Id) -> Option<Vec<Id>> {
        self.lists.remove(&list)?
    }

    /// Adds a launch by `parent`, or a marker if there is none. Gives its event if that is wanted, and else 0.
    pub fn enqueue(
        &mut self,
        parent: Option<Id>,
        waiting: (Option<L>, QueueRoom),
        wait_list: &[Id],
        wants_event: bool,
    ) -> Answer {
        if !wait_list.iter().all(|&event| self.is_event(event)) {
            return Err(Refusal::InvalidWaitList);
        }
        let role = match parent.map(|parent| (parent, self.node(parent).role)) {
            Some((parent, Role::Launch { depth, .. })) => Role::Launch { parent, depth: depth + 1 },
            _ => Role::Marker,
        };
        let id = self.add(Node { waiting: Some(waiting), blockers: 1, ..Node::new(role, wants_event.into()) })?;
        parent.into_iter().for_each(|parent| self.node(parent).unfinished += 1);
        for &awaited in wait_list {
            let awaited = self.node(awaited);
            let status = awaited.status;
            awaited.dependants.extend(status.is_none().then_some(id));
            let node = self.node(id);
            node.blockers += usize::from(status.is_none());
            node.error = node.error.or(status.filter(|&status| status < 0));
        }
        if self.unblock(id) {
            self.count_down(id);
        }
        Ok(if wants_event { id } else { 0 })
    }

    /// Says whether it now waits for nothing, and has nothing to run either.
    fn unblock(&mut self, id: Id) -> bool {
        let node = self.node(id);
        node.blockers -= 1;
        match (node.blockers, node.role, node.error) {
            (1.., ..) => false,
            (0, Role::Launch { depth, .. }, None) => {
                self.readied += 1;
                self.ready.insert((Reverse(depth), self.readied), (id, self.round + 1));
                false
            }
            _ => true,
        }
    }

    pub fn take_ready(&mut self) -> Option<Ready<L>> {
        let (_, (id, since)) = self.ready.pop_first()?;
        Some(Ready { id, launch: self.node(id).waiting.take().and_then(|(launch, _)| launch), since })
    }

    /// The work-items of a launch have run from the one time to the other.
    pub fn note_run(&mut self, id: Id, [start, end]: [u64; 2]) {
        self.node(id).times = [start, end, end];
        self.count_down(id);
    }

    /// Counts one of the things that a node consists of as over, and ends all that follows from that.
    fn count_down(&mut self, id: Id) {
        let mut counted = vec![id];
        while let Some(id) = counted.pop() {
            let node = self.node(id);
            node.unfinished -= 1;
            if node.unfinished > 0 {
                continue;
            }
            (node.status, node.waiting, node.times[2]) = (Some(node.error.unwrap_or(cl::CL_COMPLETE)), None, now());
            node.write_times();
            let (role, error, dependants) = (node.role, node.error, std::mem::take(&mut node.dependants));
            if id == ROOT {
                continue;
            } else if node.references == 0 {
                self.nodes.remove(&id);
            }
            let parent = if let Role::Launch { parent, .. } = role { Some(parent) } else { None };
            for other in dependants.iter().copied().chain(parent) {
                let other = self.node(other);
                other.error = other.error.or(error);
            }
            counted.extend(dependants.into_iter().filter(|&dependant| self.unblock(dependant)));
            counted.extend(parent);
        }
    }

    /// That of the whole family, unless some of it still waits.
    pub fn status(&self) -> Option<i32> {
        self.nodes[&ROOT].status
    }
}

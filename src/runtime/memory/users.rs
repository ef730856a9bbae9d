//! The commands that may use some unified shared memory, which a blocking free waits for.

use std::sync::atomic::{Ordering, fence};
use std::sync::{Arc, Mutex, Weak};

use opencl_sys as cl;

use crate::runtime::lock;
use crate::runtime::observe::order::{Knowledge, Moment};

/// The event of a command. One that is gone has ended.
pub trait Awaitable: Send + Sync {
    fn has_ended(&self) -> bool;

    fn await_end(&self);
}

#[derive(Default)]
pub struct Users(Mutex<Vec<User>>);

#[derive(Clone)]
struct User {
    event: Weak<dyn Awaitable>,
    moment: Option<Arc<Moment>>,
}

impl User {
    /// Whether a wait would neither take time nor tell the host anything.
    fn is_past(&self) -> bool {
        let has_ended = self.event.upgrade().is_none_or(|event| event.has_ended());
        has_ended && self.moment.as_ref().is_none_or(|moment| Knowledge::current().has(moment))
    }
}

impl Users {
    pub fn add(&self, event: Weak<dyn Awaitable>, moment: Option<Arc<Moment>>) {
        let mut users = lock(&self.0);
        let is_implied =
            |last: &mut User| moment.as_ref().zip(last.moment.as_ref()).is_some_and(|(own, its)| own.follows(its));
        users.pop_if(is_implied);
        if users.len() == users.capacity() {
            users.retain(|user| !user.is_past());
            // Room for as many again keeps the sweeps' cost constant for each command.
            let count = users.len();
            users.reserve(count);
        }
        users.push(User { event, moment });
    }

    /// The host waits for all of them.
    pub(super) fn wait(&self) {
        let users = {
            let mut users = lock(&self.0);
            users.retain(|user| !user.is_past());
            users.clone()
        };
        // The latest usually comes after all others.
        for User { event, moment } in users.into_iter().rev() {
            moment.iter().for_each(|moment| moment.await_end());
            event.upgrade().iter().for_each(|event| event.await_end());
            moment.iter().for_each(|moment| moment.show(cl::CL_COMPLETE));
        }
        // An upgrade that fails acquires nothing.
        fence(Ordering::Acquire);
    }
}

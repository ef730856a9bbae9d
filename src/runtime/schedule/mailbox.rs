//! Where one worker is called to a job. Each worker watches its own, so calling many makes none wait for another.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Arc, Mutex};

use super::job::Job;
use super::spin::spin_until;
use crate::runtime::lock;

/// A job, and the number that the pool has given it.
pub struct Call {
    pub job: Arc<Job>,
    pub ticket: u64,
}

#[derive(Default)]
#[repr(align(128))]
pub struct Mailbox {
    /// From a call until the worker is done with it, or until it is revoked.
    is_busy: AtomicBool,
    /// Lets the worker look without the lock.
    has_call: AtomicBool,
    contents: Mutex<Contents>,
}

#[derive(Default)]
struct Contents {
    call: Option<Call>,
    /// The worker is awake or has been woken, so it will look here again.
    is_attended: bool,
}

impl Mailbox {
    pub fn is_busy(&self) -> bool {
        self.is_busy.load(SeqCst)
    }

    pub fn set_idle(&self) {
        self.is_busy.store(false, SeqCst);
    }

    /// Calls an idle worker, and says whether it has to be woken.
    pub fn call(&self, call: Call) -> bool {
        let mut contents = lock(&self.contents);
        contents.call = Some(call);
        self.is_busy.store(true, Relaxed);
        self.has_call.store(true, Relaxed);
        !std::mem::replace(&mut contents.is_attended, true)
    }

    /// Takes back the call with this ticket, and says whether it still lay here.
    pub fn revoke(&self, ticket: u64) -> bool {
        if !self.has_call.load(Relaxed) {
            return false;
        }
        let mut contents = lock(&self.contents);
        let is_revoked = contents.call.take_if(|call| call.ticket == ticket).is_some();
        if is_revoked {
            self.has_call.store(false, Relaxed);
            self.set_idle();
        }
        is_revoked
    }

    /// Waits a short while for a call, as long as it `may_spin`. After `None`, the next call wakes the worker again.
    pub fn receive(&self, may_spin: impl Fn() -> bool) -> Option<Call> {
        loop {
            let is_in_time = spin_until(|| self.has_call.load(Relaxed) || !may_spin());
            let mut contents = lock(&self.contents);
            self.has_call.store(false, Relaxed);
            contents.is_attended = contents.call.is_some() || (is_in_time && may_spin());
            if contents.call.is_some() || !contents.is_attended {
                return contents.call.take();
            }
        }
    }
}

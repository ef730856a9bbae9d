//! Calls the host back about events, never one call inside another.
//!
//! A callback may enqueue a command that ends at once, and set a callback on it that does the same. Such a relay
//! would overflow the stack, so a callback that falls due inside another waits until that one has returned.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::mem::ManuallyDrop;
use std::sync::Arc;

use super::Event;
use super::drain::host_has_ended;

pub type Callback = Box<dyn FnOnce(&Arc<Event>, i32) + Send>;

/// A callback that is due.
pub struct DueCallback {
    pub event: Arc<Event>,
    pub status: i32,
    pub callback: Callback,
}

thread_local! {
    /// `Some` while this thread is in a callback. It has no destructor, so that it serves while the thread ends.
    static BACKLOG: ManuallyDrop<RefCell<Option<VecDeque<DueCallback>>>> = const { ManuallyDrop::new(RefCell::new(None)) };
}

pub fn deliver(notices: Vec<DueCallback>) {
    if notices.is_empty() || host_has_ended() {
        return;
    }
    BACKLOG.with(|backlog| {
        if let Some(waiting) = backlog.borrow_mut().as_mut() {
            return waiting.extend(notices);
        }
        backlog.replace(Some(notices.into()));
        let next = || backlog.borrow_mut().as_mut()?.pop_front();
        while let Some(notice) = next() {
            (notice.callback)(&notice.event, notice.status);
        }
        backlog.take();
    });
}

//! Runs the proxies of one launch, whose work-groups follow each other on one thread.

pub mod ids;
mod item;

use std::cell::Cell;
use std::collections::VecDeque;
use std::io::Write;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use rustc_hash::FxHashMap;

use self::ids::Ids;
pub use self::item::Item;
use super::proxy::Proxy;
use super::registry::is_debugger_attached;
use crate::ir;
use crate::pages::Pages;

/// On the stack of each proxy, for signal handlers and for the functions that a debugger calls.
const SPARE_BYTES: usize = 128 << 10;
const GUARD_BYTES: usize = 1 << 20;

thread_local! {
    static RUNNING: Cell<*mut ()> = const { Cell::new(std::ptr::null_mut()) };
}

/// What a session has to know of its launch.
pub struct LaunchShape {
    pub range: ir::Range,
    pub sub_group_size: u32,
    /// What the kernel's code needs.
    pub stack_bytes: usize,
    /// Its code has no calls that reload variables.
    pub is_read_only: bool,
}

pub struct Session<'a> {
    range: ir::Range,
    sub_group_size: u64,
    /// One for each work-item of a group. They never move.
    items: Box<[Item<'a>]>,
    /// Those of the work-items that have started and not ended, by global id.
    live: FxHashMap<[u64; 3], usize>,
    /// Those whose work-items have ended, in that order.
    idle: VecDeque<usize>,
    /// The first of those that are left.
    never_run: usize,
    latest: usize,
    /// Where the debugger learns of the latest.
    current: &'a AtomicUsize,
    /// The kernel's stack, and above it the proxies'. gdb ends a backtrace at a frame that lies below its callee's.
    stacks: Pages,
    kernel_stack_bytes: usize,
}

impl<'a> Session<'a> {
    pub(super) fn new(proxy: &'a Proxy, current: &'a AtomicUsize, launch: LaunchShape) -> Option<Session<'a>> {
        let LaunchShape { range, sub_group_size, stack_bytes, is_read_only } = launch;
        let frames: usize = proxy.functions.iter().map(|function| function.layout.bytes as usize + 16).sum();
        let (count, each) = (range.local.iter().product::<u64>() as usize, frames + SPARE_BYTES);
        let kernel_stack_bytes = stack_bytes.next_multiple_of(16);
        let stacks = Pages::new(kernel_stack_bytes + count * each, 1, GUARD_BYTES)?;
        let start = stacks.addresses().start + kernel_stack_bytes;
        Some(Session {
            range,
            sub_group_size: sub_group_size.into(),
            items: (1..=count).map(|number| Item::new(proxy, start + number * each, is_read_only)).collect(),
            live: FxHashMap::default(),
            idle: VecDeque::new(),
            never_run: 0,
            latest: 0,
            current,
            stacks,
            kernel_stack_bytes,
        })
    }

    /// Serves the kernel code that `work` runs on this thread, on the stack that it is given.
    pub fn run<T>(&mut self, work: impl FnOnce(Range<usize>) -> T) -> T {
        struct Leave(*mut ());
        impl Drop for Leave {
            fn drop(&mut self) {
                RUNNING.set(self.0);
            }
        }
        let start = self.stacks.addresses().start;
        let stack = start..start + self.kernel_stack_bytes;
        let _leave = Leave(RUNNING.replace(std::ptr::from_mut(self).cast()));
        work(stack)
    }

    fn start(&mut self, global_id: [u64; 3]) -> Option<usize> {
        let ids = Ids::new(global_id, &self.range, self.sub_group_size);
        // A check may have dropped some work-items of the last group halfway.
        if ids.group() != self.items[self.latest].ids.group() {
            for (_, index) in self.live.drain() {
                self.items[index].has_ended = true;
                self.idle.push_back(index);
            }
        }
        let index = self.idle.pop_front().unwrap_or_else(|| {
            self.never_run += 1;
            self.never_run - 1
        });
        self.items.get_mut(index)?.ids = ids;
        self.live.insert(global_id, index);
        Some(index)
    }

    fn select(&mut self, index: usize) -> &mut Item<'a> {
        self.latest = index;
        self.current.store(&raw const self.items[index] as usize, Ordering::Relaxed);
        &mut self.items[index]
    }

    fn serve(&mut self, global_id: [u64; 3], action: impl FnOnce(&mut Item) -> u64) -> Option<u64> {
        let latest = &self.items[self.latest];
        let is_latest = !latest.has_ended && latest.ids.global() == global_id;
        let known = if is_latest { Some(self.latest) } else { self.live.get(&global_id).copied() };
        let index = known.or_else(|| self.start(global_id))?;
        let answer = action(self.select(index));
        if self.items[index].has_ended {
            self.live.remove(&global_id);
            self.idle.push_back(index);
        }
        Some(answer)
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        self.current.store(0, Ordering::Relaxed);
    }
}

fn with_session<T>(action: impl FnOnce(&mut Session) -> Option<T>) -> Option<T> {
    // SAFETY: `Session::run` has lent it to this thread, and nothing that an action runs comes back here.
    unsafe { RUNNING.get().cast::<Session>().as_mut() }.and_then(action)
}

pub(super) fn with_item(global_id: [u64; 3], action: impl FnOnce(&mut Item) -> u64) -> u64 {
    with_session(|session| session.serve(global_id, action)).unwrap_or(0)
}

/// If this thread runs a kernel under a debugger, prints the reason and stops in this work-item, or else in the one that
/// has run last.
pub fn halt(global_id: Option<[u64; 3]>, reason: impl FnOnce() -> Option<String>) {
    with_session(|session| {
        let reason = is_debugger_attached().then(reason)??;
        _ = std::io::stderr().write_all(reason.as_bytes());
        let index = global_id.and_then(|id| session.live.get(&id).copied()).unwrap_or(session.latest);
        session.select(index).trap();
        Some(())
    });
}

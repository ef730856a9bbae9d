//! A private rayon pool whose threads start one by one, so that small jobs do not pay for a large machine.

use std::collections::VecDeque;

use rayon::{ThreadBuilder, ThreadPool, ThreadPoolBuilder};

use crate::runtime::os::block_host_signals;

/// The host's callbacks run on these threads too, and expect the stack of a main thread.
const STACK_BYTES: usize = 8 << 20;

pub struct Threads {
    pool: Option<ThreadPool>,
    unstarted: VecDeque<ThreadBuilder>,
}

impl Threads {
    pub fn new(most: usize) -> Threads {
        let mut unstarted = VecDeque::new();
        let builder = ThreadPoolBuilder::new().num_threads(most).start_handler(|_| block_host_signals());
        let put_aside = |thread| {
            unstarted.push_back(thread);
            Ok(())
        };
        Threads { pool: builder.spawn_handler(put_aside).build().ok(), unstarted }
    }

    /// Says whether one more task can run at the same time now. Once the system has refused, it is not asked again.
    pub fn start_one(&mut self) -> bool {
        let Some(thread) = self.unstarted.pop_front() else { return false };
        let builder = std::thread::Builder::new().name(format!("cranecl-{}", thread.index())).stack_size(STACK_BYTES);
        builder.spawn(|| thread.run()).inspect_err(|_| self.unstarted.clear()).is_ok()
    }

    pub fn is_exhausted(&self) -> bool {
        self.unstarted.is_empty()
    }

    pub fn spawn(&self, task: impl FnOnce() + Send + 'static) {
        if let Some(pool) = &self.pool {
            pool.spawn(task);
        }
    }
}

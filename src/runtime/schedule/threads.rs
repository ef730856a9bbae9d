//! A private rayon pool whose threads start one by one, so that small jobs do not pay for a large machine.

use std::collections::VecDeque;

use rayon::{ThreadBuilder, ThreadPool, ThreadPoolBuilder};

use crate::runtime::os::start_thread;

pub struct Threads {
    pool: Option<ThreadPool>,
    unstarted: VecDeque<ThreadBuilder>,
}

impl Threads {
    pub fn new(most: usize) -> Threads {
        let mut unstarted = VecDeque::new();
        let builder = ThreadPoolBuilder::new().num_threads(most);
        let put_aside = |thread| {
            unstarted.push_back(thread);
            Ok(())
        };
        Threads { pool: builder.spawn_handler(put_aside).build().ok(), unstarted }
    }

    /// Says whether one more task can run at the same time now. Once the system has refused, it is not asked again.
    pub fn start_one(&mut self) -> bool {
        let Some(thread) = self.unstarted.pop_front() else { return false };
        let has_started = start_thread(format!("cranecl-{}", thread.index()), || thread.run());
        if !has_started {
            self.unstarted.clear();
        }
        has_started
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

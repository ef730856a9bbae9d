//! Runs commands in the order that their queues and events demand.
//!
//! A queue links each command's [`Event`] to those that it waits for. When the last of them has ended, the command's
//! [`Work`](super::Work) becomes a job, whose tasks the pool's threads and the waiting host share. Work that is
//! certain to be brief runs at once on the thread that enqueues it.

mod callback;
mod drain;
mod event;
mod head_start;
mod internal;
mod job;
mod mailbox;
mod pool;
mod queue;
mod replay;
mod semaphore;
mod shuffle;
mod spin;
mod threads;

pub use drain::{flush, note_end_of_host, settle, settle_callbacks};
pub use event::Event;
pub use internal::copy_now;
pub use queue::{Command, Preparation, Queue, Strand};
pub use replay::{Step, Steps};
pub use semaphore::Semaphore;
pub use shuffle::Permutation;
use shuffle::Shuffler;

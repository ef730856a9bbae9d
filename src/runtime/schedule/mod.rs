//! Runs commands in the order that their queues and events demand.
//!
//! A queue links each command's [`Event`] to those that it waits for. When the last of them has ended, the command's
//! [`Work`](super::Work) becomes a job, whose tasks the pool's threads and the waiting host share. Work that is known to be brief
//! runs at once on the thread that enqueues it.

mod callback;
mod drain;
mod event;
mod job;
mod pool;
mod queue;
mod shuffle;

pub use drain::{note_end_of_host, settle};
pub use event::Event;
pub use queue::{Command, Queue};
use shuffle::Shuffler;
pub use shuffle::{Permutation, flush};

//! Tells the runtime that the process ends.

use super::handle::{Object, held};
use crate::runtime::{
    CommandBuffer, Context, DeviceQueue, Event, Kernel, Memory, Program, Queue, Sampler, Semaphore, Svm, lifecycle,
    observe,
};

/// Later than any `atexit` handler, and so after the destructors of the host's static objects.
#[used]
// SAFETY: the section is a list of such functions.
#[unsafe(link_section = ".fini_array")]
static AT_THE_END: extern "C" fn() = end;

extern "C" fn end() {
    fn count<T: Object>() -> (&'static str, usize) {
        (T::NOUN, held::<T>())
    }
    let kinds = [
        count::<Context>,
        count::<Queue>,
        count::<DeviceQueue>,
        count::<Memory>,
        count::<Sampler>,
        count::<Program>,
        count::<Kernel>,
        count::<Event>,
        count::<Semaphore>,
        count::<CommandBuffer>,
        || ("USM allocation", Svm::unfreed_unified()),
    ];
    crate::debug::remove_copies();
    lifecycle::end(|| kinds.map(|count| count()).into());
    observe::captures::conclude();
}

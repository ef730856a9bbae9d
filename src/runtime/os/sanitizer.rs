//! Makes the driver look like a device to a host that is built with ThreadSanitizer.
//!
//! The sanitizer sees our calls of `malloc` and `memcpy`, but none of our locks. So the driver's own code is hidden
//! from it, and only the host's callbacks and the bytes that commands copy are shown. It learns the order that OpenCL
//! promises through [`SyncPoint`]s, and no other, so that a host which has not waited for a transfer is still caught.

use std::cell::Cell;
use std::ffi::{c_char, c_int};
use std::sync::LazyLock;
use std::sync::atomic::AtomicU8;

use libloading::os::unix::Library;

/// All commands that have ended, and all user events that have been set.
pub static ENDED_COMMANDS: SyncPoint = SyncPoint::new();
/// All calls that have released an object or freed memory.
pub static RELEASES: SyncPoint = SyncPoint::new();

/// It takes a file and a line, which may be left empty.
type Switch = extern "C" fn(*const c_char, c_int);

struct Annotations {
    acquire: extern "C" fn(*const SyncPoint),
    release: extern "C" fn(*const SyncPoint),
    /// Each pair begins and ends a stretch in which the sanitizer ignores something.
    accesses: [Switch; 2],
    synchronisation: [Switch; 2],
}

static ANNOTATIONS: LazyLock<Option<Annotations>> = LazyLock::new(|| {
    fn find<F: Copy>(name: &str) -> Option<F> {
        // SAFETY: the fields have the types of the sanitizer's interface, and a sanitizer is never unloaded.
        unsafe { Library::this().get(name).ok().map(|function| *function) }
    }
    Some(Annotations {
        acquire: find("__tsan_acquire")?,
        release: find("__tsan_release")?,
        // In spite of their names, they cover reads too.
        accesses: [find("AnnotateIgnoreWritesBegin")?, find("AnnotateIgnoreWritesEnd")?],
        synchronisation: [find("AnnotateIgnoreSyncBegin")?, find("AnnotateIgnoreSyncEnd")?],
    })
});

pub fn is_present() -> bool {
    ANNOTATIONS.is_some()
}

/// What a thread has done before it releases this happens before what another does after it acquires this.
#[derive(Default)]
pub struct SyncPoint {
    /// The sanitizer knows it by its address.
    _byte: AtomicU8,
}

impl SyncPoint {
    const fn new() -> SyncPoint {
        SyncPoint { _byte: AtomicU8::new(0) }
    }

    pub fn release(&self) {
        ANNOTATIONS.iter().for_each(|annotations| (annotations.release)(self));
    }

    pub fn acquire(&self) {
        ANNOTATIONS.iter().for_each(|annotations| (annotations.acquire)(self));
    }
}

/// Runs the driver's own code.
pub fn hidden<T>(work: impl FnOnce() -> T) -> T {
    let _outer = Visibility::enter(true);
    work()
}

/// Runs the host's code, or a copy that it has asked for.
pub fn shown<T>(work: impl FnOnce() -> T) -> T {
    let _outer = Visibility::enter(false);
    work()
}

/// Starts a thread without the order that this implies, which would hide a race with the thread's first command.
pub fn unordered<T>(start: impl FnOnce() -> T) -> T {
    let switch = |end: usize| ANNOTATIONS.iter().for_each(|all| all.synchronisation[end](c"".as_ptr(), 0));
    switch(0);
    let started = start();
    switch(1);
    started
}

/// Whether this thread was hidden before, which it is again when this is dropped.
struct Visibility(bool);

impl Visibility {
    fn enter(is_hidden: bool) -> Option<Visibility> {
        is_present().then(|| Visibility(Visibility::replace(is_hidden)))
    }

    fn replace(is_hidden: bool) -> bool {
        thread_local!(static IS_HIDDEN: Cell<bool> = const { Cell::new(false) });
        let was_hidden = IS_HIDDEN.replace(is_hidden);
        if let Some(annotations) = ANNOTATIONS.as_ref().filter(|_| was_hidden != is_hidden) {
            annotations.accesses[usize::from(was_hidden)](c"".as_ptr(), 0);
        }
        was_hidden
    }
}

impl Drop for Visibility {
    fn drop(&mut self) {
        Visibility::replace(self.0);
    }
}

//! State that threads share, in a process that may fork.

use std::sync::Once;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};

/// How many forks lie between the first process and this one.
static GENERATION: AtomicUsize = AtomicUsize::new(0);

/// A global that is made on first use, and again in the child of a `fork`: the parent's other threads are gone
/// there, but the locks that they held are not. It is never dropped, so it serves after `main` has ended.
pub struct PerProcess<T> {
    current: AtomicPtr<(usize, T)>,
    make: fn() -> T,
}

impl<T: Send + Sync + 'static> PerProcess<T> {
    pub const fn new(make: fn() -> T) -> Self {
        PerProcess { current: AtomicPtr::new(std::ptr::null_mut()), make }
    }

    pub fn get(&self) -> &'static T {
        loop {
            let seen = self.current.load(Ordering::Acquire);
            match Self::value_at(seen) {
                Some(value) => return value,
                None => self.replace(seen),
            }
        }
    }

    /// The value, if this process has made it.
    pub fn existing(&self) -> Option<&'static T> {
        Self::value_at(self.current.load(Ordering::Acquire))
    }

    fn value_at(seen: *mut (usize, T)) -> Option<&'static T> {
        // SAFETY: it is null or comes from a box that is never freed once it has been published.
        let (generation, value) = unsafe { seen.as_ref() }?;
        (*generation == GENERATION.load(Ordering::Relaxed)).then_some(value)
    }

    #[cold]
    fn replace(&self, seen: *mut (usize, T)) {
        extern "C" fn count_fork() {
            GENERATION.fetch_add(1, Ordering::Relaxed);
        }
        static WATCH_FORKS: Once = Once::new();
        // SAFETY: the handler is safe in a forked child, and the library is never unloaded.
        WATCH_FORKS.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(count_fork)) });

        let fresh = Box::into_raw(Box::new((GENERATION.load(Ordering::Relaxed), (self.make)())));
        if self.current.compare_exchange(seen, fresh, Ordering::Release, Ordering::Relaxed).is_err() {
            // SAFETY: another thread came first, so nobody has seen this box.
            drop(unsafe { Box::from_raw(fresh) });
        }
    }
}

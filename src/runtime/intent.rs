//! What a command means to do with memory. Only observers ask.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use crate::check::{ByteSet, Holder, Mode, Sharing, Touch};
use crate::runtime::os::Opening;

#[derive(Clone, Default)]
pub struct Intent {
    /// What it is sure to touch. A launch knows that only when it has ended.
    pub touches: Vec<Touch>,
    /// All that it may touch, and whether it may write there.
    pub reach: Vec<(Range<usize>, bool)>,
    /// Memory that is open to the host, and that a transfer reads, or writes.
    pub source: Option<ByteSet>,
    pub target: Option<ByteSet>,
    pub maps: Option<Arc<HostView>>,
    pub unmaps: Vec<Arc<HostView>>,
    /// The first addresses of the allocations of SVM whose contents it uses.
    pub svm: Vec<usize>,
    pub has_atomic_svm: bool,
    /// It runs code of the host's, which then knows that the commands before it have ended.
    pub calls_host: bool,
    /// The owner of memory that no work keeps alive.
    pub retained: Option<Arc<dyn Send + Sync>>,
}

/// A mapping, by the addresses that the host uses.
pub struct HostView {
    pub id: u64,
    pub bytes: ByteSet,
    pub is_for_writing: bool,
    /// It lies in the host's own memory.
    pub is_borrowed: bool,
    /// What lets the host in. It is empty until the host has waited for the map, and `None` after the unmap.
    pub(super) opening: Mutex<Option<Opening>>,
}

/// Room that takes the place of a transfer's target, without the gaps between its rows.
pub struct Staging {
    address: usize,
    bytes: usize,
    _memory: Vec<u8>,
}

impl Intent {
    pub fn of(touches: impl IntoIterator<Item = Touch>) -> Intent {
        let mut intent = Intent::default();
        for touch in touches {
            intent.may_use(&touch.holder, touch.bytes.bounds(), touch.mode.writes());
            intent.touches.push(touch);
        }
        intent
    }

    pub fn may_use(&mut self, holder: &Holder, addresses: Range<usize>, writes: bool) {
        if let Holder::Svm(whole, sharing) = holder {
            self.svm.push(whole.start);
            self.has_atomic_svm |= *sharing == Sharing::Atomic;
        }
        self.reach.push((addresses, writes));
    }

    /// For code that may follow any pointer.
    pub fn reaching_anywhere(self) -> Intent {
        Intent { reach: vec![(0..usize::MAX, true)], ..self }
    }

    pub fn retaining(self, owner: impl Send + Sync + 'static) -> Intent {
        Intent { retained: Some(Arc::new(owner)), ..self }
    }

    pub fn calling_host(self) -> Intent {
        Intent { calls_host: true, ..self.reaching_anywhere() }
    }

    /// For a command that only moves or frees the memory.
    pub fn on_whole(holders: impl IntoIterator<Item = Holder>, mode: Mode) -> Intent {
        let touch = |holder: Holder| Some(Touch::new(holder.addresses()?.clone(), mode, holder));
        Intent { svm: Vec::new(), ..Intent::of(holders.into_iter().filter_map(touch)) }
    }

    /// A map reads its bytes on the device, unless it discards them.
    pub fn of_map(view: Arc<HostView>, read: Option<Touch>) -> Intent {
        let mut intent = Intent { svm: Vec::new(), ..Intent::of(read) };
        intent.reach.push((view.bytes.bounds(), view.is_for_writing));
        Intent { maps: Some(view), ..intent }
    }

    /// An unmap writes what was mapped for writing. The host's view may be gone after it.
    pub fn of_unmap(views: impl IntoIterator<Item = (Arc<HostView>, ByteSet)>, holder: &Holder) -> Intent {
        let mut intent = Intent::default();
        for (view, on_device) in views {
            intent.reach.push((view.bytes.bounds(), true));
            if view.is_for_writing {
                intent.reach.push((on_device.bounds(), true));
                intent.touches.push(Touch::new(on_device, Mode::Write, holder.clone()));
            }
            intent.unmaps.push(view);
        }
        intent
    }

    pub fn written(&self) -> impl Iterator<Item = &Range<usize>> {
        self.reach.iter().filter(|(_, writes)| *writes).map(|(addresses, _)| addresses)
    }
}

impl HostView {
    pub fn new(bytes: ByteSet, is_for_writing: bool, is_borrowed: bool) -> Arc<HostView> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        Arc::new(HostView {
            id: COUNT.fetch_add(1, Ordering::Relaxed),
            bytes,
            is_for_writing,
            is_borrowed,
            opening: Mutex::new(Some(Opening::default())),
        })
    }
}

impl Staging {
    pub fn new(bytes: usize) -> Option<Arc<Staging>> {
        let mut memory = Vec::new();
        memory.try_reserve_exact(bytes).ok()?;
        Some(Arc::new(Staging { address: memory.as_mut_ptr() as usize, bytes, _memory: memory }))
    }

    pub fn address(&self) -> usize {
        self.address
    }

    /// # Safety
    /// The transfer has written all of it.
    pub unsafe fn contents(&self) -> &[u8] {
        // SAFETY: as the caller promises.
        unsafe { std::slice::from_raw_parts(self.address as *const u8, self.bytes) }
    }
}

//! Handles. Each is the address of a slot in a table that is never freed, so any value at all can be checked without
//! touching other memory: garbage, a handle of another kind, or one whose object has gone.

use std::collections::VecDeque;
use std::ffi::c_void;
use std::marker::PhantomData;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicUsize};
use std::sync::{Arc, Mutex, OnceLock};

use opencl_sys::{self as cl, cl_icd::cl_icd_dispatch};

use super::dispatch;
use super::platform::Platform;
use super::pointer::{FromC, In};
use crate::runtime::{
    CommandBuffer, Context, Device, DeviceQueue, Dispatch, Error, Event, Identity, Kernel, Memory, PerProcess, Program,
    Queue, Result, Sampler, Semaphore, lock, sanitizer,
};

/// Each chunk of slots is twice as large as the one before.
const FIRST_CHUNK: usize = 128;
/// A slot is used again only after so many others, so that a stale handle stays invalid for a while.
const QUARANTINE: usize = 64;

static CHUNKS: [OnceLock<Box<[HandleSlot]>>; 32] = [const { OnceLock::new() }; 32];
static FREE: PerProcess<Mutex<VecDeque<&'static HandleSlot>>> = PerProcess::new(Mutex::default);

#[repr(C)]
struct HandleSlot {
    /// The loader finds the driver through this.
    dispatch: &'static cl_icd_dispatch,
    /// The contents of an `Arc`, which is alive as long as `kind` is not 0.
    object: AtomicUsize,
    /// The [`Object::INVALID`] of its type, negated.
    kind: AtomicU32,
    /// How many of the `Arc`'s references are the host's.
    references: AtomicU32,
}

impl HandleSlot {
    fn at(address: usize) -> Option<&'static HandleSlot> {
        CHUNKS.iter().map_while(OnceLock::get).find_map(|chunk| {
            let offset = address.wrapping_sub(chunk.as_ptr() as usize);
            chunk.get(offset / size_of::<HandleSlot>()).filter(|_| offset.is_multiple_of(size_of::<HandleSlot>()))
        })
    }

    fn issue<T: Object>(object: &Arc<T>) -> usize {
        let mut free = lock(FREE.get());
        if free.len() <= QUARANTINE {
            let index = CHUNKS.iter().take_while(|chunk| chunk.get().is_some()).count();
            let dispatch = dispatch::table();
            let empty = |_| HandleSlot { dispatch, object: 0.into(), kind: 0.into(), references: 0.into() };
            free.extend(CHUNKS[index].get_or_init(|| (0..FIRST_CHUNK << index).map(empty).collect()));
        }
        let slot = free.pop_front().expect("slots have just been added");
        slot.object.store(Arc::as_ptr(object) as usize, Relaxed);
        slot.kind.store(T::INVALID.unsigned_abs(), Release);
        std::ptr::from_ref(slot) as usize
    }

    fn retire(address: usize) {
        if let Some(slot) = HandleSlot::at(address) {
            slot.kind.store(0, Release);
            lock(FREE.get()).push_back(slot);
        }
    }
}

/// Something that the host can have a handle to.
pub trait Object: Send + Sync + 'static {
    /// The error for a bad handle. No two types have the same.
    const INVALID: i32;
    const NOUN: &str;

    fn identity(&self) -> &Identity;

    /// The context that hears of errors in calls on it.
    fn context(self: Arc<Self>) -> Option<Arc<Context>>;
}

macro_rules! objects {
    ($($ty:ty: $invalid:ident, $noun:literal, |$this:pat_param| $context:expr;)*) => {$(
        impl Object for $ty {
            const INVALID: i32 = cl::$invalid;
            const NOUN: &str = $noun;

            fn identity(&self) -> &Identity {
                &self.identity
            }

            fn context(self: Arc<Self>) -> Option<Arc<Context>> {
                let $this = self;
                $context
            }
        }
    )*};
}

objects! {
    Platform: CL_INVALID_PLATFORM, "platform", |_| None;
    Device: CL_INVALID_DEVICE, "device", |_| None;
    Context: CL_INVALID_CONTEXT, "context", |context| Some(context);
    Queue: CL_INVALID_COMMAND_QUEUE, "command-queue", |queue| Some(queue.context.clone());
    DeviceQueue: CL_INVALID_DEVICE_QUEUE, "on-device queue", |queue| Some(queue.context.clone());
    Memory: CL_INVALID_MEM_OBJECT, "memory object", |memory| Some(memory.context.clone());
    Sampler: CL_INVALID_SAMPLER, "sampler", |sampler| Some(sampler.context.clone());
    Program: CL_INVALID_PROGRAM, "program", |program| Some(program.context.clone());
    Kernel: CL_INVALID_KERNEL, "kernel", |kernel| Some(kernel.program.context.clone());
    Event: CL_INVALID_EVENT, "event", |event| Some(event.context.clone());
    Semaphore: CL_INVALID_SEMAPHORE_KHR, "semaphore", |semaphore| Some(semaphore.context.clone());
    CommandBuffer: CL_INVALID_COMMAND_BUFFER_KHR, "command buffer", |buffer| Some(buffer.queue.context.clone());
    Dispatch: CL_INVALID_MUTABLE_COMMAND_KHR, "mutable command", |dispatch| dispatch.buffer.upgrade()?.context();
}

/// Any value that the host passes where it should pass a handle to a `T`.
#[repr(transparent)]
pub struct Handle<T>(usize, PhantomData<fn() -> T>);

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

impl<T> FromC<*mut c_void> for Handle<T> {
    unsafe fn from_c(value: *mut c_void) -> Self {
        Handle::at(value as usize)
    }
}

impl<T> Handle<T> {
    pub const NULL: Handle<T> = Handle::at(0);

    pub const fn at(address: usize) -> Self {
        Handle(address, PhantomData)
    }

    pub fn is_null(self) -> bool {
        self.0 == 0
    }

    pub fn pointer(self) -> *mut c_void {
        self.0 as *mut c_void
    }
}

impl<T: Object> Handle<T> {
    /// The handle of an object, as a query gives it.
    pub fn of(object: &Arc<T>) -> Self {
        Handle::at(object.identity().name(|| HandleSlot::issue(object), HandleSlot::retire))
    }

    /// The handle of an object, with one more reference for the host.
    pub fn give(object: Arc<T>) -> Self {
        let handle = Handle::of(&object);
        if let Some(slot) = handle.slot() {
            slot.references.fetch_add(1, Relaxed);
            std::mem::forget(object);
        }
        handle
    }

    fn slot(self) -> Option<&'static HandleSlot> {
        HandleSlot::at(self.0).filter(|slot| slot.kind.load(Acquire) == T::INVALID.unsigned_abs())
    }

    pub fn find(self) -> Option<Arc<T>> {
        let object = self.slot()?.object.load(Relaxed) as *const T;
        // SAFETY: the kind says that it is a live `Arc<T>`, and the host may not drop its last reference meanwhile.
        unsafe {
            Arc::increment_strong_count(object);
            Some(Arc::from_raw(object))
        }
    }

    /// The object of the argument called `name`.
    pub fn get(self, name: &str) -> Result<Arc<T>> {
        self.find().ok_or_else(|| Error::new(T::INVALID, format!("{name} is not a valid {}", T::NOUN)))
    }

    pub fn optional(self, name: &str) -> Result<Option<Arc<T>>> {
        (!self.is_null()).then(|| self.get(name)).transpose()
    }

    pub fn references(self) -> u32 {
        self.slot().map_or(0, |slot| slot.references.load(Relaxed))
    }

    pub fn retain(self) -> Result {
        Handle::give(self.get("the argument")?);
        Ok(())
    }

    pub fn release(self) -> Result {
        let object = self.get("the argument")?;
        let count_down =
            |slot: &HandleSlot| slot.references.fetch_update(Relaxed, Relaxed, |count| count.checked_sub(1)).ok();
        let reason = || format!("the {} has been released more often than it was retained", T::NOUN);
        self.slot().and_then(count_down).ok_or_else(|| Error::new(T::INVALID, reason()))?;
        sanitizer::RELEASES.release();
        // SAFETY: `give` has forgotten one reference for each that the slot counts.
        unsafe { Arc::decrement_strong_count(Arc::as_ptr(&object)) };
        Ok(())
    }
}

impl<T: Object> In<Handle<T>> {
    /// The objects of a list that may be empty.
    pub fn objects<C: FromIterator<Arc<T>>>(self, count: u32, name: &str) -> Result<C> {
        let invalid = |index| Error::new(T::INVALID, format!("{name}[{index}] is not a valid {}", T::NOUN));
        let handles = self.list(count, name)?.iter().enumerate();
        handles.map(|(index, handle)| handle.find().ok_or_else(|| invalid(index))).collect()
    }

    pub fn nonempty_objects(self, count: u32, name: &str) -> Result<Vec<Arc<T>>> {
        self.nonempty_list(count, name)?;
        self.objects(count, name)
    }
}

/// The context of whatever object a value is the handle of.
pub fn context_of(address: usize) -> Option<Arc<Context>> {
    fn of<T: Object>(address: usize) -> Option<Arc<Context>> {
        Handle::<T>::at(address).find()?.context()
    }
    let kinds = [
        of::<Context>,
        of::<Queue>,
        of::<DeviceQueue>,
        of::<Memory>,
        of::<Sampler>,
        of::<Program>,
        of::<Kernel>,
        of::<Event>,
        of::<Semaphore>,
        of::<CommandBuffer>,
        of::<Dispatch>,
    ];
    kinds.into_iter().find_map(|context_of| context_of(address))
}

/// How many objects of a type the host still holds references to.
pub fn held<T: Object>() -> usize {
    let slots = CHUNKS.iter().map_while(OnceLock::get).flatten();
    slots
        .filter(|slot| slot.kind.load(Acquire) == T::INVALID.unsigned_abs() && slot.references.load(Relaxed) > 0)
        .count()
}

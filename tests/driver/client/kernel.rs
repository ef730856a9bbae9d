//! Running kernels on slices.

use std::ops::Deref;
use std::ptr::null;

use cl_sys::*;

use super::{Context, Event, Object, Plain, Queue, bytes_of};

/// Builds `source` without options, and runs its kernel `k`.
#[track_caller]
pub fn run<'a>(source: &str, range: impl Into<Range>, args: impl IntoIterator<Item = Arg<'a>>) {
    Context::new().build(source, "").kernel("k").run(range, args);
}

/// The work-items of a launch. A number or an array of sizes converts to it.
#[derive(Clone, Debug)]
pub struct Range {
    global: Vec<usize>,
    local: Option<Vec<usize>>,
    offset: Option<Vec<usize>>,
}

impl Range {
    pub fn new(global: impl Into<Vec<usize>>) -> Range {
        Range { global: global.into(), local: None, offset: None }
    }

    pub fn local(self, local: impl Into<Vec<usize>>) -> Range {
        Range { local: Some(local.into()), ..self }
    }

    pub fn offset(self, offset: impl Into<Vec<usize>>) -> Range {
        Range { offset: Some(offset.into()), ..self }
    }
}

impl From<usize> for Range {
    fn from(items: usize) -> Range {
        Range::new([items])
    }
}

impl<const N: usize> From<[usize; N]> for Range {
    fn from(global: [usize; N]) -> Range {
        Range::new(global)
    }
}

pub enum Arg<'a> {
    Input(&'a [u8]),
    Output(&'a mut [u8]),
    Value(Vec<u8>),
    Local(usize),
}

/// A buffer with these contents.
pub fn input<T: Plain>(values: &[T]) -> Arg<'_> {
    Arg::Input(bytes_of(values))
}

/// A buffer with these contents, which are read back after the launch.
pub fn output<T: Plain>(values: &mut [T]) -> Arg<'_> {
    // SAFETY: plain values have no padding, and any bytes are such a value.
    Arg::Output(unsafe { std::slice::from_raw_parts_mut(values.as_mut_ptr().cast(), size_of_val(values)) })
}

/// An argument that is passed by value. An array serves for a vector or a struct.
pub fn scalar<T: Plain>(value: T) -> Arg<'static> {
    Arg::Value(bytes_of(&[value]).to_vec())
}

pub fn local(bytes: usize) -> Arg<'static> {
    Arg::Local(bytes)
}

/// A buffer, an image or a sampler.
pub fn object(object: &Object) -> Arg<'_> {
    scalar(object.raw)
}

pub struct Kernel {
    object: Object,
    context: Context,
}

impl Deref for Kernel {
    type Target = Object;

    fn deref(&self) -> &Object {
        &self.object
    }
}

impl Kernel {
    pub fn adopt(raw: cl_kernel, context: &Context) -> Kernel {
        Kernel { object: Object::new(raw, clReleaseKernel), context: context.clone() }
    }

    /// For any argument but a slice.
    pub fn set(&self, index: u32, arg: &Arg) -> cl_int {
        let (size, value) = match arg {
            Arg::Value(bytes) => (bytes.len(), bytes.as_ptr()),
            Arg::Local(bytes) => (*bytes, null()),
            Arg::Input(_) | Arg::Output(_) => panic!("a slice needs a buffer"),
        };
        // SAFETY: the value is null or has this size.
        unsafe { clSetKernelArg(self.raw, index, size, value.cast()) }
    }

    /// Launches it with the arguments that are set.
    pub fn enqueue(&self, queue: &Queue, range: impl Into<Range>, after: &[&Event]) -> Result<Event, cl_int> {
        let Range { global, local, offset } = range.into();
        let [local, offset] = [&local, &offset].map(|sizes| {
            sizes.as_ref().inspect(|sizes| assert_eq!(sizes.len(), global.len())).map_or(null(), Vec::as_ptr)
        });
        let dimensions = global.len() as u32;
        // SAFETY: each list has the length that is passed with it.
        Event::of(after, |count, list, event| unsafe {
            clEnqueueNDRangeKernel(queue.raw, self.raw, dimensions, offset, global.as_ptr(), local, count, list, event)
        })
    }

    /// The error is that of the first call that fails, or the status of the command.
    pub fn try_run<'a>(&self, range: impl Into<Range>, args: impl IntoIterator<Item = Arg<'a>>) -> Result<(), cl_int> {
        let succeeds = |code| if code == CL_SUCCESS { Ok(()) } else { Err(code) };
        let mut buffers = Vec::new();
        for (index, arg) in (0..).zip(args) {
            let buffer = match &arg {
                Arg::Input(bytes) => Some(self.context.buffer(bytes)),
                Arg::Output(bytes) => Some(self.context.buffer(bytes)),
                Arg::Value(_) | Arg::Local(_) => None,
            };
            succeeds(self.set(index, buffer.as_ref().map(|buffer| object(buffer)).as_ref().unwrap_or(&arg)))?;
            buffers.extend(buffer.map(|buffer| (buffer, arg)));
        }
        succeeds(self.enqueue(&self.context.queue, range, &[])?.wait())?;
        for (buffer, arg) in buffers {
            if let Arg::Output(bytes) = arg {
                bytes.copy_from_slice(&buffer.read());
            }
        }
        Ok(())
    }

    #[track_caller]
    pub fn run<'a>(&self, range: impl Into<Range>, args: impl IntoIterator<Item = Arg<'a>>) {
        if let Err(code) = self.try_run(range, args) {
            panic!("the launch has failed with {code}: {}", self.context.messages());
        }
    }
}

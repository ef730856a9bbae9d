//! Builds and times one kernel file on the driver of this process.

use std::path::Path;
use std::ptr::{null, null_mut};
use std::time::{Duration, Instant};

use cl_sys::{CL_MEM_OBJECT_IMAGE2D, CL_RGBA, CL_TRUE, CL_UNORM_INT8, clEnqueueWriteBuffer};

use crate::array::{Array, Type};
use crate::client::{self, Arg, Context, Memory, check, object};
use crate::header::{Argument, Fill, Header};
use crate::launch::enqueue;

const TIME_FOR_LAUNCHES: Duration = Duration::from_millis(250);

/// What one driver made of a kernel file.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Outcome {
    /// From the source text to the end of the first launch.
    pub first_ms: f64,
    pub fastest_ms: f64,
    /// Those of the first launch and then those of the last, since a driver may have compiled again in between.
    outputs: Vec<Array>,
}

impl Outcome {
    /// Of the output that differs most.
    pub fn share_that_differs(&self, reference: &Outcome) -> f64 {
        let pairs = self.outputs.iter().zip(&reference.outputs);
        pairs.map(|(ours, theirs)| ours.share_that_differs(theirs)).fold(0.0, f64::max)
    }
}

enum Value {
    Scalar(Array),
    Input(Memory),
    /// With the contents that it starts from.
    Output(Memory, Array),
}

impl Value {
    fn new(argument: &Argument, context: &Context, random: &mut fastrand::Rng) -> Value {
        match *argument {
            Argument::Scalar(ty, value) => Value::Scalar(Array::new(ty, std::iter::once(value))),
            Argument::Buffer { ty, count, ref fill, is_output } => {
                let array = filled(ty, count, fill, random);
                let buffer = context.buffer(&array.bytes);
                if is_output { Value::Output(buffer, array) } else { Value::Input(buffer) }
            }
            Argument::Image { width, height } => {
                let texels = filled(Type::U8, 4 * width * height, &Fill::Random(0.0..256.0), random).bytes;
                Value::Input(context.image(
                    CL_MEM_OBJECT_IMAGE2D,
                    [CL_RGBA, CL_UNORM_INT8],
                    [width, height, 1],
                    &texels,
                ))
            }
        }
    }

    fn arg(&self) -> Arg<'_> {
        match self {
            Value::Scalar(value) => Arg::Value(value.bytes.clone()),
            Value::Input(memory) | Value::Output(memory, _) => object(memory),
        }
    }

    fn output(&self) -> Option<Array> {
        let Value::Output(buffer, start) = self else { return None };
        Some(Array { ty: start.ty, bytes: buffer.read() })
    }

    fn reset(&self, context: &Context) {
        let Value::Output(buffer, Array { bytes, .. }) = self else { return };
        let (queue, data) = (context.queue.raw, bytes.as_ptr().cast());
        // SAFETY: the write blocks, and the data has this size.
        check(unsafe { clEnqueueWriteBuffer(queue, buffer.raw, CL_TRUE, 0, bytes.len(), data, 0, null(), null_mut()) });
    }
}

fn filled(ty: Type, count: usize, fill: &Fill, random: &mut fastrand::Rng) -> Array {
    let mut sum = 0.0;
    let next = |_| match fill {
        Fill::Zeros => 0.0,
        Fill::Random(range) => range.start + random.f64() * (range.end - range.start),
        Fill::RunningSums(steps) => {
            sum += random.i64(steps.start as i64..steps.end as i64) as f64;
            sum
        }
    };
    Array::new(ty, (0..count).map(next))
}

fn ms_since(start: Instant) -> f64 {
    start.elapsed().as_secs_f64() * 1e3
}

pub fn measure(path: &Path) -> Outcome {
    let source = std::fs::read_to_string(path).unwrap();
    let (header, context, mut random) = (Header::of(&source), Context::new(), fastrand::Rng::with_seed(1));
    let values: Vec<_> = header.arguments.iter().map(|argument| Value::new(argument, &context, &mut random)).collect();
    // What a compiler does once in a process counts among the latencies, and not towards each build.
    let warm_up = context.build("kernel void k(global int *p) { p[get_global_id(0)] = 1; }", "").kernel("k");
    warm_up.run(64, [client::output(&mut [0; 64])]);

    let start = Instant::now();
    let kernel = context.build(&source, "").kernel("run");
    (0..).zip(&values).for_each(|(index, value)| check(kernel.set(index, &value.arg())));
    let launch = || {
        let start = Instant::now();
        enqueue(&context, &kernel, &header.global, header.local.as_deref());
        context.finish();
        ms_since(start)
    };
    launch();
    let first_ms = ms_since(start);
    let mut outputs: Vec<_> = values.iter().filter_map(Value::output).collect();

    let (start, mut fastest_ms) = (Instant::now(), launch());
    while start.elapsed() < TIME_FOR_LAUNCHES {
        fastest_ms = fastest_ms.min(launch());
    }
    values.iter().for_each(|value| value.reset(&context));
    launch();
    outputs.extend(values.iter().filter_map(Value::output));
    Outcome { first_ms, fastest_ms, outputs }
}

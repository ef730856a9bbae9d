//! A kernel file, whose first lines say how to launch its kernel `k`.
//!
//! ```text
//! // range: 1024 1024 / 16 16           the global size, and the local size if it is not the driver's choice
//! // args: out f32 64*64, in u32 9 <5   buffers of random numbers (below a bound), `int 7` and `float 0.5`
//! // work: 2*64*64 flops                or `bytes`; optional
//! ```

use std::path::Path;
use std::time::{Duration, Instant};

use crate::client::{Context, Memory, Range, object, scalar};

const TIME_FOR_LAUNCHES: Duration = Duration::from_millis(250);

pub struct Workload {
    source: String,
}

/// What one driver made of a workload.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Outcome {
    /// Of the fastest launch.
    pub seconds: f64,
    /// The outputs of the first launch, and for each whether it holds floats.
    outputs: Vec<(bool, Vec<u32>)>,
}

fn product(text: &str) -> usize {
    text.split('*').map(|factor| factor.parse::<usize>().expect("a size is a product of numbers")).product()
}

impl Workload {
    pub fn read(path: &Path) -> Workload {
        Workload { source: std::fs::read_to_string(path).unwrap() }
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.source.lines().find_map(|line| line.strip_prefix("// ")?.strip_prefix(name)?.strip_prefix(": "))
    }

    /// The rate of a launch that takes this long, as text.
    pub fn rate(&self, seconds: f64) -> String {
        let Some((amount, unit)) = self.header("work").and_then(|work| work.split_once(' ')) else {
            return String::new();
        };
        format!("{:.1} {}", product(amount) as f64 / seconds / 1e9, if unit == "flops" { "GFLOP/s" } else { "GB/s" })
    }

    fn range(&self) -> Range {
        let mut sizes = self.header("range").unwrap().split('/').map(|list| list.split_whitespace().map(product));
        let global = Range::new(sizes.next().unwrap().collect::<Vec<_>>());
        sizes.fold(global, |range, local| range.local(local.collect::<Vec<_>>()))
    }

    pub fn measure(&self) -> Outcome {
        let context = Context::new();
        let kernel = context.build(&self.source, "").kernel("k");
        let (mut random, mut buffers) = (fastrand::Rng::with_seed(1), Vec::<(Memory, Option<bool>)>::new());
        for (index, arg) in (0..).zip(self.header("args").unwrap().split(',')) {
            let code = match arg.split_whitespace().collect::<Vec<_>>()[..] {
                ["int", value] => kernel.set(index, &scalar(product(value) as i32)),
                ["float", value] => kernel.set(index, &scalar(value.parse::<f32>().unwrap())),
                [direction, ty, count, ref bound @ ..] => {
                    let bound = bound.first().map_or(u32::MAX, |bound| product(&bound[1..]) as u32);
                    let word = |_| if ty == "f32" { random.f32().to_bits() } else { random.u32(..bound) };
                    let words: Vec<_> = (0..product(count)).map(word).collect();
                    buffers.push((context.buffer(&words), (direction == "out").then_some(ty == "f32")));
                    kernel.set(index, &object(&buffers[buffers.len() - 1].0))
                }
                _ => panic!("{arg:?} describes no argument"),
            };
            crate::client::check(code);
        }
        let launch = || {
            let start = Instant::now();
            crate::client::check(kernel.enqueue(&context.queue, self.range(), &[]).unwrap().wait());
            start.elapsed().as_secs_f64()
        };
        launch();
        let outputs = buffers.iter().filter_map(|(buffer, is_float)| Some(((*is_float)?, buffer.read()))).collect();
        let (start, mut seconds) = (Instant::now(), launch());
        while start.elapsed() < TIME_FOR_LAUNCHES {
            seconds = seconds.min(launch());
        }
        Outcome { seconds, outputs }
    }
}

impl Outcome {
    /// Integers must be equal. Drivers round floats differently, so those may differ by 0.1%.
    pub fn agrees_with(&self, other: &Outcome) -> bool {
        let are_close = |a: f32, b: f32| (a - b).abs() <= 1e-3 * b.abs().max(0.1);
        self.outputs.iter().zip(&other.outputs).all(|((is_float, ours), (_, theirs))| {
            let mut pairs = ours.iter().zip(theirs);
            pairs.all(|(&a, &b)| a == b || (*is_float && are_close(f32::from_bits(a), f32::from_bits(b))))
        })
    }
}

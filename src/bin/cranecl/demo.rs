//! `cranecl demo`: kernels of four kinds, each checked against plain Rust.

use std::io::Write;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use cranecl::runtime::Settings;

use crate::Result;
use crate::client::Client;
use crate::driver::Driver;

const TIMED_RUNS: usize = 5;
const TOLERANCE: f32 = 1e-4;

/// A kernel named `run` that reads one array of floats and writes another.
struct Sample {
    title: &'static str,
    source: &'static str,
    items: [usize; 2],
    input: fn() -> Vec<f32>,
    on_host: fn(&[f32]) -> Vec<f32>,
}

const SIDE: usize = 512;
const VALUES: usize = 1 << 21;

const SAMPLES: [Sample; 4] = [
    Sample {
        title: "matrix product, 512 x 512",
        source: include_str!("kernels/matrix_product.cl"),
        items: [SIDE, SIDE],
        input: || scattered(2 * SIDE * SIDE),
        on_host: |input| {
            let (left, right) = input.split_at(SIDE * SIDE);
            let dot =
                |row: &[f32], column| row.iter().zip(right[column..].iter().step_by(SIDE)).map(|(a, b)| a * b).sum();
            left.chunks(SIDE).flat_map(|row| (0..SIDE).map(move |column| dot(row, column))).collect::<Vec<f32>>()
        },
    },
    Sample {
        title: "Mandelbrot set, 512 x 512",
        source: include_str!("kernels/mandelbrot.cl"),
        items: [SIDE * SIDE, 1],
        input: || {
            let coordinate = |index: usize, start: f32| start + 2.5 * index as f32 / SIDE as f32;
            (0..SIDE * SIDE)
                .flat_map(|index| [coordinate(index % SIDE, -2.0), coordinate(index / SIDE, -1.25)])
                .collect()
        },
        on_host: |points| {
            let orbit = |[a, b]: [f32; 2]| {
                std::iter::successors(Some((0.0f32, 0.0f32)), move |&(x, y)| Some((x * x - y * y + a, 2.0 * x * y + b)))
            };
            let steps = |&point| orbit(point).take(256).take_while(|(x, y)| x * x + y * y < 4.0).count() as f32;
            points.as_chunks().0.iter().map(steps).collect()
        },
    },
    Sample {
        title: "sums with barriers, 2 Mi values",
        source: include_str!("kernels/group_sums.cl"),
        items: [VALUES, 1],
        input: || scattered(VALUES),
        on_host: |values| values.chunks(256).map(|group| group.iter().sum()).collect(),
    },
    Sample {
        title: "exp, sin and log, 2 Mi values",
        source: include_str!("kernels/damped_wave.cl"),
        items: [VALUES, 1],
        input: || scattered(VALUES),
        on_host: |times| times.iter().map(|t| (-t).exp() * (20.0 * t).sin() + t.ln_1p()).collect(),
    },
];

/// Numbers from 0 to 1.
fn scattered(count: usize) -> Vec<f32> {
    (0..count).map(|index| (index * 7919 % 10_007) as f32 / 10_007.0).collect()
}

pub fn run() -> Result {
    let client = Client::new(&Driver::load()?)?;
    let mut out = std::io::stdout().lock();
    writeln!(out, "back end: {}, threads: {}\n", Settings::get().jit.backend.name(), client.compute_units()?)?;
    writeln!(out, "{:32} {:>9} {:>9} {:>13}  result", "kernel", "build ms", "run ms", "host loop ms")?;

    let mut are_all_right = true;
    for sample in &SAMPLES {
        let input = (sample.input)();
        let start = Instant::now();
        let expected = (sample.on_host)(&input);
        let host = start.elapsed();
        let mut output = vec![f32::NAN; expected.len()];
        let (build, run) = measure(sample, &client, &input, &mut output)?;

        let is_near = |(got, want): &(&f32, &f32)| (*got - *want).abs() <= TOLERANCE * want.abs().max(1.0);
        let wrong = output.iter().zip(&expected).filter(|pair| !is_near(pair)).count();
        let verdict = if wrong == 0 { "matches the host".to_owned() } else { format!("{wrong} WRONG VALUES") };
        let [build, run, host] = [build, run, host].map(|time| time.as_secs_f64() * 1e3);
        writeln!(out, "{:32} {build:9.2} {run:9.2} {host:13.2}  {verdict}", sample.title)?;
        are_all_right &= wrong == 0;
    }
    Ok(if are_all_right { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// The time from source text to machine code, and that of the fastest launch.
fn measure(sample: &Sample, client: &Client, input: &[f32], output: &mut [f32]) -> Result<(Duration, Duration)> {
    let buffers = [client.buffer(input)?, client.buffer(output)?];
    let start = Instant::now();
    let kernel = client.kernel(sample.source, c"run")?;
    // SAFETY: a sample's kernel reads its input, and writes as many values as the host has computed.
    let launch = || unsafe { client.launch(&kernel, &buffers, sample.items) };
    launch()?;
    let build = start.elapsed();
    client.finish()?;

    let mut fastest = Duration::MAX;
    for _ in 0..TIMED_RUNS {
        let start = Instant::now();
        launch()?;
        client.finish()?;
        fastest = fastest.min(start.elapsed());
    }
    client.read(&buffers[1], output)?;
    Ok((build, fastest))
}

//! The IR of generated kernels comes back from its text as it was, at every stage.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use cranecl::clc;
use cranecl::ir::{Argument, Range};
use cranecl::jit::{Backend, Options, Program, Snapshot};

use super::case::Case;
use super::generator::Style;
use super::{accesses, detours, edges, first_seed, generator, groups, reals, runs, vectors};
use crate::compiler::text::assert_same_module;

/// The call graph, specialisation, widening, legalisation and the back end.
const STAGES: usize = 5;

fn assert_comes_back(snapshot: &Snapshot) {
    let text = snapshot.to_string();
    let parsed: Snapshot = text.parse().unwrap_or_else(|error| panic!("{error}\n{text}"));
    assert_eq!((&parsed.passes, &parsed.facts), (&snapshot.passes, &snapshot.facts));
    assert_eq!(format!("{:?}", parsed.conditions), format!("{:?}", snapshot.conditions));
    assert_same_module(&snapshot.module, &parsed.module);
}

/// Builds the case's first launch, and does not run it. So each back end will do on any CPU.
fn build(case: &Case, backend: Backend) {
    eprintln!("seed {} on {}", case.seed, backend.name());
    let module = clc::compile(case.source.as_bytes(), &clc::Options::parse("-w -cl-std=CL3.0").unwrap(), &[]).module;
    let options = Options { shape: Some(case.seed as u8), ..crate::jit_options(backend, 16) };
    let seen = Arc::new(AtomicUsize::new(0));
    let count = seen.clone();
    let program = Program::new(module.unwrap(), options).unwrap().watched_by(Some(Arc::new(move |_, progress| {
        let cranecl::jit::Progress::Stage(snapshot) = progress else { return };
        assert_comes_back(snapshot);
        count.fetch_add(1, Ordering::Relaxed);
    })));

    let launch = &case.launches[0];
    let sizes = |given: &[usize], unused| [0, 1, 2].map(|axis| given.get(axis).map_or(unused, |&size| size as u64));
    let range = Range {
        dimensions: launch.global.len() as u32,
        offset: sizes(&launch.offset, 0),
        global: sizes(&launch.global, 1),
        local: sizes(&launch.local, 1),
    };
    let buffer =
        |address, words: &[u32]| Argument::Memory { address, extent: Some((address, address + 4 * words.len())) };
    let (n, far) = (launch.n.to_ne_bytes(), launch.far.to_ne_bytes());
    let arguments =
        [buffer(1 << 30, &case.out), buffer(2 << 30, &case.inputs), Argument::Bytes(&n), Argument::Bytes(&far)];
    program.prepare(0, &range, &arguments).unwrap();
    assert_eq!(seen.load(Ordering::Relaxed), STAGES);
}

#[test]
fn each_stage_comes_back_from_its_text() {
    let generators: [fn(u64) -> Case; 9] = [
        |seed| generator::case(seed, Style::PlainC),
        |seed| generator::case(seed, Style::OpenCl),
        accesses::case,
        runs::case,
        detours::case,
        reals::case,
        groups::case,
        edges::case,
        vectors::case,
    ];
    for seed in (first_seed()..).take(crate::rounds(Backend::ALL.len())) {
        let backends = Backend::ALL.into_iter().cycle().skip(seed as usize % Backend::ALL.len());
        generators.iter().zip(backends).for_each(|(generate, backend)| build(&generate(seed), backend));
    }
}

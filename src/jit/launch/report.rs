//! Says which shape a kernel got, and which of its lines are slow in it. That is about the CPU alone.

use std::fmt::Write;

use super::variant::Variant;
use crate::ir::{Kernel, Module};
use crate::jit::abi::shape::Shape;
use crate::jit::options::Backend;
use crate::jit::spmd::Plan;
use crate::jit::spmd::cost::choice::ScalarReason;
use crate::jit::spmd::unit::Note;

pub fn describe_shape(&Plan { shape, scalar_reason, in_step, .. }: &Plan) -> String {
    let mut text = match shape.lanes {
        1 => "one work-item at a time".to_owned(),
        lanes if shape.lane_axis == Shape::WITHIN_ITEM => {
            format!("one work-item at a time, its loops or vectors in {lanes} lanes")
        }
        lanes => format!("{lanes} lanes along dimension {}", shape.lane_axis),
    };
    if shape.copies > 1 {
        text += &format!(", {} copies along dimension {}", shape.copies, shape.copy_axis);
    }
    if in_step {
        text += ", in lock step";
    }
    let Some(reason) = scalar_reason else { return text };
    let reason = match reason {
        ScalarReason::LanesAreOff => "CRANECL_LANES is 1 or the checks have made it very large",
        ScalarReason::PrivateMemory => "each needs more than 1 MiB of private memory",
        ScalarReason::Nesting => "its control flow nests too deeply",
        ScalarReason::Waits => "a loop may wait for another work-item, by an atomic or volatile read",
        ScalarReason::OneItem => "its launch or its group has only one",
        ScalarReason::Cost => "the cost model rates lanes slower",
        ScalarReason::Demanded => "the autotuner or CRANECL_SHAPE has chosen that",
    };
    format!("{text}, because {reason}")
}

pub fn describe(module: &Module, kernel: &Kernel, backend: Backend, variant: &Variant) -> String {
    let sizes = variant.facts.sizes;
    let mut text = format!("kernel {} on {}: ", kernel.name.escape_debug(), backend.name());
    text += &describe_shape(&variant.plan);
    if variant.plan.regions > 1 {
        text += &format!(", {} regions between barriers", variant.plan.regions);
    }
    let local: Vec<_> = sizes.local[..sizes.dimensions as usize].iter().flatten().map(u64::to_string).collect();
    if !local.is_empty() {
        text += &format!(", in groups of {}", local.join("x"));
    }
    text.push('\n');
    for &(span, note) in variant.notes.iter().filter(|(span, _)| span.line != 0) {
        let file = module.files.get(usize::from(span.file)).map_or("", |file| &file.name);
        let what = match note {
            Note::Diverges => "diverges: work-items may go different ways, and then both run under masks",
            Note::Gathers => "gathers: neighbouring work-items load from addresses that lie apart",
            Note::Scatters => "scatters: neighbouring work-items store to addresses that lie apart",
            Note::TestsNeighbours => "tests whether the addresses lie together, and gathers or scatters if not",
            Note::LaneByLane => "runs lane by lane",
        };
        writeln!(text, "  {}:{}:{}: {what}", file.escape_debug(), span.line, span.column)
            .expect("a string takes any text");
    }
    if variant.notes.iter().any(|(span, _)| span.line != 0) {
        text += "  These are the CPU's lanes, and a GPU's differ. `cranecl run --efficiency` counts for a GPU.\n";
    }
    text
}

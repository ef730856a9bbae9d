//! Decides which accesses of a block are made together, for lanes that are not consecutive in memory.
//!
//! Whole vectors are accessed under a mask, or while all lanes are live, so that what lies between two lanes lies in
//! their object. A store is bundled only if its members leave no gap.

use super::table::Costs;
use crate::ir::{Block, Function, Op, Value};
use crate::jit::spmd::analysis::nearness::nearness;
use crate::jit::spmd::analysis::uniformity::Uniformity;
use crate::jit::target::Target;
use crate::opt::analysis::alias::{AliasAnalysis, Location};
use crate::opt::analysis::bundles::{self, Bundle};
use crate::opt::context::Context;

/// The bytes that one instruction moves between memory and any part of a register.
pub const PIECE: u32 = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Method {
    /// The lanes lie this many elements apart: whole vectors, and shuffles.
    Strided(u32),
    /// A piece for each lane, wherever it lies, and a transposition.
    Pieces,
    /// One gather or scatter of 64 bits for two words.
    Pair,
}

pub struct Planned {
    pub bundle: Bundle,
    pub method: Method,
}

pub struct Bundler<'a> {
    pub function: &'a Function,
    pub context: &'a Context<'a>,
    pub objects: &'a AliasAnalysis,
    pub uniformity: &'a Uniformity<'a>,
    pub target: &'a Target,
}

impl Bundler<'_> {
    pub fn plan(&self, block: Block) -> Vec<Planned> {
        let lies_apart = |at: Location| match self.uniformity.likely_step(at.pointer) {
            Some(step) => step.unsigned_abs() > at.bytes.into(),
            None => nearness(self.function, self.uniformity, at.pointer, at.bytes).is_none(),
        };
        let mut planned = Vec::new();
        for bundle in bundles::find(self.function, self.context, self.objects, block, lies_apart) {
            let mut take = |from: Vec<Bundle>, method, span| {
                let windows = from.iter().flat_map(|bundle| bundle.windows(span));
                let (taken, left): (Vec<_>, _) = windows.partition(|window| self.suits(window, method));
                planned.extend(taken.into_iter().map(|bundle| Planned { bundle, method }));
                left
            };
            let (factor, bytes) =
                (stride_factor(self.uniformity.likely_step(bundle.extent.pointer), bundle.bytes), bundle.bytes);
            let mut left = vec![bundle];
            if let Some(factor) = factor {
                left = take(left, Method::Strided(factor), factor * bytes);
            }
            let left = take(left, Method::Pieces, PIECE);
            take(left, Method::Pair, 8);
        }
        planned
    }

    /// Whether the method can serve the members of a window, and at less cost than one gather or scatter for each.
    fn suits(&self, window: &Bundle, method: Method) -> bool {
        let wanted = window.members.len() as u32;
        match method {
            Method::Strided(factor) if window.is_store => wanted == factor && (factor <= 8 || factor.is_power_of_two()),
            Method::Strided(factor) => factor <= 8 || (wanted * 4 >= factor && factor.is_multiple_of(4)),
            Method::Pieces if window.bytes < 4 || wanted < 2 => false,
            Method::Pieces if window.is_store => window.fills(PIECE),
            Method::Pieces => window.extent.bytes == PIECE || self.starts_vector(window),
            Method::Pair => window.bytes == 4 && wanted == 2 && (!window.is_store || self.target.has_scatter(8)),
        }
    }

    /// Whether the source says that a whole piece starts here, as it does for a `float3`.
    fn starts_vector(&self, window: &Bundle) -> bool {
        let is_start = |&(member, offset): &(Value, i32)| {
            offset == window.extent.offset
                && matches!(self.function.op(member), Op::Load(access) if u32::from(access.align) >= PIECE)
        };
        window.members.iter().any(is_start) && self.objects.may_read_aligned(self.context, window.extent.pointer)
    }
}

impl Planned {
    /// About how many cycles each member takes.
    pub(super) fn member_cost(&self, lanes: u8, costs: &Costs) -> f32 {
        let (lanes, members) = (f32::from(lanes), self.bundle.members.len() as f32);
        let (piece, lane) =
            if self.bundle.is_store { (costs.piece_store, costs.scatter) } else { (costs.piece_load, costs.gather) };
        match self.method {
            Method::Strided(factor) => {
                ((factor * (1 + factor.ilog2())) as f32 / members).min(costs.strided_shuffle * factor as f32)
            }
            Method::Pieces => (lanes * piece + costs.transposition) / members,
            Method::Pair => costs.pairing + lanes * lane / members,
        }
    }
}

/// How many elements lie between lanes, if shuffles can reach that far.
fn stride_factor(step: Option<i64>, bytes: u32) -> Option<u32> {
    let step = u32::try_from(step?).ok().filter(|step| step % bytes == 0)?;
    Some(step / bytes).filter(|factor| (2..=32).contains(factor) && bytes <= 8)
}

//! Lowers widened code to what a back end has. All that the back ends can share happens here.
//!
//! Afterwards a scalar is a `Bool` or has 32 or 64 bits, and every vector fits one register. A register holds as
//! many 32-bit lanes as the shape has, or half as many 64-bit ones. A 32-bit vector of half the lanes only feeds, or
//! comes from, a conversion, a gather or a scatter. A mask of half the lanes belongs with 64-bit lanes.

mod convert;
mod divide;
pub mod expand;
pub mod masks;
pub mod narrow;
pub mod split;

use crate::ir::Function;
use crate::jit::target::Target;
use crate::opt;
use crate::opt::context::Context;
use crate::opt::edit::ssa;
use crate::opt::passes::{dead, hoist};

pub fn legalise(function: &mut Function, context: &Context, target: &Target, lanes: u8) {
    ssa::construct(function);
    opt::checked(function, "widening");
    opt::clean(function, context, false);
    if narrow::promote(function, context) {
        opt::checked(function, "promoting narrow types");
        opt::clean(function, context, false);
    }
    let context = &Context { is_legal: true, ..*context };
    expand::expand(function, context, target);
    opt::checked(function, "expansion");
    split::split(function, context, lanes);
    opt::checked(function, "splitting");
    dead::remove(function, |_| false);
    hoist::hoist(function, context);
    opt::clean(function, context, false);
    masks::compute_constants(function, lanes);
}

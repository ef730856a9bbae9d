//! Gives a function the form that the analysis of uniformity needs: one return, and loops that are simple and closed.
//!
//! ```text
//! b1: x = ..; branch c, b1, b2             b1: x = ..; branch c, latch, b2(x)
//! b2: ret x                        ->      b2(y): jump last(y);  last(z): ret z
//! ```
//!
//! Lanes leave a loop in different trips, so a value that is uniform inside need not be outside. That is why it leaves
//! as a parameter.

use crate::ir::{Cfg, Edge, Exit, Function};
use crate::opt;
use crate::opt::passes::loop_form;

pub fn normalise(function: &mut Function) {
    let cfg = Cfg::new(function);
    let last = function.new_block();
    let results = function.results.clone().into_iter().map(|ty| function.add_param(last, ty)).collect();
    function.blocks[last].exit = Exit::Return(results);
    for block in cfg.order {
        let args = match function.blocks[block].exit.clone() {
            Exit::Return(values) => values,
            Exit::Unreachable => function.results.clone().into_iter().map(|ty| function.constant(ty, 0)).collect(),
            _ => continue,
        };
        function.blocks[block].exit = Exit::Jump(Edge { to: last, args });
    }
    let (cfg, loops) = loop_form::simplify_loops(function);
    loop_form::close_loops(function, &cfg, &loops);
    opt::checked(function, "closing loops");
}

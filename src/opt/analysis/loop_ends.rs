//! The blocks around a loop that is in its simple form.

use crate::ir::{Block, Cfg, Edge, Function};

/// The two predecessors of a loop's header. Each ends in a jump to it.
#[derive(Clone, Copy)]
pub struct Ends {
    pub preheader: Block,
    pub latch: Block,
}

impl Ends {
    pub fn of(cfg: &Cfg, header: Block) -> Ends {
        let &[a, b] = cfg.preds(header) else { panic!("a loop is not in its simple form") };
        if cfg.dominates(header, a) { Ends { preheader: b, latch: a } } else { Ends { preheader: a, latch: b } }
    }
}

/// The edge of a block that ends in a jump.
pub fn jump_of(function: &Function, block: Block) -> &Edge {
    &function.blocks[block].exit.edges()[0]
}

//! A guess at how often a block is reached, loops apart.
//!
//! Two computed integers are seldom equal, so what a search does on a hit should not decide the shape of the search.
//! Nothing is guessed about other conditions: with many lanes, both sides of most branches run.

use cranelift_entity::SecondaryMap;

use crate::ir::{Binary, Block, Cond, Exit, Function, Loops, Op, Value};

const CHANCE_OF_A_MATCH: f32 = 0.125;
/// How many levels of `&&` and `||` are looked into.
const MOST_LEVELS: u32 = 3;

pub type Likelihoods = SecondaryMap<Block, f32>;

pub fn likelihoods(function: &Function) -> Likelihoods {
    let (_, loops) = Loops::of(function);
    let mut found = Likelihoods::new();
    found[Function::ENTRY] = 1.0;
    for &block in &loops.order {
        let exit = &function.blocks[block].exit;
        for (index, edge) in exit.edges().iter().enumerate() {
            let share = match *exit {
                // A loop is left in the end, however unlikely that is in one trip.
                Exit::Branch(condition, _) if loops.depth(edge.to) >= loops.depth(block) => {
                    chance(function, condition, index == 0, MOST_LEVELS)
                }
                _ => 1.0,
            };
            found[edge.to] = found[edge.to].max(found[block] * share);
        }
    }
    found
}

/// The chance that `condition` has the value `outcome`, or 1 if there is no telling.
fn chance(function: &Function, condition: Value, outcome: bool, levels: u32) -> f32 {
    let args = function.args(condition);
    match (function.op(condition), outcome) {
        (Op::Compare(Cond::Eq), true) | (Op::Compare(Cond::Ne), false)
            if args.iter().all(|&arg| function.as_const(arg).is_none() && function.ty(arg).bits() >= 32) =>
        {
            CHANCE_OF_A_MATCH
        }
        (Op::Binary(Binary::And), true) | (Op::Binary(Binary::Or), false) if levels > 0 => {
            args.iter().map(|&arg| chance(function, arg, outcome, levels - 1)).product()
        }
        _ => 1.0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn in_order(text: &str) -> Vec<f32> {
        let function: Function = text.parse().unwrap();
        let found = likelihoods(&function);
        function.blocks.keys().map(|block| found[block]).collect()
    }

    #[test]
    fn a_match_is_rare_and_what_follows_it_is_not() {
        let text = "fn f(x: i32, y: i32) { same = eq.bool x, y; branch same, b1, b2
            b1:; jump b2
            b2:; ret }";
        assert_eq!(in_order(text), [1.0, CHANCE_OF_A_MATCH, 1.0]);
    }

    #[test]
    fn flags_and_the_ends_of_loops_are_not_rare() {
        let text = "fn f(x: i32, y: i32) { set = eq.bool x, 1:i32; branch set, b1(x), b2
            b1(i: i32):; j = add.i32 i, 1:i32; last = eq.bool j, y; branch last, b2, b1(j)
            b2:; ret }";
        assert_eq!(in_order(text), [1.0; 3]);
    }
}

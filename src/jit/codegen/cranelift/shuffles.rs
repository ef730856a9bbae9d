//! Shuffles of four 32-bit words as one or two of AArch64's fixed ones.
//!
//! Cranelift knows each fixed shuffle only by its exact pattern. For any other it makes a table of indices, and moves
//! both operands into two reserved registers.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

/// The word that each lane takes, counting through the first operand and then the second.
pub type Words = [u8; 4];

pub const FIRST: Words = [0, 1, 2, 3];
pub const SECOND: Words = [4, 5, 6, 7];

/// `uzp`, `zip` and `trn` of words, `uzp` of pairs, `ext`, `rev64`, and `dup` of words and of pairs.
#[rustfmt::skip]
const FIXED: [Words; 18] = [
    [0, 2, 4, 6], [1, 3, 5, 7], [0, 4, 1, 5], [2, 6, 3, 7], [0, 4, 2, 6], [1, 5, 3, 7],
    [0, 1, 4, 5], [2, 3, 6, 7],
    [1, 2, 3, 4], [2, 3, 4, 5], [3, 4, 5, 6],
    [1, 0, 3, 2],
    [0, 0, 0, 0], [1, 1, 1, 1], [2, 2, 2, 2], [3, 3, 3, 3], [0, 1, 0, 1], [2, 3, 2, 3],
];

/// A fixed shuffle of two others, each of which is [`FIRST`], [`SECOND`] or has a step of its own.
#[derive(Clone, Copy)]
pub struct Step {
    pub fixed: Words,
    pub operands: [Words; 2],
}

impl Step {
    fn result(self) -> Words {
        self.fixed.map(|word| self.operands[usize::from(word / 4)][usize::from(word % 4)])
    }
}

static STEPS: LazyLock<FxHashMap<Words, Step>> = LazyLock::new(|| {
    let steps_from = |a: Words, b: Words| {
        FIXED.into_iter().flat_map(move |fixed| [[a, b], [b, a]].map(|operands| Step { fixed, operands }))
    };
    let single = [[FIRST, SECOND], [FIRST; 2], [SECOND; 2]].into_iter().flat_map(|[a, b]| steps_from(a, b));
    let double = single
        .clone()
        .map(Step::result)
        .flat_map(|made| [FIRST, SECOND, made].into_iter().flat_map(move |other| steps_from(made, other)));
    let mut steps = FxHashMap::default();
    single.chain(double).for_each(|step| _ = steps.entry(step.result()).or_insert(step));
    steps
});

/// The last step of a shortest way to these words, if there is a short one.
pub fn last_step(words: Words) -> Option<Step> {
    STEPS.get(&words).copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What the steps make of eight numbered words, and how many steps there are.
    fn run(words: Words) -> (Words, usize) {
        if [FIRST, SECOND].contains(&words) {
            return (words, 0);
        }
        let Step { fixed, operands } = last_step(words).unwrap();
        let [(a, a_steps), (b, b_steps)] = operands.map(run);
        (fixed.map(|word| [a, b].as_flattened()[usize::from(word)]), 1 + a_steps.max(b_steps))
    }

    #[test]
    fn at_most_two_steps_give_the_words() {
        for &words in STEPS.keys() {
            let (made, steps) = run(words);
            assert!(made == words && steps <= 2, "{words:?} gives {made:?} in {steps} steps");
        }
        assert_eq!([[0, 2, 0, 2], [0, 0, 1, 1], [3, 2, 1, 0]].map(|words| run(words).1), [1, 1, 2]);
    }
}

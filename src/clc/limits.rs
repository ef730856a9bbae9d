//! The limits on a program, and the stack that lets it reach them.

pub use crate::ir::limits::*;

/// The source and all that it includes. A file counts each time that it is read through.
pub const SOURCE_BYTES: usize = 64 << 20;

/// Files that are open at once.
pub const INCLUDE_DEPTH: usize = 200;

/// The tokens that all macro expansions of a program copy. Each byte that `#` or `##` makes counts as one.
/// A token counts once more for each [`TOKEN_BYTES`] of its spelling.
pub const EXPANDED_TOKENS: usize = 32 << 20;

pub const TOKEN_BYTES: usize = 16;

/// Macro calls inside the arguments of macro calls.
pub const MACRO_NESTING: u32 = 1000;

/// Expressions, statements and declarations inside one another. Each link of `a + b + c` or `else if` is a level.
pub const NESTING: u32 = 100_000;

/// The values that `[first ... last]` repeats, and those that are cleared where a part is initialised again.
pub const IMPLIED_VALUES: u64 = 4 << 20;

/// The errors in one log, and the warnings.
pub const MESSAGES: usize = 50;

/// Runs a build or one level of a recursion, and maps more stack for it if need be.
#[inline]
pub fn with_stack<T>(level: impl FnOnce() -> T) -> T {
    // Enough for the recursions that `TYPE_DEPTH` bounds and for the builtin library, which do not come back here.
    const RESERVE: usize = 1 << 20;
    crate::stack::with_room(RESERVE, level)
}

/// A stage that follows the program's own nesting.
pub trait Recursive: Sized {
    fn depth(&mut self) -> &mut u32;

    /// Runs a part one level deeper. `None` if that would pass [`NESTING`].
    #[inline]
    fn descend<T>(&mut self, part: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if *self.depth() >= NESTING {
            return None;
        }
        *self.depth() += 1;
        let result = with_stack(|| part(self));
        *self.depth() -= 1;
        Some(result)
    }
}

/// The message for a program that passes [`NESTING`].
pub fn too_deep() -> String {
    format!("this is nested or chained beyond the limit of {NESTING} levels")
}

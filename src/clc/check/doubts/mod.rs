//! Warnings about what is legal and most likely a mistake. Each follows clang's rule, so that a program that is quiet
//! there is quiet here.
//!
//! Generic code has `if (N > 4) a[4] = 0`. So a doubt about a value waits for the end of its function, and is dropped
//! if nothing reaches it.

mod flow;
mod format;
mod sequence;
mod value;

use rustc_hash::FxHashSet;

use super::TypeChecker;
use crate::clc::dialect::Form;
use crate::clc::symbols::Symbol;
use crate::clc::token::Loc;
use crate::clc::tree::Label;

struct Doubt {
    form: Form,
    at: Loc,
    text: String,
    /// The index of the statement that it is in.
    statement: usize,
    /// It is about the element just past an array, whose address may be taken.
    is_about_end: bool,
}

/// Those of one function.
#[derive(Default)]
pub struct Doubts {
    pending: Vec<Doubt>,
    /// The ends of the switches that list enumerators, and so presumably all of them.
    pub unlikely_defaults: FxHashSet<Label>,
    /// The variables that the present full expression changes.
    changed: Vec<Symbol>,
}

impl Doubts {
    /// The statements from this one on become a part of it.
    pub fn merge_into(&mut self, statement: usize) {
        let inner = self.pending.iter_mut().rev().take_while(|doubt| doubt.statement > statement);
        inner.for_each(|doubt| doubt.statement = statement);
    }
}

impl TypeChecker<'_, '_> {
    pub(super) fn doubt(&mut self, at: Loc, form: Form) {
        self.doubt_saying(at, form, format!("this is {}", form.description()), false);
    }

    #[cold]
    fn doubt_saying(&mut self, at: Loc, form: Form, text: String, is_about_end: bool) {
        if self.log.watches(form) {
            let statement = self.context.statements.len();
            self.context.doubts.pending.push(Doubt { form, at, text, statement, is_about_end });
        }
    }

    /// Reports those that are in a statement that `is_live`.
    pub(super) fn voice_doubts(&mut self, is_live: impl Fn(usize) -> bool) {
        for doubt in self.context.doubts.pending.drain(..).filter(|doubt| is_live(doubt.statement)) {
            self.log.meet_saying(doubt.at, doubt.form, doubt.text);
        }
    }

    /// Checks an operand, of which nothing is doubted if it never runs.
    pub(super) fn unevaluated_if<T>(&mut self, is_dead: bool, operand: impl FnOnce(&mut Self) -> T) -> T {
        let count = self.context.doubts.pending.len();
        let result = operand(self);
        if is_dead {
            self.context.doubts.pending.truncate(count);
        }
        result
    }

    /// Checks the operand of `&`.
    pub(super) fn allowing_ends<T>(&mut self, operand: impl FnOnce(&mut Self) -> T) -> T {
        let count = self.context.doubts.pending.len();
        let result = operand(self);
        self.context.doubts.pending.extract_if(count.., |doubt| doubt.is_about_end).for_each(drop);
        result
    }
}

//! Collects replacements of values, so that one walk can make them all.

use cranelift_entity::SecondaryMap;

use crate::ir::{Function, Value};

/// Values that stand for others, which may in turn have been replaced.
#[derive(Default)]
pub struct Replacements {
    by: SecondaryMap<Value, Option<Value>>,
}

impl Replacements {
    pub fn insert(&mut self, value: Value, by: Value) {
        self.by[value] = Some(self.resolve(by));
    }

    pub fn resolve(&self, mut value: Value) -> Value {
        while let Some(next) = self.by[value] {
            value = next;
        }
        value
    }

    pub fn is_empty(&self) -> bool {
        self.by.is_empty()
    }

    pub fn apply(&self, function: &mut Function) {
        if !self.is_empty() {
            function.map_uses(|value| self.resolve(value));
        }
    }
}

//! The shadows of a program's variables and constants.

use std::sync::Arc;

use super::allocation::Shadow;
use crate::ir::{Error, GlobalId, Module, Space};

/// In the order of their ids, which is also that of their addresses.
pub struct VariableShadows(Vec<(GlobalId, Arc<Shadow>)>);

impl VariableShadows {
    pub fn new(module: &Module, address_of: impl Fn(GlobalId) -> usize) -> Result<VariableShadows, Error> {
        let variables = module.globals.iter().filter(|(_, global)| global.space != Space::Local);
        let shadows = variables.map(|(id, global)| {
            let start = address_of(id);
            Ok((id, Shadow::new(start..start + global.size as usize, true)?))
        });
        shadows.collect::<Result<_, _>>().map(VariableShadows)
    }

    pub fn of(&self, variable: GlobalId) -> Option<&Arc<Shadow>> {
        self.0.binary_search_by_key(&variable, |&(id, _)| id).ok().map(|index| &self.0[index].1)
    }

    /// The last one that starts at or before an address.
    pub fn before(&self, address: usize) -> Option<&Arc<Shadow>> {
        let count = self.0.partition_point(|(_, shadow)| shadow.addresses.start <= address);
        self.0[..count].last().map(|(_, shadow)| shadow)
    }
}

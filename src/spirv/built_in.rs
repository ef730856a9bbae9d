//! Built-in variables, which are the work-item functions of OpenCL C.

use ::spirv::BuiltIn;
use smallvec::smallvec;

use super::Result;
use super::binary::Id;
use super::translator::Translator;
use super::types::TypeData;
use crate::ir::{Access, Linkage, Space, Value, Values};

/// How the names start under which compilers import them.
pub const PREFIX: &str = "__spirv_BuiltIn";

/// The function that gives one, and whether that takes a dimension.
fn function(built_in: BuiltIn) -> Result<(&'static str, bool)> {
    Ok(match built_in {
        BuiltIn::GlobalInvocationId => ("get_global_id", true),
        BuiltIn::LocalInvocationId => ("get_local_id", true),
        BuiltIn::WorkgroupId => ("get_group_id", true),
        BuiltIn::GlobalSize => ("get_global_size", true),
        BuiltIn::WorkgroupSize => ("get_local_size", true),
        BuiltIn::EnqueuedWorkgroupSize => ("get_enqueued_local_size", true),
        BuiltIn::NumWorkgroups => ("get_num_groups", true),
        BuiltIn::GlobalOffset => ("get_global_offset", true),
        BuiltIn::WorkDim => ("get_work_dim", false),
        BuiltIn::GlobalLinearId => ("get_global_linear_id", false),
        BuiltIn::LocalInvocationIndex => ("get_local_linear_id", false),
        BuiltIn::SubgroupSize => ("get_sub_group_size", false),
        BuiltIn::SubgroupMaxSize => ("get_max_sub_group_size", false),
        BuiltIn::NumSubgroups => ("get_num_sub_groups", false),
        BuiltIn::NumEnqueuedSubgroups => ("get_enqueued_num_sub_groups", false),
        BuiltIn::SubgroupId => ("get_sub_group_id", false),
        BuiltIn::SubgroupLocalInvocationId => ("get_sub_group_local_id", false),
        BuiltIn::SubgroupEqMask => ("get_sub_group_eq_mask", false),
        BuiltIn::SubgroupGeMask => ("get_sub_group_ge_mask", false),
        BuiltIn::SubgroupGtMask => ("get_sub_group_gt_mask", false),
        BuiltIn::SubgroupLeMask => ("get_sub_group_le_mask", false),
        BuiltIn::SubgroupLtMask => ("get_sub_group_lt_mask", false),
        _ => return Err(format!("the device has no built-in variable {built_in:?}")),
    })
}

/// The one of this name, if the device has it.
pub fn named(name: &str) -> Option<BuiltIn> {
    name.parse().ok().filter(|&built_in| function(built_in).is_ok())
}

impl Translator<'_> {
    /// What a variable without the decoration `BuiltIn` stands for by its name.
    pub(super) fn imported_built_in(&self, variable: Id) -> Option<BuiltIn> {
        let (name, _) =
            self.annotations.of(variable).linkage.as_ref().filter(|linkage| linkage.1 == Linkage::Import)?;
        named(name.strip_prefix(PREFIX)?)
    }

    /// All that one holds.
    pub(super) fn built_in(&mut self, built_in: BuiltIn) -> Result<Values> {
        match function(built_in)? {
            (name, false) => self.call(name, &[]),
            (name, true) => {
                let mut component = |dimension| {
                    let dimension = self.number_argument(dimension);
                    Ok(self.call(name, &[dimension])?[0])
                };
                (0..3).map(&mut component).collect()
            }
        }
    }

    /// `index` is an `I32`.
    pub(super) fn built_in_component(&mut self, built_in: BuiltIn, index: Value) -> Result<Values> {
        let (ty, _) = self.number_argument(0);
        match function(built_in)? {
            (name, true) => self.call(name, &[(ty, smallvec![index])]),
            (name, false) => {
                let whole = self.call(name, &[])?;
                Ok(smallvec![self.b.extract(&whole, index)])
            }
        }
    }

    /// The address of one, for a use other than loading it whole.
    pub(super) fn built_in_in_memory(&mut self, pointer: &TypeData, built_in: BuiltIn) -> Result<Values> {
        let ((_, ty), parts) = (self.pointee(pointer)?, self.built_in(built_in)?);
        let (parts, slot) = (self.fit(&parts, &ty)?, self.temporary(&ty)?);
        self.store((slot, Access::new(Space::Private)), &ty, &parts);
        Ok(smallvec![slot])
    }
}

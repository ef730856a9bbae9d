//! How findings name work-items, objects and accesses.

use super::{Monitor, coordinates};
use crate::check::analysis::points_to::Root;
use crate::check::plan::SiteKind;
use crate::ir::{Range, Space};

pub fn count_of(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn tuple<T: ToString>(numbers: &[T]) -> String {
    format!("({})", numbers.iter().map(T::to_string).collect::<Vec<_>>().join(", "))
}

impl Monitor {
    pub(super) fn name_item(&self, item: u64) -> String {
        let (Range { dimensions, offset, global, local }, ids) = (self.range, coordinates(item, self.range.global));
        let each = |id: &dyn Fn(usize) -> u64| tuple(&(0..dimensions as usize).map(id).collect::<Vec<_>>());
        let (id, within) = (each(&|axis| ids[axis] + offset[axis]), each(&|axis| ids[axis] % local[axis]));
        let group = each(&|axis| ids[axis].min(global[axis]) / local[axis]);
        format!("work-item {id}, which is {within} in group {group}")
    }

    /// An object's kind, its name and its size.
    pub(super) fn name_object(&self, index: u64) -> String {
        let (object, size) = (&self.plan.objects[index as usize], self.objects[index as usize].size);
        if object.is_builtin() {
            return "a work-group function".to_owned();
        }
        let noun = match (object.root, object.space) {
            _ if self.objects[index as usize].pitches.is_some() => "image",
            (Root::Argument(_), Space::Global) => "buffer",
            (Root::Argument(_), Space::Constant) => "constant buffer",
            (Root::Argument(_), Space::Local) => "local buffer",
            (Root::Argument(_), _) => "argument",
            (_, Space::Global) => "global variable",
            (_, Space::Constant) => "constant",
            (_, Space::Local) => "local variable",
            _ => "private variable",
        };
        let name = match object.root {
            Root::Argument(arg) if object.name.is_empty() => format!("of argument {arg}"),
            _ if object.name.is_empty() => "without a name".to_owned(),
            _ => format!("'{}'", object.name),
        };
        format!("the {noun} {name} ({})", count_of(size, "byte"))
    }

    pub(super) fn name_argument(&self, arg: u64) -> String {
        match self.plan.kernel.args.get(arg as usize) {
            Some(declared) if !declared.name.is_empty() => format!(" '{}'", declared.name),
            Some(_) => format!(" of argument {arg}"),
            None => String::new(),
        }
    }

    pub(super) fn name_operation(&self, site: usize) -> String {
        match self.site(site).kind {
            SiteKind::Access { atomic: Some(_), bytes, .. } => format!("atomic access to {bytes} bytes"),
            SiteKind::Access { writes, bytes, .. } => {
                format!("{} of {}", if writes { "write" } else { "read" }, count_of(bytes.into(), "byte"))
            }
            SiteKind::Image { writes, .. } => if writes { "write" } else { "read" }.to_owned(),
            SiteKind::Copy { .. } => "asynchronous copy".to_owned(),
            _ => "access".to_owned(),
        }
    }

    /// An operation and where in which object it happens.
    pub(super) fn name_access(&self, site: usize, object: u64, offset: u64) -> String {
        if object as usize >= self.objects.len() {
            return self.name_indirect(site, offset as usize);
        } else if let Some(texel) = self.name_texel(site, object, offset) {
            return texel;
        }
        format!("{} at offset {} of {}", self.name_operation(site), offset as i64, self.name_object(object))
    }
}

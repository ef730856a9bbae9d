//! Shows the ids of the work-item: as a variable, as macros that read it, and in the outermost frame.

use std::mem::offset_of;
use std::ops::Range;

use gimli::write::{AttributeValue, UnitEntryId};
use gimli::{DwAt, constants as dw};

use super::{Tree, location, text};
use crate::debug::proxy::arch;
use crate::debug::session::Item;
use crate::debug::session::ids::{BY_DIMENSION, Ids, SINGLE};

const VARIABLE: &str = "__work_item";
const WORD: u64 = 8;

/// A condition that uses them needs no call in the process.
pub fn macros() -> impl Iterator<Item = String> {
    let by_dimension = BY_DIMENSION.into_iter().map(|name| format!("get_{name}(d) {VARIABLE}.{name}[d]"));
    by_dimension.chain(SINGLE.into_iter().map(|name| format!("get_{name}() {VARIABLE}.{name}")))
}

fn add_size_type(tree: &mut Tree) -> UnitEntryId {
    let attributes = [
        (dw::DW_AT_name, text("size_t")),
        (dw::DW_AT_encoding, AttributeValue::Encoding(dw::DW_ATE_unsigned)),
        (dw::DW_AT_byte_size, AttributeValue::Udata(WORD)),
    ];
    tree.add(tree.0.root(), dw::DW_TAG_base_type, attributes)
}

fn typed(ty: UnitEntryId) -> (DwAt, AttributeValue) {
    (dw::DW_AT_type, AttributeValue::UnitRef(ty))
}

fn in_ids(offset: u64) -> (DwAt, AttributeValue) {
    location(|expression| expression.op_breg(arch::CONTEXT, offset_of!(Item, ids) as i64 + offset as i64))
}

pub fn describe_variable(tree: &mut Tree) {
    let (top, size) = (tree.0.root(), add_size_type(tree));
    let three = tree.add(top, dw::DW_TAG_array_type, [typed(size)]);
    tree.add(three, dw::DW_TAG_subrange_type, [(dw::DW_AT_count, AttributeValue::Udata(3))]);
    let whole = (dw::DW_AT_byte_size, AttributeValue::Udata(size_of::<Ids>() as u64));
    let (record, mut offset) = (tree.add(top, dw::DW_TAG_structure_type, [whole]), 0);
    let members = BY_DIMENSION.map(|name| (name, three, 3)).into_iter().chain(SINGLE.map(|name| (name, size, 1)));
    for (name, ty, words) in members {
        let place = (dw::DW_AT_data_member_location, AttributeValue::Udata(offset));
        tree.add(record, dw::DW_TAG_member, [(dw::DW_AT_name, text(name)), typed(ty), place]);
        offset += words * WORD;
    }
    tree.add(top, dw::DW_TAG_variable, [(dw::DW_AT_name, text(VARIABLE)), typed(record), in_ids(0)]);
}

/// A backtrace ends with `work_item (x=5, y=0, z=0)`.
pub fn describe_root(tree: &mut Tree, code: Range<usize>) {
    let (size, root) = (add_size_type(tree), tree.add_function("work_item", code));
    for (axis, name) in (0..).zip(["x", "y", "z"]) {
        tree.add(root, dw::DW_TAG_formal_parameter, [(dw::DW_AT_name, text(name)), typed(size), in_ids(axis * WORD)]);
    }
}

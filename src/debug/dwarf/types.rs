//! The types of a unit.

use cranelift_entity::PrimaryMap;
use gimli::write::AttributeValue::{self, FlagPresent, Udata, UnitRef};
use gimli::write::UnitEntryId;
use gimli::{DwAt, DwAte, DwTag, constants as dw};

use super::{Tree, text};
use crate::ir::debug::{DebugUnit, Encoding, SourceType, TypeId};

pub struct TypeEntries(PrimaryMap<TypeId, UnitEntryId>);

impl TypeEntries {
    pub fn new(tree: &mut Tree, unit: &DebugUnit) -> TypeEntries {
        let entries = TypeEntries(unit.types.values().map(|ty| tree.add(tree.0.root(), tag(ty), [])).collect());
        unit.types.keys().for_each(|id| entries.fill(tree, unit, id));
        entries
    }

    pub fn of(&self, ty: TypeId) -> (DwAt, AttributeValue) {
        (dw::DW_AT_type, UnitRef(self.0[ty]))
    }

    fn fill(&self, tree: &mut Tree, unit: &DebugUnit, id: TypeId) {
        let (entry, size) = (self.0[id], (dw::DW_AT_byte_size, Udata(unit.size_of(id))));
        let named = |name: &String| (dw::DW_AT_name, text(name));
        match &unit.types[id] {
            SourceType::Number { name, encoding, bytes } => {
                let encoding = (dw::DW_AT_encoding, AttributeValue::Encoding(attribute_encoding(*encoding, *bytes)));
                tree.set(entry, [named(name), encoding, size]);
            }
            &SourceType::Vector { element, count } => {
                tree.set(entry, [self.of(element), (dw::DW_AT_GNU_vector, FlagPresent), size]);
                tree.add(entry, dw::DW_TAG_subrange_type, [(dw::DW_AT_count, Udata(count.into()))]);
            }
            SourceType::Pointer(pointee) => tree.set(entry, pointee.map(|ty| self.of(ty)).into_iter().chain([size])),
            &SourceType::Array { element, length } => {
                tree.set(entry, [self.of(element)]);
                let range = tree.add(entry, dw::DW_TAG_subrange_type, []);
                tree.set(range, length.map(|length| (dw::DW_AT_count, Udata(length))));
            }
            SourceType::Record { name, size: known, members, .. } => {
                let extent = if known.is_some() { size } else { (dw::DW_AT_declaration, FlagPresent) };
                tree.set(entry, name.iter().map(named).chain([extent]));
                for member in members {
                    let place = (dw::DW_AT_data_member_location, Udata(member.offset));
                    let field = tree.add(entry, dw::DW_TAG_member, [self.of(member.ty), place]);
                    tree.set(field, member.name.iter().map(named));
                }
                // The name may be a tag or that of a `typedef`, and a cast should take it either way.
                name.iter()
                    .for_each(|name| _ = tree.add(tree.0.root(), dw::DW_TAG_typedef, [named(name), self.of(id)]));
            }
            SourceType::Alias { name, of } => tree.set(entry, [named(name), self.of(*of)]),
        }
    }
}

fn tag(ty: &SourceType) -> DwTag {
    match ty {
        SourceType::Number { .. } => dw::DW_TAG_base_type,
        SourceType::Vector { .. } | SourceType::Array { .. } => dw::DW_TAG_array_type,
        SourceType::Pointer(_) => dw::DW_TAG_pointer_type,
        SourceType::Record { is_union: true, .. } => dw::DW_TAG_union_type,
        SourceType::Record { .. } => dw::DW_TAG_structure_type,
        SourceType::Alias { .. } => dw::DW_TAG_typedef,
    }
}

fn attribute_encoding(encoding: Encoding, bytes: u8) -> DwAte {
    match (encoding, bytes) {
        (Encoding::Bool, _) => dw::DW_ATE_boolean,
        (Encoding::Float, _) => dw::DW_ATE_float,
        (Encoding::Signed, 1) => dw::DW_ATE_signed_char,
        (Encoding::Signed, _) => dw::DW_ATE_signed,
        (Encoding::Unsigned, 1) => dw::DW_ATE_unsigned_char,
        (Encoding::Unsigned, _) => dw::DW_ATE_unsigned,
    }
}

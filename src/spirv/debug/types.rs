//! The types of debug information, as far as a debugger shows variables with them.

use ::spirv::NonsemanticShaderDebuginfo100Op as Debug;
use rustc_hash::FxHashMap;

use super::{DebugSet, MOST_DEPTH, Record};
use crate::ir::debug::{Encoding, Member, SourceType, TypeId};
use crate::spirv::binary::Id;
use crate::spirv::translator::Translator;

const UNION: u32 = 2;

#[derive(Default)]
pub struct TypeTable {
    known: FxHashMap<Id, Option<TypeId>>,
    /// The structs that lack their members so far. Those come later, since they may lead back to the struct.
    unfilled: Vec<(Id, TypeId)>,
}

impl Translator<'_> {
    pub(super) fn describe_type(&mut self, id: Id) -> Option<TypeId> {
        let ty = self.source_type(id, MOST_DEPTH);
        while let Some((composite, whole)) = self.debug.description.types.unfilled.pop() {
            let ids = self.debug.records[&composite].operands.get(9..).unwrap_or_default();
            let all = ids.iter().filter_map(|&member| self.member(member)).collect();
            if let SourceType::Record { members, .. } = &mut self.debug.description.unit.types[whole] {
                *members = all;
            }
        }
        ty
    }

    fn source_type(&mut self, id: Id, depth: usize) -> Option<TypeId> {
        if let Some(&known) = self.debug.description.types.known.get(&id) {
            return known;
        }
        let ty = self.new_source_type(id, depth.checked_sub(1)?);
        self.debug.description.types.known.insert(id, ty);
        ty
    }

    fn new_source_type(&mut self, id: Id, depth: usize) -> Option<TypeId> {
        let record = *self.debug.records.get(&id)?;
        let operand = |index: usize| record.operands.get(index).copied();
        let name = operand(0).and_then(|name| self.text(name)).filter(|name| !name.is_empty());
        let name = name.map(|name| name.to_string());
        let described = match record.op {
            Debug::DebugTypeQualifier | Debug::DebugTypeTemplate => return self.source_type(operand(0)?, depth),
            Debug::DebugTypeBasic => {
                let bytes = u8::try_from(self.bytes(record, 1)?).ok().filter(|bytes| bytes.is_power_of_two())?;
                SourceType::Number { name: name?, encoding: encoding(self.number(record, 2)?), bytes }
            }
            Debug::DebugTypeEnum => {
                let bytes = u8::try_from(self.bytes(record, 6)?).ok().filter(|bytes| bytes.is_power_of_two())?;
                SourceType::Number { name: name.unwrap_or("enum".into()), encoding: Encoding::Signed, bytes }
            }
            Debug::DebugTypePointer => SourceType::Pointer(self.source_type(operand(0)?, depth)),
            Debug::DebugTypedef => SourceType::Alias { name: name?, of: self.source_type(operand(1)?, depth)? },
            Debug::DebugTypeVector => {
                let count = u8::try_from(self.number(record, 1)?).ok()?;
                SourceType::Vector { element: self.source_type(operand(0)?, depth)?, count }
            }
            Debug::DebugTypeArray => return self.array(record, depth),
            Debug::DebugTypeComposite => {
                let (is_union, size) = (self.number(record, 1)? == UNION, self.bytes(record, 7));
                let whole = SourceType::Record { name, is_union, size, members: Vec::new() };
                let whole = self.debug.description.unit.types.push(whole);
                self.debug.description.types.unfilled.push((id, whole));
                return Some(whole);
            }
            _ => return None,
        };
        Some(self.debug.description.unit.types.push(described))
    }

    /// Sizes and offsets are constants in every set, and count bits.
    fn bytes(&self, record: Record, index: usize) -> Option<u64> {
        self.integer_constant(*record.operands.get(index)?).ok().filter(|bits| bits % 8 == 0).map(|bits| bits / 8)
    }

    fn array(&mut self, record: Record, depth: usize) -> Option<TypeId> {
        let (&element, mut lengths) = record.operands.split_first()?;
        // The LLVM translator follows the lengths with as many lower bounds, which are 0 or absent.
        let is_bound = |&id: &Id| {
            !self.debug.subranges.contains_key(&id) && !self.integer_constant(id).is_ok_and(|length| length > 0)
        };
        if lengths.len() % 2 == 0 && lengths[lengths.len() / 2..].iter().all(is_bound) {
            lengths = &lengths[..lengths.len() / 2];
        }
        let element = self.source_type(element, depth.checked_sub(lengths.len())?)?;
        Some(lengths.iter().rfold(element, |element, id| {
            let length = self.integer_constant(*self.debug.subranges.get(id).unwrap_or(id)).ok();
            self.debug.description.unit.types.push(SourceType::Array { element, length })
        }))
    }

    /// A base class counts as a member without a name, whose members a debugger finds all the same.
    fn member(&mut self, id: Id) -> Option<Member> {
        let record = *self.debug.records.get(&id)?;
        // That set also names the struct that it belongs to.
        let parent = usize::from(record.set == DebugSet::OpenCl);
        let (name, ty, offset) = match record.op {
            Debug::DebugTypeMember => (self.text(*record.operands.first()?), 1, 5 + parent),
            Debug::DebugTypeInheritance => (None, parent, 1 + parent),
            _ => return None,
        };
        let (ty, name) =
            (self.source_type(*record.operands.get(ty)?, MOST_DEPTH)?, name.filter(|name| !name.is_empty()));
        let (size, offset) = (self.bytes(record, offset + 1)?, self.bytes(record, offset)?);
        // A static member has no size there, and a bit field not that of its type.
        let is_whole = size == self.debug.description.unit.size_of(ty) || record.op == Debug::DebugTypeInheritance;
        is_whole.then(|| Member { name: name.map(|name| name.to_string()), ty, offset })
    }
}

fn encoding(number: u32) -> Encoding {
    match number {
        2 => Encoding::Bool,
        3 => Encoding::Float,
        4 | 5 => Encoding::Signed,
        _ => Encoding::Unsigned,
    }
}

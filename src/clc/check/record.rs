//! Structs and unions.

use std::cell::OnceCell;

use super::TypeChecker;
use super::attributes::AttributeSet;
use crate::clc::dialect::Form;
use crate::clc::extensions::AttributeKind;
use crate::clc::limits;
use crate::clc::symbols::Symbol;
use crate::clc::syntax::{BaseType, Declaration, Name, Stmt, StmtKind, Tagged};
use crate::clc::token::Loc;
use crate::clc::types::{Array, Field, Layout, Qualified, Record, Type, covering_member};

/// A member before it has an offset.
struct Member<'a> {
    name: Option<Symbol>,
    at: Loc,
    ty: Qualified<'a>,
    is_packed: bool,
    alignment: Option<u32>,
}

impl<'a> TypeChecker<'a, '_> {
    pub(super) fn record(&mut self, tagged: &Tagged<'a, Stmt<'a>>) -> Type<'a> {
        let is_union = tagged.is_union();
        let known = tagged.tag.and_then(|tag| match tagged.members {
            Some(_) => self.tags.get_innermost(tag.symbol).zip(Some(tag)),
            None => self.tags.get(tag.symbol).zip(Some(tag)),
        });
        let record = match known {
            Some(((Type::Record(record), _), _)) if record.is_union == is_union => record,
            Some(((_, earlier), tag)) => return self.tag_conflict(tag, earlier),
            None => self.declare_record(tagged),
        };
        if let Some(declarations) = tagged.members {
            let members = self.members(declarations, is_union);
            self.log.meet_if(members.is_empty(), tagged.at, Form::EmptyType);
            let Some(layout) = self.lay_out(tagged, &members) else { return Type::Error };
            if let (Err(_), Some(tag)) = (record.layout.set(layout), tagged.tag) {
                return self.tag_conflict(tag, known.map_or(tag.at, |((_, earlier), _)| earlier));
            }
        }
        Type::Record(record)
    }

    /// Makes an incomplete type, and gives it its tag in the innermost scope.
    pub(super) fn declare_record(&mut self, tagged: &Tagged<'a, Stmt<'a>>) -> &'a Record<'a> {
        let is_union = tagged.is_union();
        let record = &*self.arena.alloc(Record { is_union, name: OnceCell::new(), layout: OnceCell::new() });
        if let Some(tag) = tagged.tag {
            record.name.get_or_init(|| self.text(tag.symbol));
            self.tags.define(tag.symbol, (Type::Record(record), tag.at));
        }
        record
    }

    pub(super) fn tag_conflict(&mut self, tag: Name, earlier: Loc) -> Type<'a> {
        self.log.conflict(tag.at, format!("the tag '{}' is already in use", self.text(tag.symbol)), earlier);
        Type::Error
    }

    fn members(&mut self, declarations: &[Stmt<'a>], is_union: bool) -> Vec<Member<'a>> {
        let mut members = Vec::new();
        for item in declarations {
            let StmtKind::Declaration(&Declaration { specifiers, declarators }) = item.kind else {
                self.statement(item);
                continue;
            };
            let base = self.base_type(&specifiers);
            if declarators.is_empty() && matches!(specifiers.base, BaseType::Record(Tagged { tag: None, .. })) {
                self.log.meet(specifiers.at, Form::AnonymousMember);
                let alignment = base.requests.alignment;
                members.push(Member { name: None, at: specifiers.at, ty: base.ty, is_packed: false, alignment });
            }
            for &(declarator, _) in declarators {
                let declared = self.derive(&base, &declarator);
                members.push(Member {
                    name: declarator.name.map(|name| name.symbol),
                    at: declarator.at,
                    ty: declared.unplaced(),
                    is_packed: declared.requests.has(AttributeKind::Packed),
                    alignment: declared.requests.alignment,
                });
            }
        }
        let count = members.len();
        for (index, Member { ty, at, .. }) in members.iter_mut().enumerate() {
            let is_flexible =
                matches!(ty.ty, Type::Array(Array { length: None, .. })) && index + 1 == count && !is_union;
            self.log.meet_if(is_flexible, *at, Form::FlexibleArray);
            if matches!(ty.ty, Type::Image(..) | Type::Sampler | Type::Event | Type::Pipe(..))
                || ty.ty.size().is_none() && !is_flexible
            {
                *ty = self.error(*at, format!("a member cannot have the type '{}'", ty.ty)).ty.into();
            } else if ty.qualifiers.space.take().is_some() {
                self.log.error(*at, "a member has no address space of its own");
            }
        }
        members
    }

    fn lay_out(&mut self, tagged: &Tagged<'a, Stmt<'a>>, members: &[Member<'a>]) -> Option<Layout<'a>> {
        let is_union = tagged.is_union();
        let most = self.pragmas.pack.at(tagged.at).unwrap_or(u32::MAX);
        let requests = self.requests(AttributeSet::default(), tagged.attributes);
        let (mut size, mut align) = (0_u64, requests.alignment.unwrap_or(1));
        let mut fields = Vec::with_capacity(members.len());
        for member in members {
            let natural = if member.is_packed || requests.has(AttributeKind::Packed) { 1 } else { member.ty.align() };
            let member_align = natural.max(member.alignment.unwrap_or(1)).min(most);
            let offset = if is_union { 0 } else { size.next_multiple_of(member_align.into()) };
            fields.push(Field { name: member.name, ty: member.ty, offset });
            (size, align) = (size.max(offset + member.ty.ty.size().unwrap_or(0)), align.max(member_align));
            if size > limits::TYPE_BYTES {
                self.type_too_large(member.at);
                return None;
            }
        }
        let size = size.next_multiple_of(align.into());
        let types = || fields.iter().map(|field| field.ty.ty);
        let depth = 1 + types().map(Type::depth).max().unwrap_or(0);
        if depth > limits::TYPE_DEPTH {
            self.type_too_deep(tagged.at);
            return None;
        }
        let (leaves, is_dense) = if is_union {
            (covering_member(&fields, size).map_or(size / u64::from(align.min(8)), Type::leaves), true)
        } else {
            let is_dense = types().all(Type::is_dense) && types().filter_map(Type::size).sum::<u64>() == size;
            (types().map(Type::leaves).fold(0, u64::saturating_add), is_dense)
        };
        let (fields, names) = (self.arena.alloc_slice_copy(&fields), self.member_names(members));
        Some(Layout { fields, names, size, align, depth, leaves: leaves.max(1), is_dense })
    }

    fn member_names(&mut self, members: &[Member<'a>]) -> &'a [(u32, u32)] {
        let mut names = Vec::with_capacity(members.len());
        for (index, member) in (0..).zip(members) {
            match (member.name, member.ty.ty) {
                (Some(name), _) => names.push((name.0, index)),
                (None, Type::Record(inner)) => {
                    names.extend(inner.layout.get().iter().flat_map(|inner| inner.names).map(|name| (name.0, index)))
                }
                (None, _) => {}
            }
        }
        names.sort_unstable();
        for pair in names.windows(2).filter(|pair| pair[0].0 == pair[1].0) {
            let message = format!("there is already a member named '{}'", self.text(Symbol(pair[0].0)));
            self.log.conflict(members[pair[1].1 as usize].at, message, members[pair[0].1 as usize].at);
        }
        self.arena.alloc_slice_copy(&names)
    }
}

//! Initialisers (C99 6.7.8), flattened to values at offsets.

use super::Checker;
use super::convert::Purpose;
use crate::builtins::Element;
use crate::clc::syntax::{self, Designator, ExprKind};
use crate::clc::token::Loc;
use crate::clc::tree::{Initializer, Node};
use crate::clc::types::{Array, Type};

type Item<'a> = (&'a [Designator<'a>], syntax::Initializer<'a>);

#[derive(Default)]
struct Parts<'a> {
    values: Vec<(u64, Node<'a>)>,
    has_gaps: bool,
}

/// An aggregate that is being filled, and the part of it whose turn it is.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    ty: Type<'a>,
    offset: u64,
    index: u64,
}

impl<'a> Cursor<'a> {
    pub fn new((ty, offset): (Type<'a>, u64)) -> Cursor<'a> {
        Cursor { ty, offset, index: 0 }
    }

    /// The type and the offset of the part, or `None` past the last one.
    pub fn part(&self) -> Option<(Type<'a>, u64)> {
        match self.ty {
            Type::Array(&Array { element, length }) if length.is_none_or(|length| self.index < length) => {
                Some((element.ty, self.offset.saturating_add(self.index.saturating_mul(element.ty.stride()))))
            }
            Type::Record(record) => record
                .fields()
                .get(self.index as usize)
                .map(|field| (field.ty.ty, self.offset.saturating_add(field.offset))),
            _ => None,
        }
    }

    fn is_union(&self) -> bool {
        matches!(self.ty, Type::Record(record) if record.is_union)
    }

    fn advance(&mut self) {
        self.index = if self.is_union() { u64::MAX } else { self.index.saturating_add(1) };
    }
}

/// The bytes of a string literal that fills this array.
fn string_for<'a>(ty: Type, initializer: &syntax::Initializer<'a>) -> Option<&'a [u8]> {
    let Type::Array(array) = ty else { return None };
    let is_text = [Element::Char, Element::UChar].map(Type::scalar).contains(&array.element.ty);
    match initializer {
        syntax::Initializer::Expr(syntax::Expr { kind: ExprKind::String(bytes), .. })
        | syntax::Initializer::List(
            [([], syntax::Initializer::Expr(syntax::Expr { kind: ExprKind::String(bytes), .. }))],
            _,
        ) => is_text.then_some(bytes),
        _ => None,
    }
}

impl<'a> Checker<'a, '_> {
    /// An array of unknown length gets its length here.
    pub(super) fn initializer(&mut self, ty: &mut Type<'a>, initializer: &syntax::Initializer<'a>) -> Initializer<'a> {
        let mut parts = Parts::default();
        let length = self.fill((*ty, 0), initializer, &mut parts);
        if let Type::Array(&Array { element, length: None }) = *ty {
            *ty = self.array_of(element, Some(length), initializer.at());
        }
        Initializer { parts: self.arena.alloc_slice_copy(&parts.values), has_gaps: parts.has_gaps }
    }

    /// Initialises one object, and gives the number of its parts that were reached.
    fn fill(
        &mut self,
        (ty, offset): (Type<'a>, u64),
        initializer: &syntax::Initializer<'a>,
        parts: &mut Parts<'a>,
    ) -> u64 {
        let value = match (*initializer, ty) {
            (_, Type::Array(array)) if let Some(bytes) = string_for(ty, initializer) => {
                return self.fill_string(array, offset, bytes, initializer.at(), parts);
            }
            (syntax::Initializer::Expr(expression), Type::Array(_)) => {
                self.error(expression.at, "an array is initialised by a list in braces")
            }
            (syntax::Initializer::Expr(expression), _) => self.rvalue(&expression),
            (syntax::Initializer::List(items, at), Type::Array(_) | Type::Record(_)) => {
                return self.nested(at, |this| this.fill_aggregate((ty, offset), items, parts)).unwrap_or(0);
            }
            (syntax::Initializer::List(items, at), _) => self.braced_value(ty, items, at),
        };
        parts.values.push((offset, self.coerce(value, ty, Purpose::Initializer)));
        0
    }

    fn fill_string(&mut self, array: &Array<'a>, offset: u64, bytes: &[u8], at: Loc, parts: &mut Parts<'a>) -> u64 {
        let length = array.length.unwrap_or(bytes.len() as u64);
        if bytes.len() as u64 > length + 1 {
            self.log.warning(at, format!("this string is longer than the array of {length} characters"));
        }
        parts.has_gaps |= length > bytes.len() as u64;
        let characters = (0..length)
            .zip(bytes)
            .map(|(index, &byte)| (offset.saturating_add(index), self.constant(array.element.ty, byte.into(), at)));
        parts.values.extend(characters);
        length
    }

    /// A scalar or a vector in braces.
    fn braced_value(&mut self, ty: Type<'a>, items: &[Item<'a>], at: Loc) -> Node<'a> {
        let mut values = Vec::new();
        for (designators, item) in items {
            values.push(match *item {
                _ if !designators.is_empty() => {
                    self.reject(item.at(), &[ty], format!("'{ty}' has no members or elements to designate"))
                }
                syntax::Initializer::Expr(expression) => self.rvalue(&expression),
                syntax::Initializer::List(inner, at) => {
                    self.nested(at, |this| this.braced_value(ty, inner, at)).unwrap_or(self.poison(at))
                }
            });
        }
        match (ty, &values[..]) {
            (Type::Number(vector), _) if vector.width > 1 => {
                let given: usize = values.iter().map(|value| value.ty.components().1).sum();
                values.extend((given..vector.width.into()).map(|_| self.constant(Type::INT, 0, at)));
                self.vector_of(vector, &values, at)
            }
            (_, []) => self.constant(Type::INT, 0, at),
            (_, [value]) | (Type::Error, [value, ..]) => value,
            (_, [value, excess, ..]) => {
                self.log.warning(excess.at, format!("there are more values here than '{ty}' takes"));
                value
            }
        }
    }

    fn fill_aggregate(&mut self, whole: (Type<'a>, u64), items: &[Item<'a>], parts: &mut Parts<'a>) -> u64 {
        let mut path = vec![Cursor::new(whole)];
        let mut reached = 0;
        for (designators, item) in items {
            if !designators.is_empty() {
                parts.has_gaps = true;
                path.truncate(1);
                if self.designate(&mut path, designators).is_none() {
                    break;
                }
            }
            while path.len() > 1 && path.pop_if(|inner| inner.part().is_none()).is_some() {
                path.last_mut().into_iter().for_each(Cursor::advance);
            }
            if self.fill_item(&mut path, item, parts).is_none() {
                self.log.warning(item.at(), format!("there are more values here than '{}' takes", whole.0));
                break;
            }
            parts.has_gaps |= path.iter().any(Cursor::is_union);
            reached = reached.max(path[0].index.saturating_add(1));
            path.last_mut().into_iter().for_each(Cursor::advance);
        }
        while let Some(cursor) = path.pop() {
            let is_open_ended = path.is_empty() && matches!(cursor.ty, Type::Array(Array { length: None, .. }));
            parts.has_gaps |= cursor.part().is_some() && !is_open_ended;
            path.last_mut().into_iter().for_each(Cursor::advance);
        }
        reached
    }

    /// Puts an item at the end of the path, which it lengthens where braces are left out. `None` if there is no room.
    fn fill_item(
        &mut self,
        path: &mut Vec<Cursor<'a>>,
        item: &syntax::Initializer<'a>,
        parts: &mut Parts<'a>,
    ) -> Option<()> {
        let mut value = None;
        loop {
            let part @ (ty, offset) = path.last()?.part().filter(|(ty, _)| ty.size().is_some())?;
            let (syntax::Initializer::Expr(expression), None) = (item, string_for(ty, item)) else {
                self.fill(part, item, parts);
                return Some(());
            };
            let value = *value.get_or_insert_with(|| self.rvalue(expression));
            if !ty.is_aggregate() || value.ty == ty || value.ty.is_error() {
                parts.values.push((offset, self.coerce(value, ty, Purpose::Initializer)));
                return Some(());
            }
            path.push(Cursor::new(part));
        }
    }

    /// Moves the end of the path to the part that the designators name.
    pub(super) fn designate(&mut self, path: &mut Vec<Cursor<'a>>, designators: &[Designator<'a>]) -> Option<()> {
        for (position, designator) in designators.iter().enumerate() {
            if position > 0 {
                path.push(Cursor::new(path.last()?.part()?));
            }
            match designator {
                Designator::Index(index) => {
                    let (number, cursor) = (self.integer_constant(index)?, path.last_mut()?);
                    cursor.index = number as u64;
                    if number < 0 || !matches!(cursor.ty, Type::Array(_)) || cursor.part().is_none() {
                        self.reject(index.at, &[cursor.ty], format!("'{}' has no element {number}", cursor.ty));
                        return None;
                    }
                }
                Designator::Field(name) => loop {
                    let cursor = path.last_mut()?;
                    let (index, field) = self.find_field(cursor.ty, *name)?;
                    cursor.index = index as u64;
                    if field.name.is_some() {
                        break;
                    }
                    let anonymous = cursor.part()?;
                    path.push(Cursor::new(anonymous));
                },
            }
        }
        Some(())
    }
}

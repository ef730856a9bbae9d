//! Initialisers (C99 6.7.8), flattened to values at offsets.

use super::TypeChecker;
use super::convert::ConversionContext;
use crate::builtins::Element;
use crate::clc::dialect::Form;
use crate::clc::integer::Integer;
use crate::clc::limits;
use crate::clc::syntax::{self, Designator, ExprKind};
use crate::clc::token::Loc;
use crate::clc::tree::{Data, Initializer, Kind, Node};
use crate::clc::types::{Array, Type};

/// A longer string is copied as one object, and not set a character at a time.
const SHORT_STRING: usize = 256;

type InitializerItem<'a> = (&'a [Designator<'a>], syntax::Initializer<'a>);

#[derive(Default)]
struct InitialValues<'a> {
    values: Vec<(u64, Node<'a>)>,
    has_gaps: bool,
    /// Where the furthest value ends.
    extent: u64,
}

impl<'a> InitialValues<'a> {
    fn push(&mut self, offset: u64, value: Node<'a>) {
        self.values.push((offset, value));
        self.extent = self.extent.max(offset.saturating_add(value.ty.stride()));
    }
}

/// What all initialisers have used of their limits.
#[derive(Default)]
pub struct InitializerBudget {
    bytes: u64,
    implied_values: u64,
}

/// How many elements before the last a `[first ... last]` names, and their size.
type Repeat = (u64, u64);

/// An aggregate that is being filled, and the part of it whose turn it is.
#[derive(Clone, Copy)]
pub struct CurrentObject<'a> {
    ty: Type<'a>,
    offset: u64,
    index: u64,
}

impl<'a> CurrentObject<'a> {
    pub fn new((ty, offset): (Type<'a>, u64)) -> CurrentObject<'a> {
        CurrentObject { ty, offset, index: 0 }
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

impl<'a> TypeChecker<'a, '_> {
    /// An array of unknown length gets its length here.
    pub(super) fn initializer(&mut self, ty: &mut Type<'a>, initializer: &syntax::Initializer<'a>) -> Initializer<'a> {
        let mut parts = InitialValues::default();
        let length = self.fill((*ty, 0), initializer, &mut parts);
        if let Type::Array(&Array { element, length: None }) = *ty {
            *ty = self.array_of(element, Some(length), initializer.at());
        }
        self.usage.bytes = self.usage.bytes.saturating_add(parts.extent);
        if self.usage.bytes > limits::INITIALIZED_BYTES {
            let message = format!("initialisers are beyond the limit of {} MiB", limits::INITIALIZED_BYTES >> 20);
            (*ty, self.usage.bytes) = (self.error(initializer.at(), message).ty, 0);
        }
        Initializer { parts: self.arena.alloc_slice_copy(&parts.values), has_gaps: parts.has_gaps }
    }

    /// Initialises one object, and gives the number of its parts that were reached.
    fn fill(
        &mut self,
        (ty, offset): (Type<'a>, u64),
        initializer: &syntax::Initializer<'a>,
        parts: &mut InitialValues<'a>,
    ) -> u64 {
        let value = match (*initializer, ty) {
            (_, Type::Array(array)) if let Some(bytes) = string_for(ty, initializer) => {
                return self.fill_string(array, offset, bytes, initializer.at(), parts);
            }
            (syntax::Initializer::Expr(expression), Type::Array(_)) => {
                self.error(expression.at, "an array is initialised by a list in braces")
            }
            (syntax::Initializer::Expr(expression), _) => self.full_expression(&expression, Self::rvalue),
            (syntax::Initializer::List(items, at), Type::Array(_) | Type::Record(_)) => {
                return self.nested(at, |this| this.fill_aggregate((ty, offset), items, parts)).unwrap_or(0);
            }
            (syntax::Initializer::List(items, at), _) => self.braced_value(ty, items, at),
        };
        parts.push(offset, self.coerce(value, ty, ConversionContext::Initializer));
        0
    }

    fn fill_string(
        &mut self,
        array: &Array<'a>,
        offset: u64,
        bytes: &[u8],
        at: Loc,
        parts: &mut InitialValues<'a>,
    ) -> u64 {
        let length = array.length.unwrap_or(bytes.len() as u64);
        if bytes.len() as u64 > length + 1 {
            let message = format!("this string is longer than the array of {length} characters");
            self.log.meet_saying(at, Form::ExcessInitializer, message);
        }
        parts.has_gaps |= length > bytes.len() as u64;
        let bytes = &bytes[..bytes.len().min(length as usize)];
        if bytes.len() > SHORT_STRING {
            let string = self.string(bytes, at);
            parts.push(offset, self.node(Kind::Load(string), string.ty, at));
            return length;
        }
        for (index, &byte) in (0..).zip(bytes) {
            parts.push(offset.saturating_add(index), self.constant(array.element.ty, byte.into(), at));
        }
        length
    }

    /// A scalar or a vector in braces.
    fn braced_value(&mut self, ty: Type<'a>, items: &[InitializerItem<'a>], at: Loc) -> Node<'a> {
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
                let given: usize =
                    values.iter().map(|value| value.ty.as_vector().map_or(1, |part| usize::from(part.width))).sum();
                self.log.meet_if((1..vector.width.into()).contains(&given), at, Form::ShortInitializer);
                values.extend((given..vector.width.into()).map(|_| self.constant(Type::INT, 0, at)));
                self.vector_of(vector, &values, at)
            }
            (_, []) => {
                self.log.meet(at, Form::ShortInitializer);
                self.constant(Type::INT, 0, at)
            }
            (_, [value]) | (Type::Error, [value, ..]) => value,
            (_, [value, excess, ..]) => {
                let message = format!("there are more values here than '{ty}' takes");
                self.log.meet_saying(excess.at, Form::ExcessInitializer, message);
                value
            }
        }
    }

    fn fill_aggregate(
        &mut self,
        whole: (Type<'a>, u64),
        items: &[InitializerItem<'a>],
        parts: &mut InitialValues<'a>,
    ) -> u64 {
        let mut path = vec![CurrentObject::new(whole)];
        let mut reached = 0;
        for (designators, item) in items {
            let (start, mut repeats) = (parts.values.len(), Vec::new());
            if !designators.is_empty() {
                parts.has_gaps = true;
                path.truncate(1);
                let Some(ranges) = self.designate(&mut path, designators) else { break };
                repeats = ranges;
            }
            while path.len() > 1 && path.pop_if(|inner| inner.part().is_none()).is_some() {
                path.last_mut().into_iter().for_each(CurrentObject::advance);
            }
            let reach =
                repeats.iter().fold(0_u64, |sum, &(count, size)| sum.saturating_add(count.saturating_mul(size)));
            if self.fill_item(&mut path, item, reach, parts).is_none() {
                let message = format!("there are more values here than '{}' takes", whole.0);
                self.log.meet_saying(item.at(), Form::ExcessInitializer, message);
                break;
            }
            repeats.into_iter().for_each(|repeat| self.repeat(&mut parts.values, start, repeat, item.at()));
            parts.has_gaps |= path.iter().any(CurrentObject::is_union);
            reached = reached.max(path[0].index.saturating_add(1));
            path.last_mut().into_iter().for_each(CurrentObject::advance);
        }
        while let Some(cursor) = path.pop() {
            let is_open_ended = path.is_empty() && matches!(cursor.ty, Type::Array(Array { length: None, .. }));
            parts.has_gaps |= cursor.part().is_some() && !is_open_ended;
            path.last_mut().into_iter().for_each(CurrentObject::advance);
        }
        reached
    }

    /// Counts values that the program does not spell out, and says whether they are within the limit.
    fn imply(&mut self, values: u64, at: Loc) -> bool {
        self.usage.implied_values = self.usage.implied_values.saturating_add(values);
        let fits = self.usage.implied_values <= limits::IMPLIED_VALUES;
        if !fits {
            self.log.error(at, format!("designators set values beyond the limit of {}", limits::IMPLIED_VALUES));
        }
        fits
    }

    /// Gives the values from `start` on to the earlier elements of a range. Each is evaluated once.
    fn repeat(&mut self, values: &mut Vec<(u64, Node<'a>)>, start: usize, (count, stride): Repeat, at: Loc) {
        let each: u64 = values[start..].iter().map(|(_, value)| value.value_count()).sum();
        if each == 0 || !self.imply(count.saturating_mul(each), at) {
            return;
        }
        let mut model = values[start..].to_vec();
        for ((_, first), (_, again)) in values[start..].iter_mut().zip(&mut model) {
            let alone = Initializer { parts: self.arena.alloc([(0, *first)]), has_gaps: false };
            if self.program.serialize(&alone, 0, &mut Data::default()).is_err() {
                let (ty, local) = (first.ty, self.new_local("temporary", first.ty.into(), at));
                let place = self.place(Kind::Local(local), ty.into(), at);
                *first = self.node(Kind::Assign(place, first, false), ty, at);
                *again = self.node(Kind::Load(place), ty, at);
            }
        }
        for distance in (1..=count).map(|steps| steps.saturating_mul(stride)) {
            values.extend(model.iter().map(|&(offset, value)| (offset.saturating_sub(distance), value)));
        }
    }

    /// Initialises a part from a list or a string, which also clears whatever earlier designators have put there.
    fn fill_whole(
        &mut self,
        part @ (ty, offset): (Type<'a>, u64),
        item: &syntax::Initializer<'a>,
        may_be_set: bool,
        parts: &mut InitialValues<'a>,
    ) {
        let (start, had_gaps) = (parts.values.len(), std::mem::take(&mut parts.has_gaps));
        self.fill(part, item, parts);
        if parts.has_gaps && may_be_set && self.imply(ty.leaves(), item.at()) {
            let mut zeros = Vec::new();
            ty.for_each_leaf(0, &mut |inner, leaf| {
                let zero = self.constant(Type::scalar(Element::integer(leaf.bits(), false)), 0, item.at());
                zeros.push((offset.saturating_add(inner), zero));
            });
            parts.values.splice(start..start, zeros);
        }
        parts.has_gaps |= had_gaps;
    }

    /// Puts an item at the end of the path, which it lengthens where braces are left out. `None` if there is no room.
    /// It will be repeated up to `reach` bytes before that.
    fn fill_item(
        &mut self,
        path: &mut Vec<CurrentObject<'a>>,
        item: &syntax::Initializer<'a>,
        reach: u64,
        parts: &mut InitialValues<'a>,
    ) -> Option<()> {
        let mut value = None;
        loop {
            let part @ (ty, offset) = path.last()?.part().filter(|(ty, _)| ty.size().is_some())?;
            let (syntax::Initializer::Expr(expression), None) = (item, string_for(ty, item)) else {
                self.fill_whole(part, item, offset.saturating_sub(reach) < parts.extent, parts);
                return Some(());
            };
            let value = *value.get_or_insert_with(|| self.rvalue(expression));
            if !ty.is_aggregate() || value.ty == ty || value.ty.is_error() {
                parts.push(offset, self.coerce(value, ty, ConversionContext::Initializer));
                return Some(());
            }
            path.push(CurrentObject::new(part));
        }
    }

    /// Moves the end of the path to the last part that the designators name.
    pub(super) fn designate(
        &mut self,
        path: &mut Vec<CurrentObject<'a>>,
        designators: &[Designator<'a>],
    ) -> Option<Vec<Repeat>> {
        let mut repeats = Vec::new();
        for (position, designator) in designators.iter().enumerate() {
            if position > 0 {
                path.push(CurrentObject::new(path.last()?.part()?));
            }
            match designator {
                Designator::Index(indices) => {
                    let [first, last] = self.indices(*indices)?.map(Integer::saturated);
                    let (cursor, at) = (path.last_mut()?, indices.first.at);
                    cursor.index = last.try_into().unwrap_or(u64::MAX);
                    let fault = match (cursor.ty, cursor.part()) {
                        _ if first > last => "this range is empty".into(),
                        (Type::Array(_), Some((element, _))) if first >= 0 => {
                            repeats.extend(
                                (first < last)
                                    .then(|| ((last - first).try_into().unwrap_or(u64::MAX), element.stride())),
                            );
                            continue;
                        }
                        (ty, _) => format!("'{ty}' has no element {}", if first < 0 { first } else { last }),
                    };
                    self.reject(at, &[cursor.ty], fault);
                    return None;
                }
                Designator::Field(name) => loop {
                    let cursor = path.last_mut()?;
                    let (index, field) = self.find_field(cursor.ty, *name)?;
                    cursor.index = index as u64;
                    if field.name.is_some() {
                        break;
                    }
                    let anonymous = cursor.part()?;
                    path.push(CurrentObject::new(anonymous));
                },
            }
        }
        Some(repeats)
    }
}

//! How plain data is written: as items with commas between them, such as `global, +8, align 4, volatile`.

use std::sync::Arc;

use smallvec::{Array, SmallVec};

use super::reader::{Parsed, Reader, is_in_word};

pub trait Notation: Sized {
    fn write(&self, items: &mut Vec<String>);

    fn read(reader: &mut Reader) -> Parsed<Self>;

    /// Writes the value of a field that does not have its default.
    fn write_named(&self, name: &str, items: &mut Vec<String>) {
        items.push(format!("{name} {}", write_grouped(self)));
    }

    /// Reads what follows the field's name.
    fn read_named(reader: &mut Reader) -> Parsed<Self> {
        read_grouped(reader)
    }

    /// Reads one named field of a record, if one comes next.
    fn read_field(&mut self, _: &mut Reader) -> Parsed<bool> {
        Ok(false)
    }

    fn items(&self) -> Vec<String> {
        let mut items = Vec::new();
        self.write(&mut items);
        items
    }

    fn text(&self) -> String {
        self.items().join(", ")
    }
}

/// A value as one item: in parentheses, unless it is one already.
pub fn write_grouped(value: &impl Notation) -> String {
    match &value.items()[..] {
        [item] => item.clone(),
        items => format!("({})", items.join(", ")),
    }
}

pub fn read_grouped<T: Notation>(reader: &mut Reader) -> Parsed<T> {
    if !reader.eat("(") {
        return T::read(reader);
    }
    let value = T::read(reader)?;
    reader.close(")")?;
    Ok(value)
}

/// The notation of a struct. The fields before the `;` are written in order. The others go by name, and only where
/// they differ from the default that is given here.
macro_rules! record {
    ($type:ident { $($field:ident),* $(; $($named:ident = $default:expr),* $(,)?)? }) => {
        impl $crate::ir::text::Notation for $type {
            fn write(&self, items: &mut Vec<String>) {
                let $type { $($field,)* $($($named,)*)? } = self;
                $($field.write(items);)*
                $($(if $crate::ir::text::differs($named, &$default) {
                    $named.write_named(stringify!($named), items);
                })*)?
            }

            fn read(reader: &mut $crate::ir::text::Reader) -> $crate::ir::text::Parsed<Self> {
                let mut record = $type { $($field: Notation::read(reader)?,)* $($($named: $default,)*)? };
                while record.read_field(reader)? {}
                Ok(record)
            }

            $(fn read_field(&mut self, reader: &mut $crate::ir::text::Reader) -> $crate::ir::text::Parsed<bool> {
                $(if reader.eat(stringify!($named)) {
                    self.$named = Notation::read_named(reader)?;
                    return Ok(true);
                })*
                Ok(false)
            })?
        }
    };
}

/// The notation of an enum: a variant's name in lower case, and its fields in parentheses.
macro_rules! variants {
    ($type:ident { $($variant:ident $(($($item:ident),*))? $({ $($field:ident),* })?),* $(,)? }) => {
        impl $crate::ir::text::Notation for $type {
            fn write(&self, items: &mut Vec<String>) {
                let (name, fields): (_, &[String]) = match self {
                    $($type::$variant $(($($item),*))? $({ $($field),* })? => {
                        (stringify!($variant), &[$($($item.text()),*)? $($($field.text()),*)?])
                    })*
                };
                let name = name.to_ascii_lowercase();
                items.push(if fields.is_empty() { name } else { format!("{name}({})", fields.join(", ")) });
            }

            fn read(reader: &mut $crate::ir::text::Reader) -> $crate::ir::text::Parsed<Self> {
                $(if reader.peek().eq_ignore_ascii_case(stringify!($variant)) {
                    reader.advance();
                    $(reader.expect("(")?; $(let $item = Notation::read(reader)?;)* reader.expect(")")?;)?
                    $(reader.expect("(")?; $(let $field = Notation::read(reader)?;)* reader.expect(")")?;)?
                    reader.eat(",");
                    return Ok($type::$variant $(($($item),*))? $({ $($field),* })?);
                })*
                Err(reader.expected(&[$(stringify!($variant)),*].join(" or ").to_ascii_lowercase()))
            }
        }
    };
}

pub(crate) use {record, variants};

/// Compares by text, so that a field needs no `PartialEq`.
pub fn differs<T: Notation>(value: &T, default: &T) -> bool {
    value.items() != default.items()
}

macro_rules! numbers {
    ($format:literal: $($type:ty),*) => {$(
        impl Notation for $type {
            fn write(&self, items: &mut Vec<String>) {
                items.push(format!($format, self));
            }

            fn read(reader: &mut Reader) -> Parsed<Self> {
                let has_sign = |word: &&str| word.starts_with(['+', '-']) == (<$type>::MIN != 0);
                let what = if <$type>::MIN != 0 { "an offset with its sign" } else { concat!("a ", stringify!($type)) };
                reader.item(what, |word| Some(word).filter(has_sign)?.parse().ok())
            }
        }
    )*};
}

numbers!("{}": u8, u16, u32, u64);
numbers!("{:+}": i32, i64);

/// As a field it is a flag, which is set by its name alone.
impl Notation for bool {
    fn write(&self, items: &mut Vec<String>) {
        items.push(self.to_string());
    }

    fn read(reader: &mut Reader) -> Parsed<Self> {
        reader.item("true or false", |word| word.parse().ok())
    }

    fn write_named(&self, name: &str, items: &mut Vec<String>) {
        items.push(if *self { name.into() } else { format!("{name} false") });
    }

    fn read_named(reader: &mut Reader) -> Parsed<Self> {
        let is_set = !reader.eat("false");
        reader.eat(",");
        Ok(is_set)
    }
}

/// A word as it is, and any other text as in JSON.
impl Notation for String {
    fn write(&self, items: &mut Vec<String>) {
        let is_word = !self.is_empty() && self.chars().all(is_in_word);
        items.push(if is_word { self.clone() } else { serde_json::Value::from(self.as_str()).to_string() });
    }

    fn read(reader: &mut Reader) -> Parsed<Self> {
        reader.item("a name or a string", |token| match token.starts_with(is_in_word) {
            true => Some(token.into()),
            false => serde_json::from_str(token).ok(),
        })
    }
}

impl Notation for Arc<str> {
    fn write(&self, items: &mut Vec<String>) {
        self.to_string().write(items);
    }

    fn read(reader: &mut Reader) -> Parsed<Self> {
        String::read(reader).map(Arc::from)
    }
}

/// `_` is `None`.
impl<T: Notation> Notation for Option<T> {
    fn write(&self, items: &mut Vec<String>) {
        match self {
            Some(value) => value.write(items),
            None => items.push("_".into()),
        }
    }

    fn read(reader: &mut Reader) -> Parsed<Self> {
        if reader.peek() == "_" { reader.close("_").map(|()| None) } else { T::read(reader).map(Some) }
    }
}

impl<A: Notation, B: Notation> Notation for (A, B) {
    fn write(&self, items: &mut Vec<String>) {
        self.0.write(items);
        self.1.write(items);
    }

    fn read(reader: &mut Reader) -> Parsed<Self> {
        Ok((A::read(reader)?, B::read(reader)?))
    }
}

fn write_list(list: &[impl Notation], items: &mut Vec<String>) {
    items.push(format!("[{}]", list.iter().map(write_grouped).collect::<Vec<_>>().join(", ")));
}

impl<T: Notation> Notation for Vec<T> {
    fn write(&self, items: &mut Vec<String>) {
        write_list(self, items);
    }

    fn read(reader: &mut Reader) -> Parsed<Self> {
        reader.expect("[")?;
        let mut list = Vec::new();
        while reader.peek() != "]" {
            list.push(read_grouped(reader)?);
        }
        reader.close("]").map(|()| list)
    }
}

impl<A: Array<Item: Notation>> Notation for SmallVec<A> {
    fn write(&self, items: &mut Vec<String>) {
        write_list(self, items);
    }

    fn read(reader: &mut Reader) -> Parsed<Self> {
        Vec::read(reader).map(SmallVec::from_vec)
    }
}

impl<T: Notation, const N: usize> Notation for [T; N] {
    fn write(&self, items: &mut Vec<String>) {
        write_list(self, items);
    }

    fn read(reader: &mut Reader) -> Parsed<Self> {
        Vec::read(reader)?.try_into().map_err(|_| reader.error(format!("expected a list of {N} items")))
    }
}

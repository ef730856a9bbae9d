//! A row of the table of builtins: a name, a generic signature and a definition.

use super::code::Code;
use super::expr::{Expr, Exprs, Pointer};
use super::name::Suffixes;
use super::{Element, Number, Pointee, Ty};
use crate::ir::{ImageAccess, ImageShape, Space};

/// The elements that `gentype` ranges over.
pub mod elements {
    use super::Element::{self, *};

    pub const ALL: &[Element] = &[Char, UChar, Short, UShort, Int, UInt, Long, ULong, Half, Float, Double];
    pub const INTEGERS: &[Element] = ALL.split_at(8).0;
    pub const FLOATS: &[Element] = ALL.split_at(8).1;
}

/// The widths that `gentype` ranges over.
pub const ANY_WIDTH: &[u8] = &[1, 2, 3, 4, 8, 16];

pub const WRITABLE: &[Space] = &[Space::Private, Space::Global, Space::Local, Space::Generic];
pub const READABLE: &[Space] = &[Space::Private, Space::Global, Space::Local, Space::Generic, Space::Constant];

/// The type of a parameter or a result, in terms of `gentype`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    Void,
    Gen,
    /// The element of `gentype`, at this width.
    Width(u8),
    /// This element, at the width of `gentype`.
    Each(Element),
    Fixed(Element, u8),
    /// Integers as large as `gentype`.
    Signed,
    Unsigned,
    /// Unsigned integers as large as the element of `gentype`, at this width.
    Mask(u8),
    /// Integers twice as large as `gentype`.
    Doubled,
    /// What comparing `gentype` gives.
    Truth,
    /// The element that the function's name spells, at the width of `gentype`.
    Named,
    /// A pointer into one of these spaces, to be written through.
    Mut(&'static Slot, &'static [Space]),
    Const(&'static Slot, &'static [Space]),
    /// As the target of a pointer, the atomic type of `gentype`.
    Atomic,
    /// As the target of a pointer, whatever the first argument points to.
    Anything,
    /// As a result, the first argument in this space.
    Within(Space),
    Event,
    Sampler,
    Image(&'static [ImageShape], &'static [ImageAccess]),
    /// The coordinates, as the element of `gentype`, of a texel in the image that is the first argument.
    Coordinates,
    /// A texel of the image that is the first argument.
    Colour(Element),
}

pub const SCALAR: Slot = Slot::Width(1);
pub const BOOL: Slot = Slot::Fixed(Element::Bool, 1);
pub const INT: Slot = Slot::Fixed(Element::Int, 1);
pub const UINT: Slot = Slot::Fixed(Element::UInt, 1);
pub const SIZE: Slot = Slot::Fixed(Element::ULong, 1);

pub type Unary = for<'c> fn(Expr<'c>) -> Expr<'c>;
pub type Binary = for<'c> fn(Expr<'c>, Expr<'c>) -> Expr<'c>;
pub type Ternary = for<'c> fn(Expr<'c>, Expr<'c>, Expr<'c>) -> Expr<'c>;

/// A definition. All but `Whole` and `Effect` describe one component, and get a scalar argument for every component.
/// A `Bool` result becomes 1 in a scalar and -1 in a vector.
#[derive(Clone, Copy)]
pub enum Body {
    Unary(Unary),
    Binary(Binary),
    Ternary(Ternary),
    Many(for<'c> fn(&[Expr<'c>]) -> Expr<'c>),
    /// The second result is stored through the last argument.
    Pair(for<'c> fn(&[Expr<'c>]) -> [Expr<'c>; 2]),
    Whole(for<'c> fn(&Call<'c>) -> Exprs<'c>),
    Effect(fn(&Call)),
}

const MAX_PARAMS: usize = 6;

#[derive(Clone, Copy)]
pub struct Builtin {
    pub name: &'static str,
    pub result: Slot,
    params: [Slot; MAX_PARAMS],
    param_count: usize,
    /// How many of the last parameters a call may leave out.
    pub optional: usize,
    pub is_variadic: bool,
    pub elements: &'static [Element],
    pub widths: &'static [u8],
    /// The first version of OpenCL C that has it.
    pub since: u16,
    /// The extension or the feature that it belongs to, where its types do not show that.
    pub extension: Option<&'static str>,
    /// The enumerators that stand in for the last arguments, if a call does not give them.
    pub defaults: &'static [&'static str],
    /// Whether the definition goes into a library function, which the compiler can merge and hoist as a whole.
    pub is_shared: bool,
    /// Whether the definition gets and gives `float` in place of `half`.
    pub widens_half: bool,
    pub body: Body,
}

impl Builtin {
    /// A builtin with just this signature, until [`Builtin::over`] makes it generic.
    pub const fn new(name: &'static str, result: Slot, params: &[Slot], body: Body) -> Builtin {
        let mut slots = [Slot::Void; MAX_PARAMS];
        slots.split_at_mut(params.len()).0.copy_from_slice(params);
        Builtin {
            name,
            result,
            params: slots,
            param_count: params.len(),
            optional: 0,
            is_variadic: false,
            elements: &[Element::Int],
            widths: &[1],
            since: 0,
            extension: None,
            defaults: &[],
            is_shared: false,
            widens_half: false,
            body,
        }
    }

    /// `gentype name(gentype)`.
    pub const fn unary(name: &'static str, elements: &'static [Element], body: Unary) -> Builtin {
        Builtin::new(name, Slot::Gen, &[Slot::Gen], Body::Unary(body)).over(elements)
    }

    /// `gentype name(gentype, gentype)`.
    pub const fn binary(name: &'static str, elements: &'static [Element], body: Binary) -> Builtin {
        Builtin::new(name, Slot::Gen, &[Slot::Gen; 2], Body::Binary(body)).over(elements)
    }

    /// `gentype name(gentype, gentype, gentype)`.
    pub const fn ternary(name: &'static str, elements: &'static [Element], body: Ternary) -> Builtin {
        Builtin::new(name, Slot::Gen, &[Slot::Gen; 3], Body::Ternary(body)).over(elements)
    }

    /// Lets `gentype` be these elements, at any width.
    pub const fn over(self, elements: &'static [Element]) -> Builtin {
        Builtin { elements, widths: ANY_WIDTH, ..self }
    }

    pub const fn widths(self, widths: &'static [u8]) -> Builtin {
        Builtin { widths, ..self }
    }

    pub const fn taking(self, params: &[Slot]) -> Builtin {
        let Builtin { params, param_count, .. } = Builtin::new(self.name, self.result, params, self.body);
        Builtin { params, param_count, ..self }
    }

    pub const fn giving(self, result: Slot) -> Builtin {
        Builtin { result, ..self }
    }

    pub const fn named(self, name: &'static str) -> Builtin {
        Builtin { name, ..self }
    }

    pub const fn optional(self, optional: usize) -> Builtin {
        Builtin { optional, ..self }
    }

    pub const fn variadic(self) -> Builtin {
        Builtin { is_variadic: true, ..self }
    }

    pub const fn since(self, since: u16) -> Builtin {
        Builtin { since, ..self }
    }

    pub const fn of(self, extension: &'static str) -> Builtin {
        Builtin { extension: Some(extension), ..self }
    }

    pub const fn defaulting_to(self, defaults: &'static [&'static str]) -> Builtin {
        Builtin { defaults, ..self }
    }

    pub const fn shared(self) -> Builtin {
        Builtin { is_shared: true, ..self }
    }

    pub const fn widening_half(self) -> Builtin {
        Builtin { widens_half: true, ..self }
    }

    pub fn params(&self) -> &[Slot] {
        &self.params[..self.param_count]
    }
}

/// What a `Whole` or an `Effect` definition works from.
pub struct Call<'c> {
    pub code: &'c Code,
    pub name: &'static str,
    pub suffixes: Suffixes,
    /// What `gentype` stands for.
    pub generic: Number,
    pub types: &'c [Ty],
    pub result: Ty,
    /// The components of each argument.
    pub args: Vec<Exprs<'c>>,
}

impl<'c> Call<'c> {
    pub fn scalar(&self, index: usize) -> Expr<'c> {
        self.args[index][0]
    }

    /// An optional argument, if it is given as a literal.
    pub fn literal(&self, index: usize) -> Option<u32> {
        Some(self.args.get(index)?[0].literal_bits()? as u32)
    }

    pub fn pointer(&self, index: usize) -> Pointer<'c> {
        let space = if let Ty::Pointer { space, .. } = self.types[index] { space } else { Space::Global };
        Pointer { address: self.scalar(index), space }
    }

    /// The element of the result, or of what the argument points to.
    pub fn element_of(ty: Ty) -> Element {
        match ty {
            Ty::Number(number) | Ty::Pointer { to: Pointee::Number(number), .. } => number.element,
            _ => Element::ULong,
        }
    }
}

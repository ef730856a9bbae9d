//! Interned spellings, and the words that the language gives a meaning.

use bumpalo::Bump;
use rustc_hash::FxHashMap;

use super::dialect::Form;
use super::integer::Int128;
use super::options::Options;
use crate::builtins::services::{DEVICE_ENQUEUE, PIPES};
use crate::builtins::{Element, Number};
use crate::ir::{ImageAccess, ImageShape, Space};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Symbol(pub u32);

impl Symbol {
    /// The empty spelling.
    pub const NONE: Symbol = Symbol(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keyword {
    Void,
    Bool,
    Char,
    Short,
    Int,
    Long,
    Int128,
    Half,
    Float,
    Double,
    Signed,
    Unsigned,
    Struct,
    Union,
    Enum,
    Typeof,
    AutoType,
    Const,
    Volatile,
    Restrict,
    Private,
    Global,
    Constant,
    Local,
    Generic,
    ReadOnly,
    WriteOnly,
    ReadWrite,
    Typedef,
    Extern,
    Static,
    /// `auto` or `register`, which OpenCL C does not have.
    Automatic,
    Inline,
    Kernel,
    Attribute,
    Alignas,
    /// `__extension__` or `_Noreturn`, which change nothing.
    Noise,
    If,
    Else,
    Switch,
    Case,
    Default,
    While,
    Do,
    For,
    Goto,
    Continue,
    Break,
    Return,
    Sizeof,
    Alignof,
    VecStep,
    True,
    False,
    StaticAssert,
    Selection,
    Offsetof,
    AsType,
    BitCast,
    Choose,
    SameType,
    ConvertVector,
    Asm,
    Pipe,
}

impl Keyword {
    fn named(name: &str, version: u16) -> Option<Keyword> {
        Some(match name {
            "void" => Keyword::Void,
            "bool" | "_Bool" => Keyword::Bool,
            "char" => Keyword::Char,
            "short" => Keyword::Short,
            "int" => Keyword::Int,
            "long" => Keyword::Long,
            "__int128" => Keyword::Int128,
            "half" | "_Float16" | "__fp16" => Keyword::Half,
            "float" => Keyword::Float,
            "double" => Keyword::Double,
            "signed" | "__signed" | "__signed__" => Keyword::Signed,
            "unsigned" => Keyword::Unsigned,
            "struct" => Keyword::Struct,
            "union" => Keyword::Union,
            "enum" => Keyword::Enum,
            "__typeof" | "__typeof__" => Keyword::Typeof,
            "__auto_type" => Keyword::AutoType,
            "const" | "__const" | "__const__" => Keyword::Const,
            "volatile" | "__volatile" | "__volatile__" => Keyword::Volatile,
            "restrict" | "__restrict" | "__restrict__" => Keyword::Restrict,
            "private" | "__private" => Keyword::Private,
            "global" | "__global" => Keyword::Global,
            "constant" | "__constant" => Keyword::Constant,
            "local" | "__local" => Keyword::Local,
            "generic" | "__generic" if version >= 200 => Keyword::Generic,
            "read_only" | "__read_only" => Keyword::ReadOnly,
            "write_only" | "__write_only" => Keyword::WriteOnly,
            "read_write" | "__read_write" => Keyword::ReadWrite,
            "typedef" => Keyword::Typedef,
            "extern" => Keyword::Extern,
            "static" => Keyword::Static,
            "auto" | "register" => Keyword::Automatic,
            "inline" | "__inline" | "__inline__" => Keyword::Inline,
            "kernel" | "__kernel" => Keyword::Kernel,
            "__attribute__" | "__attribute" => Keyword::Attribute,
            "_Alignas" => Keyword::Alignas,
            "__extension__" | "_Noreturn" => Keyword::Noise,
            "if" => Keyword::If,
            "else" => Keyword::Else,
            "switch" => Keyword::Switch,
            "case" => Keyword::Case,
            "default" => Keyword::Default,
            "while" => Keyword::While,
            "do" => Keyword::Do,
            "for" => Keyword::For,
            "goto" => Keyword::Goto,
            "continue" => Keyword::Continue,
            "break" => Keyword::Break,
            "return" => Keyword::Return,
            "sizeof" => Keyword::Sizeof,
            "_Alignof" | "__alignof" | "__alignof__" => Keyword::Alignof,
            "vec_step" => Keyword::VecStep,
            "true" => Keyword::True,
            "false" => Keyword::False,
            "_Static_assert" => Keyword::StaticAssert,
            "_Generic" => Keyword::Selection,
            "__builtin_offsetof" => Keyword::Offsetof,
            "__builtin_astype" => Keyword::AsType,
            "__builtin_bit_cast" => Keyword::BitCast,
            "__builtin_choose_expr" => Keyword::Choose,
            "__builtin_types_compatible_p" => Keyword::SameType,
            "__builtin_convertvector" => Keyword::ConvertVector,
            "__asm" | "__asm__" => Keyword::Asm,
            _ => return None,
        })
    }

    /// The form that it is, wherever it stands.
    pub fn form(self, spelling: &str) -> Option<Form> {
        use Keyword::*;
        Some(match self {
            Alignas | Alignof | StaticAssert | Selection => Form::C11Keyword,
            Noise | Const | Volatile | Restrict | Inline | Signed | Half if spelling.starts_with('_') => {
                Form::GnuSpelling
            }
            Typeof | AutoType => Form::Typeof,
            Int128 => Form::Int128,
            Offsetof | AsType | BitCast | Choose | SameType | ConvertVector => Form::CompilerBuiltin,
            _ => return None,
        })
    }

    pub fn space(self) -> Option<Space> {
        Some(match self {
            Keyword::Private => Space::Private,
            Keyword::Global => Space::Global,
            Keyword::Constant => Space::Constant,
            Keyword::Local => Space::Local,
            Keyword::Generic => Space::Generic,
            _ => return None,
        })
    }

    pub fn access(self) -> Option<ImageAccess> {
        Some(match self {
            Keyword::ReadOnly => ImageAccess::ReadOnly,
            Keyword::WriteOnly => ImageAccess::WriteOnly,
            Keyword::ReadWrite => ImageAccess::ReadWrite,
            _ => return None,
        })
    }
}

/// The types whose values only the runtime can make.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Handle {
    Reservation,
    Queue,
    Event,
}

/// A type whose name is known as if by a `typedef` outside the program, which may therefore declare it again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NamedType {
    Number(Number),
    Int128(Int128),
    Atomic(Element),
    Image(ImageShape),
    Sampler,
    Event,
    Handle(Handle),
    Range,
}

impl NamedType {
    /// One that comes with an optional feature, and that feature.
    fn optional(name: &str) -> Option<(NamedType, &'static str)> {
        let ty = match name {
            "reserve_id_t" => return Some((NamedType::Handle(Handle::Reservation), PIPES)),
            "queue_t" => NamedType::Handle(Handle::Queue),
            "clk_event_t" => NamedType::Handle(Handle::Event),
            "ndrange_t" => NamedType::Range,
            "kernel_enqueue_flags_t" | "clk_profiling_info" => {
                NamedType::Number(Number { element: Element::Int, width: 1 })
            }
            _ => return None,
        };
        Some((ty, DEVICE_ENQUEUE))
    }

    fn named(name: &str, version: u16) -> Option<NamedType> {
        if let Some(number) = number_named(name) {
            return Some(NamedType::Number(number));
        }
        let scalar = |element| Some(NamedType::Number(Number { element, width: 1 }));
        match name {
            "__int128_t" => Some(NamedType::Int128(Int128::extended(true))),
            "__uint128_t" => Some(NamedType::Int128(Int128::extended(false))),
            "sampler_t" => Some(NamedType::Sampler),
            "event_t" => Some(NamedType::Event),
            "cl_mem_fence_flags" => scalar(Element::UInt),
            "memory_order" | "memory_scope" => scalar(Element::UInt),
            "atomic_flag" if version >= 200 => Some(NamedType::Atomic(Element::Int)),
            _ => match name.strip_prefix("atomic_").filter(|_| version >= 200).and_then(number_named) {
                Some(Number { element, width: 1 }) if element.ir().bits() >= 32 || element.is_float() => {
                    Some(NamedType::Atomic(element))
                }
                _ => ImageShape::ALL.into_iter().find(|shape| shape.type_name() == name).map(NamedType::Image),
            },
        }
    }
}

/// The scalar or vector type, other than `bool`, that has this name.
pub fn number_named(name: &str) -> Option<Number> {
    let stem = name.trim_end_matches(|last: char| last.is_ascii_digit());
    let element = match stem {
        "char" => Element::Char,
        "uchar" => Element::UChar,
        "short" => Element::Short,
        "ushort" => Element::UShort,
        "int" => Element::Int,
        "uint" => Element::UInt,
        "long" => Element::Long,
        "ulong" => Element::ULong,
        "half" => Element::Half,
        "float" => Element::Float,
        "double" => Element::Double,
        "size_t" | "uintptr_t" if stem == name => Element::ULong,
        "ptrdiff_t" | "intptr_t" if stem == name => Element::Long,
        _ => return None,
    };
    let widths = [("", 1), ("2", 2), ("3", 3), ("4", 4), ("8", 8), ("16", 16)];
    widths.iter().find(|width| width.0 == &name[stem.len()..]).map(|&(_, width)| Number { element, width })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Word {
    Plain,
    Keyword(Keyword),
    Type(NamedType),
    /// Other compilers, or other versions, have it as a keyword.
    Contested,
}

pub struct Symbols<'a> {
    arena: &'a Bump,
    version: u16,
    has_int128: bool,
    /// The optional features whose types have names.
    features: [Option<&'static str>; 2],
    by_name: FxHashMap<&'a [u8], Symbol>,
    entries: Vec<(&'a str, Word)>,
}

impl<'a> Symbols<'a> {
    pub fn new(arena: &'a Bump, options: &Options) -> Symbols<'a> {
        let (version, has_int128) = (options.usable_version(), !options.is_legacy);
        let by_name = FxHashMap::with_capacity_and_hasher(128, Default::default());
        let features = [PIPES, DEVICE_ENQUEUE].map(|feature| options.has_modern(feature).then_some(feature));
        let mut symbols = Symbols { arena, version, has_int128, features, by_name, entries: Vec::with_capacity(128) };
        symbols.intern(b"");
        symbols
    }

    /// Bytes that are not UTF-8 become octal escapes, which in a literal stand for the same bytes.
    pub fn intern(&mut self, bytes: &[u8]) -> Symbol {
        if let Some(&symbol) = self.by_name.get(bytes) {
            return symbol;
        }
        let Ok(name) = str::from_utf8(bytes) else {
            let escape = |byte: &u8| if byte.is_ascii() { char::from(*byte).into() } else { format!("\\{byte:o}") };
            return self.intern(bytes.iter().map(escape).collect::<String>().as_bytes());
        };
        let (name, symbol) = (&*self.arena.alloc_str(name), Symbol(self.entries.len() as u32));
        let keyword = Keyword::named(name, self.version).map(Word::Keyword);
        let optional = || NamedType::optional(name).filter(|ty| self.features.contains(&Some(ty.1))).map(|ty| ty.0);
        let word = keyword.or_else(|| NamedType::named(name, self.version).or_else(optional).map(Word::Type));
        let word = word.filter(|word| {
            self.has_int128 || !matches!(word, Word::Keyword(Keyword::Int128) | Word::Type(NamedType::Int128(_)))
        });
        let is_contested = matches!(name, "typeof" | "asm" | "pipe" | "generic" | "__generic");
        self.entries.push((name, word.unwrap_or(if is_contested { Word::Contested } else { Word::Plain })));
        self.by_name.insert(name.as_bytes(), symbol);
        symbol
    }

    pub fn name(&self, symbol: Symbol) -> &'a str {
        self.entries[symbol.index()].0
    }

    pub fn word(&self, symbol: Symbol) -> Word {
        self.entries[symbol.index()].1
    }

    /// One more than the greatest index of a symbol.
    pub fn count(&self) -> usize {
        self.entries.len()
    }
}

/// What each name means in the block that is being read. A look-up takes the same time at any depth.
pub struct Scopes<T> {
    /// By symbol: the innermost meaning, and the depth at which it was given.
    meanings: Vec<Option<(T, u32)>>,
    hidden: Vec<(Symbol, Option<(T, u32)>)>,
    starts: Vec<usize>,
}

impl<T: Copy> Scopes<T> {
    pub fn new(symbols: &Symbols) -> Scopes<T> {
        Scopes { meanings: vec![None; symbols.count()], hidden: Vec::new(), starts: Vec::new() }
    }

    /// Zero at program scope.
    pub fn depth(&self) -> u32 {
        self.starts.len() as u32
    }

    pub fn open(&mut self) {
        self.starts.push(self.hidden.len());
    }

    pub fn close(&mut self) {
        let start = self.starts.pop().unwrap_or(self.hidden.len());
        for (symbol, meaning) in self.hidden.drain(start..).rev() {
            self.meanings[symbol.index()] = meaning;
        }
    }

    pub fn define(&mut self, symbol: Symbol, meaning: T) {
        let depth = self.depth();
        self.hidden.push((symbol, self.meanings[symbol.index()].replace((meaning, depth))));
    }

    pub fn get(&self, symbol: Symbol) -> Option<T> {
        self.meanings[symbol.index()].map(|(meaning, _)| meaning)
    }

    /// Whether it has its meaning from program scope.
    pub fn is_outermost(&self, symbol: Symbol) -> bool {
        self.meanings[symbol.index()].is_some_and(|(_, depth)| depth == 0)
    }

    /// The meaning that the innermost block itself gave.
    pub fn get_innermost(&self, symbol: Symbol) -> Option<T> {
        self.meanings[symbol.index()].filter(|&(_, depth)| depth == self.depth()).map(|(meaning, _)| meaning)
    }
}

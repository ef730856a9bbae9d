//! Math that runs as compiled Rust, one work-item at a time: uncommon functions, and rare arguments of common ones.

use crate::builtins::Element;
use crate::builtins::expr::Expr;
use crate::ir::HostFn;

/// A function for `float` and for `double`.
pub struct Portable {
    float: HostFn,
    double: HostFn,
}

impl Portable {
    /// Calls a function whose result has the type of its first argument.
    pub fn call<'c>(&'static self, args: &[Expr<'c>]) -> Expr<'c> {
        self.call_for(args[0].element(), args)
    }

    pub fn call_for<'c>(&'static self, result: Element, args: &[Expr<'c>]) -> Expr<'c> {
        args[0].code.host(args[0].by_precision(&self.float, &self.double), result, args)
    }
}

/// A type that passes to and from kernels as the low bits of a word.
trait Word {
    fn from_word(word: u64) -> Self;
    fn to_word(self) -> u64;
}

impl Word for f32 {
    fn from_word(word: u64) -> f32 {
        f32::from_bits(word as u32)
    }

    fn to_word(self) -> u64 {
        self.to_bits().into()
    }
}

impl Word for f64 {
    fn from_word(word: u64) -> f64 {
        f64::from_bits(word)
    }

    fn to_word(self) -> u64 {
        self.to_bits()
    }
}

impl Word for i32 {
    fn from_word(word: u64) -> i32 {
        word as i32
    }

    fn to_word(self) -> u64 {
        (self as u32).into()
    }
}

/// Defines each function for both precisions, from one expression in which `Real` is the type at hand.
macro_rules! portable {
    ($($name:ident($($param:ident: $ty:ty),*) -> $result:ty = $body:expr;)*) => {$(
        pub static $name: Portable = Portable {
            float: portable!(@ $name, f32, ($($param: $ty),*) -> $result = $body),
            double: portable!(@ $name, f64, ($($param: $ty),*) -> $result = $body),
        };
    )*};
    (@ $name:ident, $real:ty, ($($param:ident: $ty:ty),*) -> $result:ty = $body:expr) => {{
        type Real = $real;
        unsafe extern "C" fn call(words: *const u64) -> u64 {
            // SAFETY: a kernel passes one word for each parameter.
            let [$($param),*] = unsafe { *words.cast::<[u64; _]>() };
            $(let $param = <$ty>::from_word($param);)*
            let result: $result = $body;
            result.to_word()
        }
        HostFn { name: concat!(stringify!($name), ".", stringify!($real)), call, pure: true }
    }};
}

portable! {
    SIN(x: Real) -> Real = libm::Libm::<Real>::sin(x);
    COS(x: Real) -> Real = libm::Libm::<Real>::cos(x);
    TAN(x: Real) -> Real = libm::Libm::<Real>::tan(x);
    LDEXP(x: Real, exponent: i32) -> Real = libm::Libm::<Real>::scalbn(x, exponent);
    FMOD(x: Real, y: Real) -> Real = libm::Libm::<Real>::fmod(x, y);
    REMAINDER(x: Real, y: Real) -> Real = libm::Libm::<Real>::remainder(x, y);
    QUOTIENT(x: Real, y: Real) -> i32 = libm::Libm::<Real>::remquo(x, y).1;
    TGAMMA(x: Real) -> Real = libm::Libm::<Real>::tgamma(x);
    LGAMMA(x: Real) -> Real = libm::lgamma(x as _) as Real;
}

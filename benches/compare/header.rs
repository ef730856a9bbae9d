//! The first lines of a kernel file, which say how to launch its kernel `run`.
//!
//! ```text
//! // size: (1 << 10, 64), (16, 16)    the global size, and the local size or `None`
//! // args: out(f32, 64), i32(7)       see below
//! // differ: 0.001                    the share of an output that may differ between drivers; optional
//! // flops: 64 ** 3 * 2               or `bytes`: the work of a launch; optional
//! ```
//!
//! | Argument | Meaning |
//! |---|---|
//! | `i32(7)`, `f64(0.5)` | A scalar |
//! | `out(TYPE, COUNT)` | A buffer of zeros, whose contents are compared |
//! | `rand(TYPE, COUNT)`, `rand(TYPE, COUNT, LOW, HIGH)` | A buffer of random reals, by default from 0 to 1 |
//! | `inout(TYPE, COUNT)` | The same, and its contents are compared |
//! | `ints(TYPE, COUNT, BOUND)` | A buffer of random integers below the bound |
//! | `data(np.cumsum(rng.integers(LOW, HIGH, COUNT)).astype(TYPE))` | A buffer of the running sums of random integers |
//! | `image(WIDTH, HEIGHT)` | An RGBA image of random bytes |
//!
//! The notation is Python's, and near enough to Rust's for `syn` to read it.

use std::ops::Range;

use syn::{BinOp, Expr, ExprLit, ExprUnary, Lit, UnOp};

use crate::array::Type;

pub struct Header {
    pub global: Vec<usize>,
    pub local: Option<Vec<usize>>,
    pub arguments: Vec<Argument>,
    pub may_differ: f64,
    /// With the unit of a billion of it in a second.
    pub work: Option<(f64, &'static str)>,
}

pub enum Argument {
    Scalar(Type, f64),
    Buffer { ty: Type, count: usize, fill: Fill, is_output: bool },
    Image { width: usize, height: usize },
}

pub enum Fill {
    Zeros,
    Random(Range<f64>),
    RunningSums(Range<f64>),
}

impl Header {
    pub fn of(source: &str) -> Header {
        let line = |key: &str| {
            let text =
                source.lines().find_map(|line| line.strip_prefix("// ")?.strip_prefix(key)?.strip_prefix(": "))?;
            let list = syn::parse_str::<syn::ExprArray>(&format!("[{text}]"));
            Some(Vec::from_iter(list.unwrap_or_else(|error| panic!("the line '{key}': {error}")).elems))
        };
        let figure = |key| line(key).map(|list| number(&list[0]));
        let size = line("size").expect("a kernel file has the line 'size'");
        Header {
            global: sizes(&size[0]).expect("the global size is a tuple"),
            local: size.get(1).and_then(sizes),
            arguments: line("args").expect("a kernel file has the line 'args'").iter().map(argument).collect(),
            may_differ: figure("differ").unwrap_or(0.0),
            work: figure("flops").zip(Some("GFLOP/s")).or(figure("bytes").zip(Some("GB/s"))),
        }
    }
}

fn sizes(expr: &Expr) -> Option<Vec<usize>> {
    match expr {
        Expr::Tuple(tuple) => Some(tuple.elems.iter().map(|size| number(size) as usize).collect()),
        _ if name(expr) == "None" => None,
        _ => panic!("a size is a tuple or `None`"),
    }
}

fn argument(expr: &Expr) -> Argument {
    let buffer = |ty, count, fill, is_output| Argument::Buffer {
        ty: Type::named(&name(ty)),
        count: number(count) as usize,
        fill,
        is_output,
    };
    let (function, operands) = call(expr);
    match (function.as_str(), &operands[..]) {
        ("out", &[ty, count]) => buffer(ty, count, Fill::Zeros, true),
        ("inout", &[ty, count]) => buffer(ty, count, Fill::Random(0.0..1.0), true),
        ("rand", &[ty, count]) => buffer(ty, count, Fill::Random(0.0..1.0), false),
        ("rand", &[ty, count, low, high]) => buffer(ty, count, Fill::Random(number(low)..number(high)), false),
        ("ints", &[ty, count, bound]) => buffer(ty, count, Fill::Random(0.0..number(bound)), false),
        ("image", &[width, height]) => {
            Argument::Image { width: number(width) as usize, height: number(height) as usize }
        }
        ("data", &[array]) => {
            let [sums, ty] = method(array, "astype");
            let [_, steps] = method(sums, "cumsum");
            let [_, low, high, count] = method(steps, "integers");
            buffer(ty, count, Fill::RunningSums(number(low)..number(high)), false)
        }
        (ty, &[value]) => Argument::Scalar(Type::named(ty), number(value)),
        _ => panic!("'{function}' with {} operands describes no argument", operands.len()),
    }
}

fn call(expr: &Expr) -> (String, Vec<&Expr>) {
    let Expr::Call(call) = expr else { panic!("an argument is a call") };
    (name(&call.func), call.args.iter().collect())
}

/// The receiver and the operands.
fn method<'a, const N: usize>(expr: &'a Expr, wanted: &str) -> [&'a Expr; N] {
    let operands = match expr {
        Expr::MethodCall(call) if call.method == wanted => std::iter::once(&*call.receiver).chain(&call.args).collect(),
        _ => Vec::new(),
    };
    operands.try_into().unwrap_or_else(|_| panic!("expected a call of '{wanted}' with {} operands", N - 1))
}

fn name(expr: &Expr) -> String {
    let Expr::Path(path) = expr else { panic!("expected a name") };
    path.path.require_ident().unwrap().to_string()
}

fn number(expr: &Expr) -> f64 {
    match expr {
        Expr::Lit(ExprLit { lit: Lit::Int(literal), .. }) => literal.base10_parse().unwrap(),
        Expr::Lit(ExprLit { lit: Lit::Float(literal), .. }) => literal.base10_parse().unwrap(),
        Expr::Paren(inner) => number(&inner.expr),
        Expr::Unary(ExprUnary { op: UnOp::Neg(_), expr, .. }) => -number(expr),
        Expr::Binary(binary) => match (&*binary.left, &binary.op, &*binary.right) {
            // `a ** b` reads as `a * (*b)`, which binds as a power does only if `a` stands alone.
            (base @ (Expr::Lit(_) | Expr::Paren(_)), BinOp::Mul(_), Expr::Unary(power))
                if matches!(power.op, UnOp::Deref(_)) =>
            {
                number(base).powf(number(&power.expr))
            }
            (a, BinOp::Mul(_), b) => number(a) * number(b),
            (a, BinOp::Add(_), b) => number(a) + number(b),
            (a, BinOp::Sub(_), b) => number(a) - number(b),
            (a, BinOp::Shl(_), b) => number(a) * number(b).exp2(),
            _ => panic!("the operators are +, -, *, ** and <<"),
        },
        _ => panic!("expected a number, with a power first or in parentheses"),
    }
}

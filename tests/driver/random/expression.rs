//! Random expressions, which have no side effects.

use super::generator::{Generator, INPUTS, INTEGERS, SCALARS, Style, VECTORS};

const COMPARISONS: [&str; 6] = ["<", "<=", ">", ">=", "==", "!="];

impl Generator {
    pub fn condition(&mut self) -> String {
        match self.random.u8(..8) {
            0 => format!("({} {} {})", self.condition(), self.pick(&["&&", "||"]), self.condition()),
            1 => format!("({} {} {})", self.pick(&["id", "lid", "n"]), self.pick(&COMPARISONS), self.random.u8(..12)),
            2..5 => format!("({} & {})", self.scalar(1), self.pick(&[1, 2, 3, 4])),
            _ => format!("({} {} {})", self.scalar(1), self.pick(&COMPARISONS), self.scalar(1)),
        }
    }

    fn leaf(&mut self) -> String {
        match self.random.u8(..12) {
            0 => self
                .pick(&[
                    "0",
                    "1",
                    "2",
                    "3",
                    "7",
                    "(-1)",
                    "255",
                    "32768",
                    "0x7fffffff",
                    "0x80000000",
                    "0x123456789abcdef",
                ])
                .into(),
            1 | 2 => self
                .pick(&[
                    "id",
                    "lid",
                    "n",
                    "i0",
                    "i1",
                    "i2",
                    "word",
                    "r.c",
                    "r.l",
                    "r.s[1]",
                    "array[2]",
                    "array[i1 & 7]",
                ])
                .into(),
            3 => format!(
                "in[{}]",
                self.pick(&["id", "id + n", "id * 2 + 1", "id + i1", "n", "lid", "id ^ 1", "500 - id", "id / 2", "i0"])
            ),
            4 if self.style == Style::OpenCl => {
                let index = self.random.usize(..VECTORS);
                format!("v{index}.s{:x}", self.random.usize(..self.vectors[index].1))
            }
            _ => format!("a{}", self.random.usize(..SCALARS)),
        }
    }

    pub fn scalar(&mut self, depth: u8) -> String {
        if depth == 0 || self.random.u8(..6) == 0 {
            return self.leaf();
        }
        let (a, b, ty) = (self.scalar(depth - 1), self.scalar(depth - 1), self.pick(&INTEGERS));
        match self.random.u8(..16) {
            0 => format!("({}{a})", self.pick(&["-", "~", "!"])),
            1 => format!("(({ty}){a})"),
            2 => format!("({a} {} ({b} & 31))", self.pick(&["<<", ">>"])),
            3 => format!("({a} {} {})", self.pick(&["<<", ">>"]), self.random.u8(..32)),
            // A divisor is never 0 or -1.
            4 => format!("({a} {} (({b} & ~1) | 2))", self.pick(&["/", "%"])),
            5 => format!(
                "({a} {} {})",
                self.pick(&["/", "%"]),
                self.pick(&["2", "3", "7", "16", "-5", "1000u", "(n + 1)"])
            ),
            6 => format!("({} ? {a} : {b})", self.condition()),
            7 => format!("({a} {} {b})", self.pick(&COMPARISONS)),
            8 => format!("{}[{a} & 7]", self.pick(&["array", "table"])),
            9 => format!("in[{a} & {}]", INPUTS - 1),
            10 => format!("((int)((short){a} * {} + (float)(char){b}))", self.pick(&["0.37f", "-2.5f", "1.001"])),
            11 if self.style == Style::OpenCl => {
                format!(
                    "{}(({ty}){a}, ({ty}){b})",
                    self.pick(&["min", "max", "rotate", "add_sat", "mul_hi", "hadd", "abs_diff"])
                )
            }
            _ => format!("({a} {} {b})", self.pick(&["+", "+", "-", "*", "&", "|", "^"])),
        }
    }

    pub fn vector(&mut self, shape @ (element, width): (&str, usize), depth: u8) -> String {
        let ty = format!("{element}{width}");
        if depth == 0 {
            let index = self.random.usize(..VECTORS);
            let lanes: String =
                (0..width).map(|_| format!("{:x}", self.random.usize(..self.vectors[index].1))).collect();
            return match self.random.u8(..5) {
                0 => format!("(({ty})(({element}){}))", self.scalar(1)),
                1 => format!(
                    "(({ty})({}))",
                    (0..width).map(|_| format!("({element}){}", self.leaf())).collect::<Vec<_>>().join(", ")
                ),
                _ => format!("convert_{ty}{}(v{index}.s{lanes})", self.pick(&["", "", "_sat"])),
            };
        }
        let (a, b) = (self.vector(shape, depth - 1), self.vector(shape, depth - 1));
        match self.random.u8(..8) {
            0 => format!("({}{a})", self.pick(&["-", "~"])),
            1 => format!("as_{ty}({a} {} {b})", self.pick(&COMPARISONS)),
            2 => format!("({a} {} {b} ? {a} : {})", self.pick(&COMPARISONS), self.vector(shape, 0)),
            3 => format!("{}({a}, {b})", self.pick(&["min", "max", "rotate", "sub_sat"])),
            _ => format!("({a} {} {b})", self.pick(&["+", "-", "*", "&", "|", "^", "<<", ">>"])),
        }
    }
}

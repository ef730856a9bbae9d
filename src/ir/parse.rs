//! Reads the text form of one work-item's arithmetic, memory accesses and control flow, for tests of passes.
//! A semicolon may stand for a line break. What it cannot read makes it panic.

use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};

use super::{Access, Block, Edge, Exit, Function, Op, SlotData, Space, Span, Type, Value, Values};

impl Function {
    pub fn parse(text: &str) -> Function {
        let (head, body) = text.trim().trim_end_matches('}').split_once('{').expect("a function has a body");
        let (signature, results) = head.split_once("->").unwrap_or((head, ""));
        let (name, params) = applied(signature.trim_start_matches("fn "));
        let function = Function::new(name, &[], &list(results).map(ty).collect::<Vec<_>>());
        let blocks = FxHashMap::from_iter([("b0", Function::ENTRY)]);
        let mut parser = Parser { function, values: FxHashMap::default(), blocks, block: Function::ENTRY };
        parser.params(params);
        body.split(['\n', ';']).map(str::trim).filter(|line| !line.is_empty()).for_each(|line| parser.line(line));
        parser.function
    }
}

struct Parser<'a> {
    function: Function,
    values: FxHashMap<&'a str, Value>,
    blocks: FxHashMap<&'a str, Block>,
    block: Block,
}

fn named<'a, T: Deserialize<'a>>(word: &str) -> Option<T> {
    T::deserialize(StrDeserializer::<Error>::new(word)).ok()
}

fn ty(word: &str) -> Type {
    Type::of(named(word.trim()).unwrap_or_else(|| panic!("'{word}' is no type")))
}

/// Splits at the commas outside parentheses.
fn list(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let separates = move |letter| {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        letter == ',' && depth == 0
    };
    text.split(separates).map(str::trim).filter(|item| !item.is_empty())
}

/// The two parts of `name(items)`, or of a bare name.
fn applied(text: &str) -> (&str, &str) {
    text.trim().trim_end_matches(')').split_once('(').unwrap_or((text.trim(), ""))
}

fn operation(name: &str, detail: &str) -> Op {
    let access = || {
        list(detail).fold(Access::new(Space::Generic), |access, item| match (named(item), item) {
            (Some(space), _) => Access { space, ..access },
            (_, "volatile") => Access { volatile: true, ..access },
            _ => access.at(item.parse().expect("an offset is a number")),
        })
    };
    match name {
        "load" => Op::Load(access()),
        "store" => Op::Store(access()),
        "offset" => Op::Offset { scale: detail.parse().expect("a scale is a number") },
        "select" => Op::Select,
        "fma" => Op::Fma,
        "inbounds" => Op::InBounds,
        _ => (named(name).map(Op::Binary).or(named(name).map(Op::Unary)))
            .or(named(name).map(Op::Compare).or(named(name).map(Op::Convert)))
            .unwrap_or_else(|| panic!("'{name}' is no operation")),
    }
}

impl<'a> Parser<'a> {
    fn line(&mut self, line: &'a str) {
        let (first, rest) = line.split_once(' ').unwrap_or((line, ""));
        self.function.blocks[self.block].exit = match first {
            "ret" => Exit::Return(self.values(rest)),
            "jump" => Exit::Jump(self.edge(rest)),
            "branch" => {
                let [on, a, b] = list(rest).collect::<Vec<_>>()[..] else { panic!("'{line}' needs three operands") };
                Exit::Branch(self.value(on), [self.edge(a), self.edge(b)])
            }
            _ if let Some(label) = line.strip_suffix(':') => {
                let (name, params) = applied(label);
                self.block = self.block_named(name);
                return self.params(params);
            }
            _ => {
                let (name, text) = line.split_once(" = ").unwrap_or(("", line));
                let value = self.instruction(name, text);
                self.values.insert(name, value);
                return;
            }
        };
    }

    /// `op.type[detail] operands`, or `slot size`.
    fn instruction(&mut self, name: &str, text: &str) -> Value {
        let (head, operands) = text.split_once(']').or(text.split_once(' ')).expect("there are operands");
        if head == "slot" {
            let size = operands.parse().expect("a size is a number");
            let slot =
                self.function.slots_mut().push(SlotData { name: name.into(), size, align: 8, span: Span::default() });
            return self.function.floating(Op::SlotAddr(slot), Type::PTR);
        }
        let (head, detail) = head.split_once('[').unwrap_or((head, ""));
        let ((op, result), args) = (head.split_once('.').unwrap_or((head, "void")), self.values(operands));
        self.function.append(self.block, operation(op, detail), ty(result), &args)
    }

    fn params(&mut self, text: &'a str) {
        for (name, of) in list(text).map(|param| param.split_once(':').expect("a parameter has a type")) {
            self.values.insert(name, self.function.add_param(self.block, ty(of)));
        }
    }

    fn block_named(&mut self, name: &'a str) -> Block {
        *self.blocks.entry(name).or_insert_with(|| self.function.new_block())
    }

    fn edge(&mut self, text: &'a str) -> Edge {
        let (name, args) = applied(text);
        Edge { to: self.block_named(name), args: self.values(args) }
    }

    fn values(&mut self, text: &str) -> Values {
        list(text).map(|item| self.value(item)).collect()
    }

    /// A name that has been defined above, or `number:type`.
    fn value(&mut self, text: &str) -> Value {
        let Some((number, ty)) = text.split_once(':').map(|(number, of)| (number, ty(of))) else {
            return self.values[text];
        };
        let bits = match ty {
            Type::F32 => number.parse::<f32>().ok().map(|number| number.to_bits().into()),
            Type::F64 => number.parse().ok().map(f64::to_bits),
            _ => number.parse().ok().map(i64::cast_unsigned),
        };
        self.function.constant(ty, bits.unwrap_or_else(|| panic!("'{text}' is no constant")))
    }
}

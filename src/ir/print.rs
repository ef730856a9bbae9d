//! The text form of the IR. Values and blocks are numbered afresh, so that a diff shows only real change.

use std::fmt::{self, Display, Formatter};

use cranelift_entity::SecondaryMap;

use super::{Access, Block, Edge, Exit, Function, Loops, Module, Op, Space, Type, Value, WideOp, eval};

/// The name of an enum's variant in the text form.
fn word(variant: impl fmt::Debug) -> String {
    format!("{variant:?}").to_lowercase().replace([' ', ':'], "")
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(&word(self.scalar))?;
        if self.is_vector() { write!(f, "x{}", self.lanes) } else { Ok(()) }
    }
}

impl Display for Module {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        for (id, global) in &self.globals {
            writeln!(f, "{id} = {} {}, {} bytes", word(global.space), global.name, global.size)?;
        }
        self.functions.iter().try_for_each(|(id, function)| writeln!(f, "{id} = {function}"))
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let (_, loops) = Loops::of(self);
        let mut printer = Printer { function: self, numbers: SecondaryMap::new(), loops };
        let blocks = printer.loops.order.iter().map(|&block| &self.blocks[block]);
        let defined = blocks.flat_map(|block| block.params.iter().chain(&block.insts));
        let named = defined.filter(|&&value| self.ty(value) != Type::VOID || matches!(self.op(value), Op::Call(_)));
        for (number, &value) in named.enumerate() {
            printer.numbers[value] = Some(number);
        }
        printer.function(f)
    }
}

struct Printer<'a> {
    function: &'a Function,
    numbers: SecondaryMap<Value, Option<usize>>,
    loops: Loops,
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

impl Printer<'_> {
    fn function(&self, f: &mut Formatter) -> fmt::Result {
        let function = self.function;
        write!(f, "fn {}({})", function.name, self.params(Function::ENTRY))?;
        if !function.results.is_empty() {
            write!(f, " -> {}", list(function.results.iter().map(Type::to_string)))?;
        }
        writeln!(f, " {{")?;
        let mut slots: Vec<_> = function
            .uses()
            .filter_map(|value| match function.op(value) {
                Op::SlotAddr(slot) => Some(slot),
                _ => None,
            })
            .collect();
        slots.sort_unstable();
        slots.dedup();
        for slot in slots {
            writeln!(f, "    {slot} = slot {}", function.slots[slot].size)?;
        }
        for (number, &block) in self.loops.order.iter().enumerate() {
            let data = &function.blocks[block];
            let params =
                if number == 0 || data.params.is_empty() { String::new() } else { format!("({})", self.params(block)) };
            writeln!(f, "b{number}{params}:{}", if data.cold { " cold" } else { "" })?;
            data.insts.iter().try_for_each(|&value| writeln!(f, "    {}", self.inst(value)))?;
            let exit = match &data.exit {
                Exit::Jump(edge) => format!("jump {}", self.edge(edge)),
                Exit::Branch(on, [a, b]) => format!("branch {}, {}, {}", self.value(*on), self.edge(a), self.edge(b)),
                Exit::Return(values) => format!("ret {}", self.values(values)),
                Exit::Unreachable => "unreachable".into(),
            };
            writeln!(f, "    {}", exit.trim_end())?;
        }
        write!(f, "}}")
    }

    fn params(&self, block: Block) -> String {
        let params = &self.function.blocks[block].params;
        list(params.iter().map(|&param| format!("{}: {}", self.value(param), self.function.ty(param))))
    }

    fn edge(&self, edge: &Edge) -> String {
        let number = self.loops.position(edge.to);
        if edge.args.is_empty() { format!("b{number}") } else { format!("b{number}({})", self.values(&edge.args)) }
    }

    fn values(&self, values: &[Value]) -> String {
        list(values.iter().map(|&value| self.value(value)))
    }

    fn value(&self, value: Value) -> String {
        let ty = self.function.ty(value);
        match self.function.op(value) {
            Op::Const(bits) if ty.is_float() => format!("{:?}:{ty}", eval::to_f64(ty, bits)),
            Op::Const(bits) if ty.is_bool() => format!("{bits}:{ty}"),
            Op::Const(bits) => format!("{}:{ty}", ty.signed(bits)),
            Op::Undef => format!("undef:{ty}"),
            Op::SlotAddr(slot) => slot.to_string(),
            Op::GlobalAddr(global) => global.to_string(),
            Op::Input(input) => word(input),
            Op::Wide(WideOp::Table(table)) => format!("{:?}:{ty}", self.function.tables[table]),
            _ => self.numbers[value].map_or_else(|| format!("missing_{value}"), |number| format!("v{number}")),
        }
    }

    fn inst(&self, value: Value) -> String {
        let inst = &self.function.insts[value];
        let access = |access: Access| {
            let space = (access.space != Space::Generic).then(|| word(access.space));
            let offset = (access.offset != 0).then(|| format!("{:+}", access.offset));
            list([space, offset, access.volatile.then(|| "volatile".into())].into_iter().flatten())
        };
        let (name, detail) = match inst.op {
            Op::Unary(op) => (word(op), String::new()),
            Op::Binary(op) => (word(op), String::new()),
            Op::Compare(cond) => (word(cond), String::new()),
            Op::Convert(how) => (word(how), String::new()),
            Op::Offset { scale } => ("offset".into(), scale.to_string()),
            Op::Load(how) => ("load".into(), access(how)),
            Op::Store(how) => ("store".into(), access(how)),
            Op::Atomic(atomic) => ("atomic".into(), list([word(atomic.op), word(atomic.space)])),
            Op::Barrier(_) => ("barrier".into(), String::new()),
            Op::Query(query) => (word(query), String::new()),
            Op::Host(host) | Op::Wide(WideOp::CallHost(host)) => ("host".into(), host.name.into()),
            Op::Wide(WideOp::Permute(table)) => {
                ("permute".into(), list(self.function.tables[table].iter().map(u64::to_string)))
            }
            Op::Wide(WideOp::Load(place)) => ("load".into(), format!("{}, {:+}", place.bytes, place.offset)),
            Op::Wide(WideOp::Store(place)) => ("store".into(), format!("{}, {:+}", place.bytes, place.offset)),
            Op::Wide(WideOp::Gather { place, scale }) => {
                ("gather".into(), format!("{}, {:+}, *{scale}", place.bytes, place.offset))
            }
            Op::Wide(WideOp::Scatter { place, scale }) => {
                ("scatter".into(), format!("{}, {:+}, *{scale}", place.bytes, place.offset))
            }
            Op::Wide(op) => (word(op), String::new()),
            op => (word(op), String::new()),
        };
        let mut text = if self.numbers[value].is_some() { format!("{} = {name}", self.value(value)) } else { name };
        if inst.ty != Type::VOID {
            text += &format!(".{}", inst.ty);
        }
        if !detail.is_empty() {
            text += &format!("[{detail}]");
        }
        format!("{text} {}", self.values(&inst.args)).trim_end().to_owned()
    }
}

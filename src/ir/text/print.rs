//! Writes functions and modules.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};

use cranelift_entity::SecondaryMap;

use super::tables::{Attributes, write_op};
use super::{Notation, constant};
use crate::ir::{Block, BlockData, Edge, Exit, Function, Inst, Loops, Module, Op, SlotData, Span, Type, Value, WideOp};

impl Display for Module {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Module { functions, globals, kernels, files, library, sharing, .. } = self;
        files.iter().try_for_each(|file| writeln!(f, "file {}", file.text()))?;
        globals.iter().try_for_each(|(id, global)| writeln!(f, "{id} = object {}", global.text()))?;
        kernels.iter().try_for_each(|kernel| writeln!(f, "kernel {}", kernel.text()))?;
        let builtins = library.iter().map(|(name, id)| format!("library {id}, {}", name.text()));
        let shared = sharing.iter().map(|(id, part)| format!("sharing {id}, {}", part.text()));
        builtins.chain(shared).collect::<BTreeSet<_>>().iter().try_for_each(|line| writeln!(f, "{line}"))?;
        for (id, function) in functions.iter().filter(|(_, function)| !function.is_placeholder()) {
            write!(f, "\n{id} = ")?;
            Display::fmt(function, f)?;
            writeln!(f)?;
        }
        Ok(())
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let (_, loops) = Loops::of(self);
        let mut numbers = SecondaryMap::new();
        let blocks = loops.order.iter().map(|&block| &self.blocks[block]);
        let defined = blocks.flat_map(|block| block.params.iter().chain(&block.insts));
        let named = defined.filter(|&&value| self.ty(value) != Type::VOID || matches!(self.op(value), Op::Call(_)));
        for (number, &value) in named.enumerate() {
            numbers[value] = Some(number);
        }
        let printer = Printer { function: self, numbers, loops, is_complete: f.alternate() };
        printer.heading(f)?;
        printer.declarations(f)?;
        printer.loops.order.iter().try_for_each(|&block| printer.block(block, f))?;
        write!(f, "}}")
    }
}

struct Printer<'a> {
    function: &'a Function,
    numbers: SecondaryMap<Value, Option<usize>>,
    loops: Loops,
    is_complete: bool,
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

/// Nothing at all for an empty text.
fn enclosed(open: &str, text: String, close: &str) -> String {
    if text.is_empty() { text } else { format!("{open}{text}{close}") }
}

impl Printer<'_> {
    fn heading(&self, f: &mut Formatter) -> fmt::Result {
        let &Function { ref name, linkage, inlining, pure, role, span, ref results, .. } = self.function;
        let results = enclosed(" -> ", list(results.iter().map(Type::to_string)), "");
        let attributes = enclosed(" [", Attributes { linkage, inlining, pure, role }.text(), "]");
        writeln!(f, "fn {}({}){results}{attributes}{} {{", name.text(), self.params(Function::ENTRY), self.span(span))
    }

    fn declarations(&self, f: &mut Formatter) -> fmt::Result {
        let function = self.function;
        let (mut slots, mut vars) = (BTreeSet::new(), BTreeSet::new());
        if self.is_complete {
            (slots, vars) = (function.slots.keys().collect(), function.vars.keys().collect());
        }
        for block in self.loops.order.iter().map(|&block| &function.blocks[block]) {
            let operands = block.insts.iter().flat_map(|&value| function.args(value));
            for value in block.insts.iter().chain(operands).copied().chain(block.exit.uses()) {
                match function.op(value) {
                    Op::SlotAddr(slot) => _ = slots.insert(slot),
                    Op::Get(var) | Op::Set(var) => _ = vars.insert(var),
                    _ => {}
                }
            }
        }
        for slot in slots {
            let data = function.slots[slot].clone();
            let span = if self.is_complete { data.span } else { Span::default() };
            writeln!(f, "    {slot} = slot {}", SlotData { span, ..data }.text())?;
        }
        vars.into_iter().try_for_each(|var| writeln!(f, "    {var} = variable {}", function.vars[var]))
    }

    fn block(&self, block: Block, f: &mut Formatter) -> fmt::Result {
        let BlockData { params: _, insts, exit, exit_span, cold, is_implicit } = &self.function.blocks[block];
        let params = if block == Function::ENTRY { String::new() } else { enclosed("(", self.params(block), ")") };
        let (cold, implicit) = (if *cold { " cold" } else { "" }, if *is_implicit { " implicit" } else { "" });
        writeln!(f, "b{}{params}:{cold}{implicit}", self.loops.position(block))?;
        insts.iter().try_for_each(|&value| writeln!(f, "    {}", self.inst(value)))?;
        let exit = match exit {
            Exit::Jump(edge) => format!("jump {}", self.edge(edge)),
            Exit::Branch(on, [a, b]) => format!("branch {}, {}, {}", self.value(*on), self.edge(a), self.edge(b)),
            Exit::Return(values) => format!("ret{}", enclosed(" ", self.values(values), "")),
            Exit::Unreachable => "unreachable".into(),
        };
        writeln!(f, "    {exit}{}", self.span(*exit_span))
    }

    fn inst(&self, value: Value) -> String {
        let Inst { op, ty, args, span } = &self.function.insts[value];
        let (name, details) = match *op {
            Op::Wide(WideOp::Permute(table)) => {
                ("permute".into(), self.function.tables[table].iter().map(u64::to_string).collect())
            }
            op => write_op(op),
        };
        let result = self.numbers[value].map_or(String::new(), |number| format!("v{number} = "));
        let ty = if *ty == Type::VOID { String::new() } else { format!(".{ty}") };
        let (details, args) = (enclosed("[", list(details), "]"), enclosed(" ", self.values(args), ""));
        format!("{result}{name}{ty}{details}{args}{}", self.span(*span))
    }

    fn span(&self, span: Span) -> String {
        if self.is_complete && span != Span::default() { format!(" @{}", span.text()) } else { String::new() }
    }

    fn params(&self, block: Block) -> String {
        let param = |&param: &Value| {
            let Inst { ty, span, .. } = self.function.insts[param];
            format!("{}: {ty}{}", self.value(param), self.span(span))
        };
        list(self.function.blocks[block].params.iter().map(param))
    }

    fn edge(&self, edge: &Edge) -> String {
        format!("b{}{}", self.loops.position(edge.to), enclosed("(", self.values(&edge.args), ")"))
    }

    fn values(&self, values: &[Value]) -> String {
        list(values.iter().map(|&value| self.value(value)))
    }

    fn value(&self, value: Value) -> String {
        let ty = self.function.ty(value);
        let pointer_or_typed = |name: String| if ty == Type::PTR { name } else { format!("{name}:{ty}") };
        match self.function.op(value) {
            Op::Const(bits) => format!("{}:{ty}", constant::write(ty, bits)),
            Op::Undef => format!("undef:{ty}"),
            Op::SlotAddr(slot) => pointer_or_typed(slot.text()),
            Op::GlobalAddr(global) => pointer_or_typed(global.text()),
            Op::Input(input) => pointer_or_typed(input.text()),
            Op::Wide(WideOp::Table(table)) => {
                format!("[{}]:{ty}", list(self.function.tables[table].iter().map(|&bits| constant::write(ty, bits))))
            }
            // The verifier's complaints show broken functions too.
            _ => self.numbers[value].map_or_else(|| format!("missing_{value}"), |number| format!("v{number}")),
        }
    }
}

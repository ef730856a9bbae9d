//! Reads functions and modules. Whether they are well typed is for the verifier to say.
//!
//! Values and blocks may have any names, and a value is defined above its uses. Slots, variables, globals and functions
//! keep their numbers, which may have gaps.

use std::str::FromStr;

use cranelift_entity::{EntityRef, PrimaryMap};
use rustc_hash::FxHashMap;

use super::tables::{Attributes, read_op, type_named};
use super::{Notation, Parsed, Reader, SyntaxError, constant};
use crate::ir::{
    Block, Edge, Exit, FuncId, Function, Global, GlobalId, Input, Module, Op, Slot, SlotData, Span, Type, Value,
    Values, Var, WideOp,
};

/// The most numbers that one declaration may skip, since each of them takes memory.
const WIDEST_GAP: usize = 1 << 16;

impl FromStr for Module {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Parsed<Module> {
        Reader::whole(text, Module::read)
    }
}

impl FromStr for Function {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Parsed<Function> {
        Reader::whole(text, |reader| {
            let function = function(reader)?;
            reader.end_line().map(|()| function)
        })
    }
}

impl Module {
    /// Reads up to the end of the text. A function without a number takes the next one.
    pub fn read(reader: &mut Reader) -> Parsed<Module> {
        let mut module = Module::default();
        while !reader.is_at_end() {
            if reader.eat("file") {
                module.files.push(Notation::read(reader)?);
            } else if reader.eat("kernel") {
                module.kernels.push(Notation::read(reader)?);
            } else if reader.eat("library") {
                let (id, name) = Notation::read(reader)?;
                module.library.insert(name, id);
            } else if reader.eat("sharing") {
                module.sharing.extend([<(FuncId, _)>::read(reader)?]);
            } else if reader.peek() == "fn" {
                module.functions.push(function(reader)?);
            } else if let Ok(id) = GlobalId::read(reader) {
                let global: Global = declared(reader, "object")?;
                let gap = Global { name: String::new(), size: 0, bytes: vec![], relocations: vec![], ..global };
                make_room(&mut module.globals, id, || gap.clone(), reader)?;
                module.globals.push(global);
            } else {
                let id = FuncId::read(reader).map_err(|_| reader.expected("a function or a declaration"))?;
                make_room(&mut module.functions, id, Function::placeholder, reader)?;
                reader.expect("=")?;
                module.functions.push(function(reader)?);
            }
            reader.end_line()?;
        }
        Ok(module)
    }
}

/// `= keyword data`
fn declared<T: Notation>(reader: &mut Reader, keyword: &str) -> Parsed<T> {
    reader.expect("=")?;
    reader.expect(keyword)?;
    T::read(reader)
}

/// Fills the map up, so that `id` is the next key.
fn make_room<K: EntityRef + Notation, V>(
    map: &mut PrimaryMap<K, V>,
    id: K,
    filler: impl Fn() -> V,
    reader: &Reader,
) -> Parsed<()> {
    match id.index().checked_sub(map.len()) {
        Some(gap @ ..=WIDEST_GAP) => (0..gap).for_each(|_| _ = map.push(filler())),
        Some(_) => return Err(reader.error(format!("{} skips too many numbers", id.text()))),
        None => return Err(reader.error(format!("{} is declared twice or out of order", id.text()))),
    }
    Ok(())
}

/// `fn name(params) -> results [attributes] { lines }`
fn function(reader: &mut Reader) -> Parsed<Function> {
    reader.expect("fn")?;
    let mut parser = Parser {
        function: Function::new(String::read(reader)?, &[], &[]),
        values: FxHashMap::default(),
        blocks: FxHashMap::from_iter([("b0", Function::ENTRY)]),
        awaited: FxHashMap::default(),
        open: Some(Function::ENTRY),
        reader: *reader,
    };
    parser.heading()?;
    parser.body()?;
    *reader = parser.reader;
    Ok(parser.function)
}

struct Parser<'a> {
    reader: Reader<'a>,
    function: Function,
    values: FxHashMap<&'a str, Value>,
    blocks: FxHashMap<&'a str, Block>,
    /// For each block that has no label yet, what to say if none comes.
    awaited: FxHashMap<Block, SyntaxError>,
    /// The block that has not had its exit yet.
    open: Option<Block>,
}

impl<'a> Parser<'a> {
    fn heading(&mut self) -> Parsed<()> {
        self.params(Function::ENTRY)?;
        let (reader, function) = (&mut self.reader, &mut self.function);
        if reader.eat("->") {
            while !matches!(reader.peek(), "[" | "@" | "{") {
                function.results.push(Type::read(reader)?);
            }
        }
        if reader.eat("[") {
            Attributes {
                linkage: function.linkage,
                inlining: function.inlining,
                pure: function.pure,
                role: function.role,
            } = Attributes::read(reader)?;
            reader.expect("]")?;
        }
        self.function.span = self.span()?;
        self.reader.expect("{")
    }

    /// The entry's label may be left out.
    fn body(&mut self) -> Parsed<()> {
        if self.reader.is_at_line_end() {
            self.reader.end_line()?;
        }
        while self.declaration()? {
            self.reader.end_line()?;
        }
        if self.reader.eat("b0") {
            self.flags(Function::ENTRY)?;
            self.reader.end_line()?;
        }
        while self.open.is_some() || self.reader.peek() != "}" {
            match self.open {
                Some(block) => self.statement(block)?,
                None => self.label()?,
            }
            self.reader.end_line()?;
        }
        self.reader.advance();
        self.awaited.drain().map(|(_, error)| error).min_by_key(|error| error.line).map_or(Ok(()), Err)
    }

    /// `s0 = slot size` or `var0 = variable type`, if one comes next.
    fn declaration(&mut self) -> Parsed<bool> {
        let reader = &mut self.reader;
        if let Ok(slot) = Slot::read(reader) {
            let gap = || SlotData { name: String::new(), size: 0, align: 1, span: Span::default() };
            make_room(self.function.slots_mut(), slot, gap, reader)?;
            self.function.slots_mut().push(declared(reader, "slot")?);
        } else if let Ok(var) = Var::read(reader) {
            make_room(&mut self.function.vars, var, || Type::VOID, reader)?;
            self.function.vars.push(declared(reader, "variable")?);
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// `name(params): flags`
    fn label(&mut self) -> Parsed<()> {
        let name = self.reader.peek();
        let block = self.block()?;
        self.params(block)?;
        self.flags(block)?;
        self.open = Some(block);
        self.awaited.remove(&block).map(drop).ok_or_else(|| self.reader.error(format!("'{name}' is defined twice")))
    }

    fn flags(&mut self, block: Block) -> Parsed<()> {
        self.reader.expect(":")?;
        let data = &mut self.function.blocks[block];
        (data.cold, data.is_implicit) = (self.reader.eat("cold"), self.reader.eat("implicit"));
        Ok(())
    }

    fn params(&mut self, block: Block) -> Parsed<()> {
        if !self.reader.eat("(") {
            return Ok(());
        }
        while !self.reader.eat(")") {
            let name = self.reader.word("a parameter")?;
            self.reader.expect(":")?;
            let param = self.function.add_param(block, Type::read(&mut self.reader)?);
            self.function.insts[param].span = self.span()?;
            self.define(name, param)?;
        }
        Ok(())
    }

    fn statement(&mut self, block: Block) -> Parsed<()> {
        let exit = if self.reader.eat("ret") {
            Exit::Return(self.operands()?)
        } else if self.reader.eat("jump") {
            Exit::Jump(self.edge()?)
        } else if self.reader.eat("branch") {
            Exit::Branch(self.operand()?, [self.edge()?, self.edge()?])
        } else if self.reader.eat("unreachable") {
            Exit::Unreachable
        } else {
            return self.instruction(block);
        };
        self.function.blocks[block].exit_span = self.span()?;
        (self.function.blocks[block].exit, self.open) = (exit, None);
        Ok(())
    }

    /// `name = operation.type[details] operands @span`
    fn instruction(&mut self, block: Block) -> Parsed<()> {
        let mut result = None;
        if self.reader.peek_second() == "=" {
            result = Some(self.reader.word("a name")?);
            self.reader.advance();
        }
        let head = self.reader.word("an instruction or the block's exit")?;
        let (name, ty) = head.split_once('.').unwrap_or((head, "void"));
        let ty = type_named(ty).ok_or_else(|| self.reader.error(format!("'{ty}' is no type")))?;
        let op = match name {
            "permute" => Op::Wide(WideOp::Permute(self.function.table(Vec::read(&mut self.reader)?))),
            _ => read_op(name, &mut self.reader)?,
        };
        let (args, span) = (self.operands()?, self.span()?);
        let value = self.function.create(op, ty, &args, span);
        self.function.blocks[block].insts.push(value);
        result.map_or(Ok(()), |name| self.define(name, value))
    }

    fn define(&mut self, name: &'a str, value: Value) -> Parsed<()> {
        match self.values.insert(name, value) {
            Some(_) => Err(self.reader.error(format!("'{name}' is defined twice"))),
            None => Ok(()),
        }
    }

    fn span(&mut self) -> Parsed<Span> {
        if self.reader.eat("@") { Span::read(&mut self.reader) } else { Ok(Span::default()) }
    }

    fn block(&mut self) -> Parsed<Block> {
        let name = self.reader.word("a block")?;
        Ok(*self.blocks.entry(name).or_insert_with(|| {
            let block = self.function.new_block();
            self.awaited.insert(block, self.reader.error(format!("'{name}' is not defined")));
            block
        }))
    }

    fn edge(&mut self) -> Parsed<Edge> {
        let mut edge = Edge::from(self.block()?);
        if self.reader.eat("(") {
            edge.args = self.operands()?;
            self.reader.expect(")")?;
        }
        self.reader.eat(",");
        Ok(edge)
    }

    fn operands(&mut self) -> Parsed<Values> {
        let mut values = Values::new();
        while !self.reader.is_at_line_end() && !matches!(self.reader.peek(), ")" | "@") {
            values.push(self.operand()?);
        }
        Ok(values)
    }

    fn operand(&mut self) -> Parsed<Value> {
        if let Some(&value) = self.values.get(self.reader.peek()) {
            self.reader.advance();
            self.reader.eat(",");
            return Ok(value);
        }
        let (op, ty) = match self.address_or_input()? {
            Some(op) if self.reader.eat(":") => (op, Type::read(&mut self.reader)?),
            Some(op) => (op, Type::PTR),
            None => self.constant()?,
        };
        Ok(self.function.floating(op, ty))
    }

    fn address_or_input(&mut self) -> Parsed<Option<Op>> {
        let mut ahead = self.reader;
        let op = if let Ok(slot) = Slot::read(&mut ahead) {
            self.function.slots.get(slot).ok_or_else(|| self.reader.error(format!("'{slot}' is not declared")))?;
            Op::SlotAddr(slot)
        } else if let Ok(global) = GlobalId::read(&mut ahead) {
            Op::GlobalAddr(global)
        } else if let Ok(input) = Input::read(&mut ahead) {
            Op::Input(input)
        } else {
            return Ok(None);
        };
        self.reader = ahead;
        Ok(Some(op))
    }

    /// `number:type`, `[numbers]:type` or `undef:type`
    fn constant(&mut self) -> Parsed<(Op, Type)> {
        let reader = &mut self.reader;
        let is_table = reader.peek() == "[";
        let words: Vec<String> = if is_table { Vec::read(reader)? } else { vec![reader.word("an operand")?.into()] };
        if !reader.eat(":") {
            return Err(reader.error(format!("'{}' is neither a value from above nor has a type", words.join(", "))));
        }
        let ty = Type::read(reader)?;
        let bits = |word: &String| constant::read(ty, word).ok_or_else(|| reader.error(format!("'{word}' is no {ty}")));
        let op = match &words[..] {
            [word] if !is_table && word == "undef" => Op::Undef,
            [word] if !is_table => Op::Const(bits(word)?),
            _ => Op::Wide(WideOp::Table(self.function.table(words.iter().map(bits).collect::<Parsed<_>>()?))),
        };
        Ok((op, ty))
    }
}

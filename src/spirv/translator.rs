//! The walk over a module, and what each id stands for.

use std::rc::Rc;

use ::spirv::{AddressingModel, BuiltIn, MemoryModel, Op};
use rustc_hash::{FxHashMap, FxHashSet};

use super::annotations::Annotations;
use super::binary::{Binary, Id, Instruction};
use super::block::BlockLayout;
use super::constants::Constant;
use super::debug::{DebugInfo, DebugSet};
use super::function::FunctionState;
use super::import::Imports;
use super::local_initializer::LocalInitializer;
use super::shortfall::Shortfall;
use super::types::{Type, TypeData};
use super::{Options, Result};
use crate::builtins::Dialect;
use crate::ir::{self, Builder, Emit, FuncId, Linkage, Sharing, Value, Values};

/// What an id outside any function stands for.
#[derive(Clone)]
pub enum Entity {
    Type(Type),
    /// Also the address of a variable.
    Constant(Type, Rc<Constant>),
    /// A pointer to something that a work-item can ask.
    BuiltIn(Type, BuiltIn),
    Function(FuncId, Type),
    String(Rc<str>),
    /// `OpenCL.std`
    Library,
    /// An instruction set that says nothing about what a program does.
    Commentary,
}

/// A value in a function. An aggregate's one part points to bytes that stay as they are while the value is in use.
#[derive(Clone)]
pub struct Operand {
    pub ty: Type,
    pub parts: Values,
}

pub struct Translator<'t> {
    pub options: Options,
    pub specialisations: &'t [(u32, u64)],
    pub annotations: Annotations,
    pub entities: FxHashMap<Id, Entity>,
    pub module: ir::Module,
    /// The constant aggregates that have been given a place in memory.
    pub tables: FxHashMap<Id, ir::GlobalId>,
    /// The index of the kernel for each function that is enqueued, with the layout of its block.
    pub children: FxHashMap<(Id, BlockLayout), usize>,
    pub local_initializers: Vec<LocalInitializer>,
    pub initializer_parts: u64,
    pub initialized_bytes: usize,
    pub has_narrow_integers: bool,
    pub is_from_llvm_back_end: bool,
    pub shortfall: Shortfall,
    pub imports: Imports,
    pub debug: DebugInfo<'t>,
    /// The function that is being written.
    pub b: Builder,
    pub body: FunctionState,
}

impl<'t> Translator<'t> {
    pub fn new(specialisations: &'t [(u32, u64)], options: Options) -> Translator<'t> {
        Translator {
            options,
            specialisations,
            annotations: Annotations::default(),
            entities: FxHashMap::default(),
            module: ir::Module::default(),
            tables: FxHashMap::default(),
            children: FxHashMap::default(),
            local_initializers: Vec::new(),
            initializer_parts: 0,
            initialized_bytes: 0,
            has_narrow_integers: false,
            is_from_llvm_back_end: false,
            shortfall: Shortfall::default(),
            imports: Imports::default(),
            debug: DebugInfo::default(),
            b: Builder::new(ir::Function::new("", &[], &[])),
            body: FunctionState::default(),
        }
    }

    pub fn translate(mut self, binary: &'t Binary) -> Result<ir::Module> {
        let instructions: Vec<Instruction> = binary.instructions().collect();
        let first_function = instructions.iter().position(|instruction| instruction.op == Op::Function);
        let (head, mut rest) = instructions.split_at(first_function.unwrap_or(instructions.len()));
        if !head.iter().any(|instruction| instruction.op == Op::MemoryModel) {
            return Err("the SPIR-V module has no OpMemoryModel".into());
        }
        self.is_from_llvm_back_end = binary.is_from_llvm_back_end();
        self.index_debug_info(&instructions);
        head.iter().try_for_each(|instruction| self.declare(instruction))?;

        // A function may call one that comes later, so all are declared first.
        let mut functions = FxHashMap::default();
        let mut order = Vec::new();
        while let Some(first) = rest.first() {
            let end = rest.iter().position(|instruction| first.op != Op::Function || instruction.op == Op::FunctionEnd);
            let (item, after) = rest.split_at(end.ok_or("the SPIR-V module ends inside a function")? + 1);
            rest = after;
            if first.op != Op::Function {
                self.declare(first)?;
                continue;
            }
            match first.read(|instruction| self.declare_function(instruction)) {
                Ok(id) => {
                    order.push(id);
                    functions.insert(id, item);
                }
                Err(fault) => self.abandon_declaration(first, fault)?,
            }
        }
        order.iter().try_for_each(|&id| self.define_function(id, functions[&id]))?;
        self.finish_description();
        self.add_kernels(head, &functions)?;
        self.keep_link_once_functions();
        self.initialize_local_memory()?;
        Ok(self.module)
    }

    /// `LinkOnceODR` is what `inline` becomes. It allows a merge with an equivalent function, and one of the same
    /// name need not be that. Variables are merged, since they are shared, and so are kernels, which the host names.
    fn keep_link_once_functions(&mut self) {
        let kernels: FxHashSet<_> = self.module.kernels.iter().map(|kernel| kernel.function).collect();
        for (id, function) in &mut self.module.functions {
            if function.linkage == Linkage::Weak && !kernels.contains(&id) {
                function.linkage = Linkage::Internal;
                self.module.sharing.insert(id, Sharing::Offered);
            }
        }
    }

    fn declare(&mut self, instruction: &Instruction) -> Result<()> {
        let outcome = instruction.read(|instruction| self.declaration(instruction));
        outcome.or_else(|fault| self.abandon_declaration(instruction, fault))
    }

    /// An instruction outside any function.
    fn declaration(&mut self, instruction: &mut Instruction) -> Result<()> {
        match instruction.op {
            Op::Capability | Op::Extension => self.requirement(instruction),
            Op::ExtInstImport => match (instruction.word()?, instruction.string()?.as_str()) {
                (id, "OpenCL.std") => self.define(id, Entity::Library),
                (id, name) if DebugSet::named(name).is_some() || name.starts_with("NonSemantic.") => {
                    self.define(id, Entity::Commentary)
                }
                (_, name) => {
                    self.shortfall.add(format!("the instruction set {name:?}"));
                    Err("it is not supported".into())
                }
            },
            Op::MemoryModel => {
                match (instruction.choice(AddressingModel::from_u32)?, instruction.choice(MemoryModel::from_u32)?) {
                    (AddressingModel::Physical64, MemoryModel::OpenCL) => Ok(()),
                    (addressing, memory) => {
                        Err(format!("the device takes Physical64 OpenCL, and not {addressing:?} {memory:?}"))
                    }
                }
            }
            Op::String => self.define(instruction.word()?, Entity::String(instruction.string()?.into())),
            Op::Source => self.source(instruction),
            Op::Line | Op::NoLine => self.line(instruction),
            Op::DecorateId if self.options.is_legacy => Ok(()),
            _ if instruction.is_annotation() => {
                if instruction.op == Op::GroupDecorate {
                    self.shortfall.spread(instruction.operands);
                }
                self.annotations.add(instruction, !self.shortfall.is_empty())
            }
            Op::TypeVoid
            | Op::TypeBool
            | Op::TypeInt
            | Op::TypeFloat
            | Op::TypeVector
            | Op::TypeImage
            | Op::TypeSampler
            | Op::TypeSampledImage
            | Op::TypeArray
            | Op::TypeStruct
            | Op::TypeOpaque
            | Op::TypePointer
            | Op::TypeFunction
            | Op::TypeEvent
            | Op::TypePipe
            | Op::TypeQueue
            | Op::TypeReserveId
            | Op::TypeDeviceEvent
            | Op::TypeForwardPointer => self.declare_type(instruction),
            Op::Variable => self.declare_variable(instruction),
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR if self.is_commentary(instruction) => Ok(()),
            Op::EntryPoint
            | Op::ExecutionMode
            | Op::ExecutionModeId
            | Op::Nop
            | Op::SourceContinued
            | Op::SourceExtension
            | Op::MemberName
            | Op::ModuleProcessed
            | Op::DecorationGroup
            | Op::MemberDecorateString
            | Op::GroupMemberDecorate
            | Op::AliasDomainDeclINTEL
            | Op::AliasScopeDeclINTEL
            | Op::AliasScopeListDeclINTEL => Ok(()),
            _ => self.declare_constant(instruction),
        }
    }

    pub fn is_commentary(&self, extended: &Instruction) -> bool {
        matches!(extended.operands.get(2).and_then(|set| self.entities.get(set)), Some(Entity::Commentary))
    }

    pub fn define(&mut self, id: Id, entity: Entity) -> Result<()> {
        self.shortfall.check(id)?;
        self.entities.insert(id, entity).map_or(Ok(()), |_| Err(format!("%{id} is defined twice")))
    }

    /// Why an id is not `what` it should be.
    pub fn missing(&self, id: Id, what: &str) -> String {
        self.shortfall.check(id).err().unwrap_or_else(|| format!("%{id} is not {what}"))
    }

    /// Whether a profile has taken an extension or a feature of OpenCL C away.
    pub fn lacks(&self, name: &str) -> bool {
        self.options.absent.contains(&name)
    }

    pub fn dialect(&self) -> Dialect {
        Dialect { unsafe_math: self.options.unsafe_math, ..Dialect::default() }
    }

    pub fn value(&mut self, id: Id) -> Result<Operand> {
        let value = self.stored_value(id)?;
        if value.ty.narrow_bits.is_some() { self.read_narrow(value) } else { Ok(value) }
    }

    fn stored_value(&mut self, id: Id) -> Result<Operand> {
        if let Some(value) = self.body.values.get(&id) {
            return Ok(value.clone());
        }
        match self.entities.get(&id).cloned() {
            Some(Entity::Constant(ty, constant)) => Ok(Operand { parts: self.materialize(id, &ty, &constant)?, ty }),
            Some(Entity::BuiltIn(ty, built_in)) => Ok(Operand { parts: self.built_in_in_memory(&ty, built_in)?, ty }),
            _ => Err(self.missing(id, "a value that is defined before this use")),
        }
    }

    /// The next operand.
    pub fn operand(&mut self, instruction: &mut Instruction) -> Result<Operand> {
        self.value(instruction.word()?)
    }

    /// The parts of a value that must have this type.
    pub fn value_of(&mut self, ty: &TypeData, id: Id) -> Result<Values> {
        let value = self.value(id)?;
        if value.ty.matches(ty) { Ok(value.parts) } else { Err(format!("%{id} should have the type %{}", ty.id)) }
    }

    /// The parts of the next operand, which are `count` values of a type that `fits`.
    pub fn lanes(
        &mut self,
        instruction: &mut Instruction,
        count: usize,
        fits: impl Fn(ir::Type) -> bool,
    ) -> Result<Values> {
        let id = instruction.word()?;
        let value = self.value(id)?;
        if fits(value.ty.lane()?) && value.parts.len() == count {
            Ok(value.parts)
        } else {
            Err(format!("%{id} has the wrong type"))
        }
    }

    /// The next operand, which is an integer of any size, as an `I64`.
    pub fn index(&mut self, instruction: &mut Instruction, signed: bool) -> Result<Value> {
        let value = self.lanes(instruction, 1, ir::Type::is_int)?[0];
        Ok(match self.b.function.as_const(value) {
            Some(bits) => {
                self.b.constant(ir::Type::I64, if signed { self.b.ty(value).signed(bits) as u64 } else { bits })
            }
            None => self.b.resize(value, ir::Type::I64, signed),
        })
    }
}

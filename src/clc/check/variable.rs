//! Declarations of variables and of type names.

use super::leniency::ConstantUse;
use super::types::Declared;
use super::{NameBinding, TypeChecker};
use crate::clc::dialect::Form;
use crate::clc::extensions::AttributeKind;
use crate::clc::limits;
use crate::clc::symbols::{Keyword, NamedType, Word};
use crate::clc::syntax::{self, BaseType, Declaration, Name, Tagged};
use crate::clc::token::Loc;
use crate::clc::tree::{Data, Global, GlobalId, Initializer, Kind, Local, LocalId, Node, Stmt};
use crate::clc::types::{Array, Qualified, Type, space_name};
use crate::ir::{Linkage, Space};

impl<'a> TypeChecker<'a, '_> {
    pub(super) fn declaration(&mut self, &Declaration { specifiers, declarators }: &'a Declaration<'a>) {
        if let (BaseType::Record(tagged @ &Tagged { tag: Some(tag), members: None, .. }), []) =
            (specifiers.base, declarators)
            && self.tags.get_innermost(tag.symbol).is_none()
        {
            // `struct s;` declares a new type even if an outer scope has one of that name.
            self.declare_record(tagged);
            return;
        }
        if let (BaseType::Inferred, None, [(declarator, Some(syntax::Initializer::Expr(value)))]) =
            (specifiers.base, specifiers.storage, declarators)
            && let (Some(name), [], None | Some(Space::Private)) =
                (declarator.name, declarator.derivations, specifiers.qualifiers.space)
            && self.names.depth() > 0
        {
            let value = self.rvalue(value);
            let ty = Qualified { qualifiers: specifiers.qualifiers, ..self.object_type(value.ty, name.at).into() };
            let (local, declaration) = self.variable_holding(self.text(name.symbol), ty, value, name.at);
            self.define(name, NameBinding::Local(local));
            return self.context.statements.push(declaration);
        }
        let base = self.base_type(&specifiers);
        for (declarator, initializer) in declarators {
            let Some(name) = declarator.name else { continue };
            let declared = self.derive(&base, declarator);
            match (specifiers.storage, declared.ty.ty) {
                (Some(Keyword::Typedef), _) => self.type_definition(name, &declared),
                (_, Type::Function(signature)) => drop(self.declare_function(name, signature, &declared, false)),
                (_, Type::Block(_)) => {
                    self.block_variable(name, &declared, initializer.as_ref());
                    continue;
                }
                _ => {
                    self.variable(name, &declared, initializer.as_ref());
                    continue;
                }
            }
            if let Some(initializer) = initializer {
                self.log.error(initializer.at(), "only a variable can have an initialiser");
            }
        }
    }

    fn type_definition(&mut self, name: Name, declared: &Declared<'a>) {
        let mut ty = Qualified { alignment: declared.requests.alignment.or(declared.ty.alignment), ..declared.ty };
        // Headers that are shared with a host say `typedef unsigned long long ulong`, and mean 64 bits.
        if let (Type::Int128(wide), Word::Type(NamedType::Number(number))) = (ty.ty, self.symbols.word(name.symbol))
            && Type::Number(number) == Type::scalar(wide.narrowed())
        {
            self.log
                .warning(name.at, format!("'{}' keeps its 64 bits, though '{wide}' has 128", self.text(name.symbol)));
            self.log.meet(name.at, Form::RedefinedBuiltinType);
            ty.ty = Type::Number(number);
        }
        if let Type::Record(record) = ty.ty {
            record.name.get_or_init(|| self.text(name.symbol));
        }
        self.define(name, NameBinding::Type(self.arena.alloc(ty)));
    }

    fn variable(&mut self, name: Name, declared: &Declared<'a>, initializer: Option<&syntax::Initializer<'a>>) {
        if declared.specifiers.is_kernel || declared.specifiers.is_inline {
            self.log.error(name.at, "only a function can be 'kernel' or 'inline'");
        }
        let mut ty = declared.ty;
        ty.alignment = declared.requests.alignment.map(|asked| asked.max(ty.ty.align())).or(ty.alignment);
        let is_lasting = self.names.depth() == 0 || declared.specifiers.storage.is_some();
        // Macros declare their temporaries with `__typeof__(*pointer)`, wherever that points.
        if declared.borrows_space
            && (ty.space() == Space::Constant && !is_lasting
                || self.misplaced(ty, is_lasting, initializer.is_some()).is_some())
        {
            self.log.meet(name.at, Form::BorrowedSpace);
            ty.qualifiers.space = None;
        }
        let space = ty.qualifiers.space.unwrap_or(match ty.ty {
            _ if !is_lasting => Space::Private,
            Type::Sampler => Space::Constant,
            _ if ty.qualifiers.is_const && !self.is_modern() => Space::Constant,
            _ => Space::Global,
        });
        let is_implied = ty.qualifiers.space.replace(space).is_none();
        self.review_half_object(ty.ty, name.at);
        if let Some(fault) = self.misplaced(ty, is_lasting, initializer.is_some()) {
            ty.ty = self.reject(name.at, &[ty.ty], fault).ty;
        } else if space == Space::Constant
            && let Some(form) = self.form_of_constant(ty, declared.specifiers.storage, is_implied)
        {
            self.log.meet(name.at, form);
        }
        if space == Space::Private {
            let local = self.new_local(self.text(name.symbol), ty, name.at);
            self.define(name, NameBinding::Local(local));
            let initializer = self.initialize_local(local, initializer);
            let is_computed = ty.ty == Type::Sampler && self.program.locals[local].value.is_none();
            self.log.meet_if(is_computed, name.at, Form::ComputedSampler);
            self.context.statements.push(Stmt::Declare(local, initializer));
            self.open_scope_of(local);
        } else {
            self.global_variable(name, ty, declared, initializer);
        }
    }

    /// The leniency by which a variable is `constant` where it is, if it needs one.
    fn form_of_constant(&self, ty: Qualified<'a>, storage: Option<Keyword>, is_implied: bool) -> Option<Form> {
        let depth = self.names.depth();
        match storage {
            Some(Keyword::Static) if depth > 0 && !self.is_modern() => Some(Form::StaticInFunction),
            None if depth > 1 || depth == 1 && !self.context.is_kernel => Some(Form::InnerConstant),
            _ if ty.ty == Type::Sampler => (is_implied && !ty.qualifiers.is_const).then_some(Form::VariableSampler),
            _ => is_implied.then_some(Form::ImplicitConstant),
        }
    }

    /// Why a variable cannot be declared where it is (OpenCL C 6.7).
    fn misplaced(&self, ty: Qualified<'a>, is_lasting: bool, is_initialized: bool) -> Option<String> {
        let space = space_name(ty.space());
        Some(match (ty.ty, ty.space()) {
            (Type::Image(..), _) => "an image can only be a parameter".into(),
            (Type::Pipe(..), _) => "a pipe can only be a parameter".into(),
            (Type::Event, Space::Global | Space::Constant | Space::Local)
            | (Type::Sampler, Space::Global | Space::Local) => {
                format!("'{}' cannot be in the {space} address space", ty.ty)
            }
            (_, Space::Generic) => "only what a pointer points to can be generic".into(),
            (_, Space::Private | Space::Local) if is_lasting => {
                format!("a variable that outlives a kernel cannot be {space}")
            }
            (_, Space::Global) if !is_lasting => "a global variable in a function must be 'static' or 'extern'".into(),
            (_, Space::Global) if !self.is_modern() => {
                "a variable that outlives a kernel must be 'constant', unless the build has -cl-std=CL2.0 or later"
                    .into()
            }
            (_, Space::Local) if !self.context.is_kernel || self.names.depth() > 1 => {
                "a local variable must be declared in the outermost block of a kernel".into()
            }
            (_, Space::Local) if is_initialized => "a local variable cannot have an initialiser".into(),
            _ => return None,
        })
    }

    pub(super) fn new_local(&mut self, name: &'a str, ty: Qualified<'a>, at: Loc) -> LocalId {
        self.program.locals.push(Local {
            name,
            at,
            ty,
            owner: self.context.function,
            is_addressed: false,
            is_written: false,
            is_scoped: false,
            value: None,
        })
    }

    /// A new variable and its declaration. The value has its type.
    pub(super) fn variable_holding(
        &mut self,
        name: &'a str,
        ty: Qualified<'a>,
        value: Node<'a>,
        at: Loc,
    ) -> (LocalId, Stmt<'a>) {
        let local = self.new_local(name, ty, at);
        self.program.locals[local].value = value.constant().filter(|_| ty.qualifiers.is_const);
        let initializer = Initializer { parts: self.arena.alloc([(0, value)]), has_gaps: false };
        (local, Stmt::Declare(local, Some(initializer)))
    }

    /// Evaluates each value once and in order, however often `result` uses it.
    pub(super) fn sharing<const N: usize>(
        &mut self,
        values: [Node<'a>; N],
        result: impl FnOnce(&mut Self, [Node<'a>; N]) -> Node<'a>,
    ) -> Node<'a> {
        let mut declarations = Vec::new();
        let values = values.map(|value| {
            if value.constant().is_some() || value.ty.representation().is_none() {
                return value;
            }
            let (local, declaration) = self.variable_holding("temporary", value.ty.into(), value, value.at);
            declarations.push(declaration);
            self.node(Kind::Load(self.place(Kind::Local(local), value.ty.into(), value.at)), value.ty, value.at)
        });
        let result = result(self, values);
        if declarations.is_empty() {
            return result;
        }
        self.node(Kind::Statements(self.arena.alloc_slice_copy(&declarations), result), result.ty, result.at)
    }

    pub(super) fn initialize_local(
        &mut self,
        local: LocalId,
        initializer: Option<&syntax::Initializer<'a>>,
    ) -> Option<Initializer<'a>> {
        let Local { mut ty, at, .. } = self.program.locals[local];
        let initializer = initializer.map(|initializer| self.initializer(&mut ty.ty, initializer));
        ty.ty = self.object_type(ty.ty, at);
        let local = &mut self.program.locals[local];
        local.ty = ty;
        if let Some(Initializer { parts: [(_, value)], .. }) = initializer
            && (ty.qualifiers.is_const || ty.ty == Type::Sampler)
            && value.ty == ty.ty
        {
            local.value = value.constant();
        }
        initializer
    }

    /// The type, if an object can have it.
    pub(super) fn object_type(&mut self, ty: Type<'a>, at: Loc) -> Type<'a> {
        match ty.size() {
            None => self.error(at, format!("an object cannot have the incomplete type '{ty}'")).ty,
            Some(size) if size > limits::OBJECT_BYTES => {
                self.error(
                    at,
                    format!("an object of {size} bytes is beyond the limit of {} GiB", limits::OBJECT_BYTES >> 30),
                )
                .ty
            }
            Some(_) => ty,
        }
    }

    pub(super) fn new_global(&mut self, name: &'a str, ty: Qualified<'a>, at: Loc) -> GlobalId {
        self.program.globals.push(Global { name, at, ty, linkage: Linkage::Internal, is_defined: false, data: None })
    }

    fn global_variable(
        &mut self,
        name: Name,
        ty: Qualified<'a>,
        declared: &Declared<'a>,
        initializer: Option<&syntax::Initializer<'a>>,
    ) {
        let storage = declared.specifiers.storage;
        let is_extern = storage == Some(Keyword::Extern);
        let has_linkage = is_extern || self.names.depth() == 0;
        let id = has_linkage.then(|| self.redeclared_variable(name, ty)).flatten().unwrap_or_else(|| {
            let id = self.new_global(self.text(name.symbol), ty, name.at);
            if has_linkage {
                self.linked.insert(name.symbol, NameBinding::Global(id));
                self.program.globals[id].linkage = match storage {
                    Some(Keyword::Static) => Linkage::Internal,
                    _ if declared.requests.has(AttributeKind::Weak) => Linkage::Weak,
                    _ => Linkage::Export,
                };
            }
            id
        });
        self.define(name, NameBinding::Global(id));
        if initializer.is_some() && self.program.globals[id].data.is_some() {
            let message = format!("'{}' is already defined", self.text(name.symbol));
            self.log.conflict(name.at, message, self.program.globals[id].at);
        } else if initializer.is_some() || !is_extern {
            self.define_global(id, initializer);
        }
    }

    /// The variable that an earlier declaration of this name made, completed by what this one says.
    fn redeclared_variable(&mut self, name: Name, new: Qualified<'a>) -> Option<GlobalId> {
        let NameBinding::Global(id) = *self.linked.get(&name.symbol)? else { return None };
        let old = &mut self.program.globals[id];
        match (old.ty.ty, new.ty) {
            (Type::Error, _) | (_, Type::Error) => {}
            (Type::Array(a), Type::Array(b))
                if a.element == b.element
                    && (a.length.is_none() || b.length.is_none())
                    && old.ty.space() == new.space() =>
            {
                old.ty.ty = if a.length.is_none() { new.ty } else { old.ty.ty };
            }
            _ if old.ty.ty == new.ty && old.ty.space() == new.space() => {}
            _ => self.log.conflict(name.at, format!("'{}' was declared with another type", old.name), old.at),
        }
        old.ty.alignment = old.ty.alignment.max(new.alignment);
        Some(id)
    }

    pub(super) fn define_global(&mut self, id: GlobalId, initializer: Option<&syntax::Initializer<'a>>) {
        let Global { mut ty, at, .. } = self.program.globals[id];
        let initializer = self.using_as(Some(ConstantUse::Initializer), |this| {
            initializer.map(|initializer| this.initializer(&mut ty.ty, initializer))
        });
        if initializer.is_none() && ty.space() == Space::Constant && self.program.globals[id].data.is_none() {
            self.reject(at, &[ty.ty], "a constant variable needs an initialiser".into());
        }
        ty.ty = self.object_type(ty.ty, at);
        if let Some(initializer) = initializer.filter(|_| !ty.ty.is_error()) {
            let mut data = Data::default();
            if let Err(value) = self.program.serialize(&initializer, 0, &mut data) {
                self.log.error(value.at, "a variable that is not private can be initialised with constants only");
            }
            self.program.globals[id].data = Some(data);
        }
        let global = &mut self.program.globals[id];
        (global.ty, global.is_defined) = (ty, true);
    }

    /// A string literal's array.
    pub(super) fn string_global(&mut self, bytes: &[u8], at: Loc) -> GlobalId {
        let element = Type::scalar(crate::builtins::Element::Char).into();
        let mut ty =
            Qualified::from(Type::Array(self.arena.alloc(Array { element, length: Some(bytes.len() as u64) })));
        ty.qualifiers.space = Some(Space::Constant);
        let id = self.new_global("string literal", ty, at);
        let global = &mut self.program.globals[id];
        (global.is_defined, global.data) = (true, Some(Data { bytes: bytes.to_vec(), ..Data::default() }));
        id
    }
}

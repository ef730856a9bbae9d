//! `assert` in SYCL. One that fails prints its text, and stops its kernel by a fault whose address says why.

use smallvec::smallvec;

use super::Result;
use super::binary::Id;
use super::translator::Translator;
use crate::builtins::{Element, Number, Pointee, Ty};
use crate::ir::{self, Access, Emit, FAILED_ASSERTION_ADDRESS, Linkage, Space};

/// As `sycl_ext_oneapi_assert` has it.
const FORMAT: &str = "%s:%d: %s: global id: [%lu,%lu,%lu], local id: [%lu,%lu,%lu] Assertion `%s` failed.\n";

impl Translator<'_> {
    /// The arguments are the condition's text, the file, the line, the function, and the global and the local id.
    pub(super) fn fail_assertion(&mut self, arguments: &[Id]) -> Result<()> {
        let mut arguments = self.arguments(arguments, false)?;
        if !matches!(
            arguments[..],
            [(Ty::Pointer { .. }, _), (Ty::Pointer { .. }, _), _, (Ty::Pointer { .. }, _), _, _, _, _, _, _]
        ) {
            return Err("it does not have the arguments of a failed assertion".into());
        }
        self.b.mark_cold();
        let format = self.module.globals.push(ir::Global {
            name: String::new(),
            linkage: Linkage::Internal,
            space: Space::Constant,
            size: FORMAT.len() as u64 + 1,
            align: 1,
            bytes: FORMAT.into(),
            relocations: Vec::new(),
            span: self.b.span,
        });
        let to = Pointee::Number(Number { element: Element::Char, width: 1 });
        arguments.rotate_left(1);
        arguments
            .insert(0, (Ty::Pointer { to, space: Space::Constant, is_const: true }, smallvec![self.b.global(format)]));
        self.call("printf", &arguments)?;
        let (pointer, zero) =
            (self.b.constant(ir::Type::PTR, FAILED_ASSERTION_ADDRESS as u64), self.b.constant(ir::Type::I8, 0));
        self.b.store(pointer, zero, Access { volatile: true, ..Access::new(Space::Global) });
        Ok(())
    }
}

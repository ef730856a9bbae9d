//! Builtins that a translator has no instruction for, and leaves as imports under their mangled names.

use super::translator::Translator;
use crate::builtins::{self, Element, Number, Ty};
use crate::ir::{Builder, FuncId, Inlining, Linkage, Sharing, Values};

/// How the Itanium C++ ABI writes each scalar type.
const ELEMENTS: [(&str, Element); 12] = [
    ("a", Element::Char),
    ("c", Element::Char),
    ("h", Element::UChar),
    ("s", Element::Short),
    ("t", Element::UShort),
    ("i", Element::Int),
    ("j", Element::UInt),
    ("l", Element::Long),
    ("m", Element::ULong),
    ("Dh", Element::Half),
    ("f", Element::Float),
    ("d", Element::Double),
];

/// The name and the parameters of a function that takes only scalars and vectors.
fn demangle(mangled: &str) -> Option<(&str, Vec<Number>)> {
    let rest = mangled.strip_prefix("_Z")?;
    let (length, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
    let (name, mut rest) = rest.split_at_checked(length.parse().ok()?)?;
    let (mut parameters, mut vectors) = (Vec::new(), Vec::new());
    while !matches!(rest, "" | "v") {
        // A vector type is spelt once, and is `S_`, `S0_` and so on after that.
        let parameter = if let Some(reference) = rest.strip_prefix('S') {
            let (index, after) = reference.split_once('_')?;
            rest = after;
            *vectors.get(if index.is_empty() { 0 } else { usize::from(index.parse::<u8>().ok()?) + 1 })?
        } else if let Some(vector) = rest.strip_prefix("Dv") {
            let (width, after) = vector.split_once('_')?;
            rest = after;
            vectors.push(Number { width: width.parse().ok()?, element: element(&mut rest)? });
            *vectors.last()?
        } else {
            Number { element: element(&mut rest)?, width: 1 }
        };
        parameters.push(parameter);
    }
    Some((name, parameters))
}

fn element(rest: &mut &str) -> Option<Element> {
    let (after, element) = ELEMENTS.iter().find_map(|&(code, element)| Some((rest.strip_prefix(code)?, element)))?;
    *rest = after;
    Some(element)
}

impl Translator<'_> {
    /// Defines an import that has the name and the type of one of the device's builtins. Another module may still give
    /// its own.
    pub(super) fn supply_builtin(&mut self, id: FuncId) {
        let import = self.module.functions[id].clone();
        let Some((name, numbers)) = demangle(&import.name) else { return };
        let types: Vec<Ty> = numbers.iter().copied().map(Ty::Number).collect();
        let Ok(overload) = builtins::resolve(name, &types, self.dialect()) else { return };
        let parts = |number: Number| std::iter::repeat_n(number.element.ir(), number.width.into());
        let result = if let Ty::Number(number) = overload.result { Some(number) } else { None };
        let fits = overload.params == types
            && numbers.iter().copied().flat_map(parts).eq(import.param_types())
            && result.into_iter().flat_map(parts).eq(import.results.iter().copied());
        if !fits || builtins::needs_of_call(name, types.len()).any(|needed| self.options.absent.contains(&needed)) {
            return;
        }
        let mut incoming = import.params().iter().copied();
        let arguments: Vec<Values> =
            numbers.iter().map(|number| incoming.by_ref().take(number.width.into()).collect()).collect();
        let mut b = Builder::new(import);
        (b.function.linkage, b.function.inlining) = (Linkage::Internal, Inlining::Always);
        let results = overload.emit(&mut self.module, &mut b, &arguments);
        b.ret(&results);
        self.module.functions[id] = b.finish();
        self.module.sharing.insert(id, Sharing::Fallback);
    }
}

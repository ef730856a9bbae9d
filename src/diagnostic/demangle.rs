//! The names of C++ as their authors have written them.

use std::fmt;

use cpp_demangle::{DemangleOptions, Symbol};

/// Substitutions let a short symbol stand for a text of any length, and templates make use of that.
const MOST_BYTES: usize = 400;

struct Bounded(String);

impl fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > MOST_BYTES { Err(fmt::Error) } else { Ok(()) }
    }
}

/// Without the parameters of a function. `None` if the name is not mangled.
pub fn demangled(name: &str) -> Option<String> {
    let symbol = name.starts_with("_Z").then(|| Symbol::new(name.as_bytes()).ok())??;
    let mut text = Bounded(String::new());
    let outcome = symbol.structured_demangle(&mut text, &DemangleOptions::new().no_params().no_return_type());
    if text.0.len() > MOST_BYTES {
        text.0.truncate(text.0.floor_char_boundary(MOST_BYTES));
        text.0.push_str("...");
    } else {
        outcome.ok()?;
    }
    // DPC++ names a kernel after a type, and keeps all of SYCL in an inline namespace.
    Some(text.0.trim_start_matches("typeinfo name for ").replace("sycl::_V1::", "sycl::"))
}

/// Replaces the mangled names that stand in single quotes.
pub fn demangle_quoted(text: &mut String) {
    if text.contains("'_Z") {
        *text =
            Vec::from_iter(text.split('\'').map(|piece| demangled(piece).unwrap_or_else(|| piece.into()))).join("'");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_lose_their_mangling_and_nothing_else() {
        let mut text = "in '_ZN5shapeIfE4areaEi' of '_ZTSN4sycl3_V16detail4FillE', not '_Zebra' or 'x'".to_owned();
        demangle_quoted(&mut text);
        assert_eq!(text, "in 'shape<float>::area' of 'sycl::detail::Fill', not '_Zebra' or 'x'");
    }

    #[test]
    fn a_name_that_doubles_at_each_step_is_cut() {
        let steps: String =
            "0123456789ABCDEFGHIJKLMNOPQRSTUVWXY".chars().map(|at| format!("S_IS{at}_S{at}_E")).collect();
        let name = demangled(&format!("_ZTS1aIS_IiiE{steps}E")).unwrap();
        assert!(
            name.starts_with("a<a<int, int>, a<a<int, int>, ") && name.ends_with("...") && name.len() < 2 * MOST_BYTES
        );
    }
}

//! The only ways in which text and numbers get into the page.

use std::fmt::{self, Display};

use cranecl::diagnostic::printable;

/// A program's text, between tags or in a quoted attribute.
pub struct Text<'a>(pub &'a str);

impl Display for Text<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        // These would show the characters of a line in another order than the compiler reads them.
        let reorders = |character| matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        formatter.write_str(&html_escape::encode_quoted_attribute(&printable(self.0).replace(reorders, "\u{fffd}")))
    }
}

/// With at most four digits, and exactly in its tooltip.
pub struct Count(pub u64);

impl Display for Count {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        if self.0 < 10_000 {
            return write!(formatter, "{}", self.0);
        }
        let thousands = self.0.ilog10() / 3;
        let (scaled, prefix) = (self.0 as f64 / 1e3_f64.powi(thousands as i32), b" kMGTPE"[thousands as usize] as char);
        write!(formatter, "<span title=\"{}\">{scaled:.*}{prefix}</span>", self.0, usize::from(scaled < 100.0))
    }
}

/// Rounded down, so that 100% means all.
pub fn percent(part: u64, whole: u64) -> u128 {
    100 * u128::from(part) / u128::from(whole.max(1))
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

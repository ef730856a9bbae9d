//! Uses of values that mean nothing.

use super::{Caller, Monitor};
use crate::check::findings::{Kind, SourceLocation};
use crate::check::plan::{FIRM, Purpose, SiteKind, TaintOrigin};
use crate::ir::Span;

impl Monitor {
    pub(super) fn tainted_use(&self, at: Caller, [origin]: [u64; 1]) {
        // A sub-group function that has been reported as divergent may have taken its origin from anywhere.
        let Some(&origin) = self.plan.origins.get((origin % u64::from(FIRM)) as usize) else { return };
        let site = self.site(at.site);
        let operation = match site.kind {
            SiteKind::Use(Purpose::Branch) => "decides a branch",
            SiteKind::Use(Purpose::Address) => "is part of an address",
            SiteKind::Use(Purpose::Store) => "is written to global memory",
            _ => "is passed to a builtin",
        };
        let span = match origin {
            TaintOrigin::Division(span) => {
                let key = (Kind::DivisionByZero, span, Span::default());
                return self.report_at(key, at.item, || {
                    ("an integer is divided by zero, and the result is used".into(), None)
                });
            }
            TaintOrigin::Absent(span) | TaintOrigin::Edge(span) => {
                return self.report_at((Kind::Uninitialised, site.span, span), at.item, || {
                    let why = if origin == TaintOrigin::Edge(span) {
                        "is outside the sub-group"
                    } else {
                        "does not exist, or has not come here"
                    };
                    (
                        format!("the undefined result of a shuffle {operation}"),
                        Some(format!("the work-item that it takes its value from {why}")),
                    )
                });
            }
            // The operands of those that have not come to a work-group function are missing, which has been reported.
            TaintOrigin::Memory(_, Some(object)) if self.plan.objects[object].is_builtin() && self.has_diverged(at) => {
                return;
            }
            TaintOrigin::Declaration(span) | TaintOrigin::Memory(span, _) => span,
            TaintOrigin::Unknown => Span::default(),
        };
        self.report_at((Kind::Uninitialised, site.span, span), at.item, || {
            let (source, remark) = match origin {
                TaintOrigin::Memory(_, Some(object)) => {
                    (format!(" from {}", self.name_object(object as u64)), "it was read here")
                }
                TaintOrigin::Memory(..) => (" from memory".to_owned(), "it was read here"),
                _ => (
                    self.declared_at(span).map_or(String::new(), |name| format!(" from '{name}'")),
                    "it was declared here",
                ),
            };
            (format!("an unset value{source} {operation}"), (span.line > 0).then(|| remark.to_owned()))
        });
    }

    /// Variables that have become values keep no name, but their position is that of their name.
    fn declared_at(&self, span: Span) -> Option<String> {
        let place = SourceLocation::new(&self.plan.files, span);
        let name = place.halves().1.split(|letter: char| !letter.is_alphanumeric() && letter != '_').next()?;
        (!name.is_empty()).then(|| name.to_owned())
    }
}

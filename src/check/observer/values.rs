//! Uses of values that mean nothing.

use super::{At, Observer};
use crate::check::plan::{Origin, Purpose, SCRATCH, SiteKind};
use crate::check::{Kind, SourceLocation};
use crate::ir::Span;

impl Observer {
    pub(super) fn meaningless(&self, at: At, [origin]: [u64; 1]) {
        let (site, origin) = (self.site(at.site), self.form.plan.origins[(origin % u64::from(SCRATCH)) as usize]);
        let deed = match site.deed {
            SiteKind::Use(Purpose::Branch) => "decides a branch",
            SiteKind::Use(Purpose::Address) => "is part of an address",
            SiteKind::Use(Purpose::Store) => "is written to global memory",
            _ => "is passed to a builtin",
        };
        let span = match origin {
            Origin::Division(span) => {
                let key = (Kind::DivisionByZero, span, Span::default());
                return self.report_at(key, at.item, || {
                    ("an integer is divided by zero, and the result is used".into(), None)
                });
            }
            Origin::Declaration(span) | Origin::Memory(span, _) => span,
            Origin::Unknown => Span::default(),
        };
        self.report_at((Kind::Uninitialised, site.span, span), at.item, || {
            let (source, remark) = match origin {
                Origin::Memory(_, Some(object)) => {
                    (format!(" from {}", self.name_object(object as u64)), "it was read here")
                }
                Origin::Memory(..) => (" from memory".to_owned(), "it was read here"),
                _ => (
                    self.declared_at(span).map_or(String::new(), |name| format!(" from '{name}'")),
                    "it was declared here",
                ),
            };
            (format!("an unset value{source} {deed}"), (span.line > 0).then(|| remark.to_owned()))
        });
    }

    /// Variables that have become values keep no name, but their position is that of their name.
    fn declared_at(&self, span: Span) -> Option<String> {
        let place = SourceLocation::new(&self.form.code.module().files, span);
        let name = place.halves().1.split(|letter: char| !letter.is_alphanumeric() && letter != '_').next()?;
        (!name.is_empty()).then(|| name.to_owned())
    }
}

//! Uses of values that mean nothing.

use super::{Caller, Monitor};
use crate::check::findings::{Kind, SourceLocation};
use crate::check::plan::{FIRM, ORIGINAL, Purpose, SiteKind, TaintOrigin};
use crate::ir::Span;

impl Monitor {
    /// A sub-group function that has been reported as divergent may have taken the number from anywhere.
    pub(super) fn origin(&self, number: u64) -> Option<TaintOrigin> {
        self.plan.origins.get((number % u64::from(FIRM)) as usize).copied()
    }

    pub(super) fn tainted_use(&self, at: Caller, [number]: [u64; 1]) {
        let (site, Some(origin)) = (self.site(at.site), self.origin(number)) else { return };
        let operation = match site.kind {
            SiteKind::Use(Purpose::Branch) => "decides a branch",
            SiteKind::Use(Purpose::Address) => "is part of an address",
            SiteKind::Use(Purpose::Result) if number < ORIGINAL.into() && self.is_never_written(origin) => return,
            SiteKind::Use(Purpose::Store | Purpose::Result) => "is written to global memory",
            _ => "is passed to a builtin",
        };
        let (span, remark) = match origin {
            TaintOrigin::Division(span) => {
                let key = (Kind::DivisionByZero, span, Span::default());
                return self.report_at(key, at.item, || {
                    ("an integer is divided by zero, and the result is used".into(), None)
                });
            }
            // The operands of those that have not come to a work-group function are missing, which has been reported.
            TaintOrigin::Memory { object: Some(object), .. }
                if self.plan.objects[object].is_builtin() && self.has_diverged(at) =>
            {
                return;
            }
            TaintOrigin::Memory { span, .. } => (span, "it was read here"),
            TaintOrigin::Declaration(span) => (span, "it was declared here"),
            TaintOrigin::Absent(span) => (span, "the work-item that it is taken from does not exist, or is not here"),
            TaintOrigin::Edge(span) => (span, "the work-item that it is taken from is outside the sub-group"),
            TaintOrigin::Unknown => (Span::default(), ""),
        };
        let word = || {
            let value = match origin {
                TaintOrigin::Absent(_) | TaintOrigin::Edge(_) => "the undefined result of a shuffle".to_owned(),
                _ => format!("an unset value{}", self.name_source(origin)),
            };
            (format!("{value} {operation}"), (span.line > 0).then(|| remark.to_owned()))
        };
        let history = || self.provenance(origin).map_or(Vec::new(), |known| known.notes.clone());
        self.report_with((Kind::Uninitialised, site.span, span), at.item, word, history);
    }

    /// Words such as ` from 'sum'`, or none.
    pub(super) fn name_source(&self, origin: TaintOrigin) -> String {
        match origin {
            TaintOrigin::Memory { object: Some(object), .. } => format!(" from {}", self.name_object(object as u64)),
            TaintOrigin::Memory { .. } => " from memory".to_owned(),
            TaintOrigin::Declaration(span) if let Some(name) = self.declared_at(span) => format!(" from '{name}'"),
            _ => String::new(),
        }
    }

    /// Variables that have become values keep no name, but their position is that of their name.
    fn declared_at(&self, span: Span) -> Option<String> {
        let place = SourceLocation::new(&self.plan.files, span);
        let name = place.halves().1.split(|letter: char| !letter.is_alphanumeric() && letter != '_').next()?;
        (!name.is_empty()).then(|| name.to_owned())
    }
}

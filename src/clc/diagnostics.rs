//! Errors and warnings, and the build log that shows them.

use std::fmt::Write;
use std::ops::Range;

use rustc_hash::FxHashSet;

use super::dialect::{Dialect, Form, Treatment};
use super::limits;
use super::options::Options;
use super::source::{Pos, Sources};
use super::token::{Loc, Token};
use crate::diagnostic::{Diagnostic, Layout};
use crate::ir::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
    /// `-Werror` leaves it alone.
    Note,
}

/// What a message points at.
#[derive(Clone, Copy, Debug)]
pub enum Site {
    Output(Loc),
    /// A token that the preprocessor met when its output had reached the `Loc`.
    Input(Token, Loc),
}

impl From<Loc> for Site {
    fn from(loc: Loc) -> Site {
        Site::Output(loc)
    }
}

impl Site {
    fn loc(self) -> Loc {
        let (Site::Output(loc) | Site::Input(_, loc)) = self;
        loc
    }

    fn token(self, tokens: &[Token]) -> Token {
        match self {
            Site::Output(loc) => tokens[loc.0 as usize],
            Site::Input(token, _) => token,
        }
    }
}

#[derive(Clone)]
struct Message {
    severity: Severity,
    site: Site,
    text: String,
    note: Option<(Site, &'static str)>,
}

#[derive(Clone)]
pub struct Diagnostics {
    /// What a warning counts as, if anything.
    warnings: Option<Severity>,
    /// What a [`Diagnostics::refusal`] counts as.
    refusals: Severity,
    messages: Vec<Message>,
    /// By severity, with those that were not kept.
    counts: [usize; 3],
    dialect: &'static Dialect,
    /// Where the program leans on leniencies, if that is asked for.
    leniencies: Option<Vec<(Form, Site)>>,
    /// Where the program wants no warning about a form.
    silences: Vec<(Form, Range<Loc>)>,
}

impl Diagnostics {
    pub fn new(options: &Options) -> Diagnostics {
        let severity = if options.warnings_are_errors { Severity::Error } else { Severity::Warning };
        let refusals = if options.is_legacy { Severity::Warning } else { Severity::Error };
        Diagnostics {
            warnings: (!options.no_warnings).then_some(severity),
            refusals,
            messages: Vec::new(),
            counts: [0; 3],
            dialect: options.dialect,
            leniencies: options.lists_leniencies.then(Vec::new),
            silences: options.silenced.iter().map(|&form| (form, Loc(0)..Loc(u32::MAX))).collect(),
        }
    }

    /// Whether it matters that the program has a form. If not, a stage need not look for it.
    #[inline]
    pub fn watches(&self, form: Form) -> bool {
        self.dialect.treatment(form) != Treatment::Accept || self.leniencies.is_some() && form.is_leniency()
    }

    /// The program has a form here. The dialect decides what comes of that.
    #[inline]
    pub fn meet(&mut self, site: impl Into<Site>, form: Form) {
        if self.watches(form) {
            self.meet_saying(site, form, format!("this is {}", form.description()));
        }
    }

    #[inline]
    pub fn meet_if(&mut self, condition: bool, site: impl Into<Site>, form: Form) {
        if condition {
            self.meet(site, form);
        }
    }

    /// Like [`Diagnostics::meet`], with a text for the warning that is more exact than the table's.
    #[cold]
    pub fn meet_saying(&mut self, site: impl Into<Site>, form: Form, text: impl Into<String>) {
        let site = site.into();
        if let Some(leniencies) = self.leniencies.as_mut().filter(|_| form.is_leniency()) {
            leniencies.push((form, site));
        }
        let is_silenced = || self.silences.iter().any(|(named, range)| *named == form && range.contains(&site.loc()));
        match self.dialect.treatment(form) {
            Treatment::Refuse => self.error(site, format!("the device's compiler refuses {}", form.description())),
            Treatment::Warn if !is_silenced() => self.warning(site, text),
            _ => {}
        }
    }

    /// The program uses a name that we know, and that the dialect may not.
    pub fn refuse_if_lacking(&mut self, at: Loc, name: &str) {
        if self.dialect.lacks.cover(name) {
            self.error(at, format!("the device's compiler does not have '{name}'"));
        }
    }

    pub fn silence(&mut self, form: Form, range: Range<Loc>) {
        self.silences.push((form, range));
    }

    /// Each leniency where it is written, which for a macro is once.
    pub fn leniencies(&self, sources: &Sources, tokens: &[Token]) -> Vec<(Form, Span)> {
        let mut places: Vec<_> = self
            .leniencies
            .iter()
            .flatten()
            .map(|&(form, site)| (form, sources.written(site.token(tokens).spelled)))
            .collect();
        let mut seen = FxHashSet::default();
        places.retain(|&(form, pos)| seen.insert((form, pos.0)));
        places.sort_by_key(|&(_, pos)| pos);
        places.into_iter().map(|(form, pos)| (form, sources.span(pos))).collect()
    }

    pub fn note(&mut self, site: impl Into<Site>, text: String) {
        if self.warnings.is_some() {
            self.report(Severity::Note, site.into(), text, None);
        }
    }

    pub fn has_errors(&self) -> bool {
        self.counts[Severity::Error as usize] > 0
    }

    /// Whether another error would not be shown.
    pub fn is_full(&self) -> bool {
        self.counts[Severity::Error as usize] >= limits::MESSAGES
    }

    pub fn error(&mut self, site: impl Into<Site>, text: impl Into<String>) {
        self.report(Severity::Error, site.into(), text.into(), None);
    }

    pub fn warning(&mut self, site: impl Into<Site>, text: impl Into<String>) {
        self.report(Severity::Warning, site.into(), text.into(), None);
    }

    /// An error about something that legacy source may still have.
    pub fn refusal(&mut self, site: impl Into<Site>, text: impl Into<String>) {
        self.report(self.refusals, site.into(), text.into(), None);
    }

    /// An error about something that conflicts with what was said at `earlier`.
    pub fn conflict(&mut self, at: Loc, text: String, earlier: Loc) {
        self.report(Severity::Error, at.into(), text, Some((earlier.into(), "the earlier one is here")));
    }

    #[cold]
    pub fn report(&mut self, severity: Severity, site: Site, text: String, note: Option<(Site, &'static str)>) {
        let Some(severity) = (if severity == Severity::Warning { self.warnings } else { Some(severity) }) else {
            return;
        };
        self.counts[severity as usize] += 1;
        if self.counts[severity as usize] <= limits::MESSAGES {
            self.messages.push(Message { severity, site, text, note });
        }
    }

    /// A warning for another log, at the first error that a stage after the preprocessor has found.
    pub fn warning_at_first_error(&self, sources: &Sources, tokens: &[Token], text: &str) -> Option<(String, Span)> {
        let places = self.messages.iter().filter_map(|message| match (message.severity, message.site) {
            (Severity::Error, Site::Output(loc)) => Some(loc),
            _ => None,
        });
        let (mut warning, pos) = (String::new(), tokens[places.min()?.0 as usize].pos);
        show(&mut warning, sources, pos, "warning", text);
        Some((warning, sources.span(pos)))
    }

    /// The messages in the order of the program, whichever stage found them.
    pub fn into_log(mut self, sources: &Sources, tokens: &[Token]) -> String {
        self.messages.sort_by_key(|message| message.site.loc());
        let token = |site: Site| site.token(tokens);
        let mut log = String::new();
        for message in &self.messages {
            let Token { pos, spelled, .. } = token(message.site);
            let label = ["error", "warning", "note"][message.severity as usize];
            show(&mut log, sources, pos, label, &message.text);
            if spelled != pos {
                show(&mut log, sources, spelled, "note", "expanded from this macro");
            }
            if let Some((site, text)) = message.note {
                show(&mut log, sources, token(site).pos, "note", text);
            }
        }
        if self.is_full() || self.counts.iter().sum::<usize>() > self.messages.len() {
            let _ = writeln!(log, "note: a log shows at most {0} errors and {0} warnings", limits::MESSAGES);
        }
        log
    }
}

fn show(log: &mut String, sources: &Sources, pos: Pos, level: &str, text: &str) {
    let location = sources.locate(pos);
    let (before, after) = location.line_text.split_at(location.offset);
    let [before, after] = [before, after].map(String::from_utf8_lossy);
    let (file, line, column) = (sources.name(&location), location.line, before.chars().count() + 1);
    let excerpt = Some((&*before, after.trim_end()));
    _ = write!(log, "{}", Diagnostic { file, line, column, level, text, excerpt, layout: Layout::Plain });
}

/// What is said of a call with the wrong number of arguments, be it of a macro or of a function.
pub fn wrong_arity(name: &str, wanted: usize, given: usize) -> String {
    format!("'{name}' takes {wanted} argument{}, but is given {given}", if wanted == 1 { "" } else { "s" })
}

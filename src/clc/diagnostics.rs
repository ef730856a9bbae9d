//! Errors and warnings, and the build log that shows them.

use std::fmt::Write;

use super::limits;
use super::options::Options;
use super::source::{Pos, Sources};
use super::token::{Loc, Token};
use crate::diagnostic::{Diagnostic, Layout};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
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
    counts: [usize; 2],
}

impl Diagnostics {
    pub fn new(options: &Options) -> Diagnostics {
        let severity = if options.warnings_are_errors { Severity::Error } else { Severity::Warning };
        let refusals = if options.is_legacy { Severity::Warning } else { Severity::Error };
        Diagnostics {
            warnings: (!options.no_warnings).then_some(severity),
            refusals,
            messages: Vec::new(),
            counts: [0; 2],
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
    pub fn warning_at_first_error(&self, sources: &Sources, tokens: &[Token], text: &str) -> Option<String> {
        let places = self.messages.iter().filter_map(|message| match (message.severity, message.site) {
            (Severity::Error, Site::Output(loc)) => Some(loc),
            _ => None,
        });
        let mut warning = String::new();
        show(&mut warning, sources, tokens[places.min()?.0 as usize].pos, "warning", text);
        Some(warning)
    }

    /// The messages in the order of the program, whichever stage found them.
    pub fn into_log(mut self, sources: &Sources, tokens: &[Token]) -> String {
        self.messages.sort_by_key(|message| match message.site {
            Site::Output(loc) | Site::Input(_, loc) => loc,
        });
        let token = |site| match site {
            Site::Output(loc) => tokens[loc.0 as usize],
            Site::Input(token, _) => token,
        };
        let mut log = String::new();
        for message in &self.messages {
            let Token { pos, spelled, .. } = token(message.site);
            let label = if message.severity == Severity::Error { "error" } else { "warning" };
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

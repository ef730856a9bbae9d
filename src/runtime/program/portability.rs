//! The notes of the check `portability`: where a program leans on a leniency of the plain device.

use crate::check::{Finding, Kind, SourceLocation, is_ignored};
use crate::clc::Form;
use crate::ir::{SourceFile, Span};
use crate::runtime::{Testing, limits, observe};

/// Under a profile it is the dialect that has the say.
pub fn is_checked() -> bool {
    Testing::get().checks.has(Kind::Portability) && limits::profile().is_none()
}

pub fn note_source(leniencies: &[(Form, Span)], files: &[SourceFile]) {
    for &(form, span) in leniencies.iter().filter(|&&(_, span)| !is_ignored(files, Kind::Portability, span)) {
        note(SourceLocation::new(files, span), "this", form);
    }
}

pub fn note_options(forms: &[(Form, String)]) {
    forms.iter().for_each(|(form, word)| note(SourceLocation::named("<options>"), word, *form));
}

pub fn note(place: SourceLocation, subject: &str, form: Form) {
    if is_checked() {
        let finding = Finding::new(Kind::Portability, place, format!("{subject} is {}", form.description()));
        observe::notify(|observer| observer.finding_made(&finding));
    }
}

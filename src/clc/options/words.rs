//! Splits the text of options into words.

use crate::clc::dialect::{Dialect, Form};

/// Splits at blanks outside quotes. These are not a shell's rules: no shell has seen the text, and in `-DC='\n'` or
/// `-I /home/o'neill` the apostrophes and the backslash are part of the value.
///
/// In the options of a binary of format 1, which `is_legacy`, an apostrophe quotes only a whole word or a folder.
pub fn split(
    text: &str,
    dialect: &Dialect,
    is_legacy: bool,
    forms: &mut Vec<(Form, String)>,
) -> Result<Vec<String>, String> {
    let mut meet = |form: Form, text: String| {
        if !dialect.takes(form) {
            return Err(format!("{text} is {}", form.description()));
        }
        forms.push((form, text));
        Ok(())
    };
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut quote = None;
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        let (before, rest) = (word.as_deref().unwrap_or_default(), characters.as_str());
        let starts_value = character == '\'' && matches!(before.split_once('='), Some((_, "")));
        match character {
            '\\' if rest.starts_with(['"', ' ']) => {
                if rest.starts_with(' ') {
                    meet(Form::EscapedBlank, format!("{before}\\"))?;
                }
                word.get_or_insert_default().extend(characters.next());
            }
            _ if quote == Some(character) => quote = None,
            _ if quote.is_some() => word.get_or_insert_default().push(character),
            '\'' if is_legacy && !matches!(before, "" | "-I") => word.get_or_insert_default().push(character),
            '\'' if starts_value
                && dialect.takes(Form::CharacterOption)
                && let Some(length) = character_length(rest) =>
            {
                word.get_or_insert_default().extend(["'", &rest[..length]]);
                characters = rest[length..].chars();
            }
            '\'' if starts_value && rest.contains('\'') || matches!(before, "" | "-I" | "-D" | "-U") => {
                meet(Form::SingleQuotes, format!("'{}'", rest.split('\'').next().unwrap_or_default()))?;
                quote = Some(character);
                word.get_or_insert_default();
            }
            '"' => {
                quote = Some(character);
                word.get_or_insert_default();
            }
            _ if character.is_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.extend(word);
    match quote {
        Some(quote) => Err(format!("the options have a {quote} that is never closed")),
        None => Ok(words),
    }
}

/// The bytes up to the end of a constant of one character, whose opening quote has come before `rest`.
fn character_length(rest: &str) -> Option<usize> {
    let after = match rest.strip_prefix('\\') {
        Some(escape) => escape.get(1..)?.trim_start_matches(|next: char| next.is_ascii_hexdigit()),
        None => rest.strip_prefix(|next| next != '\'')?,
    };
    Some(rest.len() - after.strip_prefix('\'')?.len())
}

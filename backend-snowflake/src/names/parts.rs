//! Splitting a dotted name into its parts.

use std::borrow::Cow;

const LONGEST_IDENTIFIER: usize = 255;

/// One part of a dotted name, without its quotes and not yet folded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct NamePart<'a> {
    pub text: Cow<'a, str>,
    pub is_quoted: bool,
}

/// The dotted name that a text starts with.
pub(super) struct DottedName<'a> {
    pub parts: Vec<NamePart<'a>>,
    /// What follows the name, such as a routine's argument types.
    pub rest: &'a str,
}

/// Refuses a part that Snowflake could not store.
pub(crate) fn check_length(part: &str) -> Result<(), String> {
    match part.chars().count() {
        0 => Err("a name cannot have an empty part".to_owned()),
        1..=LONGEST_IDENTIFIER => Ok(()),
        length => Err(format!(
            "this name has {length} characters, and Snowflake allows {LONGEST_IDENTIFIER}"
        )),
    }
}

/// Reads the dotted name that `text` starts with. Gives `None` if a quote is not closed.
pub(super) fn split_leading(text: &str) -> Option<DottedName<'_>> {
    let mut parts = Vec::with_capacity(3);
    let mut rest = text;
    loop {
        if let Some(inside) = rest.strip_prefix('"') {
            let end = closing_quote(inside)?;
            parts.push(NamePart {
                text: inside[..end].replace("\"\"", "\"").into(),
                is_quoted: true,
            });
            rest = &inside[end + 1..];
        } else {
            let end = rest.find(['.', '(', '"']).unwrap_or(rest.len());
            parts.push(NamePart {
                text: rest[..end].into(),
                is_quoted: false,
            });
            rest = &rest[end..];
        }
        match rest.strip_prefix('.') {
            Some(next) => rest = next,
            None => return Some(DottedName { parts, rest }),
        }
    }
}

/// The parts of `text`, if all of it is one dotted name.
pub(super) fn split(text: &str) -> Option<Vec<NamePart<'_>>> {
    let name = split_leading(text)?;
    if name.rest.is_empty() {
        Some(name.parts)
    } else {
        None
    }
}

/// The index of the first quote that is not doubled.
fn closing_quote(inside: &str) -> Option<usize> {
    let mut end = inside.find('"')?;
    while inside[end + 1..].starts_with('"') {
        end += 2 + inside[end + 2..].find('"')?;
    }
    Some(end)
}

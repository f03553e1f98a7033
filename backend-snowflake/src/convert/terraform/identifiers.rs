//! Names as the provider takes them.
//!
//! The provider quotes each part that is not quoted already. So no part folds to upper case:
//! `db.sales` and `"db"."sales"` are the same schema.

use regrant_core::backend::{KindId, count};

use crate::convert::Converted;
use crate::convert::roles::principal_name;
use crate::convert::selection::{Selection, part_count};
use crate::kinds;
use crate::names::{self, Grantee, ShownName};

/// The exact parts of a dotted name, which must have `expected` of them.
pub(super) fn parts(text: &str, expected: usize) -> Converted<Vec<String>> {
    let mut parts = Vec::new();
    if let Some(name) = ShownName::plain(text)
        && name.parts.len() == expected
    {
        for part in name.parts {
            parts.push(part.text.into_owned());
        }
    } else if expected == 1 && !text.contains('"') {
        // Where one part is expected, a dot belongs to the name, as in the user `ann@example.com`.
        parts.push(text.to_owned());
    } else {
        return Err(format!(
            "`{text}` is not a name of {}",
            count(expected, "part")
        ));
    }
    for part in &parts {
        names::check_length(part)?;
    }
    Ok(parts)
}

/// The exact text of a name that has one part.
pub(super) fn single_part(text: &str) -> Converted<String> {
    Ok(parts(text, 1)?.concat())
}

/// The policy's name for an account role.
pub(super) fn account_role(text: &str) -> Converted<String> {
    principal_name(&Grantee::Role(single_part(text)?))
}

/// The policy's name for a database role, which the provider writes as `database.role`.
pub(super) fn database_role(text: &str) -> Converted<String> {
    let [database, name] = two_parts(text)?;
    principal_name(&Grantee::DatabaseRole { database, name })
}

/// The policy's name for an application role, which the provider writes as `application.role`.
pub(super) fn application_role(text: &str) -> Converted<String> {
    let [application, name] = two_parts(text)?;
    principal_name(&Grantee::ApplicationRole { application, name })
}

fn two_parts(text: &str) -> Converted<[String; 2]> {
    let mut parts = parts(text, 2)?.into_iter();
    Ok([(); 2].map(|()| parts.next().unwrap_or_default()))
}

/// The policy's name for a share.
pub(super) fn share(text: &str) -> Converted<String> {
    principal_name(&Grantee::Share(single_part(text)?))
}

/// The policy's name for a user.
pub(super) fn user(text: &str) -> Converted<String> {
    principal_name(&Grantee::User(single_part(text)?))
}

/// The one object of `kind` that `text` names.
pub(super) fn object(kind: KindId, text: &str) -> Converted<Selection> {
    if !kinds::vocabulary().kind(kind).has_signature {
        return Selection::exact(kind, &parts(text, part_count(kind))?, None);
    }
    let routine = Routine::parse(text);
    let parts = parts(&routine.name, part_count(kind))?;
    Selection::exact(kind, &parts, routine.arguments)
}

/// A routine's name, taken apart from its argument types.
struct Routine<'a> {
    name: String,
    arguments: Option<&'a str>,
}

impl<'a> Routine<'a> {
    /// Reads `"DB"."S"."F"(VARCHAR)`, or `"DB"."S"."F(VARCHAR)"` as older releases wrote it.
    fn parse(text: &'a str) -> Self {
        if let Some(index) = find_unquoted(text, '(') {
            return Self {
                name: text[..index].trim_end().to_owned(),
                arguments: text[index + 1..].strip_suffix(')'),
            };
        }
        if let Some(unclosed) = text.strip_suffix(")\"")
            && let Some((name, arguments)) = unclosed.split_once('(')
            && !arguments.contains('"')
        {
            return Self {
                name: format!("{name}\""),
                arguments: Some(arguments),
            };
        }
        Self {
            name: text.to_owned(),
            arguments: None,
        }
    }
}

/// The byte index of the first `wanted` that is outside double quotes.
pub(super) fn find_unquoted(text: &str, wanted: char) -> Option<usize> {
    let mut is_quoted = false;
    for (index, character) in text.char_indices() {
        if character == '"' {
            is_quoted = !is_quoted;
        } else if character == wanted && !is_quoted {
            return Some(index);
        }
    }
    None
}

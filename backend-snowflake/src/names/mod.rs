//! The one parser and the one printer of Snowflake's names.

mod signature;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use regrant_core::backend::{ObjectId, State};

pub(crate) use self::signature::{Source, signature};
use crate::kinds;

const LONGEST_IDENTIFIER: usize = 255;
pub(crate) const USER_PREFIX: &str = "user:";

/// An identifier in SQL. It is always quoted, so that neither case nor reserved words matter.
pub(crate) fn identifier(part: &str) -> String {
    format!("\"{}\"", part.replace('"', "\"\""))
}

/// A string in SQL, where a backslash is an escape. It stays on one line.
pub(crate) fn literal(text: &str) -> String {
    format!(
        "'{}'",
        text.replace('\\', "\\\\")
            .replace('\'', "''")
            .replace('\n', "\\n")
            .replace('\r', "\\r")
    )
}

pub(crate) fn qualified<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    parts
        .into_iter()
        .map(identifier)
        .collect::<Vec<_>>()
        .join(".")
}

/// An existing object's full name in SQL, with its argument types if it is a routine.
pub(crate) fn object(state: &State, id: ObjectId) -> String {
    let outward: Vec<&str> = state
        .lineage(id)
        .map(|id| state.object(id).name())
        .collect();
    let name = qualified(outward.into_iter().rev());
    match state.object(id).signature() {
        Some(signature) => format!("{name}({signature})"),
        None => name,
    }
}

pub(crate) fn check_length(part: &str) -> Result<(), String> {
    match part.chars().count() {
        0 => Err("a name cannot have an empty part".to_owned()),
        1..=LONGEST_IDENTIFIER => Ok(()),
        length => Err(format!(
            "this name has {length} characters, and Snowflake allows {LONGEST_IDENTIFIER}"
        )),
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Part<'a> {
    pub text: Cow<'a, str>,
    pub is_quoted: bool,
}

/// The parts of a dotted name, unfolded, and what follows them. `None` if a quote is not closed.
fn split(mut rest: &str) -> Option<(Vec<Part<'_>>, &str)> {
    let mut parts = Vec::with_capacity(3);
    loop {
        let (part, after) = match rest.strip_prefix('"') {
            Some(inside) => {
                let mut end = inside.find('"')?;
                while inside[end + 1..].starts_with('"') {
                    end += 2 + inside[end + 2..].find('"')?;
                }
                (
                    Part {
                        text: inside[..end].replace("\"\"", "\"").into(),
                        is_quoted: true,
                    },
                    &inside[end + 1..],
                )
            }
            None => {
                let (text, after) = rest.split_at(rest.find(['.', '(', '"']).unwrap_or(rest.len()));
                (
                    Part {
                        text: text.into(),
                        is_quoted: false,
                    },
                    after,
                )
            }
        };
        parts.push(part);
        match after.strip_prefix('.') {
            Some(next) => rest = next,
            None => return Some((parts, after)),
        }
    }
}

/// A name as SHOW GRANTS prints it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Shown<'a> {
    pub parts: Vec<Part<'a>>,
    pub signature: Option<String>,
}

impl<'a> Shown<'a> {
    /// Any name but a routine's.
    pub fn plain(text: &'a str) -> Option<Self> {
        let (parts, rest) = split(text)?;
        (rest.is_empty() && parts.iter().all(|part| !part.text.is_empty())).then_some(Self {
            parts,
            signature: None,
        })
    }

    /// Every reading of a routine's name. The old form, `DB.S."P(A VARCHAR):VARCHAR"`, can have several, since nothing
    /// marks where the name ends.
    pub fn routine(text: &'a str) -> Vec<Self> {
        let Some((mut parts, rest)) = split(text) else {
            return Vec::new();
        };
        if !rest.is_empty() {
            let current = signature::leading(rest)
                .filter(|(_, after)| after.is_empty() || after.starts_with(':'));
            return current
                .map(|(types, _)| Self {
                    parts,
                    signature: Some(types),
                })
                .into_iter()
                .collect();
        }
        let Some(Part { text: whole, .. }) = parts.pop() else {
            return Vec::new();
        };
        let reading = |(at, _)| {
            let (types, _) = signature::leading(&whole[at..])
                .filter(|(_, after)| at > 0 && after.starts_with(':'))?;
            let own = Part {
                text: whole[..at].to_owned().into(),
                is_quoted: true,
            };
            Some(Self {
                parts: parts.iter().cloned().chain([own]).collect(),
                signature: Some(types),
            })
        };
        whole.match_indices('(').filter_map(reading).collect()
    }

    /// The container in a future grant's name, such as `DB.S.<TABLE>`.
    pub fn future(text: &'a str) -> Option<Self> {
        Self::plain(text.strip_suffix('>')?.rsplit_once(".<")?.0)
    }

    /// Whether it is a method or a role of a class instance, such as `DB.S.BUDGET!ADMIN`.
    pub fn is_of_instance(&self) -> bool {
        self.parts
            .iter()
            .any(|part| !part.is_quoted && part.text.contains('!'))
    }
}

/// The argument types in the `arguments` column of a routine called `name`: `P(VARCHAR) RETURN VARCHAR`.
pub(crate) fn listed_signature(name: &str, arguments: &str) -> Option<String> {
    let rest = arguments
        .strip_prefix(name)
        .or_else(|| arguments.strip_prefix(&identifier(name)))?;
    signature::leading(rest).map(|(types, _)| types)
}

/// What a cell that holds one name may mean, the likelier first: some columns quote odd names, and others do not.
pub(crate) fn readings(cell: &str) -> impl Iterator<Item = Cow<'_, str>> {
    let unquoted = cell
        .starts_with('"')
        .then(|| Shown::plain(cell))
        .flatten()
        .filter(|name| name.parts.len() == 1);
    [Cow::Borrowed(cell)].into_iter().chain(
        unquoted
            .into_iter()
            .flat_map(|name| name.parts)
            .map(|part| part.text),
    )
}

/// Someone who can hold privileges, by the exact names that Snowflake stores.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Grantee {
    Role(String),
    DatabaseRole { database: String, name: String },
    User(String),
}

impl Grantee {
    /// Reads a principal as a policy writes it: `analyst`, `sales.reader` or `user:alice`.
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if let Some(name) = without_user_prefix(text) {
            return Self::parse_user(name);
        }
        let parts = split(text)
            .filter(|(_, rest)| rest.is_empty())
            .map(|(parts, _)| parts);
        let parts = parts.ok_or_else(|| {
            format!(
                "`{text}` is not a role's name; a part with odd characters goes in double quotes"
            )
        })?;
        match parts.as_slice() {
            [name] => Ok(Self::Role(fold(name)?)),
            [database, name] => Ok(Self::DatabaseRole {
                database: fold(database)?,
                name: fold(name)?,
            }),
            _ => Err(format!(
                "`{text}` has too many parts: write `role`, or `database.role` for a database role"
            )),
        }
    }

    /// A user's name has one part, so that `ann.lee@example.com` needs no quotes.
    pub fn parse_user(text: &str) -> Result<Self, String> {
        let text = without_user_prefix(text.trim()).unwrap_or(text).trim();
        if !text.contains('"') {
            return fold(&Part {
                text: text.into(),
                is_quoted: false,
            })
            .map(Self::User);
        }
        match split(text) {
            Some((parts, "")) if parts.len() == 1 => fold(&parts[0]).map(Self::User),
            _ => Err(format!(
                "`{text}` is not a user's name; put all of it in double quotes, or none"
            )),
        }
    }

    /// Its one spelling in policies and plans, which [`Grantee::parse`] reads back.
    pub fn principal(&self) -> String {
        let vocabulary = kinds::vocabulary();
        match self {
            Self::Role(name) => vocabulary.spell(name).into_owned(),
            Self::DatabaseRole { database, name } => {
                format!("{}.{}", vocabulary.spell(database), vocabulary.spell(name))
            }
            Self::User(name) => format!("{USER_PREFIX}{}", vocabulary.spell(name)),
        }
    }

    /// Its name without its database.
    pub fn own_name(&self) -> &str {
        match self {
            Self::Role(name) | Self::DatabaseRole { name, .. } | Self::User(name) => name,
        }
    }

    pub fn keyword(&self) -> &'static str {
        match self {
            Self::Role(_) => "ROLE",
            Self::DatabaseRole { .. } => "DATABASE ROLE",
            Self::User(_) => "USER",
        }
    }

    /// `"SALES"."READER"`
    pub fn sql_name(&self) -> String {
        match self {
            Self::Role(name) | Self::User(name) => identifier(name),
            Self::DatabaseRole { database, name } => qualified([database.as_str(), name]),
        }
    }

    /// `DATABASE ROLE "SALES"."READER"`
    pub fn sql(&self) -> String {
        format!("{} {}", self.keyword(), self.sql_name())
    }
}

fn without_user_prefix(text: &str) -> Option<&str> {
    let (prefix, name) = text.split_at_checked(USER_PREFIX.len())?;
    prefix.eq_ignore_ascii_case(USER_PREFIX).then_some(name)
}

fn fold(part: &Part<'_>) -> Result<String, String> {
    if !part.is_quoted && part.text.contains(['*', '?', ',', ':']) {
        return Err(format!(
            "`{}` must be one exact name; if it is, put it in double quotes",
            part.text
        ));
    }
    let name = if part.is_quoted {
        part.text.to_string()
    } else {
        part.text.trim().to_ascii_uppercase()
    };
    check_length(&name).map(|()| name)
}

/// A principal as a wildcard sees it. A pattern's own quotes go the same way, once they have kept its case.
pub(crate) fn unquoted(principal: &str) -> String {
    principal.replace('"', "")
}

/// A pattern over principals, folded as their names are.
pub(crate) fn principal_pattern(text: &str) -> String {
    Grantee::parse(text).map_or_else(
        |_| {
            let fold = |(at, piece): (usize, &str)| {
                if at % 2 == 0 {
                    piece.to_ascii_uppercase()
                } else {
                    piece.to_owned()
                }
            };
            let (prefix, rest) =
                without_user_prefix(text).map_or(("", text), |name| (USER_PREFIX, name));
            prefix.to_owned() + &rest.split('"').enumerate().map(fold).collect::<String>()
        },
        |exact| exact.principal(),
    )
}

/// A pattern over users, with or without their prefix.
pub(crate) fn user_pattern(text: &str) -> String {
    let text = text.trim();
    principal_pattern(&format!(
        "{USER_PREFIX}{}",
        without_user_prefix(text).unwrap_or(text)
    ))
}

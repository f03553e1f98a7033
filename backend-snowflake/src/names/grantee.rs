//! Roles, database roles and users: in a policy, in a pattern and in SQL.

use std::fmt;

use regrant_core::backend::{PrincipalId, State};

use super::parts::{self, NamePart, check_length};
use super::sql;
use crate::kinds;

/// What tells a user from a role of the same name, as in `user:alice`.
pub(crate) const USER_PREFIX: &str = "user:";

/// The roles that come with an account.
pub(crate) const SYSTEM_ROLES: &[&str] = &[
    "ACCOUNTADMIN",
    "GLOBALORGADMIN",
    "ORGADMIN",
    "PUBLIC",
    "SECURITYADMIN",
    "SYSADMIN",
    "USERADMIN",
];

/// Someone who can hold privileges, by the exact names that Snowflake stores.
///
/// It displays as a statement names it: `DATABASE ROLE "SALES"."READER"`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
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
        let Some(parts) = parts::split(text) else {
            return Err(format!(
                "`{text}` is not a role's name; a part with odd characters goes in double quotes"
            ));
        };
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

    /// Reads a user's name, with or without its prefix. Dots do not split it, so that
    /// `ann.lee@example.com` needs no quotes.
    pub fn parse_user(text: &str) -> Result<Self, String> {
        let text = without_user_prefix(text.trim()).unwrap_or(text).trim();
        if !text.contains('"') {
            let name = NamePart {
                text: text.into(),
                is_quoted: false,
            };
            return Ok(Self::User(fold(&name)?));
        }
        match parts::split(text).as_deref() {
            Some([name]) => Ok(Self::User(fold(name)?)),
            _ => Err(format!(
                "`{text}` is not a user's name; put all of it in double quotes, or none"
            )),
        }
    }

    /// The grantee that a principal of `state` is.
    pub fn of(state: &State, id: PrincipalId) -> Self {
        let name = state.name(id);
        // Every principal's name was printed from a `Grantee`, so it parses.
        Self::parse(name).unwrap_or_else(|_| Self::Role(name.to_owned()))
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

    /// Its id in `state`, if it exists there or was named.
    pub fn find_in(&self, state: &State) -> Option<PrincipalId> {
        state.find_principal(&self.principal())
    }

    pub fn is_user(&self) -> bool {
        matches!(self, Self::User(_))
    }

    pub fn is_database_role(&self) -> bool {
        matches!(self, Self::DatabaseRole { .. })
    }

    /// The database of a database role.
    pub fn database(&self) -> Option<&str> {
        match self {
            Self::DatabaseRole { database, .. } => Some(database),
            Self::Role(_) | Self::User(_) => None,
        }
    }

    /// Its name without its database.
    pub fn own_name(&self) -> &str {
        match self {
            Self::Role(name) | Self::DatabaseRole { name, .. } | Self::User(name) => name,
        }
    }

    /// Its kind in SQL.
    pub fn keyword(&self) -> &'static str {
        match self {
            Self::Role(_) => "ROLE",
            Self::DatabaseRole { .. } => "DATABASE ROLE",
            Self::User(_) => "USER",
        }
    }

    /// Its name in SQL, such as `"SALES"."READER"`.
    pub fn sql_name(&self) -> String {
        match self {
            Self::Role(name) | Self::User(name) => sql::identifier(name),
            Self::DatabaseRole { database, name } => sql::qualified([database.as_str(), name]),
        }
    }
}

impl fmt::Display for Grantee {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.keyword(), self.sql_name())
    }
}

fn without_user_prefix(text: &str) -> Option<&str> {
    let (prefix, name) = text.split_at_checked(USER_PREFIX.len())?;
    if prefix.eq_ignore_ascii_case(USER_PREFIX) {
        Some(name)
    } else {
        None
    }
}

/// The name that Snowflake stores for `part`.
fn fold(part: &NamePart<'_>) -> Result<String, String> {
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
    check_length(&name)?;
    Ok(name)
}

/// A principal as a wildcard sees it. A pattern loses its own quotes in the same way, once they
/// have kept its case.
pub(crate) fn unquoted(principal: &str) -> String {
    principal.replace('"', "")
}

/// A pattern over principals, folded as their names are: `team_*` becomes `TEAM_*`.
pub(crate) fn principal_pattern(text: &str) -> String {
    if let Ok(exact) = Grantee::parse(text) {
        return exact.principal();
    }
    match without_user_prefix(text) {
        Some(name) => format!("{USER_PREFIX}{}", fold_pattern(name)),
        None => fold_pattern(text),
    }
}

/// A pattern over users, with or without their prefix.
pub(crate) fn user_pattern(text: &str) -> String {
    let text = text.trim();
    let name = without_user_prefix(text).unwrap_or(text);
    principal_pattern(&format!("{USER_PREFIX}{name}"))
}

/// Puts what is outside double quotes in upper case, and drops the quotes.
fn fold_pattern(text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    let mut is_quoted = false;
    for character in text.chars() {
        match character {
            '"' => is_quoted = !is_quoted,
            _ if is_quoted => folded.push(character),
            _ => folded.push(character.to_ascii_uppercase()),
        }
    }
    folded
}

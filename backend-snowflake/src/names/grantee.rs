//! Roles of each sort, users and shares: in a policy, in a pattern and in SQL.

use std::fmt;

use regrant_core::backend::{PrincipalId, PrincipalKind, State};

use super::parts::{self, NamePart, check_length};
use super::sql;
use crate::kinds;

/// What tells a user from a role of the same name, as in `user:alice`.
pub(crate) const USER_PREFIX: &str = "user:";
/// The same for a share, as in `share:partner`.
pub(crate) const SHARE_PREFIX: &str = "share:";
/// The same for an application role, as in `app:snowflake.events_viewer`.
const APPLICATION_ROLE_PREFIX: &str = "app:";
/// The same for an installed application itself, as in `application:scanner`.
const APPLICATION_PREFIX: &str = "application:";
/// The same for another account that a share goes to, as in `account:acme.prod`.
const CONSUMER_PREFIX: &str = "account:";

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
    DatabaseRole {
        database: String,
        name: String,
    },
    ApplicationRole {
        application: String,
        name: String,
    },
    User(String),
    Share(String),
    /// An account that a share goes to. No statement of ours names one.
    Consumer(String),
    /// An installed application. What it holds is read, and never changed.
    Application(String),
}

impl Grantee {
    /// Reads a principal as a policy writes it: `analyst`, `sales.reader`, or with a prefix such as
    /// that of `user:alice`.
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if let Some(name) = without_prefix(text, USER_PREFIX) {
            return Self::parse_user(name);
        }
        if let Some(name) = without_prefix(text, CONSUMER_PREFIX) {
            return Ok(Self::Consumer(name.trim().to_ascii_uppercase()));
        }
        if let Some(name) = without_prefix(text, APPLICATION_PREFIX) {
            return match parts::split(name.trim()).as_deref() {
                Some([name]) => Ok(Self::Application(fold(name)?)),
                _ => Err(format!(
                    "`{text}` is not an application's name, which is one part"
                )),
            };
        }
        if without_prefix(text, SHARE_PREFIX).is_some() {
            return Self::parse_share(text);
        }
        if let Some(name) = without_prefix(text, APPLICATION_ROLE_PREFIX) {
            return match parts::split(name.trim()).as_deref() {
                Some([application, name]) => Ok(Self::ApplicationRole {
                    application: fold(application)?,
                    name: fold(name)?,
                }),
                _ => Err(format!(
                    "`{text}` is not an application role, which is written `app:application.role`"
                )),
            };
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
        let text = without_prefix(text.trim(), USER_PREFIX)
            .unwrap_or(text)
            .trim();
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

    /// The user for a name from a directory. It is folded like any other, but a quote or a prefix in
    /// it is part of the name.
    pub fn user_named(name: &str) -> Result<Self, String> {
        check_length(name)?;
        Ok(Self::User(name.to_ascii_uppercase()))
    }

    /// Reads a share's name, with or without its prefix.
    pub fn parse_share(text: &str) -> Result<Self, String> {
        let text = without_prefix(text.trim(), SHARE_PREFIX)
            .unwrap_or(text)
            .trim();
        match parts::split(text).as_deref() {
            Some([name]) => Ok(Self::Share(fold(name)?)),
            _ => Err(format!(
                "`{text}` is not a share's name, which is one part, without its account"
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
            Self::ApplicationRole { application, name } => format!(
                "{APPLICATION_ROLE_PREFIX}{}.{}",
                vocabulary.spell(application),
                vocabulary.spell(name)
            ),
            Self::Share(name) => format!("{SHARE_PREFIX}{}", vocabulary.spell(name)),
            Self::Consumer(name) => format!("{CONSUMER_PREFIX}{name}"),
            Self::Application(name) => format!("{APPLICATION_PREFIX}{}", vocabulary.spell(name)),
        }
    }

    pub fn kind(&self) -> PrincipalKind {
        match self {
            Self::Role(_) | Self::DatabaseRole { .. } | Self::ApplicationRole { .. } => {
                PrincipalKind::Role
            }
            Self::User(_) => PrincipalKind::User,
            Self::Share(_) => PrincipalKind::Share,
            Self::Consumer(_) | Self::Application(_) => PrincipalKind::Consumer,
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

    pub fn is_share(&self) -> bool {
        matches!(self, Self::Share(_))
    }

    pub fn is_application_role(&self) -> bool {
        matches!(self, Self::ApplicationRole { .. })
    }

    /// The database or the application that it belongs to, if it is such a role. SHOW DATABASES
    /// lists both.
    pub fn home(&self) -> Option<&str> {
        match self {
            Self::ApplicationRole { application, .. } => Some(application),
            _ => self.database(),
        }
    }

    /// The database of a database role.
    pub fn database(&self) -> Option<&str> {
        match self {
            Self::DatabaseRole { database, .. } => Some(database),
            _ => None,
        }
    }

    /// Its name without its database.
    pub fn own_name(&self) -> &str {
        match self {
            Self::Role(name)
            | Self::DatabaseRole { name, .. }
            | Self::ApplicationRole { name, .. }
            | Self::User(name)
            | Self::Share(name)
            | Self::Consumer(name)
            | Self::Application(name) => name,
        }
    }

    /// Its kind in SQL.
    pub fn keyword(&self) -> &'static str {
        match self {
            Self::Role(_) => "ROLE",
            Self::DatabaseRole { .. } => "DATABASE ROLE",
            Self::ApplicationRole { .. } => "APPLICATION ROLE",
            Self::User(_) => "USER",
            Self::Share(_) => "SHARE",
            Self::Consumer(_) => "ACCOUNT",
            Self::Application(_) => "APPLICATION",
        }
    }

    /// Its name in SQL, such as `"SALES"."READER"`.
    pub fn sql_name(&self) -> String {
        sql::qualified(self.home().into_iter().chain([self.own_name()]))
    }
}

impl fmt::Display for Grantee {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.keyword(), self.sql_name())
    }
}

fn without_prefix<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (start, name) = text.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then_some(name)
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
    for prefix in [USER_PREFIX, SHARE_PREFIX, APPLICATION_ROLE_PREFIX] {
        if let Some(name) = without_prefix(text, prefix) {
            return format!("{prefix}{}", fold_pattern(name));
        }
    }
    fold_pattern(text)
}

/// A pattern over users, with or without their prefix.
pub(crate) fn user_pattern(text: &str) -> String {
    let text = text.trim();
    let name = without_prefix(text, USER_PREFIX).unwrap_or(text);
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

//! `scope`: what a target has authority over.

use super::{Dialect, Name, NamePart};
use crate::model::Naming;
use crate::source::{Span, Spanned};

/// What becomes of the roles that a policy does not list: `scope.unlisted`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Unlisted {
    #[default]
    Report,
    Ignore,
    /// Those that `scope.roles` matches lose their login, and the others are reported.
    Disable,
}

/// The keys under `scope`.
///
/// In its methods, `is_default` says that a database is in scope when `databases` is left out, and
/// `is_system` that a container is the system's own, which patterns pass over.
#[derive(Default)]
pub(crate) struct Scope {
    pub databases: Option<Vec<Name>>,
    pub schemas: Option<Vec<Name>>,
    pub except: Vec<Name>,
    pub(super) naming: Naming,
    pub roles: Vec<Spanned<NamePart>>,
    pub users: Vec<Spanned<NamePart>>,
    pub except_roles: Vec<Spanned<NamePart>>,
    pub unlisted: Unlisted,
}

impl Scope {
    /// Whether `databases` brings the database in, even if `except` then leaves it out.
    pub fn lists_database(&self, name: &str, is_default: bool, is_system: bool) -> bool {
        let Some(databases) = &self.databases else {
            return is_default;
        };
        databases
            .iter()
            .any(|database| database.parts[0].matches_container(name, is_system))
    }

    pub fn covers_database(&self, name: &str, is_default: bool, is_system: bool) -> bool {
        if !self.lists_database(name, is_default, is_system) {
            return false;
        }
        // The connected database often shares its name with a schema. Where names leave their
        // database out, `except: [shop]` means that schema, and never this database.
        if is_default && self.naming == Naming::WithinDatabase {
            return true;
        }
        for excepted in &self.except {
            if let [only] = &*excepted.parts
                && only.matches(name)
            {
                return false;
            }
        }
        true
    }

    pub fn covers_schema(&self, database: &str, name: &str, is_system: bool) -> bool {
        let Some(schemas) = &self.schemas else {
            return !is_system;
        };
        schemas.iter().any(|written| match &*written.parts {
            [schema] => schema.matches_container(name, is_system),
            [outer, schema] => outer.matches(database) && schema.matches_container(name, is_system),
            _ => false,
        })
    }

    /// The pattern in `roles` that makes the principal managed.
    pub fn managing_pattern(&self, dialect: &dyn Dialect, principal: &str) -> Option<Span> {
        first_match(&self.roles, dialect, principal)
    }

    /// The pattern in `users` that makes the user managed.
    pub fn managing_user_pattern(&self, dialect: &dyn Dialect, principal: &str) -> Option<Span> {
        first_match(&self.users, dialect, principal)
    }

    /// The pattern in `except_roles` that makes the principal another team's.
    pub fn excepting_pattern(&self, dialect: &dyn Dialect, principal: &str) -> Option<Span> {
        first_match(&self.except_roles, dialect, principal)
    }
}

fn first_match(
    patterns: &[Spanned<NamePart>],
    dialect: &dyn Dialect,
    principal: &str,
) -> Option<Span> {
    for pattern in patterns {
        if pattern.value.matches_principal(dialect, principal) {
            return Some(pattern.span);
        }
    }
    None
}

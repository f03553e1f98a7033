//! `scope`: what a target has authority over.

use super::{Dialect, Name, Part, Reader};
use crate::model::Logins;
use crate::model::Naming;
use crate::problems::Problem;
use crate::source::{Span, Spanned};

use crate::yaml::Node;

/// What becomes of the roles that a policy does not list: `scope.unlisted`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Unlisted {
    #[default]
    Report,
    Ignore,
    /// Those that `scope.roles` matches lose their login, and the others are reported.
    Disable,
}

#[derive(Default)]
pub(crate) struct Scope {
    pub databases: Option<Vec<Name>>,
    pub schemas: Option<Vec<Name>>,
    pub except: Vec<Name>,
    /// Whether names leave their database out. A lone name in `except` is then never the connected database, which
    /// often shares its name with a schema.
    names_omit_database: bool,
    pub roles: Vec<Spanned<Part>>,
    pub users: Vec<Spanned<Part>>,
    pub except_roles: Vec<Spanned<Part>>,
    pub unlisted: Unlisted,
}

/// A pattern passes over the system's own containers, and an exact name does not.
pub(super) fn reaches(part: &Part, name: &str, is_system: bool) -> bool {
    part.matches(name) && (!is_system || part.exact().is_some())
}

fn first_match(patterns: &[Spanned<Part>], dialect: &dyn Dialect, principal: &str) -> Option<Span> {
    patterns
        .iter()
        .find(|pattern| pattern.value.matches_principal(dialect, principal))
        .map(|pattern| pattern.span)
}

impl Scope {
    /// Whether `databases` brings the database in, be it then left out by `except` or not.
    pub fn lists_database(&self, name: &str, is_default: bool, is_system: bool) -> bool {
        match &self.databases {
            Some(databases) => databases
                .iter()
                .any(|database| reaches(&database.parts[0], name, is_system)),
            None => is_default,
        }
    }

    pub fn covers_database(&self, name: &str, is_default: bool, is_system: bool) -> bool {
        let is_named = self.lists_database(name, is_default, is_system);
        let is_it = |other: &Name| matches!(&*other.parts, [only] if only.matches(name));
        is_named && ((is_default && self.names_omit_database) || !self.except.iter().any(is_it))
    }

    pub fn covers_schema(&self, database: &str, name: &str, is_system: bool) -> bool {
        let Some(schemas) = &self.schemas else {
            return !is_system;
        };
        schemas.iter().any(|schema| match &*schema.parts {
            [own] => reaches(own, name, is_system),
            [outer, own] => outer.matches(database) && reaches(own, name, is_system),
            _ => false,
        })
    }

    /// The pattern in `roles` that makes the principal managed.
    pub fn claims(&self, dialect: &dyn Dialect, principal: &str) -> Option<Span> {
        first_match(&self.roles, dialect, principal)
    }

    /// The pattern in `users` that makes the user managed.
    pub fn claims_user(&self, dialect: &dyn Dialect, principal: &str) -> Option<Span> {
        first_match(&self.users, dialect, principal)
    }

    /// The pattern in `except_roles` that makes the principal another team's.
    pub fn spares(&self, dialect: &dyn Dialect, principal: &str) -> Option<Span> {
        first_match(&self.except_roles, dialect, principal)
    }
}

impl Reader<'_> {
    pub fn scope(&self, node: Option<&Node>) -> Scope {
        let Some(node) = node else {
            return Scope::default();
        };
        let mut fields = node.fields("`scope`", self.problems);
        let mut patterns = |key, fold: &dyn Fn(&str) -> String| -> Vec<Spanned<Part>> {
            let pattern = |text: Spanned<&str>| Spanned {
                value: Part::unquoted(&fold(text.value)),
                span: text.span,
            };
            fields
                .texts(key)
                .into_iter()
                .flatten()
                .map(pattern)
                .collect()
        };
        let [roles, except_roles] = ["roles", "except_roles"]
            .map(|key| patterns(key, &|text| self.dialect.principal_pattern(text)));
        let users = match self.vocabulary.logins == Logins::Users {
            true => patterns("users", &|text| self.dialect.account_pattern(text)),
            false => Vec::new(),
        };
        let schema = |text: &Spanned<&str>| {
            // Where names have their database, a lone part means that schema in every database.
            let lone = self
                .name(text, None)
                .ok()
                .filter(|name| name.parts.len() == 1);
            lone.or_else(|| {
                self.problems
                    .accept(text.span, self.name(text, self.vocabulary.schema))
            })
        };
        Scope {
            databases: fields
                .get("databases")
                .map(|node| self.names(node, self.vocabulary.database)),
            schemas: fields
                .texts("schemas")
                .map(|texts| texts.iter().filter_map(schema).collect()),
            except: fields
                .get("except")
                .map(|node| self.names(node, None))
                .unwrap_or_default(),
            names_omit_database: self.vocabulary.naming == Naming::WithinDatabase,
            roles,
            users,
            except_roles,
            unlisted: fields
                .text("unlisted")
                .map(|text| self.unlisted(&text))
                .unwrap_or_default(),
        }
    }

    fn unlisted(&self, text: &Spanned<&str>) -> Unlisted {
        match text.value.to_ascii_lowercase().as_str() {
            "report" => Unlisted::Report,
            "ignore" => Unlisted::Ignore,
            "disable" => Unlisted::Disable,
            _ => {
                self.problems.error(Problem::new(
                    text.span,
                    "`unlisted` is `report`, `ignore` or `disable`",
                ));
                Unlisted::Report
            }
        }
    }
}

//! `scope`: what a target has authority over.

use super::{Name, Part, Reader};
use crate::source::{Span, Spanned};
use crate::yaml::Node;

#[derive(Default)]
pub(crate) struct Scope {
    pub databases: Option<Vec<Name>>,
    pub schemas: Option<Vec<Name>>,
    pub except: Vec<Name>,
    pub roles: Vec<Spanned<Part>>,
    pub except_roles: Vec<Spanned<Part>>,
}

/// A pattern passes over the system's own containers, and an exact name does not.
fn reaches(part: &Part, name: &str, is_system: bool) -> bool {
    part.matches(name) && (!is_system || part.exact().is_some())
}

impl Scope {
    pub fn covers_database(&self, name: &str, is_default: bool, is_system: bool) -> bool {
        match &self.databases {
            Some(databases) => databases.iter().any(|database| reaches(&database.parts[0], name, is_system)),
            None => is_default,
        }
    }

    pub fn covers_schema(&self, database: &str, name: &str, is_system: bool) -> bool {
        let Some(schemas) = &self.schemas else { return !is_system };
        schemas.iter().any(|schema| match &*schema.parts {
            [own] => reaches(own, name, is_system),
            [outer, own] => outer.matches(database) && reaches(own, name, is_system),
            _ => false,
        })
    }

    /// The pattern in `roles` that makes the principal managed.
    pub fn claims(&self, principal: &str) -> Option<Span> {
        self.roles.iter().find(|pattern| pattern.value.matches(principal)).map(|pattern| pattern.span)
    }

    /// The pattern in `except_roles` that makes the principal another team's.
    pub fn spares(&self, principal: &str) -> Option<Span> {
        self.except_roles.iter().find(|pattern| pattern.value.matches(principal)).map(|pattern| pattern.span)
    }
}

impl Reader<'_> {
    pub fn scope(&self, node: Option<&Node>) -> Scope {
        let Some(node) = node else { return Scope::default() };
        let mut fields = node.fields("`scope`", self.problems);
        let mut patterns = |key| -> Vec<Spanned<Part>> {
            let pattern = |text: Spanned<&str>| Spanned {
                value: Part::unquoted(&self.dialect.principal_pattern(text.value)),
                span: text.span,
            };
            fields.texts(key).into_iter().flatten().map(pattern).collect()
        };
        let (roles, except_roles) = (patterns("roles"), patterns("except_roles"));
        let schema = |text: &Spanned<&str>| {
            // Where names have their database, a lone part means that schema in every database.
            let lone = self.name(text, None).ok().filter(|name| name.parts.len() == 1);
            lone.or_else(|| self.problems.accept(text.span, self.name(text, self.vocabulary.schema)))
        };
        Scope {
            databases: fields.get("databases").map(|node| self.names(node, self.vocabulary.database)),
            schemas: fields.texts("schemas").map(|texts| texts.iter().filter_map(schema).collect()),
            except: fields.get("except").map(|node| self.names(node, None)).unwrap_or_default(),
            roles,
            except_roles,
        }
    }
}

//! How dotted names lie over the tree of objects, whatever the scope.
//!
//! One system writes a table as `shop.sales.orders`, another as `sales.orders`, and one with no
//! schemas as `shop.orders`. This module knows the difference, so that the others need not.

use super::Resolver;
use crate::model::{KindId, ObjectId, Place};
use crate::rules::{Arguments, Name, NamePart};

/// The first `length` parts of `name`, as a name of their own.
pub(super) fn prefix(name: &Name, length: usize) -> Name {
    Name {
        parts: name.parts[..length].into(),
        arguments: Arguments::Unstated,
        span: name.span,
    }
}

impl Resolver<'_> {
    /// Whether names leave their database out, so that a rule is tried in several.
    pub fn names_omit_database(&self) -> bool {
        self.state.vocabulary.omitted_container().is_some()
    }

    /// The parts that a policy writes for a database or schema. A database that names leave out
    /// has none.
    fn written_parts(&self, container: ObjectId) -> Vec<&str> {
        let mut parts = Vec::new();
        for id in self.state.self_and_containers(container) {
            parts.push(self.state.object(id).name());
        }
        if self.names_omit_database() {
            parts.pop();
        }
        parts.reverse();
        parts
    }

    /// How many parts a policy writes for what directly holds tables. That is a schema, or a
    /// database in a system with no schemas.
    pub fn table_container_parts(&self) -> usize {
        let vocabulary = &self.state.vocabulary;
        match vocabulary.schema.or(vocabulary.database) {
            Some(kind) if Some(kind) != vocabulary.omitted_container() => vocabulary.parts(kind),
            _ => 0,
        }
    }

    /// Whether `name` is that of what directly holds tables and then `*`, as `hr.*` is.
    pub fn is_all_contents(&self, name: &Name) -> bool {
        matches!(name.parts.last(), Some(NamePart::Any))
            && name.arguments == Arguments::Unstated
            && name.parts.len() == self.table_container_parts() + 1
    }

    /// Whether `name` may stand for something within the container.
    pub fn leads_into(&self, name: &Name, container: ObjectId) -> bool {
        let written = self.written_parts(container);
        if name.parts.len() <= written.len() {
            return false;
        }
        for (part, text) in name.parts.iter().zip(written) {
            if !part.matches(text) {
                return false;
            }
        }
        true
    }

    /// What holds the object at the top of the tree, or the object itself if it is there.
    pub fn outermost(&self, id: ObjectId) -> ObjectId {
        self.state.self_and_containers(id).last().unwrap_or(id)
    }

    pub fn all_databases(&self) -> Vec<ObjectId> {
        let mut databases = self.state.children(None).to_vec();
        databases.retain(|&id| self.state.is_database(id));
        databases
    }

    /// The schemas of `databases`, the system's own among them.
    pub fn all_schemas(&self, databases: &[ObjectId]) -> Vec<ObjectId> {
        let mut schemas = Vec::new();
        for &database in databases {
            for &id in self.state.children(Some(database)) {
                if self.state.is_schema(id) {
                    schemas.push(id);
                }
            }
        }
        schemas
    }

    /// Whether `part` matches the object's own name.
    pub fn is_called(&self, id: ObjectId, part: &NamePart) -> bool {
        part.matches(self.state.object(id).name())
    }

    /// What exists in `parent` under a name that `part` matches, and is of a wanted kind.
    pub fn children_called(
        &self,
        parent: Option<ObjectId>,
        part: &NamePart,
        is_wanted: impl Fn(KindId) -> bool,
    ) -> Vec<ObjectId> {
        let mut found = match part.exact() {
            Some(name) => self.state.named(parent, name).collect(),
            None => self.state.children(parent).to_vec(),
        };
        found.retain(|&id| {
            let object = self.state.object(id);
            is_wanted(object.kind) && !object.is_stand_in() && part.matches(object.name())
        });
        found
    }

    /// Whether the object fits what a name has in parentheses.
    pub fn has_arguments(&self, id: ObjectId, arguments: &Arguments) -> bool {
        match arguments {
            Arguments::Unstated => true,
            Arguments::Any => self.state.object(id).signature().is_some(),
            Arguments::Exact(written) => self.state.has_signature(id, written),
        }
    }

    /// The objects of any kind that `name` stands for, in scope or not, as an `except` needs them.
    /// A name that leaves its database out is tried in each of `databases`.
    pub fn anything_named(&self, name: &Name, databases: &[ObjectId]) -> Vec<ObjectId> {
        let vocabulary = &self.state.vocabulary;
        let omitted = vocabulary.omitted_container();
        let mut parents = vec![None];
        if self.names_omit_database() {
            parents.extend(databases.iter().copied().map(Some));
        }

        let mut found = Vec::new();
        for (index, part) in name.parts.iter().enumerate() {
            let is_last = index + 1 == name.parts.len();
            found.clear();
            for parent in parents {
                found.extend(self.children_called(parent, part, |kind| {
                    Some(kind) != omitted && (is_last || vocabulary.is_container(kind))
                }));
            }
            parents = found.iter().copied().map(Some).collect();
        }
        found.retain(|&id| self.has_arguments(id, &name.arguments));

        // The dots in a standalone object's name separate nothing.
        if let Some(whole) = joined(name) {
            for id in self.state.named(None, &whole) {
                if self.state.kind(id).place == Place::Standalone {
                    found.push(id);
                }
            }
        }
        found
    }

    /// The start of `name` up to its first wildcard, if that names nothing. It is `hr` for `hr.*`,
    /// and the whole of an exact name.
    pub fn missing_start(&self, name: &Name, databases: &[ObjectId]) -> Option<Name> {
        let start = match name.parts.iter().position(|part| part.exact().is_none()) {
            Some(first_wildcard) => prefix(name, first_wildcard),
            None => name.clone(),
        };
        if start.parts.is_empty() || !self.anything_named(&start, databases).is_empty() {
            return None;
        }
        Some(start)
    }
}

/// The parts of an exact name with dots between them, and no quotes.
fn joined(name: &Name) -> Option<String> {
    let mut parts = Vec::new();
    for part in &name.parts {
        parts.push(part.exact()?);
    }
    Some(parts.join("."))
}

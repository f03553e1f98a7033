//! What an `except` or the scope leaves out of all the objects of a kind in one container.

use super::Resolver;
use crate::model::{KindId, ObjectId};
use crate::rules::{Name, NamePart};
use crate::source::Span;

/// What is left out of one container.
pub(super) enum LeftOut {
    Nothing,
    /// A database or a schema in it, now or later. The others may still be whole.
    Containers,
    /// Single objects, which are named here.
    Object(Span),
}

impl LeftOut {
    /// Containers come first, since the objects may lie in one of them.
    pub fn or(self, other: Self) -> Self {
        match (self, other) {
            (Self::Containers, _) | (_, Self::Containers) => Self::Containers,
            (Self::Nothing, other) => other,
            (first, _) => first,
        }
    }
}

impl Resolver<'_> {
    /// What the scope leaves out of the objects of `kind` in `container`, or in the whole system.
    pub fn left_out_of_scope(&self, kind: KindId, container: Option<ObjectId>) -> LeftOut {
        let scope = &self.rules.scope;
        let vocabulary = &self.state.vocabulary;
        let mut left_out = self.left_out_by(&scope.except, kind, container);
        if let Some(listed) = &scope.databases
            && container.is_none()
            && !listed
                .iter()
                .any(|name| matches!(*name.parts, [NamePart::Any]))
        {
            if vocabulary.is_in_database(kind) {
                left_out = LeftOut::Containers;
            } else if vocabulary.is_database(kind)
                && let Some(first) = listed.first()
            {
                left_out = left_out.or(LeftOut::Object(first.span));
            }
        }
        if let Some(listed) = &scope.schemas
            && container.is_none_or(|id| self.state.is_database(id))
            && !listed
                .iter()
                .any(|name| self.is_every_schema(name, container))
        {
            if vocabulary.is_in_schema(kind) || (vocabulary.is_schema(kind) && container.is_none())
            {
                left_out = LeftOut::Containers;
            } else if vocabulary.is_schema(kind)
                && let Some(first) = listed.first()
            {
                left_out = left_out.or(LeftOut::Object(first.span));
            }
        }
        left_out
    }

    /// What the names of an `except` leave out of the same.
    pub fn left_out_by(
        &self,
        names: &[Name],
        kind: KindId,
        container: Option<ObjectId>,
    ) -> LeftOut {
        let vocabulary = &self.state.vocabulary;
        let own_parts = vocabulary.parts(kind);
        let inner_parts = match container {
            Some(id) => self.state.self_and_containers(id).count() + 1,
            None => 1,
        };
        let mut left_out = LeftOut::Nothing;
        for name in names {
            if name.parts.len() > own_parts
                || container.is_some_and(|id| !self.leads_into(name, id))
            {
                continue;
            }
            let found = self.anything_named(name, &[]);
            let finds = |is_sought: &dyn Fn(KindId) -> bool| {
                found
                    .iter()
                    .any(|&id| is_sought(self.state.object(id).kind))
            };
            if name.parts.len() < own_parts {
                // An exact name of one part may be a warehouse's just as well as a database's.
                if !name.is_exact() || finds(&|kind| vocabulary.is_container(kind)) {
                    return LeftOut::Containers;
                }
            } else if inner_parts < own_parts && name.ends_in_any() {
                return LeftOut::Containers;
            } else if finds(&|found| vocabulary.stands_for(kind, found))
                || (!name.is_exact() && own_parts > 1)
            {
                left_out = left_out.or(LeftOut::Object(name.span));
            }
        }
        left_out
    }

    /// Whether a name in `scope.schemas` takes in every schema that the database will ever have, or
    /// without one, that any database will.
    pub fn is_every_schema(&self, name: &Name, database: Option<ObjectId>) -> bool {
        match (&*name.parts, database) {
            ([NamePart::Any] | [NamePart::Any, NamePart::Any], _) => true,
            ([_, NamePart::Any], Some(database)) => self.leads_into(name, database),
            _ => false,
        }
    }
}

//! From names to objects and back.

use super::access::Actor;
use super::{Account, Id, ROOT};
use crate::snowflake::error::{Result, SqlError};
use crate::snowflake::kinds::{DATABASE, DATABASE_ROLE, Level, SCHEMA};
use crate::snowflake::sql::{Name, quote};

impl Account {
    /// Finds an object. What the actor cannot see gives the same error as what is not there.
    pub(super) fn resolve(&self, actor: &Actor, name: &Name) -> Result<Id> {
        if name.kind.level == Level::Root {
            return Ok(ROOT);
        }
        let (parent, last) = self.resolve_parent(actor, name)?;
        self.child(
            parent,
            name.kind,
            last,
            name.types.as_deref().unwrap_or_default(),
        )
        .filter(|&id| name.kind.reaches(self[id].kind) && self.is_visible(actor, id))
        .ok_or_else(|| SqlError::missing(name.kind.keyword, self.qualified(parent, &quote(last))))
    }

    /// Finds the container of a name, filling in the current database and schema. Also gives the last part.
    pub(super) fn resolve_parent<'a>(
        &self,
        actor: &Actor,
        name: &'a Name,
    ) -> Result<(Id, &'a str)> {
        let (last, qualifiers) = name
            .parts
            .split_last()
            .ok_or_else(SqlError::cannot_perform)?;
        let (kind, current) = match name.kind.level {
            Level::Schema => (SCHEMA, actor.schema),
            Level::Database => (DATABASE, actor.database),
            _ if qualifiers.is_empty() => return Ok((ROOT, last)),
            _ => return Err(SqlError::syntax('.')),
        };
        if !qualifiers.is_empty() {
            return Ok((
                self.resolve(
                    actor,
                    &Name {
                        kind,
                        parts: qualifiers.to_vec(),
                        types: None,
                    },
                )?,
                last,
            ));
        }
        current
            .map(|parent| (parent, last.as_str()))
            .ok_or_else(|| {
                let what = kind.keyword.to_lowercase();
                SqlError::new(
                    "090105",
                    "22000",
                    format!("This session does not have a current {what}."),
                )
            })
    }

    /// A grantee need not be visible: any role may grant to any other.
    pub(super) fn resolve_grantee(&self, actor: &Actor, name: &Name) -> Result<Id> {
        let (parent, last) = self.resolve_parent(actor, name)?;
        self.child(parent, name.kind, last, "").ok_or_else(|| {
            SqlError::missing(name.kind.keyword, self.qualified(parent, &quote(last)))
        })
    }

    fn qualified(&self, parent: Id, part: &str) -> String {
        if parent == ROOT {
            part.to_owned()
        } else {
            format!("{}.{part}", self[parent].full_name)
        }
    }

    pub(super) fn refresh_full_names(&mut self, id: Id) {
        let object = &self[id];
        let part = match &object.signature {
            None => quote(&object.name),
            Some(signature) if self.legacy_names => {
                quote(&(object.name.clone() + &signature.legacy_suffix()))
            }
            Some(signature) => format!(
                "{}({})",
                quote(&object.name),
                signature.types_with_defaults()
            ),
        };
        self[id].full_name = self.qualified(self[id].parent, &part);
        for child in self[id].children.values().copied().collect::<Vec<_>>() {
            self.refresh_full_names(child);
        }
    }

    /// As in `grantee_name`, where a database role has lost its database in the current form.
    pub(super) fn grantee_name(&self, id: Id) -> String {
        let grantee = &self[id];
        if self.legacy_names && grantee.kind == DATABASE_ROLE {
            &grantee.full_name
        } else {
            &grantee.name
        }
        .clone()
    }

    pub(super) fn insufficient(&self, id: Id) -> SqlError {
        SqlError::insufficient(self[id].kind.keyword, &self[id].name)
    }
}

//! From names to objects and back.

use super::access::Actor;
use super::{ACCOUNT_LOCATOR, Account, Id, ROOT};
use crate::snowflake::error::{Result, SqlError};
use crate::snowflake::kinds::{
    APPLICATION, APPLICATION_ROLE, DATABASE, DATABASE_ROLE, Kind, Level, SCHEMA, SHARE,
};
use crate::snowflake::sql::{Name, quote};

impl Account {
    /// Finds an object. What the actor cannot see gives the same error as what is not there.
    pub(super) fn resolve(&self, actor: &Actor, name: &Name) -> Result<Id> {
        if name.kind.level == Level::Root {
            return Ok(ROOT);
        }
        let parent = self.resolve_parent(actor, name)?;
        if let Some(id) = self.child(parent, name.kind, name.last_part(), name.argument_types())
            && self.is_of_kind(id, name.kind)
            && self.is_visible(actor, id)
        {
            return Ok(id);
        }
        Err(self.missing(parent, name))
    }

    /// Whether a kind's keyword can name this object.
    pub(super) fn is_of_kind(&self, id: Id, kind: &Kind) -> bool {
        kind.matches(self[id].kind) || (kind == APPLICATION && id == self.snowflake)
    }

    /// Finds the container of a name, filling in the current database and schema.
    pub(super) fn resolve_parent(&self, actor: &Actor, name: &Name) -> Result<Id> {
        let [qualifiers @ .., _] = name.parts.as_slice() else {
            return Err(SqlError::cannot_perform());
        };
        let kind = match name.kind.level {
            Level::Schema => SCHEMA,
            Level::Database if name.kind == APPLICATION_ROLE => APPLICATION,
            Level::Database => DATABASE,
            _ if qualifiers.is_empty() => return Ok(ROOT),
            _ => return Err(SqlError::syntax('.')),
        };
        if !qualifiers.is_empty() {
            let container = Name {
                kind,
                parts: qualifiers.to_vec(),
                types: None,
            };
            return self.resolve(actor, &container);
        }
        let current = if kind == SCHEMA {
            actor.schema
        } else {
            actor.database
        };
        let Some(parent) = current else {
            let keyword = kind.keyword.to_lowercase();
            let message = format!("This session does not have a current {keyword}.");
            return Err(SqlError::new("090105", "22000", message));
        };
        Ok(parent)
    }

    /// Finds a grantee, which need not be visible: any role may grant to any other.
    pub(super) fn resolve_grantee(&self, actor: &Actor, name: &Name) -> Result<Id> {
        let parent = self.resolve_parent(actor, name)?;
        self.child(parent, name.kind, name.last_part(), "")
            .filter(|&id| self[id].kind == name.kind)
            .ok_or_else(|| self.missing(parent, name))
    }

    fn missing(&self, parent: Id, name: &Name) -> SqlError {
        let full_name = self.qualified(parent, &quote(name.last_part()));
        SqlError::missing(name.kind.keyword, full_name)
    }

    fn qualified(&self, parent: Id, part: &str) -> String {
        if parent == ROOT {
            part.to_owned()
        } else {
            format!("{}.{part}", self[parent].full_name)
        }
    }

    /// Works out the full names of an object and all that it holds, after it is created or renamed.
    pub(super) fn refresh_full_names(&mut self, id: Id) {
        let object = &self[id];
        let part = match &object.signature {
            None => quote(&object.name),
            Some(signature) if self.options.legacy_names => {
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

    /// The text of the `grantee_name` column. Only the legacy form names a database role's
    /// database, or a share's account.
    pub(super) fn grantee_name(&self, id: Id) -> String {
        let grantee = &self[id];
        if self.options.legacy_names && grantee.kind == DATABASE_ROLE {
            grantee.full_name.clone()
        } else if self.options.legacy_names && grantee.kind == SHARE {
            format!("{ACCOUNT_LOCATOR}.{}", grantee.name)
        } else {
            grantee.name.clone()
        }
    }

    pub(super) fn insufficient(&self, id: Id) -> SqlError {
        SqlError::insufficient(self[id].kind.keyword, &self[id].name)
    }
}

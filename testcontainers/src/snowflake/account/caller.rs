//! Caller grants, which give no access and which only `SHOW CALLER GRANTS` lists.

use super::access::Actor;
use super::grant_rows::{INHERITED_COLUMNS, Row};
use super::{Account, Id, ROOT};
use crate::snowflake::Rows;
use crate::snowflake::error::{Result, SqlError};
use crate::snowflake::kinds::{Kind, SHARE, USER};
use crate::snowflake::sql::{Privileges, Target};

#[derive(PartialEq)]
pub struct CallerGrant {
    /// The object, or for an inherited grant the container.
    pub object: Id,
    /// For an inherited grant, the kind that it covers.
    inherited_by: Option<&'static Kind>,
    privilege: String,
    pub grantee: Id,
}

impl Account {
    /// The grants that a statement names, if the actor may make or remove them.
    fn named_caller_grants(
        &self,
        actor: &Actor,
        statement: &Privileges,
    ) -> Result<Vec<CallerGrant>> {
        if !self.holds(&actor.active, "MANAGE CALLER GRANTS", ROOT) {
            return Err(self.insufficient(ROOT));
        }
        let grantee = self.resolve_grantee(actor, &statement.grantee)?;
        if self[grantee].kind == USER || self[grantee].kind == SHARE {
            return Err(SqlError::unsupported("caller grants to a user or a share"));
        }
        let mut inherited_by = None;
        let object = match &statement.target {
            Target::Object(name) => self.resolve(actor, name)?,
            Target::All(kind, container) | Target::Future(kind, container) => {
                inherited_by = Some(*kind);
                self.resolve(actor, container)?
            }
        };
        let mut grants = Vec::new();
        for privilege in self.expand(statement, inherited_by.unwrap_or(self[object].kind))? {
            grants.push(CallerGrant {
                object,
                inherited_by,
                privilege,
                grantee,
            });
        }
        Ok(grants)
    }

    pub(super) fn grant_caller(&mut self, actor: &Actor, statement: &Privileges) -> Result<Rows> {
        for grant in self.named_caller_grants(actor, statement)? {
            if !self.caller_grants.contains(&grant) {
                self.caller_grants.push(grant);
            }
        }
        Ok(Rows::done())
    }

    pub(super) fn revoke_caller(&mut self, actor: &Actor, statement: &Privileges) -> Result<Rows> {
        let named = self.named_caller_grants(actor, statement)?;
        self.caller_grants.retain(|grant| !named.contains(grant));
        Ok(Rows::done())
    }

    /// The caller grants that match, on the objects that the actor can see.
    pub(super) fn show_caller_grants(
        &self,
        actor: &Actor,
        matches: impl Fn(&CallerGrant) -> bool,
    ) -> Rows {
        let mut found = Vec::new();
        for grant in &self.caller_grants {
            if !matches(grant) || !self.is_visible_with_containers(actor, grant.object) {
                continue;
            }
            let mut row = self.plain_row(grant.object, &grant.privilege, grant.grantee);
            if let Some(kind) = grant.inherited_by {
                row = Row {
                    kind,
                    name: "",
                    inherited_from: Some(grant.object),
                    ..row
                };
            }
            found.push(row);
        }
        let columns = format!(
            "created_on privilege granted_on name {INHERITED_COLUMNS} granted_to grantee_name"
        );
        self.render(&columns, &found)
    }
}

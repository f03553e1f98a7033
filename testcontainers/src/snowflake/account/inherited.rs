//! Inherited grants: one grant on a container, for every object of a kind in it.
//!
//! Unlike `ON ALL` and `ON FUTURE`, they leave nothing on the objects. So a revoke on one object
//! does not touch them, and revoking one takes the privilege from every object at once.

use super::access::Actor;
use super::grant_rows::Row;
use super::{Account, Id, MANAGE_GRANTS, OWNERSHIP, ROOT};
use crate::snowflake::Rows;
use crate::snowflake::error::{Result, SqlError};
use crate::snowflake::kinds::{APPLICATION, APPLICATION_ROLE, Kind, SHARE};
use crate::snowflake::sql::{Privileges, Target};

pub struct InheritedGrant {
    pub container: Id,
    pub kind: &'static Kind,
    pub privilege: String,
    pub grantee: Id,
    pub grantor: Id,
}

/// What a `GRANT INHERITED` or a `REVOKE INHERITED` is about.
struct Subject {
    container: Id,
    kind: &'static Kind,
    privileges: Vec<String>,
    grantee: Id,
}

impl Subject {
    fn covers(&self, row: &InheritedGrant, privilege: &str) -> bool {
        row.kind == self.kind && row.grantee == self.grantee && row.privilege == privilege
    }
}

impl Account {
    /// Runs the checks that both statements share.
    fn inherited_subject(&self, actor: &Actor, statement: &Privileges) -> Result<Subject> {
        if !self.has_inherited_grants_on() {
            return Err(SqlError::unsupported("inherited grants"));
        }
        let Target::All(kind, container) = &statement.target else {
            return Err(SqlError::syntax("INHERITED"));
        };
        let container = self.resolve(actor, container)?;
        let grantee = self.resolve_grantee(actor, &statement.grantee)?;
        let names = statement.names.as_deref().unwrap_or_default();
        let refusal = if !kind.inheritable {
            Some("on objects of this type")
        } else if names
            .iter()
            .any(|name| name == OWNERSHIP || name == MANAGE_GRANTS)
        {
            Some("of this privilege")
        } else if !self.takes_inherited_grants(container) {
            Some("in this container")
        } else if self[grantee].kind == SHARE
            || self[grantee].kind == APPLICATION_ROLE
            || self.is_shared(grantee)
        {
            Some("to this grantee")
        } else {
            None
        };
        if let Some(refusal) = refusal {
            return Err(SqlError::unsupported(format!("inherited grants {refusal}")));
        }
        self.check_database_role_scope(grantee, container)?;
        if !self.manages(actor, container) {
            return Err(self.insufficient(container));
        }
        Ok(Subject {
            container,
            kind,
            privileges: self.expand(statement, kind)?,
            grantee,
        })
    }

    /// What is imported, or part of an application, is beyond even a grant on the account.
    fn takes_inherited_grants(&self, id: Id) -> bool {
        let is_in_application = self
            .database_of(id)
            .is_some_and(|database| self[database].kind == APPLICATION);
        !is_in_application
            && self.imported_database(id).is_none()
            && !self.is_information_schema(id)
    }

    pub(super) fn grant_inherited(
        &mut self,
        actor: &Actor,
        statement: &Privileges,
    ) -> Result<Rows> {
        let mut subject = self.inherited_subject(actor, statement)?;
        let Subject {
            container,
            kind,
            grantee,
            ..
        } = subject;
        self.restrict_to_grantee(statement, &mut subject.privileges, grantee, container)?;
        self[grantee].granting_containers.insert(container);
        let grants = &mut self[container].inherited_grants;
        for privilege in &subject.privileges {
            if !grants.iter().any(|row| subject.covers(row, privilege)) {
                grants.push(InheritedGrant {
                    container,
                    kind,
                    privilege: privilege.clone(),
                    grantee,
                    grantor: actor.role,
                });
            }
        }
        Ok(Rows::done())
    }

    /// Only a grant on the very same container is removed. Any other is left with no error.
    pub(super) fn revoke_inherited(
        &mut self,
        actor: &Actor,
        statement: &Privileges,
    ) -> Result<Rows> {
        let subject = self.inherited_subject(actor, statement)?;
        for privilege in &subject.privileges {
            self[subject.container]
                .inherited_grants
                .retain(|row| !subject.covers(row, privilege));
        }
        Ok(Rows::done())
    }

    /// The inherited grants that reach an object, from its schema outwards. No level hides another.
    pub(super) fn inherited_on(&self, id: Id) -> Vec<&InheritedGrant> {
        let mut found = Vec::new();
        let mut container = id;
        while container != ROOT {
            container = self[container].parent;
            for row in &self[container].inherited_grants {
                if row.kind == self[id].kind && self.suits_stage(id, &row.privilege) {
                    found.push(row);
                }
            }
        }
        if !found.is_empty() && !self.takes_inherited_grants(id) {
            found.clear();
        }
        found
    }

    /// A grantee's own inherited grants, in every container.
    pub(super) fn inherited_to(&self, grantee: Id) -> Vec<&InheritedGrant> {
        let mut found = Vec::new();
        for &container in &self[grantee].granting_containers {
            for row in &self[container].inherited_grants {
                if row.grantee == grantee {
                    found.push(row);
                }
            }
        }
        found
    }
}

impl InheritedGrant {
    /// The grant as it is shown apart from any object, which is with an empty name.
    pub fn row(&self) -> Row<'_> {
        Row {
            object: self.container,
            kind: self.kind,
            name: "",
            privilege: &self.privilege,
            grantee: self.grantee,
            grantor: Some(self.grantor),
            grant_option: false,
            expires_on: None,
            inherited_from: Some(self.container),
        }
    }
}

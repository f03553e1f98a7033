//! `GRANT` of privileges on objects that exist, and the checks that it shares with `REVOKE`.

use super::access::Actor;
use super::shares::shared_privileges;
use super::vocabulary::exclude_create;
use super::{Account, Grant, Grantor, IMPORTED_PRIVILEGES, Id, MANAGE_GRANTS, ROOT, USAGE};
use crate::snowflake::Rows;
use crate::snowflake::error::{Result, SqlError};
use crate::snowflake::kinds::{ACCOUNT, DATABASE_ROLE, ROLE, SHARE, STAGE, USER};
use crate::snowflake::sql::{Privileges, Target};

/// Which of the two statements is being run.
#[derive(Clone, Copy)]
pub enum Action {
    Grant,
    Revoke,
}

/// The objects of a statement, and the privileges meant on them as they are stored.
pub struct Expansion {
    pub objects: Vec<Id>,
    pub privileges: Vec<String>,
}

/// On a stage, nobody may be left with WRITE but not READ. `held` is what the grantee has so far.
pub fn check_stage_order(action: Action, changed: &[String], held: &[&str]) -> Result<()> {
    let changes_read = changed.iter().any(|name| name == "READ");
    let changes_write = changed.iter().any(|name| name == "WRITE");
    match action {
        Action::Grant if changes_write && !changes_read && !held.contains(&"READ") => {
            let message = "Privilege order violation. \
                READ should be granted before/simultaneously with WRITE.";
            Err(SqlError::new("003511", "23001", message))
        }
        Action::Revoke if changes_read && !changes_write && held.contains(&"WRITE") => {
            let message = "Privilege order violation. \
                WRITE should be revoked before/simultaneously with READ.";
            Err(SqlError::new("003512", "23001", message))
        }
        _ => Ok(()),
    }
}

/// What the actor was and was not allowed to do, across a statement's objects and privileges.
#[derive(Default)]
pub struct Tally {
    pub allowed: usize,
    denied: Vec<String>,
}

impl Tally {
    pub fn deny(&mut self, privilege: &str) {
        if !self.denied.iter().any(|denied| denied == privilege) {
            self.denied.push(privilege.to_owned());
        }
    }

    /// Fails if anything was denied. What was allowed has taken effect all the same.
    pub fn check(&self, action: Action) -> Result<()> {
        if self.denied.is_empty() {
            return Ok(());
        }
        let denied = self.denied.join(", ");
        let error = match action {
            Action::Grant if self.allowed == 0 => SqlError::new(
                "003102",
                "42501",
                "Grant not executed: Insufficient privileges.",
            ),
            Action::Revoke if self.allowed == 0 => SqlError::new(
                "003103",
                "42501",
                "Revoke not executed: Insufficient privileges.",
            ),
            Action::Grant => SqlError::new(
                "003011",
                "42501",
                format!("Grant partially executed: privileges [{denied}] not granted."),
            ),
            Action::Revoke => SqlError::new(
                "003012",
                "42501",
                format!("Revoke partially executed: privileges [{denied}] not revoked."),
            ),
        };
        Err(error)
    }
}

impl Account {
    /// The existing objects that a target covers.
    pub(super) fn targets(&self, actor: &Actor, target: &Target) -> Result<Vec<Id>> {
        match target {
            Target::Object(name) => {
                let id = self.resolve(actor, name)?;
                if self.is_information_schema(id) {
                    Err(self.insufficient(id))
                } else {
                    Ok(vec![id])
                }
            }
            Target::All(kind, container) if kind.on_all => {
                let container = self.resolve(actor, container)?;
                if self.imported_database(container).is_some() {
                    return Err(SqlError::unsupported("ON ALL in an imported database"));
                }
                let mut found = self.descendants(container, kind.level, kind.namespace);
                found.retain(|&id| {
                    self[id].kind == *kind
                        && !self.is_information_schema(id)
                        && self.is_visible_with_containers(actor, id)
                });
                Ok(found)
            }
            Target::All(kind, _) | Target::Future(kind, _) => Err(SqlError::unsupported(format!(
                "GRANT or REVOKE on all objects of type {}",
                kind.keyword
            ))),
        }
    }

    /// A database role holds nothing outside its own database.
    pub(super) fn check_database_role_scope(&self, grantee: Id, id: Id) -> Result<()> {
        if self[grantee].kind == DATABASE_ROLE && self.database_of(id) != Some(self[grantee].parent)
        {
            return Err(SqlError::unsupported(
                "granting to a database role outside its database",
            ));
        }
        Ok(())
    }

    /// An external stage takes only USAGE, and an internal one only READ and WRITE. Any privilege
    /// suits an object that is not a stage.
    pub(super) fn suits_stage(&self, id: Id, privilege: &str) -> bool {
        self[id].kind != STAGE || self[id].has("URL") == (privilege == USAGE)
    }

    /// Works out which objects and privileges a statement means, and checks that they go together.
    pub(super) fn expand_statement(
        &self,
        actor: &Actor,
        statement: &Privileges,
        grantee: Id,
    ) -> Result<Expansion> {
        let objects = self.targets(actor, &statement.target)?;
        if let Some(&first) = objects.first()
            && let Some(database) = self.imported_database(first)
        {
            let is_whole = objects == [database] && statement.names_only(IMPORTED_PRIVILEGES);
            let grantee_kind = self[grantee].kind;
            if !is_whole
                || statement.grant_option
                || grantee_kind == DATABASE_ROLE
                || grantee_kind == SHARE
            {
                return Err(SqlError::unsupported(
                    "anything but plain IMPORTED PRIVILEGES on an imported database",
                ));
            }
            // Snowflake shows IMPORTED PRIVILEGES as USAGE.
            let privileges = vec![USAGE.to_owned()];
            return Ok(Expansion {
                objects,
                privileges,
            });
        }

        // The object's real kind decides, since `ON TABLE` can name a view.
        let kind = match (&statement.target, objects.first()) {
            (Target::Object(_), Some(&id)) => self[id].kind,
            (Target::Object(name), None) => name.kind,
            (Target::All(kind, _) | Target::Future(kind, _), _) => *kind,
        };
        let privileges = if self[grantee].kind == SHARE {
            shared_privileges(statement, kind)?
        } else {
            self.expand(statement, kind)?
        };

        // A privilege that does not suit a stage is an error only if both are given by name.
        if matches!(statement.target, Target::Object(_))
            && statement.names.is_some()
            && let Some(&id) = objects.first()
            && let Some(unsuited) = privileges.iter().find(|name| !self.suits_stage(id, name))
        {
            return Err(SqlError::invalid_privilege(kind.keyword, unsuited));
        }
        Ok(Expansion {
            objects,
            privileges,
        })
    }

    /// Applies [`check_stage_order`] if the object is an internal stage.
    pub(super) fn check_order(
        &self,
        action: Action,
        privileges: &[String],
        id: Id,
        grantee: Id,
    ) -> Result<()> {
        if self[id].kind != STAGE || self[id].has("URL") {
            return Ok(());
        }
        let mut held = Vec::new();
        for row in &self[id].grants {
            if row.grantee == grantee {
                held.push(row.privilege.as_str());
            }
        }
        check_stage_order(action, privileges, &held)
    }

    /// Refuses the privileges that this sort of grantee cannot have, or not on this object. If the
    /// statement says `ALL`, they are left out instead.
    pub(super) fn restrict_to_grantee(
        &self,
        statement: &Privileges,
        privileges: &mut Vec<String>,
        grantee: Id,
        id: Id,
    ) -> Result<()> {
        let kind = self[grantee].kind;
        if kind == USER {
            exclude_create(statement, privileges, "to a user")?;
        }
        if self.personal_owner(id).is_some() {
            exclude_create(statement, privileges, "in a personal database")?;
        }
        if self[id].kind != ACCOUNT
            && kind != ROLE
            && kind != DATABASE_ROLE
            && privileges.iter().any(|name| name == MANAGE_GRANTS)
        {
            return Err(SqlError::unsupported(
                "MANAGE GRANTS on a container for anyone but a role",
            ));
        }
        Ok(())
    }

    /// Grants all that the actor may, and only then fails if anything was denied.
    pub(super) fn grant(&mut self, actor: &Actor, statement: &Privileges) -> Result<Rows> {
        let grantee = self.resolve_grantee(actor, &statement.grantee)?;
        if let Target::Future(kind, container) = &statement.target {
            let container = self.future_container(actor, kind, container, grantee)?;
            return self.grant_future(
                actor,
                container,
                kind,
                &self.expand(statement, kind)?,
                grantee,
                statement.grant_option,
            );
        }
        let Expansion {
            objects,
            mut privileges,
        } = self.expand_statement(actor, statement, grantee)?;
        // A statement's objects all lie in one database, so the first stands for them all.
        let first = objects.first().copied().unwrap_or(ROOT);
        self.restrict_to_grantee(statement, &mut privileges, grantee, first)?;
        let mut tally = Tally::default();
        for &id in &objects {
            self.check_database_role_scope(grantee, id)?;
            self.check_order(Action::Grant, &privileges, id, grantee)?;
            for privilege in &privileges {
                if !self.suits_stage(id, privilege) {
                    continue;
                }
                let Some(grantor) = self.grantor(actor, privilege, id, grantee) else {
                    tally.deny(privilege);
                    continue;
                };
                if self[grantee].kind == SHARE {
                    self.check_may_share(actor, grantee, id, privilege)?;
                }
                let grant = Grant {
                    privilege: privilege.clone(),
                    grantee,
                    grantor: if id == self.snowflake {
                        Grantor::Unrecorded
                    } else {
                        Grantor::Role(grantor)
                    },
                    grant_option: statement.grant_option,
                    expires_on: None,
                };
                self.add_grant(id, grant);
                tally.allowed += 1;
            }
        }
        tally.check(Action::Grant)?;
        Ok(if matches!(statement.target, Target::All(..)) {
            Rows::affected(objects.len())
        } else {
            Rows::done()
        })
    }
}

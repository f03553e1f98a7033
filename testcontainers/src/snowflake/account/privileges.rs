//! `GRANT` and `REVOKE` of privileges on objects that exist.

use super::access::Actor;
use super::{Account, Grant, IMPORTED_PRIVILEGES, Id, OWNERSHIP, ROOT, USAGE};
use crate::snowflake::Rows;
use crate::snowflake::error::{Result, SqlError};
use crate::snowflake::kinds::{DATABASE_ROLE, INTERACTIVE_TABLE, Kind, STAGE, TAG};
use crate::snowflake::sql::{Privileges, Target};

/// The privileges that a statement names, with `ALL` expanded.
pub fn expand(statement: &Privileges, kind: &Kind) -> Result<Vec<String>> {
    let Some(names) = &statement.names else {
        let refused = kind == TAG || kind.is_role();
        return if refused {
            Err(SqlError::invalid_privilege(kind.keyword, "ALL"))
        } else {
            Ok(kind.all_privileges())
        };
    };
    match names.iter().find(|name| !kind.accepts(name)) {
        Some(name) => Err(SqlError::invalid_privilege(kind.keyword, name)),
        None => Ok(names.clone()),
    }
}

/// On a stage, nobody may be left with WRITE but not READ.
pub fn check_stage_order(
    granting: bool,
    changed: &[String],
    held: impl Fn(&str) -> bool,
) -> Result<()> {
    let changes = |privilege: &str| changed.iter().any(|name| name == privilege);
    let (code, advice) = if granting && changes("WRITE") && !changes("READ") && !held("READ") {
        (
            "003511",
            "READ should be granted before/simultaneously with WRITE",
        )
    } else if !granting && changes("READ") && !changes("WRITE") && held("WRITE") {
        (
            "003512",
            "WRITE should be revoked before/simultaneously with READ",
        )
    } else {
        return Ok(());
    };
    Err(SqlError::new(
        code,
        "23001",
        format!("Privilege order violation. {advice}."),
    ))
}

/// How a statement went, across its objects and privileges.
#[derive(Default)]
struct Tally {
    allowed: usize,
    denied: Vec<String>,
}

impl Tally {
    fn deny(&mut self, privilege: &str) {
        if !self.denied.iter().any(|denied| denied == privilege) {
            self.denied.push(privilege.to_owned());
        }
    }

    fn check(&self, granting: bool) -> Result<()> {
        let (verb, participle, none, some) = if granting {
            ("Grant", "granted", "003102", "003011")
        } else {
            ("Revoke", "revoked", "003103", "003012")
        };
        if self.denied.is_empty() {
            Ok(())
        } else if self.allowed == 0 {
            Err(SqlError::new(
                none,
                "42501",
                format!("{verb} not executed: Insufficient privileges."),
            ))
        } else {
            let denied = self.denied.join(", ");
            let message =
                format!("{verb} partially executed: privileges [{denied}] not {participle}.");
            Err(SqlError::new(some, "42501", message))
        }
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
                let mut found =
                    self.descendants(self.resolve(actor, container)?, kind.level, kind.namespace);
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
    pub(super) fn check_reach(&self, grantee: Id, id: Id) -> Result<()> {
        if self[grantee].kind == DATABASE_ROLE && self.database_of(id) != Some(self[grantee].parent)
        {
            return Err(SqlError::unsupported(
                "granting to a database role outside its database",
            ));
        }
        Ok(())
    }

    pub(super) fn suits_stage(&self, id: Id, privilege: &str) -> bool {
        self[id].kind != STAGE || self[id].has("URL") == (privilege == USAGE)
    }

    /// The objects of a statement and the privileges meant on them, as they are stored.
    fn subjects(
        &self,
        actor: &Actor,
        statement: &Privileges,
        grantee: Id,
    ) -> Result<(Vec<Id>, Vec<String>)> {
        let objects = self.targets(actor, &statement.target)?;
        let imported = objects.first().and_then(|&id| self.imported_database(id));
        if let Some(database) = imported {
            let is_whole = objects == [database]
                && statement
                    .names
                    .as_ref()
                    .is_some_and(|n| n == &[IMPORTED_PRIVILEGES]);
            if !is_whole || statement.grant_option || self[grantee].kind == DATABASE_ROLE {
                return Err(SqlError::unsupported(
                    "anything but plain IMPORTED PRIVILEGES on an imported database",
                ));
            }
            return Ok((objects, vec![USAGE.to_owned()]));
        }
        let (kind, single) = match (&statement.target, objects.first()) {
            (Target::Object(_), Some(&id)) => (self[id].kind, Some(id)),
            (Target::Object(name), None) => (name.kind, None),
            (Target::All(kind, _) | Target::Future(kind, _), _) => (*kind, None),
        };
        let privileges = expand(statement, kind)?;
        if let Some(id) = single.filter(|_| statement.names.is_some())
            && let Some(unsuited) = privileges
                .iter()
                .find(|privilege| !self.suits_stage(id, privilege))
        {
            return Err(SqlError::invalid_privilege(kind.keyword, unsuited));
        }
        Ok((objects, privileges))
    }

    fn check_order(
        &self,
        granting: bool,
        privileges: &[String],
        id: Id,
        grantee: Id,
    ) -> Result<()> {
        if self[id].kind != STAGE || self[id].has("URL") {
            return Ok(());
        }
        let held = |name: &str| {
            self[id]
                .grants
                .iter()
                .any(|row| row.grantee == grantee && row.privilege == name)
        };
        check_stage_order(granting, privileges, held)
    }

    pub(super) fn grant(&mut self, actor: &Actor, statement: &Privileges) -> Result<Rows> {
        let grantee = self.resolve_grantee(actor, &statement.grantee)?;
        if let Target::Future(kind, container) = &statement.target {
            let container = self.future_container(actor, kind, container, grantee)?;
            return self.grant_future(
                actor,
                container,
                kind,
                &expand(statement, kind)?,
                grantee,
                statement.grant_option,
            );
        }
        let (objects, privileges) = self.subjects(actor, statement, grantee)?;
        let mut tally = Tally::default();
        for &id in &objects {
            self.check_reach(grantee, id)?;
            self.check_order(true, &privileges, id, grantee)?;
            for privilege in &privileges {
                if !self.suits_stage(id, privilege) {
                    continue;
                }
                let Some(grantor) = self.grantor(actor, privilege, id, grantee) else {
                    tally.deny(privilege);
                    continue;
                };
                let option = statement.grant_option;
                self.add_grant(
                    id,
                    Grant {
                        privilege: privilege.clone(),
                        grantee,
                        grantor: Some(grantor),
                        option,
                    },
                );
                tally.allowed += 1;
            }
        }
        tally.check(true)?;
        Ok(if matches!(statement.target, Target::All(..)) {
            Rows::affected(objects.len())
        } else {
            Rows::done()
        })
    }

    pub(super) fn revoke(&mut self, actor: &Actor, statement: &Privileges) -> Result<Rows> {
        let grantee = self.resolve_grantee(actor, &statement.grantee)?;
        let is_ownership = statement
            .names
            .as_ref()
            .is_some_and(|names| names == &[OWNERSHIP]);
        match &statement.target {
            Target::Future(kind, container) => {
                let container = self.future_container(actor, kind, container, grantee)?;
                let privileges = if is_ownership {
                    vec![OWNERSHIP.to_owned()]
                } else {
                    expand(statement, kind)?
                };
                return self.revoke_future(
                    actor,
                    container,
                    kind,
                    &privileges,
                    grantee,
                    statement.grant_option,
                );
            }
            _ if is_ownership => {
                return Err(SqlError::unsupported(
                    "revoking OWNERSHIP, which can only be transferred",
                ));
            }
            Target::Object(name) if name.kind == INTERACTIVE_TABLE => {
                return Err(SqlError::syntax("INTERACTIVE"));
            }
            _ => {}
        }
        let (objects, privileges) = self.subjects(actor, statement, grantee)?;
        if self.lacks_database_usage(actor, grantee) {
            return Ok(Rows::affected(0));
        }
        let mut tally = Tally::default();
        let (mut affected, mut revoked, mut skipped) = (0, 0, 0);
        for id in objects {
            if !statement.grant_option {
                self.check_order(false, &privileges, id, grantee)?;
            }
            let revoked_before = revoked;
            for privilege in &privileges {
                if self.grantor(actor, privilege, id, grantee).is_none() {
                    tally.deny(privilege);
                    continue;
                }
                tally.allowed += 1;
                match self.withdraw(
                    actor,
                    id,
                    privilege,
                    grantee,
                    statement.grant_option,
                    statement.cascade,
                ) {
                    Some(rows) => revoked += rows,
                    None => skipped += 1,
                }
            }
            affected += usize::from(revoked > revoked_before);
        }
        if skipped > 0 {
            let message = format!(
                "Revoke partially executed: {revoked} grant(s) revoked, {skipped} grant(s) skipped due to dependent \
                 grants. Use CASCADE to revoke them."
            );
            return Err(SqlError::new("003935", "23001", message));
        }
        tally.check(false)?;
        Ok(Rows::affected(affected))
    }

    fn may_remove(&self, actor: &Actor, id: Id, row: &Grant) -> bool {
        row.grantor.is_some_and(|grantor| {
            let belongs_to_other_system_role = id == ROOT && self[grantor].owner.is_none();
            actor.is(Some(grantor))
                || (actor.manages_grants && !belongs_to_other_system_role)
                || (self.is_in_managed_schema(id) && actor.is(self.controller(id)))
        })
    }

    /// Takes away the rows that the actor may, and counts them. `None` if dependent grants stand in the way.
    pub(super) fn withdraw(
        &mut self,
        actor: &Actor,
        id: Id,
        privilege: &str,
        grantee: Id,
        option_only: bool,
        cascade: bool,
    ) -> Option<usize> {
        let held = self[id]
            .grants
            .iter()
            .filter(|row| row.grantee == grantee && row.privilege == privilege);
        let (doomed, kept): (Vec<_>, Vec<_>) = held
            .cloned()
            .partition(|row| self.may_remove(actor, id, row) && (row.option || !option_only));
        let loses_option =
            doomed.iter().any(|row| row.option) && !kept.iter().any(|row| row.option);
        if loses_option
            && !cascade
            && self[id]
                .grants
                .iter()
                .any(|row| self.depends_on(id, row, privilege, grantee))
        {
            return None;
        }
        for row in self.remove_grants(id, |row| doomed.contains(row)) {
            if option_only {
                self.add_grant(
                    id,
                    Grant {
                        option: false,
                        ..row
                    },
                );
            }
        }
        if loses_option {
            self.remove_dependents(id, privilege, grantee);
        }
        Some(doomed.len())
    }

    fn depends_on(&self, id: Id, row: &Grant, privilege: &str, grantor: Id) -> bool {
        row.grantor == Some(grantor)
            && row.privilege == privilege
            && self[id].owner != Some(grantor)
    }

    fn remove_dependents(&mut self, id: Id, privilege: &str, grantor: Id) {
        let dependents: Vec<_> = self[id]
            .grants
            .iter()
            .filter(|row| self.depends_on(id, row, privilege, grantor))
            .cloned()
            .collect();
        for removed in self.remove_grants(id, |row| dependents.contains(row)) {
            let keeps_option = |row: &Grant| {
                row.option && row.grantee == removed.grantee && row.privilege == privilege
            };
            if removed.option && !self[id].grants.iter().any(keeps_option) {
                self.remove_dependents(id, privilege, removed.grantee);
            }
        }
    }
}

//! `REVOKE` of privileges on objects that exist, and what it does to dependent grants.
//!
//! Say that A holds SELECT with the grant option and has granted it to B. Revoking it from A is
//! then skipped, unless the statement says CASCADE, which takes it from B too. If A also holds the
//! option from a second grantor, whose row stays, the revoke goes through and B keeps SELECT.

use super::access::Actor;
use super::privileges::{Action, Expansion, Tally};
use super::{Account, Grant, Grantor, Id, OWNERSHIP, ROOT};
use crate::snowflake::Rows;
use crate::snowflake::error::{Result, SqlError};
use crate::snowflake::kinds::{INTERACTIVE_TABLE, SHARE};
use crate::snowflake::sql::{Privileges, Target};

/// What a `REVOKE` takes away.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Revoked {
    Privilege,
    /// The right to pass the privilege on. The privilege itself stays.
    GrantOption,
}

impl Revoked {
    /// From whether the statement says `GRANT OPTION FOR`.
    pub fn new(grant_option_for: bool) -> Self {
        if grant_option_for {
            Self::GrantOption
        } else {
            Self::Privilege
        }
    }
}

/// One privilege to take from one grantee.
pub struct Revocation<'a> {
    pub privilege: &'a str,
    pub grantee: Id,
    pub revoked: Revoked,
    pub cascade: bool,
}

impl Account {
    pub(super) fn revoke(&mut self, actor: &Actor, statement: &Privileges) -> Result<Rows> {
        let grantee = self.resolve_grantee(actor, &statement.grantee)?;
        let is_ownership = statement.names_only(OWNERSHIP);
        match &statement.target {
            Target::Future(kind, container) => {
                let container = self.future_container(actor, kind, container, grantee)?;
                let privileges = if is_ownership {
                    vec![OWNERSHIP.to_owned()]
                } else {
                    self.expand(statement, kind)?
                };
                let revoked = Revoked::new(statement.grant_option);
                self.revoke_future(actor, container, kind, &privileges, grantee, revoked)
            }
            _ if is_ownership => Err(SqlError::unsupported(
                "revoking OWNERSHIP, which can only be transferred",
            )),
            Target::Object(name) if name.kind == INTERACTIVE_TABLE => {
                Err(SqlError::syntax("INTERACTIVE"))
            }
            _ => self.revoke_existing(actor, statement, grantee),
        }
    }

    /// Revokes all that it can, and only then fails if anything was skipped or denied.
    fn revoke_existing(
        &mut self,
        actor: &Actor,
        statement: &Privileges,
        grantee: Id,
    ) -> Result<Rows> {
        let Expansion {
            objects,
            privileges,
        } = self.expand_statement(actor, statement, grantee)?;
        if self.lacks_database_usage(actor, grantee) {
            return Ok(Rows::affected(0));
        }
        let mut tally = Tally::default();
        let mut affected = 0;
        let mut removed = 0;
        let mut skipped = 0;
        for id in objects {
            if !statement.grant_option {
                self.check_order(Action::Revoke, &privileges, id, grantee)?;
            }
            let removed_before = removed;
            for privilege in &privileges {
                // MANAGE GRANTS gets no error on the account, though it may remove nothing.
                if !actor.manages_grants && self.grantor(actor, privilege, id, grantee).is_none() {
                    tally.deny(privilege);
                    continue;
                }
                tally.allowed += 1;
                let revocation = Revocation {
                    privilege,
                    grantee,
                    revoked: Revoked::new(statement.grant_option),
                    cascade: statement.cascade,
                };
                match self.remove_privilege(actor, id, &revocation) {
                    Some(rows) => removed += rows,
                    None => skipped += 1,
                }
            }
            if removed > removed_before {
                affected += 1;
                if self[grantee].kind == SHARE {
                    self.empty_share_without_database(grantee);
                }
            }
        }
        if skipped > 0 {
            return Err(SqlError::dependent_grants(removed, skipped));
        }
        tally.check(Action::Revoke)?;
        Ok(Rows::affected(affected))
    }

    /// Takes away the rows that the actor may, and counts them. It gives `None`, and changes
    /// nothing, if dependent grants stand in the way.
    pub(super) fn remove_privilege(
        &mut self,
        actor: &Actor,
        id: Id,
        revocation: &Revocation<'_>,
    ) -> Option<usize> {
        let Revocation {
            privilege,
            grantee,
            revoked,
            cascade,
        } = *revocation;
        let mut to_remove = Vec::new();
        let mut removes_option = false;
        let mut keeps_option = false;
        for row in &self[id].grants {
            if row.grantee != grantee || row.privilege != privilege {
                continue;
            }
            if self.may_remove(actor, id, row)
                && (row.grant_option || revoked == Revoked::Privilege)
            {
                removes_option |= row.grant_option;
                to_remove.push(row.clone());
            } else {
                keeps_option |= row.grant_option;
            }
        }
        let loses_option = removes_option && !keeps_option;
        if loses_option && !cascade && !self.dependents(id, privilege, grantee).is_empty() {
            return None;
        }
        for mut row in self.remove_grants(id, |row| to_remove.contains(row)) {
            if revoked == Revoked::GrantOption {
                row.grant_option = false;
                self.add_grant(id, row);
            }
        }
        if loses_option {
            self.remove_dependents(id, privilege, grantee);
        }
        Some(to_remove.len())
    }

    /// Whether the actor may revoke one row: as its grantor, through MANAGE GRANTS, or as the owner
    /// of its managed access schema or application. MANAGE GRANTS does not cover what a system role
    /// granted on the account.
    fn may_remove(&self, actor: &Actor, id: Id, row: &Grant) -> bool {
        match row.grantor {
            Grantor::System => false,
            Grantor::Unrecorded => self
                .grantor(actor, &row.privilege, id, row.grantee)
                .is_some(),
            Grantor::Role(grantor) => {
                let belongs_to_other_system_role = id == ROOT && self[grantor].owner.is_none();
                let overrides_owner = self.is_in_managed_schema(id) || self[id].owner.is_none();
                actor.has_role(Some(grantor))
                    || (self.manages(actor, id) && !belongs_to_other_system_role)
                    || (overrides_owner && actor.has_role(self.grant_manager(id)))
            }
        }
    }

    /// Whether `row` rests on `grantor`'s grant option. What an owner grants needs none.
    fn depends_on(&self, id: Id, row: &Grant, privilege: &str, grantor: Id) -> bool {
        row.grantor == Grantor::Role(grantor)
            && row.privilege == privilege
            && self[id].owner != Some(grantor)
    }

    fn dependents(&self, id: Id, privilege: &str, grantor: Id) -> Vec<Grant> {
        let mut found = Vec::new();
        for row in &self[id].grants {
            if self.depends_on(id, row, privilege, grantor) {
                found.push(row.clone());
            }
        }
        found
    }

    /// Removes what `grantor` passed on, then what those grantees passed on in turn, unless they
    /// still hold the grant option from someone else.
    fn remove_dependents(&mut self, id: Id, privilege: &str, grantor: Id) {
        let dependents = self.dependents(id, privilege, grantor);
        for removed in self.remove_grants(id, |row| dependents.contains(row)) {
            if removed.grant_option && !self.has_grant_option(id, privilege, removed.grantee) {
                self.remove_dependents(id, privilege, removed.grantee);
            }
        }
    }

    fn has_grant_option(&self, id: Id, privilege: &str, grantee: Id) -> bool {
        self[id]
            .grants
            .iter()
            .any(|row| row.grant_option && row.grantee == grantee && row.privilege == privilege)
    }
}

//! What a share can hold: one database, some of its schemas, and some of what is in those.

use regrant_core::backend::{ObjectId, PrincipalId, PrincipalKind, Privileges, State};

use super::{Checker, Verdict};
use crate::catalog;
use crate::kinds::{DATABASE, SCHEMA};
use crate::steps::GrantOption;

const NOTHING_ON_LATER_OBJECTS: &str = "a database role that is in a share can have no future or \
                                        inherited grants; first apply its rules without `future` \
                                        and `inherited`";

impl Checker<'_> {
    pub(super) fn check_grant_to_share(
        &self,
        share: PrincipalId,
        id: ObjectId,
        privileges: Privileges,
        option: GrantOption,
    ) -> Verdict {
        let object = self.before.object(id);
        self.check_share_is_readable(share)?;
        if object.is_stand_in() {
            return Err(
                "a share takes no future or inherited grants; a pattern without them gives \
                 it new objects at each apply",
            );
        }
        if option == GrantOption::With {
            return Err("a share takes no grant option");
        }
        let is_strict = !self.before.principal(share).exists
            || self.facts.strict_shares.contains(self.before.name(share));
        if is_strict && self.facts.plain_views.contains(&id) {
            return Err("a share takes only secure views; make the view secure, or leave it out");
        }
        if object.kind == DATABASE {
            return self.check_database_of_share(share, id, privileges);
        }
        let mut containers = self.after.self_and_containers(id).skip(1);
        if containers.any(|container| !has_usage(self.after, share, container)) {
            return Err(
                "a share needs `usage` on the database and the schema of what it holds; add \
                 rules for those",
            );
        }
        Ok(())
    }

    fn check_database_of_share(
        &self,
        share: PrincipalId,
        database: ObjectId,
        privileges: Privileges,
    ) -> Verdict {
        let mut shared = shared_databases(self.before, share);
        shared.extend(shared_databases(self.after, share));
        if shared.is_empty() {
            return Err(
                "`reference_usage` is for a database that the share's views read; first give \
                 the share `usage` on its own",
            );
        }
        let gives_usage = privileges.overlaps(self.before.kind(database).set(&["usage"]));
        if gives_usage && shared.iter().any(|&other| other != database) {
            return Err(
                "a share has `usage` on one database; to move it, apply once without the old \
                 one, and give `reference_usage` on any that its views read",
            );
        }
        Ok(())
    }

    pub(super) fn check_revoke_from_share(
        &self,
        share: PrincipalId,
        id: ObjectId,
        privileges: Privileges,
    ) -> Verdict {
        let is_container = matches!(self.before.object(id).kind, DATABASE | SCHEMA);
        if !is_container || !privileges.overlaps(self.before.kind(id).set(&["usage"])) {
            return Ok(());
        }
        for &inner in self.after.children(Some(id)) {
            if !catalog::revocable(self.after, inner, share)
                .privileges
                .is_empty()
            {
                return Err(
                    "a share needs `usage` on the database and the schema of what it keeps; \
                     take that from it too",
                );
            }
        }
        Ok(())
    }

    /// Judges a future or an inherited grant to a database role.
    pub(super) fn check_role_is_not_shared(&self, role: PrincipalId) -> Verdict {
        let is_share = |id| self.after.principal(id).kind == PrincipalKind::Share;
        let mut rows = self.after.memberships.iter();
        if rows.any(|row| row.role == role && is_share(row.member)) {
            return Err(NOTHING_ON_LATER_OBJECTS);
        }
        Ok(())
    }

    /// A database role brings its own USAGE on schemas, but not the share's on its database.
    pub(super) fn check_role_of_share(
        &self,
        share: PrincipalId,
        role: PrincipalId,
        database: &str,
    ) -> Verdict {
        self.check_share_is_readable(share)?;
        // The plan's revokes come only after the share has been given the role.
        for (id, object) in self.before.objects() {
            if object.is_stand_in()
                && !catalog::revocable(self.before, id, role)
                    .privileges
                    .is_empty()
            {
                return Err(NOTHING_ON_LATER_OBJECTS);
            }
        }
        match catalog::database(self.after, database) {
            Some(database) if has_usage(self.after, share, database) => Ok(()),
            _ => Err("a share needs `usage` on the database of its roles; add a rule for that"),
        }
    }

    fn check_share_is_readable(&self, share: PrincipalId) -> Verdict {
        if self.facts.hidden_shares.contains(self.before.name(share)) {
            return Err(
                "the role in use cannot read that share; log in with the role that owns it",
            );
        }
        Ok(())
    }
}

fn has_usage(state: &State, share: PrincipalId, container: ObjectId) -> bool {
    let held = catalog::revocable(state, container, share).privileges;
    held.overlaps(state.kind(container).set(&["usage"]))
}

fn shared_databases(state: &State, share: PrincipalId) -> Vec<ObjectId> {
    let mut databases = state.children(None).to_vec();
    databases.retain(|&id| state.object(id).kind == DATABASE && has_usage(state, share, id));
    databases
}

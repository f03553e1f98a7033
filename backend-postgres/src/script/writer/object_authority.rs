//! What a login without superuser may do to objects, checked before anything is sent.

use std::collections::BTreeSet;

use regrant_core::backend::{Edge, ObjectId, Place, PrincipalId, Privileges, State};

use super::Writer;
use super::grantors::{grant_options_of, table_of_column};
use super::purpose::Purpose;
use crate::kinds::{DATABASE, SCHEMA, SERVER, WRAPPER, keyword};
use crate::names;
use crate::script::access::AccessCache;

/// How far a GRANT or REVOKE has to count as the owner's.
#[derive(Clone, Copy)]
pub(super) enum AsOwner {
    /// It must be the owner's.
    Required,
    /// It grants these privileges, which the login may also do under a grant option.
    OrByGrantOption(Privileges),
    /// It must be the owner's, although this role has just been lent a grant option on the object.
    DespiteLoanTo(PrincipalId),
}

impl<'a> Writer<'a> {
    /// Requires CONNECT on each database that the apply visits. A login that has read the server
    /// has shown that it can connect, so this is only for another login that will apply.
    pub(super) fn require_connect(&mut self) {
        let Some(login) = self.state.login else {
            return;
        };
        if self.state.reader.is_none() {
            return;
        }
        let before = self.input.difference.before;
        let mut databases = BTreeSet::from_iter(before.default_database);
        for group in &self.groups {
            if let Some(database) = group.database {
                databases.insert(database);
            }
        }
        let mut access = AccessCache::default();
        for database in databases {
            if !access.has_privilege(before, login, database, "connect") {
                let right = format!("CONNECT on {}", before.describe(database));
                let help = format!(
                    "its owner can run: GRANT CONNECT ON DATABASE {} TO {};",
                    names::object(before, database),
                    names::role(before, login)
                );
                self.missing_rights.add(right, help, Purpose::Connect);
            }
        }
    }

    /// Requires that `role`, which the login is or acts for, has `privilege` on `object`.
    pub(super) fn require_privilege(
        &mut self,
        role: PrincipalId,
        object: ObjectId,
        privilege: &str,
        purpose: Purpose<'a>,
    ) {
        if self
            .access
            .has_privilege(&self.state, role, object, privilege)
        {
            return;
        }
        let policy_can_grant =
            self.inherits_from_owner(object) && self.input.difference.wanted.is_in_scope(object);
        let state = &self.state;
        let mut help = suggested_grant(state, role, object, privilege);
        if policy_can_grant {
            let rule = suggested_rule(state, role, object, privilege);
            help = format!("the policy can give that: add `{rule}` to `grants`; or {help}");
        }
        let privilege = privilege.to_ascii_uppercase();
        let mut right = format!("{privilege} on {}", state.describe_fully(object));
        if Some(role) != self.input.facts.current_role {
            right += &format!(" for {}", state.name(role));
        }
        self.missing_rights.add(right, help, purpose);
    }

    fn inherits_from_owner(&mut self, object: ObjectId) -> bool {
        let Some(actor) = self.input.ordinary_actor() else {
            return false;
        };
        let Some(owner) = self.state.object(object).owner else {
            return false;
        };
        self.inherits(actor, owner, self.state.database_of(object))
    }

    /// The role to switch to, if any, so that a GRANT or REVOKE on `object` is its owner's. It also
    /// requires the rights for that statement.
    pub(super) fn role_for_owner(
        &mut self,
        object: ObjectId,
        need: AsOwner,
    ) -> Option<PrincipalId> {
        let actor = self.input.ordinary_actor()?;
        let owner = self.state.object(object).owner?;
        if self.state.object(object).is_future() {
            return self.role_for_creator(object, actor, owner);
        }
        let database = self.state.database_of(object);
        let purpose = Purpose::ChangePrivileges(object);
        let inherits = self.inherits(actor, owner, database);
        let counts_as_owner =
            actor == owner || (inherits && !self.has_rival_grant_option(actor, object, need));
        let role = if counts_as_owner {
            None
        } else if self.can_set_role(owner, database) {
            Some(owner)
        } else if let AsOwner::OrByGrantOption(privileges) = need
            && (inherits || self.can_pass_on(actor, object, privileges))
        {
            None
        } else if inherits {
            self.require_set_role(owner, database, purpose);
            return None;
        } else {
            self.require_privileges_of(owner, database, purpose);
            return None;
        };
        for schema in schemas_named_by(&self.state, &[object]) {
            self.require_privilege(role.unwrap_or(actor), schema, "usage", purpose);
        }
        role
    }

    /// The role to switch to, if any, for ALTER DEFAULT PRIVILEGES FOR ROLE `creator`.
    fn role_for_creator(
        &mut self,
        default: ObjectId,
        actor: PrincipalId,
        creator: PrincipalId,
    ) -> Option<PrincipalId> {
        let database = self.state.database_of(default);
        // Before version 16 any membership will do.
        let edge = if self.input.has_membership_options() {
            Edge::Inherit
        } else {
            Edge::Any
        };
        let roles = self.access.roles_of(&self.state, actor, edge, database);
        if roles.contains(&creator) {
            return None;
        }
        if self.can_set_role(creator, database) {
            return Some(creator);
        }
        self.require_privileges_of(creator, database, Purpose::ChangePrivileges(default));
        None
    }

    /// Whether `actor` inherits from a role other than the owner that has a grant option here.
    ///
    /// The server records the nearest role with an option as the grantor, even where the owner's
    /// privileges would do. It looks at a table together with its columns, and it sees the options
    /// that earlier statements have given.
    fn has_rival_grant_option(
        &mut self,
        actor: PrincipalId,
        object: ObjectId,
        need: AsOwner,
    ) -> bool {
        let state = &self.state;
        let after = self.input.difference.after;
        let owner = state.object(object).owner;
        let roles = self
            .access
            .roles_of(state, actor, Edge::Inherit, state.database_of(object));
        if let AsOwner::DespiteLoanTo(borrower) = need
            && Some(borrower) != owner
            && roles.contains(&borrower)
        {
            return true;
        }
        let table = table_of_column(state, object);
        for related in [object]
            .into_iter()
            .chain(table)
            .chain(state.columns(object))
        {
            for entry in state.entries(related).iter().chain(after.entries(related)) {
                if !entry.grantable.is_empty()
                    && Some(entry.grantee) != owner
                    && roles.contains(&entry.grantee)
                {
                    return true;
                }
            }
        }
        false
    }

    /// Whether one of the roles that `actor` inherits from has the grant option for `privileges`.
    fn can_pass_on(
        &mut self,
        actor: PrincipalId,
        object: ObjectId,
        privileges: Privileges,
    ) -> bool {
        let state = &self.state;
        let roles = self
            .access
            .roles_of(state, actor, Edge::Inherit, state.database_of(object));
        roles
            .iter()
            .any(|&role| grant_options_of(state, role, object).contains(privileges))
    }

    /// For ALTER ... OWNER TO.
    pub(super) fn require_right_to_change_owner(
        &mut self,
        object: ObjectId,
        new_owner: PrincipalId,
    ) {
        let Some(actor) = self.input.ordinary_actor() else {
            return;
        };
        let Some(owner) = self.state.object(object).owner else {
            return;
        };
        let database = self.state.database_of(object);
        let purpose = Purpose::ChangeOwner { object, new_owner };
        self.require_privileges_of(owner, database, purpose);
        self.require_set_role(new_owner, database, purpose);
        match self.state.object(object).kind {
            DATABASE => self.require_attribute("createdb", purpose),
            WRAPPER => self.missing_rights.add_superuser(purpose),
            SERVER => {
                if let Some(&wrapper) = self.input.facts.wrappers.get(&object) {
                    self.require_privilege(new_owner, wrapper, "usage", purpose);
                }
            }
            SCHEMA => {
                if let Some(database) = database {
                    self.require_privilege(actor, database, "create", purpose);
                }
            }
            _ => {
                let Some(schema) = schema_of(&self.state, object) else {
                    return;
                };
                for named in schemas_named_by(&self.state, &[object]) {
                    self.require_privilege(actor, named, "usage", purpose);
                }
                self.require_privilege(new_owner, schema, "create", purpose);
            }
        }
    }
}

/// The advice to have the object's owner grant `privilege` to `role`.
fn suggested_grant(state: &State, role: PrincipalId, id: ObjectId, privilege: &str) -> String {
    let object = state.object(id);
    let owner = match object.owner {
        Some(owner) => state.name(owner),
        None => "a superuser",
    };
    format!(
        "{owner} can run: GRANT {} ON {} {} TO {};",
        privilege.to_ascii_uppercase(),
        keyword(object.kind),
        names::object(state, id),
        names::role(state, role)
    )
}

/// The entry under `grants` that would give `privilege` to `role`.
fn suggested_rule(state: &State, role: PrincipalId, object: ObjectId, privilege: &str) -> String {
    let grantee = state.name(role);
    let selector = state.kind(object).plural.replace(' ', "_");
    let path = state.path(object);
    format!("{{ to: {grantee}, privileges: [{privilege}], {selector}: [{path}] }}")
}

/// The schema in which the server looks up the object's name. A default has no name to look up.
fn schema_of(state: &State, object: ObjectId) -> Option<ObjectId> {
    if state.object(object).is_future() {
        return None;
    }
    let mut containers = state.self_and_containers(object).skip(1);
    containers.find(|&container| state.kind(container).place == Place::In(DATABASE))
}

/// The schemas that the server looks into for the names of `objects`, which share a parent. A
/// routine's argument types may be in other schemas than the routine.
pub(super) fn schemas_named_by(state: &State, objects: &[ObjectId]) -> BTreeSet<ObjectId> {
    let database = state.database_of(objects[0]);
    let mut schemas = BTreeSet::from_iter(schema_of(state, objects[0]));
    for &object in objects {
        let Some(signature) = state.object(object).signature() else {
            continue;
        };
        for argument in names::split_list(signature) {
            if let Some(name) = names::schema_of_type(argument)
                && let Some(schema) = state.find(database, SCHEMA, &name)
            {
                schemas.insert(schema);
            }
        }
    }
    schemas
}

//! Dropping roles, and first removing whatever would keep the server from doing so.
//!
//! DROP OWNED is never used. It drops whatever the role still owns, such as a table that was made a
//! moment ago.

use regrant_core::backend::{
    Action, Entry, ObjectId, Origin, Presence, PrincipalId, Privileges, State,
};
use rustc_hash::FxHashSet;

use super::object_authority::AsOwner;
use super::order::PlannedChange;
use super::purpose::Purpose;
use super::{Writer, as_role};
use crate::facts::{Dependency, DependencyKind, Leaver, ReassignNeeds, RowPolicy};
use crate::names;
use crate::script::group::StepGroup;
use crate::script::steps::{Command, Operation, PolicyName, Reassignment, Verb};

/// One role that is dropped.
#[derive(Clone, Copy)]
struct DroppedRole {
    /// The index of its change.
    index: usize,
    role: PrincipalId,
    /// Who gets what it owns.
    new_owner: Option<PrincipalId>,
}

/// The roles that one DROP ROLE names.
struct DropRun {
    roles: Vec<PrincipalId>,
    /// A row security policy may name several of them, and is changed once for all.
    changed_policies: FxHashSet<PolicyInDatabase>,
}

#[derive(PartialEq, Eq, Hash)]
struct PolicyInDatabase {
    database: ObjectId,
    policy: PolicyName,
}

impl<'a> Writer<'a> {
    /// Writes each role's preparations, and then one DROP ROLE for them all.
    pub(super) fn drop_roles(&mut self, changes: &[PlannedChange<'a>]) {
        let mut run = DropRun {
            roles: changes
                .iter()
                .map(|planned| planned.change.principal)
                .collect(),
            changed_policies: FxHashSet::default(),
        };
        let mut indexes = Vec::new();
        for planned in changes {
            let Action::Drop { reassign_to, .. } = planned.change.action else {
                continue;
            };
            let dropped = DroppedRole {
                index: planned.index,
                role: planned.change.principal,
                new_owner: reassign_to,
            };
            self.prepare_drop(dropped, &mut run);
            indexes.push(planned.index);
        }
        // With all of them in one statement, the server first ends all their memberships. That
        // includes a membership that one of them granted to another.
        let mut group = StepGroup::new([Command::DropRoles(run.roles)], &indexes);
        group.other_locks = indexes.len();
        self.groups.push(group);
    }

    /// Checks that the role can be dropped, and writes what has to come first.
    fn prepare_drop(&mut self, dropped: DroppedRole, run: &mut DropRun) {
        let role = dropped.role;
        if self.state.principal(role).origin != Origin::Ordinary {
            let name = self.state.name(role);
            self.script.refuse(
                format!("{name} belongs to the server or its provider, and cannot be dropped"),
                "remove `absent` from it",
            );
        }
        self.require_right_to_manage(role, Purpose::DropRole(role));
        self.unset_defaults(dropped);

        let Some(leaver) = self.input.facts.leavers.get(&role) else {
            return;
        };
        self.check_databases(dropped, leaver);
        if let Some(new_owner) = dropped.new_owner {
            self.check_new_owner(role, leaver, new_owner);
            let reassignment = Reassignment {
                from: role,
                to: new_owner,
            };
            for &database in &leaver.owns_in {
                let group = self.reassign_owned(database, reassignment, &[dropped.index]);
                if !self.has_reassigned(database, reassignment) {
                    self.groups.push(group);
                }
            }
        }
        for Dependency { database, kind } in &leaver.dependencies {
            let commands = match kind {
                DependencyKind::UserMapping { server } => self.drop_user_mapping(role, server),
                DependencyKind::Policy(policy) => {
                    self.remove_from_policy(role, *database, policy, run)
                }
                DependencyKind::RowTypeGrant(row_type) => {
                    self.forget_row_type_grant(role, *row_type)
                }
            };
            self.push_in_database(*database, dropped.index, commands);
        }
    }

    fn push_in_database(&mut self, database: ObjectId, index: usize, commands: Vec<Command>) {
        if !commands.is_empty() {
            let mut group = StepGroup::new(commands, &[index]);
            group.database = Some(database);
            self.groups.push(group);
        }
    }

    /// Whether the changes of owner have already brought this REASSIGN OWNED.
    fn has_reassigned(&self, database: ObjectId, reassignment: Reassignment) -> bool {
        for group in &self.groups {
            if group.database == Some(database)
                && let Command::ReassignOwned(earlier) = group.steps[0].command
                && earlier == reassignment
            {
                return true;
            }
        }
        false
    }

    /// Refuses the drop if some database has something of the role's that no step can remove.
    fn check_databases(&mut self, dropped: DroppedRole, leaver: &Leaver) {
        let name = self.state.name(dropped.role);
        for &id in &leaver.databases {
            let database = self.state.object(id).name();
            if self.state.object(id).presence == Presence::Unreadable {
                self.script.refuse(
                    format!(
                        "{name} has something in database {database}, which this login cannot \
                         connect to"
                    ),
                    "grant the login CONNECT on it, and see that it allows connections",
                );
            } else if leaver.owns_in.contains(&id) && dropped.new_owner.is_none() {
                self.script.refuse(
                    format!("{name} owns objects in database {database}"),
                    "add `reassign_to: ROLE` to hand them over",
                );
            } else if leaver.initial_privileges_in.contains(&id) {
                self.script.refuse(
                    format!(
                        "an extension in database {database} has {name} in its initial \
                         privileges, which only DROP OWNED removes"
                    ),
                    "run REASSIGN OWNED and then DROP OWNED there by hand, and apply again",
                );
            }
        }
    }

    /// Checks what REASSIGN OWNED needs for the kinds that get no statement of their own.
    fn check_new_owner(&mut self, role: PrincipalId, leaver: &'a Leaver, new_owner: PrincipalId) {
        if leaver.needs_superuser_as_heir && !self.state.principal(new_owner).is("superuser") {
            self.script.refuse(
                format!(
                    "{} owns an event trigger, a wrapper or a subscription, which only a \
                     superuser can be given",
                    self.state.name(role)
                ),
                "name a superuser in `reassign_to`, or hand that object over first",
            );
        }
        let Some(actor) = self.input.ordinary_actor() else {
            return;
        };
        for owned in &leaver.owned_objects {
            let description = &owned.description;
            let purpose = Purpose::ChangeOwnerOfOther {
                description,
                new_owner,
            };
            match owned.needs {
                ReassignNeeds::HeirCreatesIn(container) => {
                    self.require_privilege(new_owner, container, "create", purpose);
                }
                ReassignNeeds::LoginCreatesIn(database) => {
                    self.require_privilege(actor, database, "create", purpose);
                }
                ReassignNeeds::Superuser => self.missing_rights.add_superuser(purpose),
            }
        }
    }

    /// Removes the role's default privileges for what it creates. The server deletes such a row
    /// once it says the same as no row.
    fn unset_defaults(&mut self, dropped: DroppedRole) {
        let mut defaults = Vec::new();
        for (id, object) in self.state.objects() {
            if object.is_future() && object.owner == Some(dropped.role) {
                defaults.push(id);
            }
        }
        for default in defaults {
            let commands = commands_to_unset(&self.state, default);
            if let Some(database) = self.state.database_of(default)
                && !commands.is_empty()
            {
                let role = self.role_for_owner(default, AsOwner::Required);
                self.push_in_database(database, dropped.index, as_role(role, commands));
            }
        }
    }

    /// A user mapping cannot be handed over, so it goes with its role.
    fn drop_user_mapping(&mut self, role: PrincipalId, server: &str) -> Vec<Command> {
        let name = self.state.name(role);
        let message = format!("the user mapping of {name} for foreign server {server} is dropped");
        let about = [name.to_owned(), server.to_owned()];
        self.script.hazard_about("drop-role", about, message);
        let server = server.to_owned();
        vec![Command::DropUserMapping { role, server }]
    }

    /// Takes all dropped roles out of a row security policy, or drops it if it names no others.
    fn remove_from_policy(
        &mut self,
        role: PrincipalId,
        database: ObjectId,
        row_policy: &RowPolicy,
        run: &mut DropRun,
    ) -> Vec<Command> {
        let policy = PolicyName {
            name: row_policy.name.clone(),
            schema: row_policy.schema.clone(),
            table: row_policy.table.clone(),
        };
        let mut staying = row_policy.roles.clone();
        staying.retain(|named| !run.roles.contains(named));
        if staying.is_empty() {
            self.add_dropped_policy_hazard(role, &policy, row_policy);
        }
        let key = PolicyInDatabase {
            database,
            policy: policy.clone(),
        };
        if !run.changed_policies.insert(key) {
            Vec::new()
        } else if staying.is_empty() {
            vec![Command::DropPolicy(policy)]
        } else {
            vec![Command::AlterPolicy {
                policy,
                roles: staying,
            }]
        }
    }

    /// The message has the policy's whole definition, since nothing else would say how to make it
    /// again.
    fn add_dropped_policy_hazard(
        &mut self,
        role: PrincipalId,
        policy: &PolicyName,
        definition: &RowPolicy,
    ) {
        let table = format!("{}.{}", policy.schema, policy.table);
        let message = format!(
            "the row security policy {} on {table} is dropped with {}: \
             CREATE POLICY {} {} TO {}{};",
            policy.name,
            self.state.name(role),
            policy.sql(),
            definition.kind_and_command,
            names::roles(&self.state, &definition.roles),
            definition.conditions
        );
        let about = [policy.name.clone(), table];
        self.script.hazard_about("drop-role", about, message);
    }

    /// Only a revoke of something that the role holds makes the server forget its note of a grant
    /// on a row type. So the role is granted USAGE first.
    fn forget_row_type_grant(&mut self, role: PrincipalId, row_type: ObjectId) -> Vec<Command> {
        let usage = self.state.kind(row_type).all;
        let grant = Operation::new(Verb::Grant, usage).on(&[row_type], &[role]);
        let revoke = Operation::new(Verb::Revoke, usage).on(&[row_type], &[role]);
        let owner_role = self.role_for_owner(row_type, AsOwner::Required);
        as_role(owner_role, vec![grant.into(), revoke.into()])
    }
}

/// The commands that turn a default for future objects into what the server gives without one.
fn commands_to_unset(state: &State, default: ObjectId) -> Vec<Command> {
    let held = state.entries(default);
    let unset = state.unset_future(state.object(default));
    let mut commands = Vec::new();
    for entry in held {
        let extra = entry.privileges - privileges_of(&unset, entry.grantee);
        let revoke = Operation::new(Verb::Revoke, extra);
        let revoke_option = Operation::new(Verb::RevokeOption, entry.grantable - extra);
        commands.push(revoke.on(&[default], &[entry.grantee]));
        commands.push(revoke_option.on(&[default], &[entry.grantee]));
    }
    for entry in &unset {
        let missing = entry.privileges - privileges_of(held, entry.grantee);
        commands.push(Operation::new(Verb::Grant, missing).on(&[default], &[entry.grantee]));
    }
    commands.retain(|command| !command.operation.privileges.is_empty());
    commands.into_iter().map(Command::from).collect()
}

fn privileges_of(entries: &[Entry], grantee: PrincipalId) -> Privileges {
    let mut privileges = Privileges::NONE;
    for entry in entries {
        if entry.grantee == grantee {
            privileges |= entry.privileges;
        }
    }
    privileges
}

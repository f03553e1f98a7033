//! The statements that give or take privileges on objects, or their ownership.

use regrant_core::backend::{KindId, ObjectId, PrincipalId, Privileges, State};

use super::{IndexedChange, StepBuilder};
use crate::catalog;
use crate::kinds::{
    self, ACCOUNT, DATABASE, INTERACTIVE_TABLE, MATERIALIZED_VIEW, SCHEMA, TABLE, USER, VIEW,
};
use crate::names::{self, Grantee};
use crate::steps::{Container, Extent, GrantOption, Phase, PrivilegeList, Securable, Statement};

/// The order in which a share gets what it holds. It loses it the other way round.
#[derive(Clone, Copy)]
enum ShareLayer {
    Database,
    /// Its schemas, and the other databases that its views read.
    Schemas,
    Objects,
}

impl StepBuilder<'_> {
    pub(super) fn add_grants(
        &mut self,
        current: &IndexedChange<'_>,
        privileges: Privileges,
        option: GrantOption,
    ) {
        let is_on_all = self.on_all.contains(&current.index);
        for &object in &current.change.objects {
            let kind = self.before.object(object).kind;
            for privileges in by_statement(privileges, current.grantee.is_share()) {
                let on = if is_on_all && let Some(container) = self.container_of(object) {
                    Securable::All { kind, container }
                } else {
                    self.securable(object, keyword_for(&current.grantee, kind))
                };
                let statement = Statement::Grant {
                    privileges: PrivilegeList::new(self.before, object, privileges),
                    on,
                    to: current.grantee.clone(),
                    option,
                };
                let phase = self.phase_of_grant(&current.grantee, object, privileges);
                self.add(current, phase, statement);
            }
            if is_on_all {
                break;
            }
        }
    }

    fn phase_of_grant(&self, grantee: &Grantee, object: ObjectId, privileges: Privileges) -> Phase {
        match self.share_layer(grantee, object, privileges) {
            ShareLayer::Database => Phase::ShareDatabases,
            ShareLayer::Schemas => Phase::ShareSchemas,
            _ if self.is_on_stage_without(object, privileges, "write", "read") => Phase::GrantWrite,
            _ if self.before.object(object).is_future() => Phase::GrantFuture,
            _ => Phase::Grant,
        }
    }

    fn phase_of_revoke(
        &self,
        grantee: &Grantee,
        object: ObjectId,
        privileges: Privileges,
    ) -> Phase {
        match self.share_layer(grantee, object, privileges) {
            ShareLayer::Database => Phase::UnshareDatabases,
            ShareLayer::Schemas => Phase::UnshareSchemas,
            _ if self.is_on_stage_without(object, privileges, "read", "write") => Phase::RevokeRead,
            _ => Phase::Revoke,
        }
    }

    /// For any grantee but a share, all is one layer.
    fn share_layer(
        &self,
        grantee: &Grantee,
        object: ObjectId,
        privileges: Privileges,
    ) -> ShareLayer {
        match self.before.object(object).kind {
            _ if !grantee.is_share() => ShareLayer::Objects,
            DATABASE if privileges == self.before.kind(object).set(&["usage"]) => {
                ShareLayer::Database
            }
            DATABASE | SCHEMA => ShareLayer::Schemas,
            _ => ShareLayer::Objects,
        }
    }

    pub(super) fn add_changes_of_owner(&mut self, current: &IndexedChange<'_>) {
        for &id in &current.change.objects {
            let object = self.before.object(id);
            let phase = if object.is_future_owner() {
                self.add_end_of_future_ownership(current, id, Phase::EndFutureOwners);
                Phase::OwnFuture
            } else if matches!(object.kind, DATABASE | SCHEMA) {
                Phase::OwnContainers
            } else if object.kind == USER {
                Phase::OwnUsers
            } else {
                Phase::Own
            };
            // GRANT OWNERSHIP takes a materialized view as a VIEW.
            let called = if object.kind == MATERIALIZED_VIEW {
                VIEW
            } else {
                object.kind
            };
            let statement = Statement::GrantOwnership {
                on: self.securable(id, called),
                to: current.grantee.clone(),
            };
            self.add(current, phase, statement);
        }
    }

    pub(super) fn add_ends_of_future_ownership(&mut self, current: &IndexedChange<'_>) {
        for &id in &current.change.objects {
            let is_in_the_way = self.before.object(id).parent.is_some_and(|schema| {
                self.facts.is_managed_schema(self.before, schema)
                    && self.before.object(schema).owner != self.after.object(schema).owner
            });
            let phase = if is_in_the_way {
                Phase::EndFutureOwners
            } else {
                Phase::Revoke
            };
            self.add_end_of_future_ownership(current, id, phase);
        }
    }

    /// Adds nothing if those future objects have no owner.
    fn add_end_of_future_ownership(
        &mut self,
        current: &IndexedChange<'_>,
        id: ObjectId,
        phase: Phase,
    ) {
        let future = self.before.object(id);
        if let Some(owner) = future.owner {
            let statement = Statement::RevokeOwnership {
                on: self.securable(id, future.kind),
                from: Grantee::of(self.before, owner),
            };
            self.add(current, phase, statement);
        }
    }

    /// REVOKE cannot name a grantor, and may take every grantor's row. So it names only what the
    /// grantee is to lose altogether. A row that goes while another grantor's stays is taken by the
    /// CASCADE on the option that it was granted under.
    pub(super) fn add_revokes(&mut self, current: &IndexedChange<'_>, privileges: Privileges) {
        for &object in &current.change.objects {
            let had = catalog::revocable(self.before, object, current.change.principal);
            let keeps = catalog::revocable(self.after, object, current.change.principal);
            let lost = privileges - keeps.privileges;
            let lost_options = (privileges & keeps.privileges & had.grantable) - keeps.grantable;
            self.add_revoke(current, object, Extent::Whole, lost);
            self.add_revoke(current, object, Extent::OptionOnly, lost_options);
        }
    }

    fn add_revoke(
        &mut self,
        current: &IndexedChange<'_>,
        object: ObjectId,
        extent: Extent,
        privileges: Privileges,
    ) {
        let grantee = &current.grantee;
        let called = match self.before.object(object).kind {
            // REVOKE takes an interactive table as a TABLE.
            INTERACTIVE_TABLE => TABLE,
            kind => keyword_for(grantee, kind),
        };
        let takes_one = grantee.is_share() || self.before.object(object).is_inherited();
        for privileges in by_statement(privileges, takes_one) {
            let statement = Statement::Revoke {
                extent,
                privileges: PrivilegeList::new(self.before, object, privileges),
                on: self.securable(object, called),
                from: grantee.clone(),
                cascade: has_passed_on(self.before, object, current.change.principal, privileges),
            };
            self.add(
                current,
                self.phase_of_revoke(grantee, object, privileges),
                statement,
            );
        }
    }

    /// Whether `object` is a stage, and `privileges` include `present` but not `absent`.
    fn is_on_stage_without(
        &self,
        object: ObjectId,
        privileges: Privileges,
        present: &str,
        absent: &str,
    ) -> bool {
        let kind = self.before.kind(object);
        kinds::is_stage(self.before.object(object).kind)
            && privileges.overlaps(kind.set(&[present]))
            && !privileges.overlaps(kind.set(&[absent]))
    }

    /// The object as a statement names it. An existing one goes by the kind `called`.
    fn securable(&self, id: ObjectId, called: KindId) -> Securable {
        let object = self.before.object(id);
        if object.kind == ACCOUNT {
            Securable::Account
        } else if object.is_inherited() {
            Securable::Inherited {
                kind: object.kind,
                container: self.container_of(id),
            }
        } else if object.is_stand_in()
            && let Some(container) = self.container_of(id)
        {
            Securable::Future {
                kind: object.kind,
                container,
            }
        } else {
            Securable::Object {
                kind: called,
                name: names::object(self.before, id),
            }
        }
    }

    fn container_of(&self, object: ObjectId) -> Option<Container> {
        let parent = self.before.object(object).parent?;
        Some(Container {
            kind: self.before.object(parent).kind,
            name: names::object(self.before, parent),
        })
    }
}

/// The privileges that each statement names. Those for a share, and REVOKE INHERITED, are documented
/// to take just one.
fn by_statement(privileges: Privileges, takes_one: bool) -> Vec<Privileges> {
    if takes_one {
        privileges.indexes().map(Privileges::one).collect()
    } else if privileges.is_empty() {
        Vec::new()
    } else {
        vec![privileges]
    }
}

/// The kind that a statement calls an object of `kind`. One for a share knows fewer of them.
fn keyword_for(grantee: &Grantee, kind: KindId) -> KindId {
    if grantee.is_share() && kind == MATERIALIZED_VIEW {
        VIEW
    } else {
        kind
    }
}

/// Whether someone holds one of `privileges` on `object` under the grant option of `grantor`.
fn has_passed_on(
    state: &State,
    object: ObjectId,
    grantor: PrincipalId,
    privileges: Privileges,
) -> bool {
    let entries = state.entries(object);
    entries
        .iter()
        .any(|entry| entry.grantor == Some(grantor) && entry.privileges.overlaps(privileges))
}

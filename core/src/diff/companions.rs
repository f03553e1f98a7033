//! The changes that other changes bring with them.

use std::collections::BTreeMap;

use super::objects::MOST_OBJECTS;
use crate::model::{
    Action, Cause, Change, Defaults, Entry, ObjectId, Presence, PrincipalId, Privileges, State,
};
use crate::wanted::{Effect, Wanted};

pub(super) fn of(state: &State, wanted: &Wanted, changes: &[Change]) -> Vec<Change> {
    let mut companions = Vec::new();
    for change in changes {
        // A leaver or a dropped role loses everything everywhere, and a repair takes nothing.
        if !matches!(
            change.cause,
            Cause::Offboarded(_) | Cause::Absent(_) | Cause::Repair
        ) {
            keep_default(state, wanted, change, &mut companions);
            revoke_from_followers(state, change, &mut companions);
        }
    }
    companions
}

/// When a database's default ends, the schemas that the policy leaves out get it as their own.
/// Otherwise the revoke would reach beyond the policy's scope.
fn keep_default(state: &State, wanted: &Wanted, change: &Change, companions: &mut Vec<Change>) {
    let Action::Revoke { privileges, .. } = change.action else {
        return;
    };
    let [of_database] = change.objects[..] else {
        return;
    };
    let default = state.object(of_database);
    if !default.is_future()
        || !state.is_in_schema(of_database)
        || matches!(change.cause, Cause::Expired(_))
    {
        return;
    }

    let who = change.principal;
    let grantable = from_owner(state, of_database, who).grantable & privileges;
    for &schema in state.children(default.parent) {
        let Some(of_schema) = state.find_future(schema, default.kind, default.owner) else {
            continue;
        };
        let replaces_databases = state.vocabulary.defaults == Defaults::PerContainer
            && state.has_own_defaults(schema, default.kind);
        if replaces_databases {
            continue;
        }
        let kept = if !wanted.is_in_scope(of_schema) {
            privileges
        } else if wanted.is_managed(who) {
            continue;
        } else {
            privileges & wanted.reached(of_schema, who, |effect| effect == Effect::Spare)
        };

        let held = from_owner(state, of_schema, who);
        for with_option in [false, true] {
            let privileges = if with_option {
                (kept & grantable) - held.grantable
            } else {
                kept - grantable - held.privileges
            };
            if !privileges.is_empty() {
                let action = Action::Grant {
                    privileges,
                    with_option,
                    after_owner: false,
                };
                companions.push(Change {
                    principal: who,
                    action,
                    objects: vec![of_schema],
                    cause: Cause::Repair,
                });
            }
        }
    }
}

/// What one principal has on an object from its owner, which may be nothing.
fn from_owner(state: &State, id: ObjectId, who: PrincipalId) -> Entry {
    for &entry in state.entries(id) {
        if entry.grantee == who && entry.grantor.is_none() {
            return entry;
        }
    }
    Entry::new(who, Privileges::NONE)
}

/// What partitions share if one change can revoke on them.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct FollowerGroup {
    schema: Option<ObjectId>,
    lost: Privileges,
}

/// An extension's partitions lose what their parent loses. The extension may see to that itself,
/// but nothing says so.
fn revoke_from_followers(state: &State, change: &Change, companions: &mut Vec<Change>) {
    let Action::Revoke {
        privileges,
        option_only,
        grantor: None,
        depth,
    } = change.action
    else {
        return;
    };
    if state.partitions.is_empty() {
        return;
    }

    let mut groups: BTreeMap<FollowerGroup, Vec<ObjectId>> = BTreeMap::new();
    for &table in &change.objects {
        for id in state.partitions.descendants(table) {
            let partition = state.object(id);
            let held = from_owner(state, id, change.principal);
            let lost = privileges
                & if option_only {
                    held.grantable
                } else {
                    held.privileges
                };
            if partition.presence == Presence::Follower
                && partition.owner != Some(change.principal)
                && !lost.is_empty()
            {
                groups
                    .entry(FollowerGroup {
                        schema: partition.parent,
                        lost,
                    })
                    .or_default()
                    .push(id);
            }
        }
    }

    for (group, mut objects) in groups {
        objects.sort_by_key(|&id| state.object(id).name());
        objects.dedup();
        for objects in objects.chunks(MOST_OBJECTS) {
            let action = Action::Revoke {
                privileges: group.lost,
                option_only,
                grantor: None,
                depth,
            };
            companions.push(Change {
                action,
                objects: objects.to_vec(),
                ..*change
            });
        }
    }
}

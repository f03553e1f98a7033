//! The changes that other changes bring with them.

use std::collections::BTreeMap;

use super::objects::MOST_OBJECTS;
use crate::model::Defaults;
use crate::model::{Action, Cause, Change, ObjectId, Presence, PrincipalId, Privileges, State};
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
fn keep_default(state: &State, wanted: &Wanted, change: &Change, companions: &mut Vec<Change>) {
    let (&Action::Revoke { privileges, .. }, &[wide]) = (&change.action, &change.objects[..])
    else {
        return;
    };
    let (default, who) = (state.object(wide), change.principal);
    if !default.is_future()
        || !state.is_in_schema(wide)
        || matches!(change.cause, Cause::Expired(_))
    {
        return;
    }
    let grantable = held(state, wide, who).grantable & privileges;
    for &schema in state.children(default.parent) {
        let Some(own) = state.find_future(schema, default.kind, default.owner) else {
            continue;
        };
        // Where defaults have no creator, a schema's own replace its database's.
        if state.vocabulary.defaults != Defaults::PerCreator && !state.entries(own).is_empty() {
            continue;
        }
        let kept = if !wanted.is_in_scope(own) {
            privileges
        } else if wanted.is_managed(who) {
            continue;
        } else {
            privileges & wanted.reached(own, who, |effect| effect == Effect::Spare)
        };
        let has = held(state, own, who);
        for (privileges, with_option) in [
            (kept - grantable - has.privileges, false),
            ((kept & grantable) - has.grantable, true),
        ] {
            if !privileges.is_empty() {
                let action = Action::Grant {
                    privileges,
                    with_option,
                    after_owner: false,
                };
                companions.push(Change {
                    principal: who,
                    action,
                    objects: vec![own],
                    cause: Cause::Repair,
                });
            }
        }
    }
}

/// What one principal has on an object from its owner.
#[derive(Default)]
struct Held {
    privileges: Privileges,
    grantable: Privileges,
}

fn held(state: &State, id: ObjectId, who: PrincipalId) -> Held {
    let entry = state
        .entries(id)
        .iter()
        .find(|entry| entry.grantee == who && entry.grantor.is_none());
    entry
        .map(|entry| Held {
            privileges: entry.privileges,
            grantable: entry.grantable,
        })
        .unwrap_or_default()
}

/// An extension's partitions lose what their parent loses. The extension may see to that itself, but nothing says so.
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
    let mut alike: BTreeMap<_, Vec<ObjectId>> = BTreeMap::new();
    for id in change
        .objects
        .iter()
        .flat_map(|&table| state.partitions.descendants(table))
    {
        let (object, has) = (state.object(id), held(state, id, change.principal));
        let lost = privileges
            & if option_only {
                has.grantable
            } else {
                has.privileges
            };
        if object.presence == Presence::Follower
            && object.owner != Some(change.principal)
            && !lost.is_empty()
        {
            alike.entry((object.parent, lost)).or_default().push(id);
        }
    }
    for ((_, privileges), mut objects) in alike {
        objects.sort_by_key(|&id| state.object(id).name());
        objects.dedup();
        let action = Action::Revoke {
            privileges,
            option_only,
            grantor: None,
            depth,
        };
        for objects in objects.chunks(MOST_OBJECTS) {
            companions.push(Change {
                action: action.clone(),
                objects: objects.to_vec(),
                ..*change
            });
        }
    }
}

//! The hazard `widens`: something that runs with its owner's rights goes to a stronger owner.
//!
//! No listing says what a routine or a secure view uses, or whether a procedure runs as its caller.
//! So the new owner counts as stronger if it can use anything at all that the old one could not.

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::backend::{
    Action, Difference, Kind, KindId, ObjectId, PrincipalId, Privileges, Reached, RoleGraph,
    Script, State, some_of,
};

use super::MOST_EXAMPLES;
use super::powers::{self, Through};
use crate::authority::held_roles;
use crate::kinds::{
    self, ACCOUNT, DATABASE, FUNCTION, IMPORTED_PRIVILEGES, MATERIALIZED_VIEW, PROCEDURE, VIEW,
};

/// What an object can do with its owner's rights.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum OwnersRights {
    Read,
    Anything,
}

impl OwnersRights {
    /// What objects of `kind` can do, if they run as their owner at all.
    fn of(kind: KindId) -> Option<Self> {
        match kind {
            VIEW | MATERIALIZED_VIEW | FUNCTION => Some(Self::Read),
            PROCEDURE => Some(Self::Anything),
            _ => None,
        }
    }

    /// The privileges on objects of a kind that it could make use of.
    fn usable_privileges(self, id: KindId, kind: &Kind) -> Privileges {
        if self == Self::Anything && (id == ACCOUNT || kinds::is_in_schema(id)) {
            return Privileges::first(kind.privileges.len());
        }
        match id {
            DATABASE => kind.set(&[IMPORTED_PRIVILEGES]),
            FUNCTION => kind.set(&["usage"]),
            _ if kinds::info(id).is_relation => kind.set(&["select"]),
            _ => Privileges::NONE,
        }
    }
}

/// A change of owner, which is judged once for all the objects that share it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Transfer {
    old_owner: PrincipalId,
    new_owner: PrincipalId,
    rights: OwnersRights,
}

pub(super) fn find(difference: &Difference<'_>, script: &mut Script) {
    let transfers = transfers(difference);
    if transfers.is_empty() {
        return;
    }
    let Difference { before, after, .. } = *difference;
    let old_powers = powers::holders(before, Through::Membership);
    let new_powers = powers::holders(after, Through::Membership);
    let old_graph = RoleGraph::of(before);
    let new_graph = RoleGraph::of(after);
    for (transfer, objects) in transfers {
        let old_power = old_powers.get(&transfer.old_owner);
        let new_power = new_powers.get(&transfer.new_owner);
        let is_stronger = if old_power.is_some() || new_power.is_some() {
            old_power < new_power
        } else {
            let old = Owner {
                state: before,
                roles: held_roles(before, &old_graph, [transfer.old_owner]),
            };
            let new = Owner {
                state: after,
                roles: held_roles(after, &new_graph, [transfer.new_owner]),
            };
            new.can_use_more_than(&old, transfer.rights)
        };
        if is_stronger {
            let message = format!(
                "whoever uses {} may get the rights of its owner, and {} can do more than {}",
                some_of(&objects, MOST_EXAMPLES),
                after.name(transfer.new_owner),
                before.name(transfer.old_owner)
            );
            script.hazard_about("widens", objects, message);
        }
    }
}

/// The plan's transfers of what runs as its owner, each with its objects in words.
fn transfers(difference: &Difference<'_>) -> BTreeMap<Transfer, BTreeSet<String>> {
    let state = difference.before;
    let mut transfers: BTreeMap<Transfer, BTreeSet<String>> = BTreeMap::new();
    for change in difference.changes {
        let Action::Own {
            from: Some(old_owner),
            ..
        } = change.action
        else {
            continue;
        };
        for &object in &change.objects {
            if let Some(rights) = OwnersRights::of(state.object(object).kind) {
                let transfer = Transfer {
                    old_owner,
                    new_owner: change.principal,
                    rights,
                };
                transfers
                    .entry(transfer)
                    .or_default()
                    .insert(state.describe(object));
            }
        }
    }
    transfers
}

/// A role with all the roles that it holds, before or after the plan.
struct Owner<'a> {
    state: &'a State,
    roles: Reached,
}

impl Owner<'_> {
    fn can_use_more_than(&self, other: &Owner<'_>, rights: OwnersRights) -> bool {
        for (id, object) in self.state.objects() {
            let usable = rights.usable_privileges(object.kind, self.state.kind(id));
            if object.is_stand_in() || usable.is_empty() {
                continue;
            }
            let gained = self.privileges_on(id) - other.privileges_on(id);
            if gained.overlaps(usable) {
                return true;
            }
        }
        false
    }

    fn privileges_on(&self, object: ObjectId) -> Privileges {
        let mut held = Privileges::NONE;
        if let Some(owner) = self.state.object(object).owner
            && self.roles.contains(owner)
        {
            held = self.state.kind(object).owner_also_holds;
        }
        for entry in self.state.entries_with_implied(object) {
            if self.roles.contains(entry.grantee) {
                held |= entry.privileges;
            }
        }
        held
    }
}

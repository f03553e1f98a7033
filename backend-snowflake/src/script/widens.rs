//! The hazard `widens`: something that runs with its owner's rights goes to a stronger owner.
//!
//! No listing says what a view or a routine uses, or whether a procedure runs as its caller. So the new owner counts as
//! stronger if it can use anything at all that the old one could not.

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::backend::{
    Action, Difference, Object, Place, PrincipalId, Privileges, Script, State, some_of,
};
use rustc_hash::FxHashSet;

use super::SHOWN;
use super::powers::{self, Through};
use crate::authority::Hierarchy;
use crate::kinds::{
    self, DATABASE, FUNCTION, IMPORTED_PRIVILEGES, MATERIALIZED_VIEW, PROCEDURE, VIEW,
};

/// What an object can do with its owner's rights.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Use {
    Reading,
    Anything,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Transfer {
    old: PrincipalId,
    new: PrincipalId,
    of_rights: Use,
}

pub(super) fn find(
    &Difference {
        before,
        after,
        changes,
        ..
    }: &Difference<'_>,
    script: &mut Script,
) {
    let mut transfers: BTreeMap<Transfer, BTreeSet<String>> = BTreeMap::new();
    for change in changes {
        let Action::Own {
            from: Some(old), ..
        } = change.action
        else {
            continue;
        };
        for &id in &change.objects {
            let of_rights = match before.object(id).kind {
                VIEW | MATERIALIZED_VIEW | FUNCTION => Use::Reading,
                PROCEDURE => Use::Anything,
                _ => continue,
            };
            let transfer = Transfer {
                old,
                new: change.principal,
                of_rights,
            };
            transfers
                .entry(transfer)
                .or_default()
                .insert(before.describe(id));
        }
    }
    if transfers.is_empty() {
        return;
    }
    let (old_powers, new_powers) = (
        powers::holders(before, Through::Membership),
        powers::holders(after, Through::Membership),
    );
    let (old_roles, new_roles) = (Hierarchy::new(before), Hierarchy::new(after));
    for (
        Transfer {
            old,
            new,
            of_rights,
        },
        objects,
    ) in transfers
    {
        let is_stronger = match (old_powers.get(&old), new_powers.get(&new)) {
            (None, None) => {
                let old = Owner {
                    state: before,
                    roles: old_roles.beneath(before.everyone.into_iter().chain([old])),
                };
                let new = Owner {
                    state: after,
                    roles: new_roles.beneath(after.everyone.into_iter().chain([new])),
                };
                new.exceeds(&old, of_rights)
            }
            (old_power, new_power) => old_power < new_power,
        };
        if is_stronger {
            let message = format!(
                "whoever uses {} may get the rights of its owner, and {} can do more than {}",
                some_of(&objects, SHOWN),
                after.name(new),
                before.name(old)
            );
            script.hazard_about("widens", objects, message);
        }
    }
}

/// A role with those beneath it, before or after the plan.
struct Owner<'a> {
    state: &'a State,
    roles: FxHashSet<PrincipalId>,
}

impl Owner<'_> {
    fn exceeds(&self, other: &Owner<'_>, of_rights: Use) -> bool {
        for (id, object) in self
            .state
            .objects()
            .filter(|(_, object)| !object.is_future())
        {
            let kind = self.state.kind(id);
            let usable = match of_rights {
                Use::Anything if kind.place == Place::Schema || kind.place == Place::System => {
                    Privileges::first(kind.privileges.len())
                }
                _ if object.kind == DATABASE => kind.set(&[IMPORTED_PRIVILEGES]),
                _ if object.kind == FUNCTION => kind.set(&["usage"]),
                _ if kinds::row(object.kind).is_relation => kind.set(&["select"]),
                _ => continue,
            };
            if (self.holds(object) - other.holds(other.state.object(id))).overlaps(usable) {
                return true;
            }
        }
        false
    }

    fn holds(&self, object: &Object) -> Privileges {
        let mut held = Privileges::NONE;
        if object
            .owner
            .is_some_and(|owner| self.roles.contains(&owner))
        {
            held = self.state.vocabulary.kind(object.kind).owner_also_holds;
        }
        for entry in self
            .state
            .acl(object.acl)
            .iter()
            .filter(|entry| self.roles.contains(&entry.grantee))
        {
            held |= entry.privileges;
        }
        held
    }
}

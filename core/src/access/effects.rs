//! What a plan does to those who log in.
//!
//! A plan's changes are about roles, and say little about people. Say that a plan revokes SELECT on
//! 200 tables from `analysts`, whose members are alice, bob and carol, and that carol is also in
//! `auditors`, which has SELECT on them too.
//!
//! 1. The objects that the plan can affect are grouped. Where the 200 tables have the same schema,
//!    owner and grants before the plan, and again after it, they are one group.
//! 2. One object of each group is [compared](super::compare). All three logins could use SELECT by
//!    a route that is cut. Alice and bob have no other, so they lose it. Carol has, so she keeps
//!    it, which whoever meant to take it from her needs to know.
//! 3. Logins to which the same happens on the same groups share an [`Impact`]:
//!
//! ```text
//! alice, bob  lose select on 200 tables in sales
//! carol       keeps select on 200 tables in sales (through auditors)
//! ```
//!
//! An object that a view, a routine or a partition leads to is compared by itself, since those
//! differ from one object to the next. Of logins that are [alike](super::alike), such as alice and
//! bob, only one is compared.
//!
//! Two more things are told that are on no object: who can log in at all, and who is in the
//! system's own roles.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::affected::{Extent, affected_groups};
use super::compare::AccessComparer;
use super::impact::{Impact, Manner, Part, Through, Verb};
use super::reach::EffectiveAccess;
use super::usable::{CanLogIn, FoundEffect, LoginEffect};
use crate::diff::TargetDiff;
use crate::model::{Action, Change, ObjectId, Origin, PrincipalId, Privileges, State};

type Grouped<K, V> = IndexMap<K, Vec<V>, FxBuildHasher>;

/// One group of objects that an effect is on.
#[derive(PartialEq, Eq, Hash)]
struct AffectedGroup {
    /// An index into the result of [`affected_groups`].
    index: u32,
    /// It is boxed since most effects are direct, and there can be millions.
    through: Option<Box<Through>>,
}

/// What logins lose, keep by another path and gain, in that order.
pub(crate) fn impacts(diff: &TargetDiff) -> Vec<Impact> {
    if diff.changes().is_empty() {
        return Vec::new();
    }
    let changes = diff.changes();
    // A change to a role or a membership can affect any object.
    let mut extent = Extent::ChangedObjects;
    if changes.iter().any(|change| change.objects.is_empty()) {
        extent = Extent::AllObjects;
    }
    let can_cut = changes.iter().any(can_cut_a_route);
    compare(
        AccessComparer::new(&diff.before, diff.after(), can_cut),
        extent,
    )
}

/// The same for any two states in which each id means the same, with the [parts](super::parts) of
/// privileges too.
pub(crate) fn impacts_between(before: &State, after: &State) -> Vec<Impact> {
    compare(
        AccessComparer::new(before, after, true),
        Extent::AllObjectsAndParts,
    )
}

fn can_cut_a_route(change: &Change) -> bool {
    change.narrows() || matches!(change.action, Action::Own { .. })
}

fn compare(mut comparer: AccessComparer<'_>, extent: Extent) -> Vec<Impact> {
    let groups = affected_groups(&comparer.before, &comparer.after, extent);
    let mut effects: Grouped<LoginEffect, AffectedGroup> = Grouped::default();
    for (index, objects) in groups.iter().enumerate() {
        let mut found = comparer.effects_on(objects[0]);
        if extent == Extent::AllObjectsAndParts {
            found.extend(comparer.effects_on_parts(objects[0]));
        }
        for FoundEffect { effect, through } in found {
            let index = index as u32;
            let through = (!through.entries.is_empty()).then(|| Box::new(through));
            effects
                .entry(effect)
                .or_default()
                .push(AffectedGroup { index, through });
        }
    }

    let mut logins_by_key = logins_that_come_or_go(&comparer);
    for (effect, on_groups) in effects {
        let key = ImpactKey::of(&effect, on_groups, &groups, &comparer.after);
        let logins = logins_by_key.entry(key).or_default();
        logins.extend(comparer.alike.class_of(effect.login));
    }

    let state = comparer.after.state;
    let mut impacts = built_in_role_impacts(&comparer);
    for (key, mut logins) in logins_by_key {
        logins.sort_by_key(|&id| state.name(id));
        impacts.push(key.into_impact(logins, &groups));
    }
    impacts.sort_by_cached_key(|impact| {
        let first_object = impact.objects.first();
        (
            impact.verb,
            state.name(impact.logins[0]),
            !impact.through_objects.is_empty(),
            first_object.map(|&id| (state.object(id).kind, id)),
            impact.roles.len(),
            impact.privileges,
            impact.manner,
            impact.part,
        )
    });
    impacts
}

/// All of an [`Impact`] but its logins.
#[derive(PartialEq, Eq, Hash)]
struct ImpactKey {
    verb: Verb,
    privileges: Privileges,
    manner: Manner,
    part: Option<Part>,
    through: Vec<PrincipalId>,
    remarks: Vec<String>,
    on_groups: Vec<AffectedGroup>,
}

impl ImpactKey {
    /// Gaining or losing the ability to log in.
    fn logging_in(verb: Verb) -> Self {
        Self {
            verb,
            privileges: Privileges::NONE,
            manner: Manner::AtOnce,
            part: None,
            through: Vec::new(),
            remarks: Vec::new(),
            on_groups: Vec::new(),
        }
    }

    fn of(
        effect: &LoginEffect,
        on_groups: Vec<AffectedGroup>,
        groups: &[Vec<ObjectId>],
        after: &EffectiveAccess<'_>,
    ) -> Self {
        let mut through = Vec::new();
        let mut remarks = Vec::new();
        if let Some(route) = &effect.kept_by {
            // The chain starts with the login, which must not be part of the key.
            through = after.chain(route).split_off(1);
            let first_object = groups[on_groups[0].index as usize][0];
            remarks = route.remarks(after.state, first_object);
        }
        Self {
            verb: effect.verb,
            privileges: effect.privileges,
            manner: effect.manner,
            part: effect.part,
            through,
            remarks,
            on_groups,
        }
    }

    fn into_impact(self, logins: Vec<PrincipalId>, groups: &[Vec<ObjectId>]) -> Impact {
        let mut objects = Vec::new();
        let mut through_objects = BTreeSet::new();
        let mut columns = Vec::new();
        for group in self.on_groups {
            objects.extend_from_slice(&groups[group.index as usize]);
            if let Some(through) = group.through {
                through_objects.extend(through.entries);
                columns = through.columns;
            }
        }
        if objects.len() > 1 {
            columns.clear();
        }
        Impact {
            logins,
            verb: self.verb,
            objects,
            roles: Vec::new(),
            privileges: self.privileges,
            manner: self.manner,
            part: self.part,
            through_objects: through_objects.into_iter().collect(),
            columns,
            through: self.through,
            remarks: self.remarks,
        }
    }
}

fn logins_that_come_or_go(comparer: &AccessComparer<'_>) -> Grouped<ImpactKey, PrincipalId> {
    let mut logins: Grouped<ImpactKey, PrincipalId> = Grouped::default();
    for (id, _) in comparer.after.state.principals() {
        let key = match comparer.can_log_in(id) {
            CanLogIn::OnlyBefore => ImpactKey::logging_in(Verb::Loses),
            CanLogIn::OnlyAfter => ImpactKey::logging_in(Verb::Gains),
            CanLogIn::Never | CanLogIn::BeforeAndAfter => continue,
        };
        logins.entry(key).or_default().push(id);
    }
    logins
}

/// A login that comes into built-in roles, or leaves some.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct MovedLogin<'a> {
    verb: Verb,
    name: &'a str,
    id: PrincipalId,
}

/// The built-in roles that some logins come into, or leave.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct MovedRoles {
    verb: Verb,
    roles: Vec<PrincipalId>,
}

/// Which logins come into or leave the system's own roles, at any depth.
fn built_in_role_impacts(comparer: &AccessComparer<'_>) -> Vec<Impact> {
    let state = comparer.after.state;
    let mut logins_by_roles: BTreeMap<MovedRoles, Vec<PrincipalId>> = BTreeMap::new();
    for (login, mut roles) in built_in_roles_by_login(comparer) {
        roles.sort_by_key(|&id| state.name(id));
        let key = MovedRoles {
            verb: login.verb,
            roles,
        };
        logins_by_roles.entry(key).or_default().push(login.id);
    }

    let mut impacts = Vec::new();
    for (moved, logins) in logins_by_roles {
        impacts.push(Impact {
            logins,
            verb: moved.verb,
            objects: Vec::new(),
            roles: moved.roles,
            through_objects: Vec::new(),
            columns: Vec::new(),
            privileges: Privileges::NONE,
            manner: Manner::AtOnce,
            part: None,
            through: Vec::new(),
            remarks: Vec::new(),
        });
    }
    impacts
}

fn built_in_roles_by_login<'a>(
    comparer: &AccessComparer<'a>,
) -> BTreeMap<MovedLogin<'a>, Vec<PrincipalId>> {
    let state = comparer.after.state;
    let mut roles_by_login: BTreeMap<MovedLogin<'a>, Vec<PrincipalId>> = BTreeMap::new();
    // In a system with no role for everyone, a built-in group only stands for many users.
    let Some(everyone) = state.everyone else {
        return roles_by_login;
    };
    for (role, principal) in state.principals() {
        if principal.origin == Origin::Ordinary {
            continue;
        }
        let before = logins_in(&comparer.before, role);
        let after = logins_in(&comparer.after, role);
        // A role that everyone is in goes without saying.
        if before.contains(&everyone) && after.contains(&everyone) {
            continue;
        }
        for &id in before.symmetric_difference(&after) {
            let verb = if after.contains(&id) {
                Verb::Gains
            } else {
                Verb::Loses
            };
            let name = state.name(id);
            let login = MovedLogin { verb, name, id };
            roles_by_login.entry(login).or_default().push(role);
        }
    }
    roles_by_login
}

/// The other logins that have the privileges of `role`, and everyone if that has them.
fn logins_in(access: &EffectiveAccess<'_>, role: PrincipalId) -> BTreeSet<PrincipalId> {
    let state = access.state;
    let mut logins = BTreeSet::new();
    for id in access.members(role) {
        if Some(id) == state.everyone || (id != role && state.principal(id).can_log_in()) {
            logins.insert(id);
        }
    }
    logins
}

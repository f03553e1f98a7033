//! Principals whose access can only be the same, so that it is worked out for one of them.
//!
//! A hundred support staff are each in `support` and in nothing else. No grant, owner or row policy
//! names any of them. So each route of the first is a route of the other 99 too, but for the name
//! that it starts with.

use rustc_hash::{FxHashMap, FxHashSet};

use super::memberships::has_strong_attribute;
use super::reach::EffectiveAccess;
use crate::model::{Implied, MemberOptions, Origin, PrincipalId, PrincipalKind, State};

/// All that decides the access of a principal whom nothing singles out, in one state.
#[derive(PartialEq, Eq, Hash)]
struct Profile {
    exists: bool,
    kind: PrincipalKind,
    can_log_in: bool,
    roles: Vec<DirectRole>,
}

#[derive(PartialEq, Eq, Hash)]
struct DirectRole {
    role: PrincipalId,
    options: MemberOptions,
}

/// Some principals, in classes that are alike. Each class is known by its first.
pub(crate) struct Alike {
    /// By principal, its class if it is the first of one. The others have an empty list.
    classes: Vec<Vec<PrincipalId>>,
}

impl Alike {
    /// Sorts those who are `is_asked` about. Each id must mean the same in all of `states`.
    pub fn among(states: &[&EffectiveAccess<'_>], is_asked: impl Fn(PrincipalId) -> bool) -> Self {
        Self::apart_from(FxHashSet::default(), states, is_asked)
    }

    /// The same, where each of those who are `named` is like no other.
    pub fn apart_from(
        mut named: FxHashSet<PrincipalId>,
        states: &[&EffectiveAccess<'_>],
        is_asked: impl Fn(PrincipalId) -> bool,
    ) -> Self {
        let Some(first_state) = states.first() else {
            return Self {
                classes: Vec::new(),
            };
        };
        let principals = first_state.state.principals();
        let mut classes = vec![Vec::new(); principals.len()];
        for access in states {
            add_named(access.state, &mut named);
        }

        let mut firsts: FxHashMap<Vec<Profile>, PrincipalId> = FxHashMap::default();
        for (id, _) in principals {
            if !is_asked(id) {
                continue;
            }
            let mut first = id;
            if !named.contains(&id) && !states.iter().any(|access| is_special(access, id)) {
                let profiles = states.iter().map(|access| profile(access, id));
                first = *firsts.entry(profiles.collect()).or_insert(id);
            }
            classes[first.index()].push(id);
        }
        Self { classes }
    }

    /// Whether the principal stands for its class.
    pub fn is_first(&self, id: PrincipalId) -> bool {
        !self.class_of(id).is_empty()
    }

    /// `first`, and all who are like it.
    pub fn class_of(&self, first: PrincipalId) -> &[PrincipalId] {
        &self.classes[first.index()]
    }
}

fn profile(access: &EffectiveAccess<'_>, id: PrincipalId) -> Profile {
    let principal = access.state.principal(id);
    let mut roles = Vec::new();
    for row in access.actors.direct_roles(id) {
        roles.push(DirectRole {
            role: row.role,
            options: row.options,
        });
    }
    Profile {
        exists: principal.exists,
        kind: principal.kind,
        can_log_in: principal.can_log_in(),
        roles,
    }
}

/// Whether the principal has something that does not come from its roles.
fn is_special(access: &EffectiveAccess<'_>, id: PrincipalId) -> bool {
    let state = access.state;
    state.principal(id).origin != Origin::Ordinary
        || has_strong_attribute(state, id)
        || access.actors.administered_by(id).is_some()
}

/// Adds each principal that the state names, other than as a member.
fn add_named(state: &State, named: &mut FxHashSet<PrincipalId>) {
    named.extend(state.login);
    named.extend(state.everyone);
    for row in &state.memberships {
        // What a role cannot use counts if its members can. A login is judged by itself alone.
        if !state.principal(row.role).can_log_in() {
            named.insert(row.role);
        }
    }
    let mut seen = FxHashSet::default();
    for (id, object) in state.objects() {
        named.extend(object.owner);
        if seen.insert(object.acl) {
            named.extend(state.entries(id).iter().map(|entry| entry.grantee));
        }
    }
    for security in state.row_security.values() {
        for policy in security.policies.iter().flatten() {
            named.extend(&policy.roles);
        }
    }
    for power in &state.vocabulary.powers {
        named.extend(state.find_principal(power.name));
    }
    for implied in &state.implied {
        match *implied {
            Implied::Everywhere { holder, .. }
            | Implied::StandsIn { holder, .. }
            | Implied::DatabaseOwnerIn(holder) => {
                named.insert(holder);
            }
            Implied::Within { .. } | Implied::OwnerGrantsWithin(_) => {}
        }
    }
}

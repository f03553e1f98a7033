//! The access that a plan did not judge, and that "in sync" must therefore name.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::{SHOWN, Unmanaged};
use crate::backend::Difference;
use crate::model::{Implied, Place, Presence, PrincipalId, State};
use crate::wanted::{Effect, Management, Wanted, WantedMembership};
use crate::words::some_of;

/// What is held under a pattern that passes over the object, and so neither gives nor takes it.
pub(super) fn passed_over(&Difference { after, wanted, .. }: &Difference<'_>) -> Option<String> {
    let mut samples = BTreeSet::new();
    for (id, object) in after
        .objects()
        .filter(|(_, object)| object.presence == Presence::ExactOnly)
    {
        for entry in after
            .entries(id)
            .iter()
            .filter(|entry| Some(entry.grantee) != object.owner)
        {
            let kept = wanted.reached(id, entry.grantee, |effect| {
                matches!(effect, Effect::Keep { .. })
            });
            let granted = wanted.reached(id, entry.grantee, |effect| {
                matches!(effect, Effect::Grant { .. })
            });
            let spared = wanted.reached(id, entry.grantee, |effect| effect == Effect::Spare);
            let unjudged = if wanted.is_managed(entry.grantee) {
                kept | spared
            } else {
                spared
            };
            if entry.privileges.overlaps(unjudged - granted) {
                samples.insert(format!(
                    "{} on {}",
                    after.name(entry.grantee),
                    after.describe_fully(id)
                ));
            }
        }
    }
    (!samples.is_empty()).then(|| {
        format!(
            "a pattern passes over these, so only an exact name grants or revokes them: {}",
            some_of(samples, SHOWN)
        )
    })
}

/// What a pattern would have given or handed over, had it not skipped the object.
pub(super) fn skipped(&Difference { after, wanted, .. }: &Difference<'_>) -> Option<String> {
    let mut names = BTreeSet::new();
    for &id in wanted
        .skipped
        .iter()
        .filter(|id| !wanted.owners.contains_key(id))
    {
        if !wanted
            .clauses(wanted.list_of(id))
            .any(|clause| matches!(clause.effect, Effect::Grant { .. }))
        {
            names.insert(after.describe_fully(id));
        }
    }
    (!names.is_empty()).then(|| {
        format!(
            "a pattern skips what came with an extension or a share; name it exactly to reach it: {}",
            some_of(names, SHOWN)
        )
    })
}

/// Those whose level on the system itself reaches into everything, and whom the policy gives no level there.
fn system_admins<'a>(
    state: &'a State,
    wanted: &'a Wanted,
) -> impl Iterator<Item = PrincipalId> + 'a {
    let systems = state
        .children(None)
        .iter()
        .copied()
        .filter(|&id| state.kind(id).place == Place::System);
    systems.flat_map(move |system| {
        let reaches_in = move |held| {
            let kind = state.object(system).kind;
            state.implied.iter().any(|implied| matches!(*implied, Implied::Within { outer, needed, .. } if outer == kind && needed.overlaps(held)))
        };
        let is_named = move |id| {
            let mut clauses = wanted.clauses(wanted.list_of(system));
            clauses.any(|clause| matches!(clause.effect, Effect::Level(_)) && clause.principals.contains(&id))
        };
        state.entries(system).iter().filter(move |entry| reaches_in(entry.privileges) && !is_named(entry.grantee)).map(|entry| entry.grantee)
    })
}

/// The undeclared superusers, and the undeclared principals with access in scope: their own, or a role's that the
/// policy did not give them.
pub(super) fn unmanaged(
    &Difference { after, wanted, .. }: &Difference<'_>,
    holders: BTreeSet<PrincipalId>,
) -> Vec<Unmanaged> {
    let is_undeclared = |id| {
        after.principal(id).exists
            && matches!(
                wanted.management(id),
                Management::Unmanaged | Management::OtherTeams
            )
    };
    let mut reasons: BTreeMap<PrincipalId, String> = holders
        .into_iter()
        .map(|id| (id, "holds access in scope".to_owned()))
        .collect();
    let superusers = after
        .principals()
        .filter(|&(id, principal)| principal.is("superuser") && is_undeclared(id));
    let superusers = superusers
        .map(|(id, _)| id)
        .chain(system_admins(after, wanted).filter(|&id| is_undeclared(id)));
    reasons.extend(superusers.map(|id| (id, "superuser".to_owned())));
    let mut members_of: FxHashMap<PrincipalId, Vec<PrincipalId>> = FxHashMap::default();
    for row in after
        .memberships
        .iter()
        .filter(|row| !row.is_system_granted && is_undeclared(row.member))
    {
        if !matches!(
            wanted.memberships.get(&(row.role, row.member)),
            Some((WantedMembership::Wanted(_), _))
        ) {
            members_of.entry(row.role).or_default().push(row.member);
        }
    }
    let has_implied = |id| {
        after
            .implied
            .iter()
            .any(|implied| matches!(implied, Implied::Everywhere { holder, .. } if *holder == id))
    };
    let has_access =
        |&id: &PrincipalId| reasons.contains_key(&id) || !is_undeclared(id) || has_implied(id);
    let mut waiting: Vec<_> = after
        .principals()
        .map(|(id, _)| id)
        .filter(has_access)
        .collect();
    waiting.sort_by_key(|&id| std::cmp::Reverse(after.name(id)));
    while let Some(role) = waiting.pop() {
        for member in members_of.remove(&role).into_iter().flatten() {
            reasons
                .entry(member)
                .or_insert_with(|| format!("member of {}", after.name(role)));
            waiting.push(member);
        }
    }
    // A role that stands for each database's owner says nothing new where those owners are listed themselves.
    let databases = after.children(None).iter().map(|&id| after.object(id));
    let mut owners = databases
        .filter(|object| Some(object.kind) == after.vocabulary.database)
        .map(|it| it.owner);
    if owners.all(|owner| owner.is_some_and(|owner| reasons.contains_key(&owner))) {
        let stands_in = |id| {
            after
                .implied
                .iter()
                .any(|it| matches!(*it, Implied::DatabaseOwnerIn(role) if role == id))
        };
        reasons.retain(|&id, _| !stands_in(id));
    }
    let mut unmanaged: Vec<_> = reasons
        .into_iter()
        .map(|(id, reason)| Unmanaged {
            principal: after.name(id).to_owned(),
            reason,
        })
        .collect();
    unmanaged.sort_by(|a, b| a.principal.cmp(&b.principal));
    unmanaged
}

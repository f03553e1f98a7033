//! What a policy asks that will not work as meant.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::SHOWN;
use crate::backend::Difference;
use crate::model::{Implied, ObjectId, Origin, Presence, PrincipalId, State};
use crate::wanted::Effect;
use crate::words::{count, some_of};

pub(super) fn warnings(difference: &Difference<'_>) -> Vec<String> {
    let mut warnings = closed_gates(difference);
    warnings.extend(void_revokes(difference));
    warnings.extend(other_creators(difference));
    warnings.extend(left_behind(difference));
    warnings
}

/// The principal, everyone, and the roles whose privileges it inherits.
fn inherited(
    roles_of: &FxHashMap<PrincipalId, Vec<PrincipalId>>,
    state: &State,
    id: PrincipalId,
) -> FxHashSet<PrincipalId> {
    let mut waiting: Vec<_> = [id].into_iter().chain(state.everyone).collect();
    let mut found: FxHashSet<_> = waiting.iter().copied().collect();
    while let Some(next) = waiting.pop() {
        waiting.extend(
            roles_of
                .get(&next)
                .into_iter()
                .flatten()
                .filter(|&&role| found.insert(role)),
        );
    }
    found
}

/// Grants that cannot be used, for want of a privilege on a container.
fn closed_gates(&Difference { after, wanted, .. }: &Difference<'_>) -> Vec<String> {
    let mut lists = FxHashSet::default();
    let mut needed: BTreeSet<(PrincipalId, ObjectId)> = BTreeSet::new();
    for (id, object) in after
        .objects()
        .filter(|(id, object)| lists.insert((object.parent, wanted.list_of(*id))))
    {
        let grants = wanted
            .clauses(wanted.list_of(id))
            .filter(|clause| matches!(clause.effect, Effect::Grant { .. }));
        for principal in grants.flat_map(|clause| &clause.principals) {
            let containers = object
                .parent
                .into_iter()
                .flat_map(|parent| after.self_and_containers(parent));
            needed.extend(
                containers
                    .filter(|&outer| !after.kind(outer).needed_to_enter.is_empty())
                    .map(|outer| (*principal, outer)),
            );
        }
    }
    let (mut roles_of, mut members_of) = (
        FxHashMap::<_, Vec<_>>::default(),
        FxHashMap::<_, Vec<_>>::default(),
    );
    for row in after.memberships.iter().filter(|row| row.options.inherit) {
        roles_of.entry(row.member).or_default().push(row.role);
        members_of.entry(row.role).or_default().push(row.member);
    }
    let mut identities = FxHashMap::default();
    let mut passes = |principal: PrincipalId, container: ObjectId| {
        let roles = identities
            .entry(principal)
            .or_insert_with(|| inherited(&roles_of, after, principal));
        let (object, gate) = (
            after.object(container),
            after.kind(container).needed_to_enter,
        );
        let is_implied = |implied: &Implied| match *implied {
            Implied::Everywhere {
                holder,
                kind,
                privileges,
            } => kind == object.kind && privileges.overlaps(gate) && roles.contains(&holder),
            _ => false,
        };
        after.principal(principal).is("superuser")
            || object.owner.is_some_and(|owner| roles.contains(&owner))
            || after
                .entries(container)
                .iter()
                .any(|entry| entry.privileges.overlaps(gate) && roles.contains(&entry.grantee))
            || after.implied.iter().any(is_implied)
    };
    let mut closed: BTreeMap<(&str, String), Vec<String>> = BTreeMap::new();
    for (principal, container) in needed
        .into_iter()
        .filter(|&(principal, _)| Some(principal) != after.everyone)
    {
        // A group role's members may each have their own way in.
        let members = members_of
            .get(&principal)
            .filter(|_| !after.principal(principal).is("login"));
        if !passes(principal, container)
            && !members
                .is_some_and(|members| members.iter().all(|&member| passes(member, container)))
        {
            let gate = after
                .kind(container)
                .names(after.kind(container).needed_to_enter)
                .take(1)
                .collect();
            closed
                .entry((after.name(principal), gate))
                .or_default()
                .push(after.describe_fully(container));
        }
    }
    let sentence = |((who, gate), containers): ((&str, String), Vec<String>)| {
        format!(
            "{who} lacks {gate} on {}, so it cannot use what it is granted there",
            some_of(containers, SHOWN)
        )
    };
    closed.into_iter().map(sentence).collect()
}

/// Each `revoke` whose role gets at the same data by another grant: a role's that it is in, or one on a parent table.
fn void_revokes(&Difference { after, wanted, .. }: &Difference<'_>) -> Option<String> {
    let mut roles_of = FxHashMap::<_, Vec<_>>::default();
    for row in after.memberships.iter().filter(|row| row.options.inherit) {
        roles_of.entry(row.member).or_default().push(row.role);
    }
    let mut identities = FxHashMap::default();
    let mut seen = FxHashSet::default();
    let mut kept = BTreeSet::new();
    for (id, object) in after.objects().filter(|(_, object)| !object.is_future()) {
        let mut parents = after.partitions.ancestors(id);
        parents.retain(|&parent| after.partitions.shows_all(parent));
        if !seen.insert((object.acl, wanted.list_of(id), parents.clone())) {
            continue;
        }
        for clause in wanted
            .clauses(wanted.list_of(id))
            .filter(|it| it.effect == Effect::Revoke { option_only: false })
        {
            for &who in &clause.principals {
                let roles = identities
                    .entry(who)
                    .or_insert_with(|| inherited(&roles_of, after, who));
                let holder_on = |id| {
                    let mut entries = after
                        .entries(id)
                        .iter()
                        .filter(|it| it.privileges.overlaps(clause.privileges));
                    entries
                        .find(|entry| roles.contains(&entry.grantee))
                        .map(|entry| entry.grantee)
                };
                let way = match (
                    holder_on(id),
                    parents.iter().find(|&&parent| holder_on(parent).is_some()),
                ) {
                    (Some(role), _) if role != who => after.name(role).to_owned(),
                    (None, Some(&parent)) => after.describe_fully(parent),
                    _ => continue,
                };
                kept.insert(format!(
                    "{} on {} through {way}",
                    after.name(who),
                    after.describe_fully(id)
                ));
            }
        }
    }
    (!kept.is_empty()).then(|| {
        format!(
            "`revoke` takes only a role's own grant, so access stays, such as {}; `forbid` checks every way",
            some_of(kept, 3)
        )
    })
}

/// Owners in a container who are not among the creators that its `future` rules cover.
fn other_creators(&Difference { after, wanted, .. }: &Difference<'_>) -> Vec<String> {
    let mut covered: BTreeMap<_, (ObjectId, Vec<Option<PrincipalId>>)> = BTreeMap::new();
    for (id, future) in after
        .objects()
        .filter(|(_, object)| object.is_future() && object.owner.is_some())
    {
        if wanted
            .clauses(wanted.list_of(id))
            .any(|clause| matches!(clause.effect, Effect::Grant { .. }))
        {
            covered
                .entry((future.parent, future.kind))
                .or_insert((id, Vec::new()))
                .1
                .push(future.owner);
        }
    }
    let mut uncovered: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for ((container, kind), (future, creators)) in covered {
        let within = after
            .children(container)
            .iter()
            .filter(|&&id| wanted.is_in_scope(id));
        let objects = within
            .flat_map(|&id| {
                [id].into_iter()
                    .chain(after.children(Some(id)).iter().copied())
            })
            .map(|id| after.object(id));
        let ordinary =
            objects.filter(|object| object.kind == kind && object.presence == Presence::Ordinary);
        let owners: BTreeSet<_> = ordinary
            .filter(|object| !creators.contains(&object.owner))
            .filter_map(|object| object.owner)
            .collect();
        let can_create =
            |owner: &crate::model::Principal| owner.origin != Origin::BuiltIn || owner.is("login");
        for owner in owners
            .into_iter()
            .filter(|&owner| can_create(after.principal(owner)))
        {
            uncovered
                .entry(after.name(owner))
                .or_default()
                .push(format!(
                    "{} {}",
                    after.kind(future).plural,
                    after.path(future)
                ));
        }
    }
    let sentence = |(who, places)| {
        format!(
            "{who} owns some of {}, but is not in `created_by`, so `future` misses what it creates",
            some_of::<String>(places, SHOWN)
        )
    };
    uncovered
        .into_iter()
        .map(|entry: (&str, Vec<String>)| sentence(entry))
        .collect()
}

/// What offboarded people still own.
fn left_behind(&Difference { after, wanted, .. }: &Difference<'_>) -> Vec<String> {
    let leavers: Vec<_> = after
        .principals()
        .filter(|&(id, principal)| principal.exists && wanted.is_offboarded(id))
        .collect();
    let sentence = |(id, principal): (PrincipalId, &crate::model::Principal)| {
        let is_theirs = |object: &crate::model::Object| {
            object.owner == Some(id)
                && !object.is_future()
                && Some(object.kind) != after.vocabulary.column
        };
        let owned: Vec<_> = after
            .objects()
            .filter(|(_, object)| is_theirs(object))
            .map(|(id, _)| after.describe_fully(id))
            .collect();
        let number = count(owned.len(), "object");
        (!owned.is_empty()).then(|| {
            format!(
                "{} is offboarded and still owns {number}: {}",
                principal.name,
                some_of(owned, SHOWN)
            )
        })
    };
    leavers.into_iter().filter_map(sentence).collect()
}

//! What every system's plan says besides its changes: hazards, warnings, and what was not judged.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Hazard, Unmanaged};
use crate::access::is_login;
use crate::backend::Difference;
use crate::model::{Action, Cause, Implied, ObjectId, Origin, Place, Presence, PrincipalId, State};
use crate::problems::{Problem, Problems};
use crate::wanted::{Effect, Standing, Tie, Wanted};
use crate::words::{count, some_of};

/// How many examples a message gives.
const SHOWN: usize = 5;

pub(super) fn hazards(difference: &Difference<'_>) -> Vec<Hazard> {
    let state = difference.before;
    let (mut cascaded, mut moved, mut hazards) = (Vec::new(), Vec::new(), Vec::new());
    for change in difference.changes {
        let who = state.name(change.principal);
        let objects = || {
            change.objects.first().map(|&first| state.describe_many(first, change.objects.len())).unwrap_or_default()
        };
        match (&change.action, change.cause) {
            (Action::Leave { role, .. }, Cause::Cascade) => {
                cascaded.push(format!("{who} its membership in {}", state.name(*role)))
            }
            (Action::Revoke { privileges, .. }, Cause::Cascade) => {
                let names: Vec<_> = state.kind(change.objects[0]).names(*privileges).collect();
                cascaded.push(format!("{who} {} on {}", names.join(", "), objects()));
            }
            (Action::Own { from }, Cause::Rule(_)) => {
                moved.push(format!("{} from {} to {who}", objects(), from.map_or("nobody", |from| state.name(from))));
            }
            (Action::Drop { reassign_to }, _) => {
                let members = state.memberships.iter().filter(|row| row.role == change.principal && !row.is_fixed);
                let members: BTreeSet<_> = members.map(|row| state.name(row.member)).collect();
                let mut message = format!("{who} is dropped");
                message.extend(reassign_to.map(|heir| format!(", and what it owns goes to {}", state.name(heir))));
                message.extend(
                    (!members.is_empty()).then(|| format!("; its members lose it: {}", some_of(members, SHOWN))),
                );
                hazards.push(Hazard { name: "drop-role", message });
            }
            _ => {}
        }
    }
    if !cascaded.is_empty() {
        let message = format!("what was passed on goes with the option, which costs {}", some_of(cascaded, SHOWN));
        hazards.push(Hazard { name: "cascade", message });
    }
    if !moved.is_empty() {
        let message = format!("the old owner loses what no rule gives it: {}", some_of(moved, SHOWN));
        hazards.push(Hazard { name: "ownership", message });
    }
    hazards
}

/// A schema's default only adds to its database's, so a `revoke` there would be in sync and do nothing.
pub(super) fn check_defaults(&Difference { after, wanted, .. }: &Difference<'_>, problems: &Problems) {
    for (id, future) in after.objects().filter(|(_, object)| object.is_future() && after.vocabulary.future_has_creator)
    {
        let Some(database) = future.parent.and_then(|schema| after.database_of(schema)) else { continue };
        let wider = after.find_future(database, future.kind, future.owner).map(|wider| after.entries(wider).to_vec());
        let wider = wider.unwrap_or_else(|| {
            let mut unset = future.clone();
            unset.parent = Some(database);
            after.unset_future(&unset)
        });
        for clause in
            wanted.clauses(wanted.list_of(id)).filter(|clause| clause.effect == Effect::Revoke { option_only: false })
        {
            let is_left = |entry: &&crate::model::Entry| {
                clause.principals.contains(&entry.grantee) && entry.privileges.overlaps(clause.privileges)
            };
            if let Some(entry) = wider.iter().filter(|entry| Some(entry.grantee) != future.owner).find(is_left) {
                let (who, plural) = (after.name(entry.grantee), after.kind(id).plural);
                let message = format!(
                    "{who} gets this on new {plural} in the whole database, and one schema's default cannot cancel that"
                );
                problems.error(
                    Problem::new(clause.span, message)
                        .help("revoke it on \"*.*\" with `future: only`, and here without `future`"),
                );
            }
        }
    }
}

/// A missing account is fine for someone who has left, so a slip in their name would pass for success.
pub(super) fn check_leavers(&Difference { before, wanted, .. }: &Difference<'_>, problems: &Problems) {
    let bare = |name: &str| {
        let own = name.split('@').next().and_then(|name| name.rsplit(':').next());
        own.unwrap_or_default().replace('"', "").to_lowercase()
    };
    for (id, leaver) in before.principals() {
        let Standing::Offboarded(span) = wanted.standing(id) else { continue };
        let written = bare(&leaver.name);
        // Short names that differ by a letter are mostly different people.
        let edits = usize::from(written.chars().count() >= 6);
        let is_near = |name: &&str| {
            // Where nobody checks a name, it exists however it is spelt.
            if leaver.exists {
                return name.eq_ignore_ascii_case(&leaver.name);
            }
            let name = bare(name);
            name.len().abs_diff(written.len()) <= 4 * edits && strsim::osa_distance(&name, &written) <= edits
        };
        let logins = before.principals().filter(|&(id, other)| is_login(other) && !wanted.is_offboarded(id));
        let near = some_of(logins.map(|(_, other)| &*other.name).filter(is_near), 3);
        if !near.is_empty() {
            let missing = if leaver.exists { "" } else { " and has no account here" };
            let message = format!("{} is offboarded{missing}, but {near} can log in", leaver.name);
            let help = "if that is theirs, correct the name or give it under `accounts`; if not, use `not_on`";
            problems.warning(Problem::new(span, message).help(help));
        }
    }
}

pub(super) fn warnings(difference: &Difference<'_>) -> Vec<String> {
    let mut warnings = closed_gates(difference);
    warnings.extend(other_creators(difference));
    warnings.extend(void_column_revokes(difference));
    warnings.extend(void_default_revokes(difference));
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
        waiting.extend(roles_of.get(&next).into_iter().flatten().filter(|&&role| found.insert(role)));
    }
    found
}

/// Grants that cannot be used, for want of a privilege on a container.
fn closed_gates(&Difference { after, wanted, .. }: &Difference<'_>) -> Vec<String> {
    let mut lists = FxHashSet::default();
    let mut needed: BTreeSet<(PrincipalId, ObjectId)> = BTreeSet::new();
    for (id, object) in after.objects().filter(|(id, object)| lists.insert((object.parent, wanted.list_of(*id)))) {
        let grants = wanted.clauses(wanted.list_of(id)).filter(|clause| matches!(clause.effect, Effect::Grant { .. }));
        for principal in grants.flat_map(|clause| &clause.principals) {
            let containers = object.parent.into_iter().flat_map(|parent| after.lineage(parent));
            needed.extend(
                containers.filter(|&outer| !after.kind(outer).gate.is_empty()).map(|outer| (*principal, outer)),
            );
        }
    }
    let (mut roles_of, mut members_of) = (FxHashMap::<_, Vec<_>>::default(), FxHashMap::<_, Vec<_>>::default());
    for row in after.memberships.iter().filter(|row| row.options.inherit) {
        roles_of.entry(row.member).or_default().push(row.role);
        members_of.entry(row.role).or_default().push(row.member);
    }
    let mut identities = FxHashMap::default();
    let mut passes = |principal: PrincipalId, container: ObjectId| {
        let roles = identities.entry(principal).or_insert_with(|| inherited(&roles_of, after, principal));
        let (object, gate) = (after.object(container), after.kind(container).gate);
        let is_implied = |implied: &Implied| match *implied {
            Implied::Everywhere { holder, kind, privileges } => {
                kind == object.kind && privileges.overlaps(gate) && roles.contains(&holder)
            }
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
    for (principal, container) in needed.into_iter().filter(|&(principal, _)| Some(principal) != after.everyone) {
        // A group role's members may each have their own way in.
        let members = members_of.get(&principal).filter(|_| !after.principal(principal).is("login"));
        if !passes(principal, container)
            && !members.is_some_and(|members| members.iter().all(|&member| passes(member, container)))
        {
            let gate = after.kind(container).names(after.kind(container).gate).take(1).collect();
            closed.entry((after.name(principal), gate)).or_default().push(after.describe_fully(container));
        }
    }
    let sentence = |((who, gate), containers): ((&str, String), Vec<String>)| {
        format!("{who} lacks {gate} on {}, so it cannot use what it is granted there", some_of(containers, SHOWN))
    };
    closed.into_iter().map(sentence).collect()
}

/// Owners in a container who are not among the creators that its `future` rules cover.
fn other_creators(&Difference { after, wanted, .. }: &Difference<'_>) -> Vec<String> {
    let mut covered: BTreeMap<_, (ObjectId, Vec<Option<PrincipalId>>)> = BTreeMap::new();
    for (id, future) in after.objects().filter(|(_, object)| object.is_future() && object.owner.is_some()) {
        if wanted.clauses(wanted.list_of(id)).any(|clause| matches!(clause.effect, Effect::Grant { .. })) {
            covered.entry((future.parent, future.kind)).or_insert((id, Vec::new())).1.push(future.owner);
        }
    }
    let mut uncovered: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for ((container, kind), (future, creators)) in covered {
        let within = after.children(container).iter().filter(|&&id| wanted.is_in_scope(id));
        let objects = within
            .flat_map(|&id| [id].into_iter().chain(after.children(Some(id)).iter().copied()))
            .map(|id| after.object(id));
        let ordinary = objects.filter(|object| object.kind == kind && object.presence == Presence::Ordinary);
        let owners: BTreeSet<_> =
            ordinary.filter(|object| !creators.contains(&object.owner)).filter_map(|object| object.owner).collect();
        let can_create = |owner: &crate::model::Principal| owner.origin != Origin::BuiltIn || owner.is("login");
        for owner in owners.into_iter().filter(|&owner| can_create(after.principal(owner))) {
            uncovered.entry(after.name(owner)).or_default().push(format!(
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
    uncovered.into_iter().map(|entry: (&str, Vec<String>)| sentence(entry)).collect()
}

/// Revokes on a column that a grant on its whole table outweighs.
fn void_column_revokes(&Difference { after, wanted, .. }: &Difference<'_>) -> Vec<String> {
    let mut warnings = Vec::new();
    for (id, column) in after.objects().filter(|(_, object)| Some(object.kind) == after.vocabulary.column) {
        let Some(table) = column.parent else { continue };
        for clause in
            wanted.clauses(wanted.list_of(id)).filter(|clause| clause.effect == Effect::Revoke { option_only: false })
        {
            let on_table = after.kind(table).set(&after.kind(id).names(clause.privileges).collect::<Vec<_>>());
            let entries = after
                .entries(table)
                .iter()
                .filter(|entry| clause.principals.contains(&entry.grantee) && entry.privileges.overlaps(on_table));
            warnings.extend(entries.map(|entry| {
                format!(
                    "{} keeps access to {} through its grant on the whole table",
                    after.name(entry.grantee),
                    after.describe_fully(id)
                )
            }));
        }
    }
    warnings
}

/// Revokes of a database's default that a schema's own default outlasts.
fn void_default_revokes(&Difference { after, wanted, .. }: &Difference<'_>) -> Option<String> {
    let mut left = BTreeSet::new();
    for (id, future) in after.objects().filter(|(_, object)| object.is_future()) {
        let database = future.parent.and_then(|schema| after.object(schema).parent);
        let Some(wider) = database.and_then(|database| after.find_future(database, future.kind, future.owner)) else {
            continue;
        };
        for entry in after.entries(id) {
            let revoked =
                wanted.reached(wider, entry.grantee, |effect| effect == Effect::Revoke { option_only: false });
            let granted = wanted.reached(id, entry.grantee, |effect| matches!(effect, Effect::Grant { .. }));
            if entry.privileges.overlaps(revoked - granted) {
                left.insert(format!("{} on {}", after.name(entry.grantee), after.describe_fully(id)));
            }
        }
    }
    (!left.is_empty()).then(|| {
        format!("revoking a database's default leaves a schema's own, so name the schema too: {}", some_of(left, SHOWN))
    })
}

/// What offboarded people still own.
fn left_behind(&Difference { after, wanted, .. }: &Difference<'_>) -> Vec<String> {
    let leavers: Vec<_> =
        after.principals().filter(|&(id, principal)| principal.exists && wanted.is_offboarded(id)).collect();
    let sentence = |(id, principal): (PrincipalId, &crate::model::Principal)| {
        let is_theirs = |object: &crate::model::Object| {
            object.owner == Some(id) && !object.is_future() && Some(object.kind) != after.vocabulary.column
        };
        let owned: Vec<_> =
            after.objects().filter(|(_, object)| is_theirs(object)).map(|(id, _)| after.describe_fully(id)).collect();
        let number = count(owned.len(), "object");
        (!owned.is_empty())
            .then(|| format!("{} is offboarded and still owns {number}: {}", principal.name, some_of(owned, SHOWN)))
    };
    leavers.into_iter().filter_map(sentence).collect()
}

pub(crate) fn out_of_scope(state: &State, strays: &[(PrincipalId, ObjectId)]) -> Option<String> {
    let mut samples: Vec<_> = strays
        .iter()
        .map(|&(who, object)| format!("{} on {}", state.name(who), state.describe_fully(object)))
        .collect();
    samples.sort();
    (!samples.is_empty())
        .then(|| format!("managed roles hold access out of scope, such as {}", some_of(samples, SHOWN)))
}

/// What is held under a pattern that passes over the object, and so neither gives nor takes it.
pub(super) fn passed_over(&Difference { after, wanted, .. }: &Difference<'_>) -> Option<String> {
    let mut samples = BTreeSet::new();
    for (id, object) in after.objects().filter(|(_, object)| object.presence == Presence::ExactOnly) {
        for entry in after.entries(id).iter().filter(|entry| Some(entry.grantee) != object.owner) {
            let kept = wanted.reached(id, entry.grantee, |effect| matches!(effect, Effect::Keep { .. }));
            let granted = wanted.reached(id, entry.grantee, |effect| matches!(effect, Effect::Grant { .. }));
            let spared = wanted.reached(id, entry.grantee, |effect| effect == Effect::Spare);
            let unjudged = if wanted.is_managed(entry.grantee) { kept | spared } else { spared };
            if entry.privileges.overlaps(unjudged - granted) {
                samples.insert(format!("{} on {}", after.name(entry.grantee), after.describe_fully(id)));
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

/// Those whose level on the system itself reaches into everything, and whom the policy gives no level there.
fn system_admins<'a>(state: &'a State, wanted: &'a Wanted) -> impl Iterator<Item = PrincipalId> + 'a {
    let systems = state.children(None).iter().copied().filter(|&id| state.kind(id).place == Place::System);
    systems.flat_map(move |system| {
        let reaches_in = move |held| {
            let kind = state.object(system).kind;
            state.implied.iter().any(|implied| matches!(*implied, Implied::Within { outer, .. } if outer.0 == kind && outer.1.overlaps(held)))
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
    let is_undeclared =
        |id| after.principal(id).exists && matches!(wanted.standing(id), Standing::Unmanaged | Standing::Untouchable);
    let mut reasons: BTreeMap<PrincipalId, String> =
        holders.into_iter().map(|id| (id, "holds access in scope".to_owned())).collect();
    let superusers = after.principals().filter(|&(id, principal)| principal.is("superuser") && is_undeclared(id));
    let superusers = superusers.map(|(id, _)| id).chain(system_admins(after, wanted).filter(|&id| is_undeclared(id)));
    reasons.extend(superusers.map(|id| (id, "superuser".to_owned())));
    let mut members_of: FxHashMap<PrincipalId, Vec<PrincipalId>> = FxHashMap::default();
    for row in after.memberships.iter().filter(|row| !row.is_fixed && is_undeclared(row.member)) {
        if !matches!(wanted.ties.get(&(row.role, row.member)), Some((Tie::Wanted(_), _))) {
            members_of.entry(row.role).or_default().push(row.member);
        }
    }
    let has_implied =
        |id| after.implied.iter().any(|implied| matches!(implied, Implied::Everywhere { holder, .. } if *holder == id));
    let has_access = |&id: &PrincipalId| reasons.contains_key(&id) || !is_undeclared(id) || has_implied(id);
    let mut waiting: Vec<_> = after.principals().map(|(id, _)| id).filter(has_access).collect();
    waiting.sort_by_key(|&id| std::cmp::Reverse(after.name(id)));
    while let Some(role) = waiting.pop() {
        for member in members_of.remove(&role).into_iter().flatten() {
            reasons.entry(member).or_insert_with(|| format!("member of {}", after.name(role)));
            waiting.push(member);
        }
    }
    // A role that stands for each database's owner says nothing new where those owners are listed themselves.
    let databases = after.children(None).iter().map(|&id| after.object(id));
    let mut owners = databases.filter(|object| Some(object.kind) == after.vocabulary.database).map(|it| it.owner);
    if owners.all(|owner| owner.is_some_and(|owner| reasons.contains_key(&owner))) {
        let stands_in = |id| after.implied.iter().any(|it| matches!(*it, Implied::DatabaseOwnerIn(role) if role == id));
        reasons.retain(|&id, _| !stands_in(id));
    }
    let mut unmanaged: Vec<_> =
        reasons.into_iter().map(|(id, reason)| Unmanaged { principal: after.name(id).to_owned(), reason }).collect();
    unmanaged.sort_by(|a, b| a.principal.cmp(&b.principal));
    unmanaged
}

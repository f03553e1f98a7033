//! What a policy asks that will not work as meant.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::SHOWN;
use crate::access::is_login;
use crate::backend::Difference;
use crate::model::{Cause, Implied, ObjectId, Origin, Place, Presence, PrincipalId, State};
use crate::problems::{Problem, Problems};
use crate::wanted::{Effect, Standing};
use crate::words::{count, some_of};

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
    warnings.extend(wide_default_revokes(difference));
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

/// A database's default is judged for the sake of the schemas in scope, and the excepted ones lose it too.
fn wide_default_revokes(&Difference { after, wanted, changes, .. }: &Difference<'_>) -> Option<String> {
    let mut losses = BTreeSet::new();
    for change in changes.iter().filter(|change| change.cause == Cause::NotInPolicy) {
        let is_wide = |&&id: &&ObjectId| after.object(id).is_future() && after.kind(id).place == Place::Schema;
        let containers = change.objects.iter().filter(is_wide).filter_map(|&id| after.object(id).parent);
        for schema in containers.flat_map(|container| wanted.schemas_left_out(after, container)) {
            losses.insert(format!("{} in {}", after.name(change.principal), after.describe_fully(schema)));
        }
    }
    (!losses.is_empty()).then(|| {
        format!(
            "revoking a database's default also ends it for what is created out of scope: {}",
            some_of(losses, SHOWN)
        )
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

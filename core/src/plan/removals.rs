//! Removals that the policy states, and that the plan leaves undone or void.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::SHOWN;
use crate::backend::{Difference, GivenUp};
use crate::diff::why_leave;
use crate::model::Defaults;
use crate::model::{
    Action, Cause, Change, Entry, Membership, ObjectId, Origin, PrincipalId, State,
};
use crate::problems::{Problem, Problems};
use crate::source::{Sources, Span};
use crate::wanted::{Clause, Effect, Leftover, Management, Suspect, Wanted};
use crate::words::some_of;

const REVOKE: Effect = Effect::Revoke { option_only: false };

/// Reports each `revoke` that a wider grant of the same role outweighs, so that it would be in sync and do nothing.
pub(super) fn check_outweighed(
    &Difference { after, wanted, .. }: &Difference<'_>,
    problems: &Problems,
) {
    for (id, object) in after.objects() {
        let is_column = Some(object.kind) == after.vocabulary.column;
        let is_default = object.is_future() && after.vocabulary.defaults == Defaults::PerCreator;
        if !is_column && !is_default {
            continue;
        }
        for clause in wanted
            .clauses(wanted.list_of(id))
            .filter(|clause| clause.effect == REVOKE)
        {
            let problem = if is_column {
                under_its_table(after, id, clause)
            } else {
                under_its_database(after, id, clause)
            };
            problem
                .into_iter()
                .for_each(|problem| problems.error(problem));
            if is_column {
                let mut of_partitions = in_partitions(after, wanted, id, clause).into_iter();
                let problem =
                    of_partitions.find_map(|column| under_its_table(after, column, clause));
                problem
                    .into_iter()
                    .for_each(|problem| problems.error(problem));
            }
        }
    }
}

/// The same column in each partition that the clause's rule also takes it from.
fn in_partitions(
    state: &State,
    wanted: &Wanted,
    column: ObjectId,
    clause: &Clause,
) -> Vec<ObjectId> {
    let object = state.object(column);
    let partitions = object
        .parent
        .into_iter()
        .flat_map(|table| state.partitions.descendants(table));
    let columns =
        partitions.filter_map(|partition| state.find(Some(partition), object.kind, object.name()));
    columns
        .filter(|&id| {
            wanted
                .clauses(wanted.list_of(id))
                .any(|other| other.span == clause.span)
        })
        .collect()
}

fn under_its_table(state: &State, column: ObjectId, clause: &Clause) -> Option<Problem> {
    let table = state.object(column).parent?;
    let revoked = state.kind(table).set(
        &state
            .kind(column)
            .names(clause.privileges)
            .collect::<Vec<_>>(),
    );
    let outweighs = |entry: &&Entry| {
        clause.principals.contains(&entry.grantee) && entry.privileges.overlaps(revoked)
    };
    // An owner's privileges cannot be narrowed at all, which is reported apart.
    let entry = state
        .entries(table)
        .iter()
        .filter(outweighs)
        .find(|it| Some(it.grantee) != state.object(table).owner)?;
    let (who, path) = (state.name(entry.grantee), state.path(table));
    let privileges = state
        .kind(table)
        .names(entry.privileges & revoked)
        .collect::<Vec<_>>()
        .join(", ");
    let message = format!(
        "{who} has {privileges} on the whole of {}, and a revoke on one column cannot narrow that",
        state.describe_fully(table)
    );
    let help = format!(
        "grant only the columns that it may use, as in `{{ to: {who}, privileges: [{privileges}], tables: [{path}], \
         columns: [...] }}`, and leave the table out of its other grants; an external role also needs \
         `{{ from: {who}, privileges: [{privileges}], tables: [{path}] }}` in place of this rule"
    );
    Some(Problem::new(clause.span, message).help(help))
}

/// A schema's default only adds to its database's.
fn under_its_database(state: &State, id: ObjectId, clause: &Clause) -> Option<Problem> {
    let future = state.object(id);
    let database = state.database_of(future.parent?)?;
    let wider = match state.find_future(database, future.kind, future.owner) {
        Some(wider) => state.entries(wider).to_vec(),
        None => {
            let mut unset = future.clone();
            unset.parent = Some(database);
            state.unset_future(&unset)
        }
    };
    let is_left = |entry: &&Entry| {
        clause.principals.contains(&entry.grantee) && entry.privileges.overlaps(clause.privileges)
    };
    let entry = wider
        .iter()
        .filter(|entry| Some(entry.grantee) != future.owner)
        .find(is_left)?;
    let (who, plural) = (state.name(entry.grantee), state.kind(id).plural);
    let message = format!(
        "{who} gets this on new {plural} in the whole database, and one schema's default cannot cancel that"
    );
    Some(
        Problem::new(clause.span, message)
            .help("revoke it on \"*.*\" with `future: only`, and here without `future`"),
    )
}

/// Why the `forbid` rules and removals cannot all be vouched for once the plan has run, a sentence each.
pub(super) fn unfinished(
    &Difference { after, wanted, .. }: &Difference<'_>,
    sources: &Sources,
) -> Vec<String> {
    let mut sentences = Vec::new();
    for (span, why) in &wanted.unverified {
        sentences.push(format!("{why} ({})", sources.locate(*span)));
    }
    sentences.extend(leftovers_of_expiries(after, wanted, sources));
    let leavers: BTreeSet<&str> = wanted
        .leavers
        .iter()
        .map(|leaver| after.name(leaver.value))
        .collect();
    for hidden in after
        .hidden
        .iter()
        .filter(|hidden| hidden.container.is_none() && hidden.kinds.is_empty())
    {
        if !leavers.is_empty() {
            let names = some_of(&leavers, SHOWN);
            sentences.push(format!(
                "the offboarding of {names} cannot be verified: {}",
                hidden.blind_spot
            ));
        }
    }
    let mut left: BTreeMap<&str, BTreeSet<String>> = BTreeMap::new();
    for row in &after.memberships {
        if let Some(why) = why_membership_stays(after, wanted, row) {
            left.entry(why).or_default().insert(format!(
                "{} in {}",
                after.name(row.member),
                after.name(row.role)
            ));
        }
    }
    let mut seen = FxHashSet::default();
    for (id, object) in after.objects().filter(|(_, object)| !object.is_future()) {
        if seen.insert((object.acl, object.owner, wanted.list_of(id))) {
            for (who, why) in privileges_that_stay(after, wanted, id) {
                left.entry(why).or_default().insert(format!(
                    "{} on {}",
                    after.name(who),
                    after.describe_fully(id)
                ));
            }
        }
    }
    sentences.extend(
        left.into_iter()
            .map(|(why, what)| format!("{why}: {}", some_of(what, SHOWN))),
    );
    sentences
}

/// What an expired entry may have been meant to take, where that stays and no other rule gives it.
fn leftovers_of_expiries(state: &State, wanted: &Wanted, sources: &Sources) -> Vec<String> {
    let mut found: BTreeMap<Span, BTreeSet<String>> = BTreeMap::new();
    for &Suspect {
        span,
        holder,
        leftover,
    } in &wanted.suspects
    {
        let what = match leftover {
            Leftover::Role(role) => {
                let stays = state
                    .memberships
                    .iter()
                    .any(|row| row.role == role && row.member == holder);
                (stays && !wanted.wants_membership(role, holder))
                    .then(|| format!("in {}", state.name(role)))
            }
            Leftover::Privileges(id, privileges) => {
                let given = wanted.reached(id, holder, |it| {
                    matches!(it, Effect::Grant { .. } | Effect::Keep { .. })
                });
                let stays = |entry: &Entry| {
                    entry.grantee == holder && entry.privileges.overlaps(privileges - given)
                };
                let is_left =
                    state.object(id).owner != Some(holder) && state.entries(id).iter().any(stays);
                is_left.then(|| format!("on {}", state.describe_fully(id)))
            }
        };
        if let Some(what) = what {
            found
                .entry(span)
                .or_default()
                .insert(format!("{} {what}", state.name(holder)));
        }
    }
    let mut sentences = Vec::new();
    for (span, access) in found {
        sentences.push(format!(
            "an expired entry names what does not exist, and access under nearly that name stays: {}; correct or \
             remove the entry ({})",
            some_of(access, SHOWN),
            sources.locate(span)
        ));
    }
    sentences
}

fn why_membership_stays(state: &State, wanted: &Wanted, row: &Membership) -> Option<&'static str> {
    const UNLISTED: &str = "`members` leaves out what the system or its provider put there, which stays; list it, or \
        take it out with `revoke`";
    let (member, standing) = (state.principal(row.member), wanted.management(row.member));
    let is_providers = member.origin == Origin::Reserved && standing == Management::Unmanaged;
    if !(row.is_system_granted || is_providers)
        || row.comes_with_account
        || Some(row.role) == state.everyone
        || wanted.wants_membership(row.role, row.member)
    {
        return None;
    }
    match why_leave(state, wanted, row.role, row.member) {
        Some(Cause::Rule(_) | Cause::Expired(_) | Cause::Offboarded(_)) => {
            Some("this login cannot end a membership that the system itself granted")
        }
        // The system's own hierarchy stays, and so does the hold on a role of whoever is declared or known to manage it.
        _ if member.origin == Origin::BuiltIn || Some(row.member) == state.login => None,
        _ if matches!(standing, Management::Managed(_) | Management::OtherTeams) => None,
        _ => wanted
            .exclusive_members
            .get(&row.role)
            .is_some_and(|roster| roster.lists(member))
            .then_some(UNLISTED),
    }
}

fn privileges_that_stay(
    state: &State,
    wanted: &Wanted,
    id: ObjectId,
) -> Vec<(PrincipalId, &'static str)> {
    let mut left = Vec::new();
    for clause in wanted
        .clauses(wanted.list_of(id))
        .filter(|clause| matches!(clause.effect, Effect::Revoke { .. }))
    {
        for &who in &clause.principals {
            if Some(who) == state.object(id).owner {
                left.push((
                    who,
                    "`revoke` takes nothing from an owner; give the object another under `owners`, or use `except`",
                ));
            } else if state.principal(who).is("superuser") {
                left.push((who, "`revoke` takes nothing from a superuser"));
            }
        }
    }
    for entry in state
        .entries(id)
        .iter()
        .filter(|entry| entry.is_system_granted)
    {
        let is_revoked = wanted
            .reached(id, entry.grantee, |effect| effect == REVOKE)
            .overlaps(entry.privileges);
        if is_revoked || wanted.is_offboarded(entry.grantee) {
            left.push((
                entry.grantee,
                "no statement revokes what the system itself gives",
            ));
        }
    }
    left
}

/// What a change is on: one of its objects, or else the role of a membership.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Subject {
    Object(ObjectId),
    Role(PrincipalId),
}

fn role_and_grantor(change: &Change) -> (Option<PrincipalId>, Option<PrincipalId>) {
    match change.action {
        Action::Join { role, .. } => (Some(role), None),
        Action::Leave { role, grantor, .. } => (Some(role), grantor),
        Action::Revoke { grantor, .. } => (None, grantor),
        _ => (None, None),
    }
}

/// Takes what a backend gave up out of `changes`. A chain of grant options is unwound whole or not at all, so the
/// repairs and cascades on the same object go too, and so does the revoke that they were for.
pub(super) fn leave_out(changes: &mut Vec<Change>, given_up: &[GivenUp]) {
    let mut whole = FxHashSet::default();
    let mut parts = FxHashSet::default();
    let mut subjects = FxHashSet::default();
    let mut grantors = FxHashSet::default();
    for GivenUp {
        change: place,
        object,
        ..
    } in given_up
    {
        let (role, grantor) = role_and_grantor(&changes[*place]);
        let objects = object.map_or_else(|| changes[*place].objects.clone(), |id| vec![id]);
        whole.extend(objects.is_empty().then_some(*place));
        for subject in objects
            .into_iter()
            .map(Subject::Object)
            .chain(role.map(Subject::Role))
        {
            parts.insert((*place, subject));
            subjects.insert(subject);
            grantors.extend(grantor.map(|grantor| (grantor, subject)));
        }
    }
    let mut places = 0..;
    changes.retain_mut(|change| {
        let (place, cause, who) = (
            places.next().unwrap_or_default(),
            change.cause,
            change.principal,
        );
        let goes = |subject: Subject| {
            parts.contains(&(place, subject))
                || (matches!(cause, Cause::Repair | Cause::Cascade) && subjects.contains(&subject))
                || (cause.is_overdue() && grantors.contains(&(who, subject)))
        };
        if change.objects.is_empty() {
            return !whole.contains(&place)
                && !role_and_grantor(change)
                    .0
                    .map(Subject::Role)
                    .is_some_and(goes);
        }
        change.objects.retain(|&id| !goes(Subject::Object(id)));
        !change.objects.is_empty()
    });
}

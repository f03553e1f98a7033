//! A `revoke` that a wider grant of the same role outweighs.
//!
//! Revoking SELECT on one column does nothing to a role that has SELECT on the whole table. Such a
//! policy would be in sync and protect nothing, so it is a mistake.

use crate::diff::Difference;
use crate::model::{Defaults, Entry, Object, ObjectId, Privileges, State};
use crate::problems::{Problem, Problems};
use crate::wanted::{Clause, Wanted};

pub(super) fn check(&Difference { after, wanted, .. }: &Difference<'_>, problems: &Problems) {
    for (id, object) in after.objects() {
        let is_column = after.is_column(id);
        if !(is_column || object.is_future()) {
            continue;
        }
        for clause in wanted.clauses_on(id) {
            if !clause.effect.revokes_wholly() {
                continue;
            }
            let mut found = Vec::new();
            if is_column {
                found.extend(under_its_table(after, id, clause));
                found.extend(under_a_partition(after, wanted, id, clause));
            } else if after.vocabulary.defaults == Defaults::PerCreator {
                found.extend(under_its_database(after, id, clause));
            } else if after.stands_for_new_objects(id) {
                found.extend(under_the_default_in_force(after, id, clause));
            }
            for problem in found {
                problems.error(problem);
            }
        }
    }
}

fn under_its_table(state: &State, column: ObjectId, clause: &Clause) -> Option<Problem> {
    let table = state.object(column).parent?;
    let revoked = state
        .kind(table)
        .set(&Vec::from_iter(state.kind(column).names(clause.privileges)));
    let entry = wider_grant(state.entries(table), state.object(table), clause, revoked)?;

    let who = state.name(entry.grantee);
    let path = state.path(table);
    let privileges = Vec::from_iter(state.kind(table).names(entry.privileges & revoked)).join(", ");
    let message = format!(
        "{who} has {privileges} on the whole of {}, and a revoke on one column cannot narrow that",
        state.describe_fully(table),
    );
    let help = format!(
        "grant only the columns that it may use, as in `{{ to: {who}, privileges: [{privileges}], \
         tables: [{path}], columns: [...] }}`, and leave the table out of its other grants; an \
         external role also needs `{{ from: {who}, privileges: [{privileges}], tables: [{path}] }}` \
         in place of this rule"
    );
    Some(Problem::new(clause.span, message).help(help))
}

/// The rule takes the same column from the table's partitions too.
fn under_a_partition(
    state: &State,
    wanted: &Wanted,
    column: ObjectId,
    clause: &Clause,
) -> Option<Problem> {
    let column = state.object(column);
    for partition in state.partitions.descendants(column.parent?) {
        if let Some(id) = state.find(Some(partition), column.kind, column.name())
            && wanted.clauses_on(id).any(|other| other.span == clause.span)
            && let Some(problem) = under_its_table(state, id, clause)
        {
            return Some(problem);
        }
    }
    None
}

/// A schema's default only adds to its database's.
fn under_its_database(state: &State, id: ObjectId, clause: &Clause) -> Option<Problem> {
    let future = state.object(id);
    let database = state.database_of(future.parent?)?;
    let entries = match state.find_future(database, future.kind, future.owner) {
        Some(of_database) => state.entries(of_database).to_vec(),
        None => {
            let mut of_database = future.clone();
            of_database.parent = Some(database);
            state.unset_future(&of_database)
        }
    };
    let entry = wider_grant(&entries, future, clause, clause.privileges)?;

    let message = format!(
        "{} gets this on new {} in the whole database, and one schema's default cannot cancel that",
        state.name(entry.grantee),
        state.kind(id).plural,
    );
    let help = "revoke it on \"*.*\" with `future: only`, and here without `future`";
    Some(Problem::new(clause.span, message).help(help))
}

/// A schema with no default of its own follows its database's.
fn under_the_default_in_force(state: &State, id: ObjectId, clause: &Clause) -> Option<Problem> {
    let default = state.default_of_new_objects(id).filter(|&it| it != id)?;
    let entries = state.entries(default);
    let entry = wider_grant(entries, state.object(default), clause, clause.privileges)?;
    let message = format!(
        "{} gets this on {}, and a revoke in one schema cannot cancel that",
        state.name(entry.grantee),
        state.describe(default),
    );
    let help = format!(
        "revoke it on \"{}\" with `future: only`, and grant it again with this schema in `except`",
        state.path(default)
    );
    Some(Problem::new(clause.span, message).help(help))
}

/// The first entry that gives one of the clause's principals some of `revoked`. An owner's
/// privileges cannot be narrowed at all, which is reported apart.
fn wider_grant(
    entries: &[Entry],
    on: &Object,
    clause: &Clause,
    revoked: Privileges,
) -> Option<Entry> {
    entries.iter().copied().find(|entry| {
        Some(entry.grantee) != on.owner
            && clause.is_about(entry.grantee)
            && entry.privileges.overlaps(revoked)
    })
}

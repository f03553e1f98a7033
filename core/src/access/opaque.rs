//! What can be said of the routines and views whose SQL cannot be followed.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::holding::AccessKey;
use super::lookup::is_listed;
use super::memberships::is_superuser;
use super::reach::EffectiveAccess;
use super::uses::Uses;
use crate::model::{ObjectId, PrincipalId, Privileges, Rights, State};
use crate::words::some_of;

/// How many routines a sentence names.
pub(super) const MOST_NAMED: usize = 5;

/// What a login could do to one table through one routine, were the routine to try.
#[derive(PartialEq, Eq, Hash)]
struct Chance {
    login: PrincipalId,
    entry: ObjectId,
    privileges: Privileges,
}

/// The blind spot of the routines that build their SQL as they run, with other rights than those of
/// whoever sets them off.
pub(crate) fn opaque_routines(state: &State) -> Option<String> {
    let opaque = &state.dependencies.opaque;
    if opaque.is_empty() {
        return None;
    }
    let mut pending = Vec::new();
    for dependency in &state.dependencies.all {
        if matches!(
            dependency.rights,
            Rights::Definer | Rights::Stored | Rights::Cascade
        ) {
            pending.push(dependency.object);
        }
    }
    let uses = Uses::new(state);
    let mut run_for_others = FxHashSet::default();
    while let Some(id) = pending.pop() {
        if run_for_others.insert(id) {
            pending.extend(uses.made_by(id).iter().map(|next| next.object));
        }
    }

    let mut names = BTreeSet::new();
    for (&id, &rights) in opaque {
        if rights != Rights::Caller || run_for_others.contains(&id) {
            names.insert(state.describe_fully(id));
        }
    }
    if names.is_empty() {
        return None;
    }
    Some(format!(
        "these run SQL that cannot be followed, such as what is built at run time, with an owner's \
         rights: {}",
        some_of(names, MOST_NAMED)
    ))
}

/// A sentence on those through which a login might reach other tables in one state than in the
/// other, as when their owner was granted one. Each id must mean the same in both.
pub(crate) fn opaque_changes(before: &State, after: &State) -> Option<String> {
    opaque_routines(before).or_else(|| opaque_routines(after))?;
    let old = EffectiveAccess::new(before);
    let new = EffectiveAccess::new(after);
    let mut seen = FxHashSet::default();
    let mut names = BTreeSet::new();
    for (id, object) in after.objects() {
        let is_table = after.vocabulary.lies_beside_tables(object.kind)
            && after.kind(id).find("select").is_some();
        if is_table
            && (is_listed(before, id) || is_listed(after, id))
            && seen.insert([AccessKey::of(before, id), AccessKey::of(after, id)])
        {
            for chance in chances(&old, id).symmetric_difference(&chances(&new, id)) {
                names.insert(after.describe_fully(chance.entry));
            }
        }
    }
    if names.is_empty() {
        return None;
    }
    Some(format!(
        "these run SQL that cannot be followed, and their users or the rights that they run with \
         have changed: {}",
        some_of(names, MOST_NAMED)
    ))
}

fn chances(access: &EffectiveAccess<'_>, table: ObjectId) -> FxHashSet<Chance> {
    let state = access.state;
    let is_asked = |id| state.principal(id).can_log_in() && !is_superuser(state, id);
    let mut chances = FxHashSet::default();
    if state.object(table).is_absent() {
        return chances;
    }
    for route in access.conceivable_routes(table, state.kind(table).all, &is_asked) {
        chances.insert(Chance {
            login: route.actor.principal,
            entry: route.entry().unwrap_or(table),
            privileges: route.holding.privileges,
        });
    }
    chances
}

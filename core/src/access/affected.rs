//! The objects on which access may differ between two states, in groups that fare the same.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::holding::AccessKey;
use super::lookup::{is_listed, is_plain_column};
use super::reach::EffectiveAccess;
use super::ways::Relatives;
use crate::model::{ObjectId, Place, PowerSource, State};

/// Which objects may be affected.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    AllObjects,
    /// The same, and those whose row security may differ are in groups of their own.
    AllObjectsAndParts,
    /// Those whose own grants or owner differ, and all that depends on those.
    ChangedObjects,
}

#[derive(PartialEq, Eq, Hash)]
struct GroupKey<'a> {
    before: AccessKey,
    after: AccessKey,
    detours: DetourKey<'a>,
}

/// What the detours to an object depend on.
#[derive(PartialEq, Eq, Hash)]
enum DetourKey<'a> {
    None,
    /// Only its parents lead to it, as they do to its siblings.
    Parents(&'a [ObjectId]),
    Own(ObjectId),
}

pub(super) fn affected_groups(
    before: &EffectiveAccess<'_>,
    after: &EffectiveAccess<'_>,
    extent: Extent,
) -> Vec<Vec<ObjectId>> {
    let is_affected = match extent {
        Extent::AllObjects | Extent::AllObjectsAndParts => vec![true; after.state.objects().len()],
        Extent::ChangedObjects => changed_objects(before.state, after),
    };
    let mut groups: IndexMap<GroupKey, Vec<ObjectId>, FxBuildHasher> = IndexMap::default();
    for (id, _) in after.state.objects() {
        let is_worth_telling = |state: &State| is_listed(state, id) && !is_plain_column(state, id);
        if is_affected[id.index()]
            && (is_worth_telling(before.state) || is_worth_telling(after.state))
        {
            let is_secured = |state: &State| has_row_security(state, id);
            let mut detours = detour_key(before, after, id);
            if extent == Extent::AllObjectsAndParts
                && (is_secured(before.state) || is_secured(after.state))
            {
                detours = DetourKey::Own(id);
            }
            let key = GroupKey {
                before: AccessKey::of(before.state, id),
                after: AccessKey::of(after.state, id),
                detours,
            };
            groups.entry(key).or_default().push(id);
        }
    }
    groups.into_values().collect()
}

/// Whether the object, its table, or a parent of that has row security.
fn has_row_security(state: &State, id: ObjectId) -> bool {
    let table = state.table_or_itself(id);
    let tables = state.partitions.ancestors_and_self(table);
    tables.iter().any(|id| state.row_security.contains_key(id))
}

fn detour_key<'a>(
    before: &EffectiveAccess<'_>,
    after: &EffectiveAccess<'a>,
    id: ObjectId,
) -> DetourKey<'a> {
    let parents = after.state.partitions.parents(id);
    if before.has_detours(id, Relatives::Ignored) || after.has_detours(id, Relatives::Ignored) {
        return DetourKey::Own(id);
    }
    let has_partitions =
        before.state.partitions.has_partitions(id) || after.state.partitions.has_partitions(id);
    if has_partitions || parents != before.state.partitions.parents(id) {
        DetourKey::Own(id)
    } else if parents.is_empty() {
        DetourKey::None
    } else {
        DetourKey::Parents(parents)
    }
}

/// By object, whether it differs, lies in one that does, or is linked to such a one.
fn changed_objects(before: &State, access: &EffectiveAccess<'_>) -> Vec<bool> {
    let after = access.state;
    let mut is_affected = vec![false; after.objects().len()];
    let mut pending = Vec::new();
    for (id, object) in after.objects() {
        let differs = AccessKey::of(before, id) != AccessKey::of(after, id);
        if differs && reaches_beyond_its_contents(after, id) {
            return vec![true; is_affected.len()];
        }
        if differs
            || object
                .parent
                .is_some_and(|parent| is_affected[parent.index()])
        {
            is_affected[id.index()] = true;
            // A grant on a column can open a view of its table, or a way through that table.
            pending.push(access.state.table_or_itself(id));
        }
    }
    if after.dependencies.all.is_empty() && after.partitions.is_empty() {
        return is_affected;
    }

    // Links count in both directions. A grant on a table can make a view work, which then shows
    // the other tables that it joins.
    let mut is_visited = vec![false; is_affected.len()];
    while let Some(id) = pending.pop() {
        if std::mem::replace(&mut is_visited[id.index()], true) {
            continue;
        }
        is_affected[id.index()] = true;
        for dependency in access.uses().made_by(id) {
            pending.push(dependency.object);
        }
        for dependency in access.uses().of(id) {
            pending.push(dependency.dependent);
        }
        pending.extend(after.partitions.parents(id));
        pending.extend(after.partitions.children(id));
    }
    is_affected
}

/// Whether a privilege on the object can give access to more than it and its children.
fn reaches_beyond_its_contents(state: &State, id: ObjectId) -> bool {
    let mut further_containers = state.also_within.values().flatten();
    state.object(id).is_inherited()
        || may_give_a_power(state, id)
        || further_containers.any(|&container| container == id)
}

/// Whether a privilege on the object can be a power over everything.
fn may_give_a_power(state: &State, id: ObjectId) -> bool {
    let name = state.object(id).name();
    let mut powers = state.vocabulary.powers.iter();
    state.kind(id).place == Place::System
        || powers.any(|power| power.source == PowerSource::BuiltInObject && power.name == name)
}

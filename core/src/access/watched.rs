//! What a `forbid` rule watches for on each object.

use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::holding::AccessKey;
use super::reach::EffectiveAccess;
use super::route::Route;
use super::trace::group_by_access;
use super::ways::Relatives;
use crate::diff::TargetDiff;
use crate::model::{ObjectId, PrincipalId, Privileges, State};
use crate::source::Span;
use crate::wanted::Forbidden;

/// The owner whom `who: "*"` spares on the object. To own a partition is no reason to read the
/// table that the rule is about, nor the reverse.
fn spared_owner(state: &State, rule: &Forbidden, id: ObjectId) -> Option<PrincipalId> {
    if !rule.is_about_all {
        return None;
    }
    if state.stands_for_new_objects(id) {
        return state.owner_of_new_objects(id);
    }
    let table = state.table_or_itself(id);
    let mut named = state.partitions.relatives(table);
    named.push(table);
    named.retain(|&relative| rule.objects.names(state, relative));
    let owner = state.object(*named.first().unwrap_or(&table)).owner;
    let owns_all = named.iter().all(|&each| state.object(each).owner == owner);
    owner.filter(|_| owns_all)
}

/// The columns that a table has added to those of its parent, if the rule is only about the parent.
fn columns_passed_over<'s>(state: &'s State, rule: &Forbidden, id: ObjectId) -> &'s [String] {
    let Some(own_columns) = state.dependencies.own_columns.get(&id) else {
        return &[];
    };
    let mut having_them = state.partitions.descendants(id);
    having_them.push(id);
    if having_them
        .iter()
        .any(|&table| rule.objects.names(state, table))
    {
        return &[];
    }
    own_columns
}

/// What a rule forbids on one object.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Watch {
    pub privileges: Privileges,
    /// Whether the object is a column that is watched because its table is. What it has from that
    /// table is reported there, and so are the detours that lead to it.
    pub is_column_of_watched_table: bool,
    pub spared_owner: Option<PrincipalId>,
    /// A rule's objects include the partitions and parents of its tables, so none is followed.
    pub relatives: Relatives,
}

impl Watch {
    pub fn is_broken_by(self, route: &Route) -> bool {
        if self.is_column_of_watched_table && route.holding.outer.is_some() {
            return false;
        }
        route.holding.privileges.overlaps(self.privileges)
    }
}

/// Objects that one rule judges together, since direct access to them is the same, and was before.
pub(super) struct WatchedGroup {
    pub objects: Arc<[ObjectId]>,
    pub watch: Watch,
    pub rule: Span,
}

#[derive(PartialEq, Eq, Hash)]
struct WatchKey {
    before: AccessKey,
    watch: Watch,
}

/// Some of the rule's `objects`, and the columns of those tables that have grants of their own.
pub(super) fn watched_groups(
    diff: &TargetDiff,
    access: &EffectiveAccess<'_>,
    rule: &Forbidden,
    objects: impl IntoIterator<Item = ObjectId>,
) -> Vec<WatchedGroup> {
    let state = access.state;
    let privileges = rule.privileges;
    let mut by_key: IndexMap<WatchKey, Vec<ObjectId>, FxBuildHasher> = IndexMap::default();
    for id in objects {
        // A pattern for tables finds views too, among them one that is meant to be used.
        let relation = access.state.table_or_itself(id);
        if rule.avoided.objects.contains(&relation) && is_view(access, relation) {
            continue;
        }
        let spared_owner = spared_owner(state, rule, id);
        let passed_over = columns_passed_over(state, rule, id);
        let relatives = match passed_over {
            [] => Relatives::Ignored,
            _ => Relatives::StandsForParent,
        };
        let key = WatchKey {
            before: AccessKey::of(&diff.before, id),
            watch: Watch {
                privileges,
                is_column_of_watched_table: false,
                spared_owner,
                relatives,
            },
        };
        by_key.entry(key).or_default().push(id);

        for column in state.columns(id) {
            let name = state.object(column).name();
            if state.entries(column).is_empty() || passed_over.iter().any(|own| own == name) {
                continue;
            }
            let key = WatchKey {
                before: AccessKey::of(&diff.before, column),
                watch: Watch {
                    privileges: state.translate(privileges, id, column),
                    is_column_of_watched_table: true,
                    spared_owner,
                    relatives,
                },
            };
            by_key.entry(key).or_default().push(column);
        }
    }

    let mut groups = Vec::new();
    for (key, objects) in by_key {
        for objects in group_by_access(state, &diff.wanted, objects) {
            groups.push(WatchedGroup {
                objects,
                watch: key.watch,
                rule: rule.span,
            });
        }
    }
    groups
}

/// Whether the object shows another's rows. A table only writes to others, by a rule or a trigger.
fn is_view(access: &EffectiveAccess<'_>, id: ObjectId) -> bool {
    let Some(select) = access.state.kind(id).find("select") else {
        return false;
    };
    let mut dependencies = access.uses().made_by(id).iter();
    dependencies.any(|dependency| dependency.upon.contains(select) && !dependency.is_only_checked)
}

/// A `forbid` rule that a grant of `privilege` on the object to `role` would break, if there is
/// one.
pub(crate) fn forbidding_rule(
    diff: &TargetDiff,
    role: PrincipalId,
    id: ObjectId,
    privilege: Privileges,
) -> Option<Span> {
    let state = &diff.before;
    for rule in &diff.wanted.forbidden {
        if !rule.is_about(state, role, spared_owner(state, rule, id)) {
            continue;
        }
        for watched in rule.objects.iter(state) {
            let is_part_of =
                |inner, outer| state.is_column(inner) && state.object(inner).parent == Some(outer);
            let overlaps = watched == id || is_part_of(watched, id) || is_part_of(id, watched);
            if overlaps
                && state
                    .translate(rule.privileges, watched, id)
                    .overlaps(privilege)
            {
                return Some(rule.span);
            }
        }
    }
    None
}

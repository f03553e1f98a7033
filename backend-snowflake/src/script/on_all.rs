//! Which grants can be made with one `GRANT .. ON ALL TABLES IN SCHEMA`, or the same for views.
//!
//! ON ALL must do exactly what the plan shows. So the grants have to be for every table that the
//! schema holds, and their rule has to cover any that is created before the statement runs.

use regrant_core::backend::{
    Action, Cause, Change, Difference, KindId, ObjectId, PrincipalId, PrincipalKind, Rules, Span,
    State,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::kinds::{self, TABLE, VIEW};

/// Fewer objects than this are named one by one, which is easier to review.
const FEWEST_OBJECTS: usize = 10;

/// What the grants that one statement could make have in common.
#[derive(PartialEq, Eq, Hash)]
struct GroupKey<'a> {
    schema: Option<ObjectId>,
    kind: KindId,
    grantee: PrincipalId,
    grant: &'a Action,
    rule: Span,
}

#[derive(Default)]
struct Group {
    object_count: usize,
    changes: Vec<usize>,
}

/// The indexes of the changes that ON ALL carries out exactly.
pub(super) fn find(difference: &Difference<'_>, rules: &Rules) -> FxHashSet<usize> {
    let state = difference.before;
    let mut groups: FxHashMap<GroupKey<'_>, Group> = FxHashMap::default();
    for (index, change) in difference.changes.iter().enumerate() {
        if let Some(key) = group_key(state, change) {
            let group = groups.entry(key).or_default();
            group.object_count += change.objects.len();
            group.changes.push(index);
        }
    }
    let mut changes = FxHashSet::default();
    for (key, group) in groups {
        if group.object_count >= FEWEST_OBJECTS
            && rules.takes_whole_containers(key.rule)
            && objects_reached(state, key.schema, key.kind) == Some(group.object_count)
        {
            changes.extend(group.changes);
        }
    }
    changes
}

/// The group of a change that is a rule's grant on existing tables or views.
fn group_key<'a>(state: &State, change: &'a Change) -> Option<GroupKey<'a>> {
    let Cause::Rule(rule) = change.cause else {
        return None;
    };
    let object = state.object(*change.objects.first()?);
    let is_grant = matches!(change.action, Action::Grant { .. });
    // A share takes no ALL VIEWS, and what leaves the account is worth naming one by one.
    let is_shared = state.principal(change.principal).kind == PrincipalKind::Share;
    if !is_grant || is_shared || !matches!(object.kind, TABLE | VIEW) || object.is_stand_in() {
        return None;
    }
    Some(GroupKey {
        schema: object.parent,
        kind: object.kind,
        grantee: change.principal,
        grant: &change.action,
        rule,
    })
}

/// How many objects ON ALL would reach. It is not certain whether it reaches the rarer kinds of
/// relation, such as dynamic tables, so a schema that has one gives `None`.
fn objects_reached(state: &State, schema: Option<ObjectId>, kind: KindId) -> Option<usize> {
    let mut count = 0;
    for &id in state.children(schema) {
        let object = state.object(id);
        if object.is_stand_in() {
            continue;
        }
        if object.kind == kind {
            count += 1;
        } else if kinds::info(object.kind).is_relation && !matches!(object.kind, TABLE | VIEW) {
            return None;
        }
    }
    Some(count)
}

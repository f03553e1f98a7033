//! Single changes that do more than they seem to: the hazard `gap`, and warnings of side effects.

use std::collections::BTreeSet;

use regrant_core::backend::{Action, Difference, KindId, Script, some_of};

use super::MOST_EXAMPLES;
use crate::facts::Facts;
use crate::kinds::{self, DATABASE, DYNAMIC_TABLE, EXTERNAL_TABLE, PIPE, TASK};

pub(super) fn find(difference: &Difference<'_>, facts: &Facts, script: &mut Script) {
    let state = difference.before;
    let mut warnings = BTreeSet::new();
    for change in difference.changes {
        let name = state.name(change.principal);
        match change.action {
            Action::Join {
                role,
                after_leave: true,
                ..
            } => {
                let role = state.name(role);
                let message = format!(
                    "{name} can join {role} only once the membership the other way round has ended"
                );
                script.hazard_about("gap", [name.to_owned(), role.to_owned()], message);
            }
            Action::Own { .. } => {
                if let Some(&object) = change.objects.first()
                    && !state.object(object).is_stand_in()
                    && let Some(effect) = side_effect_of_new_owner(state.object(object).kind)
                {
                    warnings.insert(effect.to_owned());
                }
            }
            Action::Drop { .. } if !state.blind_spots.is_empty() => {
                warnings.insert(format!(
                    "whatever {name} owns in a blind spot goes to {}, which drops it",
                    facts.primary_role
                ));
            }
            _ => {}
        }
    }
    script.warnings.extend(warnings);
    script
        .warnings
        .extend(skipped_managed_schemas(difference, facts));
}

/// A database's future owner gets nothing in its managed access schemas.
fn skipped_managed_schemas(difference: &Difference<'_>, facts: &Facts) -> Option<String> {
    let Difference { after, wanted, .. } = *difference;
    if facts.managed_schemas.is_empty() {
        return None;
    }
    let mut skipped = BTreeSet::new();
    for (id, object) in after.objects() {
        let is_of_database = object
            .parent
            .is_some_and(|id| after.object(id).kind == DATABASE);
        if !object.is_future_owner()
            || !is_of_database
            || !kinds::is_in_schema(object.kind)
            || !wanted.sets_owner(id)
        {
            continue;
        }
        for &schema in after.children(object.parent) {
            if facts.is_managed_schema(after, schema)
                && !after.has_own_defaults(schema, object.kind)
            {
                skipped.insert(after.path(schema));
            }
        }
    }
    if skipped.is_empty() {
        return None;
    }
    Some(format!(
        "a database's future owner gets nothing in a managed access schema; repeat the rule for {}",
        some_of(skipped, MOST_EXAMPLES)
    ))
}

fn side_effect_of_new_owner(kind: KindId) -> Option<&'static str> {
    match kind {
        PIPE => Some("a pipe must be paused before its owner changes"),
        TASK => Some("a task must be suspended before its owner changes"),
        DYNAMIC_TABLE => Some(
            "a dynamic table stops refreshing if its new owner lacks USAGE on its database, \
             schema or warehouse",
        ),
        EXTERNAL_TABLE | DATABASE => Some(
            "moving an external table or its database to a new owner turns the table's \
             AUTO_REFRESH off",
        ),
        _ => None,
    }
}

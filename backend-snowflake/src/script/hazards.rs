//! What does more, or less, than it seems to.

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::backend::{Action, Difference, ObjectId, Script, State, some_of};

use super::holding;
use crate::kinds::{DATABASE, DYNAMIC_TABLE, EXTERNAL_TABLE, PIPE, TASK};
use crate::read::Survey;

const SHOWN: usize = 5;

pub(super) fn find(difference: &Difference<'_>, survey: &Survey, script: &mut Script) {
    shadows(difference, survey, script);
    let (state, mut warnings) = (difference.before, BTreeSet::new());
    for change in difference.changes {
        let who = state.name(change.principal);
        match change.action {
            Action::Join { role, after_leave: true, .. } => {
                let message = format!(
                    "{who} can join {} only once the membership the other way round has ended",
                    state.name(role)
                );
                script.hazard("gap", message);
            }
            Action::Own { .. } => {
                warnings.extend(change.objects.first().and_then(|&object| side_effect_of_transfer(state, object)))
            }
            Action::Drop { .. } if !state.blind_spots.is_empty() => {
                warnings.insert(format!("whatever {who} owns in a blind spot goes to {}, which drops it", survey.role));
            }
            _ => {}
        }
    }
    script.warnings.extend(warnings);
}

fn side_effect_of_transfer(state: &State, object: ObjectId) -> Option<String> {
    let effect = match state.object(object).kind {
        PIPE => "a pipe must be paused before its owner changes",
        TASK => "a task must be suspended before its owner changes",
        DYNAMIC_TABLE => {
            "a dynamic table stops refreshing if its new owner lacks USAGE on its database, schema or warehouse"
        }
        EXTERNAL_TABLE | DATABASE => {
            "moving an external table or its database to a new owner turns the table's AUTO_REFRESH off"
        }
        _ => return None,
    };
    Some(effect.to_owned())
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Shadow {
    Falls,
    Lifts,
    Stays,
}

/// Any future grant on a kind in a schema, to anyone, makes that schema ignore the database's on that kind.
fn shadows(&Difference { before, after, wanted, .. }: &Difference<'_>, survey: &Survey, script: &mut Script) {
    // Such a grant is never revoked, but it goes with a role that is dropped.
    let is_opaque = |state: &State, container, kind| {
        let mut grantees = survey.opaque_futures.get(&(state.path(container), kind)).into_iter().flatten();
        grantees.any(|name| state.find_principal(name).is_some_and(|id| state.principal(id).exists))
    };
    let mut found: BTreeMap<_, (BTreeSet<String>, BTreeSet<&str>)> = BTreeMap::new();
    for (narrow, object) in after.objects().filter(|(_, object)| object.is_future()) {
        let Some((schema, database)) = object.parent.and_then(|schema| Some((schema, after.database_of(schema)?)))
        else {
            continue;
        };
        let Some(wide) = after.find_future(database, object.kind, None) else { continue };
        let hides = |state: &State| !state.entries(narrow).is_empty() || is_opaque(state, schema, object.kind);
        let (shadow, while_hidden) = match (hides(before), hides(after)) {
            (false, true) => (Shadow::Falls, after),
            (true, false) => (Shadow::Lifts, before),
            (true, true) if wanted.is_in_scope(narrow) => (Shadow::Stays, after),
            _ => continue,
        };
        let missed = after
            .entries(wide)
            .iter()
            .filter(|entry| !holding(while_hidden, narrow, entry.grantee).0.contains(entry.privileges));
        // What the policy itself moves to the database is no surprise.
        let missed = missed.filter(|entry| shadow != Shadow::Lifts || !wanted.is_managed(entry.grantee));
        let opaque = (shadow != Shadow::Stays && is_opaque(after, database, object.kind))
            .then_some("the grantees in a blind spot");
        let affected = missed.map(|entry| {
            // Hiding that stands is new to a role whose own grant in the schema goes.
            let lost = holding(before, narrow, entry.grantee).0 - holding(after, narrow, entry.grantee).0;
            let is_new = shadow == Shadow::Stays && lost.overlaps(entry.privileges);
            (if is_new { Shadow::Falls } else { shadow }, after.name(entry.grantee))
        });
        for (shadow, role) in affected.chain(opaque.map(|roles| (shadow, roles))) {
            let (schemas, roles) = found.entry((shadow, after.describe(wide))).or_default();
            schemas.insert(after.path(schema));
            roles.insert(role);
        }
    }
    for ((shadow, wide), (schemas, roles)) in found {
        let (schemas, roles) = (some_of(schemas, SHOWN), some_of(roles, SHOWN));
        match shadow {
            Shadow::Falls => script.hazard("shadow-future", format!("a future grant in {schemas} stops the grants on {wide} from reaching {roles} there")),
            Shadow::Lifts => script.hazard("shadow-future", format!("with no future grant left in {schemas}, the grants on {wide} begin to reach {roles} there")),
            Shadow::Stays => script.warnings.push(format!(
                "the grants on {wide} do not reach {roles} in {schemas}, where the schema's own future grants hide them; repeat the rule for each such schema"
            )),
        }
    }
}

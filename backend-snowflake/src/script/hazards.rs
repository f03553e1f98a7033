//! What does more, or less, than it seems to.

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::backend::{Action, Difference, ObjectId, Privileges, Script, State, some_of};

use super::{SHOWN, holding};
use crate::kinds::{DATABASE, DYNAMIC_TABLE, EXTERNAL_TABLE, PIPE, TASK};
use crate::read::Survey;

pub(super) fn find(difference: &Difference<'_>, survey: &Survey, script: &mut Script) {
    shadows(difference, survey, script);
    let (state, mut warnings) = (difference.before, BTreeSet::new());
    for change in difference.changes {
        let who = state.name(change.principal);
        match change.action {
            Action::Join {
                role,
                after_leave: true,
                ..
            } => {
                let message = format!(
                    "{who} can join {} only once the membership the other way round has ended",
                    state.name(role)
                );
                script.hazard_about("gap", [who, state.name(role)].map(str::to_owned), message);
            }
            Action::Own { .. } => warnings.extend(
                change
                    .objects
                    .first()
                    .and_then(|&object| side_effect_of_transfer(state, object)),
            ),
            Action::Drop { .. } if !state.blind_spots.is_empty() => {
                warnings.insert(format!(
                    "whatever {who} owns in a blind spot goes to {}, which drops it",
                    survey.role
                ));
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
    /// A database's grant that was hidden is repeated in the schema.
    Bypassed,
}

/// Any future grant on a kind in a schema, to anyone, makes that schema ignore the database's on that kind.
fn shadows(
    &Difference {
        before,
        after,
        wanted,
        ..
    }: &Difference<'_>,
    survey: &Survey,
    script: &mut Script,
) {
    // Such a grant is never revoked, but it goes with a role that is dropped.
    let is_opaque = |state: &State, container, kind| {
        let mut grantees = survey
            .opaque_futures
            .get(&(state.path(container), kind))
            .into_iter()
            .flatten();
        grantees.any(|name| {
            state
                .find_principal(name)
                .is_some_and(|id| state.principal(id).exists)
        })
    };
    let mut found: BTreeMap<_, (BTreeSet<String>, BTreeSet<&str>)> = BTreeMap::new();
    for (narrow, object) in after.objects().filter(|(_, object)| object.is_future()) {
        let Some((schema, database)) = object
            .parent
            .and_then(|schema| Some((schema, after.database_of(schema)?)))
        else {
            continue;
        };
        let Some(wide) = after.find_future(database, object.kind, None) else {
            continue;
        };
        let hides = |state: &State| {
            !state.entries(narrow).is_empty() || is_opaque(state, schema, object.kind)
        };
        // A database's grant that ends is repeated in the schemas that the policy leaves out.
        for entry in after
            .entries(narrow)
            .iter()
            .filter(|_| before.entries(narrow).is_empty() && hides(before))
        {
            if !wanted
                .grantees(narrow, Privileges::NONE)
                .any(|grantee| grantee == entry.grantee)
            {
                let (schemas, roles) = found
                    .entry((Shadow::Bypassed, after.describe(wide)))
                    .or_default();
                schemas.insert(after.path(schema));
                roles.insert(after.name(entry.grantee));
            }
        }
        let (shadow, while_hidden) = match (hides(before), hides(after)) {
            (false, true) => (Shadow::Falls, after),
            (true, false) => (Shadow::Lifts, before),
            (true, true) if wanted.is_in_scope(narrow) => (Shadow::Stays, after),
            _ => continue,
        };
        let missed = after.entries(wide).iter().filter(|entry| {
            !holding(while_hidden, narrow, entry.grantee)
                .0
                .contains(entry.privileges)
        });
        // What the policy itself moves to the database is no surprise.
        let is_stated = |grantee| wanted.is_managed(grantee) && wanted.is_in_scope(wide);
        let missed = missed.filter(|entry| shadow != Shadow::Lifts || !is_stated(entry.grantee));
        let opaque = (shadow != Shadow::Stays && is_opaque(after, database, object.kind))
            .then_some("the grantees in a blind spot");
        let affected = missed.map(|entry| {
            // Hiding that stands is new to a role whose own grant in the schema goes.
            let lost =
                holding(before, narrow, entry.grantee).0 - holding(after, narrow, entry.grantee).0;
            let is_new = shadow == Shadow::Stays && lost.overlaps(entry.privileges);
            (
                if is_new { Shadow::Falls } else { shadow },
                after.name(entry.grantee),
            )
        });
        for (shadow, role) in affected.chain(opaque.map(|roles| (shadow, roles))) {
            let (schemas, roles) = found.entry((shadow, after.describe(wide))).or_default();
            schemas.insert(after.path(schema));
            roles.insert(role);
        }
    }
    for ((shadow, wide), (schemas, roles)) in found {
        let mut about = vec![wide.clone()];
        about.extend(
            schemas
                .iter()
                .cloned()
                .chain(roles.iter().map(|&role| role.to_owned())),
        );
        let (schemas, roles) = (some_of(schemas, SHOWN), some_of(roles, SHOWN));
        let message = match shadow {
            Shadow::Falls => {
                format!(
                    "a future grant in {schemas} stops the grants on {wide} from reaching {roles} there"
                )
            }
            Shadow::Lifts => {
                format!(
                    "with no future grant left in {schemas}, the grants on {wide} begin to reach {roles} there"
                )
            }
            Shadow::Bypassed => {
                format!(
                    "the grants on {wide} are kept for {roles} in {schemas}, where they were hidden until now"
                )
            }
            Shadow::Stays => {
                script.warnings.push(format!(
                    "the grants on {wide} do not reach {roles} in {schemas}, where the schema's own future grants hide \
                     them; repeat the rule for each such schema"
                ));
                continue;
            }
        };
        script.hazard_about("shadow-future", about, message);
    }
}

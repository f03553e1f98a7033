//! The hazard `suspend-relations`.
//!
//! When a user drops below `consume` on an offer, Juju suspends the relations that they made to it.
//! Granting the level again does not resume them.

use std::collections::BTreeMap;

use regrant_core::backend::{Action, ObjectId, PrincipalId, Script, count, some_of};

use super::analysis::Analysis;
use crate::facts::Relation;
use crate::flavour::Flavour;
use crate::kinds::{CONSUME, OFFER};
use crate::names::ObjectName;
use crate::state::object_name;

const HAZARD: &str = "suspend-relations";
/// How many relations or users the hazard's message names.
const MAX_LISTED: usize = 20;

/// Adds the hazard to `script` once for each offer that may lose a relation.
pub(super) fn report(analysis: &Analysis<'_>, script: &mut Script) {
    for (offer, demoted) in demoted_by_offer(analysis) {
        let name = object_name(analysis.before, offer);
        if let Some(object) = analysis.facts.objects.get(&name)
            && let Some(relations) = &object.relations
        {
            let mut suspended = Vec::new();
            for relation in relations {
                if is_suspended(analysis, offer, &demoted, relation) {
                    suspended.push(relation);
                }
            }
            report_known_relations(name, &suspended, script);
        } else {
            report_hidden_relations(analysis, name, &demoted, script);
        }
    }
}

/// For each offer, the principals who may drop below `consume` on it.
fn demoted_by_offer(analysis: &Analysis<'_>) -> BTreeMap<ObjectId, Vec<PrincipalId>> {
    let state = analysis.before;
    let mut demoted: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for demotion in &analysis.demotions {
        if state.object(demotion.object).kind == OFFER && demotion.to < Some(CONSUME) {
            demoted
                .entry(demotion.object)
                .or_default()
                .push(demotion.principal);
        }
    }
    // Whoever leaves a group may lose any offer.
    for change in analysis.changes {
        if !matches!(change.action, Action::Leave { .. }) {
            continue;
        }
        for (id, object) in state.objects() {
            if object.kind == OFFER {
                demoted.entry(id).or_default().push(change.principal);
            }
        }
    }
    demoted
}

/// Whether the plan would suspend this relation to the offer.
fn is_suspended(
    analysis: &Analysis<'_>,
    offer: ObjectId,
    demoted: &[PrincipalId],
    relation: &Relation,
) -> bool {
    let Analysis {
        facts,
        levels_before,
        levels_after,
        ..
    } = analysis;
    let Some(user) = analysis.before.find_principal(&relation.user) else {
        return false;
    };
    if facts.flavour == Flavour::Jaas {
        // Where members cannot be listed, anyone may have had `consume` through a group.
        return levels_after.level(user, offer) < Some(CONSUME)
            && (facts.hides_some_members() || levels_before.level(user, offer) >= Some(CONSUME));
    }
    if !demoted.contains(&user) {
        return false;
    }
    // Juju looks only at the user's own grants. Being an admin of the model or the controller saves
    // the relation, but nothing that `everyone@external` has does.
    match levels_after.grant_on_container(user, offer) {
        Some(grant) => grant.holder != user,
        None => true,
    }
}

fn report_known_relations(offer: ObjectName, suspended: &[&Relation], script: &mut Script) {
    let consequence = match suspended.len() {
        0 => return,
        1 => "stops, and granting again does not resume it",
        _ => "stop, and granting again does not resume them",
    };
    let message = format!(
        "{} to {offer} {consequence}: {}",
        count(suspended.len(), "live relation"),
        some_of(suspended, MAX_LISTED)
    );
    let mut about: Vec<String> = suspended.iter().map(|relation| relation.name()).collect();
    about.push(offer.text);
    script.hazard_about(HAZARD, about, message);
}

/// If the server withholds an offer's relations, anyone who is demoted may have one.
fn report_hidden_relations(
    analysis: &Analysis<'_>,
    offer: ObjectName,
    demoted: &[PrincipalId],
    script: &mut Script,
) {
    let mut about = Vec::new();
    for &principal in demoted {
        about.push(analysis.before.name(principal).to_owned());
    }
    let message = format!(
        "any relations of {} to {offer} stop for good; only an admin of its model may list them",
        some_of(&about, MAX_LISTED)
    );
    about.push(offer.text);
    script.hazard_about(HAZARD, about, message);
}

//! The hazard `suspend-relations`.
//!
//! When a user drops below `consume` on an offer, Juju suspends the relations that they made to it.
//! Granting the level again does not resume them.

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::backend::{Action, Change, ObjectId, PrincipalId, Script, State, count, some_of};

use super::analysis::{Analysis, Demotion, demotions};
use crate::effective::EffectiveLevels;
use crate::facts::{Part, Relation};
use crate::flavour::Flavour;
use crate::kinds::{self, CONSUME, OFFER};
use crate::names::ObjectName;
use crate::state::object_name;

const HAZARD: &str = "suspend-relations";
/// How many relations or users the hazard's message names.
const MAX_LISTED: usize = 20;

/// The offers on which a plan may take someone below `consume`.
#[derive(Default)]
pub(crate) struct Stakes {
    /// For each offer, the principals who lose a level or a membership that gives it.
    pub by_offer: BTreeMap<ObjectId, BTreeSet<PrincipalId>>,
    /// For the index of each such change, its offers.
    pub(super) by_change: BTreeMap<usize, Vec<ObjectId>>,
}

impl Stakes {
    pub fn of(flavour: Flavour, state: &State, changes: &[Change]) -> Self {
        let mut stakes = Self::default();
        for Demotion {
            change,
            principal,
            object,
            from,
            to,
            ..
        } in demotions(changes)
        {
            let kind = state.object(object).kind;
            if kind == OFFER && to < Some(CONSUME) {
                stakes.add(change, principal, &[object]);
            } else if kind != OFFER
                && flavour == Flavour::Jaas
                && from == Some(kinds::admin_level(kind))
            {
                // JAAS goes by the effective level, which an admin of what holds the offer has too.
                let is_within = |offer| state.all_containers(offer).any(|outer| outer == object);
                stakes.add(change, principal, &offers_where(state, is_within));
            }
        }

        let levels = EffectiveLevels::new(state, flavour);
        let mut offers_of_groups = BTreeMap::new();
        for (index, change) in changes.iter().enumerate() {
            if let Action::Leave { role, .. } = change.action {
                let offers = offers_of_groups.entry(role).or_insert_with(|| {
                    offers_where(state, |offer| levels.level(role, offer) >= Some(CONSUME))
                });
                stakes.add(index, change.principal, offers);
            }
        }
        stakes
    }

    fn add(&mut self, change: usize, principal: PrincipalId, offers: &[ObjectId]) {
        for &offer in offers {
            self.by_offer.entry(offer).or_default().insert(principal);
            self.by_change.entry(change).or_default().push(offer);
        }
    }
}

fn offers_where(state: &State, is_wanted: impl Fn(ObjectId) -> bool) -> Vec<ObjectId> {
    let mut offers = Vec::new();
    for (id, object) in state.objects() {
        if object.kind == OFFER && is_wanted(id) {
            offers.push(id);
        }
    }
    offers
}

/// Adds the hazard to `script` once for each offer that may lose a relation.
pub(super) fn report(analysis: &Analysis<'_>, stakes: &Stakes, script: &mut Script) {
    for (&offer, demoted) in &stakes.by_offer {
        let name = object_name(analysis.before, offer);
        if let Some(object) = analysis.facts.objects.get(&name)
            && let Some(relations) = &object.relations
        {
            let mut suspended = Vec::new();
            for relation in relations {
                if is_suspended(analysis, offer, demoted, relation) {
                    suspended.push(relation);
                }
            }
            report_known_relations(name, &suspended, script);
        } else {
            report_hidden_relations(analysis, name, demoted, script);
        }
    }
}

/// Whether the plan would suspend this relation to the offer.
fn is_suspended(
    analysis: &Analysis<'_>,
    offer: ObjectId,
    demoted: &BTreeSet<PrincipalId>,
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
        return levels_after.level(user, offer) < Some(CONSUME)
            && levels_before.level(user, offer) >= Some(CONSUME);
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
    demoted: &BTreeSet<PrincipalId>,
    script: &mut Script,
) {
    let mut about = Vec::new();
    for &principal in demoted {
        about.push(analysis.before.name(principal).to_owned());
    }
    let model = offer.offering_model();
    let why = match model.and_then(|model| analysis.facts.find_unread(&model, Part::Relations)) {
        Some(unread) => unread.to_string(),
        None => "only an admin of its model may list them".to_owned(),
    };
    let message = format!(
        "any relations of {} to {offer} stop for good; {why}",
        some_of(&about, MAX_LISTED)
    );
    about.push(offer.text);
    script.hazard_about(HAZARD, about, message);
}

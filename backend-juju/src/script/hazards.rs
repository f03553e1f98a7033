//! The relations that a plan would suspend.

use std::collections::BTreeMap;

use regrant_core::backend::{Action, ObjectId, PrincipalId, Script, count, some_of};

use super::Review;
use crate::connect::Flavour;
use crate::kinds::{CONSUME, OFFER};
use crate::read::{Relation, name_of};

const NAME: &str = "suspend-relations";
const MOST_LISTED: usize = 20;

pub(super) fn find(review: &Review<'_>, script: &mut Script) {
    let state = review.difference.before;
    for (offer, losers) in losers(review) {
        let name = name_of(state, offer);
        let Some(relations) = review
            .estate
            .objects
            .get(&name)
            .and_then(|found| found.relations.as_ref())
        else {
            let users = losers.iter().map(|&loser| state.name(loser));
            let message = format!(
                "any relations of {} to {name} stop for good; only an admin of its model may list them",
                some_of(users.clone(), MOST_LISTED)
            );
            script.hazard_about(NAME, users.chain([&*name.text]).map(str::to_owned), message);
            continue;
        };
        let stopped: Vec<_> = relations
            .iter()
            .filter(|relation| stops(review, offer, &losers, relation))
            .collect();
        if !stopped.is_empty() {
            let (verb, pronoun) = if stopped.len() == 1 {
                ("stops", "it")
            } else {
                ("stop", "them")
            };
            let (number, listed) = (
                count(stopped.len(), "live relation"),
                some_of(&stopped, MOST_LISTED),
            );
            let message = format!(
                "{number} to {name} {verb}, and granting again does not resume {pronoun}: {listed}"
            );
            script.hazard_about(
                NAME,
                stopped
                    .iter()
                    .map(|relation| relation.name())
                    .chain([name.text]),
                message,
            );
        }
    }
}

/// For each offer, who may drop below `consume` on it.
fn losers(review: &Review<'_>) -> BTreeMap<ObjectId, Vec<PrincipalId>> {
    let state = review.difference.before;
    let is_offer = |object| state.object(object).kind == OFFER;
    let mut losers: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for demotion in review
        .demotions()
        .filter(|demotion| is_offer(demotion.object) && demotion.to < Some(CONSUME))
    {
        losers
            .entry(demotion.object)
            .or_default()
            .push(demotion.principal);
    }
    for change in review
        .difference
        .changes
        .iter()
        .filter(|change| matches!(change.action, Action::Leave { .. }))
    {
        state
            .objects()
            .filter(|(id, _)| is_offer(*id))
            .for_each(|(id, _)| losers.entry(id).or_default().push(change.principal));
    }
    losers
}

fn stops(
    review: &Review<'_>,
    offer: ObjectId,
    losers: &[PrincipalId],
    relation: &Relation,
) -> bool {
    let Review {
        estate,
        before,
        after,
        difference,
    } = review;
    let Some(user) = difference.before.find_principal(&relation.user) else {
        return false;
    };
    if estate.flavour() != Flavour::Jaas {
        // Juju looks at the user's own grant, so `everyone@external` saves nobody.
        return losers.contains(&user)
            && after
                .as_outer_admin(user, offer)
                .is_none_or(|source| source.holder != user);
    }
    // Where members cannot be listed, anyone may be one.
    let hides_members = estate.sets.values().any(Option::is_none);
    after.level(user, offer) < Some(CONSUME)
        && (hides_members || before.level(user, offer) >= Some(CONSUME))
}

//! Changes that give far more than they say: the hazards `superuser` and `widens`.

use std::collections::BTreeSet;

use regrant_core::backend::{Script, some_of};

use super::Review;
use crate::SHOWN;
use crate::kinds::{self, CONTROLLER};
use crate::names::Name;
use crate::read::{name_of, object_id};

pub(super) fn find(review: &Review<'_>, script: &mut Script) {
    new_superusers(review, script);
    removals_that_give(review, script);
}

/// Through `everyone@external` or a JAAS group, one grant makes many.
fn new_superusers(review: &Review<'_>, script: &mut Script) {
    let state = review.difference.after;
    let Some(controller) = object_id(state, &Name::controller()) else {
        return;
    };
    if !review
        .difference
        .changes
        .iter()
        .any(|change| change.objects.contains(&controller) && !change.narrows())
    {
        return;
    }
    let superuser = Some(kinds::top(CONTROLLER));
    let mut gainers = BTreeSet::new();
    for (id, principal) in state
        .principals()
        .filter(|&(id, _)| !review.difference.wanted.is_offboarded(id))
    {
        if review.after.level(id, controller) == superuser
            && review.before.level(id, controller) != superuser
        {
            gainers.insert(principal.name.to_string());
        }
    }
    if !gainers.is_empty() {
        let message = format!(
            "superuser, which administers every model and offer, goes to {}",
            some_of(&gainers, SHOWN)
        );
        script.hazard_about("superuser", gainers, message);
    }
}

/// Before 4.0, a user's own grant stands in the way of a higher one of `everyone@external`.
fn removals_that_give(review: &Review<'_>, script: &mut Script) {
    let state = review.difference.after;
    for demotion in review.demotions().filter(|demotion| demotion.to.is_none()) {
        let (user, object) = (demotion.principal, demotion.object);
        let Some(source) = review.after.source(user, object) else {
            continue;
        };
        if source.object == object && Some(source.level) > review.before.level(user, object) {
            let (who, name) = (state.name(user), name_of(state, object));
            let message = format!(
                "without a grant of their own, {who} gets {} on {name} through {}",
                kinds::level_name(name.kind, Some(source.level)),
                state.name(source.holder)
            );
            script.hazard_about("widens", [who.to_owned(), name.text], message);
        }
    }
}

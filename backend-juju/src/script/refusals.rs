//! Plans that must not run: they lock the login out, leave a model with no admin, or are sure to fail half-way. An
//! offboarding is not refused for what the server would turn down: it does the rest.

use std::collections::BTreeSet;

use regrant_core::backend::{Action, ObjectId, PrincipalId, Script, State};

use super::Review;
use crate::connect::Flavour;
use crate::kinds::{self, CLOUD, MODEL};
use crate::read::name_of;

/// The account that bootstrapped the controller.
const CONTROLLER_OWNER: &str = "admin";

pub(super) fn find(review: &Review<'_>, script: &mut Script) {
    let (state, flavour) = (review.difference.before, review.estate.flavour());
    if let Some(login) = state.login {
        lockouts(review, login, script);
    }
    let refused = without_admin(review, false);
    for &model in &refused {
        let help = "list another user under its `admin`; `exclusive: false` leaves the rest of the model as it is";
        script.refuse(
            format!("{} would be left without an admin", name_of(state, model)),
            help,
        );
    }
    if flavour == Flavour::Juju4 {
        for &model in without_admin(review, true).difference(&refused) {
            keep_last_admin(review, model, script);
        }
    }
    for (place, change) in review.difference.changes.iter().enumerate() {
        let disables_owner = matches!(change.action, Action::Alter { .. })
            && state.name(change.principal) == CONTROLLER_OWNER;
        if disables_owner && flavour != Flavour::Juju4 && Some(change.principal) != state.login {
            let cause = format!(
                "{CONTROLLER_OWNER} owns the controller, and cannot be disabled; change its password, and give that \
                 person `not_on` for this target"
            );
            script.give_up(place, None, cause);
        }
    }
}

/// Juju 4 neither demotes nor disables a model's last admin. Of several who have left, one stays.
fn keep_last_admin(review: &Review<'_>, model: ObjectId, script: &mut Script) {
    let (state, wanted) = (review.difference.before, review.difference.wanted);
    let of_leavers = review
        .demotions()
        .filter(|it| it.object == model && wanted.is_offboarded(it.principal));
    let Some(kept) = of_leavers.max_by_key(|demotion| demotion.from) else {
        return;
    };
    let cause = format!(
        "{} is offboarded and keeps {} on {}, since Juju 4 takes nothing from a model with no other admin; list \
         another user under its `admin`",
        state.name(kept.principal),
        kinds::level_name(MODEL, kept.from),
        name_of(state, model)
    );
    script.give_up(kept.place, Some(model), cause.clone());
    // Juju 4 hides a disabled user's grants, so the next run could not finish the job.
    for (place, change) in review.difference.changes.iter().enumerate() {
        if change.principal == kept.principal && matches!(change.action, Action::Alter { .. }) {
            script.give_up(place, None, cause.clone());
        }
    }
}

fn lockouts(review: &Review<'_>, login: PrincipalId, script: &mut Script) {
    let Review {
        estate,
        difference,
        before,
        after,
    } = review;
    let (state, who) = (difference.before, &estate.peer.login);
    if difference.wanted.is_offboarded(login) {
        return script.refuse(
            format!("{who} is offboarded, and is the login in use"),
            "apply as another user",
        );
    }
    let identities = before.identities(login);
    // Where members cannot be listed, the login may be one.
    let hides_members = estate.sets.values().any(Option::is_none);
    let may_be_login = |id| {
        identities.contains(&id) || (hides_members && estate.sets.contains_key(state.name(id)))
    };
    let lost = review.demotions().filter(|demotion| {
        let top = Some(kinds::top(state.object(demotion.object).kind));
        demotion.from == top
            && may_be_login(demotion.principal)
            && after.level(login, demotion.object) != top
    });
    for object in lost
        .map(|demotion| demotion.object)
        .collect::<BTreeSet<_>>()
    {
        let name = name_of(state, object);
        let level = kinds::level_name(name.kind, Some(kinds::top(name.kind)));
        script.refuse(
            format!("{who}, the login in use, would lock itself out of {name}"),
            format!("list it under `{level}` there, or apply as another user"),
        );
    }
    let own = difference
        .changes
        .iter()
        .filter(|change| change.principal == login && estate.flavour() != Flavour::Jaas);
    for &cloud in own
        .flat_map(|change| &change.objects)
        .filter(|&&object| state.object(object).kind == CLOUD)
    {
        let cause = format!(
            "Juju does not let {who} change its own access to {}",
            name_of(state, cloud)
        );
        script.refuse(
            cause,
            "leave it out of that cloud's lists, or apply as another user",
        );
    }
}

/// The models that the plan leaves with no admin: those from which it takes a leaver, or those from which it takes
/// someone else. Juju 4 refuses any revoke on a model that has no other admin.
pub(super) fn without_admin(review: &Review<'_>, of_leavers: bool) -> BTreeSet<ObjectId> {
    let (after, is_strict) = (
        review.difference.after,
        review.estate.flavour() == Flavour::Juju4,
    );
    let demotions = review.demotions().filter(|demotion| {
        let is_leaver = review.difference.wanted.is_offboarded(demotion.principal);
        let was_admin = demotion.from == Some(kinds::top(MODEL))
            && !review.estate.is_disabled(after.name(demotion.principal));
        after.object(demotion.object).kind == MODEL
            && (is_strict || was_admin)
            && is_leaver == of_leavers
    });
    demotions
        .map(|demotion| demotion.object)
        .filter(|&model| !has_admin(review, after, model))
        .collect()
}

fn has_admin(review: &Review<'_>, state: &State, model: ObjectId) -> bool {
    let mut admins = state
        .entries(model)
        .iter()
        .filter(|entry| entry.privileges.highest() == Some(kinds::top(MODEL)));
    admins.any(|entry| !review.estate.is_disabled(state.name(entry.grantee)))
}

//! The error for a step that did not take effect.
//!
//! Its kind matters. On a conflict the core plans again from a fresh read, which mends a race but
//! is of no use against a rejection that would stand.

use regrant_core::{Error, ErrorKind};

use super::checks::{describe_current, is_as_planned};
use super::send::Answer;
use crate::connect::Rejection;
use crate::facts::Facts;
use crate::flavour::Flavour;
use crate::kinds::{CLOUD, OFFER};
use crate::names::{self, EVERYONE};
use crate::script::{Call, Step};

/// `after` is what was read back after the call.
pub(super) fn explain(call: &Call, step: &Step, answer: &Answer, after: &Facts) -> Error {
    match answer {
        Answer::Accepted => accepted_without_effect(step, after),
        Answer::Rejected(rejection) => rejected(call, step, rejection, after),
        Answer::Missing(reason) => {
            let message = format!("{} was not answered: {reason}", call.method.name());
            Error::new(ErrorKind::Conflict, message)
        }
    }
}

fn accepted_without_effect(step: &Step, after: &Facts) -> Error {
    let message = format!(
        "the controller reported success for `{}`, but {}",
        step.command(None),
        describe_current(step, after)
    );
    let is_on_cloud = step.object().is_some_and(|object| object.kind == CLOUD);
    if after.flavour == Flavour::Juju4
        && is_on_cloud
        && step.narrows()
        && names::is_external(&step.principal)
    {
        return Error::new(ErrorKind::Failed, message).help(format!(
            "Juju 4 shows what {EVERYONE} has on a cloud as each external user's own; revoke that \
             by hand, or list the user"
        ));
    }
    // Someone else may have changed it back in the meantime.
    Error::new(ErrorKind::Conflict, message)
}

fn rejected(call: &Call, step: &Step, rejection: &Rejection, after: &Facts) -> Error {
    let message = format!("`{}` failed: {}", step.command(None), rejection.message);
    let was_overtaken = if after.flavour == Flavour::Jaas {
        // One tuple that someone else has changed fails a whole call to JAAS.
        call.steps.iter().any(|other| !is_as_planned(other, after))
    } else {
        !is_as_planned(step, after)
    };
    if was_overtaken || rejection.is_transient() {
        return Error::new(ErrorKind::Conflict, message).caused_by(rejection.clone());
    }

    let error = Error::new(ErrorKind::Failed, message).caused_by(rejection.clone());
    let is_on_offer = step.object().is_some_and(|object| object.kind == OFFER);
    if is_on_offer && rejection.is_duplicate() {
        return error.help(
            "the controller holds a grant that it does not list; Juju 3 cuts an offer's users \
             short at a removed user",
        );
    }
    error
}

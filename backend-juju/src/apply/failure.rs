//! The error for a step that did not take effect.
//!
//! Its kind matters. On a conflict the core plans again from a fresh read, which mends a race but
//! is of no use against a rejection that would stand.

use regrant_core::backend::Cause;
use regrant_core::{Error, ErrorKind};

use super::checks::{describe_current, is_as_planned};
use super::send::Answer;
use crate::connect::Rejection;
use crate::facts::Facts;
use crate::flavour::Flavour;
use crate::kinds::{CLOUD, OFFER, OTHER_PERMISSION};
use crate::names::{self, EVERYONE};
use crate::script::{Call, Edit, Step};

/// Why a step that had no effect leaves the apply incomplete, if it is one that must not stop the
/// others. `has_returned` says whether this apply created or enabled its user.
pub(super) fn reason_to_go_on(
    step: &Step,
    cause: Cause,
    answer: &Answer,
    has_returned: bool,
    after: &Facts,
) -> Option<String> {
    if cause.is_overdue() && matches!(answer, Answer::Accepted) && may_be_inherited(step, after) {
        return Some(format!(
            "{}, which Juju 4 shows for every external user if {EVERYONE} has it; revoke that by hand",
            describe_current(step, after)
        ));
    }
    let Answer::Rejected(rejection) = answer else {
        return None;
    };
    if has_returned && rejection.is_duplicate() {
        let current = describe_current(step, after);
        return Some(format!(
            "a grant was not needed, since {current} from before"
        ));
    }
    // JAAS may not take a tuple about something that has gone, or that this release does not know.
    if step.object()?.kind == OTHER_PERMISSION && !rejection.is_transient() {
        return Some(format!(
            "`{}` failed: {}",
            step.command(after, None),
            rejection.message
        ));
    }
    None
}

/// `after` is what was read back after the call.
pub(super) fn explain(call: &Call, step: &Step, answer: &Answer, after: &Facts) -> Error {
    match answer {
        // A new plan would take the password to be right.
        Answer::Missing(reason)
        | Answer::Rejected(Rejection {
            message: reason, ..
        }) if matches!(step.edit, Edit::SetPassword { .. }) => {
            let message = format!(
                "the password of {} may not be set: {reason}",
                step.principal
            );
            Error::new(ErrorKind::Failed, message)
                .help("apply again, and have that password rotated")
        }
        Answer::Accepted => accepted_without_effect(step, after),
        Answer::Rejected(rejection) => rejected(call, step, rejection, after),
        Answer::Missing(reason) => {
            let message = format!("{} was not answered: {reason}", call.method.name());
            Error::new(ErrorKind::Conflict, message)
        }
    }
}

/// Whether the step revokes a level on a cloud that Juju 4 may only show for its user.
fn may_be_inherited(step: &Step, after: &Facts) -> bool {
    after.flavour == Flavour::Juju4
        && step.object().is_some_and(|object| object.kind == CLOUD)
        && step.narrows()
        && names::is_external(&step.principal)
}

fn accepted_without_effect(step: &Step, after: &Facts) -> Error {
    let message = format!(
        "the controller reported success for `{}`, but {}",
        step.command(after, None),
        describe_current(step, after)
    );
    if may_be_inherited(step, after) {
        return Error::new(ErrorKind::Failed, message).help(format!(
            "Juju 4 shows what {EVERYONE} has on a cloud as each external user's own; revoke that \
             by hand, or list the user"
        ));
    }
    // Someone else may have changed it back in the meantime.
    Error::new(ErrorKind::Conflict, message)
}

fn rejected(call: &Call, step: &Step, rejection: &Rejection, after: &Facts) -> Error {
    let message = format!(
        "`{}` failed: {}",
        step.command(after, None),
        rejection.message
    );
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

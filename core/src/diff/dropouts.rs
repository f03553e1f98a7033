//! Making an offboarding of what a plan does to those who have dropped out of `logins`.
//!
//! Nobody edited the policy for them, so nobody is watching. As an offboarding it runs first and
//! does what it can, and one grant that the login cannot revoke leaves no other leaver logged in.

use crate::model::{Cause, Change};
use crate::wanted::Wanted;

pub(super) fn offboard(wanted: &Wanted, changes: &mut [Change]) {
    let Some(logins) = &wanted.logins else {
        return;
    };
    let of_dropping_out = [Cause::NotInPolicy, Cause::Rule(logins.span)];
    for change in changes {
        if wanted.has_dropped_out(change.principal) && of_dropping_out.contains(&change.cause) {
            change.cause = Cause::Offboarded(logins.span);
        }
    }
}

//! What a person should know of a plan as a whole, and what forbids it.

mod all_data;
mod findings;
mod lockout;
mod sessions;
mod unverifiable;
mod widens;

use regrant_core::backend::Script;

use super::Input;

/// How many names a message lists before it says how many more there are.
const NAMES_SHOWN: usize = 5;

/// Adds the warnings, blind spots and doubts, which even an empty plan can have.
pub(super) fn add_findings(input: &Input<'_>, script: &mut Script) {
    findings::warn_of_ended_logins(input, script);
    sessions::check_dropped_leavers(input, script);
    sessions::check_expiries(input, script);
    sessions::warn_of_open_connections(input.difference, script);
    findings::warn_of_unusable_inserts(input, script);
    findings::add_unverified_leavers(input, script);
    findings::add_unverified_forbids(input, script);
    findings::add_doubts(input.facts, script);
    findings::add_object_blind_spots(input, script);
    findings::add_role_blind_spots(input, script);
}

/// Adds the hazards and refusals that follow from the changes, whatever steps carry them out.
pub(super) fn judge_changes(input: &Input<'_>, script: &mut Script) {
    all_data::add_hazards(input, script);
    widens::add_hazards(input, script);
    unverifiable::check(input, script);
    lockout::check(input, script);
}

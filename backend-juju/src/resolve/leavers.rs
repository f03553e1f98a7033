//! Resolving the accounts of people who have left.

use regrant_core::backend::{PrincipalId, State, Wanted};

use crate::facts::Facts;
use crate::names;
use crate::section::TargetPolicy;
use crate::state::{CAN_LOG_IN, edit_entries, object_id};

/// Marks each offboarded account as one that is to lose everything, and gives their ids.
pub(super) fn offboard(
    policy: &TargetPolicy,
    facts: &Facts,
    state: &mut State,
    wanted: &mut Wanted,
) -> Vec<PrincipalId> {
    let mut leavers = Vec::new();
    for account in &policy.offboarded {
        let name = facts.flavour.fold(&account.value);
        let id = state.intern(&name);
        wanted.offboard(id, account.span);
        leavers.push(id);

        let leaver = state.principal_mut(id);
        // Only a local account can be disabled, and only by a superuser. Without this attribute the
        // diff does not try.
        if names::is_external(&name) || facts.accounts.is_none() {
            leaver.attributes.remove(CAN_LOG_IN);
        }
        // The server takes any external name, so a misspelt one would pass for an account that has
        // nothing left. The core looks for near names if the account does not exist.
        if facts.is_unknown_external_user(&name) {
            leaver.exists = false;
        }
    }
    leavers
}

/// Drops the leaver's entries that no login could revoke, so that they do not count against the
/// offboarding. Those are a removed user's leftover grants, and the level that Juju 4 shows for
/// every external user.
pub(super) fn forget_unrevocable_grants(leaver: PrincipalId, facts: &Facts, state: &mut State) {
    let user = state.name(leaver).to_owned();
    let is_removed = facts.is_missing(&user);
    for (name, object) in &facts.objects {
        let is_leftover = is_removed && object.levels.contains_key(&user);
        if (is_leftover || object.maybe_inherited.contains_key(&user))
            && let Some(id) = object_id(state, name)
        {
            edit_entries(state, id, |entries| {
                entries.retain(|entry| entry.grantee != leaver || !entry.is_system_granted);
            });
        }
    }
}

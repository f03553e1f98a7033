//! What a plan has to say of users besides its changes: who else can log in as one, what cannot be
//! compared, and what a leaver keeps.

use regrant_core::backend::{
    Action, Attributes, Difference, PrincipalId, RoleGraph, Script, State, some_of,
};

use super::MOST_EXAMPLES;
use crate::authority::held_roles;
use crate::facts::Facts;
use crate::users::{self, DEFAULT_ROLE, KEY_SLOTS, NONE};

pub(super) fn find(difference: &Difference<'_>, facts: &Facts, script: &mut Script) {
    let after = difference.after;
    let mut graph = None;
    for (id, stated) in difference.wanted.attributes() {
        if users::states_a_key(stated) {
            note_other_keys(after, id, stated, facts, script);
        }
        if let Some(role) = stated.get(DEFAULT_ROLE).filter(|role| *role != NONE) {
            let graph = graph.get_or_insert_with(|| RoleGraph::of(after));
            let held = held_roles(after, graph, [id]);
            if !after
                .find_principal(role)
                .is_some_and(|role| held.contains(role))
            {
                script.warnings.push(format!(
                    "{} does not hold its default role {role}; list it under that role's `users`",
                    after.name(id)
                ));
            }
        }
    }
    warn_of_replaced_keys(difference, script);
    note_what_leavers_keep(difference, facts, script);
}

/// A policy that states a user's key seems to say who can log in as that user.
fn note_other_keys(
    state: &State,
    user: PrincipalId,
    stated: &Attributes,
    facts: &Facts,
    script: &mut Script,
) {
    let name = state.name(user);
    if facts.with_hidden_keys.contains(name) {
        let sentence = format!(
            "the keys of {name} cannot be compared, since only its owner can read them; use a \
             role that owns the user"
        );
        // A key that is to be gone is a stated removal, and an old one may still be in its place.
        script.incomplete.push(sentence);
        return;
    }
    for slot in KEY_SLOTS {
        if !stated.contains_key(slot) && users::key_in(state.principal(user), slot).is_some() {
            script.warnings.push(format!(
                "{name} also has an `{slot}`, which logs in and is left alone; state it, or remove \
                 it with `{slot}: none`"
            ));
        }
    }
    if facts.with_named_keys.contains(name) {
        let sentence = format!("{name} also has named key pairs, which log in and are left alone");
        script.blind_spots.push(sentence);
    }
}

fn warn_of_replaced_keys(difference: &Difference<'_>, script: &mut Script) {
    for change in difference.changes {
        let Action::Alter {
            key,
            from: Some(old),
            to: Some(new),
            ..
        } = &change.action
        else {
            continue;
        };
        let user = difference.after.principal(change.principal);
        let stays = KEY_SLOTS
            .iter()
            .any(|slot| users::key_in(user, slot) == Some(old));
        if KEY_SLOTS.contains(&&**key) && old != NONE && new != NONE && !stays {
            script.warnings.push(format!(
                "the old `{key}` of {} stops working at once; to leave its clients time, put the \
                 new key in the other slot",
                user.name
            ));
        }
    }
}

fn note_what_leavers_keep(difference: &Difference<'_>, facts: &Facts, script: &mut Script) {
    for (user, grants) in &facts.unsupported_user_grants {
        if let Some(id) = difference.before.find_principal(user)
            && difference.wanted.is_offboarded(id)
        {
            script.incomplete.push(format!(
                "{user} is offboarded, and keeps what a policy has no words for: {}; revoke that \
                 by hand",
                some_of(grants, MOST_EXAMPLES)
            ));
        }
    }
}

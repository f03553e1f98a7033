//! From an account to the section that describes it.

use std::collections::BTreeSet;

use regrant_core::Result;
use regrant_core::backend::{Draft, Principal, Reading, can_name, some_of};
use serde_json::{Map, Value, json};

use crate::facts::Facts;
use crate::kinds::ExtraPrivileges;
use crate::names::USER_PREFIX;
use crate::section::{self, DISABLED, EXTRA_PRIVILEGES, Spelling, USERS};
use crate::users::{
    self, DEFAULT_ROLE, DEFAULT_SECONDARY_ROLES, DEFAULT_WAREHOUSE, KEY_SLOTS, LOGIN, NONE, TYPE,
};

const MOST_EXAMPLES: usize = 10;

pub(crate) fn write(facts: &Facts, reading: &Reading<'_>, draft: &mut Draft) -> Result<()> {
    let state = reading.state;
    if let Some(login) = state.login {
        let login = state.name(login);
        draft.note(format!(
            "{login} is the login in use, so a privilege that is later granted straight to it stays"
        ));
    }
    if let Some(extra) = ExtraPrivileges::written_for(&state.vocabulary) {
        draft.keys.insert(EXTRA_PRIVILEGES.name().to_owned(), extra);
    }
    let spelling = Spelling {
        vocabulary: state.vocabulary.clone(),
    };
    reading.write_rules(&spelling, role_keys, draft)?;
    write_service_users(facts, reading, &spelling, draft)?;
    section::move_shares_out_of_roles(draft);
    Ok(())
}

/// A role's only attribute is its comment. That gives no access, so an import leaves it out.
fn role_keys(_: &Principal, _: &mut Draft) -> Map<String, Value> {
    Map::new()
}

/// Declares the users that programs log in as. People are left out: an apply would create again one
/// whom their identity provider has dropped.
fn write_service_users(
    facts: &Facts,
    reading: &Reading<'_>,
    spelling: &Spelling,
    draft: &mut Draft,
) -> Result<()> {
    let chosen = reading.chosen_in(spelling)?;
    let mut declared = Map::new();
    let mut with_unread_keys = BTreeSet::new();
    for (id, user) in reading.state.principals() {
        let Some(name) = user.name.strip_prefix(USER_PREFIX) else {
            continue;
        };
        let is_chosen = chosen.as_ref().is_none_or(|chosen| chosen.contains(&id));
        if !user.exists || !users::is_service(user) || !is_chosen || !can_name(spelling, &user.name)
        {
            continue;
        }
        if KEY_SLOTS
            .iter()
            .any(|&slot| !user.attributes.contains_key(slot))
        {
            with_unread_keys.insert(name);
        }
        declared.insert(name.to_owned(), properties(user, facts));
    }
    if !with_unread_keys.is_empty() {
        draft.note(format!(
            "only a user's owner can read its keys, so those of {} are left out",
            some_of(with_unread_keys, MOST_EXAMPLES)
        ));
    }
    if !declared.is_empty() {
        declared.sort_keys();
        draft.keys.insert(USERS.name().to_owned(), declared.into());
    }
    Ok(())
}

/// What is set of a user. An empty slot is stated too, so that a key which is added later is drift.
fn properties(user: &Principal, facts: &Facts) -> Value {
    let mut body = json!({});
    if let Some(user_type) = user.attributes.get(TYPE) {
        body[TYPE] = json!(user_type);
    }
    for key in [DEFAULT_ROLE, DEFAULT_WAREHOUSE] {
        if let Some(name) = user.attributes.get(key).filter(|name| *name != NONE) {
            body[key] = json!(users::written_name(name));
        }
    }
    if user
        .attributes
        .get(DEFAULT_SECONDARY_ROLES)
        .is_some_and(|value| value == NONE)
    {
        body[DEFAULT_SECONDARY_ROLES] = json!(NONE);
    }
    if !user.is(LOGIN) {
        body[DISABLED.name()] = json!(true);
    }
    for slot in KEY_SLOTS {
        match user.attributes.get(slot) {
            Some(value) if value == NONE => body[slot] = json!(NONE),
            Some(fingerprint) => {
                if let Some(key) = facts.public_keys.get(fingerprint) {
                    body[slot] = json!(key.base64());
                }
            }
            None => {}
        }
    }
    body
}

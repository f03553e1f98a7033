//! A plan for another login: putting the one that will apply in the place of the one that reads.

use regrant_core::backend::{State, did_you_mean};
use regrant_core::{Error, ErrorKind, Result};

use crate::facts::Facts;

/// Makes the role called `name` the login whose authority is judged.
pub(super) fn switch(name: &str, state: &mut State, facts: &mut Facts) -> Result<()> {
    let applier = match state.find_principal(name) {
        Some(id) if state.principal(id).is("login") => id,
        _ => return Err(no_such_login(name, state)),
    };
    let switches_to = match state.principal(applier).attributes.get("settings.role") {
        Some(role) => state.find_principal(role),
        None => None,
    };
    let role = switches_to.unwrap_or(applier);
    facts.current_role = Some(role);
    facts.is_superuser = state.principal(role).is("superuser");
    facts.is_read_only = false;
    // How it logs in cannot be seen from here, so the worse case is assumed.
    facts.logs_in_by_password = true;
    // How the reader's sessions start says nothing of those of the login that will apply.
    for defaults in facts.session_defaults.values_mut() {
        defaults.current_role = Some(role);
        defaults.is_read_only = false;
    }
    state.reader = state.login.replace(applier);
    Ok(())
}

fn no_such_login(name: &str, state: &State) -> Error {
    let mut logins = Vec::new();
    for (_, role) in state.principals() {
        if role.is("login") {
            logins.push(&*role.name);
        }
    }
    let help = did_you_mean(name, logins)
        .unwrap_or("name the role that will apply; it needs LOGIN".to_owned());
    Error::new(
        ErrorKind::Input,
        format!("there is no login `{name}` to plan for"),
    )
    .help(help)
}

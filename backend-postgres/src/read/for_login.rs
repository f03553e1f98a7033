//! A plan for another login: putting the one that will apply in the place of the one that reads.

use regrant_core::backend::{ObjectId, PrincipalId, State, did_you_mean};
use regrant_core::{Error, ErrorKind, Result};

use crate::facts::Facts;
use crate::role_settings::SettingKey;

/// Makes the role called `name` the login whose authority is judged.
pub(super) fn switch(name: &str, state: &mut State, facts: &mut Facts) -> Result<()> {
    let applier = match state.find_principal(name) {
        Some(id) if state.principal(id).is("login") => id,
        _ => return Err(no_such_login(name, state)),
    };
    let role = acting_role(state, applier, state.default_database);
    facts.current_role = Some(role);
    facts.is_superuser = state.principal(role).is("superuser");
    facts.is_read_only = false;
    // How it logs in cannot be seen from here, so the worse case is assumed.
    facts.logs_in_by_password = true;
    // How the reader's sessions start says nothing of those of the login that will apply.
    for (&database, defaults) in &mut facts.session_defaults {
        defaults.current_role = Some(acting_role(state, applier, Some(database)));
        defaults.is_read_only = false;
    }
    state.reader = state.login.replace(applier);
    Ok(())
}

/// The role that the sessions of `login` start as in `database`, by its `role` setting.
pub(super) fn acting_role(
    state: &State,
    login: PrincipalId,
    database: Option<ObjectId>,
) -> PrincipalId {
    let attributes = &state.principal(login).attributes;
    let role_in = |database| attributes.get(&*SettingKey::new(database, "role").attribute());
    let database = database.map(|id| state.object(id).name());
    match role_in(database).or(role_in(None)) {
        Some(role) => state.find_principal(role).unwrap_or(login),
        None => login,
    }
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

//! A plan for another login: putting the one that will apply in the place of the one that reads.

use regrant_core::backend::{PrincipalId, State, did_you_mean};
use regrant_core::{Control, Error, ErrorKind, Options, Result};

use crate::authority::{Authority, can_use_role};
use crate::catalog;
use crate::facts::Facts;
use crate::names::Grantee;

/// The login that will apply, as it was named.
#[derive(Clone, Copy)]
pub(crate) struct Applier<'a> {
    pub name: &'a str,
    /// The target's `role`, which every user logs in with.
    pub stated_role: Option<&'a str>,
    pub options: &'a Options,
}

/// The account role called `name`, or else the user.
pub(super) fn find(name: &str, state: &State) -> Option<PrincipalId> {
    if let Ok(grantee @ (Grantee::Role(_) | Grantee::User(_))) = Grantee::parse(name)
        && let Some(id) = catalog::existing_principal(state, &grantee.principal())
    {
        return Some(id);
    }
    let user = Grantee::parse_user(name).ok()?;
    catalog::existing_principal(state, &user.principal())
}

/// Makes that role or user the login whose authority is judged.
pub(super) fn replace_login(
    named: Applier<'_>,
    state: &mut State,
    facts: &mut Facts,
) -> Result<()> {
    let name = named.name;
    let sees_everything = Authority::new(state, facts).manages_grants();
    let Some(applier) = find(name, state) else {
        return Err(if sees_everything {
            no_such_login(name, state)
        } else {
            hidden_login(name, facts)
        });
    };

    let role;
    let mut caveat;
    if state.principal(applier).is_user() {
        role = login_role(applier, named, state, facts)?;
        caveat = format!(
            "authority is judged for {} in the role {}, without secondary roles",
            state.name(applier),
            state.name(role)
        );
        state.login = Some(applier);
    } else {
        role = applier;
        caveat = format!(
            "authority is judged for the role {}, and not whether its user would be locked out",
            state.name(role)
        );
        state.login = None;
    }
    if !sees_everything {
        caveat += &format!("; only what {} can see of it counts", facts.primary_role);
    }
    facts.for_login_caveat = Some(caveat);
    facts.primary_role = state.name(role).to_owned();
    facts.secondary_roles.clear();
    facts.key_in_use = None;
    Ok(())
}

/// The role in which `user` would apply: the target's `role`, or else the user's default.
fn login_role(
    user: PrincipalId,
    named: Applier<'_>,
    state: &State,
    facts: &Facts,
) -> Result<PrincipalId> {
    let user_name = state.name(user);
    if !state.principal(user).is("login") {
        return Err(cannot_plan_for(user_name, "that user is disabled", named));
    }
    let role_name = if let Some(stated) = named.stated_role
        && let Ok(role) = Grantee::parse(stated)
    {
        role.principal()
    } else if let Some(default) = facts.default_roles.get(user_name) {
        default.clone()
    } else {
        let reason = "the target has no `role`, and no default role of that user can be seen";
        return Err(cannot_plan_for(user_name, reason, named));
    };
    if let Some(role) = state.find_principal(&role_name)
        && can_use_role(state, user, role)
    {
        return Ok(role);
    }
    let reason = format!("that user is not seen to hold {role_name}, which it would log in with");
    Err(cannot_plan_for(user_name, &reason, named))
}

fn no_such_login(name: &str, state: &State) -> Error {
    let mut existing = Vec::new();
    for (_, principal) in state.principals() {
        if principal.exists {
            existing.push(&*principal.name);
        }
    }
    let help = did_you_mean(name, existing)
        .unwrap_or("name the role that will apply, or `user:NAME`".to_owned());
    Error::new(
        ErrorKind::Input,
        format!("there is no role or user `{name}` to plan for"),
    )
    .help(help)
}

fn hidden_login(name: &str, facts: &Facts) -> Error {
    let message = format!(
        "role {} cannot see `{name}`, and so cannot plan for it",
        facts.primary_role
    );
    Error::new(ErrorKind::Input, message).help("plan with a role that has MANAGE GRANTS")
}

fn cannot_plan_for(user: &str, reason: &str, named: Applier<'_>) -> Error {
    let setting = named.options.name_of(Control::ForLogin);
    Error::new(
        ErrorKind::Input,
        format!("cannot plan for {user}: {reason}"),
    )
    .help(format!("give {setting} the role that will apply"))
}

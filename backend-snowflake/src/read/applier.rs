//! `plan --for-login`: putting the login that will apply in the place of the one that reads.

use regrant_core::backend::{PrincipalId, State, did_you_mean};
use regrant_core::{Error, ErrorKind, Result};

use super::Survey;
use crate::authority::{Authority, Hierarchy};
use crate::names::Grantee;

/// The role called `name`, or else the user.
pub(super) fn find(name: &str, state: &State) -> Option<PrincipalId> {
    let role = Grantee::parse(name)
        .ok()
        .filter(|role| !matches!(role, Grantee::DatabaseRole { .. }));
    let mut candidates = role.into_iter().chain(Grantee::parse_user(name).ok());
    candidates.find_map(|it| {
        state
            .find_principal(&it.principal())
            .filter(|&id| state.principal(id).exists)
    })
}

/// `stated_role` is the policy's `role`, which every user logs in with.
pub(super) fn judge_for(
    name: &str,
    stated_role: Option<&str>,
    state: &mut State,
    survey: &mut Survey,
) -> Result<()> {
    let sees_all = Authority::new(state, survey).manages_grants();
    let Some(applier) = find(name, state) else {
        if !sees_all {
            let message = format!(
                "role {} cannot see `{name}`, and so cannot plan for it",
                survey.role
            );
            return Err(Error::new(ErrorKind::Input, message)
                .help("plan with a role that has MANAGE GRANTS"));
        }
        let known = state
            .principals()
            .filter(|(_, it)| it.exists)
            .map(|(_, it)| &*it.name);
        let help = did_you_mean(name, known)
            .unwrap_or("name the role that will apply, or `user:NAME`".to_owned());
        return Err(Error::new(
            ErrorKind::Input,
            format!("there is no role or user `{name}` to plan for"),
        )
        .help(help));
    };
    let is_user = state.principal(applier).is_user;
    let role = if is_user {
        role_of(applier, stated_role, state, survey)?
    } else {
        applier
    };
    let (who, role_name) = (state.name(applier), state.name(role).to_owned());
    let mut sentence = if is_user {
        format!("authority is judged for {who} in the role {role_name}, without secondary roles")
    } else {
        format!(
            "authority is judged for the role {who}, and not whether its user would be locked out"
        )
    };
    if !sees_all {
        sentence += &format!("; only what {} can see of it counts", survey.role);
    }
    survey.caveat_of_applier = Some(sentence);
    state.login = is_user.then_some(applier);
    survey.role = role_name;
    survey.secondary_roles.clear();
    Ok(())
}

/// The role in which `user` would apply.
fn role_of(
    user: PrincipalId,
    stated_role: Option<&str>,
    state: &State,
    survey: &Survey,
) -> Result<PrincipalId> {
    let who = state.name(user);
    let cannot = |why: String| {
        Error::new(ErrorKind::Input, format!("cannot plan for {who}: {why}"))
            .help("give --for-login the role that will apply")
    };
    if !state.principal(user).is("login") {
        return Err(cannot("that user is disabled".to_owned()));
    }
    let stated = stated_role
        .and_then(|role| Grantee::parse(role).ok())
        .map(|role| role.principal());
    let Some(name) = stated.as_ref().or(survey.default_roles.get(who)) else {
        return Err(cannot(
            "the target has no `role`, and no default role of that user can be seen".to_owned(),
        ));
    };
    let held = Hierarchy::new(state).beneath(state.everyone.into_iter().chain([user]));
    let role = state
        .find_principal(name)
        .filter(|role| held.contains(role));
    role.ok_or_else(|| {
        cannot(format!(
            "that user is not seen to hold {name}, which it would log in with"
        ))
    })
}

//! What has to be said before a local user is created or enabled, or gets a password.

use regrant_core::backend::{Script, SecretSource, some_of};
use regrant_core::{Environment, Error, ErrorKind, Options, Result};
use secrecy::{ExposeSecret, SecretString};

use super::analysis::Analysis;
use super::calls::Call;
use super::step::Edit;
use crate::MAX_EXAMPLES;
use crate::facts::Facts;
use crate::flavour::Flavour;
use crate::names::shell;

/// Adds the hazard `widens` for grants that return, and refuses an apply that lacks a password.
pub(super) fn report(
    analysis: &Analysis<'_>,
    calls: &[Call],
    options: &Options,
    script: &mut Script,
) {
    for step in calls.iter().flat_map(|call| &call.steps) {
        let user = &step.principal;
        if let Some(source) = step.password()
            // An apply plans again from a live read, so a snapshot's plan has no use for the file.
            && !(source.is_file() && analysis.facts.is_from_snapshot)
            && let Err(error) = password(&options.environment, source)
        {
            script.refuse_to_apply(error);
        }
        if matches!(step.edit, Edit::AddUser { password: None }) {
            script.warnings.push(format!(
                "{user} has no `password_env` or `password_file`, and cannot log in until `{}` \
                 gives them a way to register",
                shell::juju("change-user-password --reset", None, &[user])
            ));
        }
        if step.brings_user_back()
            && let Some(message) = returning_grants(analysis.facts, user)
        {
            script.hazard_about("widens", [user.clone()], message);
        }
    }
}

/// The password in a variable or a file.
pub(crate) fn password(environment: &Environment, source: &SecretSource) -> Result<SecretString> {
    let password = source.read(environment)?;
    if password.expose_secret().ends_with(['\n', '\r']) {
        let message =
            format!("{source} ends in a line break, which would become part of the password");
        return Err(Error::new(ErrorKind::Input, message).help("remove it, as `printf %s` does"));
    }
    Ok(password)
}

/// What a user may get beyond the plan's grants, if anything.
fn returning_grants(facts: &Facts, user: &str) -> Option<String> {
    if facts.is_disabled(user) {
        let hidden = match facts.flavour {
            Flavour::Juju4 => "every grant that they had, none of which",
            _ => "their level on the controller, which may be superuser and never",
        };
        return Some(format!(
            "enabling {user} brings back {hidden} shows while they are disabled"
        ));
    }
    // Removing a user can leave their grants behind. Juju 3 stops listing an offer's users there.
    let mut objects = Vec::new();
    for (name, object) in &facts.objects {
        if object.levels.contains_key(user) || object.is_truncated {
            objects.push(name);
        }
    }
    if objects.is_empty() {
        return None;
    }
    Some(format!(
        "if a user called {user} was removed before, the new one gets what that left on {}",
        some_of(objects, MAX_EXAMPLES)
    ))
}

//! What the policy wants of a server, with what only PostgreSQL adds to the shared rules.
//!
//! Nothing here talks to a server.

use regrant_core::Options;
use regrant_core::backend::{
    PrincipalId, Problem, Problems, Resolution, SecretSources, Snapshot, Spanned, State, Wanted,
    did_you_mean,
};

use crate::facts::Facts;
use crate::kinds::DATABASE;
use crate::names::quoted_if_needed;
use crate::role_settings::{hide_custom_settings, recognize_custom_settings};
use crate::section::Server;

/// Resolves the rules of `server` against `snapshot`. What they name and it lacks goes to
/// `problems`.
pub(crate) fn resolve(
    server: &Server,
    snapshot: &Snapshot<Facts>,
    options: &Options,
    problems: &Problems,
) -> Resolution {
    let facts = snapshot.facts();
    let mut baseline = snapshot.state().clone();
    let wanted = server.rules.resolve(&mut baseline, options, problems);
    check_databases(&baseline, &server.references.databases, problems);
    for (id, stated) in wanted.attributes() {
        if facts.inventory.is_some() {
            recognize_custom_settings(&mut baseline, id, stated);
        }
        hide_custom_settings(&mut baseline, id, stated);
    }
    let passwords = &server.references.passwords;
    mark_kept_passwords(&mut baseline, facts, &wanted, passwords, options);
    if facts.is_superuser {
        release_system_memberships(&mut baseline, facts, &wanted);
    }
    Resolution { baseline, wanted }
}

/// Reports each database under `settings_in` that the server lacks.
fn check_databases(state: &State, named: &[Spanned<String>], problems: &Problems) {
    for database in named {
        if state.find(None, DATABASE, &database.value).is_some() {
            continue;
        }
        let mut known = Vec::new();
        for &id in state.children(None) {
            if state.object(id).kind == DATABASE {
                known.push(quoted_if_needed(state.object(id).name()));
            }
        }
        let name = quoted_if_needed(&database.value);
        let help = did_you_mean(&name, known)
            .unwrap_or("create it first, or remove it from `settings_in`".to_owned());
        let message = format!("there is no database `{name}`");
        problems.error(Problem::new(database.span, message).help(help));
    }
}

/// Gives the stated attribute to each role whose password needs no change, so that the diff
/// finds none. A password that could not be compared is left alone, unless it is to be rotated.
fn mark_kept_passwords(
    state: &mut State,
    facts: &Facts,
    wanted: &Wanted,
    passwords: &SecretSources,
    options: &Options,
) {
    for (id, stated) in wanted.attributes() {
        let Some(source) = passwords.among(stated) else {
            continue;
        };
        let name = state.name(id);
        let is_rotated = options.rotate_passwords.iter().any(|role| role == name);
        if state.principal(id).exists && !is_rotated && !facts.password_differs(id, source) {
            state.principal_mut(id).set(source.key(), source.label());
        }
    }
}

/// Lets the diff end memberships that the server itself granted, which only a superuser can do.
///
/// That goes for one that the policy ends in so many words. It also goes for the ADMIN membership
/// that a role's creator gets, once the creator leaves or stops managing roles.
fn release_system_memberships(state: &mut State, facts: &Facts, wanted: &Wanted) {
    for membership in &mut state.memberships {
        if !membership.is_system_granted {
            continue;
        }
        let member = membership.member;
        let steps_down = membership.options.admin
            && (facts.leavers.contains_key(&member) || loses_createrole(wanted, member));
        if steps_down || wanted.ends_membership(membership.role, member) {
            membership.is_system_granted = false;
        }
    }
}

/// Whether the policy manages `role` and does not give it CREATEROLE.
fn loses_createrole(wanted: &Wanted, role: PrincipalId) -> bool {
    wanted.is_managed(role) && wanted.attribute(role, "createrole") != Some("true")
}

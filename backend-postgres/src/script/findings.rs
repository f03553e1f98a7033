//! The hazards, warnings and blind spots that are particular to PostgreSQL.

use regrant_core::backend::{Action, Cause, Difference, Script, count, some_of};

use super::Setup;
use super::reach::{Reach, Through};
use crate::attributes::{PASSWORD, SETTINGS, shuts_out};

const SHOWN: usize = 5;

pub(super) fn add(setup: &Setup<'_>, difference: &Difference<'_>, script: &mut Script) {
    superusers(difference, script);
    shut_out(setup, difference, script);
    let (facts, state, wanted) = (setup.facts, difference.before, difference.wanted);
    let sorted = |mut names: Vec<String>| {
        names.sort();
        (!names.is_empty()).then(|| some_of(names, SHOWN))
    };
    let secured = facts.row_secured.iter().filter(|&&id| wanted.is_in_scope(id)).map(|&id| state.describe_fully(id));
    script.blind_spots.extend(
        sorted(secured.collect()).map(|tables| format!("row-level security is not judged; it is on for {tables}")),
    );
    let open = facts.open_large_objects.iter().filter(|&&id| wanted.is_in_scope(id)).map(|&id| state.describe(id));
    script.blind_spots.extend(sorted(open.collect()).map(|databases| {
        format!("lo_compat_privileges is on in {databases}, so anyone there can read and write every large object")
    }));

    let stating = |key: &'static str| {
        wanted.attributes().filter(move |(id, attributes)| attributes.contains_key(key) && state.principal(*id).exists)
    };
    let unchecked = stating(PASSWORD).filter(|_| facts.verifiers.is_none()).map(|(id, _)| state.name(id).to_owned());
    script.blind_spots.extend(sorted(unchecked.collect()).map(|roles| {
        format!("this login cannot read passwords, so those of {roles} are not checked; --rotate-password sets one")
    }));
    let partly_read = stating(SETTINGS)
        .filter(|(id, _)| facts.has_other_settings.contains(id))
        .map(|(id, _)| state.name(id).to_owned());
    script.blind_spots.extend(sorted(partly_read.collect()).map(|roles| {
        format!("settings that are for one database only, or named like secrets, are left alone; {roles} has some")
    }));

    let mut connected: Vec<_> = facts
        .leavers
        .iter()
        .filter(|(_, leaver)| leaver.connections > 0)
        .map(|(&id, leaver)| (state.name(id), id, leaver))
        .collect();
    connected.sort_by_key(|(name, ..)| *name);
    for (name, _, leaver) in
        connected.into_iter().filter(|(_, id, _)| wanted.is_offboarded(*id) || !difference.after.principal(*id).exists)
    {
        let connections = count(leaver.connections.unsigned_abs() as usize, "open connection");
        script
            .warnings
            .push(format!("{name} has {connections}, which regrant does not end; pg_terminate_backend does"));
    }
}

/// Attributes that end a login as `login: false` would, and so count as taking something.
fn shut_out(setup: &Setup<'_>, difference: &Difference<'_>, script: &mut Script) {
    for change in difference.changes.iter().filter(|change| difference.after.principal(change.principal).is("login")) {
        let Action::Alter { key, from, to: Some(to), .. } = &change.action else { continue };
        let role = difference.after.principal(change.principal);
        let shuts = |value: &str| shuts_out(role, key, value, setup.options.now);
        if let Some(loss) = shuts(to).filter(|_| from.as_deref().and_then(shuts).is_none()) {
            script.warnings.push(format!("{} will {loss}", role.name));
            script.further_losses += 1;
        }
    }
}

fn superusers(&Difference { after, changes, .. }: &Difference<'_>, script: &mut Script) {
    let has_superusers_as_roles = after.memberships.iter().any(|row| after.principal(row.role).is("superuser"));
    let mut reach = Reach::default();
    for change in changes {
        let name = after.name(change.principal);
        let message = match &change.action {
            Action::Create(_) if after.principal(change.principal).is("superuser") => {
                format!("{name} is created as a superuser")
            }
            Action::Alter { key, .. } if &**key == "superuser" && !change.narrows() => {
                format!("{name} becomes a superuser")
            }
            // A superuser passes every check, so nothing shows what it will miss.
            Action::Alter { key, .. } if &**key == "superuser" && !matches!(change.cause, Cause::Offboarded(_)) => {
                format!("{name} stops being a superuser, and keeps only what it is granted")
            }
            Action::Join { role, options, .. } if has_superusers_as_roles && (options.set || options.admin) => {
                let roles = reach.roles(after, *role, Through::Set, None);
                let Some(&superuser) = roles.iter().find(|&&role| after.principal(role).is("superuser")) else {
                    continue;
                };
                format!("{name} can become the superuser {} with SET ROLE", after.name(superuser))
            }
            _ => continue,
        };
        script.hazard("superuser", message);
    }
}

//! The hazard `superuser`: a role gains a way to all data, whatever it is granted.

use regrant_core::backend::{Action, Cause, Difference, Principal, Script};

use super::Setup;
use super::reach::{Reach, Through};

/// Their members read the server's files, where the tables are, or run programs as the server.
const SERVER_FILE_ROLES: [&str; 3] = [
    "pg_read_server_files",
    "pg_write_server_files",
    "pg_execute_server_program",
];

/// What an attribute lets a role do, if it opens all data.
fn power(attribute: &str, major: u32) -> Option<&'static str> {
    match attribute {
        "replication" => Some("REPLICATION, with which it can copy all data"),
        "createrole" if major < 16 => {
            Some("CREATEROLE, with which it can join any role but a superuser")
        }
        _ => None,
    }
}

fn first_power(role: &Principal, major: u32) -> Option<&'static str> {
    role.attributes
        .keys()
        .filter(|key| role.is(key))
        .find_map(|key| power(key, major))
}

pub(super) fn add(
    setup: &Setup<'_>,
    &Difference {
        before,
        after,
        changes,
        ..
    }: &Difference<'_>,
    script: &mut Script,
) {
    let major = setup.facts.major;
    let mut reach = Reach::default();
    for change in changes {
        let (role, name) = (
            after.principal(change.principal),
            after.name(change.principal),
        );
        let message = match &change.action {
            Action::Create(_) if role.is("superuser") => {
                format!("{name} is created as a superuser")
            }
            Action::Alter { key, .. } if &**key == "superuser" && !change.narrows() => {
                format!("{name} becomes a superuser")
            }
            // A superuser passes every check, so nothing shows what it will miss.
            Action::Alter { key, .. }
                if &**key == "superuser" && !matches!(change.cause, Cause::Offboarded(_)) =>
            {
                format!("{name} stops being a superuser, and keeps only what it is granted")
            }
            Action::Alter { key, .. } if &**key == "login" && !change.narrows() => {
                let mut roles = reach
                    .roles(after, change.principal, Through::Set, None)
                    .iter()
                    .copied();
                let is_powerful =
                    |role: &Principal| role.is("superuser") || first_power(role, major).is_some();
                let Some(way) = roles.find(|&id| is_powerful(after.principal(id))) else {
                    continue;
                };
                let power = first_power(after.principal(way), major).unwrap_or("SUPERUSER");
                format!("{name} gets LOGIN, and so can use {power}")
            }
            Action::Create(_) => {
                let Some(power) = first_power(role, major) else {
                    continue;
                };
                format!("{name} is created with {power}")
            }
            Action::Alter { key, .. }
                if role.is(key) && !before.principal(change.principal).is("superuser") =>
            {
                let Some(power) = power(key, major) else {
                    continue;
                };
                format!("{name} gets {power}")
            }
            Action::Join {
                role: joined,
                options,
                ..
            } if change.cause != Cause::Repair => {
                // Whoever may administer a role can give themselves the other options.
                let (switches, inherits) = (
                    options.set || options.admin,
                    options.inherit || options.admin,
                );
                let mut ways = Vec::new();
                for &id in reach
                    .roles(after, *joined, Through::Set, None)
                    .iter()
                    .filter(|_| switches)
                {
                    let (outer, outer_name) = (after.principal(id), after.name(id));
                    if outer.is("superuser") {
                        ways.push((
                            id,
                            format!("{name} can become the superuser {outer_name} with SET ROLE"),
                        ));
                    } else if let Some(power) = first_power(outer, major) {
                        ways.push((
                            id,
                            format!("{name} can become {outer_name}, which has {power}"),
                        ));
                    }
                }
                for &id in reach
                    .roles(after, *joined, Through::Any, None)
                    .iter()
                    .filter(|_| switches || inherits)
                {
                    if SERVER_FILE_ROLES.contains(&after.name(id)) {
                        ways.push((
                            id,
                            format!(
                                "{name} gets {}, which reaches the server's own files",
                                after.name(id)
                            ),
                        ));
                    }
                }
                if let Some((way, message)) = ways.into_iter().next() {
                    script.hazard_about(
                        "superuser",
                        [name, after.name(way)].map(str::to_owned),
                        message,
                    );
                }
                continue;
            }
            _ => continue,
        };
        script.hazard("superuser", message);
    }
}

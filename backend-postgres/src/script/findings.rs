//! The warnings, blind spots and doubts that are particular to PostgreSQL.

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::backend::{Action, Difference, Script, some_of};

use super::reach::Reach;
use super::{Setup, sessions};
use crate::attributes::{PASSWORD, SETTINGS, shuts_out};
use crate::facts::{DefaultSequence, Replica, catalogs};

const SHOWN: usize = 5;

pub(super) fn add(setup: &Setup<'_>, difference: &Difference<'_>, script: &mut Script) {
    shut_out(setup, difference, script);
    sessions::add_findings(setup, difference, script);
    unusable_inserts(setup, difference, script);
    unverified_leavers(setup, difference, script);
    doubts(setup, script);
    let (facts, state, wanted) = (setup.facts, difference.before, difference.wanted);
    let sorted = |mut names: Vec<String>| {
        names.sort();
        (!names.is_empty()).then(|| some_of(names, SHOWN))
    };
    let secured = facts
        .row_secured
        .iter()
        .filter(|&&id| wanted.is_in_scope(id))
        .map(|&id| state.describe_fully(id));
    script.blind_spots.extend(
        sorted(secured.collect())
            .map(|tables| format!("row-level security is not judged; it is on for {tables}")),
    );
    let open = facts
        .open_large_objects
        .iter()
        .filter(|&&id| wanted.is_in_scope(id))
        .map(|&id| state.describe(id));
    script.blind_spots.extend(sorted(open.collect()).map(|databases| {
        format!("lo_compat_privileges is on in {databases}, so anyone there can read and write every large object")
    }));

    let stating = |key: &'static str| {
        wanted.attributes().filter(move |(id, attributes)| {
            attributes.contains_key(key) && state.principal(*id).exists
        })
    };
    let unchecked = stating(PASSWORD)
        .filter(|_| !facts.compares_passwords)
        .map(|(id, _)| state.name(id).to_owned());
    script.blind_spots.extend(sorted(unchecked.collect()).map(|roles| {
        format!("this login cannot read passwords, so those of {roles} are not checked; --rotate-password sets one")
    }));
    let is_unset = |variable: &String| setup.options.environment.get(variable).is_none();
    let uncompared = stating(PASSWORD).filter(|(_, stated)| {
        facts.compares_passwords && stated.get(PASSWORD).is_some_and(is_unset)
    });
    script.blind_spots.extend(
        sorted(
            uncompared
                .map(|(id, _)| state.name(id).to_owned())
                .collect(),
        )
        .map(|roles| {
            format!("the passwords of {roles} are not checked, since their variables are not set")
        }),
    );
    let partly_read = stating(SETTINGS)
        .filter(|(id, _)| facts.has_other_settings.contains(id))
        .map(|(id, _)| state.name(id).to_owned());
    script.blind_spots.extend(sorted(partly_read.collect()).map(|roles| {
        format!("settings that are for one database only, or named like secrets, are left alone; {roles} has some")
    }));
}

fn doubts(setup: &Setup<'_>, script: &mut Script) {
    let lag = match setup.facts.replica {
        Some(Replica::Paused) => Some("whose replay is paused"),
        Some(Replica::Behind) => Some("that is behind"),
        Some(Replica::NotStreaming) => Some("that receives nothing from its primary"),
        Some(Replica::Unknown) => {
            script
                .blind_spots
                .push("this replica does not say how far behind it is".to_owned());
            None
        }
        Some(Replica::Current) | None => None,
    };
    script.doubts.extend(lag.map(|lag| {
        format!("this is a replica {lag}, so the primary may have other access by now")
    }));
    if setup.facts.is_closed(catalogs::MEMBERSHIPS, None) {
        script.doubts.push(
            "no membership is judged, since this login may not read pg_auth_members".to_owned(),
        );
    }
}

/// The server says in which databases a leaver has something, even if the login cannot look there.
fn unverified_leavers(
    setup: &Setup<'_>,
    &Difference { before, wanted, .. }: &Difference<'_>,
    script: &mut Script,
) {
    let mut unverified: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for (&id, leaver) in setup
        .facts
        .leavers
        .iter()
        .filter(|(id, _)| wanted.is_offboarded(**id))
    {
        for hidden in &before.hidden {
            if hidden
                .container
                .is_some_and(|database| leaver.databases.contains(&database))
            {
                unverified
                    .entry(&hidden.blind_spot)
                    .or_default()
                    .insert(before.name(id));
            }
        }
        if setup.facts.is_closed(catalogs::DEPENDENTS, None) {
            unverified
                .entry("this login may not read pg_shdepend")
                .or_default()
                .insert(before.name(id));
        }
    }
    for (blind_spot, names) in unverified {
        script.incomplete.push(format!(
            "the offboarding of {} cannot be verified: {blind_spot}",
            some_of(names, SHOWN)
        ));
    }
}

/// A serial column's default calls `nextval`, which INSERT on the table does not allow.
fn unusable_inserts(
    setup: &Setup<'_>,
    &Difference { after, wanted, .. }: &Difference<'_>,
    script: &mut Script,
) {
    let mut reach = Reach::default();
    let mut lacking: BTreeMap<&str, BTreeSet<String>> = BTreeMap::new();
    for &DefaultSequence { table, sequence } in &setup.facts.default_sequences {
        for part in after.columns(table).chain([table]) {
            for role in wanted.grantees(part, after.kind(part).set(&["insert"])) {
                if !["usage", "update"]
                    .iter()
                    .any(|privilege| reach.has(after, role, sequence, privilege))
                {
                    lacking
                        .entry(after.name(role))
                        .or_default()
                        .insert(after.describe_fully(sequence));
                }
            }
        }
    }
    for (role, sequences) in lacking {
        let sequences = some_of(sequences, SHOWN);
        script.warnings.push(format!(
            "{role} lacks usage on {sequences}, so an INSERT that leaves its column out fails"
        ));
    }
}

/// Attributes that end a login as `login: false` would, and so count as taking something.
fn shut_out(setup: &Setup<'_>, difference: &Difference<'_>, script: &mut Script) {
    for change in difference
        .changes
        .iter()
        .filter(|change| difference.after.principal(change.principal).is("login"))
    {
        let Action::Alter {
            key,
            from,
            to: Some(to),
            ..
        } = &change.action
        else {
            continue;
        };
        let role = difference.after.principal(change.principal);
        let shuts = |value: &str| shuts_out(role, key, value, setup.options.now);
        if let Some(loss) = shuts(to).filter(|_| from.as_deref().and_then(shuts).is_none()) {
            script.warnings.push(format!("{} will {loss}", role.name));
            script.further_losses += 1;
        }
    }
}

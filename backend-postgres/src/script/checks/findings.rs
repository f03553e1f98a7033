//! The warnings, blind spots and doubts that are particular to PostgreSQL.

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::Control;
use regrant_core::backend::{Action, Attributes, Difference, Place, PrincipalId, Script, some_of};

use super::NAMES_SHOWN;
use crate::attributes::shuts_out;
use crate::facts::{DefaultSequence, Facts, Replica, catalogs};
use crate::kinds::DATABASE;
use crate::role_settings::{SettingKey, is_setting};
use crate::script::Input;
use crate::script::access::AccessCache;

/// Warns of attributes that end a login as `login: false` would, such as a connection limit of
/// zero. Each counts as taking access away.
pub(super) fn warn_of_ended_logins(input: &Input<'_>, script: &mut Script) {
    let now = input.options.now;
    for change in input.difference.changes {
        let Action::Alter {
            key,
            from,
            to: Some(to),
            ..
        } = &change.action
        else {
            continue;
        };
        let role = input.difference.after.principal(change.principal);
        let was_shut_out = match from {
            Some(from) => shuts_out(role, key, from, now).is_some(),
            None => false,
        };
        if role.is("login")
            && !was_shut_out
            && let Some(loss) = shuts_out(role, key, to, now)
        {
            script.warnings.push(format!("{} will {loss}", role.name));
            script.further_losses += 1;
        }
    }
}

/// A serial column's default calls `nextval`, which INSERT on the table does not allow.
pub(super) fn warn_of_unusable_inserts(input: &Input<'_>, script: &mut Script) {
    let Difference { after, wanted, .. } = *input.difference;
    let mut access = AccessCache::default();
    let mut sequences_by_role: BTreeMap<&str, BTreeSet<String>> = BTreeMap::new();
    for &DefaultSequence { table, sequence } in &input.facts.default_sequences {
        for object in after.columns(table).chain([table]) {
            let insert = after.kind(object).set(&["insert"]);
            for role in wanted.grantees(object, insert) {
                let can_call_nextval = access.has_privilege(after, role, sequence, "usage")
                    || access.has_privilege(after, role, sequence, "update");
                if !can_call_nextval {
                    let sequences = sequences_by_role.entry(after.name(role)).or_default();
                    sequences.insert(after.describe_fully(sequence));
                }
            }
        }
    }
    for (role, sequences) in sequences_by_role {
        script.warnings.push(format!(
            "{role} lacks usage on {}, so an INSERT that leaves its column out fails",
            some_of(sequences, NAMES_SHOWN)
        ));
    }
}

/// Makes the plan incomplete if a leaver may have something where the login cannot look. The server
/// says in which databases a role has something, even to a login that cannot connect to them.
pub(super) fn add_unverified_leavers(input: &Input<'_>, script: &mut Script) {
    let Difference { before, wanted, .. } = *input.difference;
    let mut leavers_by_blind_spot: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for (&id, leaver) in &input.facts.leavers {
        if !wanted.is_offboarded(id) {
            continue;
        }
        let name = before.name(id);
        for hidden in &before.hidden {
            if let Some(database) = hidden.container
                && leaver.databases.contains(&database)
            {
                leavers_by_blind_spot
                    .entry(&hidden.blind_spot)
                    .or_default()
                    .insert(name);
            }
        }
        if input.facts.is_closed(catalogs::DEPENDENTS, None) {
            let blind_spot = "this login may not read pg_shdepend";
            leavers_by_blind_spot
                .entry(blind_spot)
                .or_default()
                .insert(name);
        }
    }
    for (blind_spot, leavers) in leavers_by_blind_spot {
        script.incomplete.push(format!(
            "the offboarding of {} cannot be verified: {blind_spot}",
            some_of(leavers, NAMES_SHOWN)
        ));
    }
}

/// Adds the reasons why even an empty plan would not show that the server is in sync.
pub(super) fn add_doubts(facts: &Facts, script: &mut Script) {
    let lag = match facts.replica {
        Some(Replica::Paused) => Some("whose replay is paused"),
        Some(Replica::Behind) => Some("that is behind"),
        Some(Replica::NotStreaming) => Some("that receives nothing from its primary"),
        Some(Replica::Unknown) => {
            let blind_spot = "this replica does not say how far behind it is";
            script.blind_spots.push(blind_spot.to_owned());
            None
        }
        Some(Replica::Current) | None => None,
    };
    if let Some(lag) = lag {
        script.doubts.push(format!(
            "this is a replica {lag}, so the primary may have other access by now"
        ));
    }
    if facts.is_closed(catalogs::MEMBERSHIPS, None) {
        let doubt = "no membership is judged, since this login may not read pg_auth_members";
        script.doubts.push(doubt.to_owned());
    }
}

/// Names the objects in scope on which something other than privileges decides about access.
pub(super) fn add_object_blind_spots(input: &Input<'_>, script: &mut Script) {
    let Difference { before, wanted, .. } = *input.difference;
    let mut tables = Vec::new();
    for &table in &input.facts.row_secured {
        if wanted.is_in_scope(table) {
            tables.push(before.describe_fully(table));
        }
    }
    if let Some(tables) = sorted_list(tables) {
        script.blind_spots.push(format!(
            "row-level security is not judged; it is on for {tables}"
        ));
    }

    let mut databases = Vec::new();
    for &database in &input.facts.open_large_objects {
        if wanted.is_in_scope(database) {
            databases.push(before.describe(database));
        }
    }
    if let Some(databases) = sorted_list(databases) {
        script.blind_spots.push(format!(
            "lo_compat_privileges is on in {databases}, so anyone there can read and write every \
             large object"
        ));
    }
}

/// Names the roles whose stated password or settings could not be compared in full.
pub(super) fn add_role_blind_spots(input: &Input<'_>, script: &mut Script) {
    let Difference { before, wanted, .. } = *input.difference;
    let mut unreadable_password = Vec::new();
    let mut missing_password = Vec::new();
    let mut unread_settings = Vec::new();
    for (id, stated) in wanted.attributes() {
        if !before.principal(id).exists {
            continue;
        }
        if let Some(source) = input.passwords.among(stated) {
            if !input.facts.compares_passwords {
                unreadable_password.push(before.name(id).to_owned());
            } else if input.facts.missing_passwords.contains(&source.label()) {
                missing_password.push(before.name(id).to_owned());
            }
        }
        if has_unjudged_settings(input, id, stated) {
            unread_settings.push(before.name(id).to_owned());
        }
    }
    if let Some(roles) = sorted_list(unreadable_password) {
        let cause = match input.facts.inventory {
            Some(_) => "a snapshot holds no passwords",
            None => "this login cannot read passwords",
        };
        script.blind_spots.push(format!(
            "{cause}, so those of {roles} are not checked; {} sets one",
            input.options.name_of(Control::RotatePassword)
        ));
    }
    if let Some(roles) = sorted_list(missing_password) {
        script.blind_spots.push(format!(
            "the passwords of {roles} are not checked, since their variables or files are missing"
        ));
    }
    if let Some(roles) = sorted_list(unread_settings) {
        script.blind_spots.push(format!(
            "settings that are named like secrets, or for a database that is not under \
             `settings_in`, are left alone; {roles} has some"
        ));
    }
}

/// Whether the policy states settings of `role`, and so may seem to have them all, and does not.
fn has_unjudged_settings(input: &Input<'_>, role: PrincipalId, stated: &Attributes) -> bool {
    if !stated.keys().any(|key| is_setting(key)) {
        return false;
    }
    let held = &input.difference.before.principal(role).attributes;
    let mut settings = held.keys().filter_map(|key| SettingKey::parse(key));
    input.facts.has_other_settings.contains(&role)
        || settings
            .any(|setting| setting.database.is_some() && !stated.contains_key(&*setting.list()))
}

/// The first few names in words, or `None` if there are none.
fn sorted_list(mut names: Vec<String>) -> Option<String> {
    if names.is_empty() {
        return None;
    }
    names.sort();
    Some(some_of(names, NAMES_SHOWN))
}

/// A view or a routine that cannot be read may lead to whatever a `forbid` rule is about.
pub(super) fn add_unverified_forbids(input: &Input<'_>, script: &mut Script) {
    if input.facts.closed_catalogs.is_empty() {
        return;
    }
    let Difference { after, wanted, .. } = *input.difference;
    let mut databases = BTreeSet::new();
    for id in wanted.forbidden_objects(after) {
        if after.kind(id).place != Place::In(DATABASE) {
            databases.extend(after.database_of(id));
        }
    }
    for database in databases {
        for &catalog in catalogs::OF_DEPENDENCIES {
            if input.facts.is_closed(catalog, Some(database)) {
                script.incomplete.push(format!(
                    "a `forbid` rule cannot be verified: this login may not read {} in {}, so a \
                     view or a routine may break it unseen",
                    catalog.name,
                    after.describe(database)
                ));
            }
        }
    }
}

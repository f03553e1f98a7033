//! Changes that cannot be made safely, since the login could not read what they rest on or no
//! statement can spell a name.

use std::collections::BTreeSet;

use regrant_core::backend::{Action, Cause, Change, ObjectId, Place, Script, State};
use regrant_core::{Error, ErrorKind};

use crate::facts::catalogs::{self, Catalog};
use crate::kinds::{RELATIONS, SCHEMA};
use crate::role_settings::is_setting;
use crate::script::Input;

/// A name that a change's statements have.
struct UsedName<'a> {
    name: &'a str,
    /// The object that it is needed for. `None` if the whole change needs it.
    object: Option<ObjectId>,
}

/// Gives up each such change if it may be given up, and refuses the plan for the others.
pub(super) fn check(input: &Input<'_>, script: &mut Script) {
    let state = input.difference.before;
    let mut closed_catalogs = BTreeSet::new();
    let mut invalid_names = BTreeSet::new();
    for (index, change) in input.difference.changes.iter().enumerate() {
        let role = state.name(change.principal);
        for catalog in closed_catalogs_needed(input, change) {
            if input.may_give_up(change) {
                let cause = format!(
                    "not all is taken from {role}: this login may not read {}",
                    catalog.name
                );
                script.give_up(index, None, cause);
            } else {
                closed_catalogs.insert(catalog.name);
            }
        }
        for UsedName { name, object } in invalid_names_used(input, change) {
            if input.may_give_up(change) {
                let cause = format!("not all is taken from {role}: no statement can name {name}");
                script.give_up(index, object, cause);
            } else {
                invalid_names.insert(name);
            }
        }
    }
    for catalog in closed_catalogs {
        script.refuse_to_apply(closed_catalog_error(catalog));
    }
    for name in invalid_names {
        script.refuse(
            format!(
                "the plan would have to name {name}, which is not valid in the database's encoding"
            ),
            "rename it in ASCII, from a session in the encoding that it was made in; or leave it \
             out with a pattern in `except` or `scope.except_roles`",
        );
    }
}

fn closed_catalog_error(catalog: &str) -> Error {
    let cause = format!(
        "the plan has changes that cannot be checked, since this login may not read {catalog}"
    );
    let help = format!(
        "apply as a login that may, or have a superuser run: GRANT SELECT ON {catalog} TO the login"
    );
    Error::new(ErrorKind::Refused, cause).help(help)
}

/// The catalogs that the change needs and that the login may not read.
fn closed_catalogs_needed(input: &Input<'_>, change: &Change) -> Vec<Catalog> {
    let facts = input.facts;
    let state = input.difference.before;
    if facts.closed_catalogs.is_empty() {
        return Vec::new();
    }
    let database = change.objects.first().and_then(|&id| state.database_of(id));
    let mut needed = catalogs_needed(state, change);
    needed.retain(|&catalog| facts.is_closed(catalog, None) || facts.is_closed(catalog, database));
    needed
}

/// The catalogs without which the change may be wrong, or cannot be read back.
fn catalogs_needed(state: &State, change: &Change) -> Vec<Catalog> {
    match &change.action {
        Action::Create(attributes) => attributes
            .keys()
            .filter_map(|key| catalog_of_attribute(key))
            .collect(),
        Action::Alter { key, .. } => Vec::from_iter(catalog_of_attribute(key)),
        Action::Join { .. } | Action::Leave { .. } => vec![catalogs::MEMBERSHIPS],
        Action::Drop { .. } => vec![catalogs::DEPENDENTS],
        Action::EndSessions => vec![catalogs::ACTIVITY],
        _ => catalogs_for_objects(state, change),
    }
}

/// The catalog that stores an attribute, if that is not `pg_authid`.
fn catalog_of_attribute(key: &str) -> Option<Catalog> {
    if key == "comment" {
        Some(catalogs::COMMENTS)
    } else if is_setting(key) {
        Some(catalogs::ROLE_SETTINGS)
    } else {
        None
    }
}

/// For a grant, a revoke or a change of owner. Without these catalogs the plan cannot tell an
/// extension's object or a partition from any other, and may have included it by mistake.
fn catalogs_for_objects(state: &State, change: &Change) -> Vec<Catalog> {
    let Some(&first) = change.objects.first() else {
        return Vec::new();
    };
    if state.object(first).is_future() {
        return vec![catalogs::DEFAULTS];
    }
    // A leaver loses everything, also on partitions, columns and the objects of extensions.
    if matches!(change.cause, Cause::Offboarded(_)) || state.kind(first).place != Place::In(SCHEMA)
    {
        return Vec::new();
    }
    let mut needed = vec![catalogs::EXTENSIONS];
    if RELATIONS.contains(&state.object(first).kind) {
        needed.push(catalogs::PARTITIONS);
        // A revoke on a table also clears its columns.
        if matches!(change.action, Action::Revoke { .. }) {
            needed.push(catalogs::COLUMNS);
        }
    }
    needed
}

fn invalid_names_used<'a>(input: &Input<'a>, change: &Change) -> Vec<UsedName<'a>> {
    let invalid = &input.facts.invalid_names;
    if invalid.is_empty() {
        return Vec::new();
    }
    let mut used = names_used(input.difference.before, change);
    used.retain(|used| invalid.contains(used.name));
    used
}

/// The names of the change's roles, of its objects, and of what contains those.
fn names_used<'a>(state: &'a State, change: &Change) -> Vec<UsedName<'a>> {
    let mut roles = match change.action {
        Action::Leave {
            role,
            grantor: Some(grantor),
            ..
        } => vec![role, grantor],
        Action::Join { role, .. } | Action::Leave { role, .. } => vec![role],
        Action::Revoke {
            grantor: Some(grantor),
            ..
        } => vec![grantor],
        _ => Vec::new(),
    };
    roles.push(change.principal);
    let mut used = Vec::new();
    for role in roles {
        used.push(UsedName {
            name: state.name(role),
            object: None,
        });
    }
    for &object in &change.objects {
        for part in state.self_and_containers(object) {
            used.push(UsedName {
                name: state.object(part).name(),
                object: Some(object),
            });
        }
    }
    used
}

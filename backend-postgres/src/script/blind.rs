//! Changes that cannot be made safely, since the login could not read what they rest on or cannot spell a name.

use std::collections::BTreeSet;

use regrant_core::backend::{Action, Cause, Change, Difference, ObjectId, Place, Script, State};
use regrant_core::{Error, ErrorKind};

use super::Setup;
use super::lacks::may_be_given_up;
use crate::attributes::SETTINGS;
use crate::facts::catalogs::{self, Catalog};
use crate::kinds::RELATIONS;

pub(super) fn check(setup: &Setup<'_>, difference: &Difference<'_>, script: &mut Script) {
    let (facts, state) = (setup.facts, difference.before);
    let (mut closed, mut invalid) = (BTreeSet::new(), BTreeSet::new());
    for (at, change) in difference.changes.iter().enumerate() {
        let may_give_up = may_be_given_up(setup, difference, change);
        let name = state.name(change.principal);
        if !facts.closed_catalogs.is_empty() {
            let database = change.objects.first().and_then(|&id| state.database_of(id));
            let mut needed = catalogs_needed(state, change);
            needed.retain(|&catalog| {
                facts.is_closed(catalog, None) || facts.is_closed(catalog, database)
            });
            for Catalog { name: catalog, .. } in needed {
                if may_give_up {
                    script.give_up(
                        at,
                        None,
                        format!("not all is taken from {name}: this login may not read {catalog}"),
                    );
                } else {
                    closed.insert(catalog);
                }
            }
        }
        if facts.invalid_names.is_empty() {
            continue;
        }
        for (object, spelled) in names(state, change)
            .into_iter()
            .filter(|(_, name)| facts.invalid_names.contains(*name))
        {
            if may_give_up {
                script.give_up(
                    at,
                    object,
                    format!("not all is taken from {name}: no statement can name {spelled}"),
                );
            } else {
                invalid.insert(spelled);
            }
        }
    }
    for catalog in closed {
        let cause = format!(
            "the plan has changes that cannot be checked, since this login may not read {catalog}"
        );
        let help = format!(
            "apply as a login that may, or have a superuser run: GRANT SELECT ON {catalog} TO the login"
        );
        script.refuse_to_apply(Error::new(ErrorKind::Refused, cause).help(help));
    }
    for name in invalid {
        script.refuse(
            format!("the plan would have to name {name}, which is not valid in the database's encoding"),
            "rename it in ASCII, from a session in the encoding that it was made in; or leave it out with a pattern in \
             `except` or `scope.except_roles`",
        );
    }
}

/// The catalogs without which the change may be wrong, or cannot be read back.
fn catalogs_needed(state: &State, change: &Change) -> Vec<Catalog> {
    let of_attribute = |key: &str| match key {
        "comment" => Some(catalogs::COMMENTS),
        _ => key.starts_with(SETTINGS).then_some(catalogs::ROLE_SETTINGS),
    };
    let object = change
        .objects
        .first()
        .map(|&id| (state.object(id), state.kind(id).place));
    match (&change.action, object) {
        (Action::Create(attributes), _) => attributes
            .keys()
            .filter_map(|key| of_attribute(key))
            .collect(),
        (Action::Alter { key, .. }, _) => Vec::from_iter(of_attribute(key)),
        (Action::Join { .. } | Action::Leave { .. }, _) => vec![catalogs::MEMBERSHIPS],
        (Action::Drop { .. }, _) => vec![catalogs::DEPENDENTS],
        (Action::EndSessions, _) => vec![catalogs::ACTIVITY],
        (_, Some((object, _))) if object.is_future() => vec![catalogs::DEFAULTS],
        _ if matches!(change.cause, Cause::Offboarded(_)) => Vec::new(),
        // A table's revoke also clears its columns.
        (Action::Revoke { .. }, Some((object, _))) if RELATIONS.contains(&object.kind) => {
            vec![
                catalogs::EXTENSIONS,
                catalogs::PARTITIONS,
                catalogs::COLUMNS,
            ]
        }
        (_, Some((object, _))) if RELATIONS.contains(&object.kind) => {
            vec![catalogs::EXTENSIONS, catalogs::PARTITIONS]
        }
        (_, Some((_, Place::Schema))) => vec![catalogs::EXTENSIONS],
        _ => Vec::new(),
    }
}

/// The names that the change's statements have, each with the object that it is needed for, if just for one.
fn names<'a>(state: &'a State, change: &Change) -> Vec<(Option<ObjectId>, &'a str)> {
    let others = match change.action {
        Action::Join { role, .. } => vec![role],
        Action::Leave { role, grantor, .. } => [role].into_iter().chain(grantor).collect(),
        Action::Revoke { grantor, .. } => Vec::from_iter(grantor),
        _ => Vec::new(),
    };
    let mut names: Vec<_> = others
        .into_iter()
        .chain([change.principal])
        .map(|id| (None, state.name(id)))
        .collect();
    for &id in &change.objects {
        names.extend(
            state
                .lineage(id)
                .map(|outer| (Some(id), state.object(outer).name())),
        );
    }
    names
}

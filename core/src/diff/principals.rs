//! The diff of principals and their attributes.
//!
//! An attribute that the policy does not state is left alone, unless the vocabulary has a default
//! for it. A stated key that ends in a dot, such as `settings.`, says that its family is complete,
//! so the others that start with it are unset.

use rustc_hash::FxHashMap;

use crate::model::{Action, Attributes, Cause, Change, Origin, Principal, PrincipalId, State};
use crate::wanted::{Management, Wanted};

pub(super) fn diff(state: &State, wanted: &Wanted) -> Vec<Change> {
    let mut changes = Vec::new();
    let nothing = Attributes::new();
    let mut leavers = FxHashMap::default();
    for leaver in &wanted.leavers {
        leavers.entry(leaver.value).or_insert(leaver.span);
    }
    for dropout in wanted.dropouts() {
        // The line that offboards someone says more than `logins` does.
        if !leavers.contains_key(&dropout.value) {
            let cause = Cause::Offboarded(dropout.span);
            changes.extend(switch_off(state, dropout.value, &["login"], cause));
        }
    }
    for (id, principal) in state.principals() {
        let stated = wanted.attributes.get(&id).unwrap_or(&nothing);
        match wanted.management(id) {
            Management::Managed(span) if !principal.exists => {
                let action = Action::Create(beyond_defaults(state, stated));
                changes.push(Change::of_principal(id, action, Cause::Rule(span)));
            }
            _ if !principal.exists => {}
            Management::Managed(span) => {
                let attributes = with_defaults(state, principal, stated);
                changes.extend(alterations(state, id, &attributes, Cause::Rule(span)));
            }
            Management::Offboarded(span) => {
                let mut powers = vec!["login"];
                for (power, _) in state.vocabulary.default_attributes {
                    powers.push(power);
                }
                changes.extend(switch_off(state, id, &powers, Cause::Offboarded(span)));
            }
            Management::Absent { span, reassign_to } => {
                // A leaver's connections would outlast the role. So the login is closed first, and
                // they are ended.
                if let Some(&left) = leavers.get(&id) {
                    changes.extend(switch_off(state, id, &["login"], Cause::Offboarded(left)));
                }
                changes.push(Change::of_principal(
                    id,
                    Action::Drop { reassign_to },
                    Cause::Absent(span),
                ));
            }
            Management::External => {
                if let Some(&span) = wanted.declared_users.get(&id) {
                    changes.extend(alterations(state, id, stated, Cause::Rule(span)));
                }
            }
            Management::Unmanaged | Management::OtherTeams => {}
        }
    }
    changes
}

/// What a new role has to be created with.
fn beyond_defaults(state: &State, stated: &Attributes) -> Attributes {
    let defaults = state.vocabulary.default_attributes;
    let mut attributes = stated.clone();
    attributes.retain(|key, value| !is_family(key) && !defaults.contains(&(key, value)));
    attributes
}

/// The system's own roles keep the powers that the policy does not speak of.
fn with_defaults(state: &State, principal: &Principal, stated: &Attributes) -> Attributes {
    let mut attributes = stated.clone();
    if principal.origin == Origin::Ordinary {
        for &(key, value) in state.vocabulary.default_attributes {
            attributes.entry(key.into()).or_insert(value.to_owned());
        }
    }
    attributes
}

fn switch_off(state: &State, id: PrincipalId, keys: &[&str], cause: Cause) -> Vec<Change> {
    let mut off = Attributes::new();
    for &key in keys {
        if state.principal(id).is(key) {
            off.insert(key.into(), "false".to_owned());
        }
    }
    alterations(state, id, &off, cause)
}

fn alterations(state: &State, id: PrincipalId, wanted: &Attributes, cause: Cause) -> Vec<Change> {
    let held = &state.principal(id).attributes;
    let mut differing = Vec::new();
    for (key, value) in wanted {
        if !is_family(key) && held.get(key) != Some(value) {
            differing.push(key);
        }
    }
    for key in held.keys() {
        let mut families = key.match_indices('.').map(|(dot, _)| &key[..=dot]);
        if !wanted.contains_key(key) && families.any(|family| wanted.contains_key(family)) {
            differing.push(key);
        }
    }

    let mut changes = Vec::new();
    for key in differing {
        let action = Action::Alter {
            key: key.clone(),
            from: held.get(key).cloned(),
            to: wanted.get(key).cloned(),
        };
        changes.push(Change::of_principal(id, action, cause));
    }
    changes
}

fn is_family(key: &str) -> bool {
    key.ends_with('.')
}

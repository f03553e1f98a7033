//! The diff of principals and their attributes.

use crate::model::{Action, Attributes, Cause, Change, Origin, Principal, State};
use crate::wanted::{Management, Wanted};

pub(super) fn diff(state: &State, wanted: &Wanted) -> Vec<Change> {
    let mut changes = Vec::new();
    let unstated = Attributes::new();
    for (id, principal) in state.principals() {
        let mut add = |action, cause| {
            changes.push(Change {
                principal: id,
                action,
                objects: Vec::new(),
                cause,
            })
        };
        let stated = wanted.attributes.get(&id).unwrap_or(&unstated);
        match (wanted.management(id), principal.exists) {
            (Management::Managed(span), false) => {
                let is_default = |key: &str, value: &str| {
                    state.vocabulary.default_attributes.contains(&(key, value))
                };
                let mut attributes = stated.clone();
                attributes.retain(|key, value| !key.ends_with('.') && !is_default(key, value));
                add(Action::Create(attributes), Cause::Rule(span));
            }
            (Management::Managed(span), true) => {
                let defaults = state
                    .vocabulary
                    .default_attributes
                    .iter()
                    .filter(|_| principal.origin == Origin::Ordinary);
                let mut attributes: Attributes = defaults
                    .map(|&(key, value)| (key.into(), value.to_owned()))
                    .collect();
                attributes.extend(stated.clone());
                alterations(principal, &attributes)
                    .for_each(|action| add(action, Cause::Rule(span)));
            }
            (Management::Offboarded(span), true) => {
                let powers = state
                    .vocabulary
                    .default_attributes
                    .iter()
                    .map(|(key, _)| *key)
                    .chain(["login"]);
                let off = powers
                    .filter(|key| principal.is(key))
                    .map(|key| (key.into(), "false".to_owned()))
                    .collect();
                alterations(principal, &off)
                    .for_each(|action| add(action, Cause::Offboarded(span)));
            }
            (Management::Absent { span, reassign_to }, true) => {
                // A leaver's connections would outlast the role, so the login is closed and they are ended first.
                if let Some(leaver) = wanted.leavers.iter().find(|leaver| leaver.value == id)
                    && principal.is("login")
                {
                    let off = [("login".into(), "false".to_owned())].into();
                    alterations(principal, &off)
                        .for_each(|action| add(action, Cause::Offboarded(leaver.span)));
                }
                add(Action::Drop { reassign_to }, Cause::Absent(span));
            }
            _ => {}
        }
    }
    changes
}

fn alterations<'a>(
    principal: &'a Principal,
    wanted: &'a Attributes,
) -> impl Iterator<Item = Action> + 'a {
    let held = &principal.attributes;
    let set = wanted
        .iter()
        .filter(|(key, value)| !key.ends_with('.') && held.get(*key) != Some(value));
    let is_of_whole_family = |key: &str| {
        key.find('.')
            .is_some_and(|dot| wanted.contains_key(&key[..=dot]))
    };
    let unset = held
        .keys()
        .filter(move |key| !wanted.contains_key(*key) && is_of_whole_family(key));
    let steps = set
        .map(|(key, value)| (key, Some(value.clone())))
        .chain(unset.map(|key| (key, None)));
    steps.map(|(key, to)| Action::Alter {
        key: key.clone(),
        from: held.get(key).cloned(),
        to,
    })
}

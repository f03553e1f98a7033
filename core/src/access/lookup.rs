//! The objects and principals that a question names.

use crate::diff::TargetDiff;
use crate::model::Naming;
use crate::model::{ObjectId, Origin, Place, Presence, PrincipalId, State};
use crate::people::People;
use crate::rules::{Arguments, Name, Part};
use crate::source::Span;

/// A question is in no file.
const NOWHERE: Span = Span {
    file: 0,
    start: 0,
    end: 0,
};

/// Whether an object exists and is worth listing. The system's own are, once an ordinary role is granted something.
pub(crate) fn is_listed(state: &State, id: ObjectId) -> bool {
    let is_system = |outer| state.object(outer).presence == Presence::System;
    let is_ordinary = |grantee| {
        state.principal(grantee).origin == Origin::Ordinary
            && ![state.everyone, state.object(id).owner].contains(&Some(grantee))
    };
    !state.object(id).is_future()
        && (!state.self_and_containers(id).any(is_system)
            || state
                .entries(id)
                .iter()
                .any(|entry| is_ordinary(entry.grantee)))
}

/// Every object that [`is_listed`].
pub(crate) fn ordinary_objects(state: &State) -> impl Iterator<Item = ObjectId> {
    state
        .objects()
        .map(|(id, _)| id)
        .filter(|&id| is_listed(state, id))
}

/// The objects of any kind that `text` names as a policy would. The `Err` says why it is no dotted name.
pub(crate) fn objects(plan: &TargetDiff, text: &str) -> Result<Vec<ObjectId>, String> {
    let (state, whole) = (&plan.before, Part::unquoted(text));
    let is_named = |&id: &ObjectId| match state.kind(id).place {
        Place::System => {
            text.eq_ignore_ascii_case(state.kind(id).name) || text == state.object(id).name()
        }
        Place::Standalone => whole.matches(state.object(id).name()),
        _ => false,
    };
    let mut found: Vec<_> = state.objects().map(|(id, _)| id).filter(is_named).collect();
    match Name::parse(text, NOWHERE, &state.vocabulary) {
        Ok(name) => found.extend(dotted(plan, &name)),
        Err(why) if found.is_empty() && state.vocabulary.database.is_some() => return Err(why),
        Err(_) => {}
    }
    Ok(found)
}

fn dotted(plan: &TargetDiff, name: &Name) -> Vec<ObjectId> {
    let (state, vocabulary) = (&plan.before, &plan.before.vocabulary);
    let mut parents = vec![None];
    if vocabulary.naming == Naming::WithinDatabase {
        parents.extend(state.children(None).iter().copied().map(Some));
    }
    for (at, part) in name.parts.iter().enumerate() {
        let is_it = |&id: &ObjectId| {
            let object = state.object(id);
            let is_passed = object.is_future()
                || (object.presence == Presence::System && part.exact().is_none());
            let is_dotted = !matches!(state.kind(id).place, Place::System | Place::Standalone);
            is_dotted
                && !is_passed
                && vocabulary.parts(object.kind) == at + 1
                && part.matches(object.name())
        };
        parents = parents
            .iter()
            .flat_map(|&parent| state.children(parent))
            .copied()
            .filter(is_it)
            .map(Some)
            .collect();
    }
    let signature = match &name.arguments {
        Arguments::Exact(text) => {
            let spelled = plan
                .wanted
                .dialect
                .as_ref()
                .and_then(|dialect| dialect.signature(text).ok());
            spelled.unwrap_or_else(|| text.to_string())
        }
        _ => String::new(),
    };
    let has_arguments = |&id: &ObjectId| match name.arguments {
        Arguments::Unstated => true,
        Arguments::Any => state.object(id).signature().is_some(),
        Arguments::Exact(_) => state.has_signature(id, &signature),
    };
    parents
        .into_iter()
        .flatten()
        .filter(has_arguments)
        .collect()
}

/// The names of the objects that `text` may be a slip for: near it as a whole, or in their last part.
pub(crate) fn near_objects(state: &State, text: &str) -> Vec<String> {
    let bare = text.split('(').next().unwrap_or(text);
    let last = bare.rsplit('.').next().unwrap_or(bare).trim_matches('"');
    let paths: Vec<_> = ordinary_objects(state)
        .map(|id| (id, state.path(id)))
        .collect();
    let namesakes = paths
        .iter()
        .filter(|(id, _)| state.object(*id).name().eq_ignore_ascii_case(last));
    let mut near: Vec<String> = namesakes.map(|(_, path)| path.clone()).collect();
    if near.is_empty() {
        near.extend(
            crate::words::nearest(text, paths.iter().map(|(_, path)| path))
                .into_iter()
                .cloned(),
        );
    }
    near
}

/// The account that `person` has on the target, if it exists.
pub(crate) fn account(plan: &TargetDiff, people: &People, person: &str) -> Option<PrincipalId> {
    let account = people.account(person, &plan.name)?;
    let spelled = plan
        .wanted
        .dialect
        .as_ref()
        .map_or(Ok(account.to_owned()), |dialect| dialect.account(account));
    existing(&plan.before, &spelled.ok()?)
}

/// The role and the user that a policy would write as `text`.
pub(crate) fn principals(plan: &TargetDiff, people: &People, text: &str) -> Vec<PrincipalId> {
    let spelled = plan
        .wanted
        .dialect
        .as_ref()
        .and_then(|dialect| dialect.principal(text).ok());
    let role = spelled.and_then(|name| existing(&plan.before, &name));
    let mut found: Vec<_> = role
        .into_iter()
        .chain(account(plan, people, text))
        .collect();
    found.dedup();
    found
}

fn existing(state: &State, name: &str) -> Option<PrincipalId> {
    state
        .find_principal(name)
        .filter(|&id| state.principal(id).exists || Some(id) == state.everyone)
}

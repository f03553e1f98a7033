//! The objects and principals that a question names.

use crate::diff::TargetDiff;
use crate::model::{ObjectId, Origin, Place, Presence, PrincipalId, State};
use crate::people::People;
use crate::rules::{Arguments, Name, NamePart};
use crate::source::Span;
use crate::words::nearest;

/// A question is in no file.
const NOWHERE: Span = Span {
    file: 0,
    start: 0,
    end: 0,
};

/// Whether an object exists and is worth listing. One of the system's own is, once an ordinary
/// role is granted something on it. So is another system's, once its role is given to someone.
pub(super) fn is_listed(state: &State, id: ObjectId) -> bool {
    let object = state.object(id);
    if object.is_stand_in() || object.is_absent() {
        return false;
    }
    let mut levels = state.self_and_containers(id);
    if !levels.any(|level| state.object(level).presence == Presence::System) {
        return true;
    }
    for entry in state.entries(id) {
        let grantee = Some(entry.grantee);
        let is_ordinary = state.principal(entry.grantee).origin == Origin::Ordinary;
        let is_lent = state.comes_from_elsewhere(id) && is_given_to_someone(state, entry.grantee);
        if (is_ordinary || is_lent) && grantee != state.everyone && grantee != object.owner {
            return true;
        }
    }
    false
}

/// Whether an administrator has put someone, other than everyone, in the role.
fn is_given_to_someone(state: &State, role: PrincipalId) -> bool {
    let mut rows = state.memberships.iter();
    rows.any(|row| row.role == role && !row.is_system_granted && Some(row.member) != state.everyone)
}

/// Every object that [`is_listed`].
pub(crate) fn listed_objects(state: &State) -> impl Iterator<Item = ObjectId> {
    let ids = state.objects().map(|(id, _)| id);
    ids.filter(|&id| is_listed(state, id))
}

/// Whether the object is a column with no grant of its own, which has just what its table has.
pub(crate) fn is_plain_column(state: &State, id: ObjectId) -> bool {
    state.is_column(id) && state.entries(id).is_empty()
}

/// The objects of any kind that `text` names as a policy would. The error says why it is no dotted
/// name.
pub(crate) fn objects(diff: &TargetDiff, text: &str) -> Result<Vec<ObjectId>, String> {
    let state = &diff.before;
    let mut found = find_by_whole_name(state, text);
    let has_dotted_names = state.vocabulary.database.is_some();
    match Name::parse(text, NOWHERE, &state.vocabulary) {
        Ok(name) => found.extend(find_by_dotted_name(diff, &name)),
        Err(why) if found.is_empty() && has_dotted_names => return Err(why),
        Err(_) => {}
    }
    Ok(found)
}

/// The objects whose names are not split at dots. The system itself also answers to the name of
/// its kind, such as `account`.
fn find_by_whole_name(state: &State, text: &str) -> Vec<ObjectId> {
    let pattern = NamePart::unquoted(text);
    let mut found = Vec::new();
    for (id, object) in state.objects() {
        let kind = state.kind(id);
        let matches = match kind.place {
            Place::System => text.eq_ignore_ascii_case(kind.name) || text == object.name(),
            Place::Standalone => pattern.matches(object.name()),
            Place::Top | Place::In(_) => false,
        };
        if matches {
            found.push(id);
        }
    }
    found
}

/// Goes down the tree of containers, one level for each part of the name.
fn find_by_dotted_name(diff: &TargetDiff, name: &Name) -> Vec<ObjectId> {
    let state = &diff.before;
    let mut candidates = state.children(None).to_vec();
    // Where names leave out the database, the first part can also be something inside any.
    if state.vocabulary.omitted_container().is_some() {
        candidates.extend(children_of(state, state.children(None)));
    }
    for (index, part) in name.parts.iter().enumerate() {
        if index > 0 {
            candidates = children_of(state, &candidates);
        }
        candidates.retain(|&id| matches_part(state, id, part, index));
    }

    match &name.arguments {
        Arguments::Unstated => {}
        Arguments::Any => candidates.retain(|&id| state.object(id).signature().is_some()),
        Arguments::Exact(written) => {
            let signature = spell_signature(diff, written);
            candidates.retain(|&id| state.has_signature(id, &signature));
        }
    }
    candidates
}

fn children_of(state: &State, parents: &[ObjectId]) -> Vec<ObjectId> {
    let mut children = Vec::new();
    for &parent in parents {
        children.extend_from_slice(state.children(Some(parent)));
    }
    children
}

/// Whether `part`, which is at `index` in a dotted name, finds the object.
fn matches_part(state: &State, id: ObjectId, part: &NamePart, index: usize) -> bool {
    let object = state.object(id);
    if object.is_stand_in() {
        return part.exact().is_none() && state.stands_for_new_objects(id);
    }
    if matches!(state.kind(id).place, Place::System | Place::Standalone) {
        return false;
    }
    // As in a rule, a pattern passes over the system's own containers.
    if object.presence == Presence::System && part.exact().is_none() {
        return false;
    }
    state.vocabulary.parts(object.kind) == index + 1 && part.matches(object.name())
}

/// Argument types as the system spells them, or else as they were written.
fn spell_signature(diff: &TargetDiff, written: &str) -> String {
    if let Some(dialect) = &diff.wanted.dialect
        && let Ok(signature) = dialect.signature(written)
    {
        return signature;
    }
    written.to_owned()
}

/// The names of the objects that `text` may be a slip for: those called like its last part, or
/// else those that are near it as a whole.
pub(crate) fn near_objects(state: &State, text: &str) -> Vec<String> {
    let without_arguments = text.split('(').next().unwrap_or(text);
    let last_part = without_arguments.rsplit('.').next().unwrap_or_default();
    let last_part = last_part.trim_matches('"');

    let mut namesakes = Vec::new();
    for id in listed_objects(state) {
        if state.object(id).name().eq_ignore_ascii_case(last_part) {
            namesakes.push(state.path(id));
        }
    }
    if !namesakes.is_empty() {
        return namesakes;
    }
    nearest(text, listed_objects(state).map(|id| state.path(id)))
}

/// The account that `person` has on the target, if it exists.
pub(crate) fn account(diff: &TargetDiff, people: &People, person: &str) -> Option<PrincipalId> {
    let written = &*people.account(person, &diff.name)?;
    let state = &diff.before;
    match (&diff.wanted.dialect, state.vocabulary.fold_account) {
        (Some(dialect), _) => existing(state, &dialect.account(written).ok()?),
        (None, Some(fold)) => existing(state, &fold(written)),
        (None, None) => existing(state, written),
    }
}

/// The role that a policy would write as `text`. A system with no rules has groups instead.
pub(crate) fn role(diff: &TargetDiff, text: &str) -> Option<PrincipalId> {
    let state = &diff.before;
    match &diff.wanted.dialect {
        Some(dialect) => existing(state, &dialect.principal(text).ok()?),
        None => existing(state, text).filter(|&id| !state.principal(id).is_user()),
    }
}

/// The role and the user that a policy would write as `text`.
pub(crate) fn principals(diff: &TargetDiff, people: &People, text: &str) -> Vec<PrincipalId> {
    let mut found = Vec::from_iter(role(diff, text));
    if let Some(user) = account(diff, people, text)
        && !found.contains(&user)
    {
        found.push(user);
    }
    found
}

fn existing(state: &State, name: &str) -> Option<PrincipalId> {
    let id = state.find_principal(name)?;
    let exists = state.principal(id).exists || Some(id) == state.everyone;
    exists.then_some(id)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::model::{Kind, KindId, Object, Vocabulary};
    use crate::wanted::Wanted;

    const DATABASE: KindId = KindId(0);
    const TABLE: KindId = KindId(1);
    const COLUMN: KindId = KindId(2);

    fn system_without_schemas() -> TargetDiff {
        let mut state = State::new(Arc::new(Vocabulary {
            kinds: vec![
                Kind::new("database", "databases", Place::Top, &["create"]),
                Kind::new("table", "tables", Place::In(DATABASE), &["select"]),
                Kind::new("column", "columns", Place::In(TABLE), &["select"]),
            ],
            database: Some(DATABASE),
            column: Some(COLUMN),
            ..Vocabulary::default()
        }));
        for name in ["shop", "archive"] {
            let database = state.add_object(Object::new(DATABASE, None, name));
            let table = state.add_object(Object::new(TABLE, Some(database), "orders"));
            state.add_object(Object::new(COLUMN, Some(table), "total"));
        }
        TargetDiff::new("app", &Arc::default(), state, Wanted::default())
    }

    fn found(text: &str) -> Vec<String> {
        let diff = system_without_schemas();
        let ids = objects(&diff, text).unwrap();
        ids.iter().map(|&id| diff.before.describe(id)).collect()
    }

    #[test]
    fn names_work_without_a_schema_level() {
        assert_eq!(found("shop"), ["database shop"]);
        assert_eq!(found("shop.orders"), ["table shop.orders"]);
        assert_eq!(found("shop.orders.total"), ["column shop.orders.total"]);
        assert_eq!(
            found("*.orders"),
            ["table shop.orders", "table archive.orders"]
        );
    }

    #[test]
    fn a_table_without_its_database_is_only_suggested() {
        assert!(found("orders").is_empty());
        assert_eq!(
            near_objects(&system_without_schemas().before, "orders"),
            ["shop.orders", "archive.orders"]
        );
    }
}

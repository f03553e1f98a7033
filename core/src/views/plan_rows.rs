//! Changes as rows of words, with long runs folded.
//!
//! Changes that do the same for the same reason form a series. Within it, each principal gets a row
//! for each object, or for each container ("on 212 tables in sales"), or a single row ("on 900
//! tables in 9 schemas"). A folded run costs nothing for each of its objects.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

use super::Detail;
use crate::diff::TargetDiff;
use crate::model::{Action, Cause, Change, KindId, ObjectId, PrincipalId, PrincipalKind, State};
use crate::plan::{Item, Operation, Sign, shared_item};
use crate::provenance::Source;
use crate::words::{printable, some_of};

/// The most objects, or containers, that get a row each.
const MOST_LISTED: usize = 3;
/// The most principals that one rule's equal grants are all listed for.
const MOST_PRINCIPALS: usize = 20;

type Grouped<K, V> = IndexMap<K, Vec<V>, FxBuildHasher>;

/// One line of a plan. Its text is printable.
pub(super) struct Row {
    pub sign: Sign,
    pub principal: String,
    /// "select, insert", "consume -> read"
    pub what: String,
    /// "on 212 tables in sales", or nothing if the change is about a role alone.
    pub object: String,
    /// "regrant.yaml:14", "not in the policy"
    pub reason: String,
}

/// What the changes of one series have in common.
#[derive(PartialEq, Eq, Hash)]
struct SeriesKey<'a> {
    action: &'a Action,
    cause: Cause,
    source: Option<&'a Arc<Source>>,
    objects: Option<ObjectClass>,
    /// What is created, if anything is.
    created: Option<&'static str>,
}

/// What objects must have in common to be counted together.
#[derive(PartialEq, Eq, Hash)]
struct ObjectClass {
    kind: KindId,
    is_stand_in: bool,
    is_inherited: bool,
    /// Whose future objects they are.
    creator: Option<PrincipalId>,
    /// Their database, where names leave that out.
    database: Option<ObjectId>,
}

impl ObjectClass {
    fn of(state: &State, change: &Change) -> Option<Self> {
        let id = *change.objects.first()?;
        let object = state.object(id);
        Some(Self {
            kind: object.kind,
            is_stand_in: object.is_stand_in(),
            is_inherited: object.is_inherited(),
            creator: object.creator(),
            database: state.omitted_container(id),
        })
    }
}

/// What all the rows of one series say.
struct SeriesWords {
    sign: Sign,
    what: String,
    reason: String,
}

impl SeriesWords {
    fn of(diff: &TargetDiff, change: &Change) -> Self {
        let item = shared_item(diff, change);
        let kind = diff.before.principal(change.principal).kind;
        Self {
            sign: Sign::of(change),
            what: printable(&what_words(&item, kind)).into_owned(),
            reason: printable(&reason_words(diff, change)).into_owned(),
        }
    }

    fn row(&self, principal: &str, object: &str) -> Row {
        Row {
            sign: self.sign,
            principal: printable(principal).into_owned(),
            what: self.what.clone(),
            object: printable(object).into_owned(),
            reason: self.reason.clone(),
        }
    }
}

/// The rows for `changes`, which are some of those of `diff`. Each series is where its first change
/// is.
pub(super) fn rows<'a>(
    diff: &TargetDiff,
    changes: impl IntoIterator<Item = &'a Change>,
    detail: Detail,
) -> Vec<Row> {
    let mut all_series: Grouped<SeriesKey<'_>, &Change> = Grouped::default();
    for change in changes {
        let key = SeriesKey {
            action: &change.action,
            cause: change.cause,
            source: diff.source_of(change),
            objects: ObjectClass::of(&diff.before, change),
            created: matches!(change.action, Action::Create(_))
                .then(|| diff.before.principal(change.principal).kind.name()),
        };
        all_series.entry(key).or_default().push(change);
    }
    let mut rows = Vec::new();
    for series in all_series.values() {
        add_series(diff, series, detail, &mut rows);
    }
    rows
}

fn add_series(diff: &TargetDiff, series: &[&Change], detail: Detail, rows: &mut Vec<Row>) {
    let state = &diff.before;
    let words = SeriesWords::of(diff, series[0]);
    let mut by_principal: Grouped<PrincipalId, &Change> = Grouped::default();
    for &change in series {
        by_principal
            .entry(change.principal)
            .or_default()
            .push(change);
    }

    // Whoever loses something is always named.
    let mut unnamed = Grouped::default();
    if words.sign == Sign::Gives && by_principal.len() > detail.limit(MOST_PRINCIPALS) {
        unnamed = by_principal.split_off(MOST_LISTED);
    }
    for (&principal, changes) in &by_principal {
        for phrase in object_phrases(state, changes, detail) {
            rows.push(words.row(state.name(principal), &phrase));
        }
    }
    if !unnamed.is_empty() {
        let who = format!("and {} more", unnamed.len());
        rows.push(words.row(&who, &likewise_phrase(state, &unnamed)));
    }
}

/// What the changes of the principals that go unnamed are on, all together.
fn likewise_phrase(state: &State, unnamed: &Grouped<PrincipalId, &Change>) -> String {
    let mut objects: IndexSet<ObjectId, FxBuildHasher> = IndexSet::default();
    for change in unnamed.values().flatten() {
        objects.extend(change.objects.iter().copied());
    }
    let Some(&first) = objects.first() else {
        return String::new();
    };
    if objects.len() == 1 {
        return format!("on {}", state.describe_fully(first));
    }
    let future = if state.object(first).is_inherited() {
        "inherited grants for "
    } else if state.object(first).is_stand_in() {
        "defaults for future "
    } else {
        ""
    };
    let plural = state.kind(first).plural;
    let database = state.database_suffix(first);
    format!(
        "likewise, on {} {future}{plural} in all{database}",
        objects.len()
    )
}

/// What one principal's changes of a series are on, a phrase for each row.
fn object_phrases(state: &State, changes: &[&Change], detail: Detail) -> Vec<String> {
    let mut by_container: Grouped<Option<ObjectId>, &Change> = Grouped::default();
    for &change in changes {
        let Some(&first) = change.objects.first() else {
            return vec![String::new()];
        };
        let container = state.object(first).parent;
        by_container.entry(container).or_default().push(change);
    }
    let containers: Vec<ObjectId> = by_container.keys().flatten().copied().collect();
    // An inherited grant on the whole system is in no container, and must keep its own row.
    if containers.len() > detail.limit(MOST_LISTED) && containers.len() == by_container.len() {
        return phrases_across_containers(state, changes, &containers);
    }

    let mut phrases = Vec::new();
    for changes in by_container.values() {
        let number = count_objects(changes);
        if number > detail.limit(MOST_LISTED) {
            let first = changes[0].objects[0];
            phrases.push(format!("on {}", state.describe_many(first, number)));
            continue;
        }
        for change in changes {
            for &id in change.objects.iter() {
                phrases.push(format!("on {}", state.describe_fully(id)));
            }
        }
    }
    phrases
}

fn count_objects(changes: &[&Change]) -> usize {
    changes.iter().map(|change| change.objects.len()).sum()
}

/// Defaults can be on databases and on schemas, and each kind of container is counted by its own
/// name.
fn phrases_across_containers(
    state: &State,
    changes: &[&Change],
    containers: &[ObjectId],
) -> Vec<String> {
    let first_kind = state.object(containers[0]).kind;
    let mut in_first_kind = Vec::new();
    let mut others = Vec::new();
    for &change in changes {
        match state.object(change.objects[0]).parent {
            Some(parent) if state.object(parent).kind == first_kind => in_first_kind.push(change),
            _ => others.push(change),
        }
    }
    if others.is_empty() {
        return vec![phrase_across(state, changes, containers)];
    }
    let mut phrases = object_phrases(state, &in_first_kind, Detail::Folded);
    phrases.extend(object_phrases(state, &others, Detail::Folded));
    phrases
}

/// "on 900 tables in 9 schemas (a, b and 7 more)"
fn phrase_across(state: &State, changes: &[&Change], containers: &[ObjectId]) -> String {
    let names = some_of(containers.iter().map(|&id| state.path(id)), MOST_LISTED - 1);
    let container_plural = state.kind(containers[0]).plural;
    let within = format!("in {} {container_plural} ({names})", containers.len());

    let first = changes[0].objects[0];
    let plural = state.kind(first).plural;
    let object = state.object(first);
    let phrase = if !object.is_stand_in() {
        format!("on {} {plural} {within}", count_objects(changes))
    } else if object.is_inherited() {
        format!("on all {plural} {within} by inheritance")
    } else if let Some(creator) = object.creator() {
        format!(
            "on future {plural} {within} created by {}",
            state.name(creator)
        )
    } else {
        format!("on future {plural} {within}")
    };
    phrase + &state.database_suffix(first)
}

fn what_words(item: &Item, kind: PrincipalKind) -> String {
    let privileges = item.privileges.join(", ");
    let mut words = match item.action {
        Operation::CreateRole => format!("new {}{}", kind.name(), attribute_list(item)),
        Operation::AlterRole => altered_attribute(item),
        Operation::DropRole => "drop role".to_owned(),
        Operation::EndSessions => "end open connections".to_owned(),
        Operation::AddMember | Operation::AlterMember | Operation::RemoveMember => {
            format!("member of {}{}", item.object, attribute_list(item))
        }
        Operation::Grant if item.grant_option => format!("{privileges} with grant option"),
        Operation::Revoke if item.grant_option => format!("grant option for {privileges}"),
        Operation::Grant | Operation::Revoke => privileges,
        Operation::SetOwner => match &item.from {
            Some(from) => format!("owner, in place of {from}"),
            None => "owner".to_owned(),
        },
        Operation::SetLevel => match (&item.from, &item.to) {
            (Some(from), Some(to)) => format!("{from} -> {to}"),
            (Some(level), None) | (None, Some(level)) => level.clone(),
            (None, None) => String::new(),
        },
    };
    if let Some(grantor) = &item.grantor {
        words += &format!(", granted by {grantor}");
    }
    words
}

/// " (login, connection_limit: 5)", or nothing.
fn attribute_list(item: &Item) -> String {
    if item.attributes.is_empty() {
        return String::new();
    }
    let mut attributes = Vec::new();
    for (key, value) in &item.attributes {
        if value == "true" {
            attributes.push(key.clone());
        } else {
            attributes.push(format!("{key}: {value}"));
        }
    }
    format!(" ({})", attributes.join(", "))
}

/// "login: true -> false"
fn altered_attribute(item: &Item) -> String {
    let key = item.attribute.as_deref().unwrap_or_default();
    let to = item.to.as_deref().unwrap_or("unset");
    match &item.from {
        Some(from) => format!("{key}: {from} -> {to}"),
        None => format!("{key}: {to}"),
    }
}

/// "expired, regrant.yaml:14 "Incident 12", group:oncall from corp"
fn reason_words(diff: &TargetDiff, change: &Change) -> String {
    let why = match change.cause {
        Cause::Rule(_) => None,
        Cause::NotInPolicy => Some("not in the policy"),
        Cause::Expired(_) => Some("expired"),
        Cause::Offboarded(_) if diff.wanted.has_dropped_out(change.principal) => {
            Some("no longer in `logins`")
        }
        Cause::Offboarded(_) => Some("offboarded"),
        Cause::Absent(_) => Some("absent"),
        Cause::Cascade => Some("goes with its grantor's option"),
        Cause::Repair => Some("repair, loses no access"),
        Cause::Follows => Some("follows another object's owner"),
    };
    let mut parts = Vec::from_iter(why.map(str::to_owned));
    parts.extend(change.cause.span().map(|entry| diff.cite(entry)));
    parts.extend(diff.source_of(change).map(|source| source.to_string()));
    parts.join(", ")
}

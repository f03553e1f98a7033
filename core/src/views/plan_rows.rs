//! Changes as rows of words, with long runs folded. A folded run costs nothing for each of its objects.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

use crate::model::Naming;
use crate::model::{Cause, Change, ObjectId, State};
use crate::plan::{Item, Operation, TargetPlan};
use crate::words::{printable, some_of};

/// The most objects, or containers, that get a row each.
const LISTED: usize = 3;
/// The most principals that one rule's equal grants are listed for.
const LISTED_PRINCIPALS: usize = 20;

type Groups<K, V> = IndexMap<K, Vec<V>, FxBuildHasher>;

/// One line of a plan. Its text is printable.
pub(super) struct Row {
    /// `+`, `-` or `~`.
    pub sign: char,
    pub principal: String,
    /// "select, insert", "consume -> read"
    pub what: String,
    /// "on 212 tables in sales", or nothing if the change is about a role alone.
    pub object: String,
    /// "regrant.yaml:14", "not in the policy"
    pub reason: String,
}

/// The rows for `changes` of `plan`, each run where its first change is.
pub(super) fn rows<'a>(
    plan: &TargetPlan,
    changes: impl IntoIterator<Item = &'a Change>,
    unfolded: bool,
) -> Vec<Row> {
    let state = &plan.diff.before;
    let mut series: Groups<_, &Change> = Groups::default();
    for change in changes {
        let sort = change.objects.first().map(|&id| {
            let object = state.object(id);
            let database = state
                .database_of(id)
                .filter(|_| state.vocabulary.naming == Naming::WithinDatabase);
            (
                object.kind,
                object.is_future().then_some(object.owner),
                database,
            )
        });
        series
            .entry((&change.action, change.cause, sort))
            .or_default()
            .push(change);
    }
    let mut rows = Vec::new();
    for changes in series.into_values() {
        let mut runs: Groups<_, &Change> = Groups::default();
        changes
            .iter()
            .for_each(|change| runs.entry(change.principal).or_default().push(change));
        let (first, item) = (changes[0], crate::plan::shared_item(&plan.diff, changes[0]));
        let (sign, what, reason) = (
            crate::plan::Sign::of(first).symbol(),
            what(&item),
            reason(&item, first.cause),
        );
        let row = |principal: &str, object: &str| Row {
            sign,
            principal: printable(principal).into_owned(),
            what: printable(&what).into_owned(),
            object: printable(object).into_owned(),
            reason: printable(&reason).into_owned(),
        };
        // Whoever loses something is always named.
        let is_long = !unfolded && sign == '+' && runs.len() > LISTED_PRINCIPALS;
        let rest = runs.split_off(if is_long { LISTED } else { runs.len() });
        for (principal, run) in runs {
            rows.extend(
                objects(state, &run, unfolded)
                    .iter()
                    .map(|object| row(state.name(principal), object)),
            );
        }
        if !rest.is_empty() {
            let objects: IndexSet<_, FxBuildHasher> = rest
                .values()
                .flatten()
                .flat_map(|change| change.objects.iter().copied())
                .collect();
            let object = match objects.first() {
                None => String::new(),
                Some(&only) if objects.len() == 1 => format!("on {}", state.describe_fully(only)),
                Some(&first) => {
                    let future = if state.object(first).is_future() {
                        "defaults for future "
                    } else {
                        ""
                    };
                    let (number, plural) = (objects.len(), state.kind(first).plural);
                    format!(
                        "likewise, on {number} {future}{plural} in all{}",
                        state.database_suffix(first)
                    )
                }
            };
            rows.push(row(&format!("and {} more", rest.len()), &object));
        }
    }
    rows
}

/// What one principal's equal changes are on, a phrase for each row.
fn objects(state: &State, run: &[&Change], unfolded: bool) -> Vec<String> {
    let mut containers: Groups<_, &[ObjectId]> = Groups::default();
    for change in run {
        let Some(&first) = change.objects.first() else {
            return vec![String::new()];
        };
        containers
            .entry(state.object(first).parent)
            .or_default()
            .push(&change.objects);
    }
    let size = |parts: &Vec<&[ObjectId]>| parts.iter().map(|part| part.len()).sum::<usize>();
    let (first, total) = (
        run[0].objects[0],
        containers.values().map(size).sum::<usize>(),
    );
    let parents: Vec<ObjectId> = containers.keys().copied().flatten().collect();
    if !unfolded && parents.len() > LISTED {
        // Defaults can be on databases and on schemas, and each sort is counted by its own name.
        let is_like_first = |change: &&Change| {
            state
                .object(change.objects[0])
                .parent
                .is_some_and(|id| state.object(id).kind == state.object(parents[0]).kind)
        };
        let (alike, others): (Vec<_>, Vec<_>) = run.iter().copied().partition(is_like_first);
        if !others.is_empty() {
            return [
                objects(state, &alike, unfolded),
                objects(state, &others, unfolded),
            ]
            .concat();
        }
        return vec![format!("on {}", across(state, first, total, &parents))];
    }
    let mut phrases = Vec::new();
    for parts in containers.values() {
        match size(parts) {
            many if many > LISTED && !unfolded => {
                phrases.push(format!("on {}", state.describe_many(parts[0][0], many)))
            }
            _ => phrases.extend(
                parts
                    .iter()
                    .copied()
                    .flatten()
                    .map(|&id| format!("on {}", state.describe_fully(id))),
            ),
        }
    }
    phrases
}

/// "900 tables in 9 schemas (a, b and 7 more)"
fn across(state: &State, first: ObjectId, total: usize, containers: &[ObjectId]) -> String {
    let (object, plural) = (state.object(first), state.kind(first).plural);
    let names = some_of(containers.iter().map(|&id| state.path(id)), LISTED - 1);
    let place = format!(
        "in {} {} ({names})",
        containers.len(),
        state.kind(containers[0]).plural
    );
    let phrase = match (object.is_future(), object.owner) {
        (true, Some(creator)) => {
            format!("future {plural} {place} created by {}", state.name(creator))
        }
        (true, None) => format!("future {plural} {place}"),
        (false, _) => format!("{total} {plural} {place}"),
    };
    phrase + &state.database_suffix(first)
}

fn what(item: &Item) -> String {
    let attribute = |(key, value): (&String, &String)| match value.as_str() {
        "true" => key.clone(),
        _ => format!("{key}: {value}"),
    };
    let attributes: Vec<_> = item.attributes.iter().map(attribute).collect();
    let attributes = if attributes.is_empty() {
        String::new()
    } else {
        format!(" ({})", attributes.join(", "))
    };
    let (from, to, privileges) = (
        item.from.as_deref(),
        item.to.as_deref(),
        item.privileges.join(", "),
    );
    let mut what = match item.action {
        Operation::CreateRole => format!("new role{attributes}"),
        Operation::AlterRole => {
            let (key, to) = (
                item.attribute.as_deref().unwrap_or_default(),
                to.unwrap_or("unset"),
            );
            from.map_or_else(
                || format!("{key}: {to}"),
                |from| format!("{key}: {from} -> {to}"),
            )
        }
        Operation::DropRole => "drop role".to_owned(),
        Operation::EndSessions => "end open connections".to_owned(),
        Operation::AddMember | Operation::AlterMember | Operation::RemoveMember => {
            format!("member of {}{attributes}", item.object)
        }
        Operation::Grant if item.grant_option => format!("{privileges} with grant option"),
        Operation::Revoke if item.grant_option => format!("grant option for {privileges}"),
        Operation::Grant | Operation::Revoke => privileges,
        Operation::SetOwner => from.map_or_else(
            || "owner".to_owned(),
            |from| format!("owner, in place of {from}"),
        ),
        Operation::SetLevel => [from, to]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(" -> "),
    };
    what.extend(
        item.grantor
            .as_ref()
            .map(|grantor| format!(", granted by {grantor}")),
    );
    what
}

fn reason(item: &Item, cause: Cause) -> String {
    let why = match cause {
        Cause::Rule(_) => None,
        Cause::NotInPolicy => Some("not in the policy"),
        Cause::Expired(_) => Some("expired"),
        Cause::Offboarded(_) => Some("offboarded"),
        Cause::Absent(_) => Some("absent"),
        Cause::Cascade => Some("goes with its grantor's option"),
        Cause::Repair => Some("repair, loses no access"),
        Cause::Follows => Some("follows another object's owner"),
    };
    why.into_iter()
        .chain(item.rule.as_deref())
        .collect::<Vec<_>>()
        .join(", ")
}

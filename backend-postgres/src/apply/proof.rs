//! Reading back what a transaction changed, before it commits.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use regrant_core::backend::{Action, Job, ObjectId, Outcome, Sessions, State};
use regrant_core::{Error, ErrorKind, Result};
use rustc_hash::FxHashMap;
use secrecy::ExposeSecret;
use tokio_postgres::Client;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::Type;

use super::Apply;
use super::failure::{advise_waiting, driver_error};
use super::footprint::relation_of;
use crate::kinds::{COLUMN, SCHEMA};
use crate::read::{self, Extent, ReadBack, RelationNames};
use crate::script::{Command, Step, Steps, Transaction};

/// What an error calls this stage.
pub(super) const READING_BACK: &str = "reading back";

/// How often to look whether signalled connections have ended, and how long to pause in between.
const EXIT_LOOKS: u32 = 250;
const EXIT_PAUSE: Duration = Duration::from_millis(20);

/// Checks that the open transaction, the one at `index`, shows the changes that it completes.
pub(super) async fn read_back(
    apply: Apply<'_>,
    client: &Client,
    index: usize,
    outcome: &mut Outcome,
) -> Result<()> {
    let completed = completed_changes(apply.steps, index);
    let mut read = match read(apply, client, index, &completed).await {
        Ok(read) => read?,
        Err(error) => return Err(reading_error(apply, &error)),
    };
    for step in &apply.steps.transactions[index].steps {
        compare_password(apply, step, &mut read, outcome);
    }
    check_whole_schemas(
        apply.job.before,
        &apply.steps.transactions[index],
        &read.state,
    )?;
    outcome.prove(apply.job, completed, &read.state)
}

fn reading_error(apply: Apply<'_>, cause: &tokio_postgres::Error) -> Error {
    let error = driver_error(cause, READING_BACK);
    if cause.code() == Some(&SqlState::LOCK_NOT_AVAILABLE) {
        return advise_waiting(error, apply.options());
    }
    error
}

/// The changes of a transaction that no later one has a part in. Dropping a role, for example,
/// takes statements in several databases, and shows only after the last.
fn completed_changes(steps: &Steps, index: usize) -> BTreeSet<usize> {
    let mut changes: BTreeSet<usize> = steps.transactions[index].changes().collect();
    for later in &steps.transactions[index + 1..] {
        for change in later.changes() {
            changes.remove(&change);
        }
    }
    changes
}

/// Reads as much of the server as `changes` concern, which the transaction at `transaction` made.
async fn read(
    apply: Apply<'_>,
    client: &Client,
    transaction: usize,
    changes: &BTreeSet<usize>,
) -> Result<Result<ReadBack>, tokio_postgres::Error> {
    let mut signalled_logins = Vec::new();
    for &index in changes {
        let change = &apply.job.changes[index];
        if change.action == Action::EndSessions {
            signalled_logins.push(apply.job.before.name(change.principal));
        }
    }
    let lingering = wait_for_exits(client, &signalled_logins).await?;
    let mut extent = extent_of(apply, changes);
    // What else a schema holds matters only where a statement was on all of it.
    let mut steps = apply.steps.transactions[transaction].steps.iter();
    if !steps.any(|step| step.command.whole_schema().is_some()) {
        extent = extent.map(|extent| extent.with_only(relations_of(apply.job, changes)));
    }
    let mut result = read::back(apply.reading, client, extent.as_ref()).await?;
    if let Ok(read) = &mut result {
        // Someone whose membership has expired may well connect again. So only the connections
        // that were told to end count as open.
        let mut open_sessions = BTreeMap::new();
        for (login, count) in lingering {
            if let Some(id) = read.state.find_principal(&login) {
                open_sessions.insert(
                    id,
                    Sessions {
                        count,
                        oldest: None,
                    },
                );
            }
        }
        read.state.open_sessions = Some(open_sessions);
    }
    Ok(result)
}

/// The schemas and kinds of object to read in the connected database. `None` if the changes are
/// only on what all databases share.
fn extent_of(apply: Apply<'_>, changes: &BTreeSet<usize>) -> Option<Extent> {
    let state = apply.job.before;
    let mut schemas = BTreeSet::new();
    let mut kinds = BTreeSet::new();
    for &index in changes {
        let objects = &apply.job.changes[index].objects;
        let Some(&first) = objects.first() else {
            continue;
        };
        if state.database_of(first).is_none() {
            continue;
        }
        if let Some(schema) = schema_of(state, first) {
            schemas.insert(state.object(schema).name().to_owned());
        }
        kinds.insert(state.object(first).kind);
        if objects.iter().any(|&id| state.columns(id).next().is_some()) {
            kinds.insert(COLUMN);
        }
    }
    if kinds.is_empty() {
        return None;
    }
    Some(Extent::of_changes(
        apply.reading.rules,
        apply.facts.major,
        Vec::from_iter(schemas),
        Vec::from_iter(kinds),
    ))
}

/// The tables, views and sequences that the changes are on, or on whose columns they are.
fn relations_of(job: &Job<'_>, changes: &BTreeSet<usize>) -> RelationNames {
    let state = job.before;
    let mut relations = BTreeSet::new();
    for &index in changes {
        let objects = job.changes[index].objects.iter();
        relations.extend(objects.filter_map(|&id| relation_of(state, id)));
    }
    let mut listed = RelationNames::default();
    for id in relations {
        let relation = state.object(id);
        if let Some(schema) = relation.parent {
            listed.schemas.push(state.object(schema).name().to_owned());
            listed.names.push(relation.name().to_owned());
        }
    }
    listed
}

fn schema_of(state: &State, object: ObjectId) -> Option<ObjectId> {
    let mut containers = state.self_and_containers(object).skip(1);
    containers.find(|&container| state.object(container).kind == SCHEMA)
}

/// A server process takes a moment to heed its signal. Gives, by login, how many are still there
/// after that.
async fn wait_for_exits(
    client: &Client,
    logins: &[&str],
) -> Result<FxHashMap<String, usize>, tokio_postgres::Error> {
    let mut lingering = FxHashMap::default();
    if logins.is_empty() {
        return Ok(lingering);
    }
    // A transaction keeps its first view of the activity, so these are the very processes that it
    // signalled.
    let sql = "SELECT coalesce(array_agg(pid), '{}') FROM pg_stat_activity WHERE usename = ANY($1)";
    let row = client
        .query_typed_one(sql, &[(&logins, Type::TEXT_ARRAY)])
        .await?;
    let signalled: Vec<i32> = row.try_get(0)?;

    let sql =
        "SELECT usename::text FROM pg_stat_activity WHERE pid = ANY($1) AND usename = ANY($2)";
    for _ in 0..EXIT_LOOKS {
        client
            .batch_execute("SELECT pg_stat_clear_snapshot()")
            .await?;
        let rows = client
            .query_typed(
                sql,
                &[(&signalled, Type::INT4_ARRAY), (&logins, Type::TEXT_ARRAY)],
            )
            .await?;
        lingering.clear();
        for row in rows {
            *lingering.entry(row.try_get(0)?).or_default() += 1;
        }
        if lingering.is_empty() {
            break;
        }
        tokio::time::sleep(EXIT_PAUSE).await;
    }
    Ok(lingering)
}

/// If `step` sets a password, makes the state that was read back say whether it did.
///
/// In a state, a role's password is the label of the place that it matches. One that the login
/// may not read is taken as set, and its change as not proved.
fn compare_password(apply: Apply<'_>, step: &Step, read: &mut ReadBack, outcome: &mut Outcome) {
    let Command::SetPassword { role, password } = &step.command else {
        return;
    };
    let name = apply.job.before.name(*role);
    // It is the value that was sent, whatever its file holds by now.
    let (Some(role), Some(value)) = (read.state.find_principal(name), &password.value) else {
        return;
    };
    match read.passwords.matches(name, value.expose_secret()) {
        Some(false) => return,
        Some(true) => {}
        None => {
            for &change in &step.changes {
                outcome.cannot_prove(change);
            }
        }
    }
    let source = &password.source;
    read.state
        .principal_mut(role)
        .set(source.key(), source.label());
}

/// A statement on all that a schema holds also reaches what was created since the plan, which
/// nobody has confirmed.
fn check_whole_schemas(before: &State, transaction: &Transaction, after: &State) -> Result<()> {
    let mut schemas = BTreeSet::new();
    for step in &transaction.steps {
        if let Some(schema) = step.command.whole_schema() {
            schemas.insert(schema);
        }
    }
    for schema in schemas {
        let Some(schema) = after.find_same_object(before, schema) else {
            continue;
        };
        for &object in after.children(Some(schema)) {
            if !after.object(object).is_future() && before.find_same_object(after, object).is_none()
            {
                let message = format!("{} appeared during the apply", after.describe(object));
                return Err(Error::new(ErrorKind::Conflict, message));
            }
        }
    }
    Ok(())
}

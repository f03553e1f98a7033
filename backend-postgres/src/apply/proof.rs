//! Reading back what a transaction changed, before it commits.

use std::collections::BTreeSet;
use std::time::Duration;

use regrant_core::backend::{Action, Batch, Job, ObjectId, Outcome, State};
use regrant_core::{Error, ErrorKind, Result};
use rustc_hash::FxHashMap;
use tokio_postgres::Client;
use tokio_postgres::types::Type;

use super::failure::failure;
use crate::attributes::PASSWORD;
use crate::kinds::{COLUMN, SCHEMA};
use crate::read::{self, Extent};
use crate::script::WHOLE_SCHEMA;
use crate::session::Login;

const EXIT_LOOKS: u32 = 250;
const EXIT_PAUSE: Duration = Duration::from_millis(20);

fn changes_of(batch: &Batch) -> impl Iterator<Item = usize> {
    batch
        .statements
        .iter()
        .flat_map(|statement| &statement.changes)
        .copied()
}

fn schema_of(state: &State, id: ObjectId) -> Option<ObjectId> {
    state
        .lineage(id)
        .skip(1)
        .find(|&outer| state.object(outer).kind == SCHEMA)
}

pub(super) async fn read_back(
    login: &Login,
    client: &Client,
    job: &Job<'_>,
    at: usize,
    outcome: &mut Outcome,
) -> Result<()> {
    let (before, batch) = (job.before, &job.script.batches[at]);
    // Dropping a role takes statements in several databases, and shows only after the last.
    let later: BTreeSet<usize> = job.script.batches[at + 1..]
        .iter()
        .flat_map(changes_of)
        .collect();
    let places: BTreeSet<usize> = changes_of(batch)
        .filter(|place| !later.contains(place))
        .collect();
    let (mut schemas, mut kinds) = (BTreeSet::new(), BTreeSet::new());
    for objects in places.iter().map(|&place| &job.changes[place].objects) {
        let Some(&first) = objects
            .first()
            .filter(|&&first| before.database_of(first).is_some())
        else {
            continue;
        };
        schemas
            .extend(schema_of(before, first).map(|schema| before.object(schema).name().to_owned()));
        kinds.insert(before.object(first).kind);
        kinds.extend(
            objects
                .iter()
                .any(|&id| before.columns(id).next().is_some())
                .then_some(COLUMN),
        );
    }
    let extent = (!kinds.is_empty()).then(|| {
        Extent::of_changes(
            &login.server.rules,
            login.facts.major,
            schemas.into_iter().collect(),
            kinds.into_iter().collect(),
        )
    });
    let mut lingering = FxHashMap::default();
    let ended = places
        .iter()
        .map(|&place| &job.changes[place])
        .filter(|change| change.action == Action::EndSessions);
    let ended: Vec<&str> = ended.map(|change| before.name(change.principal)).collect();
    if !ended.is_empty() {
        lingering = wait_for_exits(client, &ended)
            .await
            .map_err(|error| failure(&error, "reading back"))?;
    }
    let read::ReadBack {
        state: mut after,
        passwords,
    } = read::back(login.read_context(), client, extent.as_ref())
        .await
        .map_err(|error| failure(&error, "reading back"))??;
    // Someone whose membership has expired may well connect again. Only the connections that were told to end count.
    let lingering = lingering
        .iter()
        .filter_map(|(name, &number)| Some((after.find_principal(name)?, number)));
    after.open_sessions = Some(lingering.collect());

    for &place in &places {
        let change = &job.changes[place];
        let variable = match &change.action {
            Action::Create(attributes) => attributes.get(PASSWORD),
            Action::Alter { key, to, .. } if &**key == PASSWORD => to.as_ref(),
            _ => None,
        };
        let name = before.name(change.principal);
        let (Some(id), Some(variable)) = (after.find_principal(name), variable) else {
            continue;
        };
        let is_set = passwords.matches(name, variable, &login.context.options.environment);
        if is_set.is_none() {
            outcome.cannot_prove(place);
        }
        if is_set != Some(false) {
            after.principal_mut(id).set(PASSWORD, variable);
        }
    }
    check_whole_schemas(job, batch, &after)?;
    outcome.prove(job, places, &after)
}

/// A server process takes a moment to heed its signal. Gives how many of each login's are still there after that.
async fn wait_for_exits(
    client: &Client,
    logins: &[&str],
) -> Result<FxHashMap<String, usize>, tokio_postgres::Error> {
    // A transaction keeps its first view of the activity, so these are the very processes that it signalled.
    let sql = "SELECT coalesce(array_agg(pid), '{}') FROM pg_stat_activity WHERE usename = ANY($1)";
    let signalled: Vec<i32> = client
        .query_typed_one(sql, &[(&logins, Type::TEXT_ARRAY)])
        .await?
        .try_get(0)?;
    let mut lingering = FxHashMap::default();
    for _ in 0..EXIT_LOOKS {
        client
            .batch_execute("SELECT pg_stat_clear_snapshot()")
            .await?;
        lingering.clear();
        let sql =
            "SELECT usename::text FROM pg_stat_activity WHERE pid = ANY($1) AND usename = ANY($2)";
        for row in client
            .query_typed(
                sql,
                &[(&signalled, Type::INT4_ARRAY), (&logins, Type::TEXT_ARRAY)],
            )
            .await?
        {
            *lingering.entry(row.try_get(0)?).or_default() += 1;
        }
        if lingering.is_empty() {
            break;
        }
        tokio::time::sleep(EXIT_PAUSE).await;
    }
    Ok(lingering)
}

/// A statement on all that a schema holds also reaches what was created since the plan, which nobody confirmed.
fn check_whole_schemas(job: &Job<'_>, batch: &Batch, after: &State) -> Result<()> {
    let whole = batch.statements.iter().filter(|statement| {
        statement.text.contains(WHOLE_SCHEMA) && statement.text.contains(" ON ALL ")
    });
    let schemas: BTreeSet<_> = whole
        .filter_map(|statement| {
            job.before
                .object(*job.changes[statement.changes[0]].objects.first()?)
                .parent
        })
        .collect();
    let within = schemas
        .into_iter()
        .filter_map(|schema| after.twin(job.before, schema))
        .flat_map(|schema| after.children(Some(schema)));
    match within
        .into_iter()
        .find(|&&id| !after.object(id).is_future() && job.before.twin(after, id).is_none())
    {
        Some(&new) => Err(Error::new(
            ErrorKind::Conflict,
            format!("{} appeared during the apply", after.describe(new)),
        )),
        None => Ok(()),
    }
}

//! Reading the catalogs: a fixed number of queries for each database, from one snapshot.
//!
//! Queries are sent together, and once one fails, those behind it say only that the transaction is aborted. So their
//! results are checked in the order of sending. `try_join` would give whichever error it came upon first.

mod catalogs;
mod databases;
mod leavers;
mod objects;
mod partitions;
mod passwords;
mod query;
mod replica;
mod roles;
mod server;
mod signatures;
mod templates;
mod text;

use futures_util::{StreamExt, stream};
use regrant_core::backend::{Context, Rules, State};
use regrant_core::{Error, ErrorKind, Event, Result};
use tokio_postgres::Client;
use tokio_postgres::error::SqlState;

pub(crate) use self::passwords::StoredPasswords;
pub(crate) use self::query::Extent;
use self::query::Rows;
use crate::connect::{
    Connection, Fault, MOST_READERS, Pool, Readers, Settings, activity, explain, milliseconds,
};
use crate::facts::Facts;

/// What a read depends on besides its connections.
#[derive(Clone, Copy)]
pub(crate) struct ReadContext<'a> {
    pub rules: &'a Rules,
    pub settings: &'a Settings,
    pub context: &'a Context,
}

/// What the open transaction of an apply sees.
pub(crate) struct ReadBack {
    pub state: State,
    pub passwords: StoredPasswords,
}

/// With an empty search path the server spells types in full. Compiling a catalog query costs more than running it.
pub(crate) const SETUP: &str =
    "SET LOCAL search_path = pg_catalog, pg_temp; SET LOCAL jit = off; SET LOCAL work_mem = '64MB'";
const BEGIN: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";

type Fetched<T> = std::result::Result<T, tokio_postgres::Error>;

fn failed(error: tokio_postgres::Error) -> Error {
    let cause = explain(&error);
    let error = Error::new(
        ErrorKind::Connection,
        format!("cannot read the catalogs: {cause}"),
    );
    match ["22021", "22P05", "utf-8"]
        .iter()
        .any(|sign| cause.contains(sign))
    {
        true => error.help(
            "a name is not valid in this database's encoding; rename that role or object in ASCII",
        ),
        false => error,
    }
}

/// The server, every database in scope, and any other in which a leaver has something.
pub(crate) async fn everything(login: ReadContext<'_>, pool: &Pool) -> Result<(State, Facts)> {
    let rules = login.rules;
    let home = pool.take(None).await?;
    let mut builder = fetch(&home, server::read(login, &home, &opening(login))).await??;
    fetch(&home, leavers::read_server(&mut builder, &home, rules)).await?;
    let databases = databases::to_read(login, &mut builder)?;
    let extent = builder.extent(login);

    // The configured database goes first, so that it shares the snapshot of the roles and that is soon let go.
    let (at_home, others): (Vec<_>, Vec<_>) = databases
        .into_iter()
        .partition(|&id| Some(id) == builder.state.default_database);
    for id in at_home {
        builder
            .add_database(id, &fetch(&home, in_database(login, &home, &extent)).await?)
            .map_err(failed)?;
    }
    fetch(&home, home.batch_execute("ROLLBACK")).await?;
    pool.put_back(None, home);

    let total = others.len();
    let readers = Readers::new(pool);
    let read_one = async |id, name: String| {
        let reader = readers.connect(&name).await?;
        let connection = &reader.connection;
        fetch(connection, connection.batch_execute(&opening(login))).await?;
        let rows = fetch(connection, in_database(login, connection, &extent)).await?;
        fetch(connection, connection.batch_execute("ROLLBACK")).await?;
        readers.finish(reader, &name).await;
        Ok::<_, Error>((id, rows))
    };
    let reads: Vec<_> = others
        .into_iter()
        .map(|id| read_one(id, builder.state.object(id).name().to_owned()))
        .collect();
    let mut reads = stream::iter(reads).buffered(MOST_READERS).enumerate();
    while let Some((at, read)) = reads.next().await {
        let (id, rows) = read?;
        builder.add_database(id, &rows).map_err(failed)?;
        login.context.report(Event::Progress {
            done: at + 1,
            total,
        });
    }
    builder.finish(login)
}

fn opening(login: ReadContext<'_>) -> String {
    format!(
        "{BEGIN}; SET LOCAL lock_timeout = {}; {SETUP}",
        milliseconds(login.context.options.lock_timeout)
    )
}

/// Runs queries on `connection` within `--timeout`, and puts their failure into words.
async fn fetch<T>(connection: &Connection, queries: impl Future<Output = Fetched<T>>) -> Result<T> {
    match connection.ask(queries).await {
        Ok(fetched) => Ok(fetched),
        Err(Fault::Silent(silence)) => Err(silence.error("reading the catalogs")),
        Err(Fault::Driver(error)) if error.code() == Some(&SqlState::LOCK_NOT_AVAILABLE) => {
            let mut message = format!("cannot read the catalogs: {}", explain(&error));
            if let Ok(Some(holders)) = holders_of_catalogs(connection).await {
                message += &format!(": blocked by {holders}");
            }
            Err(Error::new(ErrorKind::Connection, message).help(
                "run again when the session that has locked them is done, or raise --lock-timeout",
            ))
        }
        Err(Fault::Driver(error)) => Err(failed(error)),
    }
}

/// Who keeps readers out of a catalog. The catalogs that this needs may be the locked ones, so it hardly waits.
async fn holders_of_catalogs(connection: &Connection) -> Result<Option<String>, Fault> {
    let query = format!(
        "ROLLBACK; {BEGIN}; SET LOCAL lock_timeout = 100; {SETUP};
         SELECT pid FROM pg_locks
         WHERE granted AND mode = 'AccessExclusiveLock' AND relation < 16384
           AND (database = 0 OR database = (SELECT oid FROM pg_database WHERE datname = current_database()))"
    );
    let holders = activity::numbers(&connection.rows(&query).await?, 0);
    if holders.is_empty() {
        return Ok(None);
    }
    activity::describe(connection, &holders).await.map(Some)
}

async fn in_database(login: ReadContext<'_>, client: &Client, extent: &Extent) -> Fetched<Rows> {
    let mut rows = query::database(client, extent).await?;
    rows.signatures = signatures::resolve(client, login.rules.signatures(), &rows.objects).await?;
    Ok(rows)
}

/// The server and part of the connected database, as the open transaction of an apply sees them.
pub(crate) async fn back(
    login: ReadContext<'_>,
    client: &Client,
    extent: Option<&Extent>,
) -> Fetched<Result<ReadBack>> {
    let mut builder = match server::read(login, client, SETUP).await? {
        Ok(builder) => builder,
        Err(error) => return Ok(Err(error)),
    };
    if let (Some(extent), Some(connected)) = (extent, builder.state.default_database) {
        builder.add_database(connected, &query::database(client, extent).await?)?;
    }
    Ok(Ok(ReadBack {
        state: builder.state,
        passwords: builder.passwords,
    }))
}

//! Reading the catalogs into a state and its facts.
//!
//! A read starts in the configured database with what all databases share ([`server`]). Then it
//! chooses the databases that the policy bears on ([`scope`]), and reads each of them with a fixed
//! number of queries, in one transaction ([`database`]). A [`helper`] may take a share of the
//! configured one. The queries are in the `sql` directory, and their rows go into a [`Builder`].
//!
//! Queries are sent together, and once one fails, those behind it say only that the transaction is
//! aborted. So they are awaited with `join!`, and their results are checked in the order of
//! sending. `try_join!` would give whichever error it came upon first.

mod builder;
mod closed_catalogs;
mod database;
mod dependencies;
mod details;
mod extent;
mod failure;
mod for_login;
mod helper;
mod leavers;
mod memberships;
mod object_query;
mod objects;
mod parameters;
mod partitions;
mod passwords;
mod replica;
mod roles;
mod scope;
mod server;
mod signatures;
mod stored;
mod templates;
mod text;

use futures_util::{StreamExt, stream};
use regrant_core::backend::{
    Context, Coverage, ObjectId, ReadRequest, Rules, SecretSources, Snapshot, State,
};
use regrant_core::{Event, Result};
use tokio::join;
use tokio_postgres::{Client, Row};

use self::builder::Builder;
use self::closed_catalogs::ClosedCatalogs;
use self::database::{DatabaseRows, Source};
pub(crate) use self::extent::{Extent, RelationNames};
use self::failure::{read_error, run_queries};
use self::helper::Helper;
pub(crate) use self::passwords::StoredPasswords;
use self::scope::Chooser;
pub(crate) use self::stored::reopen;
use crate::connect::{MOST_READERS, Pool, Readers, Settings, milliseconds};
use crate::facts::Facts;

/// The settings that the queries need. With only the catalogs on its search path, the server
/// spells types in full. Compiling a catalog query costs more than running it.
pub(crate) const SETUP: &str = "SET LOCAL search_path = pg_catalog, pg_temp; SET LOCAL jit = off; \
                                SET LOCAL work_mem = '64MB'";
const BEGIN: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";
/// A read shares its work out among its own connections. The server's parallel workers take longer
/// to start than they save.
const NO_WORKERS: &str = "SET LOCAL max_parallel_workers_per_gather = 0";

/// The result of a query, before its failure is put into words.
type QueryResult<T> = std::result::Result<T, tokio_postgres::Error>;

/// What a read depends on besides its connections.
#[derive(Clone, Copy)]
pub(crate) struct ReadContext<'a> {
    pub rules: &'a Rules,
    pub passwords: &'a SecretSources,
    pub settings: &'a Settings,
    pub context: &'a Context,
    pub request: &'a ReadRequest,
}

impl ReadContext<'_> {
    fn is_for_snapshot(self) -> bool {
        self.request.coverage == Coverage::Snapshot
    }

    /// The statements that start a read's transaction.
    fn begin(self) -> String {
        let lock_timeout = milliseconds(self.context.options.lock_timeout);
        format!("{BEGIN}; SET LOCAL lock_timeout = {lock_timeout}; {SETUP}; {NO_WORKERS}")
    }
}

/// What the open transaction of an apply sees.
pub(crate) struct ReadBack {
    pub state: State,
    pub passwords: StoredPasswords,
}

/// Reads the server, every database in scope, and any other that the policy bears on.
pub(crate) async fn everything(read: ReadContext<'_>, pool: &Pool) -> Result<Snapshot<Facts>> {
    let options = &read.context.options;
    let home = pool.take(None).await?;
    let begun = run_queries(&home, options, server::begin(&home, &read.begin())).await??;
    let can_be_helped = begun.may_share_snapshot() && !read.is_for_snapshot();
    let queries = async {
        let call = async {
            if !can_be_helped {
                return Ok(None);
            }
            Helper::call(pool, &home, read.begin()).await
        };
        let (helper, builder) = join!(call, Box::pin(server::read(read, &home, begun)));
        Ok((helper?, builder?))
    };
    let (mut helper, builder) = run_queries(&home, options, queries).await?;
    let mut builder = builder?;
    run_queries(
        &home,
        options,
        leavers::read_server(&mut builder, &home, read),
    )
    .await?;
    if read.is_for_snapshot() {
        Box::pin(stored::take::read_databases(read, pool, home, &mut builder)).await?;
        return builder.finish(read);
    }
    let chooser = Chooser {
        rules: read.rules,
        options,
        closed: &builder.closed_databases,
        needs_named_databases: true,
    };
    let mut databases = chooser.databases_to_read(&mut builder.state, &builder.facts)?;
    let extent = Extent::of_read(read, builder.facts.major, builder.leaver_oids());

    // The configured database goes first. So it shares a transaction with the roles, and that
    // transaction is soon over.
    if let Some(configured) = builder.state.default_database
        && databases.contains(&configured)
    {
        let source = Source {
            client: &home,
            closed: &builder.closed_catalogs,
            helper: helper.take(),
        };
        let queries = database::fetch_all(source, read.rules, &extent);
        let rows = run_queries(&home, options, queries).await?;
        builder
            .add_database(configured, &rows)
            .map_err(read_error)?;
        databases.retain(|&id| id != configured);
    }
    drop(helper);
    run_queries(&home, options, home.batch_execute("ROLLBACK")).await?;
    pool.put_back(None, home);

    add_other_databases(read, pool, &extent, &databases, &mut builder).await?;
    builder.finish(read)
}

/// Reads several databases at once. They are added in the given order, whichever answers first,
/// so that ids are the same in every run.
async fn add_other_databases(
    read: ReadContext<'_>,
    pool: &Pool,
    extent: &Extent,
    databases: &[ObjectId],
    builder: &mut Builder,
) -> Result<()> {
    let readers = Readers::new(pool);
    let mut fetches = Vec::new();
    for &id in databases {
        let name = builder.state.object(id).name().to_owned();
        fetches.push(fetch_other_database(read, &readers, extent, name));
    }
    let mut fetched = stream::iter(fetches).buffered(MOST_READERS);
    let mut done = 0;
    while let Some(rows) = fetched.next().await {
        builder
            .add_database(databases[done], &rows?)
            .map_err(read_error)?;
        done += 1;
        read.context.report(Event::Progress {
            done,
            total: databases.len(),
        });
    }
    Ok(())
}

async fn fetch_other_database(
    read: ReadContext<'_>,
    readers: &Readers<'_>,
    extent: &Extent,
    name: String,
) -> Result<DatabaseRows> {
    let options = &read.context.options;
    let reader = readers.connect(&name).await?;
    let connection = &reader.connection;
    let queries = async {
        let closed = ClosedCatalogs::begin_and_find(connection, &read.begin()).await?;
        database::fetch_all(Source::alone(connection, &closed), read.rules, extent).await
    };
    let rows = run_queries(connection, options, queries).await?;
    run_queries(connection, options, connection.batch_execute("ROLLBACK")).await?;
    readers.finish(reader, &name).await;
    Ok(rows)
}

/// Reads the server, and `extent` of the connected database, in the open transaction of an apply.
///
/// The outer error is a query's, which the caller puts into words.
pub(crate) async fn back(
    read: ReadContext<'_>,
    client: &Client,
    extent: Option<&Extent>,
) -> QueryResult<Result<ReadBack>> {
    // The futures of pipelined queries are large. Unless they are boxed, each caller up the apply
    // holds copies of them, which overflows the stack in a debug build.
    let begun = match server::begin(client, SETUP).await? {
        Ok(begun) => begun,
        Err(error) => return Ok(Err(error)),
    };
    let mut builder = match Box::pin(server::read(read, client, begun)).await? {
        Ok(builder) => builder,
        Err(error) => return Ok(Err(error)),
    };
    if let Some(extent) = extent
        && let Some(connected) = builder.state.default_database
    {
        let source = Source::alone(client, &builder.closed_catalogs);
        let rows = Box::pin(database::fetch(source, extent)).await?;
        builder.add_database(connected, &rows)?;
    }
    Ok(Ok(ReadBack {
        state: builder.state,
        passwords: builder.passwords,
    }))
}

/// The rows of `query` if they are needed. Otherwise it is never sent, and there are none.
async fn only_if(
    is_needed: bool,
    query: impl Future<Output = QueryResult<Vec<Row>>>,
) -> QueryResult<Vec<Row>> {
    if is_needed {
        query.await
    } else {
        Ok(Vec::new())
    }
}

//! Reading the catalogs: a fixed number of queries for each database, from one snapshot.

mod leavers;
mod objects;
mod query;
mod roles;
mod server;
mod signatures;

use futures_util::{StreamExt, stream};
use regrant_core::backend::{ObjectId, Presence, PrincipalId, State, some_of};
use regrant_core::{Error, ErrorKind, Event, Result};
use rustc_hash::{FxHashMap, FxHashSet};
use tokio_postgres::Client;

pub(crate) use self::leavers::{Leaver, Remnant};
use self::objects::Builder;
pub(crate) use self::query::Extent;
use self::query::Rows;
use crate::connect::explain;
use crate::kinds::DATABASE;
use crate::session::Login;

/// How many databases are read at once, each on a connection of its own.
const MOST_CONNECTIONS: usize = 8;

/// With an empty search path the server spells types in full. Compiling a catalog query costs more than running it.
pub(crate) const SETUP: &str =
    "SET LOCAL search_path = pg_catalog, pg_temp; SET LOCAL jit = off; SET LOCAL work_mem = '64MB'";
const BEGIN: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";

type Fetched<T> = std::result::Result<T, tokio_postgres::Error>;

/// How the login's sessions start in one database, which can have settings of its own.
pub(crate) struct Start {
    pub acting: Option<PrincipalId>,
    pub is_read_only: bool,
    pub has_event_triggers: bool,
}

/// What a read finds that the core has no words for.
#[derive(Default)]
pub(crate) struct Facts {
    pub major: u32,
    /// Whose privileges statements run with. It differs from the login where that has a `role` setting.
    pub acting: Option<PrincipalId>,
    pub is_superuser: bool,
    /// Whether the session cannot write, so that it is not the one that will apply.
    pub is_read_only: bool,
    pub starts: FxHashMap<ObjectId, Start>,
    /// How many locks one transaction can take and leave room for other sessions.
    pub lock_budget: usize,
    /// Each role's stored password, if the policy states any and the login may read them.
    pub verifiers: Option<FxHashMap<String, String>>,
    /// For each parameter that the policy sets for a role and the server knows, who may set it.
    pub parameter_contexts: FxHashMap<String, String>,
    /// Roles with settings that are not read: for one database only, or named like secrets.
    pub has_other_settings: FxHashSet<PrincipalId>,
    /// The custom settings that are stored with capitals. The server finds those only by that spelling.
    pub setting_spellings: Vec<(PrincipalId, String)>,
    pub row_secured: Vec<ObjectId>,
    /// The databases in which the server checks no privilege on large objects.
    pub open_large_objects: Vec<ObjectId>,
    /// For tables with indexes, how many more locks a change of owner takes.
    pub extra_locks: FxHashMap<ObjectId, usize>,
    /// Each foreign server's wrapper, which its new owner must be able to use.
    pub wrappers: FxHashMap<ObjectId, ObjectId>,
    pub leavers: FxHashMap<PrincipalId, Leaver>,
}

fn failed(error: tokio_postgres::Error) -> Error {
    let cause = explain(&error);
    let error = Error::new(ErrorKind::Connection, format!("cannot read the catalogs: {cause}"));
    match ["22021", "22P05", "utf-8"].iter().any(|sign| cause.contains(sign)) {
        true => error.help("a name is not valid in this database's encoding; rename that role or object in ASCII"),
        false => error,
    }
}

/// The server, every database in scope, and any other in which a leaver has something.
pub(crate) async fn everything(login: &Login, home: &Client) -> Result<(State, Facts)> {
    let rules = &*login.server.rules;
    let mut builder = server::read(login, home, &format!("{BEGIN}; {SETUP}")).await.map_err(failed)??;
    leavers::read_server(&mut builder, home, rules).await.map_err(failed)?;
    let databases = databases_to_read(login, &mut builder)?;
    let extent = Extent::of_rules(rules, builder.facts.major, builder.leaver_oids(), login.context.reads_everything);

    // The configured database goes first, so that it shares the snapshot of the roles and that is soon let go.
    let (at_home, others): (Vec<_>, Vec<_>) =
        databases.into_iter().partition(|&id| Some(id) == builder.state.default_database);
    for id in at_home {
        builder.add_database(id, &in_database(login, home, &extent).await.map_err(failed)?).map_err(failed)?;
    }
    home.batch_execute("ROLLBACK").await.map_err(failed)?;

    let total = others.len();
    let read_one = async |id, name: String| {
        let connection = login.settings.connect(Some(&name)).await?;
        connection.batch_execute(&format!("{BEGIN}; {SETUP}")).await.map_err(failed)?;
        let rows = in_database(login, &connection, &extent).await.map_err(failed)?;
        connection.batch_execute("ROLLBACK").await.map_err(failed)?;
        Ok::<_, Error>((id, rows))
    };
    let reads: Vec<_> = others.into_iter().map(|id| read_one(id, builder.state.object(id).name().to_owned())).collect();
    let mut reads = stream::iter(reads).buffered(MOST_CONNECTIONS).enumerate();
    while let Some((at, read)) = reads.next().await {
        let (id, rows) = read?;
        builder.add_database(id, &rows).map_err(failed)?;
        login.context.report(Event::Progress { done: at + 1, total });
    }
    Ok((builder.state, builder.facts))
}

async fn in_database(login: &Login, client: &Client, extent: &Extent) -> Fetched<Rows> {
    let mut rows = query::database(client, extent).await?;
    rows.signatures = signatures::resolve(client, login.server.rules.signatures(), &rows.objects).await?;
    Ok(rows)
}

/// The server and part of the connected database, as the open transaction of an apply sees them.
pub(crate) async fn back(login: &Login, client: &Client, extent: Option<&Extent>) -> Fetched<Result<(State, Facts)>> {
    let mut builder = match server::read(login, client, SETUP).await? {
        Ok(builder) => builder,
        Err(error) => return Ok(Err(error)),
    };
    if let (Some(extent), Some(connected)) = (extent, builder.state.default_database) {
        builder.add_database(connected, &query::database(client, extent).await?)?;
    }
    Ok(Ok((builder.state, builder.facts)))
}

fn databases_to_read(login: &Login, builder: &mut Builder) -> Result<Vec<ObjectId>> {
    let (rules, state) = (&login.server.rules, &mut builder.state);
    let all: Vec<_> = state.children(None).iter().copied().filter(|&id| state.object(id).kind == DATABASE).collect();
    let (mut to_read, mut passed) = (Vec::new(), Vec::new());
    for id in all {
        let (name, is_system) = (state.object(id).name().to_owned(), state.object(id).presence == Presence::System);
        let is_in_scope = rules.covers_database(&name, Some(id) == state.default_database, is_system);
        let has_leavers = builder.facts.leavers.values().any(|leaver| leaver.databases.contains(&id));
        let is_closed = builder.closed.contains(&id) && Some(id) != state.default_database;
        if !is_in_scope && !has_leavers {
            passed.extend((!is_system && name != "postgres").then_some(name));
        } else if !is_closed {
            to_read.push(id);
        } else if rules.names_database(&name) {
            return Err(Error::new(
                ErrorKind::Connection,
                format!("database {name} is in scope, and this login cannot connect to it"),
            )
            .help("grant the login CONNECT on it, or take it out of `scope.databases`"));
        } else {
            state.object_mut(id).presence = Presence::Unreadable;
            state.blind_spots.push(format!("database {name} was not read: this login cannot connect to it"));
        }
    }
    passed.sort();
    state
        .blind_spots
        .extend((!passed.is_empty()).then(|| format!("other databases are out of scope: {}", some_of(passed, 5))));
    Ok(to_read)
}

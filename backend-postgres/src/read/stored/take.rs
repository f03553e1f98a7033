//! Reading for a snapshot: every database that the login can reach, with all that any policy could
//! ask about.

use std::collections::BTreeMap;
use std::mem::take;

use futures_util::{StreamExt, stream};
use regrant_core::backend::{Hidden, ObjectId, Origin, Presence};
use regrant_core::{ErrorKind, Event, Result};
use tokio_postgres::Client;
use tokio_postgres::types::Type;

use crate::connect::{Connection, MOST_READERS, Pool, Readers};
use crate::facts::{Contents, DatabaseRecord, Demand, Inventory, catalogs};
use crate::kinds::DATABASE;
use crate::read::builder::Builder;
use crate::read::closed_catalogs::{ClosedCatalogs, Parameter};
use crate::read::database::{self, DatabaseRows, Source};
use crate::read::failure::{read_error, run_queries};
use crate::read::text::Text;
use crate::read::{Extent, QueryResult, ReadContext, scope};

const SIZES: &str = include_str!("../sql/database/sizes.sql");
const SEARCH_PATH: &str = include_str!("../sql/database/search_path.sql");

/// How much a database matters to the policy at hand.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Concern {
    /// The one that the target connects to.
    Configured,
    /// One that is in scope, or that a `forbid` rule is about.
    Judged,
    /// Any other. If it cannot be read, the snapshot does without it.
    Other,
}

/// Past these numbers, a snapshot has only what has a grant or is named by the policy at hand.
struct Limits {
    columns: i64,
    large_objects: i64,
}

impl Concern {
    /// A server may have hundreds of other databases, and all must fit in one file.
    fn limits(self) -> Limits {
        match self {
            Self::Configured | Self::Judged => Limits {
                columns: 1_000_000,
                large_objects: 100_000,
            },
            Self::Other => Limits {
                columns: 20_000,
                large_objects: 1_000,
            },
        }
    }
}

struct Chosen {
    id: ObjectId,
    name: String,
    concern: Concern,
}

struct Fetched {
    rows: DatabaseRows,
    contents: Contents,
}

/// Reads the databases into `builder`, which has the server. `home` is in the read's transaction.
pub(in crate::read) async fn read_databases(
    read: ReadContext<'_>,
    pool: &Pool,
    home: Connection,
    builder: &mut Builder,
) -> Result<()> {
    let options = &read.context.options;
    let mut inventory = Inventory {
        databases: BTreeMap::new(),
        demand: Demand::of(read.rules),
        blind_spots_of_server: builder.state.blind_spots.len(),
    };
    let mut chosen = choose(read, builder, &mut inventory)?;
    let extent = Extent::of_snapshot(read, builder.facts.major, builder.leaver_oids());

    for database in chosen.extract_if(.., |each| each.concern == Concern::Configured) {
        let closed = &builder.closed_catalogs;
        let fetching = Box::pin(fetch(&home, closed, read, &extent, database.concern));
        let fetched = run_queries(&home, options, fetching).await;
        add(builder, &mut inventory, &database, fetched)?;
    }
    run_queries(&home, options, home.batch_execute("ROLLBACK")).await?;
    pool.put_back(None, home);

    let readers = Readers::new(pool);
    let mut fetches = Vec::new();
    for database in &chosen {
        fetches.push(Box::pin(fetch_other(read, &readers, &extent, database)));
    }
    let mut answers = stream::iter(fetches).buffered(MOST_READERS);
    let mut done = 0;
    while let Some(fetched) = answers.next().await {
        add(builder, &mut inventory, &chosen[done], fetched)?;
        done += 1;
        let total = chosen.len();
        read.context.report(Event::Progress { done, total });
    }
    builder.facts.inventory = Some(inventory);
    Ok(())
}

/// Records every database, and gives those to read.
fn choose(
    read: ReadContext<'_>,
    builder: &mut Builder,
    inventory: &mut Inventory,
) -> Result<Vec<Chosen>> {
    let mut chosen = Vec::new();
    for id in builder.state.children(None).to_vec() {
        let database = builder.state.object(id);
        if database.kind != DATABASE {
            continue;
        }
        let name = database.name().to_owned();
        let mut record = DatabaseRecord {
            presence: database.presence,
            closed_to: builder.closed_databases.get(&id).copied(),
            contents: None,
            blind_spots: Vec::new(),
        };
        let concern = if Some(id) == builder.state.default_database {
            Concern::Configured
        } else if scope::is_judged(read.rules, &builder.state, id) {
            Concern::Judged
        } else {
            Concern::Other
        };
        // While anyone is connected to a template, no database can be made from it.
        let is_wanted = concern != Concern::Other
            || record.presence != Presence::System
            || has_something_of_an_ordinary_role(builder, id);
        match record.closed_to {
            _ if !is_wanted => {}
            Some(closed_to) if concern != Concern::Configured => {
                scope::refuse_if_named(read.rules, &name)?;
                let blind_spot = scope::mark_unreadable(&mut builder.state, id, closed_to);
                record.blind_spots.push(blind_spot);
            }
            _ => chosen.push(Chosen { id, name, concern }),
        }
        inventory.databases.insert(id, record);
    }
    Ok(chosen)
}

fn has_something_of_an_ordinary_role(builder: &Builder, database: ObjectId) -> bool {
    builder.facts.leavers.iter().any(|(&role, leaver)| {
        builder.state.principal(role).origin == Origin::Ordinary
            && leaver.databases.contains(&database)
    })
}

fn add(
    builder: &mut Builder,
    inventory: &mut Inventory,
    database: &Chosen,
    fetched: Result<Fetched>,
) -> Result<()> {
    let mut earlier = take(&mut builder.state.blind_spots);
    let mut contents = None;
    match fetched {
        Ok(fetched) => {
            builder
                .add_database(database.id, &fetched.rows)
                .map_err(read_error)?;
            contents = Some(fetched.contents);
            // By these, a diff tells a view that reads nothing from one that could not be followed.
            let mut closed = catalogs::OF_DEPENDENCIES.to_vec();
            closed.retain(|&catalog| builder.facts.is_closed(catalog, Some(database.id)));
            for catalog in closed {
                let blind_spot = format!("{} is closed in {}", catalog.name, database.name);
                let dependencies = builder.state.dependencies_mut();
                dependencies.blind_spots.push(blind_spot);
            }
        }
        // A pooler or `pg_hba.conf` may well keep the login out of what its policy is not about.
        Err(error)
            if database.concern == Concern::Other && error.kind() == ErrorKind::Connection =>
        {
            let Chosen { id, name, .. } = database;
            builder.state.object_mut(*id).presence = Presence::Unreadable;
            builder.state.hide(Hidden {
                container: Some(*id),
                kinds: Vec::new(),
                blind_spot: format!("database {name} was not read: {}", error.headline()),
            });
        }
        Err(error) => return Err(error),
    }

    let own = take(&mut builder.state.blind_spots);
    for blind_spot in &own {
        if !earlier.contains(blind_spot) {
            earlier.push(blind_spot.clone());
        }
    }
    builder.state.blind_spots = earlier;
    if let Some(record) = inventory.databases.get_mut(&database.id) {
        record.contents = contents;
        record.blind_spots = own;
    }
    Ok(())
}

async fn fetch_other(
    read: ReadContext<'_>,
    readers: &Readers<'_>,
    extent: &Extent,
    database: &Chosen,
) -> Result<Fetched> {
    let options = &read.context.options;
    let reader = readers.connect(&database.name).await?;
    let connection = &reader.connection;
    let queries = async {
        let closed = ClosedCatalogs::begin_and_find(connection, &read.begin()).await?;
        fetch(connection, &closed, read, extent, database.concern).await
    };
    let fetched = run_queries(connection, options, queries).await?;
    run_queries(connection, options, connection.batch_execute("ROLLBACK")).await?;
    readers.finish(reader, &database.name).await;
    Ok(fetched)
}

async fn fetch(
    client: &Client,
    closed: &ClosedCatalogs,
    read: ReadContext<'_>,
    extent: &Extent,
    concern: Concern,
) -> QueryResult<Fetched> {
    let limits = concern.limits();
    let parameters: [Parameter; 2] = [
        (&limits.columns, Type::INT8),
        (&limits.large_objects, Type::INT8),
    ];
    let mut contents = Contents {
        has_all_columns: false,
        has_all_large_objects: false,
        has_built_ins: concern == Concern::Configured,
        search_path: search_path(client).await?,
    };
    for sizes in closed.query(client, SIZES, &parameters).await? {
        contents.has_all_columns = sizes.try_get("has_few_columns")?;
        contents.has_all_large_objects = sizes.try_get("has_few_large_objects")?;
    }
    let source = Source::alone(client, closed);
    let rows = database::fetch_all(source, read.rules, &extent.with(&contents)).await?;
    Ok(Fetched { rows, contents })
}

async fn search_path(client: &Client) -> QueryResult<Vec<String>> {
    client
        .batch_execute("SAVEPOINT spelling; SET LOCAL search_path TO DEFAULT")
        .await?;
    let row = client.query_typed_one(SEARCH_PATH, &[]).await?;
    client
        .batch_execute("ROLLBACK TO spelling; RELEASE spelling")
        .await?;
    let schemas: Vec<Text> = row.try_get(0)?;
    Ok(schemas.iter().map(|name| name.to_string()).collect())
}

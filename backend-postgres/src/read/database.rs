//! Reading one database: its queries, and the order in which their rows are added.

use std::collections::BTreeMap;

use regrant_core::backend::{ObjectId, Rules};
use rustc_hash::FxHashSet;
use tokio::join;
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Row};

use super::builder::{Builder, ObjectAddress, PG_DATABASE};
use super::closed_catalogs::{ClosedCatalogs, Parameter};
use super::dependencies::{self, DependencyRows};
use super::details::{self, ObjectDetail};
use super::extent::{Extent, Purpose};
use super::for_login::acting_role;
use super::helper::Helper;
use super::{QueryResult, leavers, object_query, only_if, signatures};
use crate::facts::SessionDefaults;
use crate::kinds::COLUMN;

const PARTITIONS: &str = include_str!("sql/database/partitions.sql");
const ROW_POLICIES: &str = include_str!("sql/database/row_policies.sql");
const RUNS_AS_OWNER: &str = include_str!("sql/database/runs_as_owner.sql");
const DEFAULT_SEQUENCES: &str = include_str!("sql/database/default_sequences.sql");
const SESSION_DEFAULTS: &str = include_str!("sql/database/session_defaults.sql");
const DEPENDENCIES: &str = include_str!("sql/leavers/dependencies.sql");

/// What one database answered. Each list of rows is named after its query, and is empty if the
/// query was not needed.
pub(super) struct DatabaseRows {
    closed_catalogs: ClosedCatalogs,
    objects: Vec<Row>,
    details: Vec<Row>,
    partitions: Vec<Row>,
    row_policies: Vec<Row>,
    runs_as_owner: Vec<Row>,
    default_sequences: Vec<Row>,
    session_defaults: Vec<Row>,
    dependencies: Vec<Row>,
    owned_objects: Vec<Row>,
    /// What views and routines use, if that was asked for.
    uses: Option<DependencyRows>,
    /// If it was not, whether there is any such thing.
    has_unread_uses: bool,
    /// The server's spelling of each signature that the policy spells otherwise.
    signatures: BTreeMap<String, String>,
}

/// A connection to one database, within a read's transaction.
pub(super) struct Source<'a> {
    pub client: &'a Client,
    pub closed: &'a ClosedCatalogs,
    pub helper: Option<Helper>,
}

impl<'a> Source<'a> {
    pub fn alone(client: &'a Client, closed: &'a ClosedCatalogs) -> Self {
        Self {
            client,
            closed,
            helper: None,
        }
    }
}

/// Fetches `extent` of the connected database, and how it spells the signatures in `rules`.
pub(super) async fn fetch_all(
    source: Source<'_>,
    rules: &Rules,
    extent: &Extent,
) -> QueryResult<DatabaseRows> {
    let client = source.client;
    let mut rows = Box::pin(fetch(source, extent)).await?;
    let with_columns = rows.relations_with_columns()?;
    if let Some(uses) = &mut rows.uses {
        uses.fetch_columns(client, &rows.closed_catalogs, with_columns)
            .await?;
    }
    rows.signatures = signatures::resolve(client, rules.signatures(), &rows.objects).await?;
    Ok(rows)
}

/// Fetches `extent` of the connected database.
pub(super) async fn fetch(source: Source<'_>, extent: &Extent) -> QueryResult<DatabaseRows> {
    let Source {
        client,
        closed,
        helper,
    } = source;
    let Some(helper) = helper else {
        let objects_query = object_query::for_database(extent);
        return fetch_with(client, closed, extent, &objects_query).await;
    };

    let first_half = object_query::first_half(extent);
    let second_half = object_query::second_half(extent);
    let names = names_in(extent);
    let own = Box::pin(fetch_with(client, closed, extent, &first_half));
    let shared = helper.share(own, closed, &second_half, &names).await;
    let mut rows = shared.own?;
    rows.objects.extend(match shared.helpers {
        Some(objects) => objects,
        None => closed.query(client, &second_half, &names).await?,
    });
    Ok(rows)
}

/// The parameters of a query for objects.
fn names_in(extent: &Extent) -> [Parameter<'_>; 6] {
    [
        (&extent.named_schemas, Type::TEXT_ARRAY),
        (&extent.named_columns, Type::TEXT_ARRAY),
        (&extent.tables_with_columns, Type::TEXT_ARRAY),
        (&extent.named_types, Type::TEXT_ARRAY),
        (&extent.only_relations.schemas, Type::TEXT_ARRAY),
        (&extent.only_relations.names, Type::TEXT_ARRAY),
    ]
}

/// Sends `objects_query` and the queries for all else, in one round trip.
async fn fetch_with(
    client: &Client,
    closed: &ClosedCatalogs,
    extent: &Extent,
    objects_query: &str,
) -> QueryResult<DatabaseRows> {
    let names = names_in(extent);
    let leavers: [Parameter; 1] = [(&extent.leavers, Type::OID_ARRAY)];
    let details_query = details::query(extent);
    let owned_objects_query = leavers::owned_objects_query(extent.major);

    let is_planning = matches!(extent.purpose, Purpose::Plan);
    let has_leavers = !extent.leavers.is_empty();
    let fetch_uses = async {
        if !extent.needs_dependencies {
            return Ok(None);
        }
        Box::pin(dependencies::fetch(client, closed, extent.major))
            .await
            .map(Some)
    };
    let (
        uses,
        objects,
        details,
        partitions,
        row_policies,
        runs_as_owner,
        default_sequences,
        session_defaults,
        dependencies,
        owned_objects,
        unread_uses,
    ) = join!(
        // These go first, so that they are parsed while the server answers the others.
        fetch_uses,
        closed.query(client, objects_query, &names),
        only_if(is_planning, closed.query(client, details_query, &[])),
        only_if(is_planning, closed.query(client, PARTITIONS, &[])),
        only_if(is_planning, closed.query(client, ROW_POLICIES, &[])),
        only_if(
            extent.may_change_owners,
            closed.query(client, RUNS_AS_OWNER, &[])
        ),
        only_if(
            extent.grants_insert || extent.needs_dependencies,
            closed.query(client, DEFAULT_SEQUENCES, &[])
        ),
        only_if(is_planning, closed.query(client, SESSION_DEFAULTS, &[])),
        only_if(has_leavers, closed.query(client, DEPENDENCIES, &leavers)),
        only_if(
            has_leavers,
            closed.query(client, &owned_objects_query, &leavers)
        ),
        only_if(
            is_planning && !extent.needs_dependencies,
            closed.query(client, dependencies::EXIST, &[])
        ),
    );
    // In the order of the queries, since one that fails makes the later ones fail too.
    Ok(DatabaseRows {
        uses: uses?,
        objects: objects?,
        details: details?,
        partitions: partitions?,
        row_policies: row_policies?,
        runs_as_owner: runs_as_owner?,
        default_sequences: default_sequences?,
        session_defaults: session_defaults?,
        dependencies: dependencies?,
        owned_objects: owned_objects?,
        has_unread_uses: !unread_uses?.is_empty(),
        closed_catalogs: closed.clone(),
        signatures: BTreeMap::new(),
    })
}

impl DatabaseRows {
    /// The oids of the relations of which a column was read, some more than once.
    fn relations_with_columns(&self) -> QueryResult<Vec<u32>> {
        let mut oids = Vec::new();
        for row in &self.objects {
            let kind: i32 = row.try_get("kind")?;
            if kind == i32::from(COLUMN.0) {
                oids.push(row.try_get("parent")?);
            }
        }
        Ok(oids)
    }

    /// The objects that these rows refer to by oid.
    fn referenced_objects(
        &self,
        details: &[ObjectDetail],
    ) -> QueryResult<FxHashSet<ObjectAddress>> {
        let mut referenced = FxHashSet::default();
        for detail in details {
            referenced.insert(detail.object);
            if let Some(other) = detail.other_object() {
                referenced.insert(other);
            }
        }
        let with_columns = self.relations_with_columns()?;
        referenced.extend(with_columns.into_iter().map(ObjectAddress::relation));
        for row in &self.partitions {
            referenced.insert(ObjectAddress::relation(row.try_get("child")?));
            referenced.insert(ObjectAddress::relation(row.try_get("parent")?));
        }
        for row in &self.default_sequences {
            referenced.insert(ObjectAddress::relation(row.try_get("table_oid")?));
            referenced.insert(ObjectAddress::relation(row.try_get("used")?));
        }
        for row in &self.row_policies {
            referenced.insert(ObjectAddress::relation(row.try_get("table_oid")?));
        }
        for row in &self.runs_as_owner {
            referenced.insert(ObjectAddress::from_row(row)?);
            if let Some(used) = row.try_get("used")? {
                referenced.insert(ObjectAddress::relation(used));
            }
        }
        if let Some(uses) = &self.uses {
            uses.add_referenced(&mut referenced);
        }
        Ok(referenced)
    }
}

impl Builder {
    /// Adds all that `database` answered.
    pub fn add_database(&mut self, database: ObjectId, rows: &DatabaseRows) -> QueryResult<()> {
        // The oids of the last database's objects mean something else in this one.
        self.object_ids
            .retain(|address, _| address.catalog == PG_DATABASE);
        let details = details::parse(&rows.details)?;
        self.referenced = rows.referenced_objects(&details)?;

        self.add_closed_catalogs(&rows.closed_catalogs, Some(database));
        self.add_objects(Some(database), &rows.objects)?;
        self.add_details(&details);
        self.add_partitions(database, &rows.partitions, &rows.row_policies)?;
        self.add_runs_as_owner(&rows.runs_as_owner)?;
        self.add_default_sequences(&rows.default_sequences)?;
        if let Some(uses) = &rows.uses {
            self.add_object_dependencies(database, uses)?;
        } else if rows.has_unread_uses {
            self.state.dependencies_mut().are_left_out = true;
        }
        self.state
            .signatures
            .insert(database, rows.signatures.clone());
        if let Some(row) = rows.session_defaults.first() {
            self.add_session_defaults(database, row)?;
        }
        self.add_owned_objects(database, &rows.owned_objects)?;
        self.add_dependencies(database, &rows.dependencies)
    }

    fn add_session_defaults(&mut self, database: ObjectId, row: &Row) -> QueryResult<()> {
        let mut defaults = SessionDefaults {
            current_role: self.state.find_principal(row.try_get("acting_role")?),
            is_read_only: row.try_get("is_read_only")?,
            has_event_triggers: row.try_get("has_event_triggers")?,
        };
        if self.state.reader.is_some()
            && let Some(applier) = self.state.login
        {
            // How the reader's sessions start says nothing of those of the login that will apply.
            defaults.current_role = Some(acting_role(&self.state, applier, Some(database)));
            defaults.is_read_only = false;
        }
        self.facts.session_defaults.insert(database, defaults);
        if row.try_get("has_open_large_objects")? {
            self.facts.open_large_objects.push(database);
        }
        Ok(())
    }
}

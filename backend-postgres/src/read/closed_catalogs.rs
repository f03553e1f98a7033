//! Reading around the catalogs that a hardened server closes to the login.

use futures_util::{StreamExt, TryStreamExt};
use regrant_core::backend::{Hidden, ObjectId};
use tokio::join;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Row};

use super::QueryResult;
use super::builder::Builder;
use crate::facts::catalogs::{Catalog, Hides, OF_DATABASE, OF_SERVER};

const CLOSED_CATALOGS: &str = include_str!("sql/closed_catalogs.sql");

/// A query's parameter, with its type.
pub(super) type Parameter<'a> = (&'a (dyn ToSql + Sync), Type);

/// The catalogs that the login may not read from one database.
#[derive(Clone)]
pub(super) struct ClosedCatalogs {
    names: Vec<String>,
}

impl ClosedCatalogs {
    /// Runs `begin`, which starts a read, and finds them in the same round trip.
    pub async fn begin_and_find(client: &Client, begin: &str) -> QueryResult<Self> {
        let (begun, closed) = join!(client.batch_execute(begin), Self::find(client));
        begun?;
        closed
    }

    /// It comes first in a read, since it also readies the transaction for names in any encoding.
    async fn find(client: &Client) -> QueryResult<Self> {
        let catalogs = OF_SERVER.iter().chain(OF_DATABASE);
        let names: Vec<&str> = catalogs.map(|catalog| catalog.name).collect();
        let row = client
            .query_typed_one(CLOSED_CATALOGS, &[(&names, Type::TEXT_ARRAY)])
            .await?;
        Ok(Self {
            names: row.try_get("closed")?,
        })
    }

    fn contains(&self, catalog: &Catalog) -> bool {
        self.names.iter().any(|name| name == catalog.name)
    }

    /// Runs `sql` as if the closed catalogs were empty.
    ///
    /// Each is shadowed by a common table expression with its name and its columns, and no row. So
    /// `sql` must name catalogs without their schema, and must not start with a WITH of its own.
    pub async fn query(
        &self,
        client: &Client,
        sql: &str,
        parameters: &[Parameter<'_>],
    ) -> QueryResult<Vec<Row>> {
        client
            .query_typed(&self.with_stand_ins(sql), parameters)
            .await
    }

    /// Like [`Self::query`], for rows that are too large to keep. Each is parsed as it comes.
    pub async fn query_and_parse<T>(
        &self,
        client: &Client,
        sql: &str,
        parse: fn(&Row) -> QueryResult<T>,
    ) -> QueryResult<Vec<T>> {
        let no_parameters: [Parameter; 0] = [];
        let sql = self.with_stand_ins(sql);
        let rows = client.query_typed_raw(&sql, no_parameters).await?;
        rows.map(|row| parse(&row?)).try_collect().await
    }

    fn with_stand_ins(&self, sql: &str) -> String {
        if self.names.is_empty() {
            return sql.to_owned();
        }
        let mut stand_ins = Vec::new();
        for catalog in OF_SERVER.iter().chain(OF_DATABASE) {
            if self.contains(catalog) {
                let name = catalog.name;
                stand_ins.push(format!(
                    "{name} AS (SELECT (NULL::pg_catalog.{name}).* WHERE false)"
                ));
            }
        }
        format!("WITH {} {sql}", stand_ins.join(", "))
    }
}

impl Builder {
    /// Names as blind spots the closed catalogs of one database, or else the shared ones.
    pub fn add_closed_catalogs(&mut self, closed: &ClosedCatalogs, database: Option<ObjectId>) {
        let catalogs = if database.is_some() {
            OF_DATABASE
        } else {
            OF_SERVER
        };
        for catalog in catalogs {
            if closed.contains(catalog) {
                self.add_closed_catalog(catalog, database);
            }
        }
    }

    fn add_closed_catalog(&mut self, catalog: &Catalog, database: Option<ObjectId>) {
        let Catalog {
            name,
            contents,
            hides,
        } = *catalog;
        let closed_in = self.facts.closed_catalogs.entry(name.to_owned());
        closed_in.or_default().insert(database);

        let location = match database {
            Some(id) => format!(" in {}", self.state.describe(id)),
            None => String::new(),
        };
        let blind_spot = format!("this login may not read {name}{location}, which has {contents}");
        let kinds = match hides {
            Hides::Nothing => {
                self.state.blind_spots.push(blind_spot);
                return;
            }
            Hides::Kinds(kinds) => kinds.to_vec(),
            Hides::AnyKind => Vec::new(),
        };
        self.state.hide(Hidden {
            container: database,
            kinds,
            blind_spot,
        });
    }
}

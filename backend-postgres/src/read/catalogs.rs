//! Reading around the catalogs that a hardened server closes to the login.

use regrant_core::backend::{Hidden, ObjectId};
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Row};

use super::Fetched;
use super::objects::Builder;
use crate::facts::catalogs::{Catalog, Hides, OF_DATABASE, OF_SERVER};

/// A database that takes any bytes for text refuses to send those that are not UTF-8, unless the client does the same.
const CLOSED: &str = "
    SELECT ARRAY(SELECT name FROM unnest($1) AS name
                 WHERE NOT has_any_column_privilege(to_regclass('pg_catalog.' || name), 'select')),
           CASE getdatabaseencoding() WHEN 'SQL_ASCII' THEN set_config('client_encoding', 'SQL_ASCII', true) END";

/// The catalogs of one database that the login may not read.
#[derive(Default)]
pub(super) struct Closed(Vec<Catalog>);

impl Closed {
    /// It comes first in a read, since it also readies the transaction for names in any encoding.
    pub async fn find(client: &Client) -> Fetched<Self> {
        let all = || OF_SERVER.iter().chain(OF_DATABASE).copied();
        let names: Vec<&str> = all().map(|catalog| catalog.name).collect();
        let row = client
            .query_typed_one(CLOSED, &[(&names, Type::TEXT_ARRAY)])
            .await?;
        let closed: Vec<&str> = row.try_get(0)?;
        Ok(Self(
            all()
                .filter(|catalog| closed.contains(&catalog.name))
                .collect(),
        ))
    }

    /// Runs `sql` as if the closed catalogs were empty.
    pub async fn query(
        &self,
        client: &Client,
        sql: &str,
        parameters: &[(&(dyn ToSql + Sync), Type)],
    ) -> Fetched<Vec<Row>> {
        if self.0.is_empty() {
            return client.query_typed(sql, parameters).await;
        }
        let empty = |Catalog { name, .. }: &Catalog| {
            format!("{name} AS (SELECT (NULL::pg_catalog.{name}).* WHERE false)")
        };
        let stand_ins: Vec<String> = self.0.iter().map(empty).collect();
        client
            .query_typed(&format!("WITH {} {sql}", stand_ins.join(", ")), parameters)
            .await
    }
}

impl Builder {
    /// Names each of `catalogs` that is closed as a blind spot: of one database, or else of the server.
    pub fn add_closed(
        &mut self,
        closed: &Closed,
        catalogs: &[Catalog],
        database: Option<ObjectId>,
    ) {
        for catalog in catalogs
            .iter()
            .filter(|catalog| closed.0.iter().any(|other| other.name == catalog.name))
        {
            let place = database
                .map(|id| format!(" in {}", self.state.describe(id)))
                .unwrap_or_default();
            let blind_spot = format!(
                "this login may not read {}{place}, which has {}",
                catalog.name, catalog.contents
            );
            match catalog.hides {
                Hides::Kinds(kinds) => self.state.hide(Hidden {
                    container: database,
                    kinds: kinds.to_vec(),
                    blind_spot,
                }),
                Hides::AnyKind => self.state.hide(Hidden {
                    container: database,
                    kinds: Vec::new(),
                    blind_spot,
                }),
                Hides::Nothing => self.state.blind_spots.push(blind_spot),
            }
            self.facts
                .closed_catalogs
                .entry(catalog.name.to_owned())
                .or_default()
                .insert(database);
        }
    }
}

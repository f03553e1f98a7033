//! Reading around the catalogs that a hardened server closes to the login.

use regrant_core::backend::{Hidden, KindId, ObjectId};
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Row};

use super::Fetched;
use super::objects::Builder;
use crate::kinds::*;

/// A catalog that a plan can do without.
#[derive(Clone, Copy)]
pub(crate) struct Catalog {
    pub name: &'static str,
    /// What is then unknown.
    holds: &'static str,
    /// The kinds of object whose access is then hidden: all if the list is empty, and none without one.
    hides: Option<&'static [KindId]>,
}

impl Catalog {
    const fn of_objects(name: &'static str, holds: &'static str, kinds: &'static [KindId]) -> Self {
        Self {
            name,
            holds,
            hides: Some(kinds),
        }
    }

    const fn of_details(name: &'static str, holds: &'static str) -> Self {
        Self {
            name,
            holds,
            hides: None,
        }
    }
}

pub(crate) const MEMBERSHIPS: Catalog = Catalog::of_objects("pg_auth_members", "memberships", &[]);
pub(crate) const DEPENDENTS: Catalog =
    Catalog::of_details("pg_shdepend", "what roles have in other databases");
pub(crate) const COMMENTS: Catalog = Catalog::of_details("pg_shdescription", "comments on roles");
pub(crate) const ROLE_SETTINGS: Catalog =
    Catalog::of_details("pg_db_role_setting", "the settings of roles");
pub(crate) const ACTIVITY: Catalog = Catalog::of_details("pg_stat_activity", "open connections");
pub(crate) const COLUMNS: Catalog =
    Catalog::of_objects("pg_attribute", "grants on columns", &[COLUMN]);
pub(crate) const PARTITIONS: Catalog = Catalog::of_objects("pg_inherits", "partitions", &[]);
pub(crate) const DEFAULTS: Catalog = Catalog::of_details("pg_default_acl", "default privileges");
pub(crate) const EXTENSIONS: Catalog =
    Catalog::of_details("pg_depend", "the members of extensions");
pub(crate) const POLICIES: Catalog = Catalog::of_details("pg_policy", "row security policies");

pub(super) const OF_SERVER: &[Catalog] = &[
    MEMBERSHIPS,
    DEPENDENTS,
    COMMENTS,
    ROLE_SETTINGS,
    ACTIVITY,
    Catalog::of_objects("pg_tablespace", "tablespaces", &[TABLESPACE]),
    Catalog::of_objects("pg_parameter_acl", "grants on parameters", &[PARAMETER]),
    Catalog::of_objects("pg_settings", "the names of parameters", &[PARAMETER]),
    Catalog::of_details("pg_subscription", "subscriptions"),
];

pub(super) const OF_DATABASE: &[Catalog] = &[
    COLUMNS,
    PARTITIONS,
    DEFAULTS,
    EXTENSIONS,
    POLICIES,
    Catalog::of_objects(
        "pg_class",
        "tables, views and sequences",
        &[TABLE, VIEW, MATERIALIZED_VIEW, SEQUENCE],
    ),
    Catalog::of_objects("pg_proc", "routines", &[FUNCTION, PROCEDURE]),
    Catalog::of_objects("pg_type", "types", &[TYPE, DOMAIN]),
    Catalog::of_objects("pg_language", "languages", &[LANGUAGE]),
    Catalog::of_objects(
        "pg_foreign_data_wrapper",
        "foreign data wrappers",
        &[WRAPPER],
    ),
    Catalog::of_objects("pg_foreign_server", "foreign servers", &[SERVER]),
    Catalog::of_objects("pg_largeobject_metadata", "large objects", &[LARGE_OBJECT]),
    Catalog::of_details("pg_sequence", "the tables that sequences belong to"),
    Catalog::of_details("pg_attrdef", "the sequences that columns draw on"),
    Catalog::of_details("pg_index", "indexes"),
    Catalog::of_details("pg_rewrite", "the tables that views read"),
    Catalog::of_details("pg_event_trigger", "event triggers"),
    Catalog::of_details("pg_user_mappings", "user mappings"),
    Catalog::of_details("pg_publication", "publications"),
    Catalog::of_details("pg_publication_namespace", "publications of schemas"),
];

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
                catalog.name, catalog.holds
            );
            match catalog.hides {
                Some(kinds) => self.state.hide(Hidden {
                    container: database,
                    kinds: kinds.to_vec(),
                    blind_spot,
                }),
                None => self.state.blind_spots.push(blind_spot),
            }
            self.facts.closed_catalogs.insert((database, catalog.name));
        }
    }
}

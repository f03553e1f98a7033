//! What dropped and offboarded roles have anywhere on the server, in scope or not.

use std::collections::BTreeSet;

use futures_util::future::try_join;
use regrant_core::backend::{ObjectId, PrincipalId, Rules};
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Row};

use super::Fetched;
use super::objects::{Builder, PG_DATABASE};

#[derive(Default)]
pub(crate) struct Leaver {
    /// The databases in which anything depends on it.
    pub databases: BTreeSet<ObjectId>,
    /// The databases in which it owns something, of any kind.
    pub owns_in: BTreeSet<ObjectId>,
    /// The databases in which an extension's initial privileges name it.
    pub initial_in: BTreeSet<ObjectId>,
    /// Whether it owns something that only a superuser can be given.
    pub needs_superuser_as_heir: bool,
    pub remnants: Vec<(ObjectId, Remnant)>,
    pub connections: i64,
}

/// What keeps a role from being dropped besides its privileges and what it owns.
pub(crate) enum Remnant {
    Policy { name: String, schema: String, table: String, roles: Vec<PrincipalId> },
    UserMapping { server: String },
}

const DEPENDENCIES: &str = "
    SELECT refobjid, dbid, bool_or(deptype = 'i'),
           bool_or(deptype = 'o' AND classid NOT IN ('pg_default_acl'::regclass, 'pg_user_mapping'::regclass)),
           bool_or(deptype = 'o' AND classid IN ('pg_event_trigger'::regclass, 'pg_foreign_data_wrapper'::regclass))
    FROM pg_shdepend WHERE refclassid = 'pg_authid'::regclass AND refobjid = ANY($1) AND dbid <> 0 GROUP BY 1, 2
    UNION ALL
    SELECT subowner, subdbid, false, true, current_setting('server_version_num')::int < 160000
    FROM pg_subscription WHERE subowner = ANY($1)";
const CONNECTIONS: &str = "SELECT usesysid, count(*) FROM pg_stat_activity WHERE usesysid = ANY($1) GROUP BY 1";
const REMNANTS: &str = "
    SELECT polroles, polname::text, nspname::text, relname::text
    FROM pg_policy JOIN pg_class c ON c.oid = polrelid JOIN pg_namespace n ON n.oid = relnamespace WHERE polroles && $1
    UNION ALL
    SELECT ARRAY[umuser], srvname::text, NULL, NULL FROM pg_user_mappings WHERE umuser = ANY($1)
    ORDER BY 3, 4, 2";

pub(super) async fn read_server(builder: &mut Builder, client: &Client, rules: &Rules) -> Fetched<()> {
    for written in rules.leavers() {
        // The schemas are not known yet, so every role that a `{schema}` name could become is looked into.
        let ends = written
            .split_once("{schema}")
            .zip(written.rsplit_once("{schema}"))
            .map(|((head, _), (_, tail))| (head, tail));
        let is_it =
            |name: &str| ends.map_or(name == written, |(head, tail)| name.starts_with(head) && name.ends_with(tail));
        let found = builder.state.principals().filter(|(_, role)| role.exists && is_it(&role.name));
        builder.facts.leavers.extend(found.map(|(id, _)| (id, Leaver::default())));
    }
    let oids = builder.leaver_oids();
    if oids.is_empty() {
        return Ok(());
    }
    let parameters = [(&oids as _, Type::OID_ARRAY)];
    let (dependencies, connections) =
        try_join(client.query_typed(DEPENDENCIES, &parameters), client.query_typed(CONNECTIONS, &parameters)).await?;
    for row in dependencies {
        let Some(&database) = builder.ids.get(&(PG_DATABASE, row.try_get(1)?)) else { continue };
        let role = builder.role(row.try_get(0)?);
        let leaver = builder.facts.leavers.entry(role).or_default();
        leaver.databases.insert(database);
        leaver.initial_in.extend(row.try_get::<_, bool>(2)?.then_some(database));
        leaver.owns_in.extend(row.try_get::<_, bool>(3)?.then_some(database));
        leaver.needs_superuser_as_heir |= row.try_get::<_, bool>(4)?;
    }
    for row in connections {
        let role = builder.role(row.try_get(0)?);
        builder.facts.leavers.entry(role).or_default().connections = row.try_get(1)?;
    }
    Ok(())
}

pub(super) async fn fetch_remnants(client: &Client, leavers: &[u32]) -> Fetched<Vec<Row>> {
    if leavers.is_empty() { Ok(Vec::new()) } else { client.query_typed(REMNANTS, &[(&leavers, Type::OID_ARRAY)]).await }
}

impl Builder {
    pub fn leaver_oids(&self) -> Vec<u32> {
        self.roles.iter().filter(|(_, id)| self.facts.leavers.contains_key(id)).map(|(&oid, _)| oid).collect()
    }

    pub fn add_remnants(&mut self, database: ObjectId, rows: &[Row]) -> Fetched<()> {
        for row in rows {
            let roles: Vec<_> = row.try_get::<_, Vec<u32>>(0)?.into_iter().map(|oid| self.role(oid)).collect();
            for role in &roles {
                let remnant = match row.try_get(2)? {
                    Some(schema) => {
                        Remnant::Policy { name: row.try_get(1)?, schema, table: row.try_get(3)?, roles: roles.clone() }
                    }
                    None => Remnant::UserMapping { server: row.try_get(1)? },
                };
                if let Some(leaver) = self.facts.leavers.get_mut(role) {
                    leaver.remnants.push((database, remnant));
                }
            }
        }
        Ok(())
    }
}

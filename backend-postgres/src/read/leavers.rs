//! What dropped and offboarded roles have anywhere on the server, in scope or not.

use futures_util::future::join;
use regrant_core::backend::{ObjectId, Rules};
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Row};

use super::Fetched;
use super::objects::{Builder, PG_DATABASE};
use super::text::Text;
use crate::kinds::{SCHEMA, TYPE};
use crate::names::unquote;

use crate::facts::{
    Dependency, DependencyKind, Leaver, OwnedObject, PolicyRole, ReassignNeeds, RowPolicy,
};

const DEPENDENCIES: &str = "
    SELECT refobjid, dbid, bool_or(deptype = 'i'),
           bool_or(deptype = 'o' AND classid NOT IN ('pg_default_acl'::regclass, 'pg_user_mapping'::regclass)),
           bool_or(deptype = 'o' AND classid IN ('pg_event_trigger'::regclass, 'pg_foreign_data_wrapper'::regclass))
    FROM pg_shdepend WHERE refclassid = 'pg_authid'::regclass AND refobjid = ANY($1) AND dbid <> 0 GROUP BY 1, 2
    UNION ALL
    SELECT subowner, subdbid, false, true, current_setting('server_version_num')::int < 160000
    FROM pg_subscription WHERE subowner = ANY($1)";
const POLICY_ROLES: &str = "SELECT DISTINCT dbid, refobjid FROM pg_shdepend WHERE refclassid = 'pg_authid'::regclass AND deptype = 'r'";

pub(super) const REMNANTS: &str = "
    SELECT 'policy', polroles, polname::text, nspname::text, relname::text,
           concat('AS ', CASE WHEN polpermissive THEN 'PERMISSIVE' ELSE 'RESTRICTIVE' END, ' FOR ',
                  CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE' WHEN 'd' THEN 'DELETE' ELSE 'ALL' END),
           concat(' USING (' || pg_get_expr(polqual, polrelid) || ')', ' WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')')
    FROM pg_policy JOIN pg_class c ON c.oid = polrelid JOIN pg_namespace n ON n.oid = relnamespace WHERE polroles && $1
    UNION ALL
    SELECT 'user mapping', ARRAY[umuser], srvname::text, '', '', '', '' FROM pg_user_mappings WHERE umuser = ANY($1)
    UNION ALL
    SELECT DISTINCT 'row type', ARRAY[refobjid], typname::text, nspname::text, '', '', ''
    FROM pg_shdepend JOIN pg_type t ON t.oid = objid JOIN pg_namespace n ON n.oid = typnamespace
    WHERE dbid = (SELECT oid FROM pg_database WHERE datname = current_database()) AND classid = 'pg_type'::regclass
      AND deptype = 'a' AND refobjid = ANY($1) AND typrelid <> 0
    ORDER BY 1, 4, 5, 3";

/// The query for each [`OwnedObject`]: its owner, its description, what it needs, and its schema.
pub(super) fn possessions(major: u32) -> String {
    let of_schemas = if major >= 15 {
        "OR objid IN (SELECT pnpubid FROM pg_publication_namespace)"
    } else {
        ""
    };
    let subscriptions = "
        UNION ALL
        SELECT subowner, 'subscription ' || subname, CASE WHEN subpasswordrequired THEN 'login' ELSE 'superuser' END, NULL
        FROM pg_subscription
        WHERE subowner = ANY($1) AND subdbid = (SELECT oid FROM pg_database WHERE datname = current_database())";
    format!(
        "SELECT refobjid, pg_describe_object(classid, objid, 0),
                CASE WHEN classid = 'pg_publication'::regclass
                          AND (objid IN (SELECT oid FROM pg_publication WHERE puballtables) {of_schemas})
                     THEN 'superuser' ELSE 'heir' END,
                (pg_identify_object(classid, objid, 0)).schema
         FROM pg_shdepend
         WHERE dbid = (SELECT oid FROM pg_database WHERE datname = current_database()) AND deptype = 'o' AND refobjid = ANY($1)
           AND classid = ANY('{{pg_publication, pg_collation, pg_conversion, pg_operator, pg_opclass, pg_opfamily,
                               pg_statistic_ext, pg_ts_dict, pg_ts_config}}'::regclass[])
         {}
         ORDER BY 2",
        if major >= 16 { subscriptions } else { "" }
    )
}

pub(super) async fn read_server(
    builder: &mut Builder,
    client: &Client,
    rules: &Rules,
) -> Fetched<()> {
    for written in rules.leavers() {
        for id in super::templates::may_expand_to(written, &builder.state) {
            builder.facts.leavers.insert(id, Leaver::default());
        }
    }
    let (oids, closed) = (builder.leaver_oids(), &builder.closed_catalogs);
    let dependencies = async {
        if oids.is_empty() {
            Ok(Vec::new())
        } else {
            closed
                .query(client, DEPENDENCIES, &[(&oids, Type::OID_ARRAY)])
                .await
        }
    };
    let (dependencies, policy_roles) =
        join(dependencies, closed.query(client, POLICY_ROLES, &[])).await;
    let (dependencies, policy_roles) = (dependencies?, policy_roles?);
    for row in dependencies {
        let Some(&database) = builder.ids.get(&(PG_DATABASE, row.try_get(1)?)) else {
            continue;
        };
        let role = builder.role(row.try_get(0)?);
        let leaver = builder.facts.leavers.entry(role).or_default();
        leaver.databases.insert(database);
        leaver
            .initial_privileges_in
            .extend(row.try_get::<_, bool>(2)?.then_some(database));
        leaver
            .owns_in
            .extend(row.try_get::<_, bool>(3)?.then_some(database));
        leaver.needs_superuser_as_heir |= row.try_get::<_, bool>(4)?;
    }
    for row in policy_roles {
        let Some(&database) = builder.ids.get(&(PG_DATABASE, row.try_get(0)?)) else {
            continue;
        };
        let role = builder.role(row.try_get(1)?);
        builder
            .facts
            .policy_roles
            .push(PolicyRole { database, role });
    }
    Ok(())
}

impl Builder {
    pub fn leaver_oids(&self) -> Vec<u32> {
        self.roles
            .iter()
            .filter(|(_, id)| self.facts.leavers.contains_key(id))
            .map(|(&oid, _)| oid)
            .collect()
    }

    pub fn add_remnants(&mut self, database: ObjectId, rows: &[Row]) -> Fetched<()> {
        for row in rows {
            let text = |column: usize| row.try_get::<_, Text>(column).map(|text| text.to_string());
            let roles: Vec<_> = row
                .try_get::<_, Vec<u32>>(1)?
                .into_iter()
                .map(|oid| self.role(oid))
                .collect();
            let (name, schema) = (text(2)?, text(3)?);
            for role in &roles {
                let remnant = match row.try_get(0)? {
                    "policy" => DependencyKind::Policy(RowPolicy {
                        name: name.clone(),
                        schema: schema.clone(),
                        table: text(4)?,
                        roles: roles.clone(),
                        kind_and_command: text(5)?,
                        conditions: text(6)?,
                    }),
                    "user mapping" => DependencyKind::UserMapping {
                        server: name.clone(),
                    },
                    _ => {
                        let schema = self.state.find(Some(database), SCHEMA, &schema);
                        let Some(id) = self.state.find(schema, TYPE, &name) else {
                            continue;
                        };
                        // An ordinary revoke ends the note of a grant that is still there.
                        let is_granted = self
                            .state
                            .entries(id)
                            .iter()
                            .any(|entry| entry.grantee == *role);
                        if is_granted && self.state.object(id).owner != Some(*role) {
                            continue;
                        }
                        DependencyKind::RowTypeGrant(id)
                    }
                };
                if let Some(leaver) = self.facts.leavers.get_mut(role) {
                    leaver.dependencies.push(Dependency {
                        database,
                        kind: remnant,
                    });
                }
            }
        }
        Ok(())
    }

    pub fn add_possessions(&mut self, database: ObjectId, rows: &[Row]) -> Fetched<()> {
        for row in rows {
            let schema: Option<Text> = row.try_get(3)?;
            let schema =
                schema.and_then(|name| self.state.find(Some(database), SCHEMA, &unquote(&name)));
            let needs = match row.try_get(2)? {
                "heir" => ReassignNeeds::HeirCreatesIn(schema.unwrap_or(database)),
                "login" => ReassignNeeds::LoginCreatesIn(database),
                _ => ReassignNeeds::Superuser,
            };
            let (owner, description) = (
                self.role(row.try_get(0)?),
                row.try_get::<_, Text>(1)?.to_string(),
            );
            self.facts
                .leavers
                .entry(owner)
                .or_default()
                .owned_objects
                .push(OwnedObject { description, needs });
        }
        Ok(())
    }
}

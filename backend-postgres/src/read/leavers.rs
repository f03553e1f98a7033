//! Reading what dropped and offboarded roles have anywhere on the server, in scope or not.

use regrant_core::backend::{ObjectId, PrincipalId, Rules, State};
use tokio::join;
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Row};

use super::builder::{Builder, PG_DATABASE};
use super::closed_catalogs::Parameter;
use super::scope::is_judged;
use super::templates::may_expand_to;
use super::text::Text;
use super::{QueryResult, ReadContext, only_if};
use crate::facts::{
    Dependency, DependencyKind, Leaver, OwnedObject, PolicyRole, ReassignNeeds, RowPolicy,
};
use crate::kinds::{SCHEMA, TYPE};
use crate::names::unquote;

const LEAVERS_DATABASES: &str = include_str!("sql/leavers/databases.sql");
const POLICY_ROLES: &str = include_str!("sql/server/policy_roles.sql");
const OR_PUBLISHES_A_SCHEMA: &str = include_str!("sql/leavers/or_publishes_a_schema.sql");
const AND_SUBSCRIPTIONS: &str = include_str!("sql/leavers/and_subscriptions.sql");

/// The query whose rows [`Builder::add_owned_objects`] takes.
pub(super) fn owned_objects_query(major: u32) -> String {
    format!(
        include_str!("sql/leavers/owned_objects.sql"),
        or_publishes_a_schema = if major >= 15 {
            OR_PUBLISHES_A_SCHEMA
        } else {
            ""
        },
        and_subscriptions = if major >= 16 { AND_SUBSCRIPTIONS } else { "" },
    )
}

/// The existing roles that `rules` may drop or offboard.
pub(super) fn named_in(rules: &Rules, state: &State) -> Vec<PrincipalId> {
    let mut leavers = Vec::new();
    for written in rules.leavers() {
        leavers.extend(may_expand_to(written, state));
    }
    leavers
}

/// Finds the leavers, and asks the shared catalogs in which databases they have something and in
/// which a row security policy names a role. Both decide which databases are read.
pub(super) async fn read_server(
    builder: &mut Builder,
    client: &Client,
    read: ReadContext<'_>,
) -> QueryResult<()> {
    let state = &builder.state;
    let mut leavers = named_in(read.rules, state);
    if read.is_for_snapshot() {
        // A later policy may let any role go.
        leavers = state.principals().map(|(id, _)| id).collect();
        leavers.retain(|&id| Some(id) != state.everyone);
    }
    for id in leavers {
        builder.facts.leavers.insert(id, Leaver::default());
    }
    let oids = builder.leaver_oids();
    let parameters: [Parameter; 1] = [(&oids, Type::OID_ARRAY)];
    let unread = builder.databases_perhaps_unread(read);
    let unread: [Parameter; 1] = [(&unread, Type::OID_ARRAY)];
    let closed = &builder.closed_catalogs;
    let (databases, policy_roles) = join!(
        only_if(
            !oids.is_empty(),
            closed.query(client, LEAVERS_DATABASES, &parameters)
        ),
        closed.query(client, POLICY_ROLES, &unread),
    );
    builder.add_leavers_databases(&databases?)?;
    builder.add_policy_roles(&policy_roles?)
}

impl Builder {
    pub fn leaver_oids(&self) -> Vec<u32> {
        let mut oids = Vec::new();
        for (&oid, id) in &self.role_ids {
            if self.facts.leavers.contains_key(id) {
                oids.push(oid);
            }
        }
        oids
    }

    /// The oids of the databases whose row policies may not be read there. A snapshot has to serve
    /// any scope.
    fn databases_perhaps_unread(&self, read: ReadContext<'_>) -> Vec<u32> {
        let mut oids = Vec::new();
        for (address, &id) in &self.object_ids {
            let is_read = !read.is_for_snapshot()
                && is_judged(read.rules, &self.state, id)
                && !self.closed_databases.contains_key(&id);
            if address.catalog == PG_DATABASE && !is_read {
                oids.push(address.oid);
            }
        }
        oids
    }

    fn add_leavers_databases(&mut self, rows: &[Row]) -> QueryResult<()> {
        for row in rows {
            let Some(database) = self.database(row.try_get("database")?) else {
                continue;
            };
            let role = self.role(row.try_get("role")?);
            let leaver = self.facts.leavers.entry(role).or_default();
            leaver.databases.insert(database);
            if row.try_get("has_initial_privileges")? {
                leaver.initial_privileges_in.insert(database);
            }
            if row.try_get("owns")? {
                leaver.owns_in.insert(database);
            }
            if row.try_get("needs_superuser_as_heir")? {
                leaver.needs_superuser_as_heir = true;
            }
        }
        Ok(())
    }

    fn add_policy_roles(&mut self, rows: &[Row]) -> QueryResult<()> {
        for row in rows {
            let Some(database) = self.database(row.try_get("database")?) else {
                continue;
            };
            let role = self.role(row.try_get("role")?);
            self.facts.policy_roles.push(PolicyRole { database, role });
        }
        Ok(())
    }

    /// Adds the rows of `dependencies.sql`.
    pub fn add_dependencies(&mut self, database: ObjectId, rows: &[Row]) -> QueryResult<()> {
        for row in rows {
            let roles = self.roles(row.try_get("roles")?);
            let name = Text::string_from(row, "name")?;
            let schema = Text::string_from(row, "schema_name")?;
            for &role in &roles {
                let kind = match row.try_get("kind")? {
                    "policy" => DependencyKind::Policy(RowPolicy {
                        name: name.clone(),
                        schema: schema.clone(),
                        table: Text::string_from(row, "table_name")?,
                        roles: roles.clone(),
                        kind_and_command: Text::string_from(row, "kind_and_command")?,
                        conditions: Text::string_from(row, "conditions")?,
                    }),
                    "user mapping" => DependencyKind::UserMapping {
                        server: name.clone(),
                    },
                    _ => {
                        let schema = self.state.find(Some(database), SCHEMA, &schema);
                        match self.state.find(schema, TYPE, &name) {
                            Some(id) if !self.can_be_revoked(id, role) => {
                                DependencyKind::RowTypeGrant(id)
                            }
                            _ => continue,
                        }
                    }
                };
                // A policy may also name roles that stay.
                if let Some(leaver) = self.facts.leavers.get_mut(&role) {
                    leaver.dependencies.push(Dependency { database, kind });
                }
            }
        }
        Ok(())
    }

    /// Whether `role` still has an ordinary grant on `row_type`. The plan revokes that like any
    /// other, which also ends the server's record of it.
    fn can_be_revoked(&self, row_type: ObjectId, role: PrincipalId) -> bool {
        let is_granted = self
            .state
            .entries(row_type)
            .iter()
            .any(|entry| entry.grantee == role);
        is_granted && self.state.object(row_type).owner != Some(role)
    }

    /// Adds the rows of `owned_objects.sql`.
    pub fn add_owned_objects(&mut self, database: ObjectId, rows: &[Row]) -> QueryResult<()> {
        for row in rows {
            let quoted_schema: Option<Text> = row.try_get("quoted_schema")?;
            let schema = match quoted_schema {
                Some(quoted) => self.state.find(Some(database), SCHEMA, &unquote(&quoted)),
                None => None,
            };
            let needs = match row.try_get("needs")? {
                "heir" => ReassignNeeds::HeirCreatesIn(schema.unwrap_or(database)),
                "login" => ReassignNeeds::LoginCreatesIn(database),
                _ => ReassignNeeds::Superuser,
            };
            let owner = self.role(row.try_get("owner")?);
            let description = Text::string_from(row, "description")?;
            let leaver = self.facts.leavers.entry(owner).or_default();
            leaver
                .owned_objects
                .push(OwnedObject { description, needs });
        }
        Ok(())
    }
}

//! One large database's schemas and grants, as SQL, as a policy and as a pgroles manifest.

use serde_json::{Map, Value, json};

/// How many tables each schema has.
pub const TABLES: usize = 100;

/// What one of a schema's roles holds on its tables.
struct Profile {
    name: &'static str,
    privileges: &'static [&'static str],
}

const PROFILES: [Profile; 2] = [
    Profile {
        name: "read",
        privileges: &["SELECT"],
    },
    Profile {
        name: "write",
        privileges: &["SELECT", "INSERT", "UPDATE", "DELETE"],
    },
];

impl Profile {
    fn role(&self, schema: &str) -> String {
        format!("{schema}_{}", self.name)
    }
}

/// Schemas of a hundred tables. Each has a role for each profile, and a login that is in both.
pub struct Workload {
    schemas: Vec<String>,
}

impl Workload {
    pub fn new(schemas: usize) -> Self {
        Self {
            schemas: (0..schemas).map(|number| format!("s{number}")).collect(),
        }
    }

    pub fn schema_count(&self) -> usize {
        self.schemas.len()
    }

    pub fn create_schemas(&self) -> String {
        let mut sql = String::new();
        for schema in &self.schemas {
            sql += &format!("CREATE SCHEMA {schema}");
            for table in table_names(schema) {
                sql += &format!(" CREATE TABLE {table} (id int, value int)");
            }
            sql += ";\n";
        }
        sql
    }

    /// A view over each table, in the table's schema.
    pub fn create_views(&self) -> String {
        let mut sql = String::new();
        for schema in &self.schemas {
            // One transaction for all would overflow the lock table.
            sql += "BEGIN;";
            for number in 0..TABLES {
                sql += &format!(
                    "CREATE VIEW {schema}.v{number} AS SELECT id, value FROM {schema}.t{number};"
                );
            }
            sql += "COMMIT;\n";
        }
        sql
    }

    pub fn drop_roles(&self) -> String {
        self.for_each_schema("DROP ROLE IF EXISTS {schema}_app, {schema}_read, {schema}_write")
    }

    /// Grants too much on one table in a hundred.
    pub fn drift(&self) -> String {
        self.for_each_schema("GRANT DELETE ON {schema}.t7 TO {schema}_read")
    }

    /// Undoes [`drift`](Self::drift).
    pub fn repair(&self) -> String {
        self.for_each_schema("REVOKE DELETE ON {schema}.t7 FROM {schema}_read")
    }

    /// Repeats a statement with each schema's name in place of `{schema}`.
    fn for_each_schema(&self, template: &str) -> String {
        let mut sql = String::new();
        for schema in &self.schemas {
            sql += &template.replace("{schema}", schema);
            sql += ";\n";
        }
        sql
    }

    /// The fewest statements that bring about what the policy asks for.
    pub fn fewest_grants(&self) -> String {
        let mut sql = String::new();
        for schema in &self.schemas {
            let roles = format!("{schema}_read, {schema}_write");
            sql += &format!(
                "CREATE ROLE {schema}_read; CREATE ROLE {schema}_write;
                 CREATE ROLE {schema}_app LOGIN IN ROLE {roles};
                 GRANT USAGE ON SCHEMA {schema} TO {roles};\n"
            );
            let tables = table_names(schema).join(", ");
            for profile in PROFILES {
                let privileges = profile.privileges.join(", ");
                let role = profile.role(schema);
                sql += &format!("GRANT {privileges} ON {tables} TO {role};\n");
            }
        }
        sql
    }

    /// The policy, with one pattern for each schema's tables.
    pub fn policy_with_patterns(&self) -> Value {
        self.policy(|schema| vec![format!("{schema}.*")])
    }

    /// The same policy, naming every table.
    pub fn policy_with_names(&self) -> Value {
        self.policy(table_names)
    }

    fn policy(&self, tables_of: fn(&str) -> Vec<String>) -> Value {
        let mut roles = Map::new();
        let mut grants = Vec::new();
        for schema in &self.schemas {
            let names = PROFILES.map(|profile| profile.role(schema));
            roles.insert(
                format!("{schema}_app"),
                json!({ "login": true, "member_of": names }),
            );
            grants.push(json!({ "to": names, "privileges": "usage", "schemas": schema }));
            for profile in PROFILES {
                let role = profile.role(schema);
                grants.push(json!({
                    "to": role,
                    "privileges": profile.privileges,
                    "tables": tables_of(schema),
                }));
                roles.insert(role, json!({}));
            }
        }
        json!({ "version": 1, "postgres": { "app": { "roles": roles, "grants": grants } } })
    }

    /// The same roles and grants, as pgroles says them.
    pub fn pgroles_manifest(&self) -> Value {
        let mut profiles = Map::new();
        for profile in PROFILES {
            let on_schema = json!({ "privileges": ["USAGE"], "object": { "type": "schema" } });
            let every_table = json!({ "type": "table", "name": "*" });
            let on_tables = json!({ "privileges": profile.privileges, "object": every_table });
            profiles.insert(
                profile.name.to_owned(),
                json!({ "grants": [on_schema, on_tables] }),
            );
        }
        let profile_names = PROFILES.map(|profile| profile.name);
        let mut schemas = Vec::new();
        let mut logins = Vec::new();
        let mut memberships = Vec::new();
        for schema in &self.schemas {
            let login = format!("{schema}_app");
            schemas.push(json!({ "name": schema, "profiles": profile_names }));
            logins.push(json!({ "name": login, "login": true }));
            for profile in PROFILES {
                let role = profile.role(schema);
                memberships.push(json!({ "role": role, "members": [{ "name": login }] }));
            }
        }
        json!({
            "role_pattern": "{schema}_{profile}",
            "profiles": profiles,
            "schemas": schemas,
            "roles": logins,
            "memberships": memberships,
        })
    }
}

fn table_names(schema: &str) -> Vec<String> {
    (0..TABLES)
        .map(|table| format!("{schema}.t{table}"))
        .collect()
}

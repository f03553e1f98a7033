//! What Snowflake itself puts in an account and in each database.

use super::parameters::IGNORE_CASE;
use super::{ACCOUNT_LOCATOR, Account, Grant, Id, Object, ROOT, USAGE};
use crate::snowflake::Options;
use crate::snowflake::kinds::{
    ACCOUNT, DATABASE, DATABASE_ROLE, FUNCTION, Kind, PROCEDURE, ROLE, SCHEMA, VIEW,
};
use crate::snowflake::sql::Signature;

impl Account {
    /// An account that holds only the system roles, the SNOWFLAKE database and two built-in
    /// routines.
    pub fn new(options: &Options) -> Self {
        let mut account = Self {
            objects: vec![Object::new(ACCOUNT, ROOT, ACCOUNT_LOCATOR)],
            public: ROOT,
            account_admin: ROOT,
            builtin_routines: Vec::new(),
            legacy_names: options.legacy_names,
            row_cap: options.row_cap,
            raw_grants: Vec::new(),
        };
        if options.quoted_identifiers_ignore_case {
            account[ROOT]
                .properties
                .insert(IGNORE_CASE.to_owned(), "true".to_owned());
        }
        account.add_system_roles();
        account.add_snowflake_database();
        account.add_builtin_routine(PROCEDURE, "SYSTEM$REFRESH_CATALOG");
        account.add_builtin_routine(FUNCTION, "CURRENT_REGION");
        account
    }

    /// Adds a routine that listings show, but that is in no schema and that no name resolves to.
    fn add_builtin_routine(&mut self, kind: &'static Kind, name: &str) {
        let mut routine = Object::new(kind, ROOT, name);
        routine.signature = Some(Signature::nullary());
        self.builtin_routines.push(Id(self.objects.len()));
        self.objects.push(routine);
    }

    fn add_ownerless(&mut self, kind: &'static Kind, parent: Id, name: &str) -> Id {
        self.insert(Object::new(kind, parent, name))
    }

    /// Grants USAGE with no grantor, so that no statement can revoke it.
    pub(super) fn add_system_usage(&mut self, id: Id, grantee: Id) {
        self.add_grant(
            id,
            Grant {
                privilege: USAGE.to_owned(),
                grantee,
                grantor: None,
                grant_option: false,
            },
        );
    }

    /// Adds the system roles, their hierarchy, and each one's privileges on the account.
    fn add_system_roles(&mut self) {
        let account_admin = self.add_ownerless(ROLE, ROOT, "ACCOUNTADMIN");
        let security_admin = self.add_ownerless(ROLE, ROOT, "SECURITYADMIN");
        let user_admin = self.add_ownerless(ROLE, ROOT, "USERADMIN");
        let sys_admin = self.add_ownerless(ROLE, ROOT, "SYSADMIN");
        let org_admin = self.add_ownerless(ROLE, ROOT, "ORGADMIN");
        self.account_admin = account_admin;
        self.public = self.add_ownerless(ROLE, ROOT, "PUBLIC");
        self.add_system_usage(security_admin, account_admin);
        self.add_system_usage(sys_admin, account_admin);
        self.add_system_usage(user_admin, security_admin);
        for privilege in ACCOUNT.all_privileges() {
            let grantee = match privilege.as_str() {
                "MANAGE GRANTS" => security_admin,
                "CREATE ROLE" | "CREATE USER" => user_admin,
                "CREATE DATABASE" | "CREATE WAREHOUSE" | "CREATE COMPUTE POOL" => sys_admin,
                "CREATE ACCOUNT" => org_admin,
                _ => account_admin,
            };
            self.add_grant(
                ROOT,
                Grant {
                    privilege,
                    grantee,
                    grantor: None,
                    grant_option: true,
                },
            );
        }
    }

    fn add_snowflake_database(&mut self) {
        let database = self.add_ownerless(DATABASE, ROOT, "SNOWFLAKE");
        self[database]
            .properties
            .insert("FROM SHARE".to_owned(), String::new());
        self.add_schema_of_views(
            database,
            "ACCOUNT_USAGE",
            &["GRANTS_TO_ROLES", "QUERY_HISTORY"],
        );
        for name in ["CORE_VIEWER", "ML_USER"] {
            let role = self.add_ownerless(DATABASE_ROLE, database, name);
            self.add_system_usage(role, self.public);
        }
    }

    fn add_schema_of_views(&mut self, database: Id, name: &str, views: &[&str]) {
        let schema = self.add_ownerless(SCHEMA, database, name);
        for view in views {
            self.add_ownerless(VIEW, schema, view);
        }
    }

    /// Adds the schemas with which a new database starts.
    pub(super) fn add_default_schemas(&mut self, database: Id) {
        self.add_schema_of_views(database, "INFORMATION_SCHEMA", &["SCHEMATA", "TABLES"]);
        if self[database].has("FROM SHARE") {
            // There is no provider account, so every share holds the same objects.
            self.add_schema_of_views(database, "SHARED", &["CUSTOMERS", "ORDERS"]);
        } else {
            let schema = self.add_ownerless(SCHEMA, database, "PUBLIC");
            self.set_owner(schema, self[database].owner);
        }
    }

    /// Whether the object is an INFORMATION_SCHEMA or lies in one.
    pub(super) fn is_information_schema(&self, id: Id) -> bool {
        self.self_and_containers(id)
            .any(|id| self[id].name == "INFORMATION_SCHEMA" && self[id].kind == SCHEMA)
    }
}

//! What Snowflake itself puts in an account and in each database.

use super::{ACCOUNT_LOCATOR, Account, Grant, Id, Object, ROOT, USAGE};
use crate::snowflake::Options;
use crate::snowflake::kinds::{
    ACCOUNT, DATABASE, DATABASE_ROLE, FUNCTION, Kind, PROCEDURE, ROLE, SCHEMA, VIEW,
};
use crate::snowflake::sql::Signature;

impl Account {
    pub fn new(options: &Options) -> Self {
        let mut account = Self {
            objects: vec![Object::new(ACCOUNT, ROOT, ACCOUNT_LOCATOR)],
            public: ROOT,
            builtin_routines: Vec::new(),
            legacy_names: options.legacy_names,
            row_cap: options.row_cap,
            raw_grants: Vec::new(),
        };
        account.add_system_roles();
        account.add_snowflake_database();
        for (kind, name) in [
            (PROCEDURE, "SYSTEM$REFRESH_CATALOG"),
            (FUNCTION, "CURRENT_REGION"),
        ] {
            account.builtin_routines.push(Id(account.objects.len()));
            account.objects.push(Object {
                signature: Some(Signature::nullary()),
                ..Object::new(kind, ROOT, name)
            });
        }
        account
    }

    fn add_ownerless(&mut self, kind: &'static Kind, parent: Id, name: &str) -> Id {
        self.insert(Object::new(kind, parent, name))
    }

    pub(super) fn add_system_usage(&mut self, id: Id, grantee: Id) {
        self.add_grant(
            id,
            Grant {
                privilege: USAGE.to_owned(),
                grantee,
                grantor: None,
                option: false,
            },
        );
    }

    fn add_system_roles(&mut self) {
        let [
            account_admin,
            security_admin,
            user_admin,
            sys_admin,
            org_admin,
            public,
        ] = [
            "ACCOUNTADMIN",
            "SECURITYADMIN",
            "USERADMIN",
            "SYSADMIN",
            "ORGADMIN",
            "PUBLIC",
        ]
        .map(|name| self.add_ownerless(ROLE, ROOT, name));
        self.public = public;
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
                    option: true,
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

    pub(super) fn furnish_database(&mut self, database: Id) {
        self.add_schema_of_views(database, "INFORMATION_SCHEMA", &["SCHEMATA", "TABLES"]);
        if self[database].has("FROM SHARE") {
            // There is no provider account, so every share holds the same objects.
            self.add_schema_of_views(database, "SHARED", &["CUSTOMERS", "ORDERS"]);
        } else {
            let schema = self.add_ownerless(SCHEMA, database, "PUBLIC");
            self.set_owner(schema, self[database].owner);
        }
    }

    pub(super) fn is_information_schema(&self, id: Id) -> bool {
        self.lineage(id)
            .any(|id| self[id].name == "INFORMATION_SCHEMA" && self[id].kind == SCHEMA)
    }
}

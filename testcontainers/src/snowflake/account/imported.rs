//! The SNOWFLAKE database, and the rows that IMPORTED PRIVILEGES brings with it.

use super::grant_rows::Row;
use super::{Account, Id, REFERENCE_USAGE, ROOT, USAGE};
use crate::snowflake::kinds::{
    APPLICATION_ROLE, CLASS, DATABASE, DATABASE_ROLE, IMAGE_REPOSITORY, Kind, SCHEMA, TABLE, TAG,
};

/// The database roles that PUBLIC cannot lose. Its rows for them name no database.
pub const FIXED_PUBLIC_ROLES: &[&str] = &[
    "ALERT_VIEWER",
    "CLASSIFICATION_VIEWER",
    "CORE_VIEWER",
    "DATA_PRIVACY_VIEWER",
    "ML_USER",
    "MONITORING_VIEWER",
    "NOTIFICATION_VIEWER",
    "SNOWFLAKE_TEMPLATE_SNOWGIT_VIEWER",
    "SPCS_REGISTRY_VIEWER",
];

const OTHER_DATABASE_ROLES: &[&str] = &[
    "COPILOT_USER",
    "CORTEX_USER",
    "GOVERNANCE_VIEWER",
    "OBJECT_VIEWER",
    "SECURITY_VIEWER",
    "USAGE_VIEWER",
];

const APPLICATION_ROLES: &[&str] = &[
    "BUDGET_VIEWER",
    "CORTEX-MODEL-ROLE-ALL",
    "EVENTS_ADMIN",
    "EVENTS_VIEWER",
    "PUBLIC",
    "TRUST_CENTER_VIEWER",
];

/// The privilege that IMPORTED PRIVILEGES gives on an object of the imported database.
pub fn reading_privilege(kind: &Kind) -> &'static str {
    if kind.is_relation() {
        "SELECT"
    } else if kind == TAG || kind == IMAGE_REPOSITORY {
        "READ"
    } else {
        USAGE
    }
}

impl Account {
    /// Adds a few objects of each kind that the real database has by the hundred.
    pub(super) fn add_snowflake_database(&mut self) {
        let database = self.add_ownerless(DATABASE, ROOT, "SNOWFLAKE");
        self.snowflake = database;
        self[database].properties.insert(
            "FROM SHARE".to_owned(),
            "SNOWFLAKE.ACCOUNT_USAGE".to_owned(),
        );
        self.add_schema_of_views(
            database,
            "ACCOUNT_USAGE",
            &["GRANTS_TO_ROLES", "QUERY_HISTORY"],
        );
        let core = self.add_ownerless(SCHEMA, database, "CORE");
        self.add_ownerless(CLASS, core, "BUDGET");
        self.add_ownerless(TAG, core, "SEMANTIC_CATEGORY");
        let images = self.add_ownerless(SCHEMA, database, "IMAGES");
        self.add_ownerless(IMAGE_REPOSITORY, images, "SNOWFLAKE_IMAGES");
        for name in FIXED_PUBLIC_ROLES.iter().chain(OTHER_DATABASE_ROLES) {
            self.add_ownerless(DATABASE_ROLE, database, name);
        }
        for name in APPLICATION_ROLES {
            self.add_ownerless(APPLICATION_ROLE, database, name);
        }
        self.fix_public_roles(&["CORE_VIEWER", "ML_USER"]);
    }

    /// Gives PUBLIC these database roles of SNOWFLAKE for good.
    pub(super) fn fix_public_roles(&mut self, names: &[&str]) {
        for name in names {
            if let Some(role) = self.child(self.snowflake, DATABASE_ROLE, name, "") {
                self.add_system_usage(role, self.public);
            }
        }
    }

    /// Repeats a row on an imported database for each of its objects.
    pub(super) fn add_imported_rows<'a>(&'a self, on_database: Row<'a>, found: &mut Vec<Row<'a>>) {
        let database = on_database.object;
        let mut template = on_database;
        if database == self.snowflake {
            if self.options.imported_rows_have_grantor {
                template.grantor = Some(self.account_admin);
            }
            found.push(Row {
                privilege: REFERENCE_USAGE,
                kind: DATABASE,
                ..template
            });
        }
        for kind in [SCHEMA, TABLE, CLASS, TAG, IMAGE_REPOSITORY, DATABASE_ROLE] {
            for id in self.descendants(database, kind.level, kind.namespace) {
                if self.comes_with_imported_privileges(id) {
                    let object = &self[id];
                    found.push(Row {
                        object: id,
                        kind: object.kind,
                        name: &object.full_name,
                        privilege: reading_privilege(object.kind),
                        ..template
                    });
                }
            }
        }
    }

    fn comes_with_imported_privileges(&self, id: Id) -> bool {
        !self.is_information_schema(id) && !FIXED_PUBLIC_ROLES.contains(&self[id].name.as_str())
    }
}

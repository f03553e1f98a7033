//! The columns of each listing, and what fills them.

use super::access::Actor;
use super::{Account, Id, Object, ROOT};
use crate::snowflake::kinds::{
    DATABASE, DATABASE_ROLE, ICEBERG_TABLE, INTERACTIVE_TABLE, Kind, Level, MATERIALIZED_VIEW,
    ROLE, SCHEMA, STAGE, USER,
};
use crate::snowflake::rows::{Cell, Rows, created_on, text, true_false, yes_no};
use crate::snowflake::sql::{Listed, Listing, quote};

const RELATION: &str = "created_on name database_name schema_name kind comment cluster_by rows bytes owner retention_time";
const ROUTINE: &str = "created_on name schema_name is_builtin is_aggregate is_ansi min_num_arguments max_num_arguments \
                       arguments description catalog_name is_table_function valid_for_clustering is_secure";
const ROLE_FLAGS: &str = "created_on name is_default is_current is_inherited";

fn columns(listing: &Listing) -> String {
    let (keyword, level) = match listing.listed {
        Listed::Objects => ("OBJECT", Level::Schema),
        Listed::HybridTables => ("TABLE", Level::Schema),
        Listed::Kind(kind) => (kind.keyword, kind.level),
    };
    let parts: &[&str] = match keyword {
        "DATABASE" | "SCHEMA" | "OBJECT" | "TABLE" | "VIEW" if listing.terse => {
            &["created_on name kind database_name schema_name"]
        }
        "OBJECT" => &[RELATION, "owner_role_type is_hybrid is_dynamic is_iceberg"],
        "TABLE" => &[
            RELATION,
            "automatic_clustering change_tracking search_optimization search_optimization_progress",
            "search_optimization_bytes is_external enable_schema_evolution owner_role_type is_event is_hybrid",
            "is_iceberg is_dynamic is_immutable is_interactive",
        ],
        "VIEW" => &[
            "created_on name reserved database_name schema_name owner comment text is_secure is_materialized",
            "owner_role_type change_tracking",
        ],
        "PROCEDURE" => &[ROUTINE],
        "FUNCTION" => &[
            ROUTINE,
            "secrets external_access_integrations is_external_function language is_memoizable is_data_metric",
        ],
        "STAGE" => {
            &["created_on name database_name schema_name url owner comment type owner_role_type"]
        }
        "SCHEMA" => &[
            "created_on name is_default is_current database_name owner comment options retention_time",
            "owner_role_type object_visibility is_nested",
        ],
        "DATABASE" => &[
            "created_on name is_default is_current origin owner comment options retention_time kind owner_role_type",
        ],
        "ROLE" => &[
            ROLE_FLAGS,
            "assigned_to_users granted_to_roles granted_roles owner comment is_from_organization_user_group",
        ],
        "DATABASE ROLE" => &[
            ROLE_FLAGS,
            "granted_to_roles granted_to_database_roles granted_database_roles owner comment owner_role_type",
        ],
        "USER" => &[
            "name created_on login_name display_name email comment disabled default_role owner type",
        ],
        "INTEGRATION" => &["name type category enabled comment created_on"],
        _ if level == Level::Schema => {
            &["created_on name database_name schema_name owner comment owner_role_type"]
        }
        _ => &["name created_on owner comment owner_role_type"],
    };
    parts.join(" ")
}

struct Entry<'a> {
    account: &'a Account,
    actor: &'a Actor,
    listed: Listed,
    id: Id,
    object: &'a Object,
}

impl Entry<'_> {
    fn property(&self, key: &str) -> Cell {
        text(self.object.properties.get(key).cloned().unwrap_or_default())
    }

    fn modifiers(&self, among: &[&str]) -> Cell {
        text(
            among
                .iter()
                .copied()
                .filter(|word| self.object.has(word))
                .collect::<Vec<_>>()
                .join(", "),
        )
    }

    fn container(&self, kind: &Kind) -> Cell {
        let mut containers = self
            .account
            .lineage(self.object.parent)
            .map(|id| &self.account[id]);
        let name = containers
            .find(|container| container.kind == kind)
            .map(|container| &container.name);
        // Routine listings, alone, put quotes round a container's name.
        match (name, &self.object.signature) {
            (Some(name), Some(_)) => text(quote(name)),
            (None, Some(_)) => text(""),
            (name, None) => name.and_then(|name| text(name.clone())),
        }
    }

    fn members(&self, kind: &Kind) -> Cell {
        text(
            self.object
                .grants
                .iter()
                .filter(|row| self.account[row.grantee].kind == kind)
                .count()
                .to_string(),
        )
    }

    fn kind(&self) -> Cell {
        let object = self.object;
        text(match object.kind {
            kind if kind == SCHEMA => return None,
            kind if kind == DATABASE && object.owner.is_none() => "APPLICATION",
            kind if kind == DATABASE && object.has("FROM SHARE") => "IMPORTED DATABASE",
            kind if kind == DATABASE => "STANDARD",
            kind if kind == MATERIALIZED_VIEW && self.listed != Listed::Objects => {
                "MATERIALIZED_VIEW"
            }
            kind if kind.is_view() => "VIEW",
            _ if object.has("TRANSIENT") && self.listed != Listed::Objects => "TRANSIENT",
            _ => "TABLE",
        })
    }
}

/// Chosen once per column rather than once per cell, which matters at 10,000 rows.
fn reader(column: &str) -> fn(&Entry<'_>) -> Cell {
    match column {
        "created_on" => |_| created_on(),
        "name" | "login_name" | "display_name" => |e| text(e.object.name.clone()),
        "database_name" | "catalog_name" => |e| e.container(DATABASE),
        "schema_name" => |e| e.container(SCHEMA),
        "kind" => |e| e.kind(),
        "owner" => |e| text(e.object.owner.map(|id| e.account[id].name.clone()).unwrap_or_default()),
        "owner_role_type" => |e| text(e.object.owner.map(|id| e.account[id].kind.shown()).unwrap_or_default()),
        "comment" | "description" => |e| e.property("COMMENT"),
        "url" => |e| e.property("URL"),
        "email" => |e| e.property("EMAIL"),
        "default_role" => |e| e.property("DEFAULT_ROLE"),
        "type" => |e| match e.object.kind == STAGE {
            true => text(if e.object.has("URL") { "EXTERNAL" } else { "INTERNAL" }),
            false => e.property("TYPE"),
        },
        "origin" => |e| text(if e.object.has("FROM SHARE") { "PROVIDER.SHARE" } else { "" }),
        "options" => |e| e.modifiers(&["TRANSIENT", "MANAGED ACCESS"]),
        "category" => |e| e.modifiers(&["API", "CATALOG", "EXTERNAL ACCESS", "NOTIFICATION", "SECURITY", "STORAGE"]),
        "disabled" => |e| true_false(e.object.is_true("DISABLED")),
        "enabled" => |e| true_false(e.object.is_true("ENABLED")),
        "is_current" => |e| yes_no([Some(e.actor.role), e.actor.database, e.actor.schema].contains(&Some(e.id))),
        "is_inherited" => |e| yes_no(e.id != e.actor.role && e.actor.is(Some(e.id))),
        "assigned_to_users" => |e| e.members(USER),
        "granted_to_roles" => |e| e.members(ROLE),
        "granted_to_database_roles" => |e| e.members(DATABASE_ROLE),
        "granted_roles" | "granted_database_roles" => |e| text(e.object.roles.len().to_string()),
        "is_hybrid" => |e| yes_no(e.object.has("HYBRID")),
        "is_dynamic" => |e| yes_no(e.object.kind.keyword == "DYNAMIC TABLE"),
        "is_event" => |e| yes_no(e.object.kind.keyword == "EVENT TABLE"),
        "is_external" => |e| yes_no(e.object.kind.keyword == "EXTERNAL TABLE"),
        "is_iceberg" => |e| yes_no(e.object.kind == ICEBERG_TABLE),
        "is_interactive" => |e| yes_no(e.object.kind == INTERACTIVE_TABLE),
        "is_materialized" => |e| true_false(e.object.kind == MATERIALIZED_VIEW),
        "is_secure" => |e| if e.object.kind.is_view() { true_false } else { yes_no }(e.object.has("SECURE")),
        "is_builtin" => |e| yes_no(e.object.parent == ROOT),
        "is_external_function" => |e| yes_no(e.object.has("EXTERNAL")),
        "is_data_metric" => |e| yes_no(e.object.has("DATA METRIC")),
        "is_table_function" => |e| yes_no(e.object.signature.as_ref()?.returns_table()),
        "min_num_arguments" => |e| text(e.object.signature.as_ref()?.min_arguments().to_string()),
        "max_num_arguments" => |e| text(e.object.signature.as_ref()?.max_arguments().to_string()),
        "arguments" => {
            |e| text(e.object.name.clone() + &e.object.signature.as_ref()?.listed_suffix(e.account.legacy_names))
        }
        "language" => |_| text("SQL"),
        "rows" | "bytes" => |_| text("0"),
        "retention_time" => |_| text("1"),
        "automatic_clustering" | "change_tracking" | "search_optimization" => |_| text("OFF"),
        "cluster_by" | "reserved" | "text" => |_| text(""),
        "valid_for_clustering" | "enable_schema_evolution" => |_| yes_no(false),
        flag if flag.starts_with("is_") => |_| yes_no(false),
        _ => |_| None,
    }
}

impl Account {
    pub(super) fn describe(&self, actor: &Actor, listing: &Listing, objects: &[Id]) -> Rows {
        let columns = columns(listing);
        let readers: Vec<_> = columns.split_whitespace().map(reader).collect();
        let row = |&id: &Id| {
            let entry = Entry {
                account: self,
                actor,
                listed: listing.listed,
                id,
                object: &self[id],
            };
            readers.iter().map(|read| read(&entry)).collect()
        };
        Rows::new(&columns, objects.iter().map(row).collect())
    }
}

//! What fills the columns of a listing.

use super::access::Actor;
use super::headings::columns;
use super::{Account, Id, Object, ROOT};
use crate::snowflake::kinds::{
    APPLICATION, APPLICATION_ROLE, DATABASE, DATABASE_ROLE, DYNAMIC_TABLE, ICEBERG_TABLE,
    INTERACTIVE_TABLE, Kind, MATERIALIZED_VIEW, ROLE, SCHEMA, STAGE, USER,
};
use crate::snowflake::rows::{Cell, Rows, created_on, text, true_false, yes_no};
use crate::snowflake::sql::{Listing, ListingKind, quote};

/// One object of a listing, with all that its cells are made from.
struct Entry<'a> {
    account: &'a Account,
    actor: &'a Actor,
    listing_kind: ListingKind,
    id: Id,
    object: &'a Object,
}

impl Entry<'_> {
    fn property(&self, key: &str) -> Cell {
        text(self.object.properties.get(key).cloned().unwrap_or_default())
    }

    /// An application role is shown as its application's.
    fn owner(&self) -> Option<Id> {
        if self.object.kind == APPLICATION_ROLE {
            Some(self.object.parent)
        } else {
            self.object.owner
        }
    }

    /// Those of `candidates` that the object was created with, separated by commas.
    fn modifiers(&self, candidates: &[&str]) -> Cell {
        let mut present = candidates.to_vec();
        present.retain(|word| self.object.has(word));
        text(present.join(", "))
    }

    /// The name of the database or schema that holds the object.
    fn container(&self, kind: &Kind) -> Cell {
        // Only listings of routines quote a container's name, and show a missing one as empty.
        let is_routine = self.object.signature.is_some();
        for id in self.account.self_and_containers(self.object.parent) {
            let container = &self.account[id];
            if container.kind != kind {
                continue;
            }
            if is_routine {
                return text(quote(&container.name));
            }
            return text(container.name.clone());
        }
        if is_routine { text("") } else { None }
    }

    /// How many times this role is granted to grantees of one kind.
    fn member_count(&self, kind: &Kind) -> Cell {
        let grants = self.object.grants.iter();
        let count = grants
            .filter(|row| self.account[row.grantee].kind == kind)
            .count();
        text(count.to_string())
    }

    /// The `type` column. A stage's follows from its URL; anything else states its own.
    fn object_type(&self) -> Cell {
        if self.object.kind != STAGE {
            self.property("TYPE")
        } else if self.object.has("URL") {
            text("EXTERNAL")
        } else {
            text("INTERNAL")
        }
    }

    /// Views spell this flag `true` or `false`, and routines `Y` or `N`.
    fn is_secure(&self) -> Cell {
        let is_secure = self.object.has("SECURE");
        if self.object.kind.is_view() {
            true_false(is_secure)
        } else {
            yes_no(is_secure)
        }
    }

    /// The `text` column. A secure view's is for its owner alone, and a dynamic table's takes
    /// MONITOR. MANAGE GRANTS opens neither.
    fn definition(&self) -> Cell {
        let is_shown = if self.object.kind == DYNAMIC_TABLE {
            self.account.holds(&self.actor.active, "MONITOR", self.id)
        } else {
            !self.object.has("SECURE") || self.actor.has_role(self.object.owner)
        };
        match &self.object.definition {
            Some(definition) if is_shown => text(definition.clone()),
            _ => text(""),
        }
    }

    /// A routine's name and signature, such as `F(NUMBER) RETURN VARCHAR`.
    fn arguments(&self) -> Cell {
        let signature = self.object.signature.as_ref()?;
        let suffix = if self.account.options.legacy_names {
            signature.legacy_listed_suffix()
        } else {
            signature.listed_suffix()
        };
        text(self.object.name.clone() + &suffix)
    }

    /// The `kind` column, which `SHOW OBJECTS` fills less exactly than a kind's own listing does.
    fn kind(&self) -> Cell {
        let object = self.object;
        text(match object.kind {
            kind if kind == SCHEMA => return None,
            _ if self.account.is_of_kind(self.id, APPLICATION) => "APPLICATION",
            kind if kind == DATABASE && self.account.personal_owner(self.id).is_some() => {
                "PERSONAL DATABASE"
            }
            kind if kind == DATABASE && object.has("FROM SHARE") => "IMPORTED DATABASE",
            kind if kind == DATABASE => "STANDARD",
            kind if kind == MATERIALIZED_VIEW && self.listing_kind != ListingKind::Objects => {
                "MATERIALIZED_VIEW"
            }
            kind if kind.is_view() => "VIEW",
            _ if object.has("TRANSIENT") && self.listing_kind != ListingKind::Objects => {
                "TRANSIENT"
            }
            _ => "TABLE",
        })
    }
}

/// The function that fills a column. It is chosen once per column rather than once per cell, which
/// matters at 10,000 rows.
fn reader(column: &str) -> fn(&Entry<'_>) -> Cell {
    match column {
        "created_on" => |_| created_on(),
        "name" => |entry| text(entry.object.name.clone()),
        "database_name" | "catalog_name" => |entry| entry.container(DATABASE),
        "schema_name" => |entry| entry.container(SCHEMA),
        "kind" => |entry| entry.kind(),
        "owner" => |entry| entry.account.name_cell(entry.owner()),
        "owner_role_type" => |entry| entry.account.kind_cell(entry.owner()),
        "comment" | "description" => |entry| entry.property("COMMENT"),
        "url" => |entry| entry.property("URL"),
        "type" => |entry| entry.object_type(),
        "origin" => |entry| entry.property("FROM SHARE"),
        "options" => |entry| entry.modifiers(&["TRANSIENT", "MANAGED ACCESS"]),
        "category" => |entry| {
            entry.modifiers(&[
                "API",
                "CATALOG",
                "EXTERNAL ACCESS",
                "NOTIFICATION",
                "SECURITY",
                "STORAGE",
            ])
        },
        "enabled" => |entry| true_false(entry.object.is_true("ENABLED")),
        "is_current" => |entry| {
            yes_no(
                [
                    Some(entry.actor.role),
                    entry.actor.database,
                    entry.actor.schema,
                ]
                .contains(&Some(entry.id)),
            )
        },
        "is_inherited" => {
            |entry| yes_no(entry.id != entry.actor.role && entry.actor.has_role(Some(entry.id)))
        }
        "assigned_to_users" => |entry| entry.member_count(USER),
        "granted_to_roles" => |entry| entry.member_count(ROLE),
        "granted_to_database_roles" => |entry| entry.member_count(DATABASE_ROLE),
        "granted_roles" | "granted_database_roles" => {
            |entry| text(entry.object.roles.len().to_string())
        }
        "is_hybrid" => |entry| yes_no(entry.object.has("HYBRID")),
        "is_dynamic" => |entry| yes_no(entry.object.kind == DYNAMIC_TABLE),
        "is_event" => |entry| yes_no(entry.object.kind.keyword == "EVENT TABLE"),
        "is_external" => |entry| yes_no(entry.object.kind.keyword == "EXTERNAL TABLE"),
        "is_iceberg" => |entry| yes_no(entry.object.kind == ICEBERG_TABLE),
        "is_interactive" => |entry| yes_no(entry.object.kind == INTERACTIVE_TABLE),
        "is_materialized" => |entry| true_false(entry.object.kind == MATERIALIZED_VIEW),
        "is_secure" => |entry| entry.is_secure(),
        "is_builtin" => |entry| yes_no(entry.object.parent == ROOT),
        "is_external_function" => |entry| yes_no(entry.object.has("EXTERNAL")),
        "is_data_metric" => |entry| yes_no(entry.object.has("DATA METRIC")),
        "is_table_function" => |entry| yes_no(entry.object.signature.as_ref()?.returns_table()),
        "min_num_arguments" => {
            |entry| text(entry.object.signature.as_ref()?.min_arguments().to_string())
        }
        "max_num_arguments" => {
            |entry| text(entry.object.signature.as_ref()?.max_arguments().to_string())
        }
        "arguments" => |entry| entry.arguments(),
        "language" => |_| text("SQL"),
        "rows" | "bytes" => |_| text("0"),
        "retention_time" => |_| text("1"),
        "automatic_clustering" | "change_tracking" | "search_optimization" => |_| text("OFF"),
        "text" => |entry| entry.definition(),
        "cluster_by" | "reserved" => |_| text(""),
        "valid_for_clustering" | "enable_schema_evolution" => |_| yes_no(false),
        flag if flag.starts_with("is_") => |_| yes_no(false),
        _ => |_| None,
    }
}

impl Account {
    /// The result of a listing: one row for each of `objects`.
    pub(super) fn describe(&self, actor: &Actor, listing: &Listing, objects: &[Id]) -> Rows {
        let columns = columns(listing);
        let readers: Vec<_> = columns.split_whitespace().map(reader).collect();
        let mut rows = Vec::with_capacity(objects.len());
        for &id in objects {
            if self[id].kind == USER {
                let cells = columns
                    .split_whitespace()
                    .map(|column| self.user_cell(actor, id, column));
                rows.push(cells.collect());
                continue;
            }
            let entry = Entry {
                account: self,
                actor,
                listing_kind: listing.kind,
                id,
                object: &self[id],
            };
            rows.push(readers.iter().map(|read| read(&entry)).collect());
        }
        Rows::new(&columns, rows)
    }

    /// The name of an owner or a grantor, which is empty if there is none.
    pub(super) fn name_cell(&self, role: Option<Id>) -> Cell {
        match role {
            Some(role) => text(self[role].name.clone()),
            None => text(""),
        }
    }

    /// The kind of an owner or a grantor, which is empty if there is none.
    pub(super) fn kind_cell(&self, role: Option<Id>) -> Cell {
        match role {
            Some(role) => text(self[role].kind.display_name()),
            None => text(""),
        }
    }
}

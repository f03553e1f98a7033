//! The table of kinds. A new kind of object needs only a row here, and one in the manual.

use super::privileges::{
    ON_ACCOUNT, ON_DATABASE, ON_EVENT_TABLE, ON_ICEBERG_TABLE, ON_SCHEMA, ON_TABLE, ON_USER,
};

/// Where objects of a kind live. The ids of kinds come from this table, so it cannot use them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Level {
    /// The account itself.
    Account,
    InAccount,
    InDatabase,
    InSchema,
}

/// One kind of object, including what the core has no need to know.
pub(crate) struct KindInfo {
    pub name: &'static str,
    pub plural: &'static str,
    /// The key that selects it in a rule. A kind that no rule can be about by itself has none.
    pub key: Option<&'static str>,
    pub level: Level,
    pub privileges: &'static [&'static str],
    /// What SHOW GRANTS may call it instead of `name`.
    pub shown_as: Option<&'static str>,
    /// Whether it takes future grants.
    pub has_future: bool,
    /// Whether OWNERSHIP is among those, provided that it can be moved at all.
    pub has_future_owner: bool,
    /// Whether it takes inherited grants.
    pub has_inherited: bool,
    /// Whether GRANT OWNERSHIP can move it.
    pub is_transferable: bool,
    /// Tables and views share one namespace, and TABLE in a statement reaches any of them.
    pub is_relation: bool,
    /// Whether its listing takes `LIMIT .. FROM`.
    pub is_paged: bool,
}

/// Every kind, at the index of its id. A plan lists its changes in this order.
#[rustfmt::skip]
pub(super) const KINDS: &[KindInfo] = &[
    kind(Level::Account, "account", "accounts", "account", ON_ACCOUNT)
        .fixed_owner().no_inherited(),
    in_account("database", "databases", "databases", ON_DATABASE).paged(),
    kind(Level::InDatabase, "schema", "schemas", "schemas", ON_SCHEMA).paged().with_future(),
    relation("table", "tables", "tables", ON_TABLE).shown_as("hybrid table"),
    relation("dynamic table", "dynamic tables", "dynamic_tables",
        &["select", "monitor", "operate"]),
    relation("event table", "event tables", "event_tables", ON_EVENT_TABLE),
    relation("external table", "external tables", "external_tables", &["select", "references"]),
    relation("iceberg table", "iceberg tables", "iceberg_tables", ON_ICEBERG_TABLE),
    relation("interactive table", "interactive tables", "interactive_tables",
        &["select", "references"]),
    relation("view", "views", "views", &["select", "references"]),
    relation("materialized view", "materialized views", "materialized_views",
        &["select", "references", "applybudget"]),
    relation("semantic view", "semantic views", "semantic_views",
        &["select", "references", "monitor"]),
    relation("online feature table", "online feature tables", "online_feature_tables",
        &["select", "monitor"]),
    in_schema("function", "functions", "functions", &["usage", "monitor"]),
    in_schema("procedure", "procedures", "procedures", &["usage", "monitor"]),
    in_schema("sequence", "sequences", "sequences", &["usage"]),
    in_schema("stage", "stages", "stages", &["usage", "read", "write"]),
    subkind("internal stage", "internal stages", &["read", "write"]),
    subkind("external stage", "external stages", &["usage"]),
    in_schema("file format", "file formats", "file_formats", &["usage"]),
    in_schema("stream", "streams", "streams", &["select"]).paged(),
    in_schema("task", "tasks", "tasks", &["monitor", "operate", "applybudget"]).paged(),
    in_schema("pipe", "pipes", "pipes", &["monitor", "operate", "applybudget"]),
    in_schema("alert", "alerts", "alerts", &["monitor", "operate"]).paged(),
    in_schema("secret", "secrets", "secrets", &["read", "usage"]),
    in_schema("service", "services", "services", &["monitor", "operate"]).paged().fixed_owner(),
    in_schema("streamlit", "streamlits", "streamlits", &["usage"])
        .paged().no_future_owner().no_inherited(),
    in_schema("notebook", "notebooks", "notebooks", &[]).no_future_owner(),
    in_schema("dbt project", "dbt projects", "dbt_projects", &["usage", "monitor"]),
    in_schema("cortex search service", "cortex search services", "cortex_search_services",
        &["usage", "operate"]),
    in_schema("dataset", "datasets", "datasets", &["usage"]),
    in_schema("type", "types", "types", &["usage"]),
    in_schema("contact", "contacts", "contacts", &["apply", "modify"]),
    in_schema("experiment", "experiments", "experiments", &["create", "modify", "usage"])
        .no_future(),
    in_schema("gateway", "gateways", "gateways", &["create", "modify", "usage"]).no_future(),
    in_schema("network rule", "network rules", "network_rules", &[]),
    in_schema("model", "models", "models", &["usage"]).shown_as("module").fixed_owner(),
    in_schema("model monitor", "model monitors", "model_monitors", &["usage", "modify"])
        .shown_as("quality monitor").fixed_owner(),
    in_schema("agent", "agents", "agents", &["usage", "modify", "monitor"])
        .shown_as("cortex agent").paged(),
    in_schema("mcp server", "mcp servers", "mcp_servers", &["usage", "modify"])
        .shown_as("cortex agent server"),
    in_schema("git repository", "git repositories", "git_repositories", &["read", "write"]),
    in_schema("image repository", "image repositories", "image_repositories", &["read", "write"]),
    in_schema("workspace", "workspaces", "workspaces", &["read", "write"]),
    in_schema("snapshot", "snapshots", "snapshots", &["usage"]).no_future(),
    in_schema("tag", "tags", "tags", &["apply", "read"]).no_future(),
    policy("aggregation policy", "aggregation policies", "aggregation_policies"),
    policy("authentication policy", "authentication policies", "authentication_policies")
        .with_future().no_future_owner(),
    policy("join policy", "join policies", "join_policies"),
    policy("masking policy", "masking policies", "masking_policies"),
    policy("packages policy", "packages policies", "packages_policies"),
    policy("password policy", "password policies", "password_policies")
        .with_future().no_future_owner(),
    policy("privacy policy", "privacy policies", "privacy_policies")
        .with_future().no_future_owner(),
    policy("projection policy", "projection policies", "projection_policies"),
    policy("row access policy", "row access policies", "row_access_policies"),
    policy("session policy", "session policies", "session_policies"),
    policy("storage lifecycle policy", "storage lifecycle policies", "storage_lifecycle_policies"),
    in_account("warehouse", "warehouses", "warehouses",
        &["usage", "operate", "monitor", "modify", "applybudget"]),
    in_account("compute pool", "compute pools", "compute_pools",
        &["usage", "operate", "monitor", "modify"]).paged(),
    in_account("integration", "integrations", "integrations", &["usage", "use_any_role"])
        .no_inherited(),
    in_account("external volume", "external volumes", "external_volumes", &["usage"])
        .shown_as("volume"),
    in_account("resource monitor", "resource monitors", "resource_monitors",
        &["monitor", "modify"]),
    in_account("failover group", "failover groups", "failover_groups",
        &["failover", "modify", "monitor", "replicate"]),
    in_account("replication group", "replication groups", "replication_groups",
        &["modify", "monitor", "replicate"]),
    in_account("connection", "connections", "connections", &["failover"]).fixed_owner(),
    in_account("network policy", "network policies", "network_policies", &["usage"])
        .no_inherited(),
    in_account("snowflake intelligence", "snowflake intelligences", "snowflake_intelligences",
        &["usage", "modify"]),
    in_account("share", "shares", "", &[]).fixed_owner().no_key(),
    in_account("user", "users", "users", ON_USER).paged(),
    in_account("role", "roles", "roles", &[]).paged().no_inherited(),
    kind(Level::InDatabase, "database role", "database roles", "database_roles", &[])
        .paged().no_inherited(),
];

const fn kind(
    level: Level,
    name: &'static str,
    plural: &'static str,
    key: &'static str,
    privileges: &'static [&'static str],
) -> KindInfo {
    KindInfo {
        name,
        plural,
        key: Some(key),
        level,
        privileges,
        shown_as: None,
        has_future: false,
        has_future_owner: true,
        has_inherited: true,
        is_transferable: true,
        is_relation: false,
        is_paged: false,
    }
}

const fn in_account(
    name: &'static str,
    plural: &'static str,
    key: &'static str,
    privileges: &'static [&'static str],
) -> KindInfo {
    kind(Level::InAccount, name, plural, key, privileges)
}

const fn in_schema(
    name: &'static str,
    plural: &'static str,
    key: &'static str,
    privileges: &'static [&'static str],
) -> KindInfo {
    kind(Level::InSchema, name, plural, key, privileges).with_future()
}

const fn relation(
    name: &'static str,
    plural: &'static str,
    key: &'static str,
    privileges: &'static [&'static str],
) -> KindInfo {
    KindInfo {
        is_relation: true,
        ..in_schema(name, plural, key, privileges).paged()
    }
}

const fn policy(name: &'static str, plural: &'static str, key: &'static str) -> KindInfo {
    in_schema(name, plural, key, &["apply"]).no_future()
}

/// A kind that a rule selects by another kind's key, as `stages` selects internal stages.
const fn subkind(
    name: &'static str,
    plural: &'static str,
    privileges: &'static [&'static str],
) -> KindInfo {
    in_schema(name, plural, "", privileges).no_key()
}

impl KindInfo {
    pub fn takes_future_owner(&self) -> bool {
        self.has_future && self.has_future_owner && self.is_transferable
    }

    const fn paged(self) -> Self {
        Self {
            is_paged: true,
            ..self
        }
    }

    const fn with_future(self) -> Self {
        Self {
            has_future: true,
            ..self
        }
    }

    const fn no_future(self) -> Self {
        Self {
            has_future: false,
            ..self
        }
    }

    const fn no_future_owner(self) -> Self {
        Self {
            has_future_owner: false,
            ..self
        }
    }

    const fn no_inherited(self) -> Self {
        Self {
            has_inherited: false,
            ..self
        }
    }

    const fn no_key(self) -> Self {
        Self { key: None, ..self }
    }

    const fn fixed_owner(self) -> Self {
        Self {
            is_transferable: false,
            ..self
        }
    }

    const fn shown_as(self, name: &'static str) -> Self {
        Self {
            shown_as: Some(name),
            ..self
        }
    }
}

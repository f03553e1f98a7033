//! The one table of Snowflake's kinds of object and their privileges.

use std::sync::{Arc, LazyLock};

use regrant_core::backend::{
    Folding, Kind, KindId, Place, Privileges, Profile, Selector, Vocabulary,
};

pub(crate) const ACCOUNT: KindId = id("account");
pub(crate) const DATABASE: KindId = id("database");
pub(crate) const SCHEMA: KindId = id("schema");
pub(crate) const TABLE: KindId = id("table");
pub(crate) const DYNAMIC_TABLE: KindId = id("dynamic table");
const EVENT_TABLE: KindId = id("event table");
pub(crate) const EXTERNAL_TABLE: KindId = id("external table");
pub(crate) const ICEBERG_TABLE: KindId = id("iceberg table");
pub(crate) const INTERACTIVE_TABLE: KindId = id("interactive table");
pub(crate) const VIEW: KindId = id("view");
pub(crate) const MATERIALIZED_VIEW: KindId = id("materialized view");
pub(crate) const FUNCTION: KindId = id("function");
pub(crate) const PROCEDURE: KindId = id("procedure");
/// Future stages, and those whose sort is not known. Each sort takes only some of the privileges.
pub(crate) const STAGE: KindId = id("stage");
pub(crate) const INTERNAL_STAGE: KindId = id("internal stage");
pub(crate) const EXTERNAL_STAGE: KindId = id("external stage");
pub(crate) const PIPE: KindId = id("pipe");
pub(crate) const TASK: KindId = id("task");
pub(crate) const ROLE: KindId = id("role");
pub(crate) const DATABASE_ROLE: KindId = id("database role");
pub(crate) const USER: KindId = id("user");

pub(crate) const IMPORTED_PRIVILEGES: &str = "imported privileges";
pub(crate) const MANAGE_GRANTS: &str = "manage grants";

/// One kind, with what the core has no need to know.
pub(crate) struct Row {
    name: &'static str,
    plural: &'static str,
    /// The key that selects it in a rule. Kinds that only refine another have none.
    key: Option<&'static str>,
    place: Place,
    privileges: &'static [&'static str],
    /// What SHOW GRANTS may call it instead of `name`.
    shown_as: Option<&'static str>,
    has_future: bool,
    is_transferable: bool,
    /// Tables and views share one namespace, and TABLE in a statement reaches any of them.
    pub is_relation: bool,
    /// Whether its listing takes `LIMIT .. FROM`.
    pub is_paged: bool,
}

type Words = &'static [&'static str];

const fn kind(
    place: Place,
    name: &'static str,
    plural: &'static str,
    key: &'static str,
    privileges: Words,
) -> Row {
    let (has_future, key) = (matches!(place, Place::Schema), Some(key));
    Row {
        name,
        plural,
        key,
        place,
        privileges,
        shown_as: None,
        has_future,
        is_transferable: true,
        is_relation: false,
        is_paged: false,
    }
}

const fn top(
    name: &'static str,
    plural: &'static str,
    key: &'static str,
    privileges: Words,
) -> Row {
    kind(Place::Top, name, plural, key, privileges)
}

const fn inner(
    name: &'static str,
    plural: &'static str,
    key: &'static str,
    privileges: Words,
) -> Row {
    kind(Place::Schema, name, plural, key, privileges)
}

const fn relation(
    name: &'static str,
    plural: &'static str,
    key: &'static str,
    privileges: Words,
) -> Row {
    Row {
        is_relation: true,
        ..inner(name, plural, key, privileges).paged()
    }
}

const fn policy(name: &'static str, plural: &'static str, key: &'static str) -> Row {
    inner(name, plural, key, &["apply"]).no_future()
}

impl Row {
    const fn paged(self) -> Self {
        Self {
            is_paged: true,
            ..self
        }
    }

    const fn no_future(self) -> Self {
        Self {
            has_future: false,
            ..self
        }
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

#[rustfmt::skip]
const ROWS: &[Row] = &[
    kind(Place::System, "account", "accounts", "account", ON_ACCOUNT).fixed_owner(),
    top("database", "databases", "databases", ON_DATABASE).paged(),
    Row { has_future: true, ..kind(Place::Database, "schema", "schemas", "schemas", ON_SCHEMA).paged() },
    relation("table", "tables", "tables", ON_TABLE).shown_as("hybrid table"),
    relation("dynamic table", "dynamic tables", "dynamic_tables", &["select", "monitor", "operate"]),
    relation("event table", "event tables", "event_tables", &["select", "delete", "truncate", "references", "applybudget"]),
    relation("external table", "external tables", "external_tables", &["select", "references"]),
    relation("iceberg table", "iceberg tables", "iceberg_tables", ON_TABLE.split_at(7).0),
    relation("interactive table", "interactive tables", "interactive_tables", &["select", "references"]),
    relation("view", "views", "views", &["select", "references"]),
    relation("materialized view", "materialized views", "materialized_views", &["select", "references", "applybudget"]),
    relation("semantic view", "semantic views", "semantic_views", &["select", "references", "monitor"]),
    inner("function", "functions", "functions", &["usage", "monitor"]),
    inner("procedure", "procedures", "procedures", &["usage", "monitor"]),
    inner("sequence", "sequences", "sequences", &["usage"]),
    inner("stage", "stages", "stages", &["usage", "read", "write"]),
    Row { key: None, ..inner("internal stage", "internal stages", "", &["read", "write"]) },
    Row { key: None, ..inner("external stage", "external stages", "", &["usage"]) },
    inner("file format", "file formats", "file_formats", &["usage"]),
    inner("stream", "streams", "streams", &["select"]).paged(),
    inner("task", "tasks", "tasks", &["monitor", "operate", "applybudget"]).paged(),
    inner("pipe", "pipes", "pipes", &["monitor", "operate", "applybudget"]),
    inner("alert", "alerts", "alerts", &["monitor", "operate"]).paged(),
    inner("secret", "secrets", "secrets", &["read", "usage"]),
    inner("service", "services", "services", &["monitor", "operate"]).paged().fixed_owner(),
    inner("streamlit", "streamlits", "streamlits", &["usage"]).paged(),
    inner("model", "models", "models", &["usage"]).shown_as("module").fixed_owner(),
    inner("model monitor", "model monitors", "model_monitors", &["usage", "modify"]).shown_as("quality monitor"),
    inner("agent", "agents", "agents", &["usage", "modify", "monitor"]).shown_as("cortex agent").paged(),
    inner("mcp server", "mcp servers", "mcp_servers", &["usage", "modify"]).shown_as("cortex agent server"),
    inner("git repository", "git repositories", "git_repositories", &["read", "write"]),
    inner("image repository", "image repositories", "image_repositories", &["read", "write"]),
    inner("workspace", "workspaces", "workspaces", &["read", "write"]),
    inner("snapshot", "snapshots", "snapshots", &["usage"]).no_future(),
    inner("tag", "tags", "tags", &["apply", "read"]).no_future(),
    policy("aggregation policy", "aggregation policies", "aggregation_policies"),
    policy("authentication policy", "authentication policies", "authentication_policies"),
    policy("masking policy", "masking policies", "masking_policies"),
    policy("password policy", "password policies", "password_policies"),
    policy("projection policy", "projection policies", "projection_policies"),
    policy("row access policy", "row access policies", "row_access_policies"),
    policy("session policy", "session policies", "session_policies"),
    top("warehouse", "warehouses", "warehouses", &["usage", "operate", "monitor", "modify", "applybudget"]),
    top("compute pool", "compute pools", "compute_pools", &["usage", "operate", "monitor", "modify"]).paged(),
    top("integration", "integrations", "integrations", &["usage", "use_any_role"]),
    top("external volume", "external volumes", "external_volumes", &["usage"]).shown_as("volume"),
    top("resource monitor", "resource monitors", "resource_monitors", &["monitor", "modify"]),
    top("failover group", "failover groups", "failover_groups", &["failover", "modify", "monitor", "replicate"]),
    top("replication group", "replication groups", "replication_groups", &["modify", "monitor", "replicate"]),
    top("connection", "connections", "connections", &["failover"]).fixed_owner(),
    top("user", "users", "users", &["monitor", "impersonate", "modify programmatic authentication methods"]).paged(),
    top("role", "roles", "roles", &[]).paged(),
    kind(Place::Database, "database role", "database roles", "database_roles", &[]).paged(),
];

const ON_DATABASE: Words = &[
    "usage",
    "monitor",
    "modify",
    "create schema",
    "create database role",
    "applybudget",
    IMPORTED_PRIVILEGES,
];

#[rustfmt::skip]
const ON_TABLE: Words = &[
    "select", "insert", "update", "delete", "truncate", "references", "applybudget", "evolve schema",
    "select error table", "delete error table", "rebuild",
];

#[rustfmt::skip]
const ON_SCHEMA: Words = &[
    "usage", "monitor", "modify", "create table", "create view", "create dynamic table", "create external table",
    "create file format", "create function", "create pipe", "create procedure", "create sequence", "create stage",
    "create stream", "create task",
    // From here on, an edition or a feature may be needed.
    "add search optimization", "applybudget", "create agent", "create aggregation policy", "create alert",
    "create authentication policy", "create cortex search service", "create data metric function", "create dataset",
    "create dbt project", "create event table", "create git repository", "create iceberg table",
    "create image repository", "create interactive table", "create join policy", "create masking policy",
    "create materialized view", "create mcp server", "create model", "create model monitor", "create network rule",
    "create notebook", "create packages policy", "create password policy", "create privacy policy",
    "create projection policy", "create row access policy", "create secret", "create semantic view", "create service",
    "create session policy", "create snapshot", "create streamlit", "create tag", "create workspace",
    "create snowflake.core.budget", "create snowflake.ml.anomaly_detection", "create snowflake.ml.classification",
    "create snowflake.ml.forecast",
];

#[rustfmt::skip]
const ON_ACCOUNT: Words = &[
    "create database", "create integration", "create role", "create user", "create warehouse", "execute task",
    MANAGE_GRANTS, "monitor execution", "monitor usage",
    // From here on, an edition or a feature may be needed.
    "apply aggregation policy", "apply authentication policy", "apply masking policy", "apply packages policy",
    "apply password policy", "apply projection policy", "apply row access policy", "apply session policy", "apply tag",
    "attach policy", "audit", "bind service endpoint", "create account", "create application",
    "create application package", "create compute pool", "create external volume", "create failover group",
    "create listing", "create network policy", "create replication group", "create share", "execute alert",
    "execute data metric function", "execute managed alert", "execute managed task", "import share",
    "manage account support cases", "manage event sharing", "manage listing auto fulfillment",
    "manage organization support cases", "manage user support cases", "manage warehouses", "modify log level",
    "modify session log level", "modify session trace level", "modify trace level", "monitor", "monitor security",
    "override share restrictions", "purchase data exchange listing", "read session", "resolve all",
];

const READ: Profile = &[
    ("databases", &["usage"]),
    ("schemas", &["usage"]),
    ("tables", &["select"]),
    ("views", &["select"]),
];
const WRITE: Profile = &[
    ("databases", &["usage"]),
    ("schemas", &["usage"]),
    ("tables", &["select", "insert", "update", "delete"]),
    ("views", &["select"]),
    ("sequences", &["usage"]),
];

/// A name that the table lacks stops the build.
const fn id(name: &str) -> KindId {
    let mut at = 0;
    while !ROWS[at]
        .name
        .as_bytes()
        .eq_ignore_ascii_case(name.as_bytes())
    {
        at += 1;
    }
    KindId(at as u16)
}

pub(crate) fn row(kind: KindId) -> &'static Row {
    &ROWS[usize::from(kind.0)]
}

pub(crate) fn all() -> impl Iterator<Item = KindId> {
    (0..ROWS.len() as u16).map(KindId)
}

/// The kind that SHOW GRANTS calls `shown`, with underscores or spaces.
pub(crate) fn from_shown(shown: &str) -> Option<KindId> {
    let plain = |byte: u8| {
        if byte == b'_' {
            b' '
        } else {
            byte.to_ascii_lowercase()
        }
    };
    let is_it = |name: &str| name.len() == shown.len() && name.bytes().eq(shown.bytes().map(plain));
    all().find(|&kind| is_it(row(kind).name) || row(kind).shown_as.is_some_and(is_it))
}

/// The kind that stands for the namespace in which objects of `kind` have their names.
pub(crate) fn family(kind: KindId) -> KindId {
    match kind {
        INTERNAL_STAGE | EXTERNAL_STAGE => STAGE,
        _ if row(kind).is_relation => TABLE,
        _ => kind,
    }
}

/// The kind as a statement names it.
pub(crate) fn keyword(kind: KindId) -> String {
    row(if family(kind) == STAGE { STAGE } else { kind })
        .name
        .to_ascii_uppercase()
}

/// The kind as ALL, FUTURE and SHOW name it.
pub(crate) fn plural_keyword(kind: KindId) -> String {
    row(kind).plural.to_ascii_uppercase()
}

/// What `all` stands for. Snowflake's own ALL differs by edition and release, and is never read back.
fn everything(id: KindId, kind: &Kind) -> Privileges {
    let before = |name: &str| {
        Privileges::first(
            kind.privileges
                .iter()
                .take_while(|known| **known != name)
                .count(),
        )
    };
    match id {
        ACCOUNT => before("apply aggregation policy"),
        DATABASE => before(IMPORTED_PRIVILEGES),
        SCHEMA => before("add search optimization"),
        TABLE => before("select error table"),
        FUNCTION | PROCEDURE => before("monitor"),
        _ => before("use_any_role"),
    }
}

fn selector(id: KindId) -> Option<Selector> {
    let mut selector = Selector::new(row(id).key?, &[id]);
    selector.has_future = row(id).has_future;
    match id {
        TABLE => {
            selector.exact_kinds = all()
                .filter(|&other| other != TABLE && row(other).is_relation)
                .collect();
            // Views are left out, since forbidding the tables under them is a common way to use them.
            selector.forbidden_kinds = vec![
                DYNAMIC_TABLE,
                EVENT_TABLE,
                EXTERNAL_TABLE,
                ICEBERG_TABLE,
                INTERACTIVE_TABLE,
            ];
        }
        VIEW => selector.forbidden_kinds = vec![MATERIALIZED_VIEW],
        STAGE => selector.kinds.extend([INTERNAL_STAGE, EXTERNAL_STAGE]),
        _ => {}
    }
    Some(selector)
}

pub(crate) fn vocabulary() -> Arc<Vocabulary> {
    static VOCABULARY: LazyLock<Arc<Vocabulary>> = LazyLock::new(|| {
        let kind = |id: KindId| {
            let row = row(id);
            let mut kind = Kind::new(row.name, row.plural, row.place, row.privileges);
            kind.owner_also_holds = kind.all - kind.set(&[IMPORTED_PRIVILEGES]);
            kind.all = everything(id, &kind);
            kind.has_signature = matches!(id, FUNCTION | PROCEDURE);
            kind.has_owner = row.is_transferable;
            kind.gate = if matches!(id, DATABASE | SCHEMA) {
                kind.set(&["usage", IMPORTED_PRIVILEGES])
            } else {
                Privileges::NONE
            };
            kind
        };
        let mut vocabulary = Vocabulary::default();
        vocabulary.kinds = all().map(kind).collect();
        vocabulary.selectors = all().filter_map(selector).collect();
        vocabulary.profiles = &[("read", READ), ("write", WRITE)];
        vocabulary.synonyms = &[("create data exchange listing", "create listing")];
        (vocabulary.database, vocabulary.schema) = (Some(DATABASE), Some(SCHEMA));
        vocabulary.folding = Folding::Upper;
        vocabulary.admin_key = "grant_option";
        vocabulary.has_users = true;
        Arc::new(vocabulary)
    });
    VOCABULARY.clone()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_lists_every_kind_with_its_privileges() {
        let (manual, vocabulary) = (
            std::fs::read_to_string("../docs/snowflake.md").unwrap(),
            vocabulary(),
        );
        let line = |selector: &Selector| {
            let kind = vocabulary.kind(selector.kinds[0]);
            let [all, rest] = [
                kind.all,
                Privileges::first(kind.privileges.len()) - kind.all,
            ]
            .map(|privileges| kind.names(privileges).collect::<Vec<_>>().join(", "));
            format!(
                "| `{}` | {all} | {rest} | {} |\n",
                selector.key,
                if selector.has_future { "yes" } else { "" }
            )
        };
        let table: String = vocabulary.selectors.iter().map(line).collect();
        assert!(
            manual.contains(&table),
            "docs/snowflake.md should have these rows:\n{table}"
        );
    }
}

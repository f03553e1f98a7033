//! The privileges of the kinds that have many, and the built-in profiles.
//!
//! Order matters: `all` stands for the start of each list, and statements name privileges in the
//! order in which they stand here.

use regrant_core::backend::Profile;

/// The only privilege on a database that comes from a share or an application.
pub(crate) const IMPORTED_PRIVILEGES: &str = "imported privileges";
/// Lets a role see and change every grant in the account, or in one database or schema.
pub(crate) const MANAGE_GRANTS: &str = "manage grants";
/// Lets a share's views read a database other than the one that it shares.
pub(crate) const REFERENCE_USAGE: &str = "reference_usage";

#[rustfmt::skip]
pub(super) const ON_ACCOUNT: &[&str] = &[
    "create database", "create integration", "create role", "create user", "create warehouse",
    "execute task", MANAGE_GRANTS, "monitor execution", "monitor usage",
    // The rest may need an edition or a feature, so `all` leaves them out.
    "apply aggregation policy", "apply authentication policy", "apply contact", "apply join policy",
    "apply masking policy", "apply packages policy", "apply password policy",
    "apply privacy policy", "apply projection policy", "apply row access policy",
    "apply session policy", "apply storage lifecycle policy", "apply tag", "attach policy", "audit",
    "bind service endpoint", "cancel query", "create account", "create application package",
    "create application", "create compute pool", "create external volume", "create failover group",
    "create listing", "create network policy", "create notification integration",
    "create organization listing", "create organization profile", "create preview application",
    "create replication group", "create share", "create storage integration", "execute agent task",
    "execute alert", "execute auto classification", "execute data metric function",
    "execute managed alert", "execute managed task", "import organization listing", "import share",
    "manage account support cases", "manage application specifications",
    "manage artifact publication", "manage caller grants", "manage event sharing",
    "manage listing auto fulfillment", "manage organization support cases", "manage share target",
    "manage user support cases", "manage visibility", "manage warehouses", "modify log level",
    "modify session log level", "modify session trace level", "modify trace level", "monitor role",
    "monitor security", "monitor user", "monitor", "override share restrictions",
    "purchase data exchange listing", "read session", "read unredacted error table", "resolve all",
    "use ai functions", "view lineage",
];

#[rustfmt::skip]
pub(super) const ON_DATABASE: &[&str] = &[
    "usage", "monitor", "modify", "create schema", "create database role", "applybudget",
    IMPORTED_PRIVILEGES, MANAGE_GRANTS, REFERENCE_USAGE,
];

#[rustfmt::skip]
pub(super) const ON_SCHEMA: &[&str] = &[
    "usage", "monitor", "modify", "create table", "create view", "create dynamic table",
    "create external table", "create file format", "create function", "create pipe",
    "create procedure", "create sequence", "create stage", "create stream", "create task",
    // The rest may need an edition or a feature, so `all` leaves them out.
    "add search optimization", "applybudget", "create agent", "create aggregation policy",
    "create alert", "create authentication policy", "create cortex search service",
    "create data metric function", "create dataset", "create dbt project", "create event table",
    "create git repository", "create iceberg table", "create image repository",
    "create interactive table", "create join policy", "create masking policy",
    "create materialized view", "create mcp server", "create model", "create model monitor",
    "create network rule", "create notebook", "create packages policy", "create password policy",
    "create privacy policy", "create projection policy", "create row access policy",
    "create secret", "create semantic view", "create service", "create session policy",
    "create snapshot", "create streamlit", "create tag", "create workspace",
    "create snowflake.core.budget", "create snowflake.ml.anomaly_detection",
    "create snowflake.ml.classification", "create snowflake.ml.forecast", "create contact",
    "create experiment", "create gateway", "create hybrid table", "create online feature table",
    "create snowflake.data_privacy.classification_profile",
    "create snowflake.data_privacy.custom_classifier", "create storage lifecycle policy",
    "create type", "create snapshot policy", "create snapshot set",
    "create snowflake.ml.document_intelligence", "create snowflake.ml.top_insights", MANAGE_GRANTS,
];

#[rustfmt::skip]
pub(super) const ON_TABLE: &[&str] = &[
    "select", "insert", "update", "delete", "truncate", "references", "applybudget",
    "evolve schema", "select error table", "delete error table", "rebuild",
];

pub(super) const ON_ICEBERG_TABLE: &[&str] = &[
    "select",
    "insert",
    "update",
    "delete",
    "truncate",
    "references",
    "applybudget",
];

pub(super) const ON_EVENT_TABLE: &[&str] =
    &["select", "delete", "truncate", "references", "applybudget"];

pub(super) const ON_USER: &[&str] = &[
    "monitor",
    "impersonate",
    "modify programmatic authentication methods",
];

pub(super) const READ_PROFILE: Profile = &[
    ("databases", &["usage"]),
    ("schemas", &["usage"]),
    ("tables", &["select"]),
    ("views", &["select"]),
];

pub(super) const WRITE_PROFILE: Profile = &[
    ("databases", &["usage"]),
    ("schemas", &["usage"]),
    ("tables", &["select", "insert", "update", "delete"]),
    ("views", &["select"]),
    ("sequences", &["usage"]),
];

//! The catalogs that a hardened server may close to the login, and that a plan can do without.

use regrant_core::backend::KindId;

use crate::kinds::{
    COLUMN, DOMAIN, FUNCTION, LANGUAGE, LARGE_OBJECT, MATERIALIZED_VIEW, PARAMETER, PROCEDURE,
    SEQUENCE, SERVER, TABLE, TABLESPACE, TYPE, VIEW, WRAPPER,
};

/// A catalog, and what a read misses if it is closed.
#[derive(Clone, Copy)]
pub(crate) struct Catalog {
    pub name: &'static str,
    /// What is in it, in words for a message.
    pub contents: &'static str,
    pub hides: Hides,
}

/// Which access cannot be seen while a catalog is closed.
#[derive(Clone, Copy)]
pub(crate) enum Hides {
    /// None. The catalog only has details.
    Nothing,
    /// The access to objects of these kinds.
    Kinds(&'static [KindId]),
    /// Access to an object of any kind.
    AnyKind,
}

impl Catalog {
    const fn of_objects(
        name: &'static str,
        contents: &'static str,
        kinds: &'static [KindId],
    ) -> Self {
        Self {
            name,
            contents,
            hides: Hides::Kinds(kinds),
        }
    }

    const fn of_inheritance(name: &'static str, contents: &'static str) -> Self {
        Self {
            name,
            contents,
            hides: Hides::AnyKind,
        }
    }

    const fn of_details(name: &'static str, contents: &'static str) -> Self {
        Self {
            name,
            contents,
            hides: Hides::Nothing,
        }
    }
}

pub(crate) const MEMBERSHIPS: Catalog = Catalog::of_inheritance("pg_auth_members", "memberships");
pub(crate) const DEPENDENTS: Catalog =
    Catalog::of_details("pg_shdepend", "what roles have in other databases");
pub(crate) const COMMENTS: Catalog = Catalog::of_details("pg_shdescription", "comments on roles");
pub(crate) const ROLE_SETTINGS: Catalog =
    Catalog::of_details("pg_db_role_setting", "the settings of roles");
pub(crate) const ACTIVITY: Catalog = Catalog::of_details("pg_stat_activity", "open connections");
pub(crate) const COLUMNS: Catalog =
    Catalog::of_objects("pg_attribute", "grants on columns", &[COLUMN]);
pub(crate) const PARTITIONS: Catalog = Catalog::of_inheritance("pg_inherits", "partitions");
pub(crate) const DEFAULTS: Catalog = Catalog::of_details("pg_default_acl", "default privileges");
pub(crate) const EXTENSIONS: Catalog =
    Catalog::of_details("pg_depend", "the members of extensions");
pub(crate) const POLICIES: Catalog = Catalog::of_details("pg_policy", "row security policies");

const ROUTINES: Catalog = Catalog::of_objects("pg_proc", "routines", &[FUNCTION, PROCEDURE]);
const RULES: Catalog = Catalog::of_details("pg_rewrite", "the tables that views read");
const TRIGGERS: Catalog = Catalog::of_details("pg_trigger", "triggers");
const AGGREGATES: Catalog = Catalog::of_details("pg_aggregate", "the functions of aggregates");
const CONSTRAINTS: Catalog = Catalog::of_details("pg_constraint", "foreign keys");

/// The catalogs without which a view or a routine may lead to a table unseen.
pub(crate) const OF_DEPENDENCIES: &[Catalog] =
    &[RULES, ROUTINES, TRIGGERS, AGGREGATES, CONSTRAINTS];

/// The catalogs that all databases share.
pub(crate) const OF_SERVER: &[Catalog] = &[
    MEMBERSHIPS,
    DEPENDENTS,
    COMMENTS,
    ROLE_SETTINGS,
    ACTIVITY,
    Catalog::of_objects("pg_tablespace", "tablespaces", &[TABLESPACE]),
    Catalog::of_objects("pg_parameter_acl", "grants on parameters", &[PARAMETER]),
    Catalog::of_objects("pg_settings", "the names of parameters", &[PARAMETER]),
    Catalog::of_details("pg_subscription", "subscriptions"),
];

/// The catalogs that each database has of its own.
pub(crate) const OF_DATABASE: &[Catalog] = &[
    COLUMNS,
    PARTITIONS,
    DEFAULTS,
    EXTENSIONS,
    POLICIES,
    Catalog::of_objects(
        "pg_class",
        "tables, views and sequences",
        &[TABLE, VIEW, MATERIALIZED_VIEW, SEQUENCE],
    ),
    ROUTINES,
    Catalog::of_objects("pg_type", "types", &[TYPE, DOMAIN]),
    Catalog::of_objects("pg_language", "languages", &[LANGUAGE]),
    Catalog::of_objects(
        "pg_foreign_data_wrapper",
        "foreign data wrappers",
        &[WRAPPER],
    ),
    Catalog::of_objects("pg_foreign_server", "foreign servers", &[SERVER]),
    Catalog::of_objects("pg_largeobject_metadata", "large objects", &[LARGE_OBJECT]),
    Catalog::of_details("pg_sequence", "the tables that sequences belong to"),
    Catalog::of_details("pg_attrdef", "the sequences that columns draw on"),
    Catalog::of_details("pg_index", "indexes"),
    RULES,
    TRIGGERS,
    AGGREGATES,
    CONSTRAINTS,
    Catalog::of_details("pg_event_trigger", "event triggers"),
    Catalog::of_details("pg_user_mappings", "user mappings"),
    Catalog::of_details("pg_publication", "publications"),
    Catalog::of_details("pg_publication_namespace", "publications of schemas"),
];

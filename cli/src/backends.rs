//! The systems that this binary knows.

use regrant_core::backend::Backend;

/// Every backend, one a line.
#[rustfmt::skip]
pub const ALL: &[&dyn Backend] = &[
    &regrant_postgres::Postgres,
    &regrant_snowflake::Snowflake,
    &regrant_juju::Juju,
];

/// What `--allow` takes: each hazard that the core or a backend raises, and `all`.
pub const HAZARDS: [&str; 12] = [
    "all",
    "cascade",
    "drop-role",
    "future-except",
    "gap",
    "mass-revoke",
    "non-atomic",
    "ownership",
    "shadow-future",
    "superuser",
    "suspend-relations",
    "widens",
];

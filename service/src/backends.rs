//! The systems that the programs know.

use regrant_core::backend::Backend;

/// Every backend. Each has a line of its own, so that adding one changes no other line.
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

/// The key under which each backend's targets stand in a policy, such as `postgres`.
pub fn keys() -> Vec<&'static str> {
    ALL.iter().map(|backend| backend.key()).collect()
}

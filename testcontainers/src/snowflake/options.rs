//! How a simulator behaves.

use std::time::Duration;

/// Settings for [`Simulator::start`](super::Simulator::start).
#[derive(Clone, Debug)]
#[non_exhaustive]
#[must_use]
pub struct Options {
    pub(super) port: u16,
    pub(super) legacy_names: bool,
    pub(super) snowflake_as_application: bool,
    pub(super) imported_rows_have_grantor: bool,
    pub(super) revoke_roles_without_grantor: bool,
    pub(super) trial_account: bool,
    pub(super) trial_defaults_have_grantor: bool,
    pub(super) latency: Duration,
    pub(super) row_cap: usize,
    pub(super) chunk_rows: usize,
    pub(super) poll_every: Option<usize>,
    pub(super) token_lifetime: Option<usize>,
    pub(super) quoted_identifiers_ignore_case: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            port: 0,
            legacy_names: false,
            snowflake_as_application: false,
            imported_rows_have_grantor: false,
            revoke_roles_without_grantor: true,
            trial_account: false,
            trial_defaults_have_grantor: false,
            latency: Duration::ZERO,
            row_cap: 10_000,
            chunk_rows: 2_000,
            poll_every: None,
            token_lifetime: None,
            quoted_identifiers_ignore_case: false,
        }
    }
}

impl Options {
    /// Listens on this port of 127.0.0.1. The default, 0, takes a free one.
    pub fn port(self, port: u16) -> Self {
        Self { port, ..self }
    }

    /// Prints names in their older forms, such as `DB.S."P(A VARCHAR):VARCHAR(16777216)"`.
    pub fn legacy_names(self, legacy_names: bool) -> Self {
        Self {
            legacy_names,
            ..self
        }
    }

    /// Delays every request. Concurrent requests wait side by side.
    pub fn latency(self, latency: Duration) -> Self {
        Self { latency, ..self }
    }

    /// Lowers the 10,000 rows beyond which a listing fails or is silently cut. It also bounds
    /// `LIMIT`.
    pub fn row_cap(self, row_cap: usize) -> Self {
        Self { row_cap, ..self }
    }

    /// Sends this many rows (2,000 by default, at least 1) in a reply and in each chunk that
    /// follows it.
    pub fn chunk_rows(self, rows: usize) -> Self {
        Self {
            chunk_rows: rows.max(1),
            ..self
        }
    }

    /// Answers every n-th statement with "in progress", so that the client has to poll.
    pub fn poll_every(self, nth: usize) -> Self {
        Self {
            poll_every: Some(nth),
            ..self
        }
    }

    /// Expires each session token after this many statements. A count, unlike a clock, makes tests
    /// repeatable.
    pub fn token_lifetime(self, statements: usize) -> Self {
        Self {
            token_lifetime: Some(statements),
            ..self
        }
    }

    /// Turns `QUOTED_IDENTIFIERS_IGNORE_CASE` on for every client that does not set it itself.
    pub fn quoted_identifiers_ignore_case(self, quoted_identifiers_ignore_case: bool) -> Self {
        Self {
            quoted_identifiers_ignore_case,
            ..self
        }
    }

    /// Shows IMPORTED PRIVILEGES on SNOWFLAKE as USAGE on an APPLICATION, not on a DATABASE.
    pub fn snowflake_as_application(self, snowflake_as_application: bool) -> Self {
        Self {
            snowflake_as_application,
            ..self
        }
    }

    /// Names ACCOUNTADMIN as the grantor of the further rows that IMPORTED PRIVILEGES on SNOWFLAKE
    /// brings. The row on the database itself has none either way.
    pub fn imported_rows_have_grantor(self, imported_rows_have_grantor: bool) -> Self {
        Self {
            imported_rows_have_grantor,
            ..self
        }
    }

    /// Whether `REVOKE ROLE` removes a role that a user holds with no grantor, as it does by
    /// default. If not, the statement succeeds and changes nothing.
    pub fn revoke_roles_without_grantor(self, revoke_roles_without_grantor: bool) -> Self {
        Self {
            revoke_roles_without_grantor,
            ..self
        }
    }

    /// Starts with what a new trial account has: the first user ADMIN, COMPUTE_WH, and all that
    /// PUBLIC holds by default.
    pub fn trial_account(self, trial_account: bool) -> Self {
        Self {
            trial_account,
            ..self
        }
    }

    /// Names ACCOUNTADMIN as the grantor of those of PUBLIC's defaults in a trial account that can
    /// be revoked. Otherwise they have none, and can be revoked all the same.
    pub fn trial_defaults_have_grantor(self, trial_defaults_have_grantor: bool) -> Self {
        Self {
            trial_defaults_have_grantor,
            ..self
        }
    }
}

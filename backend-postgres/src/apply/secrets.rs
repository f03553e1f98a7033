//! Keeping a statement that holds a secret out of the server's log and statistics.

use secrecy::{ExposeSecret, SecretString};

use crate::connect::activity::SAFE_PATH;
use crate::connect::{Connection, Fault};
use crate::names::literal;

/// The server decides at the start of a transaction whether to log all of it, so SET LOCAL comes
/// too late for this setting.
const SAMPLING: &str = "log_transaction_sample_rate";

/// A setting by which the text of a statement can be kept or shown.
struct LogSetting {
    name: &'static str,
    /// The value that prevents that.
    silent: &'static str,
}

impl LogSetting {
    const fn new(name: &'static str, silent: &'static str) -> Self {
        Self { name, silent }
    }
}

const LOG_SETTINGS: [LogSetting; 12] = [
    LogSetting::new("log_statement", "none"),
    LogSetting::new("log_min_duration_statement", "-1"),
    LogSetting::new("log_min_duration_sample", "-1"),
    LogSetting::new(SAMPLING, "0"),
    LogSetting::new("log_min_error_statement", "panic"),
    LogSetting::new("debug_print_parse", "off"),
    LogSetting::new("debug_print_rewritten", "off"),
    LogSetting::new("debug_print_plan", "off"),
    LogSetting::new("track_activities", "off"),
    LogSetting::new("pg_stat_statements.track_utility", "off"),
    LogSetting::new("pg_stat_monitor.pgsm_track_utility", "off"),
    LogSetting::new("pgaudit.log", "none"),
];

/// The logging that is on and that this login may switch off. The default changes nothing.
#[derive(Default)]
pub(super) struct Logging {
    switch_off_sql: String,
    switch_on_sql: String,
    /// Whether the server logs a sample of whole transactions.
    is_sampled: bool,
}

impl Logging {
    /// Tries each setting, in a transaction of its own that starts with `opening`.
    ///
    /// The catalogs cannot tell which the login may change, since managed services let their admins
    /// set some that otherwise take a superuser.
    pub async fn find(connection: &Connection, opening: &str) -> Result<Self, Fault> {
        let mut query = format!("{opening} {SAFE_PATH};");
        for LogSetting { name, .. } in LOG_SETTINGS {
            query += &format!(" SELECT current_setting('{name}', true);");
        }
        let rows = connection.rows(&query).await?;
        let mut logging = Self::default();
        for (LogSetting { name, silent }, row) in LOG_SETTINGS.into_iter().zip(&rows) {
            // The setting of an extension that is not loaded has no value.
            let value = row.get(0).unwrap_or_default();
            if value.is_empty() || value == silent {
                continue;
            }
            let switch_off = format!("SET LOCAL {name} = '{silent}'");
            if !connection.try_run(&switch_off).await? {
                continue;
            }
            if name == SAMPLING {
                logging.is_sampled = true;
            } else {
                logging.switch_off_sql += &format!("{switch_off};");
                logging.switch_on_sql += &format!("SET LOCAL {name} = {};", literal(value));
            }
        }
        connection.run("ROLLBACK").await?;
        Ok(logging)
    }

    /// `opening`, changed so that its transaction is not sampled. It is one request, so a pooler
    /// cannot lend the server connection to another client while the setting is changed.
    pub fn unsampled(&self, opening: &str) -> String {
        if self.is_sampled {
            format!("BEGIN; SET {SAMPLING} = 0; COMMIT; {opening} RESET {SAMPLING};")
        } else {
            opening.to_owned()
        }
    }

    /// A plain ROLLBACK would also undo the RESET of [`Logging::unsampled`].
    pub fn rollback_sql(&self) -> String {
        if self.is_sampled {
            format!("ROLLBACK; RESET {SAMPLING}")
        } else {
            "ROLLBACK".to_owned()
        }
    }

    /// Sends `secret` with logging switched off. Each request waits for the one before, since the
    /// server logs even a statement that it skips after an error.
    pub async fn send_unlogged(
        &self,
        connection: &Connection,
        secret: &SecretString,
    ) -> Result<(), Fault> {
        if !self.switch_off_sql.is_empty() {
            connection.run(&self.switch_off_sql).await?;
        }
        // The driver logs the text of a batch, and not that of a typed statement.
        let request = connection.execute_typed(secret.expose_secret(), &[]);
        connection.ask(request).await?;
        if !self.switch_on_sql.is_empty() {
            connection.run(&self.switch_on_sql).await?;
        }
        Ok(())
    }
}

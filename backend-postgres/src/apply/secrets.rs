//! Keeping a statement that holds a secret out of the server's log and statistics.

use secrecy::{ExposeSecret, SecretString};

use crate::connect::activity::SAFE_PATH;
use crate::connect::{Connection, Fault};
use crate::names::literal;

/// The server decides at the start of a transaction whether to log all of it, so SET LOCAL comes too late for this one.
const SAMPLING: &str = "log_transaction_sample_rate";

/// Each setting by which the text of a statement can be kept or shown, with the value that prevents it.
const RECORDERS: [(&str, &str); 12] = [
    ("log_statement", "none"),
    ("log_min_duration_statement", "-1"),
    ("log_min_duration_sample", "-1"),
    (SAMPLING, "0"),
    ("log_min_error_statement", "panic"),
    ("debug_print_parse", "off"),
    ("debug_print_rewritten", "off"),
    ("debug_print_plan", "off"),
    ("track_activities", "off"),
    ("pg_stat_statements.track_utility", "off"),
    ("pg_stat_monitor.pgsm_track_utility", "off"),
    ("pgaudit.log", "none"),
];

/// The statements that switch off what this login may switch off, and on again.
#[derive(Default)]
pub(super) struct Logging {
    off: String,
    on: String,
    is_sampled: bool,
}

impl Logging {
    /// Tries each setting, in a transaction of its own that starts with `opening`. The catalogs cannot tell, since
    /// managed services let their admins set some that otherwise take a superuser.
    pub(super) async fn find(connection: &Connection, opening: &str) -> Result<Self, Fault> {
        let mut query = format!("{opening} {SAFE_PATH};");
        for (name, _) in RECORDERS {
            query += &format!(" SELECT current_setting('{name}', true);");
        }
        let rows = connection.rows(&query).await?;
        let mut logging = Self::default();
        for ((name, silent), row) in RECORDERS.into_iter().zip(&rows) {
            // An extension that is not loaded has no setting.
            let Some(value) = row
                .get(0)
                .filter(|value| !value.is_empty() && *value != silent)
            else {
                continue;
            };
            let off = format!("SET LOCAL {name} = '{silent}'");
            if !connection.try_run(&off).await? {
                continue;
            }
            if name == SAMPLING {
                logging.is_sampled = true;
            } else {
                logging.off += &format!("{off};");
                logging.on += &format!("SET LOCAL {name} = {};", literal(value));
            }
        }
        connection.run("ROLLBACK").await?;
        Ok(logging)
    }

    /// `opening`, changed so that its transaction is not sampled. It is one request, so a pooler cannot lend the server
    /// connection to another client while the setting is changed.
    pub(super) fn unsampled(&self, opening: &str) -> String {
        if self.is_sampled {
            format!("BEGIN; SET {SAMPLING} = 0; COMMIT; {opening} RESET {SAMPLING};")
        } else {
            opening.to_owned()
        }
    }

    /// A plain ROLLBACK would also undo the RESET of [`Logging::unsampled`].
    pub(super) fn rollback(&self) -> String {
        if self.is_sampled {
            format!("ROLLBACK; RESET {SAMPLING}")
        } else {
            "ROLLBACK".to_owned()
        }
    }

    /// Each step waits for the one before, since the server logs even a statement that it skips after an error.
    pub(super) async fn send(
        &self,
        connection: &Connection,
        secret: &SecretString,
    ) -> Result<(), Fault> {
        if !self.off.is_empty() {
            connection.run(&self.off).await?;
        }
        // The driver logs the text of a batch, and not that of a typed statement.
        connection
            .ask(connection.execute_typed(secret.expose_secret(), &[]))
            .await?;
        if !self.on.is_empty() {
            connection.run(&self.on).await?;
        }
        Ok(())
    }
}

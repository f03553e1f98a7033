//! Naming the server's other sessions.

use regrant_core::backend::some_of;
use tokio_postgres::SimpleQueryRow;

use super::{Connection, Fault};

/// Pins the search path for the open transaction. A database's owner can set its search path, and
/// so choose the operators that an unguarded query would run.
pub(crate) const SAFE_PATH: &str = "SET LOCAL search_path = pg_catalog, pg_temp";

/// Makes the next look at `pg_stat_activity` current. A transaction otherwise keeps seeing what it
/// saw at its first look. The condition is never true, so this adds no row to a batch's result.
pub(crate) const LOOK_AFRESH: &str = "SELECT WHERE pg_stat_clear_snapshot() IS NULL";

/// The distinct numbers, such as process IDs, in one column. A prepared transaction holds locks and
/// has no process, so a NULL is left out.
pub(crate) fn numbers(rows: &[SimpleQueryRow], column: usize) -> Vec<u32> {
    let mut numbers = Vec::new();
    for row in rows {
        if let Ok(Some(text)) = row.try_get(column)
            && let Ok(number) = text.parse()
            && !numbers.contains(&number)
        {
            numbers.push(number);
        }
    }
    numbers
}

/// Names some processes, as in `process 7 (migrator, flyway, idle in transaction)`. Statements are
/// left out, since they may hold secrets. The connection must be in a transaction.
pub(crate) async fn describe(connection: &Connection, processes: &[u32]) -> Result<String, Fault> {
    let query = format!(
        "{LOOK_AFRESH}; SELECT pid, concat_ws(', ', usename, nullif(application_name, ''), state)
         FROM pg_stat_activity WHERE pid = ANY(ARRAY{processes:?}::int[])"
    );
    let rows = connection
        .rows_if_allowed(&query)
        .await?
        .unwrap_or_default();
    let mut descriptions = Vec::new();
    for &process in processes {
        let description = match details_of(process, &rows) {
            Some(details) if !details.is_empty() => format!("process {process} ({details})"),
            // `pg_blocking_pids` gives a prepared transaction as process 0.
            _ if process == 0 => "a prepared transaction".to_owned(),
            _ => format!("process {process}"),
        };
        descriptions.push(description);
    }
    Ok(some_of(descriptions, 3))
}

fn details_of(process: u32, rows: &[SimpleQueryRow]) -> Option<&str> {
    let pid = process.to_string();
    rows.iter().find(|row| row.get(0) == Some(&pid))?.get(1)
}

//! Naming the server's other sessions.

use regrant_core::backend::some_of;
use tokio_postgres::SimpleQueryRow;

use super::{Connection, Fault};

/// A database's owner can set its search path, and so choose the operators that an unguarded query would run.
pub(crate) const SAFE_PATH: &str = "SET LOCAL search_path = pg_catalog, pg_temp";

/// A transaction sees the server's activity as it was at its first look, until it asks for a new one. The function's
/// result has no text, and the condition keeps it from adding a row.
pub(crate) const LOOK_AFRESH: &str = "SELECT WHERE pg_stat_clear_snapshot() IS NULL";

/// The numbers in one column. A prepared transaction holds locks and has no process, so a NULL is left out.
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

/// Such as `process 7 (migrator, flyway, idle in transaction)`. Statements are left out, since they may hold secrets.
/// The connection must be in a transaction.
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
    for process in processes {
        let number = process.to_string();
        let row = rows.iter().find(|row| row.get(0) == Some(&number));
        match row.and_then(|row| row.get(1)) {
            Some(details) if !details.is_empty() => {
                descriptions.push(format!("process {process} ({details})"))
            }
            // This is how `pg_blocking_pids` gives one.
            _ if *process == 0 => descriptions.push("a prepared transaction".to_owned()),
            _ => descriptions.push(format!("process {process}")),
        }
    }
    Ok(some_of(descriptions, 3))
}

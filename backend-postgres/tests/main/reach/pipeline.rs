//! Running many short scripts in one transaction, each from the savepoint `start`.

use futures_util::future::join_all;
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, SimpleQueryMessage};

/// A script's rows, or its error's message.
pub type Reply = Result<Vec<Vec<String>>, String>;

/// Sends all `scripts` without waiting for any.
pub async fn pipeline(client: &Client, scripts: &[String]) -> Vec<Reply> {
    join_all(scripts.iter().map(async |script| {
        match client
            .simple_query(&format!("ROLLBACK TO start; {script}"))
            .await
        {
            Ok(messages) => Ok(rows(messages)),
            Err(error) => {
                let error = error.as_db_error().unwrap();
                assert_ne!(*error.code(), SqlState::SYNTAX_ERROR, "{error}: {script}");
                Err(error.message().to_owned())
            }
        }
    }))
    .await
}

pub fn rows(messages: Vec<SimpleQueryMessage>) -> Vec<Vec<String>> {
    let mut rows = Vec::new();
    for message in messages {
        if let SimpleQueryMessage::Row(row) = message {
            let cell = |index| row.get(index).unwrap_or_default().to_owned();
            rows.push((0..row.len()).map(cell).collect());
        }
    }
    rows
}

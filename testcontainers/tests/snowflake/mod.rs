//! The Snowflake simulator's behaviour, in process and through the Rust connector.

mod grants;
mod keys;
mod listings;
mod logins;
mod wire;

use regrant_testcontainers::snowflake::{Options, Simulator};

const FIXTURE: &str = "
    CREATE DATABASE db; CREATE SCHEMA db.s; CREATE TABLE db.s.t (id INT);
    CREATE ROLE a; CREATE ROLE b; CREATE ROLE c; CREATE USER alice";

async fn account_with(options: Options, sql: &str) -> Simulator {
    let simulator = Simulator::start(options).await.unwrap();
    simulator.execute(FIXTURE).unwrap();
    simulator.execute(sql).unwrap();
    simulator
}

async fn account(sql: &str) -> Simulator {
    account_with(Options::default(), sql).await
}

#[track_caller]
fn code(simulator: &Simulator, sql: &str) -> &'static str {
    simulator.execute(sql).unwrap_err().code
}

/// Each row as the given space-separated columns, joined by `|`.
#[track_caller]
fn show(simulator: &Simulator, sql: &str, columns: &str) -> Vec<String> {
    let rows = simulator.execute(sql).unwrap();
    for column in columns.split(' ') {
        assert!(
            rows.columns().iter().any(|name| name == column),
            "no column {column}"
        );
    }
    let line = |row| {
        columns
            .split(' ')
            .map(|column| rows.get(row, column).unwrap_or("NULL"))
            .collect::<Vec<_>>()
    };
    (0..rows.len()).map(|row| line(row).join("|")).collect()
}

//! Snowflake's own Python connector as a client of the simulator. It shares no code with regrant,
//! so it shows that the simulator's replies are ones that a real client understands.

use regrant_testcontainers::python;
use regrant_testcontainers::snowflake::{Authenticator, Options, Simulator};
use serde_json::{Value, json};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/python_snowflake.py");

#[tokio::test]
async fn the_official_connector_logs_in_and_runs_statements() {
    // Small chunks and polling make it take the long ways to a result too.
    let options = Options::default().chunk_rows(2).poll_every(3);
    let simulator = Simulator::start(options).await.unwrap();
    simulator
        .execute("CREATE DATABASE db; CREATE SCHEMA db.s")
        .unwrap();
    for table in ["a", "b", "c", "d"] {
        let sql = format!("CREATE TABLE db.s.{table} (id INT)");
        simulator.execute(&sql).unwrap();
    }

    // It gets no proxy, connection or cache of whoever runs the test.
    let home = tempfile::tempdir().unwrap();
    let mut connector = python::command(SCRIPT).unwrap();
    connector
        .arg(simulator.port().to_string())
        .env_clear()
        .env("HOME", home.path())
        .env("SNOWFLAKE_DISABLE_PLATFORM_DETECTION", "true");

    let seen: Value = python::run(&mut connector).unwrap();
    let expected = json!({
        "role": "ACCOUNTADMIN",
        "grants": ["SELECT DB.S.A", "SELECT DB.S.C", "SELECT DB.S.D"],
        "created_on": "datetime",
        "error": 2003,
    });
    assert_eq!(seen, expected);
    assert!(simulator.has_privilege("reader", "SELECT", "TABLE", "db.s.a"));
    let logins = simulator.logins();
    assert_eq!(logins.len(), 1);
    assert_eq!(logins[0].authenticator, Authenticator::Password);
    assert_eq!(logins[0].parameters["ROWS_PER_RESULTSET"], "0");
}

//! The `regrant-sim` binary.

use std::io::{BufRead, BufReader};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use tempfile::TempDir;

use crate::postgres::connect;

struct Running {
    child: Child,
    url: String,
}

impl Running {
    fn start(folder: &TempDir, arguments: &str) -> Self {
        let mut child = command(folder, arguments)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let url = BufReader::new(child.stdout.take().unwrap()).lines().next();
        Self {
            child,
            url: url.expect("it printed no URL").unwrap(),
        }
    }

    fn is_listening(&self) -> bool {
        let port = self
            .url
            .rsplit(':')
            .next()
            .unwrap()
            .split('/')
            .next()
            .unwrap();
        TcpStream::connect(format!("127.0.0.1:{port}")).is_ok()
    }

    fn stop(&mut self, signal: &str) -> Option<i32> {
        let kill = format!("kill -s {signal} {}", self.child.id());
        assert!(
            Command::new("sh")
                .args(["-c", &kill])
                .status()
                .unwrap()
                .success()
        );
        self.child.wait().unwrap().code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn command(folder: &TempDir, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_regrant-sim"));
    command.args(arguments.split(' ')).current_dir(folder);
    command
}

fn folder_with(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, text) in files {
        fs::write(folder.path().join(name), text).unwrap();
    }
    folder
}

#[tokio::test]
async fn postgres_loads_its_seeds_in_order_and_stops_on_sigterm() {
    let folder = folder_with(&[
        ("a", "\u{feff}CREATE TABLE t (n int);\r\n"),
        ("b", "INSERT INTO t VALUES (7)"),
    ]);
    let mut sim = Running::start(&folder, "postgres --database My\"Shop --seed a --seed b");
    let client = connect(&sim.url).await.unwrap();
    let row = client
        .query_one("SELECT current_database()::text, n FROM t", &[])
        .await
        .unwrap();
    assert_eq!((row.get(0), row.get(1)), ("My\"Shop", 7));
    assert_eq!(sim.stop("TERM"), Some(0));
    assert!(!sim.is_listening());
}

#[tokio::test]
async fn postgres_does_not_outlive_a_killed_process() {
    let mut sim = Running::start(&folder_with(&[]), "postgres");
    let client = connect(&sim.url).await.unwrap();
    let data: String = client
        .query_one("SHOW data_directory", &[])
        .await
        .unwrap()
        .get(0);
    assert_eq!(sim.stop("KILL"), None);
    let deadline = Instant::now() + Duration::from_secs(60);
    while sim.is_listening() || Path::new(&data).exists() {
        assert!(
            Instant::now() < deadline,
            "the server in {data} is still there"
        );
        thread::sleep(Duration::from_millis(50));
    }
}

#[test]
fn snowflake_listens_until_it_is_interrupted() {
    let folder = folder_with(&[
        ("a", "\u{feff}CREATE DATABASE d;\r\n"),
        ("b", "CREATE SCHEMA d.s"),
    ]);
    let mut sim = Running::start(
        &folder,
        "snowflake --port 0 --legacy-names --latency-ms 1 --seed a --seed b",
    );
    assert!(
        sim.url.starts_with("http://127.0.0.1:") && sim.is_listening(),
        "{}",
        sim.url
    );
    assert_eq!(sim.stop("INT"), Some(0));
}

#[test]
fn juju_writes_its_certificate_before_it_is_ready() {
    let folder = folder_with(&[("seed", "users: { bob: {} }")]);
    let mut sim = Running::start(
        &folder,
        "juju --version 4.0 --seed seed --ca-cert-file ca.pem",
    );
    assert!(
        sim.url.starts_with("wss://127.0.0.1:") && sim.is_listening(),
        "{}",
        sim.url
    );
    assert!(
        fs::read_to_string(folder.path().join("ca.pem"))
            .unwrap()
            .starts_with("-----BEGIN CERTIFICATE-----")
    );
    assert_eq!(sim.stop("TERM"), Some(0));
}

#[test]
fn juju_saves_a_login_before_it_is_ready() {
    for (arguments, user) in [
        ("juju --juju-data data", "admin"),
        ("juju --juju-data data --login bob", "bob"),
        ("juju --juju-data data --version jaas", "alice@example.com"),
    ] {
        let folder = folder_with(&[]);
        let _sim = Running::start(&folder, arguments);
        let text = fs::read_to_string(folder.path().join("data/accounts.yaml")).unwrap();
        let accounts: serde_json::Value = serde_saphyr::from_str(&text).unwrap();
        assert_eq!(accounts["controllers"]["sim"]["user"], user);
    }
}

#[test]
fn bad_input_is_named_and_no_url_is_printed() {
    let folder = folder_with(&[("bad.sql", "DROP ROLE ghost"), ("bad.yaml", "usres: {}")]);
    for (arguments, expected) in [
        ("postgres --seed bad.sql", "bad.sql: psql failed"),
        ("snowflake --seed bad.sql", "GHOST"),
        ("snowflake --seed absent.sql", "absent.sql: "),
        ("juju --seed bad.yaml", "usres"),
        ("juju --version 5", "use 2.9, 3.6, 4.0 or jaas"),
        ("juju --ca-cert-file absent/ca.pem", "absent/ca.pem: "),
    ] {
        let output = command(&folder, arguments).output().unwrap();
        let error = String::from_utf8_lossy(&output.stderr);
        assert!(
            !output.status.success() && output.stdout.is_empty() && error.contains(expected),
            "{arguments}: {error}"
        );
    }
}

#[test]
fn postgres_binaries_that_are_named_and_missing_are_an_error() {
    let folder = folder_with(&[]);
    let output = command(&folder, "postgres")
        .env("REGRANT_TEST_PG_BIN", folder.path())
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("REGRANT_TEST_PG_BIN names"));
}

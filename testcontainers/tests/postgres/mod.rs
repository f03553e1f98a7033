//! The throw-away PostgreSQL server, from whichever source the environment selects.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::panic::{self, AssertUnwindSafe};

use regrant_testcontainers::postgres::{Options, Server};
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, NoTls};

pub async fn connect(url: &str) -> Result<Client, tokio_postgres::Error> {
    let (client, connection) = tokio_postgres::connect(url, NoTls).await?;
    tokio::spawn(connection);
    Ok(client)
}

#[test]
fn psql_runs_scripts_and_stops_at_the_first_error() {
    let server = Server::start().unwrap();
    let script = "CREATE DATABASE \"a=b\"; CREATE ROLE eve LOGIN;\n\\c - eve\nSELECT current_user, 'é';\nSELECT 2";
    assert_eq!(server.psql("postgres", script).unwrap(), "eve|é\n2");
    assert_eq!(
        server.psql("a=b", "SELECT current_database()").unwrap(),
        "a=b"
    );
    let major = server
        .psql(
            "postgres",
            "SELECT current_setting('server_version_num')::int / 10000",
        )
        .unwrap();
    assert_eq!(major, server.major().to_string());

    let failing = format!(
        "SELECT 1 / 0;\n{}",
        "CREATE TABLE late ();\n".repeat(50_000)
    );
    let error = server.psql("postgres", &failing).unwrap_err().to_string();
    assert!(error.contains("division by zero"), "{error}");
    assert_eq!(
        server
            .psql("postgres", "SELECT to_regclass('late') IS NULL")
            .unwrap(),
        "t"
    );

    let larger_than_any_pipe = format!("SELECT '{}';\n", "x".repeat(999)).repeat(2_000);
    assert_eq!(
        server
            .psql("postgres", &larger_than_any_pipe)
            .unwrap()
            .len(),
        1_999_999
    );
}

#[tokio::test]
async fn tcp_needs_a_password_unless_an_hba_line_says_otherwise() {
    let server = Server::start_with(Options::default().hba("host all guest all trust")).unwrap();
    server
        .psql(
            "postgres",
            r#"CREATE ROLE guest LOGIN; CREATE ROLE "a@b" LOGIN PASSWORD 'p:/ %'"#,
        )
        .unwrap();
    connect(&server.url("a@b", "p:/ %", "postgres"))
        .await
        .unwrap();
    connect(&server.url("guest", "anything", "postgres"))
        .await
        .unwrap();
    let refusal = connect(&server.url("a@b", "wrong", "postgres"))
        .await
        .unwrap_err();
    assert_eq!(refusal.code(), Some(&SqlState::INVALID_PASSWORD));
    assert_eq!(
        server
            .psql("postgres", "SHOW password_encryption; SHOW fsync")
            .unwrap(),
        "scram-sha-256\noff"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_restart_ends_connections_and_keeps_the_port_data_and_log() {
    let server = Server::start_with(Options::default().log_statements()).unwrap();
    let url = server.admin_url("postgres");
    let before = connect(&url).await.unwrap();
    before.batch_execute("CREATE TABLE kept ()").await.unwrap();
    server.restart().unwrap();
    assert!(before.batch_execute("SELECT").await.is_err());
    connect(&url)
        .await
        .unwrap()
        .batch_execute("TABLE kept")
        .await
        .unwrap();
    let log = server.log().unwrap();
    assert!(
        log.contains("\nLOG:  statement: CREATE TABLE kept ()\n") && log.contains(": TABLE kept"),
        "{log}"
    );
}

#[test]
fn tls_and_settings_reach_the_server() {
    let identity = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let options = Options::default()
        .tls(identity.cert.pem(), identity.signing_key.serialize_pem())
        .client_ca(identity.cert.pem())
        .setting("cluster_name", r"it's a \ name");
    let server = Server::start_with(options).unwrap();
    assert_eq!(
        server.psql("postgres", "SHOW cluster_name").unwrap(),
        r"it's a \ name"
    );

    let ssl_request = [0, 0, 0, 8, 0x04, 0xd2, 0x16, 0x2f];
    let mut stream = TcpStream::connect(("127.0.0.1", server.port())).unwrap();
    stream.write_all(&ssl_request).unwrap();
    let mut answer = [0];
    stream.read_exact(&mut answer).unwrap();
    assert_eq!(&answer, b"S");
}

#[test]
fn a_rejected_setting_is_named() {
    let error = Server::start_with(Options::default().setting("no_such_setting", "1"))
        .unwrap_err()
        .to_string();
    assert!(error.contains("no_such_setting"), "{error}");
}

#[test]
fn a_panic_leaves_nothing_behind() {
    let server = Server::start().unwrap();
    let port = server.port();
    let data = server.psql("postgres", "SHOW data_directory").unwrap();
    let outcome = panic::catch_unwind(AssertUnwindSafe(move || {
        let _held = server;
        panic!("a failing test");
    }));
    assert!(outcome.is_err());
    assert!(TcpStream::connect(("127.0.0.1", port)).is_err());
    assert!(!std::path::Path::new(&data).parent().unwrap().exists());
}

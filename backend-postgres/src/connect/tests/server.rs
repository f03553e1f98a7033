//! Logging in to a real server, and what a connection does then.

use std::sync::LazyLock;
use std::time::Duration;

use regrant_core::Environment;
use regrant_testcontainers::postgres::{Options, PASSWORD, Server};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket, TcpStream, UnixListener};
use tokio_postgres::error::SqlState;

use super::{Home, assert_refused, connect, value};
use crate::connect::{Settings, explain};

static SERVER: LazyLock<Server> = LazyLock::new(|| {
    let options = Options::default()
        .hba("host all old all md5")
        .hba("host all plain all password");
    let server = Server::start_with(options).unwrap();
    let script = "CREATE DATABASE shop; CREATE ROLE plain LOGIN PASSWORD 's3cr';
        CREATE ROLE warned LOGIN PASSWORD 's3cr'; ALTER ROLE warned SET default_text_search_config = 'gone';
        SET password_encryption = md5; CREATE ROLE old LOGIN PASSWORD 's3cr';";
    server.psql("postgres", script).unwrap();
    server
});

fn variables() -> Environment {
    let address = Environment::default()
        .with("PGHOST", "127.0.0.1")
        .with("PGPORT", SERVER.port().to_string());
    address
        .with("PGUSER", "postgres")
        .with("PGPASSWORD", PASSWORD)
}

#[tokio::test]
async fn variables_alone_are_enough() {
    let settings =
        Settings::resolve(None, &variables().with("PGOPTIONS", "-c work_mem=7MB")).unwrap();
    let query = "SELECT concat_ws(' ', current_database(), current_setting('application_name'), current_setting('work_mem'))";
    assert_eq!(
        value(&settings.connect(None).await.unwrap(), query).await,
        "postgres regrant 7MB"
    );
    // Spawned, to show that the future can move between threads.
    let other = tokio::spawn(async move { settings.connect(Some("shop")).await })
        .await
        .unwrap();
    assert_eq!(value(&other.unwrap(), query).await, "shop regrant 7MB");
    let named = connect(
        "application_name=ci keepalives_idle=5 keepalives_interval=1 keepalives_count=2",
        &variables(),
    )
    .await;
    assert_eq!(value(&named.unwrap(), "SHOW application_name").await, "ci");
}

#[tokio::test]
async fn older_password_methods_work() {
    for user in ["old", "plain"] {
        let connection = connect(&SERVER.url(user, "s3cr", "shop"), &Environment::default())
            .await
            .unwrap();
        assert_eq!(value(&connection, "SELECT current_user").await, user);
    }
}

#[tokio::test]
async fn a_service_and_the_password_file_work_together() {
    let (home, port) = (Home::new(), SERVER.port());
    home.write(
        ".pg_service.conf",
        format!("[prod]\nhost=127.0.0.1\nport={port}\nuser=postgres\n"),
    );
    assert_refused(
        connect("service=prod", &home.environment()).await,
        "asks for a password",
        "PGPASSWORD",
    );

    home.write(
        ".pgpass",
        format!("*:*:template1:*:s3cr\n127.0.0.1:{port}:postgres:postgres:{PASSWORD}\n"),
    );
    let settings = Settings::resolve(Some("service=prod"), &home.environment()).unwrap();
    settings.connect(None).await.unwrap();
    settings.connect(Some("shop")).await.unwrap();
    assert_refused(
        settings.connect(Some("template1")).await,
        "password authentication failed",
        "PGPASSWORD or the password file",
    );

    home.chmod(".pgpass", 0o644);
    assert_refused(
        connect("service=prod", &home.environment()).await,
        "asks for a password",
        "chmod 600",
    );
}

/// The socket is relayed, because the server's own may be inside a container.
#[tokio::test]
async fn a_unix_socket_needs_no_tls() {
    let home = Home::new();
    let listener = UnixListener::bind(format!("{}/.s.PGSQL.7", home.path())).unwrap();
    let mut server = TcpStream::connect(("127.0.0.1", SERVER.port()))
        .await
        .unwrap();
    tokio::spawn(async move {
        tokio::io::copy_bidirectional(&mut listener.accept().await?.0, &mut server).await
    });
    home.write(".pgpass", format!("{}:7:*:*:{PASSWORD}", home.path()));
    let url = format!(
        "postgres://postgres@{}:7/shop?sslmode=verify-full",
        home.path().replace('/', "%2F")
    );
    assert_eq!(
        value(
            &connect(&url, &home.environment()).await.unwrap(),
            "SELECT current_database()"
        )
        .await,
        "shop"
    );
}

#[tokio::test]
async fn dead_and_silent_hosts_are_passed_over() {
    let (unlistening, listener) = (
        TcpSocket::new_v4().unwrap(),
        TcpListener::bind("127.0.0.1:0").await.unwrap(),
    );
    unlistening.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let (dead, silent) = (
        unlistening.local_addr().unwrap().port(),
        listener.local_addr().unwrap().port(),
    );
    let cause = format!("cannot connect to 127.0.0.1:{dead}: Connection refused");
    assert_refused(
        connect(&format!("port={dead}"), &variables()).await,
        &cause,
        "check the host and port",
    );
    let outcome = connect(&format!("port={silent} connect_timeout=1"), &variables()).await;
    assert_refused(outcome, "no answer in 1 s", "connect_timeout");
    let text = format!(
        "host=127.0.0.1,127.0.0.1,127.0.0.1 port={dead},{silent},{} connect_timeout=4",
        SERVER.port()
    );
    connect(&text, &variables()).await.unwrap();
}

#[tokio::test]
async fn the_kind_of_session_picks_the_host() {
    let frozen =
        Server::start_with(Options::default().setting("default_transaction_read_only", "on"))
            .unwrap();
    let hosts = format!(
        "host=127.0.0.1,127.0.0.1 port={},{}",
        frozen.port(),
        SERVER.port()
    );
    for (wanted, read_only) in [
        ("any", "on"),
        ("read-write", "off"),
        ("read-only", "on"),
        ("primary", "on"),
        ("prefer-standby", "on"),
    ] {
        let connection = connect(
            &format!("{hosts} target_session_attrs={wanted}"),
            &variables(),
        )
        .await
        .unwrap();
        assert_eq!(
            value(&connection, "SHOW transaction_read_only").await,
            read_only,
            "{wanted}"
        );
    }
    let outcome = connect(
        &format!("{hosts} target_session_attrs=standby"),
        &variables(),
    )
    .await;
    assert_refused(
        outcome,
        "the server is a primary; nor to",
        "target_session_attrs",
    );
}

#[tokio::test]
async fn a_refusal_says_the_way_out() {
    for (text, cause, help) in [
        (
            "password=s3cr",
            "password authentication failed for user \"postgres\"",
            "PGPASSWORD",
        ),
        (
            "dbname=absent",
            "database \"absent\" does not exist",
            "PGDATABASE",
        ),
        ("sslmode=require", "does not offer TLS", "ssl = on"),
        ("requiressl=1", "does not offer TLS", "ssl = on"),
        ("channel_binding=require", "channel binding", "needs TLS"),
    ] {
        assert_refused(connect(text, &variables()).await, cause, help);
    }
}

/// The verifier is made up, since the count is refused before any key is compared.
#[tokio::test]
async fn too_many_scram_iterations_are_named() {
    let key = format!("{}=", "A".repeat(43));
    let role =
        format!("CREATE ROLE careful LOGIN PASSWORD 'SCRAM-SHA-256$600000:c2FsdA==${key}:{key}'");
    SERVER.psql("postgres", &role).unwrap();
    assert_refused(
        connect("user=careful dbname=shop", &variables()).await,
        "100000 SCRAM iterations",
        "scram_iterations",
    );
}

#[tokio::test]
async fn warnings_are_kept_and_errors_explained() {
    let connection = connect("dbname=shop", &variables()).await.unwrap();
    connection
        .batch_execute("DO $$ BEGIN RAISE NOTICE 'chat'; RAISE WARNING 'careful'; END $$")
        .await
        .unwrap();
    assert_eq!(
        connection
            .take_warnings()
            .iter()
            .map(|warning| warning.message())
            .collect::<Vec<_>>(),
        ["careful"]
    );
    assert!(connection.take_warnings().is_empty());
    let error = connection
        .batch_execute(r"DO $$ BEGIN RAISE 'no' USING DETAIL = E'one\ntwo'; END $$")
        .await;
    assert_eq!(
        explain(&error.unwrap_err()),
        "no (SQLSTATE P0001): one; two"
    );
}

#[tokio::test]
async fn a_warning_at_login_is_not_a_statement_s() {
    let connection = connect("user=warned password=s3cr dbname=shop", &variables())
        .await
        .unwrap();
    assert_eq!(value(&connection, "SELECT 1").await, "1");
    assert!(
        SERVER
            .log()
            .unwrap()
            .contains("WARNING:  invalid value for parameter \"default_text_search_config\"")
    );
    assert!(connection.take_warnings().is_empty());
}

#[tokio::test]
async fn a_statement_can_be_cancelled() {
    assert_cancels(&connect("dbname=shop", &variables()).await.unwrap()).await;
}

/// The relay does what PgBouncer 1.18 does: it drops a cancel request whose sender has hung up.
#[tokio::test]
async fn a_cancel_request_waits_to_be_passed_on() {
    const CANCEL_LENGTH: u32 = 16;
    async fn relay(mut client: TcpStream) -> std::io::Result<()> {
        let length = client.read_u32().await?;
        let mut packet = vec![0; length as usize - 4];
        client.read_exact(&mut packet).await?;
        if length == CANCEL_LENGTH
            && tokio::time::timeout(Duration::from_millis(100), client.read_u8())
                .await
                .is_ok()
        {
            return Ok(());
        }
        let mut server = TcpStream::connect(("127.0.0.1", SERVER.port())).await?;
        server
            .write_all(&[&length.to_be_bytes()[..], &packet].concat())
            .await?;
        tokio::io::copy_bidirectional(&mut client, &mut server)
            .await
            .map(drop)
    }
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let text = format!(
        "port={} sslmode=disable",
        listener.local_addr().unwrap().port()
    );
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            tokio::spawn(relay(client));
        }
    });
    let connection = std::sync::Arc::new(connect(&text, &variables()).await.unwrap());
    tokio::spawn(async move { assert_cancels(&connection).await })
        .await
        .unwrap();
}

pub(super) async fn assert_cancels(connection: &crate::connect::Connection) {
    // A request that arrives before the statement starts is lost.
    let insist = async {
        loop {
            tokio::time::sleep(Duration::from_millis(100)).await;
            connection.cancel().await;
        }
    };
    tokio::select! {
        outcome = connection.batch_execute("SELECT pg_sleep(30)") => {
            assert_eq!(outcome.unwrap_err().code(), Some(&SqlState::QUERY_CANCELED));
        }
        () = insist => {}
    }
}

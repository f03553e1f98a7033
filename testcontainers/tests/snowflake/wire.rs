//! The protocol, as `snowflake-connector-rs` speaks it.

use regrant_testcontainers::snowflake::{Authenticator, Fault, Options, Simulator, Trigger};
use snowflake_connector_rs::{
    AuthConfig, CellValue, Client, ClientConfig, DynamicRow, EndpointConfig, Result, Session,
    SessionConfig,
};

use super::{account, account_with, show};

pub async fn log_in(
    simulator: &Simulator,
    user: &str,
    auth: AuthConfig,
    session: SessionConfig,
) -> Result<Session> {
    let endpoint = EndpointConfig::custom_base_url(simulator.url().parse().unwrap());
    let config = ClientConfig::new(user, "account", auth)
        .with_endpoint(endpoint)
        .with_session(session);
    Client::new(config)?.create_session().await
}

pub async fn connect(simulator: &Simulator, user: &str) -> Result<Session> {
    log_in(
        simulator,
        user,
        AuthConfig::password("secret"),
        SessionConfig::new(),
    )
    .await
}

pub async fn column(session: &Session, sql: &str, column: &str) -> Result<Vec<String>> {
    let rows: Vec<DynamicRow> = session.query(sql.to_owned()).await?.collect().await?;
    let text = |row: &DynamicRow| match row.value(column).unwrap() {
        CellValue::String(text) => text.clone(),
        other => panic!("{other:?} is not text"),
    };
    Ok(rows.iter().map(text).collect())
}

pub async fn run(session: &Session, sql: &str) -> Result<()> {
    session.query(sql.to_owned()).await.map(drop)
}

#[tokio::test]
async fn logins_and_statements_are_logged() {
    let sim = account("").await;
    let config = SessionConfig::new().with_role("sysadmin");
    let session = log_in(&sim, "ci", AuthConfig::oauth("token"), config)
        .await
        .unwrap();
    assert_eq!(
        column(&session, "select current_role() as role;", "ROLE")
            .await
            .unwrap(),
        ["SYSADMIN"]
    );
    connect(&sim, "ci").await.unwrap();
    let authenticators: Vec<_> = sim
        .logins()
        .into_iter()
        .map(|login| login.authenticator)
        .collect();
    assert_eq!(
        authenticators,
        [Authenticator::OAuth, Authenticator::Password]
    );
    assert_eq!(sim.statements(), ["select current_role() as role;"]);
    sim.reset_log();
    assert_eq!((sim.login_count(), sim.statements().len()), (0, 0));
}

#[tokio::test]
async fn errors_keep_their_codes() {
    let sim = account("").await;
    let session = connect(&sim, "ci").await.unwrap();
    for (sql, code) in [
        ("DROP ROLE nobody", "002003"),
        ("SHOW ROLES; SHOW USERS", "000008"),
    ] {
        assert_eq!(
            run(&session, sql).await.unwrap_err().snowflake_code(),
            Some(code)
        );
    }
}

#[tokio::test]
async fn a_created_user_is_held_to_its_grants() {
    let sim = account("GRANT ROLE a TO USER alice").await;
    let session = connect(&sim, "alice").await.unwrap();
    assert_eq!(
        run(&session, "USE ROLE b")
            .await
            .unwrap_err()
            .snowflake_code(),
        Some("002043")
    );
    run(&session, "USE ROLE a").await.unwrap();
    sim.execute("REVOKE ROLE a FROM USER alice; ALTER USER alice SET DISABLED = TRUE")
        .unwrap();
    assert_eq!(
        run(&session, "SHOW ROLES")
            .await
            .unwrap_err()
            .snowflake_code(),
        Some("003048")
    );
    let refusal = connect(&sim, "alice").await.err().unwrap();
    assert!(
        refusal.to_string().contains("User access disabled"),
        "{refusal}"
    );
}

#[tokio::test]
async fn a_client_can_stop_quoted_names_from_folding() {
    let sim = account_with(Options::default().quoted_identifiers_ignore_case(true), "").await;
    run(&connect(&sim, "ci").await.unwrap(), r#"CREATE ROLE "x1""#)
        .await
        .unwrap();
    let exact =
        SessionConfig::new().with_session_parameter("QUOTED_IDENTIFIERS_IGNORE_CASE", false.into());
    run(
        &log_in(&sim, "ci", AuthConfig::password("secret"), exact)
            .await
            .unwrap(),
        r#"CREATE ROLE "x2""#,
    )
    .await
    .unwrap();
    assert_eq!(show(&sim, "SHOW ROLES LIKE 'x%'", "name"), ["X1", "x2"]);
}

#[tokio::test]
async fn polled_and_chunked_results_arrive_whole() {
    let sim = account_with(Options::default().chunk_rows(2).poll_every(1), "").await;
    let session = connect(&sim, "ci").await.unwrap();
    sim.inject(Trigger::statement(1), Fault::InProgress { polls: 1 });
    sim.inject(Trigger::chunk(4), Fault::Unavailable);
    assert_eq!(
        column(&session, "SHOW ROLES", "name").await.unwrap(),
        show(&sim, "SHOW ROLES", "name")
    );
    assert_eq!(sim.clear_faults(), 0);
    sim.inject(Trigger::poll(1), Fault::ExpireSession);
    assert!(
        run(&session, "SHOW ROLES")
            .await
            .unwrap_err()
            .is_session_expired()
    );
}

#[tokio::test]
async fn a_token_runs_out() {
    let sim = account_with(Options::default().token_lifetime(1), "").await;
    let session = connect(&sim, "ci").await.unwrap();
    run(&session, "SHOW ROLES").await.unwrap();
    assert!(
        run(&session, "SHOW ROLES")
            .await
            .unwrap_err()
            .is_session_expired()
    );
    run(&connect(&sim, "ci").await.unwrap(), "SHOW ROLES")
        .await
        .unwrap();
}

#[tokio::test]
async fn each_fault_has_its_reply_and_its_effect() {
    for (fault, succeeds, takes_effect) in [
        (Fault::TooManyRequests, false, false),
        (Fault::Unavailable, false, false),
        (Fault::ExpireSession, false, false),
        (Fault::Deny, false, false),
        (Fault::CutBefore, false, false),
        (Fault::CutAfter, false, true),
        (Fault::SucceedWithoutEffect, true, false),
    ] {
        let sim = account("").await;
        let session = connect(&sim, "ci").await.unwrap();
        sim.inject(Trigger::statement_containing("grant", 2), fault);
        run(&session, "GRANT ROLE a TO ROLE b").await.unwrap();
        run(&session, "SHOW ROLES").await.unwrap();
        assert_eq!(
            run(&session, "GRANT ROLE a TO ROLE c").await.is_ok(),
            succeeds,
            "{fault:?}"
        );
        assert_eq!(
            sim.has_privilege("c", "USAGE", "ROLE", "a"),
            takes_effect,
            "{fault:?}"
        );
    }
}

#[tokio::test]
async fn a_fault_can_repeat() {
    let sim = account("").await;
    sim.inject(Trigger::login(1).times(2), Fault::TooManyRequests);
    for succeeds in [false, false, true] {
        assert_eq!(connect(&sim, "ci").await.is_ok(), succeeds);
    }
    assert_eq!(sim.login_count(), 1);
}

#[tokio::test]
async fn the_port_is_held_until_the_simulator_is_dropped() {
    // Another test may take the freed port, so the question is one that only this account can
    // answer.
    let first = account("CREATE ROLE only_here").await;
    let options = Options::default().port(first.port());
    assert!(Simulator::start(options).await.is_err());
    let session = connect(&first, "ci").await.unwrap();
    run(&session, "SHOW GRANTS OF ROLE only_here")
        .await
        .unwrap();
    drop(first);
    assert!(
        run(&session, "SHOW GRANTS OF ROLE only_here")
            .await
            .is_err()
    );
}

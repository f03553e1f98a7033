//! Credentials, the record of a login, and the parameters that a session starts with.

use std::io::{Read, Write};
use std::net::TcpStream;

use regrant_testcontainers::snowflake::{Authenticator, Simulator};
use serde_json::{Value, json};
use snowflake_connector_rs::{AuthConfig, Session, SessionConfig};

use super::keys::Key;
use super::wire::{column, connect, log_in, run};
use super::{account, code, show};

/// Sends one request, and returns the whole reply.
fn http(sim: &Simulator, method_and_path: &str, body: &str) -> String {
    let mut stream = TcpStream::connect(("127.0.0.1", sim.port())).unwrap();
    let length = body.len();
    let headers = format!("Host: acme.test\r\nConnection: close\r\nContent-Length: {length}");
    write!(
        stream,
        "{method_and_path} HTTP/1.1\r\n{headers}\r\n\r\n{body}"
    )
    .unwrap();
    let mut reply = String::new();
    stream.read_to_string(&mut reply).unwrap();
    reply
}

fn post(sim: &Simulator, path: &str, data: Value) -> Value {
    let reply = http(
        sim,
        &format!("POST {path}"),
        &json!({ "data": data }).to_string(),
    );
    serde_json::from_str(reply.split_once("\r\n\r\n").unwrap().1).unwrap()
}

/// Logs in as Alice, and gives the code of the refusal, or `ok`.
pub fn attempt(sim: &Simulator, mut credential: Value) -> String {
    credential["ACCOUNT_NAME"] = json!("acme.us-east-2.aws");
    credential["LOGIN_NAME"] = json!("alice");
    let reply = post(sim, "/session/v1/login-request", credential);
    reply["code"].as_str().unwrap_or("ok").to_owned()
}

pub fn attempt_with_jwt(sim: &Simulator, token: &str) -> String {
    attempt(
        sim,
        json!({ "AUTHENTICATOR": "SNOWFLAKE_JWT", "TOKEN": token }),
    )
}

#[tokio::test]
async fn the_record_shows_what_was_sent() {
    let sim = account("").await;
    let sent = json!({
        "ACCOUNT_NAME": "acme",
        "LOGIN_NAME": "ci",
        "AUTHENTICATOR": "WORKLOAD_IDENTITY",
        "PROVIDER": "OIDC",
        "TOKEN": "from-the-platform",
        "SESSION_PARAMETERS": { "rows_per_resultset": 0 },
    });
    post(
        &sim,
        "/session/v1/login-request?roleName=a&warehouse=wh",
        sent,
    );
    attempt(
        &sim,
        json!({ "PASSWORD": "p", "PASSCODE": "123456", "EXT_AUTHN_DUO_METHOD": "passcode" }),
    );

    let logins = sim.logins();
    assert_eq!(logins[0].authenticator, Authenticator::WorkloadIdentity);
    assert_eq!(logins[0].provider.as_deref(), Some("OIDC"));
    assert_eq!(logins[0].token.as_deref(), Some("from-the-platform"));
    assert_eq!(logins[0].host, "acme.test");
    assert_eq!(logins[0].warehouse.as_deref(), Some("wh"));
    assert_eq!(logins[0].query["roleName"], "a");
    assert_eq!(logins[0].parameters["ROWS_PER_RESULTSET"], "0");
    assert_eq!(logins[1].account, "acme.us-east-2.aws");
    assert_eq!(logins[1].passcode.as_deref(), Some("123456"));
    assert_eq!(logins[1].duo_method.as_deref(), Some("passcode"));
}

#[tokio::test]
async fn a_browsers_token_is_good_once_and_with_its_proof_key() {
    let sim = account("").await;
    let request = json!({ "LOGIN_NAME": "alice", "BROWSER_MODE_REDIRECT_PORT": "4711" });
    let challenge = &post(&sim, "/session/authenticator-request", request)["data"];
    let url = challenge["ssoUrl"].as_str().unwrap();
    let page = http(
        &sim,
        &format!("GET {}", url.strip_prefix(&sim.url()).unwrap()),
        "",
    );
    let (_, rest) = page
        .split_once("location: http://localhost:4711/?token=")
        .unwrap();
    let token = rest.lines().next().unwrap();

    let with = |proof_key: &Value| {
        attempt(
            &sim,
            json!({ "AUTHENTICATOR": "EXTERNALBROWSER", "TOKEN": token, "PROOF_KEY": proof_key }),
        )
    };
    assert_eq!(with(&json!("another")), "390133");
    assert_eq!(with(&challenge["proofKey"]), "ok");
    assert_eq!(with(&challenge["proofKey"]), "390133");
}

#[tokio::test]
async fn a_jwt_is_checked_against_both_of_a_users_keys() {
    let first = Key::generate();
    let second = Key::generate();
    let sim = account(&format!(
        "ALTER USER alice SET RSA_PUBLIC_KEY = '{}'",
        first.public()
    ))
    .await;
    assert_eq!(
        attempt_with_jwt(&sim, &first.jwt("ACME.ALICE", &first)),
        "ok"
    );
    for token in [
        second.jwt("ACME.ALICE", &second),
        second.jwt("ACME.ALICE", &first),
        first.jwt("ACME.BOB", &first),
        "nonsense".to_owned(),
    ] {
        assert_eq!(attempt_with_jwt(&sim, &token), "390144");
    }
    sim.execute(&format!(
        "ALTER USER alice SET RSA_PUBLIC_KEY_2 = '{}'",
        second.public()
    ))
    .unwrap();
    assert_eq!(
        attempt_with_jwt(&sim, &second.jwt("ACME.ALICE", &second)),
        "ok"
    );
}

#[tokio::test]
async fn a_service_user_cannot_use_a_password() {
    let sim = account("ALTER USER alice SET TYPE = SERVICE").await;
    assert_eq!(attempt(&sim, json!({ "PASSWORD": "secret" })), "390100");
    assert_eq!(
        attempt(&sim, json!({ "PASSWORD": "eyJ.an.access-token" })),
        "ok"
    );
    sim.execute("ALTER USER alice SET TYPE = LEGACY_SERVICE")
        .unwrap();
    assert_eq!(attempt(&sim, json!({ "PASSWORD": "secret" })), "ok");
}

async fn count_roles(session: &Session) -> usize {
    column(session, "SHOW ROLES", "name").await.unwrap().len()
}

#[tokio::test]
async fn rows_per_resultset_cuts_results_silently() {
    let sim =
        account("GRANT ROLE securityadmin TO USER alice; ALTER ACCOUNT SET ROWS_PER_RESULTSET = 2")
            .await;
    let all = show(&sim, "SHOW ROLES", "name").len();
    let session = connect(&sim, "alice").await.unwrap();
    run(&session, "USE ROLE securityadmin").await.unwrap();
    assert_eq!(count_roles(&session).await, 2);
    sim.execute("ALTER USER alice SET ROWS_PER_RESULTSET = 3")
        .unwrap();
    assert_eq!(count_roles(&session).await, 3);
    run(&session, "ALTER SESSION SET ROWS_PER_RESULTSET = 4")
        .await
        .unwrap();
    assert_eq!(count_roles(&session).await, 4);
    run(&session, "ALTER SESSION UNSET ROWS_PER_RESULTSET")
        .await
        .unwrap();
    assert_eq!(count_roles(&session).await, 3);

    let unlimited = SessionConfig::new().with_session_parameter("ROWS_PER_RESULTSET", 0.into());
    let session = log_in(&sim, "ci", AuthConfig::password("p"), unlimited)
        .await
        .unwrap();
    assert_eq!(count_roles(&session).await, all);
    assert_eq!(
        show(
            &sim,
            "SHOW PARAMETERS LIKE 'rows%' IN ACCOUNT",
            "value level"
        ),
        ["2|ACCOUNT"]
    );
    assert_eq!(
        code(
            &sim,
            "USE ROLE securityadmin; ALTER ACCOUNT UNSET ROWS_PER_RESULTSET"
        ),
        "003001"
    );
}

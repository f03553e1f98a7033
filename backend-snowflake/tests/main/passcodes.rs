//! One-time passcodes. A process remembers those that it has sent, so each test has its own.

use regrant_core::{Consent, Environment, Options, Policy};
use regrant_snowflake::Snowflake;
use regrant_testcontainers::snowflake::{Fault, Trigger};

use crate::account::{Account, PASSWORD};
use crate::connecting::{Desk, plan};

const POLICY: &str = "
    passcode_env: CODE
    roles: { reader: }
    grants: [{ to: reader, privileges: usage, databases: db }]";

async fn account_with_code(code: &str) -> Account {
    let mut account = Account::new("CREATE DATABASE db; CREATE VIEW db.public.v AS SELECT 1").await;
    account.options.environment = account.options.environment.clone().with("CODE", code);
    account
}

#[tokio::test]
async fn a_connections_passcode_is_sent() {
    let desk = Desk::new("").await;
    let apart = "password = 'p'\npasscode = '100001'\nauthenticator = 'USERNAME_PASSWORD_MFA'";
    let login = desk.login(apart, &[]).await;
    assert_eq!(login.passcode.as_deref(), Some("100001"));

    let variable = [("SNOWFLAKE_PASSCODE", "100002")];
    let login = desk.login("password = 'p'", &variable).await;
    assert_eq!(login.passcode.as_deref(), Some("100002"));

    let joined = "password = 'p100003'\npasscode_in_password = true";
    let login = desk.login(joined, &[]).await;
    assert_eq!(login.password.as_deref(), Some("p100003"));
    assert_eq!(login.duo_method.as_deref(), Some("passcode"));
    assert_eq!(login.passcode, None);
    let again = desk.refusal(joined, &[]).await;
    assert!(again.contains("the passcode has been used"), "{again}");
}

#[tokio::test]
async fn one_passcode_serves_a_plan_and_its_apply() {
    let account = account_with_code("200001").await;
    account.try_apply(POLICY).await.unwrap();
    assert!(account.has(("reader", "USAGE", "DATABASE", "db")));
    assert_eq!(account.login_count(), 1);
    assert_eq!(account.logins()[0].passcode.as_deref(), Some("200001"));
}

#[tokio::test]
async fn a_login_that_may_have_arrived_is_not_sent_again() {
    let account = account_with_code("300001").await;
    account.inject(Trigger::login(1), Fault::CutAfter);
    let error = account.try_plan(POLICY).await.unwrap_err();
    let shown = format!("{error} {error:?}");
    assert!(shown.contains("is not retried"), "{shown}");
    assert!(!shown.contains("300001"), "{shown}");
    assert_eq!(account.login_count(), 1);

    // Each try of this one would ring someone's phone.
    account.inject(Trigger::login(1), Fault::CutAfter);
    let push = account.try_plan("authenticator: username_password_mfa");
    assert!(push.await.is_err());
    assert_eq!(account.login_count(), 2);
}

#[tokio::test]
async fn an_expired_session_does_not_replay_the_passcode() {
    let account = account_with_code("400001").await;
    let plan = account.plan(POLICY).await;
    account.inject(Trigger::statement(1), Fault::ExpireSession);
    let error = plan.apply(&Consent::default()).await.unwrap_err();
    assert!(error.to_string().contains("has been used"), "{error}");
    assert_eq!(account.login_count(), 1);
}

#[tokio::test]
async fn a_passcode_may_come_from_a_file() {
    let account = Account::new("").await;
    let folder = tempfile::tempdir().unwrap();
    let keys = format!(
        "account: acme, url: '{}', user: ci, password_env: SECRET, passcode_file: code",
        account.url()
    );
    std::fs::write(folder.path().join("code"), "600001\n").unwrap();
    plan(folder.path(), &keys, &[]).await.unwrap();
    assert_eq!(account.logins()[0].passcode.as_deref(), Some("600001"));
}

#[tokio::test]
async fn two_targets_do_not_share_a_passcode() {
    let account = Account::new("").await;
    let keys = format!(
        "account: acme, url: '{}', password_env: SECRET, passcode_env: CODE",
        account.url()
    );
    let text = format!(
        "version: 1\nsnowflake: {{ a: {{ user: ci, {keys} }}, b: {{ user: CI, {keys} }} }}"
    );
    let environment = Environment::default()
        .with("SECRET", PASSWORD)
        .with("CODE", "500001");
    let policy = Policy::parse("regrant.yaml", text, &[&Snowflake]).unwrap();
    let error = policy.plan(&Options::new(environment)).await.unwrap_err();
    assert!(error.to_string().contains("has been used"), "{error}");
    assert_eq!(account.login_count(), 1);
}

#[tokio::test]
async fn a_passcode_that_would_not_be_sent_is_refused() {
    let desk = Desk::new("").await;
    for (lines, says) in [
        ("token = 't'\npasscode = '1'", "only with a password"),
        (
            "password = 'p'\npasscode = '1'\npasscode_in_password = true",
            "has both",
        ),
        (
            "password = 'p'\npasscode_in_password = 'perhaps'",
            "true or false",
        ),
    ] {
        let error = desk.refusal(lines, &[]).await;
        assert!(error.contains(says), "{error}");
    }
    let keys = "token_env: SECRET, passcode_env: CODE";
    let error = plan(desk.folder(), keys, &[]).await.unwrap_err();
    assert!(error.to_string().contains("`passcode_env` goes only with"));
}

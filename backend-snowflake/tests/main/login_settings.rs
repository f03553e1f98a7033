//! Each setting of a connection is used or refused, unless it cannot matter.

use regrant_testcontainers::snowflake::{Authenticator, Fault, Trigger};

use crate::account::{Account, PASSWORD, repeat, show};
use crate::connecting::{Desk, plan};

#[tokio::test]
async fn the_accounts_name_is_sent_without_its_region() {
    let desk = Desk::new("").await;
    for account in [
        "account = 'xy12345.us-east-2.aws'",
        "account = 'xy12345'\nregion = 'us-east-2.aws'",
    ] {
        let login = desk.login(&format!("{account}\npassword = 'p'"), &[]).await;
        assert_eq!(login.account, "xy12345");
    }
    for place in ["connection: default", "url: 'http://127.0.0.1:1'"] {
        let keys = format!("{place}, region: eu-west-1");
        let error = plan(desk.folder(), &keys, &[]).await.unwrap_err();
        assert!(error.to_string().contains("both say where"), "{error}");
    }
}

#[tokio::test]
async fn no_login_lets_the_account_cut_a_result_short() {
    let tables = repeat(150, |n| format!("CREATE TABLE sales.mart.t{n:03} (a INT)"));
    let account = Account::new(&format!(
        "CREATE ROLE analyst; CREATE DATABASE sales; CREATE SCHEMA sales.mart; {tables}
        GRANT SELECT ON ALL TABLES IN SCHEMA sales.mart TO ROLE analyst;
        GRANT DELETE ON TABLE sales.mart.t149 TO ROLE analyst;
        ALTER ACCOUNT SET ROWS_PER_RESULTSET = 100"
    ))
    .await;
    account.inject(Trigger::statement(2), Fault::ExpireSession);
    let policy = "
        roles: { analyst: }
        grants: [{ to: analyst, privileges: [select], tables: ['sales.mart.*'] }]";
    let plan = account.plan(policy).await;
    assert_eq!(
        Vec::from_iter(plan.targets()[0].statements()),
        [r#"REVOKE DELETE ON TABLE "SALES"."MART"."T149" FROM ROLE "ANALYST";"#],
        "{}",
        show(&plan)
    );
    assert_eq!(account.login_count(), 2);
    for login in account.logins() {
        assert_eq!(login.parameters["ROWS_PER_RESULTSET"], "0");
    }
}

#[tokio::test]
async fn session_parameters_are_sent_beneath_regrants_own() {
    let desk = Desk::new("").await;
    let lines = "password = 'p'
        [default.session_parameters]
        statement_timeout_in_seconds = 30
        rows_per_resultset = 5
        QUOTED_IDENTIFIERS_IGNORE_CASE = true";
    let sent = desk.login(lines, &[]).await.parameters;
    assert_eq!(sent["STATEMENT_TIMEOUT_IN_SECONDS"], "30");
    assert_eq!(sent["ROWS_PER_RESULTSET"], "0");
    assert_eq!(sent["QUOTED_IDENTIFIERS_IGNORE_CASE"], "false");
}

#[tokio::test]
async fn secondary_roles_are_set_first_in_every_session() {
    let desk = Desk::new("").await;
    desk.write_connection("password = 'p'\nsecondary_roles = 'none'");
    desk.account
        .inject(Trigger::statement(2), Fault::ExpireSession);
    plan(desk.folder(), "roles: {}", &[]).await.unwrap();
    let sent = desk.account.statements();
    assert_eq!(desk.account.login_count(), 2);
    let last = |text: &str| sent.iter().rposition(|sql| sql == text).unwrap();
    assert_eq!(sent[0], "USE SECONDARY ROLES NONE");
    // The statement that met the expiry is sent again only after the second USE.
    assert!(
        1 < last(&sent[0]) && last(&sent[0]) < last(&sent[1]),
        "{sent:#?}"
    );
}

#[tokio::test]
async fn requests_go_through_the_connections_proxy() {
    let desk = Desk::new("").await;
    // A simulator answers a request that is meant for another host as if it were its own.
    let proxy = Account::new("").await;
    let lines = format!(
        "password = 'p'\nproxy_host = 'http://127.0.0.1'\nproxy_port = {}
        proxy_user = 'me'\nproxy_password = '{PASSWORD}'",
        proxy.port()
    );
    desk.write_connection(&lines);
    plan(desk.folder(), "roles: {}", &[]).await.unwrap();
    assert_eq!(desk.account.login_count(), 0);
    let meant_for = format!("127.0.0.1:{}", desk.account.port());
    assert_eq!(proxy.logins()[0].host, meant_for);

    desk.login(&format!("{lines}\nno_proxy = '127.0.0.1'"), &[])
        .await;
    assert_eq!(proxy.login_count(), 1);
}

#[tokio::test]
async fn settings_that_cannot_matter_are_passed_over() {
    let desk = Desk::new("").await;
    let lines = "password = 'p'\nusername = 'ci'\nrole = ''
        warehouse = 'wh'\ndatabase = 'db'\nschemaname = 's'\napplication = 'dbt'
        login_timeout = 30\nnetwork_timeout = 1.5\nmaxRetryCount = 3
        insecure_mode = true\nocsp_fail_open = true\nclient_session_keep_alive = true
        client_store_temporary_credential = true\noauth_client_id = 'x'";
    let login = desk.login(lines, &[("SNOWFLAKE_WAREHOUSE", "wh")]).await;
    assert_eq!((login.role, login.warehouse), (None, None));
}

#[tokio::test]
async fn what_cannot_be_honoured_is_refused_by_name() {
    let desk = Desk::new("").await;
    for (lines, says) in [
        ("rol = 'reader'", "did you mean `role`"),
        ("colour = 'red'", "`colour` in the connection `default`"),
        ("role = ['a', 'b']", "must be text"),
        ("username = 'other'", "gives `user` a second value"),
        ("token = 't'\ntoken_file_path = 'f'", "has both `token` and"),
        ("ocsp_fail_open = false", "whether they are revoked"),
        ("crl_check_mode = 'ENABLED'", "whether they are revoked"),
        ("session_token = 't'", "another client's session"),
        ("authenticator = 'WORKLOAD_IDENTITY'", "External OAuth"),
        ("workload_identity_provider = 'OIDC'", "External OAuth"),
        ("authenticator = 'https://okta.invalid'", "externalbrowser"),
        ("secondary_roles = 'some'", "ALL or NONE"),
        ("session_parameters = 'a=1'", "must be a table"),
        ("proxy_host = '127.0.0.1'", "needs both"),
    ] {
        let lines = format!("password = '{PASSWORD}'\n{lines}");
        let error = desk.refusal(&lines, &[]).await;
        assert!(error.contains(says), "{says}: {error}");
    }
    for (variable, says) in [
        ("SNOWFLAKE_OCSP_FAIL_OPEN", "are revoked"),
        ("SNOWFLAKE_CONNECTIONS_DEFAULT_SESSION_TOKEN", "session"),
        ("SNOWFLAKE_PROFILE", "Terraform"),
        ("SNOWFLAKE_REGION", "but no account"),
    ] {
        let error = desk.refusal("password = 'p'", &[(variable, "false")]).await;
        assert!(error.contains(says), "{says}: {error}");
    }
}

#[tokio::test]
async fn variables_fill_the_gaps_of_the_default_connection_and_not_of_a_named_one() {
    let desk = Desk::new("").await;
    let variables = [
        ("SNOWFLAKE_USER", "other"),
        ("SNOWFLAKE_ROLE", "sysadmin"),
        ("SNOWFLAKE_PASSWORD", "p"),
    ];
    let login = desk.login("", &variables).await;
    assert_eq!(login.user, "ci");
    assert_eq!(login.role.as_deref(), Some("sysadmin"));
    assert_eq!(login.password.as_deref(), Some("p"));
    let login = desk.login("token = 't'", &variables).await;
    assert_eq!(login.authenticator, Authenticator::OAuth);

    plan(desk.folder(), "connection: default", &variables)
        .await
        .unwrap();
    assert_eq!(desk.account.logins()[1].role, None);
}

#[tokio::test]
async fn a_credential_in_the_policy_replaces_all_of_the_connections() {
    let desk = Desk::new("").await;
    for lines in [
        "authenticator = 'workload_identity'\nworkload_identity_provider = 'OIDC'\ntoken = 't'",
        "authenticator = 'username_password_mfa'\npassword = 'p'\npasscode = '1'",
    ] {
        desk.write_connection(lines);
        plan(desk.folder(), "connection: default, token_env: SECRET", &[])
            .await
            .unwrap();
        let login = desk.account.logins().pop().unwrap();
        assert_eq!(login.token.as_deref(), Some(PASSWORD));
    }
}

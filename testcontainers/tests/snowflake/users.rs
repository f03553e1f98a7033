//! Users' properties and keys.

use regrant_testcontainers::snowflake::Simulator;

use super::keys::Key;
use super::logins::attempt_with_jwt;
use super::wire::{column, connect, run};
use super::{account, assert_all_fail, code, show};

/// A valid RSA key of 1024 bits.
const SHORT_KEY: &str = "\
MIGfMA0GCSqGSIb3DQEBAQUAA4GNADCBiQKBgQDHKpfKHqU1raIF2qOHbE+VJ7pi
F2wRDvn/Q5qkX8DIX9apa48YQM4fAqYnZ+6Jl/WZanYBhO03e4uu1GJ6C9lTurNN
auiYV831EYxfRVr0Hn1QtTM/okpUL5J/t3UPEzcrGKs9Qq1cUgbAO8BtFBWwuTmO
lTUId6by3WNCp9mU5QIDAQAB";

fn described(sim: &Simulator, property: &str) -> String {
    let rows = show(sim, "DESCRIBE USER alice", "property value");
    let prefix = format!("{property}|");
    rows.iter()
        .find_map(|row| row.strip_prefix(&prefix))
        .unwrap()
        .to_owned()
}

#[tokio::test]
async fn properties_are_set_shown_and_unset() {
    let sim = account(
        r#"CREATE USER etl TYPE = SERVICE DEFAULT_ROLE = "loader" DEFAULT_WAREHOUSE = wh
           DEFAULT_SECONDARY_ROLES = () DISABLED = TRUE"#,
    )
    .await;
    let users = || {
        show(
            &sim,
            "SHOW USERS",
            "type default_role default_warehouse default_secondary_roles disabled",
        )
    };
    let defaults = r#"PERSON|||["ALL"]|false"#;
    assert_eq!(users(), [defaults, "SERVICE|loader|WH|[]|true"]);
    sim.execute(
        "ALTER USER alice SET TYPE = NULL DEFAULT_SECONDARY_ROLES = NULL; ALTER USER etl
         UNSET TYPE, DEFAULT_ROLE, DEFAULT_WAREHOUSE, DEFAULT_SECONDARY_ROLES, DISABLED",
    )
    .unwrap();
    assert_eq!(users(), ["NULL||||false", defaults]);
    assert_eq!(code(&sim, "ALTER USER alice SET COLOUR = 'red'"), "001420");
    assert_all_fail(
        &sim,
        "001008",
        &[
            "CREATE USER u TYPE = ROBOT",
            "ALTER USER alice SET DEFAULT_SECONDARY_ROLES = ('A')",
        ],
    );
}

#[tokio::test]
async fn other_roles_see_only_the_name() {
    let sim = account("").await;
    let users = |role: &str| {
        show(
            &sim,
            &format!("USE ROLE {role}; SHOW USERS"),
            "name disabled owner",
        )
    };
    assert_eq!(users("useradmin"), ["ALICE|NULL|NULL"]);
    assert_eq!(users("securityadmin"), ["ALICE|false|ACCOUNTADMIN"]);
    assert_all_fail(
        &sim,
        "003001",
        &[
            "USE ROLE securityadmin; DESCRIBE USER alice",
            "USE ROLE securityadmin; ALTER USER alice SET DISABLED = TRUE",
            "USE ROLE sysadmin; CREATE USER bob",
        ],
    );
    let own = connect(&sim, "alice").await.unwrap();
    run(&own, "DESC USER alice").await.unwrap();
    sim.execute("GRANT OWNERSHIP ON USER alice TO ROLE useradmin")
        .unwrap();
    assert_eq!(users("useradmin"), ["ALICE|false|USERADMIN"]);
}

#[tokio::test]
async fn keys_are_checked_and_shown_by_fingerprint() {
    let key = Key::generate();
    let sim = account("GRANT MODIFY PROGRAMMATIC AUTHENTICATION METHODS ON USER alice TO a").await;
    for bad in ["nonsense", SHORT_KEY] {
        assert_all_fail(
            &sim,
            "003065",
            &[
                &format!("ALTER USER alice SET RSA_PUBLIC_KEY = '{bad}'"),
                &format!("CREATE USER bob RSA_PUBLIC_KEY_2 = '{bad}'"),
            ],
        );
    }
    let mut wrapped = key.public();
    wrapped.insert(64, '\n');
    sim.execute(&format!(
        "USE ROLE a; ALTER USER alice SET RSA_PUBLIC_KEY_2 = '{wrapped}'"
    ))
    .unwrap();
    assert_eq!(
        code(&sim, "USE ROLE a; ALTER USER alice SET DISABLED = TRUE"),
        "003001"
    );
    assert_eq!(described(&sim, "RSA_PUBLIC_KEY_FP"), "null");
    assert_eq!(described(&sim, "RSA_PUBLIC_KEY_2_FP"), key.fingerprint());
    assert_eq!(show(&sim, "SHOW USERS", "has_rsa_public_key"), ["true"]);
}

#[tokio::test]
async fn a_named_key_pair_is_a_way_in_that_the_properties_do_not_show() {
    let key = Key::generate();
    let other = Key::generate();
    let add = format!(
        "ALTER USER alice ADD KEY PAIR ci PUBLIC_KEY = '{}'",
        key.public()
    );
    let sim = account(&add).await;
    let pairs = || {
        show(
            &sim,
            "SHOW USER KEY PAIRS FOR USER alice",
            "name fingerprint status",
        )
    };
    assert_eq!(pairs(), [format!("CI|{}|ACTIVE", key.fingerprint())]);
    assert_eq!(show(&sim, "SHOW USERS", "has_rsa_public_key"), ["false"]);
    assert_eq!(attempt_with_jwt(&sim, &key.jwt("ACME.ALICE", &key)), "ok");
    assert_eq!(
        attempt_with_jwt(&sim, &other.jwt("ACME.ALICE", &other)),
        "390144"
    );
    assert_eq!(code(&sim, &add), "002002");
    sim.execute("ALTER USER alice REMOVE KEY PAIR ci").unwrap();
    assert!(pairs().is_empty());
}

#[tokio::test]
async fn secondary_roles_are_on_by_default_and_disabling_stops_a_session() {
    let sim = account("GRANT USAGE ON DATABASE db TO ROLE a; GRANT ROLE a TO USER alice").await;
    let session = connect(&sim, "alice").await.unwrap();
    assert_eq!(
        column(&session, "SHOW DATABASES", "name").await.unwrap(),
        ["DB"]
    );
    sim.execute("ALTER USER alice SET DISABLED = TRUE").unwrap();
    let refusal = run(&session, "SHOW DATABASES").await.unwrap_err();
    assert_eq!(refusal.snowflake_code(), Some("390101"));
}

//! What the server keeps of a statement that holds a secret.

use regrant_core::{Environment, Options};
use regrant_testcontainers::postgres;

use crate::rig::{Rig, assert_says, policy, try_apply};

const VERIFIER: &str = "SCRAM-SHA-256$4096";

fn with_secret(rig: &Rig) -> Options {
    Options::new(
        Environment::default()
            .with("DATABASE_URL", rig.url())
            .with("SECRET", "hunter2"),
    )
}

#[tokio::test]
async fn no_kind_of_logging_gets_a_secret_and_all_go_on_afterwards() {
    let rig = Rig::with(
        postgres::Options::default().setting("shared_preload_libraries", "pg_stat_statements"),
        "CREATE EXTENSION pg_stat_statements; CREATE TABLE t ();",
    );
    let ways = [
        "SET log_statement = ddl",
        "SET log_min_duration_statement = 0",
        "SET log_min_duration_sample = 0",
        "SET log_transaction_sample_rate = 1",
    ];
    for (number, way) in ways.into_iter().enumerate() {
        rig.sql(&format!(
            "ALTER DATABASE shop RESET ALL; ALTER DATABASE shop {way}"
        ));
        let target = format!(
            "hash_passwords: false\nroles: {{ web{number}: {{ password_env: SECRET }} }}
grants: {{ to: web{number}, privileges: select, tables: public.t }}"
        );
        rig.converge_with(&target, &with_secret(&rig)).await;
        let log = rig.server.log().unwrap();
        assert!(!log.contains("hunter2"), "{way}");
        // Sampling is for a whole transaction or none of it.
        let is_logged = log.contains(&format!("TO \"web{number}\""));
        assert_eq!(is_logged, !way.contains("transaction"), "{way}");
    }
    rig.expect(
        "NOT EXISTS (SELECT FROM pg_stat_statements WHERE query LIKE '%hunter2%')
         EXISTS (SELECT FROM pg_stat_statements WHERE query LIKE 'GRANT%web3%')",
    );
}

#[tokio::test]
async fn a_secret_statement_that_fails_is_not_logged() {
    let rig = Rig::with(
        postgres::Options::default().setting("shared_preload_libraries", "passwordcheck"),
        "",
    );
    let target = policy("hash_passwords: false\nroles: { web: { password_env: SECRET } }");
    assert_says(
        try_apply(&target, &with_secret(&rig)).await.unwrap_err(),
        &["password is too short"],
    );
    assert!(!rig.server.log().unwrap().contains("hunter2"));
}

#[tokio::test]
async fn a_secret_is_not_sent_after_a_statement_that_failed() {
    let rig = Rig::as_admin("ALTER ROLE admin SET log_statement = 'all';");
    let roles = |memory: &str| {
        policy(&format!(
            "roles: {{ api: {{ settings: {{ work_mem: {memory} }} }}, web: {{ password_env: SECRET }} }}"
        ))
    };
    assert_says(
        try_apply(&roles("lots"), &with_secret(&rig))
            .await
            .unwrap_err(),
        &["work_mem"],
    );
    assert!(!rig.server.log().unwrap().contains(VERIFIER));

    // This login may not switch logging off, which is no reason to fail.
    try_apply(&roles("8MB"), &with_secret(&rig)).await.unwrap();
    assert!(rig.server.log().unwrap().contains(VERIFIER));
}

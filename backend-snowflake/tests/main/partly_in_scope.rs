//! A grant on a container of which the scope has only a part. It is not the policy's to change, and
//! yet gives access in scope.

use regrant_core::Removal;

use crate::account::{Account, OPT_IN, incomplete};

const ALL_BUT_HR: &str = "scope: { except: sales.hr }\n";

async fn granting(what: &str) -> Account {
    Account::with_sales(&format!(
        "{OPT_IN} CREATE SCHEMA sales.hr; CREATE DATABASE other; GRANT {what} TO ROLE analyst"
    ))
    .await
}

#[tokio::test]
async fn its_holder_is_unlisted() {
    for (what, scope) in [
        (
            "INHERITED SELECT ON ALL TABLES IN ACCOUNT",
            "scope: { databases: sales }",
        ),
        (
            "INHERITED SELECT ON ALL TABLES IN DATABASE sales",
            ALL_BUT_HR,
        ),
        (
            "SELECT ON FUTURE TABLES IN DATABASE sales",
            "scope: { schemas: sales.mart }",
        ),
    ] {
        let why = incomplete(&granting(what).await.plan(scope).await);
        assert!(
            why.contains("never names have access: ANALYST"),
            "{what}: {why}"
        );
    }
    let elsewhere = granting("INHERITED SELECT ON ALL TABLES IN DATABASE other").await;
    assert!(
        elsewhere
            .plan("scope: { databases: sales }")
            .await
            .is_in_sync()
    );
}

#[tokio::test]
async fn an_expiry_that_cannot_end_it_is_incomplete() {
    let mut account = granting("INHERITED SELECT ON ALL TABLES IN DATABASE sales").await;
    let rule = "grants: { to: analyst, privileges: select, tables: 'sales.*.*', inherited: true, \
                expires: 2020-01-01 }";
    let roles = "roles: { analyst: { external: true } }\n";
    for only in [Vec::new(), vec![Removal::Expired]] {
        account.options.only = only;
        let record = account
            .try_apply(&format!("{ALL_BUT_HR}{roles}{rule}"))
            .await;
        let why = record.unwrap().targets()[0].incomplete().join("\n");
        assert!(why.contains("an expiry cannot be finished"), "{why}");
    }
    assert!(
        !account
            .try_apply(&format!("{roles}{rule}"))
            .await
            .unwrap()
            .is_incomplete()
    );
    assert!(!account.has(("analyst", "SELECT", "TABLE", "sales.mart.t")));
}

#[tokio::test]
async fn a_managed_role_that_keeps_it_makes_the_apply_incomplete() {
    for (what, stating) in [
        (
            "INHERITED SELECT ON ALL TABLES IN DATABASE sales",
            "grants: { to: analyst, privileges: select, tables: 'sales.*.*', inherited: true }",
        ),
        (
            "OWNERSHIP ON FUTURE TABLES IN DATABASE sales",
            "owners: { to: analyst, tables: 'sales.*.*', future: only }",
        ),
    ] {
        let account = granting(what).await;
        let policy = format!("{ALL_BUT_HR}roles: {{ analyst: }}\n");
        let record = account.try_apply(&policy).await.unwrap();
        let why = record.targets()[0].incomplete().join("\n");
        assert!(
            why.contains("out of scope") && why.contains("ANALYST"),
            "{what}: {why}"
        );
        let record = account.try_apply(&(policy + stating)).await.unwrap();
        assert!(!record.is_incomplete(), "{what}");
    }
}

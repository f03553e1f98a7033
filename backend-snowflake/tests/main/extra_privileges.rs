//! Privileges that Snowflake adds after a release of regrant.

use insta::assert_snapshot;
use regrant_core::Snapshots;

use crate::account::{Access, Account, show};

const TELEPORTS: Access = ("analyst", "TELEPORT", "TABLE", "sales.mart.t");
const EXTRA: &str = "extra_privileges: { account: [Time Travel], tables: [teleport] }\n";
const GRANTING: &str = "
roles: { analyst: }
grants:
  - { to: analyst, privileges: [time travel], account: true }
  - { to: analyst, privileges: [select, teleport], tables: 'sales.mart.*', future: true }
  - { to: analyst, profile: read, schemas: sales.mart }";

async fn newer_account() -> Account {
    let account = Account::with_sales("").await;
    account.add_privilege("ACCOUNT", "TIME TRAVEL").unwrap();
    account.add_privilege("TABLE", "TELEPORT").unwrap();
    account
}

async fn with_grants() -> Account {
    let account = newer_account().await;
    account.converge(&format!("{EXTRA}{GRANTING}")).await;
    assert!(account.has(TELEPORTS));
    account
}

#[tokio::test]
async fn a_listed_privilege_is_granted_and_revoked_like_any_other() {
    let account = with_grants().await;
    assert_snapshot!(
        account
            .converge(&format!("{EXTRA}roles: {{ analyst: }}"))
            .await
    );
    assert!(!account.has(TELEPORTS));
}

#[tokio::test]
async fn one_that_is_not_listed_is_a_mistake_in_a_rule_and_a_blind_spot_in_the_account() {
    let account = with_grants().await;
    let refusal = account.refusal(GRANTING).await;
    assert!(refusal.contains("extra_privileges"), "{refusal}");
    let shown = account.converge("roles: { analyst: }").await;
    assert!(
        shown.contains("list it under `extra_privileges`"),
        "{shown}"
    );
    assert!(account.has(TELEPORTS));
}

#[tokio::test]
async fn forbid_and_who_count_one() {
    let account = with_grants().await;
    for privileges in ["teleport", "all"] {
        let forbid = format!(
            "{EXTRA}forbid: {{ who: analyst, privileges: {privileges}, tables: sales.mart.t }}"
        );
        let plan = account.plan(&forbid).await;
        let mut violations = plan.targets()[0].violations();
        assert!(violations.any(|it| it.access.privilege == "teleport"));
    }
    let policy = account.policy(EXTRA).unwrap();
    let review = policy.review(&account.options).await.unwrap();
    let answer = review.who("sales.mart.t").unwrap();
    assert!(
        answer
            .iter()
            .any(|way| way.principal == "ANALYST" && way.privilege == "teleport")
    );
}

#[tokio::test]
async fn a_snapshot_keeps_them() {
    let account = with_grants().await;
    let policy = account
        .policy(&format!("{EXTRA}roles: {{ analyst: }}"))
        .unwrap();
    let json = account.snapshot_json(&policy).await;
    let stored = policy.plan_from(&Snapshots::parse(&json).unwrap(), &account.options);
    let live = policy.plan(&account.options).await.unwrap();
    assert_eq!(show(&stored.unwrap()), show(&live));
}

#[tokio::test]
async fn an_import_lists_those_that_it_finds() {
    let account = with_grants().await;
    let text = account.import().await;
    assert!(
        text.contains("extra_privileges: { account: [time travel], tables: [teleport] }"),
        "{text}"
    );
    account
        .converge(&format!("{EXTRA}roles: {{ analyst: }}"))
        .await;
    account.restore(&text).await;
    assert!(account.has(TELEPORTS));
}

#[tokio::test]
async fn a_privilege_that_regrant_knows_may_be_listed_too() {
    let account = newer_account().await;
    assert!(
        account
            .plan("extra_privileges: { tables: [select] }")
            .await
            .is_in_sync()
    );
}

#[tokio::test]
async fn no_entry_can_make_a_statement_into_another() {
    let account = newer_account().await;
    for entry in [
        "select on table a.b.c to role x",
        "usage; drop database sales",
        "select, insert",
        "ownership",
        "all privileges",
        "inherited select",
        "role accountadmin",
        "database role sales.reader",
        "application role app.admin",
        "x -- y",
        "\\\"x\\\"",
    ] {
        let policy = format!("extra_privileges: {{ tables: [\"{entry}\"] }}");
        let Err(error) = account.policy(&policy) else {
            panic!("`{entry}` is accepted");
        };
        assert!(error.to_string().contains("privilege"), "{error}");
    }
}

//! Shares, which get what they hold in a fixed order, and the accounts that they go to.

use insta::assert_snapshot;
use regrant_testcontainers::snowflake::Options;

use crate::account::{Access, Account, SALES, incomplete, show};

const SHARED: Access = ("share:partner", "SELECT", "TABLE", "sales.mart.t");
const SHARING: &str = "CREATE SHARE partner; GRANT USAGE ON DATABASE sales TO SHARE partner;
    GRANT USAGE ON SCHEMA sales.mart TO SHARE partner;
    GRANT SELECT ON TABLE sales.mart.t TO SHARE partner;
    ALTER SHARE partner ADD ACCOUNTS = acme.prod;";
const ENTERS: &str = "
shares: { partner: }
grants:
  - { to: 'share:partner', privileges: [usage], databases: [sales] }
  - { to: 'share:partner', privileges: [usage], schemas: [sales.mart] }
";
const FORBID_ALL: &str = "forbid: { who: '*', privileges: select, tables: sales.mart.t, unless_via: [accountadmin, securityadmin] }";

fn giving(what: &str) -> String {
    format!("{ENTERS}  - {{ to: 'share:partner', {what} }}\n")
}

#[tokio::test]
async fn a_share_is_created_filled_and_emptied_in_order() {
    for has_legacy_names in [false, true] {
        let sql = format!(
            "{SALES} CREATE DATABASE raw; CREATE TABLE raw.public.o (a INT);
            CREATE SECURE VIEW sales.mart.v AS SELECT a FROM raw.public.o"
        );
        let account = Account::with(Options::default().legacy_names(has_legacy_names), &sql).await;
        let policy = giving("privileges: select, tables: [sales.mart.t, sales.mart.v]")
            + "  - { to: 'share:partner', privileges: reference_usage, databases: raw }
roles: { sales.reader: { members: 'share:partner' } }";
        let filled = account.converge(&policy).await;
        assert!(account.has(SHARED));
        let emptied = account
            .converge("shares: { partner: { comment: idle } }")
            .await;
        assert_snapshot!("filled_and_emptied", [filled, emptied].join("\n\n"));
        let held = account.execute("SHOW GRANTS TO SHARE partner").unwrap();
        assert!(held.is_empty());
    }
}

#[tokio::test]
async fn the_read_profile_is_enough() {
    let account = Account::with_sales("").await;
    let policy = "
        shares: { partner: }
        grants: { to: 'share:partner', profile: read, schemas: sales.mart }";
    account.converge(policy).await;
    assert!(account.has(SHARED));
}

#[tokio::test]
async fn who_shows_the_share_and_its_consumers() {
    let account = Account::with_sales(SHARING).await;
    for principal in ["share:PARTNER", "account:ACME.PROD"] {
        let ways = account.ways(principal, "select", "sales.mart.t").await;
        assert_eq!(ways.len(), 1, "{principal}");
    }
}

#[tokio::test]
async fn forbid_counts_a_share_that_the_role_cannot_list() {
    let mut account = Account::with_sales("").await;
    assert!(!account.plan(FORBID_ALL).await.has_violations());
    account.execute(SHARING).unwrap();
    for role in ["accountadmin", "securityadmin"] {
        account.role = role;
        assert!(account.plan(FORBID_ALL).await.has_violations(), "{role}");
    }
}

#[tokio::test]
async fn a_share_has_nothing_of_public() {
    let account = Account::with_sales(&format!(
        "{SHARING} CREATE TABLE sales.mart.open (a INT);
        GRANT SELECT ON TABLE sales.mart.open TO ROLE public"
    ))
    .await;
    let policy = "forbid: { who: 'share:partner', privileges: select, tables: sales.mart.open }";
    assert!(!account.plan(policy).await.has_violations());
}

#[tokio::test]
async fn a_share_that_the_policy_never_names_is_not_in_sync() {
    let account = Account::with_sales(SHARING).await;
    let plan = account.plan("scope: { roles: '*' }").await;
    assert!(plan.is_empty() && !plan.is_in_sync(), "{}", show(&plan));
    assert!(incomplete(&plan).contains("share:PARTNER"));

    let accepted = account
        .plan("shares: { partner: { external: true } }")
        .await;
    assert!(accepted.is_in_sync(), "{}", incomplete(&accepted));
}

#[tokio::test]
async fn what_a_share_cannot_hold_is_refused_before_any_write() {
    let account = Account::with_sales(
        "CREATE DATABASE raw; CREATE TABLE sales.public.far (a INT);
        CREATE VIEW sales.mart.plain AS SELECT 1",
    )
    .await;
    let policies = [
        giving("privileges: select, tables: 'sales.mart.*', future: true"),
        giving("privileges: select, tables: sales.mart.t, grant_option: true"),
        giving("privileges: insert, tables: sales.mart.t"),
        giving("privileges: select, tables: sales.public.far"),
        giving("privileges: select, views: sales.mart.plain"),
        giving("privileges: usage, databases: raw"),
        format!("{ENTERS}roles: {{ analyst: {{ members: 'share:partner' }} }}"),
        format!("{ENTERS}owners: {{ to: 'share:partner', tables: sales.mart.t }}"),
        format!(
            "{ENTERS}  - {{ to: sales.r, profile: read, schemas: sales.mart, future: true }}\n\
             roles: {{ sales.r: {{ members: 'share:partner' }} }}"
        ),
        "roles: { 'share:partner': { absent: true } }".to_owned(),
        "shares: { partner: { external: true } }".to_owned(),
        "grants: { to: 'share:partner', privileges: usage, databases: sales }".to_owned(),
    ];
    assert_snapshot!(account.refusals(&policies).await);
}

#[tokio::test]
async fn an_import_restores_a_share() {
    let account = Account::with_sales(&format!(
        "{SHARING} CREATE DATABASE ROLE sales.reader;
        GRANT DATABASE ROLE sales.reader TO SHARE partner"
    ))
    .await;
    let text = account.import().await;
    assert_snapshot!(text);
    account.converge("shares: { partner: }").await;
    account.restore(&text).await;
    assert!(account.has(SHARED));
}

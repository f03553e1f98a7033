//! Inherited grants, which reach all that a container holds and are on none of it.

use insta::assert_snapshot;
use regrant_testcontainers::snowflake::RawGrant;

use crate::account::{Access, Account, BOB_LEAVES, OPT_IN, incomplete};

const READS: Access = ("analyst", "SELECT", "TABLE", "sales.mart.t");
const ENTERS: &str = "GRANT USAGE ON DATABASE sales TO ROLE analyst; GRANT USAGE ON SCHEMA sales.mart TO ROLE analyst;";
const IN_SALES: &str = "GRANT INHERITED SELECT ON ALL TABLES IN DATABASE sales TO ROLE analyst;";
const IN_ACCOUNT: &str = "GRANT INHERITED SELECT ON ALL TABLES IN ACCOUNT TO ROLE analyst;";

async fn opted_in(sql: &str) -> Account {
    Account::with_sales(&format!("{OPT_IN}{sql}")).await
}

fn granting(objects: &str) -> String {
    format!(
        "roles: {{ analyst: }}\n\
         grants: {{ to: analyst, privileges: select, {objects}, inherited: true }}"
    )
}

#[tokio::test]
async fn who_and_forbid_count_one_at_any_level() {
    for container in ["ACCOUNT", "DATABASE sales", "SCHEMA sales.mart"] {
        let account = opted_in(&format!(
            "{ENTERS} GRANT INHERITED SELECT ON ALL TABLES IN {container} TO ROLE analyst"
        ))
        .await;
        let policy = "
            roles: { analyst: { external: true } }
            forbid: [{ who: analyst, privileges: [select], tables: [sales.mart.t] }]";
        assert!(account.plan(policy).await.has_violations(), "{container}");
        let ways = account.ways("ANALYST", "select", "sales.mart.t").await;
        assert_eq!(ways.len(), 1, "{container}");
    }
}

#[tokio::test]
async fn forbid_counts_the_inherited_way_in_and_a_view_beyond_it() {
    let account = opted_in(
        "CREATE DATABASE shop; CREATE VIEW shop.public.v AS SELECT a FROM sales.mart.t;
        GRANT INHERITED USAGE ON ALL DATABASES IN ACCOUNT TO ROLE analyst;
        GRANT INHERITED USAGE ON ALL SCHEMAS IN DATABASE shop TO ROLE analyst;
        GRANT INHERITED SELECT ON ALL VIEWS IN DATABASE shop TO ROLE analyst",
    )
    .await;
    let forbidding = |privilege| {
        format!("forbid: {{ who: analyst, privileges: {privilege}, tables: sales.mart.t }}")
    };
    assert!(account.plan(&forbidding("select")).await.has_violations());
    assert!(!account.plan(&forbidding("insert")).await.has_violations());
}

#[tokio::test]
async fn a_rule_takes_one_statement_for_each_container() {
    let account = opted_in("CREATE WAREHOUSE wh; CREATE DATABASE ROLE sales.reader").await;
    let policy = "
        roles: { analyst: , sales.reader: }
        grants:
          - { to: analyst, privileges: select, views: '*.*.*', inherited: true }
          - { to: analyst, privileges: [select, insert], tables: 'sales.*.*', inherited: true }
          - { to: analyst, privileges: usage, schemas: 'sales.*', inherited: true }
          - { to: analyst, privileges: usage, warehouses: '*', inherited: true }
          - { to: sales.reader, profile: read, schemas: sales.mart, inherited: true }
          - { to: 'user:alice', privileges: select, tables: 'sales.mart.*', inherited: true }";
    let given = account.converge(policy).await;
    account
        .execute("CREATE TABLE sales.mart.later (a INT)")
        .unwrap();
    assert!(account.has(("analyst", "INSERT", "TABLE", "sales.mart.later")));
    assert!(account.plan(policy).await.is_empty());

    let taken = "roles: { analyst: , sales.reader: }\nscope: { users: alice }";
    assert_snapshot!([given, account.converge(taken).await].join("\n\n"));
    assert!(!account.has(READS));
}

#[tokio::test]
async fn moving_to_one_and_back_leaves_no_gap() {
    let account = opted_in("").await;
    let direct = "
        roles: { analyst: }
        grants: { to: analyst, privileges: select, tables: 'sales.mart.*', future: true }";
    account.converge(direct).await;
    let gaps = account.watch(&[READS]);
    let mut shown = Vec::new();
    for policy in [
        &granting("tables: 'sales.*.*'"),
        &granting("tables: 'sales.mart.*'"),
        direct,
    ] {
        shown.push(account.converge(policy).await);
    }
    assert_snapshot!(shown.join("\n\n"));
    assert_eq!(*gaps.lock().unwrap(), [""; 0]);
}

#[tokio::test]
async fn a_schema_that_is_left_out_splits_the_grant() {
    let account = opted_in(&format!(
        "{IN_SALES} CREATE SCHEMA sales.hr; CREATE TABLE sales.hr.pay (a INT)"
    ))
    .await;
    let gaps = account.watch(&[READS]);
    let policy = granting("tables: 'sales.*.*', except: sales.hr");
    assert_snapshot!(account.converge(&policy).await);
    assert!(!account.has(("analyst", "SELECT", "TABLE", "sales.hr.pay")));
    assert_eq!(*gaps.lock().unwrap(), [""; 0]);
}

#[tokio::test]
async fn a_revoke_ends_those_within_too() {
    let account = opted_in(&format!(
        "{IN_SALES} GRANT INHERITED SELECT ON ALL TABLES IN SCHEMA sales.mart TO ROLE analyst"
    ))
    .await;
    let policy = "
        roles: { analyst: { external: true } }
        revoke: { from: analyst, privileges: select, tables: 'sales.*.*', inherited: true }";
    account.converge(policy).await;
    assert!(!account.has(READS));
}

#[tokio::test]
async fn what_one_would_outweigh_or_cannot_say_is_refused() {
    let account = opted_in(&format!("{IN_ACCOUNT} CREATE SHARE partner")).await;
    let revoking = |objects| {
        format!(
            "roles: {{ analyst: {{ external: true }} }}\n\
             revoke: {{ from: analyst, privileges: select, {objects} }}"
        )
    };
    let policies = [
        revoking("tables: sales.mart.t"),
        revoking("tables: 'sales.*.*', inherited: true"),
        granting("tables: 'sales.mart.*', except: sales.mart.t"),
        granting("tables: sales.mart.t"),
        granting("tables: 'sales.mart.*', grant_option: true"),
        granting("tables: 'sales.mart.*', future: true"),
        granting("tables: 'sales.mart.*'").replace("to: analyst", "to: 'share:partner'")
            + "\nshares: { partner: }",
    ];
    assert_snapshot!(account.refusals(&policies).await);
}

#[tokio::test]
async fn an_account_that_has_not_opted_in_is_refused_before_any_write() {
    let account = Account::with_sales("").await;
    let refusal = account.refusal(&granting("tables: 'sales.*.*'")).await;
    assert!(
        refusal.contains("FEATURE_RBAC_INHERITED_GRANTS"),
        "{refusal}"
    );
}

#[tokio::test]
async fn a_leaver_loses_them_whatever_the_scope() {
    let mut account = opted_in("GRANT INHERITED SELECT ON ALL TABLES IN ACCOUNT TO USER bob").await;
    account.people = BOB_LEAVES;
    account.converge("scope: { databases: sales }").await;
    assert!(!account.has(("USER bob", "SELECT", "TABLE", "sales.mart.t")));
}

#[tokio::test]
async fn an_import_restores_them() {
    let account = opted_in(&format!(
        "{ENTERS}{IN_SALES} GRANT INHERITED SELECT ON ALL VIEWS IN ACCOUNT TO ROLE analyst;
        GRANT INHERITED MONITOR ON ALL WAREHOUSES IN ACCOUNT TO ROLE analyst"
    ))
    .await;
    let text = account.import_of(&["analyst".to_owned()]).await;
    assert_snapshot!(text);
    account.converge("roles: { analyst: }").await;
    account.restore(&text).await;
    assert!(account.has(READS));
}

#[tokio::test]
async fn manage_grants_on_a_database_is_a_way_to_its_tables() {
    let account = opted_in("GRANT MANAGE GRANTS ON DATABASE sales TO ROLE analyst").await;
    let policy = "forbid: { who: analyst, privileges: select, tables: sales.mart.t }";
    assert!(account.plan(policy).await.has_violations());
}

#[tokio::test]
async fn one_on_hybrid_tables_leaves_a_forbid_unverified() {
    let account = opted_in(ENTERS).await;
    let row = RawGrant::inherited("SELECT", "HYBRID_TABLE", "SALES", None, "ANALYST");
    account.add_raw_grant(row);
    let policy = "
        roles: { analyst: { external: true } }
        forbid: { who: analyst, privileges: select, tables: sales.mart.t }";
    let why = incomplete(&account.plan(policy).await);
    assert!(why.contains("which tables are hybrid is not read"), "{why}");
}

//! Who is to own the objects that are created later.

use insta::assert_snapshot;

use crate::account::{Account, show};

const OF_ANALYST: &str = "GRANT OWNERSHIP ON FUTURE TABLES IN SCHEMA sales.mart TO ROLE analyst;";

fn gets_new_tables(account: &Account, role: &str) -> bool {
    let tables = account.execute("SHOW TABLES IN SCHEMA sales.mart").unwrap();
    let name = format!("sales.mart.later_{}", tables.column("name").len());
    account
        .execute(&format!("CREATE TABLE {name} (a INT)"))
        .unwrap();
    account.has_privilege(role, "OWNERSHIP", "TABLE", &name)
}

#[tokio::test]
async fn a_future_owner_is_set_replaced_and_ended() {
    let account = Account::with_sales("").await;
    let owning = |owner, objects| {
        format!("roles: {{ analyst: , etl: }}\nowners: {{ to: {owner}, {objects} }}")
    };
    let mut shown = Vec::new();
    for (owner, objects) in [
        ("analyst", "tables: 'sales.mart.*', future: true"),
        ("etl", "tables: 'sales.mart.*', future: only"),
        ("analyst", "tables: 'sales.*.*', future: only"),
    ] {
        shown.push(account.converge(&owning(owner, objects)).await);
        assert!(gets_new_tables(&account, owner), "{objects}");
    }
    shown.push(account.converge("roles: { analyst: , etl: }").await);
    assert!(!gets_new_tables(&account, "analyst"));
    assert_snapshot!(shown.join("\n\n"));
}

#[tokio::test]
async fn an_external_role_stays_the_future_owner() {
    let account = Account::with_sales(OF_ANALYST).await;
    let plan = account.plan("roles: { analyst: { external: true } }").await;
    assert!(plan.is_in_sync(), "{}", show(&plan));
}

#[tokio::test]
async fn a_managed_access_schema_changes_hands_between_two_future_owners() {
    let account = Account::with_sales(&format!(
        "ALTER SCHEMA sales.mart ENABLE MANAGED ACCESS; {OF_ANALYST}"
    ))
    .await;
    let policy = "
        roles: { analyst: , etl: { members: sysadmin } }
        owners:
          - { to: etl, schemas: sales.mart }
          - { to: etl, tables: 'sales.mart.*', future: only }";
    account.converge(policy).await;
    assert!(gets_new_tables(&account, "etl"));
}

#[tokio::test]
async fn what_snowflake_refuses_is_refused_before_any_write() {
    let account = Account::with_sales("").await;
    let mut refusals = Vec::new();
    for owners in [
        "{ to: analyst, streamlits: 'sales.mart.*', future: true }",
        "{ to: analyst, tables: sales.mart.t, future: true }",
        "{ to: 'user:alice', tables: 'sales.mart.*', future: only }",
        "[{ to: analyst, views: 'sales.mart.*', future: only },
          { to: sysadmin, views: 'sales.mart.*', future: only }]",
    ] {
        let policy = format!("roles: {{ analyst: }}\nowners: {owners}");
        refusals.push(account.refusal(&policy).await);
    }
    assert_snapshot!(refusals.join("\n\n"));
}

#[tokio::test]
async fn an_import_restores_one() {
    let account = Account::with_sales(OF_ANALYST).await;
    let text = account.import().await;
    account.converge("roles: { analyst: }").await;
    account.restore(&text).await;
    assert!(gets_new_tables(&account, "analyst"));
}

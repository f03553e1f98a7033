//! Roles with `{database}` in their names.

use insta::assert_snapshot;

use crate::account::{Account, OPT_IN, repeat};

fn marts() -> String {
    repeat(3, |n| {
        format!("CREATE DATABASE mart_{n}; CREATE TABLE mart_{n}.public.t (a INT)")
    })
}

const POLICY: &str = "
    roles:
      '{database}_reader': { for_databases: ['mart_*'], members: [analyst] }
      '{database}.loader': { for_databases: ['mart_*'] }
      analyst:
    grants:
      - { to: '{database}_reader', privileges: usage, databases: 'mart_*' }
      - { to: '{database}_reader', privileges: usage, schemas: 'mart_*.*', future: true }
      - { to: '{database}_reader', privileges: select, tables: 'mart_*.*.*', future: true }";

#[tokio::test]
async fn each_database_gets_its_roles_and_they_get_only_that_database() {
    let account = Account::with_sales(&marts()).await;
    account.converge(POLICY).await;
    assert!(account.has(("mart_1_reader", "SELECT", "TABLE", "mart_1.public.t")));
    assert!(!account.has(("mart_1_reader", "SELECT", "TABLE", "mart_2.public.t")));
    assert!(account.has(("analyst", "SELECT", "TABLE", "mart_2.public.t")));

    account.execute("CREATE DATABASE \"MART_odd one\"").unwrap();
    assert_snapshot!(account.converge(POLICY).await);
}

#[tokio::test]
async fn they_take_inherited_grants_and_future_ownership() {
    let account = Account::with_sales(&format!("{OPT_IN}{}", marts())).await;
    let policy = "
        roles: { '{database}_owner': { for_databases: [mart_0, mart_1] } }
        grants: { to: '{database}_owner', privileges: select, views: [mart_0.*.*, mart_1.*.*], inherited: true }
        owners: { to: '{database}_owner', tables: [mart_0.*.*, mart_1.*.*], future: only }";
    assert_snapshot!(account.converge(policy).await);
}

#[tokio::test]
async fn forbid_judges_each_against_its_own_database() {
    let account = Account::with_sales(&marts()).await;
    let forbidding = |privilege| {
        format!(
            "{POLICY}\n    forbid: {{ who: '{{database}}_reader', privileges: {privilege}, \
             tables: 'mart_*.*.*' }}"
        )
    };
    assert!(account.plan(&forbidding("select")).await.has_violations());
    assert!(!account.plan(&forbidding("insert")).await.has_violations());
}

#[tokio::test]
async fn mistakes_name_their_cause() {
    let account = Account::with_sales(&marts()).await;
    let policies = [
        "roles: { '{database}_reader': }",
        "roles: { reader: { for_databases: 'mart_*' } }",
        "roles: { '{database}_reader': { for_databases: mart_9 } }",
        "roles: { '{database}_reader': { for_databases: 'mart_*' } }
grants: { to: '{database}_reader', privileges: usage, databases: sales }",
        "roles: { '{database}_reader': { for_databases: 'mart_*' } }
grants: { to: '{database}_reader', privileges: usage, warehouses: '*' }",
    ];
    assert_snapshot!(account.refusals(&policies).await);
}

#[tokio::test]
async fn an_import_writes_them_once() {
    let account = Account::with_sales(&marts()).await;
    account.converge(POLICY).await;
    assert_snapshot!(account.import().await);
}

//! An imported policy in an account where dbt makes and drops tables and views all day.

use insta::assert_snapshot;

use crate::account::{Account, incomplete, show};

const PROJECT: &str = "
    CREATE DATABASE analytics; CREATE SCHEMA analytics.marts; CREATE SCHEMA analytics.finance;
    CREATE ROLE transformer; CREATE ROLE reporter; CREATE ROLE analyst; CREATE ROLE auditor;
    GRANT ROLE reporter TO ROLE analyst; GRANT ROLE transformer TO ROLE sysadmin;
    GRANT ROLE reporter TO ROLE sysadmin; GRANT ROLE auditor TO ROLE analyst;
    GRANT USAGE ON DATABASE analytics TO ROLE public;
    GRANT USAGE ON ALL SCHEMAS IN DATABASE analytics TO ROLE public;
    GRANT CREATE TABLE, CREATE VIEW ON ALL SCHEMAS IN DATABASE analytics TO ROLE transformer;
    USE ROLE transformer; CREATE TABLE analytics.marts.older (a INT); USE ROLE accountadmin;
    GRANT SELECT ON FUTURE TABLES IN SCHEMA analytics.marts TO ROLE reporter;
    USE ROLE transformer;
    CREATE TABLE analytics.marts.orders (a INT); CREATE TABLE analytics.marts.lines (a INT);
    CREATE TABLE analytics.marts.stock (a INT); CREATE VIEW analytics.finance.revenue AS SELECT 1;
    GRANT SELECT ON VIEW analytics.finance.revenue TO ROLE auditor;
    GRANT SELECT ON TABLE analytics.marts.orders TO ROLE auditor;";

#[tokio::test]
async fn dropping_any_model_leaves_the_policy_in_sync() {
    for model in [
        "TABLE analytics.marts.older",
        "TABLE analytics.marts.orders",
        "VIEW analytics.finance.revenue",
    ] {
        let account = Account::new(PROJECT).await;
        let text = account.import().await;
        assert_snapshot!("import", text);
        account.execute(&format!("DROP {model}")).unwrap();
        let plan = account.plan_of(&text).await;
        assert!(plan.is_in_sync(), "{}\n{}", show(&plan), incomplete(&plan));
    }
}

#[tokio::test]
async fn a_new_model_is_in_sync_and_a_rebuilt_one_gets_its_grants_back() {
    let account = Account::new(PROJECT).await;
    let text = account.import().await;
    let new = "USE ROLE transformer; CREATE TABLE analytics.marts.returns (a INT)";
    account.execute(new).unwrap();
    let plan = account.plan_of(&text).await;
    assert!(plan.is_in_sync(), "{}", show(&plan));

    let as_table = "USE ROLE transformer; DROP VIEW analytics.finance.revenue;
        CREATE TABLE analytics.finance.revenue (a INT)";
    account.execute(as_table).unwrap();
    account.restore(&text).await;
    assert!(account.has(("auditor", "SELECT", "TABLE", "analytics.finance.revenue")));
}

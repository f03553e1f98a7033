//! A schema's future grants that hide its database's, where the plan's own statements do not show it.

use crate::account::{Account, show};

const ESTATE: &str = "CREATE DATABASE db; CREATE SCHEMA db.s; CREATE ROLE a; CREATE ROLE other;";

#[tokio::test]
async fn moving_a_future_grant_to_the_database_is_a_hazard_while_the_schema_has_others() {
    let account = Account::new(&format!(
        "{ESTATE} GRANT SELECT ON FUTURE TABLES IN SCHEMA db.s TO ROLE a; GRANT INSERT ON FUTURE TABLES IN SCHEMA db.s TO ROLE other"
    ))
    .await;
    let policy = "roles: { a: }\ngrants: { to: a, privileges: select, tables: 'db.*.*', future: true }";
    let shown = account.converge(policy).await;
    assert!(
        shown.contains("! shadow-future: a future grant in DB.S stops") && shown.contains("reaching A there"),
        "{shown}"
    );
    account.execute("CREATE TABLE db.s.new (a INT)").unwrap();
    assert!(!account.has(("a", "SELECT", "TABLE", "db.s.new")));
}

#[tokio::test]
async fn dropping_the_role_with_a_schema_s_future_ownership_is_a_hazard() {
    let account = Account::new(&format!(
        "{ESTATE} GRANT OWNERSHIP ON FUTURE TABLES IN SCHEMA db.s TO ROLE a; GRANT SELECT ON FUTURE TABLES IN DATABASE db TO ROLE other"
    ))
    .await;
    assert!(!show(&account.plan("roles: { a: }").await).contains("! shadow-future"));
    let shown = account.converge("roles: { a: { absent: true } }").await;
    assert!(
        shown.contains("! shadow-future: with no future grant left in DB.S") && shown.contains("reach OTHER"),
        "{shown}"
    );
    account.execute("CREATE TABLE db.s.new (a INT)").unwrap();
    assert!(account.has(("other", "SELECT", "TABLE", "db.s.new")));
}

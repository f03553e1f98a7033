//! `who` and `forbid` on all that a schema holds, which includes what is created there later.

use crate::account::{Account, OPT_IN};

/// The schema is empty, so no grant on a table gives it away.
const HR: &str = "CREATE SCHEMA sales.hr; GRANT USAGE ON DATABASE sales TO ROLE analyst;";
const ENTERS: &str = "GRANT USAGE ON SCHEMA sales.hr TO ROLE analyst;";
const FORBID: &str = "forbid: { who: analyst, privileges: select, tables: 'sales.hr.*' }";

/// Whether the rule is broken, once that is seen to agree with `who` and with a new table.
async fn is_broken_by(sql: &str) -> bool {
    let account = Account::with_sales(&format!("{OPT_IN}{HR}{sql}")).await;
    let is_broken = account.plan(FORBID).await.has_violations();
    let ways = account.ways("ANALYST", "select", "sales.hr.*").await;
    assert_eq!(
        ways.iter().any(|way| way.blocked_by.is_none()),
        is_broken,
        "{sql}"
    );

    account
        .execute("CREATE TABLE sales.hr.pay (a INT)")
        .unwrap();
    assert_eq!(
        account.plan(FORBID).await.has_violations(),
        is_broken,
        "{sql}"
    );
    is_broken
}

#[tokio::test]
async fn whatever_would_give_a_new_table_counts() {
    for grant in [
        "OWNERSHIP ON FUTURE TABLES IN SCHEMA sales.hr",
        "OWNERSHIP ON FUTURE TABLES IN DATABASE sales",
        "SELECT ON FUTURE TABLES IN SCHEMA sales.hr",
        "SELECT ON FUTURE TABLES IN DATABASE sales",
        "INHERITED SELECT ON ALL TABLES IN DATABASE sales",
        "INHERITED SELECT ON ALL TABLES IN ACCOUNT",
    ] {
        let grant = format!("GRANT {grant} TO ROLE analyst");
        assert!(is_broken_by(&format!("{ENTERS}{grant}")).await, "{grant}");
    }
}

#[tokio::test]
async fn what_would_not_reach_a_new_table_does_not() {
    let in_database = "GRANT SELECT ON FUTURE TABLES IN DATABASE sales TO ROLE analyst;";
    let hiding = "GRANT INSERT ON FUTURE TABLES IN SCHEMA sales.hr TO ROLE sysadmin";
    assert!(!is_broken_by(in_database).await);
    assert!(!is_broken_by(&format!("{ENTERS}{in_database}{hiding}")).await);
}

#[tokio::test]
async fn a_plan_that_would_give_new_tables_away_is_refused() {
    let account = Account::with_sales(&format!("{HR}{ENTERS}")).await;
    let policy = |rule| format!("roles: {{ analyst: {{ external: true }} }}\n{FORBID}\n{rule}");
    for rule in [
        "grants: { to: analyst, privileges: select, tables: 'sales.*.*', future: only }",
        "owners: { to: analyst, tables: 'sales.hr.*', future: true }",
    ] {
        let refusal = account.refusal(&policy(rule)).await;
        assert!(refusal.contains("future tables SALES.HR.*"), "{refusal}");
    }
}

#[tokio::test]
async fn an_exact_name_an_exception_and_everyone_spare_what_they_should() {
    let account = Account::with_sales(&format!(
        "{HR}{ENTERS} CREATE TABLE sales.hr.pay (a INT);
        GRANT OWNERSHIP ON FUTURE TABLES IN SCHEMA sales.hr TO ROLE analyst"
    ))
    .await;
    for rule in [
        "who: analyst, tables: sales.hr.pay",
        "who: analyst, tables: 'sales.*.*', except: sales.hr",
        "who: analyst, tables: 'sales.*.*', except: 'sales.hr.*'",
        "who: '*', tables: 'sales.hr.*', unless_via: [accountadmin, securityadmin]",
    ] {
        let policy = format!("forbid: {{ privileges: select, {rule} }}");
        assert!(!account.plan(&policy).await.has_violations(), "{rule}");
    }
}

#[tokio::test]
async fn a_pattern_is_also_about_the_schemas_and_databases_that_it_will_match() {
    let in_new_schemas = "GRANT USAGE ON FUTURE SCHEMAS IN DATABASE sales TO ROLE analyst;";
    let new_tables = "GRANT SELECT ON FUTURE TABLES IN DATABASE sales TO ROLE analyst;";
    let everything = "GRANT INHERITED USAGE ON ALL SCHEMAS IN ACCOUNT TO ROLE analyst;
        GRANT INHERITED SELECT ON ALL TABLES IN ACCOUNT TO ROLE analyst;";
    let in_new_databases = "GRANT INHERITED USAGE ON ALL DATABASES IN ACCOUNT TO ROLE analyst;";
    for (sql, pattern, is_broken) in [
        ([in_new_schemas, new_tables], "sales.*.*", true),
        ([in_new_schemas, new_tables], "sales.pii_*.*", true),
        ([in_new_schemas, new_tables], "sales.hr.*", false),
        (["", new_tables], "sales.*.*", false),
        ([everything, ""], "sales.hr.pii_*", true),
        ([everything, ""], "pii_*.*.*", false),
        ([everything, in_new_databases], "pii_*.public.*", true),
    ] {
        let account = Account::with_sales(&format!("{OPT_IN}{HR}{}", sql.concat())).await;
        let policy = format!("forbid: {{ who: analyst, privileges: select, tables: '{pattern}' }}");
        let plan = account.plan(&policy).await;
        assert_eq!(plan.has_violations(), is_broken, "{sql:?} {pattern}");
    }
}

#[tokio::test]
async fn a_database_role_out_of_scope_counts() {
    let account = Account::with_sales(&format!(
        "{HR} CREATE DATABASE other; CREATE DATABASE ROLE sales.r; GRANT DATABASE ROLE sales.r TO ROLE analyst;
        GRANT USAGE ON SCHEMA sales.hr TO DATABASE ROLE sales.r;
        GRANT SELECT ON FUTURE TABLES IN SCHEMA sales.hr TO DATABASE ROLE sales.r"
    ))
    .await;
    let policy = format!("scope: {{ databases: other }}\n{FORBID}");
    assert!(account.plan(&policy).await.has_violations());
}

#[tokio::test]
async fn a_revoke_on_new_objects_that_a_wider_grant_outweighs_is_a_mistake() {
    let policy = "
        roles: { analyst: { external: true } }
        revoke: { from: analyst, privileges: select, tables: 'sales.hr.*', future: true }";
    for grant in [
        "SELECT ON FUTURE TABLES IN DATABASE sales",
        "INHERITED SELECT ON ALL TABLES IN DATABASE sales",
    ] {
        let sql = format!("{OPT_IN}{HR} GRANT {grant} TO ROLE analyst");
        let refusal = Account::with_sales(&sql).await.refusal(policy).await;
        assert!(refusal.contains("tables SALES.*.*"), "{refusal}");
    }
}

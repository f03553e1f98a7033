//! What Snowflake lets no role do, or only some, although the role has MANAGE GRANTS.

use insta::assert_snapshot;

use crate::account::{Account, BOB_LEAVES, incomplete};

#[tokio::test]
async fn a_privilege_on_the_account_takes_the_grant_option() {
    let mut account = Account::with_sales("").await;
    account.role = "securityadmin";
    let policy = "
        roles: { analyst: }
        grants: [{ to: analyst, privileges: [execute task], account: true }]";
    let refusal = account.refusal(policy).await;
    assert!(
        refusal.contains("ANALYST cannot get execute task"),
        "{refusal}"
    );

    let option = "GRANT EXECUTE TASK ON ACCOUNT TO ROLE useradmin WITH GRANT OPTION";
    account.execute(option).unwrap();
    account.converge(policy).await;
    assert!(account.has(("analyst", "EXECUTE TASK", "ACCOUNT", "")));
}

#[tokio::test]
async fn what_no_role_may_do_is_refused_before_any_write() {
    let account = Account::with_sales("CREATE MODEL MONITOR sales.mart.mm").await;
    let policies = [
        "roles: { analyst: { users: [{ role: alice, grant_option: true }] } }",
        "grants: [{ to: 'user:alice', privileges: [create table], schemas: [sales.mart] }]",
        "grants: [{ to: 'user:alice', privileges: select, tables: 'sales.*.*', future: true }]",
        "roles: { analyst: }\nowners: [{ to: analyst, model_monitors: [sales.mart.mm] }]",
    ];
    assert_snapshot!(account.refusals(&policies).await);
}

#[tokio::test]
async fn all_for_a_user_has_no_create_privilege() {
    let account = Account::with_sales("").await;
    let policy = "
        grants:
          - { to: 'user:alice', privileges: all, databases: sales }
          - { to: 'user:alice', privileges: all, schemas: 'sales.*' }
          - { to: 'user:alice', privileges: all, account: true }";
    let shown = account.converge(policy).await;
    assert!(
        shown.contains("MONITOR") && !shown.contains("CREATE"),
        "{shown}"
    );
}

const PASSED_ON: &str = "CREATE ROLE steward; CREATE ROLE team;
    GRANT ROLE analyst TO ROLE steward WITH GRANT OPTION;
    USE ROLE steward; GRANT ROLE analyst TO ROLE team";

#[tokio::test]
async fn a_role_that_was_passed_on_is_granted_again_before_the_cascade() {
    let account = Account::with_sales(PASSED_ON).await;
    let gaps = account.watch(&[("team", "USAGE", "ROLE", "analyst")]);
    let policy =
        "roles: { analyst: { external: true }, steward: , team: { member_of: [analyst] } }";
    account.try_apply(policy).await.unwrap();
    assert_eq!(
        account.writes(),
        [
            r#"GRANT ROLE "ANALYST" TO ROLE "TEAM";"#,
            r#"REVOKE ROLE "ANALYST" FROM ROLE "STEWARD" CASCADE;"#
        ]
    );
    assert_eq!(*gaps.lock().unwrap(), [""; 0]);
}

#[tokio::test]
async fn two_revokes_of_one_role_do_not_race() {
    let account = Account::with_sales(PASSED_ON).await;
    let policy = "roles: { analyst: { external: true }, steward: , team: }";
    account.try_apply(policy).await.unwrap();
    assert_eq!(
        account.writes(),
        [
            r#"REVOKE ROLE "ANALYST" FROM ROLE "TEAM";"#,
            r#"REVOKE ROLE "ANALYST" FROM ROLE "STEWARD" CASCADE;"#
        ]
    );
}

#[tokio::test]
async fn a_role_without_manage_grants_vouches_for_nothing() {
    let mut account = Account::with_sales(
        "GRANT OWNERSHIP ON USER bob TO ROLE useradmin; GRANT ROLE analyst TO USER bob",
    )
    .await;
    account.role = "useradmin";
    let forbid = "forbid: { who: public, privileges: select, tables: '*.*.*' }";
    let why = incomplete(&account.plan(forbid).await);
    assert!(why.contains("USERADMIN lacks MANAGE GRANTS"), "{why}");

    account.people = BOB_LEAVES;
    let record = account.try_apply("").await.unwrap();
    let why = record.targets()[0].incomplete().join("\n");
    assert!(why.contains("USERADMIN lacks MANAGE GRANTS"), "{why}");
    let bob = account.execute("SHOW USERS LIKE 'bob'").unwrap();
    assert_eq!(bob.column("disabled"), ["true"]);
}

#[tokio::test]
async fn why_suggests_no_rule_that_snowflake_never_takes() {
    let account = Account::with_sales(
        "CREATE DATABASE other; CREATE DATABASE ROLE other.r; CREATE SHARE partner;
        ALTER SHARE partner ADD ACCOUNTS = acme.prod",
    )
    .await;
    let review = account.review().await;
    for (principal, privilege, object, is_possible) in [
        ("analyst", "create table", "sales.mart", true),
        ("user:alice", "create table", "sales.mart", false),
        ("other.r", "select", "sales.mart.t", false),
        ("share:partner", "insert", "sales.mart.t", false),
        ("account:acme.prod", "select", "sales.mart.t", false),
        ("analyst", "usage", "snowflake", false),
        ("analyst", "reference_usage", "sales", false),
    ] {
        let answer = review.why(principal, privilege, object).unwrap();
        let mut missing = answer.iter().next().unwrap().missing.iter();
        let last = missing.find(|link| link.privilege == privilege).unwrap();
        assert_eq!(
            last.rule.is_some(),
            is_possible,
            "{principal} {privilege} {object}"
        );
    }
}

//! Offboarding and expiry, which do what they can and say what they cannot.

use regrant_core::{Consent, Removal};
use regrant_testcontainers::snowflake::{Fault, RawGrant, Trigger};

use crate::account::{Account, BOB_LEAVES, incomplete};

const ESTATE: &str = "CREATE DATABASE db; CREATE WAREHOUSE wh; CREATE ROLE analyst; CREATE USER bob; CREATE USER ann;
    GRANT ROLE sysadmin TO USER bob; GRANT USAGE ON WAREHOUSE wh TO USER bob; GRANT ROLE analyst TO USER ann;";

fn is_gone(account: &Account) -> bool {
    account
        .execute("SHOW GRANTS TO USER bob")
        .unwrap()
        .is_empty()
        && account
            .execute("SHOW USERS LIKE 'bob'")
            .unwrap()
            .column("disabled")
            == ["true"]
}

#[tokio::test]
async fn an_unrelated_statement_that_fails_does_not_hold_up_an_offboarding() {
    for failing in ["CREATE ROLE", "GRANT USAGE"] {
        let mut account = Account::new(ESTATE).await;
        account.people = BOB_LEAVES;
        account.inject(Trigger::statement_containing(failing, 1), Fault::Deny);
        account
            .try_apply("roles: { r: }\ngrants: { to: r, privileges: usage, databases: db }")
            .await
            .unwrap_err();
        assert!(is_gone(&account), "{failing}");
    }
}

#[tokio::test]
async fn only_the_removals_run_while_other_rules_do_not_fit() {
    let mut account = Account::new(ESTATE).await;
    account.people = BOB_LEAVES;
    let policy = "
        roles: { analyst: { users: [{ role: ann, expires: 2020-01-01 }] }, nowhere.r: , fresh: }
        grants: [{ to: analyst, privileges: select, tables: db.public.gone }, { to: analyst, privileges: usage, databases: db }]";
    assert!(account.refusal(policy).await.contains("there is no table"));
    account.options.only = vec![Removal::Expired, Removal::Offboarded];
    assert!(!account.try_apply(policy).await.unwrap().is_incomplete());
    assert!(is_gone(&account) && !account.has(("USER ann", "USAGE", "ROLE", "analyst")));
    assert_eq!(account.writes().len(), 4, "{:?}", account.writes());
}

#[tokio::test]
async fn a_role_without_manage_grants_does_its_part_and_cannot_vouch_for_the_rest() {
    let mut account = Account::new(&format!(
        "{ESTATE} GRANT OWNERSHIP ON USER bob TO ROLE useradmin; GRANT MONITOR ON WAREHOUSE wh TO ROLE useradmin;
        GRANT OWNERSHIP ON ROLE analyst TO ROLE useradmin COPY CURRENT GRANTS; GRANT ROLE analyst TO USER bob"
    ))
    .await;
    (account.people, account.role) = (BOB_LEAVES, "useradmin");
    let record = account.try_apply("").await.unwrap();
    let why = record.targets()[0].incomplete().join("\n");
    assert!(
        why.contains("user:BOB cannot lose usage on warehouse WH"),
        "{why}"
    );
    assert!(
        why.contains("cannot be verified: role USERADMIN lacks MANAGE GRANTS"),
        "{why}"
    );
    let mut sent = account.writes();
    sent.sort();
    assert_eq!(
        sent,
        [
            r#"ALTER USER "BOB" SET DISABLED = TRUE;"#,
            r#"REVOKE ROLE "ANALYST" FROM USER "BOB";"#
        ]
    );
}

#[tokio::test]
async fn an_expiry_beyond_the_role_s_authority_is_left_while_the_rest_is_done() {
    let mut account = Account::new(&format!(
        "{ESTATE} CREATE DATABASE ROLE db.d; GRANT MONITOR ON DATABASE db TO DATABASE ROLE db.d"
    ))
    .await;
    account.role = "securityadmin";
    let policy = "
        roles: { analyst: { users: [{ role: ann, expires: 2020-01-01 }] }, db.d: }
        grants: { to: db.d, privileges: monitor, databases: db, expires: 2020-01-01 }";
    let record = account
        .try_plan(policy)
        .await
        .unwrap()
        .apply(&Consent::default())
        .await
        .unwrap();
    let why = record.targets()[0].incomplete().join("\n");
    assert!(
        record.is_incomplete() && why.contains("DB.D cannot lose monitor on database DB"),
        "{why}"
    );
    assert_eq!(
        account.writes(),
        [r#"REVOKE ROLE "ANALYST" FROM USER "ANN";"#]
    );
}

#[tokio::test]
async fn what_no_statement_takes_from_a_leaver_is_incomplete() {
    let mut account = Account::new(ESTATE).await;
    account.people = BOB_LEAVES;
    account.converge("").await;
    assert!(!account.plan("").await.is_incomplete());
    let unfamiliar = RawGrant::new("USAGE", "HOLOGRAM", "DB.PUBLIC.N", "USER", "BOB");
    account.add_raw_grant(unfamiliar);
    let plan = account.plan("").await;
    assert!(
        plan.is_incomplete() && incomplete(&plan).contains("USAGE on HOLOGRAM DB.PUBLIC.N"),
        "{}",
        incomplete(&plan)
    );
}

#[tokio::test]
async fn a_stated_removal_that_stays_void_is_incomplete() {
    let account = Account::new(ESTATE).await;
    for policy in [
        "revoke: { from: accountadmin, member_of: sysadmin }",
        "revoke: { from: public, member_of: snowflake.core_viewer }",
        "revoke: { from: accountadmin, privileges: usage, databases: db }",
        "revoke: { from: sysadmin, privileges: create database, account: true }",
    ] {
        let plan = account.plan(policy).await;
        assert!(plan.is_empty() && plan.is_incomplete(), "{policy}");
    }
}

#[tokio::test]
async fn users_that_cannot_be_listed_may_include_a_leaver() {
    let mut account = Account::new(ESTATE).await;
    account.inject(
        Trigger::statement_containing("SHOW USERS", 1).times(usize::MAX),
        Fault::Deny,
    );
    assert!(!account.plan("").await.is_incomplete());
    account.people = BOB_LEAVES;
    assert!(incomplete(&account.plan("").await).contains("cannot be verified: SHOW USERS failed"));
}

//! A new trial account, with all that Snowflake gives PUBLIC and the first user.

use insta::assert_snapshot;
use regrant_testcontainers::snowflake::Options;

use crate::account::{Account, incomplete, show};

/// An account for each answer that Snowflake may give, with its first user logged in.
async fn trial_accounts() -> Vec<Account> {
    let mut accounts = Vec::new();
    for is_application in [false, true] {
        for has_grantor in [false, true] {
            let options = Options::default()
                .trial_account(true)
                .snowflake_as_application(is_application)
                .trial_defaults_have_grantor(has_grantor)
                .imported_rows_have_grantor(has_grantor);
            let mut account = Account::with(options, "").await;
            account.user = "admin";
            accounts.push(account);
        }
    }
    accounts
}

#[tokio::test]
async fn an_import_needs_no_edit_and_leaves_no_blind_spot() {
    for account in trial_accounts().await {
        let text = account.import().await;
        assert_snapshot!("import", text);
        assert_eq!(show(&account.plan_of(&text).await), "");
    }
}

#[tokio::test]
async fn a_first_policy_is_in_sync_with_no_blind_spot() {
    for account in trial_accounts().await {
        let policy = "
            roles: { analyst: { users: admin } }
            grants: { to: analyst, privileges: usage, warehouses: compute_wh }";
        account.converge(policy).await;
        let plan = account.plan(policy).await;
        assert!(plan.is_in_sync(), "{}", incomplete(&plan));
        assert_eq!(show(&plan), "");
    }
}

#[tokio::test]
async fn public_can_be_stripped_of_all_that_snowflake_lets_go() {
    for account in trial_accounts().await {
        let text = account.import().await;
        let stripped = account.converge("roles: { public: }").await;
        assert_snapshot!("stripped", stripped);
        let held = account.execute("SHOW GRANTS TO ROLE public").unwrap();
        assert_eq!(held.column("name").len(), 9);
        account.restore(&text).await;
    }
}

#[tokio::test]
async fn the_role_for_tutorials_is_unlisted_once_it_has_more() {
    let account = &trial_accounts().await[0];
    let sql = "CREATE DATABASE hr; GRANT USAGE ON DATABASE hr TO ROLE snowflake_learning_role";
    account.execute(sql).unwrap();
    let why = incomplete(&account.plan("").await);
    assert!(
        why.contains("SNOWFLAKE_LEARNING_ROLE on database HR"),
        "{why}"
    );
}

//! IMPORTED PRIVILEGES on the database SNOWFLAKE, which reads back as many other things.

use regrant_testcontainers::snowflake::Options;

use crate::account::{Account, SALES, show};

const GRANT: &str = "GRANT IMPORTED PRIVILEGES ON DATABASE snowflake TO ROLE analyst";
const WANTED: &str = "
    roles: { analyst: }
    grants: [{ to: analyst, privileges: [imported privileges], databases: [snowflake] }]";
const REVOKE: &str = r#"REVOKE IMPORTED PRIVILEGES ON DATABASE "SNOWFLAKE" FROM ROLE "ANALYST";"#;

/// An account for each answer that Snowflake may give.
async fn accounts(sql: &str) -> Vec<Account> {
    let mut accounts = Vec::new();
    for is_application in [false, true] {
        for has_grantor in [false, true] {
            let options = Options::default()
                .snowflake_as_application(is_application)
                .imported_rows_have_grantor(has_grantor);
            accounts.push(Account::with(options, &format!("{SALES}{sql}")).await);
        }
    }
    accounts
}

fn holds_nothing(account: &Account) -> bool {
    let rows = account.execute("SHOW GRANTS TO ROLE analyst").unwrap();
    rows.is_empty()
}

#[tokio::test]
async fn it_is_revoked_although_it_has_no_grantor() {
    for policy in [
        "roles: { analyst: }",
        "roles: { analyst: { external: true } }
revoke: [{ from: analyst, privileges: [imported privileges], databases: [snowflake] }]",
    ] {
        for account in accounts(GRANT).await {
            assert_eq!(account.converge(policy).await, REVOKE);
            assert!(holds_nothing(&account));
        }
    }
}

#[tokio::test]
async fn it_takes_one_grant() {
    for account in accounts("").await {
        assert_eq!(
            account.converge(WANTED).await,
            r#"GRANT IMPORTED PRIVILEGES ON DATABASE "SNOWFLAKE" TO ROLE "ANALYST";"#
        );
    }
}

#[tokio::test]
async fn the_rows_that_come_with_it_are_no_drift() {
    for account in accounts(GRANT).await {
        let plan = account.plan(WANTED).await;
        assert!(plan.is_in_sync());
        assert_eq!(show(&plan), "");
        assert!(account.import().await.contains("imported privileges"));
    }
}

#[tokio::test]
async fn a_role_that_came_with_it_can_be_kept_without_it() {
    for account in accounts(GRANT).await {
        let policy = "roles: { analyst: { member_of: snowflake.cortex_user } }";
        assert_eq!(
            account.converge(policy).await,
            format!(
                "GRANT DATABASE ROLE \"SNOWFLAKE\".\"CORTEX_USER\" TO ROLE \"ANALYST\";\n{REVOKE}"
            )
        );
    }
}

#[tokio::test]
async fn a_membership_that_it_hid_is_named_and_then_revoked() {
    let sql = format!("{GRANT}; GRANT DATABASE ROLE snowflake.cortex_user TO ROLE analyst");
    for account in accounts(&sql).await {
        let record = account.try_apply("roles: { analyst: }").await.unwrap();
        let why = record.targets()[0].incomplete().join("\n");
        assert!(
            why.contains("ANALYST turns out to hold SNOWFLAKE.CORTEX_USER too"),
            "{why}"
        );
        account.converge("roles: { analyst: }").await;
        assert!(holds_nothing(&account));
    }
}

#[tokio::test]
async fn a_revoke_of_a_role_that_comes_with_it_names_the_cause() {
    let policy = "
        roles: { analyst: { external: true } }
        revoke: { from: analyst, member_of: snowflake.cortex_user }";
    for account in accounts(GRANT).await {
        let plan = account.plan(policy).await;
        let shown = show(&plan);
        assert!(
            plan.is_incomplete() && shown.contains("through `imported privileges`"),
            "{shown}"
        );
    }
}

//! `logins`: a user for each person, who is disabled when they drop out.

use regrant_core::Consent;
use regrant_testcontainers::snowflake::{Fault, Trigger};

use crate::account::{Account, incomplete};

fn staff(who: &str) -> String {
    format!(
        "logins: {{ who: [{who}], type: person, default_role: analyst, member_of: analyst }}
roles: {{ analyst: {{ users: [] }} }}"
    )
}

impl Account {
    fn enabled_users(&self) -> Vec<String> {
        let users = self.execute("SHOW USERS").unwrap();
        let mut enabled = Vec::new();
        for (name, disabled) in users
            .column("name")
            .into_iter()
            .zip(users.column("disabled"))
        {
            if disabled == "false" && !name.eq_ignore_ascii_case(self.user) && name != "ADMIN" {
                enabled.push(name.to_string());
            }
        }
        enabled
    }
}

#[tokio::test]
async fn someone_who_drops_out_is_disabled_and_can_come_back() {
    let account = Account::with_sales("").await;
    let both = staff("bob, ann.lee@example.com");
    account.converge(&both).await;
    let plan = account.plan(&both).await;
    assert!(plan.is_in_sync(), "{}", incomplete(&plan));
    assert_eq!(
        account.enabled_users(),
        ["ALICE", "ANN.LEE@EXAMPLE.COM", "BOB"]
    );
    assert!(account.has(("USER bob", "USAGE", "ROLE", "analyst")));

    let one = staff("ann.lee@example.com");
    account.converge(&one).await;
    assert!(account.plan(&one).await.is_in_sync());
    assert_eq!(account.enabled_users(), ["ALICE", "ANN.LEE@EXAMPLE.COM"]);
    assert!(!account.has(("USER bob", "USAGE", "ROLE", "analyst")));
    assert!(!account.has(("USER bob", "USAGE", "ROLE", "regrant_logins")));

    account.converge(&both).await;
    assert!(account.enabled_users().contains(&"BOB".to_owned()));
}

#[tokio::test]
async fn a_dropout_whose_login_could_not_be_ended_is_found_again() {
    for fault in [Fault::Deny, Fault::SucceedWithoutEffect] {
        let account = Account::with_sales("").await;
        account.converge(&staff("alice, bob")).await;
        let disabling = Trigger::statement_containing("ALTER USER", 1).times(100);
        account.inject(disabling, fault);
        account.try_apply(&staff("alice")).await.unwrap_err();
        assert!(account.enabled_users().contains(&"BOB".to_owned()));

        account.clear_faults();
        account.converge(&staff("alice")).await;
        assert_eq!(account.enabled_users(), ["ALICE"]);
    }
}

#[tokio::test]
async fn a_dropout_who_could_not_join_the_former_logins_stays_among_the_current() {
    for fault in [Fault::Deny, Fault::SucceedWithoutEffect] {
        let account = Account::with_sales("").await;
        account.converge(&staff("alice, bob")).await;
        let joining = Trigger::statement_containing("GRANT ROLE", 1).times(100);
        account.inject(joining, fault);
        account.try_apply(&staff("alice")).await.unwrap_err();
        assert_eq!(account.enabled_users(), ["ALICE"]);
        assert!(account.has(("USER bob", "USAGE", "ROLE", "regrant_logins")));
    }
}

#[tokio::test]
async fn a_dropout_leaves_a_role_of_member_of_that_lists_no_users() {
    let account = Account::with_sales("").await;
    let staff = |who| staff(who).replace("{ users: [] }", "{}");
    account.converge(&staff("alice, bob")).await;
    account.converge(&staff("alice")).await;
    assert!(!account.has(("USER bob", "USAGE", "ROLE", "analyst")));
}

#[tokio::test]
async fn a_declared_user_keeps_its_own_properties_and_its_login_only_if_that_is_stated() {
    let account = Account::with_sales("").await;
    let users = "users: { alice: { comment: Lead }, bob: { disabled: false } }";
    account
        .converge(&format!(
            "logins: {{ who: [alice, bob], comment: Staff }}\n{users}"
        ))
        .await;
    let comments = account.execute("SHOW USERS LIKE 'alice'").unwrap();
    assert_eq!(comments.column("comment"), ["Lead"]);
    account.converge(&format!("logins: []\n{users}")).await;
    assert_eq!(account.enabled_users(), ["BOB"]);
}

#[tokio::test]
async fn disabling_most_users_at_once_is_a_hazard() {
    let account = Account::new("").await;
    let names = Vec::from_iter((0..30).map(|number| format!("u{number}")));
    account
        .converge(&format!("logins: [{}]", names.join(", ")))
        .await;
    let refusal = account
        .plan("logins: [u0]")
        .await
        .check(&Consent::default());
    assert!(
        refusal
            .unwrap_err()
            .to_string()
            .contains("29 of the 30 logins")
    );
}

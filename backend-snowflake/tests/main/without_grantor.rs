//! The roles of an account's first user, which have no grantor and may or may not be revocable.

use regrant_core::Record;
use regrant_testcontainers::snowflake::{Fault, Options, Trigger};

use crate::account::{Access, Account, BOB_LEAVES, SALES};

const BOB_IS_ADMIN: Access = ("USER bob", "USAGE", "ROLE", "accountadmin");

/// A way to say that Bob must not be an administrator.
struct Demand {
    people: &'static str,
    keys: &'static str,
}

const DEMANDS: [Demand; 3] = [
    Demand {
        people: "",
        keys: "roles: { accountadmin: { external: true, users: [alice] } }",
    },
    Demand {
        people: "",
        keys: "revoke: { from: 'user:bob', member_of: accountadmin }",
    },
    Demand {
        people: BOB_LEAVES,
        keys: "",
    },
];

async fn account(is_revocable: bool, demand: &Demand) -> Account {
    let options = Options::default().revoke_roles_without_grantor(is_revocable);
    let sql = format!(
        "{SALES} GRANT ROLE accountadmin TO USER alice;
        GRANT OWNERSHIP ON USER bob TO ROLE useradmin"
    );
    let mut account = Account::with(options, &sql).await;
    account
        .grant_role_without_grantor("accountadmin", "bob")
        .unwrap();
    (account.role, account.people) = ("securityadmin", demand.people);
    account
}

fn assert_names_bob_and_the_role(record: &Record) {
    let why = record.targets()[0].incomplete().join("\n");
    assert!(
        record.is_incomplete() && why.contains("user:BOB keeps ACCOUNTADMIN"),
        "{why}"
    );
}

#[tokio::test]
async fn the_role_is_revoked_and_read_back() {
    for demand in &DEMANDS {
        let account = account(true, demand).await;
        assert!(account.has(BOB_IS_ADMIN));
        let record = account.try_apply(demand.keys).await.unwrap();
        assert!(!record.is_incomplete() && !account.has(BOB_IS_ADMIN));
    }
}

#[tokio::test]
async fn a_revoke_without_effect_is_incomplete() {
    for demand in &DEMANDS {
        let account = account(false, demand).await;
        assert_names_bob_and_the_role(&account.try_apply(demand.keys).await.unwrap());
        assert!(!account.plan(demand.keys).await.is_in_sync());
    }
}

#[tokio::test]
async fn a_refused_revoke_is_incomplete_and_holds_nothing_up() {
    let account = account(true, &DEMANDS[2]).await;
    let revoke = Trigger::statement_containing("REVOKE ROLE \"ACCOUNTADMIN\" FROM USER \"BOB\"", 1);
    account.inject(revoke.times(usize::MAX), Fault::Deny);
    let policy = "roles: { analyst: { users: alice } }";
    assert_names_bob_and_the_role(&account.try_apply(policy).await.unwrap());
    assert!(account.has(("USER alice", "USAGE", "ROLE", "analyst")));
}

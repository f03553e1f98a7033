//! A plan from a snapshot is the live plan, although the snapshot was taken with another policy.

use fastrand::Rng;
use regrant_core::{Environment, Options, Snapshots};
use regrant_testcontainers::conformance::compare_plans;
use regrant_testcontainers::snowflake::{self as simulator, Fault, Trigger};

use crate::account::{Account, OPT_IN};
use crate::random::{ESTATE, ROLES, THINGS, seeds, tangle};
use crate::users::public_key;

/// A second database, which a policy may leave out of its scope, and a user.
const BESIDES: &str = "
    CREATE DATABASE other; CREATE SCHEMA other.s; CREATE TABLE other.s.t (a INT);
    CREATE DATABASE ROLE other.r; GRANT SELECT ON TABLE other.s.t TO ROLE b;
    CREATE WAREHOUSE wh; CREATE USER ann; GRANT ROLE a TO USER ann;
    CREATE USER deploy; GRANT ROLE accountadmin TO USER deploy;";

const OTHER_POLICY: &str = "scope: { databases: other }";

fn any_policy(random: &mut Rng) -> String {
    let scopes = ["{}", "{ databases: db }", "{ databases: db, roles: '*.*' }"];
    let mut policy = format!("scope: {}\n", scopes[random.usize(..scopes.len())]);
    let users = ["ann", "[]"][random.usize(..2)];
    policy += &format!("roles: {{ a: , b: {{ users: {users} }}, c: , db.d: }}\n");
    if random.bool() {
        let owner = ROLES[random.usize(..4)];
        policy += &format!("owners: [{{ to: {owner}, tables: db.s.t }}]\n");
    }
    if random.u8(..3) == 0 {
        policy += "forbid: [{ who: b, privileges: select, tables: '*.*.*' }]\n";
    }
    policy += "grants:\n  - { to: public, privileges: usage, databases: db }\n";
    if random.bool() {
        policy += "  - { to: c, privileges: usage, warehouses: '*' }\n";
    }
    for role in ROLES {
        for (privilege, _, key, name) in THINGS {
            let name = match random.u8(..8) {
                0 | 1 => name,
                2 if key != "schemas" => "db.s.*",
                _ => continue,
            };
            policy += &format!("  - {{ to: {role}, privileges: {privilege}, {key}: '{name}' }}\n");
        }
    }
    policy
}

async fn snapshot(account: &Account) -> Snapshots {
    let policy = account.policy(OTHER_POLICY).unwrap();
    Snapshots::parse(&account.snapshot_json(&policy).await).unwrap()
}

#[tokio::test]
async fn a_plan_from_a_snapshot_is_the_live_plan() {
    for seed in seeds().step_by(2) {
        let mut random = Rng::with_seed(seed);
        let options = simulator::Options::default().legacy_names(random.bool());
        let mut account = Account::with(options, &format!("{ESTATE} {BESIDES}")).await;
        tangle(&account, &mut random);
        let snapshots = snapshot(&account).await;
        for _ in 0..3 {
            let text = any_policy(&mut random);
            account.people = ["", "", "people: { ann: { offboarded: true } }"][random.usize(..3)];
            let policy = account.policy(&text).unwrap();
            let mut offline = Options::new(Environment::default());
            let logins = [None, None, Some("user:deploy"), Some("a")];
            offline.for_logins = Vec::from_iter(logins[random.usize(..4)].map(String::from));
            account.options.for_logins = offline.for_logins.clone();

            let live = policy.plan(&account.options).await;
            assert!(live.is_ok(), "seed {seed}\n{text}\n{live:?}");
            if let Err(fault) = compare_plans(&live, &policy.plan_from(&snapshots, &offline)) {
                panic!("seed {seed}\n{text}\n{fault}");
            }
        }
    }
}

#[tokio::test]
async fn a_listing_that_failed_concerns_only_a_policy_that_needs_it() {
    let account = Account::new(&format!("{ESTATE} {BESIDES}")).await;
    for listing in ["SHOW WAREHOUSES", "SHOW DATABASE ROLES IN DATABASE \"DB\""] {
        account.inject(Trigger::statement_containing(listing, 1), Fault::Deny);
    }
    let snapshots = snapshot(&account).await;
    let plan = |keys: &str| {
        let policy = account.policy(&format!("{OTHER_POLICY}\n{keys}")).unwrap();
        policy.plan_from(&snapshots, &account.options)
    };
    let blind_spots = |keys| plan(keys).unwrap().targets()[0].blind_spots().join("\n");

    assert!(!blind_spots("").contains("failed"));
    let on_warehouses = "grants: { to: public, privileges: usage, warehouses: '*' }";
    assert!(blind_spots(on_warehouses).contains("SHOW WAREHOUSES failed"));
    let error = plan("roles: { db.d: }").unwrap_err().to_string();
    assert!(
        error.contains("when the snapshot was taken, SHOW DATABASE ROLES"),
        "{error}"
    );
}

#[tokio::test]
async fn a_snapshot_has_every_sort_of_grant() {
    let key = public_key();
    let account = Account::new(&format!(
        "{OPT_IN}{ESTATE} {BESIDES}
        GRANT INHERITED SELECT ON ALL TABLES IN DATABASE db TO ROLE a;
        GRANT OWNERSHIP ON FUTURE VIEWS IN SCHEMA db.s TO ROLE b;
        GRANT APPLICATION ROLE snowflake.events_viewer TO ROLE c;
        CREATE SHARE partner; GRANT USAGE ON DATABASE db TO SHARE partner;
        ALTER SHARE partner ADD ACCOUNTS = acme.prod; ALTER USER ann SET RSA_PUBLIC_KEY = '{key}'"
    ))
    .await;
    let snapshots = snapshot(&account).await;
    for text in [
        "roles: { a: , b: , c: }\nshares: { partner: }".to_owned(),
        format!("users: {{ ann: {{ rsa_public_key: none, rsa_public_key_2: '{key}' }}, new: }}"),
        "roles: { a: { member_of: 'app:snowflake.events_viewer' } }
shares: { partner: , new: }
grants:
  - { to: a, privileges: select, views: '*.*.*', inherited: true }
  - { to: 'share:partner', profile: read, schemas: db.s }
owners: { to: a, views: 'db.s.*', future: true }
forbid: { who: a, privileges: select, tables: 'db.s.*' }"
            .to_owned(),
    ] {
        let policy = account.policy(&text).unwrap();
        let live = policy.plan(&account.options).await;
        assert!(live.as_ref().is_ok_and(|plan| !plan.is_empty()), "{live:?}");
        let offline = Options::new(Environment::default());
        if let Err(fault) = compare_plans(&live, &policy.plan_from(&snapshots, &offline)) {
            panic!("{text}\n{fault}");
        }
    }
}

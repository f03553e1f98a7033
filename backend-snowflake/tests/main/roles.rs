use insta::assert_snapshot;
use regrant_core::Status;
use regrant_testcontainers::snowflake::{Options, RawGrant};

use crate::account::Account;

#[tokio::test]
async fn memberships_of_roles_database_roles_and_users() {
    for legacy in [false, true] {
        let mut account = Account::with(
            Options::default().legacy_names(legacy),
            "CREATE DATABASE db; CREATE USER alice_smith; CREATE USER bob; CREATE USER eve; CREATE ROLE analyst; CREATE ROLE stray;
            GRANT ROLE analyst TO USER eve; GRANT ROLE stray TO ROLE analyst; GRANT ROLE analyst TO ROLE sysadmin WITH GRANT OPTION",
        )
        .await;
        account.people = "groups: { analysts: [alice, bob] }\npeople: { alice: { accounts: { dw: alice_smith } } }";
        let policy = "
            roles:
              analyst: { users: group:analysts, member_of: db.reader, members: sysadmin, comment: reads }
              lead: { member_of: [{ role: analyst, grant_option: true }] }
              db.reader: { member_of: db.base, users: bob }
              db.base:
              tenant_{schema}: { for_schemas: 'db.*' }";
        assert_snapshot!("memberships", account.converge(policy).await);
        assert!(account.has(("USER alice_smith", "USAGE", "DATABASE ROLE", "db.base")));
        assert!(!account.has(("USER eve", "USAGE", "ROLE", "analyst")));
    }
}

#[tokio::test]
async fn turning_a_membership_round_is_a_gap() {
    let account = Account::new("CREATE ROLE a; CREATE ROLE b; GRANT ROLE a TO ROLE b").await;
    assert_snapshot!(account.converge("roles: { a: { member_of: b }, b: }").await);
}

#[tokio::test]
async fn an_absent_role_hands_over_what_it_owns_and_what_it_granted_stays() {
    let account = Account::new(
        "CREATE DATABASE db; CREATE WAREHOUSE w; CREATE ROLE old; CREATE ROLE heir; CREATE ROLE other; CREATE DATABASE ROLE db.gone;
        GRANT OWNERSHIP ON SCHEMA db.public TO ROLE old; GRANT USAGE ON WAREHOUSE w TO ROLE old WITH GRANT OPTION;
        GRANT SELECT ON FUTURE TABLES IN DATABASE db TO ROLE old; GRANT ROLE old TO ROLE sysadmin;
        USE ROLE old; GRANT USAGE ON WAREHOUSE w TO ROLE other",
    )
    .await;
    let error = account.refusal("roles: { old: { absent: true } }").await;
    assert!(error.contains("reassign_to"), "{error}");
    let gaps = account.watch(&[("other", "USAGE", "WAREHOUSE", "w")]);
    let policy = "
        roles: { old: { absent: true, reassign_to: heir }, db.gone: { absent: true }, never: { absent: true }, other: }
        grants: [{ to: other, privileges: usage, warehouses: w }]";
    assert_snapshot!(account.converge(policy).await);
    assert_eq!(*gaps.lock().unwrap(), [""; 0]);
    assert!(account.has(("heir", "OWNERSHIP", "SCHEMA", "db.public")));
}

const LEAVER: &str = "CREATE DATABASE db; CREATE DATABASE far; CREATE DATABASE ROLE far.reader; CREATE ROLE theirs; CREATE USER mallory;
    GRANT ROLE theirs TO USER mallory; GRANT ROLE sysadmin TO USER mallory; GRANT DATABASE ROLE far.reader TO USER mallory;
    GRANT USAGE ON SCHEMA far.public TO USER mallory;";
const LEFT: &str = "groups: { team: [mallory] }\npeople: { mallory: { offboarded: true }, nobody: { offboarded: true } }";

#[tokio::test]
async fn offboarding_takes_roles_and_direct_grants_everywhere_and_then_the_login() {
    let mut account = Account::new(LEAVER).await;
    account.people = LEFT;
    account.add_raw_grant(RawGrant::new(
        "OWNERSHIP",
        "DATABASE",
        "USER$MALLORY",
        "USER",
        "MALLORY",
    ));
    let policy = "
        scope: { databases: db }
        roles: { mine: { users: group:team } }
        grants: [{ to: 'user:mallory', privileges: usage, databases: db }]";
    assert_snapshot!(account.converge(policy).await);
    assert_eq!(
        account
            .execute("SHOW GRANTS TO USER mallory")
            .unwrap()
            .column("privilege"),
        ["OWNERSHIP"]
    );
    assert_eq!(
        account.execute("SHOW USERS").unwrap().column("disabled"),
        ["true"]
    );
}

#[tokio::test]
async fn a_leaver_whose_account_is_spelt_otherwise_is_not_passed_over_in_silence() {
    let mut account = Account::new(r#"CREATE USER "bob""#).await;
    account.people = "people: { bob: { offboarded: true } }";
    let shown = account.refusal("").await;
    assert!(shown.contains(r#"but user:"bob" can log in"#), "{shown}");
    account.people = r#"people: { bob: { offboarded: true, accounts: { dw: '"bob"' } } }"#;
    assert_eq!(
        account.converge("").await,
        r#"ALTER USER "bob" SET DISABLED = TRUE;"#
    );
}

#[tokio::test]
async fn a_leaver_who_cannot_be_disabled_still_loses_every_role() {
    let mut account = Account::new(LEAVER).await;
    (account.people, account.role) = (LEFT, "securityadmin");
    let record = account.try_apply("").await.unwrap();
    let statuses: Vec<_> = record.targets()[0]
        .changes()
        .map(|(_, status)| status)
        .collect();
    assert_eq!(statuses, [Status::Proved; 4]);
    let why = record.targets()[0].incomplete().join("\n");
    assert!(
        record.is_incomplete()
            && why.contains("does not own user:MALLORY, and so cannot disable it"),
        "{why}"
    );
    assert!(
        account
            .execute("SHOW GRANTS TO USER mallory")
            .unwrap()
            .is_empty()
    );
}

#[tokio::test]
async fn who_agrees_with_the_simulator_through_roles_public_owners_and_shares() {
    let account = Account::new(
        "CREATE DATABASE weather FROM SHARE p.s; CREATE DATABASE db; CREATE TABLE db.public.t (a INT);
        CREATE ROLE low; CREATE ROLE high; CREATE DATABASE ROLE db.reader; CREATE USER ann; CREATE USER bob; CREATE USER cy;
        GRANT IMPORTED PRIVILEGES ON DATABASE weather TO ROLE low; GRANT ROLE low TO ROLE high; GRANT ROLE high TO USER ann;
        GRANT USAGE ON SCHEMA db.public TO ROLE public; GRANT SELECT ON TABLE db.public.t TO DATABASE ROLE db.reader;
        GRANT DATABASE ROLE db.reader TO ROLE low; GRANT ROLE accountadmin TO USER bob",
    )
    .await;
    let review = account.review().await;
    for object in ["weather.shared.orders", "db.public.t"] {
        let answer = review.who(object).unwrap();
        for user in ["ANN", "BOB", "CY"] {
            let mut theirs = answer
                .iter()
                .filter(|access| access.principal == format!("user:{user}"));
            let can_read =
                theirs.any(|access| access.privilege == "select" && access.blocked_by.is_none());
            assert_eq!(
                can_read,
                account.has_privilege(&format!("USER {user}"), "SELECT", "TABLE", object),
                "{user} on {object}"
            );
        }
    }
}

#[tokio::test]
async fn a_wildcard_in_scope_finds_names_that_need_quotes() {
    let roles = [
        r#""DBA-OPS""#,
        r#""APP_A-1""#,
        r#""Team x""#,
        r#"db."APP_B-1""#,
    ];
    let grants = roles.map(|role| {
        let role = format!(
            "{} {role}",
            if role.starts_with("db.") {
                "DATABASE ROLE"
            } else {
                "ROLE"
            }
        );
        format!("CREATE {role}; GRANT MONITOR ON DATABASE db TO {role};")
    });
    let account = Account::new(&format!("CREATE DATABASE db; {}", grants.concat())).await;
    for (scope, stripped) in [
        (
            r#"roles: "*", except_roles: [dba-*, '"Team *"', db.*-1]"#,
            vec![r#""APP_A-1""#],
        ),
        (
            r#"roles: [app_*, db.app_*]"#,
            vec![r#""APP_A-1""#, r#""DB"."APP_B-1""#],
        ),
    ] {
        let plan = account.plan(&format!("scope: {{ {scope} }}")).await;
        let mut losers: Vec<_> = plan.targets()[0]
            .statements()
            .map(|sql| sql.rsplit_once("ROLE ").unwrap().1)
            .collect();
        losers.sort();
        assert_eq!(
            losers,
            Vec::from_iter(stripped.iter().map(|name| format!("{name};"))),
            "{scope}"
        );
    }
}

#[tokio::test]
async fn users_in_scope_hold_only_what_the_policy_gives() {
    let users = crate::account::repeat(30, |n| format!("CREATE USER u{n}"));
    let account = Account::new(&format!(
        r#"{users} CREATE WAREHOUSE wh; CREATE ROLE r; CREATE USER "ANN@CORP.COM"; CREATE USER svc;
        CREATE USER ci; GRANT ROLE accountadmin TO USER ci; GRANT USAGE ON WAREHOUSE wh TO USER ci;
        GRANT USAGE, OPERATE ON WAREHOUSE wh TO USER u1; GRANT USAGE ON WAREHOUSE wh TO USER u2;
        GRANT USAGE ON WAREHOUSE wh TO USER u29; GRANT USAGE ON WAREHOUSE wh TO USER svc;
        GRANT ROLE r TO USER u3; GRANT ROLE sysadmin TO USER "ANN@CORP.COM""#
    ))
    .await;
    let policy = "
        scope: { users: [u*, '*@corp.com', ci], except_roles: ['user:u2'] }
        roles: { r: { users: u3 } }
        grants: { to: 'user:u1', privileges: usage, warehouses: wh }";
    account.converge(policy).await;
    let mut sent = account.writes();
    sent.sort();
    let expected = [
        r#"REVOKE OPERATE ON WAREHOUSE "WH" FROM USER "U1";"#,
        r#"REVOKE ROLE "SYSADMIN" FROM USER "ANN@CORP.COM";"#,
        r#"REVOKE USAGE ON WAREHOUSE "WH" FROM USER "U29";"#,
    ];
    assert_eq!(sent, expected);
}

//! The hazards `superuser` and `widens`.

use regrant_core::{Consent, ErrorKind, Plan, SavedPlan};

use crate::account::{Account, show};

const ESTATE: &str =
    "CREATE ROLE analyst; CREATE ROLE ops; CREATE ROLE granter; CREATE USER ann; CREATE USER root;
    GRANT ROLE securityadmin TO ROLE ops; GRANT MANAGE GRANTS ON ACCOUNT TO ROLE granter;
    GRANT ROLE analyst TO USER ann; GRANT ROLE accountadmin TO USER root;";

/// What the hazards called `name` are about.
fn about(plan: &Plan, name: &str) -> Vec<String> {
    let hazards = plan.targets()[0]
        .hazards()
        .iter()
        .filter(|hazard| hazard.name == name);
    hazards.map(|hazard| hazard.about.join(", ")).collect()
}

#[tokio::test]
async fn every_way_to_all_data_needs_consent() {
    let account = Account::new(ESTATE).await;
    for (policy, expected) in [
        (
            "roles: { analyst: { member_of: accountadmin } }",
            "ACCOUNTADMIN, ANALYST, user:ANN",
        ),
        (
            "roles: { analyst: { member_of: ops } }",
            "ANALYST, SECURITYADMIN, user:ANN",
        ),
        (
            "roles: { granter: { external: true, users: ann } }",
            "MANAGE GRANTS, user:ANN",
        ),
        (
            "roles: { ops: { member_of: [securityadmin, accountadmin] } }",
            "ACCOUNTADMIN, OPS",
        ),
        (
            "roles: { fresh: }\ngrants: { to: fresh, privileges: all, account: true }",
            "FRESH, MANAGE GRANTS",
        ),
        (
            "grants: { to: public, privileges: manage grants, account: true }",
            "MANAGE GRANTS, PUBLIC",
        ),
        (
            "roles: { analyst: }\nowners: { to: analyst, roles: ops }",
            "ANALYST, SECURITYADMIN, user:ANN",
        ),
        (
            "roles: { analyst: }\ngrants: { to: analyst, privileges: all, users: root }",
            "ACCOUNTADMIN, ANALYST, user:ANN",
        ),
        (
            "roles: { analyst: }\nowners: { to: analyst, users: root }",
            "ACCOUNTADMIN, ANALYST, user:ANN",
        ),
    ] {
        let plan = account.plan(policy).await;
        assert_eq!(
            about(&plan, "superuser"),
            [expected],
            "{policy}\n{}",
            show(&plan)
        );
        let error = plan
            .apply(&Consent::default().allow("ownership"))
            .await
            .unwrap_err();
        assert!(
            error
                .to_string()
                .contains("`Consent::allow(\"superuser\")`"),
            "{error}"
        );
    }
    assert_eq!(account.writes(), [""; 0]);
}

#[tokio::test]
async fn a_power_that_is_held_already_or_is_no_way_to_all_data_needs_none() {
    let account = Account::new(ESTATE).await;
    for policy in [
        "roles: { analyst: { member_of: sysadmin, members: accountadmin } }",
        "roles: { granter: { external: true, users: root } }",
    ] {
        let plan = account.plan(policy).await;
        assert!(!plan.is_empty());
        plan.apply(&Consent::default()).await.unwrap();
    }
}

#[tokio::test]
async fn consent_does_not_reach_a_member_who_came_after_the_plan() {
    let account = Account::new(&format!("{ESTATE} CREATE USER eve")).await;
    let plan = account
        .plan("roles: { analyst: { member_of: accountadmin } }")
        .await;
    account.execute("GRANT ROLE analyst TO USER eve").unwrap();
    let error = plan
        .apply(&Consent::default().allow("superuser"))
        .await
        .unwrap_err();
    assert!(error.to_string().contains("user:EVE"), "{error}");
    assert_eq!(account.writes(), [""; 0]);
}

#[tokio::test]
async fn a_view_or_a_routine_widens_only_under_a_stronger_owner() {
    let account = Account::new(
        "CREATE DATABASE db; CREATE TABLE db.public.pay (a INT); CREATE VIEW db.public.v AS SELECT 1;
        CREATE VIEW db.public.admins AS SELECT 1; CREATE PROCEDURE db.public.p() RETURNS INT AS 'x';
        CREATE TABLE db.public.t (a INT); CREATE ROLE weak; CREATE ROLE peer; CREATE ROLE reader; CREATE ROLE writer;
        GRANT SELECT ON TABLE db.public.pay TO ROLE reader; GRANT INSERT ON TABLE db.public.pay TO ROLE writer;
        GRANT OWNERSHIP ON VIEW db.public.v TO ROLE weak; GRANT OWNERSHIP ON TABLE db.public.t TO ROLE weak;
        GRANT OWNERSHIP ON PROCEDURE db.public.p() TO ROLE weak",
    )
    .await;
    let roles = "roles: { peer: { external: true }, reader: { external: true }, writer: { external: true } }";
    for (rule, expected) in [
        ("to: reader, views: db.public.v", Some("view DB.PUBLIC.V")),
        (
            "to: securityadmin, views: db.public.v",
            Some("view DB.PUBLIC.V"),
        ),
        (
            "to: writer, procedures: db.public.p",
            Some("procedure DB.PUBLIC.P()"),
        ),
        ("to: writer, views: db.public.v", None),
        ("to: peer, views: db.public.v", None),
        ("to: peer, procedures: db.public.p", None),
        ("to: reader, views: db.public.admins", None),
        ("to: reader, tables: db.public.t", None),
    ] {
        let plan = account
            .plan(&format!("{roles}\nowners: {{ {rule} }}"))
            .await;
        assert_eq!(
            about(&plan, "widens"),
            Vec::from_iter(expected),
            "{rule}\n{}",
            show(&plan)
        );
    }
    let dropping = account
        .plan("roles: { weak: { absent: true, reassign_to: accountadmin } }")
        .await;
    assert_eq!(
        about(&dropping, "widens"),
        ["view DB.PUBLIC.V", "procedure DB.PUBLIC.P()"]
    );
}

#[tokio::test]
async fn a_hazard_that_was_saved_without_its_names_holds_until_it_grows() {
    let account = Account::new(
        "CREATE DATABASE db; CREATE ROLE a; CREATE ROLE b; CREATE ROLE c;
        GRANT SELECT ON FUTURE TABLES IN DATABASE db TO ROLE b",
    )
    .await;
    let policy =
        "roles: { a: }\ngrants: { to: a, privileges: select, tables: 'db.public.*', future: true }";
    let mut json = serde_json::to_value(account.plan(policy).await).unwrap();
    json["targets"][0]["hazards"][0]
        .as_object_mut()
        .unwrap()
        .remove("about")
        .unwrap();
    let saved = SavedPlan::parse(&json.to_string()).unwrap();
    saved.check(&account.plan(policy).await).unwrap();
    account
        .execute("GRANT SELECT ON FUTURE TABLES IN DATABASE db TO ROLE c")
        .unwrap();
    assert_eq!(
        saved.check(&account.plan(policy).await).unwrap_err().kind(),
        ErrorKind::Refused
    );
}

//! The roles of applications, and caller grants.

use insta::assert_snapshot;
use regrant_testcontainers::snowflake::{Fault, Trigger};

use crate::account::{Access, Account, BOB_LEAVES, OPT_IN, incomplete, repeat, show};

const APP: &str = "CREATE APPLICATION app; CREATE APPLICATION ROLE app.viewer;";
const VIEWS: Access = ("analyst", "USAGE", "APPLICATION ROLE", "app.viewer");

#[tokio::test]
async fn one_is_granted_and_revoked() {
    let account = Account::with_sales(APP).await;
    let given = "
        roles:
          analyst: { member_of: ['app:snowflake.events_viewer', 'app:app.viewer'] }
          app:app.viewer: { external: true, users: [alice] }";
    let taken = "roles: { analyst: , 'app:app.viewer': { external: true, users: [] } }";
    let given = account.converge(given).await;
    assert!(account.has(VIEWS));
    assert_snapshot!([given, account.converge(taken).await].join("\n\n"));
    assert!(!account.has(VIEWS));
}

#[tokio::test]
async fn a_leaver_loses_one() {
    let sql = format!("{APP} GRANT APPLICATION ROLE app.viewer TO USER bob");
    let mut account = Account::with_sales(&sql).await;
    account.people = BOB_LEAVES;
    account.converge("").await;
    let held = account.execute("SHOW GRANTS TO USER bob").unwrap();
    assert!(held.is_empty());
}

#[tokio::test]
async fn who_names_its_members() {
    let sql = format!("{APP} GRANT APPLICATION ROLE app.viewer TO ROLE analyst");
    let account = Account::with_sales(&sql).await;
    let ways = account
        .ways("ANALYST", "member", "role:app:app.viewer")
        .await;
    assert_eq!(ways.len(), 1);
}

#[tokio::test]
async fn forbid_and_access_follow_one_to_its_data() {
    let account = Account::with_sales(&format!(
        "{APP} CREATE SCHEMA app.data; CREATE VIEW app.data.v AS SELECT 1;
        GRANT USAGE ON SCHEMA app.data TO APPLICATION ROLE app.viewer;
        GRANT SELECT ON VIEW app.data.v TO APPLICATION ROLE app.viewer;
        GRANT APPLICATION ROLE app.viewer TO ROLE analyst"
    ))
    .await;
    let policy = "forbid: { who: analyst, privileges: select, views: app.data.v }";
    assert!(account.plan(policy).await.has_violations());

    let review = account.review().await;
    assert!(
        review
            .access("analyst")
            .unwrap()
            .iter()
            .any(|way| way.object == "APP.DATA.V")
    );
}

#[tokio::test]
async fn what_only_its_application_can_do_is_refused() {
    let account = Account::with_sales(APP).await;
    let policies = [
        "roles: { 'app:app.viewer': }",
        "roles: { analyst: { member_of: 'app:app.nobody' } }",
        "roles: { analyst: { member_of: 'app:viewer' } }",
        "roles: { analyst: { members: 'app:app.viewer' } }",
        "grants: { to: 'app:app.viewer', privileges: select, tables: sales.mart.t }",
    ];
    assert_snapshot!(account.refusals(&policies).await);
}

#[tokio::test]
async fn an_import_restores_one() {
    let sql = format!("{APP} GRANT APPLICATION ROLE app.viewer TO ROLE analyst");
    let account = Account::with_sales(&sql).await;
    let text = account.import().await;
    account.converge("roles: { analyst: }").await;
    account.restore(&text).await;
    assert!(account.has(VIEWS));
}

#[tokio::test]
async fn caller_grants_are_a_blind_spot() {
    let caller = "GRANT CALLER SELECT ON TABLE sales.mart.t TO ROLE analyst;";
    let owner_of_code = "CREATE PROCEDURE sales.mart.p() RETURNS INT AS 'x';
        GRANT OWNERSHIP ON PROCEDURE sales.mart.p() TO ROLE analyst;";
    let crowd = repeat(40, |n| format!("CREATE ROLE r{n}"));
    for sql in [caller.to_owned(), format!("{caller}{owner_of_code}{crowd}")] {
        let plan = Account::with_sales(&sql)
            .await
            .plan("roles: { analyst: }")
            .await;
        let shown = show(&plan);
        assert!(
            plan.is_empty() && shown.contains("blind: ANALYST has 1 caller grant"),
            "{shown}"
        );
    }
}

#[tokio::test]
async fn what_an_application_holds_is_counted_and_never_changed() {
    let forbid = "forbid: { who: '*', privileges: select, tables: sales.mart.t }";
    for grant in [
        "INHERITED SELECT ON ALL TABLES IN SCHEMA sales.mart",
        "DATABASE ROLE sales.reader",
    ] {
        let account = Account::with_sales(&format!(
            "{APP}{OPT_IN} CREATE DATABASE ROLE sales.reader;
            GRANT USAGE ON SCHEMA sales.mart TO DATABASE ROLE sales.reader;
            GRANT SELECT ON TABLE sales.mart.t TO DATABASE ROLE sales.reader;
            GRANT USAGE ON DATABASE sales TO APPLICATION app; GRANT {grant} TO APPLICATION app"
        ))
        .await;
        let plan = account.plan(forbid).await;
        let mut violations = plan.targets()[0].violations();
        assert!(
            violations.any(|it| it.access.principal == "application:APP"),
            "{grant}"
        );
        assert_eq!(
            show(&account.plan_of(&account.import().await).await)
                .matches("blind")
                .count(),
            0
        );
    }
}

#[tokio::test]
async fn a_list_of_members_that_omits_an_application_is_refused() {
    let account = Account::with_sales(&format!(
        "{APP} CREATE DATABASE ROLE sales.reader; GRANT DATABASE ROLE sales.reader TO APPLICATION app"
    ))
    .await;
    let refusal = account
        .refusal("roles: { sales.reader: { members: [] } }")
        .await;
    assert!(refusal.contains("application:APP"), "{refusal}");
    let listed = "roles: { sales.reader: { members: ['application:app'] } }";
    assert!(account.plan(listed).await.is_in_sync());
}

#[tokio::test]
async fn an_application_whose_grants_cannot_be_read_leaves_a_forbid_unverified() {
    let account = Account::with_sales(&format!(
        "{APP} GRANT USAGE ON DATABASE sales TO APPLICATION app;
        GRANT USAGE ON SCHEMA sales.mart TO APPLICATION app;
        GRANT SELECT ON TABLE sales.mart.t TO APPLICATION app"
    ))
    .await;
    let deny = || {
        let trigger = Trigger::statement_containing("SHOW GRANTS TO APPLICATION \"APP\"", 1);
        account.inject(trigger, Fault::Deny);
    };
    deny();
    let forbid = "forbid: { who: '*', privileges: select, tables: sales.mart.t }";
    let why = incomplete(&account.plan(forbid).await);
    assert!(
        why.contains("cannot be verified: the grants of application:APP cannot be read"),
        "{why}"
    );

    deny();
    let plan = account.plan("").await;
    assert!(show(&plan).contains("blind: the grants of application:APP"));
    assert!(!plan.is_incomplete(), "{}", incomplete(&plan));
}

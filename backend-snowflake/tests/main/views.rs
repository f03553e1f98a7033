//! Views, materialized views and dynamic tables as ways to a table.

use regrant_core::Snapshots;
use regrant_testcontainers::conformance::compare_plans;
use regrant_testcontainers::snowflake::{Fault, Trigger};

use crate::account::{Account, incomplete, repeat, show};

/// ANN can enter MART and nothing else. Its view TOP shows HR.PRIVATE.PAY through two others.
const ESTATE: &str = "
    CREATE DATABASE hr; CREATE SCHEMA hr.private; CREATE TABLE hr.private.pay (a INT);
    CREATE TABLE hr.public.sites (a INT);
    CREATE MATERIALIZED VIEW hr.private.bands AS SELECT a FROM pay;
    CREATE VIEW hr.public.bands AS SELECT a FROM private.bands;
    CREATE DATABASE mart; CREATE VIEW mart.public.top AS SELECT * FROM hr..bands;
    CREATE ROLE analyst; CREATE USER ann; GRANT ROLE analyst TO USER ann;
    GRANT USAGE ON DATABASE mart TO ROLE analyst;
    GRANT USAGE ON SCHEMA mart.public TO ROLE analyst";

const FORBID: &str = "forbid: { who: user:ann, privileges: select, tables: hr.private.pay }";
const GRANTING_TOP: &str = "roles: { analyst: { external: true } }
grants: { to: analyst, privileges: select, views: mart.public.top }";
const GRANT_TOP: &str = "GRANT SELECT ON VIEW mart.public.top TO ROLE analyst";

async fn estate(more: &str) -> Account {
    Account::new(&format!("{ESTATE}; {more}")).await
}

fn view_listings(account: &Account) -> usize {
    let statements = account.statements();
    let listings = statements
        .iter()
        .filter(|sql| sql.starts_with("SHOW VIEWS"));
    listings.count()
}

#[tokio::test]
async fn who_follows_views_at_any_depth_and_across_databases() {
    let account = estate(GRANT_TOP).await;
    let ways = account.ways("user:ANN", "select", "hr.private.pay").await;
    assert_eq!(ways.len(), 1, "{ways:#?}");
    assert_eq!(ways[0].path, ["user:ANN", "ANALYST"]);
    assert_eq!(
        ways[0].through_objects,
        ["MART.PUBLIC.TOP", "HR.PUBLIC.BANDS", "HR.PRIVATE.BANDS"]
    );
    assert_eq!(ways[0].blocked_by, None);
    assert_eq!(
        account.ways("user:ANN", "insert", "hr.private.pay").await,
        []
    );
    assert_eq!(
        account.ways("user:ANN", "select", "hr.public.sites").await,
        []
    );
}

#[tokio::test]
async fn a_name_means_what_snowflake_takes_it_for() {
    #[rustfmt::skip]
    let cases = [
        ("select * from t", "DB.S.T"),
        ("select * from \"t\"", "DB.S.\"t\""),
        ("select * from \"db\".\"s\".\"u\"", "DB.S.U"),
        ("select * from Public.T", "DB.PUBLIC.T"),
        ("select * from other..t, s.u", "DB.S.U OTHER.PUBLIC.T"),
        ("select * from identifier('other.s.t') join table('u')", "DB.S.U OTHER.S.T"),
        ("with t as (select * from other.s.t) select u from t as u -- , u\n", "OTHER.S.T"),
        ("with t as (select * from t) select * from t", "DB.S.T"),
        ("select * from table(to_query('select * from other.s.t'))", "OTHER.S.T"),
        ("select * from dual, information_schema.tables, snowflake.account_usage.users", ""),
    ];
    let tables = r#"db.s.t db.s."t" db.s.u db.public.t other.public.t other.s.t"#;
    let mut sql = "CREATE DATABASE db; CREATE SCHEMA db.s;
        CREATE DATABASE other; CREATE SCHEMA other.s;"
        .to_owned();
    for table in tables.split(' ') {
        sql += &format!("CREATE TABLE {table} (a INT);");
    }
    sql += &repeat(cases.len(), |n| {
        format!(
            "CREATE VIEW db.s.v{n} AS {}; CREATE ROLE r{n}; GRANT SELECT ON VIEW db.s.v{n} TO r{n};
            GRANT USAGE ON DATABASE db TO r{n}; GRANT USAGE ON SCHEMA db.s TO r{n}",
            cases[n].0
        )
    });
    let account = Account::new(&sql).await;
    let policy = account.policy("").unwrap();
    let review = policy.review(&account.options).await.unwrap();
    for (n, (query, expected)) in cases.into_iter().enumerate() {
        let answer = review.access(&format!("r{n}")).unwrap();
        let tables = answer.iter().filter(|access| access.kind == "table");
        let mut read: Vec<String> = tables.map(|access| access.object).collect();
        read.sort();
        assert_eq!(read.join(" "), expected, "{query}");
        let mut blind_spots = answer.blind_spots();
        assert!(blind_spots.all(|(_, spot)| !spot.contains("cannot be found")));
    }
}

#[tokio::test]
async fn a_plan_that_grants_a_view_over_a_forbidden_table_is_refused() {
    let account = estate("").await;
    let plan = account.plan(FORBID).await;
    assert!(!plan.has_violations() && !plan.is_incomplete());

    let policy = format!("{FORBID}\n{GRANTING_TOP}");
    let error = account.refusal(&policy).await;
    assert!(error.contains("MART.PUBLIC.TOP"), "{error}");

    let meant = policy.replace(
        "private.pay }",
        "private.pay, unless_via: hr.public.bands }",
    );
    account.converge(&meant).await;
}

#[tokio::test]
async fn forbid_sees_a_view_out_of_scope_that_a_database_role_holds() {
    let account = estate(
        "CREATE DATABASE ROLE mart.reader; GRANT DATABASE ROLE mart.reader TO ROLE analyst;
        GRANT SELECT ON VIEW mart.public.top TO DATABASE ROLE mart.reader;
        CREATE DATABASE ROLE hr.keeper; GRANT OWNERSHIP ON VIEW hr.public.bands TO DATABASE ROLE hr.keeper",
    )
    .await;
    for scope in ["hr", "mart"] {
        let policy = format!("scope: {{ databases: {scope} }}\n{FORBID}");
        let plan = account.plan(&policy).await;
        assert!(plan.has_violations() && !plan.is_incomplete(), "{scope}");
    }

    account.inject(Trigger::statement_containing("\"READER\"", 1), Fault::Deny);
    let plan = account
        .plan(&format!("scope: {{ databases: hr }}\n{FORBID}"))
        .await;
    assert!(incomplete(&plan).contains("the grants of MART.READER cannot be read"));
}

#[tokio::test]
async fn forbidding_everyone_reads_every_user() {
    let users = repeat(25, |n| format!("CREATE USER u{n}"));
    let account = estate(&format!(
        "{users} GRANT ROLE analyst TO USER u7; GRANT SELECT ON VIEW mart.public.top TO USER u7"
    ))
    .await;
    let plan = account
        .plan("forbid: { who: '*', privileges: select, tables: hr.private.pay }")
        .await;
    let violations = plan.targets()[0].violations();
    let readers: Vec<String> = violations.map(|found| found.access.principal).collect();
    assert_eq!(readers, ["user:U7"]);
}

#[tokio::test]
async fn only_a_plan_with_changes_or_a_forbid_lists_views() {
    let account = estate("").await;
    assert!(account.plan("").await.is_empty());
    assert_eq!(view_listings(&account), 0);

    let plan = serde_json::to_value(account.plan(GRANTING_TOP).await).unwrap();
    assert_eq!(view_listings(&account), 1);
    let effects = plan["targets"][0]["effects"].as_array().unwrap();
    let on_table = effects.iter().find(|effect| effect["kind"] == "table");
    let on_table = on_table.unwrap();
    assert_eq!(on_table["effect"], "gains");
    assert_eq!(on_table["principals"][0], "user:ANN");
    assert_eq!(on_table["objects"][0], "HR.PRIVATE.PAY");
}

#[tokio::test]
async fn a_secure_view_is_followed_by_its_owner_and_named_for_anyone_else() {
    let mut account = estate(&format!(
        "{GRANT_TOP}; ALTER VIEW hr.public.bands SET SECURE"
    ))
    .await;
    assert!(account.plan(FORBID).await.has_violations());

    account.role = "securityadmin";
    let plan = account.plan(FORBID).await;
    assert!(!plan.has_violations() && !plan.is_incomplete());
    assert_eq!(
        plan.targets()[0].blind_spots(),
        ["what a secure view reads is shown only to its owner: view HR.PUBLIC.BANDS"]
    );
}

#[tokio::test]
async fn a_dynamic_table_without_monitor_puts_in_doubt_what_its_owner_can_read() {
    let mut account = estate(
        "CREATE ROLE etl; CREATE DYNAMIC TABLE mart.public.copy AS SELECT * FROM hr.public.bands;
        GRANT OWNERSHIP ON DYNAMIC TABLE mart.public.copy TO ROLE etl;
        GRANT SELECT ON DYNAMIC TABLE mart.public.copy TO ROLE analyst",
    )
    .await;
    account.role = "securityadmin";
    let plan = account.plan(FORBID).await;
    assert!(show(&plan).contains("only with MONITOR on it: dynamic table MART.PUBLIC.COPY"));
    assert!(!plan.is_incomplete());

    account
        .execute("GRANT SELECT ON VIEW hr.public.bands TO ROLE etl")
        .unwrap();
    assert!(incomplete(&account.plan(FORBID).await).contains("MART.PUBLIC.COPY"));
    let revoke = "roles: { etl: { external: true } }
revoke: { from: etl, privileges: select, tables: hr.private.pay }
forbid: { who: analyst, privileges: modify, databases: hr }";
    assert_eq!(incomplete(&account.plan(revoke).await), "");

    account
        .execute("GRANT MONITOR ON DYNAMIC TABLE mart.public.copy TO ROLE securityadmin")
        .unwrap();
    let plan = account.plan(FORBID).await;
    assert!(plan.has_violations() && !plan.is_incomplete());
}

#[tokio::test]
async fn a_listing_of_views_that_fails_leaves_a_forbid_unverified() {
    let account = estate(GRANT_TOP).await;
    account.inject(Trigger::statement_containing("SHOW VIEWS", 1), Fault::Deny);
    let plan = account.plan(FORBID).await;
    assert!(incomplete(&plan).contains("SHOW VIEWS IN ACCOUNT failed"));
}

#[tokio::test]
async fn what_cannot_be_followed_is_named_and_changes_no_exit_code() {
    let account = estate(
        "CREATE DATABASE sh FROM SHARE a.b; USE SCHEMA hr.private;
        CREATE FUNCTION hr.public.band(a INT) RETURNS INT AS 'a';
        CREATE PROCEDURE raise() RETURNS INT AS 'x'; CREATE STREAM changes ON TABLE pay;
        CREATE VIEW calls AS SELECT band(1); CREATE VIEW calls_too AS SELECT * FROM TABLE(x.y.f());
        CREATE VIEW built_in AS SELECT upper('a'), snowflake.cortex.sentiment('a');
        CREATE VIEW broken AS SELECT * FROM \"gone\"; CREATE VIEW files AS SELECT $1 FROM @landing;
        CREATE VIEW varies AS SELECT * FROM IDENTIFIER($name)",
    )
    .await;
    let plan = account.plan(FORBID).await;
    assert!(!plan.is_incomplete());
    insta::assert_snapshot!(show(&plan));
}

#[tokio::test]
async fn views_beyond_the_row_cap_are_paged_in_any_database() {
    let views = repeat(10_000, |n| {
        format!("CREATE VIEW mart.public.a{n} AS SELECT 1")
    });
    let account = estate(&(views + GRANT_TOP)).await;
    let plan = account
        .plan(&format!("scope: {{ databases: hr }}\n{FORBID}"))
        .await;
    assert!(plan.has_violations() && !plan.is_incomplete());
}

#[tokio::test]
async fn a_plan_from_a_snapshot_follows_views_as_the_live_one_does() {
    let mut account = estate(
        "CREATE DATABASE ROLE hr.idle; CREATE SECURE VIEW mart.public.closed AS SELECT 1;
        CREATE DYNAMIC TABLE mart.public.copy AS SELECT * FROM hr.public.sites",
    )
    .await;
    account.role = "securityadmin";
    let policy = account.policy("").unwrap();
    let json = account.snapshot_json(&policy).await;
    assert!(!json.contains("FROM hr"), "a view's text may hold a secret");
    let snapshots = Snapshots::parse(&json).unwrap();
    for scope in ["{}", "{ databases: mart }"] {
        for keys in [
            "",
            FORBID,
            GRANTING_TOP,
            &format!("{FORBID}\n{GRANTING_TOP}"),
        ] {
            let policy = account.policy(&format!("scope: {scope}\n{keys}")).unwrap();
            let live = policy.plan(&account.options).await;
            assert!(live.is_ok(), "{live:?}");
            compare_plans(&live, &policy.plan_from(&snapshots, &account.options)).unwrap();
        }
    }
}

//! `forbid` and `revoke`, which must never pass over access in silence.

use regrant_testcontainers::snowflake::{Fault, Trigger};

use crate::account::{Account, incomplete, show};

const ESTATE: &str =
    "CREATE DATABASE db; CREATE SCHEMA db.s; CREATE TABLE db.s.t (a INT); CREATE DATABASE sh FROM SHARE a.b;
    CREATE ROLE r; GRANT APPLY MASKING POLICY ON ACCOUNT TO ROLE r; GRANT IMPORTED PRIVILEGES ON DATABASE sh TO ROLE r;
    GRANT SELECT ON FUTURE TABLES IN SCHEMA db.s TO ROLE public";

#[tokio::test]
async fn all_takes_and_forbids_more_than_it_grants() {
    let account = Account::new(ESTATE).await;
    for objects in ["account: true", "databases: sh"] {
        assert!(
            account
                .plan(&format!("forbid: {{ who: r, privileges: all, {objects} }}"))
                .await
                .has_violations()
        );
        let revoke = format!(
            "roles: {{ r: {{ external: true }} }}\nrevoke: {{ from: r, privileges: all, {objects} }}"
        );
        assert!(account.converge(&revoke).await.starts_with("REVOKE"));
    }
}

#[tokio::test]
async fn forbid_reaches_into_a_share() {
    let account = Account::new(ESTATE).await;
    for objects in ["views: 'sh.*.*'", "tables: sh.shared.customers"] {
        assert!(
            account
                .plan(&format!(
                    "forbid: {{ who: r, privileges: select, {objects} }}"
                ))
                .await
                .has_violations()
        );
    }
}

/// R reads a table in FAR through two of that database's roles. Nobody holds the role that owns its
/// other table.
const FAR: &str = "CREATE DATABASE db; CREATE DATABASE far; CREATE TABLE far.public.t (a INT); CREATE ROLE r;
    CREATE DATABASE ROLE far.inner_role; CREATE DATABASE ROLE far.outer_role; CREATE DATABASE ROLE far.keeper;
    CREATE TABLE far.public.closed (a INT); GRANT OWNERSHIP ON TABLE far.public.closed TO DATABASE ROLE far.keeper;
    GRANT USAGE ON SCHEMA far.public TO DATABASE ROLE far.inner_role;
    GRANT SELECT ON TABLE far.public.t TO DATABASE ROLE far.inner_role;
    GRANT DATABASE ROLE far.inner_role TO DATABASE ROLE far.outer_role; GRANT DATABASE ROLE far.outer_role TO ROLE r";

#[tokio::test]
async fn forbid_is_judged_whatever_the_scope() {
    let account = Account::new(FAR).await;
    for scope in [
        "databases: db",
        "except: far",
        "except: far.public.t",
        "schemas: db.public",
    ] {
        for (what, is_broken) in [
            ("privileges: select, tables: far.public.t", true),
            ("privileges: select, tables: '*.*.*'", true),
            ("privileges: usage, schemas: far.public", true),
            ("privileges: usage, databases: far", true),
            ("privileges: select, tables: far.public.closed", false),
        ] {
            let plan = account
                .plan(&format!(
                    "scope: {{ {scope} }}\nforbid: {{ who: r, {what} }}"
                ))
                .await;
            assert_eq!(
                (plan.has_violations(), plan.is_incomplete()),
                (is_broken, false),
                "{scope}; {what}"
            );
        }
    }
}

#[tokio::test]
async fn a_database_that_no_rule_is_about_costs_no_statement() {
    let account = Account::new(FAR).await;
    account
        .plan("scope: { databases: db }\nforbid: { who: r, privileges: select, tables: 'db.*.*' }")
        .await;
    assert!(
        account.statements().iter().all(|sql| !sql.contains("FAR")),
        "{:#?}",
        account.statements()
    );
}

#[tokio::test]
async fn only_a_blind_spot_that_could_hide_a_violation_is_incomplete() {
    let mut account = Account::new(FAR).await;
    let forbidding = |tables| {
        format!(
            "scope: {{ databases: db }}\nforbid: {{ who: public, privileges: select, tables: '{tables}' }}"
        )
    };
    account.inject(Trigger::statement_containing("SHOW STAGES", 1), Fault::Deny);
    let plan = account.plan(&forbidding("far.*.*")).await;
    assert!(
        show(&plan).contains("blind: SHOW STAGES") && !plan.is_incomplete(),
        "{}",
        incomplete(&plan)
    );

    account.inject(
        Trigger::statement_containing("\"OUTER_ROLE\"", 1),
        Fault::Deny,
    );
    let why = incomplete(&account.plan(&forbidding("far.*.*")).await);
    assert!(
        why.contains("cannot be verified: the grants of FAR.OUTER_ROLE cannot be read"),
        "{why}"
    );

    account.role = "sysadmin";
    assert!(!account.plan("").await.is_incomplete());
    assert!(
        account
            .plan("forbid: { who: public, privileges: select, tables: '*.*.*' }")
            .await
            .is_incomplete()
    );
}

#[tokio::test]
async fn a_schemas_default_does_not_outlast_a_revoke_on_its_database() {
    let account = Account::new(ESTATE).await;
    account
        .converge("revoke: { from: public, privileges: all, tables: 'db.*.*', future: true }")
        .await;
    account.execute("CREATE TABLE db.s.new (a INT)").unwrap();
    assert!(!account.has(("public", "SELECT", "TABLE", "db.s.new")));
}

#[tokio::test]
async fn a_pattern_forbids_every_sort_of_table_and_no_view() {
    for (sort, is_broken) in [
        ("DYNAMIC TABLE", true),
        ("ICEBERG TABLE", true),
        ("EXTERNAL TABLE", true),
        ("VIEW", false),
    ] {
        let account = Account::new(&format!(
            "CREATE DATABASE db; CREATE ROLE r; CREATE {sort} db.public.t; GRANT SELECT ON {sort} db.public.t TO ROLE r;
            GRANT USAGE ON DATABASE db TO ROLE r; GRANT USAGE ON SCHEMA db.public TO ROLE r"
        ))
        .await;
        let plan = account
            .plan("forbid: { who: r, privileges: select, tables: 'db.public.*' }")
            .await;
        assert_eq!(plan.has_violations(), is_broken, "{sort}");
    }
}

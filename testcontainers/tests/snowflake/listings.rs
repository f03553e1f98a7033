//! What SHOW prints.

use regrant_testcontainers::snowflake::{Options, RawGrant, Simulator};

use super::{account, account_with, code, show};

const ROUTINES: &str = r#"
    CREATE PROCEDURE db.s.p(a STRING, b INT DEFAULT 1) RETURNS TEXT LANGUAGE SQL AS 'x';
    CREATE FUNCTION db.s."f"(v VECTOR(INT, 3)) RETURNS TABLE (c CHAR(2)) AS 'x';
    GRANT USAGE ON PROCEDURE db.s.p(VARCHAR(10), NUMBER(38, 0)) TO ROLE a;
    GRANT USAGE ON FUNCTION db.s."f"(VECTOR(INT, 3)) TO ROLE a;
    CREATE DATABASE ROLE db.r"#;

#[tokio::test]
async fn a_new_account_has_only_what_the_system_made() {
    let sim = Simulator::start(Options::default()).await.unwrap();
    let roles = show(&sim, "SHOW ROLES", "name owner");
    assert_eq!(
        roles,
        [
            "ACCOUNTADMIN|",
            "ORGADMIN|",
            "PUBLIC|",
            "SECURITYADMIN|",
            "SYSADMIN|",
            "USERADMIN|"
        ]
    );
    assert_eq!(
        show(&sim, "SHOW DATABASES", "name kind"),
        ["SNOWFLAKE|APPLICATION"]
    );
    assert_eq!(
        show(&sim, "SHOW GRANTS TO ROLE public", "name granted_by"),
        ["CORE_VIEWER|", "ML_USER|"]
    );
}

#[tokio::test]
async fn current_names() {
    let sim = account(ROUTINES).await;
    let names = show(&sim, "SHOW GRANTS TO ROLE a", "name");
    assert_eq!(
        names,
        [
            "DB.S.P(VARCHAR, DEFAULT NUMBER)",
            r#"DB.S."f"(VECTOR(INT, 3))"#
        ]
    );
    let listed = show(
        &sim,
        "SHOW USER FUNCTIONS IN DATABASE db",
        "catalog_name arguments",
    );
    assert_eq!(listed, ["DB|f(VECTOR(INT, 3)) RETURN TABLE (C VARCHAR)"]);
    assert_eq!(
        show(&sim, "SHOW PROCEDURES IN SCHEMA db.s", "is_builtin"),
        ["Y", "N"]
    );
    assert_eq!(
        show(&sim, "SHOW GRANTS TO DATABASE ROLE db.r", "grantee_name"),
        ["R"]
    );
}

#[tokio::test]
async fn legacy_names() {
    let sim = account_with(Options::default().legacy_names(true), ROUTINES).await;
    assert_eq!(
        show(&sim, "SHOW GRANTS TO ROLE a", "name"),
        [
            r#"DB.S."P(A VARCHAR, B NUMBER):VARCHAR(16777216)""#,
            r#"DB.S."f(V VECTOR(INT, 3)):TABLE: (C VARCHAR)""#
        ]
    );
    assert_eq!(
        show(&sim, "SHOW USER PROCEDURES IN ACCOUNT", "arguments"),
        ["P(VARCHAR [, NUMBER]) RETURN VARCHAR"]
    );
    assert_eq!(
        show(&sim, "SHOW GRANTS TO DATABASE ROLE db.r", "grantee_name"),
        ["DB.R"]
    );
}

#[tokio::test]
async fn grants_quote_names_and_listings_do_not() {
    let sim = account(
        r#"CREATE MCP SERVER db.s."a"".b"; GRANT USAGE ON MCP SERVER db.s."a"".b" TO USER alice"#,
    )
    .await;
    let rows = show(&sim, "SHOW GRANTS TO USER alice", "granted_on name role");
    assert_eq!(rows, [r#"CORTEX_AGENT_SERVER|DB.S."a"".b"|NULL"#]);
    assert_eq!(
        show(&sim, "SHOW MCP SERVERS IN SCHEMA db.s", "name"),
        [r#"a".b"#]
    );
}

#[tokio::test]
async fn a_role_is_shown_only_what_it_can_see() {
    let sim = account(
        "CREATE TABLE db.s.hidden (id INT); GRANT SELECT ON ALL TABLES IN SCHEMA db.s TO ROLE b;
         GRANT USAGE ON DATABASE db TO ROLE a; GRANT USAGE ON SCHEMA db.s TO ROLE a;
         GRANT SELECT ON TABLE db.s.t TO ROLE a; GRANT OWNERSHIP ON ROLE b TO ROLE a",
    )
    .await;
    assert_eq!(
        show(&sim, "USE ROLE a; SHOW TABLES IN ACCOUNT", "name"),
        ["T"]
    );
    assert_eq!(
        show(&sim, "USE ROLE a; SHOW GRANTS TO ROLE b", "name"),
        ["DB.S.T"]
    );
    assert_eq!(
        code(&sim, "USE ROLE a; SHOW GRANTS ON TABLE db.s.hidden"),
        "002003"
    );
    assert_eq!(
        show(
            &sim,
            "USE ROLE securityadmin; SHOW TABLES IN ACCOUNT",
            "name"
        ),
        ["HIDDEN", "T"]
    );
}

#[tokio::test]
async fn long_listings_fail_or_are_cut_and_can_be_paged() {
    let sql = "CREATE TABLE db.s.u (id INT); CREATE TABLE db.s.v (id INT)";
    let sim = account_with(Options::default().row_cap(2), sql).await;
    assert_eq!(code(&sim, "SHOW TABLES IN SCHEMA db.s"), "090153");
    assert_eq!(code(&sim, "SHOW TABLES IN SCHEMA db.s LIMIT 3"), "090153");
    assert_eq!(
        code(&sim, "SHOW USER FUNCTIONS IN SCHEMA db.s LIMIT 1"),
        "001003"
    );
    assert_eq!(
        show(&sim, "SHOW OBJECTS IN SCHEMA db.s", "name"),
        ["T", "U"]
    );
    assert_eq!(
        show(&sim, "SHOW TABLES IN SCHEMA db.s LIMIT 2 FROM 'U'", "name"),
        ["V"]
    );
}

#[tokio::test]
async fn like_ignores_case_and_starts_with_does_not() {
    let sim =
        account("CREATE ROLE x_y COMMENT = 'it''s'; CREATE ROLE xzy; COMMENT ON ROLE xzy IS 'z'")
            .await;
    assert_eq!(
        show(&sim, "SHOW ROLES LIKE 'x_%'", "name comment"),
        ["XZY|z", "X_Y|it's"]
    );
    assert_eq!(show(&sim, r"SHOW ROLES LIKE 'x\\_y'", "name"), ["X_Y"]);
    assert_eq!(show(&sim, "SHOW ROLES STARTS WITH 'XZ'", "name"), ["XZY"]);
    assert!(show(&sim, "SHOW ROLES STARTS WITH 'xz'", "name").is_empty());
}

#[tokio::test]
async fn raw_rows_appear_beside_real_ones() {
    let sim = account("GRANT USAGE ON DATABASE db TO ROLE a").await;
    sim.add_raw_grant(RawGrant::inherited("SELECT", "TABLE", "DB", Some("S"), "A"));
    sim.add_raw_grant(RawGrant::new("USAGE", "GADGET", "DB.S.G", "ROLE", "B"));
    sim.add_raw_grant(RawGrant::new(
        "SELECT", "TABLE", "DB.S.T", "SHARE", "PARTNER",
    ));
    assert_eq!(
        show(&sim, "SHOW GRANTS TO ROLE a", "name is_inherited"),
        ["DB|false", "|true"]
    );
    assert_eq!(
        show(&sim, "SHOW GRANTS TO ROLE b", "granted_on"),
        ["GADGET"]
    );
    let on_table = show(
        &sim,
        "SHOW GRANTS ON TABLE db.s.t",
        "granted_to grantee_name",
    );
    assert_eq!(on_table, ["ROLE|ACCOUNTADMIN", "ROLE|A", "SHARE|PARTNER"]);
}

#[tokio::test]
async fn a_view_shows_the_statement_that_made_it() {
    let view = "create view db.s.v as /* all; of it */\n  select 'a;b' from t";
    let materialized = "CREATE MATERIALIZED VIEW db.s.m AS SELECT id FROM t";
    let sim = account(&format!(
        "{view}; {materialized}; ALTER VIEW db.s.v RENAME TO w"
    ))
    .await;
    assert_eq!(
        show(&sim, "SHOW VIEWS IN SCHEMA db.s", "name kind text"),
        [
            format!("M|MATERIALIZED_VIEW|{materialized}"),
            format!("W|VIEW|{view}")
        ]
    );
    assert_eq!(
        show(&sim, "SHOW MATERIALIZED VIEWS IN ACCOUNT", "is_secure text"),
        [format!("false|{materialized}")]
    );
}

#[tokio::test]
async fn manage_grants_opens_neither_a_secure_views_text_nor_a_dynamic_tables() {
    let view = "CREATE SECURE VIEW db.s.v AS SELECT id FROM t";
    let table = "CREATE DYNAMIC TABLE db.s.d TARGET_LAG = '1 hour' AS SELECT id FROM t";
    let sim = account(&format!("{view}; {table}")).await;
    let views = "USE ROLE securityadmin; SHOW VIEWS IN SCHEMA db.s";
    let tables = "USE ROLE securityadmin; SHOW DYNAMIC TABLES IN SCHEMA db.s";
    assert_eq!(show(&sim, views, "is_secure text"), ["true|"]);
    assert_eq!(show(&sim, tables, "name text"), ["D|"]);
    assert_eq!(show(&sim, "SHOW VIEWS IN SCHEMA db.s", "text"), [view]);

    sim.execute(
        "GRANT MONITOR ON DYNAMIC TABLE db.s.d TO ROLE securityadmin;
         ALTER VIEW db.s.v UNSET SECURE",
    )
    .unwrap();
    assert_eq!(show(&sim, tables, "text"), [table]);
    assert_eq!(show(&sim, views, "text"), [view]);
    sim.execute("ALTER VIEW db.s.v SET SECURE").unwrap();
    assert_eq!(show(&sim, views, "text"), [""]);
}

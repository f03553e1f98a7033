//! What GRANT, REVOKE and DDL do.

use std::sync::mpsc;

use super::{account, code, show};

const PASS_ON: &str = "
    GRANT USAGE ON DATABASE db TO ROLE a; GRANT USAGE ON SCHEMA db.s TO ROLE a;
    GRANT SELECT ON TABLE db.s.t TO ROLE a WITH GRANT OPTION; USE ROLE a; GRANT SELECT ON TABLE db.s.t TO ROLE b";

#[tokio::test]
async fn the_judge_follows_roles_database_roles_and_public() {
    let sim = account(
        "CREATE DATABASE ROLE db.reader; GRANT SELECT ON TABLE db.s.t TO DATABASE ROLE db.reader;
         GRANT DATABASE ROLE db.reader TO ROLE a; GRANT ROLE a TO ROLE b; GRANT ROLE b TO USER alice;
         GRANT USAGE ON DATABASE db TO ROLE public",
    )
    .await;
    for grantee in ["db.reader", "a", "b", "USER alice", "accountadmin"] {
        assert!(
            sim.has_privilege(grantee, "select", "table", "db.s.t"),
            "{grantee}"
        );
    }
    assert!(!sim.has_privilege("c", "SELECT", "TABLE", "db.s.t"));
    assert!(!sim.has_privilege("b", "INSERT", "TABLE", "db.s.t"));
    assert!(sim.has_privilege("c", "USAGE", "DATABASE", "db"));
    assert!(sim.has_privilege("USER alice", "USAGE", "ROLE", "a"));
    assert!(sim.has_privilege("accountadmin", "CREATE ROLE", "ACCOUNT", ""));
    sim.execute("REVOKE ROLE a FROM ROLE b").unwrap();
    assert!(!sim.has_privilege("USER alice", "SELECT", "TABLE", "db.s.t"));
}

#[tokio::test]
async fn bad_statements_get_snowflakes_codes() {
    let sim = account(
        "CREATE PROCEDURE db.s.p(x STRING) RETURNS INT AS $$ a; b $$; GRANT ROLE a TO ROLE b",
    )
    .await;
    for (sql, expected) in [
        ("GRANT SELECT db.s.t TO ROLE a", "001003"),
        ("CREATE ROLE my-role", "001003"),
        ("CREATE ROLE select", "001003"),
        ("CREATE ROLE \"unterminated", "001003"),
        (
            "GRANT USAGE ON PROCEDURE db.s.p(x VARCHAR) TO ROLE a",
            "001003",
        ),
        ("GRANT USAGE ON PROCEDURE db.s.p TO ROLE a", "090208"),
        ("GRANT USAGE ON PROCEDURE db.s.p(INT) TO ROLE a", "002003"),
        ("GRANT SELECT ON TABLE db.s.\"t\" TO ROLE a", "002003"),
        ("GRANT SELECT ON TABLE db.s.t TO ROLE nobody", "002003"),
        ("CREATE VIEW db.s.t AS SELECT 1", "002002"),
        ("GRANT USAGE ON TABLE db.s.t TO ROLE a", "003008"),
        (
            "GRANT MONITOR ON ALL PIPES IN SCHEMA db.s TO ROLE a",
            "000002",
        ),
        (
            "GRANT APPLY ON FUTURE TAGS IN SCHEMA db.s TO ROLE a",
            "000002",
        ),
        (
            "REVOKE OWNERSHIP ON TABLE db.s.t FROM ROLE accountadmin",
            "000002",
        ),
        ("GRANT ROLE b TO ROLE a", "000002"),
        ("DROP ROLE sysadmin", "003001"),
        ("USE ROLE a; CREATE ROLE d", "003001"),
        ("SHOW TABLES IN SCHEMA db.nowhere", "002043"),
    ] {
        assert_eq!(code(&sim, sql), expected, "{sql}");
    }
}

#[tokio::test]
async fn a_grant_that_was_passed_on_needs_cascade() {
    let sim = account(PASS_ON).await;
    assert_eq!(
        show(&sim, "SHOW GRANTS TO ROLE b", "privilege granted_by"),
        ["SELECT|A"]
    );
    assert_eq!(
        code(&sim, "REVOKE SELECT ON TABLE db.s.t FROM ROLE a"),
        "003935"
    );
    sim.execute("REVOKE GRANT OPTION FOR SELECT ON TABLE db.s.t FROM ROLE a CASCADE")
        .unwrap();
    let rows = show(
        &sim,
        "SHOW GRANTS ON TABLE db.s.t",
        "privilege grantee_name grant_option",
    );
    assert_eq!(rows, ["OWNERSHIP|ACCOUNTADMIN|true", "SELECT|A|false"]);
}

#[tokio::test]
async fn a_partial_grant_fails_and_still_takes_effect() {
    let sim = account(PASS_ON).await;
    assert_eq!(
        code(&sim, "USE ROLE a; GRANT INSERT ON TABLE db.s.t TO ROLE c"),
        "003102"
    );
    assert_eq!(
        code(
            &sim,
            "USE ROLE a; GRANT SELECT, INSERT ON TABLE db.s.t TO ROLE c"
        ),
        "003011"
    );
    assert_eq!(show(&sim, "SHOW GRANTS TO ROLE c", "privilege"), ["SELECT"]);
}

#[tokio::test]
async fn some_revokes_succeed_and_change_nothing() {
    let sim = account(PASS_ON).await;
    sim.execute(
        "GRANT SELECT ON TABLE db.s.t TO ROLE c; GRANT CREATE DATABASE ON ACCOUNT TO ROLE c",
    )
    .unwrap();
    sim.execute("CREATE DATABASE ROLE db.r").unwrap();
    for sql in [
        "REVOKE INSERT ON TABLE db.s.t FROM ROLE c",
        "USE ROLE a; REVOKE SELECT ON TABLE db.s.t FROM ROLE c",
        "USE ROLE securityadmin; REVOKE CREATE DATABASE ON ACCOUNT FROM ROLE c",
        "REVOKE USAGE ON DATABASE db FROM DATABASE ROLE db.r",
    ] {
        assert_eq!(
            show(&sim, sql, "status"),
            ["Statement executed successfully. 0 objects affected."],
            "{sql}"
        );
    }
    assert_eq!(
        show(&sim, "SHOW GRANTS TO ROLE c", "privilege"),
        ["CREATE DATABASE", "SELECT"]
    );
    assert_eq!(
        show(
            &sim,
            "SHOW GRANTS TO DATABASE ROLE db.r",
            "privilege name granted_by"
        ),
        ["USAGE|DB|"]
    );
}

#[tokio::test]
async fn on_all_covers_only_what_exists_of_that_kind() {
    let sim = account(
        "CREATE VIEW db.s.v AS SELECT 1; CREATE HYBRID TABLE db.s.h (id INT); CREATE DYNAMIC TABLE db.s.d AS SELECT 1;
         GRANT SELECT ON ALL TABLES IN DATABASE db TO ROLE a; CREATE TABLE db.s.later (id INT);
         GRANT SELECT ON TABLE db.s.d TO ROLE b",
    )
    .await;
    assert_eq!(
        show(&sim, "SHOW GRANTS TO ROLE a", "name"),
        ["DB.S.T", "DB.S.H"]
    );
    assert_eq!(
        show(&sim, "SHOW GRANTS TO ROLE b", "granted_on"),
        ["DYNAMIC_TABLE"]
    );
}

#[tokio::test]
async fn a_schemas_future_grant_hides_the_databases() {
    let sim = account(
        "GRANT SELECT ON FUTURE TABLES IN DATABASE db TO ROLE a; GRANT INSERT ON FUTURE TABLES IN SCHEMA db.s TO ROLE b;
         CREATE TABLE db.s.shadowed (id INT); CREATE TABLE db.public.plain (id INT)",
    )
    .await;
    assert_eq!(
        show(
            &sim,
            "SHOW FUTURE GRANTS IN DATABASE db",
            "grant_on name grantee_name"
        ),
        ["TABLE|DB.<TABLE>|A"]
    );
    assert_eq!(
        show(&sim, "SHOW FUTURE GRANTS TO ROLE b", "name"),
        ["DB.S.<TABLE>"]
    );
    sim.execute("REVOKE SELECT ON FUTURE TABLES IN DATABASE db FROM ROLE a")
        .unwrap();
    assert!(
        sim.execute("SHOW FUTURE GRANTS TO ROLE a")
            .unwrap()
            .is_empty()
    );
    assert_eq!(
        show(&sim, "SHOW GRANTS TO ROLE a", "name"),
        ["DB.PUBLIC.PLAIN"]
    );
    assert_eq!(
        show(&sim, "SHOW GRANTS TO ROLE b", "name"),
        ["DB.S.SHADOWED"]
    );
}

#[tokio::test]
async fn stages_need_read_before_write() {
    let sim =
        account("CREATE STAGE db.s.inside; CREATE STAGE db.s.outside URL = 's3://bucket'").await;
    assert_eq!(
        code(&sim, "GRANT WRITE ON STAGE db.s.inside TO ROLE a"),
        "003511"
    );
    assert_eq!(
        code(
            &sim,
            "GRANT WRITE ON FUTURE STAGES IN SCHEMA db.s TO ROLE a"
        ),
        "003511"
    );
    assert_eq!(
        code(&sim, "GRANT READ ON STAGE db.s.outside TO ROLE a"),
        "003008"
    );
    sim.execute("GRANT USAGE, READ, WRITE ON ALL STAGES IN SCHEMA db.s TO ROLE a")
        .unwrap();
    let rows = show(&sim, "SHOW GRANTS TO ROLE a", "privilege name");
    assert_eq!(
        rows,
        [
            "READ|DB.S.INSIDE",
            "WRITE|DB.S.INSIDE",
            "USAGE|DB.S.OUTSIDE"
        ]
    );
    assert_eq!(
        code(&sim, "REVOKE READ ON STAGE db.s.inside FROM ROLE a"),
        "003512"
    );
}

#[tokio::test]
async fn ownership_moves_only_with_a_word_on_current_grants() {
    let sim = account("GRANT SELECT ON TABLE db.s.t TO ROLE a; GRANT ROLE a TO USER alice").await;
    let on_table = || {
        show(
            &sim,
            "SHOW GRANTS ON TABLE db.s.t",
            "privilege grantee_name granted_by",
        )
    };
    assert_eq!(
        code(&sim, "GRANT OWNERSHIP ON TABLE db.s.t TO ROLE b"),
        "003036"
    );
    sim.execute("GRANT OWNERSHIP ON TABLE db.s.t TO ROLE b COPY CURRENT GRANTS")
        .unwrap();
    assert_eq!(on_table(), ["OWNERSHIP|B|B", "SELECT|A|B"]);
    sim.execute("GRANT OWNERSHIP ON TABLE db.s.t TO ROLE c REVOKE CURRENT GRANTS")
        .unwrap();
    assert_eq!(on_table(), ["OWNERSHIP|C|C"]);
    sim.execute("GRANT OWNERSHIP ON ROLE a TO ROLE b").unwrap();
    assert_eq!(
        show(&sim, "SHOW GRANTS OF ROLE a", "grantee_name granted_by"),
        ["ALICE|ACCOUNTADMIN", "ALICE|B"]
    );
}

#[tokio::test]
async fn a_managed_access_schema_takes_granting_from_owners() {
    let sim = account(
        "CREATE SCHEMA db.m WITH MANAGED ACCESS; GRANT USAGE ON DATABASE db TO ROLE a;
         GRANT USAGE, CREATE TABLE ON SCHEMA db.m TO ROLE a; USE ROLE a; CREATE TABLE db.m.t (id INT)",
    )
    .await;
    assert_eq!(
        code(&sim, "USE ROLE a; GRANT SELECT ON TABLE db.m.t TO ROLE b"),
        "003102"
    );
    assert_eq!(
        code(&sim, "GRANT OWNERSHIP ON TABLE db.m.t TO ROLE b"),
        "000002"
    );
    sim.execute("GRANT ROLE b TO ROLE sysadmin; GRANT OWNERSHIP ON TABLE db.m.t TO ROLE b")
        .unwrap();
    assert_eq!(
        show(
            &sim,
            "SHOW GRANTS ON TABLE db.m.t",
            "grantee_name grant_option"
        ),
        ["B|false"]
    );
}

#[tokio::test]
async fn imported_privileges_fan_out_and_go_together() {
    let sim = account(
        "CREATE DATABASE x FROM SHARE p.s; GRANT IMPORTED PRIVILEGES ON DATABASE x TO ROLE a",
    )
    .await;
    let rows = show(&sim, "SHOW GRANTS TO ROLE a", "privilege name");
    assert_eq!(
        rows,
        [
            "USAGE|X",
            "USAGE|X.SHARED",
            "SELECT|X.SHARED.CUSTOMERS",
            "SELECT|X.SHARED.ORDERS"
        ]
    );
    assert!(sim.has_privilege("a", "SELECT", "VIEW", "x.shared.orders"));
    assert_eq!(
        code(&sim, "REVOKE SELECT ON VIEW x.shared.orders FROM ROLE a"),
        "000002"
    );
    assert_eq!(code(&sim, "GRANT USAGE ON DATABASE x TO ROLE b"), "000002");
    assert!(
        sim.execute("REVOKE IMPORTED PRIVILEGES ON DATABASE x FROM ROLE a; SHOW GRANTS TO ROLE a")
            .unwrap()
            .is_empty()
    );
}

#[tokio::test]
async fn grants_follow_a_rename_but_not_a_replacement() {
    let sim =
        account("GRANT SELECT ON TABLE db.s.t TO ROLE a; ALTER SCHEMA db.s RENAME TO db.z").await;
    let names = |sql: &str| show(&sim, &format!("{sql}; SHOW GRANTS TO ROLE a"), "name");
    assert_eq!(
        names("CREATE OR REPLACE TABLE db.z.t (id INT) COPY GRANTS"),
        ["DB.Z.T"]
    );
    assert!(names("CREATE OR REPLACE TABLE db.z.t (id INT)").is_empty());
    assert!(names("GRANT SELECT ON TABLE db.z.t TO ROLE a; DROP DATABASE db").is_empty());
}

#[tokio::test]
async fn a_dropped_role_leaves_its_objects_to_whoever_dropped_it() {
    let sim = account(
        "GRANT OWNERSHIP ON TABLE db.s.t TO ROLE a; GRANT SELECT ON TABLE db.s.t TO ROLE b",
    )
    .await;
    let rows = show(
        &sim,
        "DROP ROLE a; SHOW GRANTS ON TABLE db.s.t",
        "grantee_name granted_by",
    );
    assert_eq!(rows, ["ACCOUNTADMIN|ACCOUNTADMIN", "B|ACCOUNTADMIN"]);

    sim.execute("CREATE ROLE d; GRANT OWNERSHIP ON ROLE d TO ROLE b; GRANT ROLE d TO USER alice")
        .unwrap();
    sim.execute("GRANT OWNERSHIP ON ROLE d TO ROLE c; DROP ROLE b")
        .unwrap();
    assert_eq!(
        show(&sim, "SHOW GRANTS OF ROLE d", "granted_by"),
        ["C", "ACCOUNTADMIN"]
    );
}

#[tokio::test]
async fn the_observer_sees_every_state() {
    let sim = account("").await;
    let (sender, seen) = mpsc::channel();
    sim.observe(move |sql, judge| {
        sender
            .send(format!(
                "{sql}: {}",
                judge.has_privilege("a", "USAGE", "DATABASE", "db")
            ))
            .unwrap();
    });
    sim.execute("GRANT USAGE ON DATABASE db TO a; SHOW ROLES; REVOKE USAGE ON DATABASE db FROM a;")
        .unwrap();
    let seen: Vec<_> = seen.try_iter().collect();
    assert_eq!(
        seen,
        [
            "GRANT USAGE ON DATABASE db TO a: true",
            "REVOKE USAGE ON DATABASE db FROM a: false"
        ]
    );
}

//! Shares.

use super::{account, assert_all_fail, code, show};

const SHARED: &str = "
    CREATE SHARE sh; GRANT USAGE ON DATABASE db TO SHARE sh; GRANT USAGE ON SCHEMA db.s TO SHARE sh;
    GRANT SELECT ON ALL TABLES IN SCHEMA db.s TO SHARE sh";

#[tokio::test]
async fn containers_come_before_objects() {
    let sim = account("CREATE SHARE sh; CREATE DATABASE other").await;
    let schema = "GRANT USAGE ON SCHEMA db.s TO SHARE sh";
    let table = "GRANT SELECT ON TABLE db.s.t TO SHARE sh";
    assert_all_fail(&sim, "000002", &[schema, table]);
    sim.execute("GRANT USAGE ON DATABASE db TO SHARE sh")
        .unwrap();
    assert_all_fail(
        &sim,
        "000002",
        &[table, "GRANT USAGE ON DATABASE other TO SHARE sh"],
    );
    sim.execute(&format!("{schema}; {table}")).unwrap();
    assert!(sim.has_privilege("share:sh", "SELECT", "TABLE", "db.s.t"));
    assert_eq!(
        show(
            &sim,
            "SHOW GRANTS ON DATABASE db",
            "granted_to grantee_name"
        ),
        ["ROLE|ACCOUNTADMIN", "SHARE|SH"]
    );
    sim.execute("REVOKE USAGE ON DATABASE db FROM SHARE sh")
        .unwrap();
    assert!(show(&sim, "SHOW GRANTS TO SHARE sh", "name").is_empty());
}

#[tokio::test]
async fn a_share_takes_little() {
    let sim = account(SHARED).await;
    sim.execute(
        "CREATE DATABASE other; CREATE VIEW db.s.open AS SELECT 1;
         CREATE SECURE VIEW db.s.wide AS SELECT * FROM other.public.t;
         CREATE FUNCTION db.s.f() RETURNS INT AS '1'",
    )
    .unwrap();
    let open = "GRANT SELECT ON VIEW db.s.open TO SHARE sh";
    let wide = "GRANT SELECT ON VIEW db.s.wide TO SHARE sh";
    assert_all_fail(
        &sim,
        "000002",
        &[
            open,
            wide,
            "GRANT USAGE ON FUNCTION db.s.f() TO SHARE sh",
            "GRANT SELECT ON FUTURE TABLES IN SCHEMA db.s TO SHARE sh",
            "GRANT SELECT ON ALL VIEWS IN SCHEMA db.s TO SHARE sh",
            "GRANT SELECT ON TABLE db.s.t TO SHARE sh WITH GRANT OPTION",
            "GRANT ROLE a TO SHARE sh",
        ],
    );
    assert_all_fail(
        &sim,
        "003008",
        &[
            "GRANT INSERT ON TABLE db.s.t TO SHARE sh",
            "GRANT REFERENCE_USAGE ON DATABASE other TO ROLE a",
        ],
    );
    sim.execute(&format!(
        "GRANT REFERENCE_USAGE ON DATABASE other TO SHARE sh; {wide};
         ALTER SHARE sh SET SECURE_OBJECTS_ONLY = FALSE; {open}"
    ))
    .unwrap();
    assert!(sim.has_privilege("share:sh", "REFERENCE_USAGE", "DATABASE", "other"));
}

#[tokio::test]
async fn a_database_role_is_shared_unless_it_has_inherited_grants() {
    let sim = account(SHARED).await;
    sim.execute(
        "ALTER ACCOUNT SET FEATURE_RBAC_INHERITED_GRANTS = 'ENABLED';
         CREATE DATABASE ROLE db.r; CREATE DATABASE ROLE db.wide; CREATE TABLE db.s.u (id INT);
         GRANT SELECT ON TABLE db.s.u TO DATABASE ROLE db.r; GRANT DATABASE ROLE db.r TO SHARE sh;
         GRANT INHERITED SELECT ON ALL TABLES IN DATABASE db TO DATABASE ROLE db.wide",
    )
    .unwrap();
    assert_eq!(
        code(&sim, "GRANT DATABASE ROLE db.wide TO SHARE sh"),
        "000002"
    );
    assert_eq!(
        show(
            &sim,
            "SHOW GRANTS OF DATABASE ROLE db.r",
            "granted_to grantee_name"
        ),
        ["SHARE|SH"]
    );
    assert!(sim.has_privilege("share:sh", "SELECT", "TABLE", "db.s.u"));
    assert!(!sim.has_privilege("share:sh", "USAGE", "ROLE", "public"));
    sim.execute("REVOKE DATABASE ROLE db.r FROM SHARE sh")
        .unwrap();
    assert!(!sim.has_privilege("share:sh", "SELECT", "TABLE", "db.s.u"));
}

#[tokio::test]
async fn show_shares_leaves_much_out() {
    let sim = account(SHARED).await;
    sim.execute(
        "ALTER SHARE sh ADD ACCOUNTS = o.a, o.b, o.c, o.d, e; ALTER SHARE sh REMOVE ACCOUNTS = o.b",
    )
    .unwrap();
    let shares = |role: &str| {
        show(
            &sim,
            &format!("USE ROLE {role}; SHOW SHARES"),
            "kind name database_name to",
        )
    };
    let inbound = "INBOUND|ACCOUNT_USAGE|SNOWFLAKE|";
    assert_eq!(
        shares("accountadmin"),
        [inbound, "OUTBOUND|SH|DB|O.A, O.C, O.D"]
    );
    assert_eq!(
        show(&sim, "SHOW GRANTS OF SHARE sh", "grantee_name"),
        ["O.A", "O.C", "O.D", "E"]
    );
    assert!(shares("securityadmin").is_empty());
    sim.execute("GRANT IMPORT SHARE ON ACCOUNT TO ROLE securityadmin")
        .unwrap();
    assert_eq!(shares("securityadmin"), [inbound]);
}

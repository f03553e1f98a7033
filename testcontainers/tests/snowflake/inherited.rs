//! Inherited grants, MANAGE GRANTS on a container, and caller grants.

use regrant_testcontainers::snowflake::Simulator;

use super::{account, assert_all_fail, code, show};

const SWITCH: &str = "ALTER ACCOUNT SET FEATURE_RBAC_INHERITED_GRANTS = 'ENABLED'";
const IN_DATABASE: &str = "GRANT INHERITED SELECT ON ALL TABLES IN DATABASE db TO ROLE a";

async fn opted_in(sql: &str) -> Simulator {
    account(&format!("{SWITCH}; {sql}")).await
}

#[tokio::test]
async fn an_account_has_to_opt_in() {
    let sim = account("").await;
    let parameter = || {
        show(
            &sim,
            "SHOW PARAMETERS LIKE '%inherited%' IN ACCOUNT",
            "value",
        )
    };
    assert_eq!(parameter(), ["DISABLED"]);
    assert_eq!(code(&sim, IN_DATABASE), "000002");
    assert_eq!(
        code(&sim, "GRANT MANAGE GRANTS ON DATABASE db TO a"),
        "003008"
    );
    sim.execute(SWITCH).unwrap();
    assert_eq!(parameter(), ["ENABLED"]);
}

#[tokio::test]
async fn an_inherited_grant_is_one_row_with_no_name() {
    let sim = opted_in(IN_DATABASE).await;
    let columns = "granted_on name is_inherited inherited_from inherited_from_database \
        inherited_from_schema";
    let row = "TABLE||true|DATABASE|DB|NULL";
    assert_eq!(show(&sim, "SHOW GRANTS TO ROLE a", columns), [row]);
    assert_eq!(
        show(&sim, "SHOW INHERITED GRANTS IN DATABASE db", columns),
        [row]
    );
    assert!(show(&sim, "SHOW INHERITED GRANTS IN SCHEMA db.s", columns).is_empty());
    assert_eq!(
        show(&sim, "SHOW GRANTS ON TABLE db.s.t", columns),
        [
            "TABLE|DB.S.T|false|NULL|NULL|NULL",
            "TABLE|DB.S.T|true|DATABASE|DB|NULL"
        ]
    );
    assert_eq!(show(&sim, "USE ROLE a; SHOW DATABASES", "name"), ["DB"]);
    assert!(
        show(
            &sim,
            "USE ROLE a; SHOW SCHEMAS LIKE 's' IN DATABASE db",
            "name"
        )
        .is_empty()
    );
    assert!(
        show(
            &sim,
            "DROP ROLE a; SHOW INHERITED GRANTS IN DATABASE db",
            "name"
        )
        .is_empty()
    );
}

#[tokio::test]
async fn only_a_revoke_at_the_same_level_removes_it() {
    let sim = opted_in(IN_DATABASE).await;
    sim.execute(
        "CREATE TABLE db.s.later (id INT); CREATE DYNAMIC TABLE db.s.d AS SELECT 1;
         REVOKE SELECT ON TABLE db.s.later FROM ROLE a;
         REVOKE INHERITED SELECT ON ALL TABLES IN SCHEMA db.s FROM ROLE a;
         REVOKE INHERITED SELECT ON ALL TABLES IN ACCOUNT FROM ROLE a",
    )
    .unwrap();
    assert!(sim.has_privilege("a", "SELECT", "TABLE", "db.s.later"));
    assert!(!sim.has_privilege("a", "SELECT", "TABLE", "db.s.d"));
    sim.execute("REVOKE INHERITED SELECT ON ALL TABLES IN DATABASE db FROM ROLE a")
        .unwrap();
    assert!(!sim.has_privilege("a", "SELECT", "TABLE", "db.s.later"));
}

#[tokio::test]
async fn a_grant_on_the_account_reaches_personal_databases_but_not_applications() {
    let sim = opted_in(
        "CREATE DATABASE user$alice; CREATE APPLICATION app; CREATE SCHEMA app.s;
         CREATE DATABASE vendor FROM SHARE p.s;
         GRANT INHERITED USAGE ON ALL SCHEMAS IN ACCOUNT TO ROLE a",
    )
    .await;
    assert!(sim.has_privilege("a", "USAGE", "SCHEMA", "user$alice.public"));
    assert!(!sim.has_privilege("a", "USAGE", "SCHEMA", "app.s"));
    assert!(!sim.has_privilege("a", "USAGE", "SCHEMA", "vendor.shared"));
}

#[tokio::test]
async fn much_cannot_be_inherited() {
    let sim = opted_in("CREATE DATABASE vendor FROM SHARE p.s; CREATE SHARE sh").await;
    assert_all_fail(
        &sim,
        "001003",
        &[
            "GRANT INHERITED SELECT ON ALL TABLES IN ACCOUNT TO ROLE a WITH GRANT OPTION",
            "REVOKE INHERITED SELECT ON ALL TABLES IN ACCOUNT FROM ROLE a CASCADE",
            "GRANT INHERITED CREATE ROLE ON ACCOUNT TO ROLE a",
            "GRANT SELECT ON ALL TABLES IN ACCOUNT TO ROLE a",
        ],
    );
    assert_all_fail(
        &sim,
        "000002",
        &[
            "GRANT INHERITED OWNERSHIP ON ALL TABLES IN ACCOUNT TO ROLE a",
            "GRANT INHERITED USAGE ON ALL ROLES IN ACCOUNT TO ROLE a",
            "GRANT INHERITED USAGE ON ALL STREAMLITS IN DATABASE db TO ROLE a",
            "GRANT INHERITED USAGE ON ALL INTEGRATIONS IN ACCOUNT TO ROLE a",
            "GRANT INHERITED SELECT ON ALL VIEWS IN DATABASE vendor TO ROLE a",
            "GRANT INHERITED SELECT ON ALL TABLES IN DATABASE db TO SHARE sh",
            "GRANT INHERITED CREATE TABLE ON ALL SCHEMAS IN DATABASE db TO USER alice",
        ],
    );
}

#[tokio::test]
async fn manage_grants_on_a_container_is_authority_there_alone() {
    let sim = opted_in(
        "GRANT OWNERSHIP ON DATABASE db TO ROLE c; GRANT USAGE ON DATABASE db TO ROLE b;
         GRANT MANAGE GRANTS ON SCHEMA db.s TO ROLE b; USE ROLE b;
         GRANT INHERITED INSERT ON ALL TABLES IN SCHEMA db.s TO ROLE a;
         GRANT UPDATE ON FUTURE TABLES IN SCHEMA db.s TO ROLE a;
         GRANT DELETE ON TABLE db.s.t TO ROLE a",
    )
    .await;
    assert!(sim.has_privilege("a", "INSERT", "TABLE", "db.s.t"));
    assert!(sim.has_privilege("b", "MANAGE GRANTS", "SCHEMA", "db.s"));
    assert!(!sim.has_privilege("c", "MANAGE GRANTS", "DATABASE", "db"));
    assert_eq!(code(&sim, &format!("USE ROLE b; {IN_DATABASE}")), "003001");
    assert_eq!(code(&sim, &format!("USE ROLE c; {IN_DATABASE}")), "003001");
    assert_all_fail(
        &sim,
        "003102",
        &[
            "USE ROLE b; GRANT MANAGE GRANTS ON SCHEMA db.s TO ROLE a",
            "USE ROLE c; GRANT MANAGE GRANTS ON DATABASE db TO ROLE a",
        ],
    );
}

#[tokio::test]
async fn caller_grants_have_a_listing_of_their_own_and_give_nothing() {
    let sim = account(
        "GRANT CALLER SELECT ON TABLE db.s.t TO ROLE a;
         GRANT INHERITED CALLER USAGE ON ALL SCHEMAS IN DATABASE db TO ROLE a",
    )
    .await;
    let listed = || {
        show(
            &sim,
            "SHOW CALLER GRANTS TO ROLE a",
            "privilege granted_on name inherited_from",
        )
    };
    assert_eq!(
        listed(),
        ["SELECT|TABLE|DB.S.T|NULL", "USAGE|SCHEMA||DATABASE"]
    );
    assert!(show(&sim, "SHOW GRANTS TO ROLE a", "name").is_empty());
    assert!(!sim.has_privilege("a", "SELECT", "TABLE", "db.s.t"));
    let revoke = "REVOKE ALL CALLER PRIVILEGES ON TABLE db.s.t FROM ROLE a";
    assert_eq!(
        code(&sim, &format!("USE ROLE securityadmin; {revoke}")),
        "003001"
    );
    sim.execute(revoke).unwrap();
    assert_eq!(listed(), ["USAGE|SCHEMA||DATABASE"]);
}

//! Who may grant what, and to whom.

use super::{account, assert_all_fail, code, show};

#[tokio::test]
async fn an_account_privilege_takes_its_grant_option() {
    let sim = account("").await;
    let grant = "USE ROLE securityadmin; GRANT EXECUTE TASK ON ACCOUNT TO ROLE a";
    assert_eq!(code(&sim, grant), "003102");
    sim.execute("GRANT EXECUTE TASK ON ACCOUNT TO ROLE securityadmin WITH GRANT OPTION")
        .unwrap();
    sim.execute(grant).unwrap();
    sim.execute("GRANT CREATE ROLE, CREATE DATABASE, USE AI FUNCTION ai_complete ON ACCOUNT TO a")
        .unwrap();
    assert_eq!(
        show(&sim, "SHOW GRANTS TO ROLE a", "privilege granted_by"),
        [
            "EXECUTE TASK|SECURITYADMIN",
            "CREATE ROLE|USERADMIN",
            "CREATE DATABASE|SYSADMIN",
            "USE AI FUNCTION AI_COMPLETE|ACCOUNTADMIN"
        ]
    );
    sim.execute("GRANT ALL ON ACCOUNT TO ROLE sysadmin")
        .unwrap();
}

#[tokio::test]
async fn a_role_that_was_passed_on_needs_cascade() {
    let sim =
        account("GRANT ROLE a TO ROLE b WITH GRANT OPTION; USE ROLE b; GRANT ROLE a TO c").await;
    assert_all_fail(
        &sim,
        "003935",
        &[
            "REVOKE ROLE a FROM ROLE b",
            "REVOKE GRANT OPTION FOR ROLE a FROM ROLE b RESTRICT",
        ],
    );
    let members = || show(&sim, "SHOW GRANTS OF ROLE a", "grantee_name granted_by");
    assert_eq!(members(), ["B|ACCOUNTADMIN", "C|B"]);
    sim.execute("GRANT ROLE a TO ROLE c; REVOKE ROLE a FROM ROLE b CASCADE")
        .unwrap();
    assert_eq!(members(), ["C|ACCOUNTADMIN"]);
}

#[tokio::test]
async fn system_roles_stay_beneath_each_other() {
    let sim = account("GRANT ROLE useradmin TO ROLE sysadmin").await;
    assert_eq!(
        code(&sim, "REVOKE ROLE sysadmin FROM ROLE accountadmin"),
        "003042"
    );
    sim.execute("REVOKE ROLE useradmin FROM ROLE sysadmin")
        .unwrap();
}

#[tokio::test]
async fn a_user_cannot_create_own_or_pass_on_a_role() {
    let sim = account("GRANT ALL ON DATABASE db TO USER alice").await;
    assert_all_fail(
        &sim,
        "001003",
        &[
            "GRANT ROLE a TO USER alice WITH GRANT OPTION",
            "REVOKE GRANT OPTION FOR ROLE a FROM USER alice",
            "REVOKE ROLE a FROM USER alice CASCADE",
        ],
    );
    assert_all_fail(
        &sim,
        "000002",
        &[
            "GRANT CREATE TABLE ON SCHEMA db.s TO USER alice",
            "GRANT CREATE ROLE ON ACCOUNT TO USER alice",
            "GRANT OWNERSHIP ON TABLE db.s.t TO USER alice",
        ],
    );
    assert_eq!(
        show(&sim, "SHOW GRANTS TO USER alice", "privilege"),
        ["USAGE", "MONITOR", "MODIFY", "APPLYBUDGET"]
    );
}

#[tokio::test]
async fn some_things_cannot_change_owner() {
    let sim = account(
        "CREATE MODEL MONITOR db.s.mm; CREATE SHARE sh; CREATE DATABASE vendor FROM SHARE p.s;
         CREATE APPLICATION app; CREATE APPLICATION ROLE app.r",
    )
    .await;
    assert_all_fail(
        &sim,
        "000002",
        &[
            "GRANT OWNERSHIP ON MODEL MONITOR db.s.mm TO ROLE a",
            "GRANT OWNERSHIP ON SHARE sh TO ROLE a",
            "GRANT OWNERSHIP ON APPLICATION ROLE app.r TO ROLE a",
            "GRANT OWNERSHIP ON SCHEMA vendor.shared TO ROLE a",
            "GRANT OWNERSHIP ON ALL TABLES IN DATABASE vendor TO ROLE a",
            "GRANT OWNERSHIP ON FUTURE STREAMLITS IN SCHEMA db.s TO ROLE a",
            "GRANT OWNERSHIP ON FUTURE PASSWORD POLICIES IN SCHEMA db.s TO ROLE a",
        ],
    );
    sim.execute("GRANT OWNERSHIP ON DATABASE vendor TO ROLE a")
        .unwrap();
}

#[tokio::test]
async fn the_nearest_future_owner_wins_and_managed_schemas_are_skipped() {
    let sim = account(
        "CREATE SCHEMA db.m WITH MANAGED ACCESS;
         GRANT OWNERSHIP ON FUTURE TABLES IN DATABASE db TO ROLE a;
         GRANT OWNERSHIP ON FUTURE TABLES IN SCHEMA db.s TO ROLE b;
         CREATE TABLE db.m.n (id INT); CREATE TABLE db.public.n (id INT);
         CREATE TABLE db.s.n (id INT)",
    )
    .await;
    assert_eq!(
        show(
            &sim,
            "SHOW TABLES LIKE 'n' IN DATABASE db",
            "schema_name owner"
        ),
        ["M|ACCOUNTADMIN", "PUBLIC|A", "S|B"]
    );
    let second = "GRANT OWNERSHIP ON FUTURE TABLES IN SCHEMA db.s TO ROLE c";
    assert_eq!(code(&sim, second), "000002");
    sim.execute("REVOKE OWNERSHIP ON FUTURE TABLES IN SCHEMA db.s FROM ROLE b")
        .unwrap();
    sim.execute(second).unwrap();
    assert_eq!(
        show(
            &sim,
            "SHOW FUTURE GRANTS IN SCHEMA db.s",
            "privilege grantee_name"
        ),
        ["OWNERSHIP|C"]
    );
}

#[tokio::test]
async fn a_plain_grant_makes_a_timed_one_permanent() {
    let timed = "GRANT ROLE a TO USER alice FOR INTERVAL '24 hours'";
    let sim = account(timed).await;
    let is_permanent =
        |sql: &str| show(&sim, &format!("{sql}; SHOW GRANTS OF ROLE a"), "expires_on") == ["NULL"];
    assert!(!is_permanent(""));
    assert!(is_permanent("GRANT ROLE a TO USER alice"));
    assert!(is_permanent(timed));
    assert!(!is_permanent(&format!("{timed} RESET EXPIRATION")));
    assert_eq!(
        code(&sim, "GRANT ROLE a TO ROLE b FOR INTERVAL '1 day'"),
        "001003"
    );
}

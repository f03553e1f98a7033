//! What Snowflake itself provides, and the rows that have no grantor.

use regrant_testcontainers::snowflake::{Options, Simulator};

use super::{account, account_with, show};

const IMPORT: &str = "GRANT IMPORTED PRIVILEGES ON DATABASE snowflake TO ROLE a";

#[track_caller]
fn assert_holds(sim: &Simulator, role: &str, expected: &[&str]) {
    let sql = format!("SHOW GRANTS TO ROLE {role}");
    let rows = show(sim, &sql, "privilege granted_on name granted_by");
    for row in expected {
        assert!(rows.iter().any(|held| held == row), "{row} in {rows:#?}");
    }
}

#[tokio::test]
async fn imported_privileges_on_snowflake_have_no_grantor_and_can_be_revoked() {
    let sim = account(IMPORT).await;
    sim.execute("REVOKE DATABASE ROLE snowflake.cortex_user FROM ROLE a")
        .unwrap();
    assert_holds(
        &sim,
        "a",
        &[
            "USAGE|DATABASE|SNOWFLAKE|",
            "REFERENCE_USAGE|DATABASE|SNOWFLAKE|",
            "USAGE|DATABASE_ROLE|SNOWFLAKE.CORTEX_USER|",
            "USAGE|CLASS|SNOWFLAKE.CORE.BUDGET|",
            "READ|TAG|SNOWFLAKE.CORE.SEMANTIC_CATEGORY|",
        ],
    );
    sim.execute("REVOKE IMPORTED PRIVILEGES ON DATABASE snowflake FROM ROLE a")
        .unwrap();
    assert!(show(&sim, "SHOW GRANTS TO ROLE a", "name").is_empty());
}

#[tokio::test]
async fn imported_privileges_on_snowflake_have_a_second_form() {
    let options = Options::default()
        .snowflake_as_application(true)
        .imported_rows_have_grantor(true);
    let sim = account_with(options, IMPORT).await;
    assert_holds(
        &sim,
        "a",
        &[
            "USAGE|APPLICATION|SNOWFLAKE|",
            "USAGE|DATABASE_ROLE|SNOWFLAKE.CORTEX_USER|ACCOUNTADMIN",
        ],
    );
}

#[tokio::test]
async fn a_role_without_a_grantor_is_revoked_or_silently_kept() {
    for is_revoked in [true, false] {
        let options = Options::default().revoke_roles_without_grantor(is_revoked);
        let sim = account_with(options, "GRANT ROLE accountadmin TO USER alice").await;
        sim.grant_role_without_grantor("accountadmin", "alice")
            .unwrap();
        assert_eq!(
            show(
                &sim,
                "SHOW GRANTS OF ROLE accountadmin",
                "grantee_name granted_by"
            ),
            ["ALICE|"]
        );
        sim.execute("USE ROLE securityadmin; REVOKE ROLE accountadmin FROM USER alice")
            .unwrap();
        assert_eq!(
            sim.has_privilege("user:alice", "USAGE", "ROLE", "accountadmin"),
            !is_revoked
        );
    }
}

#[tokio::test]
async fn a_trial_account_has_a_first_user_and_much_for_public() {
    for grantor in ["", "ACCOUNTADMIN"] {
        let options = Options::default()
            .trial_account(true)
            .trial_defaults_have_grantor(!grantor.is_empty());
        let sim = Simulator::start(options).await.unwrap();
        assert_eq!(
            show(&sim, "SHOW GRANTS TO USER admin", "role granted_by"),
            ["ACCOUNTADMIN|", "ORGADMIN|"]
        );
        for row in [
            "VIEW LINEAGE|ACCOUNT|AB12345",
            "USAGE|ROLE|SNOWFLAKE_LEARNING_ROLE",
            "USAGE|DATABASE_ROLE|SNOWFLAKE.COPILOT_USER",
            r#"USAGE|APPLICATION_ROLE|SNOWFLAKE."CORTEX-MODEL-ROLE-ALL""#,
            "USAGE|COMPUTE_POOL|SYSTEM_COMPUTE_POOL_GPU",
            "USAGE|WAREHOUSE|SYSTEM$STREAMLIT_NOTEBOOK_WH",
            "USAGE|DATABASE|SNOWFLAKE_SAMPLE_DATA",
        ] {
            assert_holds(&sim, "public", &[&format!("{row}|{grantor}")]);
        }
        sim.execute(
            "REVOKE DATABASE ROLE snowflake.cortex_user, snowflake.alert_viewer FROM ROLE public;
             REVOKE VIEW LINEAGE ON ACCOUNT FROM ROLE public",
        )
        .unwrap();
        assert_holds(&sim, "public", &["USAGE|DATABASE_ROLE|ALERT_VIEWER|"]);
        assert!(!sim.has_privilege("public", "USAGE", "DATABASE ROLE", "snowflake.cortex_user"));
        assert!(!sim.has_privilege("public", "VIEW LINEAGE", "ACCOUNT", ""));
    }
}

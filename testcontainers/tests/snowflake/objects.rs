//! The rarer kinds of object, applications and personal databases.

use regrant_testcontainers::snowflake::Options;

use super::{account, account_with, assert_all_fail, code, show};

#[tokio::test]
async fn each_kind_is_created_listed_and_granted() {
    let sim = account("").await;
    for (kind, plural, privilege) in [
        ("CORTEX SEARCH SERVICE", "CORTEX SEARCH SERVICES", "OPERATE"),
        ("DBT PROJECT", "DBT PROJECTS", "MONITOR"),
        ("DATASET", "DATASETS", "USAGE"),
        ("TYPE", "TYPES", "USAGE"),
        ("ONLINE FEATURE TABLE", "ONLINE FEATURE TABLES", "SELECT"),
        ("CONTACT", "CONTACTS", "APPLY"),
        ("EXPERIMENT", "EXPERIMENTS", "CREATE"),
        ("GATEWAY", "GATEWAYS", "MODIFY"),
        ("NOTEBOOK", "NOTEBOOKS", "USAGE"),
        ("NETWORK RULE", "NETWORK RULES", "USAGE"),
        ("JOIN POLICY", "JOIN POLICIES", "APPLY"),
        ("PACKAGES POLICY", "PACKAGES POLICIES", "APPLY"),
        ("PRIVACY POLICY", "PRIVACY POLICIES", "APPLY"),
        (
            "STORAGE LIFECYCLE POLICY",
            "STORAGE LIFECYCLE POLICIES",
            "APPLY",
        ),
    ] {
        sim.execute(&format!(
            "GRANT CREATE {kind} ON SCHEMA db.s TO ROLE b; CREATE {kind} db.s.x;
             CREATE OR REPLACE ROLE a; GRANT {privilege} ON {kind} db.s.x TO ROLE a"
        ))
        .unwrap();
        assert_eq!(
            show(&sim, &format!("SHOW {plural} IN SCHEMA db.s"), "name"),
            ["X"]
        );
        assert_eq!(
            show(&sim, "SHOW GRANTS TO ROLE a", "granted_on"),
            [kind.replace(' ', "_")]
        );
    }
    sim.execute("CREATE SNOWFLAKE INTELLIGENCE si; CREATE NETWORK POLICY np")
        .unwrap();
    assert_eq!(show(&sim, "SHOW SNOWFLAKE INTELLIGENCES", "name"), ["SI"]);
    assert_eq!(show(&sim, "SHOW NETWORK POLICIES", "name"), ["NP"]);
}

#[tokio::test]
async fn a_test_can_add_a_privilege() {
    let sim = account("").await;
    assert_eq!(code(&sim, "GRANT TELEPORT ON TABLE db.s.t TO a"), "003008");
    sim.add_privilege("table", "teleport").unwrap();
    sim.add_privilege("account", "read minds").unwrap();
    sim.execute(
        "GRANT READ MINDS ON ACCOUNT TO a; GRANT TELEPORT ON TABLE db.s.t TO a;
         GRANT ALL ON TABLE db.s.t TO b",
    )
    .unwrap();
    assert_eq!(
        show(&sim, "SHOW GRANTS TO ROLE a", "privilege"),
        ["READ MINDS", "TELEPORT"]
    );
    assert!(sim.has_privilege("b", "TELEPORT", "TABLE", "db.s.t"));
    assert!(sim.add_privilege("gadget", "usage").is_err());
}

#[tokio::test]
async fn too_many_databases_are_an_error() {
    let sim = account_with(Options::default().row_cap(1), "").await;
    assert_eq!(code(&sim, "SHOW DATABASES"), "090153");
    assert_eq!(
        show(&sim, "SHOW DATABASES LIMIT 1 FROM 'DB'", "name"),
        ["SNOWFLAKE"]
    );
}

#[tokio::test]
async fn an_applications_owner_grants_its_roles() {
    let sim = account(
        "GRANT CREATE APPLICATION ON ACCOUNT TO ROLE c;
         GRANT APPLICATION ROLE snowflake.events_viewer TO ROLE a; USE ROLE c;
         CREATE APPLICATION app FROM APPLICATION PACKAGE p; CREATE APPLICATION ROLE app.r;
         GRANT APPLICATION ROLE app.r TO ROLE a; GRANT APPLICATION ROLE app.r TO USER alice",
    )
    .await;
    assert_eq!(
        show(&sim, "SHOW GRANTS TO ROLE a", "privilege granted_on name"),
        [
            "USAGE|APPLICATION_ROLE|SNOWFLAKE.EVENTS_VIEWER",
            "USAGE|APPLICATION_ROLE|APP.R"
        ]
    );
    assert_eq!(
        show(
            &sim,
            "SHOW GRANTS OF APPLICATION ROLE app.r",
            "granted_to grantee_name"
        ),
        ["ROLE|A", "USER|ALICE"]
    );
    assert_eq!(
        show(
            &sim,
            "SHOW APPLICATION ROLES IN APPLICATION app",
            "name owner"
        ),
        ["R|APP"]
    );
    assert_eq!(
        show(&sim, "SHOW APPLICATIONS", "name"),
        ["APP", "SNOWFLAKE"]
    );
    assert_eq!(
        show(&sim, "SHOW DATABASES LIKE 'app'", "kind"),
        ["APPLICATION"]
    );
    assert_eq!(
        code(&sim, "USE ROLE a; GRANT APPLICATION ROLE app.r TO ROLE b"),
        "003001"
    );
    assert!(sim.has_privilege("a", "USAGE", "APPLICATION ROLE", "app.r"));
    sim.execute("USE ROLE c; REVOKE APPLICATION ROLE app.r FROM ROLE a")
        .unwrap();
    assert!(!sim.has_privilege("a", "USAGE", "APPLICATION ROLE", "app.r"));
}

#[tokio::test]
async fn a_personal_database_gives_roles_all_but_create_and_ownership() {
    let sim = account(
        "CREATE DATABASE user$alice; GRANT READ ON WORKSPACE user$alice.public.default$ TO ROLE a",
    )
    .await;
    assert_eq!(
        show(&sim, "SHOW DATABASES LIKE 'user$%'", "name kind"),
        ["USER$ALICE|PERSONAL DATABASE"]
    );
    assert_eq!(
        show(&sim, "SHOW GRANTS TO ROLE a", "name granted_by"),
        ["USER$ALICE.PUBLIC.DEFAULT$|ALICE"]
    );
    assert_all_fail(
        &sim,
        "000002",
        &[
            "GRANT CREATE SCHEMA ON DATABASE user$alice TO ROLE a",
            "GRANT OWNERSHIP ON SCHEMA user$alice.public TO ROLE a",
        ],
    );
}

//! A role's settings for one database only.

use regrant_core::{Policy, Snapshots, Status, import};
use regrant_postgres::Postgres;
use regrant_testcontainers::conformance::compare_plans;
use regrant_testcontainers::postgres::PASSWORD;

use crate::rig::{Rig, any_hazard, assert_says, connect, policy, statements, try_apply};

/// Each setting of `role` as `database:name=value`, with `*` for every database.
fn settings(rig: &Rig, role: &str) -> Vec<String> {
    let rows = rig.sql(&format!(
        "SELECT coalesce(datname, '*') || ':' || unnest(setconfig)
         FROM pg_db_role_setting LEFT JOIN pg_database ON oid = setdatabase
         WHERE setrole = '{role}'::regrole"
    ));
    let mut settings = Vec::from_iter(rows.lines().map(str::to_owned));
    settings.sort();
    settings
}

#[tokio::test]
async fn each_listed_database_has_its_whole_list_and_all_else_is_left_alone() {
    let rig = Rig::new(&format!(
        r#"CREATE DATABASE "shop.Eu ""1'"; CREATE ROLE api LOGIN PASSWORD '{PASSWORD}';
           ALTER ROLE api SET work_mem = '1MB';
           ALTER ROLE api IN DATABASE shop SET lock_timeout = '1s';
           ALTER ROLE api IN DATABASE shop SET app.jwt_secret = 'hunter2';
           ALTER ROLE api IN DATABASE shop SET "App.Tenant" = 'hunter3';
           ALTER ROLE api IN DATABASE postgres SET work_mem = '3MB';
           ALTER ROLE api IN DATABASE "shop.Eu ""1'" SET work_mem = '5MB';"#
    ));
    let target = "roles:
  api: { settings_in: { Shop: { Work_Mem: 2MB, search_path: [app, '\"A b\"'] } } }
  web: { settings_in: { '\"shop.Eu \"\"1''\"': { app.tenant: \"o'x\" } } }";
    let plan = rig.plan(target).await;
    let json = serde_json::to_string(&plan).unwrap();
    assert!(!json.contains("hunter"), "{json}");
    assert_says(
        json,
        &["settings_in.shop.work_mem", "(hidden)", "api has some"],
    );
    let record = plan.apply(&any_hazard()).await.unwrap();
    let mut changes = record.targets()[0].changes();
    assert!(changes.all(|(_, status)| status == Status::Proved));
    assert!(rig.plan(target).await.is_empty());
    assert_eq!(
        settings(&rig, "api"),
        [
            "*:work_mem=1MB",
            "postgres:work_mem=3MB",
            "shop.Eu \"1':work_mem=5MB",
            "shop:app.jwt_secret=hunter2",
            "shop:search_path=app, \"A b\"",
            "shop:work_mem=2MB",
        ]
    );
    // The session that resets one spelling of a custom parameter goes on with it.
    assert_eq!(settings(&rig, "web"), ["shop.Eu \"1':App.Tenant=o'x"]);
    let session = connect(&rig.server.url("api", PASSWORD, "shop")).await;
    let row = session.query_one("SHOW work_mem", &[]).await.unwrap();
    assert_eq!(row.get::<_, &str>(0), "2MB");

    assert_eq!(
        rig.converge("roles: { api: { settings: {}, settings_in: { postgres: {} } } }")
            .await,
        [
            r#"ALTER ROLE "api" RESET "work_mem";"#,
            r#"ALTER ROLE "api" IN DATABASE "postgres" RESET "work_mem";"#,
        ]
    );

    let drafted = import(&Postgres, None, &[], &rig.options()).await.unwrap();
    assert!(!drafted.text().contains("hunter"));
    assert_says(
        drafted.notes().join("\n"),
        &["settings of web in database", "may hold a secret"],
    );
    let before = settings(&rig, "api");
    rig.sql(
        r#"ALTER ROLE api IN DATABASE "shop.Eu ""1'" RESET ALL;
           ALTER ROLE api IN DATABASE shop SET lock_timeout = '9s'"#,
    );
    let imported = Policy::parse("regrant.yaml", drafted.text(), &[&Postgres]).unwrap();
    try_apply(&imported, &rig.options()).await.unwrap();
    assert_eq!(settings(&rig, "api"), before);
}

#[tokio::test]
async fn what_the_server_lacks_or_the_login_may_not_do_is_refused() {
    let rig = Rig::as_admin(
        "CREATE ROLE boss SUPERUSER; CREATE ROLE ci LOGIN CREATEROLE; CREATE ROLE plain ROLE ci;
         ALTER ROLE ci IN DATABASE shop SET role = plain;
         ALTER ROLE admin IN DATABASE template1 SET default_transaction_read_only = off;
         SET ROLE admin; CREATE ROLE api;",
    );
    let of = |role: &str, settings: &str| {
        let powers = match role {
            "admin" => "createrole: true, createdb: true, ",
            "boss" => "superuser: true, ",
            _ => "",
        };
        format!("roles: {{ {role}: {{ {powers}settings_in: {{ {settings} }} }} }}")
    };
    for (role, settings, words) in [
        ("api", "shpo: {}", "there is no database `shpo`"),
        ("api", "shpo: {}", "regrant.yaml:5"),
        ("api", "shpo: {}", "did you mean `shop`?"),
        ("api", "shop: { log_statement: all }", "superuser"),
        ("api", "shop: { wal_level: logical }", "from `settings_in`"),
        ("boss", "shop: { work_mem: 1MB }", "superuser"),
        (
            "admin",
            "shop: { role: api }",
            "another role than now in database shop",
        ),
        (
            "admin",
            "postgres: { default_transaction_read_only: on }",
            "unable to write in database postgres",
        ),
        (
            "admin",
            "shop: { local_preload_libraries: x }",
            "load libraries at login",
        ),
        (
            "admin",
            "template1: {}",
            "lets it write in database template1",
        ),
    ] {
        assert_says(rig.refusal(&of(role, settings)).await, &[words]);
    }
    for role in ["api", "admin"] {
        rig.converge(&of(role, "postgres: { work_mem: 1MB }")).await;
    }

    // In this database `ci` acts as a role that cannot create another.
    let mut options = rig.options();
    options.for_logins = vec!["ci".to_owned()];
    let plan = policy("roles: { web: }").plan(&options).await.unwrap();
    assert_says(plan.refusals().unwrap_err(), &["CREATEROLE"]);
}

#[tokio::test]
async fn a_snapshot_gives_the_live_plan_and_holds_no_custom_value() {
    let rig = Rig::new(
        "CREATE ROLE api; ALTER ROLE api IN DATABASE shop SET app.tenant = 'acme';
         ALTER ROLE api IN DATABASE postgres SET app.tenant = 'hunter2';",
    );
    let snapshots = policy("roles: {}").snapshot(&rig.options()).await.unwrap();
    let text = snapshots.to_json().unwrap();
    assert!(!text.contains("acme") && !text.contains("hunter2"));

    let target = policy(
        "roles: { api: { settings_in: { shop: { app.tenant: acme }, postgres: { app.tenant: b } } } }",
    );
    let snapshots = Snapshots::parse(&text).unwrap();
    let planned = target.plan_from(&snapshots, &rig.options()).unwrap();
    assert_eq!(
        statements(&planned),
        [r#"ALTER ROLE "api" IN DATABASE "postgres" SET "app.tenant" = 'b';"#]
    );
    compare_plans(&target.plan(&rig.options()).await, &Ok(planned)).unwrap();
}

#[test]
fn mistakes_are_found_offline() {
    for (settings, words) in [
        ("'shop_*': {}", "not the exact name of a database"),
        ("shop.eu: {}", "not the exact name of a database"),
        ("'\"a\"b\"': {}", "not the exact name of a database"),
        ("shop: {}, SHOP: {}", "stands twice"),
        ("shop: ", "needs a map of settings"),
        ("work_mem: 8MB", "needs a map of settings"),
        ("shop: { app.: x }", "not a parameter's name"),
        ("shop: { app.jwt_secret: hunter2 }", "looks like a secret"),
        (
            "shop: { session_preload_libraries: '' }",
            "refuse the login",
        ),
    ] {
        let text = format!(
            "version: 1\npostgres: {{ app: {{ roles: {{ api: {{ settings_in: {{ {settings} }} }} }} }} }}"
        );
        let error = Policy::parse("regrant.yaml", text, &[&Postgres]).unwrap_err();
        assert!(!error.to_string().contains("hunter2"));
        assert_says(error, &[words]);
    }
}

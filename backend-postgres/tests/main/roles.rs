//! Attributes, settings, passwords, dropping and offboarding.

use regrant_core::{Environment, Options, Policy};
use regrant_postgres::Postgres;
use regrant_testcontainers::postgres;

use crate::rig::{Rig, any_hazard, assert_says, connect, hazards, policy, statements};

fn with_password(rig: &Rig, password: &str) -> Options {
    Options::new(
        Environment::default()
            .with("DATABASE_URL", rig.url())
            .with("SECRET", password),
    )
}

#[tokio::test]
async fn attributes_and_settings_converge_however_they_are_spelled() {
    let rig = Rig::new("CREATE ROLE r CREATEDB BYPASSRLS; ALTER ROLE r SET lock_timeout = '1s';");
    rig.converge(
        r#"roles:
  r:
    login: true
    inherit: false
    replication: true
    connection_limit: 3
    valid_until: 2040-01-02T03:00:00+01:00
    comment: "it's \\ ; -- é"
    settings: { TimeZone: UTC, datestyle: 'ISO, DMY', search_path: ['"$user"', Sales, '"A, b"'], app.mode: "it's" }"#,
    )
    .await;
    rig.expect(
        r#"SELECT rolcanlogin AND rolreplication AND NOT (rolinherit OR rolcreatedb OR rolbypassrls) FROM pg_roles WHERE rolname = 'r'
           SELECT rolconnlimit = 3 AND rolvaliduntil = '2040-01-02 02:00+00' FROM pg_roles WHERE rolname = 'r'
           shobj_description('r'::regrole, 'pg_authid') = 'it''s \ ; -- é'
           SELECT cardinality(setconfig) = 4 AND 'search_path="$user", sales, "A, b"' = ANY(setconfig) FROM pg_db_role_setting"#,
    );
    let ran = rig.converge("roles: { r: }").await;
    assert_eq!(
        ran.iter()
            .filter(|text| text.starts_with("ALTER"))
            .collect::<Vec<_>>(),
        [r#"ALTER ROLE "r" NOREPLICATION;"#]
    );
    rig.converge("roles: { r: { valid_until: infinity, settings: {} } }")
        .await;
    rig.expect("SELECT count(*) = 0 FROM pg_db_role_setting");
}

#[tokio::test]
async fn a_password_is_hashed_compared_and_never_shown() {
    let rig = Rig::with(postgres::Options::default().log_statements(), "");
    let target = "roles: { etl: { login: true, password_env: SECRET } }";
    for password in ["hunter2'\\ \u{a0}é", "hunter2-again"] {
        let options = with_password(&rig, password);
        let plan = policy(target).plan(&options).await.unwrap();
        let mut shown = format!(
            "{options:?} {plan:?} {:?} {}",
            statements(&plan),
            serde_json::to_string(&plan).unwrap()
        );
        let record = plan.apply(&any_hazard()).await.unwrap();
        shown += &format!("{record:?} {}", serde_json::to_string(&record).unwrap());
        assert!(
            !["hunter2", "SCRAM-SHA-256$", postgres::PASSWORD]
                .iter()
                .any(|secret| shown.contains(secret)),
            "{shown}"
        );
        connect(&rig.server.url("etl", password, "shop")).await;
        assert!(policy(target).plan(&options).await.unwrap().is_empty());
    }
    assert!(!rig.server.log().unwrap().contains("hunter2"));
}

#[tokio::test]
async fn a_failing_statement_does_not_quote_its_password() {
    let rig = Rig::new("CREATE ROLE etl");
    let (session, mut options) = (rig.session().await, with_password(&rig, "hunter2"));
    options.lock_timeout = std::time::Duration::from_millis(50);
    session
        .batch_execute("BEGIN; ALTER ROLE etl LOGIN")
        .await
        .unwrap();
    let plan = policy("hash_passwords: false\nroles: { etl: { password_env: SECRET } }")
        .plan(&options)
        .await
        .unwrap();
    let error = plan.apply(&any_hazard()).await.unwrap_err();
    let shown = format!("{error} {error:?}");
    assert!(
        shown.contains("PASSWORD :'SECRET'") && !shown.contains("hunter2"),
        "{shown}"
    );
    session.batch_execute("COMMIT").await.unwrap();
    rig.converge_with(
        "hash_passwords: false\nroles: { etl: { password_env: SECRET } }",
        &options,
    )
    .await;
    connect(&rig.server.url("etl", "hunter2", "shop")).await;
}

#[tokio::test]
async fn a_password_that_cannot_be_read_is_set_once_and_on_request() {
    let rig = Rig::as_admin("");
    let target = "roles: { etl: { login: true, password_env: SECRET } }";
    rig.converge_with(target, &with_password(&rig, "first"))
        .await;
    let mut options = with_password(&rig, "second");
    let plan = policy(target).plan(&options).await.unwrap();
    assert!(plan.is_empty());
    assert_says(
        plan.targets()[0].blind_spots().join("\n"),
        &["etl", "Options::rotate_passwords"],
    );
    options.rotate_passwords.push("etl".to_owned());
    policy(target)
        .plan(&options)
        .await
        .unwrap()
        .apply(&any_hazard())
        .await
        .unwrap();
    connect(&rig.server.url("etl", "second", "shop")).await;
}

#[tokio::test]
async fn a_dropped_role_leaves_its_data_in_every_database() {
    let rig = Rig::new(
        "CREATE ROLE old; CREATE ROLE heir; CREATE ROLE giver; CREATE ROLE taker; CREATE ROLE team;
         GRANT team TO old WITH ADMIN OPTION; CREATE TABLE t (a int); GRANT SELECT ON t TO giver, old WITH GRANT OPTION;
         SET ROLE giver; GRANT SELECT (a) ON t TO old; SET ROLE old; GRANT SELECT ON t TO taker; GRANT team TO taker; RESET ROLE;
         CREATE POLICY both_roles ON t TO old, taker USING (true); CREATE POLICY alone ON t TO old USING (true);
         CREATE FOREIGN DATA WRAPPER w; CREATE SERVER far FOREIGN DATA WRAPPER w; CREATE USER MAPPING FOR old SERVER far;
         ALTER DEFAULT PRIVILEGES FOR ROLE old REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC;
         ALTER DEFAULT PRIVILEGES FOR ROLE heir IN SCHEMA public GRANT SELECT ON TABLES TO old;
         GRANT EXECUTE ON FUNCTION pg_ls_dir(text) TO old; GRANT CREATE ON TABLESPACE pg_default TO old;
         CREATE DATABASE elsewhere OWNER old;
         \\c elsewhere
         CREATE TABLE kept AS SELECT 1 AS a; ALTER TABLE kept OWNER TO old; SELECT lo_create(7); ALTER LARGE OBJECT 7 OWNER TO old;
         CREATE COLLATION c FROM \"C\"; ALTER COLLATION c OWNER TO old;",
    );
    assert_says(
        rig.refusal("roles: { old: { absent: true } }").await,
        &["old", "reassign_to"],
    );
    let target = "roles: { old: { absent: true, reassign_to: heir }, heir: { external: true } }";
    assert_says(
        hazards(&rig.plan(target).await).join(" "),
        &["drop-role", "cascade"],
    );
    rig.converge(target).await;
    rig.expect(
        "to_regrole('old') IS NULL
         SELECT array_agg(polname::text) = '{both_roles}' FROM pg_policy
         SELECT datdba = 'heir'::regrole FROM pg_database WHERE datname = 'elsewhere'",
    );
    assert_eq!(
        rig.sql(
            "\\c elsewhere\nSELECT a, tableowner FROM kept, pg_tables WHERE tablename = 'kept'"
        ),
        "1|heir"
    );
}

#[tokio::test]
async fn offboarding_reaches_past_the_scope() {
    let rig = Rig::new(
        "CREATE ROLE mallory LOGIN PASSWORD 'x'; CREATE ROLE dba_team; GRANT dba_team TO mallory; CREATE SCHEMA hidden;
         CREATE TABLE hidden.t (); CREATE TABLE own (); ALTER TABLE own OWNER TO mallory; GRANT SELECT ON hidden.t TO mallory;
         CREATE DATABASE elsewhere;
         \\c elsewhere
         CREATE TABLE far (); GRANT SELECT ON far TO mallory;",
    );
    let still_connected = connect(&rig.server.url("mallory", "x", "shop")).await;
    let text = "version: 1\npeople: { mallory: { offboarded: true }, gone: { offboarded: true } }
postgres: { app: { scope: { schemas: public, except_roles: 'dba_*' } } }";
    let policy = Policy::parse("regrant.yaml", text, &[&Postgres]).unwrap();
    let plan = policy.plan(&rig.options()).await.unwrap();
    assert_says(
        plan.targets()[0].warnings().join("\n"),
        &["public.own", "an account for gone"],
    );
    plan.apply(&any_hazard()).await.unwrap();
    assert!(still_connected.simple_query("SELECT 1").await.is_err());
    rig.expect(
        "NOT has_table_privilege('mallory', 'hidden.t', 'select')
         NOT pg_has_role('mallory', 'dba_team', 'member')
         SELECT NOT rolcanlogin FROM pg_roles WHERE rolname = 'mallory'",
    );
    assert_eq!(
        rig.sql("\\c elsewhere\nSELECT has_table_privilege('mallory', 'far', 'select')"),
        "f"
    );
    assert!(policy.plan(&rig.options()).await.unwrap().is_empty());
}

#[tokio::test]
async fn each_way_to_superuser_is_a_hazard() {
    let rig =
        Rig::new("CREATE ROLE boss SUPERUSER; CREATE ROLE deputies IN ROLE boss; CREATE ROLE r;");
    for roles in [
        "r: { superuser: true }",
        "new: { superuser: true }",
        "r: { member_of: deputies }, deputies: { external: true }",
    ] {
        assert_eq!(
            hazards(&rig.plan(&format!("roles: {{ {roles} }}")).await),
            ["superuser"],
            "{roles}"
        );
    }
}

#[tokio::test]
async fn a_setting_that_cannot_work_is_caught_beforehand() {
    let rig = Rig::new("");
    let with = |setting: &str| {
        format!(
            "version: 1\npostgres: {{ app: {{ roles: {{ r: {{ settings: {{ {setting} }} }} }} }} }}"
        )
    };
    for empty in [
        "session_preload_libraries: []",
        "local_preload_libraries: ''",
    ] {
        assert_says(
            Policy::parse("regrant.yaml", with(empty), &[&Postgres])
                .err()
                .unwrap(),
            &["refuse the login"],
        );
    }
    let own = "roles: { postgres: { superuser: true, settings: { session_preload_libraries: missing } } }";
    assert_says(
        rig.refusal(own).await,
        &["would lock out postgres", "load libraries"],
    );
    assert_says(
        rig.refusal("roles: { r: { settings: { shared_buffers: 1GB } } }")
            .await,
        &["cannot be set for one role"],
    );
    let plan =
        rig.plan("roles: { r: { settings: { wrok_mem: 4MB, work_mem: 4MB, app.mode: x, role: postgres } } }").await;
    let [warning] = plan.targets()[0].warnings() else {
        panic!("{:?}", plan.targets()[0].warnings())
    };
    assert_says(warning, &["no parameter `wrok_mem`"]);
}

#[tokio::test]
async fn the_old_value_of_a_custom_setting_is_never_shown() {
    let rig = Rig::new(
        "CREATE ROLE r; ALTER ROLE r SET app.dsn = 'hunter2'; ALTER ROLE r SET app.mode = 'hunter2';",
    );
    let target = "roles: { r: { settings: { app.mode: new } } }";
    let shown = serde_json::to_string(&rig.plan(target).await).unwrap();
    assert!(
        shown.contains("settings.app.dsn") && !shown.contains("hunter2"),
        "{shown}"
    );
    rig.converge(target).await;
    rig.expect("SELECT setconfig = '{app.mode=new}' FROM pg_db_role_setting");
}

#[tokio::test]
async fn a_role_is_dropped_although_it_has_a_subscription_a_trigger_or_the_toast_schema() {
    let rig = Rig::new(
        "CREATE ROLE subscriber SUPERUSER; CREATE ROLE watcher SUPERUSER; CREATE ROLE heir;
         CREATE FUNCTION idle() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN END';
         GRANT USAGE ON SCHEMA pg_toast TO watcher;
         SET ROLE watcher; CREATE EVENT TRIGGER idle ON sql_drop EXECUTE FUNCTION idle();
         SET ROLE subscriber; CREATE SUBSCRIPTION s CONNECTION 'dbname=never' PUBLICATION p WITH (connect = false);",
    );
    assert_says(
        rig.refusal("roles: { subscriber: { absent: true } }").await,
        &["add `reassign_to"],
    );
    let to_heir = "roles: { watcher: { absent: true, reassign_to: heir }, heir: }";
    assert_says(
        rig.refusal(to_heir).await,
        &["only a superuser can be given"],
    );
    let gone = "{ absent: true, reassign_to: postgres }";
    rig.converge(&format!("roles: {{ watcher: {gone}, subscriber: {gone} }}"))
        .await;
    rig.expect(
        "SELECT subowner = 'postgres'::regrole FROM pg_subscription\nto_regrole('watcher') IS NULL",
    );
}

#[tokio::test]
async fn a_custom_setting_that_is_stored_with_capitals_is_changed_in_place() {
    let rig = Rig::new(
        r#"CREATE ROLE a; CREATE ROLE b; CREATE ROLE c;
        ALTER ROLE b SET "App.TenantId" = '1'; ALTER ROLE c SET "App.TenantId" = '1'"#,
    );
    rig.converge(
        "roles: { a: { settings: { app.tenantid: 3 } }, b: { settings: { App.TenantId: 2 } }, c: { settings: {} } }",
    )
    .await;
    let stored =
        rig.sql("SELECT rolconfig FROM pg_roles WHERE rolname IN ('a', 'b', 'c') ORDER BY rolname");
    assert_eq!(stored.trim(), "{App.TenantId=3}\n{App.TenantId=2}");
}

#[tokio::test]
async fn a_limit_or_a_date_that_ends_a_login_counts_as_a_revoke() {
    let rig = Rig::new(
        "CREATE ROLE a LOGIN; CREATE ROLE b LOGIN; CREATE ROLE c LOGIN VALID UNTIL '2001-01-01'",
    );
    let plan = rig
        .plan("roles: { a: { connection_limit: 0 }, b: { valid_until: 2002-01-01 }, c: { valid_until: 2002-01-01 } }")
        .await;
    assert_eq!(
        plan.targets()[0].warnings(),
        [
            "a will be allowed no connections",
            "b will have an expired password"
        ]
    );
    assert_eq!(
        [1, 2].map(|limit| plan.check(&any_hazard().max_revokes(limit)).is_ok()),
        [false, true]
    );
}

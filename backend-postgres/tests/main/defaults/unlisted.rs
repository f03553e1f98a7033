//! Access that the policy never speaks of, and removals that stay undone.

use crate::rig::{Rig, assert_says, incomplete};

#[tokio::test]
async fn a_stranger_with_access_keeps_a_plan_from_being_in_sync() {
    let rig = Rig::new(
        "CREATE ROLE clerk; CREATE ROLE olga LOGIN; CREATE ROLE dba_1 IN ROLE clerk; CREATE ROLE boss SUPERUSER IN ROLE clerk;
         CREATE ROLE maker; CREATE SCHEMA hr; CREATE TABLE hr.pay (id int); ALTER TABLE hr.pay OWNER TO maker;
         GRANT ALL ON SCHEMA hr TO maker; GRANT SELECT ON hr.pay TO dba_1, boss, PUBLIC, pg_monitor",
    );
    let target = |unlisted| {
        format!("scope: {{ except_roles: 'dba_*', unlisted: {unlisted} }}\nroles: {{ clerk: }}")
    };
    assert_eq!(incomplete(&rig.plan(&target("report")).await), "");
    for (given, named) in [
        (
            "GRANT SELECT (id) ON hr.pay TO olga",
            "olga on column hr.pay.id",
        ),
        (
            "ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO olga",
            "olga on future tables",
        ),
        ("GRANT clerk TO olga", "olga in clerk"),
    ] {
        rig.sql(&format!("DROP OWNED BY olga; {given}"));
        let plan = rig.plan(&target("report")).await;
        assert!(plan.is_empty() && !plan.is_in_sync() && !plan.is_incomplete());
        assert_says(incomplete(&plan), &[named]);
        assert!(rig.plan(&target("ignore")).await.is_in_sync());
    }
}

#[tokio::test]
async fn an_undeclared_login_in_scope_is_reported_or_disabled() {
    let rig =
        Rig::new("CREATE ROLE app_web LOGIN; CREATE ROLE app_old LOGIN; CREATE ROLE other LOGIN");
    let target = |more| format!("scope: {{ roles: 'app_*'{more} }}\nroles: {{ app_web: }}");
    assert_says(
        incomplete(&rig.plan(&target("")).await),
        &["can log in: app_old;"],
    );
    assert_eq!(
        rig.converge(&target(", unlisted: disable")).await,
        [r#"ALTER ROLE "app_old" NOLOGIN;"#]
    );
    assert!(rig.plan(&target("")).await.is_in_sync());
}

#[tokio::test]
async fn a_membership_that_looks_built_in_is_taken_or_reported() {
    let rig = Rig::new("GRANT pg_signal_backend TO pg_monitor");
    rig.converge("roles: { pg_signal_backend: { external: true, members: [] } }")
        .await;
    rig.converge("revoke: { from: pg_monitor, member_of: pg_stat_scan_tables }")
        .await;
    rig.expect(
        "NOT pg_has_role('pg_monitor', 'pg_signal_backend', 'member')
         NOT pg_has_role('pg_monitor', 'pg_stat_scan_tables', 'member')
         pg_has_role('pg_monitor', 'pg_read_all_stats', 'member')",
    );

    // From version 16 this gives olga a row of the system's own.
    rig.sql("CREATE ROLE olga CREATEROLE; SET ROLE olga; CREATE ROLE payroll");
    let plan = rig.plan("roles: { payroll: { members: [] } }").await;
    assert_eq!(
        incomplete(&plan).contains("olga in payroll"),
        rig.server.major() >= 16
    );
    let revoke = "roles: { olga: { external: true } }\nrevoke: { from: olga, member_of: payroll }";
    assert_eq!(rig.plan(revoke).await.is_empty(), rig.server.major() < 16);
}

#[tokio::test]
async fn a_revoke_that_takes_nothing_is_an_error_or_incomplete() {
    let rig = Rig::new(
        "CREATE ROLE ann; CREATE TABLE pay (id int, amount int); GRANT SELECT ON pay TO ann",
    );
    let revoke = "roles: { ann: { external: true } }\nrevoke: { from: ann, privileges: select, tables: public.pay";
    assert_says(
        rig.refusal(&format!("{revoke}, columns: amount }}")).await,
        &["whole of table public.pay", "columns: [...]"],
    );
    rig.sql("ALTER TABLE pay OWNER TO ann");
    let plan = rig.plan(&format!("{revoke} }}")).await;
    assert!(plan.is_incomplete());
    assert_says(incomplete(&plan), &["owner", "ann on table public.pay"]);
}

#[tokio::test]
async fn a_providers_role_is_built_in_only_on_its_servers() {
    let rig = Rig::new("CREATE ROLE anon; CREATE TABLE t ()");
    let target = "grants: { to: anon, privileges: select, tables: public.t }";
    assert_says(rig.refusal(target).await, &["`anon` is not declared"]);
    rig.sql("CREATE ROLE supabase_admin");
    rig.converge(target).await;
}

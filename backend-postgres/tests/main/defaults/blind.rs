//! Servers that show less than everything: closed catalogs, invalid names, and replicas.

use regrant_testcontainers::postgres::PASSWORD;

use crate::rig::{Rig, any_hazard, assert_says, incomplete, options_for, policy};

const READ: &str = "roles: { ann: }\ngrants: { to: ann, privileges: select, tables: public.t }";

#[tokio::test]
async fn any_catalog_but_the_essential_ones_may_be_closed() {
    let rig = Rig::as_admin(
        "SET ROLE admin; CREATE TABLE t (); CREATE ROLE ann; CREATE ROLE old; GRANT SELECT ON t TO ann",
    );
    let catalogs = rig.sql(
        "SELECT relname FROM pg_class WHERE relnamespace = 11 AND relkind IN ('r', 'v') AND has_table_privilege('admin', oid, 'select')
           AND relname NOT IN ('pg_roles', 'pg_database', 'pg_namespace')",
    );
    rig.sql(&format!(
        "REVOKE SELECT ON {}, pg_subscription FROM PUBLIC",
        catalogs.replace('\n', ", ")
    ));
    let busy = "roles: { ann: { settings: { work_mem: 1MB } }, old: { absent: true, reassign_to: ann } }
grants: [{ to: ann, privileges: insert, tables: public.t }, { to: ann, privileges: execute, functions: public.f }]";
    let plan = rig.plan(busy).await;
    assert_says(
        plan.targets()[0].blind_spots().join("\n"),
        &["pg_proc in database shop", "pg_auth_members"],
    );
    assert_says(
        plan.apply(&any_hazard()).await.unwrap_err(),
        &["may not read pg_db_role_setting", "pg_shdepend"],
    );
}

#[tokio::test]
async fn a_closed_catalog_counts_only_against_what_it_holds() {
    let rig = Rig::as_admin(
        "REVOKE SELECT ON pg_type, pg_largeobject_metadata FROM PUBLIC; SET ROLE admin; CREATE TABLE t ()",
    );
    rig.converge(READ).await;
    let forbid = |rule| format!("{READ}\nforbid: {{ who: ann, {rule} }}");
    assert!(
        rig.plan(&forbid("privileges: delete, tables: '*.*'"))
            .await
            .is_in_sync()
    );

    // A routine that cannot be read may lead to any table.
    rig.sql("REVOKE SELECT ON pg_proc FROM PUBLIC");
    assert!(rig.plan(READ).await.is_in_sync());
    for rule in [
        "privileges: execute, functions: public.f",
        "privileges: delete, tables: '*.*'",
    ] {
        assert_says(incomplete(&rig.plan(&forbid(rule)).await), &["pg_proc"]);
    }
}

#[tokio::test]
async fn a_name_from_another_encoding_fails_only_the_change_that_needs_it() {
    let create = |encoding| {
        format!("CREATE DATABASE {encoding} ENCODING {encoding} LOCALE 'C' TEMPLATE template0;")
    };
    let rig = Rig::new(&["latin1", "sql_ascii", "euc_jp"].map(create).concat());
    let name = r"convert_from('\x6a6f73e9', 'LATIN1')";
    rig.server
        .psql(
            "latin1",
            &format!("DO $$BEGIN EXECUTE format('CREATE ROLE %I CREATEDB', {name}); END$$"),
        )
        .unwrap();
    rig.server
        .psql(
            "sql_ascii",
            r"DO $$BEGIN EXECUTE format('CREATE TABLE %I ()', E't\xff'); END$$",
        )
        .unwrap();
    for database in ["shop", "sql_ascii", "euc_jp"] {
        rig.server.psql(database, "CREATE TABLE t ()").unwrap();
        let options = options_for(&rig.server.admin_url(database));
        rig.converge_with(READ, &options).await;
        let plan = policy("scope: { roles: 'jos*' }")
            .plan(&options)
            .await
            .unwrap();
        assert_says(
            plan.targets()[0].blind_spots().join("\n"),
            &["jos\u{fffd}E9"],
        );
        assert_says(
            plan.refusals().unwrap_err(),
            &["not valid in the database's encoding"],
        );
    }
}

#[tokio::test]
async fn a_replica_has_its_primarys_identity_and_is_not_in_sync_unless_it_keeps_up() {
    let rig = Rig::new("");
    let identity = rig.plan("roles: {}").await.targets()[0]
        .identity()
        .to_owned();
    let target = format!("identity: {identity}");
    let by_name = rig
        .server
        .url(rig.login, PASSWORD, "shop")
        .replace("127.0.0.1", "localhost");
    assert!(
        policy(&target)
            .plan(&options_for(&by_name))
            .await
            .unwrap()
            .is_in_sync()
    );
    assert_says(
        Rig::new("").refusal(&target).await,
        &["another server", &identity],
    );

    rig.sql("SELECT format('COPY (SELECT) TO %L', current_setting('data_directory') || '/standby.signal') \\gexec");
    rig.server.restart().unwrap();
    let plan = rig.plan(&target).await;
    assert!(!plan.is_in_sync() && !plan.is_incomplete());
    assert_says(incomplete(&plan), &["replica that receives nothing"]);
    rig.sql("SELECT pg_wal_replay_pause()");
    assert_says(incomplete(&rig.plan(&target).await), &["paused"]);
}

#[tokio::test]
async fn a_login_that_may_not_read_the_identity_says_so() {
    let rig = Rig::as_admin("");
    let pinned = format!(
        "identity: '{}'",
        rig.plan("roles: {}").await.targets()[0].identity()
    );
    rig.sql("REVOKE EXECUTE ON FUNCTION pg_control_system FROM PUBLIC");
    assert_says(
        rig.refusal(&pinned).await,
        &["may not read the server's identity"],
    );
}

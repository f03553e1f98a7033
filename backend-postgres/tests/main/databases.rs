//! Several databases on one server, and the settings, triggers and encodings that set one apart.

use regrant_core::{Environment, Options, Policy};
use regrant_postgres::Postgres;

use crate::concurrency::holding_in;
use crate::rig::{Rig, assert_says, policy, try_apply};

const READERS: &str = "scope: { databases: [shop, other] }
roles: { r: }
grants: { to: r, privileges: select, tables: 'public.*' }";

#[tokio::test]
async fn an_event_trigger_keeps_its_search_path() {
    let rig = Rig::new(
        "CREATE TABLE audit (tag text);
         CREATE FUNCTION note() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO audit VALUES (tg_tag); END';
         CREATE EVENT TRIGGER note ON ddl_command_end EXECUTE FUNCTION note();",
    );
    rig.converge("roles: { r: }\ngrants: { to: r, privileges: select, tables: public.audit }")
        .await;
    assert_eq!(rig.sql("SELECT tag FROM audit"), "GRANT");
}

#[tokio::test]
async fn a_database_that_cannot_be_written_stops_all_of_them() {
    let rig = Rig::new(
        "CREATE TABLE t (); CREATE DATABASE other;\n\\c other
         CREATE TABLE t (); ALTER DATABASE other SET default_transaction_read_only = on;",
    );
    assert_says(
        rig.refusal(READERS).await,
        &["database other cannot write", "PGOPTIONS"],
    );
    let overridden =
        Environment::default().with("PGOPTIONS", "-c default_transaction_read_only=off");
    rig.converge_with(
        READERS,
        &Options::new(overridden.with("DATABASE_URL", rig.url())),
    )
    .await;
}

#[tokio::test]
async fn one_role_acts_in_every_database() {
    let rig = Rig::new(
        "CREATE ROLE giver; CREATE ROLE weak; CREATE ROLE r; CREATE DATABASE other;\n\\c other
         CREATE TABLE t (); GRANT DELETE ON t TO giver WITH GRANT OPTION; GRANT INSERT ON t TO r;
         SET ROLE giver; GRANT DELETE ON t TO r; RESET ROLE; ALTER ROLE postgres IN DATABASE other SET role weak;",
    );
    rig.converge(READERS).await;
    let held = "SELECT has_table_privilege('r', 't', 'select'), has_table_privilege('r', 't', 'insert, delete')";
    assert_eq!(rig.server.psql("other", held).unwrap(), "t|f");
}

#[tokio::test]
async fn two_targets_on_one_server_may_not_set_two_passwords() {
    let rig = Rig::new("CREATE DATABASE other");
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("api.txt"), "one").unwrap();
    let text = "version: 1
postgres:
  a: { url_env: A, roles: { api: { login: true, password_file: api.txt } } }
  b: { url_env: B, roles: { api: { login: true, password_env: API } } }";
    let environment = Environment::default()
        .with("A", rig.url())
        .with("B", rig.server.admin_url("other"))
        .with("API", "another");
    let policy = Policy::parse(folder.path().join("regrant.yaml"), text, &[&Postgres]).unwrap();
    let plan = policy.plan(&Options::new(environment)).await.unwrap();
    assert_says(
        plan.refusals().unwrap_err(),
        &["is on the same server", "`password_file` of api"],
    );
}

#[tokio::test]
async fn two_targets_on_one_server_may_not_undo_each_other() {
    let rig = Rig::new(
        "CREATE DATABASE other; CREATE TABLE t (); CREATE ROLE r IN ROLE pg_monitor; GRANT SELECT ON t TO r",
    );
    let plan = async |database: &str, second: &str| {
        let text = format!(
            "version: 1\npostgres:\n  a: {{ url_env: A, roles: {{ r: }} }}\n  b: {{ url_env: B, {second} }}"
        );
        let options = Options::new(
            Environment::default()
                .with("A", rig.url())
                .with("B", rig.server.admin_url(database)),
        );
        Policy::parse("regrant.yaml", text, &[&Postgres])
            .unwrap()
            .plan(&options)
            .await
            .unwrap()
            .refusals()
    };
    let granting = |privilege| {
        format!(
            "roles: {{ r: {{ external: true }} }}, grants: {{ to: r, privileges: {privilege}, tables: 'public.*' }}"
        )
    };
    assert_says(
        plan("shop", &granting("select")).await.unwrap_err(),
        &["target b is on the same server", "r on table public.t"],
    );
    let member = "roles: { r: { external: true, member_of: pg_monitor } }";
    assert_says(
        plan("other", member).await.unwrap_err(),
        &["r in pg_monitor"],
    );
    for (second, disputed) in [
        ("roles: { r: { bypassrls: true } }", "`bypassrls` of r"),
        (
            "roles: { r: { member_of: pg_signal_backend } }",
            "r in pg_signal_backend",
        ),
        ("roles: { r: { member_of: new }, new: }", "r in new"),
        (&granting("insert"), "r on table public.t"),
    ] {
        assert_says(
            plan("shop", second).await.unwrap_err(),
            &["target a is on the same server", disputed],
        );
    }
    plan("other", &granting("select")).await.unwrap();
    plan("other", "roles: { r: { login: true } }")
        .await
        .unwrap();
}

/// `old` owns the database `zone`, and something with an ACL and something without one in both
/// databases.
fn with_an_owner_to_drop() -> Rig {
    let owned = "CREATE TABLE t (); ALTER TABLE t OWNER TO old; CREATE COLLATION c FROM \"C\"; ALTER COLLATION c OWNER TO old;";
    Rig::new(&format!(
        "CREATE ROLE old; CREATE ROLE heir; CREATE ROLE dba; CREATE ROLE u LOGIN IN ROLE old; CREATE DATABASE zone OWNER old;
         REVOKE ALL ON DATABASE zone FROM PUBLIC; {owned}\n\\c zone\n{owned}"
    ))
}

const DROPPING: &str = "scope: { databases: [shop, zone] }
roles: { old: { absent: true, reassign_to: heir }, heir: , dba: , u: }
grants: [{ to: [heir, u], privileges: connect, databases: zone }, { to: u, profile: read, schemas: public, in: zone }]";

#[tokio::test]
async fn a_dropped_role_s_database_goes_straight_to_the_owner_that_a_rule_names() {
    let rig = with_an_owner_to_drop();
    rig.converge(&format!(
        "{DROPPING}\nowners: {{ to: dba, databases: zone }}"
    ))
    .await;
    rig.expect(
        "(SELECT datdba = 'dba'::regrole FROM pg_database WHERE datname = 'zone')
         (SELECT collowner = 'heir'::regrole FROM pg_collation WHERE collname = 'c')",
    );
}

#[tokio::test]
async fn a_database_keeps_its_owner_until_its_own_transaction_commits() {
    let rig = with_an_owner_to_drop();
    let (reader, mut options) = (
        holding_in(&rig, "zone", "SELECT FROM t").await,
        rig.options(),
    );
    options.lock_timeout = std::time::Duration::from_millis(200);
    assert_says(
        try_apply(&policy(DROPPING), &options).await.unwrap_err(),
        &["Options::lock_timeout"],
    );
    rig.expect("(SELECT datdba = 'old'::regrole FROM pg_database WHERE datname = 'zone')");
    reader.batch_execute("COMMIT").await.unwrap();
    rig.converge(DROPPING).await;
}

#[tokio::test]
async fn each_database_reads_an_argument_type_on_its_own_search_path() {
    let objects = |schema| {
        format!(
            "CREATE SCHEMA {schema}; CREATE DOMAIN {schema}.id AS int; CREATE PROCEDURE public.p({schema}.id) LANGUAGE sql AS '';"
        )
    };
    let rig = Rig::new(&format!(
        "CREATE DATABASE other; ALTER DATABASE shop SET search_path = a; ALTER DATABASE other SET search_path = b;
         {}\n\\c other\n{}",
        objects("a"),
        objects("b")
    ));
    let rule = "grants: { to: r, privileges: execute, procedures: 'public.p(id)' }";
    let ran = rig
        .converge(&format!(
            "scope: {{ databases: [shop, other] }}\nroles: {{ r: }}\n{rule}"
        ))
        .await;
    assert_says(ran.join("\n"), &["(a.id)", "(b.id)"]);
}

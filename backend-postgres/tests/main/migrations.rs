//! An apply gives way to a migration, and never makes it fail.

use std::time::Duration;

use futures_util::future::join;
use regrant_testcontainers::postgres::Options;

use crate::concurrency::{Notices, holding, patient, until_blocked};
use crate::rig::{Rig, connect};

const OBJECTS: &str = "CREATE SCHEMA s;
    CREATE TABLE s.a (id int PRIMARY KEY); CREATE TABLE s.z (id int); CREATE VIEW s.v AS SELECT 1 AS n;
    CREATE MATERIALIZED VIEW s.m AS SELECT 1 AS n WITH NO DATA; CREATE SEQUENCE s.q;
    CREATE FUNCTION s.f() RETURNS int LANGUAGE sql AS 'SELECT 1';";

/// Holds an apply up after its last statement, for as long as someone has the advisory lock 1. It
/// polls, so that no lock timeout ends the wait.
const GATE: &str = "
    CREATE FUNCTION public.gate() RETURNS event_trigger LANGUAGE plpgsql AS $$
    BEGIN
        WHILE NOT pg_try_advisory_xact_lock_shared(1) LOOP PERFORM pg_sleep(0.01); END LOOP;
    END $$;
    CREATE EVENT TRIGGER gate ON ddl_command_end WHEN TAG IN ('REVOKE') EXECUTE FUNCTION public.gate();";

const GRANT_ALL: &str = "roles: { r: { external: true } }
revoke: { from: r, privileges: insert, tables: s.z }
grants:
  - { to: r, privileges: usage, schemas: s }
  - { to: r, privileges: usage, sequences: 's.*' }
  - { to: r, privileges: select, tables: 's.*' }
  - { to: r, privileges: execute, functions: 's.*' }";

/// Each changes a catalog row that `GRANT_ALL` changes too, and leaves all names as they were.
const MIGRATIONS: [&str; 10] = [
    "ALTER TABLE s.a ADD note text",
    "TRUNCATE s.a",
    "ALTER TABLE s.a SET (fillfactor = 50)",
    "CREATE TABLE public.child (id int REFERENCES s.a)",
    "CREATE OR REPLACE VIEW s.v AS SELECT 2 AS n",
    "REFRESH MATERIALIZED VIEW s.m",
    "ALTER SEQUENCE s.q RESTART",
    "CREATE OR REPLACE FUNCTION s.f() RETURNS int LANGUAGE sql AS 'SELECT 2'",
    "GRANT TRIGGER ON s.a TO PUBLIC",
    "ALTER SCHEMA s RENAME TO t; ALTER SCHEMA t RENAME TO s",
];

async fn until_true(rig: &Rig, condition: &str) {
    let watcher = rig.session().await;
    for _ in 0..6000 {
        if watcher
            .query_one(&format!("SELECT {condition}"), &[])
            .await
            .unwrap()
            .get(0)
        {
            return;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("it never came true that {condition}");
}

/// Starts each migration when an apply has changed every row, and has yet to commit.
async fn migrate_before_the_commit(rig: &Rig) {
    for migration in MIGRATIONS {
        rig.sql(
            "REVOKE ALL ON ALL TABLES IN SCHEMA s FROM r; REVOKE ALL ON s.q FROM r; REVOKE ALL ON FUNCTION s.f FROM r; REVOKE ALL ON SCHEMA s FROM r;
             GRANT INSERT ON s.z TO r",
        );
        let gate = holding(rig, "SELECT pg_advisory_xact_lock(1)").await;
        let migrator = rig.session().await;
        let migrate = async {
            until_true(
                rig,
                "EXISTS (SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep')",
            )
            .await;
            let is_done = std::cell::Cell::new(false);
            let run = async {
                migrator
                    .batch_execute(migration)
                    .await
                    .unwrap_or_else(|error| panic!("{migration}: {error:?}"));
                is_done.set(true);
            };
            let open = async {
                let waiting = "SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted)";
                while !is_done.get()
                    && !gate
                        .query_one(waiting, &[])
                        .await
                        .unwrap()
                        .get::<_, bool>(0)
                {}
                gate.batch_execute("ROLLBACK").await.unwrap();
            };
            join(run, open).await;
        };
        join(rig.converge_with(GRANT_ALL, &patient(rig)), migrate).await;
    }
}

#[tokio::test]
async fn a_migration_that_meets_a_changed_row_succeeds() {
    migrate_before_the_commit(&Rig::new(&format!("CREATE ROLE r; {OBJECTS} {GATE}"))).await;
}

/// From version 18, a superuser's large transaction takes no locks of its own at first.
#[tokio::test]
async fn it_does_so_beside_a_large_transaction() {
    let tables: String = (0..1001)
        .map(|number| format!("CREATE TABLE s.t{number} ();"))
        .collect();
    let rig = Rig::new(&format!("CREATE ROLE r; {OBJECTS} {tables} {GATE}"));
    migrate_before_the_commit(&rig).await;
}

#[tokio::test]
async fn it_does_so_beside_a_login_without_superuser() {
    migrate_before_the_commit(&Rig::as_admin(&format!(
        "CREATE ROLE r; SET ROLE admin; {OBJECTS} RESET ROLE; {GATE}"
    )))
    .await;
}

#[tokio::test]
async fn a_migration_waits_at_the_lock_of_a_table_or_view_and_costs_the_apply_no_second_try() {
    let rig = Rig::with(
        Options::default().log_statements(),
        &format!("CREATE ROLE r; {OBJECTS} GRANT INSERT ON s.z TO r; {GATE}"),
    );
    let gate = holding(&rig, "SELECT pg_advisory_xact_lock(1)").await;
    let (first, second) = (rig.session().await, rig.session().await);
    let migrate = async {
        until_true(
            &rig,
            "EXISTS (SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep')",
        )
        .await;
        let open = async {
            until_blocked(&rig, 2).await;
            rig.expect("SELECT bool_and(locktype = 'relation') FROM pg_locks WHERE NOT granted");
            gate.batch_execute("ROLLBACK").await.unwrap();
        };
        let both = join(
            first.batch_execute("ALTER TABLE s.a ADD note text"),
            second.batch_execute(MIGRATIONS[4]),
        );
        let ((table, view), ()) = join(both, open).await;
        table.and(view).unwrap();
    };
    join(rig.converge_with(GRANT_ALL, &patient(&rig)), migrate).await;
    assert_eq!(
        rig.server
            .log()
            .unwrap()
            .matches("statement: REVOKE INSERT")
            .count(),
        1
    );
}

#[tokio::test]
async fn a_migration_that_takes_tables_in_another_order_is_no_victim_of_a_deadlock() {
    let rig = Rig::new("CREATE ROLE r; CREATE TABLE a (); CREATE TABLE z ()");
    let targets = [
        "grants: { to: r, privileges: select, tables: 'public.*' }",
        "owners: { to: r, tables: 'public.*' }",
    ];
    for (column, target) in targets.into_iter().enumerate() {
        let notices = Notices::default();
        let options = notices.listen(patient(&rig));
        let migration = holding(&rig, &format!("ALTER TABLE z ADD c{column} int")).await;
        let finish = async {
            notices.until("waiting for process").await;
            // An apply that merely waited would have looked for a deadlock by now, and left the
            // next look to the migration.
            let rest = format!("SELECT pg_sleep(1); ALTER TABLE a ADD c{column} int; COMMIT");
            migration.batch_execute(&rest).await.unwrap();
        };
        join(
            rig.converge_with(&format!("roles: {{ r: }}\n{target}"), &options),
            finish,
        )
        .await;
    }
    assert!(!rig.server.log().unwrap().contains("deadlock detected"));
}

#[tokio::test]
async fn neither_writers_nor_a_vacuum_s_lock_hold_up_a_grant() {
    let rig = Rig::new("CREATE TABLE a (id int); CREATE TABLE b ()");
    let _writer = holding(&rig, "INSERT INTO a VALUES (1)").await;
    let vacuum = connect(&rig.url()).await;
    vacuum
        .batch_execute("BEGIN; LOCK b, pg_class IN SHARE UPDATE EXCLUSIVE MODE")
        .await
        .unwrap();
    rig.converge("roles: { r: }\ngrants: { to: r, privileges: select, tables: 'public.*' }")
        .await;
}

//! Other applies and other sessions at work on the same server.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::join;
use regrant_core::{ErrorKind, Event, Options, Status};
use tokio_postgres::Client;

use crate::rig::{Rig, any_hazard, assert_says, connect, policy, try_apply};

const TABLES: &str = "CREATE TABLE t1 (); CREATE TABLE t2 ();";
const READ_ALL: &str = "roles: { r: }\ngrants: { to: r, privileges: select, tables: 'public.*' }";

/// Returns once `count` sessions wait for a lock.
pub async fn until_blocked(rig: &Rig, count: i64) {
    let (watcher, waiting) = (rig.session().await, "SELECT count(DISTINCT pid) FROM pg_locks WHERE NOT granted");
    for _ in 0..6000 {
        if watcher.query_one(waiting, &[]).await.unwrap().get::<_, i64>(0) >= count {
            return;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("{count} sessions never came to wait");
}

/// A session that has run `statement` and not committed.
pub async fn holding(rig: &Rig, statement: &str) -> Client {
    holding_in(rig, "shop", statement).await
}

pub async fn holding_in(rig: &Rig, database: &str, statement: &str) -> Client {
    let session = connect(&rig.server.admin_url(database)).await;
    session.batch_execute(&format!("BEGIN; {statement}")).await.unwrap();
    session
}

pub fn patient(rig: &Rig) -> Options {
    let mut options = rig.options();
    options.lock_timeout = Duration::from_secs(120);
    options
}

#[tokio::test]
async fn of_two_applies_one_waits_and_finds_nothing_to_do() {
    let rig = Rig::new(&format!("{TABLES} CREATE DATABASE other TEMPLATE shop;"));
    for (scope, role) in [("shop", "r"), ("[shop, other]", "q")] {
        let target = format!("scope: {{ databases: {scope} }}\n{}", READ_ALL.replace(" r", &format!(" {role}")));
        let notices = Arc::new(Mutex::new(String::new()));
        let heard = Arc::clone(&notices);
        let options = patient(&rig).on_event(move |_, event| {
            if let Event::Notice(notice) = event {
                heard.lock().unwrap().push_str(&notice);
            }
        });
        let (policy, consent) = (policy(&target), any_hazard());
        let (first, second) = (policy.plan(&options).await.unwrap(), policy.plan(&options).await.unwrap());
        let blocker = holding(&rig, "GRANT TRIGGER ON t1 TO PUBLIC").await;
        let release = async {
            until_blocked(&rig, 2).await;
            blocker.batch_execute("ROLLBACK").await.unwrap();
        };
        let ((first, second), ()) = join(join(first.apply(&consent), second.apply(&consent)), release).await;
        let ran = |record: regrant_core::Record| {
            record.targets()[0].statements().any(|(_, status)| matches!(status, Status::Done | Status::Proved))
        };
        assert_ne!(ran(first.unwrap()), ran(second.unwrap()));
        assert_says(notices.lock().unwrap(), &["waiting for another apply"]);
        assert!(policy.plan(&options).await.unwrap().is_empty());
    }
}

#[tokio::test]
async fn a_row_that_another_session_changed_is_tried_again() {
    let rig = Rig::new(TABLES);
    let blocker = holding(&rig, "GRANT TRIGGER ON t1 TO PUBLIC").await;
    let release = async {
        until_blocked(&rig, 1).await;
        blocker.batch_execute("COMMIT").await.unwrap();
    };
    join(rig.converge_with(READ_ALL, &patient(&rig)), release).await;
    rig.expect("has_table_privilege('r', 't1', 'select')\nhas_table_privilege('public', 't1', 'trigger')");
}

#[tokio::test]
async fn a_deadlock_is_tried_again() {
    let rig = Rig::new(&format!("{TABLES} CREATE TABLE t3 ();"));
    // A session looks for a deadlock once, soon after it starts to wait. The gate makes the apply the last to wait.
    let gate = holding(&rig, "GRANT TRIGGER ON t2 TO PUBLIC").await;
    let rival = holding(&rig, "SET deadlock_timeout = '1h'; GRANT TRIGGER ON t3 TO PUBLIC").await;
    let cross = async {
        until_blocked(&rig, 1).await;
        rival.batch_execute("GRANT TRIGGER ON t1 TO PUBLIC; COMMIT").await.unwrap();
    };
    let open = async {
        until_blocked(&rig, 2).await;
        gate.batch_execute("ROLLBACK").await.unwrap();
    };
    join(rig.converge_with(READ_ALL, &patient(&rig)), join(cross, open)).await;
    assert_says(rig.server.log().unwrap(), &["deadlock detected"]);
    rig.expect("has_table_privilege('r', 't3', 'select')");
}

#[tokio::test]
async fn objects_may_vanish_and_appear_between_plan_and_apply() {
    let rig = Rig::new(TABLES);
    let plan = rig.plan(READ_ALL).await;
    rig.sql("DROP TABLE t2; CREATE TABLE t3 ()");
    let record = plan.apply(&any_hazard()).await.unwrap();
    assert_says(record.targets()[0].notes().join("\n"), &["1 change on objects that appeared"]);
    rig.expect("has_table_privilege('r', 't1', 'select')\nNOT has_table_privilege('r', 't3', 'select')");
}

#[tokio::test]
async fn a_retry_does_no_more_than_was_confirmed() {
    let rig = Rig::new(&format!("{TABLES} CREATE ROLE r;"));
    let plan = rig.plan(READ_ALL).await;
    rig.sql("DROP TABLE t2; GRANT DELETE ON t1 TO r");
    let error = plan.apply(&any_hazard()).await.unwrap_err();
    assert_says(&error, &["was not confirmed"]);
    rig.expect("has_table_privilege('r', 't1', 'delete')\nNOT has_table_privilege('r', 't1', 'select')");
}

#[tokio::test]
async fn a_change_that_does_not_stick_is_rolled_back() {
    let rig = Rig::new(&format!(
        "{TABLES} CREATE FUNCTION undo() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN REVOKE ALL ON public.t2 FROM r; END';
         CREATE EVENT TRIGGER undo ON ddl_command_end WHEN TAG IN ('GRANT') EXECUTE FUNCTION undo();"
    ));
    let error = try_apply(&policy(READ_ALL), &rig.options()).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Failed);
    assert_says(&error, &["t2"]);
    assert!(
        error.record().unwrap().targets()[0]
            .changes()
            .all(|(_, status)| !matches!(status, Status::Done | Status::Proved))
    );
    rig.expect("to_regrole('r') IS NULL");
}

#[tokio::test]
async fn a_wait_is_bounded_and_names_who_blocks() {
    let rig = Rig::new(TABLES);
    let _blocker = holding(&rig, "SET application_name = migration; GRANT TRIGGER ON t1 TO PUBLIC").await;
    let mut options = rig.options();
    options.lock_timeout = Duration::from_secs(3);
    let error = try_apply(&policy(READ_ALL), &options).await.unwrap_err();
    assert_says(error, &["blocked by process", "migration", "--lock-timeout"]);
    rig.expect("to_regrole('r') IS NULL");
}

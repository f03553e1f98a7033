//! Other applies and other sessions at work on the same server.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::{join, join3};
use regrant_core::{ErrorKind, Event, Options, Policy, Status};
use tokio_postgres::Client;

use crate::rig::{Rig, any_hazard, assert_says, connect, options_for, policy, try_apply};

const TABLES: &str = "CREATE TABLE t1 (); CREATE TABLE t2 ();";
const READ_ALL: &str = "roles: { r: }\ngrants: { to: r, privileges: select, tables: 'public.*' }";

/// Returns once `count` sessions wait for a lock.
pub async fn until_blocked(rig: &Rig, count: i64) {
    let (watcher, waiting) = (
        rig.session().await,
        "SELECT count(DISTINCT pid) FROM pg_locks WHERE NOT granted",
    );
    for _ in 0..6000 {
        if watcher
            .query_one(waiting, &[])
            .await
            .unwrap()
            .get::<_, i64>(0)
            >= count
        {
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
    session
        .batch_execute(&format!("BEGIN; {statement}"))
        .await
        .unwrap();
    session
}

pub fn patient(rig: &Rig) -> Options {
    let mut options = rig.options();
    options.lock_timeout = Duration::from_secs(120);
    options
}

/// The notices of the runs that use some options.
#[derive(Clone, Default)]
pub struct Notices(Arc<Mutex<String>>);

impl Notices {
    pub fn listen(&self, options: Options) -> Options {
        let heard = self.clone();
        options.on_event(move |_, event| {
            if let Event::Notice(notice) = event {
                heard.0.lock().unwrap().push_str(&notice);
            }
        })
    }

    pub async fn until(&self, words: &str) {
        for _ in 0..6000 {
            if self.0.lock().unwrap().contains(words) {
                return;
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        panic!("no notice said `{words}`: {}", self.0.lock().unwrap());
    }
}

#[tokio::test]
async fn of_two_applies_one_waits_and_finds_nothing_to_do() {
    let rig = Rig::new(&format!("{TABLES} CREATE DATABASE other TEMPLATE shop;"));
    for (scope, role) in [("shop", "r"), ("[shop, other]", "q")] {
        let target = format!(
            "scope: {{ databases: {scope} }}\n{}",
            READ_ALL.replace(" r", &format!(" {role}"))
        );
        let notices = Notices::default();
        let options = notices.listen(patient(&rig));
        let (policy, consent) = (policy(&target), any_hazard());
        let (first, second) = (
            policy.plan(&options).await.unwrap(),
            policy.plan(&options).await.unwrap(),
        );
        let blocker = holding(&rig, "GRANT TRIGGER ON t1 TO PUBLIC").await;
        let release = async {
            notices.until("waiting for another apply").await;
            blocker.batch_execute("ROLLBACK").await.unwrap();
        };
        let ((first, second), ()) =
            join(join(first.apply(&consent), second.apply(&consent)), release).await;
        let ran = |record: regrant_core::Record| {
            record.targets()[0]
                .statements()
                .any(|(_, status)| matches!(status, Status::Done | Status::Proved))
        };
        assert_ne!(ran(first.unwrap()), ran(second.unwrap()));
        assert!(policy.plan(&options).await.unwrap().is_empty());
    }
}

/// Both policies of [`keeping`] let alice read `t1`, each through another role.
pub const TWO_WAYS: &str = "CREATE TABLE t1 (); CREATE DATABASE other;
    CREATE ROLE x; CREATE ROLE y; GRANT SELECT ON t1 TO x, y; CREATE ROLE alice IN ROLE x, y;";

fn keeping(role: &str) -> Policy {
    policy(&format!(
        "scope: {{ databases: shop }}\nroles: {{ x: {{}}, y: {{}}, alice: {{ member_of: {role} }} }}
grants: {{ to: [x, y], privileges: select, tables: public.t1 }}"
    ))
}

/// Plans both policies and applies them at once. Demands that they take turns, so that the second
/// finds its plan stale.
pub async fn assert_take_turns(rig: &Rig, first_url: &str, second_url: &str) {
    let notices = Notices::default();
    let (mut first_options, second_options) = (
        options_for(first_url),
        notices.listen(options_for(second_url)),
    );
    first_options.lock_timeout = Duration::from_secs(120);
    let first = keeping("x").plan(&first_options).await.unwrap();
    let second = keeping("y").plan(&second_options).await.unwrap();
    let blocker = holding(rig, "LOCK pg_auth_members IN SHARE MODE").await;
    let consent = any_hazard();
    let later = async {
        until_blocked(rig, 1).await;
        second.apply(&consent).await
    };
    let release = async {
        notices.until("waiting for another apply").await;
        blocker.batch_execute("ROLLBACK").await.unwrap();
    };
    let (first, second, ()) = join3(first.apply(&consent), later, release).await;
    first.unwrap();
    assert_eq!(second.unwrap_err().kind(), ErrorKind::Refused);
    rig.expect(
        "has_table_privilege('alice', 't1', 'select')\nNOT pg_has_role('alice', 'y', 'member')",
    );
}

#[tokio::test]
async fn applies_through_different_databases_take_turns() {
    let rig = Rig::new(TWO_WAYS);
    assert_take_turns(&rig, &rig.url(), &rig.server.admin_url("other")).await;
}

#[tokio::test]
async fn a_plan_holds_no_turn_and_one_that_was_overtaken_is_not_applied() {
    let rig = Rig::new(TWO_WAYS);
    let waiting = keeping("x").plan(&rig.options()).await.unwrap();
    try_apply(&keeping("y"), &rig.options()).await.unwrap();
    assert_eq!(
        waiting.apply(&any_hazard()).await.unwrap_err().kind(),
        ErrorKind::Refused
    );
    rig.expect("has_table_privilege('alice', 't1', 'select')");
}

#[tokio::test]
async fn the_wait_for_a_turn_ends_at_the_timeout_or_on_request() {
    let rig = Rig::new(&format!("{TABLES} CREATE DATABASE other;"));
    let holder =
        "SET application_name = nightly; SELECT pg_advisory_xact_lock(x'72656772616e74'::int8)";
    let _other_apply = holding_in(&rig, "other", holder).await;
    let mut options = rig.options();
    options.timeout = Duration::from_secs(5);
    assert_says(
        try_apply(&policy(READ_ALL), &options).await.unwrap_err(),
        &["another apply", "nightly", "Options::timeout"],
    );

    let notices = Notices::default();
    let options = notices.listen(rig.options());
    let stop = async {
        notices.until("waiting for another apply").await;
        options.stop.request();
    };
    let (result, ()) = join(try_apply(&policy(READ_ALL), &options), stop).await;
    assert_eq!(result.unwrap_err().kind(), ErrorKind::Stopped);
    rig.expect("to_regrole('r') IS NULL");
}

#[tokio::test]
async fn an_apply_that_lost_its_turn_reads_again_before_it_commits() {
    let rig = Rig::new(TABLES);
    let notices = Notices::default();
    let options = notices.listen(patient(&rig));
    let blocker = holding(&rig, "LOCK t1").await;
    let cut = async {
        until_blocked(&rig, 1).await;
        rig.expect(
            "SELECT bool_and(pg_terminate_backend(pid)) FROM pg_locks WHERE locktype = 'advisory'",
        );
        blocker.batch_execute("ROLLBACK").await.unwrap();
        notices.until("keeps other applies waiting was lost").await;
    };
    join(rig.converge_with(READ_ALL, &options), cut).await;
}

#[tokio::test]
async fn a_login_that_cannot_see_other_sessions_still_applies() {
    let rig = Rig::as_admin(
        "REVOKE SELECT ON pg_locks, pg_stat_activity FROM PUBLIC; SET ROLE admin; CREATE TABLE t1 ();",
    );
    rig.converge(READ_ALL).await;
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
    rig.expect(
        "has_table_privilege('r', 't1', 'select')\nhas_table_privilege('public', 't1', 'trigger')",
    );
}

#[tokio::test]
async fn a_deadlock_is_ended_by_the_apply_and_tried_again() {
    let rig = Rig::new(&format!("{TABLES} CREATE TABLE t3 ();"));
    // The rival never looks for a deadlock, so only the apply can end it.
    let rival = holding(
        &rig,
        "SET deadlock_timeout = '1h'; GRANT TRIGGER ON t3 TO PUBLIC",
    )
    .await;
    let cross = async {
        until_blocked(&rig, 1).await;
        rival
            .batch_execute("GRANT TRIGGER ON t1 TO PUBLIC; COMMIT")
            .await
            .unwrap();
    };
    join(rig.converge_with(READ_ALL, &patient(&rig)), cross).await;
    rig.expect(
        "has_table_privilege('r', 't3', 'select')\nhas_table_privilege('public', 't1', 'trigger')",
    );
}

#[tokio::test]
async fn objects_may_vanish_and_appear_between_plan_and_apply() {
    let rig = Rig::new(TABLES);
    let plan = rig.plan(READ_ALL).await;
    rig.sql("DROP TABLE t2; CREATE TABLE t3 ()");
    let record = plan.apply(&any_hazard()).await.unwrap();
    assert_says(
        record.targets()[0].notes().join("\n"),
        &["1 change on objects that appeared"],
    );
    rig.expect(
        "has_table_privilege('r', 't1', 'select')\nNOT has_table_privilege('r', 't3', 'select')",
    );
}

#[tokio::test]
async fn a_retry_does_no_more_than_was_confirmed() {
    let rig = Rig::new(&format!("{TABLES} CREATE ROLE r;"));
    let plan = rig.plan(READ_ALL).await;
    rig.sql("DROP TABLE t2; GRANT DELETE ON t1 TO r");
    let error = plan.apply(&any_hazard()).await.unwrap_err();
    assert_says(&error, &["was not confirmed"]);
    rig.expect(
        "has_table_privilege('r', 't1', 'delete')\nNOT has_table_privilege('r', 't1', 'select')",
    );
}

#[tokio::test]
async fn a_change_that_does_not_stick_is_rolled_back() {
    let rig = Rig::new(&format!(
        "{TABLES} CREATE FUNCTION undo() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN REVOKE ALL ON public.t2 FROM r; END';
         CREATE EVENT TRIGGER undo ON ddl_command_end WHEN TAG IN ('GRANT') EXECUTE FUNCTION undo();"
    ));
    let error = try_apply(&policy(READ_ALL), &rig.options())
        .await
        .unwrap_err();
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
    let mut options = rig.options();
    options.lock_timeout = Duration::from_secs(3);
    for statement in [
        "GRANT TRIGGER ON t1 TO PUBLIC",
        "ALTER TABLE t2 ADD note text",
    ] {
        let blocker = holding(
            &rig,
            &format!("SET application_name = migration; {statement}"),
        )
        .await;
        let error = try_apply(&policy(READ_ALL), &options).await.unwrap_err();
        assert_says(
            error,
            &["blocked by process", "migration", "Options::lock_timeout"],
        );
        rig.expect("to_regrole('r') IS NULL");
        blocker.batch_execute("ROLLBACK").await.unwrap();
    }
}

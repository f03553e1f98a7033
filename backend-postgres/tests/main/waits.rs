//! Every wait has an end.

use std::time::Duration;

use futures_util::future::join_all;
use regrant_core::{ErrorKind, Status};
use regrant_testcontainers::postgres::{ADMIN, PASSWORD};
use regrant_testcontainers::proxy::{Fault, Proxy};

use crate::concurrency::holding;
use crate::rig::{Rig, assert_says, options_for, policy, try_apply};

#[tokio::test]
async fn reading_a_locked_catalog_ends_at_either_timeout() {
    let rig = Rig::new("");
    let _blocker = holding(&rig, "SET application_name = repack; LOCK pg_default_acl").await;
    let mut options = rig.options();
    options.lock_timeout = Duration::from_millis(100);
    assert_says(
        try_apply(&policy("roles: { r: }"), &options)
            .await
            .unwrap_err(),
        &["repack", "Options::lock_timeout"],
    );

    options.lock_timeout = Duration::from_secs(3600);
    options.timeout = Duration::from_secs(3);
    assert_says(
        try_apply(&policy("roles: { r: }"), &options)
            .await
            .unwrap_err(),
        &["no answer in 3s", "Options::timeout"],
    );
}

/// The queries that were sent behind the one that waits fail too. On a busy machine all the answers
/// arrive at once.
#[tokio::test]
async fn the_lock_is_named_whichever_query_meets_it() {
    let rig = Rig::new("");
    let mut options = rig.options();
    options.lock_timeout = Duration::from_millis(1);
    let busy_machine = tokio::spawn(async {
        loop {
            std::thread::sleep(Duration::from_millis(30));
            tokio::task::yield_now().await;
        }
    });
    for catalog in ["pg_default_acl", "pg_sequence", "pg_inherits", "pg_policy"] {
        let blocker = holding(&rig, &format!("LOCK {catalog}")).await;
        assert_says(
            try_apply(&policy("roles: { r: }"), &options)
                .await
                .unwrap_err(),
            &["Options::lock_timeout"],
        );
        blocker.batch_execute("ROLLBACK").await.unwrap();
    }
    busy_machine.abort();
}

/// Applies a policy of its own through a proxy that swallows the n-th request. Gives the error, if
/// there was one.
async fn apply_with_a_hole(rig: &Rig, nth: usize) -> Option<String> {
    let proxy = Proxy::start(rig.server.port()).unwrap();
    proxy.inject(nth, Fault::Swallow);
    let url = format!(
        "postgres://{ADMIN}:{PASSWORD}@127.0.0.1:{}/shop?sslmode=disable&connect_timeout=0",
        proxy.port()
    );
    let mut options = options_for(&url);
    options.timeout = Duration::from_secs(2);
    let role = format!("r{nth}");
    let error = try_apply(&policy(&format!("roles: {{ {role}: }}")), &options)
        .await
        .err()?;
    assert_says(&error, &["Options::timeout"]);
    assert_ne!(error.kind(), ErrorKind::Conflict);
    if error.headline().contains("at COMMIT") {
        let mut statuses = error.record().unwrap().targets()[0].statements();
        assert!(statuses.all(|(_, status)| matches!(status, Status::Unknown | Status::RolledBack)));
    }
    rig.expect(&format!("to_regrole('{role}') IS NULL"));
    Some(error.headline().to_owned())
}

#[tokio::test]
async fn any_request_that_gets_no_answer_ends_the_run() {
    // Applies to one server take turns, so several servers share the waiting.
    const SERVERS: usize = 6;
    const MOST_PASSES: usize = 8;
    let walk = async |first: usize| {
        let rig = Rig::new("");
        let mut errors = String::new();
        for nth in (first..60).step_by(SERVERS) {
            errors += &apply_with_a_hole(&rig, nth).await.unwrap_or_default();
        }
        errors
    };
    let stages = [
        "cannot connect",
        "reading the catalogs",
        "another apply",
        "CREATE ROLE",
        "reading back",
        "COMMIT",
    ];
    // Pipelined queries count as one request or as several, by timing. So a stage's number varies,
    // and one pass over the numbers can miss it.
    let mut errors = String::new();
    for _ in 0..MOST_PASSES {
        errors += &join_all((1..=SERVERS).map(walk)).await.concat();
        if stages.iter().all(|stage| errors.contains(stage)) {
            break;
        }
    }
    assert_says(errors, &stages);
}

#[tokio::test]
async fn a_long_apply_that_keeps_getting_answers_does_not_time_out() {
    let tables: String = (0..25)
        .map(|number| format!("CREATE TABLE t{number} ();"))
        .collect();
    let rig = Rig::new(&format!(
        "{tables} CREATE FUNCTION dawdle() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(0.2); END';
         CREATE EVENT TRIGGER dawdle ON ddl_command_end WHEN TAG IN ('ALTER TABLE') EXECUTE FUNCTION dawdle();"
    ));
    let mut options = rig.options();
    options.timeout = Duration::from_secs(4);
    rig.converge_with(
        "roles: { r: }\nowners: { to: r, tables: 'public.*' }",
        &options,
    )
    .await;
}

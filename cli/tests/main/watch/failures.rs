//! Servers that are down, or that fail.

use std::net::TcpListener;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::watcher::{Watcher, assert_says, run};
use super::{OFTEN, POLICY, drifted_estate, on_revoke, readable};

fn time_of(line: &Value) -> Timestamp {
    line["timestamp"].as_str().unwrap().parse().unwrap()
}

#[test]
fn a_target_that_is_down_backs_off_and_recovers_while_another_goes_on() {
    let (app, other) = (drifted_estate(), drifted_estate());
    let section = POLICY.split_once("DATABASE_URL\n").unwrap().1;
    let policy = format!("{POLICY}  other:\n    url_file: ./other-url\n{section}");
    app.write("regrant.yaml", &policy);
    app.write("other-url", &other.server.admin_url("postgres"));
    other.sql("CREATE DATABASE spare");
    let allow_connections = |is_allowed: bool| {
        let sql = format!("ALTER DATABASE postgres ALLOW_CONNECTIONS {is_allowed}");
        other.server.psql("spare", &sql).unwrap();
    };
    allow_connections(false);

    let mut watch = Watcher::start(&app, &format!("{OFTEN} --yes --listen 127.0.0.1:0"));
    watch.wait_for_run("app", "in_sync");
    let third = watch.wait_for_lines(3, &run("other", "unreachable"));
    assert_eq!(third["level"], "ERROR");
    assert_says(&third, "error", "not currently accepting connections");
    // The first two pauses are at least half of 1 and of 2 seconds, whatever the interval.
    let first = watch.wait_for_run("other", "unreachable");
    let waited = time_of(&third).duration_since(time_of(&first));
    assert!(waited >= SignedDuration::from_millis(1400), "{waited}");
    let last_success = || watch.metric("last_success_timestamp_seconds", "other");
    assert_eq!(last_success(), Some(0));
    assert!(watch.metric("failed_runs_total", "other") >= Some(3));
    assert_eq!(watch.metric("failed_runs_total", "app"), Some(0));

    allow_connections(true);
    watch.wait_for_run("other", "in_sync");
    assert_eq!(readable(&other), "t1");
    assert!(last_success() > Some(0));
    assert_eq!(watch.metric("pending_changes", "other"), Some(0));

    // What was last seen of a server must not be shown as if it still held.
    allow_connections(false);
    watch.wait_for_more_runs(1, "other", "unreachable");
    assert_eq!(watch.metric("in_sync", "other"), Some(0));
    assert_eq!(watch.metric("pending_changes", "other"), None);
    assert_eq!(watch.metric("violations", "other"), None);
    watch.stop();
}

#[test]
fn a_server_that_never_answers_holds_up_neither_another_nor_a_stop() {
    let estate = drifted_estate();
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = silent.local_addr().unwrap();
    let url = format!("postgres://nobody@{address}/db?connect_timeout=3600");
    estate.write("silent-url", &url);
    let targets = "  silent: { url_file: ./silent-url }\n  app:";
    estate.write("regrant.yaml", &POLICY.replace("  app:", targets));

    let mut watch = Watcher::start(&estate, &format!("{OFTEN} --yes --timeout 1h"));
    watch.wait_for_run("app", "in_sync");
    estate.sql("GRANT SELECT ON t3 TO reporting");
    watch.wait_until("the revoke", || readable(&estate) == "t1");
    watch.wait_for_more_runs(1, "app", "in_sync");
    watch.stop();
    assert!(watch.logged(&json!({ "target": "silent" })).is_empty());
}

#[test]
fn an_apply_that_fails_has_a_record_and_is_tried_again() {
    let estate = drifted_estate();
    on_revoke(&estate, "RAISE 'frozen for the audit'");
    let mut watch = Watcher::start(&estate, &format!("{OFTEN} --yes"));
    let failure = watch.wait_for_run("app", "failed");
    assert_says(&failure, "error", "frozen for the audit");
    assert_eq!(watch.records()[0]["targets"][0]["status"], "failed");

    estate.sql("DROP EVENT TRIGGER hook");
    watch.wait_for_run("app", "in_sync");
    assert_eq!(readable(&estate), "t1");
    watch.stop();
    let failures = watch.logged(&run("app", "failed")).len();
    assert_eq!(watch.records().len(), failures + 1);
}

#[test]
fn a_new_secret_in_its_file_needs_no_restart() {
    let estate = drifted_estate();
    let policy = POLICY.replace("url_env: DATABASE_URL", "url_file: ./url");
    estate.write("regrant.yaml", &policy);
    estate.write("url", &estate.server.url("postgres", "old", "postgres"));
    let mut watch = Watcher::start(&estate, OFTEN);
    watch.wait_for_run("app", "unreachable");

    estate.write("url", &estate.server.admin_url("postgres"));
    watch.wait_for_run("app", "pending");
    watch.stop();
}

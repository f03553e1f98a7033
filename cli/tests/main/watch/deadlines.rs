//! Expiry and offboarding, which go on whatever else is wrong.

use std::io::{Read, Write};
use std::net::TcpStream;

use jiff::{SignedDuration, Timestamp};
use regrant_testcontainers::postgres::{Options, Server};
use serde_json::json;

use super::watcher::{Watcher, assert_says, run};
use super::{
    IS_SLEEPING, OFTEN, POLICY, SELDOM, TABLES, drifted_estate, holds, on_revoke, readable,
};
use crate::estate::Estate;
use crate::project::Project;

const BOB_IS_ON_CALL: &str = "pg_has_role('bob', 'oncall', 'MEMBER')";
const MALLORY_CAN_LOG_IN: &str = "rolcanlogin FROM pg_roles WHERE rolname = 'mallory'";

/// Bob is on call, and needs no password. `reporting` can read all three tables.
fn start() -> Estate {
    let server = Server::start_with(Options::default().hba("host all bob all trust")).unwrap();
    let project = Project::new("").with("DATABASE_URL", &server.admin_url("postgres"));
    let estate = Estate { server, project };
    estate.sql(&format!(
        "{TABLES}; CREATE ROLE reporting; GRANT SELECT ON t1, t2, t3 TO reporting;
         CREATE ROLE oncall; CREATE ROLE bob LOGIN IN ROLE oncall; CREATE ROLE mallory LOGIN"
    ));
    estate
}

/// Bob's time runs out at `expiry`, and `reporting` is to read `tables`.
fn policy(expiry: Timestamp, tables: &str) -> String {
    format!(
        "version: 1
postgres:
  app:
    roles:
      reporting:
      oncall: {{ members: [{{ role: bob, expires: {expiry} }}] }}
    grants:
      - {{ to: reporting, privileges: select, tables: [{tables}] }}
"
    )
}

/// A time by which a watch has started, even on a busy machine.
fn soon() -> Timestamp {
    let whole_seconds = Timestamp::from_second(Timestamp::now().as_second()).unwrap();
    whole_seconds + SignedDuration::from_secs(8)
}

/// Logs in as bob, and says no more.
pub fn connect_as_bob(estate: &Estate) -> TcpStream {
    let mut stream = TcpStream::connect(("127.0.0.1", estate.server.port())).unwrap();
    let startup = b"\0\x03\0\0user\0bob\0database\0postgres\0\0";
    let length = u32::try_from(startup.len() + 4).unwrap().to_be_bytes();
    stream.write_all(&[&length[..], startup].concat()).unwrap();
    let ready_for_query = b"Z\0\0\0\x05I";
    let mut answer = Vec::new();
    while !answer.ends_with(ready_for_query) {
        let mut byte = [0];
        stream.read_exact(&mut byte).unwrap();
        answer.extend(byte);
    }
    stream
}

/// Waits until bob is out of the role, which must not be early.
#[track_caller]
fn wait_for_expiry(watch: &Watcher<'_>, estate: &Estate, expiry: Timestamp) {
    watch.wait_until("the expiry", || !holds(estate, BOB_IS_ON_CALL));
    assert!(Timestamp::now() >= expiry);
    let line = json!({ "message": "access was taken away", "removal": "expired" });
    watch.wait_for_line(&line);
}

#[test]
fn an_expiry_does_not_wait_for_the_interval_and_ends_open_connections() {
    let estate = start();
    let _connection = connect_as_bob(&estate);
    let is_connected = || holds(&estate, "'bob' IN (SELECT usename FROM pg_stat_activity)");
    assert!(is_connected());

    let expiry = soon();
    estate.write("regrant.yaml", &policy(expiry, "public.*"));
    let flags = format!("{SELDOM} --yes --listen 127.0.0.1:0");
    let mut watch = Watcher::start(&estate, &flags);
    wait_for_expiry(&watch, &estate, expiry);
    watch.wait_until("bob's connection to end", || !is_connected());
    watch.wait_until("the metrics to settle", || {
        watch.metric("overdue_expiries", "app") == Some(0)
            && watch.metric("in_sync", "app") == Some(1)
    });
    watch.stop();

    let records = watch.records();
    assert_eq!(records.len(), 1, "{records:#?}");
    let changes = records[0]["targets"][0]["changes"].as_array().unwrap();
    let actions = Vec::from_iter(changes.iter().map(|change| &change["action"]));
    assert_eq!(actions, ["remove_member", "end_sessions"]);
    assert_eq!(changes[0]["reason"], "expired");
}

#[test]
fn an_observer_reports_an_expiry_as_overdue_until_someone_ends_it() {
    let estate = start();
    estate.write("regrant.yaml", &policy(soon(), "public.*"));
    let mut watch = Watcher::start(&estate, &format!("{OFTEN} --listen 127.0.0.1:0"));
    watch.wait_for_more_runs(2, "app", "pending");
    assert_eq!(watch.metric("overdue_expiries", "app"), Some(1));
    assert!(holds(&estate, BOB_IS_ON_CALL));

    estate.sql("REVOKE oncall FROM bob");
    watch.wait_for_more_runs(2, "app", "in_sync");
    assert_eq!(watch.metric("overdue_expiries", "app"), Some(0));
    watch.stop();
}

#[test]
fn an_expiry_that_fails_is_overdue_is_logged_once_and_is_tried_again() {
    let estate = drifted_estate();
    estate.sql("GRANT SELECT ON t1 TO reporting");
    on_revoke(&estate, "RAISE 'frozen for the audit'");
    let expired = "      - { to: reporting, privileges: select, tables: [public.t2, public.t3], \
                   expires: 2020-01-01 }\n";
    estate.write("regrant.yaml", &format!("{POLICY}{expired}"));
    let mut watch = Watcher::start(&estate, &format!("{SELDOM} --yes --listen 127.0.0.1:0"));
    watch.wait_until("some tries", || watch.records().len() >= 4);
    let hold_ups = watch.logged(&json!({ "message": "a removal is held up" }));
    assert_eq!(hold_ups.len(), 1, "{hold_ups:#?}");
    assert_says(&hold_ups[0], "error", "frozen for the audit");
    assert_eq!(watch.metric("overdue_expiries", "app"), Some(1));

    estate.sql("DROP EVENT TRIGGER hook");
    watch.wait_until("the metrics to settle", || {
        watch.metric("overdue_expiries", "app") == Some(0)
            && watch.metric("in_sync", "app") == Some(1)
    });
    assert_eq!(readable(&estate), "t1");
    watch.stop();
}

#[test]
fn a_target_whose_expiry_hangs_is_no_longer_in_sync() {
    let estate = drifted_estate();
    estate.sql("GRANT SELECT ON t1 TO reporting");
    on_revoke(&estate, "PERFORM pg_sleep(600)");
    let expiring = format!(
        "      - {{ to: reporting, privileges: select, tables: [public.t2, public.t3], \
         expires: {} }}\n",
        soon()
    );
    estate.write("regrant.yaml", &format!("{POLICY}{expiring}"));
    let watch = Watcher::start(&estate, &format!("{SELDOM} --yes --listen 127.0.0.1:0"));
    watch.wait_until("the expiry to hang", || holds(&estate, IS_SLEEPING));
    assert_eq!(watch.metric("overdue_expiries", "app"), Some(1));
    assert_eq!(watch.metric("in_sync", "app"), Some(0));
}

#[test]
fn the_last_good_policy_enforces_its_expiries_and_nothing_else() {
    let estate = start();
    let expiry = soon();
    let good = policy(expiry, "public.*");
    estate.write("regrant.yaml", &good);
    let flags = format!("{OFTEN} --yes --listen 127.0.0.1:0");
    let mut watch = Watcher::start(&estate, &flags);
    let loaded = watch.wait_for_line(&json!({ "message": "the policy is loaded" }));

    watch.replace_policy(&good.replace("grants:", "grnats:"));
    watch.wait_for_run("app", "not_loaded");
    estate.sql("REVOKE SELECT ON t1 FROM reporting");
    wait_for_expiry(&watch, &estate, expiry);
    watch.wait_for_more_runs(2, "app", "not_loaded");
    assert_eq!(readable(&estate), "t2 t3");

    let complaints = watch.logged(&json!({ "message": "the policy does not load" }));
    assert_eq!(complaints.len(), 1, "{complaints:#?}");
    assert_says(&complaints[0], "error", "grnats");
    assert_eq!(complaints[0]["last_good"], loaded["sha256"]);
    let shows = |line: &str| watch.get("/metrics").contains(line);
    assert!(shows("regrant_policy_loaded{policy=\"\"} 0"));
    assert_eq!(watch.metric("in_sync", "app"), Some(0));

    watch.replace_policy(&good);
    watch.wait_for_more_runs(1, "app", "in_sync");
    assert_eq!(readable(&estate), "t1 t2 t3");
    assert!(shows("regrant_policy_loaded{policy=\"\"} 1"));
    watch.stop();
}

/// Checks that bob and mallory lose their access, while the rest of the plan is held up.
fn check_removals_go_on(tables: &str, flags: &str, verdict: &str, cause: &str) {
    let estate = start();
    let expiry = soon();
    let leaver = "people: { mallory: { offboarded: true } }\n";
    estate.write("regrant.yaml", &(policy(expiry, tables) + leaver));
    let mut watch = Watcher::start(&estate, &format!("{SELDOM} --yes {flags}"));
    assert_says(&watch.wait_for_run("app", verdict), "error", cause);
    assert!(!holds(&estate, MALLORY_CAN_LOG_IN));
    wait_for_expiry(&watch, &estate, expiry);
    watch.wait_for_lines(2, &run("app", verdict));
    watch.stop();

    assert_eq!(readable(&estate), "t1 t2 t3");
    let mut reasons = Vec::new();
    for record in watch.records() {
        for change in record["targets"][0]["changes"].as_array().unwrap() {
            reasons.push(change["reason"].as_str().unwrap().to_owned());
        }
    }
    reasons.sort();
    reasons.dedup();
    assert_eq!(reasons, ["expired", "offboarded"]);
}

#[test]
fn a_refused_plan_still_expires_and_offboards() {
    check_removals_go_on("public.t1", "--max-revokes 0", "refused", "--max-revokes");
}

#[test]
fn a_misfit_still_expires_and_offboards() {
    check_removals_go_on("public.dropped", "", "misfit", "dropped");
}

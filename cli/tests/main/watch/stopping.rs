//! The ways in which a watch ends.

use std::io;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::watcher::{Watcher, assert_says};
use super::{IS_SLEEPING, OFTEN, SELDOM, drifted_estate, holds, on_revoke, readable};

#[test]
fn each_signal_is_a_clean_stop() {
    let estate = drifted_estate();
    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        let mut watch = Watcher::start(&estate, &format!("{SELDOM} --yes"));
        watch.wait_for_run("app", "in_sync");
        watch.signal(signal);
        watch.exits_with(0);
    }
}

#[test]
fn a_stop_that_cuts_an_apply_short_leaves_its_record_and_exits_1() {
    let estate = drifted_estate();
    on_revoke(&estate, "PERFORM pg_sleep(600)");
    let mut watch = Watcher::start(&estate, &format!("{SELDOM} --yes --listen 127.0.0.1:0"));
    watch.wait_until("the apply", || holds(&estate, IS_SLEEPING));
    assert_eq!(watch.get("/healthz"), "ok\n");
    watch.signal(Signal::TERM);
    watch.exits_with(1);

    let records = watch.records();
    assert_eq!(records.len(), 1, "{records:#?}");
    assert_eq!(records[0]["targets"][0]["status"], "stopped");
    watch.wait_for_line(&json!({ "message": "the apply did not finish" }));
    assert_eq!(readable(&estate), "t2 t3");
}

#[test]
fn a_record_that_cannot_be_written_goes_to_the_log_and_ends_the_watch() {
    let estate = drifted_estate();
    let (reader, writer) = io::pipe().unwrap();
    drop(reader);
    let flags = format!("{OFTEN} --yes");
    let mut watch = Watcher::start_with_output(&estate, &flags, writer.into());
    watch.exits_with(1);

    let lost = json!({ "message": "cannot write an audit record to standard output" });
    let lines = watch.logged(&lost);
    assert_eq!(lines.len(), 1, "{lines:#?}");
    assert_says(&lines[0], "error", "Broken pipe");
    let record: Value = serde_json::from_str(lines[0]["record"].as_str().unwrap()).unwrap();
    assert_eq!(record["targets"][0]["status"], "applied");
}

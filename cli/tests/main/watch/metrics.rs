//! `/metrics`, and the example alerts that read it.

use std::fs::File;
use std::process::Command;

use jiff::Timestamp;
use serde_json::json;

use super::watcher::{Watcher, assert_says};
use super::{OFTEN, POLICY, SELDOM, drifted_estate};
use crate::manual::{self, captured};

const LISTEN: &str = "--listen 127.0.0.1:0";

#[test]
fn the_metrics_follow_the_server_and_the_policy() {
    let estate = drifted_estate();
    estate.sql("CREATE ROLE intern; GRANT SELECT ON t3 TO intern");
    let policy =
        format!("{POLICY}    forbid: [{{ who: intern, privileges: select, tables: public.t3 }}]\n");
    estate.write("regrant.yaml", &policy);
    let started = u64::try_from(Timestamp::now().as_second()).unwrap();
    let mut watch = Watcher::start(&estate, &format!("{OFTEN} {LISTEN}"));
    assert_eq!(watch.get("/healthz"), "ok\n");

    assert_eq!(watch.wait_for_run("app", "violated")["level"], "WARN");
    let news = watch.wait_for_line(&json!({ "message": "new findings" }));
    assert_says(&news, "forbidden", "intern has select on public.t3");
    assert_eq!(watch.metric("pending_changes", "app"), Some(3));
    assert_eq!(watch.metric("violations", "app"), Some(1));
    assert_eq!(watch.metric("in_sync", "app"), Some(0));
    assert!(watch.metric("runs_total", "app") >= Some(1));
    assert!(watch.metric("last_success_timestamp_seconds", "app") >= Some(started));

    estate.sql("REVOKE ALL ON t2, t3 FROM reporting, intern; GRANT SELECT ON t1 TO reporting");
    watch.wait_for_run("app", "in_sync");
    assert_eq!(watch.metric("pending_changes", "app"), Some(0));
    assert_eq!(watch.metric("violations", "app"), Some(0));
    assert_eq!(watch.metric("in_sync", "app"), Some(1));

    watch.replace_policy(&policy.replace("  app:", "  shop:"));
    watch.wait_for_run("shop", "in_sync");
    assert!(!watch.get("/metrics").contains("\"app\""));
    watch.stop();
}

#[test]
fn promtool_accepts_the_metrics_and_the_alerts_and_the_manual_name_real_ones() {
    let estate = drifted_estate();
    let mut watch = Watcher::start(&estate, &format!("{SELDOM} --yes {LISTEN}"));
    watch.wait_for_run("app", "in_sync");
    assert_eq!(watch.metric("applied_changes_total", "app"), Some(3));
    let page = watch.get("/metrics");
    watch.stop();

    estate.write("metrics.txt", &page);
    let checked = Command::new("promtool")
        .args(["check", "metrics"])
        .stdin(File::open(estate.path("metrics.txt")).unwrap())
        .output()
        .expect("promtool must be on PATH: ./scripts/test installs it");
    let complaints = String::from_utf8_lossy(&checked.stderr);
    assert!(checked.status.success(), "{complaints}{page}");

    let served = captured(r"(?m)^(regrant_\w+)\{", &page);
    let name = r"\b(regrant_\w+)";
    let in_alerts = captured(name, &manual::read("deploy/alerts.yml"));
    let in_manual = captured(name, &manual::read("docs/watching.md"));
    assert!(in_alerts.len() >= 6, "{in_alerts:?}");
    for metric in in_alerts.iter().chain(&in_manual) {
        assert!(served.contains(metric), "{metric} is not in:\n{page}");
    }
    for metric in &served {
        assert!(in_manual.contains(metric), "the manual lacks {metric}");
    }
}

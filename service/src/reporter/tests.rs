//! What only the operator does: named policies, requests and suspension. The tests of
//! `regrant watch` cover the rest, on real servers.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use regrant_core::watch::{Assignment, Host, Mode, PolicySource, Request, Watch};
use regrant_core::{Environment, Loader, Options, Policy, Stop};
use serde_json::Value;

use super::*;
use crate::backends;
use crate::logs::tests::logged_by;

/// Its variable is never set, so nothing can connect.
const POLICY: &str = "version: 1\npostgres:\n  app: { url_env: APP_URL }\n";

fn policy(text: &str) -> Policy {
    Policy::parse("regrant.yaml", text, backends::ALL).unwrap()
}

fn series(metrics: &Metrics) -> Vec<String> {
    let text = metrics.text().unwrap();
    let lines = text.lines().filter(|line| !line.starts_with('#'));
    lines.map(str::to_owned).collect()
}

#[track_caller]
fn assert_shows(metrics: &Metrics, line: &str) {
    let series = series(metrics);
    assert!(series.iter().any(|each| each == line), "{series:#?}");
}

fn with_message<'a>(lines: &'a [Value], message: &str) -> Vec<&'a Value> {
    Vec::from_iter(lines.iter().filter(|line| line["message"] == message))
}

/// Stops its watch after three runs.
struct ThreeRuns<'a> {
    assignment: Assignment,
    reporter: &'a Reporter,
    runs: AtomicUsize,
    stop: Stop,
}

impl Host for ThreeRuns<'_> {
    fn assignment(&self) -> Assignment {
        self.assignment.clone()
    }

    fn report(&self, _: &Assignment, report: Report<'_>) {
        self.reporter.report(report).unwrap();
        if matches!(report, Report::Ran(_)) && self.runs.fetch_add(1, Ordering::Relaxed) == 2 {
            self.stop.request();
        }
    }
}

/// Watches [`POLICY`] for three runs, and returns the log.
fn watch(reporter: &Reporter, mode: Mode, requests: Vec<Request>) -> Vec<Value> {
    let source = PolicySource::Text {
        name: "regrant.yaml".to_owned(),
        text: POLICY.into(),
    };
    let mut assignment = Assignment::new(source, Options::new(Environment::default()));
    assignment.interval = Duration::from_millis(10);
    assignment.mode = mode;
    assignment.requests = requests;
    let host = ThreeRuns {
        assignment,
        reporter,
        runs: AtomicUsize::new(0),
        stop: Stop::default(),
    };
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_all().build().unwrap();
    let watch = Watch::new(Loader::new(backends::ALL));
    logged_by(|| runtime.block_on(watch.run(&host, &host.stop)))
}

/// Reports outside a watch. The log is caught, as in every test here: `tracing` can take an event
/// that one thread had no subscriber for to be of no interest to any.
fn tell(reporter: &Reporter, report: Report<'_>) -> Vec<Value> {
    logged_by(|| reporter.report(report).unwrap())
}

#[test]
fn a_policy_that_never_loaded_and_a_target_that_never_ran_can_be_alerted_on() {
    let metrics = Metrics::new().unwrap();
    let reporter = Reporter::new(&metrics, Some("team/shop"));
    assert_eq!(
        series(&metrics),
        [r#"regrant_policy_loaded{policy="team/shop"} 0"#]
    );

    tell(&reporter, Report::Loaded(&policy(POLICY)));
    assert_eq!(
        series(&metrics),
        [
            r#"regrant_applied_changes_total{target="team/shop/app"} 0"#,
            r#"regrant_failed_runs_total{target="team/shop/app"} 0"#,
            r#"regrant_in_sync{target="team/shop/app"} 0"#,
            r#"regrant_last_success_timestamp_seconds{target="team/shop/app"} 0"#,
            r#"regrant_overdue_expiries{target="team/shop/app"} 0"#,
            r#"regrant_policy_loaded{policy="team/shop"} 1"#,
            r#"regrant_runs_total{target="team/shop/app"} 0"#,
            r#"regrant_suspended{target="team/shop/app"} 0"#,
        ]
    );
}

#[test]
fn series_go_with_their_target_and_with_their_reporter() {
    let metrics = Metrics::new().unwrap();
    let reporter = Reporter::new(&metrics, Some("team/shop"));
    tell(&reporter, Report::Loaded(&policy(POLICY)));
    let renamed = policy(&POLICY.replace("app:", "web:"));
    tell(&reporter, Report::Loaded(&renamed));
    let (target, count) = ("app", 1);
    tell(&reporter, Report::Overdue { target, count });
    assert!(!metrics.text().unwrap().contains("team/shop/app"));
    assert_shows(&metrics, r#"regrant_in_sync{target="team/shop/web"} 0"#);

    drop(reporter);
    assert_eq!(metrics.text().unwrap(), "");
}

#[test]
fn a_reporter_that_has_been_replaced_leaves_the_new_series_alone() {
    let metrics = Metrics::new().unwrap();
    let old = Reporter::new(&metrics, Some("team/shop"));
    let new = Reporter::new(&metrics, Some("team/shop"));
    tell(&new, Report::Loaded(&policy(POLICY)));
    drop(old);
    assert_shows(&metrics, r#"regrant_policy_loaded{policy="team/shop"} 1"#);
}

#[test]
fn a_policy_that_does_not_load_is_logged_once_and_the_last_good_one_has_series() {
    let metrics = Metrics::new().unwrap();
    let reporter = Reporter::new(&metrics, Some("team/shop"));
    let good = policy(POLICY);
    let report = Report::NotLoaded {
        error: &Policy::parse("regrant.yaml", "version: 2", backends::ALL).unwrap_err(),
        last_good: Some(&good),
    };
    let lines = tell(&reporter, report);
    assert_eq!(lines[0]["level"], "ERROR");
    assert_eq!(lines[0]["last_good"], good.sha256());
    assert!(tell(&reporter, report).is_empty());
    assert_shows(&metrics, r#"regrant_policy_loaded{policy="team/shop"} 0"#);
    assert_shows(&metrics, r#"regrant_in_sync{target="team/shop/app"} 0"#);
}

#[test]
fn a_request_is_logged_once_however_often_it_is_judged() {
    let request = Request {
        name: "incident-12".to_owned(),
        target: "ledger".to_owned(),
        made: "2999-01-01T00:00:00Z".parse().unwrap(),
        duration: Duration::from_secs(60),
        ..Request::default()
    };
    let metrics = Metrics::new().unwrap();
    let reporter = Reporter::new(&metrics, Some("team/shop"));
    let lines = watch(&reporter, Mode::Observe, vec![request]);

    let denials = with_message(&lines, "a request is denied");
    assert_eq!(denials.len(), 1, "{lines:#?}");
    assert_eq!(denials[0]["request"], "incident-12");
    assert_eq!(with_message(&lines, "ran").len(), 3, "{lines:#?}");
    assert!(lines.iter().all(|line| line["policy"] == "team/shop"));
    let failed = r#"regrant_failed_runs_total{target="team/shop/app"} 3"#;
    assert_shows(&metrics, failed);
}

#[test]
fn a_suspended_target_is_marked_and_neither_runs_nor_fails() {
    let metrics = Metrics::new().unwrap();
    let reporter = Reporter::new(&metrics, None);
    let lines = watch(&reporter, Mode::Suspended, Vec::new());

    let runs = with_message(&lines, "ran");
    assert_eq!(runs.len(), 1, "{lines:#?}");
    assert_eq!(runs[0]["verdict"], "suspended");
    assert_shows(&metrics, r#"regrant_suspended{target="app"} 1"#);
    assert_shows(&metrics, r#"regrant_in_sync{target="app"} 0"#);
    assert_shows(&metrics, r#"regrant_runs_total{target="app"} 0"#);
    assert_shows(&metrics, r#"regrant_failed_runs_total{target="app"} 0"#);
}

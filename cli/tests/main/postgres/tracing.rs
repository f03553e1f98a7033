//! `--trace`.

use regrant_core::backend::is_unprintable;
use regrant_testcontainers::postgres::PASSWORD;

use super::{POLICY, Shop};
use crate::project::Project;

/// Whether the trace has the line, with its duration, that ends the span `step` of the target
/// `app`.
fn has_step(trace: &str, step: &str) -> bool {
    let ending = format!(":{step}: close time.busy=");
    trace
        .lines()
        .any(|line| line.contains("target{name=\"app\"}") && line.contains(&ending))
}

#[test]
fn a_trace_times_each_step_and_leaves_the_results_as_they_are() {
    let shop = Shop::start();
    let plain = shop.run(0, "plan");
    let traced = shop.run(0, "--trace plan");
    assert_eq!(plain.stderr, "");
    assert_eq!(traced.stdout, plain.stdout);
    for step in ["connect", "read", "resolve", "diff", "render"] {
        let trace = &traced.stderr;
        assert!(has_step(trace, step), "no {step} in:\n{trace}");
    }
    traced.says(" plan: close time.busy=");

    shop.run(0, "apply --yes --trace")
        .says(" apply: close time.busy=");
}

#[test]
fn a_trace_has_no_secret_and_no_control_character() {
    let shop = Shop::start();
    let policy = POLICY
        .replace("app:", r#""a\e[2J\u202ep":"#)
        .replace("reporting:", "reporting: { password_env: NEW_PASSWORD }");
    let project = Project::new(&policy)
        .with("DATABASE_URL", &shop.server.admin_url("postgres"))
        .with("NEW_PASSWORD", "new-s3cret");

    let printed = project.run(0, "apply --yes --trace");
    let trace = printed.prints("password").says("[2J").stderr;
    for secret in ["s3cret", PASSWORD, "SCRAM-SHA-256$"] {
        assert!(!trace.contains(secret), "{trace}");
    }
    assert!(!trace.replace('\n', "").contains(is_unprintable), "{trace}");
}

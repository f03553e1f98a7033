//! Exit codes, consent, and the record of an apply.

use std::io::{self, Read};

use regrant_testcontainers::postgres::PASSWORD;
use rustix::process::{Pid, Signal, kill_process};

use super::{POLICY, Shop};
use crate::project::{Printed, Project};

#[test]
fn exit_codes_follow_the_state() {
    let shop = Shop::start();
    shop.run(0, "plan")
        .prints("Plan: 1 to grant, 0 to change, 2 to revoke.");
    shop.run(2, "plan --exit-code");
    shop.run(1, "apply").prints("public.t1").says("add --yes");
    assert_eq!(shop.readable(), "t2 t3");
    let applied = shop
        .run(0, "apply --yes")
        .prints("3 changes applied as postgres")
        .prints("proved");
    assert_eq!(applied.stderr, "");
    assert_eq!(shop.readable(), "t1");
    shop.run(0, "plan --exit-code")
        .prints(": in sync")
        .prints("not judged: postgres (superuser)");
    shop.run(0, "apply").prints("No changes.");
}

#[test]
fn yes_covers_neither_a_hazard_nor_too_many_revokes() {
    let shop = Shop::start();
    shop.run(1, "apply --yes --max-revokes 1")
        .says("revokes 2, which is more than the limit of 1");
    shop.sql("CREATE ROLE old");
    shop.write(
        "regrant.yaml",
        &POLICY.replace("reporting:", "reporting:\n      old: { absent: true }"),
    );
    shop.run(1, "apply --yes --allow cascade,gap")
        .prints("! drop-role: old is dropped")
        .says("--allow drop-role");
    assert_eq!(shop.readable(), "t2 t3");
    shop.run(0, "apply --yes --allow cascade,drop-role --max-revokes 3");
    assert_eq!(
        shop.sql("SELECT count(*) FROM pg_roles WHERE rolname = 'old'"),
        "0"
    );
}

#[test]
fn a_plan_that_cannot_run_is_shown_and_fails() {
    let shop = Shop::start();
    shop.sql("CREATE ROLE clerk LOGIN PASSWORD 'clerk'");
    let project = Project::new(POLICY).with(
        "DATABASE_URL",
        &shop.server.url("clerk", "clerk", "postgres"),
    );
    project
        .run(1, "plan --exit-code --out plan.json")
        .prints("public.t1")
        .says("error: target app:");
    assert!(!project.path("plan.json").exists());
}

#[test]
fn json_is_the_record_alone_also_after_a_failure() {
    let shop = Shop::start();
    shop.on_revoke("RAISE 'frozen for the audit'");
    let record = shop
        .run(1, "apply --yes --format json")
        .says("Plan: 1 to grant")
        .says("frozen for the audit")
        .json();
    assert_eq!(record["targets"][0]["status"], "failed");
    assert_eq!(record["targets"][0]["changes"][0]["status"], "rolled_back");
    shop.run(1, "apply --yes")
        .prints("rolled back:")
        .prints("Failed:");
    assert_eq!(shop.readable(), "t2 t3");

    shop.sql("DROP EVENT TRIGGER hook");
    let record = shop.run(0, "apply --yes --format json").json();
    let target = &record["targets"][0];
    assert_eq!(
        (&target["status"], &target["login"]),
        (&"applied".into(), &"postgres".into())
    );
    assert_eq!(
        target["changes"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|change| change["status"] == "proved")
            .count(),
        3
    );
    assert_eq!(
        shop.run(0, "apply --format json").json()["targets"][0]["status"],
        "in_sync"
    );
}

#[test]
fn a_closed_pipe_changes_neither_the_exit_code_nor_the_apply() {
    let shop = Shop::start();
    for (code, arguments) in [
        (2, "plan --exit-code"),
        (0, "plan --format json"),
        (0, "apply --yes"),
    ] {
        let (_, writer) = io::pipe().unwrap();
        assert_eq!(
            Printed::of(
                shop.command(arguments).stdout(writer).output().unwrap(),
                code
            )
            .stderr,
            ""
        );
    }
    assert_eq!(shop.readable(), "t1");
}

#[test]
fn sigterm_stops_an_apply_and_reports() {
    let shop = Shop::start();
    shop.on_revoke("PERFORM pg_sleep(600)");
    let apply = shop.command("apply --yes").spawn().unwrap();
    shop.wait_until("EXISTS (SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep')");
    kill_process(Pid::from_child(&apply), Signal::TERM).unwrap();
    Printed::of(apply.wait_with_output().unwrap(), 1)
        .prints(": stopped")
        .prints("rolled back:")
        .says("stopped");
    assert_eq!(shop.readable(), "t2 t3");
}

#[test]
fn a_killed_apply_leaves_nothing_and_the_next_one_converges() {
    let shop = Shop::start();
    shop.sql("CREATE TABLE hold AS SELECT");
    shop.on_revoke("WHILE EXISTS (SELECT FROM public.hold) LOOP PERFORM pg_sleep(0.05); END LOOP");
    let mut apply = shop.command("apply --yes").spawn().unwrap();
    shop.wait_until("EXISTS (SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep')");
    apply.kill().unwrap();
    assert_eq!(apply.wait().unwrap().code(), None);
    shop.sql("DELETE FROM hold");
    shop.wait_until("NOT EXISTS (SELECT FROM pg_locks WHERE locktype = 'advisory')");
    assert_eq!(shop.readable(), "t2 t3");
    Printed::of(shop.command("apply --yes").output().unwrap(), 0);
    assert_eq!(shop.readable(), "t1");
}

#[test]
fn a_second_signal_ends_a_run_that_cannot_stop() {
    let shop = Shop::start();
    shop.sql(r"SELECT format('CREATE TABLE more%s ()', n) FROM generate_series(1, 1000) n \gexec");
    shop.write("regrant.yaml", &POLICY.replace("public.t1", "public.*"));
    let mut plan = shop.command("plan --format json").spawn().unwrap();
    // Nobody reads the rest, which is more than a pipe holds.
    plan.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    kill_process(Pid::from_child(&plan), Signal::INT).unwrap();
    let mut notice = [0; 9];
    plan.stderr
        .as_mut()
        .unwrap()
        .read_exact(&mut notice)
        .unwrap();
    assert_eq!(&notice, b"\nstopping");
    kill_process(Pid::from_child(&plan), Signal::INT).unwrap();
    assert_eq!(plan.wait().unwrap().code(), Some(1));
}

#[test]
fn no_output_holds_a_secret() {
    let shop = Shop::start();
    let policy = POLICY.replace(
        "reporting:",
        "reporting: { login: true, password_env: NEW_PASSWORD }",
    );
    let project = |url: &str| {
        Project::new(&policy)
            .with("DATABASE_URL", url)
            .with("NEW_PASSWORD", "new-s3cret")
    };
    let (right, wrong) = (
        shop.server.admin_url("postgres"),
        shop.server.url("postgres", "wrong-s3cret", "postgres"),
    );
    let (right, wrong, garbled) = (
        project(&right),
        project(&wrong),
        project(&format!("{wrong}?sslmode=nonsense")),
    );
    shop.on_revoke("RAISE 'frozen'");
    let mut outputs = vec![
        right.run(0, "plan -v --out plan.json").prints("password"),
        right.run(0, "plan --format script").prints("PASSWORD"),
        right.run(1, "apply --yes"),
        right.run(1, "apply --yes --format json"),
        wrong.run(1, "plan").says("target app"),
        garbled.run(1, "plan").says("target app"),
    ];
    shop.sql("DROP EVENT TRIGGER hook");
    outputs.push(
        right
            .run(0, "apply plan.json --yes --format json")
            .prints("password"),
    );
    outputs.push(
        right
            .run(0, "apply --yes --rotate-password reporting")
            .prints("password"),
    );
    let texts = outputs
        .into_iter()
        .flat_map(|printed| [printed.stdout, printed.stderr]);
    for text in texts.chain([right.read("plan.json")]) {
        assert!(
            ["s3cret", PASSWORD, "SCRAM-SHA-256$"]
                .iter()
                .all(|secret| !text.contains(secret)),
            "{text}"
        );
    }
}

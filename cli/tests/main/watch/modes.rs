//! Observing and applying, while all is well.

use regrant_core::backend::is_unprintable;
use regrant_testcontainers::postgres::PASSWORD;
use serde_json::json;

use super::watcher::{Watcher, assert_says};
use super::{OFTEN, POLICY, SELDOM, drifted_estate, holds, readable};
use crate::estate::Estate;

#[test]
fn without_yes_nothing_is_changed_and_the_changes_are_listed_once() {
    let estate = drifted_estate();
    let expired = "      - { to: reporting, privileges: select, tables: public.t2, \
                   expires: 2020-01-01 }\n";
    let leaver = "people: { mallory: { offboarded: true } }\n";
    estate.write("regrant.yaml", &format!("{POLICY}{expired}{leaver}"));
    estate.sql("CREATE ROLE mallory LOGIN");
    let mut watch = Watcher::start(&estate, &format!("{OFTEN} --allow all"));
    watch.wait_for_more_runs(3, "app", "pending");
    watch.stop();

    assert_eq!(readable(&estate), "t2 t3");
    let can_log_in = "rolcanlogin FROM pg_roles WHERE rolname = 'mallory'";
    assert!(holds(&estate, can_log_in));
    assert!(watch.records().is_empty());
    let news = watch.logged(&json!({ "message": "new findings" }));
    assert_eq!(news.len(), 1, "{news:#?}");
    assert_says(&news[0], "changes", "public.t3");
    assert!(watch.logged(&json!({ "message": "listening" })).is_empty());
}

#[test]
fn yes_mends_drift_with_one_record_for_each_apply() {
    let estate = drifted_estate();
    let mut watch = Watcher::start(&estate, &format!("{OFTEN} --yes"));
    assert_eq!(watch.wait_for_run("app", "in_sync")["applied"], 3);
    assert_eq!(readable(&estate), "t1");
    watch.wait_for_more_runs(3, "app", "in_sync");
    assert_eq!(watch.records().len(), 1);

    estate.sql("GRANT SELECT ON t3 TO reporting");
    watch.wait_until("the revoke", || readable(&estate) == "t1");
    watch.wait_for_more_runs(2, "app", "in_sync");
    watch.stop();

    let records = watch.records();
    assert_eq!(records.len(), 2, "{records:#?}");
    assert_eq!(records[1]["format_version"], 1);
    assert_eq!(records[1].get("policy"), None);
    let target = &records[1]["targets"][0];
    assert_eq!(target["status"], "applied");
    assert_eq!(target["changes"].as_array().unwrap().len(), 1);
    assert_eq!(target["changes"][0]["object"], "public.t3");
    assert_eq!(target["changes"][0]["status"], "proved");
}

#[test]
fn an_edit_is_applied_with_the_global_flags() {
    let estate = drifted_estate();
    let policy = POLICY.replace("public.t1", "'public.${table}'")
        + "  other: { url_env: NEVER_SET }\nvars: { table: t1 }\n";
    estate.write("regrant.yaml", &policy);
    let flags = format!("{OFTEN} --yes --target app --var table=t2 --jobs 1");
    let mut watch = Watcher::start(&estate, &flags);
    watch.wait_for_run("app", "in_sync");
    assert_eq!(readable(&estate), "t2");

    watch.replace_policy(&policy.replace("'public.${table}'", "['public.${table}', public.t3]"));
    watch.wait_until("the grant", || readable(&estate) == "t2 t3");
    watch.wait_for_more_runs(1, "app", "in_sync");
    watch.stop();
    assert!(watch.logged(&json!({ "target": "other" })).is_empty());
    let loads = watch.logged(&json!({ "message": "the policy is loaded" }));
    assert_eq!(loads.len(), 2, "{loads:#?}");
}

#[test]
fn a_hazard_waits_for_its_flag() {
    let policy = "version: 1\npostgres: { app: { roles: { old: { absent: true } } } }";
    let estate = Estate::start("CREATE ROLE old", policy);
    let is_there = || holds(&estate, "to_regrole('old') IS NOT NULL");
    let mut watch = Watcher::start(&estate, &format!("{SELDOM} --yes"));
    let refusal = watch.wait_for_run("app", "refused");
    assert_says(&refusal, "error", "--allow drop-role");
    watch.stop();
    assert!(is_there());

    let mut watch = Watcher::start(&estate, &format!("{SELDOM} --yes --allow drop-role"));
    watch.wait_for_run("app", "in_sync");
    watch.stop();
    assert!(!is_there());
}

#[test]
fn no_connection_is_held_between_runs() {
    let estate = drifted_estate();
    let is_alone = "count(*) = 1 FROM pg_stat_activity WHERE backend_type = 'client backend'";
    for (flags, verdict) in [("", "pending"), ("--yes", "in_sync"), ("--yes", "in_sync")] {
        let mut watch = Watcher::start(&estate, &format!("{SELDOM} {flags}"));
        watch.wait_for_run("app", verdict);
        watch.wait_until("the connections to end", || holds(&estate, is_alone));
        watch.stop();
    }
}

#[test]
fn no_secret_is_printed_even_with_trace() {
    let estate = drifted_estate();
    estate.sql("ALTER ROLE reporting SET app.partner = 'old-s3cret'");
    estate.write("new-password", "new-s3cret");
    let role = "reporting: { login: true, password_file: ./new-password, settings: {} }";
    let wrong = estate.server.url("postgres", "wrong-s3cret", "postgres");
    estate.write("wrong-url", &wrong);
    let policy = POLICY.replace("reporting:", role) + "  other: { url_file: ./wrong-url }\n";
    estate.write("regrant.yaml", &policy);

    for (flags, verdict) in [("", "pending"), ("--yes", "in_sync")] {
        let flags = format!("{OFTEN} {flags} --trace --listen 127.0.0.1:0");
        let mut watch = Watcher::start(&estate, &flags);
        watch.wait_for_run("app", verdict);
        watch.wait_for_run("other", "unreachable");
        watch.replace_policy(&policy.replace("login: true", "password: pasted-s3cret"));
        watch.wait_for_run("app", "not_loaded");
        let metrics = watch.get("/metrics");
        watch.stop();
        watch.replace_policy(&policy);

        watch.wait_for_line(&json!({ "level": "DEBUG" }));
        let printed = watch.all_printed() + &metrics;
        assert!(printed.contains("app.partner"), "{printed}");
        for secret in ["s3cret", PASSWORD, "SCRAM-SHA-256$"] {
            assert!(!printed.contains(secret), "{secret} in {printed}");
        }
    }
}

#[test]
fn a_name_cannot_forge_a_line_or_steer_a_terminal() {
    let estate = drifted_estate();
    let table = r#"U&"x\000a{""message"":""forged""}\000a\001b[2J\009b\202e""#;
    estate.sql(&format!(
        "CREATE TABLE {table} (); GRANT SELECT ON {table} TO reporting"
    ));
    for (flags, verdict) in [("", "pending"), ("--yes", "in_sync")] {
        let mut watch = Watcher::start(&estate, &format!("{SELDOM} {flags}"));
        watch.wait_for_run("app", verdict);
        watch.stop();

        let printed = watch.all_printed();
        assert!(printed.contains("forged"), "{printed}");
        assert!(!printed.replace('\n', "").contains(is_unprintable));
        assert!(watch.logged(&json!({ "message": "forged" })).is_empty());
        assert_eq!(watch.records().len(), usize::from(verdict == "in_sync"));
    }
}

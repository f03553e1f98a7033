//! A watch whose login is no superuser, and so can neither remove nor compare everything.

use regrant_testcontainers::postgres::{Options, PASSWORD, Server};
use serde_json::json;

use super::deadlines::connect_as_bob;
use super::watcher::{Watcher, assert_says, run};
use super::{OFTEN, SELDOM, holds};
use crate::estate::Estate;
use crate::project::Project;

/// `admin` makes the roles in `its_own`. bob needs no password.
fn start(its_own: &str, superusers: &str, target: &str) -> Estate {
    let server = Server::start_with(Options::default().hba("host all bob all trust")).unwrap();
    let policy =
        format!("version: 1\npostgres:\n  app:\n    scope: {{ unlisted: ignore }}\n{target}");
    let url = server.url("admin", PASSWORD, "postgres");
    let project = Project::new(&policy).with("DATABASE_URL", &url);
    let estate = Estate { server, project };
    estate.sql(&format!(
        "CREATE ROLE admin LOGIN CREATEROLE PASSWORD '{PASSWORD}' IN ROLE pg_signal_backend;
         SET ROLE admin; {its_own}; RESET ROLE; {superusers}"
    ));
    estate
}

#[test]
fn an_expired_grant_that_cannot_be_revoked_stays_overdue() {
    let estate = start(
        "CREATE ROLE audit",
        "CREATE TABLE t1 (); GRANT SELECT ON t1 TO audit",
        "    roles: { audit: }
    grants: [{ to: audit, privileges: select, tables: public.t1, expires: 2020-01-01 }]",
    );
    let watch = Watcher::start(&estate, &format!("{OFTEN} --yes --listen 127.0.0.1:0"));
    watch.wait_for_line(&json!({ "message": "a removal is held up" }));
    watch.wait_for_more_runs(3, "app", "incomplete");
    assert_eq!(watch.metric("overdue_expiries", "app"), Some(1));
    assert_eq!(watch.logged(&json!({ "overdue": 0 })).len(), 0);

    estate.sql("REVOKE SELECT ON t1 FROM audit");
    watch.wait_for_line(&json!({ "overdue": 0 }));
}

#[test]
fn a_member_who_cannot_be_removed_stays_overdue_and_is_not_cut_off_for_nothing() {
    // In every version, only a superuser can take someone out of a superuser's role.
    let estate = start(
        "CREATE ROLE bob LOGIN",
        "CREATE ROLE root SUPERUSER; GRANT root TO bob",
        "    roles:
      root: { external: true, members: [{ role: bob, expires: 2020-01-01 }] }",
    );
    let _connection = connect_as_bob(&estate);
    let watch = Watcher::start(&estate, &format!("{OFTEN} --yes --listen 127.0.0.1:0"));
    let held_up = watch.wait_for_line(&json!({ "message": "a removal is held up" }));
    assert_says(&held_up, "incomplete", "not all is taken from bob");
    watch.wait_for_more_runs(3, "app", "incomplete");

    assert_eq!(watch.metric("overdue_expiries", "app"), Some(1));
    assert!(holds(
        &estate,
        "'bob' IN (SELECT usename FROM pg_stat_activity)"
    ));
    assert_eq!(watch.records().len(), 0);
}

#[test]
fn a_leaver_who_cannot_be_locked_out_is_incomplete_and_no_reason_to_run_again() {
    let estate = start(
        "CREATE ROLE other",
        "CREATE ROLE bob LOGIN REPLICATION",
        "    roles: { other: }\npeople: { bob: { offboarded: true } }",
    );
    let mut watch = Watcher::start(&estate, &format!("{SELDOM} --yes"));
    watch.wait_for_run("app", "incomplete");
    watch.stop();
    assert_eq!(watch.logged(&run("app", "failed")).len(), 0);
    assert_eq!(watch.records().len(), 1);
}

#[test]
fn a_password_is_set_once_its_file_has_changed_and_not_before() {
    let estate = start(
        "CREATE ROLE etl LOGIN PASSWORD 'chosen-by-its-owner'",
        "",
        "    roles: { etl: { login: true, password_file: secrets/etl } }",
    );
    estate.write("secrets/etl", "first-secret");
    let stored = || estate.sql("SELECT rolpassword FROM pg_authid WHERE rolname = 'etl'");
    let before = stored();
    let watch = Watcher::start(&estate, &format!("{OFTEN} --yes"));
    watch.wait_for_more_runs(3, "app", "in_sync");
    assert_eq!(stored(), before);

    estate.write("secrets/etl", "second-secret");
    watch.wait_until("the new password", || stored() != before);
    watch.wait_for_more_runs(3, "app", "in_sync");
    assert_eq!(watch.records().len(), 1);
    assert!(!watch.all_printed().contains("second-secret"));
    for (password, exit_code) in [("second-secret", 0), ("chosen-by-its-owner", 1)] {
        let url = estate.server.url("etl", password, "postgres");
        let etl = Project::new("").with("DATABASE_URL", &url);
        etl.run(exit_code, "import");
    }
}

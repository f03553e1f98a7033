//! A watch on a real server: a request from its grant to its end, and disputed logins.

use std::sync::Mutex;
use std::time::Duration;

use jiff::Timestamp;
use regrant_core::watch::{
    Assignment, Host, Mode, PolicySource, Report, Request, RequestState, Watch,
};
use regrant_core::{Loader, Stop};
use regrant_postgres::Postgres;
use regrant_testcontainers::postgres::PASSWORD;
use tokio_postgres::Client;

use crate::rig::{Rig, assert_says, connect};

const HOUR: Duration = Duration::from_secs(60 * 60);

const ONCALL: &str = "version: 1
postgres:
  app:
    roles: { oncall: { members: [], requestable: { by: [bob], max: 4h } } }
    grants: { to: oncall, privileges: select, tables: public.pay }";

/// A host that keeps grants, and stops its watch at the first report whose words it waits for.
struct Desk {
    assignment: Mutex<Assignment>,
    awaited: &'static str,
    heard: Mutex<Vec<String>>,
    stop: Stop,
}

impl Host for Desk {
    fn assignment(&self) -> Assignment {
        self.assignment.lock().unwrap().clone()
    }

    fn report(&self, _: &Assignment, report: Report<'_>) {
        let words = match report {
            Report::Request(status) => {
                let requests = &mut self.assignment.lock().unwrap().requests;
                requests[0].grant.clone_from(&status.grant);
                requests.retain(|_| status.state != RequestState::Ended);
                format!("{:?}: {}", status.state, status.message)
            }
            Report::Removed(run) => {
                format!("{} {:?} {:?}", run.target, run.removal, run.incomplete)
            }
            Report::Ran(run) => format!("{} {:?}", run.verdict.name(), run.error),
            Report::NotLoaded { error, .. } => panic!("{error}"),
            _ => return,
        };
        if words.starts_with(self.awaited) {
            self.stop.request();
        }
        self.heard.lock().unwrap().push(words);
    }
}

/// Runs a new watch until a report begins with `awaited`, and gives that report.
async fn watch_until(assignment: &mut Assignment, awaited: &'static str) -> String {
    let desk = Desk {
        assignment: Mutex::new(assignment.clone()),
        awaited,
        heard: Mutex::default(),
        stop: Stop::default(),
    };
    let running = Watch::new(Loader::new(&[&Postgres])).run(&desk, &desk.stop);
    let _ = tokio::time::timeout(Duration::from_secs(60), running).await;
    *assignment = desk.assignment();
    let heard = desk.heard.into_inner().unwrap();
    let found = heard.iter().find(|words| words.starts_with(awaited));
    found.unwrap_or_else(|| panic!("{heard:#?}")).clone()
}

fn assignment(rig: &Rig, text: &str) -> Assignment {
    let policy = PolicySource::Text {
        name: "regrant.yaml".to_owned(),
        text: text.into(),
    };
    let mut assignment = Assignment::new(policy, rig.options());
    assignment.mode = Mode::Apply;
    assignment
}

fn with_bobs_request(rig: &Rig) -> Assignment {
    let mut assignment = assignment(rig, ONCALL);
    assignment.requests.push(Request {
        name: "incident-12".to_owned(),
        target: "app".to_owned(),
        person: "bob".to_owned(),
        role: "oncall".to_owned(),
        made: Timestamp::now(),
        duration: HOUR,
        ..Request::default()
    });
    assignment
}

fn bob_and_pay() -> String {
    format!("CREATE TABLE pay (); CREATE ROLE bob LOGIN PASSWORD '{PASSWORD}';")
}

async fn bob_as_oncall(rig: &Rig) -> Client {
    let bob = connect(&rig.server.url("bob", PASSWORD, "shop")).await;
    bob.batch_execute("SET ROLE oncall; TABLE pay")
        .await
        .unwrap();
    bob
}

/// Leaves the request one more second.
fn hasten(assignment: &mut Assignment) {
    assignment.requests[0].made = Timestamp::now() + Duration::from_secs(1) - HOUR;
}

#[tokio::test]
async fn a_request_ends_after_a_restart_and_so_does_a_connection_that_has_its_role() {
    let as_admin = format!(
        "GRANT pg_signal_backend TO admin; SET ROLE admin; {}",
        bob_and_pay()
    );
    for rig in [Rig::new(&bob_and_pay()), Rig::as_admin(&as_admin)] {
        let mut assignment = with_bobs_request(&rig);
        watch_until(&mut assignment, "Active: bob is in oncall").await;
        let bob = bob_as_oncall(&rig).await;
        watch_until(&mut assignment, "in_sync").await;
        bob.batch_execute("TABLE pay").await.unwrap();

        hasten(&mut assignment);
        assignment.mode = Mode::Observe;
        let ended = "Ended: its time is up, and bob has left oncall";
        watch_until(&mut assignment, ended).await;
        rig.expect("NOT pg_has_role('bob', 'oncall', 'member')");
        assert!(bob.batch_execute("TABLE pay").await.is_err());
        watch_until(&mut assignment, "in_sync").await;
    }
}

#[tokio::test]
async fn a_request_has_not_ended_while_a_connection_may_still_have_its_role() {
    let rig = Rig::as_admin(&format!("SET ROLE admin; {}", bob_and_pay()));
    let mut assignment = with_bobs_request(&rig);
    watch_until(&mut assignment, "Active").await;
    let bob = bob_as_oncall(&rig).await;

    hasten(&mut assignment);
    // The second watch finds the membership gone, and only the connection left.
    for _ in 0..2 {
        let ending = watch_until(&mut assignment, "Ending").await;
        assert_says(ending, &["bob", "pg_signal_backend"]);
        rig.expect("NOT pg_has_role('bob', 'oncall', 'member')");
    }
    bob.batch_execute("TABLE pay").await.unwrap();

    // The login still cannot see how old the connection is.
    rig.sql("GRANT pg_signal_backend TO admin");
    watch_until(&mut assignment, "Ended").await;
    assert!(bob.batch_execute("TABLE pay").await.is_err());
}

#[tokio::test]
async fn a_request_that_the_login_cannot_grant_is_denied_and_the_rest_is_applied() {
    // Only a superuser may put anyone in a superuser's role.
    let rig = Rig::as_admin(&format!(
        "CREATE ROLE oncall SUPERUSER; SET ROLE admin; {}",
        bob_and_pay()
    ));
    let mut assignment = with_bobs_request(&rig);
    let text = ONCALL.replace("members: []", "external: true, members: []");
    assignment.policy = self::assignment(&rig, &text).policy;
    watch_until(&mut assignment, "Denied: it cannot be granted").await;
    watch_until(&mut assignment, "in_sync").await;
    rig.expect("NOT pg_has_role('bob', 'oncall', 'member')");
    rig.expect("SELECT relacl::text LIKE '%oncall=r%' FROM pg_class WHERE relname = 'pay'");
}

#[tokio::test]
async fn two_targets_that_dispute_logins_take_none_but_those_of_named_leavers() {
    let rig = Rig::new("");
    rig.converge("logins: [ann, bob, dan]").await;
    let text = "version: 1
people: { dan: { offboarded: true } }
postgres:
  one: { url_env: DATABASE_URL, logins: [ann] }
  two: { url_env: DATABASE_URL, logins: [bob] }";
    let mut assignment = assignment(&rig, text);
    let removal = watch_until(&mut assignment, "one Offboarded").await;
    assert_says(removal, &["nobody drops out of `logins` while target two"]);
    rig.expect(
        "SELECT bool_and(rolcanlogin) FROM pg_roles WHERE rolname IN ('ann', 'bob')
         SELECT NOT rolcanlogin FROM pg_roles WHERE rolname = 'dan'",
    );
}

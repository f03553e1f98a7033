//! `requestable` roles, and a request from its grant to its end.

use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use regrant_core::watch::{Assignment, Host, Mode, PolicySource, Report, Request, Watch};
use regrant_core::{Loader, Stop};
use regrant_snowflake::Snowflake;

use crate::account::Account;

const HOUR: Duration = Duration::from_secs(60 * 60);
const ONCALL: &str = "roles: { oncall: { members: [], requestable: { by: [bob, eve], max: 4h } } }";
const BOB_IN_ONCALL: (&str, &str, &str, &str) = ("USER bob", "USAGE", "ROLE", "oncall");

/// A host for one request. It stops its watch at the first status whose words it waits for.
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
                format!("{:?}: {}", status.state, status.message)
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

/// Runs a new watch until a report begins with `awaited`.
async fn watch_until(assignment: &mut Assignment, awaited: &'static str) {
    let desk = Desk {
        assignment: Mutex::new(assignment.clone()),
        awaited,
        heard: Mutex::default(),
        stop: Stop::default(),
    };
    let running = Watch::new(Loader::new(&[&Snowflake])).run(&desk, &desk.stop);
    let _ = tokio::time::timeout(Duration::from_secs(60), running).await;
    assert!(desk.stop.check().is_err(), "{:#?}", desk.heard);
    *assignment = desk.assignment();
}

fn source(target: &str) -> PolicySource {
    PolicySource::Text {
        name: "regrant.yaml".to_owned(),
        text: format!("version: 1\nsnowflake: {{ dw: {{ {target} }} }}").into(),
    }
}

fn with_request_of(person: &str, account: &Account) -> Assignment {
    let mut assignment = Assignment::new(source(ONCALL), account.by_variables());
    assignment.mode = Mode::Apply;
    assignment.requests.push(Request {
        name: "incident-12".to_owned(),
        target: "dw".to_owned(),
        person: person.to_owned(),
        role: "oncall".to_owned(),
        made: SystemTime::now().try_into().unwrap(),
        duration: HOUR,
        ..Request::default()
    });
    assignment
}

#[tokio::test]
async fn a_request_is_granted_and_ends_after_a_restart() {
    // A role of the same name must not be taken for the user.
    let account = Account::new("CREATE USER bob; CREATE ROLE bob").await;
    let mut assignment = with_request_of("bob", &account);
    watch_until(&mut assignment, "Active").await;
    watch_until(&mut assignment, "in_sync").await;
    assert!(account.has(BOB_IN_ONCALL));

    assignment.requests[0].made -= HOUR;
    assignment.mode = Mode::Suspended;
    watch_until(&mut assignment, "Ended: its time is up").await;
    assert!(!account.has(BOB_IN_ONCALL));
}

#[tokio::test]
async fn a_request_ends_once_its_role_has_left_the_policy() {
    let account = Account::new("CREATE USER bob").await;
    let mut assignment = with_request_of("bob", &account);
    watch_until(&mut assignment, "Active").await;

    assignment.policy = source("roles: { other: {} }");
    watch_until(&mut assignment, "Ended: the policy no longer allows it").await;
    assert!(!account.has(BOB_IN_ONCALL));
}

#[tokio::test]
async fn a_request_of_someone_who_is_no_user_is_denied() {
    let account = Account::new("CREATE ROLE eve").await;
    let mut assignment = with_request_of("eve", &account);
    watch_until(&mut assignment, "Denied: this server has no account").await;
    watch_until(&mut assignment, "in_sync").await;
}

#[tokio::test]
async fn a_plain_apply_takes_users_out_although_the_role_states_only_members() {
    let account =
        Account::new("CREATE USER bob; CREATE ROLE oncall; GRANT ROLE oncall TO USER bob");
    let account = account.await;
    account.converge(ONCALL).await;
    assert!(!account.has(BOB_IN_ONCALL));
}

#[tokio::test]
async fn only_an_account_role_can_be_requestable() {
    let account = Account::new("").await;
    for (role, message) in [
        ("db.readers", "only an account role can be `requestable`"),
        ("user:bob", "only a role can be `requestable`"),
    ] {
        let keys = ONCALL.replace("oncall", &format!("'{role}'"));
        let error = account.policy(&keys).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

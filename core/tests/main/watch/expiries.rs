//! Expiries and offboardings, which go ahead whatever else is wrong.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use regrant_core::Consent;
use regrant_core::watch::Mode;

use super::rig::{Setup, approving, members, soon, source, wait_until};
use crate::memory::{Reply, World, policy};

const BOTH_IN_TEAM: &str = "role team; join team bob inherit set; join team carol inherit set";

/// A target in which bob's membership ends at `expires`. It has `others` in the role too.
fn expiring(expires: Timestamp, others: &str) -> String {
    format!("roles: {{ team: {{ members: [{{ role: bob, expires: '{expires}' }}, {others}] }} }}")
}

#[test]
fn a_watch_wakes_for_each_expiry_and_not_before() {
    let world = World::shop(&format!("{BOTH_IN_TEAM}; grant usage schema:shop/hr alice"));
    let (first, second) = (soon(), soon() + Duration::from_millis(500));
    world.meddle(move |_, statement| {
        let is_first = statement.starts_with("leave");
        assert!(Timestamp::now() >= if is_first { first } else { second });
        None
    });
    let target = format!(
        "roles:
  team: {{ members: [{{ role: bob, expires: '{first}' }}, carol] }}
  alice: {{ external: true }}
grants: [{{ to: alice, privileges: usage, schemas: hr, expires: '{second}' }}]"
    );
    let mut watcher = Setup::new(&world, Mode::Apply, &target).start();
    wait_until(|| world.sent().len() == 2);
    watcher.finish();
    let mut sent = world.sent();
    sent.sort();
    assert_eq!(
        sent,
        ["leave team bob", "revoke usage schema:shop/hr alice"]
    );
}

#[test]
fn expiry_and_offboarding_run_while_the_rest_cannot() {
    for (others, verdict) in [("alice, nobody", "misfit"), ("alice", "refused")] {
        let world = World::shop(&format!("{BOTH_IN_TEAM}; join team owner inherit set"));
        let text = policy(&expiring(soon(), others)) + "people: { carol: { offboarded: true } }";
        let mut setup = Setup::of_policy(world.backend(), Mode::Apply, &text);
        setup.assignment.consent = Consent::default().max_revokes(0);
        let mut watcher = setup.start();
        watcher.hear(&format!("app {verdict}"));
        wait_until(|| members(&world, "team") == "owner");
        assert_eq!(world.server().roles["carol"]["login"], "false");
    }
}

#[test]
fn expiry_and_offboarding_need_no_approval() {
    let world = World::shop(BOTH_IN_TEAM);
    let text = policy(&expiring(Timestamp::now(), "alice"));
    let text = text + "people: { carol: { offboarded: true } }";
    let mut watcher = Setup::of_policy(world.backend(), approving(&[]), &text).start();
    watcher.hear("app Expired 1");
    watcher.hear("app Offboarded 2");
    watcher.hear("app pending");
    assert_eq!(members(&world, "team"), "");

    // What waits for approval takes nothing away, so there is no more for them to do.
    watcher.hear("app pending");
    let attempts = world.lock().network.attempts;
    watcher.waker.wake();
    watcher.hear("app pending");
    watcher.finish();
    assert_eq!(world.lock().network.attempts, attempts + 1);
}

#[test]
fn the_last_good_policy_ends_what_expires() {
    let world = World::shop(BOTH_IN_TEAM);
    let good = policy(&expiring(soon(), "alice")) + "people: { carol: { offboarded: true } }";
    let mut setup = Setup::of_policy(world.backend(), Mode::Apply, "version: [");
    setup.assignment.last_good = Some(source(&good));
    let mut watcher = setup.start();
    watcher.hear("not loaded, with a fallback");
    watcher.hear("app not_loaded");
    wait_until(|| members(&world, "team").is_empty());
    watcher.finish();
    assert_eq!(members(&world, "team"), "");
}

#[test]
fn an_expiry_stays_overdue_until_its_server_is_back() {
    let world = World::shop(BOTH_IN_TEAM);
    world.lock().network.is_down = true;
    let target = expiring(Timestamp::now(), "carol");
    let mut watcher = Setup::new(&world, Mode::Apply, &target).start();
    watcher.hear("app unreachable");
    assert_eq!(watcher.lines("app overdue"), ["app overdue 1"]);

    world.lock().network.is_down = false;
    watcher.hear("app overdue 0");
    assert_eq!(members(&world, "team"), "carol");
}

#[test]
fn an_expiry_that_the_server_refuses_is_not_tried_without_a_pause() {
    let world = World::shop(BOTH_IN_TEAM);
    world.meddle(|_, _| Some(Reply::Refused("not now".to_owned())));
    let target = expiring(Timestamp::now(), "carol");
    let started = Instant::now();
    let mut watcher = Setup::new(&world, Mode::Apply, &target).start();
    watcher.hear("app failed");
    watcher.hear("app failed");
    watcher.finish();

    // Each kind of job pauses for at least half a second, however slow the machine is.
    let most = 2 + started.elapsed().as_millis() / 250;
    assert!(world.sent().len() as u128 <= most, "{:?}", world.sent());
    assert_eq!(watcher.lines("app overdue"), ["app overdue 1"]);
}

//! Watches that share a server.

use std::thread::sleep;
use std::time::Duration;

use regrant_core::watch::{Fleet, Mode};

use super::rig::{ONCALL, Setup, Team, members, request, source, wait_until};
use crate::memory::{Memory, World, policy};

const ONLY_ALICE: &str = "roles: { team: { members: [alice] } }";
const ONLY_BOB: &str = "roles: { team: { members: [bob] } }";

/// A server that is as [`ONLY_BOB`] wants it.
fn world() -> World {
    World::shop("role team; join team bob inherit set")
}

#[test]
fn two_watches_that_would_undo_each_other_both_wait_until_one_gives_way() {
    let (world, fleet) = (world(), Fleet::new(1));
    let one = Setup::new(&world, Mode::Apply, ONLY_ALICE).in_fleet(&fleet, "one");
    let two = Setup::new(&world, Mode::Apply, ONLY_BOB).in_fleet(&fleet, "two");
    let (mut two, mut one) = (two.start(), one.start());
    let dispute = one.hear("app disputed");
    assert!(dispute.contains("target app of two is on the same server"));
    let dispute = two.hear("app disputed");
    assert!(dispute.contains("disagrees about alice in team, bob in team"));

    // A typo in one policy must not let the other loose.
    two.change(|it| it.policy = source("version: ["));
    two.hear("app not_loaded");
    one.waker.wake();
    one.hear("app disputed");
    assert_eq!(world.sent(), [""; 0]);

    two.change(|it| it.mode = Mode::Suspended);
    one.hear("app in_sync after 2");
}

#[test]
fn a_watch_that_observes_or_has_stopped_disputes_nothing() {
    let (world, fleet) = (world(), Fleet::new(2));
    let two = Setup::new(&world, Mode::Apply, ONLY_BOB).in_fleet(&fleet, "two");
    let mut two = two.start();
    two.hear("app in_sync");
    let one = Setup::new(&world, Mode::Observe, ONLY_ALICE).in_fleet(&fleet, "one");
    let mut one = one.start();
    one.hear("app pending");

    one.change(|it| it.mode = Mode::Apply);
    one.hear("app disputed");
    two.hear("app disputed");
    two.finish();
    one.hear("app in_sync after 2");
}

#[test]
fn two_targets_of_one_policy_must_agree_as_well() {
    let world = world();
    let backend = Memory([("app", world.clone()), ("other", world.clone())].into());
    let text = format!("{}  other: {{ {ONLY_BOB} }}", policy(ONLY_ALICE));
    let watcher = Setup::of_policy(backend, Mode::Apply, &text).start();
    for start in ["app disputed", "other disputed"] {
        wait_until(|| !watcher.lines(start).is_empty());
    }
    assert_eq!(world.sent(), [""; 0]);
}

#[test]
fn a_rival_with_a_slow_directory_is_waited_for() {
    let (world, fleet, team) = (world(), Fleet::new(2), Team::new(""));
    let theirs = team.policy("roles: { team: { members: [group:team] } }");
    let two = Setup::of_policy(world.backend(), Mode::Apply, &theirs).in_fleet(&fleet, "two");
    let mut two = two.start();
    two.hear("app overdue 0");
    let one = Setup::new(&world, Mode::Apply, ONLY_ALICE).in_fleet(&fleet, "one");
    let mut one = one.start();

    // This is longer than a server that does not answer is waited for.
    sleep(Duration::from_secs(3));
    team.answer("bob");
    one.hear("app disputed");
    assert_eq!(world.sent(), [""; 0]);
}

#[test]
fn a_request_that_another_watch_would_undo_is_denied_and_stalls_neither() {
    let (world, fleet) = (World::shop("role oncall"), Fleet::new(2));
    let two = Setup::new(&world, Mode::Apply, "roles: { bob: { login: true } }");
    let mut two = two.in_fleet(&fleet, "two").start();
    two.hear("app in_sync");

    let one = Setup::new(&world, Mode::Apply, ONCALL).in_fleet(&fleet, "one");
    let mut one = one.with(request("bob")).with(request("carol")).start();
    one.hear("bob Denied: target app of two is on the same server, and would take `bob` out");
    one.hear("app in_sync");
    assert_eq!(members(&world, "oncall"), "carol");
    assert_eq!(two.lines("app disputed"), [""; 0]);
}

#[test]
fn a_later_watch_does_not_mend_a_request_away() {
    let (world, fleet) = (World::shop("role oncall"), Fleet::new(2));
    let one = Setup::new(&world, Mode::Apply, ONCALL).in_fleet(&fleet, "one");
    let mut one = one.with(request("bob")).start();
    one.hear("app in_sync");

    let two = Setup::new(&world, Mode::Apply, "roles: { oncall: { members: [] } }");
    let mut two = two.in_fleet(&fleet, "two").start();
    two.hear("app disputed");
    assert_eq!(members(&world, "oncall"), "bob");

    one.withdraw("bob");
    one.hear("bob Ended");
    two.hear("app in_sync after 0");
}

//! A host that changes its mind, or wakes the watch all the time.

use std::thread;
use std::time::Duration;

use jiff::Timestamp;
use regrant_core::watch::{Assignment, Mode};

use super::rig::{HOUR, ONCALL, Setup, granted, members, request, soon, source, wait_until};
use crate::memory::{Step, World, policy};

#[test]
fn no_run_applies_what_the_host_has_taken_back() {
    let changes: [fn(&mut Assignment); 5] = [
        |it| it.mode = Mode::Observe,
        |it| it.requests.clear(),
        |it| it.requests[0].withdrawn = Some(Timestamp::now()),
        |it| it.requests[0].duration = 5 * HOUR,
        |it| it.policy = source(&policy("roles: { oncall: { members: [] } }")),
    ];
    for change in changes {
        let world = World::shop("role oncall");
        let hold = world.lock().network.hold(Step::Read);
        let setup = Setup::new(&world, Mode::Apply, ONCALL);
        let mut watcher = setup.with(request("bob")).start();
        wait_until(|| hold.is_reached());
        // After one wake, the loop is slow to take in the next.
        watcher.waker.wake();
        thread::sleep(Duration::from_millis(10));
        watcher.change(change);
        hold.release();

        let runs = || [watcher.lines("app in_sync"), watcher.lines("app pending")].concat();
        wait_until(|| !runs().is_empty());
        watcher.finish();
        assert_eq!(world.sent(), [""; 0]);
    }
}

#[test]
fn a_grant_that_the_host_hands_back_late_is_not_mended_away() {
    let world = World::shop("role oncall; join oncall bob inherit set");
    let hold = world.lock().network.hold(Step::Read);
    let mut watcher = Setup::new(&world, Mode::Apply, ONCALL).start();
    wait_until(|| hold.is_reached());
    watcher.ask(granted("bob", Timestamp::now() + HOUR));
    hold.release();
    watcher.hear("bob Active");
    assert_eq!(world.sent(), [""; 0]);
}

#[test]
fn an_apply_is_verified_and_reported_although_the_assignment_has_changed() {
    let world = World::shop("");
    let hold = world.lock().network.hold(Step::Apply);
    let mut watcher = Setup::new(&world, Mode::Apply, ONCALL).start();
    wait_until(|| hold.is_reached());
    watcher.change(|it| {
        it.mode = Mode::Suspended;
        it.revision += 1;
    });
    watcher.hear("loaded");
    watcher.hear("loaded");
    hold.release();
    watcher.hear("app in_sync after 1");
    watcher.hear("app suspended");
}

#[test]
fn endless_wakes_starve_neither_runs_nor_deadlines() {
    let world = World::shop("role oncall; join oncall bob inherit set");
    // A read takes longer than the loop's pause between two wakes.
    world.lock().network.delay = Duration::from_millis(150);
    let target = ONCALL.replace("[]", "[alice, { role: carol, expires: 2020-01-01 }]");
    let setup = Setup::new(&world, Mode::Apply, &target);
    let mut watcher = setup.with(granted("bob", soon())).start();
    let (waker, stop) = (watcher.waker.clone(), watcher.stop.clone());
    thread::spawn(move || {
        while stop.check().is_ok() {
            waker.wake();
            thread::sleep(Duration::from_millis(1));
        }
    });

    watcher.hear("bob Ended");
    watcher.hear("app in_sync");
    assert_eq!(members(&world, "oncall"), "alice");
}

//! What each mode does with a plan, and how a run can go wrong.

use std::time::Duration;

use regrant_core::Consent;
use regrant_core::watch::Mode;

use super::rig::{Setup, approving, members, wait_until};
use crate::memory::{Memory, Reply, Step, World};

const TEAM: &str = "roles: { team: { members: [alice] } }";

#[test]
fn apply_mends_drift_at_each_interval() {
    let world = World::shop("role team");
    let mut setup = Setup::new(&world, Mode::Apply, TEAM);
    setup.assignment.interval = Duration::from_millis(50);
    let mut watcher = setup.start();
    watcher.hear("app in_sync after 1");
    watcher.hear("app in_sync after 0");

    world.lock().server.script("join team bob inherit set");
    watcher.hear("app in_sync after 1");
    assert_eq!(members(&world, "team"), "alice");
    assert_eq!(watcher.lines("applied").len(), 2);
    assert_eq!(watcher.lines("loaded").len(), 1);
}

#[test]
fn no_mode_holds_a_connection_between_runs() {
    for (mode, report) in [
        (Mode::Observe, "app pending"),
        (approving(&[]), "app pending"),
        (Mode::Apply, "app in_sync"),
    ] {
        let world = World::shop("role team");
        let mut watcher = Setup::new(&world, mode, TEAM).start();
        watcher.hear(report);
        assert_eq!(world.lock().network.open_connections(), 0);
    }
}

#[test]
fn observe_changes_nothing_and_suspended_reads_nothing() {
    let world = World::shop("role team; join team bob inherit set; join team carol inherit set");
    let text = "version: 1
people: { carol: { offboarded: true } }
memory: { app: { roles: { team: { members: [alice, { role: bob, expires: 2020-01-01 }] } } } }";
    let mut watcher = Setup::of_policy(world.backend(), Mode::Suspended, text).start();
    watcher.hear("app suspended");
    assert_eq!(world.lock().network.attempts, 0);

    watcher.change(|it| it.mode = Mode::Observe);
    watcher.hear("app pending after 0");
    watcher.finish();
    assert_eq!(world.sent(), [""; 0]);
    assert_eq!(watcher.lines("app overdue"), ["app overdue 1"]);
}

#[test]
fn an_approval_is_for_one_plan_only() {
    let world = World::shop("role team");
    let mut watcher = Setup::new(&world, approving(&[]), TEAM).start();
    watcher.hear("app pending");
    let first = watcher.digest();

    world.lock().server.script("join team bob inherit set");
    watcher.change(|it| it.mode = approving(&[&first]));
    watcher.hear("app pending");
    let second = watcher.digest();
    assert_ne!(first, second);
    assert_eq!(world.sent(), [""; 0]);

    watcher.change(|it| it.mode = approving(&[&second]));
    watcher.hear("app in_sync after 2");
    assert_eq!(members(&world, "team"), "alice");
}

#[test]
fn a_plan_that_lacks_consent_is_refused() {
    let world = World::shop("role team; join team bob inherit set");
    let mut setup = Setup::new(&world, Mode::Apply, TEAM);
    setup.assignment.consent = Consent::default().max_revokes(0);
    let mut watcher = setup.start();
    watcher.hear("app refused after 0: the plan revokes 1");
    assert_eq!(world.sent(), [""; 0]);

    watcher.change(|it| it.consent = Consent::default());
    watcher.hear("app in_sync after 2");
}

#[test]
fn a_broken_forbid_rule_is_not_in_sync() {
    let world = World::shop("grant usage schema:shop/hr bob; grant select table:shop/hr/staff bob");
    let target = "forbid: [{ who: bob, privileges: select, tables: hr.staff }]";
    Setup::new(&world, Mode::Apply, target)
        .start()
        .hear("app violated");
}

#[test]
fn drift_during_an_apply_is_not_called_in_sync() {
    let world = World::shop("role team");
    world.meddle(|server, statement| {
        if statement.starts_with("join team alice") {
            server.script("join team bob inherit set");
        }
        None
    });
    let mut watcher = Setup::new(&world, Mode::Apply, TEAM).start();
    watcher.hear("app failed after 1: right after the apply, the plan has 1 change again");
    watcher.hear("app in_sync after 1");
    assert_eq!(members(&world, "team"), "alice");
}

#[test]
fn an_apply_that_fails_is_recorded_and_tried_again() {
    let world = World::shop("role team");
    let mut refusal = Some(Reply::Refused("not now".to_owned()));
    world.meddle(move |_, _| refusal.take());
    let mut watcher = Setup::new(&world, Mode::Apply, TEAM).start();
    watcher.hear("applied");
    assert!(watcher.hear("app failed after 0").contains("not now"));
    watcher.hear("app in_sync after 1");
}

#[test]
fn targets_succeed_and_fail_apart() {
    let [app, down, stuck] = ["app", "down", "stuck"].map(|identity| {
        let world = World::shop("role team");
        world.lock().server.identity = identity.to_owned();
        world
    });
    down.lock().network.is_down = true;
    let hold = stuck.lock().network.hold(Step::Read);
    let worlds = [("app", &app), ("down", &down), ("stuck", &stuck)];
    let backend = Memory(worlds.map(|(name, world)| (name, world.clone())).into());
    let text = format!(
        "version: 1\nmemory: {{ stuck: {{ {TEAM} }}, down: {{ {TEAM} }}, app: {{ {TEAM} }} }}"
    );
    let mut watcher = Setup::of_policy(backend, Mode::Apply, &text).start();
    watcher.hear("down unreachable");
    watcher.hear("app in_sync after 1");

    down.lock().network.is_down = false;
    watcher.hear("down in_sync after 1");
    hold.release();
    watcher.hear("stuck in_sync after 1");
    assert_eq!(watcher.lines("app in_sync").len(), 1);
}

#[test]
fn a_stop_ends_a_read_that_hangs() {
    let world = World::shop("role team");
    let hold = world.lock().network.hold(Step::Read);
    let mut watcher = Setup::new(&world, Mode::Apply, TEAM).start();
    wait_until(|| hold.is_reached());
    watcher.finish();
    assert_eq!(watcher.lines(""), ["loaded", "app overdue 0"]);
    assert_eq!(world.lock().network.open_connections(), 0);
}

#[test]
fn a_stop_during_an_apply_still_gives_its_record() {
    let world = World::shop("role team");
    let hold = world.lock().network.hold(Step::Apply);
    let target = "roles: { team: { members: [alice, bob] } }";
    let mut watcher = Setup::new(&world, Mode::Apply, target).start();
    wait_until(|| hold.is_reached());
    let stop = watcher.stop.clone();
    world.meddle(move |_, _| {
        stop.request();
        None
    });
    hold.release();

    watcher.hear("applied");
    watcher.finish();
    assert_eq!(members(&world, "team"), "alice");
    assert_eq!(watcher.lines("app in_sync"), [""; 0]);
}

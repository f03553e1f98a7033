//! A request's life, from its grant to its end.

use std::time::Duration;

use jiff::Timestamp;
use regrant_core::Consent;
use regrant_core::watch::{Mode, Request};

use super::rig::{
    HOUR, ONCALL, Setup, approving, granted, members, request, soon, source, wait_until,
};
use crate::memory::{Reply, Step, World, policy};

const BOB_ON_CALL: &str = "role oncall; join oncall bob inherit set";

fn later() -> Timestamp {
    Timestamp::now() + HOUR
}

#[test]
fn a_request_is_granted_kept_across_a_restart_and_withdrawn() {
    let world = World::shop("role oncall");
    let mut watcher = Setup::new(&world, Mode::Apply, ONCALL).start();
    watcher.hear("app in_sync");
    watcher.ask(request("bob"));
    // The host must know of the grant before the server does.
    watcher.hear("bob Waiting: it is being granted");
    watcher.hear("applied");
    watcher.hear("bob Active: bob is in oncall until ");
    let stored = watcher.finish().requests.remove(0);
    assert_eq!(stored.grant, granted("bob", later()).grant);

    let mut watcher = Setup::new(&world, Mode::Apply, ONCALL).with(stored).start();
    watcher.hear("bob Active");
    watcher.hear("app in_sync after 0");
    watcher.withdraw("bob");
    watcher.hear("bob Ended: it was withdrawn, and bob has left oncall");
    watcher.hear("app in_sync after 0");
    let sent = ["join oncall bob inherit set", "leave oncall bob"];
    assert_eq!(world.sent(), sent);
    assert_eq!(watcher.lines("bob Ended").len(), 1);
}

#[test]
fn a_granted_request_ends_on_time_in_every_mode() {
    let ends = soon();
    let mut watches = Vec::new();
    for mode in [Mode::Suspended, Mode::Observe, approving(&[]), Mode::Apply] {
        let world = World::shop(BOB_ON_CALL);
        world.meddle(move |_, _| {
            assert!(Timestamp::now() >= ends);
            None
        });
        let mut setup = Setup::new(&world, mode, ONCALL).with(granted("bob", ends));
        setup.assignment.consent = Consent::default().max_revokes(0);
        watches.push((world, setup.start()));
    }
    for (world, mut watcher) in watches {
        watcher.hear("bob Ended: its time is up, and bob has left oncall");
        assert_eq!(world.sent(), ["leave oncall bob"]);
    }
}

#[test]
fn a_request_ends_once_the_policy_no_longer_allows_it() {
    for target in [
        "roles: {}",
        "roles: { oncall: { members: [] } }",
        "roles: { oncall: { members: [], requestable: { by: [carol], max: 4h } } }",
        "roles: { oncall: { members: [], requestable: { by: [bob], max: 10m } } }",
    ] {
        let world = World::shop(BOB_ON_CALL);
        let setup = Setup::new(&world, Mode::Observe, ONCALL);
        let mut watcher = setup.with(granted("bob", later())).start();
        watcher.hear("bob Active");
        watcher.change(|it| it.policy = source(&policy(target)));
        watcher.hear("bob Ended: the policy no longer allows it");
        assert_eq!(members(&world, "oncall"), "", "{target}");
    }
}

#[test]
fn an_end_takes_nothing_that_the_policy_or_another_request_gives() {
    let world = World::shop(&format!("{BOB_ON_CALL}; join oncall carol inherit set"));
    let longer = Request {
        name: "longer".to_owned(),
        ..granted("bob", later())
    };
    let target = ONCALL.replace("members: []", "members: [carol]");
    let mut watcher = Setup::new(&world, Mode::Apply, &target)
        .with(granted("bob", Timestamp::now()))
        .with(granted("carol", Timestamp::now()))
        .with(longer)
        .start();
    watcher.hear("bob Ended: its time is up, and bob stays in oncall");
    watcher.hear("carol Ended: its time is up, and carol stays in oncall");
    watcher.hear("app in_sync");
    assert_eq!(world.sent(), [""; 0]);
}

#[test]
fn a_request_outlasts_an_expiry_of_the_same_membership() {
    let world = World::shop(BOB_ON_CALL);
    let target = ONCALL.replace("[]", "[{ role: bob, expires: 2020-01-01 }]");
    let setup = Setup::new(&world, Mode::Apply, &target);
    let mut watcher = setup.with(granted("bob", later())).start();
    watcher.hear("app Expired 0");
    watcher.hear("bob Active");
    watcher.hear("app in_sync after 0");
    assert_eq!(world.sent(), [""; 0]);
}

#[test]
fn a_request_that_the_host_is_slow_to_forget_is_not_ended_twice() {
    let world = World::shop(BOB_ON_CALL);
    let over = granted("bob", Timestamp::now());
    let mut setup = Setup::new(&world, Mode::Observe, ONCALL).with(over);
    setup.forgets_ended_requests = false;
    let mut watcher = setup.start();
    let ended = watcher.hear("bob Ended");
    watcher.hear("app in_sync");

    world.lock().server.script("join oncall bob inherit set");
    watcher.waker.wake();
    assert_eq!(watcher.hear("bob "), ended);
    watcher.hear("app pending");
    watcher.waker.wake();
    watcher.hear("app pending");
    assert_eq!(members(&world, "oncall"), "bob");
}

#[test]
fn a_grant_that_the_host_lost_still_ends() {
    let world = World::shop(BOB_ON_CALL);
    let lost = |person| Request {
        grant: None,
        ..granted(person, Timestamp::now())
    };
    let setup = Setup::new(&world, approving(&[]), ONCALL);
    let mut watcher = setup.with(lost("bob")).with(lost("carol")).start();
    watcher.hear("bob Ended: its time is up, and bob has left oncall");
    watcher.hear("carol Ended: its time is up, and it was never granted");
    assert_eq!(members(&world, "oncall"), "");
}

#[test]
fn a_request_needs_approval_although_it_changes_nothing() {
    let world = World::shop(BOB_ON_CALL);
    let setup = Setup::new(&world, approving(&[]), ONCALL);
    let mut watcher = setup.with(granted("bob", later())).start();
    watcher.hear("app in_sync");
    watcher.ask(Request {
        name: "longer".to_owned(),
        duration: 2 * HOUR,
        ..request("bob")
    });
    watcher.hear("longer Waiting: the plan that grants it is not approved yet");
    watcher.hear("app pending");
    let digest = watcher.digest();

    watcher.change(|it| {
        it.requests[1].duration = 3 * HOUR;
        it.mode = approving(&[&digest]);
    });
    watcher.hear("app pending");
    assert_eq!(watcher.lines("longer Active"), [""; 0]);
    let digest = watcher.digest();
    watcher.change(|it| it.mode = approving(&[&digest]));
    watcher.hear("longer Active");
}

#[test]
fn a_request_that_is_not_granted_hides_no_drift() {
    let world = World::shop(BOB_ON_CALL);
    let setup = Setup::new(&world, Mode::Observe, ONCALL);
    let mut watcher = setup.with(request("bob")).start();
    watcher.hear("bob Waiting: the policy is only observed");
    assert_eq!(watcher.hear("app "), "app pending after 0");
}

#[test]
fn a_request_that_is_dated_ahead_waits_for_its_time() {
    let world = World::shop("role oncall");
    let dated = |person, made| Request {
        made,
        ..request(person)
    };
    let nearly = Timestamp::now() + Duration::from_secs(6);
    let mut watcher = Setup::new(&world, Mode::Apply, ONCALL)
        .with(dated("bob", later()))
        .with(dated("carol", nearly))
        .start();
    watcher.hear("bob Waiting: it starts at ");
    watcher.hear("carol Active");
    assert!(Timestamp::now() >= nearly - Duration::from_secs(5));
    assert_eq!(members(&world, "oncall"), "carol");
}

#[test]
fn a_granted_request_that_is_dated_far_ahead_ends() {
    let world = World::shop(BOB_ON_CALL);
    let setup = Setup::new(&world, Mode::Observe, ONCALL);
    let mut watcher = setup.with(granted("bob", later() + HOUR)).start();
    watcher.hear("bob Ended: it is dated ");
    assert_eq!(members(&world, "oncall"), "");
}

#[test]
fn a_withdrawal_counts_at_once_and_cuts_short_a_read_that_hangs() {
    let world = World::shop(BOB_ON_CALL);
    let hold = world.lock().network.hold(Step::Read);
    let setup = Setup::new(&world, Mode::Observe, ONCALL);
    let mut watcher = setup.with(granted("bob", later())).start();
    wait_until(|| hold.is_reached());
    // The stamp is from a clock that is ahead, even of the request's own end.
    watcher.change(|it| it.requests[0].withdrawn = Some(later() + HOUR));
    watcher.hear("bob Ended: it was withdrawn");
    assert_eq!(members(&world, "oncall"), "");
}

#[test]
fn an_end_cuts_short_a_read_that_hangs() {
    let world = World::shop(BOB_ON_CALL);
    let hold = world.lock().network.hold(Step::Read);
    let mut watcher = Setup::new(&world, Mode::Apply, ONCALL).start();
    wait_until(|| hold.is_reached());
    // One that has no grant outdates no run, so only its end can free the target.
    watcher.ask(Request {
        grant: None,
        ..granted("bob", soon())
    });
    watcher.hear("bob Ended: its time is up, and bob has left oncall");
}

#[test]
fn a_request_that_is_withdrawn_during_its_grant_is_overdue_until_it_has_ended() {
    let world = World::shop("role oncall");
    let granting = world.lock().network.hold(Step::Apply);
    let setup = Setup::new(&world, Mode::Apply, ONCALL);
    let mut watcher = setup.with(request("bob")).start();
    wait_until(|| granting.is_reached());
    watcher.withdraw("bob");
    watcher.hear("app overdue 1");

    let ending = world.lock().network.hold(Step::Apply);
    granting.release();
    wait_until(|| ending.is_reached());
    assert_eq!(
        watcher.lines("app overdue").last().unwrap(),
        "app overdue 1"
    );
    ending.release();
    watcher.hear("bob Ended: it was withdrawn, and bob has left oncall");
    watcher.hear("app overdue 0");
}

#[test]
fn a_request_that_cannot_end_holds_up_no_other_nor_an_expiry() {
    // To end bob's membership would take owner's along, which is a hazard.
    let world = World::shop(
        "role oncall; join oncall bob admin inherit set; join oncall owner inherit set by=bob
         join oncall carol inherit set; join oncall alice inherit set",
    );
    let target = ONCALL.replace("[]", "[{ role: alice, expires: 2020-01-01 }]");
    let mut watcher = Setup::new(&world, approving(&[]), &target)
        .with(granted("bob", Timestamp::now()))
        .with(granted("carol", Timestamp::now()))
        .start();
    assert!(watcher.hear("bob Ending").contains("the hazard `cascade`"));
    watcher.hear("carol Ended");
    watcher.hear("app Expired 1");
    watcher.hear("app overdue 1");
    assert_eq!(members(&world, "oncall"), "bob owner");

    watcher.change(|it| it.consent = Consent::default().allow("cascade"));
    watcher.hear("bob Ended");
}

#[test]
fn an_end_that_fails_is_tried_again() {
    let world = World::shop(BOB_ON_CALL);
    let mut refusal = Some(Reply::Refused("not now".to_owned()));
    world.meddle(move |_, _| refusal.take());
    let setup = Setup::new(&world, Mode::Suspended, ONCALL);
    let mut watcher = setup.with(granted("bob", Timestamp::now())).start();
    assert!(watcher.hear("bob Ending").contains("not now"));
    watcher.hear("bob Ended");
    assert_eq!(members(&world, "oncall"), "");
}

#[test]
fn a_request_has_not_ended_if_its_target_now_leads_elsewhere() {
    let world = World::shop("role oncall");
    world.lock().server.identity = "second".to_owned();
    let setup = Setup::new(&world, Mode::Apply, ONCALL);
    let mut watcher = setup.with(granted("bob", Timestamp::now())).start();
    watcher.hear("bob Ending: its time is up, but it was granted on first, and the target now");
}

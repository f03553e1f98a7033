//! A watch whose people come from a directory that may be slow or down.

use jiff::Timestamp;
use regrant_core::watch::{Mode, Request};

use super::rig::{HOUR, Setup, Team, granted, members, request};
use crate::memory::{Memory, World};

const TEAM_MAY_ASK: &str =
    "roles: { oncall: { members: [], requestable: { by: [group:team], max: 4h } } }";

#[test]
fn a_request_lasts_while_its_person_may_be_in_the_group() {
    let world = World::shop("role oncall");
    let team = Team::new("bob");
    let setup = Setup::of_policy(world.backend(), Mode::Apply, &team.policy(TEAM_MAY_ASK));
    let mut watcher = setup.with(request("bob")).start();
    watcher.hear("bob Active");

    team.answer("down");
    watcher.ask(request("carol"));
    watcher.hear("carol Waiting: the directory that says who may ask has not been read");
    watcher.hear("app unreachable");
    assert_eq!(members(&world, "oncall"), "bob");

    team.answer("carol");
    watcher.hear("bob Ended: the policy no longer allows it");
    assert_eq!(members(&world, "oncall"), "carol");
}

#[test]
fn a_request_ends_while_its_directory_hangs_or_has_never_answered() {
    for (at_first, then) in [("bob", ""), ("down", "down")] {
        let world = World::shop("role oncall; join oncall bob inherit set");
        let team = Team::new(at_first);
        let setup = Setup::of_policy(world.backend(), Mode::Apply, &team.policy(TEAM_MAY_ASK));
        let mut watcher = setup.with(granted("bob", Timestamp::now() + HOUR)).start();
        watcher.hear("app overdue 0");
        watcher.hear("app ");

        team.answer(then);
        watcher.withdraw("bob");
        watcher.hear("bob Ended");
        assert_eq!(members(&world, "oncall"), "");
    }
}

#[test]
fn a_request_that_was_never_granted_takes_nothing_that_an_unread_group_gives() {
    let world = World::shop("role oncall; join oncall bob inherit set");
    let team = Team::new("down");
    let target =
        "roles: { oncall: { members: [group:team], requestable: { by: [bob], max: 4h } } }";
    let over = Request {
        grant: None,
        ..granted("bob", Timestamp::now())
    };
    let setup = Setup::of_policy(world.backend(), Mode::Apply, &team.policy(target));
    let mut watcher = setup.with(over).start();
    watcher.hear("bob Ending: its time is up, but only a directory");

    team.answer("bob");
    watcher.hear("bob Ended: its time is up, and bob stays in oncall");
    assert_eq!(world.sent(), [""; 0]);
}

#[test]
fn a_group_leaves_a_role_when_its_entry_expires() {
    let world = World::shop("role oncall; join oncall bob inherit set");
    let team = Team::new("bob");
    let target = "roles: { oncall: { members: [{ role: group:team, expires: 2020-01-01 }] } }";
    let mut watcher = Setup::of_policy(world.backend(), Mode::Apply, &team.policy(target)).start();
    watcher.hear("app Expired 1");
}

#[test]
fn a_directory_that_hangs_holds_up_no_target_without_it() {
    let (app, other) = (World::shop("role oncall"), World::shop("role oncall"));
    let team = Team::new("");
    let text = team.policy(TEAM_MAY_ASK);
    let text = text.replace("memory:\n", "memory:\n  other: { roles: { oncall: {} } }\n");
    let backend = Memory([("app", app), ("other", other)].into());
    Setup::of_policy(backend, Mode::Apply, &text)
        .start()
        .hear("other in_sync");
}

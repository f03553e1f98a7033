//! The requests that are not granted, none of which may stop the rest of the policy.

use jiff::Timestamp;
use regrant_core::watch::{Mode, Request};

use super::rig::{HOUR, ONCALL, Setup, granted, members, request};
use crate::memory::World;

/// Runs bob's request beside carol's, which must be granted. Gives why his is denied.
fn denial(commands: &str, target: &str, his: Request) -> String {
    let world = World::shop(&format!("role oncall; {commands}"));
    let setup = Setup::new(&world, Mode::Apply, target);
    let mut watcher = setup.with(his).with(request("carol")).start();
    let denied = watcher.hear("bob Denied: ");
    watcher.hear("carol Active");
    watcher.hear("app in_sync");
    assert_eq!(members(&world, "oncall"), "carol");

    watcher.withdraw("bob");
    watcher.hear("bob Ended: it was withdrawn");
    denied["bob Denied: ".len()..].to_owned()
}

/// [`ONCALL`], where bob may not read the staff, and the role has `grants`.
fn with_forbid(grants: &str) -> String {
    format!(
        "{ONCALL}grants: [{{ to: oncall, {grants} }}]\n\
         forbid: [{{ who: bob, privileges: select, tables: hr.staff }}]"
    )
}

#[test]
fn the_policy_says_who_may_ask_for_what_and_how_long() {
    let changed = |change: fn(&mut Request)| {
        let mut his = request("bob");
        change(&mut his);
        denial("", ONCALL, his)
    };
    assert_eq!(
        changed(|it| it.person = "alice".to_owned()),
        "`alice` is not among those who may ask for `oncall`"
    );
    assert_eq!(
        changed(|it| it.role = "root".to_owned()),
        "the role `root` is not `requestable`; those that are: oncall"
    );
    assert_eq!(
        changed(|it| it.duration = std::time::Duration::MAX),
        "`oncall` can be had for at most 4h"
    );
    assert_eq!(
        changed(|it| it.target = "shop".to_owned()),
        "the policy has no target `shop`"
    );
}

#[test]
fn a_request_needs_an_account_that_no_rule_keeps_out() {
    assert_eq!(
        denial("drop bob", ONCALL, request("bob")),
        "this server has no account `bob`"
    );
    let revoking = format!(
        "{ONCALL}  bob: {{ external: true }}\nrevoke: [{{ from: bob, member_of: oncall }}]"
    );
    assert_eq!(
        denial("", &revoking, request("bob")),
        "a `revoke` rule keeps `bob` out of `oncall`"
    );
}

#[test]
fn a_request_may_not_break_a_forbid_rule() {
    let target = with_forbid("profile: read, schemas: hr");
    let expected = "it would break the `forbid` rule at regrant.yaml:7";
    assert_eq!(denial("", &target, request("bob")), expected);

    // Its first apply failed, and the rule has been added since.
    let unmade = granted("bob", Timestamp::now() + HOUR);
    assert_eq!(denial("", &target, unmade), expected);
}

#[test]
fn nor_may_it_open_the_way_to_a_forbidden_privilege() {
    let target = with_forbid("privileges: usage, schemas: hr");
    let why = denial(
        "grant select table:shop/hr/staff bob",
        &target,
        request("bob"),
    );
    assert!(why.contains("`forbid` rule at regrant.yaml:7"), "{why}");
}

#[test]
fn a_request_may_not_close_a_cycle() {
    let target = ONCALL.replace("members: []", "member_of: [bob], members: []");
    let why = denial("", &target, request("bob"));
    assert!(why.starts_with("it cannot be granted: "), "{why}");
    assert!(why.contains("cycle"), "{why}");
}

#[test]
fn a_request_is_not_blamed_for_what_is_wrong_without_it() {
    let world = World::shop("role oncall");
    let target = ONCALL.replace("members: []", "members: [nobody]");
    let setup = Setup::new(&world, Mode::Apply, &target);
    let mut watcher = setup.with(request("bob")).start();
    assert!(watcher.hear("bob ").starts_with("bob Waiting: "));
    watcher.hear("app misfit");
}

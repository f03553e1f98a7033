//! Loading the policy again.

use std::fs;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use regrant_core::watch::{Assignment, Mode, PolicySource};

use super::rig::{HOUR, ONCALL, Setup, granted, members, request, source};
use crate::memory::{Memory, World, policy};

#[test]
fn an_edited_file_is_used_only_once_it_has_settled() {
    let world = World::shop("role team; join team alice inherit set");
    let file = tempfile::NamedTempFile::new().unwrap();
    let write = |people: &str| {
        let text = policy(&format!("roles: {{ team: {{ members: [{people}] }} }}"));
        fs::write(file.path(), text).unwrap();
    };
    write("alice");
    let mut setup = Setup::new(&world, Mode::Apply, ONCALL);
    setup.assignment.policy = PolicySource::File(file.path().into());
    let mut watcher = setup.start();
    watcher.hear("app in_sync after 0");

    let edited = Instant::now();
    write("alice, bob");
    watcher.waker.wake();
    watcher.hear("applied");
    assert!(edited.elapsed() >= Duration::from_secs(1));
    assert_eq!(members(&world, "team"), "alice bob");
}

#[test]
fn a_policy_that_does_not_load_mends_no_drift_until_it_does() {
    let world = World::shop("role oncall");
    let mut watcher = Setup::new(&world, Mode::Apply, ONCALL).start();
    watcher.hear("app in_sync");

    world.lock().server.script("join oncall alice inherit set");
    watcher.change(|it| it.policy = source("version: ["));
    watcher.hear("not loaded, with a fallback");
    watcher.hear("app not_loaded");
    assert_eq!(members(&world, "oncall"), "alice");

    watcher.change(|it| it.policy = source(&policy(ONCALL)));
    watcher.hear("loaded");
    watcher.hear("app in_sync after 1");
}

#[test]
fn a_watch_that_never_had_a_policy_keeps_trying_and_ends_no_request() {
    let world = World::shop("role oncall; join oncall bob inherit set");
    let folder = tempfile::tempdir().unwrap();
    let (draft, path) = (folder.path().join("draft"), folder.path().join("policy"));
    let mut setup = Setup::new(&world, Mode::Apply, ONCALL);
    setup.assignment.policy = PolicySource::File(path.clone());
    let setup = setup.with(granted("bob", Timestamp::now()));
    let mut watcher = setup.with(request("carol")).start();
    watcher.hear("not loaded, with no fallback");
    watcher.hear("bob Ending: it is over, but cannot be ended, since the policy does not load");
    watcher.hear("carol Waiting: the policy does not load");

    fs::write(&draft, policy(ONCALL)).unwrap();
    fs::rename(draft, path).unwrap();
    watcher.hear("bob Ended");
    watcher.hear("carol Active");
    assert_eq!(members(&world, "oncall"), "carol");
}

#[test]
fn a_target_cannot_go_while_a_request_is_open_on_it() {
    let both = policy(ONCALL) + "  other: { roles: {} }";
    let by_an_edit = |it: &mut Assignment| {
        it.policy = source("version: 1\nmemory: { other: { roles: {} } }");
    };
    let by_choice = |it: &mut Assignment| it.targets = vec!["other".into()];
    for drop_target in [by_an_edit, by_choice] {
        let world = World::shop("role oncall; join oncall bob inherit set");
        let backend = Memory([("app", world.clone()), ("other", World::shop(""))].into());
        let setup = Setup::of_policy(backend, Mode::Observe, &both);
        let mut watcher = setup.with(granted("bob", Timestamp::now() + HOUR)).start();
        watcher.hear("bob Active");

        watcher.change(drop_target);
        let refusal = watcher.hear("not loaded, with a fallback");
        assert!(refusal.contains("no longer has the target `app`, on which the request bob is"));

        watcher.withdraw("bob");
        watcher.hear("bob Ended");
        assert_eq!(members(&world, "oncall"), "");
        watcher.hear("loaded");
    }
}

//! A role's `requestable`, as a policy reads it and as the commands without requests treat it.

use std::time::Duration;

use insta::assert_snapshot;
use regrant_core::watch::parse_duration;
use regrant_core::{Loader, Policy};

use crate::memory::{World, block_on, options, policy, statements};

const ONCALL: &str = "
    roles:
      oncall: { members: [alice], requestable: { by: [bob, group:sre], max: 1h30m } }
    grants: [{ to: oncall, profile: read, schemas: hr }]";

fn with_sre(target: &str) -> String {
    policy(target) + "groups: { sre: [carol, nobody] }\n"
}

#[test]
fn a_length_of_time_is_from_a_second_to_a_year() {
    for (text, seconds) in [
        ("1s", 1),
        ("90m", 5_400),
        ("1h30m", 5_400),
        ("2d", 172_800),
        ("366d", 31_622_400),
    ] {
        assert_eq!(parse_duration(text), Ok(Duration::from_secs(seconds)));
    }
    for text in ["", "4", "0s", "500ms", "-1h", "1h ago", "367d", "1mo", "1y"] {
        let expected =
            format!("`{text}` is not a length of time from 1s to 366d, such as 90m or 4h");
        assert_eq!(parse_duration(text), Err(expected));
    }
}

#[test]
fn each_mistake_is_shown_at_its_line() {
    let text = policy(
        "
        roles:
          a: { requestable: { by: bob, max: 1h } }
          b: { absent: true, requestable: { by: bob, max: 1h } }
          c_{schema}: { for_schemas: '*', members: [], requestable: { by: bob, max: 1h } }
          d: { members: [], requestable: true }
          e: { members: [], requestable: { max: 1h } }
          f: { members: [], requestable: { by: bob } }
          g: { members: [], requestable: { by: bob, max: forever } }
          h: { members: [], requestable: { by: group:sre, max: 1h } }
          i: { members: [], requestable: { by: bob, max: 1h, min: 1m } }",
    );
    let error = Policy::parse("regrant.yaml", text, &[&World::default().backend()]).unwrap_err();
    assert_snapshot!(error.lines().join("\n"), @r"
    a `requestable` role must state `members` (regrant.yaml:5); list those who are always in it, or write `members: []`; anyone else then leaves it, even if their request is lost
    an `absent` role cannot be `requestable` (regrant.yaml:6)
    a role with a placeholder cannot be `requestable`; declare each such role in full (regrant.yaml:7)
    expected a map of keys and values, found a single value (regrant.yaml:8)
    `requestable` needs `by` (regrant.yaml:9)
    `requestable` needs `max` (regrant.yaml:10)
    `forever` is not a length of time from 1s to 366d, such as 90m or 4h (regrant.yaml:11)
    there is no group `sre` (regrant.yaml:12); define it under `groups`
    unknown key `min` in `requestable` (regrant.yaml:13); the keys here are by, max
    ");
}

#[test]
fn a_plain_apply_gives_those_who_may_ask_nothing_and_takes_them_out() {
    let world = World::shop("role oncall; join oncall bob inherit set");
    let mut sent = world.converge(&with_sre(ONCALL));
    sent.retain(|statement| !statement.starts_with("grant"));
    assert_eq!(sent, ["join oncall alice inherit set", "leave oncall bob"]);
}

#[test]
fn a_review_does_not_count_what_someone_could_ask_for() {
    let world = World::shop("");
    let text = with_sre(ONCALL);
    world.converge(&text);
    let policy = Policy::parse("regrant.yaml", text, &[&world.backend()]).unwrap();
    let review = block_on(policy.review(&options())).unwrap();
    let may_read = |person| {
        let explanation = review.why(person, "select", "hr.staff").unwrap();
        explanation.is_allowed()
    };
    assert!(may_read("alice") && !may_read("bob"));
}

#[test]
fn a_rendered_policy_keeps_it() {
    let (world, text) = (World::shop(""), with_sre(ONCALL));
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(file.path(), &text).unwrap();
    let backend = world.backend();
    let loader = Loader::new(&[&backend]);
    let rendered = loader.render(file.path(), &["app"]).unwrap();
    for part in ["requestable:", "group:sre", "1h30m"] {
        assert!(rendered.contains(part), "{rendered}");
    }
    let (old, new) = (world.plan(&text).unwrap(), world.plan(&rendered).unwrap());
    assert_eq!(statements(&old), statements(&new));
}

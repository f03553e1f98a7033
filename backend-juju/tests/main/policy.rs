//! What is caught without a controller.

use regrant_core::Policy;
use regrant_juju::Juju;

use crate::rig::{assert_has, parse};

#[test]
fn every_mistake_in_names_and_levels_is_shown_at_its_line() {
    let policy = "
controller_access: { admin: [carol] }
clouds:
  my cloud: { add_model: [carol] }
models:
  default: { consume: [bob] }
  admin/db: {}
  admin@local/db: {}
offers:
  admin/db.pg:
    admin: [bob, bob_smith, role:ops]
    read: [bob@local, group:staff, group:stuff]
  prod:admin/db.pg: {}
  admin/db.pg-14: {}
  admin/db: {}
  admin/db.redis:
---
groups: { staff: [carol, d] }";
    insta::assert_snapshot!(parse(policy).unwrap_err());
}

#[test]
fn one_level_may_be_stated_twice_and_a_name_may_look_like_a_number() {
    parse("offers: { admin/db.pg: { read: [bob, bob@local, 007, no] } }").unwrap();
}

#[test]
fn a_target_has_one_whole_way_of_connecting() {
    for (keys, message) in [
        (
            "user: admin\nclient_id: ci",
            "`client_id` cannot stand beside `user`",
        ),
        ("addresses: a:1\nuser: admin", "`addresses` needs a login"),
        (
            "addresses: []\nuser: admin\npassword_env: P",
            "needs at least one",
        ),
        (
            "addresses: 'a:1,b:2'\nuser: admin\npassword_env: P",
            "an address is `host:port`",
        ),
        ("password: s3cret", "unknown key `password`"),
    ] {
        let error = parse(keys).unwrap_err().to_string();
        assert_has(&error, message);
        assert!(!error.contains("s3cret"));
    }
    parse("controller: prod\naddresses: localhost:17070").unwrap();
    let two = "version: 1\njuju:\n  one: { controller: prod }\n  two: { offers: {} }";
    assert_has(
        &Policy::parse("regrant.yaml", two, &[&Juju])
            .unwrap_err()
            .to_string(),
        "target `two` does not say which controller it is",
    );
}

#[test]
fn a_group_gives_a_level_only_on_an_exclusive_object() {
    let with_groups = |body: &str| {
        parse(&format!(
            "{body}\n---\ngroups: {{ staff: [bob], empty: [] }}"
        ))
    };
    for body in [
        "offers: { admin/db.pg: { exclusive: false, read: group:staff } }",
        "exclusive: false\nmodels: { admin/db: { write: [carol, group:empty] } }",
    ] {
        assert_has(
            &with_groups(body).unwrap_err().to_string(),
            "is not exclusive, so whoever leaves `group:",
        );
    }
    with_groups("exclusive: false\nmodels: { admin/db: { exclusive: true, write: group:staff } }")
        .unwrap();
    with_groups("exclusive: false\nmodels: { admin/db: { none: group:staff } }").unwrap();
}

#[test]
fn every_mistake_in_users_groups_expiries_and_forbid_is_shown_at_its_line() {
    let policy = r#"
users: { eve@ex.com: {}, ci: { password: s3cret }, x: }
jaas_groups: { oncall: [jaas-role:ops, group: sre], "on call": [] }
models:
  "*": { read: [{ user: bob, expires: soon }, { expires: 2030-01-01 }] }
  "admin/*": { read: [bob], write: [{ user: bob, expires: 2020-01-01 }] }
forbid:
  - { who: bob, level: consume, models: [admin/db] }
  - { who: bob, level: write }
  - { level: read, offers: ["admin/*"] }"#;
    let error = parse(policy).unwrap_err().to_string();
    assert!(!error.contains("s3cret"), "{error}");
    insta::assert_snapshot!(error);
}

#[test]
fn nothing_is_requestable() {
    let requestable = "requestable: { by: [bob], max: 4h }";
    let errors = [
        format!("models: {{ admin/db: {{ read: [ann], {requestable} }} }}"),
        format!("jaas_roles: {{ oncall: {{ members: [], {requestable} }} }}"),
        format!("roles: {{ oncall: {{ members: [], {requestable} }} }}"),
    ]
    .map(|keys| parse(&keys).unwrap_err().lines().join("\n"));
    insta::assert_snapshot!(errors.join("\n\n"), @r"
    unknown key `requestable` in the access to model admin/db (regrant.yaml:4); the keys here are admin, write, read, none, exclusive, keep_higher, reason

    expected a single value, found a map (regrant.yaml:4)

    unknown key `roles` in a target (regrant.yaml:4); did you mean `jaas_roles`?
    ");
}

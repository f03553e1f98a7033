//! `snapshot`, `--from` and `diff`, and the file that they share.

mod damage;
mod diff;
mod format_1;
mod live;

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use serde_json::Value;

use crate::project::Project;

/// The policy that the fixture was taken with.
const BARE_POLICY: &str =
    "version: 1\npostgres: { app: {} }\nsnowflake: { dw: {} }\njuju: { ops: {} }";

fn fixture_path(name: &str) -> PathBuf {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/snapshot-1");
    PathBuf::from(folder).join(name)
}

fn fixture(name: &str) -> String {
    fs::read_to_string(fixture_path(name)).unwrap()
}

/// A project with no variable, and with `snapshot` as `access.json`.
fn offline(policy: &str, snapshot: &str) -> Project {
    let project = Project::new(policy);
    project.write("access.json", snapshot);
    project
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn texts(value: &Value) -> Vec<&str> {
    list(value).iter().filter_map(Value::as_str).collect()
}

/// A line such as `ann gains select on hr.pay` for each login, privilege and object of a target.
fn effects(target: &Value) -> BTreeSet<String> {
    let mut lines = BTreeSet::new();
    for effect in list(&target["effects"]) {
        let verb = effect["effect"].as_str().unwrap();
        let mut objects = Vec::from_iter(
            texts(&effect["objects"])
                .iter()
                .map(|it| format!(" on {it}")),
        );
        if objects.is_empty() {
            objects.push(String::new());
        }
        for who in texts(&effect["principals"]) {
            for privilege in texts(&effect["privileges"]) {
                lines.extend(
                    objects
                        .iter()
                        .map(|on| format!("{who} {verb} {privilege}{on}")),
                );
            }
        }
    }
    lines
}

#[test]
fn a_snapshot_without_the_settings_for_one_database_is_not_guessed_at() {
    let policy = "version: 1\npostgres: { app: { roles: { api: { settings_in: { shop: {} } } } } }";
    let project = offline(policy, &fixture("snapshot.json"));
    project
        .run(1, "plan --from access.json")
        .says("the snapshot lacks the settings for one database only");
    project.run(0, "access api --from access.json");
}

//! The JSON Schema agrees with the loader, and both accept the manual's examples.

use std::collections::BTreeSet;
use std::process::Command;

use boon::{Compiler, Schemas};
use fancy_regex::Regex;
use serde_json::{Value, json};

use crate::manual::{blocks, captured, pages};
use crate::project::Project;

fn schema() -> Value {
    Project::new("").run(0, "schema").json()
}

/// A function that gives the schema's objections to a policy.
fn judge() -> impl Fn(&str) -> Result<(), String> {
    let (mut schemas, mut compiler) = (Schemas::new(), Compiler::new());
    compiler
        .add_resource("urn:regrant:policy", schema())
        .unwrap();
    let policy = compiler
        .compile("urn:regrant:policy", &mut schemas)
        .unwrap();
    move |yaml| {
        let value: Value = serde_saphyr::from_str(yaml).unwrap();
        schemas
            .validate(&value, policy)
            .map_err(|error| format!("{error:#}"))
    }
}

/// Each YAML block that has a version or a system at its top, with the name of its page.
fn examples() -> Vec<(String, String)> {
    let is_policy = Regex::new(r"(?m)^(version|postgres|snowflake|juju):").unwrap();
    let mut examples = Vec::new();
    for (page, text) in pages() {
        let policies = blocks(&text, "ya?ml")
            .into_iter()
            .filter(|yaml| is_policy.is_match(yaml).unwrap());
        examples.extend(policies.map(|yaml| (page.display().to_string(), yaml)));
    }
    examples
}

#[test]
fn every_example_in_the_manual_is_valid() {
    let (judge, mut examples) = (judge(), examples());
    assert!(!examples.is_empty());
    examples.push((
        "the fixture".to_owned(),
        include_str!("../fixtures/policy-1.yaml").to_owned(),
    ));
    for (page, yaml) in examples {
        println!("{page}:\n{yaml}");
        judge(&yaml).unwrap_or_else(|objections| panic!("{page}: {objections}"));
        let policy: Value = serde_saphyr::from_str(&yaml).unwrap();
        let key_files = captured(r"rsa_public_key_file: ([\w.]+)", &yaml);
        let project = Project::new(&if policy["version"].is_null() {
            format!("version: 1\n{yaml}")
        } else {
            yaml
        });
        let includes = policy["include"]
            .as_array()
            .map_or(std::slice::from_ref(&policy["include"]), Vec::as_slice);
        for pattern in includes.iter().filter_map(Value::as_str) {
            project.write(&pattern.replace('*', "any"), "groups: {}\n");
        }
        for file in key_files {
            project.write(&file, &public_key());
        }
        project.run(0, "validate");
    }
}

fn public_key() -> String {
    let script = "openssl genpkey -algorithm RSA | openssl pkey -pubout";
    let output = Command::new("sh").args(["-c", script]).output().unwrap();
    String::from_utf8(output.stdout).unwrap()
}

/// Where a map with fixed keys stands in a policy. `*` is a name of the user's.
fn places() -> Vec<String> {
    let shared = [
        "",
        "scope",
        "roles/*",
        "roles/*/members",
        "profiles/*",
        "grants",
        "revoke",
        "owners",
        "forbid",
        "logins",
        "account_names",
    ];
    let juju = ["", "offers/*", "models/*", "clouds/*", "controller_access"];
    let within = |system: &str, places: &[&str]| {
        places.iter().map(|at| format!("{system}/*/{at}")).collect()
    };
    let top = [
        "",
        "people/*",
        "groups/*",
        "directories/*",
        "directories/*/person_names",
    ];
    let top = Vec::from(top.map(str::to_owned));
    [
        top,
        within("postgres", &shared),
        within("snowflake", &shared),
        within("snowflake", &["users/*", "shares/*", "extra_privileges"]),
        within("juju", &juju),
    ]
    .concat()
}

#[test]
fn the_schema_has_exactly_the_loaders_keys_and_rejects_others() {
    let (schema, judge) = (schema(), judge());
    let listing =
        Regex::new(r"(?s)unknown key `zzzzzzzzzzzz`.*?the keys here are ([^\n]*)").unwrap();
    for place in places() {
        let steps: Vec<_> = place.split('/').filter(|step| !step.is_empty()).collect();
        let nest = |inner, &step: &&str| json!({ if step == "*" { "name" } else { step }: inner });
        let mut policy = steps.iter().rev().fold(json!({ "zzzzzzzzzzzz": 1 }), nest);
        policy["version"] = 1.into();
        let objections = judge(&policy.to_string()).unwrap_err();
        assert!(objections.contains("zzzzzzzzzzzz"), "{place}: {objections}");

        let errors = Project::new(&policy.to_string()).run(1, "validate").stderr;
        let listed = listing
            .captures(errors.as_str())
            .unwrap()
            .unwrap_or_else(|| panic!("{place}: {errors}"));
        let loaded: BTreeSet<_> = listed[1]
            .split(", ")
            .filter(|&key| key != "x-NAME")
            .collect();
        let map = steps.iter().fold(&schema, |map, &step| {
            let inner = if step == "*" {
                &map["additionalProperties"]
            } else {
                &map["properties"][step]
            };
            inner["anyOf"][0]["$ref"]
                .as_str()
                .map_or(inner, |name| schema.pointer(&name[1..]).unwrap())
        });
        let offered: BTreeSet<_> = map["properties"]
            .as_object()
            .unwrap()
            .keys()
            .map(String::as_str)
            .collect();
        assert_eq!(offered, loaded, "{place}");
    }
}

#[test]
fn the_schema_and_the_loader_agree_on_values() {
    let judge = judge();
    for (is_valid, system, rule) in [
        (
            true,
            "postgres",
            "privileges: [SELECT, Insert], tables: a.b",
        ),
        (
            true,
            "postgres",
            "privileges: all privileges, schemas: [007], optional: yes",
        ),
        (
            true,
            "postgres",
            "privileges: select, tables: a.*, future: only, created_by: no, expires: 2030-01-01",
        ),
        (
            true,
            "snowflake",
            "privileges: [CREATE_TABLE, create view], schemas: a.b",
        ),
        (true, "snowflake", "privileges: create role, account: true"),
        (false, "postgres", "privileges: [selct], tables: a.b"),
        (false, "postgres", "privileges: execute, tables: a.b"),
        (false, "postgres", "privileges: usage, warehouses: a"),
        (
            false,
            "postgres",
            "privileges: select, tables: a.*, future: soon, created_by: a",
        ),
        (
            false,
            "snowflake",
            "privileges: select, tables: a.b.c, optional: maybe",
        ),
    ] {
        let policy = format!(
            "version: 1\n{system}:\n  app:\n    roles:\n      r:\n    grants: [{{ to: r, {rule} }}]"
        );
        assert_eq!(
            judge(&policy).is_ok(),
            is_valid,
            "{rule}: {:?}",
            judge(&policy)
        );
        Project::new(&policy).run(if is_valid { 0 } else { 1 }, "validate");
    }
}

//! A file as people save or type it gives the same plan as a clean one.

use regrant_core::Policy;
use serde_json::json;

use super::load;
use crate::memory::{World, block_on, options, statements};

const CLEAN: &str = r#"version: 1
groups:
  staff: ["no", "007"]
memory:
  app:
    roles:
      team:
        members: [group:staff]
      "größe🙂":
        login: true
    grants:
      - { to: [team], privileges: [select], tables: [sales.t1, 'sales."Orders"'] }
      - { to: [team], privileges: [select], tables: [hr.staff], columns: [id] }
      - { to: [team], privileges: [execute], functions: ["sales.f(int, text)"], expires: 2031-01-01 }
"#;

const EXPECTED: [&str; 7] = [
    "role größe🙂 login=true",
    "join team 007 inherit set",
    "join team no inherit set",
    "grant select table:shop/sales/Orders team",
    "grant select table:shop/sales/t1 team",
    "grant select column:shop/hr/staff/id team",
    "grant execute function:shop/sales/f(int,text) team",
];

fn world() -> World {
    World::shop(
        "role team; role no; role 007; create table:shop/sales/Orders owner; create function:shop/sales/f(int,text) owner",
    )
}

#[track_caller]
fn check_policy(policy: &Policy) {
    assert_eq!(
        statements(&block_on(policy.plan(&options())).unwrap()),
        EXPECTED
    );
}

#[track_caller]
fn check(bytes: impl AsRef<[u8]>) {
    check_policy(
        &load(&world(), &[("regrant.yaml", bytes)]).unwrap_or_else(|error| panic!("{error}")),
    );
}

#[track_caller]
fn check_with(replacements: &[(&str, &str)]) {
    check(
        replacements
            .iter()
            .fold(CLEAN.to_owned(), |text, (old, new)| {
                assert!(text.contains(old), "{old}");
                text.replace(old, new)
            }),
    );
}

#[test]
fn line_ends_and_markers() {
    check(CLEAN);
    check(CLEAN.trim_end());
    for end in ["\r\n", "\r", "  \n\n", "\t\n", " # why\n"] {
        check_with(&[("\n", end)]);
    }
    check(format!("%YAML 1.2\n---\n{CLEAN}...\n"));
    check(format!("---\n# A header.\n---\n{CLEAN}---\n"));
}

#[test]
fn encodings() {
    let marked = format!("\u{feff}{}", CLEAN.replace('\n', "\r\n"));
    check(&marked);
    check(
        marked
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    );
    check(
        marked
            .encode_utf16()
            .flat_map(u16::to_be_bytes)
            .collect::<Vec<_>>(),
    );
    check_policy(&Policy::parse("regrant.yaml", marked, &[&world().backend()]).unwrap());
}

#[test]
fn letter_case_and_spacing() {
    check_with(&[
        ("select", "SELECT"),
        ("execute", "Execute"),
        ("sales.t1", "Sales.T1"),
        ("[id]", "[ID]"),
    ]);
    check_with(&[
        ("f(int, text)", "F ( INT,text )"),
        ("sales.t1", "' sales . t1 '"),
        ("[select]", "[' select']"),
    ]);
    for spelling in ["True", "TRUE", "yes", "On", "'true'"] {
        check_with(&[("true", spelling)]);
    }
}

#[test]
fn one_value_for_a_list() {
    check_with(&[
        ("[team]", "team"),
        ("[select]", "select"),
        ("[id]", "id"),
        ("[group:staff]", "group:staff"),
    ]);
    check_with(&[
        ("[select]", "[select, select,]"),
        ("[hr.staff]", "hr.staff"),
        ("[team]", "[team, team]"),
    ]);
}

#[test]
fn names_that_look_like_other_types() {
    check_with(&[
        ("\"no\"", "no"),
        ("\"007\"", "007"),
        ("version: 1", "version: '1'"),
    ]);
    check_with(&[("\"007\"", "!!str 007")]);
    let world = World::shop("");
    let sent = world
        .converge("version: 1\nmemory:\n  app:\n    roles: { 1e3: , null: , on: , 0x1F: , 1.10: }");
    assert_eq!(
        sent,
        ["role 0x1F", "role 1.10", "role 1e3", "role null", "role on"]
    );
}

#[test]
fn times() {
    for time in [
        "'2031-01-01'",
        "2031-01-01T09:30:00Z",
        "2031-01-01 09:30",
        "2031-01-01T09:30:00.5+02:00",
    ] {
        check_with(&[("2031-01-01", time)]);
    }
}

#[test]
fn anchors_and_merge_keys() {
    let shared = "x-shared:\n  - &who [team]\n  - &reads { to: *who, privileges: select }\nx-more: &ids { columns: id }\ngroups:";
    check_with(&[
        ("groups:", shared),
        (
            "to: [team], privileges: [select], tables: [hr.staff], columns: [id]",
            "<<: [*reads, *ids], tables: hr.staff",
        ),
        ("to: [team], privileges: [select]", "<<: *reads"),
        (
            "to: [team], privileges: [execute]",
            "privileges: execute, <<: *reads",
        ),
    ]);
}

#[test]
fn json() {
    let policy = json!({
        "version": 1,
        "groups": { "staff": ["no", "007"] },
        "memory": { "app": {
            "roles": { "team": { "members": ["group:staff"] }, "größe🙂": { "login": true }, "carol": null },
            "grants": [
                { "to": "team", "privileges": ["select"], "tables": ["sales.t1", "sales.\"Orders\""] },
                { "to": "team", "privileges": ["select"], "tables": ["hr.staff"], "columns": ["id"] },
                { "to": "team", "privileges": ["execute"], "functions": ["sales.f(int, text)"] },
            ],
        } },
    });
    check_policy(&Policy::from_json(&policy, &[&world().backend()]).unwrap());
    check(policy.to_string());
    check(format!("{policy:#}").replace("  ", "\t"));
    check(
        policy
            .to_string()
            .replace('ö', "\\u00f6")
            .replace('🙂', "\\ud83d\\ude42"),
    );
}

#[test]
fn included_files_add_up() {
    let (head, rules) = CLEAN.split_once("    grants:\n").unwrap();
    let part = |at: usize| {
        format!(
            "x-own: {at}\nmemory:\n  app:\n    grants:\n{}\n",
            rules.lines().nth(at).unwrap()
        )
    };
    let files = [
        (
            "regrant.yaml",
            format!("include: [teams/*.yaml, ./teams/a.yaml]\n{head}"),
        ),
        (
            "teams/a.yaml",
            format!(
                "\u{feff}version: 1\ninclude: [deeper/c.yaml, ../regrant.yaml]\n{}",
                part(0)
            ),
        ),
        ("teams/b.yaml", part(1)),
        ("teams/deeper/c.yaml", part(2)),
        ("teams/later.yaml", "version: 1 # Nothing yet.\n".to_owned()),
        ("teams/.#b.yaml", "an editor's lock: [".to_owned()),
    ];
    check_policy(&load(&world(), &files).unwrap());
}

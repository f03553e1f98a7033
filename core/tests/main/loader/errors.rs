//! The words of every error, and what it underlines.

use insta::assert_snapshot;

use super::load;
use crate::memory::{World, policy};

fn world() -> World {
    World::shop(
        "create table:shop/sales/Orders owner; create schema:shop/Archive owner; create schema:shop/public owner
         create function:shop/sales/f(int) owner; create function:shop/sales/f(int,text) owner
         create database:other owner; role theirs; create table:shop/hr/theirs theirs; role team; join team theirs",
    )
}

fn error(text: &str) -> String {
    world().plan(text).expect_err(text).to_string()
}

/// The error of each whole policy, without the line that counts it.
fn errors(texts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let one = |text: &str| {
        error(text)
            .replace("\nerror: the policy has 1 error", "")
            .replace("\nerror: target app: the policy has 1 error", "")
    };
    texts
        .into_iter()
        .map(|text| one(text.as_ref()))
        .collect::<Vec<_>>()
        .join("\n")
}

fn in_targets(targets: &[&str]) -> String {
    errors(targets.iter().map(|target| policy(target)))
}

fn in_grants(rules: &[&str]) -> String {
    errors(
        rules
            .iter()
            .map(|rule| policy(&format!("roles: {{ alice: }}\ngrants:\n  - {rule}"))),
    )
}

#[test]
fn every_error_is_shown_in_one_run() {
    assert_snapshot!(error(&policy(
        "
        roles:
          reporting: { logon: true, members: [group:analyst] }
        grant: []
        grants:
          - { to: reportng, privileges: [selct], tables: [t1] }"
    )));
}

#[test]
fn top_level() {
    assert_snapshot!(errors([
        "",
        "- version: 1",
        "version: 2\nmemory: { app: {} }",
        "version: 1",
        "version: 1\nmemry: { app: {} }",
        "version: 1\nincludes: a.yaml\nmemory: { app: {} }",
        "version: 1\nshared: &shared [a]\nmemory: { app: {} }",
        "version: 1\nmemory:\n  app:\n",
        "version: 1\nmemory: { app: {} }\n---\nversion: 1",
        "version: 1\nmemory: { app: {} }\ngroups: { a: [group:b], b: }",
        "version: 1\nmemory: { app: {} }\npeople: { al: { not_on: ap, offboarded: maybe } }",
    ]));
}

#[test]
fn repeated_keys_and_empty_values() {
    assert_snapshot!(in_targets(&[
        "roles: { alice: }\ngrants: []\ngrants: []",
        "roles:\n  alice:\n  alice: { login: true }",
        "grants:",
        "roles:\n  team:\n    members:",
        "roles: { team: { members: [alice, ~, ''] } }",
        "roles: { team: { members: [{}] } }",
        "grants: [{}]",
        "grants: [{ to: [], privileges: select, tables: sales.t1 }]",
    ]));
}

#[test]
fn yaml_traps() {
    assert_snapshot!(in_grants(&[
        r#"{ to: alice, privileges: usage, schemas: ["Archive"] }"#,
        r#"{ to: alice, privileges: select, tables: ["sales.Orders"] }"#,
        r#"{ to: alice, privileges: select, tables: ["Orders"] }"#,
        r#"{ to: alice, privileges: select, tables: ["Archive"."Orders"] }"#,
        r#"{ to: alice, privileges: select, tables: ["Archive.*"] }"#,
        "{ to: alice, privileges: execute, functions: [sales.f(int, text)] }",
        "{ to: alice, privileges: execute, functions: sales.f(int, text) }",
        "{ to: alice, privileges: execute, functions: [sales.f(int[])] }",
        "{ to: alice, privileges: select, tables: [*.*] }",
        "to: alice\n    privileges: select\n    tables: *.*",
        "{ to: alice, privileges: usage, schemas: [*] }",
        "{ to: alice, privileges: select, tables: *tabels }",
        "{ to: {schema}_reader, profile: read, schemas: sales }",
        "{ to: alice, privileges: select, tables: sales.t1, sales.t2 }",
        "to: alice\n    privileges: select, insert\n    tables: sales.t1, sales.t2",
        "{ to: alice, privileges: select, tables: sales.t1, optional:true }",
        "{ to: alice, privileges: select, tables: [sales.*, !sales.t1 ] }",
        "to: alice\n\tprivileges: select",
    ]));
}

#[test]
fn what_comes_along_with_pasted_text() {
    assert_snapshot!(errors([
        "version:\u{a0}1\ngroups: {}".to_owned(),
        policy("roles:\n  \u{a0}alice:"),
        policy("roles: { team: { members: [alice\u{200b}] } }"),
        policy("roles: { team: { login:\u{a0}true } }"),
        "```yaml\nversion: 1\n```".to_owned(),
        "{\n  // ours\n  \"version\": 1\n}".to_owned(),
    ]));
    world()
        .plan(&policy(
            "roles: { \"team\u{a0}\": , two\u{a0}words: } #\u{a0}a comment",
        ))
        .unwrap();
}

#[test]
fn roles() {
    assert_snapshot!(in_targets(&[
        "roles: { team: { members: [group: staff] } }",
        "roles: { team: { member_of: group:staff } }",
        "roles: { team: { members: alicia } }",
        "roles: { grafana: { external: true } }",
        "roles: { alice: { external: true, login: true } }",
        "roles: { alice: { external: true, absent: true } }",
        "roles: { alice: { absent: true, member_of: team } }",
        "roles: { alice: { reassign_to: bob } }",
        "roles: { owner: { absent: true } }",
        "roles: { alice: { absent: true }, team: { members: alice } }",
        "roles: { alice: { member_of: alice } }",
        "roles: { alice: { member_of: bob }, bob: { member_of: alice } }",
        "roles: { alice: { member_of: { role: team, expires: 01/02/2030 } } }",
        "roles: { public: , PUBLIC: }",
        "roles: { '{schema}_reader': }",
        "roles: { reader: { for_schemas: sales } }",
        "roles: { '{schema}': { for_schemas: 'p*' } }",
    ]));
}

#[test]
fn rules() {
    assert_snapshot!(in_grants(&[
        "{ to: bob, privileges: select, tables: sales.t1 }",
        "{ to: group:staff, privileges: select, tables: sales.t1 }",
        "{ privileges: select, tables: sales.t1 }",
        "{ to: alice, privileges: select }",
        "{ to: alice, tables: sales.t1 }",
        "{ to: alice, privileges: select, tables: sales.t1, views: sales.v1 }",
        "{ to: alice, privileges: [execute, ownership], tables: sales.t1 }",
        "{ to: alice, privileges: select, profile: read, schemas: sales }",
        "{ to: alice, profile: raed, schemas: sales }",
        "{ to: alice, profile: read, tables: sales.t1 }",
        "{ to: alice, privileges: usage, schemas: sales, columns: id }",
        "{ to: alice, privileges: select, tables: hr.staff, columns: 'i*' }",
        "{ to: alice, privileges: select, tables: shop.sales.t1 }",
        "{ to: alice, privileges: select, tables: ['sales.', 'sales.\"t1'] }",
        "{ to: alice, privileges: select, tables: sales.*, future: true }",
        "{ to: alice, privileges: select, tables: sales.t*, future: true, created_by: owner }",
        "{ to: alice, privileges: select, views: sales.*, future: only, created_by: owner }",
        "{ to: alice, privileges: select, tables: sales.*, future: later }",
        "{ to: alice, privileges: select, tables: sales.*, created_by: owner }",
        "{ to: alice, privileges: connect, databases: shop, in: shop }",
        "{ to: public, privileges: select, tables: sales.t1, grant_option: true }",
    ]));
}

#[test]
fn names_that_the_server_lacks() {
    assert_snapshot!(in_grants(&[
        "{ to: alice, privileges: select, tables: hr.staf }",
        "{ to: alice, privileges: select, tables: hr.payroll }",
        "{ to: alice, privileges: select, tables: sale.* }",
        "{ to: alice, privileges: select, views: sales.t1 }",
        "{ to: alice, privileges: select, tables: hr.*, except: hr.stafff }",
        "{ to: alice, privileges: select, tables: hr.staff, columns: [id, paid] }",
        "{ to: alice, privileges: execute, functions: sales.f }",
        "{ to: alice, privileges: execute, functions: sales.f(text) }",
        "{ to: alice, privileges: select, tables: sales.t1, in: other }",
    ]));
}

#[test]
fn authority() {
    assert_snapshot!(in_targets(&[
        "scope: { databases: shopp }",
        "scope: { schemas: sales }\ngrants: { to: public, privileges: select, tables: hr.* }",
        "scope: { except: sales.t1 }\ngrants: { to: public, privileges: select, tables: sales.t1 }",
        "scope: { except_roles: 't*' }\nroles: { alice: { member_of: team } }",
        "scope: { except_roles: 't*' }\nroles: { alice: { external: true } }\nrevoke: { from: alice, member_of: team }",
        "scope: { except_roles: theirs }\nroles: { team: { absent: true } }",
        "scope: { except_roles: theirs }\nroles: { alice: }\nowners: { to: alice, tables: hr.* }",
        "grants: { to: public, privileges: all, tables: hr.staff }\nrevoke: { from: public, privileges: delete, tables: hr.* }",
        "roles: { alice: { member_of: team } }\nrevoke: { from: alice, member_of: team }",
        "roles: { alice: , bob: }\nowners:\n- { to: alice, tables: sales.t1 }\n- { to: bob, tables: sales.t? }",
    ]));
}

#[test]
fn includes() {
    let root = "version: 1\ninclude: teams/*.yaml\ngroups: { staff: alice }\nmemory:\n  app:\n    roles: { alice: }\n";
    let uses_team =
        format!("{root}    grants: {{ to: team, privileges: select, tables: sales.t1 }}");
    let cases: [&[(&str, &str)]; 5] = [
        &[("regrant.yaml", &uses_team)],
        &[
            ("regrant.yaml", &uses_team),
            ("teams/a.yaml", "memory: { app: { roles: { team: } }"),
        ],
        &[
            ("regrant.yaml", root),
            (
                "teams/a.yaml",
                "groups: { staff: bob }\nmemory:\n  app:\n    roles: { alice: }",
            ),
        ],
        &[("regrant.yaml", root), ("teams/a.yaml", "grants: []")],
        &[("regrant.yaml", root), ("teams/a.yaml", "version: 2")],
    ];
    assert_snapshot!(
        cases
            .map(|files| load(&world(), files).unwrap_err())
            .join("\n\n")
    );
}

#[test]
fn a_file_that_is_not_text_is_named() {
    let error = load(&world(), &[("regrant.yaml", b"# caf\xe9\nversion: 1")]).unwrap_err();
    assert_eq!(
        error,
        "error: cannot read regrant.yaml: it is not valid UTF-8; save it as UTF-8"
    );
}

#[test]
fn a_secret_on_a_quoted_line_is_hidden() {
    for line in [
        "roles: { etl: { password: hunter2 } }",
        "roles: { etl: { password_env: hunter2! } }",
        "roles: { etl: { password_env: 'hunter2 too' } }",
        "roles: { etl: { password: *hunter2 } }",
        "roles: { etl: { password: !hunter2 } }",
        "uri: postgres://etl:hunter2@db/shop",
        "uri: host=db password=hunter2",
    ] {
        let error = error(&policy(line));
        assert!(
            !error.contains("hunter2") && error.contains("regrant.yaml:4"),
            "{error}"
        );
    }
    assert!(
        error(&policy("roles: { etl: { password_env: ETL, logn: true } }"))
            .contains("ETL, logn: true")
    );
}

#[test]
fn a_name_cannot_steer_the_terminal() {
    for line in [
        "roles: { team: { members: \"a\\e[2J\\nb\" } }",
        "roles: { team: { members: 'a\u{202e}b' } }",
        "\"a\\e[2J\": 1",
    ] {
        let error = error(&policy(line));
        assert!(!error.contains(['\x1b', '\u{202e}']), "{error:?}");
    }
}

#[test]
fn an_error_is_placed_alike_after_wide_characters_and_any_line_end() {
    let text = policy("# größe 表\nroles: { größe: { logn: true } }");
    assert!(
        error(&text).contains("regrant.yaml:5:23"),
        "{}",
        error(&text)
    );
    for end in ["\r\n", "\r"] {
        assert_eq!(error(&text.replace('\n', end)), error(&text));
    }
}

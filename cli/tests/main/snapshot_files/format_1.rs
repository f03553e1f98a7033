//! What a snapshot of format 1 answers. `snapshot.json` is never edited or recorded again, so these
//! tests fail if a release can no longer open it whole.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{BARE_POLICY, effects, fixture, list, offline};
use crate::project::Project;

fn project(policy: &str) -> Project {
    offline(policy, &fixture("snapshot.json"))
}

/// Each way in which one of `logins` has `privilege` on `object`: its roles, and then the objects
/// on the way.
fn ways(project: &Project, privilege: &str, object: &str, logins: &[&str]) -> Vec<String> {
    let answer = project.run(0, &format!("who {object} --from access.json --format json"));
    let mut ways = BTreeSet::new();
    for access in list(&answer.json()["access"]) {
        if access["privilege"] == privilege && logins.iter().any(|it| access["principal"] == *it) {
            let through = access["through_objects"].as_array().into_iter().flatten();
            let steps = list(&access["path"]).iter().chain(through);
            let steps = Vec::from_iter(steps.filter_map(Value::as_str));
            ways.insert(steps.join(" -> "));
        }
    }
    Vec::from_iter(ways)
}

#[test]
fn it_says_who_could_reach_what() {
    let project = project(BARE_POLICY);
    let answer = project.run(0, "who admin/db --from access.json --format json");
    let taken_at = format!("\"taken_at\":{}", answer.json()["read_at"]);
    assert!(fixture("snapshot.json").contains(&taken_at), "{taken_at}");

    let logins = ["ann", "bob", "cat", "dan", "api"];
    assert_eq!(
        ways(&project, "select", "hr.salaries", &logins),
        [
            "ann -> analysts -> hr.pay",
            "api",
            "bob -> payroll",
            "cat -> hr.total()"
        ]
    );
    assert_eq!(
        ways(&project, "select", "sales.orders", &logins),
        ["ann -> analysts", "dan -> sales.orders_2030"]
    );
    assert_eq!(
        ways(&project, "insert", "lake.mart.revenue", &["user:ANN"]),
        ["user:ANN -> READER -> LAKE.LOADER"]
    );
    assert_eq!(
        ways(&project, "consume", "admin/db.pg", &logins),
        ["ann", "bob"]
    );
    project
        .run(0, "who sales.orders --from access.json")
        .prints("snapshot of 20")
        .prints("own")
        .prints("recent");
    project
        .run(0, "access ann --from access.json")
        .prints("LAKE.MART.REVENUE");
    project.run(2, "why dan select hr.pay --exit-code --from access.json");
    project.run(0, "report --from access.json --out review.html");
    assert!(project.read("review.html").contains("salaries"));

    project.write(
        "regrant.yaml",
        "version: 1\npostgres: { app: { scope: { databases: archive } } }",
    );
    assert_eq!(ways(&project, "select", "public.letters", &logins), ["cat"]);
}

#[test]
fn it_plans_a_policy_that_was_written_later() {
    let project = project(&fixture("later.yaml"));
    let plan = project
        .run(3, "plan --from access.json --format json")
        .json();
    let statements = plan.to_string().replace("\\\"", "");
    for statement in [
        "GRANT SELECT (id) ON TABLE hr.salaries TO auditors",
        "GRANT EXECUTE ON ROUTINE sales.count(sales.status[], integer) TO auditors",
        "GRANT USAGE ON TYPE sales.orders TO auditors",
        "GRANT SELECT ON LARGE OBJECT 4242 TO auditors",
        "REVOKE UPDATE ON TABLE hr.salaries FROM api",
        "REVOKE SELECT ON TABLE sales.orders_2030 FROM dan",
        "REASSIGN OWNED BY old_job TO migrator",
        "DROP USER MAPPING FOR old_job SERVER remote",
        "DROP POLICY nightly ON sales.orders",
        "GRANT USAGE ON PROCEDURE LAKE.MART.REFRESH(NUMBER) TO ROLE VIEWER",
        "juju revoke bob consume admin/db.pg",
    ] {
        assert!(statements.contains(statement), "{statement}\n{plan:#}");
    }
    let [app, dw, ops] = list(&plan["targets"]) else {
        panic!("{plan:#}");
    };
    assert_eq!(app["violations"][0]["through_objects"][0], "hr.pay");
    assert!(effects(dw).contains("user:BOB loses select on LAKE.MART.TOTALS"));
    assert_eq!(ops["hazards"][0]["name"], "suspend-relations");
}

#[test]
fn it_differs_in_nothing_from_itself() {
    let project = project("this is no policy, and a diff needs none");
    let diff = project.run(0, "diff access.json access.json --format json");
    let targets = diff.json()["targets"].clone();
    assert_eq!(list(&targets).len(), 3);
    assert!(list(&targets).iter().all(|it| effects(it).is_empty()));
}

#[test]
fn a_question_outlives_changes_to_the_policy() {
    let project = project(
        "version: 1
postgres:
  app:
    url_env: APP_URL
    scope: { databases: [shop, frozen, gone] }
    grants: { to: public, privileges: execute, functions: 'sales.new(float(3))' }
  added: { url_env: ADDED_URL }",
    );
    project
        .run(0, "who hr.pay --from access.json")
        .prints("ann -> analysts")
        .prints("the snapshot lacks the target added");
    project
        .run(1, "who hr.pay --from access.json --target added")
        .says("the snapshot has no postgres target of this name");
    project
        .run(1, "plan --from access.json")
        .says("its targets are app, dw, ops");
}

#[test]
fn what_it_lacks_is_an_error() {
    for (keys, lack) in [
        (
            "scope: { databases: template1 }",
            "the snapshot lacks database template1",
        ),
        (
            "scope: { databases: archive, schemas: pg_catalog }",
            "of database archive, the snapshot has only those built-in objects",
        ),
        (
            "grants: { to: public, privileges: execute, functions: 'sales.count(float(3))', optional: true }",
            "only the server can tell which argument types `(float(3))` means",
        ),
        (
            "identity: another",
            "this is another server than the policy is for",
        ),
    ] {
        project(&format!("version: 1\npostgres: {{ app: {{ {keys} }} }}"))
            .run(1, "plan --from access.json")
            .says(lack);
    }
}

/// With a kind and a privilege forgotten, the fixture stands in for an earlier release's.
#[test]
fn what_its_release_did_not_know_is_an_error_only_where_it_is_named() {
    let mut snapshot: Value = serde_json::from_str(&fixture("snapshot.json")).unwrap();
    let kinds = snapshot["targets"][1]["state"]["kinds"]
        .as_array_mut()
        .unwrap();
    kinds.retain(|kind| kind["name"] != "stream");
    kinds.reverse();
    let table = kinds
        .iter_mut()
        .find(|kind| kind["name"] == "table")
        .unwrap();
    table["privileges"] = table["privileges"]
        .as_str()
        .unwrap()
        .replace("truncate, ", "")
        .into();

    let plan = |code, rule: &str| {
        let policy =
            format!("version: 1\nsnowflake: {{ dw: {{ forbid: {{ who: viewer, {rule} }} }} }}");
        offline(&policy, &snapshot.to_string()).run(code, "plan --from access.json")
    };
    plan(0, "privileges: insert, tables: lake.mart.revenue")
        .prints("did not read online feature tables, streams,");
    plan(1, "privileges: select, streams: 'lake.*.*'").says("did not read streams");
    for privileges in ["truncate", "all"] {
        plan(
            1,
            &format!("privileges: {privileges}, tables: lake.mart.revenue"),
        )
        .says("the release that took this snapshot did not read truncate on tables");
    }
}

#[test]
fn a_snapshot_without_snowflakes_newer_sorts_of_grant_refuses_a_policy_that_has_them() {
    for keys in [
        "shares: { partner: }",
        "users: { ann: { type: service } }",
        "grants: { to: public, privileges: select, tables: 'lake.*.*', inherited: true }",
        "owners: { to: sysadmin, tables: 'lake.mart.*', future: true }",
    ] {
        let policy = format!("version: 1\nsnowflake: {{ dw: {{ {keys} }} }}");
        offline(&policy, &fixture("snapshot.json"))
            .run(1, "plan --from access.json")
            .says("the release that took this snapshot did not read inherited grants");
    }
}

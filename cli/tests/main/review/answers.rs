use serde_json::json;

use super::{POLICY, list, section, staff};
use crate::manual::{self, blocks};

#[test]
fn who_gives_each_path_with_its_rule() {
    let estate = staff();
    assert_eq!(
        section(&estate.run(0, "who PUBLIC.t1"), "app ("),
        [
            "alice -> analysts -> reporting: select on table public.t1 (regrant.yaml:10)",
            "analysts -> reporting: select on table public.t1 (regrant.yaml:10)",
            "bob -> analysts -> reporting: select on table public.t1 (regrant.yaml:10)",
            "carol -> reporting: select on table public.t1 (only after SET ROLE reporting; regrant.yaml:10)",
            "postgres: all on table public.t1 (as owner)",
            "postgres: all on table public.t1 (as superuser)",
            "reporting: select on table public.t1 (regrant.yaml:10)",
        ]
    );
    let shown = blocks(&manual::read("docs/review.md"), "console").remove(0);
    let mut lines = shown.lines();
    let printed = estate
        .run(0, lines.next().unwrap().strip_prefix("$ regrant ").unwrap())
        .stdout;
    let is_timeless = |line: &&str| !line.starts_with("As of 20");
    assert!(printed.ends_with(" UTC\n"), "{printed}");
    assert!(
        lines
            .skip(1)
            .filter(is_timeless)
            .eq(printed.lines().skip(1).filter(is_timeless)),
        "docs/review.md should show:\n{printed}"
    );
    let answer = estate.run(0, "who public.t? --format json").json();
    assert_eq!(answer["format_version"], 1);
    assert_eq!(
        list(&answer["access"])[0],
        json!({
            "target": "app", "principal": "alice", "privilege": "select", "object": "public.t1",
            "path": ["alice", "analysts", "reporting"], "kind": "table", "database": "postgres", "login": true,
            "via": "grant", "rule": "regrant.yaml:10",
        })
    );
    assert!(
        list(&answer["access"])
            .iter()
            .any(|access| access["object"] == "public.t2")
    );
    estate.run(0, "access alice --format csv").prints(
        r#""app","alice","select","public.t1","alice -> analysts -> reporting","table","postgres","true","grant","","","","regrant.yaml:10""#,
    );
}

#[test]
fn columns_closed_schemas_and_superusers_are_marked() {
    let estate = staff();
    estate.sql(
        "GRANT SELECT (id) ON hr.salaries TO alice; GRANT UPDATE ON hr.salaries TO bob;
         CREATE ROLE boss SUPERUSER ROLE carol; GRANT EXECUTE ON FUNCTION pg_read_file(text) TO bob",
    );
    estate
        .run(0, "who hr.salaries")
        .prints("alice: select on column hr.salaries.id (blocked: lacks usage on schema hr)")
        .prints("carol -> boss: all on table hr.salaries (as superuser; only after SET ROLE boss)");
    estate
        .run(0, "who hr.salaries.id")
        .prints("bob: update on column hr.salaries.id (from update on table hr.salaries;");
    estate
        .run(0, "access bob")
        .prints("bob: execute on function pg_catalog.pg_read_file(text)");
}

#[test]
fn a_slip_gets_the_nearest_name() {
    let estate = staff();
    estate.sql("CREATE FUNCTION f(int) RETURNS int LANGUAGE sql AS 'SELECT 1'");
    estate
        .run(1, "who hr.salarys")
        .says("no object matches `hr.salarys`")
        .says("did you mean `hr.salaries`?");
    estate
        .run(1, "who salaries")
        .says("did you mean `hr.salaries`?");
    estate
        .run(1, "who hr.salaries.amount")
        .says("ask about `hr.salaries`");
    estate
        .run(0, "who public.f(int4)")
        .prints("alice -> public: execute on function public.f(integer)");
    estate
        .run(1, "who public.f(text)")
        .says("did you mean `public.f(integer)`?");
    estate
        .run(1, "who \"hr")
        .says("a double quote that is not closed");
    estate.ask(1, "who", "").says("empty");
    estate.run(1, "access alise").says("did you mean `alice`?");
}

#[test]
fn answers_are_about_now_even_if_the_policy_has_drift_or_does_not_fit() {
    let estate = staff();
    let drifted = POLICY.replace("public.t1", "public.t2");
    for policy in [
        drifted.clone(),
        drifted.replace("public.t2", "[public.t2, public.gone]"),
    ] {
        estate.write("regrant.yaml", &policy);
        let access = estate
            .run(0, "access alice")
            .prints("alice -> analysts -> reporting: select on table public.t1\n");
        assert!(
            !access.stdout.contains("select on table public.t2"),
            "{}",
            access.stdout
        );
    }
    estate
        .run(0, "who public.t1")
        .prints("warning: there is no table `public.gone`");
    estate.run(0, "report --out review.html");
    assert!(estate.read("review.html").contains("drift unknown"));
    estate
        .run(1, "report --out regrant.yaml")
        .says("part of the policy");
}

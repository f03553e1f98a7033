use super::{Estate, POLICY, list, section, staff};

const FORBID: &str = "    forbid:\n      - { who: [group:analysts, carol], privileges: select, tables: hr.salaries }\n";

fn guarded() -> Estate {
    let estate = staff();
    estate.write("regrant.yaml", &format!("{POLICY}{FORBID}"));
    estate.sql("GRANT USAGE ON SCHEMA hr TO PUBLIC");
    estate.run(0, "plan --exit-code");
    estate
}

#[track_caller]
fn violations(estate: &Estate) -> Vec<String> {
    let lines = section(
        &estate.run(3, "plan --exit-code"),
        "Forbidden access in app",
    );
    lines
        .iter()
        .map(|line| line.rsplit_once("; ").unwrap().0.to_owned())
        .collect()
}

#[test]
fn apply_refuses_a_violation_of_its_own_making() {
    let estate = guarded();
    let grant = "      - { to: analysts, privileges: select, tables: [public.t2, hr.salaries] }\n";
    estate.write("regrant.yaml", &format!("{POLICY}{grant}{FORBID}"));
    let plan = estate.run(3, "plan --exit-code --format json").json();
    let found = list(&plan["targets"][0]["violations"]);
    assert_eq!(found.len(), 2);
    assert_eq!(found[0]["path"], serde_json::json!(["alice", "analysts"]));
    assert_eq!(
        [&found[0]["rule"], &found[0]["forbidden_by"]],
        ["regrant.yaml:11", "regrant.yaml:13"]
    );
    assert_eq!(found[0]["new"], true);
    estate
        .run(3, "plan --format markdown")
        .prints("Forbidden access (2)");
    estate
        .run(1, "apply --yes --allow all")
        .says("would break the `forbid` rule at regrant.yaml:13: alice -> analysts: select on table hr.salaries");
    assert_eq!(
        estate.sql("SELECT has_table_privilege('alice', 't2', 'select')"),
        "f"
    );
}

#[test]
fn apply_goes_on_past_a_violation_that_was_there_and_exits_with_3() {
    let estate = guarded();
    estate.sql("GRANT SELECT ON hr.salaries TO bob");
    estate.write(
        "regrant.yaml",
        &format!("{}{FORBID}", POLICY.replace("public.t1", "public.t2")),
    );
    let record = estate.run(3, "apply --yes --format json").json();
    assert_eq!(record["targets"][0]["violations"][0]["new"], false);
    assert_eq!(
        estate.sql("SELECT has_table_privilege('alice', 't2', 'select')"),
        "t"
    );
    estate
        .run(3, "apply --yes")
        .prints("bob: select on table hr.salaries; breaks the rule at regrant.yaml:12");
}

#[test]
fn what_the_plan_takes_away_is_no_violation_but_the_report_has_it() {
    let estate = guarded();
    estate.sql("GRANT SELECT ON hr.salaries TO analysts");
    estate.run(2, "plan --exit-code");
    estate.run(0, "report --out review.html");
    assert!(
        estate
            .read("review.html")
            .contains("select on table hr.salaries; forbidden at regrant.yaml:12")
    );
    estate.run(0, "apply --yes");
}

#[test]
fn a_table_is_reached_through_a_column_and_a_column_through_its_table() {
    let estate = guarded();
    estate.sql("GRANT SELECT (id) ON hr.salaries TO alice; GRANT SELECT ON hr.salaries TO bob");
    assert_eq!(
        violations(&estate),
        [
            "alice: select on column hr.salaries.id",
            "bob: select on table hr.salaries"
        ]
    );
    estate.write(
        "regrant.yaml",
        &format!(
            "{POLICY}{}",
            FORBID.replace("salaries", "salaries, columns: amount")
        ),
    );
    assert_eq!(
        violations(&estate),
        ["bob: select on column hr.salaries.amount (from select on table hr.salaries)"]
    );
}

#[test]
fn a_change_of_role_is_a_way_in() {
    let estate = guarded();
    estate.sql(
        "CREATE ROLE payroll ROLE carol; GRANT SELECT ON hr.salaries TO payroll; CREATE ROLE boss SUPERUSER ROLE bob",
    );
    assert_eq!(
        violations(&estate),
        [
            "bob -> boss: select on table hr.salaries (as superuser; only after SET ROLE boss)",
            "carol -> payroll: select on table hr.salaries (only after SET ROLE payroll)",
        ]
    );
}

#[test]
fn opening_a_schema_brings_in_what_it_blocked() {
    let estate = staff();
    estate.sql("CREATE ROLE payroll ROLE bob; GRANT SELECT ON hr.salaries TO payroll");
    let usage = "      - { to: analysts, privileges: usage, schemas: hr }\n";
    for who in ["bob", "payroll"] {
        let forbid = FORBID.replace("[group:analysts, carol]", who);
        estate.write("regrant.yaml", &format!("{POLICY}{forbid}"));
        estate.run(0, "plan");
        estate.write("regrant.yaml", &format!("{POLICY}{usage}{forbid}"));
        estate
            .run(1, "apply --yes")
            .says("payroll: select on table hr.salaries");
    }
}

#[test]
fn a_pattern_of_databases_reaches_those_out_of_scope_that_have_the_table() {
    let estate = guarded();
    estate.sql("CREATE DATABASE other");
    let rule = "forbid: { who: group:team, privileges: select, tables: 'hr.*', in: '*' }";
    let write = |team: &str| {
        estate.write(
            "regrant.yaml",
            &format!("version: 1\ngroups: {{ team: {team} }}\npostgres:\n  app:\n    {rule}"),
        )
    };
    write("Alice");
    estate.run(1, "plan").says("finds no account `Alice`");
    write("alice");
    estate.run(0, "plan");
    estate.sql(
        "\\c other\nCREATE SCHEMA hr CREATE TABLE t (); GRANT ALL ON SCHEMA hr TO alice; GRANT ALL ON hr.t TO alice",
    );
    estate.run(3, "plan").prints("hr.t");
}

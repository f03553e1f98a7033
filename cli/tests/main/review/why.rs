//! `why`: the answer to "permission denied".

use serde_json::json;

use super::ways::{NO_RULES, PAY};
use super::{Estate, list, section};

const EXTERNAL: &str = "    roles: { bob: { external: true }, etl: { external: true } }\n";

#[test]
fn the_rules_that_a_no_gives_make_it_a_yes() {
    let policy = format!("{NO_RULES}{EXTERNAL}");
    let estate = Estate::start(PAY, &policy);
    assert_eq!(
        section(&estate.run(0, "why bob select hr.salaries"), "app"),
        [
            "No: bob is denied select on table hr.salaries.",
            "missing: bob lacks usage on schema hr",
            "missing: bob lacks select on table hr.salaries",
            "To give it, add under `grants`:",
            "- { to: bob, privileges: [usage], schemas: [hr] }",
            "- { to: bob, privileges: [select], tables: [hr.salaries] }",
            "note: it would also come with membership in: etl, payroll",
        ]
    );

    estate.sql(
        r#"REVOKE SELECT ON hr.salaries FROM etl; REVOKE CONNECT ON DATABASE postgres FROM PUBLIC;
           CREATE FUNCTION hr."Round, up"(int, text) RETURNS int LANGUAGE sql AS 'SELECT $1';
           CREATE VIEW hr."Pay: 2" AS SELECT hr."Round, up"(salary, '') FROM hr.pay"#,
    );
    let question = "why --exit-code --format json bob select";
    let answer = estate.ask(2, question, r#"hr."Pay: 2""#).json();
    let answer = &answer["answers"][0];
    assert_eq!(
        [&answer["allowed"], &answer["paths"]],
        [&json!(false), &json!([])]
    );
    let mut lacked = Vec::new();
    let mut grants = String::new();
    for link in list(&answer["missing"]) {
        lacked.push(format!("{} {}", link["principal"], link["privilege"]).replace('"', ""));
        grants += &format!("      - {}\n", link["rule"].as_str().unwrap());
    }
    assert_eq!(
        lacked,
        [
            "bob connect",
            "bob usage",
            "bob select",
            "bob execute",
            "etl select"
        ]
    );

    estate.write("regrant.yaml", &format!("{policy}    grants:\n{grants}"));
    let pending = estate
        .ask(0, "why bob select", r#"hr."Pay: 2""#)
        .prints("the policy gives it, so the next apply will");
    assert!(!pending.stdout.contains("To give it"));
    estate.run(0, "apply --yes");
    let answer = estate.ask(0, question, r#"hr."Pay: 2""#).json();
    assert_eq!(answer["answers"][0]["paths"][0]["path"], json!(["bob"]));
    assert_eq!(
        estate.sql(r#"SET ROLE bob; SELECT count(*) FROM hr."Pay: 2""#),
        "0"
    );
}

#[test]
fn notes_tell_of_row_security_other_ways_and_what_may_still_fail() {
    let forbid = "    forbid: { who: bob, privileges: update, tables: hr.salaries }\n";
    let estate = Estate::start(PAY, &format!("{NO_RULES}{forbid}"));
    estate.sql(
        "GRANT SELECT ON hr.pay TO analysts; GRANT SELECT (name) ON hr.salaries TO alice;
         GRANT INSERT ON hr.salaries TO alice; ALTER ROLE bob NOINHERIT; GRANT payroll TO bob",
    );
    estate
        .run(2, "why alice select hr.salaries --exit-code")
        .prints("another way: alice: select on column hr.salaries.name")
        .prints("another way: alice -> analysts: select on view hr.pay -> hr.salaries (id, salary)")
        .prints("declare it under `roles`");
    estate.run(0, "why alice select hr.salaries.name --exit-code");
    estate
        .run(2, "why bob select hr.salaries --exit-code")
        .prints("only after SET ROLE payroll");
    estate
        .run(0, "why bob update hr.salaries")
        .prints("the `forbid` rule at regrant.yaml:5");
    estate
        .run(0, "why alice insert hr.salaries --exit-code")
        .prints(
            "alice lacks usage on sequence hr.salaries_id_seq, which table hr.salaries may need",
        );

    estate.sql("ALTER TABLE hr.salaries ENABLE ROW LEVEL SECURITY");
    estate
        .run(0, "why payroll SELECT hr.salaries --exit-code")
        .prints("note: row security lets no row through");
    estate
        .run(0, "why bob select hr.salaries")
        .prints("note: even with the grant: row security lets no row through");
    estate.sql("CREATE POLICY low ON hr.salaries TO etl USING (salary < 10)");
    estate
        .run(0, "why alice select hr.pay --exit-code")
        .prints("note: on table hr.salaries: limited by the row policy low");

    estate
        .run(1, "why alcie select hr.pay")
        .says("did you mean `alice`?");
    estate
        .run(1, "why alice selct hr.pay")
        .says("did you mean `select`?");
    estate
        .run(1, "why alice select hr")
        .says("ask about one of: usage, create");
    let error = estate
        .run(1, "why alice select hr.pai --format json")
        .json();
    assert!(
        error["errors"]
            .to_string()
            .contains("did you mean `hr.pay`?")
    );
}

#[test]
fn notes_tell_what_a_row_policy_needs_and_what_no_rule_may_name() {
    let estate = Estate::start(
        PAY,
        &NO_RULES.replace("{ unlisted", "{ schemas: [api], unlisted"),
    );
    estate.sql(
        "CREATE TABLE api.notes (id int); ALTER TABLE api.notes ENABLE ROW LEVEL SECURITY;
         CREATE POLICY staff ON api.notes USING (id IN (SELECT id FROM hr.salaries));
         GRANT SELECT ON api.notes TO bob; GRANT payroll TO bob",
    );
    let may_fail = "bob lacks select on table hr.salaries, which table api.notes may need";
    assert!(
        !estate
            .run(0, "why bob select api.notes")
            .stdout
            .contains(may_fail)
    );
    estate.sql("REVOKE payroll FROM bob");
    estate.run(0, "why bob select api.notes").prints(may_fail);
    estate
        .run(0, "why bob select hr.salaries")
        .prints("table hr.salaries is out of scope");
    estate
        .run(1, "why bob member payroll")
        .says("`payroll` is a role, and no object");
}

//! `forbid` on every way to a table, with `who: "*"` and `unless_via`.

use std::collections::BTreeSet;

use regrant_testcontainers::postgres::PASSWORD;

use super::ways::{NO_RULES, PAY};
use super::{Estate, list};

fn policy(who: &str, unless_via: &str, rest: &str) -> String {
    format!(
        "{NO_RULES}    forbid:\n      - {{ who: {who}, privileges: select, tables: hr.salaries, \
         unless_via: [{unless_via}] }}\n{rest}"
    )
}

/// Who breaks the policy's rule, with spaces between them.
#[track_caller]
fn violators(estate: &Estate) -> String {
    let output = estate.command("plan --format json").output().unwrap();
    let plan: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let mut names = BTreeSet::new();
    for violation in list(&plan["targets"][0]["violations"]) {
        names.insert(violation["principal"].as_str().unwrap());
    }
    assert_eq!(
        output.status.code(),
        Some(if names.is_empty() { 0 } else { 3 })
    );
    Vec::from_iter(names).join(" ")
}

#[test]
fn only_the_paths_that_avoid_all_of_unless_via_break_a_rule() {
    let estate = Estate::start(PAY, &policy("'*'", "", ""));
    estate.sql("GRANT SELECT ON hr.pay TO analysts; GRANT payroll TO bob WITH ADMIN OPTION");
    assert_eq!(violators(&estate), "alice analysts bob etl payroll");

    estate.write("regrant.yaml", &policy("'*'", "etl, payroll", ""));
    assert_eq!(violators(&estate), "alice analysts");
    estate.write("regrant.yaml", &policy("'*'", "etl, payroll, hr.pay", ""));
    assert_eq!(violators(&estate), "");

    // bob's shortest path to `readers` is the one through `payroll`.
    estate.sql(
        "CREATE ROLE readers ROLE payroll; GRANT SELECT ON hr.salaries TO readers;
         CREATE ROLE side IN ROLE readers; CREATE ROLE door IN ROLE side ROLE bob",
    );
    assert!(violators(&estate).starts_with("bob door"));
    estate.sql("DROP OWNED BY readers; DROP ROLE readers, side, door");

    // His USAGE comes from `payroll`, but the SELECT does not.
    estate.sql("GRANT SELECT (salary) ON hr.salaries TO bob");
    assert_eq!(violators(&estate), "bob");
    estate.sql("DROP OWNED BY bob; GRANT payroll TO bob");

    // A view on top of the one that is meant shows no more. One beside it does.
    estate.sql("CREATE VIEW api.top AS TABLE hr.pay; GRANT SELECT ON api.top TO PUBLIC");
    assert_eq!(violators(&estate), "");
    estate.sql("CREATE VIEW api.side AS TABLE hr.salaries; GRANT SELECT ON api.side TO alice");
    assert_eq!(violators(&estate), "alice");
    estate.write(
        "regrant.yaml",
        &policy("'*'", "etl, payroll, hr.pay, 'api.*'", ""),
    );
    assert_eq!(violators(&estate), "");

    estate.write("regrant.yaml", &policy("'*'", "payrol, hr.pai", ""));
    estate
        .run(1, "plan")
        .says("there is no role, view or routine `payrol`")
        .says("did you mean `payroll`?")
        .says("did you mean `hr.pay`?");
}

#[test]
fn a_role_breaks_a_rule_by_a_view_that_only_its_members_can_get_to() {
    let estate = Estate::start(PAY, &policy("analysts", "", ""));
    estate
        .sql("GRANT SELECT ON hr.pay TO analysts; REVOKE CONNECT ON DATABASE postgres FROM PUBLIC");
    assert_eq!(violators(&estate), "");
    estate.sql("GRANT CONNECT ON DATABASE postgres TO alice");
    assert_eq!(violators(&estate), "analysts");
}

#[test]
fn a_star_spares_the_owner_of_the_table_and_the_login_but_no_other_owner() {
    let mut estate = Estate::start(PAY, &policy("'*'", "etl, payroll", ""));
    estate.sql(&format!(
        "CREATE ROLE ci LOGIN PASSWORD '{PASSWORD}' IN ROLE analysts; GRANT SELECT ON hr.salaries TO ci;
         ALTER TABLE hr.salaries OWNER TO alice"
    ));
    assert_eq!(violators(&estate), "ci");
    let url = estate.server.url("ci", PASSWORD, "postgres");
    estate.project = estate.project.with("DATABASE_URL", &url);
    assert_eq!(violators(&estate), "");

    estate
        .sql("CREATE TABLE api.more () INHERITS (hr.salaries); ALTER TABLE api.more OWNER TO bob");
    assert_eq!(violators(&estate), "bob");
}

#[test]
fn a_plan_is_refused_for_a_new_grant_or_owner_of_a_view_or_routine() {
    let estate = Estate::start(PAY, NO_RULES);
    estate.sql(
        "CREATE ROLE weak; CREATE VIEW api.stale AS TABLE hr.salaries;
         CREATE FUNCTION api.top() RETURNS int SECURITY DEFINER LANGUAGE sql
           AS 'SELECT max(salary) FROM hr.salaries';
         ALTER VIEW api.stale OWNER TO weak; ALTER FUNCTION api.top OWNER TO weak;
         GRANT SELECT ON api.stale TO alice; GRANT EXECUTE ON FUNCTION api.top TO alice",
    );
    let roles = "    roles: { analysts: { external: true }, etl: { external: true }, weak: { external: true } }\n";
    for (rules, path) in [
        (
            "grants: { to: analysts, privileges: select, tables: hr.pay }",
            "alice -> analysts: select on view hr.pay -> hr.salaries (id, salary)",
        ),
        (
            "owners: { to: etl, tables: api.stale }",
            "alice: select on view api.stale -> hr.salaries",
        ),
        (
            "owners: { to: etl, functions: api.top }",
            "alice: execute on function api.top() -> hr.salaries",
        ),
        (
            "grants: { to: weak, privileges: select, tables: hr.salaries }",
            "alice: select on view api.stale -> hr.salaries",
        ),
    ] {
        estate.write(
            "regrant.yaml",
            &policy("alice", "", &format!("{roles}    {rules}\n")),
        );
        estate.run(1, "apply --yes --allow all").says(path);
    }

    // To have had a view of the table is no leave to be given the table.
    estate.sql("GRANT SELECT ON hr.pay TO alice");
    let grant = "    grants: { to: analysts, privileges: select, tables: hr.salaries }\n";
    estate.write(
        "regrant.yaml",
        &policy("alice", "", &format!("{roles}{grant}")),
    );
    estate
        .run(1, "apply --yes")
        .says("alice -> analysts: select on table hr.salaries");
}

#[test]
fn a_rule_that_something_unreadable_could_break_is_not_vouched_for() {
    let mut estate = Estate::start(PAY, &policy("alice", "", ""));
    estate.sql(
        "CREATE FUNCTION api.run(q text) RETURNS void SECURITY DEFINER LANGUAGE plpgsql
           AS 'BEGIN EXECUTE q; END'",
    );
    estate.run(0, "plan").prints("function api.run(text)");
    estate.sql("GRANT EXECUTE ON FUNCTION api.run TO analysts");
    estate
        .run(4, "plan")
        .prints("can use function api.run(text), which runs SQL");
    estate.write("regrant.yaml", &policy("alice", "api.run", ""));
    estate.run(0, "plan");
    estate.write("regrant.yaml", &policy("alice", "", ""));
    estate.sql("ALTER FUNCTION api.run OWNER TO bob");
    estate.run(0, "plan");

    estate.sql(&format!(
        "CREATE ROLE ci LOGIN PASSWORD '{PASSWORD}'; REVOKE SELECT ON pg_rewrite FROM PUBLIC"
    ));
    let url = estate.server.url("ci", PASSWORD, "postgres");
    estate.project = estate.project.with("DATABASE_URL", &url);
    estate
        .run(4, "plan")
        .prints("may not read pg_rewrite in database postgres, so a view");
}

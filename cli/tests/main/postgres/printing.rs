//! How a plan reads.

use fancy_regex::Regex;

use super::{POLICY, Shop};
use crate::project::Project;

/// The lines of a plan that are changes.
fn changes(plan: &str) -> String {
    let is_change = |line: &&str| {
        ["  + ", "  - ", "  ~ "]
            .iter()
            .any(|sign| line.starts_with(sign))
    };
    plan.lines()
        .filter(is_change)
        .map(|line| format!("{}\n", &line[2..]))
        .collect()
}

#[test]
fn long_runs_are_folded_and_verbose_lists_them() {
    let shop = Shop::start();
    shop.sql(
        r"CREATE SCHEMA sales;
          SELECT format('CREATE TABLE sales.t%s ()', n) FROM generate_series(1, 1200) n \gexec
          GRANT DELETE ON ALL TABLES IN SCHEMA sales TO reporting;
          SELECT format('CREATE SCHEMA tenant_%s CREATE TABLE a () CREATE TABLE b ()', n)
          FROM generate_series(10, 39) n \gexec",
    );
    let roles = "reporting:\n      '{schema}_reader': { for_schemas: tenant_* }";
    let rules = "      - { to: reporting, profile: read, schemas: tenant_*, future: true, created_by: postgres }
      - { to: '{schema}_reader', privileges: usage, schemas: tenant_* }\n";
    shop.write(
        "regrant.yaml",
        &(POLICY.replace("reporting:", roles) + rules),
    );
    insta::assert_snapshot!(changes(&shop.run(0, "plan").stdout));
    let all = shop
        .run(0, "plan -v")
        .prints("Plan: 181 to grant, 0 to change, 1202 to revoke.");
    assert_eq!(changes(&all.stdout).lines().count(), 181 + 1202);
}

#[test]
fn a_name_cannot_forge_a_line() {
    let shop = Shop::start();
    shop.sql(r#"CREATE TABLE U&"x\000A  + forged\001B[2J\202E" (); GRANT SELECT ON ALL TABLES IN SCHEMA public TO reporting"#);
    shop.sql(
        r#"CREATE TYPE U&"a""\\\000A  + forged" AS (); CREATE FUNCTION f(int, U&"a""\\\000A  + forged") RETURNS int
           LANGUAGE sql AS 'SELECT 1'; GRANT ALL ON FUNCTION f TO reporting"#,
    );
    shop.write(
        "regrant.yaml",
        &POLICY.replace("app:", r#""app\nDROP TABLE t1;":"#),
    );
    for arguments in ["validate", "plan", "plan --format script", "apply --yes"] {
        let printed = shop.run(0, arguments).prints(r"app\nDROP TABLE t1;").stdout;
        assert!(!printed.contains(['\x1b', '\u{202e}']), "{printed}");
        assert!(
            !printed.contains("\n  + forged") && !printed.contains("\nDROP"),
            "{printed}"
        );
    }
    shop.run(0, "plan --exit-code");
}

#[test]
fn the_script_does_what_the_apply_would() {
    let shop = Shop::start();
    shop.sql(&shop.run(0, "plan --format script").stdout);
    assert_eq!(shop.readable(), "t1");
    let script = shop.run(0, "plan --exit-code --format script").stdout;
    assert!(
        script.lines().all(|line| line.starts_with("-- ")),
        "{script}"
    );
}

#[test]
fn a_failed_login_gets_one_line_that_names_the_target() {
    let shop = Shop::start();
    let (port, right) = (
        shop.server.port().to_string(),
        shop.server.admin_url("postgres"),
    );
    let fail = |url: &str| {
        let project = Project::new(&POLICY.replace("app:", "app:\n    url_env: URL"));
        let printed = if url.is_empty() {
            project
        } else {
            project.with("URL", url)
        }
        .run(1, "plan");
        assert_eq!(printed.stdout, "");
        printed.stderr.replace(&port, "[port]")
    };
    let mut errors = vec![
        fail(""),
        fail(&shop.server.url("postgres", "wrong", "postgres")),
    ];
    errors.push(fail(&shop.server.admin_url("nowhere")));
    drop(shop);
    // The system's number for a refused connection is not the same everywhere.
    errors.push(
        Regex::new(r" \(os error \d+\)")
            .unwrap()
            .replace(&fail(&right), "")
            .into_owned(),
    );
    insta::assert_snapshot!(errors.concat());
}

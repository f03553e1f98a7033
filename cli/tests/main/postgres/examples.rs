//! The manual's policies, its accounts of the JSON, and the files under `deploy`.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use regrant_testcontainers::postgres::{ADMIN, PASSWORD, Server};
use serde_json::Value;

use super::{POLICY, Shop};
use crate::manual::{blocks, read};
use crate::project::{Printed, Project};

/// What the examples take for granted.
const ESTATE: &str = "
    CREATE ROLE alice LOGIN; CREATE ROLE bob LOGIN; CREATE ROLE mallory LOGIN; CREATE ROLE migrator;
    CREATE ROLE grafana LOGIN IN ROLE pg_read_all_stats; CREATE ROLE old_etl; CREATE ROLE payroll;
    CREATE DATABASE shop;
    \\connect shop
    CREATE SCHEMA sales CREATE TABLE orders (id serial) CREATE TABLE audit ();
    CREATE SCHEMA hr CREATE TABLE salaries () CREATE TABLE staff (id int, team text, phone text);
    CREATE VIEW hr.pay_bands AS TABLE hr.salaries;
    CREATE SCHEMA invoices CREATE TABLE sent ();
    CREATE SCHEMA tenant_a CREATE TABLE notes ();
    CREATE SCHEMA legacy;
    CREATE SCHEMA api; CREATE FUNCTION api.ping() RETURNS int LANGUAGE sql AS 'SELECT 1';";

#[test]
fn the_policies_in_the_manual_apply_and_converge() {
    let pages = ["docs/policy.md", "docs/people.md", "docs/review.md"];
    let policies: Vec<_> = pages
        .iter()
        .flat_map(|page| blocks(&read(page), "yaml"))
        .collect();
    assert!(policies.len() >= 5);
    for policy in policies {
        println!("{policy}");
        let server = Server::start().unwrap();
        server.psql("postgres", ESTATE).unwrap();
        let url = server.admin_url("shop");
        let project = Project::new(&format!(
            "version: 1\n{}",
            policy.trim_start_matches("version: 1\n")
        ));
        let project = project
            .with("DATABASE_URL", &url)
            .with("APP_DATABASE_URL", &url)
            .with("ETL_PASSWORD", "x");
        project.run(0, "apply --target app --yes --allow drop-role,ownership");
        project.run(0, "plan --target app --exit-code");
    }
}

#[test]
fn the_readme_shows_a_real_plan() {
    let (server, readme) = (Server::start().unwrap(), read("README.md"));
    server
        .psql(
            "postgres",
            &format!(
                "CREATE DATABASE shop;\n\\connect shop\n{}",
                read("scripts/demo-data/shop.sql")
            ),
        )
        .unwrap();
    let project =
        Project::new(&blocks(&readme, "yaml")[0]).with("DATABASE_URL", &server.admin_url("shop"));
    let plan = project
        .run(0, "plan")
        .stdout
        .replace(&format!("PostgreSQL {}", server.major()), "PostgreSQL 18");
    assert_eq!(
        blocks(&readme, "console")[0],
        format!("$ regrant plan\n{plan}")
    );
}

fn keys(value: &Value, found: &mut BTreeSet<String>) {
    value
        .as_array()
        .into_iter()
        .flatten()
        .for_each(|item| keys(item, found));
    for (key, inner) in value.as_object().into_iter().flatten() {
        found.insert(key.clone());
        if key != "attributes" {
            keys(inner, found);
        }
    }
}

#[test]
fn every_json_field_is_in_the_manual() {
    let shop = Shop::start();
    shop.sql(
        include_str!("../../fixtures/server-1.sql")
            .replace("CREATE ROLE reporting", "--")
            .as_str(),
    );
    shop.sql("GRANT USAGE ON SCHEMA sales TO bob; GRANT SELECT ON sales.staff TO bob; GRANT SELECT ON sales.orders TO mallory");
    let project = Project::new(include_str!("../../fixtures/policy-1.yaml"))
        .with("APP_DATABASE_URL", &shop.server.admin_url("postgres"));
    let mut found = BTreeSet::new();
    for (code, arguments) in [
        (3, "plan"),
        (0, "who sales.*"),
        (3, "apply --yes --allow all"),
        (0, "access alice"),
    ] {
        keys(
            &project
                .run(code, &format!("{arguments} --target app --format json"))
                .json(),
            &mut found,
        );
    }
    assert!(found.len() > 40, "{found:?}");
    let manual = read("docs/commands.md") + &read("docs/review.md");
    found.retain(|key| {
        !manual.contains(&format!("`{key}`")) && !manual.contains(&format!("\"{key}\""))
    });
    assert!(found.is_empty(), "the manual lacks {found:?}");
}

#[test]
fn the_workflows_steps_plan_apply_and_find_drift() {
    let shop = Shop::start();
    let workflow: Value = serde_saphyr::from_str(&read("deploy/github-actions.yml")).unwrap();
    let jobs = ["review", "production"].map(|name| &workflow["jobs"][name]);
    assert_eq!(
        jobs.map(|job| &job["environment"]),
        ["review", "production"]
    );
    let steps = jobs
        .iter()
        .flat_map(|job| job["steps"].as_array().unwrap())
        .filter_map(|step| step["run"].as_str());
    let [plan, apply, drift] = steps
        .filter(|line| line.starts_with("regrant "))
        .collect::<Vec<_>>()[..]
    else {
        panic!("the workflow should run regrant three times")
    };
    shop.sql(&format!("CREATE ROLE reviewer LOGIN PASSWORD '{PASSWORD}'"));
    let run = |code, line: &str| {
        let login = if line == plan { "reviewer" } else { ADMIN };
        let mut shell = Command::new("/bin/sh");
        shell
            .args(["-c", line])
            .current_dir(shop.path("."))
            .env_clear()
            .env("HOME", shop.path("."));
        shell.env(
            "PATH",
            Path::new(env!("CARGO_BIN_EXE_regrant")).parent().unwrap(),
        );
        shell.envs([
            ("RUNNER_TEMP", "."),
            ("GITHUB_STEP_SUMMARY", "summary.md"),
            ("APPLY_LOGIN", ADMIN),
        ]);
        Printed::of(
            shell
                .env("DATABASE_URL", shop.server.url(login, PASSWORD, "postgres"))
                .output()
                .unwrap(),
            code,
        );
    };
    run(0, plan);
    insta::assert_snapshot!(
        shop.read("plan.md")
            .replace(&format!("PostgreSQL {}", shop.server.major()), "PostgreSQL")
    );
    run(0, apply);
    assert!(shop.read("record.json").contains("proved") && shop.readable() == "t1");
    run(0, drift);
    shop.sql("GRANT SELECT ON t3 TO reporting");
    run(2, drift);
    assert!(shop.read("summary.md").contains("public.t3"));
    shop.sql("ALTER TABLE t1 RENAME TO renamed");
    run(1, plan);
    assert!(
        shop.read("plan.md").contains("there is no table"),
        "{}",
        shop.read("plan.md")
    );
}

#[test]
fn the_cron_jobs_enforce_expiry_even_beside_a_broken_rule() {
    let shop = Shop::start();
    let jobs: Vec<Value> = serde_saphyr::from_multiple(&read("deploy/cronjob.yaml")).unwrap();
    let [whole, removals] = [&jobs[0], &jobs[1]].map(|job| {
        let arguments = job
            .pointer("/spec/jobTemplate/spec/template/spec/containers/0/args")
            .unwrap();
        serde_json::from_value::<Vec<String>>(arguments.clone())
            .unwrap()
            .join(" ")
    });
    let write = |rest: &str| {
        shop.write(
            "regrant.yaml",
            &POLICY.replace("public.t1", &format!("public.t1, {rest}")),
        )
    };
    for (expires, readable) in [
        ("2999-01-01", "t1"),
        ("2001-01-01", ""),
        ("2999-01-01", "t1"),
    ] {
        write(&format!("expires: {expires}"));
        assert_eq!(
            shop.run(0, &whole).json()["targets"][0]["status"],
            "applied"
        );
        assert_eq!(shop.readable(), readable);
    }
    write(
        "expires: 2001-01-01 }\n      - { to: reporting, privileges: select, tables: public.renamed",
    );
    shop.run(1, &whole).says("public.renamed");
    assert_eq!(
        shop.run(0, &removals).json()["targets"][0]["status"],
        "applied"
    );
    assert_eq!(shop.readable(), "");
}

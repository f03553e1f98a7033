//! Taking access away while something else is broken.

use regrant_testcontainers::postgres::PASSWORD;

use super::{POLICY, Shop};
use crate::project::Project;

#[test]
fn keep_going_applies_the_targets_that_work_and_still_fails() {
    let shop = Shop::start();
    shop.sql("CREATE ROLE old");
    let others = "  down: { url_env: UNSET }\n  risky: { url_env: DATABASE_URL, roles: { old: { absent: true } } }\n";
    shop.write(
        "regrant.yaml",
        &POLICY.replace(
            "  app:\n",
            &format!("{others}  app:\n    url_env: DATABASE_URL\n"),
        ),
    );
    shop.run(1, "apply --yes");
    shop.run(1, "plan --keep-going")
        .prints("public.t1")
        .prints("1 failed target")
        .says("UNSET");
    shop.run(1, "apply --yes --keep-going --max-revokes 1")
        .says("limit of 1")
        .says("UNSET");
    assert_eq!(shop.readable(), "t2 t3");
    let record = shop.run(1, "apply --yes --keep-going --format json").json();
    assert_eq!(
        [
            &record["errors"][0]["target"],
            &record["errors"][1]["target"]
        ],
        ["down", "risky"]
    );
    assert_eq!(record["targets"][0]["status"], "applied");
    assert_eq!(
        [shop.readable(), shop.sql("SELECT to_regrole('old')")],
        ["t1", "old"]
    );
}

#[test]
fn only_enforces_offboarding_under_a_rule_that_does_not_fit() {
    let shop = Shop::start();
    shop.sql("CREATE ROLE eve LOGIN; CREATE ROLE mallory LOGIN");
    let people = "people: { eve: { offboarded: true }, malory: { offboarded: true } }";
    shop.write(
        "regrant.yaml",
        &format!("{}{people}", POLICY.replace("t1", "renamed")),
    );
    shop.run(1, "apply --yes");
    shop.run(4, "apply --yes --only expired,offboarded")
        .prints("but mallory can log in");
    assert_eq!(
        shop.sql("SELECT rolname FROM pg_roles WHERE rolcanlogin AND NOT rolsuper"),
        "mallory"
    );
    assert_eq!(shop.readable(), "t2 t3");
}

#[test]
fn an_offboarding_that_cannot_be_finished_exits_4() {
    let shop = Shop::start();
    shop.sql(&format!(
        "CREATE ROLE keeper LOGIN PASSWORD '{PASSWORD}'; CREATE ROLE bob LOGIN"
    ));
    let keeper =
        Project::new("version: 1\npeople: { bob: { offboarded: true } }\npostgres: { app: {} }")
            .with(
                "DATABASE_URL",
                &shop.server.url("keeper", PASSWORD, "postgres"),
            );
    keeper
        .run(4, "plan")
        .prints("incomplete: not all is taken from bob");
    let record = keeper.run(4, "apply --yes --format json").json();
    assert_eq!(record["targets"][0]["status"], "incomplete");
    assert!(
        record["targets"][0]["incomplete"][0]
            .as_str()
            .unwrap()
            .contains("CREATEROLE"),
        "{record}"
    );
}

#[test]
fn a_run_holds_no_more_connections_than_it_has_jobs() {
    let shop = Shop::start();
    shop.sql(&format!(
        "CREATE ROLE admin LOGIN CREATEROLE CONNECTION LIMIT 4 PASSWORD '{PASSWORD}'"
    ));
    let targets: String = (0..8)
        .map(|n| format!("  t{n}: {{ url_env: URL, roles: {{ r{n}: }} }}\n"))
        .collect();
    let fleet = Project::new(&format!("version: 1\npostgres:\n{targets}"))
        .with("URL", &shop.server.url("admin", PASSWORD, "postgres"));
    fleet
        .run(0, "apply --yes --jobs 1")
        .prints("Applied: 8 changes");
}

#[test]
fn a_saved_plan_remembers_that_it_is_only_for_removals() {
    let shop = Shop::start();
    shop.sql("CREATE ROLE eve LOGIN");
    shop.write(
        "regrant.yaml",
        &format!("{POLICY}people: {{ eve: {{ offboarded: true }} }}"),
    );
    shop.run(0, "plan --only offboarded --out plan.json");
    shop.run(0, "apply plan.json --yes");
    assert_eq!(
        [
            shop.sql("SELECT rolcanlogin FROM pg_roles WHERE rolname = 'eve'"),
            shop.readable()
        ],
        ["f", "t2 t3"]
    );
}

#[test]
fn a_saved_plan_that_lacks_a_failed_target_is_no_success() {
    let shop = Shop::start();
    let targets = "  down: { url_env: UNSET }\n  app:\n    url_env: DATABASE_URL\n";
    shop.write("regrant.yaml", &POLICY.replace("  app:\n", targets));
    shop.run(1, "plan --keep-going --out plan.json");
    shop.run(1, "apply plan.json --yes")
        .says("down")
        .says("--keep-going");
    assert_eq!(shop.readable(), "t2 t3");
    shop.run(1, "apply plan.json --yes --keep-going")
        .says("down");
    assert_eq!(shop.readable(), "t1");
}

//! Taking a snapshot of all three systems, and applying a plan that was made from it.

use std::fs;

use regrant_testcontainers::postgres::Server;
use regrant_testcontainers::{juju, snowflake};
use serde_json::Value;

use super::{BARE_POLICY, effects, fixture, fixture_path, list, offline};
use crate::project::Project;

#[tokio::test]
async fn a_pull_request_is_planned_with_no_credential_and_applied_with_one() {
    let server = Server::start().unwrap();
    server.psql("postgres", &fixture("postgres.sql")).unwrap();
    let account = snowflake::Simulator::start(Default::default())
        .await
        .unwrap();
    account.execute(&fixture("snowflake.sql")).unwrap();
    let seed = juju::Options::default().seed(fixture("juju.yaml"));
    let controller = juju::Simulator::start(seed).await.unwrap();
    let live = Project::new(BARE_POLICY)
        .with("DATABASE_URL", &server.admin_url("shop"))
        .with("SNOWFLAKE_URL", &account.url())
        .with("SNOWFLAKE_ACCOUNT", "test")
        .with("SNOWFLAKE_USER", "ci")
        .with("SNOWFLAKE_PASSWORD", "login-secret")
        .with(
            "JUJU_CONTROLLER_ADDRESSES",
            &controller.address().to_string(),
        )
        .with("JUJU_CA_CERT", controller.ca_pem())
        .with("JUJU_USERNAME", juju::ADMIN)
        .with("JUJU_PASSWORD", juju::PASSWORD);

    live.run(0, "snapshot --out access.json")
        .says("Wrote access.json");
    let snapshot = live.read("access.json");
    assert!(snapshot.starts_with(r#"{"format":"regrant snapshot","format_version":1,"taken_at":"#));
    for secret in ["-secret", "SCRAM-SHA", juju::PASSWORD] {
        assert!(!snapshot.contains(secret), "the snapshot has {secret}");
    }
    // The fixture is written once, and stays as its release wrote it.
    let path = fixture_path("snapshot.json");
    if std::env::var("REGRANT_RECORD").as_deref() == Ok("1") && !path.exists() {
        fs::write(path, &snapshot).unwrap();
    }
    live.run(0, "snapshot --out again.json");
    let without_time = |json: &str| json[json.find("\"targets\"").unwrap()..].to_owned();
    assert!(without_time(&snapshot) == without_time(&live.read("again.json")));

    let policy = fixture("later.yaml");
    let pull_request = offline(&policy, &snapshot);
    live.write("regrant.yaml", &policy);
    for question in ["who hr.salaries", "access ann"] {
        let stored = pull_request.run(0, &format!("{question} --format json --from access.json"));
        let now = live.run(0, &format!("{question} --format json"));
        assert_eq!(stored.json()["access"], now.json()["access"]);
    }
    pull_request.run(3, "plan --from access.json --out plan.json");
    let plan: Value = serde_json::from_str(&pull_request.read("plan.json")).unwrap();
    assert_eq!(plan, live.run(3, "plan --format json").json());
    pull_request
        .run(3, "plan --from access.json --format markdown")
        .prints("database shop, snapshot of 20");

    // A plan judges authority for the login that it names, or else for the snapshot's.
    live.run(1, "snapshot --out x.json --for-login app=deplyo")
        .says("did you mean `deploy`?");
    live.run(
        0,
        "snapshot --out deploy.json --target app --for-login deploy",
    );
    let refusals = live.run(1, "plan --target app --for-login deploy").stderr;
    for source in ["deploy.json", "access.json --for-login deploy"] {
        let stored = live.run(1, &format!("plan --target app --from {source}"));
        assert_eq!(stored.stderr, refusals);
    }

    live.write("plan.json", &plan.to_string());
    let record = live
        .run(3, "apply plan.json --yes --allow all --format json")
        .json();
    assert!(
        list(&record["targets"])
            .iter()
            .all(|it| it["status"] == "applied"),
        "{record:#}"
    );
    assert!(record["finished"].as_str().unwrap().ends_with('Z'));
    let hash = std::process::Command::new("sha256sum")
        .arg(live.path("regrant.yaml"))
        .output();
    let hash = String::from_utf8(hash.unwrap().stdout).unwrap();
    assert_eq!(record["policy_sha256"], hash[..64]);

    // What the plan foretold is what has changed since.
    let diff = live
        .run(2, "diff access.json --exit-code --format json")
        .json();
    for (planned, seen) in list(&plan["targets"]).iter().zip(list(&diff["targets"])) {
        assert_eq!(planned["name"], seen["name"]);
        let seen = effects(seen);
        let unseen = Vec::from_iter(effects(planned).into_iter().filter(|it| !seen.contains(it)));
        assert!(
            !seen.is_empty() && unseen.is_empty(),
            "{unseen:#?} are not in {seen:#?}"
        );
    }
}

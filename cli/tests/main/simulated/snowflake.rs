use std::sync::{Arc, Mutex};

use regrant_testcontainers::snowflake::{Options, Simulator};

use super::everything_shown;
use crate::project::Project;
use crate::walkthrough;

const PASSWORD: &str = "hunter2-very-secret";
const ESTATE: &str = "CREATE DATABASE db; CREATE SCHEMA db.s; CREATE PROCEDURE db.s.p(x TEXT) RETURNS INT AS 'x';
    CREATE ROLE old; CREATE USER ann; GRANT ROLE old TO USER ann; GRANT USAGE ON PROCEDURE db.s.p(TEXT) TO ROLE old";

/// Ann's access moves from one role to another.
async fn start(options: Options) -> (Simulator, Project) {
    let account = Simulator::start(options).await.unwrap();
    account.execute(ESTATE).unwrap();
    let policy = "
version: 1
snowflake:
  dw:
    roles: { old: { users: [] }, new: { users: ann } }
    grants: [{ to: new, privileges: usage, procedures: ['db.s.p(string)'] }]";
    let project = project_on(&account, policy);
    (account, project)
}

fn project_on(account: &Simulator, policy: &str) -> Project {
    Project::new(policy)
        .with("SNOWFLAKE_URL", &account.url())
        .with("SNOWFLAKE_ACCOUNT", "test")
        .with("SNOWFLAKE_USER", "ci")
        .with("SNOWFLAKE_PASSWORD", PASSWORD)
}

#[tokio::test]
async fn the_example_for_dbt_runs_and_prints_what_it_shows() {
    let options = Options::default().trial_account(true);
    let account = Simulator::start(options).await.unwrap();
    let project = project_on(&account, "").with("SNOWFLAKE_USER", "admin");
    let run_sql = |sql: &str| drop(account.execute(sql).unwrap());
    assert!(walkthrough::follow("docs/snowflake-dbt.md", &project, run_sql) >= 4);

    let reads = |who, table| account.has_privilege(who, "SELECT", "TABLE", table);
    assert!(reads("user:dbt", "raw.shop.orders") && !reads("user:alice", "raw.shop.orders"));
    assert!(reads("user:alice", "analytics.marts.customers"));
    assert!(reads("share:partner", "analytics.marts.revenue"));
    assert!(!reads("share:partner", "analytics.marts.customers"));
}

#[tokio::test]
async fn a_signature_converges_with_either_form_of_name_and_no_secret_is_shown() {
    for is_legacy in [false, true] {
        let (_account, project) = start(Options::default().legacy_names(is_legacy)).await;
        let mut shown = everything_shown(&project);
        assert!(
            shown.contains(r#"GRANT USAGE ON PROCEDURE "DB"."S"."P"(VARCHAR) TO ROLE "NEW";"#),
            "{shown}"
        );
        shown += &project
            .with("SNOWFLAKE_ROLE", "nobody")
            .run(1, "plan")
            .says("cannot log in")
            .stderr;
        assert!(!shown.contains(PASSWORD), "{shown}");
    }
}

#[tokio::test]
async fn the_report_counts_manage_grants_as_a_way_to_superuser() {
    let (account, project) = start(Options::default()).await;
    account
        .execute("GRANT MANAGE GRANTS ON ACCOUNT TO ROLE old")
        .unwrap();
    project.run(0, "report --out review.html");
    let page = project.read("review.html");
    let page = Vec::from_iter(page.split_whitespace()).join(" ");
    let finding = "<code>user:ANN</code> by the role OLD with manage grants on the account";
    assert!(page.contains(finding), "{page}");
}

#[tokio::test]
async fn a_kill_after_any_statement_leaves_no_gap_and_the_next_run_finishes() {
    for last in 1..=5 {
        let (account, project) = start(Options::default()).await;
        let (child, states) = (
            Arc::new(Mutex::new(None::<std::process::Child>)),
            Arc::new(Mutex::new(Vec::new())),
        );
        let (victim, seen) = (child.clone(), states.clone());
        let (report_kill, killed) = std::sync::mpsc::channel();
        account.observe(move |_, judge| {
            let mut seen = seen.lock().unwrap();
            seen.push(judge.has_privilege("USER ann", "USAGE", "PROCEDURE", "db.s.p(text)"));
            if seen.len() == last {
                let mut victim = victim.lock().unwrap().take().unwrap();
                report_kill
                    .send(victim.kill().and_then(|()| victim.wait()))
                    .unwrap();
            }
        });
        child
            .lock()
            .unwrap()
            .replace(project.command("apply --yes").spawn().unwrap());
        let status = killed
            .recv_timeout(std::time::Duration::from_secs(60))
            .unwrap()
            .unwrap();
        assert_eq!(status.code(), None);

        project.run(0, "apply --yes");
        project.run(0, "plan --exit-code");
        assert!(
            !states.lock().unwrap().contains(&false),
            "killed after statement {last}"
        );
    }
}

#[tokio::test]
async fn what_cannot_be_vouched_for_exits_4() {
    let (account, project) = start(Options::default()).await;
    project.run(0, "apply --yes");
    account
        .execute("CREATE ROLE stray; GRANT USAGE ON DATABASE db TO ROLE stray")
        .unwrap();
    project.run(0, "plan");
    project
        .run(4, "plan --exit-code")
        .prints("STRAY on database DB");

    project.write(
        "regrant.yaml",
        "version: 1\npeople: { ann: { offboarded: true } }\nsnowflake: { dw: {} }",
    );
    project
        .run(4, "plan --for-login securityadmin")
        .prints("cannot disable it");
    let project = project.with("SNOWFLAKE_ROLE", "securityadmin");
    project.run(4, "apply --yes").prints("cannot disable it");
    assert!(!account.has_privilege("USER ann", "USAGE", "ROLE", "new"));
    project
        .with("SNOWFLAKE_ROLE", "accountadmin")
        .run(0, "apply --yes --only expired,offboarded");
}

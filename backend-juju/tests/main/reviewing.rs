//! A plan for another login.

use regrant_core::SavedPlan;
use regrant_testcontainers::juju::Version;

use crate::rig::{JUJU, Rig, assert_has, commands, text};

const SEED: &str = "
users: { deployer: { access: superuser }, team: {}, bob: {}, gone: { disabled: true } }
models: { admin/db: { users: { deployer: admin, team: admin, bob: read } }, admin/web: { users: { bob: read } } }
offers: { admin/db.pg: { users: { admin: none, deployer: admin, bob: read } } }
";

async fn planning_for(login: &str, version: Version) -> Rig {
    let mut rig = Rig::start(version, SEED).await;
    rig.options.for_logins = vec![login.to_owned()];
    rig
}

#[tokio::test]
async fn the_plan_is_the_one_that_the_other_login_would_make() {
    let policy = "models: { admin/db: { write: bob } }\noffers: { admin/db.pg: {} }";
    for version in JUJU {
        for login in ["deployer", "team"] {
            let mut rig = planning_for(login, version).await;
            let reviewed = rig.plan(policy).await;
            assert!(
                commands(&reviewed)
                    .iter()
                    .all(|command| !command.contains(login)),
                "{}",
                text(&reviewed)
            );
            let saved = SavedPlan::parse(&serde_json::to_string(&reviewed).unwrap()).unwrap();
            rig.options.for_logins.clear();
            saved
                .check(&rig.with("JUJU_USERNAME", login).plan(policy).await)
                .unwrap();
        }
    }
}

#[tokio::test]
async fn what_the_other_login_may_not_do_is_found() {
    let rig = planning_for("team", Version::V3_6).await;
    let error = rig.try_plan("models: { admin/web: {} }").await.unwrap_err();
    assert_has(
        &error.to_string(),
        "team does not administer model admin/web",
    );
    let refusal = rig
        .plan("models: { admin/db: { read: team } }")
        .await
        .refusals()
        .unwrap_err();
    assert_has(
        &refusal.to_string(),
        "would lock itself out of model admin/db",
    );
    let offboarding = rig
        .plan("exclusive: true\n---\npeople: { bob: { offboarded: true } }")
        .await;
    assert_eq!(
        commands(&offboarding),
        [
            "juju revoke bob read admin/db",
            "juju revoke bob read admin/db.pg"
        ]
    );
    assert!(offboarding.is_incomplete());
}

#[tokio::test]
async fn a_login_that_cannot_be_judged_is_not_passed_over() {
    for (login, expected) in [
        ("deploier", "did you mean `deployer`"),
        ("gone", "there is no login `gone`"),
        ("a_b", "not a Juju user name"),
    ] {
        let rig = planning_for(login, Version::V3_6).await;
        assert_has(
            &rig.try_plan("models: { admin/db: {} }")
                .await
                .unwrap_err()
                .to_string(),
            expected,
        );
    }
    let rig = planning_for("bob", Version::V3_6)
        .await
        .with("JUJU_USERNAME", "team");
    let shown = text(&rig.plan("models: { admin/db: { exclusive: false } }").await);
    assert_has(
        &shown,
        "team is no superuser, and cannot tell whether bob administers model admin/db",
    );
}

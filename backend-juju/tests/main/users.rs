//! Creating local users, and enabling them again.

use regrant_core::{Consent, Policy, Status};
use regrant_juju::Juju;
use regrant_testcontainers::juju::{Object, PASSWORD, Version};

use crate::rig::{
    JUJU, Rig, any_hazard, assert_has, commands, db, document, hazards, script, text,
};

const SECRET: &str = "n3w-s3cret";
const POLICY: &str = "
users: { ci-bot: { password_env: CI_PASSWORD } }
controller_access: { login: ci-bot }
models: { admin/db: { write: ci-bot } }";

async fn start(version: Version, seed: &str) -> Rig {
    Rig::start(version, seed).await.with("CI_PASSWORD", SECRET)
}

#[tokio::test]
async fn a_user_is_created_before_its_grants_and_its_password_is_never_shown() {
    for version in JUJU {
        let rig = start(version, "models: { admin/db: {} }").await;
        let plan = rig.plan(POLICY).await;
        let mut shown = format!("{}\n{}", text(&plan), script(&plan));
        if version == Version::V3_6 {
            insta::assert_snapshot!(shown);
        }
        shown += &serde_json::to_string(&plan).unwrap();
        let record = plan.apply(&Consent::default()).await.unwrap();
        shown += &format!("{record:?} {}", serde_json::to_string(&record).unwrap());
        assert!(!shown.contains(SECRET), "{shown}");

        let statuses = Vec::from_iter(record.targets()[0].changes().map(|(_, status)| status));
        assert_eq!(statuses, [Status::Done, Status::Proved]);
        assert!(!record.is_incomplete() && rig.sim.has_password("ci-bot", SECRET));
        assert_eq!(rig.sim.level("ci-bot", &db()), Some("write"));
        assert!(rig.with("CI_PASSWORD", "").plan(POLICY).await.is_in_sync());
    }
}

#[tokio::test]
async fn a_password_is_needed_only_to_apply_and_changes_only_on_request() {
    for (value, message) in [
        ("", "CI_PASSWORD, which `password_env` names, is not set"),
        ("x\n", "ends in a line break"),
    ] {
        let rig = start(Version::V3_6, "models: { admin/db: {} }")
            .await
            .with("CI_PASSWORD", value);
        rig.plan(POLICY).await.refusals().unwrap();
        assert_has(&rig.refusal(POLICY).await, message);
    }
    for version in JUJU {
        let mut rig = start(version, "users: { ci-bot: {} }\nmodels: { admin/db: {} }").await;
        rig.converge(POLICY).await;
        assert!(rig.sim.has_password("ci-bot", PASSWORD));
        rig.options.rotate_passwords = vec!["ci-bot".to_owned()];
        rig.try_apply(POLICY, &Consent::default()).await.unwrap();
        assert!(rig.sim.has_password("ci-bot", SECRET));
    }
}

#[tokio::test]
async fn a_password_may_come_from_a_file() {
    let mut rig = Rig::start(Version::V3_6, "").await;
    let folder = tempfile::tempdir().unwrap();
    let write = |text: &str| std::fs::write(folder.path().join("ci"), text).unwrap();
    let body = document("users: { ci-bot: { password_file: ./ci } }");
    let policy = Policy::parse(folder.path().join("regrant.yaml"), body, &[&Juju]).unwrap();
    let apply = async |rig: &Rig| policy.plan(&rig.options).await?.apply(&any_hazard()).await;

    assert_has(&apply(&rig).await.unwrap_err().to_string(), "cannot read");
    write("x\n\n");
    let error = apply(&rig).await.unwrap_err().to_string();
    assert_has(&error, "the file ./ci ends in a line break");
    assert_eq!(rig.writes(), []);

    write(&format!("{SECRET}\n"));
    let plan = policy.plan(&rig.options).await.unwrap();
    assert_has(&text(&plan), "password_file: ./ci");
    let script = script(&plan);
    let (_, comment) = script.split_once("# set ").unwrap();
    let (variable, _) = comment
        .split_once(" to the secret in the file ./ci")
        .unwrap();
    assert_has(
        &script,
        &format!("\"${{{variable}:?}}\" | juju change-user-password"),
    );
    apply(&rig).await.unwrap();
    assert!(rig.sim.has_password("ci-bot", SECRET));

    write("rotated");
    assert!(policy.plan(&rig.options).await.unwrap().is_in_sync());
    rig.options.rotate_passwords = vec!["ci-bot".to_owned()];
    apply(&rig).await.unwrap();
    assert!(rig.sim.has_password("ci-bot", "rotated"));
}

#[tokio::test]
async fn a_user_without_a_password_is_created_with_none_that_anyone_knows() {
    let rig = start(Version::V3_6, "").await;
    let policy = "users: { ann: , bob: {} }\ncontroller_access: { none: bob }";
    let plan = rig.plan(policy).await;
    assert_eq!(
        commands(&plan),
        [
            "juju add-user ann",
            "juju add-user bob",
            "juju revoke bob login"
        ]
    );
    assert_has(&text(&plan), "juju change-user-password --reset ann");
    rig.converge(policy).await;
    assert!(rig.sim.has_user("ann") && !rig.sim.has_password("ann", ""));
}

#[tokio::test]
async fn enabling_needs_consent_and_sets_the_password() {
    let seed =
        "users: { ci-bot: { disabled: true } }\nmodels: { admin/db: { users: { ci-bot: read } } }";
    for version in JUJU {
        let rig = start(version, seed).await;
        assert_eq!(hazards(&rig.plan(POLICY).await), ["widens"]);
        rig.try_apply(POLICY, &Consent::default())
            .await
            .unwrap_err();
        assert!(rig.sim.is_disabled("ci-bot"));

        let record = rig.try_apply(POLICY, &any_hazard()).await.unwrap();
        assert!(!record.is_incomplete(), "{record:?}");
        assert!(!rig.sim.is_disabled("ci-bot") && rig.sim.has_password("ci-bot", SECRET));
        assert_eq!(
            rig.sim.history("ci-bot", &db()),
            [Some("read"), Some("write")]
        );
        assert!(rig.plan(POLICY).await.is_in_sync());
    }
}

#[tokio::test]
async fn what_comes_back_with_a_user_beyond_the_policy_is_incomplete() {
    let seed = "users: { ci-bot: { disabled: true, access: superuser } }\nmodels: { admin/db: { users: { ci-bot: admin } } }";
    for version in JUJU {
        for policy in [POLICY, "users: { ci-bot: }\ncontroller_access: {}"] {
            let rig = start(version, seed).await;
            let record = rig.try_apply(policy, &any_hazard()).await.unwrap();
            assert_has(
                &record.targets()[0].incomplete().concat(),
                "ci-bot came back with superuser on the controller",
            );
            assert!(!rig.converge(policy).await.is_incomplete());
            assert_eq!(rig.sim.level("ci-bot", &Object::Controller), Some("login"));
        }
    }
}

#[tokio::test]
async fn a_name_that_was_removed_may_still_have_grants() {
    let seed = "users: { zoe: { removed: true } }\nclouds: { aws: { users: { admin: admin, zoe: admin } } }";
    let rig = start(Version::V2_9, seed).await;
    let plan = rig.plan("users: { zoe: }").await;
    assert_eq!(hazards(&plan), ["widens"]);
    assert_has(&text(&plan), "gets what that left on cloud aws");
}

#[tokio::test]
async fn a_leaver_is_not_brought_back_and_an_import_enables_nobody() {
    for version in JUJU {
        let rig = start(
            version,
            "users: { ann: {}, bob: {}, dan: { disabled: true } }",
        )
        .await;
        assert_has(
            &rig.import().await,
            "users:\n      ann: {}\n      bob: {}\n    controller_access",
        );
        rig.converge("users: { bob: , dan: , new: }\n---\npeople: { bob: { offboarded: true }, dan: { offboarded: true }, new: { offboarded: true } }").await;
        assert!(
            rig.sim.is_disabled("bob") && rig.sim.is_disabled("dan") && !rig.sim.has_user("new")
        );
    }
}

#[tokio::test]
async fn users_need_a_juju_superuser_and_no_change_block() {
    let jaas = start(Version::Jaas, "").await;
    assert_has(
        &jaas.refusal("users: { bob: }").await,
        "JAAS has no local users",
    );
    let rig = start(Version::V3_6, "changes_blocked: true\nusers: { ann: {} }").await;
    assert_has(
        &rig.refusal("users: { ann: , Ann: }").await,
        "Ann is listed twice",
    );
    let error = rig
        .try_apply("users: { bob: }", &any_hazard())
        .await
        .unwrap_err();
    assert_has(&error.to_string(), "`juju add-user bob` failed");
    assert_has(
        &rig.with("JUJU_USERNAME", "ann")
            .refusal("users: { bob: }")
            .await,
        "ann is no superuser",
    );
}

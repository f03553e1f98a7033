//! Whom a policy touches, and whom it leaves alone.

use regrant_testcontainers::juju::{Object, Version};

use crate::rig::{JUJU, Rig, assert_has, commands, db, pg, text};

const SEED: &str = "
users: { alice: {}, bob: {}, carol: { access: superuser }, ci-bot: {}, dave: {} }
clouds: { aws: { users: { admin: admin, bob: add-model } } }
models:
  admin/db: { users: { dave: admin } }
  alice/web: { users: { admin: admin, bob: write, ci-bot: write, everyone@external: read } }
offers:
  admin/db.pg: { users: { alice: admin, bob: consume, ci-bot: read } }
  admin/db.redis: { users: { bob: read } }
";

#[tokio::test]
async fn a_listed_object_has_exactly_its_users_but_for_those_left_alone() {
    for version in JUJU {
        let rig = Rig::start(version, SEED).await;
        let policy =
            "ignore: ci-bot\nmodels: { alice/web: {} }\noffers: { admin/db.pg: { read: dave } }";
        let expected = [
            "juju grant dave read admin/db.pg",
            "juju revoke bob read alice/web",
            "juju revoke alice read admin/db.pg",
            "juju revoke bob read admin/db.pg",
        ];
        assert_eq!(commands(&rig.plan(policy).await), expected);
        rig.converge(policy).await;
        assert_eq!(rig.sim.changed().len(), 4);
    }
}

#[tokio::test]
async fn those_left_alone_are_set_when_named() {
    let rig = Rig::start(Version::V3_6, SEED).await;
    rig.converge(
        "ignore: ci-bot\nmodels: { alice/web: { read: [alice, ci-bot], none: everyone@external } }",
    )
    .await;
    let expected = [("admin", "admin"), ("alice", "read"), ("ci-bot", "read")]
        .map(|(user, level)| (user.to_owned(), level));
    assert_eq!(rig.sim.grants(&Object::model("alice/web")), expected);
}

#[tokio::test]
async fn without_exclusive_only_the_named_are_set() {
    let rig = Rig::start(Version::V3_6, SEED).await;
    for policy in [
        "offers: { admin/db.pg: { exclusive: false, read: alice, none: [ci-bot, nobody] } }",
        "exclusive: false\noffers: { admin/db.pg: { read: alice, none: [ci-bot, nobody] } }",
    ] {
        let plan = rig.plan(policy).await;
        assert_eq!(
            commands(&plan),
            [
                "juju revoke alice consume admin/db.pg",
                "juju revoke ci-bot read admin/db.pg"
            ]
        );
        assert!(
            plan.targets()[0]
                .unmanaged()
                .iter()
                .any(|unmanaged| unmanaged.principal == "bob")
        );
    }
}

#[tokio::test]
async fn the_controller_takes_login_away_only_by_none() {
    for version in JUJU {
        let rig = Rig::start(version, SEED).await;
        let policy = "controller_access: { none: dave }";
        assert_eq!(
            commands(&rig.plan(policy).await),
            ["juju revoke carol superuser", "juju revoke dave login"]
        );
        rig.converge(policy).await;
        assert_eq!(rig.sim.level("bob", &Object::Controller), Some("login"));
    }
}

#[tokio::test]
async fn an_external_superuser_is_found_through_what_they_hold() {
    let seed = "users: { eve@ex.com: { access: superuser } }\nmodels: { admin/db: { users: { eve@ex.com: read } } }";
    let rig = Rig::start(Version::V2_9, seed).await;
    let plan = rig
        .plan("controller_access: {}\nmodels: { admin/db: { exclusive: false } }")
        .await;
    assert_eq!(commands(&plan), ["juju revoke eve@ex.com superuser"]);
    assert_has(&text(&plan), "an external superuser is found only if");
}

#[tokio::test]
async fn what_is_missing_is_named_with_the_nearest_names() {
    let policy = "
clouds: { awz: {} }
models: { alice/webb: {} }
offers:
  admin/db.pg: { read: [alicia, zed, new@example.com, jaas-group:ops] }
  admin/db.p: {}
  admin/dbb.pg: {}
";
    for version in JUJU {
        let refusal = Rig::start(version, SEED).await.refusal(policy).await;
        insta::allow_duplicates!(insta::assert_snapshot!("missing", refusal));
    }
}

#[tokio::test]
async fn a_login_needs_only_to_administer_what_is_listed() {
    for version in JUJU {
        let rig = Rig::start(version, SEED)
            .await
            .with("JUJU_USERNAME", "alice");
        rig.converge(
            "offers: { admin/db.pg: { consume: [bob, dave] } }\nmodels: { alice/web: { admin: admin, read: bob } }",
        )
        .await;
        assert_eq!(
            (rig.sim.level("dave", &pg()), rig.sim.level("ci-bot", &pg())),
            (Some("consume"), None)
        );
        assert_eq!(
            rig.sim.level("bob", &Object::model("alice/web")),
            Some("read")
        );
    }
}

#[tokio::test]
async fn a_list_that_is_hidden_is_never_taken_for_empty() {
    for version in JUJU {
        let rig = Rig::start(version, SEED).await.with("JUJU_USERNAME", "bob");
        for (policy, object) in [
            ("offers: { admin/db.pg: {} }", "offer admin/db.pg"),
            ("models: { alice/web: {} }", "model alice/web"),
            ("clouds: { aws: {} }", "cloud aws"),
            ("controller_access: {}", "the controller"),
        ] {
            assert_has(
                &rig.refusal(policy).await,
                &format!("bob does not administer {object}"),
            );
        }
        assert_has(
            &rig.refusal("models: { admin/db: {} }").await,
            "there is no model admin/db that bob can see",
        );
    }
}

#[tokio::test]
async fn the_login_never_locks_itself_out() {
    for version in JUJU {
        let rig = Rig::start(version, SEED).await;
        assert_has(
            &rig.refusal("controller_access: { login: admin, superuser: carol }")
                .await,
            "would lock itself out of the controller",
        );
        assert_has(
            &rig.refusal("clouds: { aws: { add-model: admin } }").await,
            "does not let admin change its own access to cloud aws",
        );
        assert_has(
            &rig.refusal("exclusive: true\n---\npeople: { admin: { offboarded: true } }")
                .await,
            "is the login in use",
        );
        // A superuser administers a model without a grant.
        rig.converge("models: { admin/db: { admin: dave, read: admin } }")
            .await;

        let rig = rig.with("JUJU_USERNAME", "alice");
        assert_has(
            &rig.refusal("offers: { admin/db.pg: { consume: alice } }")
                .await,
            "would lock itself out of offer admin/db.pg",
        );
        assert_has(
            &rig.refusal("models: { alice/web: { admin: admin, write: alice } }")
                .await,
            "would lock itself out of model alice/web",
        );
    }
}

#[tokio::test]
async fn a_model_keeps_an_admin() {
    for version in JUJU {
        let rig = Rig::start(version, SEED).await;
        assert_has(
            &rig.refusal("models: { admin/db: { none: admin } }").await,
            "model admin/db would be left without an admin",
        );
        rig.converge("models: { admin/db: { admin: bob, none: admin } }")
            .await;
        assert_eq!(rig.sim.grants(&db()), [("bob".to_owned(), "admin")]);
    }
}

//! The ways in which a controller misleads a client.

use regrant_core::{ErrorKind, Status};
use regrant_testcontainers::juju::{Fault, Object, Version};

use crate::rig::{JUJU, Rig, any_hazard, assert_has, commands, db, incomplete, pg, text};

#[tokio::test]
async fn models_of_one_name_and_offers_of_like_names_stay_apart() {
    let seed = "
users: { alice: {}, bob: {}, dave: {} }
offers:
  admin/prod.pg: { users: { dave: admin } }
  alice/prod.pg: { users: { dave: read } }
  alice/prod.pg-replica: { users: { dave: admin } }
  bob/prod.pg: { users: { dave: consume } }
";
    for version in JUJU {
        let rig = Rig::start(version, seed).await;
        rig.converge(
            "offers: { alice/prod.pg: { consume: dave }, bob/prod.pg: { consume: dave } }",
        )
        .await;
        assert_eq!(
            rig.sim.changed(),
            [("dave".to_owned(), Object::offer("alice/prod.pg"))]
        );
    }
}

#[tokio::test]
async fn names_fold_only_where_the_server_folds_them() {
    let seed = "users: { Alice: {}, Bob: {} }\noffers: { Alice/db.pg: { users: { Bob: read } } }";
    for version in [Version::V2_9, Version::V3_6] {
        let rig = Rig::start(version, seed)
            .await
            .with("JUJU_USERNAME", "Admin@local");
        let policy = "offers: { ALICE@local/db.pg: { consume: BOB@local } }\nmodels: { alice/db: { read: bob } }";
        assert_eq!(
            commands(&rig.plan(policy).await),
            [
                "juju grant bob read Alice/db",
                "juju grant bob consume Alice/db.pg"
            ]
        );
        rig.converge(policy).await;
        assert_has(
            &rig.refusal("offers: { Alice/db.pg: { read: Bob, admin: bob } }")
                .await,
            "named at two levels",
        );
        assert_has(
            &rig.refusal("offers: { Alice/db.pg: {}, alice/db.pg: {} }")
                .await,
            "is listed twice",
        );
    }
    let rig = Rig::start(Version::V4_0, seed).await;
    assert_has(
        &rig.refusal("offers: { Alice/db.pg: { consume: bob } }")
            .await,
        "did you mean `Bob`?",
    );
    rig.converge("offers: { Alice/db.pg: { consume: Bob } }")
        .await;
}

#[tokio::test]
async fn the_logins_own_row_on_an_offer_is_never_acted_on() {
    for version in JUJU {
        let rig = Rig::start(version, "users: { alice: {} }\noffers: { alice/db.pg: {} }").await;
        let as_admin = rig.plan("offers: { alice/db.pg: { admin: admin } }").await;
        assert!(as_admin.is_empty() && as_admin.targets()[0].warnings().is_empty());
        let as_reader = rig.plan("offers: { alice/db.pg: { read: admin } }").await;
        assert!(as_reader.is_empty());
        assert_has(
            &text(&as_reader),
            "admin is left as it is on offer alice/db.pg",
        );
    }
}

#[tokio::test]
async fn a_stale_demotion_is_never_sent() {
    for version in JUJU {
        let rig = Rig::start(
            version,
            "users: { bob: {} }\noffers: { admin/db.pg: { users: { bob: admin } } }",
        )
        .await;
        let plan = rig.plan("offers: { admin/db.pg: { consume: bob } }").await;
        rig.sim.set_level("bob", &pg(), Some("read")).unwrap();
        // The planned `revoke admin` would now raise bob, which nobody has agreed to.
        assert_has(
            &plan.apply(&any_hazard()).await.unwrap_err().to_string(),
            "was not confirmed",
        );
        assert_eq!(rig.writes(), []);

        rig.sim.set_level("bob", &db(), Some("admin")).unwrap();
        let plan = rig.plan("models: { admin/db: { write: bob } }").await;
        rig.sim.set_level("bob", &db(), Some("write")).unwrap();
        rig.sim.reset_calls();
        plan.apply(&any_hazard()).await.unwrap();
        assert_eq!(rig.writes(), []);
    }
}

#[tokio::test]
async fn a_grant_that_someone_else_made_first_is_no_failure() {
    for &version in Version::ALL {
        let rig = Rig::start(version, "offers: { own@ex.com/db.pg: {} }").await;
        let offer = Object::offer("own@ex.com/db.pg");
        let plan = rig
            .plan("offers: { own@ex.com/db.pg: { consume: [bob@ex.com, cat@ex.com] } }")
            .await;
        rig.sim
            .set_level("bob@ex.com", &offer, Some("consume"))
            .unwrap();
        plan.apply(&any_hazard()).await.unwrap();
        assert_eq!(rig.sim.level("cat@ex.com", &offer), Some("consume"));
    }
}

#[tokio::test]
async fn one_failed_item_is_reported_and_stops_the_revokes() {
    let seed =
        "users: { alice: {}, bob: {}, dave: {} }\nmodels: { alice/db: { users: { dave: read } } }";
    for version in JUJU {
        // Only a superuser can tell beforehand that a user is missing.
        let rig = Rig::start(version, seed)
            .await
            .with("JUJU_USERNAME", "alice");
        let error = rig
            .try_apply(
                "models: { alice/db: { read: [bob, nobody] } }",
                &any_hazard(),
            )
            .await
            .unwrap_err();
        assert_has(
            &error.to_string(),
            "`juju grant nobody read alice/db` failed: ",
        );
        let statuses: Vec<_> = error.record().unwrap().targets()[0]
            .changes()
            .map(|(_, status)| status)
            .collect();
        assert_eq!(statuses, [Status::Proved, Status::Failed, Status::NotTried]);
    }
}

#[tokio::test]
async fn success_without_effect_is_never_believed() {
    for &version in Version::ALL {
        let rig = Rig::start(
            version,
            "offers: { own@ex.com/db.pg: { users: { dan@ex.com: read } } }",
        )
        .await;
        for nth in 1..=20 {
            rig.sim.inject_on(
                if version == Version::Jaas {
                    "AddRelation"
                } else {
                    "ModifyOfferAccess"
                },
                nth,
                Fault::SucceedWithoutEffect,
            );
        }
        let error = rig
            .try_apply(
                "offers: { own@ex.com/db.pg: { consume: bob@ex.com } }",
                &any_hazard(),
            )
            .await
            .unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Failed);
        assert_has(
            &error.to_string(),
            "but bob@ex.com holds none on offer own@ex.com/db.pg",
        );
        let statuses: Vec<_> = error.record().unwrap().targets()[0]
            .changes()
            .map(|(_, status)| status)
            .collect();
        assert_eq!(
            (statuses, rig.sim.changed()),
            (vec![Status::Failed, Status::NotTried], vec![])
        );
    }
}

#[tokio::test]
async fn an_offer_that_shows_no_users_is_a_blind_spot_where_a_failure_looks_the_same() {
    let seed = "offers: { admin/db.pg: { users: { everyone@external: none } }, admin/db.web: {} }";
    for version in crate::rig::JUJU {
        let rig = Rig::start(version, seed).await;
        let plan = text(&rig.plan("offers: { 'admin/db.*': {} }").await);
        let is_named = plan.contains("Juju shows no other user of offer admin/db.pg, as");
        assert_eq!(is_named, version != Version::V4_0, "{plan}");
    }
}

#[tokio::test]
async fn a_list_that_is_cut_at_a_removed_user_is_a_blind_spot_and_never_a_revoke() {
    let seed = "users: { bob: {}, zoe: { removed: true } }\noffers: { admin/db.pg: { users: { bob: admin, zoe: read } } }";
    let policy = "offers: { admin/db.pg: { consume: bob } }";
    let rig = Rig::start(Version::V3_6, seed).await;
    assert_has(
        &text(&rig.plan(policy).await),
        "Juju 3 may cut an offer's users short",
    );
    assert_has(
        &rig.try_apply(policy, &any_hazard())
            .await
            .unwrap_err()
            .to_string(),
        "holds a grant that it does not list",
    );
    assert_eq!((rig.writes().len(), rig.sim.changed()), (1, vec![]));

    let rig = Rig::start(Version::V2_9, seed).await;
    rig.converge(policy).await;
    assert_has(
        &text(&rig.plan(policy).await),
        "zoe keeps a grant on offer admin/db.pg: Juju cannot change a removed user's access",
    );
}

#[tokio::test]
async fn a_disabled_user_loses_what_can_be_taken_and_holds_nothing_up() {
    let seed = "
users: { bob: { disabled: true }, carol: { disabled: true }, dave: {} }
models: { admin/db: { users: { bob: write, carol: write } } }
offers: { admin/db.pg: { users: { bob: consume } } }
";
    let policy = "controller_access: { superuser: carol }\nmodels: { admin/db: { read: [carol, dave] } }\noffers: { admin/db.pg: {} }";
    for version in JUJU {
        let rig = Rig::start(version, seed).await;
        rig.converge(policy).await;
        assert_eq!(
            rig.sim.level("bob", &db()),
            (version == Version::V4_0).then_some("write")
        );
        let shown = text(&rig.plan(policy).await);
        assert_has(
            &shown,
            "carol is left as it is on model admin/db: Juju cannot change it while the user is disabled",
        );
        assert_has(
            &shown,
            if version == Version::V4_0 {
                "no grants of disabled users"
            } else {
                "bob keeps a grant on offer admin/db.pg"
            },
        );
    }
}

#[tokio::test]
async fn what_4_0_hides_is_not_changed() {
    let rig = Rig::start(Version::V4_0, "offers: { admin/db.pg: {} }").await;
    let granting = rig
        .plan("offers: { admin/db.pg: { consume: everyone@external } }")
        .await;
    assert!(granting.is_empty());
    assert_has(
        &text(&granting),
        "everyone@external is left as it is on offer admin/db.pg: Juju 4 does not show it",
    );
    let taking = rig
        .plan("offers: { admin/db.pg: { none: everyone@external } }")
        .await;
    assert!(taking.is_empty());
    assert_has(
        &incomplete(&taking).concat(),
        "whose grant Juju 4 does not show",
    );
}

#[tokio::test]
async fn an_inherited_cloud_level_that_4_0_shows_as_stored_is_explained() {
    let seed =
        "users: { eve@ex.com: {} }\nclouds: { aws: { users: { everyone@external: add-model } } }";
    let error = Rig::start(Version::V4_0, seed)
        .await
        .try_apply("clouds: { aws: {} }", &any_hazard())
        .await
        .unwrap_err();
    assert_has(
        &error.to_string(),
        "Juju 4 shows what everyone@external has on a cloud as each external user's own",
    );
}

#[tokio::test]
async fn closing_the_controller_to_everyone_keeps_those_who_are_listed_in() {
    let seed = "users: { everyone@external: {}, eve@ex.com: { access: none }, max@ex.com: { access: superuser }, zed@ex.com: {} }";
    for version in JUJU {
        let rig = Rig::start(version, seed).await;
        rig.converge("controller_access: { login: [max@ex.com, zed@ex.com] }")
            .await;
        rig.converge("controller_access: { login: [eve@ex.com, max@ex.com], none: [everyone@external, zed@ex.com] }")
            .await;
        let expected = [
            ("admin", "superuser"),
            ("eve@ex.com", "login"),
            ("max@ex.com", "login"),
        ]
        .map(|(user, level)| (user.to_owned(), level));
        assert_eq!(rig.sim.grants(&Object::Controller), expected, "{version:?}");
    }
}

#[tokio::test]
async fn before_4_0_a_user_s_own_grant_replaces_a_higher_one_of_everyone() {
    let seed =
        "users: { eve@ex.com: {} }\nmodels: { admin/db: { users: { everyone@external: write } } }";
    let effects = |plan: &regrant_core::Plan| {
        let effects = serde_json::to_value(plan).unwrap()["targets"][0]["effects"].take();
        let words = |effect: &serde_json::Value| {
            format!("{} {}", effect["effect"], effect["privileges"]).replace('"', "")
        };
        effects
            .as_array()
            .unwrap()
            .iter()
            .map(words)
            .collect::<Vec<_>>()
    };
    for version in [Version::V2_9, Version::V3_6] {
        let rig = Rig::start(version, seed).await;
        let granting = "models: { admin/db: { read: eve@ex.com } }";
        assert_eq!(effects(&rig.plan(granting).await), ["loses [write]"]);
        rig.converge(granting).await;
        assert_eq!(
            effects(&rig.plan("models: { admin/db: { none: eve@ex.com } }").await),
            ["keeps [read]", "gains [write]"]
        );
    }
    let rig = Rig::start(Version::V4_0, seed).await;
    assert_eq!(
        effects(&rig.plan("models: { admin/db: { read: eve@ex.com } }").await),
        [""; 0]
    );
}

#[tokio::test]
async fn a_disabled_user_s_level_on_the_controller_is_a_blind_spot() {
    for version in crate::rig::JUJU {
        let rig = Rig::start(
            version,
            "users: { eve: { access: superuser, disabled: true } }",
        )
        .await;
        let plan = rig.plan("controller_access: { superuser: admin }").await;
        assert_has(&text(&plan), "returns when they are enabled: eve");
    }
}

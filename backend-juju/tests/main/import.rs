//! Importing a controller, and asking who can reach what.

use regrant_core::{Original, Policy, convert, import};
use regrant_juju::Juju;
use regrant_testcontainers::juju::{Object, Version};

use crate::rig::{JUJU, Rig, any_hazard, assert_has, parse, text};

pub const SEED: &str = "
users: { ann@ex.com: { access: superuser }, bob@ex.com: {}, cat@ex.com: {}, dan@ex.com: {} }
clouds: { aws: { users: { bob@ex.com: add-model } }, gce: {} }
models:
  own@ex.com/db: { users: { own@ex.com: none, ann@ex.com: admin, bob@ex.com: write } }
  own@ex.com/web: { users: { everyone@external: read } }
offers:
  own@ex.com/db.pg: { users: { bob@ex.com: consume, cat@ex.com: read } }
  own@ex.com/db.redis: { users: { everyone@external: none } }
";

fn ladders() -> [(Object, &'static [&'static str]); 7] {
    [
        (Object::Controller, &["superuser"]),
        (Object::cloud("aws"), &["add-model", "admin"]),
        (Object::cloud("gce"), &["add-model", "admin"]),
        (Object::model("own@ex.com/db"), &["read", "write", "admin"]),
        (Object::model("own@ex.com/web"), &["read", "write", "admin"]),
        (
            Object::offer("own@ex.com/db.pg"),
            &["read", "consume", "admin"],
        ),
        (
            Object::offer("own@ex.com/db.redis"),
            &["read", "consume", "admin"],
        ),
    ]
}

/// Puts everyone at a random level of every object, or at none.
pub fn shuffle(rig: &Rig, version: Version, random: &mut fastrand::Rng) {
    // 4.0 hides this one.
    let everyone = (version != Version::V4_0).then_some("everyone@external");
    for (object, levels) in &ladders() {
        for user in ["ann@ex.com", "bob@ex.com", "cat@ex.com", "own@ex.com"]
            .into_iter()
            .chain(everyone)
        {
            rig.sim
                .set_level(
                    user,
                    object,
                    levels.get(random.usize(..=levels.len())).copied(),
                )
                .unwrap();
        }
    }
}

#[tokio::test]
async fn an_import_of_any_estate_restores_it_after_any_damage() {
    let mut random = fastrand::Rng::with_seed(5);
    for &version in Version::ALL {
        let rig = Rig::start(version, SEED).await;
        insta::assert_snapshot!(format!("{version:?}"), rig.import().await);
        // No apply leaves a model without an admin.
        for model in ["own@ex.com/db", "own@ex.com/web"] {
            rig.sim
                .set_level("dan@ex.com", &Object::model(model), Some("admin"))
                .unwrap();
        }
        let access = || ladders().map(|(object, _)| rig.sim.grants(&object));
        for _ in 0..5 {
            let (original, (text, policy)) = (access(), rig.import_policy(&[]).await);
            shuffle(&rig, version, &mut random);
            policy
                .plan(&rig.options)
                .await
                .unwrap()
                .apply(&any_hazard())
                .await
                .unwrap();
            let mut restored = access();
            // The import says whom it cannot keep from getting a grant.
            for ((object, _), grants) in ladders().iter().zip(&mut restored) {
                let name = object.to_string().replace('"', "");
                grants.retain(|(user, _)| {
                    !text.contains(&format!("{user} reaches {name} without a grant"))
                });
            }
            assert_eq!(restored, original, "{version:?}\n{text}");
            shuffle(&rig, version, &mut random);
        }
    }
}

#[tokio::test]
async fn a_converted_state_takes_nothing_from_the_users_that_it_does_not_know() {
    let rig = Rig::start(Version::V3_6, SEED).await;
    let state = r#"{"version": 4, "resources": [
        {"type": "juju_offer", "instances": [{"attributes": {"url": "own@ex.com/db.pg", "model_uuid": "1"}}]},
        {"type": "juju_access_offer", "instances": [{"attributes": {"offer_url": "own@ex.com/db.pg", "consume": ["bob@ex.com"]}}]},
        {"type": "juju_access_model", "instances": [{"attributes": {"model_uuid": "1", "access": "write", "users": ["bob@ex.com"]}}]}
    ]}"#;
    let converted = convert(Original::Terraform(state), &[&Juju]).unwrap();
    let policy = Policy::parse("regrant.yaml", converted.text(), &[&Juju]).unwrap();
    assert!(policy.plan(&rig.options).await.unwrap().is_empty());
    rig.sim
        .set_level("bob@ex.com", &Object::model("own@ex.com/db"), None)
        .unwrap();
    assert_has(&text(&policy.plan(&rig.options).await.unwrap()), "write");
}

#[tokio::test]
async fn chosen_users_are_adopted_without_authority_over_the_rest() {
    let rig = Rig::start(Version::V3_6, SEED).await;
    insta::assert_snapshot!(rig.import_policy(&["BOB*".to_owned()]).await.0);
}

#[tokio::test]
async fn what_cannot_be_read_or_changed_is_left_out_and_noted() {
    let seed = "
users: { Alice: {}, bob: { disabled: true }, abe: { removed: true }, no-login: { access: none } }
clouds: { aws: { users: { abe: admin, bob: add-model, Alice: add-model } } }
models: { Alice/web: { users: { bob: write } }, admin/db: { users: { Alice: read } } }
offers: { admin/db.pg: { users: { Alice: admin, bob: consume } }, admin/db.redis: {} }
";
    for version in JUJU {
        let rig = Rig::start(version, seed).await;
        let whole = rig.import().await;
        assert_has(&whole, "abe keeps a grant on cloud aws");
        assert_has(&whole, "no-login");
        let partial = rig.with("JUJU_USERNAME", "Alice").import().await;
        assert_has(&partial, "is no superuser");
        assert!(
            partial.contains("admin/db.pg:")
                && !partial.contains("redis:")
                && !partial.contains("controller_access"),
            "{partial}"
        );
    }
}

#[tokio::test]
async fn who_counts_implied_admins_and_everyone_at_external() {
    let seed = "
users: { alice: {}, bob: {}, carol: { access: superuser }, dave: {}, eve@ex.com: {} }
models: { admin/db: { users: { alice: admin, dave: write } } }
offers: { admin/db.pg: { users: { bob: consume } } }
";
    let rig = Rig::start(Version::V3_6, seed).await;
    let review = parse("controller_access: { exclusive: false, login: eve@ex.com }")
        .unwrap()
        .review(&rig.options)
        .await
        .unwrap();
    let access: Vec<_> = review.who("admin/db.pg").unwrap().iter().collect();
    let has = |user: &str, level: &str| {
        access
            .iter()
            .any(|access| access.principal == user && access.privilege == level)
    };
    assert!(
        has("alice", "admin")
            && has("carol", "admin")
            && has("bob", "consume")
            && has("eve@ex.com", "read"),
        "{access:?}"
    );
    assert!(!has("bob", "admin") && !has("dave", "read"), "{access:?}");

    let plan = rig.plan("offers: { admin/db.pg: { consume: bob } }").await;
    assert!(
        plan.targets()[0]
            .unmanaged()
            .iter()
            .any(|found| found.principal == "carol" && found.reason == "superuser")
    );
}

#[tokio::test]
async fn an_offer_whose_users_are_cut_short_is_not_imported_as_if_that_were_all() {
    let seed = "
vary_offer_users: true
users: { ann: {}, bob: {}, zoe: { removed: true } }
offers: { admin/db.pg: { users: { ann: admin, bob: consume, zoe: read } }, admin/db.redis: { users: { ann: read, bob: read } } }
";
    let rig = Rig::start(Version::V3_6, seed).await;
    let (text, policy) = rig.import_policy(&[]).await;
    assert_has(
        &text,
        "the users of offer admin/db.pg differ from one reading to the next",
    );
    assert_has(&text, "offer admin/db.pg is left out");
    assert!(
        text.contains("admin/db.redis:") && !text.contains("admin/db.pg:"),
        "{text}"
    );
    for _ in 0..4 {
        assert!(policy.plan(&rig.options).await.unwrap().is_empty());
    }
    let review = policy.review(&rig.options).await.unwrap();
    let holders: Vec<_> = review
        .who("admin/db.pg")
        .unwrap()
        .iter()
        .map(|access| access.principal.to_string())
        .collect();
    assert!(
        ["ann", "bob"]
            .iter()
            .all(|user| holders.iter().any(|holder| holder == user)),
        "{holders:?}"
    );
}

#[tokio::test]
async fn an_import_reads_once_and_keeps_a_superuser_who_only_owns_a_model() {
    let seed = "
users: { own@ex.com: { access: superuser }, ann: {} }
models: { own@ex.com/db: { users: { own@ex.com: none, ann: admin } } }
";
    let rig = Rig::start(Version::V3_6, seed).await;
    import(&Juju, None, &[], &rig.options).await.unwrap();
    assert_eq!(rig.sim.logins(), 1);
    let text = rig.import().await;
    assert_has(
        &text,
        "own@ex.com reaches model own@ex.com/db without a grant",
    );
}

#[tokio::test]
async fn a_cloud_level_that_may_be_inherited_is_not_written_as_the_users_own() {
    let seed = "
users: { ann@ex.com: {}, bob@ex.com: {}, cat: {} }
clouds:
  open: { users: { everyone@external: add-model, ann@ex.com: admin, cat: add-model } }
  closed: { users: { ann@ex.com: add-model } }";
    let text = Rig::start(Version::V4_0, seed).await.import().await;
    assert_has(
        &text,
        "open: { admin: [ann@ex.com], add-model: [cat], exclusive: false }",
    );
    assert_has(
        &text,
        "cloud open is not exclusive and leaves out bob@ex.com",
    );
    assert_has(&text, "closed: { add-model: [ann@ex.com] }");
}

#[tokio::test]
async fn users_with_the_same_levels_stand_in_a_group_where_objects_are_exclusive() {
    let seed = "
users: { ann@ex.com: {}, bob@ex.com: {}, cat@ex.com: {}, dan@ex.com: {} }
models:
  own@ex.com/db: { users: { ann@ex.com: write, bob@ex.com: write, cat@ex.com: read, dan@ex.com: read } }
  own@ex.com/web: { users: { ann@ex.com: admin, bob@ex.com: admin, everyone@external: write, cat@ex.com: write, dan@ex.com: write } }
";
    for version in [Version::V3_6, Version::Jaas] {
        let rig = Rig::start(version, seed).await;
        if version == Version::Jaas {
            rig.converge("jaas_groups: { oncall: [ann@ex.com, bob@ex.com] }")
                .await;
        }
        let (whole, policy) = rig.import_policy(&[]).await;
        insta::assert_snapshot!(format!("groups_{version:?}"), whole);
        let db = Object::model("own@ex.com/db");
        rig.sim.set_level("cat@ex.com", &db, Some("admin")).unwrap();
        let plan = policy.plan(&rig.options).await.unwrap();
        plan.apply(&any_hazard()).await.unwrap();
        assert_eq!(rig.sim.level("cat@ex.com", &db), Some("read"));

        let (chosen, _) = rig.import_policy(&["*@ex.com".to_owned()]).await;
        assert!(!chosen.contains("group:"), "{chosen}");
    }
}

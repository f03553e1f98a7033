//! Suspended relations, and demotions that change nothing.

use regrant_core::{Consent, ErrorKind, SavedPlan};
use regrant_testcontainers::juju::Version;

use crate::rig::{JUJU, Rig, assert_has, hazards, incomplete, pg, text};

const SEED: &str = "
users: { alice: {}, bob: {}, carol: { access: superuser }, dave: {} }
models: { admin/db: { users: { dave: admin } } }
offers:
  admin/db.pg:
    users: { alice: admin, bob: consume, carol: consume, dave: consume }
    relations: [alice, bob, bob, carol, dave]
";

#[tokio::test]
async fn adding_a_consumer_or_demoting_an_admin_to_one_suspends_nobody() {
    for version in JUJU {
        let rig = Rig::start(version, SEED).await;
        let policy =
            "offers: { admin/db.pg: { consume: [alice, bob, carol, dave, eve@example.com] } }";
        rig.try_apply(policy, &Consent::default()).await.unwrap();
        assert_eq!(
            (rig.sim.changed().len(), rig.sim.suspended_relations()),
            (2, vec![])
        );
    }
}

#[tokio::test]
async fn dropping_below_consume_needs_consent_and_lists_the_relations() {
    for version in JUJU {
        let rig = Rig::start(version, SEED).await;
        let policy = "offers: { admin/db.pg: { admin: alice, read: bob } }";
        let plan = rig.plan(policy).await;
        let (hazards, warnings) = (plan.targets()[0].hazards(), plan.targets()[0].warnings());
        insta::allow_duplicates!(insta::assert_debug_snapshot!(
            "suspension",
            (hazards, warnings)
        ));
        assert_eq!(
            plan.apply(&Consent::default()).await.unwrap_err().kind(),
            ErrorKind::Refused
        );
        assert_eq!(rig.writes(), []);

        rig.try_apply(policy, &Consent::default().allow("suspend-relations"))
            .await
            .unwrap();
        let suspended: Vec<_> = rig
            .sim
            .suspended_relations()
            .into_iter()
            .map(|relation| relation.id)
            .collect();
        assert_eq!(suspended, [2, 3]);
        let removal = rig.plan("offers: { admin/db.pg: { admin: alice } }").await;
        assert_eq!(
            removal.targets()[0].hazards(),
            [],
            "what is suspended already cannot stop again"
        );
    }
}

#[tokio::test]
async fn an_admin_who_steps_down_in_the_same_plan_is_not_spared() {
    let rig = Rig::start(Version::V3_6, SEED).await;
    let policy = "controller_access: {}\nmodels: { admin/db: {} }\noffers: { admin/db.pg: { admin: alice, consume: bob } }";
    let shown = text(&rig.plan(policy).await);
    assert_has(&shown, "carol's relation 4");
    assert_has(&shown, "dave's relation 5");
    rig.converge(policy).await;
    assert_eq!(rig.sim.suspended_relations().len(), 2);
}

#[tokio::test]
async fn relations_that_cannot_be_listed_are_assumed() {
    let rig = Rig::start(Version::V4_0, SEED)
        .await
        .with("JUJU_USERNAME", "alice");
    let plan = rig
        .plan("offers: { admin/db.pg: { exclusive: false, read: bob } }")
        .await;
    assert_has(
        &plan.targets()[0].hazards()[0].message,
        "any relations of bob to offer admin/db.pg stop for good",
    );
}

#[tokio::test]
async fn a_relation_made_after_the_plan_is_not_stopped_without_consent() {
    let rig = Rig::start(
        Version::V3_6,
        "users: { bob: {} }\noffers: { admin/db.pg: { users: { bob: consume } } }",
    )
    .await;
    let plan = rig.plan("offers: { admin/db.pg: {} }").await;
    rig.sim.relate("bob", &pg()).unwrap();
    assert_has(
        &plan
            .apply(&Consent::default())
            .await
            .unwrap_err()
            .to_string(),
        "the hazard `suspend-relations` was not confirmed",
    );
    assert_eq!(
        (rig.writes(), rig.sim.suspended_relations()),
        (vec![], vec![])
    );
}

#[tokio::test]
async fn everyone_at_external_makes_a_removal_void() {
    let rig = Rig::start(
        Version::V3_6,
        "offers: { admin/db.pg: { users: { eve@example.com: consume } } }",
    )
    .await;
    let policy = "offers: { admin/db.pg: { none: eve@example.com } }";
    let why = [
        "despite `none`, eve@example.com still has read on offer admin/db.pg through everyone@external",
    ];
    assert_eq!(rig.converge(policy).await.targets()[0].incomplete(), why);
    assert_eq!(incomplete(&rig.plan(policy).await), why);
    let closed = rig
        .plan("offers: { admin/db.pg: { none: [eve@example.com, everyone@external] } }")
        .await;
    assert!(!closed.is_incomplete() && closed.targets()[0].warnings().is_empty());
}

#[tokio::test]
async fn a_none_that_stays_void_is_incomplete() {
    let seed = "
users: { carol: { access: superuser }, dave: {}, erin: { disabled: true }, fred: {} }
models: { admin/db: { users: { dave: admin } } }
offers: { admin/db.pg: { users: { erin: consume, fred: read } } }
";
    let rig = Rig::start(Version::V3_6, seed).await;
    for (who, expected) in [
        ("carol", Some("as superuser of the controller")),
        ("group:leads", Some("as admin of model admin/db")),
        ("erin", Some("while the user is disabled")),
        ("[fred, nobody]", None),
    ] {
        let listing = format!("offers: {{ admin/db.pg: {{ exclusive: false, none: {who} }} }}");
        let plan = rig
            .plan(&format!("{listing}\n---\ngroups: {{ leads: [dave] }}"))
            .await;
        assert_eq!(plan.is_incomplete(), expected.is_some(), "{}", text(&plan));
        assert_has(&incomplete(&plan).concat(), expected.unwrap_or_default());
    }
}

#[tokio::test]
async fn a_new_superuser_needs_consent() {
    let rig = Rig::start(Version::V3_6, SEED).await;
    let policy = "controller_access: { superuser: [bob, carol] }";
    let plan = rig.plan(policy).await;
    assert_eq!(plan.targets()[0].hazards()[0].about, ["bob"]);
    assert_has(
        &plan
            .apply(&Consent::default())
            .await
            .unwrap_err()
            .to_string(),
        r#"Consent::allow("superuser")"#,
    );
    rig.try_apply(policy, &Consent::default().allow("superuser"))
        .await
        .unwrap();
    rig.try_apply(
        "controller_access: { login: eve@ex.com }",
        &Consent::default(),
    )
    .await
    .unwrap();

    let rig = Rig::start(Version::Jaas, "groups: { ops: [ann@ex.com] }").await;
    let plan = rig
        .plan("controller_access: { superuser: jaas-group:ops }")
        .await;
    assert_eq!(
        plan.targets()[0].hazards()[0].about,
        ["ann@ex.com", "jaas-group:ops"]
    );
}

#[tokio::test]
async fn a_removal_that_uncovers_a_higher_level_widens() {
    let seed = "models: { admin/db: { users: { everyone@external: write, eve@ex.com: read } } }";
    for version in JUJU {
        let plan = Rig::start(version, seed)
            .await
            .plan("models: { admin/db: {} }")
            .await;
        assert_eq!(
            hazards(&plan),
            Vec::from_iter((version != Version::V4_0).then_some("widens")),
            "{}",
            text(&plan)
        );
    }
}

#[tokio::test]
async fn a_suspension_that_was_saved_without_its_names_holds_until_it_grows() {
    let rig = Rig::start(Version::V3_6, SEED).await;
    let policy = "offers: { admin/db.pg: { exclusive: false, read: bob } }";
    let mut json = serde_json::to_value(rig.plan(policy).await).unwrap();
    json["targets"][0]["hazards"][0]
        .as_object_mut()
        .unwrap()
        .remove("about")
        .unwrap();
    let saved = SavedPlan::parse(&json.to_string()).unwrap();
    saved.check(&rig.plan(policy).await).unwrap();
    rig.sim.relate("bob", &pg()).unwrap();
    assert_has(
        &saved
            .check(&rig.plan(policy).await)
            .unwrap_err()
            .to_string(),
        "bob's relation 6",
    );
}

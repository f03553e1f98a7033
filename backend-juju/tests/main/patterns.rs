//! Patterns over models, offers and clouds.

use regrant_testcontainers::juju::{Object, Version};

use crate::rig::{JUJU, Rig, assert_has, incomplete, text};

const SEED: &str = "
clouds: { aws: { users: { eve@ex.com: admin } }, gce: {} }
models:
  own@ex.com/prod: { users: { eve@ex.com: write } }
  own@ex.com/prod-eu: { users: { ann@ex.com: admin } }
  own@ex.com/secrets: { users: { bob@ex.com: read } }
  ann@ex.com/prod: {}
  ann@ex.com/toy: { users: { eve@ex.com: write } }
offers: { own@ex.com/prod.pg: { users: { eve@ex.com: read } }, own@ex.com/prod.redis: {}, ann@ex.com/toy.pg: {} }
";

fn users(rig: &Rig, object: &Object) -> String {
    let grants = rig.sim.grants(object);
    let words = grants
        .iter()
        .map(|(user, level)| format!("{}:{level}", &user[..3]));
    words.collect::<Vec<_>>().join(" ")
}

#[tokio::test]
async fn an_exact_name_takes_nothing_from_patterns_among_which_the_highest_wins() {
    let policy = "
clouds: { 'a*': { add-model: bob@ex.com } }
models:
  'own@ex.com/*': { read: group:sre }
  '*/prod': { write: bob@ex.com, read: group:sre }
  own@ex.com/secrets: { write: cat@ex.com }
offers: { 'own@ex.com/prod*.p?': { consume: group:sre } }
---
groups: { sre: [ann@ex.com, bob@ex.com] }";
    for &version in Version::ALL {
        let rig = Rig::start(version, SEED).await;
        rig.converge(policy).await;
        for (object, expected) in [
            (Object::cloud("aws"), "bob:add-model"),
            (Object::cloud("gce"), ""),
            (
                Object::model("own@ex.com/prod"),
                "ann:read bob:write own:admin",
            ),
            (
                Object::model("own@ex.com/prod-eu"),
                "ann:read bob:read own:admin",
            ),
            (Object::model("own@ex.com/secrets"), "cat:write own:admin"),
            // A pattern does not demote the owner.
            (Object::model("ann@ex.com/prod"), "ann:admin bob:write"),
            (Object::model("ann@ex.com/toy"), "ann:admin eve:write"),
            (
                Object::offer("own@ex.com/prod.pg"),
                "ann:consume bob:consume eve:read own:admin",
            ),
            (Object::offer("ann@ex.com/toy.pg"), "ann:admin eve:read"),
        ] {
            assert_eq!(users(&rig, &object), expected, "{version:?}, {object}");
        }
        for (user, object) in rig.sim.changed() {
            assert_eq!(
                rig.sim.history(&user, &object).len(),
                2,
                "{user} on {object}"
            );
        }

        let later = Object::model("own@ex.com/later");
        rig.sim.create(&later).unwrap();
        rig.converge(policy).await;
        assert_eq!(users(&rig, &later), "ann:read bob:read own:admin");
    }
}

#[tokio::test]
async fn a_pattern_reads_only_what_it_could_match_and_folds_as_the_server_does() {
    let rig = Rig::start(Version::V3_6, SEED).await;
    let plan = rig
        .plan("offers: { 'OWN@*/prod.*': { read: bob@ex.com, exclusive: false } }")
        .await;
    assert_eq!(plan.totals().grant, 2);
    assert_eq!(rig.count_calls("ListApplicationOffers"), 1);
    assert_eq!(rig.sim.logins(), 1);
}

#[tokio::test]
async fn the_controllers_own_model_needs_its_exact_name() {
    let rig = Rig::start(
        Version::V3_6,
        "users: { bob: {} }\nmodels: { admin/controller: {}, admin/db: {} }",
    )
    .await;
    let policy = "models: { 'admin/*': { write: bob } }";
    assert_has(
        &text(&rig.plan(policy).await),
        "a pattern passes over model admin/controller",
    );
    rig.converge(policy).await;
    assert_eq!(
        rig.sim.changed(),
        [("bob".to_owned(), Object::model("admin/db"))]
    );

    rig.converge("models: { admin/controller: { write: bob } }")
        .await;
    let plan = rig
        .plan("forbid: { who: bob, level: write, models: 'admin/c*' }")
        .await;
    assert!(plan.has_violations());
}

#[tokio::test]
async fn a_pattern_may_match_nothing_but_its_exact_start_must_exist() {
    let rig = Rig::start(
        Version::V3_6,
        "users: { bob: {} }\nmodels: { admin/db: {} }",
    )
    .await;
    let plan = rig
        .plan("models: { 'bob/*': {} }\noffers: { 'admin/db.*': {} }")
        .await;
    assert!(plan.is_in_sync());
    assert_has(&text(&plan), "warning: there is no offer admin/db.* yet");

    let refusal = rig
        .refusal("models: { 'amdin/*': { read: nobody } }\noffers: { 'admin/bd.*': {} }")
        .await;
    for part in [
        "there is no user amdin",
        "did you mean `admin`",
        "there is no model admin/bd",
        "there is no user nobody",
    ] {
        assert_has(&refusal, part);
    }
}

#[tokio::test]
async fn a_none_under_a_pattern_is_judged_on_every_match() {
    let rig = Rig::start(Version::V3_6, SEED).await;
    let outweighed = "offers: { 'own@ex.com/*.*': { exclusive: false, none: eve@ex.com } }";
    assert_has(
        &incomplete(&rig.plan(outweighed).await).concat(),
        "through everyone@external",
    );

    let plan = rig
        .plan("models: { '*/*': { none: eve@ex.com }, '*/toy': { write: eve@ex.com } }")
        .await;
    assert_has(&text(&plan), "the highest level wins over `none`");
    assert_eq!(incomplete(&plan), [""; 0]);
}

#[tokio::test]
async fn a_login_that_is_no_superuser_does_what_it_can_and_cannot_vouch_for_a_pattern() {
    let seed = "users: { ann: {}, bob: {} }\nmodels: { ann/web: {}, admin/db: { users: { ann: read } }, admin/hidden: {} }";
    for version in JUJU {
        let rig = Rig::start(version, seed).await.with("JUJU_USERNAME", "ann");
        let record = rig.converge("models: { '*/*': { read: bob } }").await;
        assert_has(
            &record.targets()[0].incomplete().concat(),
            "ann is no superuser",
        );
        assert_eq!(
            rig.sim.changed(),
            [("bob".to_owned(), Object::model("ann/web"))]
        );
    }
}

#[tokio::test]
async fn only_the_short_form_of_an_import_has_patterns() {
    let seed = "
users: { bob: {} }
models: { admin/controller: {}, admin/a: { users: { bob: read } }, admin/b: { users: { bob: read } }, admin/c: {} }
offers: { admin/a.pg: { users: { bob: consume } }, admin/a.redis: { users: { bob: consume } }, admin/b.pg: {} }";
    let mut rig = Rig::start(Version::V3_6, seed).await;
    assert!(!rig.import().await.contains('*'));
    rig.options.imports_patterns = true;
    insta::assert_snapshot!(rig.import().await);
}

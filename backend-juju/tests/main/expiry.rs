//! Levels and memberships that run out.

use std::time::{Duration, UNIX_EPOCH};

use regrant_core::{Consent, Removal};
use regrant_testcontainers::juju::{Object, Version};

use crate::rig::{JUJU, Rig, any_hazard, assert_has, commands, db, incomplete, text};

/// 2030-03-01, 00:00 UTC.
const END: Duration = Duration::from_secs(1_898_553_600);
const SEED: &str = "models: { own@ex.com/db: {} }";

fn model() -> Object {
    Object::model("own@ex.com/db")
}

async fn start(version: Version, seed: &str, now: Duration) -> Rig {
    let mut rig = Rig::start(version, seed).await;
    rig.options.now = UNIX_EPOCH + now;
    rig
}

#[tokio::test]
async fn an_expired_level_falls_back_to_a_groups_in_one_step() {
    let policy = "
models:
  'own@ex.com/*':
    read: group:sre
    write: [{ user: bob@ex.com, expires: 2030-03-01 }, { user: cat@ex.com, expires: 2030-03-01 }]
---
groups: { sre: [bob@ex.com] }";
    for &version in Version::ALL {
        let mut rig = start(version, SEED, END - Duration::from_secs(1)).await;
        rig.converge(policy).await;
        assert_has(
            &text(&rig.plan(policy).await),
            "the level write of bob@ex.com on model own@ex.com/* expires on 2030-03-01 00:00 UTC",
        );

        rig.options.now = UNIX_EPOCH + END;
        let record = rig.converge(policy).await;
        assert!(
            record.targets()[0]
                .changes()
                .all(|(item, _)| item.reason == "expired")
        );
        assert_eq!(
            rig.sim.history("bob@ex.com", &model()),
            [None, Some("write"), Some("read")]
        );
        assert_eq!(
            rig.sim.history("cat@ex.com", &model()),
            [None, Some("write"), None]
        );
    }
}

#[tokio::test]
async fn only_expired_takes_just_that_whatever_else_is_wrong() {
    let seed = "models: { own@ex.com/db: { users: { bob@ex.com: write, cat@ex.com: read, eve@ex.com: write } } }";
    let policy = "
models:
  own@ex.com/db:
    admin: group:leads
    write: [{ user: bob@ex.com, expires: 2030-03-01 }, new@ex.com]
    read: { user: cat@ex.com, expires: 2030-03-01 }
  own@ex.com/missing: { read: nobody }
---
groups: { leads: [cat@ex.com] }";
    for &version in Version::ALL {
        let mut rig = start(version, seed, END).await;
        rig.options.only = vec![Removal::Offboarded];
        assert!(rig.plan(policy).await.is_empty());
        rig.options.only = vec![Removal::Expired];
        rig.try_apply(policy, &Consent::default()).await.unwrap();
        // Cat's group gives more than her own entry did, which such a run does not grant.
        assert_eq!(rig.sim.changed(), [("bob@ex.com".to_owned(), model())]);
    }
}

#[tokio::test]
async fn an_expiry_holds_on_an_object_that_is_not_exclusive_and_locks_no_superuser_out() {
    let seed =
        "users: { bob: { access: superuser } }\nmodels: { admin/db: { users: { bob: write } } }";
    let policy = "
exclusive: false
controller_access: { superuser: { user: bob, expires: 2030-03-01 } }
models: { admin/db: { write: [{ user: bob, expires: 2030-03-01 }, { user: gone, expires: 2030-03-01 }] } }";
    for version in JUJU {
        let rig = start(version, seed, END).await;
        assert!(!rig.converge(policy).await.is_incomplete());
        assert_eq!(rig.sim.level("bob", &Object::Controller), Some("login"));
        assert_eq!(rig.sim.level("bob", &db()), None);
    }
}

#[tokio::test]
async fn an_expiry_that_cannot_be_finished_is_incomplete() {
    let seed = "
users: { dan: { disabled: true } }
offers: { admin/db.pg: { users: { dan: consume, john.doe@ex.com: consume } } }";
    let rig = start(Version::V2_9, seed, END).await;
    for (user, why) in [
        (
            "dan",
            "an expiry cannot be finished, since dan is left as it is",
        ),
        (
            "jon.doe@ex.com",
            "an expired entry names jon.doe@ex.com, who is unknown here",
        ),
    ] {
        let policy = format!(
            "offers: {{ admin/db.pg: {{ exclusive: false, consume: {{ user: {user}, expires: 2030-03-01 }} }} }}"
        );
        assert_has(&incomplete(&rig.plan(&policy).await).concat(), why);
    }
}

#[tokio::test]
async fn a_models_last_admin_expires_unless_the_server_forbids_it() {
    let seed = "users: { bob: {}, cat: {} }\nmodels: { admin/db: { users: { admin: none, bob: admin } }, admin/web: { users: { cat: read } } }";
    let policy = "
models:
  admin/db: { admin: { user: bob, expires: 2030-03-01 } }
  admin/web: { read: { user: cat, expires: 2030-03-01 } }";
    for version in JUJU {
        let rig = start(version, seed, END).await;
        let record = rig.try_apply(policy, &any_hazard()).await.unwrap();
        assert_eq!(record.is_incomplete(), version == Version::V4_0);
        assert_eq!(
            rig.sim.level("bob", &db()).is_some(),
            version == Version::V4_0
        );
        assert_eq!(rig.sim.level("cat", &Object::model("admin/web")), None);
    }
}

#[tokio::test]
async fn a_membership_expires_too() {
    let seed = "groups: { oncall: [ann@ex.com, bob@ex.com, eve@ex.com] }";
    let policy = "jaas_groups: { oncall: [ann@ex.com, { user: group:sre, expires: 2030-03-01 }] }
---
groups: { sre: [ann@ex.com, bob@ex.com] }";
    let mut rig = start(Version::Jaas, seed, END).await;
    rig.options.only = vec![Removal::Expired];
    assert_eq!(
        commands(&rig.plan(policy).await),
        ["juju jaas remove-permission user-bob@ex.com member group-oncall"]
    );
    let misspelt = "jaas_groups: { oncall: { user: b.ob@ex.com, expires: 2030-03-01 } }";
    assert_has(
        &incomplete(&rig.plan(misspelt).await).concat(),
        "while bob@ex.com is in jaas-group:oncall",
    );
}

#[tokio::test]
async fn only_expired_cannot_vouch_for_what_may_be_misspelt() {
    let seed = "groups: { oncall: [bob@ex.com] }\nmodels: { own@ex.com/prod: { users: { bob@ex.com: write } } }";
    let mut rig = start(Version::Jaas, seed, END).await;
    rig.options.only = vec![Removal::Expired];
    let entry = "{ user: bob@ex.com, expires: 2030-03-01 }";
    for (policy, is_incomplete) in [
        (
            format!("models: {{ own@ex.com/prdo: {{ write: {entry} }} }}"),
            true,
        ),
        (
            format!("offers: {{ 'own@ex.com/prdo.*': {{ read: {entry} }} }}"),
            true,
        ),
        (format!("jaas_groups: {{ oncal: {entry} }}"), true),
        (
            format!("models: {{ someone@else.org/destroyed: {{ write: {entry} }} }}"),
            false,
        ),
    ] {
        assert_eq!(
            rig.plan(&policy).await.is_incomplete(),
            is_incomplete,
            "{policy}"
        );
    }
}

#[tokio::test]
async fn an_expiry_that_leaves_the_level_is_never_passed_over_in_silence() {
    let seed = "users: { bob: {}, cat: { access: superuser } }\nmodels: { bob/solo: {} }";
    let rig = start(Version::V3_6, seed, END).await;
    let owner = rig
        .plan("models: { 'bob/*': { admin: { user: bob, expires: 2030-03-01 } } }")
        .await;
    assert!(owner.is_empty());
    assert_has(
        &incomplete(&owner).concat(),
        "an expiry leaves bob an admin of model bob/solo",
    );
    let superuser = rig
        .plan("models: { bob/solo: { write: { user: cat, expires: 2030-03-01 } } }")
        .await;
    assert_has(
        &text(&superuser),
        "cat still has admin on model bob/solo as superuser",
    );
}

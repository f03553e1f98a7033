//! An error is never taken for "there is nothing".

use std::time::Duration;

use futures_util::{StreamExt, stream};
use regrant_testcontainers::juju::{Fault, Object, Version};

use crate::rig::{JUJU, Rig, any_hazard, assert_has, incomplete, offboarding, text};

const SEED: &str = "
users: { eve@ex.com: { access: superuser } }
clouds: { aws: { users: { eve@ex.com: add-model, ann@ex.com: admin } } }
models: { own@ex.com/db: { users: { eve@ex.com: write } } }
offers: { own@ex.com/db.pg: { users: { eve@ex.com: consume } } }
";
const ERRORS: [Fault; 3] = [
    Fault::Fail {
        code: "not found",
        message: "user \"x\" not found",
    },
    Fault::Fail {
        code: "unauthorized access",
        message: "permission denied",
    },
    Fault::Fail {
        code: "",
        message: "connection pool not found",
    },
];

fn objects() -> [Object; 4] {
    [
        Object::Controller,
        Object::cloud("aws"),
        Object::model("own@ex.com/db"),
        Object::offer("own@ex.com/db.pg"),
    ]
}

/// Fails each request of a plan in turn. The plan may fail or be incomplete, but one that does
/// neither must be the plan that an undisturbed read gives.
async fn no_error_passes_for_nothing(version: Version, policy: &str) {
    let rig = Rig::start(version, SEED).await;
    let undisturbed = rig.plan(policy).await;
    assert!(!undisturbed.is_incomplete(), "{}", text(&undisturbed));
    let expected = (
        undisturbed.totals(),
        undisturbed.targets()[0].violations().count(),
    );
    assert!(!undisturbed.is_in_sync() || undisturbed.has_violations());

    let calls = rig.sim.calls();
    let strike = async |(nth, fault): (usize, Fault)| {
        let rig = Rig::start(version, SEED).await;
        rig.sim.inject(nth, fault);
        if let Ok(plan) = rig.try_plan(policy).await
            && !plan.is_incomplete()
        {
            let found = (plan.totals(), plan.targets()[0].violations().count());
            let method = &rig.sim.calls()[nth - 1].method;
            assert_eq!(
                found,
                expected,
                "{version:?}, {fault:?} on {method}\n{policy}\n{}",
                text(&plan)
            );
        }
    };
    let strikes = (1..=calls.len()).flat_map(|nth| ERRORS.map(|fault| (nth, fault)));
    stream::iter(strikes)
        .map(strike)
        .buffer_unordered(8)
        .collect::<()>()
        .await;
}

#[tokio::test]
async fn no_failed_read_hides_a_grant() {
    let patterns = "
clouds: { '*': { admin: ann@ex.com } }
models: { '*/*': {} }
offers: { '*/*.*': {} }";
    let forbid = "
forbid:
  - { who: eve@ex.com, level: add-model, clouds: aws }
  - { who: eve@ex.com, level: write, models: '*/*' }
  - { who: eve@ex.com, level: consume, offers: own@ex.com/db.pg }";
    for &version in Version::ALL {
        for policy in [&offboarding("eve@ex.com"), patterns, forbid] {
            no_error_passes_for_nothing(version, policy).await;
        }
    }
}

#[tokio::test]
async fn a_failed_read_back_proves_nothing() {
    for version in JUJU {
        let rig = Rig::start(version, SEED).await;
        let plan = rig.plan("offers: { own@ex.com/db.pg: {} }").await;
        rig.sim
            .inject_on("ModifyOfferAccess", 1, Fault::SucceedWithoutEffect);
        // The apply's own read and the one before the revoke come first.
        for nth in 3..20 {
            rig.sim.inject_on("ListApplicationOffers", nth, ERRORS[0]);
        }
        let error = plan.apply(&any_hazard()).await.unwrap_err();
        assert_has(
            &error.to_string(),
            "the offers of model own@ex.com/db cannot be read",
        );
        assert_eq!(rig.sim.level("eve@ex.com", &objects()[3]), Some("consume"));
    }
}

#[tokio::test]
async fn a_model_is_gone_only_if_a_fresh_list_lacks_it() {
    for version in JUJU {
        let rig = Rig::start(version, SEED).await;
        rig.sim
            .inject_on("ModelInfo", 1, Fault::Delay(Duration::from_millis(300)));
        let destroy = async {
            while rig.count_calls("ModelInfo") == 0 {
                tokio::time::sleep(Duration::from_millis(2)).await;
            }
            rig.sim.destroy(&objects()[2]).unwrap();
        };
        let policy = offboarding("eve@ex.com");
        let (plan, ()) = tokio::join!(rig.plan(&policy), destroy);
        assert_eq!(incomplete(&plan), [""; 0], "{version:?}");
    }
}

#[tokio::test]
async fn a_model_with_a_broken_credential_is_read_by_the_other_call_or_named() {
    let seed = "
models:
  admin/db: { broken_credential: true, users: { eve@ex.com: write } }
  own@ex.com/web: { broken_credential: true, users: { eve@ex.com: write } }";
    for version in JUJU {
        let rig = Rig::start(version, seed).await;
        let record = rig.converge(&offboarding("eve@ex.com")).await;
        assert_eq!(
            rig.sim.level("eve@ex.com", &Object::model("admin/db")),
            None
        );
        let [why] = record.targets()[0].incomplete() else {
            panic!("{record:?}");
        };
        assert_has(why, "the users of model own@ex.com/web cannot be read");
        let refusal = rig.refusal("models: { own@ex.com/web: {} }").await;
        assert_has(&refusal, "the users of model own@ex.com/web cannot be read");
    }
}

#[tokio::test]
async fn a_stale_tuple_that_jaas_will_not_remove_does_not_hold_the_rest_up() {
    let seed = "
models: { own@ex.com/db: { users: { eve@ex.com: write, ann@ex.com: read } } }
stale_tuples:
  - { object: 'user:eve@ex.com', relation: writer, target_object: 'model:00000000-0000-4000-8000-00000000dead' }";
    let rig = Rig::start(Version::Jaas, seed).await;
    rig.sim.inject_on("RemoveRelation", 2, ERRORS[0]);
    let policy = format!(
        "models: {{ own@ex.com/db: {{}} }}\n{}",
        offboarding("eve@ex.com")
    );
    let record = rig.try_apply(&policy, &any_hazard()).await.unwrap();
    assert_has(
        &record.targets()[0].incomplete().concat(),
        "00000000dead` failed",
    );
    assert_eq!(
        rig.sim.grants(&objects()[2]),
        [("own@ex.com".to_owned(), "admin")]
    );
}

#[tokio::test]
async fn a_cloud_level_that_juju_4_only_shows_holds_no_offboarding_up() {
    let seed = "
users: { bob: {} }
clouds: { aws: { users: { everyone@external: add-model } } }
models: { admin/db: { users: { bob: write, eve@ex.com: admin } } }";
    let rig = Rig::start(Version::V4_0, seed).await;
    let policy = "exclusive: true\n---\npeople: { eve@ex.com: { offboarded: true }, bob: { offboarded: true } }";
    let record = rig.try_apply(policy, &any_hazard()).await.unwrap();
    assert_has(
        &record.targets()[0].incomplete().concat(),
        "eve@ex.com holds add-model on cloud aws",
    );
    assert_eq!(
        rig.sim.grants(&Object::model("admin/db")),
        [("admin".to_owned(), "admin")]
    );
    assert!(rig.sim.is_disabled("bob"));
}

#[tokio::test]
async fn only_a_superuser_can_vouch_for_a_none() {
    let seed = "users: { ann: {}, cat: { access: superuser } }\nmodels: { ann/web: {} }";
    for version in JUJU {
        let rig = Rig::start(version, seed).await.with("JUJU_USERNAME", "ann");
        let plan = rig.plan("models: { ann/web: { none: cat } }").await;
        assert_has(
            &incomplete(&plan).concat(),
            "ann is no superuser, and cannot see who is one",
        );
        rig.import().await;
    }
}

#[tokio::test]
async fn an_exclusive_offer_whose_users_are_cut_short_is_never_in_sync() {
    let seed = "
vary_offer_users: true
users: { bob: {}, zoe: { removed: true } }
offers: { admin/db.pg: { users: { bob: admin, zoe: read } } }";
    let rig = Rig::start(Version::V3_6, seed).await;
    for _ in 0..3 {
        assert!(
            !rig.plan("offers: { admin/db.pg: { admin: bob } }")
                .await
                .is_in_sync()
        );
        assert_eq!(
            rig.plan("offers: { admin/db.pg: {} }")
                .await
                .totals()
                .revoke,
            1
        );
    }
    rig.converge("offers: { admin/db.pg: {} }").await;
    assert_eq!(rig.sim.level("bob", &Object::offer("admin/db.pg")), None);
}

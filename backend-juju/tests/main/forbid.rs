//! Levels that nobody may have, by any path.

use std::collections::BTreeSet;

use regrant_core::Plan;
use regrant_testcontainers::juju::Version;

use crate::rig::{JUJU, Rig, assert_has, incomplete, text};

const SEED: &str = "
users: { sue@ex.com: { access: superuser } }
clouds: { aws: { users: { bob@ex.com: add-model } } }
models:
  own@ex.com/prod: { users: { ann@ex.com: admin, bob@ex.com: write, cat@ex.com: read } }
  own@ex.com/prod-eu: { users: { everyone@external: write } }
  own@ex.com/dev: { users: { cat@ex.com: admin } }
offers: { own@ex.com/prod.pg: { users: { everyone@external: none } } }
";

/// Each as "bob write own@ex.com/prod".
fn violations(plan: &Plan) -> Vec<String> {
    let mut found = BTreeSet::new();
    for violation in plan.targets()[0].violations() {
        let access = violation.access;
        let user = access.principal.split('@').next().unwrap();
        found.insert(format!("{user} {} {}", access.privilege, access.object));
    }
    Vec::from_iter(found)
}

#[tokio::test]
async fn a_level_means_that_or_higher_by_any_path() {
    for &version in Version::ALL {
        let rig = Rig::start(version, SEED).await;
        for (rule, expected) in [
            (
                "who: [ann@ex.com, bob@ex.com, cat@ex.com], level: write, models: '*/prod'",
                &[
                    "ann admin own@ex.com/prod",
                    "ann write own@ex.com/prod",
                    "bob write own@ex.com/prod",
                ][..],
            ),
            (
                "who: new@ex.com, level: write, models: 'own@ex.com/prod*'",
                &["new write own@ex.com/prod-eu"],
            ),
            (
                "who: [ann@ex.com, bob@ex.com], level: admin, offers: '*/*.*'",
                &["ann admin own@ex.com/prod.pg"],
            ),
            (
                "who: sue@ex.com, level: admin, clouds: aws",
                &["sue admin aws"],
            ),
            (
                "who: '*', level: admin, models: '*/*', unless_via: ann@ex.com",
                &["cat admin own@ex.com/dev"],
            ),
            ("who: '*', level: superuser", &["sue superuser controller"]),
            (
                "who: cat@ex.com, level: write, models: own@ex.com/prod",
                &[],
            ),
        ] {
            // Juju 2 and 3 show an external superuser only to a read that asks for them.
            let policy =
                format!("forbid: {{ {rule} }}\ncontroller_access: {{ superuser: sue@ex.com }}");
            let plan = rig.plan(&policy).await;
            assert_eq!(violations(&plan), expected, "{version:?}: {rule}");
            assert!(plan.is_empty() && !plan.is_incomplete(), "{}", text(&plan));
        }
    }
}

#[tokio::test]
async fn a_plan_that_would_break_a_rule_is_refused_and_one_that_mends_it_is_not() {
    let forbid = "forbid: { who: group:contractors, level: write, models: own@ex.com/prod }
---
groups: { contractors: [bob@ex.com, cat@ex.com] }";
    for &version in Version::ALL {
        let rig = Rig::start(version, SEED).await;
        for breaking in [
            "models: { '*/prod': { write: cat@ex.com } }",
            "controller_access: { superuser: cat@ex.com }",
        ] {
            assert_has(
                &rig.refusal(&format!("{breaking}\n{forbid}")).await,
                "would break the `forbid` rule",
            );
        }
        let mending = format!("models: {{ '*/prod': {{ read: group:contractors }} }}\n{forbid}");
        assert!(!rig.converge(&mending).await.has_violations());
    }
}

#[tokio::test]
async fn jaas_groups_are_followed_and_may_be_the_way_that_is_meant() {
    let seed = "
groups: { dbas: ['group:interns', ann@ex.com], interns: [ian@ex.com] }
models: { own@ex.com/prod: { users: { 'group:dbas': write, ann@ex.com: write } } }";
    let rig = Rig::start(Version::Jaas, seed).await;
    let rule = |keys| format!("forbid: {{ level: write, models: own@ex.com/prod, {keys} }}");
    assert_eq!(
        violations(&rig.plan(&rule("who: ian@ex.com")).await),
        ["ian write own@ex.com/prod"]
    );
    let plan = rig
        .plan(&rule("who: '*', unless_via: jaas-group:dbas"))
        .await;
    assert_eq!(violations(&plan), ["ann write own@ex.com/prod"]);

    let joining = format!(
        "jaas_groups: {{ interns: new@ex.com }}\n{}",
        rule("who: new@ex.com")
    );
    assert_has(
        &rig.refusal(&joining).await,
        "would break the `forbid` rule",
    );
}

#[tokio::test]
async fn a_misspelt_name_is_an_error() {
    let rig = Rig::start(
        Version::V3_6,
        "users: { bobby: {} }\nmodels: { admin/db: { users: { john.doe@ex.com: write } } }",
    )
    .await;
    for (keys, message) in [
        ("who: boby, models: admin/db", "there is no user boby"),
        (
            "who: jon.doe@ex.com, models: admin/db",
            "while john.doe@ex.com has access",
        ),
        ("who: bobby, models: admin/bd", "there is no model admin/bd"),
        ("who: bobby, models: 'amdin/*'", "there is no user amdin"),
        (
            "who: '*', unless_via: boby, models: admin/db",
            "there is no user boby",
        ),
    ] {
        assert_has(
            &rig.refusal(&format!("forbid: {{ level: admin, {keys} }}"))
                .await,
            message,
        );
        let optional = rig
            .plan(&format!(
                "forbid: {{ level: admin, optional: true, {keys} }}"
            ))
            .await;
        assert_has(&optional.targets()[0].warnings().concat(), message);
    }
}

#[tokio::test]
async fn a_blind_spot_that_could_hide_a_violation_is_incomplete() {
    let seed = "
vary_offer_users: true
users: { ann: {}, bob: {}, dan: { disabled: true }, zoe: { removed: true } }
models: { ann/web: {} }
offers: { admin/db.pg: { users: { ann: admin, bob: read, zoe: read } } }";
    let on_web = "forbid: { who: dan, level: read, models: ann/web }";
    for version in JUJU {
        let rig = Rig::start(version, seed).await;
        assert!(rig.plan(on_web).await.is_in_sync());
        let enabling = rig.plan(&format!("users: {{ dan: }}\n{on_web}")).await;
        assert_has(
            &incomplete(&enabling).concat(),
            "return when dan is enabled",
        );

        let plan = rig
            .plan("forbid: { who: eve@ex.com, level: read, offers: admin/db.pg }")
            .await;
        match version {
            Version::V3_6 => assert_has(&incomplete(&plan).concat(), "cuts short the users"),
            Version::V4_0 => assert_has(
                &incomplete(&plan).concat(),
                "does not show what everyone@external has",
            ),
            _ => assert!(plan.has_violations() && !plan.is_incomplete()),
        }
        let plan = rig.with("JUJU_USERNAME", "ann").plan(on_web).await;
        assert_has(
            &incomplete(&plan).concat(),
            "ann is no superuser, and cannot see who is one",
        );
    }
}

#[tokio::test]
async fn a_jaas_group_stands_for_its_members_at_any_depth() {
    let seed = "
groups: { contractors: ['group:agency'], agency: [bob@ex.com] }
models: { own@ex.com/prod: { users: { bob@ex.com: write, cat@ex.com: write } } }";
    let rig = Rig::start(Version::Jaas, seed).await;
    let forbid = "forbid: { who: jaas-group:contractors, level: write, models: own@ex.com/prod }";
    assert_eq!(
        violations(&rig.plan(forbid).await),
        ["bob write own@ex.com/prod"]
    );
    let plan = rig
        .plan(&format!("jaas_groups: {{ agency: cat@ex.com }}\n{forbid}"))
        .await;
    assert_eq!(violations(&plan), ["cat write own@ex.com/prod"]);
}

#[tokio::test]
async fn what_juju_4_hides_of_everyone_counts_where_it_is_likely_or_asked_about() {
    let seed = "
users: { eve@ex.com: {} }
clouds: { open: { users: { everyone@external: add-model } }, closed: {} }
offers: { admin/db.pg: {} }";
    let rig = Rig::start(Version::V4_0, seed).await;
    for (rule, is_incomplete) in [
        ("who: new@ex.com, level: add-model, clouds: open", true),
        ("who: new@ex.com, level: add-model, clouds: closed", false),
        (
            "who: everyone@external, level: consume, offers: admin/db.pg",
            true,
        ),
        (
            "who: new@ex.com, level: consume, offers: admin/db.pg",
            false,
        ),
    ] {
        let plan = rig.plan(&format!("forbid: {{ {rule} }}")).await;
        assert_eq!(plan.is_incomplete(), is_incomplete, "{rule}");
    }
}

//! JAAS: tuples, groups, roles and service accounts.

use regrant_core::Consent;
use regrant_testcontainers::juju::{Object, Version};

use crate::rig::{Rig, assert_has, commands, hazards, incomplete, text};

const SEED: &str = "
max_page_size: 2
service_accounts: { ci: {} }
groups:
  analysts: [bob@ex.com, 'group:interns']
  interns: [ian@ex.com]
  bots: [ci@serviceaccount]
roles: { operators: [cat@ex.com], idle: [bob@ex.com] }
offers:
  own@ex.com/db.pg:
    users: { 'group:analysts': consume, 'group:bots': admin, cat@ex.com: admin, dan@ex.com: consume }
    relations: [bob@ex.com, ian@ex.com, dan@ex.com]
tuples:
  - { object: user-cat@ex.com, relation: reader, target_object: applicationoffer-own@ex.com/db.pg }
  - { object: user-bob@ex.com, relation: audit_log_viewer, target_object: controller-jimm }
";

fn offer() -> Object {
    Object::offer("own@ex.com/db.pg")
}

fn listing(body: &str) -> String {
    format!("offers: {{ own@ex.com/db.pg: {{ {body} }} }}")
}

#[tokio::test]
async fn groups_roles_and_service_accounts_are_principals() {
    let rig = Rig::start(Version::Jaas, SEED).await;
    let policy = listing(
        "consume: [jaas-group:analysts, jaas-role:operators, cat@ex.com, dan@ex.com], read: ci@serviceaccount",
    );
    rig.converge(&policy).await;
    insta::assert_snapshot!(rig.transcript());
    assert_eq!(
        rig.sim.history("cat@ex.com", &offer()),
        [Some("admin"), Some("consume")]
    );
    assert_eq!(rig.sim.levels("cat@ex.com", &offer()), ["consume"]);
    assert_eq!(rig.sim.suspended_relations(), []);
}

#[tokio::test]
async fn moving_access_from_a_group_to_its_members_suspends_only_those_left_out() {
    let rig = Rig::start(Version::Jaas, SEED).await;
    let plan = rig
        .plan(&listing("consume: [bob@ex.com, dan@ex.com]"))
        .await;
    assert_has(
        &plan.targets()[0].hazards()[0].message,
        "1 live relation to offer own@ex.com/db.pg stops",
    );
    assert_has(
        &plan.targets()[0].hazards()[0].message,
        "ian@ex.com's relation 2",
    );
    rig.try_apply(
        &listing("consume: [bob@ex.com, jaas-group:interns, dan@ex.com]"),
        &Consent::default(),
    )
    .await
    .unwrap();
    assert_eq!(rig.sim.suspended_relations(), []);
}

#[tokio::test]
async fn a_removal_that_a_group_outweighs_is_incomplete() {
    let rig = Rig::start(Version::Jaas, SEED).await;
    let plan = rig
        .plan(&listing("exclusive: false, none: ian@ex.com"))
        .await;
    assert_eq!(
        incomplete(&plan),
        [
            "despite `none`, ian@ex.com still has consume on offer own@ex.com/db.pg through jaas-group:analysts"
        ]
    );
}

#[tokio::test]
async fn what_jaas_lacks_is_named() {
    let rig = Rig::start(Version::Jaas, SEED).await;
    let refusal = rig
        .refusal(&listing(
            "read: [jaas-group:analyst, jaas-role:nobody, bob]",
        ))
        .await;
    for part in [
        "there is no jaas-group:analyst",
        "did you mean `jaas-group:analysts`",
        "there is no jaas-role:nobody",
        "no local users such as bob",
    ] {
        assert_has(&refusal, part);
    }
    assert_has(
        &rig.refusal("offers: { own@ex.com/db.p: {} }").await,
        "did you mean `own@ex.com/db.pg`",
    );
}

#[tokio::test]
async fn the_login_keeps_the_group_that_makes_it_an_administrator() {
    let seed = "
service_accounts: { ci: {} }
groups: { bots: [ci@serviceaccount], admins: ['group:bots'] }
tuples: [{ object: 'group-admins#member', relation: administrator, target_object: controller-jimm }]";
    let rig = Rig::start(Version::Jaas, seed)
        .await
        .with("JUJU_CLIENT_ID", "ci");
    for policy in [
        "controller_access: { superuser: [] }",
        "jaas_groups: { admins: [] }",
    ] {
        assert_has(
            &rig.refusal(policy).await,
            "would lock itself out of the controller",
        );
    }
    assert!(rig.plan("jaas_groups: { bots: [] }").await.is_empty());
}

#[tokio::test]
async fn a_models_admin_who_is_demoted_may_lose_a_relation_to_its_offer() {
    let seed = "
models: { own@ex.com/db: { users: { bob@ex.com: admin } } }
offers: { own@ex.com/db.pg: { relations: [bob@ex.com] } }";
    let rig = Rig::start(Version::Jaas, seed).await;
    let plan = rig
        .plan("models: { own@ex.com/db: { read: bob@ex.com } }")
        .await;
    assert_eq!(hazards(&plan), ["suspend-relations"]);
}

const HOSTED: &str = "
controllers: { prod-1: { users: { bob@ex.com: admin, cat@ex.com: add-model } }, prod-2: {} }
models: { own@ex.com/db: { controller: prod-1 }, own@ex.com/web: { controller: prod-2 } }
offers: { own@ex.com/db.pg: { users: { everyone@external: none } } }";

#[tokio::test]
async fn a_backing_controller_has_levels_and_its_admin_reaches_what_it_hosts() {
    let rig = Rig::start(Version::Jaas, HOSTED).await;
    assert_has(
        &rig.import().await,
        "prod-1: { admin: [bob@ex.com], add-model: [cat@ex.com]",
    );

    let none_on = |model| format!("models: {{ own@ex.com/{model}: {{ none: bob@ex.com }} }}");
    assert!(rig.plan(&none_on("web")).await.is_in_sync());
    assert_eq!(
        incomplete(&rig.plan(&none_on("db")).await),
        [
            "despite `none`, bob@ex.com still has admin on model own@ex.com/db as admin of backing controller prod-1"
        ]
    );
    let forbid = "forbid: { who: bob@ex.com, level: consume, offers: own@ex.com/db.pg }";
    assert!(rig.plan(forbid).await.has_violations());

    let policy = "backing_controllers: { 'prod-*': { admin: cat@ex.com } }";
    let plan = rig.plan(&format!("{policy}\n{forbid}")).await;
    assert_eq!(hazards(&plan), ["superuser", "superuser"]);
    assert!(!plan.has_violations());
    assert_has(
        &text(&plan),
        "bob@ex.com  loses read, consume, admin on offer own@ex.com/db.pg",
    );
    rig.converge(policy).await;
    let prod_1 = Object::backing_controller("prod-1");
    assert_eq!(
        rig.sim.grants(&prod_1),
        [("cat@ex.com".to_owned(), "admin")]
    );
    assert_eq!(
        rig.sim.history("cat@ex.com", &prod_1),
        [Some("add-model"), Some("admin")]
    );

    let juju = Rig::start(Version::V3_6, "").await;
    for policy in [
        policy,
        "backing_controllers: { prod-1: {} }",
        "jaas_groups: { ops: [] }",
    ] {
        assert_has(&juju.refusal(policy).await, "needs JAAS");
    }
}

#[tokio::test]
async fn offboarding_ends_memberships_and_every_tuple() {
    let rig = Rig::start(Version::Jaas, SEED).await;
    let policy = "exclusive: true\n---\npeople: { bob: { offboarded: true, accounts: { ops: bob@ex.com } } }";
    let plan = rig.plan(policy).await;
    let expected = [
        "juju jaas remove-permission user-bob@ex.com member group-analysts",
        "juju jaas remove-permission user-bob@ex.com assignee role-idle",
        "juju jaas remove-permission user-bob@ex.com audit_log_viewer controller-jimm",
    ];
    assert_eq!(commands(&plan), expected);
    assert_has(
        &plan.targets()[0].hazards()[0].message,
        "bob@ex.com's relation 1",
    );
    rig.converge(policy).await;
    assert_eq!(
        (rig.sim.changed().len(), rig.sim.suspended_relations().len()),
        (3, 1)
    );
}

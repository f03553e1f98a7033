//! JAAS: tuples, groups, roles and service accounts.

use regrant_core::Consent;
use regrant_testcontainers::juju::{Object, Version};

use crate::rig::{Rig, assert_has, commands, incomplete, text};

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
    let plan = rig
        .with("JUJU_CLIENT_ID", "ci")
        .plan(&listing("exclusive: false, none: ian@ex.com"))
        .await;
    assert_has(
        &incomplete(&plan).concat(),
        "may not list the members of jaas-group:analysts",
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
async fn an_offers_admin_manages_it_and_keeps_the_group_that_makes_it_one() {
    let rig = Rig::start(Version::Jaas, SEED)
        .await
        .with("JUJU_CLIENT_ID", "ci");
    assert_has(
        &rig.refusal(&listing("consume: jaas-group:analysts")).await,
        "would lock itself out of offer own@ex.com/db.pg",
    );
    let policy = listing("admin: jaas-group:bots, consume: dan@ex.com");
    let shown = text(&rig.plan(&policy).await);
    assert_has(&shown, "ci@serviceaccount may not list the members of");
    assert_has(&shown, "2 live relations");
    rig.converge(&policy).await;
    assert_eq!(rig.sim.suspended_relations().len(), 2);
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

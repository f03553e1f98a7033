//! JAAS's groups and roles, with their members.

use regrant_core::Consent;
use regrant_testcontainers::juju::{Object, Version};

use crate::rig::{Rig, assert_has, hazards, script, text};

const SEED: &str = "
groups: { oncall: [ann@ex.com, eve@ex.com], staff: ['group:oncall', eve@ex.com], idle: [] }
roles: { operators: [eve@ex.com] }
offers: { own@ex.com/db.pg: { users: { 'group:oncall': consume }, relations: [ann@ex.com, eve@ex.com] } }
";

fn members(rig: &Rig, object: Object) -> String {
    rig.sim.members(&object).unwrap().join(" ")
}

#[tokio::test]
async fn a_list_is_the_whole_list_and_says_nothing_of_other_groups() {
    let rig = Rig::start(Version::Jaas, SEED).await;
    let policy = "
jaas_groups: { oncall: [group:sre], dbas: [john_doe@example.com] }
jaas_roles: { operators: [jaas-group:dbas], auditors: [] }
models: { own@ex.com/db: { read: jaas-role:auditors, write: jaas-group:dbas } }
---
groups: { sre: [ann@ex.com, bob@ex.com] }";
    let plan = rig.plan(policy).await;
    insta::assert_snapshot!(format!("{}\n{}", text(&plan), script(&plan)));
    assert_eq!(hazards(&plan), ["suspend-relations"]);

    rig.converge(policy).await;
    assert_eq!(
        members(&rig, Object::group("oncall")),
        "ann@ex.com bob@ex.com"
    );
    assert_eq!(
        members(&rig, Object::group("dbas")),
        "john-doe833295@example.com"
    );
    assert_eq!(
        members(&rig, Object::group("staff")),
        "eve@ex.com group:oncall"
    );
    assert_eq!(members(&rig, Object::role("operators")), "group:dbas");
    assert_eq!(members(&rig, Object::role("auditors")), "");
    assert_eq!(rig.sim.suspended_relations().len(), 1);
}

#[tokio::test]
async fn moving_between_groups_leaves_no_gap() {
    let rig = Rig::start(Version::Jaas, SEED).await;
    let policy = "
jaas_groups: { oncall: [], pager: [ann@ex.com, eve@ex.com] }
offers: { own@ex.com/db.pg: { consume: jaas-group:pager } }";
    rig.try_apply(policy, &Consent::default()).await.unwrap();
    assert_eq!(rig.sim.suspended_relations(), []);
    assert!(rig.plan(policy).await.is_in_sync());
}

#[tokio::test]
async fn those_under_ignore_stay_unless_they_leave_the_company() {
    let rig = Rig::start(Version::Jaas, SEED).await;
    let policy = "ignore: [ann@ex.com, eve@ex.com]\njaas_groups: { oncall: [] }";
    assert!(rig.plan(policy).await.is_in_sync());
    rig.converge(&format!(
        "{policy}\n---\npeople: {{ eve@ex.com: {{ offboarded: true }} }}"
    ))
    .await;
    assert_eq!(members(&rig, Object::group("oncall")), "ann@ex.com");
}

#[tokio::test]
async fn joining_the_administrators_or_emptying_a_large_group_needs_consent() {
    let many = Vec::from_iter((0..30).map(|number| format!("u{number}@ex.com")));
    let seed = format!(
        "groups: {{ admins: [], staff: {many:?} }}
tuples: [{{ object: 'group-admins#member', relation: administrator, target_object: controller-jimm }}]"
    );
    let rig = Rig::start(Version::Jaas, &seed).await;
    assert_eq!(
        hazards(&rig.plan("jaas_groups: { admins: bob@ex.com }").await),
        ["superuser"]
    );
    assert_eq!(
        hazards(&rig.plan("jaas_groups: { staff: [] }").await),
        ["mass-revoke"]
    );
}

#[tokio::test]
async fn members_must_exist_and_form_no_circle() {
    let rig = Rig::start(Version::Jaas, SEED).await;
    for (list, message) in [
        ("bob", "JAAS has no local users such as bob"),
        ("jaas-group:staf", "did you mean `jaas-group:staff`"),
        ("jaas-group:oncall", "cannot be a member of itself"),
        ("jaas-group:staff", "jaas-group:staff"),
    ] {
        assert_has(
            &rig.refusal(&format!("jaas_groups: {{ oncall: [{list}] }}"))
                .await,
            message,
        );
    }
}

#[tokio::test]
async fn an_import_has_every_group_and_role_however_many_there_are() {
    let rig = Rig::start(Version::Jaas, SEED).await;
    insta::assert_snapshot!(rig.import().await);

    let groups = Vec::from_iter((0..450).map(|number| format!("team{number}: []")));
    let rig = Rig::start(
        Version::Jaas,
        &format!("groups: {{ {} }}", groups.join(", ")),
    )
    .await;
    assert_eq!(rig.import().await.matches("team").count(), 450);
}

#[tokio::test]
async fn access_that_someone_has_only_during_the_apply_needs_consent() {
    let seed = "
groups: { ops: [cat@ex.com] }
models: { own@ex.com/db: { users: { 'group:ops': write } } }";
    let rig = Rig::start(Version::Jaas, seed).await;
    for (members, level, passing) in [
        (
            "[cat@ex.com, ian@ex.com]",
            "read",
            "ian@ex.com has write on model own@ex.com/db",
        ),
        ("[]", "admin", "cat@ex.com has admin on model own@ex.com/db"),
    ] {
        let models = format!("models: {{ own@ex.com/db: {{ {level}: jaas-group:ops }} }}");
        assert_eq!(hazards(&rig.plan(&models).await), [""; 0]);
        let plan = rig
            .plan(&format!("jaas_groups: {{ ops: {members} }}\n{models}"))
            .await;
        assert_eq!(hazards(&plan), ["widens"]);
        assert_has(&text(&plan), passing);
    }
}

//! What the operator's service account and the roles for people may do.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{Caller, as_admin, assert_refused};
use crate::in_cluster::release::Release;

/// Everything that `user` may do in `namespace` and a stranger may not. Each is written as
/// `[GROUP:]RESOURCE[=NAME] VERB`, where regrant's own group is left out.
pub fn rights(release: &Release, user: &str, namespace: &str) -> BTreeSet<String> {
    let stranger = all_rights(release, "system:serviceaccount:default:stranger", namespace);
    &all_rights(release, user, namespace) - &stranger
}

fn all_rights(release: &Release, user: &str, namespace: &str) -> BTreeSet<String> {
    let review = json!({
        "apiVersion": "authorization.k8s.io/v1",
        "kind": "SelfSubjectRulesReview",
        "spec": { "namespace": namespace },
    });
    let line = "create --filename - --output json --validate=false";
    let answer = Caller::new(release, user).kubectl_with_input(line, &review.to_string());
    let answer: Value = serde_json::from_str(&answer.unwrap()).unwrap();
    let mut rights = BTreeSet::new();
    for rule in answer["status"]["resourceRules"].as_array().unwrap() {
        let mut names = String::new();
        for name in words(&rule["resourceNames"]) {
            names += &format!("={name}");
        }
        let mut group = words(&rule["apiGroups"]).join(",") + ":";
        if group == "regrant.dev:" {
            group.clear();
        }
        for resource in words(&rule["resources"]) {
            for verb in words(&rule["verbs"]) {
                rights.insert(format!("{group}{resource}{names} {verb}"));
            }
        }
    }
    rights
}

fn words(list: &Value) -> Vec<String> {
    serde_json::from_value(list.clone()).unwrap_or_default()
}

/// Each line is a resource and its verbs.
pub fn expected(lines: &[&str]) -> BTreeSet<String> {
    let mut rights = BTreeSet::new();
    for line in lines {
        let (resource, verbs) = line.split_once(' ').unwrap();
        for verb in verbs.split(' ') {
            rights.insert(format!("{resource} {verb}"));
        }
    }
    rights
}

/// The operator's rights wherever it watches.
pub const WATCHING: &[&str] = &[
    "accesspolicies get list watch patch",
    "accessrequests get list watch patch",
    "accesspolicies/status patch",
    "accessrequests/status patch",
    ":secrets list watch",
    "events.k8s.io:events create patch",
];

#[test]
fn each_role_has_these_rights_and_no_other() {
    let release = Release::install("rights", &[]);
    let lease = [
        "coordination.k8s.io:leases create",
        "coordination.k8s.io:leases=rights-operator get update",
    ];
    let operator = release.operator();
    assert_eq!(
        rights(&release, &operator, "rights"),
        expected(&[WATCHING, &lease].concat())
    );
    assert_eq!(rights(&release, &operator, "default"), expected(&[]));

    let assert_role = |role: &str, lines: &[&str]| {
        release.bind(role, role);
        assert_eq!(rights(&release, role, "rights"), expected(lines), "{role}");
    };
    let read_requests = "accessrequests get list watch";
    assert_role("viewer", &["accesspolicies get list watch", read_requests]);
    assert_role(
        "requester",
        &[read_requests, "accessrequests create delete"],
    );
    let edit = "accesspolicies get list watch create update patch delete";
    assert_role("editor", &[edit, read_requests]);
    let approve = "accesspolicies get list watch patch approve";
    assert_role(
        "approver",
        &[approve, read_requests, "accessrequests delete"],
    );
}

#[test]
fn the_operator_can_be_kept_to_some_secrets() {
    let release = Release::install("narrow", &["rbac.secretNames={shop-admin}"]);
    as_admin(&release, "create secret generic shop-admin");
    as_admin(&release, "create secret generic other");
    let kubeconfig = format!("--kubeconfig={}", release.kubeconfig().display());
    let list = |selector: &str| {
        let arguments = ["get", "secrets", "-oname", "--field-selector", selector];
        release
            .cluster
            .kubectl(&[&arguments[..], &[&kubeconfig]].concat())
    };
    let named = list("metadata.name=shop-admin").unwrap();
    assert_eq!(named, "secret/shop-admin\n");
    assert_refused(list("metadata.name=other"), "forbidden");
    assert_refused(list(""), "forbidden");
}

//! Installing, with the default values and with others.

use regrant_testcontainers::kubernetes::Cluster;
use serde_json::json;

use super::rbac::{WATCHING, expected, rights};
use super::{Caller, FINALIZER, as_admin, assert_refused};
use crate::in_cluster::cluster;
use crate::in_cluster::release::{CHART, Release, policy, request};

/// It has a cluster of its own, since these releases' admission policies hold in every namespace.
#[test]
fn two_shares_stand_side_by_side_on_an_empty_cluster() {
    let cluster = Cluster::start().unwrap();
    let eu = Release::install_on(&cluster, "eu", &["selector=share=eu"]);
    eu.wait_for_admission();
    let us = Release::install_on(&cluster, "us", &["selector=share=us"]);
    assert_eq!(rights(&eu, &eu.operator(), "us"), expected(WATCHING));
    assert!(us.arguments().contains(&"--selector=share=us".to_owned()));

    // A resource that is in neither share is judged all the same.
    let bob = Caller::with_role(&us, "bob", "requester");
    assert_refused(bob.create(&request("other", "ann")), "must be the caller");
    bob.create(&request("own", "bob")).unwrap();
    let operator = Caller::operator(&us);
    let own = "accessrequest/own";
    operator.set_finalizers(own, &[FINALIZER]).unwrap();
    operator.set_finalizers(own, &[]).unwrap();

    cluster.helm(&["uninstall", "eu", "-n", "eu"]).unwrap();
    let left = as_admin(&us, "get validatingadmissionpolicies,accessrequests -oname");
    let names: Vec<_> = left
        .lines()
        .filter_map(|line| line.rsplit('/').next())
        .collect();
    assert_eq!(names, ["us-approvals", "us-requests", "own"]);
}

#[test]
fn the_pod_gets_the_values_and_meets_the_restricted_standard() {
    let values = [
        "jobs=4",
        "leaseDuration=30s",
        "selector=share in (eu\\,us)",
        "image.pullSecrets={registry}",
        "podLabels.team=data",
        "podAnnotations.owner=data",
        "nodeSelector.pool=system",
        "tolerations[0].operator=Exists",
    ];
    let release = Release::install("pod", &values);
    assert_eq!(
        release.arguments(),
        [
            "run",
            "--listen=0.0.0.0:9090",
            "--lease-name=pod-operator",
            "--lease-namespace=pod",
            "--lease-duration=30s",
            "--namespace=pod",
            "--selector=share in (eu,us)",
            "--jobs=4",
        ]
    );

    let deployment = as_admin(&release, "get deployment pod-operator --output json");
    let deployment: serde_json::Value = serde_json::from_str(&deployment).unwrap();
    assert_eq!(deployment["spec"]["replicas"], 2);
    let mut pod = deployment["spec"]["template"].clone();
    let container = &pod["spec"]["containers"][0];
    let image = format!("registry.example.com/regrant:{}", env!("CARGO_PKG_VERSION"));
    assert_eq!(container["image"], image);
    assert_eq!(container["securityContext"]["readOnlyRootFilesystem"], true);

    let standard = "pod-security.kubernetes.io/enforce=restricted";
    as_admin(&release, &format!("label namespace pod {standard}"));
    pod["apiVersion"] = json!("v1");
    pod["kind"] = json!("Pod");
    pod["metadata"]["name"] = json!("operator");
    pod["metadata"]["namespace"] = json!("pod");
    cluster().apply(&pod.to_string()).unwrap();
    let selector = "app.kubernetes.io/instance=pod,team=data";
    let found = as_admin(&release, &format!("get pods -oname --selector {selector}"));
    assert_eq!(found, "pod/operator\n");
}

#[test]
fn the_admission_policies_and_the_roles_for_people_can_be_left_out() {
    let values = [
        "watchNamespace=bare",
        "admission.requests.enabled=false",
        "admission.approvals.enabled=false",
        "rbac.rolesForPeople=false",
    ];
    let release = Release::install_on(cluster(), "bare", &values);
    let kinds = "clusterroles,clusterrolebindings,validatingadmissionpolicies";
    let line = format!("get {kinds} -oname --selector app.kubernetes.io/instance=bare");
    assert_eq!(as_admin(&release, &line), "");

    // Nor do the policies of releases that watch other namespaces reach here.
    Release::install("elsewhere", &[]);
    let ed = Caller::new(&release, "ed");
    as_admin(
        &release,
        "create role all --verb create --resource accesspolicies,accessrequests",
    );
    as_admin(&release, "create rolebinding all --role all --user ed");
    ed.create(&policy("shop", "apply")).unwrap();
    ed.create(&request("other", "ann")).unwrap();
}

#[test]
fn a_missing_image_and_a_misspelt_value_are_refused() {
    let render = |value: &str| cluster().helm(&["template", CHART, "--set", value]);
    assert_refused(render("replicas=1"), "set image.repository");
    assert_refused(render("watchNamespaces=shop"), "watchNamespaces");
    assert_refused(render("rbac.secretName=shop-admin"), "secretName");
}

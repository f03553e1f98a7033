//! The throw-away cluster itself.

use std::path::Path;

use regrant_testcontainers::proxy::Proxy;

use super::cluster;

fn user_of(kubeconfig: &Path) -> String {
    let kubeconfig = format!("--kubeconfig={}", kubeconfig.display());
    let output = "--output=jsonpath={.status.userInfo.username}";
    cluster()
        .kubectl(&["auth", "whoami", output, &kubeconfig])
        .unwrap()
}

#[test]
fn the_admin_can_go_through_a_proxy() {
    let proxy = Proxy::start(cluster().port()).unwrap();
    let kubeconfig = cluster().kubeconfig_via(proxy.port()).unwrap();
    assert_eq!(user_of(&kubeconfig), "admin");
    assert!(proxy.requests() > 0);
}

#[test]
fn a_service_account_is_itself_in_its_own_namespace_and_has_no_rights() {
    let resources = "{ apiVersion: v1, kind: Namespace, metadata: { name: harness } }\n---\n\
        { apiVersion: v1, kind: ServiceAccount, metadata: { name: robot, namespace: harness } }";
    cluster().apply(resources).unwrap();
    let kubeconfig = cluster()
        .kubeconfig_of_service_account("harness", "robot")
        .unwrap();
    assert_eq!(user_of(&kubeconfig), "system:serviceaccount:harness:robot");

    let kubeconfig = kubeconfig.to_str().unwrap();
    let refused = cluster().kubectl(&["get", "secrets", "--kubeconfig", kubeconfig]);
    let message = refused.unwrap_err().to_string();
    assert!(message.contains("forbidden"), "{message}");
    assert!(message.contains(r#"namespace "harness""#), "{message}");
}

//! The chart, as Helm installs it.

use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use regrant_testcontainers::kubernetes::Cluster;
use serde_json::{Value, json};

use super::cluster;

pub const CHART: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../deploy/chart");

/// A release in a new namespace of the same name. Its Deployment has no pods, as there is no node.
pub struct Release<'a> {
    pub cluster: &'a Cluster,
    pub name: String,
}

impl<'a> Release<'a> {
    /// Installs on the shared cluster. The release watches its own namespace alone, so that its
    /// admission policies, which are in force when this returns, hold up no other test.
    pub fn install(name: &str, values: &[&str]) -> Self {
        let watch = format!("watchNamespace={name}");
        let release = Self::install_on(cluster(), name, &[values, &[&watch]].concat());
        release.wait_for_admission();
        release
    }

    /// Each value is written as for `--set`. The admission policies take effect a moment later.
    pub fn install_on(cluster: &'a Cluster, name: &str, values: &[&str]) -> Self {
        let mut arguments = vec!["install", name, CHART, "--namespace", name];
        arguments.push("--create-namespace");
        arguments.push("--set=image.repository=registry.example.com/regrant");
        for value in values {
            arguments.extend(["--set", value]);
        }
        cluster.helm(&arguments).unwrap();
        Self {
            cluster,
            name: name.to_owned(),
        }
    }

    /// The operator's user name, for `--as`.
    pub fn operator(&self) -> String {
        format!("system:serviceaccount:{0}:{0}-operator", self.name)
    }

    /// What the operator's pod would log in with.
    pub fn kubeconfig(&self) -> PathBuf {
        let account = format!("{}-operator", self.name);
        self.cluster
            .kubeconfig_of_service_account(&self.name, &account)
            .unwrap()
    }

    /// The arguments that the operator's pod would get. They name the only Lease that it may take.
    pub fn arguments(&self) -> Vec<String> {
        let output = "--output=jsonpath={.items[0].spec.template.spec.containers[0].args}";
        let arguments = ["get", "deployments", "--namespace", &self.name, output];
        serde_json::from_str(&self.cluster.kubectl(&arguments).unwrap()).unwrap()
    }

    /// Makes `user` a viewer, requester, editor or approver in the release's namespace.
    pub fn bind(&self, role: &str, user: &str) {
        let binding = json!({
            "apiVersion": "rbac.authorization.k8s.io/v1",
            "kind": "RoleBinding",
            "metadata": { "name": format!("{role}-{user}"), "namespace": self.name },
            "roleRef": { "kind": "ClusterRole", "name": format!("{}-{role}", self.name) },
            "subjects": [{ "kind": "User", "name": user }],
        });
        self.cluster.apply(&binding.to_string()).unwrap();
    }

    pub fn wait_for_admission(&self) {
        self.bind("editor", "probe");
        self.bind("requester", "probe");
        self.wait_until_refused(&request("probe", "nobody"), "requests");
        self.wait_until_refused(&policy("probe", "apply"), "approvals");
    }

    fn wait_until_refused(&self, resource: &Value, admission_policy: &str) {
        let refusal = format!(
            "ValidatingAdmissionPolicy '{}-{admission_policy}'",
            self.name
        );
        let namespace = format!("--namespace={}", self.name);
        let arguments = [
            "create",
            "--dry-run=server",
            "--as=probe",
            "-f-",
            &namespace,
        ];
        let started = Instant::now();
        loop {
            let answer = self
                .cluster
                .kubectl_with_input(&arguments, &resource.to_string());
            if matches!(&answer, Err(error) if error.to_string().contains(&refusal)) {
                return;
            }
            assert!(started.elapsed() < Duration::from_secs(60), "{answer:?}");
            thread::sleep(Duration::from_millis(250));
        }
    }
}

/// A policy for the API server to judge. It leads to no database.
pub fn policy(name: &str, mode: &str) -> Value {
    json!({
        "apiVersion": "regrant.dev/v1alpha1",
        "kind": "AccessPolicy",
        "metadata": { "name": name },
        "spec": { "policy": "version: 1", "mode": mode },
    })
}

/// A request to the policy `shop`.
pub fn request(name: &str, person: &str) -> Value {
    json!({
        "apiVersion": "regrant.dev/v1alpha1",
        "kind": "AccessRequest",
        "metadata": { "name": name },
        "spec": {
            "policy": "shop",
            "target": "app",
            "person": person,
            "role": "oncall",
            "duration": "2h",
            "reason": "An incident",
        },
    })
}

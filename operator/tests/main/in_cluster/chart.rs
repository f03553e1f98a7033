//! The chart on a real API server. No operator runs: its service account is played by kubectl.

mod approvals;
mod install;
mod rbac;
mod requests;

use std::io;

use serde_json::{Value, json};

use super::release::Release;

const FINALIZER: &str = "regrant.dev/end-access";

/// Someone who uses kubectl in a release's namespace.
struct Caller<'a> {
    release: &'a Release<'a>,
    name: String,
}

impl<'a> Caller<'a> {
    fn new(release: &'a Release, name: &str) -> Self {
        Self {
            release,
            name: name.to_owned(),
        }
    }

    fn with_role(release: &'a Release, name: &str, role: &str) -> Self {
        release.bind(role, name);
        Self::new(release, name)
    }

    fn operator(release: &'a Release) -> Self {
        Self::new(release, &release.operator())
    }

    /// The words of `line` are separated by spaces.
    fn kubectl(&self, line: &str) -> io::Result<String> {
        self.kubectl_with_input(line, "")
    }

    fn kubectl_with_input(&self, line: &str, input: &str) -> io::Result<String> {
        let mut arguments = vec!["--as", &self.name, "--namespace", &self.release.name];
        arguments.extend(line.split(' '));
        self.release.cluster.kubectl_with_input(&arguments, input)
    }

    fn create(&self, resource: &Value) -> io::Result<String> {
        self.kubectl_with_input("create --filename -", &resource.to_string())
    }

    fn patch(&self, resource: &str, patch: Value) -> io::Result<String> {
        let line = format!("patch {resource} --type merge --patch-file /dev/stdin");
        self.kubectl_with_input(&line, &patch.to_string())
    }

    fn set_finalizers(&self, resource: &str, finalizers: &[&str]) -> io::Result<String> {
        self.patch(
            resource,
            json!({ "metadata": { "finalizers": finalizers } }),
        )
    }

    fn delete(&self, resource: &str) -> io::Result<String> {
        self.kubectl(&format!("delete {resource} --wait=false"))
    }
}

/// Runs kubectl as the admin. The words of `line` are separated by spaces.
fn as_admin(release: &Release, line: &str) -> String {
    let mut arguments = vec!["--namespace", &release.name];
    arguments.extend(line.split(' '));
    release.cluster.kubectl(&arguments).unwrap()
}

#[track_caller]
fn assert_refused(answer: io::Result<String>, reason: &str) {
    let message = answer.unwrap_err().to_string();
    assert!(message.contains(reason), "{message}");
}

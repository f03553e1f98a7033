//! Finding the programs of Kubernetes.

use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::{env, io};

const VARIABLE: &str = "REGRANT_TEST_KUBERNETES_BIN";

/// The command that runs `name` with `home` as its home, and with no other variable. The user's own
/// kubeconfig, or a `HELM_KUBEAPISERVER`, could lead to a real cluster.
pub(super) fn program(name: &str, home: &Path) -> io::Result<Command> {
    let mut command = Command::new(find(name)?);
    command.env_clear().env("HOME", home);
    Ok(command)
}

fn find(name: &str) -> io::Result<PathBuf> {
    let folder = env::var_os(VARIABLE).unwrap_or_default();
    if folder.is_empty() {
        return Err(io::Error::other(format!(
            "{VARIABLE} is not set: run ./scripts/test, or set it to a folder that holds etcd, \
             kube-apiserver, kubectl and helm"
        )));
    }
    let file = path::absolute(folder)?.join(name);
    if !file.is_file() {
        return Err(io::Error::other(format!(
            "{} is missing: check {VARIABLE}",
            file.display()
        )));
    }
    Ok(file)
}

//! A throw-away Kubernetes API server on its own etcd, from the programs in the folder that
//! `REGRANT_TEST_KUBERNETES_BIN` names.
//!
//! Resources, RBAC and admission are real. There is no node and no controller, so no pod runs, and
//! nothing empties a deleted namespace.
//!
//! ```no_run
//! use regrant_testcontainers::kubernetes::Cluster;
//!
//! let cluster = Cluster::start()?;
//! cluster.apply("{ apiVersion: v1, kind: Namespace, metadata: { name: shop } }")?;
//! let refused = cluster.kubectl(&["get", "secrets", "--namespace", "shop", "--as", "bob"]);
//! assert!(refused.is_err());
//! # Ok::<(), std::io::Error>(())
//! ```

mod kubeconfig;
mod programs;
mod servers;

use std::fs::Permissions;
use std::io::{self, Seek, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fmt, thread};

use tempfile::TempDir;

use self::kubeconfig::Kubeconfig;
use self::programs::program;
use crate::command::run;
use crate::daemon::Daemon;

const LONGEST_START: Duration = Duration::from_secs(120);

/// An API server on 127.0.0.1. It stops when it is dropped, or else when this process ends.
pub struct Cluster {
    _api_server: Daemon,
    _etcd: Daemon,
    folder: TempDir,
    _etcd_folder: TempDir,
    port: u16,
    admin_token: String,
    kubeconfig: PathBuf,
}

impl Cluster {
    /// Starts an empty cluster, which takes some seconds and about 300 MB of memory.
    ///
    /// # Errors
    /// If `REGRANT_TEST_KUBERNETES_BIN` is not set, or a program is missing or fails.
    pub fn start() -> io::Result<Self> {
        let etcd_folder = private_folder("regrant-etcd-")?;
        let etcd = servers::start_etcd(etcd_folder.path())?;
        let folder = private_folder("regrant-kubernetes-")?;
        let admin_token = servers::random_token()?;
        let api_server = servers::start_api_server(folder.path(), etcd.ports[0], &admin_token)?;
        let [port] = api_server.ports;
        let kubeconfig = admin_kubeconfig(port, &admin_token).write(folder.path())?;
        let cluster = Self {
            _api_server: api_server.daemon,
            _etcd: etcd.daemon,
            folder,
            _etcd_folder: etcd_folder,
            port,
            admin_token,
            kubeconfig,
        };
        cluster.wait_until_served("/readyz")?;
        // Readiness does not wait for the first namespaces.
        cluster.wait_until_served("/api/v1/namespaces/default")?;
        Ok(cluster)
    }

    /// The API server's port on 127.0.0.1.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// A kubeconfig for the user `admin`, who is in `system:masters`, in the namespace `default`.
    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    /// Like [`Cluster::kubeconfig`], by way of a [proxy](crate::proxy) on that port of 127.0.0.1.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn kubeconfig_via(&self, port: u16) -> io::Result<PathBuf> {
        admin_kubeconfig(port, &self.admin_token).write(self.folder.path())
    }

    /// A kubeconfig with a day's token for a service account. As in a pod, the account's namespace
    /// is the default one.
    ///
    /// # Errors
    /// If there is no such account.
    pub fn kubeconfig_of_service_account(
        &self,
        namespace: &str,
        name: &str,
    ) -> io::Result<PathBuf> {
        let token = self.kubectl(&["create", "token", name, "-n", namespace, "--duration=24h"])?;
        let kubeconfig = Kubeconfig {
            port: self.port,
            token: token.trim(),
            namespace,
        };
        kubeconfig.write(self.folder.path())
    }

    /// Runs kubectl as the admin, or as whoever `--as` names, and returns its standard output.
    ///
    /// # Errors
    /// If it fails. The message holds its standard error.
    pub fn kubectl(&self, arguments: &[&str]) -> io::Result<String> {
        run(self.client("kubectl", arguments)?)
    }

    /// Like [`Cluster::kubectl`], with `input` to read from `--filename -`.
    ///
    /// # Errors
    /// If it fails. The message holds its standard error.
    pub fn kubectl_with_input(&self, arguments: &[&str], input: &str) -> io::Result<String> {
        // Unlike a pipe, a file cannot fill up, or break if kubectl ends early.
        let mut file = tempfile::tempfile_in(self.folder.path())?;
        file.write_all(input.as_bytes())?;
        file.rewind()?;
        let mut command = self.client("kubectl", arguments)?;
        command.stdin(file);
        run(command)
    }

    /// Creates or updates the resources in `yaml` as the admin. It is a server-side apply, since
    /// the other kind fails above 256 KiB.
    ///
    /// # Errors
    /// If the server refuses one.
    pub fn apply(&self, yaml: &str) -> io::Result<()> {
        let arguments = ["apply", "--server-side", "--force-conflicts", "-f", "-"];
        // kubectl takes a text that opens with a brace for JSON.
        self.kubectl_with_input(&arguments, &format!("---\n{yaml}"))?;
        Ok(())
    }

    /// Runs Helm as the admin, and returns its standard output.
    ///
    /// # Errors
    /// If it fails. The message holds its standard error.
    pub fn helm(&self, arguments: &[&str]) -> io::Result<String> {
        run(self.client("helm", arguments)?)
    }

    fn client(&self, name: &str, arguments: &[&str]) -> io::Result<Command> {
        let mut command = program(name, self.folder.path())?;
        command.env("KUBECONFIG", &self.kubeconfig).args(arguments);
        Ok(command)
    }

    fn wait_until_served(&self, path: &str) -> io::Result<()> {
        let started = Instant::now();
        let arguments = ["get", "--request-timeout=10s", "--raw", path];
        // A missing kubectl is reported at once, and is not taken for a slow server.
        while let Err(error) = run(self.client("kubectl", &arguments)?) {
            if started.elapsed() > LONGEST_START {
                return Err(io::Error::other(format!(
                    "the API server is not ready: {error}"
                )));
            }
            thread::sleep(Duration::from_millis(250));
        }
        Ok(())
    }
}

/// Leaves out the token.
impl fmt::Debug for Cluster {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Cluster")
            .field("port", &self.port)
            .field("kubeconfig", &self.kubeconfig)
            .finish_non_exhaustive()
    }
}

fn admin_kubeconfig(port: u16, token: &str) -> Kubeconfig<'_> {
    Kubeconfig {
        port,
        token,
        namespace: "default",
    }
}

fn private_folder(prefix: &str) -> io::Result<TempDir> {
    tempfile::Builder::new()
        .prefix(prefix)
        .permissions(Permissions::from_mode(0o700))
        .tempdir()
}

//! Runs a server from binaries on this machine.

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::fs::{self, MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{self, Path};
use std::process::{Child, Command, Stdio};
use std::{env, thread};

use tempfile::TempDir;

use super::Error;
use super::host::{Endpoint, Finished, Host};
use crate::daemon::free_ports;

/// The account that stands in for root, which PostgreSQL refuses to run as.
const NOBODY: u32 = 65534;
/// Waits for its input to close, which the kernel sees to however this process ends. A server that
/// was still starting at that moment stops by itself once it finds its lock file gone.
const JANITOR: &str = r#"cat; pg_ctl stop -s -w -D data -m immediate
cd /; rm -rf "$1" || { sleep 2; rm -rf "$1"; }"#;

/// A host on this machine, in a temporary folder.
pub(super) struct Local {
    shell: Shell,
    janitor: Child,
}

/// How scripts are run: in which folder, with which `PATH`, and as whom.
struct Shell {
    folder: TempDir,
    path: OsString,
    as_nobody: bool,
}

impl Local {
    pub(super) fn new(binaries: &Path) -> Result<Self, Error> {
        let private = std::fs::Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new()
            .prefix("regrant-pg-")
            .permissions(private)
            .tempdir()?;
        let as_nobody = folder.path().metadata()?.uid() == 0;
        if as_nobody {
            fs::chown(folder.path(), Some(NOBODY), Some(NOBODY))?;
        }
        let inherited = env::var_os("PATH").unwrap_or_default();
        let folders = [path::absolute(binaries)?]
            .into_iter()
            .chain(env::split_paths(&inherited));
        let shell = Shell {
            folder,
            path: env::join_paths(folders).map_err(io::Error::other)?,
            as_nobody,
        };

        // Otherwise the shell would pass over a folder that it cannot enter, and find some other
        // version on `PATH`.
        let reachable = shell
            .command(r#"test -x "$1/initdb""#)
            .arg(path::absolute(binaries)?)
            .status();
        if !reachable.is_ok_and(|status| status.success()) {
            let binaries = binaries.display();
            let folder = shell.folder.path().display();
            let account = if as_nobody {
                "the account nobody"
            } else {
                "this account"
            };
            return Err(Error::Unavailable(format!(
                "{account} must be able to reach {binaries} and {folder}"
            )));
        }

        let mut janitor = shell.command(JANITOR);
        janitor
            .arg(shell.folder.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        // In a group of its own, it outlives a Ctrl-C.
        let janitor = janitor.process_group(0).spawn()?;
        Ok(Self { shell, janitor })
    }
}

impl Shell {
    fn command(&self, script: &str) -> Command {
        let mut command = Command::new("/bin/sh");
        command
            .args(["-c", script, "sh"])
            .current_dir(self.folder.path());
        // PGHOST and its kin could lead to someone's real server.
        command
            .env_clear()
            .env("PATH", &self.path)
            .env("LC_ALL", "C");
        if self.as_nobody {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }
}

impl Host for Local {
    fn run(&self, script: &str, arguments: &[&str], input: &[u8]) -> Result<Finished, Error> {
        let mut command = self.shell.command(script);
        command
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn()?;
        let stdin = child.stdin.take();
        let output = thread::scope(|scope| {
            // A program that fails stops reading, and its status says more than the broken pipe.
            if let Some(mut stdin) = stdin {
                scope.spawn(move || stdin.write_all(input));
            }
            child.wait_with_output()
        })?;
        Ok(Finished {
            succeeded: output.status.success(),
            stdout: output.stdout,
            stderr: output.stderr,
        })
    }

    fn endpoint(&self) -> Result<Endpoint, Error> {
        let [port] = free_ports()?;
        Ok(Endpoint {
            listen_address: "127.0.0.1",
            listen_port: port,
            client_port: port,
        })
    }
}

impl Drop for Local {
    fn drop(&mut self) {
        // Waiting closes the janitor's input first.
        let _ = self.janitor.wait();
    }
}

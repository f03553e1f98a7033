//! A throw-away OpenLDAP server, from the `slapd` and `ldapmodify` on this machine.
//!
//! ```
//! use regrant_testcontainers::ldap::{Server, group_dn};
//! use regrant_testcontainers::staff::Staff;
//!
//! let server = Server::start(&Staff::default().group("eng", ["ann", "bob"]))?;
//! let policy = format!(
//!     "directories: {{ corp: {{ {} }} }}\ngroups: {{ eng: {{ from: corp, group: {:?} }} }}",
//!     server.keys(),
//!     group_dn("eng"),
//! );
//! server.set_members("eng", &["ann"])?;
//! # Ok::<(), std::io::Error>(())
//! ```

mod config;
mod ldif;

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs, io};

use tempfile::{NamedTempFile, TempDir};

pub use self::config::Options;
pub use self::ldif::{group_dn, person_dn};
use crate::certificates::CA_FILE;
use crate::command::run;
use crate::daemon::Daemon;
use crate::staff::Staff;

/// The DN under which everything is.
pub const BASE: &str = "dc=example";
/// A login that may read everything but passwords, unless [`Options::access`] says otherwise.
pub const READER: &str = "cn=reader,dc=example";
/// The password of [`READER`].
pub const PASSWORD: &str = "reader-s3cret";

const ADMIN: &str = "cn=admin,dc=example";
const ADMIN_PASSWORD: &str = "admin";

/// A server on 127.0.0.1 with plain text, StartTLS and LDAPS. Dropping it stops it.
#[derive(Debug)]
pub struct Server {
    _daemon: Daemon,
    folder: TempDir,
    port: u16,
    tls_port: u16,
}

impl Server {
    /// Starts a server that holds `staff`, as `inetOrgPerson` and `groupOfNames` entries.
    ///
    /// # Errors
    /// If `slapd` is missing or fails.
    pub fn start(staff: &Staff) -> io::Result<Self> {
        Self::start_with(staff, &Options::default())
    }

    /// Like [`Server::start`], with other settings.
    ///
    /// # Errors
    /// If `slapd` is missing, or refuses the settings or the entries.
    pub fn start_with(staff: &Staff, options: &Options) -> io::Result<Self> {
        let folder = tempfile::Builder::new().prefix("regrant-ldap-").tempdir()?;
        let config = config::write(folder.path(), options)?;
        fs::write(folder.path().join("password"), PASSWORD)?;
        let entries = folder.path().join("entries.ldif");
        fs::write(&entries, ldif::of(staff) + &options.ldif)?;
        let mut load = program("slapd")?;
        load.args(["-T", "add", "-q", "-f"])
            .arg(&config)
            .arg("-l")
            .arg(entries);
        run(load)?;

        let started = Daemon::start(folder.path(), "slapd starting", |[port, tls_port]| {
            let urls = format!("ldap://127.0.0.1:{port} ldaps://127.0.0.1:{tls_port}");
            let mut command = program("slapd")?;
            // Any level of debugging keeps it in the foreground.
            command.args(["-d", "none", "-h", &urls, "-f"]).arg(&config);
            Ok(command)
        })?;
        let [port, tls_port] = started.ports;
        Ok(Self {
            _daemon: started.daemon,
            folder,
            port,
            tls_port,
        })
    }

    /// The port for plain text and StartTLS.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// The URL for plain text and StartTLS.
    pub fn url(&self) -> String {
        format!("ldap://127.0.0.1:{}", self.port)
    }

    /// The URL for LDAPS.
    pub fn tls_url(&self) -> String {
        format!("ldaps://127.0.0.1:{}", self.tls_port)
    }

    /// The authority that signed the server's certificate, which is for 127.0.0.1 only.
    pub fn ca_cert_file(&self) -> PathBuf {
        self.folder.path().join(CA_FILE)
    }

    /// The keys of a policy's directory for this server, to stand between `{` and `}`. They need no
    /// variable.
    pub fn keys(&self) -> String {
        format!(
            "ldap: {:?}, bind_dn: {READER:?}, password_file: {:?}, base: {BASE:?}",
            self.url(),
            self.folder.path().join("password")
        )
    }

    /// Replaces the members of a group, which are written as for [`Staff::group`]. New people must
    /// be added first.
    ///
    /// # Errors
    /// If there is no such group.
    pub fn set_members(&self, group: &str, members: &[&str]) -> io::Result<()> {
        let dn = ldif::line("dn", &group_dn(group));
        let members = ldif::members(members);
        self.modify(&format!(
            "{dn}changetype: modify\nreplace: member\n{members}"
        ))
    }

    /// Adds a person who is in no group.
    ///
    /// # Errors
    /// If the name is taken.
    pub fn add_person(&self, name: &str) -> io::Result<()> {
        self.modify(&ldif::person(name))
    }

    /// Locks a person's account for good. It stays in its groups.
    ///
    /// # Errors
    /// If there is no such person.
    pub fn disable(&self, name: &str) -> io::Result<()> {
        let dn = ldif::line("dn", &person_dn(name));
        let change = "changetype: modify\nreplace: pwdAccountLockedTime";
        self.modify(&format!("{dn}{change}\n{}", ldif::LOCKED))
    }

    /// Makes the changes in `ldif` as the administrator. An entry with no `changetype` is added.
    ///
    /// # Errors
    /// If the server refuses one.
    pub fn modify(&self, ldif: &str) -> io::Result<()> {
        let file = NamedTempFile::new_in(self.folder.path())?;
        fs::write(&file, ldif)?;
        let mut command = program("ldapmodify")?;
        command.args([
            "-a",
            "-x",
            "-H",
            &self.url(),
            "-D",
            ADMIN,
            "-w",
            ADMIN_PASSWORD,
        ]);
        command.arg("-f").arg(file.path());
        run(command)?;
        Ok(())
    }
}

/// Debian puts `slapd` in a folder that is only on root's `PATH`.
fn program(name: &str) -> io::Result<Command> {
    let mut path = env::var_os("PATH").unwrap_or_default();
    path.push(":/usr/sbin");
    for folder in env::split_paths(&path) {
        if folder.join(name).is_file() {
            let mut command = Command::new(folder.join(name));
            // This machine's ldap.conf could lead to someone's real server.
            command.env("LDAPNOINIT", "1");
            return Ok(command);
        }
    }
    Err(io::Error::other(format!(
        "{name} is not on PATH: run ./scripts/test, or install OpenLDAP"
    )))
}

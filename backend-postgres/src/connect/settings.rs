//! Everything that it takes to connect, checked before any server is contacted.

use std::fmt;
use std::path::Path;
use std::sync::atomic::AtomicUsize;
use std::time::Duration;

use regrant_core::{Environment, Result};
use secrecy::{ExposeSecret, SecretString};
use tokio_postgres::Config;
use tokio_postgres::config::ChannelBinding;

use super::hosts::Host;
use super::parameters::{Parameters, label};
use super::password_file::{PasswordFile, PasswordKey};
use super::tls::Tls;
use super::{files, invalid};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// With the system's usual two hours, an unattended run would wait that long for a server that is
/// gone.
const KEEPALIVES_IDLE: Duration = Duration::from_secs(60);

/// What `target_session_attrs` asks of a server.
#[derive(Clone, Copy)]
pub(super) enum ServerKind {
    Any,
    Writable,
    ReadOnly,
    Primary,
    Standby,
}

/// The values of `target_session_attrs`, each with its passes over the list of hosts.
const TARGET_SESSION_ATTRS: &[(&str, &[ServerKind])] = &[
    ("any", &[ServerKind::Any]),
    ("read-write", &[ServerKind::Writable]),
    ("read-only", &[ServerKind::ReadOnly]),
    ("primary", &[ServerKind::Primary]),
    ("standby", &[ServerKind::Standby]),
    ("prefer-standby", &[ServerKind::Standby, ServerKind::Any]),
];

const CHANNEL_BINDINGS: &[(&str, ChannelBinding)] = &[
    ("disable", ChannelBinding::Disable),
    ("prefer", ChannelBinding::Prefer),
    ("require", ChannelBinding::Require),
];

/// How to reach a server and log in to it.
pub(crate) struct Settings {
    /// There is at least one.
    pub(super) hosts: Vec<Host>,
    /// The index of the host that answered last. It is tried first, so that a run keeps to one
    /// server, and waits for a dead one only once.
    pub(super) last_good_host: AtomicUsize,
    user: String,
    pub(super) database: String,
    password: Option<SecretString>,
    pub(super) password_file: PasswordFile,
    /// What each pass over the hosts looks for.
    pub(super) passes: &'static [ServerKind],
    /// Zero is no limit.
    pub(super) connect_timeout: Duration,
    pub(super) tls: Tls,
    /// The part of the driver's configuration that is the same for every host and database.
    common: Config,
}

impl Settings {
    /// Reads a URL or a key=value string, and takes what that leaves out from libpq's files and
    /// variables.
    pub(crate) fn resolve(text: Option<&str>, environment: &Environment) -> Result<Self> {
        let parameters = Parameters::gather(text, environment)?;
        let hosts = Host::all(&parameters, environment)?;
        let user = user(&parameters, environment)?;
        let database = parameters.get("dbname").unwrap_or(&user).to_owned();
        if database.contains("://") {
            let dbname = label("dbname");
            return Err(invalid(format!(
                "{dbname} holds a URL; give that as the connection string"
            )));
        }
        let tls = Tls::new(&parameters, environment, &hosts)?;
        let common = common_config(&parameters)?;
        let passes = parameters.choice("target_session_attrs", TARGET_SESSION_ATTRS)?;
        let connect_timeout = parameters.number("connect_timeout")?.map(seconds);
        Ok(Self {
            hosts,
            last_good_host: AtomicUsize::new(0),
            user,
            database,
            password: parameters.get("password").map(SecretString::from),
            password_file: password_file(&parameters, environment)?,
            passes: passes.unwrap_or(&[ServerKind::Any]),
            connect_timeout: connect_timeout.unwrap_or(CONNECT_TIMEOUT),
            tls,
            common,
        })
    }

    /// The configured `host:port`, or several with commas between them.
    pub(crate) fn address(&self) -> String {
        let addresses: Vec<String> = self.hosts.iter().map(Host::to_string).collect();
        addresses.join(",")
    }

    /// Whether there is a password to log in with, from any source.
    pub(crate) fn has_password(&self) -> bool {
        self.hosts
            .iter()
            .any(|host| self.password(host, &self.database).is_some())
    }

    /// The driver's configuration for a login, except for the host's address and TLS.
    pub(super) fn config(&self, host: &Host, database: &str) -> Config {
        let mut config = self.common.clone();
        config.port(host.port).user(&self.user).dbname(database);
        if let Some(password) = self.password(host, database) {
            config.password(password);
        }
        config
    }

    fn password(&self, host: &Host, database: &str) -> Option<&str> {
        let secret = match &self.password {
            Some(given) => given,
            None => self.password_from_file(host, database)?,
        };
        let password = secret.expose_secret();
        if password.is_empty() {
            None
        } else {
            Some(password)
        }
    }

    /// As with psql's `\connect`, the configured database's password also serves a database that
    /// has none of its own.
    fn password_from_file(&self, host: &Host, database: &str) -> Option<&SecretString> {
        let mut key = PasswordKey {
            host: host.name_in_password_file(),
            port: host.port,
            database,
            user: &self.user,
        };
        if let Some(password) = self.password_file.find(key) {
            return Some(password);
        }
        key.database = &self.database;
        self.password_file.find(key)
    }
}

impl fmt::Debug for Settings {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Settings")
            .field("address", &self.address())
            .field("user", &self.user)
            .field("database", &self.database)
            .finish_non_exhaustive()
    }
}

/// The configured user, or else the name of the account that runs this process.
#[expect(clippy::disallowed_methods, reason = "it looks at the seal first")]
fn user(parameters: &Parameters, environment: &Environment) -> Result<String> {
    if let Some(user) = parameters.get("user") {
        return Ok(user.to_owned());
    }
    if environment.is_sealed() {
        let message = "the connection names no user, and this policy has no default one";
        return Err(invalid(message).help(format!("set {}", label("user"))));
    }
    whoami::username().map_err(|_| {
        let user = label("user");
        invalid(format!(
            "this account has no name to log in with; set {user}"
        ))
    })
}

/// The password file, which is not read if a password is given.
fn password_file(parameters: &Parameters, environment: &Environment) -> Result<PasswordFile> {
    if parameters.get("password").is_some() {
        return Ok(PasswordFile::default());
    }
    if let Some(path) = parameters.get("passfile").map(Path::new) {
        // To pass over it as libpq does would hide that no path can work here.
        if environment.is_sealed() {
            return PasswordFile::load_required(path, environment);
        }
        return Ok(PasswordFile::load(path, environment));
    }
    match files::user_file(environment, ".pgpass", "pgpass.conf") {
        Some(path) => Ok(PasswordFile::load(&path, environment)),
        None => Ok(PasswordFile::default()),
    }
}

fn common_config(parameters: &Parameters) -> Result<Config> {
    let mut config = Config::new();
    let application_name = parameters
        .get("application_name")
        .or(parameters.get("fallback_application_name"));
    config.application_name(application_name.unwrap_or("regrant"));
    // regrant adds no options of its own, since PgBouncer refuses this parameter.
    if let Some(options) = parameters.get("options") {
        config.options(options);
    }
    let channel_binding = parameters.choice("channel_binding", CHANNEL_BINDINGS)?;
    config.channel_binding(channel_binding.unwrap_or(ChannelBinding::Prefer));

    config.keepalives(parameters.number("keepalives")? != Some(0));
    // In each of the rest, zero asks for the default.
    match parameters.number("keepalives_idle")? {
        Some(idle @ 1..) => config.keepalives_idle(seconds(idle)),
        _ => config.keepalives_idle(KEEPALIVES_IDLE),
    };
    if let Some(interval @ 1..) = parameters.number("keepalives_interval")? {
        config.keepalives_interval(seconds(interval));
    }
    if let Some(count @ 1..) = parameters.number("keepalives_count")? {
        config.keepalives_retries(count);
    }
    if let Some(milliseconds @ 1..) = parameters.number("tcp_user_timeout")? {
        config.tcp_user_timeout(Duration::from_millis(milliseconds.into()));
    }
    Ok(config)
}

fn seconds(number: u32) -> Duration {
    Duration::from_secs(number.into())
}

//! Everything that it takes to connect, and the search for a server that will do.

use std::fmt;
use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use regrant_core::{Environment, Result};
use secrecy::{ExposeSecret, SecretString};
use tokio_postgres::config::{ChannelBinding, SslMode};
use tokio_postgres::{Config, SimpleQueryMessage};

use super::connection::Connection;
use super::failure::{self, Failure, Refusal};
use super::files::{self, PasswordFile};
use super::hosts::Host;
use super::invalid;
use super::parameters::{Parameters, label};
use super::tls::Tls;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// The system's usual two hours would leave an unattended run waiting that long for a server that is gone.
const KEEPALIVES_IDLE: Duration = Duration::from_secs(60);

/// What `target_session_attrs` asks of a server.
#[derive(Clone, Copy)]
enum Wanted {
    Any,
    ReadOnly(bool),
    Standby(bool),
}

/// Each value's passes over the list of hosts.
const SESSIONS: &[(&str, &[Wanted])] = &[
    ("any", &[Wanted::Any]),
    ("read-write", &[Wanted::ReadOnly(false)]),
    ("read-only", &[Wanted::ReadOnly(true)]),
    ("primary", &[Wanted::Standby(false)]),
    ("standby", &[Wanted::Standby(true)]),
    ("prefer-standby", &[Wanted::Standby(true), Wanted::Any]),
];

/// How to reach a server and log in to it.
pub(crate) struct Settings {
    hosts: Vec<Host>,
    /// The host that answered last. It is tried first, so that a run keeps to one server and waits for a dead one once.
    favourite: AtomicUsize,
    user: String,
    database: String,
    password: Option<SecretString>,
    password_file: PasswordFile,
    passes: &'static [Wanted],
    /// Zero is no limit.
    connect_timeout: Duration,
    /// For any one answer.
    timeout: Duration,
    tls: Tls,
    /// What every attempt has in common.
    common: Config,
}

impl Settings {
    /// Reads a URL or a key=value string, and takes what that leaves out from libpq's files and variables.
    pub(crate) fn resolve(text: Option<&str>, environment: &Environment) -> Result<Self> {
        let parameters = Parameters::gather(text, environment)?;
        let hosts = Host::all(&parameters)?;
        let user = parameters
            .get("user")
            .map(str::to_owned)
            .or_else(|| whoami::username().ok());
        let user = user.ok_or_else(|| {
            invalid(format!(
                "this account has no name to log in with; set {}",
                label("user")
            ))
        })?;
        let database = parameters.get("dbname").unwrap_or(&user).to_owned();
        if database.contains("://") {
            return Err(invalid(format!(
                "{} holds a URL; give that as the connection string",
                label("dbname")
            )));
        }
        let password = parameters.get("password").map(SecretString::from);
        let password_file = parameters.get("passfile").map(PathBuf::from);
        let password_file =
            password_file.or_else(|| files::personal(environment, ".pgpass", "pgpass.conf"));
        let password_file = password_file
            .filter(|_| password.is_none())
            .map(|path| PasswordFile::load(&path));
        Ok(Self {
            tls: Tls::new(&parameters, environment, !hosts.iter().all(Host::is_socket))?,
            common: common(&parameters)?,
            passes: parameters
                .choice("target_session_attrs", SESSIONS)?
                .unwrap_or(&[Wanted::Any]),
            connect_timeout: parameters
                .seconds("connect_timeout")?
                .unwrap_or(CONNECT_TIMEOUT),
            timeout: Duration::MAX,
            password_file: password_file.unwrap_or_default(),
            favourite: AtomicUsize::new(0),
            hosts,
            user,
            database,
            password,
        })
    }

    /// Bounds every answer of the server, that to a login too.
    pub(crate) fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// The configured `host:port`, or several with commas between them.
    pub(crate) fn address(&self) -> String {
        self.hosts
            .iter()
            .map(Host::to_string)
            .collect::<Vec<_>>()
            .join(",")
    }

    #[cfg(test)]
    pub(crate) fn database(&self) -> &str {
        &self.database
    }

    /// Whether there is a password to log in with, from any source.
    pub(crate) fn has_password(&self) -> bool {
        self.hosts
            .iter()
            .any(|host| self.password(host, &self.database).is_some())
    }

    #[cfg(test)]
    pub(crate) async fn connect(&self, database: Option<&str>) -> Result<Connection> {
        self.try_connect(database)
            .await
            .map_err(Refusal::into_error)
    }

    /// Connects to `database`, or else to the configured one.
    pub(super) async fn try_connect(&self, database: Option<&str>) -> Result<Connection, Refusal> {
        let database = database.unwrap_or(&self.database);
        let mut hosts: Vec<_> = self.hosts.iter().enumerate().collect();
        hosts.rotate_left(self.favourite.load(Ordering::Relaxed));
        let mut failures = Vec::new();
        'search: for &wanted in self.passes {
            failures.clear();
            for &(index, host) in &hosts {
                match self.try_host(host, database, wanted).await {
                    Ok(connection) => {
                        self.favourite.store(index, Ordering::Relaxed);
                        return Ok(connection);
                    }
                    Err(failure) if failure.allows_another_server() => {
                        failures.push((host, failure))
                    }
                    Err(failure) => {
                        failures.push((host, failure));
                        break 'search;
                    }
                }
            }
        }
        Err(failure::report(
            &failures,
            self.password_file.ignored.as_deref(),
        ))
    }

    /// As with psql's `\connect`, the configured database's password also serves one that has none of its own.
    fn password(&self, host: &Host, database: &str) -> Option<&str> {
        let filed = |database| {
            self.password_file.find([
                host.password_name(),
                &host.port.to_string(),
                database,
                &self.user,
            ])
        };
        let password = self
            .password
            .as_ref()
            .or_else(|| filed(database))
            .or_else(|| filed(&self.database));
        password
            .map(ExposeSecret::expose_secret)
            .filter(|password| !password.is_empty())
    }

    async fn try_host(
        &self,
        host: &Host,
        database: &str,
        wanted: Wanted,
    ) -> Result<Connection, Failure> {
        let mut config = self.common.clone();
        config.port(host.port).user(&self.user).dbname(database);
        if let Some(password) = self.password(host, database) {
            config.password(password);
        }
        if host.is_socket() {
            config.host(&host.name);
            return self
                .in_time(self.log_in(config, (SslMode::Disable, None), wanted))
                .await;
        }
        // Each address has the whole timeout, so that a dead route over IPv6 does not hide a live one over IPv4.
        let mut outcome = Err(Failure::Lookup("it has no address".to_owned()));
        for address in self.in_time(addresses(host)).await? {
            let mut config = config.clone();
            config
                .host(self.tls.server_name(&host.name, address))
                .hostaddr(address);
            outcome = self
                .in_time(self.log_in(config, self.tls.attempts(), wanted))
                .await;
            if !outcome.as_ref().is_err_and(Failure::allows_another_server) {
                break;
            }
        }
        outcome
    }

    /// Ends a step of connecting at the shorter of the two limits.
    async fn in_time<T>(
        &self,
        step: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        if self.connect_timeout.is_zero() || self.timeout < self.connect_timeout {
            return tokio::time::timeout(self.timeout, step)
                .await
                .unwrap_or(Err(Failure::Silence(self.timeout)));
        }
        tokio::time::timeout(self.connect_timeout, step)
            .await
            .unwrap_or(Err(Failure::Timeout(self.connect_timeout)))
    }

    async fn log_in(
        &self,
        mut config: Config,
        (first, second): (SslMode, Option<SslMode>),
        wanted: Wanted,
    ) -> Result<Connection, Failure> {
        config
            .ssl_mode(first)
            .ssl_negotiation(self.tls.negotiation());
        let outcome = Connection::open(&config, self.tls.connector(), self.timeout).await;
        let connection = match (outcome, second) {
            (Err(failure), Some(second)) if failure.may_depend_on_tls() => {
                let outcome =
                    Connection::open(config.ssl_mode(second), self.tls.connector(), self.timeout)
                        .await;
                // When pg_hba.conf shuts the second way out, the first was the one that was meant to work.
                outcome.map_err(|later| if later.is_shut_out() { failure } else { later })?
            }
            (outcome, _) => outcome?,
        };
        check(&connection, wanted).await?;
        Ok(connection)
    }
}

impl fmt::Debug for Settings {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("Settings");
        fields
            .field("address", &self.address())
            .field("user", &self.user)
            .field("database", &self.database);
        fields.finish_non_exhaustive()
    }
}

fn common(parameters: &Parameters) -> Result<Config> {
    let mut config = Config::new();
    let name = parameters
        .get("application_name")
        .or(parameters.get("fallback_application_name"));
    config.application_name(name.unwrap_or("regrant"));
    // Only ever the user's own, since PgBouncer refuses this parameter.
    if let Some(options) = parameters.get("options") {
        config.options(options);
    }
    let bindings = [
        ("disable", ChannelBinding::Disable),
        ("prefer", ChannelBinding::Prefer),
        ("require", ChannelBinding::Require),
    ];
    config.channel_binding(
        parameters
            .choice("channel_binding", &bindings)?
            .unwrap_or(ChannelBinding::Prefer),
    );

    // Zero asks for the default in all of these.
    let positive = |key| {
        parameters
            .number(key)
            .map(|number| number.filter(|number| *number > 0))
    };
    let seconds = |number: u32| Duration::from_secs(number.into());
    config.keepalives(parameters.number("keepalives")? != Some(0));
    config.keepalives_idle(positive("keepalives_idle")?.map_or(KEEPALIVES_IDLE, seconds));
    if let Some(interval) = positive("keepalives_interval")? {
        config.keepalives_interval(seconds(interval));
    }
    if let Some(count) = positive("keepalives_count")? {
        config.keepalives_retries(count);
    }
    if let Some(milliseconds) = positive("tcp_user_timeout")? {
        config.tcp_user_timeout(Duration::from_millis(milliseconds.into()));
    }
    Ok(config)
}

async fn addresses(host: &Host) -> Result<Vec<IpAddr>, Failure> {
    if let Some(address) = host.address {
        return Ok(vec![address]);
    }
    let found = tokio::net::lookup_host((host.name.as_str(), host.port)).await;
    Ok(found
        .map_err(|cause| Failure::Lookup(cause.to_string()))?
        .map(|address| address.ip())
        .collect())
}

async fn check(connection: &Connection, wanted: Wanted) -> Result<(), Failure> {
    let (query, expected, [if_not, if_so]) = match wanted {
        Wanted::Any => return Ok(()),
        Wanted::ReadOnly(expected) => (
            "SHOW transaction_read_only",
            expected,
            ["writable", "read-only"],
        ),
        Wanted::Standby(expected) => (
            "SELECT pg_catalog.pg_is_in_recovery()",
            expected,
            ["a primary", "a standby"],
        ),
    };
    let is_yes = |message: &_| matches!(message, SimpleQueryMessage::Row(row) if matches!(row.try_get(0), Ok(Some("on" | "t"))));
    let actual = connection
        .simple_query(query)
        .await
        .map_err(Failure::Driver)?
        .iter()
        .any(is_yes);
    if actual == expected {
        Ok(())
    } else {
        Err(Failure::Unwanted(if actual { if_so } else { if_not }))
    }
}

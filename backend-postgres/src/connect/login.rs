//! The search for a server that will do, in libpq's order.
//!
//! With `host=a,b target_session_attrs=prefer-standby sslmode=prefer`, the first pass looks for a
//! standby at `a` and then at `b`, and the second pass takes either. Each host is tried at each of
//! its addresses, first with TLS and then, if TLS may have been the trouble, without.

use std::net::IpAddr;
use std::sync::atomic::Ordering::Relaxed;

use tokio_postgres::{Config, SimpleQueryMessage};

use super::connection::Connection;
use super::failure::{Failure, HostFailure, Refusal};
use super::hosts::Host;
use super::settings::{ServerKind, Settings};
use super::silence::Timeout;
use super::tls::SslModes;

/// Connects to `database`, or else to the configured one.
pub(super) async fn connect(
    settings: &Settings,
    database: Option<&str>,
    timeout: &Timeout,
) -> Result<Connection, Refusal> {
    let database = database.unwrap_or(&settings.database);
    let first_index = settings.last_good_host.load(Relaxed);
    let mut failures = Vec::new();
    'search: for &wanted in settings.passes {
        let attempt = Attempt {
            settings,
            database,
            timeout,
            wanted,
        };
        failures.clear();
        for offset in 0..settings.hosts.len() {
            let index = (first_index + offset) % settings.hosts.len();
            let host = &settings.hosts[index];
            let failure = match attempt.try_host(host).await {
                Ok(connection) => {
                    settings.last_good_host.store(index, Relaxed);
                    return Ok(connection);
                }
                Err(failure) => failure,
            };
            let is_final = !failure.allows_another_server();
            failures.push(HostFailure { host, failure });
            if is_final {
                break 'search;
            }
        }
    }
    Err(Refusal::new(failures, settings.password_file.why_ignored()))
}

/// What stays the same during one pass over the hosts.
struct Attempt<'a> {
    settings: &'a Settings,
    database: &'a str,
    timeout: &'a Timeout,
    wanted: ServerKind,
}

impl Attempt<'_> {
    async fn try_host(&self, host: &Host) -> Result<Connection, Failure> {
        let tls = &self.settings.tls;
        let mut config = self.settings.config(host, self.database);
        if host.is_socket() {
            config.host(&host.name);
            return self.in_time(self.log_in(config, SslModes::PLAIN)).await;
        }

        // Each address has the whole timeout, so that a dead route over IPv6 does not hide a live
        // one over IPv4.
        let mut last_failure = Failure::Lookup("it has no address".to_owned());
        for address in self.in_time(addresses(host)).await? {
            let mut config = config.clone();
            config.host(tls.server_name(&host.name, address));
            config.hostaddr(address);
            match self.in_time(self.log_in(config, tls.modes())).await {
                Err(failure) if failure.allows_another_server() => last_failure = failure,
                outcome => return outcome,
            }
        }
        Err(last_failure)
    }

    /// Ends a step of connecting at `connect_timeout` or at the run's timeout, whichever is
    /// shorter.
    async fn in_time<T>(
        &self,
        step: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let connect_timeout = self.settings.connect_timeout;
        if connect_timeout.is_zero() || self.timeout.limit < connect_timeout {
            let outcome = tokio::time::timeout(self.timeout.limit, step).await;
            outcome.unwrap_or(Err(Failure::Timeout(self.timeout.clone())))
        } else {
            let outcome = tokio::time::timeout(connect_timeout, step).await;
            outcome.unwrap_or(Err(Failure::ConnectTimeout(connect_timeout)))
        }
    }

    async fn log_in(&self, config: Config, modes: SslModes) -> Result<Connection, Failure> {
        let connection = self.open_with_fallback(config, modes).await?;
        check_kind(&connection, self.wanted).await?;
        Ok(connection)
    }

    async fn open_with_fallback(
        &self,
        mut config: Config,
        modes: SslModes,
    ) -> Result<Connection, Failure> {
        let tls = &self.settings.tls;
        config.ssl_negotiation(tls.negotiation());
        config.ssl_mode(modes.first);
        let first_failure = match Connection::open(&config, tls.connector(), self.timeout).await {
            Err(failure) if failure.may_depend_on_tls() => failure,
            outcome => return outcome,
        };

        let Some(fallback) = modes.fallback else {
            return Err(first_failure);
        };
        config.ssl_mode(fallback);
        match Connection::open(&config, tls.connector(), self.timeout).await {
            // When pg_hba.conf rules the second way out, the first was the one meant to work.
            Err(failure) if failure.is_rejected_by_hba() => Err(first_failure),
            outcome => outcome,
        }
    }
}

async fn addresses(host: &Host) -> Result<Vec<IpAddr>, Failure> {
    if let Some(address) = host.address {
        return Ok(vec![address]);
    }
    match tokio::net::lookup_host((host.name.as_str(), host.port)).await {
        Ok(found) => Ok(found.map(|address| address.ip()).collect()),
        Err(cause) => Err(Failure::Lookup(cause.to_string())),
    }
}

/// Fails if the server is not what `target_session_attrs` asks for.
async fn check_kind(connection: &Connection, wanted: ServerKind) -> Result<(), Failure> {
    const IS_READ_ONLY: &str = "SHOW transaction_read_only";
    const IS_STANDBY: &str = "SELECT pg_catalog.pg_is_in_recovery()";
    let actual = match wanted {
        ServerKind::Writable if is_true(connection, IS_READ_ONLY).await? => "read-only",
        ServerKind::ReadOnly if !is_true(connection, IS_READ_ONLY).await? => "writable",
        ServerKind::Primary if is_true(connection, IS_STANDBY).await? => "a standby",
        ServerKind::Standby if !is_true(connection, IS_STANDBY).await? => "a primary",
        _ => return Ok(()),
    };
    Err(Failure::WrongKindOfServer(actual))
}

/// Runs a query that gives one boolean, or one setting that is on or off.
async fn is_true(connection: &Connection, query: &str) -> Result<bool, Failure> {
    let messages = connection
        .simple_query(query)
        .await
        .map_err(Failure::Driver)?;
    for message in messages {
        if let SimpleQueryMessage::Row(row) = message
            && let Ok(Some("on" | "t")) = row.try_get(0)
        {
            return Ok(true);
        }
    }
    Ok(false)
}

//! Failures to log in: which of them are worth another try, and the error when none is left.

use std::time::Duration;

use regrant_core::{Error, ErrorKind};
use rustls::CertificateError;
use tokio_postgres::error::SqlState;

use super::diagnosis::{self, Diagnosis, ServerAnswer, io_cause, tls_cause};
use super::hosts::Host;
use super::silence::Timeout;

/// Why no host would do.
pub(super) enum Refusal {
    /// The server is at `max_connections`, or at the CONNECTION LIMIT of the role or the database.
    ServerFull(Error),
    /// PgBouncer is at its limit of clients.
    PoolerFull(Error),
    Other(Error),
}

impl Refusal {
    /// One error for all the hosts that were tried. `ignored_password_file` says why the password
    /// file was not read, if it was not.
    pub(super) fn new(
        mut failures: Vec<HostFailure<'_>>,
        ignored_password_file: Option<&str>,
    ) -> Self {
        let mut causes = Vec::new();
        let mut advice = Vec::new();
        for HostFailure { host, failure } in &failures {
            let diagnosis = failure.diagnose(ignored_password_file);
            causes.push(format!("{host}: {}", diagnosis.cause));
            if !advice.contains(&diagnosis.advice) {
                advice.push(diagnosis.advice);
            }
        }
        let message = format!("cannot connect to {}", causes.join("; nor to "));
        let mut error = Error::new(ErrorKind::Connection, message);
        for line in advice {
            error = error.help(line);
        }

        // A server that answers ends the search, so its answer is the last.
        let Some(HostFailure {
            failure: Failure::Driver(last),
            ..
        }) = failures.pop()
        else {
            return Self::Other(error);
        };
        let answer = last.as_db_error().map(ServerAnswer::of);
        // The driver never sees the connection string, and its errors do not quote the password.
        let error = error.caused_by(last);
        match answer {
            Some(ServerAnswer::ServerFull) => Self::ServerFull(error),
            Some(ServerAnswer::PoolerFull) => Self::PoolerFull(error),
            _ => Self::Other(error),
        }
    }

    /// Whether the login may work once another client has left.
    pub(super) fn is_full(&self) -> bool {
        matches!(self, Self::ServerFull(_) | Self::PoolerFull(_))
    }

    pub(super) fn into_error(self) -> Error {
        match self {
            Self::ServerFull(error) | Self::PoolerFull(error) | Self::Other(error) => error,
        }
    }
}

/// A host that was tried in vain.
pub(super) struct HostFailure<'a> {
    pub host: &'a Host,
    pub failure: Failure,
}

/// Why one host would not do.
pub(super) enum Failure {
    /// The host's name does not resolve, for this reason.
    Lookup(String),
    /// `connect_timeout` is over.
    ConnectTimeout(Duration),
    /// The run's limit on any one answer is over.
    Timeout(Timeout),
    /// The server does not fit `target_session_attrs`, since it is this, such as "a standby".
    WrongKindOfServer(&'static str),
    Driver(tokio_postgres::Error),
}

impl Failure {
    /// As in libpq, a server that answers and turns the login down ends the search.
    pub(super) fn allows_another_server(&self) -> bool {
        let Self::Driver(error) = self else {
            return true;
        };
        let is_unreachable = io_cause(error).is_some() && tls_cause(error).is_none();
        is_unreachable || error.is_closed() || error.code() == Some(&SqlState::CANNOT_CONNECT_NOW)
    }

    /// Whether to try again with TLS switched the other way. A wrong password is not sent twice.
    pub(super) fn may_depend_on_tls(&self) -> bool {
        let Self::Driver(error) = self else {
            return false;
        };
        tls_cause(error).is_some_and(would_fail_in_psql)
            || error.code() == Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION)
            || self.is_rejected_by_hba()
    }

    /// Whether the server's configuration rules out this way of connecting.
    pub(super) fn is_rejected_by_hba(&self) -> bool {
        let Self::Driver(error) = self else {
            return false;
        };
        error
            .as_db_error()
            .is_some_and(diagnosis::is_rejected_by_hba)
    }

    fn diagnose(&self, ignored_password_file: Option<&str>) -> Diagnosis {
        const CHECK_ROUTE: &str = "check the host, the port and any firewall between";
        match self {
            Self::Lookup(cause) => Diagnosis::new(
                format!("the name cannot be resolved: {cause}"),
                "check the host's name",
            ),
            Self::ConnectTimeout(limit) => Diagnosis::new(
                format!("no answer in {} s", limit.as_secs()),
                format!("{CHECK_ROUTE}, or raise connect_timeout"),
            ),
            Self::Timeout(timeout) => Diagnosis::new(
                format!("no answer in {:?}", timeout.limit),
                format!("{CHECK_ROUTE}, or raise {}", timeout.name),
            ),
            Self::WrongKindOfServer(actual) => Diagnosis::new(
                format!("the server is {actual}"),
                "list a server that fits target_session_attrs",
            ),
            Self::Driver(error) => Diagnosis::of(error, ignored_password_file),
        }
    }
}

/// Whether OpenSSL would have failed this handshake too.
///
/// psql goes on in plain text after any failed handshake. But OpenSSL can use keys, signatures and
/// certificates that rustls cannot, and there psql would have encrypted. So only the verdicts that
/// the two libraries share lead to plain text.
fn would_fail_in_psql(cause: &rustls::Error) -> bool {
    let rustls::Error::InvalidCertificate(fault) = cause else {
        return false;
    };
    matches!(
        fault,
        CertificateError::UnknownIssuer
            | CertificateError::Revoked
            | CertificateError::Expired
            | CertificateError::ExpiredContext { .. }
            | CertificateError::NotValidYet
            | CertificateError::NotValidYetContext { .. }
    )
}

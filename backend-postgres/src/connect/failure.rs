//! Why a connection or a statement failed, in words.

use std::error::Error as _;
use std::io;
use std::time::Duration;

use regrant_core::{Error, ErrorKind};
use rustls::CertificateError;
use tokio_postgres::error::{DbError, SqlState};

use super::hosts::Host;

const CHECK_ADDRESS: &str = "check the host and port, and that the server runs and can be reached from here";
const CHECK_PASSWORD: &str = "check the user, and the password in the connection string, PGPASSWORD or ~/.pgpass";
const GIVE_PASSWORD: &str = "give it in the connection string, PGPASSWORD or ~/.pgpass";
const CHECK_CLIENT: &str =
    "check that sslcert and sslkey hold a current certificate from an authority that the server trusts";

/// One line with the server's message, SQLSTATE and detail, or else with the driver's cause.
pub(crate) fn explain(error: &tokio_postgres::Error) -> String {
    let text = match (error.as_db_error(), error.source()) {
        (Some(server), _) => {
            let detail = server.detail().map(|detail| format!(": {detail}")).unwrap_or_default();
            format!("{} (SQLSTATE {}){detail}", server.message(), server.code().code())
        }
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    };
    text.lines().collect::<Vec<_>>().join("; ")
}

/// Why one host would not do.
pub(super) enum Failure {
    Lookup(String),
    Timeout(Duration),
    /// What the server is, against `target_session_attrs`.
    Unwanted(&'static str),
    Driver(tokio_postgres::Error),
}

impl Failure {
    /// As in libpq, a server that answers and turns the login down ends the search.
    pub(super) fn allows_another_server(&self) -> bool {
        let Self::Driver(error) = self else { return true };
        let unreachable = io_cause(error).is_some() && tls_cause(error).is_none();
        unreachable || error.is_closed() || error.code() == Some(&SqlState::CANNOT_CONNECT_NOW)
    }

    /// Whether to try again with TLS switched the other way. A wrong password is not sent twice.
    pub(super) fn may_depend_on_tls(&self) -> bool {
        let Self::Driver(error) = self else { return false };
        // The driver tells its kinds of error apart only in their text.
        let in_handshake = tls_cause(error).is_some() || error.to_string().contains("TLS handshake");
        in_handshake || error.code() == Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION) || self.is_shut_out()
    }

    pub(super) fn is_shut_out(&self) -> bool {
        let Self::Driver(error) = self else { return false };
        // The second is PgBouncer's.
        error
            .as_db_error()
            .is_some_and(|server| server.message().contains("pg_hba.conf") || server.message() == "SSL required")
    }

    /// The cause, and the way out.
    fn words(&self) -> (String, &'static str) {
        match self {
            Self::Lookup(cause) => (format!("the name cannot be resolved: {cause}"), "check the host's name"),
            Self::Timeout(limit) => (
                format!("no answer in {} s", limit.as_secs()),
                "check the host, the port and any firewall between, or raise connect_timeout",
            ),
            Self::Unwanted(actual) => {
                (format!("the server is {actual}"), "list a server that fits target_session_attrs")
            }
            Self::Driver(error) => match (error.as_db_error(), tls_cause(error), io_cause(error)) {
                (Some(server), ..) => (explain(error), server_advice(server)),
                (_, Some(cause), _) => tls_words(cause),
                (.., Some(cause)) => (cause.to_string(), CHECK_ADDRESS),
                _ => driver_words(error),
            },
        }
    }
}

/// One line for all the hosts that were tried.
pub(super) fn report(failures: &[(&Host, Failure)], ignored_password_file: Option<&str>) -> Error {
    let (mut causes, mut advice) = (Vec::new(), Vec::new());
    for (host, failure) in failures {
        let (cause, help) = failure.words();
        causes.push(format!("{host}: {cause}"));
        let help = ignored_password_file.filter(|_| help == GIVE_PASSWORD).unwrap_or(help);
        if !advice.contains(&help) {
            advice.push(help);
        }
    }
    let error = Error::new(ErrorKind::Connection, format!("cannot connect to {}", causes.join("; nor to ")));
    advice.into_iter().fold(error, Error::help)
}

fn io_cause(error: &tokio_postgres::Error) -> Option<&io::Error> {
    error.source()?.downcast_ref()
}

fn tls_cause(error: &tokio_postgres::Error) -> Option<&rustls::Error> {
    io_cause(error)?.get_ref()?.downcast_ref()
}

fn server_advice(server: &DbError) -> &'static str {
    match *server.code() {
        SqlState::INVALID_PASSWORD => CHECK_PASSWORD,
        SqlState::INVALID_CATALOG_NAME => "check the database's name in the connection string or PGDATABASE",
        SqlState::INSUFFICIENT_PRIVILEGE => "grant this user CONNECT on the database",
        SqlState::TOO_MANY_CONNECTIONS | SqlState::CANNOT_CONNECT_NOW => "run again once the server takes connections",
        _ if server.message().starts_with("no such database") => {
            "check the database's name against those that PgBouncer serves"
        }
        _ if server.message().contains("certificate") => CHECK_CLIENT,
        _ if server.message().contains("authentication failed") => CHECK_PASSWORD,
        SqlState::INVALID_AUTHORIZATION_SPECIFICATION => {
            "check the user and sslmode against the server's roles and pg_hba.conf"
        }
        _ => "check the connection's parameters, and see the server's log",
    }
}

fn tls_words(cause: &rustls::Error) -> (String, &'static str) {
    match cause {
        rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer | CertificateError::BadSignature) => (
            "the server's certificate is not signed by a trusted authority".to_owned(),
            "set sslrootcert to the file of the authority that signed it, or to `system` for a public one",
        ),
        rustls::Error::InvalidCertificate(
            CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. },
        ) => (
            "the server's certificate is for another host name".to_owned(),
            "set host to a name in the certificate; hostaddr can give the address to connect to",
        ),
        rustls::Error::InvalidCertificate(fault) => (
            format!("the server's certificate is not valid: {fault}"),
            "give the server a current X.509 version 3 certificate, and check sslrootcert and sslcrl",
        ),
        rustls::Error::AlertReceived(alert) => (
            format!("the server ended the TLS handshake with the alert {alert:?}"),
            "check that the server trusts the certificate in sslcert, if there is one, and allows the TLS version",
        ),
        _ => (format!("TLS failed: {cause}"), "check that the server offers TLS 1.2 or later"),
    }
}

fn driver_words(error: &tokio_postgres::Error) -> (String, &'static str) {
    let cause = error.source().map(ToString::to_string).unwrap_or_default();
    match cause.as_str() {
        "password missing" => ("the server asks for a password, and there is none".to_owned(), GIVE_PASSWORD),
        "server does not support TLS" => (
            "the server does not offer TLS, which sslmode requires".to_owned(),
            "set ssl = on in the server, or lower sslmode",
        ),
        "server did not use channel binding" => {
            (cause, "channel_binding=require needs TLS, and scram-sha-256 in pg_hba.conf")
        }
        _ if cause.starts_with("unsupported") => {
            (cause, "let this user log in with a password or a client certificate")
        }
        _ => (explain(error), CHECK_ADDRESS),
    }
}

//! Why a connection or a statement failed, in words.

use std::error::Error as _;
use std::io;
use std::time::Duration;

use regrant_core::{Error, ErrorKind};
use rustls::{AlertDescription, CertificateError, PeerIncompatible};
use tokio_postgres::error::{DbError, SqlState};

use super::hosts::Host;

const CHECK_ADDRESS: &str =
    "check the host and port, and that the server runs and can be reached from here";
const CHECK_PASSWORD: &str =
    "check the user, and the password in the connection string, PGPASSWORD or ~/.pgpass";
const GIVE_PASSWORD: &str = "give it in the connection string, PGPASSWORD or ~/.pgpass";
const CHECK_CLIENT: &str = "check that sslcert and sslkey hold a current certificate from an authority that the server trusts";
pub(super) const USABLE_KEYS: &str = "regrant's TLS takes keys of RSA (2048 to 8192 bits, and not of the type RSA-PSS), \
    ECDSA (P-256, P-384, P-521) or Ed25519, signed with SHA-2, and key exchange by X25519, P-256 or P-384";

/// One line with the server's message, SQLSTATE and detail, or else with the driver's cause.
pub(crate) fn explain(error: &tokio_postgres::Error) -> String {
    let text = match (error.as_db_error(), error.source()) {
        (Some(server), _) => {
            let detail = server
                .detail()
                .map(|detail| format!(": {detail}"))
                .unwrap_or_default();
            format!(
                "{} (SQLSTATE {}){detail}",
                server.message(),
                server.code().code()
            )
        }
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    };
    text.lines().collect::<Vec<_>>().join("; ")
}

/// Why no host would do.
pub(super) enum Refusal {
    /// The server is at `max_connections`, or at the CONNECTION LIMIT of the role or the database.
    ServerFull(Error),
    /// PgBouncer is at its limit of clients.
    PoolerFull(Error),
    Other(Error),
}

impl Refusal {
    pub(super) fn into_error(self) -> Error {
        match self {
            Self::ServerFull(error) | Self::PoolerFull(error) | Self::Other(error) => error,
        }
    }
}

/// Why one host would not do.
pub(super) enum Failure {
    Lookup(String),
    /// `connect_timeout` is over.
    Timeout(Duration),
    /// `--timeout` is over.
    Silence(Duration),
    /// What the server is, against `target_session_attrs`.
    Unwanted(&'static str),
    Driver(tokio_postgres::Error),
}

impl Failure {
    /// As in libpq, a server that answers and turns the login down ends the search.
    pub(super) fn allows_another_server(&self) -> bool {
        let Self::Driver(error) = self else {
            return true;
        };
        let unreachable = io_cause(error).is_some() && tls_cause(error).is_none();
        unreachable || error.is_closed() || error.code() == Some(&SqlState::CANNOT_CONNECT_NOW)
    }

    /// Whether to try again with TLS switched the other way. A wrong password is not sent twice.
    pub(super) fn may_depend_on_tls(&self) -> bool {
        let Self::Driver(error) = self else {
            return false;
        };
        tls_cause(error).is_some_and(would_fail_in_psql)
            || error.code() == Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION)
            || self.is_shut_out()
    }

    pub(super) fn is_shut_out(&self) -> bool {
        let Self::Driver(error) = self else {
            return false;
        };
        // The second is PgBouncer's.
        error.as_db_error().is_some_and(|server| {
            server.message().contains("pg_hba.conf") || server.message() == "SSL required"
        })
    }

    /// The cause, and the way out.
    fn words(&self) -> (String, &'static str) {
        match self {
            Self::Lookup(cause) => (
                format!("the name cannot be resolved: {cause}"),
                "check the host's name",
            ),
            Self::Timeout(limit) => (
                format!("no answer in {} s", limit.as_secs()),
                "check the host, the port and any firewall between, or raise connect_timeout",
            ),
            Self::Silence(limit) => (
                format!("no answer in {limit:?}"),
                "check the host, the port and any firewall between, or raise --timeout",
            ),
            Self::Unwanted(actual) => (
                format!("the server is {actual}"),
                "list a server that fits target_session_attrs",
            ),
            Self::Driver(error) => match (error.as_db_error(), tls_cause(error), io_cause(error)) {
                (Some(server), ..) => (explain(error), server_advice(server)),
                (_, Some(cause), _) => tls_words(cause),
                (.., Some(cause)) => io_words(error, cause),
                _ => driver_words(error),
            },
        }
    }
}

/// One line for all the hosts that were tried.
pub(super) fn report(
    failures: &[(&Host, Failure)],
    ignored_password_file: Option<&str>,
) -> Refusal {
    let (mut causes, mut advice) = (Vec::new(), Vec::new());
    for (host, failure) in failures {
        let (cause, help) = failure.words();
        causes.push(format!("{host}: {cause}"));
        let help = ignored_password_file
            .filter(|_| help == GIVE_PASSWORD)
            .unwrap_or(help);
        if !advice.contains(&help) {
            advice.push(help);
        }
    }
    let error = Error::new(
        ErrorKind::Connection,
        format!("cannot connect to {}", causes.join("; nor to ")),
    );
    let error = advice.into_iter().fold(error, Error::help);
    // A server that answers ends the search, so its answer is the last.
    let Some((_, Failure::Driver(last))) = failures.last() else {
        return Refusal::Other(error);
    };
    match last.as_db_error() {
        Some(answer) if *answer.code() == SqlState::TOO_MANY_CONNECTIONS => {
            Refusal::ServerFull(error)
        }
        Some(answer) if is_pooler_full(answer) => Refusal::PoolerFull(error),
        _ => Refusal::Other(error),
    }
}

/// PgBouncer gives all its refusals one SQLSTATE.
fn is_pooler_full(answer: &DbError) -> bool {
    answer.message().starts_with("no more connections allowed")
        || answer.message().starts_with("client connections exceeded")
}

/// psql goes on in plain text after any failed handshake, but OpenSSL can use keys, signatures and certificates that
/// rustls cannot. So only these verdicts, which the two share, lead to plain text.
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

fn io_cause(error: &tokio_postgres::Error) -> Option<&io::Error> {
    error.source()?.downcast_ref()
}

fn tls_cause(error: &tokio_postgres::Error) -> Option<&rustls::Error> {
    io_cause(error)?.get_ref()?.downcast_ref()
}

fn server_advice(server: &DbError) -> &'static str {
    match *server.code() {
        SqlState::INVALID_PASSWORD => CHECK_PASSWORD,
        SqlState::INVALID_CATALOG_NAME => {
            "check the database's name in the connection string or PGDATABASE"
        }
        SqlState::INSUFFICIENT_PRIVILEGE => "grant this user CONNECT on the database",
        SqlState::TOO_MANY_CONNECTIONS | SqlState::CANNOT_CONNECT_NOW => {
            "run again once the server takes connections"
        }
        _ if is_pooler_full(server) => "run again once PgBouncer takes connections",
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
        rustls::Error::InvalidCertificate(
            CertificateError::UnsupportedSignatureAlgorithmContext { .. }
            | CertificateError::UnsupportedSignatureAlgorithmForPublicKeyContext { .. },
        ) => ("the server's TLS certificate has a signature of a kind that regrant cannot use".to_owned(), USABLE_KEYS),
        rustls::Error::PeerIncompatible(PeerIncompatible::NoSignatureSchemesInCommon) => {
            ("the server's TLS key is of a kind or size that regrant cannot use".to_owned(), USABLE_KEYS)
        }
        rustls::Error::AlertReceived(AlertDescription::HandshakeFailure | AlertDescription::InsufficientSecurity) => (
            "the server ended the TLS handshake: it has no key, signature or cipher that regrant can use".to_owned(),
            USABLE_KEYS,
        ),
        rustls::Error::InvalidCertificate(fault) => (
            format!("the server's TLS certificate is not valid: {fault}"),
            "give the server a current X.509 version 3 certificate, and check sslrootcert and sslcrl",
        ),
        rustls::Error::AlertReceived(alert) => (
            format!("the server ended the TLS handshake with the alert {alert:?}"),
            "check that the server trusts the certificate in sslcert, if there is one, and allows the TLS version",
        ),
        _ => (format!("TLS failed: {cause}"), "check that the server offers TLS 1.2 or later"),
    }
}

/// The driver tells its kinds of error apart only in their text.
fn io_words(error: &tokio_postgres::Error, cause: &io::Error) -> (String, &'static str) {
    if cause.to_string().starts_with("SCRAM iteration count") {
        return (
            "this user's password is stored with more than 100000 SCRAM iterations, which is the most that regrant computes"
                .to_owned(),
            "set the password again in a session with a lower scram_iterations, or log in with a client certificate",
        );
    }
    if error.to_string().contains("TLS handshake") {
        return (
            format!("the TLS handshake failed: {cause}"),
            "check the host's name, and see the server's log",
        );
    }
    (cause.to_string(), CHECK_ADDRESS)
}

fn driver_words(error: &tokio_postgres::Error) -> (String, &'static str) {
    let cause = error.source().map(ToString::to_string).unwrap_or_default();
    match cause.as_str() {
        "password missing" => (
            "the server asks for a password, and there is none".to_owned(),
            GIVE_PASSWORD,
        ),
        "server does not support TLS" => (
            "the server does not offer TLS, which sslmode requires".to_owned(),
            "set ssl = on in the server, or lower sslmode",
        ),
        "server did not use channel binding" => (
            cause,
            "channel_binding=require needs TLS, scram-sha-256 in pg_hba.conf, and a certificate whose signature is RSA \
                     PKCS #1, or ECDSA with SHA-256 or SHA-384",
        ),
        _ if cause.starts_with("unsupported") => (
            cause,
            "let this user log in with a password or a client certificate",
        ),
        _ => (explain(error), CHECK_ADDRESS),
    }
}

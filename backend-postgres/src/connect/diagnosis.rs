//! Puts the driver's errors into words, each with a way out.
//!
//! An error is recognised by its SQLSTATE or its Rust type wherever that tells it from others.
//! Every case in which only the text does so is in this file, with the reason.

use std::error::Error as _;
use std::io;

use rustls::{AlertDescription, CertificateError, PeerIncompatible};
use tokio_postgres::error::{DbError, SqlState};

const CHECK_ADDRESS: &str =
    "check the host and port, and that the server runs and can be reached from here";
pub(super) const USABLE_KEYS: &str = "regrant's TLS takes keys of RSA (2048 to 8192 bits, and not \
    of the type RSA-PSS), ECDSA (P-256, P-384, P-521) or Ed25519, signed with SHA-2, and key \
    exchange by X25519, P-256 or P-384";

/// One line with the server's message, SQLSTATE and detail, or else with the driver's cause.
pub(crate) fn explain(error: &tokio_postgres::Error) -> String {
    let text = if let Some(answer) = error.as_db_error() {
        let headline = format!("{} (SQLSTATE {})", answer.message(), answer.code().code());
        match answer.detail() {
            Some(detail) => format!("{headline}: {detail}"),
            None => headline,
        }
    } else if let Some(cause) = error.source() {
        format!("{error}: {cause}")
    } else {
        error.to_string()
    };
    text.lines().collect::<Vec<_>>().join("; ")
}

/// Why a login to one host failed, and what to do about it.
pub(super) struct Diagnosis {
    pub cause: String,
    pub advice: String,
}

impl Diagnosis {
    pub(super) fn new(cause: impl Into<String>, advice: impl Into<String>) -> Self {
        Self {
            cause: cause.into(),
            advice: advice.into(),
        }
    }

    /// `ignored_password_file` says why the password file was not read, if it was not. That is the
    /// best advice when the server asks for a password and there is none.
    pub(super) fn of(error: &tokio_postgres::Error, ignored_password_file: Option<&str>) -> Self {
        match DriverError::of(error) {
            DriverError::Server(answer) => Self::new(explain(error), answer.advice()),
            DriverError::Tls(cause) => Self::of_tls(cause),
            DriverError::TooManyScramIterations => Self::new(
                "this user's password is stored with more than 100000 SCRAM iterations, which is \
                 the most that regrant computes",
                "set the password again in a session with a lower scram_iterations, or log in \
                 with a client certificate",
            ),
            DriverError::Handshake(cause) => Self::new(
                format!("the TLS handshake failed: {cause}"),
                "check the host's name, and see the server's log",
            ),
            DriverError::Network(cause) => Self::new(cause.to_string(), CHECK_ADDRESS),
            DriverError::NoPassword => Self::new(
                "the server asks for a password, and there is none",
                ignored_password_file
                    .unwrap_or("give it in the connection string, PGPASSWORD or a password file"),
            ),
            DriverError::NoTls => Self::new(
                "the server does not offer TLS, which sslmode requires",
                "set ssl = on in the server, or lower sslmode",
            ),
            DriverError::NoChannelBinding(cause) => Self::new(
                cause,
                "channel_binding=require needs TLS, scram-sha-256 in pg_hba.conf, and a \
                 certificate whose signature is RSA PKCS #1, or ECDSA with SHA-256 or SHA-384",
            ),
            DriverError::UnsupportedMethod(cause) => Self::new(
                cause,
                "let this user log in with a password or a client certificate",
            ),
            DriverError::Other => Self::new(explain(error), CHECK_ADDRESS),
        }
    }

    fn of_tls(cause: &rustls::Error) -> Self {
        match cause {
            rustls::Error::InvalidCertificate(fault) => Self::of_certificate(fault),
            rustls::Error::PeerIncompatible(PeerIncompatible::NoSignatureSchemesInCommon) => {
                Self::new(
                    "the server's TLS key is of a kind or size that regrant cannot use",
                    USABLE_KEYS,
                )
            }
            rustls::Error::AlertReceived(
                AlertDescription::HandshakeFailure | AlertDescription::InsufficientSecurity,
            ) => Self::new(
                "the server ended the TLS handshake: it has no key, signature or cipher that \
                 regrant can use",
                USABLE_KEYS,
            ),
            rustls::Error::AlertReceived(alert) => Self::new(
                format!("the server ended the TLS handshake with the alert {alert:?}"),
                "check that the server trusts the certificate in sslcert, if there is one, and \
                 allows the TLS version",
            ),
            _ => Self::new(
                format!("TLS failed: {cause}"),
                "check that the server offers TLS 1.2 or later",
            ),
        }
    }

    fn of_certificate(fault: &CertificateError) -> Self {
        match fault {
            CertificateError::UnknownIssuer | CertificateError::BadSignature => Self::new(
                "the server's certificate is not signed by a trusted authority",
                "set sslrootcert to the file of the authority that signed it, or to `system` for \
                 a public one",
            ),
            CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. } => {
                Self::new(
                    "the server's certificate is for another host name",
                    "set host to a name in the certificate; hostaddr can give the address to \
                     connect to",
                )
            }
            CertificateError::UnsupportedSignatureAlgorithmContext { .. }
            | CertificateError::UnsupportedSignatureAlgorithmForPublicKeyContext { .. } => {
                Self::new(
                    "the server's TLS certificate has a signature of a kind that regrant \
                     cannot use",
                    USABLE_KEYS,
                )
            }
            _ => Self::new(
                format!("the server's TLS certificate is not valid: {fault}"),
                "give the server a current X.509 version 3 certificate, and check sslrootcert and \
                 sslcrl",
            ),
        }
    }
}

/// What went wrong in the driver's attempt to log in.
enum DriverError<'a> {
    Server(ServerAnswer),
    Tls(&'a rustls::Error),
    TooManyScramIterations,
    /// The TLS handshake failed, and not by a verdict of rustls.
    Handshake(&'a io::Error),
    Network(&'a io::Error),
    NoPassword,
    NoTls,
    NoChannelBinding(String),
    /// The server asks for a way to log in, such as GSSAPI, that the driver lacks.
    UnsupportedMethod(String),
    Other,
}

impl<'a> DriverError<'a> {
    fn of(error: &'a tokio_postgres::Error) -> Self {
        if let Some(answer) = error.as_db_error() {
            return Self::Server(ServerAnswer::of(answer));
        }
        if let Some(cause) = tls_cause(error) {
            return Self::Tls(cause);
        }
        // The driver keeps its kinds of error private, so the rest differ only in their text.
        if let Some(cause) = io_cause(error) {
            if cause.to_string().starts_with("SCRAM iteration count") {
                return Self::TooManyScramIterations;
            }
            if error.to_string().contains("TLS handshake") {
                return Self::Handshake(cause);
            }
            return Self::Network(cause);
        }
        let Some(cause) = error.source() else {
            return Self::Other;
        };
        let cause = cause.to_string();
        match cause.as_str() {
            "password missing" => Self::NoPassword,
            "server does not support TLS" => Self::NoTls,
            "server did not use channel binding" => Self::NoChannelBinding(cause),
            _ if cause.starts_with("unsupported") => Self::UnsupportedMethod(cause),
            _ => Self::Other,
        }
    }
}

/// Why a server, or PgBouncer in front of it, turned a login down.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ServerAnswer {
    WrongPassword,
    NoSuchDatabase,
    NoConnectPrivilege,
    /// The server is at `max_connections`, or the role or the database at its CONNECTION LIMIT.
    ServerFull,
    /// The server is starting, stopping or recovering.
    NotReady,
    PoolerFull,
    NoSuchPoolerDatabase,
    BadClientCertificate,
    /// The role does not exist or cannot log in, or pg_hba.conf keeps it out.
    NotAuthorized,
    Other,
}

impl ServerAnswer {
    pub(super) fn of(answer: &DbError) -> Self {
        let message = answer.message();
        match *answer.code() {
            SqlState::INVALID_PASSWORD => Self::WrongPassword,
            SqlState::INVALID_CATALOG_NAME => Self::NoSuchDatabase,
            SqlState::INSUFFICIENT_PRIVILEGE => Self::NoConnectPrivilege,
            SqlState::TOO_MANY_CONNECTIONS => Self::ServerFull,
            SqlState::CANNOT_CONNECT_NOW => Self::NotReady,
            // PgBouncer gives all its refusals one SQLSTATE.
            _ if message.starts_with("no more connections allowed") => Self::PoolerFull,
            _ if message.starts_with("client connections exceeded") => Self::PoolerFull,
            _ if message.starts_with("no such database") => Self::NoSuchPoolerDatabase,
            // These come from PgBouncer too, or from PostgreSQL under the general SQLSTATE below.
            _ if message.contains("certificate") => Self::BadClientCertificate,
            _ if message.contains("authentication failed") => Self::WrongPassword,
            SqlState::INVALID_AUTHORIZATION_SPECIFICATION => Self::NotAuthorized,
            _ => Self::Other,
        }
    }

    fn advice(self) -> &'static str {
        match self {
            Self::WrongPassword => {
                "check the user, and the password in the connection string, PGPASSWORD or the \
                 password file"
            }
            Self::NoSuchDatabase => {
                "check the database's name in the connection string or PGDATABASE"
            }
            Self::NoConnectPrivilege => "grant this user CONNECT on the database",
            Self::ServerFull | Self::NotReady => "run again once the server takes connections",
            Self::PoolerFull => "run again once PgBouncer takes connections",
            Self::NoSuchPoolerDatabase => {
                "check the database's name against those that PgBouncer serves"
            }
            Self::BadClientCertificate => {
                "check that sslcert and sslkey hold a current certificate from an authority that \
                 the server trusts"
            }
            Self::NotAuthorized => {
                "check the user and sslmode against the server's roles and pg_hba.conf"
            }
            Self::Other => "check the connection's parameters, and see the server's log",
        }
    }
}

/// Whether pg_hba.conf, or PgBouncer's demand for TLS, rules out this way of connecting.
///
/// Only the text shows it: PostgreSQL gives the same SQLSTATE when a role does not exist, and even
/// names the same routine when a client certificate is missing.
pub(super) fn is_rejected_by_hba(answer: &DbError) -> bool {
    answer.message().contains("pg_hba.conf") || answer.message() == "SSL required"
}

pub(super) fn io_cause(error: &tokio_postgres::Error) -> Option<&io::Error> {
    error.source()?.downcast_ref()
}

pub(super) fn tls_cause(error: &tokio_postgres::Error) -> Option<&rustls::Error> {
    io_cause(error)?.get_ref()?.downcast_ref()
}

//! Connecting and logging in, and wording what goes wrong on a connection.

use std::io;
use std::sync::Arc;

use ldap3::{Ldap, LdapConnAsync, LdapConnSettings, LdapError, LdapResult, StdStream};
use regrant_core::{Environment, Error, Options, Result};
use secrecy::{ExposeSecret, SecretString};
use tokio::net::TcpStream;
use tokio::task::AbortHandle;

use super::settings::{Security, Settings};
use crate::errors::{connection_error, in_time, quoted, without_secret};
use crate::{address, tls};

/// A login on a server. Any number of requests can be in flight on it.
pub(super) struct Connection<'a> {
    pub settings: &'a Settings,
    options: &'a Options,
    ldap: Ldap,
    password: Option<SecretString>,
    /// The task that owns the socket.
    driver: AbortHandle,
}

impl<'a> Connection<'a> {
    pub async fn open(settings: &'a Settings, options: &'a Options) -> Result<Self> {
        // An empty secret is an error here, so an empty password is never sent.
        let password = match &settings.login {
            Some(login) => Some(login.password.read(&options.environment)?),
            None => None,
        };
        let server = address::shown(&settings.url);
        let (driver, ldap) =
            in_time(server, options, connect(settings, &options.environment)).await?;
        let connection = Self {
            settings,
            options,
            ldap,
            password,
            driver: tokio::spawn(driver.drive()).abort_handle(),
        };
        connection.in_time(connection.log_in()).await?;
        Ok(connection)
    }

    async fn log_in(&self) -> Result<()> {
        let (Some(login), Some(password)) = (&self.settings.login, &self.password) else {
            return Ok(());
        };
        let mut ldap = self.handle();
        let answer = ldap.simple_bind(&login.dn, password.expose_secret()).await;
        let result = answer.map_err(|_| self.lost())?;
        if result.rc == 0 {
            return Ok(());
        }
        let message = format!(
            "{} refused the login {}: {}",
            self.server(),
            quoted(&login.dn),
            self.describe(&result)
        );
        let help = format!("check `bind_dn`, and the password in {}", login.password);
        Err(connection_error(message).help(help))
    }

    /// What one request is made through.
    pub fn handle(&self) -> Ldap {
        self.ldap.clone()
    }

    pub fn server(&self) -> &str {
        address::shown(&self.settings.url)
    }

    pub async fn in_time<T>(&self, answer: impl Future<Output = Result<T>>) -> Result<T> {
        in_time(self.server(), self.options, answer).await
    }

    /// ldap3's own error only says which of its channels closed.
    pub fn lost(&self) -> Error {
        let message = format!("{} broke off, or did not answer in LDAP", self.server());
        connection_error(message).help("try again, and check the URL's scheme and port")
    }

    pub fn malformed(&self) -> Error {
        malformed(self.settings)
    }

    /// "result 49 (invalid credentials)", with whatever else the server said.
    pub fn describe(&self, result: &LdapResult) -> String {
        let meaning = match result.rc {
            3 => " (time limit exceeded)",
            4 => " (size limit exceeded)",
            8 | 13 => " (TLS is required)",
            10 => " (referral)",
            11 => " (administrative limit exceeded)",
            32 => " (no such object)",
            34 => " (invalid DN)",
            49 => " (invalid credentials)",
            50 => " (insufficient access)",
            51 | 52 => " (busy or unavailable)",
            53 => " (unwilling to perform)",
            _ => "",
        };
        let mut words = format!("result {}{meaning}", result.rc);
        let said = format!("{} {}", result.text, result.refs.join(" "));
        let said = without_secret(&said, self.password.as_ref());
        if !said.is_empty() {
            words += &format!(": {said}");
        }
        words
    }

    /// Says goodbye, so that the server does not log a lost connection.
    pub async fn close(&self) {
        let mut ldap = self.handle();
        let _ = tokio::time::timeout(self.options.timeout, ldap.unbind()).await;
    }
}

impl Drop for Connection<'_> {
    fn drop(&mut self) {
        self.driver.abort();
    }
}

pub(super) fn malformed(settings: &Settings) -> Error {
    let server = address::shown(&settings.url);
    connection_error(format!("{server} sent a malformed answer"))
        .help("check that it is an LDAP server")
}

async fn connect(settings: &Settings, environment: &Environment) -> Result<(LdapConnAsync, Ldap)> {
    let server = address::shown(&settings.url);
    let ca_cert_file = settings.ca_cert_file.as_deref();
    let security = Security::of(&settings.url, ca_cert_file);
    let mut setup = LdapConnSettings::new().set_starttls(security == Security::StartTls);
    if security != Security::Plain {
        setup = setup.set_config(Arc::new(tls::client_config(ca_cert_file, environment)?));
    }
    let socket = open_socket(settings, security).await.map_err(|error| {
        connection_error(format!("cannot connect to {server}: {error}"))
            .help("check that the server is up, and the host and port in `ldap`")
    })?;
    let setup = setup.set_std_stream(StdStream::Tcp(socket));
    match LdapConnAsync::from_url_with_settings(setup, &settings.url).await {
        Ok(connection) => Ok(connection),
        Err(LdapError::LdapResult { result }) => {
            let message = format!("{server} refused StartTLS with result {}", result.rc);
            Err(connection_error(message)
                .help("nothing is sent in plain text: turn on TLS there, or use ldaps://"))
        }
        Err(error) => {
            let message = format!("cannot set up TLS with {server}: {error}");
            Err(connection_error(message)
                .help("if a private authority signed its certificate, set `ca_cert_file`")
                .help("the URL needs a host name from the certificate, and its scheme's port"))
        }
    }
}

/// ldap3 would leave Nagle's algorithm on, which holds back requests that are sent side by side.
async fn open_socket(settings: &Settings, security: Security) -> io::Result<std::net::TcpStream> {
    let usual_port = if security == Security::Ldaps {
        636
    } else {
        389
    };
    let port = settings.url.port().unwrap_or(usual_port);
    let socket = TcpStream::connect((address::host(&settings.url), port)).await?;
    if security == Security::Plain && !socket.peer_addr()?.ip().is_loopback() {
        return Err(io::Error::other("its name does not lead to loopback"));
    }
    socket.set_nodelay(true)?;
    socket.into_std()
}

//! Starting a session, no more often than the credential allows.

use std::collections::HashSet;
use std::hash::BuildHasher;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::Duration;

use regrant_core::Result;
use secrecy::{ExposeSecret, SecretString};
use snowflake_connector_rs as driver;

use super::address::Address;
use super::credential::{Credential, Repetition};
use super::failure::Failure;
use super::proxy::proxy_for;
use super::settings::{Settings, invalid};
use super::{Timeout, fetch, with_retries};

/// After 60 s the driver gives up on the browser and reads the standard input instead. That read
/// cannot be cancelled, and in an unattended run nobody would answer it.
const LONGEST_SIGN_ON: Duration = Duration::from_secs(59);

/// A hash of each passcode that this process has sent, with its server and user. A connection
/// cannot keep this itself: two targets can share a user, and an apply may connect anew.
static SENT_PASSCODES: LazyLock<Mutex<HashSet<u64>>> = LazyLock::new(Mutex::default);

/// All that it takes to start a session. The first and every later one are alike.
pub(super) struct Login {
    /// The login in words: "Snowflake account myorg-prod as ci".
    pub description: String,
    /// The fingerprint of its key, if it is by key pair.
    pub key: Option<String>,
    client: driver::Client,
    repetition: Repetition,
    /// The server and the user, whichever way they were spelled.
    identity: String,
    /// The statement that sets the secondary roles, which the driver cannot send with the login.
    secondary_roles: Option<&'static str>,
}

impl Login {
    pub fn new(settings: &Settings<'_>, timeout: Duration) -> Result<Self> {
        let address = Address::of(settings)?;
        let Some(user) = settings.get("user") else {
            return Err(invalid("the Snowflake connection has no `user`")
                .help("name the user that logs in"));
        };
        let credential = Credential::of(settings)?;
        let mut transport = driver::TransportConfig::new();
        if let Some(proxy) = proxy_for(&address.url, settings)? {
            transport = transport.with_proxy(proxy);
        }
        // The driver's own limit leaves out the download of a result, so it is set out of the way.
        let queries =
            driver::QueryConfig::default().with_query_response_timeout(timeout.saturating_mul(2));
        let config = driver::ClientConfig::new(user, address.account_name(), credential.config)
            .with_endpoint(driver::EndpointConfig::custom_base_url(address.url.clone()))
            .with_transport(transport)
            .with_session(session_config(settings))
            .with_query(queries);
        let client = driver::Client::new(config).map_err(|error| {
            invalid(format!("cannot set up a connection to Snowflake: {error}"))
        })?;
        Ok(Self {
            description: format!("Snowflake account {} as {user}", address.account),
            key: credential.key,
            client,
            repetition: credential.repetition,
            identity: format!("{} {}", address.url, user.to_uppercase()),
            secondary_roles: secondary_roles(settings)?,
        })
    }

    pub async fn start_session(&self, timeout: &Timeout) -> Result<Arc<driver::Session>, Failure> {
        let session = match &self.repetition {
            Repetition::Harmless => {
                with_retries(|| timeout.bound(self.client.create_session())).await?
            }
            Repetition::SendsPush => self.try_once(timeout).await?,
            Repetition::OpensBrowser => self.sign_on(timeout).await?,
            Repetition::ReplaysPasscode(passcode) => {
                self.spend(passcode)?;
                self.try_once(timeout).await?
            }
        };
        if let Some(sql) = self.secondary_roles
            && let Err(failure) = with_retries(|| timeout.bound(fetch(&session, sql))).await
        {
            // As an SQL error, it would pass for the answer to the statement that waits.
            return Err(Failure::Login(format!("{sql} failed: {failure}")));
        }
        Ok(Arc::new(session))
    }

    async fn try_once(&self, timeout: &Timeout) -> Result<driver::Session, Failure> {
        let answer = timeout.bound(self.client.create_session()).await;
        answer.map_err(not_retried)
    }

    async fn sign_on(&self, timeout: &Timeout) -> Result<driver::Session, Failure> {
        let limit = timeout.limit.min(LONGEST_SIGN_ON);
        match tokio::time::timeout(limit, self.client.create_session()).await {
            Ok(Ok(session)) => Ok(session),
            Ok(Err(error)) => Err(not_retried(Failure::from_driver(&error))),
            Err(_) => Err(Failure::Login(format!(
                "the sign-on in a browser did not end within {limit:?}; an unattended run needs a \
                 key pair or a token"
            ))),
        }
    }

    /// Marks a passcode as sent, or fails if it has been. A request that got no answer counts, as
    /// it may have arrived.
    fn spend(&self, passcode: &SecretString) -> Result<(), Failure> {
        let mut sent = SENT_PASSCODES
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let hash = sent
            .hasher()
            .hash_one((&self.identity, passcode.expose_secret()));
        if sent.insert(hash) {
            return Ok(());
        }
        let message = "another login is needed, and the passcode has been used; run again with a \
                       new one, or use a key pair";
        Err(Failure::Login(message.to_owned()))
    }
}

fn not_retried(failure: Failure) -> Failure {
    match failure {
        Failure::Transient(reason) => Failure::Unanswered(format!(
            "{reason}; a login that needs a passcode or a person is not retried"
        )),
        other => other,
    }
}

fn session_config(settings: &Settings<'_>) -> driver::SessionConfig {
    let mut session = driver::SessionConfig::new();
    if let Some(role) = settings.get("role") {
        session = session.with_role(role);
    }
    for (name, value) in &settings.session_parameters {
        session = session.with_session_parameter(name, value.clone());
    }
    // These come last, so that neither the connection nor the account can change them.
    session
        // With this on, a statement about "t" would reach T.
        .with_session_parameter("QUOTED_IDENTIFIERS_IGNORE_CASE", false.into())
        // Any other value cuts a listing short, with no error.
        .with_session_parameter("ROWS_PER_RESULTSET", 0.into())
        .with_session_parameter("QUERY_TAG", "regrant".into())
}

fn secondary_roles(settings: &Settings<'_>) -> Result<Option<&'static str>> {
    let Some(roles) = settings.get("secondary_roles") else {
        return Ok(None);
    };
    match roles.to_ascii_uppercase().as_str() {
        "ALL" => Ok(Some("USE SECONDARY ROLES ALL")),
        "NONE" => Ok(Some("USE SECONDARY ROLES NONE")),
        _ => Err(invalid("`secondary_roles` must be ALL or NONE")),
    }
}

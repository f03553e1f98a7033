//! A logged-in connection that mends itself. This is the one place that retries.

mod dial;
mod files;
mod login;
mod rpc;
mod settings;

use std::sync::Arc;
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use regrant_core::{Error, ErrorKind, Options, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use tokio::sync::{Mutex, Semaphore};

pub(crate) use self::dial::Address;
pub(crate) use self::login::{Facade, Flavour, Peer};
use self::rpc::Rpc;
pub(crate) use self::settings::Keys;
use self::settings::Settings;

/// Enough to hide the latency of a distant controller, and few enough not to crowd its other clients.
const MOST_IN_FLIGHT: usize = 64;
/// Four more tries, over a second and a half.
const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(100))
    .with_max_times(4);

/// The controller's "no", to a call or to one item of it.
#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Rejection {
    #[serde(default)]
    pub message: String,
    #[serde(default)]
    pub code: String,
}

impl Rejection {
    pub fn is_denied(&self) -> bool {
        matches!(self.code.as_str(), "unauthorized access" | "forbidden")
    }

    /// Some of 4.0's and JAAS's errors say so only in words.
    pub fn is_not_found(&self) -> bool {
        self.code.ends_with("not found") || self.message.contains("not found")
    }

    /// A grant of a level that is already held. It has no code, and what comes before these words varies.
    pub fn is_duplicate(&self) -> bool {
        self.message.contains("access or greater")
    }

    pub fn is_passing(&self) -> bool {
        matches!(self.code.as_str(), "try again" | "upgrade in progress")
            || self.message.contains("maintenance in progress")
    }
}

#[derive(Clone, Debug)]
pub(crate) enum CallError {
    Rejected(Rejection),
    /// No answer came, so the call may or may not have taken effect.
    Lost(String),
    /// Trying again would not help.
    Fatal(Error),
}

impl CallError {
    fn is_passing(&self) -> bool {
        match self {
            Self::Rejected(rejection) => rejection.is_passing(),
            Self::Lost(_) => true,
            Self::Fatal(_) => false,
        }
    }
}

impl From<Error> for CallError {
    fn from(error: Error) -> Self {
        Self::Fatal(error)
    }
}

impl From<CallError> for Error {
    fn from(error: CallError) -> Self {
        match error {
            CallError::Rejected(Rejection { message, .. }) => {
                Error::new(ErrorKind::Connection, format!("the controller answered: {message}"))
            }
            CallError::Lost(cause) => {
                Error::new(ErrorKind::Connection, format!("cannot reach the controller: {cause}"))
                    .help("check its addresses and the network; JUJU_CONNECTION_TIMEOUT sets the seconds to wait, up to --timeout")
            }
            CallError::Fatal(error) => error,
        }
    }
}

pub(crate) struct Client {
    pub peer: Peer,
    settings: Settings,
    /// Once logging in again has failed for good, every caller gets that error at once.
    rpc: Mutex<Result<Arc<Rpc>, Error>>,
    slots: Semaphore,
}

impl Client {
    pub async fn connect(keys: &Keys, options: &Options) -> Result<Self> {
        let mut settings = Settings::resolve(keys, &options.environment)?;
        settings.timeout = settings.timeout.min(options.timeout);
        let (rpc, peer) = log_in(&settings, settings.uuid.as_deref()).await?;
        Ok(Self {
            peer,
            settings,
            rpc: Mutex::new(Ok(rpc)),
            slots: Semaphore::new(MOST_IN_FLIGHT),
        })
    }

    /// The controller's name in the Juju client's files, if they were used.
    pub fn alias(&self) -> Option<&str> {
        self.settings.alias.as_deref()
    }

    /// Makes a call that changes nothing, again if need be.
    pub async fn read<T: DeserializeOwned>(
        &self,
        facade: Facade,
        method: &str,
        params: Value,
    ) -> Result<T, CallError> {
        (|| self.once(facade, method, &params))
            .retry(BACKOFF)
            .when(CallError::is_passing)
            .await
    }

    /// Makes a call once. A revoke that is repeated on a level that has moved since can raise access.
    pub async fn once<T: DeserializeOwned>(
        &self,
        facade: Facade,
        method: &str,
        params: &Value,
    ) -> Result<T, CallError> {
        let version = self.peer.version_of(facade)?;
        let _slot = self.slots.acquire().await;
        Ok(decode(
            method,
            self.open()
                .await?
                .call(facade.name, version, method, params)
                .await?,
        )?)
    }

    async fn open(&self) -> Result<Arc<Rpc>> {
        let mut rpc = self.rpc.lock().await;
        if rpc.as_ref().is_ok_and(|rpc| !rpc.is_open()) {
            *rpc = log_in(&self.settings, Some(&self.peer.uuid))
                .await
                .map(|(rpc, _)| rpc);
        }
        rpc.clone()
    }
}

async fn log_in(settings: &Settings, expected: Option<&str>) -> Result<(Arc<Rpc>, Peer)> {
    let attempts = (|| login::log_in(settings)).retry(BACKOFF);
    let (rpc, peer) = attempts.when(CallError::is_passing).await.map_err(|error| match error {
        CallError::Lost(_) if settings.is_behind_tunnel => Error::from(error).help(
            "the Juju client reaches it through a Kubernetes tunnel: forward its port, and give that in `addresses`",
        ),
        error => error.into(),
    })?;
    match expected {
        Some(expected) if expected != peer.uuid => Err(Error::new(
            ErrorKind::Connection,
            format!(
                "controller {} answered where {expected} was expected",
                peer.uuid
            ),
        )
        .help("check the addresses; `juju controllers --refresh` updates the Juju client's")),
        _ => Ok((rpc, peer)),
    }
}

fn decode<T: DeserializeOwned>(method: &str, reply: Value) -> Result<T> {
    serde_json::from_value(reply).map_err(|error| {
        Error::new(
            ErrorKind::Connection,
            format!("the controller's answer to {method} cannot be read: {error}"),
        )
        .help("this release of regrant knows Juju 2.9 to 4.0")
    })
}

/// Go writes an empty list or map as `null`.
pub(crate) fn list<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

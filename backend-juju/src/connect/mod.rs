//! A logged-in connection that mends itself. This is the one place that retries.

mod address;
mod cookies;
mod credentials;
mod dial;
mod error;
mod facade;
mod files;
mod login;
mod proxy;
mod reply;
mod rpc;
mod settings;
mod sources;
mod trust;

use std::sync::Arc;
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use regrant_core::{Error, ErrorKind, Options, Result};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::{Mutex, Semaphore};

pub(crate) use self::address::Address;
pub(crate) use self::error::{CallError, Rejection};
pub(crate) use self::facade::Facade;
use self::login::LoggedIn;
pub(crate) use self::login::Peer;
pub(crate) use self::reply::{BulkItem, BulkReply, null_as_empty};
use self::rpc::Rpc;
use self::settings::Settings;
pub(crate) use self::sources::ConnectionKeys;

/// Enough calls at once to hide the latency of a distant controller, and few enough not to crowd
/// its other clients.
const MAX_CALLS_IN_FLIGHT: usize = 64;
/// Four more tries, over a second and a half.
const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(100))
    .with_max_times(4);

/// A login on one controller. If the connection drops, the next call logs in again.
pub(crate) struct Client {
    pub peer: Peer,
    settings: Arc<Settings>,
    /// Where the API is served: for the controller, or for one of its models.
    path: String,
    /// Once logging in again has failed for good, every caller gets that error at once.
    rpc: Mutex<Result<Arc<Rpc>>>,
    call_slots: Semaphore,
}

impl Client {
    pub async fn connect(keys: &ConnectionKeys, options: &Options) -> Result<Self> {
        let settings = Arc::new(Settings::resolve(keys, options)?);
        let uuid = settings.expected_uuid.clone();
        Self::open(settings, "/api".to_owned(), uuid.as_deref()).await
    }

    /// A second login, for the calls that are only served for one model.
    pub async fn connect_to_model(&self, model_uuid: &str) -> Result<Self> {
        let path = format!("/model/{model_uuid}/api");
        Self::open(self.settings.clone(), path, Some(&self.peer.uuid)).await
    }

    async fn open(settings: Arc<Settings>, path: String, uuid: Option<&str>) -> Result<Self> {
        let LoggedIn { rpc, peer } = log_in(&settings, &path, uuid).await?;
        Ok(Self {
            peer,
            settings,
            path,
            rpc: Mutex::new(Ok(rpc)),
            call_slots: Semaphore::new(MAX_CALLS_IN_FLIGHT),
        })
    }

    /// The controller's name in the Juju client's files, if they were used.
    pub fn alias(&self) -> Option<&str> {
        self.settings.alias.as_deref()
    }

    /// Makes a call that changes nothing, and repeats it after a transient failure.
    pub async fn query<T: DeserializeOwned>(
        &self,
        facade: Facade,
        method: &str,
        params: Value,
    ) -> Result<T, CallError> {
        let call = || self.call_once(facade, method, &params);
        call.retry(BACKOFF).when(CallError::is_transient).await
    }

    /// Makes a call and never repeats it. A revoke sets the level below the one that it names, so
    /// repeating it after someone else has lowered the level further would raise access.
    pub async fn call_once<T: DeserializeOwned>(
        &self,
        facade: Facade,
        method: &str,
        params: &Value,
    ) -> Result<T, CallError> {
        let version = self.peer.version_of(facade)?;
        let _slot = self.call_slots.acquire().await;
        let rpc = self.open_connection().await?;
        let reply = rpc.call(facade.name, version, method, params).await?;
        Ok(reply::decode(method, &reply)?)
    }

    /// Words the failure of a call for the person who has to mend it.
    pub fn explain(&self, error: CallError) -> Error {
        error.explain(&self.settings.timeout_name)
    }

    async fn open_connection(&self) -> Result<Arc<Rpc>> {
        let mut current = self.rpc.lock().await;
        if let Ok(rpc) = &*current
            && !rpc.is_open()
        {
            let logged_in = log_in(&self.settings, &self.path, Some(&self.peer.uuid)).await;
            *current = logged_in.map(|logged_in| logged_in.rpc);
        }
        current.clone()
    }
}

/// Logs in, with retries, and checks that the controller that answered is the expected one.
async fn log_in(settings: &Settings, path: &str, expected_uuid: Option<&str>) -> Result<LoggedIn> {
    let attempt = || login::log_in(settings, path);
    let logged_in = match attempt.retry(BACKOFF).when(CallError::is_transient).await {
        Ok(logged_in) => logged_in,
        Err(error @ CallError::NoAnswer { .. }) if settings.needs_port_forward => {
            return Err(error.explain(&settings.timeout_name).help(
                "the Juju client reaches it through a Kubernetes tunnel: forward its port, and \
                 give that in `addresses`, beside `controller`",
            ));
        }
        Err(error) => return Err(error.explain(&settings.timeout_name)),
    };

    let uuid = &logged_in.peer.uuid;
    if let Some(expected) = expected_uuid
        && expected != uuid
    {
        let message = format!("controller {uuid} answered where {expected} was expected");
        return Err(Error::new(ErrorKind::Connection, message)
            .help("check the addresses; `juju controllers --refresh` updates the Juju client's"));
    }
    Ok(logged_in)
}

//! What the operator writes to its resources: statuses, finalizers and events.
//!
//! Each write names the version that it was worked out from, and the API server refuses it if the
//! resource has changed since. That needs no retry, since the change is on its way to the operator
//! and leads to a new write. It also keeps a former leader from overwriting the next one.

use std::fmt::Debug;
use std::time::Duration;

use k8s_openapi::NamespaceResourceScope;
use kube::api::{Patch, PatchParams};
use kube::runtime::events::{Event, EventType, Recorder};
use kube::{Api, Client, Resource, ResourceExt};
use regrant_core::{Error, ErrorKind, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio::time::timeout;

use crate::resources::{
    AccessRequest, FINALIZER, LONGEST_MESSAGE, Phase, Progress, Standing, full_name, shorten,
};

/// What the operator is called in events, and as the owner of fields.
const OWN_NAME: &str = "regrant-operator";
const PATIENCE: Duration = Duration::from_secs(10);

/// An `AccessPolicy` or an `AccessRequest`.
pub trait OwnResource:
    Resource<DynamicType = (), Scope = NamespaceResourceScope>
    + Clone
    + Debug
    + DeserializeOwned
    + Send
    + Sync
    + 'static
{
}

impl OwnResource for crate::resources::AccessPolicy {}
impl OwnResource for AccessRequest {}

/// What came of a write that did not fail.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Write {
    Done,
    /// The resource has changed, or gone.
    Outdated,
}

/// Something for `kubectl describe` to show.
pub struct Notice {
    pub severity: EventType,
    pub reason: &'static str,
    pub message: String,
}

impl Notice {
    pub fn of(standing: &Standing, severity: EventType) -> Self {
        Self {
            severity,
            reason: standing.reason,
            message: standing.message.clone(),
        }
    }
}

#[derive(Clone)]
pub struct Cluster {
    pub client: Client,
}

impl Cluster {
    /// The resources of one kind that share `neighbour`'s namespace.
    pub fn beside<K>(&self, neighbour: &impl Resource) -> Api<K>
    where
        K: Resource<DynamicType = (), Scope = NamespaceResourceScope>,
    {
        let namespace = neighbour.namespace().unwrap_or_default();
        Api::namespaced(self.client.clone(), &namespace)
    }

    /// `resource` as it is now, unless it has gone.
    pub async fn latest<K: OwnResource>(&self, resource: &K) -> Result<Option<K>> {
        let found = self.find::<K>(resource, &resource.name_any()).await?;
        Ok(found.filter(|found| found.uid() == resource.uid()))
    }

    pub async fn find<K: OwnResource>(
        &self,
        neighbour: &impl Resource,
        name: &str,
    ) -> Result<Option<K>> {
        let api = self.beside::<K>(neighbour);
        call(&format!("read {name}"), api.get_opt(name)).await
    }

    pub async fn set_status<K: OwnResource>(
        &self,
        resource: &K,
        status: &impl Serialize,
    ) -> Result<Write> {
        let patch = Patch::Apply(json!({
            "apiVersion": K::api_version(&()),
            "kind": K::kind(&()),
            "metadata": { "resourceVersion": resource.resource_version() },
            "status": status,
        }));
        let parameters = PatchParams::apply(OWN_NAME).force();
        let api = self.beside::<K>(resource);
        let name = resource.name_any();
        let purpose = format!("write the status of {}", full_name(resource));
        write(&purpose, api.patch_status(&name, &parameters, &patch)).await
    }

    pub async fn add_finalizer<K: OwnResource>(&self, resource: &K) -> Result<Write> {
        let mut finalizers = resource.finalizers().to_vec();
        finalizers.push(FINALIZER.to_owned());
        self.set_finalizers(resource, finalizers).await
    }

    pub async fn remove_finalizer<K: OwnResource>(&self, resource: &K) -> Result<Write> {
        let mut finalizers = resource.finalizers().to_vec();
        finalizers.retain(|each| each != FINALIZER);
        self.set_finalizers(resource, finalizers).await
    }

    async fn set_finalizers<K: OwnResource>(
        &self,
        resource: &K,
        all: Vec<String>,
    ) -> Result<Write> {
        let patch = Patch::Merge(json!({
            "metadata": { "resourceVersion": resource.resource_version(), "finalizers": all },
        }));
        let parameters = PatchParams::default();
        let api = self.beside::<K>(resource);
        let name = resource.name_any();
        let purpose = format!("change the finalizers of {}", full_name(resource));
        write(&purpose, api.patch(&name, &parameters, &patch)).await
    }

    /// Brings a request's status up to date, and announces a new phase.
    pub async fn record_progress(
        &self,
        request: &AccessRequest,
        progress: &Progress,
    ) -> Result<()> {
        let status = request.status_for(progress);
        if request.status.as_ref() == Some(&status) {
            return Ok(());
        }

        let written = self.set_status(request, &status).await?;
        if written == Write::Done && request.phase() != status.phase {
            let severity = match progress.phase {
                Phase::Denied | Phase::Ending => EventType::Warning,
                Phase::Waiting | Phase::Active | Phase::Ended => EventType::Normal,
            };
            let notice = Notice::of(&progress.standing(), severity);
            self.announce(request, notice).await;
        }
        Ok(())
    }

    /// Publishes an event. The status and the logs have the same news, so it is tried only once.
    pub async fn announce<K: OwnResource>(&self, resource: &K, notice: Notice) {
        let event = Event {
            type_: notice.severity,
            reason: notice.reason.to_owned(),
            note: Some(shorten(&notice.message, LONGEST_MESSAGE)),
            action: "Reconcile".to_owned(),
            secondary: None,
        };
        // A recorder that was kept would merge events of one reason, and drop the later messages.
        let recorder = Recorder::new(self.client.clone(), OWN_NAME.into());
        let purpose = format!("publish an event for {}", full_name(resource));
        let subject = resource.object_ref(&());
        if let Err(error) = call(&purpose, recorder.publish(&event, &subject)).await {
            tracing::warn!("{}", error.headline());
        }
    }
}

async fn write<K>(purpose: &str, request: impl Future<Output = kube::Result<K>>) -> Result<Write> {
    let outcome = async {
        match request.await {
            Ok(_) => Ok(Write::Done),
            Err(kube::Error::Api(status)) if status.is_conflict() || status.is_not_found() => {
                Ok(Write::Outdated)
            }
            Err(error) => Err(error),
        }
    };
    call(purpose, outcome).await
}

/// Waits a while for one answer. `purpose` completes the sentence "cannot ...".
pub async fn call<T>(purpose: &str, request: impl Future<Output = kube::Result<T>>) -> Result<T> {
    match timeout(PATIENCE, request).await {
        Ok(answer) => answer.map_err(|cause| failure(purpose, &cause)),
        Err(_) => {
            let message = format!("cannot {purpose}: the API server does not answer");
            Err(Error::new(ErrorKind::Connection, message))
        }
    }
}

/// Its kind is `Refused` if trying again cannot help.
pub fn failure(purpose: &str, cause: &kube::Error) -> Error {
    let kube::Error::Api(status) = cause else {
        let mut message = format!("cannot {purpose}: {cause}");
        let causes = std::iter::successors(std::error::Error::source(cause), |it| it.source());
        if let Some(root) = causes.last() {
            message += &format!(": {root}");
        }
        return Error::new(ErrorKind::Connection, message);
    };
    let kind = match status.code {
        400 | 401 | 403 | 404 | 422 => ErrorKind::Refused,
        _ => ErrorKind::Connection,
    };
    Error::new(kind, format!("cannot {purpose}: {}", status.message.trim()))
}

/// The same for a watch that has failed, and will be started again.
pub fn watch_failure(purpose: &str, cause: &kube::runtime::watcher::Error) -> Error {
    use kube::runtime::watcher::Error::{InitialListFailed, WatchFailed, WatchStartFailed};
    match cause {
        InitialListFailed(cause) | WatchStartFailed(cause) | WatchFailed(cause) => {
            failure(purpose, cause)
        }
        other => Error::new(ErrorKind::Connection, format!("cannot {purpose}: {other}")),
    }
}

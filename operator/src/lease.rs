//! Leader election on a Lease, by the rules of Kubernetes' own controllers.
//!
//! With a duration of 15 s, the leader renews the Lease every 2 s or so. If none of its renewals
//! has worked for 10 s, it stops. A standby takes the Lease once it has seen it unchanged for 15 s.
//! Each measures on its own clock, so the machines need not agree on the time.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use k8s_openapi::jiff::Timestamp;
use kube::api::PostParams;
use kube::{Api, ResourceExt};
use regrant_core::{Error, ErrorKind, Result};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use crate::api::call;

/// One process's part in the election.
pub struct Candidate {
    api: Api<Lease>,
    name: String,
    identity: String,
    duration: Duration,
    tenure: Tenure,
    /// The Lease as another process last left it.
    sighting: Option<Sighting>,
}

struct Sighting {
    version: Option<String>,
    /// When it runs out, unless it changes.
    expires: Instant,
}

enum Attempt {
    Held,
    /// Another process has the Lease, or may think so.
    Taken,
}

/// Until when this process is sure to be the only leader.
#[derive(Clone)]
pub struct Tenure(Arc<Mutex<Instant>>);

impl Tenure {
    pub fn check(&self) -> Result<()> {
        if Instant::now() < *self.end() {
            return Ok(());
        }
        Err(lost("it could not be renewed in time"))
    }

    fn end(&self) -> MutexGuard<'_, Instant> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Candidate {
    pub fn new(api: Api<Lease>, name: String, duration: Duration) -> Self {
        // In a pod, this is the pod's name. The number tells two processes on one host apart.
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "regrant-operator".to_owned());
        Self {
            api,
            name,
            identity: format!("{host}_{:016x}", fastrand::u64(..)),
            duration,
            tenure: Tenure(Arc::new(Mutex::new(Instant::now()))),
            sighting: None,
        }
    }

    pub fn tenure(&self) -> Tenure {
        self.tenure.clone()
    }

    /// How long a process that has lost the Lease may take to roll back, before another starts.
    pub fn grace(&self) -> Duration {
        self.duration / 4
    }

    /// Waits until this process leads.
    pub async fn acquire(&mut self) -> Result<()> {
        let mut has_said_so = false;
        loop {
            match self.attempt().await {
                Ok(Attempt::Held) => break,
                Ok(Attempt::Taken) if has_said_so => {}
                Ok(Attempt::Taken) => {
                    tracing::info!(lease = self.name, "standing by");
                    has_said_so = true;
                }
                Err(error) if error.kind() == ErrorKind::Refused => {
                    return Err(error.help("check --lease-namespace and --lease-name"));
                }
                Err(error) => tracing::warn!("{}", error.headline()),
            }
            sleep(self.pause()).await;
        }
        tracing::info!(lease = self.name, identity = self.identity, "leading");
        Ok(())
    }

    /// Renews the Lease until it is lost, and says why it was.
    pub async fn keep(&mut self) -> Error {
        loop {
            let end = *self.tenure.end();
            let renewal = async {
                sleep(self.pause()).await;
                // One request that hangs must leave time for another.
                timeout(self.duration / 4, self.attempt()).await
            };
            match timeout_at(end, renewal).await {
                Ok(Ok(Ok(Attempt::Held))) => {}
                Ok(Ok(Ok(Attempt::Taken))) => {
                    *self.tenure.end() = Instant::now();
                    return lost("another process has taken it");
                }
                Ok(Ok(Err(error))) => tracing::warn!("{}", error.headline()),
                Ok(Err(_)) => tracing::warn!("the API server is slow to renew the Lease"),
                Err(_) => return lost("it could not be renewed in time"),
            }
        }
    }

    /// Lets a standby take over without waiting.
    pub async fn release(&self) -> Result<()> {
        let Some(mut lease) = self.read().await? else {
            return Ok(());
        };
        let spec = lease.spec.get_or_insert_default();
        if spec.holder_identity.take().as_ref() == Some(&self.identity) {
            let parameters = PostParams::default();
            let writing = self.api.replace(&self.name, &parameters, &lease);
            call("release the Lease", writing).await?;
        }
        Ok(())
    }

    fn pause(&self) -> Duration {
        (self.duration / 7).min(Duration::from_secs(2))
    }

    async fn read(&self) -> Result<Option<Lease>> {
        call("read the Lease", self.api.get_opt(&self.name)).await
    }

    async fn attempt(&mut self) -> Result<Attempt> {
        // A standby starts to count when it sees the write, which cannot be sooner than this.
        let began = Instant::now();
        let stored = self.read().await?;
        if self.is_anothers(stored.as_ref()) {
            return Ok(Attempt::Taken);
        }

        let parameters = PostParams::default();
        let is_new = stored.is_none();
        let mut lease = stored.unwrap_or_default();
        lease.metadata.name = Some(self.name.clone());
        self.sign(lease.spec.get_or_insert_default());
        let writing = async {
            let written = if is_new {
                self.api.create(&parameters, &lease).await
            } else {
                self.api.replace(&self.name, &parameters, &lease).await
            };
            match written {
                Ok(_) => Ok(true),
                Err(kube::Error::Api(status)) if status.code == 409 => Ok(false),
                Err(error) => Err(error),
            }
        };
        if !call("write the Lease", writing).await? {
            // It may only have got a label. The next attempt sees who has it.
            let message = "the Lease changed while it was being written";
            return Err(Error::new(ErrorKind::Conflict, message));
        }
        self.sighting = None;
        *self.tenure.end() = began + self.duration * 2 / 3;
        Ok(Attempt::Held)
    }

    fn is_anothers(&mut self, stored: Option<&Lease>) -> bool {
        let now = Instant::now();
        // Its holder goes on for a while after a Lease is deleted.
        let Some(lease) = stored else {
            return self.sighting.as_ref().is_some_and(|it| now < it.expires);
        };
        let spec = lease.spec.clone().unwrap_or_default();
        let holder = spec.holder_identity.unwrap_or_default();
        if holder.is_empty() || holder == self.identity {
            return false;
        }

        let version = lease.resource_version();
        if let Some(sighting) = self.sighting.as_ref().filter(|it| it.version == version) {
            return now < sighting.expires;
        }
        let duration = match spec.lease_duration_seconds {
            Some(seconds) => Duration::from_secs(seconds.unsigned_abs().into()),
            None => self.duration,
        };
        self.sighting = Some(Sighting {
            version,
            expires: now + duration,
        });
        true
    }

    fn sign(&self, spec: &mut LeaseSpec) {
        let now = MicroTime(Timestamp::now());
        if spec.holder_identity.as_ref() != Some(&self.identity) {
            spec.holder_identity = Some(self.identity.clone());
            spec.acquire_time = Some(now.clone());
            let earlier = spec.lease_transitions;
            spec.lease_transitions = Some(earlier.map_or(0, |count| count.saturating_add(1)));
        }
        spec.renew_time = Some(now);
        let seconds = self.duration.as_millis().div_ceil(1000);
        spec.lease_duration_seconds = Some(i32::try_from(seconds).unwrap_or(i32::MAX));
    }
}

fn lost(why: &str) -> Error {
    Error::new(ErrorKind::Conflict, format!("the Lease is lost: {why}"))
        .help("this process ends, so that only one acts; start it again to stand by")
}

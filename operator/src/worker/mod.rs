//! The work on one policy: between its resources and its [`Watch`].
//!
//! The watch runs on other threads, so that no expiry waits for a status to be written. All that
//! the two sides share is in the [`Ledger`].

mod approval;
mod findings;
mod host;
mod last_good;
mod ledger;
mod publisher;
mod requests;
mod secrets;
mod settings;
mod status;

use std::sync::Arc;
use std::time::Duration;

use kube::ResourceExt;
use regrant_core::watch::{Waker, Watch};
use regrant_core::{Error, ErrorKind, Loader, Stop};
use regrant_service::backends;
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::sleep;

use self::host::PolicyHost;
use self::ledger::Ledger;
use self::publisher::Publisher;
use self::secrets::Secrets;
use crate::context::Context;
use crate::resources::{AccessPolicy, AccessRequest, are_same, full_name};

/// The pause after a write has failed.
const RETRY: Duration = Duration::from_secs(2);

/// A policy and its requests, as last seen.
#[derive(Clone)]
pub struct Inputs {
    pub policy: Arc<AccessPolicy>,
    pub requests: Vec<Arc<AccessRequest>>,
}

impl Inputs {
    fn is_same_as(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.policy, &other.policy) && are_same(&self.requests, &other.requests)
    }
}

pub struct WorkerHandle {
    inputs: watch::Sender<Inputs>,
    stop: Stop,
}

impl WorkerHandle {
    pub fn update(&self, inputs: Inputs) {
        if self.inputs.borrow().policy.uid() != inputs.policy.uid() {
            // It is another policy of the same name, and inherits nothing.
            self.stop();
        } else if !self.inputs.borrow().is_same_as(&inputs) {
            self.inputs.send_replace(inputs);
        }
    }

    /// An apply that is under way is finished or rolled back first.
    pub fn stop(&self) {
        self.stop.request();
    }
}

pub struct Worker {
    context: Context,
    inputs: watch::Receiver<Inputs>,
    stop: Stop,
    secrets: Secrets,
    host: Arc<PolicyHost>,
    waker: Waker,
    /// The watch, until the Secrets have been read.
    unstarted: Option<Watch<'static>>,
    running: Option<JoinHandle<()>>,
}

impl Worker {
    /// From now on, the fleet's other policies wait for this one's first plans.
    pub fn new(context: Context, inputs: Inputs) -> (Self, WorkerHandle) {
        let policy = inputs.policy.clone();
        let name = full_name(&*policy);
        let loader = Loader::new(backends::ALL).directories(regrant_directory::read);
        let watch = Watch::new(loader).in_fleet(&context.fleet, format!("the policy {name}"));
        let stop = Stop::default();
        let host = PolicyHost::new(&context, &name, Ledger::new(&policy), stop.clone());
        let (sender, inputs) = watch::channel(inputs);
        let worker = Self {
            secrets: Secrets::new(context.cluster.beside(&*policy)),
            context,
            inputs,
            stop: stop.clone(),
            host: Arc::new(host),
            waker: watch.waker(),
            unstarted: Some(watch),
            running: None,
        };
        let handle = WorkerHandle {
            inputs: sender,
            stop,
        };
        (worker, handle)
    }

    pub async fn run(mut self) {
        let publisher = Publisher {
            context: self.context.clone(),
            host: self.host.clone(),
        };
        while self.stop.check().is_ok() {
            let inputs = self.inputs.borrow_and_update().clone();
            let mut has_failed = false;
            if self.take_in(&inputs) {
                has_failed = publisher
                    .publish(&inputs)
                    .await
                    .inspect_err(warn_of)
                    .is_err();
            }
            tokio::select! {
                _ = self.stop.requested() => {}
                Ok(()) = self.inputs.changed() => {}
                () = self.secrets.changed() => {}
                () = self.host.news() => {}
                () = sleep(RETRY), if has_failed => {}
            }
        }

        let Some(running) = self.running.take() else {
            return;
        };
        if let Err(cause) = running.await {
            let message = format!("the run of a policy has crashed: {cause}");
            let error = Error::new(ErrorKind::Failed, message);
            self.context.shutdown.fail(error);
        }
        let inputs = self.inputs.borrow().clone();
        if let Err(error) = publisher.publish_last(inputs).await {
            warn_of(&error);
        }
    }

    /// Passes the resources on to the watch. Returns `false` while a Secret has yet to be read.
    fn take_in(&mut self, inputs: &Inputs) -> bool {
        let Some(variables) = self.secrets.variables(&inputs.policy.spec.env_from) else {
            return false;
        };
        let has_changed = self.host.ledger().update(inputs, variables);
        if let Some(watch) = self.unstarted.take() {
            let running = run_watch(watch, self.host.clone(), StopOnDrop(self.stop.clone()));
            self.running = Some(self.context.planners.spawn(running));
        } else if has_changed {
            self.waker.wake();
        }
        true
    }
}

fn warn_of(error: &Error) {
    for line in error.lines() {
        tracing::warn!("{line}");
    }
}

/// Ends the worker with its watch, even if that panics. It would otherwise look alive.
struct StopOnDrop(Stop);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.request();
    }
}

async fn run_watch(watch: Watch<'static>, host: Arc<PolicyHost>, stop: StopOnDrop) {
    watch.run(&*host, &stop.0).await;
}

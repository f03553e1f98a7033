//! Watching policies and requests, and giving each policy a worker.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt};
use kube::runtime::reflector::{self, Store};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client, ResourceExt};
use regrant_core::{Error, ErrorKind, Result};
use tokio::sync::watch;
use tokio::task::{JoinError, JoinSet};

use crate::api::{OwnResource, watch_failure};
use crate::context::Context;
use crate::orphans;
use crate::resources::{AccessPolicy, AccessRequest, are_same, full_name};
use crate::worker::{Inputs, Worker, WorkerHandle};

/// The most changes to take in before the workers hear of them.
const BATCH: usize = 1024;

/// The part of a fleet that one operator runs.
pub struct Share {
    pub namespace: Option<String>,
    /// It chooses policies. A request goes with its policy, and needs no label.
    pub selector: Option<String>,
}

impl Share {
    pub fn api<K: OwnResource>(&self, client: &Client) -> Api<K> {
        match &self.namespace {
            Some(namespace) => Api::namespaced(client.clone(), namespace),
            None => Api::all(client.clone()),
        }
    }
}

/// Runs until the process is to stop, and then waits for every worker.
pub async fn run(context: Context, share: &Share) {
    let client = &context.cluster.client;
    let policies = Mirror::new(share.api(client), share.selector.clone());
    let requests = Mirror::new(share.api(client), None);
    let mut changes = stream::select(policies.changes, requests.changes).ready_chunks(BATCH);

    let (orphans, found_orphans) = watch::channel(Vec::new());
    let sweeper = tokio::spawn(orphans::sweep(context.cluster.clone(), found_orphans));
    let mut dispatcher = Dispatcher {
        context: context.clone(),
        policies: policies.store,
        requests: requests.store,
        orphans,
        workers: BTreeMap::new(),
        tasks: JoinSet::new(),
    };

    loop {
        tokio::select! {
            biased;
            _ = context.shutdown.stop.requested() => break,
            Some(ended) = dispatcher.tasks.join_next() => dispatcher.forget(ended),
            Some(batch) = changes.next() => dispatcher.hear_of_failures(batch),
        }
        dispatcher.dispatch();
    }

    sweeper.abort();
    for worker in dispatcher.workers.values() {
        worker.stop();
    }
    while let Some(ended) = dispatcher.tasks.join_next().await {
        dispatcher.forget(ended);
    }
}

/// A copy of all resources of one kind, which stays current as long as `changes` is read.
struct Mirror<K: OwnResource> {
    store: Store<K>,
    changes: BoxStream<'static, Result<()>>,
}

impl<K: OwnResource> Mirror<K> {
    fn new(api: Api<K>, label_selector: Option<String>) -> Self {
        let (store, writer) = reflector::store();
        let config = watcher::Config {
            label_selector,
            ..watcher::Config::default()
        };
        let changes = watcher(api, config)
            .modify(|resource| resource.meta_mut().managed_fields = None)
            .reflect(writer)
            .default_backoff()
            .map(|change| match change {
                Ok(_) => Ok(()),
                Err(cause) => Err(watch_failure(&format!("watch {}", K::plural(&())), &cause)),
            })
            .boxed();
        Self { store, changes }
    }
}

struct Dispatcher {
    context: Context,
    policies: Store<AccessPolicy>,
    requests: Store<AccessRequest>,
    /// The requests whose policy this operator does not have.
    orphans: watch::Sender<Vec<Arc<AccessRequest>>>,
    /// By their policies' full names. One that was told to stop stays until it has.
    workers: BTreeMap<String, WorkerHandle>,
    /// Each gives its policy's full name when it ends.
    tasks: JoinSet<String>,
}

impl Dispatcher {
    fn hear_of_failures(&self, changes: Vec<Result<()>>) {
        for error in changes.into_iter().filter_map(Result::err) {
            if error.kind() == ErrorKind::Refused {
                // It would go on applying policies that have been changed or deleted.
                self.context.shutdown.fail(error);
            } else {
                tracing::warn!("{}", error.headline());
            }
        }
    }

    fn forget(&mut self, ended: Result<String, JoinError>) {
        match ended {
            Ok(name) => drop(self.workers.remove(&name)),
            Err(cause) => {
                let message = format!("a policy's worker has crashed: {cause}");
                let error = Error::new(ErrorKind::Failed, message);
                self.context.shutdown.fail(error);
            }
        }
    }

    fn dispatch(&mut self) {
        // A policy that ran before its requests were known would take their memberships away.
        if !is_filled(&self.policies) || !is_filled(&self.requests) {
            return;
        }
        let mut requests = self.requests_by_policy();
        let mut policies = BTreeMap::new();
        for policy in self.policies.state() {
            policies.insert(full_name(&*policy), policy);
        }

        for (name, worker) in &self.workers {
            if !policies.contains_key(name) {
                worker.stop();
            }
        }
        for (name, policy) in policies {
            let requests = requests.remove(&name).unwrap_or_default();
            let inputs = Inputs { policy, requests };
            match self.workers.get(&name) {
                Some(worker) => worker.update(inputs),
                None => self.start(name, inputs),
            }
        }
        let orphans = Vec::from_iter(requests.into_values().flatten());
        if !are_same(&self.orphans.borrow(), &orphans) {
            self.orphans.send_replace(orphans);
        }
    }

    fn start(&mut self, name: String, inputs: Inputs) {
        let (worker, handle) = Worker::new(self.context.clone(), inputs);
        self.workers.insert(name.clone(), handle);
        self.tasks.spawn(worker.run().map(|()| name));
    }

    fn requests_by_policy(&self) -> BTreeMap<String, Vec<Arc<AccessRequest>>> {
        let mut all = self.requests.state();
        all.sort_by(|a, b| a.metadata.name.cmp(&b.metadata.name));
        let mut by_policy = BTreeMap::<_, Vec<_>>::new();
        for request in all {
            let namespace = request.namespace().unwrap_or_default();
            let policy = format!("{namespace}/{}", request.spec.policy);
            by_policy.entry(policy).or_default().push(request);
        }
        by_policy
    }
}

fn is_filled<K: OwnResource>(store: &Store<K>) -> bool {
    matches!(store.wait_until_ready().now_or_never(), Some(Ok(())))
}

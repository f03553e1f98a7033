//! The variables that a policy gets from its Secrets.
//!
//! Each Secret is watched by its name. So the operator holds none that no policy names, and RBAC
//! can limit it to a list of names.

use std::collections::BTreeMap;
use std::future::ready;
use std::task::Poll;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use k8s_openapi::api::core::v1::Secret;
use kube::Api;
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::{self, Event, watcher};
use regrant_core::{Environment, ErrorKind};
use tokio::time::sleep;

use crate::api::watch_failure;
use crate::resources::EnvFrom;

const SERVICE_ACCOUNT_TOKEN: &str = "kubernetes.io/service-account-token";
const PAUSE_AFTER_REFUSAL: Duration = Duration::from_secs(10);

/// The keys of a policy's Secrets. It has no `Debug`, so that it cannot be logged.
#[derive(Clone, Default, PartialEq)]
pub struct Variables {
    values: BTreeMap<String, String>,
    /// The keys that are left out. A Secret may well hold a keystore that the policy never names.
    pub not_text: Vec<String>,
}

impl Variables {
    pub fn environment(&self) -> Environment {
        let mut environment = Environment::default();
        for (name, value) in &self.values {
            environment = environment.with(name, value);
        }
        environment.sealed()
    }

    fn add(&mut self, prefix: &str, secret: &Secret) {
        for (key, value) in secret.data.iter().flatten() {
            let name = format!("{prefix}{key}");
            match str::from_utf8(&value.0) {
                Ok(text) => {
                    self.values.insert(name, text.to_owned());
                }
                Err(_) => {
                    self.values.remove(&name);
                    self.not_text.push(name);
                }
            }
        }
    }
}

pub struct Secrets {
    api: Api<Secret>,
    watched: BTreeMap<String, WatchedSecret>,
}

type Events = BoxStream<'static, watcher::Result<Event<Secret>>>;

struct WatchedSecret {
    events: Events,
    /// `None` until the API server has answered. The `Err` says why there is no Secret to use.
    latest: Option<Result<Secret, String>>,
    /// What the list that is under way has found.
    listed: Option<Secret>,
}

impl Secrets {
    pub fn new(api: Api<Secret>) -> Self {
        Self {
            api,
            watched: BTreeMap::new(),
        }
    }

    /// Watches `sources` from now on, and gives their keys once all have been read.
    ///
    /// It is all or nothing. Without a Secret that overrides another's URL, the policy would be
    /// applied to the wrong server.
    pub fn variables(&mut self, sources: &[EnvFrom]) -> Option<Result<Variables, String>> {
        let names = Vec::from_iter(sources.iter().map(|source| &source.secret_ref.name));
        self.watched.retain(|name, _| names.contains(&name));
        for name in names {
            let entry = self.watched.entry(name.clone());
            entry.or_insert_with(|| WatchedSecret::new(&self.api, name));
        }

        let mut variables = Variables::default();
        for source in sources {
            match self.watched.get(&source.secret_ref.name)?.latest.as_ref()? {
                Ok(secret) => variables.add(source.prefix.as_deref().unwrap_or_default(), secret),
                Err(why) => return Some(Err(why.clone())),
            }
        }
        Some(Ok(variables))
    }

    /// Waits for news of any Secret. Nothing is lost if the wait is given up.
    pub async fn changed(&mut self) {
        std::future::poll_fn(|context| {
            for (name, secret) in &mut self.watched {
                if let Poll::Ready(Some(event)) = secret.events.poll_next_unpin(context) {
                    secret.take_in(&self.api, name, event);
                    return Poll::Ready(());
                }
            }
            Poll::Pending
        })
        .await;
    }
}

impl WatchedSecret {
    fn new(api: &Api<Secret>, name: &str) -> Self {
        Self {
            events: events(api, name),
            latest: None,
            listed: None,
        }
    }

    fn take_in(&mut self, api: &Api<Secret>, name: &str, event: watcher::Result<Event<Secret>>) {
        match event {
            Ok(Event::Init) => self.listed = None,
            Ok(Event::InitApply(secret)) => self.listed = Some(secret),
            Ok(Event::InitDone) => self.latest = Some(usable(name, self.listed.take())),
            Ok(Event::Apply(secret)) => self.latest = Some(usable(name, Some(secret))),
            Ok(Event::Delete(_)) => self.latest = Some(usable(name, None)),
            Err(cause) => {
                let error = watch_failure(&format!("read the Secret `{name}`"), &cause);
                let why = error.headline().to_owned();
                tracing::warn!(namespace = api.namespace(), "{why}");
                if error.kind() == ErrorKind::Refused {
                    // The right to read it has gone. Only a new list would tell that it is back.
                    let pause =
                        stream::once(sleep(PAUSE_AFTER_REFUSAL)).filter_map(|()| ready(None));
                    self.events = pause.chain(events(api, name)).boxed();
                    self.latest = Some(Err(why));
                } else {
                    // What was read before holds while the API server is away.
                    self.latest.get_or_insert(Err(why));
                }
            }
        }
    }
}

fn events(api: &Api<Secret>, name: &str) -> Events {
    let config = watcher::Config::default().fields(&format!("metadata.name={name}"));
    watcher(api.clone(), config).default_backoff().boxed()
}

fn usable(name: &str, secret: Option<Secret>) -> Result<Secret, String> {
    let Some(secret) = secret else {
        return Err(format!(
            "this namespace has no Secret `{name}`; create it, or take it out of spec.envFrom"
        ));
    };
    if secret.type_.as_deref() == Some(SERVICE_ACCOUNT_TOKEN) {
        return Err(format!(
            "the Secret `{name}` is a service account's token, which no policy may read; take it \
             out of spec.envFrom"
        ));
    }
    Ok(secret)
}

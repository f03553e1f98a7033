//! One load of the policy, and one read of its directories, for all the jobs that start together.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use tokio::time::{Instant, timeout};

use super::Assignment;
use super::reload::Loaded;
use crate::directory::Roster;
use crate::error::{Error, ErrorKind};
use crate::policy::{NamedTarget, Policy};

/// How long an expiry waits for a directory whose earlier answer could stand in.
const SHORT_PATIENCE: Duration = Duration::from_secs(1);
/// The same for one that has never answered.
const LONG_PATIENCE: Duration = Duration::from_secs(10);

/// The latest answer of each of a watch's directories.
#[derive(Clone, Default)]
pub(super) struct KnownRosters(Arc<Mutex<Vec<Roster>>>);

impl KnownRosters {
    fn lock(&self) -> MutexGuard<'_, Vec<Roster>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn update(&self, policy: &Policy) {
        let mut known = self.lock();
        known.retain(|old| {
            let is_replaced = policy.rosters.iter().any(|new| new.name == old.name);
            !is_replaced && policy.people.directories.contains_key(&old.name)
        });
        known.extend(policy.rosters.iter().cloned());
    }
}

pub(super) struct Round<'a> {
    pub began: Instant,
    pub revision: i64,
    /// The policy in force, with its directories unread.
    pub loaded: Loaded<'a>,
    /// Why that is not the assignment's, if it is not.
    pub load_error: Option<Error>,
    known: KnownRosters,
    /// It starts when a job first waits for it.
    reading: Shared<BoxFuture<'a, Arc<Policy>>>,
}

impl<'a> Round<'a> {
    pub fn new(
        loaded: Loaded<'a>,
        load_error: Option<Error>,
        assignment: &Assignment,
        known: &KnownRosters,
    ) -> Self {
        let mut options = assignment.options.clone();
        options.only.clear();
        options.keep_going = true;
        // A job that is stopped stops waiting, and the read ends with the last job.
        options.stop = Default::default();

        let Loaded { policy, loader } = loaded.clone();
        let latest = known.clone();
        let reading = async move {
            match loader.read_directories(policy.clone(), &options).await {
                Ok(filled) => {
                    latest.update(&filled);
                    Arc::new(filled)
                }
                Err(error) => Arc::new(unread_because(policy, &error)),
            }
        };
        Self {
            began: Instant::now(),
            revision: assignment.revision,
            loaded,
            load_error,
            known: known.clone(),
            reading: reading.boxed().shared(),
        }
    }

    /// The policy with what the directories of `target` say now. If one failed, the target has the
    /// cause.
    pub async fn with_people(&self, target: &NamedTarget) -> Arc<Policy> {
        if target.unread.is_none() {
            return Arc::new(self.loaded.policy.with_sole_target(target.clone()));
        }
        self.reading.clone().await
    }

    /// The same for a job that cannot wait. If a directory is slow or down, its last answer stands
    /// in: it is needed only to tell who keeps a role by way of a group.
    pub async fn with_people_soon(&self, target: &NamedTarget) -> Arc<Policy> {
        let patience = if self.known.lock().is_empty() {
            LONG_PATIENCE
        } else {
            SHORT_PATIENCE
        };
        let cause = match timeout(patience, self.with_people(target)).await {
            Ok(fresh) => match fresh
                .target(&target.name)
                .and_then(|each| each.unread_cause())
            {
                Some(cause) => cause.clone(),
                None => return fresh,
            },
            Err(_) => Error::new(ErrorKind::Connection, "a directory has not answered yet"),
        };
        let Loaded { policy, loader } = &self.loaded;
        let rosters = self.known.lock().clone();
        let filled = loader.fill(policy.clone(), rosters);
        let policy = filled.unwrap_or_else(|_| policy.clone());
        Arc::new(unread_because(policy, &cause))
    }
}

fn unread_because(mut policy: Policy, cause: &Error) -> Policy {
    for target in &mut policy.targets {
        if let Some(unread) = &mut target.unread {
            unread.cause = Some(cause.clone());
        }
    }
    policy
}

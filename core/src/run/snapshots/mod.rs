//! Reading now, and planning or asking later with no connection.

mod file;

use std::fmt;
use std::time::SystemTime;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tracing::{info_span, instrument};

use super::planning::Ready;
use super::read::{Results, applying_login, check_identity, read_all};
use super::{Plan, check_people_are_known};
use crate::backend::{AnySnapshot, Coverage, ReadRequest, StoredSnapshot};
use crate::directory::Roster;
use crate::error::{Error, ErrorKind, Result};
use crate::options::{Options, system_time};
use crate::plan::Planner;
use crate::policy::{NamedTarget, Policy};
use crate::words::{some_of, time_words};

const MOST_NAMED_TARGETS: usize = 10;

/// All that a policy's targets showed at one time, and no secret.
///
/// It serves any policy on those targets. Its file opens in every later release.
///
/// ```no_run
/// # use regrant_core::{Options, Policy, Snapshots};
/// # async fn example(policy: Policy) -> Result<(), Box<dyn std::error::Error>> {
/// let options = Options::default();
/// std::fs::write("access.json", policy.snapshot(&options).await?.to_json()?)?;
///
/// // Elsewhere, with no credential:
/// let plan = policy.plan_from(&Snapshots::load("access.json")?, &options)?;
/// println!("{:?}", plan.totals());
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct Snapshots {
    pub(crate) taken_at: Timestamp,
    pub(crate) targets: Vec<TargetSnapshot>,
    pub(super) directories: Vec<Roster>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct TargetSnapshot {
    pub name: String,
    /// The policy key of its system.
    pub backend: String,
    /// The login that plans judge authority for, unless they name another.
    for_login: Option<String>,
    state: Box<RawValue>,
    facts: Box<RawValue>,
}

impl TargetSnapshot {
    pub fn stored(&self) -> StoredSnapshot<&RawValue> {
        StoredSnapshot {
            state: &self.state,
            facts: &self.facts,
        }
    }
}

impl Snapshots {
    /// When the reading began.
    pub fn taken_at(&self) -> SystemTime {
        system_time(self.taken_at)
    }

    /// The names of the targets.
    pub fn targets(&self) -> impl Iterator<Item = &str> {
        self.targets.iter().map(|target| target.name.as_str())
    }

    /// The same with just those of the targets in `names` that it has.
    pub fn only(mut self, names: &[impl AsRef<str>]) -> Self {
        self.targets
            .retain(|target| names.iter().any(|name| name.as_ref() == target.name));
        self
    }

    pub(crate) fn find(&self, target: &NamedTarget) -> Result<&TargetSnapshot> {
        for stored in &self.targets {
            if stored.name == target.name && stored.backend == target.backend {
                return Ok(stored);
            }
        }
        let message = format!("the snapshot has no {} target of this name", target.backend);
        let mut error = Error::new(ErrorKind::Input, message);
        if !self.targets.is_empty() {
            let names = some_of(self.targets(), MOST_NAMED_TARGETS);
            error = error.help(format!("its targets are {names}"));
        }
        Err(error.help("take a new one with a policy that has this target"))
    }

    /// What a live read of `target` would have found for `request`.
    pub(crate) fn open(
        &self,
        target: &NamedTarget,
        request: &ReadRequest,
        options: &Options,
    ) -> Result<AnySnapshot> {
        check_people_are_known(target, options)?;
        let stored = self.find(target)?.stored();
        let mut snapshot = target.target.erased().reopen(stored, request, options)?;
        check_identity(target, &snapshot.state().identity)?;
        snapshot.add_to_description(&format!(", snapshot of {}", time_words(self.taken_at)));
        Ok(snapshot)
    }
}

impl fmt::Debug for Snapshots {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Snapshots")
            .field("taken_at", &self.taken_at)
            .field("targets", &Vec::from_iter(self.targets()))
            .finish_non_exhaustive()
    }
}

impl Policy {
    /// Reads all that every target shows, whatever the policy says of it, and changes nothing.
    ///
    /// Its time is [`Options::now`]. Plans from it are for the logins in [`Options::for_logins`],
    /// unless they name others. It also holds what the policy's directories have said.
    #[instrument(skip_all)]
    pub async fn snapshot(&self, options: &Options) -> Result<Snapshots> {
        let results = read_all(self, options, Coverage::Snapshot, |target, observed| {
            let StoredSnapshot { state, facts } = observed.snapshot.store()?;
            let stored = TargetSnapshot {
                name: target.name.clone(),
                backend: target.backend.to_owned(),
                for_login: applying_login(options, &target.name),
                state,
                facts,
            };
            // A login that is misspelt must show now, and not in every later plan.
            if stored.for_login.is_some() {
                let request = request_to_plan(stored.for_login.clone());
                let backend = target.target.erased();
                backend.reopen(stored.stored(), &request, options)?;
            }
            Ok(stored)
        });
        let targets = results.await.require_all(options)?;
        let now = options.timestamp();
        Ok(Snapshots {
            taken_at: Timestamp::from_second(now.as_second()).unwrap_or(now),
            targets,
            directories: self.rosters.to_vec(),
        })
    }

    /// Plans with no connection and no variable. The result is the plan that [`Policy::plan`] makes
    /// if the targets have not changed since, but it compares no password. Expiry is judged at
    /// [`Options::now`], and [`Plan::apply`] logs in to apply it.
    ///
    /// If the policy is about something that the snapshot lacks, that is an error.
    #[instrument(name = "plan", skip_all)]
    pub fn plan_from(&self, snapshots: &Snapshots, options: &Options) -> Result<Plan> {
        let mut results = Results::new();
        for target in &self.targets {
            let _span = info_span!("target", name = target.name).entered();
            results.add(target, self.plan_stored(target, snapshots, options));
        }
        self.assemble(results, options)
    }

    fn plan_stored(
        &self,
        target: &NamedTarget,
        snapshots: &Snapshots,
        options: &Options,
    ) -> Result<Ready> {
        let stored_login = snapshots.find(target)?.for_login.clone();
        let request = request_to_plan(applying_login(options, &target.name).or(stored_login));
        let planner = Planner {
            target,
            sources: &self.sources,
            snapshot: &snapshots.open(target, &request, options)?,
            options,
        };
        Ok(Ready {
            plan: planner.plan()?.plan,
            session: None,
        })
    }
}

fn request_to_plan(for_login: Option<String>) -> ReadRequest {
    ReadRequest {
        coverage: Coverage::Policy,
        for_login,
        needs_dependencies: true,
    }
}

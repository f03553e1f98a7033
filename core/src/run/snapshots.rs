//! Reading now, and planning later with no connection.

use std::fmt;
use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;
use serde::{Deserialize, Serialize};
use tracing::{info_span, instrument};

use super::Plan;
use super::planning::Ready;
use super::read::{Results, check_identity, read_all};
use crate::backend::{Coverage, StoredSnapshot};
use crate::error::{Error, ErrorKind, Result};
use crate::options::Options;
use crate::plan::Planner;
use crate::policy::{NamedTarget, Policy};

/// A snapshot of each target of a policy: all that planning it needs, and no secret.
///
/// It can be serialized, to plan in another process or in a test. That form is not a file format:
/// it is only for the release that wrote it.
///
/// ```no_run
/// # use regrant_core::{Options, Policy, Snapshots};
/// # async fn example(policy: Policy) -> Result<(), Box<dyn std::error::Error>> {
/// let options = Options::default();
/// let json = serde_json::to_string(&policy.snapshot(&options).await?)?;
///
/// // Elsewhere, with no credential:
/// let snapshots: Snapshots = serde_json::from_str(&json)?;
/// let plan = policy.plan_from(&snapshots, &options)?;
/// println!("{:?}", plan.totals());
/// # Ok(())
/// # }
/// ```
#[derive(Clone, Serialize, Deserialize)]
pub struct Snapshots {
    /// A hash of the text of the policy that they were read for.
    policy: String,
    targets: Vec<TargetSnapshot>,
}

#[derive(Clone, Serialize, Deserialize)]
struct TargetSnapshot {
    name: String,
    backend: String,
    snapshot: StoredSnapshot,
}

impl fmt::Debug for Snapshots {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Snapshots").finish_non_exhaustive()
    }
}

impl Policy {
    /// Reads from every target what [`Policy::plan`] would, and changes nothing.
    #[instrument(skip_all)]
    pub async fn snapshot(&self, options: &Options) -> Result<Snapshots> {
        let results = read_all(self, options, Coverage::Policy, |target, observed| {
            Ok(TargetSnapshot {
                name: target.name.clone(),
                backend: target.backend.to_owned(),
                snapshot: observed.snapshot.store()?,
            })
        });
        let targets = results.await.require_all(options)?;
        Ok(Snapshots {
            policy: self.fingerprint(),
            targets,
        })
    }

    /// Plans with no connection. The result is the plan that [`Policy::plan`] would have made when
    /// the snapshots were taken, and [`Plan::apply`] logs in to apply it.
    ///
    /// A read covers only what its policy needs. So the plan of any other policy is
    /// [incomplete](Plan::is_incomplete): it may be about something that was not read.
    #[instrument(name = "plan", skip_all)]
    pub fn plan_from(&self, snapshots: &Snapshots, options: &Options) -> Result<Plan> {
        let is_for_this_policy = snapshots.policy == self.fingerprint();
        let mut results = Results::new();
        for target in &self.targets {
            let _span = info_span!("target", name = target.name).entered();
            results.add(target, self.plan_stored(target, snapshots, options));
        }
        if !is_for_this_policy {
            for ready in &mut results.done {
                let doubt = "the snapshot was read for another policy, and may lack what this one \
                             is about";
                ready.plan.script.incomplete.push(doubt.to_owned());
            }
        }
        self.assemble(results, options)
    }

    fn plan_stored(
        &self,
        target: &NamedTarget,
        snapshots: &Snapshots,
        options: &Options,
    ) -> Result<Ready> {
        let mut stored = snapshots.targets.iter();
        let Some(stored) =
            stored.find(|stored| stored.name == target.name && stored.backend == target.backend)
        else {
            return Err(
                Error::new(ErrorKind::Input, "there is no snapshot of this target")
                    .help("take one with a policy that has it"),
            );
        };
        let snapshot = target.target.erased().restore(stored.snapshot.clone())?;
        check_identity(target, &snapshot.state().identity)?;

        let planner = Planner {
            target,
            sources: &self.sources,
            snapshot: &snapshot,
            options,
        };
        Ok(Ready {
            plan: planner.plan()?.plan,
            session: None,
        })
    }

    /// Tells an edited policy from the one that was read for. It is no defence against forgery.
    fn fingerprint(&self) -> String {
        let mut hasher = FxHasher::default();
        for index in 0..self.sources.names().count() {
            self.sources.file(index as u32).text.hash(&mut hasher);
        }
        format!("{:016x}", hasher.finish())
    }
}

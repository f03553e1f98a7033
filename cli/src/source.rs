//! Where a command that only reads gets the targets and the directories from: the live
//! systems, or a snapshot.

use std::path::PathBuf;

use regrant_core::{Options, Plan, Policy, Result, Review, Snapshots};

use crate::global::Global;

// A doc comment here would replace the description of each command that has this flag.
#[derive(clap::Args)]
pub struct Source {
    /// Work from this snapshot, with no connection and no variable
    #[arg(long, value_name = "FILE")]
    pub from: Option<PathBuf>,
}

impl Source {
    /// The snapshot, if one was named.
    pub fn load(&self) -> Result<Option<Snapshots>> {
        self.from.as_ref().map(Snapshots::load).transpose()
    }

    pub async fn plan(&self, policy: Policy, options: &Options, global: &Global) -> Result<Plan> {
        let snapshots = self.load()?;
        let policy = with_people(policy, snapshots.as_ref(), options, global).await?;
        match snapshots {
            Some(snapshots) => policy.plan_from(&snapshots, options),
            None => policy.plan(options).await,
        }
    }

    pub async fn review(
        &self,
        policy: Policy,
        options: &Options,
        global: &Global,
    ) -> Result<Review> {
        let snapshots = self.load()?;
        let policy = with_people(policy, snapshots.as_ref(), options, global).await?;
        match snapshots {
            Some(snapshots) => policy.review_from(&snapshots, options),
            None => policy.review(options).await,
        }
    }
}

/// The policy with the people of its directories, as `snapshots` have them or else as they are now.
pub async fn with_people(
    policy: Policy,
    snapshots: Option<&Snapshots>,
    options: &Options,
    global: &Global,
) -> Result<Policy> {
    match snapshots {
        Some(snapshots) => global.loader().recall_directories(policy, snapshots),
        None => global.loader().read_directories(policy, options).await,
    }
}

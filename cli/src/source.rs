//! Where a command that only reads gets the targets from: the live systems, or a snapshot.

use std::path::PathBuf;

use regrant_core::{Options, Plan, Policy, Result, Review, Snapshots};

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

    pub async fn plan(&self, policy: &Policy, options: &Options) -> Result<Plan> {
        match self.load()? {
            Some(snapshots) => policy.plan_from(&snapshots, options),
            None => policy.plan(options).await,
        }
    }

    pub async fn review(&self, policy: &Policy, options: &Options) -> Result<Review> {
        match self.load()? {
            Some(snapshots) => policy.review_from(&snapshots, options),
            None => policy.review(options).await,
        }
    }
}

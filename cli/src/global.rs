//! The flags that every command takes.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use regrant_core::{Options, Policy, Result};

use crate::{backends, progress, signals};

#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// The policy
    #[arg(short, long, global = true, value_name = "POLICY", default_value = "regrant.yaml")]
    pub file: PathBuf,
    /// Work on this target only; may be repeated
    #[arg(long = "target", global = true, value_name = "NAME")]
    pub targets: Vec<String>,
    /// How many targets to work on at once
    #[arg(short, long, global = true, value_name = "N", default_value = "8")]
    jobs: NonZeroUsize,
}

impl Global {
    /// The policy, narrowed to the targets that were asked for.
    pub fn policy(&self) -> Result<Policy> {
        let policy = Policy::load(&self.file, backends::ALL)?;
        if self.targets.is_empty() { Ok(policy) } else { policy.only(&self.targets) }
    }

    /// The settings of a run that shows its progress and stops on a signal. Call it once.
    pub fn options(&self) -> Result<Options> {
        let mut options = Options::default().on_event(progress::listener());
        options.jobs = self.jobs.get();
        signals::forward_to(options.stop.clone())?;
        Ok(options)
    }
}

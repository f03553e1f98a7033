//! The flags that every command takes.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use jiff::SignedDuration;
use regrant_core::{Control, Options, Policy, Result};

use crate::{backends, progress, signals};

#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// The policy
    #[arg(
        short,
        long,
        global = true,
        value_name = "POLICY",
        default_value = "regrant.yaml"
    )]
    pub file: PathBuf,
    /// Work on this target only; may be repeated
    #[arg(long = "target", global = true, value_name = "NAME")]
    pub targets: Vec<String>,
    /// How many targets to work on at once
    #[arg(short, long, global = true, value_name = "N", default_value = "8")]
    jobs: NonZeroUsize,
    /// How long a statement may wait for a lock, such as 500ms or 2m
    #[arg(long, global = true, value_name = "TIME", default_value = "10s", value_parser = duration)]
    lock_timeout: Duration,
    /// How long a server may take over any one answer
    #[arg(long, global = true, value_name = "TIME", default_value = "5m", value_parser = duration)]
    timeout: Duration,
}

impl Global {
    /// The policy, narrowed to the targets that were asked for.
    pub fn policy(&self) -> Result<Policy> {
        self.narrow(self.whole_policy()?)
    }

    pub fn whole_policy(&self) -> Result<Policy> {
        Policy::load(&self.file, backends::ALL)
    }

    pub fn narrow(&self, policy: Policy) -> Result<Policy> {
        if self.targets.is_empty() {
            Ok(policy)
        } else {
            policy.only(&self.targets)
        }
    }

    /// The settings of a run that shows its progress and stops on a signal. Call it once.
    pub fn options(&self) -> Result<Options> {
        let mut options = Options::default()
            .name_controls(flag)
            .on_event(progress::listener());
        options.jobs = self.jobs.get();
        options.lock_timeout = self.lock_timeout;
        options.timeout = self.timeout;
        signals::forward_to(options.stop.clone())?;
        Ok(options)
    }
}

/// The flag that advice from the libraries refers to.
fn flag(control: Control<'_>) -> String {
    let flag = match control {
        Control::Allow(hazard) => return format!("`--allow {hazard}`"),
        Control::MaxRevokes => "--max-revokes",
        Control::Targets => "--target",
        Control::KeepGoing => "--keep-going",
        Control::LockTimeout => "--lock-timeout",
        Control::Timeout => "--timeout",
        Control::ForLogin => "--for-login",
        Control::RotatePassword => "--rotate-password",
        Control::ImportedRoles => "--role",
        other => return other.rust_name(),
    };
    flag.to_owned()
}

/// A time with its unit, or a number of seconds.
fn duration(text: &str) -> Result<Duration, &'static str> {
    let time = text
        .parse()
        .map(SignedDuration::from_secs)
        .or_else(|_| text.parse());
    // To a server, 0 means no limit.
    let allowed = SignedDuration::from_millis(1)..=SignedDuration::from_hours(24);
    let time = time.ok().filter(|time| allowed.contains(time));
    time.map(SignedDuration::unsigned_abs)
        .ok_or("give a time from 1ms to 24h, such as 30s")
}

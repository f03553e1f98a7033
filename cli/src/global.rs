//! The flags that every command takes.

use std::io::{self, IsTerminal};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use jiff::SignedDuration;
use regrant_core::{Control, Loader, Options, Policy, Result};
use regrant_service::{backends, signals};

use crate::output;
use crate::progress::Progress;

// A doc comment here would replace the description at the top of `--help`.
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
    /// Set a variable of the policy, whatever its `vars` say; may be repeated
    #[arg(long = "var", global = true, value_name = "NAME=VALUE", value_parser = parse_variable)]
    variables: Vec<Variable>,
    /// How many targets to work on at once
    #[arg(short, long, global = true, value_name = "N", default_value = "8")]
    jobs: NonZeroUsize,
    /// How long a statement may wait for a lock, such as 500ms or 2m
    #[arg(long, global = true, value_name = "TIME", default_value = "10s", value_parser = parse_time)]
    lock_timeout: Duration,
    /// How long a server may take over any one answer
    #[arg(long, global = true, value_name = "TIME", default_value = "5m", value_parser = parse_time)]
    timeout: Duration,
    /// Show each step and how long it took, on standard error
    #[arg(long, global = true)]
    pub trace: bool,
}

#[derive(Clone)]
struct Variable {
    name: String,
    value: String,
}

impl Global {
    /// What loads the policy, and reads its directories.
    pub fn loader(&self) -> Loader<'static> {
        let mut loader = Loader::new(backends::ALL).directories(regrant_directory::read);
        for Variable { name, value } in &self.variables {
            loader = loader.var(name, value);
        }
        loader
    }

    /// The policy, narrowed to the targets that were asked for.
    pub fn policy(&self) -> Result<Policy> {
        self.narrow(self.whole_policy()?)
    }

    /// The policy with all its targets, whatever `--target` says.
    pub fn whole_policy(&self) -> Result<Policy> {
        self.loader().load(&self.file)
    }

    /// Keeps the targets that `--target` names, or all if it names none.
    pub fn narrow(&self, policy: Policy) -> Result<Policy> {
        if self.targets.is_empty() {
            Ok(policy)
        } else {
            policy.only(&self.targets)
        }
    }

    /// The options of a run that shows its progress and stops on a signal.
    ///
    /// Call it only once, since each call starts to listen for signals.
    pub fn options(&self) -> Result<Options> {
        // A bar redraws the last lines of the terminal, and would wipe out those of a trace.
        let progress = if io::stderr().is_terminal() && !self.trace {
            Progress::with_bars()
        } else {
            Progress::without_bars()
        };
        let options = self
            .bare_options()
            .on_event(move |target, event| progress.show(target, &event));
        signals::forward_to(options.stop.clone(), || {
            output::message("\nstopping; a second signal exits at once, with no report");
        })?;
        Ok(options)
    }

    /// The options that these flags set, with no progress shown and no signal heard.
    pub fn bare_options(&self) -> Options {
        let mut options = Options::default().name_controls(flag_for);
        options.jobs = self.jobs.get();
        options.lock_timeout = self.lock_timeout;
        options.timeout = self.timeout;
        options
    }
}

/// The flag that sets `control`. The libraries know no flags, and call this to word their advice.
fn flag_for(control: Control<'_>) -> String {
    let flag = match control {
        Control::Allow(hazard) => return format!("`--allow {hazard}`"),
        Control::MaxRevokes => "--max-revokes",
        Control::Targets => "--target",
        Control::KeepGoing => "--keep-going",
        Control::OnlyOffboarded => "`--only offboarded`",
        Control::LockTimeout => "--lock-timeout",
        Control::Timeout => "--timeout",
        Control::ForLogin => "--for-login",
        Control::RotatePassword => "--rotate-password",
        Control::ImportedRoles => "--role",
        other => return other.rust_name(),
    };
    flag.to_owned()
}

fn parse_variable(text: &str) -> Result<Variable, &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok(Variable {
        name: name.to_owned(),
        value: value.to_owned(),
    })
}

/// Parses a time with its unit, such as `500ms`, or a bare number of seconds.
pub fn parse_time(text: &str) -> Result<Duration, &'static str> {
    // Zero is not allowed, because a server takes it to mean no limit.
    let allowed = SignedDuration::from_millis(1)..=SignedDuration::from_hours(24);
    let parsed = match text.parse() {
        Ok(seconds) => Ok(SignedDuration::from_secs(seconds)),
        Err(_) => text.parse(),
    };
    match parsed {
        Ok(time) if allowed.contains(&time) => Ok(time.unsigned_abs()),
        _ => Err("give a time from 1ms to 24h, such as 30s"),
    }
}

//! `regrant apply`

use std::fs::File;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

use regrant_core::{Consent, Error, ErrorKind, Plan, Policy, Record, Result, SavedPlan};

use crate::global::Global;
use crate::output::{Stream, json, json_error};
use crate::planning::Planning;
use crate::{Exit, backends, prompt};

/// Plan every target, ask, change only the difference, and read it back
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  regrant apply --allow drop-role                  Show the plan and ask
  regrant apply plan.json --yes --format json      Apply a reviewed plan, and print the audit record
  regrant apply --yes --only expired,offboarded    Take that away, whatever else is broken")]
pub struct Apply {
    /// A plan from `plan --out`; refuse unless the servers and the changes are still the same
    #[arg(value_name = "PLAN")]
    saved: Option<PathBuf>,
    /// Do not ask. This allows no hazard
    #[arg(short, long)]
    yes: bool,
    /// Allow these hazards
    #[arg(long, value_name = "HAZARD", value_delimiter = ',', value_parser = backends::HAZARDS)]
    allow: Vec<String>,
    /// Refuse a plan that takes away more than N things
    #[arg(long, value_name = "N")]
    max_revokes: Option<usize>,
    #[command(flatten)]
    planning: Planning,
    /// What to print
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// List every object, and fold nothing
    #[arg(short, long)]
    verbose: bool,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    /// The plan, and then what came of it
    #[default]
    Text,
    /// Only the audit record; the plan goes to standard error
    Json,
}

impl Apply {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        let plan = self
            .confirmed_plan(global)
            .await
            .inspect_err(|error| self.print_error(error))?;
        let has_changes = !plan.is_empty();
        match plan.apply(&self.consent()).await {
            Ok(record) => {
                let exit = if record.has_violations() {
                    Exit::Forbidden
                } else if record.is_incomplete() {
                    Exit::Incomplete
                } else {
                    Exit::Done
                };
                // The process is about to end, and freeing a large record takes time.
                self.report(&ManuallyDrop::new(record), has_changes)
                    .map(|()| exit)
            }
            Err(error) => {
                let unreported = error
                    .record()
                    .and_then(|record| self.report(record, has_changes).err());
                Error::all([error].into_iter().chain(unreported)).map(|()| Exit::Failed)
            }
        }
    }

    /// Plans, shows the plan, and asks.
    async fn confirmed_plan(&self, global: &Global) -> Result<Plan> {
        let saved = self.saved.as_deref().map(read_saved).transpose()?;
        let policy = policy(global, saved.as_ref())?;
        let mut options = self.planning.options(global)?;
        if let Some(saved) = saved.as_ref().filter(|_| options.only.is_empty()) {
            options.only = saved.only().to_vec();
        }
        let mut plan = policy.plan(&options).await?;
        let stream = match self.format {
            Format::Text => Stream::Results,
            Format::Json => Stream::Messages,
        };
        stream.write(|out| stream.text().verbose(self.verbose).plan(&plan, out))?;
        if let Some(saved) = &saved {
            // Whoever names targets has left the others out on purpose.
            let unplanned = if global.targets.is_empty() {
                saved.failures()
            } else {
                Ok(())
            };
            if self.planning.keep_going {
                plan.set_aside(unplanned);
                plan.set_aside(saved.check(&plan));
            } else {
                unplanned?;
            }
            saved.check(&plan)?;
        }
        let consent = self.consent();
        plan.set_aside(plan.check(&consent));
        if let Err(refusal) = plan.check(&consent) {
            Error::all(plan.failures().err().into_iter().chain([refusal]))?;
        }
        if !plan.is_empty() && !self.yes {
            prompt::require_terminal()?;
            if saved.is_none() {
                prompt::confirm(&options.stop).await?;
            }
        }
        Ok(plan)
    }

    fn print_error(&self, error: &Error) {
        if matches!(self.format, Format::Json) {
            json_error(error);
        }
    }

    fn consent(&self) -> Consent {
        let consent = self.allow.iter().fold(Consent::default(), Consent::allow);
        self.max_revokes
            .into_iter()
            .fold(consent, Consent::max_revokes)
    }

    fn report(&self, record: &Record, has_changes: bool) -> Result<()> {
        let written = Stream::Results.write(|out| match self.format {
            Format::Json => json(record, out),
            Format::Text if !has_changes => Ok(()),
            Format::Text => writeln!(out).and_then(|()| {
                Stream::Results
                    .text()
                    .verbose(self.verbose)
                    .record(record, out)
            }),
        });
        written.map_err(|error| error.help("the apply has run; a new plan shows how things stand"))
    }
}

fn read_saved(path: &Path) -> Result<SavedPlan> {
    let file = File::open(path).map_err(|cause| {
        Error::new(
            ErrorKind::Input,
            format!("cannot read {}: {cause}", path.display()),
        )
    })?;
    let saved = SavedPlan::read(file).map_err(|error| {
        Error::new(
            error.kind(),
            format!("{}: {}", path.display(), error.headline()),
        )
        .help(
            "PLAN is a file that `plan --out FILE` of this release wrote; to name a policy, use -f",
        )
    })?;
    if saved.targets().next().is_none() {
        let message = format!("{}: the saved plan has no target", path.display());
        return Err(Error::new(ErrorKind::Input, message).help("write one with `plan --out FILE`"));
    }
    Ok(saved)
}

/// With a saved plan and no `--target`, the run is for that plan's targets.
fn policy(global: &Global, saved: Option<&SavedPlan>) -> Result<Policy> {
    let policy = global.policy()?;
    match saved.filter(|_| global.targets.is_empty()) {
        Some(saved) => policy
            .only(&saved.targets().collect::<Vec<_>>())
            .map_err(|error| error.help("the saved plan was made from another policy; plan again")),
        None => Ok(policy),
    }
}

//! `regrant apply`

use std::fs::File;
use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

use regrant_core::{Error, ErrorKind, Options, Plan, Policy, Record, Result, SavedPlan};

use crate::consent::ConsentFlags;
use crate::exit::Exit;
use crate::global::Global;
use crate::output::{self, Stream};
use crate::planning::{Planning, all_succeeded};
use crate::prompt;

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
    #[command(flatten)]
    consent: ConsentFlags,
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

/// What is printed once the apply has run.
#[derive(Clone, Copy)]
enum Summary {
    Json,
    Text,
    /// The text of an empty plan has said all there is to say.
    Nothing,
}

impl Apply {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        let plan = match self.confirmed_plan(global).await {
            Ok(plan) => plan,
            Err(error) => {
                if matches!(self.format, Format::Json) {
                    output::json_error(&error);
                }
                return Err(error);
            }
        };
        let summary = match self.format {
            Format::Json => Summary::Json,
            Format::Text if plan.is_empty() => Summary::Nothing,
            Format::Text => Summary::Text,
        };

        match plan.apply(&self.consent.given()).await {
            Ok(record) => {
                // The process is about to end, and freeing a large record takes time.
                let record = ManuallyDrop::new(record);
                self.print_record(&record, summary)?;
                Ok(exit_for(&record))
            }
            Err(error) => {
                // An apply that fails part of the way still has to say what it did.
                let printed = match error.record() {
                    Some(record) => self.print_record(record, summary),
                    None => Ok(()),
                };
                all_succeeded([Err(error), printed])?;
                Ok(Exit::Failed)
            }
        }
    }

    /// Plans, shows the plan, and asks. A plan that this returns may be applied.
    async fn confirmed_plan(&self, global: &Global) -> Result<Plan> {
        let saved = match &self.saved {
            Some(path) => Some(read_saved_plan(path)?),
            None => None,
        };
        let policy = load_policy(global, saved.as_ref())?;
        let mut options = self.planning.options(global)?;
        // A plan that was saved with `--only` is applied with it.
        if let Some(saved) = &saved
            && options.only.is_empty()
        {
            options.only = saved.only().to_vec();
        }

        let policy = global.loader().read_directories(policy, &options).await?;
        let mut plan = policy.plan(&options).await?;
        self.print_plan(&plan)?;
        if let Some(saved) = &saved {
            self.check_against_saved(&mut plan, saved, global, &options)?;
        }
        self.check_consent(&mut plan)?;

        if !plan.is_empty() && !self.yes {
            prompt::require_terminal()?;
            // A saved plan has been reviewed, which takes the place of the question.
            if saved.is_none() {
                prompt::confirm(&options.stop).await?;
            }
        }
        Ok(plan)
    }

    /// Fails unless `plan` is the one that was saved. With `--keep-going`, the targets that differ
    /// are set aside instead.
    fn check_against_saved(
        &self,
        plan: &mut Plan,
        saved: &SavedPlan,
        global: &Global,
        options: &Options,
    ) -> Result<()> {
        // A saved plan lacks the targets that failed when it was made. That is no failure here if
        // the user names targets, and so has left the others out on purpose.
        let missing_targets = if global.targets.is_empty() {
            saved.failures(options)
        } else {
            Ok(())
        };
        if self.planning.keep_going {
            plan.set_aside(missing_targets);
            plan.set_aside(saved.check(plan));
        } else {
            missing_targets?;
        }
        saved.check(plan)
    }

    /// Fails if the plan needs consent that was not given, or could not be carried out.
    fn check_consent(&self, plan: &mut Plan) -> Result<()> {
        let consent = self.consent.given();
        // With `--keep-going`, this drops the targets that are refused, and the second check is of
        // those that remain. Without it, nothing is dropped.
        plan.set_aside(plan.check(&consent));
        if let Err(refusal) = plan.check(&consent) {
            return all_succeeded([plan.failures(), Err(refusal)]);
        }
        Ok(())
    }

    fn print_plan(&self, plan: &Plan) -> Result<()> {
        let stream = match self.format {
            Format::Text => Stream::Results,
            // Standard output is kept for the record, so that it is one JSON document.
            Format::Json => Stream::Messages,
        };
        let view = stream.text_view().verbose(self.verbose);
        stream.write_text(|out| view.plan(plan, out))
    }

    fn print_record(&self, record: &Record, summary: Summary) -> Result<()> {
        Stream::Results
            .write(|out| self.write_record(record, summary, out))
            .map_err(|error| error.help("the apply has run; a new plan shows how things stand"))
    }

    fn write_record(
        &self,
        record: &Record,
        summary: Summary,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        match summary {
            Summary::Json => output::json(record, out),
            Summary::Text => {
                writeln!(out)?;
                let view = Stream::Results.text_view().verbose(self.verbose);
                Stream::Results.wrap(out, |out| view.record(record, out))
            }
            Summary::Nothing => Ok(()),
        }
    }
}

/// The exit code of an apply that did not fail.
fn exit_for(record: &Record) -> Exit {
    if record.has_violations() {
        Exit::Forbidden
    } else if record.is_incomplete() {
        Exit::Incomplete
    } else {
        Exit::Done
    }
}

fn read_saved_plan(path: &Path) -> Result<SavedPlan> {
    let name = path.display();
    let file = File::open(path)
        .map_err(|cause| Error::new(ErrorKind::Input, format!("cannot read {name}: {cause}")))?;
    let saved = match SavedPlan::read(file) {
        Ok(saved) => saved,
        Err(error) => {
            let message = format!("{name}: {}", error.headline());
            return Err(Error::new(error.kind(), message).help(
                "PLAN is a file that `plan --out FILE` of this release wrote; \
                 to name a policy, use -f",
            ));
        }
    };
    if saved.targets().next().is_none() {
        let message = format!("{name}: the saved plan has no target");
        return Err(Error::new(ErrorKind::Input, message).help("write one with `plan --out FILE`"));
    }
    Ok(saved)
}

/// The policy, narrowed to the targets that `--target` names, or else to those of the saved plan.
fn load_policy(global: &Global, saved: Option<&SavedPlan>) -> Result<Policy> {
    let policy = global.policy()?;
    let Some(saved) = saved else {
        return Ok(policy);
    };
    if !global.targets.is_empty() {
        return Ok(policy);
    }
    let targets: Vec<_> = saved.targets().collect();
    policy
        .only(&targets)
        .map_err(|error| error.help("the saved plan was made from another policy; plan again"))
}

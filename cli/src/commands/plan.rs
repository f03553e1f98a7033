//! `regrant plan`

use std::mem::ManuallyDrop;
use std::path::PathBuf;

use regrant_core::{Error, ErrorKind, Policy, Result, views};

use crate::Exit;
use crate::global::Global;
use crate::out_file::OutFile;
use crate::output::{Stream, json, json_error};
use crate::planning::Planning;

/// Show what an apply would change, and change nothing
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  regrant plan --out plan.json             Save the plan for `regrant apply plan.json`
  regrant plan --exit-code --target app    Check one server for drift")]
pub struct Plan {
    /// Exit with 2 if there are changes, and with 4 if none but the targets cannot be called in sync
    #[arg(long)]
    exit_code: bool,
    /// Also save the plan, as JSON
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Judge authority for the login that will apply; TARGET=NAME names one for each target
    #[arg(long, value_name = "NAME")]
    for_login: Vec<String>,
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
    /// For people
    #[default]
    Text,
    /// For programs; the same as a saved plan
    Json,
    /// For a pull-request comment
    Markdown,
    /// The statements that an apply would run
    Script,
}

impl Plan {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        // The process is about to end, and freeing a large plan takes time.
        let plan = ManuallyDrop::new(
            self.plan_and_save(global)
                .await
                .inspect_err(|error| self.print_error(error))?,
        );
        Stream::Results.write(|out| match self.format {
            Format::Text => Stream::Results
                .text()
                .verbose(self.verbose)
                .plan(&plan, out),
            Format::Json => json(&*plan, out),
            Format::Markdown => views::markdown(&plan, out),
            Format::Script => views::script(&plan, out),
        })?;
        Error::all(
            [plan.failures(), plan.refusals()]
                .into_iter()
                .filter_map(Result::err),
        )?;
        Ok(if plan.has_violations() {
            Exit::Forbidden
        } else if self.exit_code && !plan.is_empty() {
            Exit::Pending
        } else if plan.is_incomplete() || (self.exit_code && has_doubts(&plan)) {
            Exit::Incomplete
        } else {
            Exit::Done
        })
    }

    async fn plan_and_save(&self, global: &Global) -> Result<regrant_core::Plan> {
        let whole = global.whole_policy()?;
        self.check_logins(&whole)?;
        let policy = global.narrow(whole)?;
        let file = self
            .out
            .as_deref()
            .map(|path| OutFile::new(path, &policy))
            .transpose()?;
        let mut options = self.planning.options(global)?;
        options.for_logins = self.for_login.clone();
        let plan = policy.plan(&options).await?;
        options.stop.check()?;
        if let Some(file) = file.filter(|_| plan.refusals().is_ok() || self.planning.keep_going) {
            file.write(|out| json(&plan, out))?;
        }
        Ok(plan)
    }

    /// A slip in a target's name would have its plan judged for the wrong login.
    fn check_logins(&self, policy: &Policy) -> Result<()> {
        for (target, _) in self
            .for_login
            .iter()
            .filter_map(|entry| entry.split_once('='))
        {
            if policy.targets().all(|known| known != target) {
                return Err(Error::new(
                    ErrorKind::Input,
                    format!("--for-login names `{target}`, which is no target"),
                )
                .help("write NAME for every target, or TARGET=NAME for one"));
            }
        }
        Ok(())
    }

    fn print_error(&self, error: &Error) {
        match self.format {
            Format::Json => json_error(error),
            Format::Markdown => _ = Stream::Results.write(|out| views::markdown_error(error, out)),
            Format::Text | Format::Script => {}
        }
    }
}

fn has_doubts(plan: &regrant_core::Plan) -> bool {
    plan.targets()
        .iter()
        .any(|target| target.incomplete().next().is_some())
}

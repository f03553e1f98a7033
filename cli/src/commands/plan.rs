//! `regrant plan`

use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::path::PathBuf;

use regrant_core::{Error, Result, views};

use crate::exit::Exit;
use crate::global::Global;
use crate::out_file::OutFile;
use crate::output::{self, Stream};
use crate::planning::{ForLogins, Planning, all_succeeded};
use crate::source::Source;

/// Show what an apply would change, and change nothing
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  regrant plan --out plan.json             Save the plan for `regrant apply plan.json`
  regrant plan --exit-code --target app    Check one server for drift")]
pub struct Plan {
    /// Exit with 2 if there are changes, and with 4 if none but the targets cannot be called in
    /// sync
    #[arg(long)]
    exit_code: bool,
    /// Also save the plan, as JSON
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    for_logins: ForLogins,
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
        let plan = match self.plan_and_save(global).await {
            // The process is about to end, and freeing a large plan takes time.
            Ok(plan) => ManuallyDrop::new(plan),
            Err(error) => {
                self.print_error_document(&error);
                return Err(error);
            }
        };
        // A plan that could not be applied is printed all the same, and the reasons follow it.
        Stream::Results.write(|out| self.write_plan(&plan, out))?;
        all_succeeded([plan.failures(), plan.refusals()])?;
        Ok(self.exit_for(&plan))
    }

    async fn plan_and_save(&self, global: &Global) -> Result<regrant_core::Plan> {
        let whole_policy = global.whole_policy()?;
        let for_logins = self.for_logins.checked(&whole_policy)?;
        let policy = global.narrow(whole_policy)?;
        let out_file = match &self.out {
            Some(path) => Some(OutFile::new(path, &policy)?.sparing(&self.source.from)?),
            None => None,
        };
        let mut options = self.planning.options(global)?;
        options.for_logins = for_logins;

        let plan = self.source.plan(policy, &options, global).await?;
        options.stop.check()?;

        // A plan that apply would refuse is not worth saving, unless its other targets can go on.
        if let Some(out_file) = out_file
            && (self.planning.keep_going || plan.refusals().is_ok())
        {
            out_file.write(|out| output::json(&plan, out))?;
        }
        Ok(plan)
    }

    fn write_plan(&self, plan: &regrant_core::Plan, out: &mut dyn Write) -> io::Result<()> {
        match self.format {
            Format::Text => {
                let view = Stream::Results.text_view().verbose(self.verbose);
                Stream::Results.wrap(out, |out| view.plan(plan, out))
            }
            Format::Json => output::json(plan, out),
            Format::Markdown => views::markdown(plan, out),
            Format::Script => views::script(plan, out),
        }
    }

    /// Puts the cause of a failure on standard output too, in the formats that are passed on to a
    /// program or a pull request, where nobody sees standard error.
    fn print_error_document(&self, error: &Error) {
        match self.format {
            Format::Json => output::json_error(error),
            Format::Markdown => {
                let _ = Stream::Results.write(|out| views::markdown_error(error, out));
            }
            Format::Text | Format::Script => {}
        }
    }

    /// The exit code of a plan that did not fail.
    fn exit_for(&self, plan: &regrant_core::Plan) -> Exit {
        if plan.has_violations() {
            Exit::Forbidden
        } else if self.exit_code && !plan.is_empty() {
            Exit::Pending
        } else if plan.is_incomplete() || (self.exit_code && has_incomplete_lines(plan)) {
            Exit::Incomplete
        } else {
            Exit::Done
        }
    }
}

/// Whether any target has an `incomplete` line. Unlike `is_incomplete`, this also counts those that
/// only keep a target from being called in sync, such as an unlisted role or a lagging replica.
fn has_incomplete_lines(plan: &regrant_core::Plan) -> bool {
    plan.targets()
        .iter()
        .any(|target| target.incomplete().next().is_some())
}

//! `regrant plan`

use std::mem::ManuallyDrop;
use std::path::PathBuf;

use regrant_core::{Result, views};

use crate::Exit;
use crate::global::Global;
use crate::out_file::OutFile;
use crate::output::{Stream, json};

/// Show what an apply would change, and change nothing
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  regrant plan --out plan.json             Save the plan for `regrant apply plan.json`
  regrant plan --exit-code --target app    Check one server for drift")]
pub struct Plan {
    /// Exit with 2 if there are changes
    #[arg(long)]
    exit_code: bool,
    /// Also save the plan, as JSON
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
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
        let policy = global.policy()?;
        let file = self.out.as_deref().map(|path| OutFile::new(path, &policy)).transpose()?;
        let options = global.options()?;
        // The process is about to end, and freeing a large plan takes time.
        let plan = ManuallyDrop::new(policy.plan(&options).await?);
        options.stop.check()?;
        Stream::Results.write(|out| match self.format {
            Format::Text => Stream::Results.text().verbose(self.verbose).plan(&plan, out),
            Format::Json => json(&*plan, out),
            Format::Markdown => views::markdown(&plan, out),
            Format::Script => views::script(&plan, out),
        })?;
        plan.refusals()?;
        if let Some(file) = file {
            file.write(|out| json(&*plan, out))?;
        }
        Ok(match (plan.has_violations(), self.exit_code && !plan.is_empty()) {
            (true, _) => Exit::Forbidden,
            (false, true) => Exit::Pending,
            (false, false) => Exit::Done,
        })
    }
}
